"""The checks of one setting at a time, which data/fields.yml lists."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._core.convert import nearest
from ..gates import Gates
from ..setup import Stop
from . import table
from .forms import FORMS
from .settings import Settings, shown
from .types import duration

_BOUNDS = {"min": ("at least", operator.ge), "above": ("above", operator.gt), "max": ("at most", operator.le)}
_MOST_CHOICES_SHOWN = 9


def stops(settings: Settings, gates: Gates) -> Iterator[Stop]:
    for name in settings.given:
        entry = table.fields_of(settings.minor).get(name) or table.section("flags")[name.removeprefix("--")]
        for check in entry.get("checks", ()):
            if not table.holds_in(check, settings.minor) or gates.is_off(check.get("with_gate")):
                continue
            if "needs_gate" in check:
                yield from _without_gate(settings, gates, name, check["needs_gate"], entry["type"])
            for cause, fix in _faults(settings[name], check, entry["type"]):
                yield settings.stop((name,), f"{settings.place(name)} {cause}", fix)


def late_gates(settings: Settings, gates: Gates, earlier: list[Gates]) -> Iterator[Stop]:
    """A gate that a later layer turns the other way, once the kubelet has filled in its field or has not."""
    for name, entry in table.fields_of(settings.minor).items():
        gate = entry.get("defaulted_with")
        if not gate or name in settings.given or name in settings.unknown or not (setting := gates.setting(gate)):
            continue
        states = [each.enabled(gate) for each in earlier]
        if None not in states and any(states) != gates.enabled(gate):
            state = "on" if gates.enabled(gate) else "off"
            cause = f"{gate} is {state} {gates.why(gate)}, after the other value has decided the default of {name}"
            fix = f"Give {gate} one value, in the main configuration file."
            yield Stop("gate", gate, cause, fix, setting.origin, fields=("featureGates",))


def _without_gate(settings: Settings, gates: Gates, name: str, gate: str, kind: Any) -> Iterator[Stop]:
    value, default = _comparable(settings[name], kind), _comparable(table.default_of(name, settings.minor), kind)
    if value != default and (value or default):
        yield from gate_needed(settings, gates, name, gate, settings.place(name))


def gate_needed(settings: Settings, gates: Gates, name: str, gate: str, what: str) -> Iterator[Stop]:
    """Where a file went unread, a gate that is off by default may still be on."""
    known = replace(gates, unread=None)
    if known.is_off(gate):
        cause = f"{what} needs the gate {gate}, which is off {known.why(gate)}"
        stop = settings.stop((name,), cause, f"Turn {gate} on, or remove {what}.")
        yield replace(stop, certain=gates.is_off(gate))


def _comparable(value: Any, kind: Any) -> Any:
    return duration(value) if kind == "duration" and value is not None else value


def _faults(value: Any, check: table.Entry, kind: Any) -> Iterator[tuple[str, str]]:
    bounds = [(words, holds, check[key]) for key, (words, holds) in _BOUNDS.items() if key in check]
    is_excused = check.get("or_zero") and not _comparable(value, kind)
    if not is_excused and not all(
        holds(_comparable(value, kind), _comparable(bound, kind)) for _, holds, bound in bounds
    ):
        wanted = " and ".join(f"{words} {bound}" for words, _, bound in bounds)
        yield f"is {shown(value)}, but must be {wanted}", f"Make it {wanted}."
    for key in (key for key in value if key not in check["keys"]) if "keys" in check else ():
        yield f"has the key {key}, which the kubelet does not know", choose(key, check["keys"])
    for verb, item in _items(value):
        if "one_of" in check and item not in check["one_of"]:
            yield (
                f"{verb} {shown(item)}, which the kubelet does not take",
                check.get("fix") or choose(item, check["one_of"]),
            )
        if "form" in check:
            wanted, fits = FORMS[check["form"]]
            if not (fits(item) or str(item).startswith(tuple(check.get("or_starts", ())))):
                yield f"{verb} {shown(item)}, which is not {wanted}", "Correct that value."


def _items(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(f"sets {key} to", item) for key, item in value.items()]
    return [("has", item) for item in value] if isinstance(value, list) else [("is", value)]


def choose(given: Any, choices: list[Any]) -> str:
    by_lower_case = {shown(choice).lower(): shown(choice) for choice in choices if choice != ""}
    if meant := nearest(shown(given).lower(), by_lower_case, 0.9):
        return f"Did you mean {by_lower_case[meant]}?"
    if len(choices) > _MOST_CHOICES_SHOWN:
        return "Remove it; kubelet --help lists the choices."
    return f"Use {' or '.join(by_lower_case.values())}."
