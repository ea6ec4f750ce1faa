"""The forms that a text must have: for each, its description and its test."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any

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
    """Of a list such as 0-3,8."""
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
