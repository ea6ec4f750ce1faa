"""The kubelet's fields and flags, from data/fields.yml."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from ..._core.data_files import load
from ..._core.versions import Minor
from ..gate_table import minor_of

Entry = Mapping[str, Any]


def section(name: str) -> Any:
    return load(__file__, "fields.yml")[name]


def holds_in(entry: Entry, minor: Minor) -> bool:
    return minor_of(entry.get("since", "0.0")) <= minor < minor_of(entry.get("before", "99.0"))


def latest(history: Mapping[str, Any], minor: Minor, before: Any = None) -> Any:
    """The value in force, of those that each hold from a minor on."""
    return [before, *(value for since, value in history.items() if minor_of(since) <= minor)][-1]


@cache
def fields_of(minor: Minor) -> Mapping[str, Entry]:
    return {name: entry for name, entry in section("fields").items() if holds_in(entry, minor)}


@cache
def flags() -> Mapping[str, tuple[str, Entry]]:
    """Every flag that any minor has, with the name of its setting: its field, or else itself with its dashes."""
    found = {entry["flag"]: (name, entry) for name, entry in section("fields").items() if "flag" in entry}
    return found | {name: (f"--{name}", entry) for name, entry in section("flags").items()}


def default_of(name: str, minor: Minor) -> Any:
    entry = section("fields").get(name, {})
    return latest(entry.get("default_since", {}), minor, entry.get("default"))
