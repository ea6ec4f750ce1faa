"""The forms in which tools take one layer of a chart's values. None raises: what cannot be read becomes Unknown."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ..._core.convert import describe
from ..._core.parsing import MAX_DEPTH, ParseError, decode
from ..._core.places import Implied, NthDocument
from ..._core.yaml_reader import parse_yaml
from ..documents import SOURCE_KEY, merge
from ..part import Part
from ..templates import why_unresolved, without_actions
from ..values import Setting, Unknown

TOO_DEEP = f"names a key that is more than {MAX_DEPTH} levels deep"


def word(part: Part, path: str) -> str:
    """The text at a path, and nothing if something else is there."""
    value = part.peek(path).value
    return value.strip() if isinstance(value, str) else ""


def listed(part: Part, path: str) -> list[Part]:
    items = part.peek(path)
    return items.items() if isinstance(items.value, list) else []


def table(part: Part, path: str) -> dict[Any, Any]:
    value = part.peek(path).value
    return value if isinstance(value, dict) else {}


def by_key(mapping: Part) -> dict[str, Part]:
    """The values of a mapping, and none of anything else."""
    entries = mapping.value.items() if isinstance(mapping.value, dict) else ()
    return {str(key): mapping.below(str(key), value) for key, value in entries if key != SOURCE_KEY}


def documents_in(text: Part) -> list[Part]:
    """The YAML documents of a string, or a ParseError."""
    documents = enumerate(parse_yaml(text.value, []))
    return [replace(text, value=each, place=text.place.below(NthDocument(at))) for at, each in documents]


def unknown(place: Part, cause: str, is_fault: bool = False) -> Part:
    return replace(place, value=Unknown(cause, is_fault))


def unparsed(text: Part, error: ParseError, is_fault: bool = False) -> Part:
    at_the_error = replace(text, place=text.place.at_line(error.line))
    return unknown(at_the_error, f"cannot be read at its line {error.line or 1}: {error.cause}", is_fault)


def after_rendering(changes: list[Part]) -> list[Part]:
    """Of the changes to what a chart renders, those that may concern the network."""
    concerned = (each for each in changes if re.search("(?i:cni)|ConfigMap|/data/", str(each.value)))
    return [unknown(each, "changes what the chart renders") for each in concerned]


def inline(part: Part) -> Part:
    if part.value in (None, "") or isinstance(part.value, dict | Unknown):
        return replace(part, value=part.value or None)
    if cause := why_unresolved(part.value):
        return unknown(part, cause)
    return unknown(part, f"must be a mapping, but is {describe(part.value)}", is_fault=True)


def from_text(part: Part, is_template: bool = False) -> Part:
    """The layer that a string holds as YAML."""
    if not isinstance(part.value, str):
        is_layer = part.value is None or isinstance(part.value, Unknown)
        return part if is_layer else unknown(part, f"must be text, but is {describe(part.value)}", is_fault=True)
    text = decode(part.value.encode(errors="replace"))
    try:
        documents = parse_yaml(without_actions(text) if is_template else text, [])
    except ParseError as error:
        if "{{" in text or "${" in text:
            return unknown(part, "is a template") if is_template else from_text(part, is_template=True)
        return unparsed(part, error, is_fault=True)
    return inline(replace(part, value=joined(documents)))


def joined(documents: list[Any]) -> Any:
    """Helm merges the documents of one file of values."""
    if not all(isinstance(each, dict) for each in documents):
        return next(each for each in documents if not isinstance(each, dict))
    return merge(documents) if documents else None


def setting(place: Part, name: str, value: Any, is_typed: bool = True, is_literal: bool = False) -> Part:
    """One setting as Helm's --set takes it, or else --set-string or --set-literal."""
    if cause := why_unresolved(name):
        return unknown(place, cause)
    if name.count(".") > MAX_DEPTH:
        return unknown(place, TOO_DEEP)
    if isinstance(value, str) and not (is_literal or why_unresolved(value)):
        value = _parsed(value, is_typed)
    keys = re.split(r"(?<!\\)\.", name)
    for key in reversed(keys):
        key, is_item, _rest = key.replace("\\.", ".").partition("[")
        value = {key: [value] if is_item else value}
    is_entry = isinstance(place.value, dict) and "value" in place.value
    written = place.place.below(*(["value"] if is_entry else []), Implied(len(keys)))
    if place.path:
        return Setting(value, place.origin, place.path, place=written)
    return replace(place, value=value, place=written)


def _parsed(text: str, is_typed: bool) -> Any:
    if text.startswith("{") and text.endswith("}"):
        return [_parsed(item, is_typed) for item in text[1:-1].split(",") if item]
    if not is_typed:
        return text
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)
