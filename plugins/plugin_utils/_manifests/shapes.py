"""Check the nested part of a document that we read, and name the key that is wrong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.convert import BadValue, describe
from .._core.findings import Refusal
from .documents import invalid, name_of

EVERY_KEY = "*"


def shaped(document: Mapping[str, Any], path: str, value: object, shape: Any) -> Any:
    """A value without its nulls, which Kubernetes reads as absent.

    A shape is a type, a function that raises BadValue, a list of one shape, or a mapping from keys to shapes.
    Keys that the shape does not name pass as they are.
    """
    wanted = type(shape) if isinstance(shape, list | dict) else shape
    if not isinstance(wanted, type):
        try:
            shape(value)
        except BadValue as error:
            raise _invalid(document, path, error.cause, error.fix) from None
    elif not isinstance(value, wanted):
        cause = f"must be {describe(wanted())}, but is {describe(value)}"
        raise _invalid(document, path, cause, _fix(wanted, value))
    elif isinstance(shape, list) and isinstance(value, list):
        items = [(number, item) for number, item in enumerate(value) if item is not None]
        return [shaped(document, f"{path}[{number}]", item, shape[0]) for number, item in items]
    elif isinstance(shape, dict) and isinstance(value, dict):
        kept = {str(key): item for key, item in value.items() if item is not None}
        for key, item in kept.items():
            inner = shape.get(key) or shape.get(EVERY_KEY)
            if inner and inner is not type(item):
                kept[key] = shaped(document, f"{path}.{key}".lstrip("."), item, inner)
        return kept
    return value


def _invalid(document: Mapping[str, Any], path: str, cause: str, fix: str | None) -> Refusal:
    owner = f" of {document.get('kind', 'Pod')} {name_of(document)}" if name_of(document) else ""
    return invalid(document, path + owner, cause, fix)


def _fix(wanted: type, value: object) -> str | None:
    if wanted is str and isinstance(value, int | float):
        return "Put the value in quotes."
    return "Write true or false, without quotes." if wanted is bool else None
