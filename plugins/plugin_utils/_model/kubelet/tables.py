"""What each Kubernetes release makes of the kubelet's fields, flags and feature gates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..._core.parsing import load
from ..._core.versions import Minor, Version, dotted

Entry = Mapping[str, Any]
_GATES = load(__file__, "gates.json")


@dataclass(frozen=True)
class Gate:
    stage: str
    default: bool
    locked: bool
    needs: tuple[str, ...]


@cache
def minor_of(name: str) -> Minor:
    major, minor = name.split(".")
    return int(major), int(minor)


@cache
def known_minors() -> tuple[Minor, ...]:
    return tuple(sorted(map(minor_of, _GATES["minors"])))


def version_of(minor: Minor) -> Version:
    return Version(dotted(minor), minor, None)


def newest_version() -> Version:
    return version_of(known_minors()[-1])


def is_provisional(minor: Minor) -> bool:
    return any(minor_of(name) == minor and about.get("provisional") for name, about in _GATES["minors"].items())


def announced(minor: Minor, name: str, value: bool | None) -> str | None:
    """What the previews of the next minor say against a setting, for that minor and later ones."""
    plans = _GATES["announced"]
    if minor < minor_of(plans["minor"]):
        return None
    change = (
        "remove it" if name in plans["removed"] else "lock it on" if name in plans["locked_on"] and not value else ""
    )
    return f"the previews of {plans['minor']} {change}" if change else None


def existed_in(name: str) -> list[Minor]:
    return [minor for minor in known_minors() if name in gates_of(minor)]


@cache
def gates_of(minor: Minor) -> Mapping[str, Gate]:
    """A minor newer than we know has the newest one's gates, and an older one has none."""
    gates = {}
    for name, history in _GATES["gates"].items():
        if entry := latest(history, minor):
            needs = tuple(entry.get("needs", ()))
            gates[name] = Gate(entry["stage"], entry["default"], entry.get("locked", False), needs)
    return gates


def section(name: str) -> Any:
    return load(__file__, "fields.yml")[name]


def is_long_removed(name: str, minor: Minor) -> bool:
    return any(minor_of(since) <= minor and name in names for since, names in section("long_removed").items())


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
