"""The checks of one kubelet setting at a time."""

from __future__ import annotations

import operator
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..._core.convert import nearest
from . import tables
from .gates import Gates
from .settings import Settings, StartupError, shown
from .types import duration, quantity

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_QUALIFIED_NAME = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_SYSCTL_WORD = r"[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL_PATTERN = re.compile(rf"(?:{_SYSCTL_WORD}[./])*(?:(?:[a-z0-9][-_a-z0-9]*)?\*|{_SYSCTL_WORD})")
_NAMESPACED = r"kernel\.(?:sem|shm(?:all|max|mni|_rmid_forced)?|msg(?:max|mnb|mni)?)|(?:net|fs\.mqueue)\..*"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_A_QUANTITY = "a quantity such as 500Mi or 100k"

TURNED_OFF = ("0%", "100%")
"""The eviction thresholds that the kubelet passes over."""


def is_label_name(text: str) -> bool:
    return bool(_QUALIFIED_NAME.fullmatch(text))


def is_label_value(text: str) -> bool:
    return not text or bool(re.fullmatch(_NAME, text))


def percentage(text: str) -> float | None:
    found = re.fullmatch(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)%+", text)
    return float(found[1]) if found else None


def highest_cpu(text: str) -> int | None:
    """The highest CPU of a list such as 0-3,8."""
    ranges = [re.fullmatch(r"\+?([0-9]{1,9})(?:-\+?([0-9]{1,9}))?", each) for each in text.split(",")]
    ends = [int(each[2] or each[1]) for each in ranges if each and int(each[1]) <= int(each[2] or each[1])]
    return max(ends) if len(ends) == len(ranges) else None


def _is_amount(text: str) -> bool:
    amount = quantity(text)
    return amount is not None and amount >= 0


def _is_threshold(text: str) -> bool:
    share = percentage(text)
    return (quantity(text) or 0) > 0 if share is None else 0 <= share <= 100


def _is_reclaim(text: str) -> bool:
    share = percentage(text)
    return _is_amount(text) if share is None else share > 0


def _is_period(text: str) -> bool:
    length = duration(text)
    return length is not None and length >= 0


def _is_sysctl(text: str) -> bool:
    dotted = text.translate(str.maketrans("./", "/.")) if re.match(r"[^.]*/", text) else text
    return bool(_SYSCTL_PATTERN.fullmatch(text) and re.fullmatch(_NAMESPACED, dotted.removesuffix("*")))


def _is_taint(taint: Mapping[str, Any]) -> bool:
    key, value, effect = (taint.get(name) or "" for name in ("key", "value", "effect"))
    return is_label_name(key) and is_label_value(value) and effect in ("", *_EFFECTS) and not taint.get("timeAdded")


def _is_clean_path(text: str) -> bool:
    """A relative one is joined to its file's directory, which cleans it."""
    return text.isascii() and (not text.startswith("/") or ("//" not in text and posixpath.normpath(text) == text))


FORMS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "amount": (f"{_A_QUANTITY} that is not negative", _is_amount),
    "clean_path": ("a path in ASCII, without .., // or a last slash", _is_clean_path),
    "cpu_list": ("a list of CPUs such as 0-3,8", lambda text: not text or highest_cpu(text) is not None),
    "endpoint": ("a socket such as unix:///run/a.sock", lambda text: re.match(r"unix:(?:///|/(?!/))|[^:]+$", text)),
    "collector": (
        "a host and port, or a dns: or unix: address",
        lambda text: not re.match(r"(?!dns:|unix)\w+://", text),
    ),
    "filled": ("a path", bool),
    "not_blank": ("a name", lambda text: not text.isspace()),
    "period": ("a duration such as 30s that is not negative", _is_period),
    "quantity": (_A_QUANTITY, lambda text: quantity(text) is not None),
    "reclaim": (f"{_A_QUANTITY}, or a percentage above 0", _is_reclaim),
    "sysctl": ("a sysctl that a pod's namespaces contain, such as net.* or kernel.shm*", _is_sysctl),
    "taint": (f"a taint with a label's key and value, and one of the effects {', '.join(_EFFECTS)}", _is_taint),
    "threshold": (f"{_A_QUANTITY} above 0, or a percentage up to 100%", _is_threshold),
    "whole_percentage": ("a whole percentage up to 100%", lambda text: re.fullmatch(r"0*(?:100|[0-9]{1,2})%+", text)),
}


_BOUNDS = {"min": ("at least", operator.ge), "above": ("above", operator.gt), "max": ("at most", operator.le)}
_MOST_CHOICES_SHOWN = 9


def value_errors(settings: Settings, gates: Gates) -> Iterator[StartupError]:
    for name in settings.given:
        entry = tables.fields_of(settings.minor).get(name) or tables.section("flags")[name.removeprefix("--")]
        for check in entry.get("checks", ()):
            if not tables.holds_in(check, settings.minor) or gates.is_off(check.get("with_gate")):
                continue
            if "needs_gate" in check:
                yield from _without_gate(settings, gates, name, check["needs_gate"], entry["type"])
            for cause, fix in _faults(settings[name], check, entry["type"]):
                yield settings.error((name,), f"{settings.place(name)} {cause}", fix)


def late_gates(settings: Settings, gates: Gates, earlier: list[Gates]) -> Iterator[StartupError]:
    """A gate that a later layer turns the other way, once the kubelet has filled in its field or has not."""
    for name, entry in tables.fields_of(settings.minor).items():
        gate = entry.get("defaulted_with")
        if not gate or name in settings.given or name in settings.unknown or not (setting := gates.setting(gate)):
            continue
        states = [each.enabled(gate) for each in earlier]
        if None not in states and any(states) != gates.enabled(gate):
            state = "on" if gates.enabled(gate) else "off"
            cause = f"{gate} is {state} {gates.why(gate)}, after the other value has decided the default of {name}"
            fix = f"Give {gate} one value, in the main configuration file."
            yield StartupError("gate", gate, cause, fix, setting.origin, fields=("featureGates",))


def _without_gate(settings: Settings, gates: Gates, name: str, gate: str, kind: Any) -> Iterator[StartupError]:
    value, default = _comparable(settings[name], kind), _comparable(tables.default_of(name, settings.minor), kind)
    if value != default and (value or default):
        yield from gate_needed(settings, gates, name, gate, settings.place(name))


def gate_needed(settings: Settings, gates: Gates, name: str, gate: str, what: str) -> Iterator[StartupError]:
    """Where a file went unread, a gate that is off by default may still be on."""
    known = replace(gates, unread=None)
    if known.is_off(gate):
        cause = f"{what} needs the gate {gate}, which is off {known.why(gate)}"
        error = settings.error((name,), cause, f"Turn {gate} on, or remove {what}.")
        yield replace(error, certain=gates.is_off(gate))


def _comparable(value: Any, kind: Any) -> Any:
    return duration(value) if kind == "duration" and value is not None else value


def _faults(value: Any, check: tables.Entry, kind: Any) -> Iterator[tuple[str, str]]:
    bounds = [(words, holds, check[key]) for key, (words, holds) in _BOUNDS.items() if key in check]
    is_excused = check.get("or_zero") and not _comparable(value, kind)
    if not is_excused and not all(
        holds(_comparable(value, kind), _comparable(bound, kind)) for __, holds, bound in bounds
    ):
        wanted = " and ".join(f"{words} {bound}" for words, __, bound in bounds)
        yield f"is {shown(value)}, but must be {wanted}", f"Make it {wanted}."
    if "keys" in check:
        for key in (key for key in value if key not in check["keys"]):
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
