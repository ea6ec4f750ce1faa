"""Would this kubelet start?"""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.versions import Version
from ..gate_table import known_minors
from ..setup import Setup, Stop
from . import gate_layers, machine, managers, relations, values
from .settings import Settings


def stops(version: Version, setup: Setup) -> list[Stop]:
    """Every reason, and not only the first that the kubelet would give.

    It reads nothing, so it serves a change that is only proposed too. Before our oldest minor, only the gates' syntax
    is checked.
    """
    if version.minor < known_minors()[0]:
        return list(gate_layers.stops(version, setup))
    settings, gates = Settings.of(version.minor, setup), gate_layers.final_gates(version.minor, setup)
    checked = [*values.stops(settings, gates), *relations.stops(settings), *managers.stops(settings, gates)]
    checked += values.late_gates(settings, gates, gate_layers.earlier_gates(version.minor, setup))
    checked += machine.stops(settings, setup.machine)
    found = [*gate_layers.stops(version, setup), *settings.refused, *_first_causes(checked, settings)]
    return list(dict.fromkeys(found))


def _first_causes(found: list[Stop], settings: Settings) -> Iterator[Stop]:
    """A value that is wrong in itself is not also held against others."""
    wrong = set(settings.unknown)
    for stop in found:
        own = set(stop.fields) if len(stop.fields) == 1 and stop.kind == "value" else set()
        if not (wrong - own).intersection(stop.fields):
            yield stop
        wrong |= own
