"""Give a value the type that the OS wants, where its meaning is plain. Validation refuses the rest."""

from __future__ import annotations

import re
from typing import Any

from ..._core import convert
from .formats import encode, is_base64, unwrapped
from .model import ANY, Rule
from .validate import accepts


def coerce(rule: Rule, value: Any) -> Any:
    if rule.type == "union":
        attempts = [value, *(coerce(part, value) for part in rule.parts)]
        return next((attempt for attempt in attempts if accepts(rule, attempt)), _nearest_shape(rule, value))
    if isinstance(value, dict):
        return _table(rule, value) if rule.takes(value) else value
    if isinstance(value, list | tuple):
        return [coerce(rule.item(position), item) for position, item in enumerate(value)]
    if value is None:
        return None
    scalar = {"string": _text, "integer": _integer, "boolean": _boolean, "array": _list_of_one}.get(rule.type)
    return scalar(rule, value) if scalar else value


def _nearest_shape(union: Rule, value: Any) -> Any:
    """Convert what can be, so that only the real fault is reported."""
    return next((coerce(part, value) for part in union.parts if part.takes(value)), value)


def _table(rule: Rule, table: dict[Any, Any]) -> dict[Any, Any]:
    converted = {}
    for given, value in table.items():
        key = str(given) if type(given) is int else given
        if key in rule.aliases and rule.aliases[key] not in table:
            key = rule.aliases[key]
        # Null leaves a setting unset. Under a name of the user's, such as a label's, it may mean "" instead.
        if value is not None or key not in rule.fields:
            converted[key] = coerce(rule.child(key) or ANY, value)
    return converted


def _text(rule: Rule, value: object) -> object:
    if value is False and "off" in rule.enum:
        return "off"
    # YAML reads off as false and 1.30 as 1.3, so most settings cannot know what was written.
    if isinstance(value, bool):
        return str(value).lower() if "boolean" in rule.converts else value
    if isinstance(value, int) or (isinstance(value, float) and "float" in rule.converts):
        return str(value)
    if isinstance(value, str) and (rule.format or "").startswith("base64"):
        if re.search("^-----BEGIN ", value.lstrip("\ufeff"), re.MULTILINE):
            return encode(value.lstrip("\ufeff").replace("\r\n", "\n"))
        return unwrapped(value) if is_base64(unwrapped(value)) else value
    return value


def _integer(_rule: Rule, value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?[0-9]{1,30}\s*", value):
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _boolean(_rule: Rule, value: object) -> object:
    try:
        return convert.boolean(value)
    except convert.BadValue:
        return value


def _list_of_one(rule: Rule, value: object) -> object:
    item = coerce(rule.item(0), value)
    may_be_several = isinstance(value, str) and not re.fullmatch(r"[^,\s]+", value)
    return [item] if accepts(rule, [item]) and not may_be_several else value
