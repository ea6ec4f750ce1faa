"""The types that a tool reads values into. Such a tool converts nothing, where we and the OS are more lenient.

A shape is `text`, `integer` or `boolean`, a list of one shape, or a mapping to shapes, in which `*` is any key.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._core import convert
from ..._core.findings import Finding
from ..._manifests.part import EVERY_KEY, Part
from .. import codes
from ..settings.keys import KeyPath

_TYPES = {"text": str, "integer": int, "boolean": bool}
_WORDS = {str: "text, in quotes", int: "an integer", bool: "true or false", list: "a list", dict: "a mapping"}


def _type(shape: Any) -> type:
    return _TYPES[shape] if isinstance(shape, str) else type(shape)


def _inner(shape: dict[str, Any], key: Any) -> Any:
    return shape.get(key) or shape.get(EVERY_KEY)


def misfits(shape: Any, value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each value of another type, with the type that is wanted. A key that the shape lacks is passed over."""
    if value is None or shape is None:
        return
    if type(value) is not _type(shape):
        yield path, _WORDS[_type(shape)]
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from misfits(shape[0], item, (*path, position))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from misfits(_inner(shape, key), item, (*path, str(key)))


def refusals(shape: Any, part: Part, tool: str) -> Iterator[Finding]:
    for path, wanted in misfits(shape, part.value):
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        place = Part(None, part.origin, part.path + steps, is_settings=True)
        yield refusal(place, f"will be refused by {tool}, which converts nothing", f"Write it as {wanted}.")


def refusal(place: Part, cause: str, fix: str) -> Finding:
    return codes.TOOL_CONFLICT(place.path, f"{place.origin}: {place.path} {cause}", fix, "error")


def fitted(shape: Any, value: Any) -> Any:
    """The value in the shape's types, as far as its meaning allows."""
    if shape is None or value is None:
        return value
    if isinstance(shape, dict):
        is_table = isinstance(value, dict)
        return {key: fitted(_inner(shape, key), item) for key, item in value.items()} if is_table else value
    if isinstance(shape, list):
        return [fitted(shape[0], item) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, list) and len(value) == 1:
        return fitted(shape, value[0])
    if shape == "text" and isinstance(value, int | float):
        return str(value).lower()
    if shape == "integer" and isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,19}", value):
        return int(value)
    try:
        return convert.boolean(value) if shape == "boolean" else value
    except convert.BadValue:
        return value
