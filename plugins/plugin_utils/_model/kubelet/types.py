"""Go's and Kubernetes's types, as a file or a flag spells them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from ..._core.convert import describe

GO_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True)
GO_BOOLEANS |= dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False)

_DECIMAL = r"(?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})"
_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS["h"] = 60 * _NANOSECONDS["m"]
_DURATION_PART = re.compile(rf"({_DECIMAL})({'|'.join(_NANOSECONDS)})")
_SUFFIXES = {name: Fraction(1000) ** power for power, name in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_SUFFIXES |= {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(rf"([+-]?)({_DECIMAL})?(?:[eE]([+-]?[0-9]{{1,3}})|({'|'.join(_SUFFIXES)}))")
_GO_INTEGER = re.compile(r"([+-]?)(0[xX][0-9a-fA-F_]+|0[bB][01_]+|0[oO]?[0-7_]*|[1-9][0-9_]*)")


def duration(text: str) -> int | None:
    """The length in nanoseconds, or None if Go would not parse the text."""
    parts = text[1:] if text[:1] in ("+", "-") else text
    if parts == "0":
        return 0
    if not parts or _DURATION_PART.sub("", parts):
        return None
    total = int(sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in _DURATION_PART.findall(parts)))
    return None if total >= 1 << 63 else -total if text[0] == "-" else total


def quantity(text: str) -> Fraction | None:
    found = _QUANTITY.fullmatch(text) if text else None
    if not found:
        return None
    sign, number, exponent, suffix = found.groups()
    return Fraction(f"{sign}{number or 0}") * (Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix])


def is_address(text: str) -> bool:
    """Kubernetes allows the leading zeros that Python refuses."""
    try:
        ipaddress.ip_address(re.sub(r"(?<![\w:])0+(?=[0-9])", "", text))
    except ValueError:
        return False
    return "%" not in text


def _is_integer(bits: int) -> Callable[[Any], bool]:
    def check(value: Any) -> bool:
        is_whole = type(value) is int or (type(value) is float and value.is_integer())
        return is_whole and -(1 << bits - 1) <= value < 1 << bits - 1

    return check


_SCALARS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "text": ("text", lambda value: isinstance(value, str)),
    "boolean": ("true or false", lambda value: isinstance(value, bool)),
    "int32": ("a whole number of 32 bits", _is_integer(32)),
    "int64": ("a whole number", _is_integer(64)),
    "number": ("a number", lambda value: type(value) in (int, float)),
    "duration": ("a duration such as 30s", lambda value: isinstance(value, str) and duration(value) is not None),
    "quantity": ("a quantity such as 500Mi", lambda value: quantity(str(value).strip()) is not None),
    "address": ("an IP address", lambda value: not value or is_address(value.strip())),
}


def mismatches(path: str, value: Any, kind: Any) -> Iterator[tuple[str, str]]:
    """For each part of a file's value that Go cannot decode, the cause and the fix."""
    if value is None:
        return
    if isinstance(kind, str):
        wanted, fits = _SCALARS[kind]
        if not fits(value):
            yield f"{path} must be {wanted}, but is {_shown(value, kind)}", _advice(value, kind, wanted)
    elif not isinstance(value, list if isinstance(kind, list) else Mapping):
        yield f"{path} must be {describe(kind)}, but is {describe(value)}", f"Write it as {describe(kind)}."
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from mismatches(f"{path}[{position}]", item, kind[0])
    else:
        for key, item in value.items():
            if inner := kind.get(key, kind.get("*")):
                yield from mismatches(f"{path}.{key}", item, inner)


def _shown(value: Any, kind: str) -> str:
    is_near = kind in ("duration", "quantity") if isinstance(value, str) else kind.startswith("int")
    return repr(value) if is_near and isinstance(value, str | int | float) else describe(value)


def _advice(value: Any, kind: str, wanted: str) -> str:
    if kind == "text" and isinstance(value, int | float):
        return "Put the value in quotes."
    is_quoted = isinstance(value, str) and kind in ("boolean", "int32", "int64", "number")
    return f"Write {wanted}{', without quotes' if is_quoted else ''}."


def from_flag(text: str, kind: Any, separator: str = "=") -> Any:
    """A flag's value as a file would hold it. Raises ValueError, which says what it must be."""
    if isinstance(kind, list):
        return text.split(",") if text else []
    if isinstance(kind, dict) or kind == "labels":
        pairs = [pair.partition(separator) for pair in text.split(",") if pair]
        if not all(found for __, found, __ in pairs) and kind != "labels":
            raise ValueError(f"pairs such as name{separator}value, between commas")
        return {key.strip(): value.strip() for key, __, value in pairs}
    if kind == "taints":
        taints = [_taint(each) for each in text.split(",") if text]
        if len({(taint["key"], taint["effect"]) for taint in taints}) < len(taints):
            raise ValueError("taints of which no two have one key and effect")
        return taints
    if kind == "reservations":
        return [_reservation(each) for each in text.split(";") if text]
    value = GO_BOOLEANS.get(text) if kind == "boolean" else _go_integer(text) if kind.startswith("int") else text
    wanted, fits = _SCALARS[kind]
    if not fits(value):
        raise ValueError(wanted)
    return value


def _go_integer(text: str) -> int | None:
    found = _GO_INTEGER.fullmatch(text[:80])
    try:
        return int(found[1] + re.sub("^0(?=[0-7_])", "0o", found[2]), 0) if found else None
    except ValueError:
        return None


def _taint(text: str) -> dict[str, str]:
    found = re.fullmatch(r"([^:=]*)(?:=([^:=]*))?:([^:]+)", text)
    if not found:
        raise ValueError("taints such as key=value:NoSchedule, between commas")
    return {"key": found[1], "value": found[2] or "", "effect": found[3]}


def _reservation(text: str) -> dict[str, Any]:
    found = re.fullmatch(r"\+?([0-9]{1,9}):([^:]+)", text)
    limits = dict(pair.partition("=")[::2] for pair in found[2].split(",")) if found else {}
    if not found or any(quantity(amount) is None for amount in limits.values()):
        raise ValueError("reservations such as 0:memory=1Gi, between semicolons")
    return {"numaNode": int(found[1]), "limits": limits}
