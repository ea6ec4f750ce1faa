"""YAML as kubectl reads it, within limits."""

from __future__ import annotations

import base64
import json
import math
import re
from contextlib import suppress
from typing import Any

import yaml

from .parsing import MAX_DEPTH, TOO_DEEP, ParseError, SafeLoader

Scalar = str | int | float | bool | None
Starts = dict[int, tuple[int, int]]
"""The line and column of each document and each item of a List, by the id of its mapping."""

_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in ((" ~ null", None), ("y yes on true", True), ("n no off false", False))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPES: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


class BadScalar(Exception):
    pass


def plain(text: str) -> Scalar:
    """The value of a scalar with neither quotes nor a tag. Dates and 1:30 stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise BadScalar("it holds .inf or .nan, which Kubernetes cannot take")
    # After a leading point, an underscore counts only between digits.
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])", "", text) if text[0] == "." else text.replace("_", "")
    if digits.startswith(("0b-", "0b+")):
        digits = f"{digits[2]}0b{digits[3:]}"
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def tagged(tag: str, text: str) -> Scalar:
    """Under another tool's tag, such as !Ref, a scalar is text."""
    name = tag.removeprefix(_TAG)
    if name == "binary":
        with suppress(ValueError):
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
    elif name not in _TYPES:
        return text
    elif type(value := plain(text)) in _TYPES[name]:
        return value
    raise BadScalar("a value does not fit its YAML tag")


# From YAML text to values.
#
# Values are built straight from the parser's events. PyYAML's own loader first builds a graph of nodes, which takes
# many times the memory of the values.


MAX_ALIASED_NODES = 1_000_000
_MAX_SHARED_SCALARS = 50_000
_OPEN = object()
_DEPTH_OF_ITEMS = 2


class _Builder:
    def __init__(self, text: str, repeated: list[ParseError] | None, starts: Starts) -> None:
        self._next = SafeLoader(text).get_event
        self._repeated = repeated
        self._starts = starts
        self._anchors: dict[str, Any] = {}
        """Each anchor's value, size and height; or _OPEN, until its collection ends."""
        self._scalars: dict[str, Scalar] = {}
        """An export repeats its keys and most of its values, which can then be one object each."""
        self._nodes = self._aliased = self._deepest = 0

    def documents(self) -> list[Any]:
        found = []
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                found.append(self._noting_start(self._next(), 0))
        return [document for document in found if document is not None]

    def _noting_start(self, event: Any, depth: int) -> Any:
        value, mark = self._value(event, depth), event.start_mark
        if type(event) is yaml.MappingStartEvent:
            self._starts[id(value)] = mark.line, mark.column
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if event.anchor is None:
            return self._scalar(event) if type(event) is yaml.ScalarEvent else self._collection(event, depth + 1)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        anchor, event.anchor = event.anchor, None
        nodes, deepest, self._deepest, self._anchors[anchor] = self._nodes, self._deepest, depth, _OPEN
        value = self._value(event, depth)
        # Where the anchor was defined again inside, that later definition stands.
        if self._anchors[anchor] is _OPEN:
            self._anchors[anchor] = value, self._nodes - nodes, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise _error("it is not valid YAML (found undefined alias)", event, "Quote text that starts with *.")
        if anchored is _OPEN:
            raise _error("an alias contains itself", event)
        value, size, height = anchored
        self._nodes += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_NODES:
            raise _error(f"its aliases expand to over {MAX_ALIASED_NODES:,} values", event)
        self._reach(depth + height, event)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise _error(TOO_DEEP, event)
        self._deepest = max(self._deepest, depth)

    def _scalar(self, event: Any) -> Scalar:
        self._nodes += 1
        text: str = event.value
        try:
            if event.tag is not None:
                return tagged(event.tag, text)
            if event.style:
                return text
            if text not in self._scalars:
                if len(self._scalars) > _MAX_SHARED_SCALARS:
                    self._scalars.clear()
                self._scalars[text] = plain(text)
        except BadScalar as cause:
            raise _error(str(cause), event, "Correct the value, or put it in quotes.") from None
        return self._scalars[text]

    def _collection(self, start: Any, depth: int) -> Any:
        self._nodes += 1
        if depth > self._deepest:
            self._reach(depth, start)
        if type(start) is yaml.MappingStartEvent:
            return self._mapping(depth)
        items, read = [], self._noting_start if depth <= _DEPTH_OF_ITEMS else self._value
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(read(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: set[str] = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            if type(key) is not str:
                key = _as_key(key, event)
            value = self._value(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                # Against the standard, kubectl lets a merge override the keys before it.
                inherited = _inherited(value, event)
                mapping |= inherited
                merged.update(inherited)
                continue
            if key in mapping and key not in merged:
                self._note_repeated(key, event, depth)
            mapping[key] = value
        return mapping

    def _note_repeated(self, key: str, event: Any, depth: int) -> None:
        fix = "Keep one of them, or put a line with --- between two documents."
        error = _error(f"the key {key!r} appears twice", event, fix)
        # A second kind is a second document, and reading on would lose the whole of the first.
        if self._repeated is None or (key == "kind" and depth == 1):
            raise error
        self._repeated.append(error)


def _error(cause: str, event: Any, fix: str | None = None, is_malformed: bool = False) -> ParseError:
    return ParseError(cause, event.start_mark.line + 1, fix, is_malformed)


def _as_key(value: object, event: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise _error("it is not valid YAML (a key is empty, or is a mapping or a list)", event, is_malformed=True)
    return json.dumps(value)


def _inherited(value: object, event: Any) -> dict[str, Any]:
    mappings = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in mappings):
        raise _error("it is not valid YAML (<< takes a mapping, or a list of mappings)", event, is_malformed=True)
    return {key: item for each in reversed(mappings) for key, item in each.items()}


def parse_yaml(text: str, repeated: list[ParseError] | None = None, starts: Starts | None = None) -> list[Any]:
    """Every document that is not empty. A repeated key is an error, unless there is a list to note it in."""
    try:
        return _Builder(text, repeated, {} if starts is None else starts).documents()
    except ParseError as error:
        raise ParseError(error.cause, error.line, error.fix or _advice(text, error.line), error.is_malformed) from None
    except yaml.MarkedYAMLError as error:
        # A key without its colon is noticed only on a later line.
        mark = error.context_mark if "simple key" in (error.context or "") else error.problem_mark
        line = mark.line + 1 if mark else None
        raise ParseError(
            f"it is not valid YAML ({error.problem})", line, _advice(text, line), is_malformed=True
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ParseError("it holds a control character", line, "Remove that character.", is_malformed=True) from None


def _advice(text: str, line: int | None) -> str | None:
    wrong = "".join(text.split("\n")[line - 1 : line]) if line else ""
    if "{{" in wrong:
        return "If this is a template, render it first (helm template, kops toolbox template) and give the result."
    if "${" in wrong:
        return "If this is a template, fill in its variables first (envsubst, clusterctl generate) and give the result."
    if wrong.startswith("```"):
        return "Remove the Markdown fence around the document."
    if "\xa0" in "".join(text.split("\n")[:line][-2:]):
        return "Replace the no-break space, on that line or the one before, with a plain space."
    return "Indent with spaces, not tabs." if wrong.lstrip(" ").startswith("\t") else None
