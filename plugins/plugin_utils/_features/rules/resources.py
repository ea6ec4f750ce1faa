"""Kubernetes quantities, and the requests and limits made of them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ..._core.convert import BadValue

_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30}))"
    r"(?:(?P<binary>[KMGTPE])i|[eE](?P<exponent>[+-]?[0-9]{1,2})|(?P<decimal>[numkMGTPE]?))"
)
_LISTS = ("requests", "limits")


def quantity(value: object) -> Fraction:
    found = _QUANTITY.fullmatch(str(value).strip())
    if not found:
        raise BadValue("is not a quantity", "Write it as 500m, 2 or 1Gi.")
    if found["binary"]:
        return Fraction(found["number"]) * Fraction(1024) ** ("KMGTPE".index(found["binary"]) + 1)
    power = int(found["exponent"]) if found["exponent"] else _POWERS_OF_TEN[found["decimal"]]
    return Fraction(found["number"]) * Fraction(10) ** power


def amounts(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Resources in a form that compares by value."""
    lists = {key: {name: quantity(value) for name, value in resources.get(key, {}).items()} for key in _LISTS}
    return {**lists, "claims": resources.get("claims", [])}


def spelling(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Resources in a form that compares as Go's structs do: 1 is not 1000m, and empty is not absent."""
    present = [key for key in _LISTS if key in resources]
    lists = {key: {name: str(value) for name, value in resources[key].items()} for key in present}
    return {**lists, "claims": resources.get("claims")}
