"""The keys of YAML, JSON and TOML, each with its lines. The text has been parsed before, so nothing is checked."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import yaml

from .._core.data_files import SafeLoader


@dataclass
class Node:
    line: int
    """The line of the value's key, from 1. An item of a list has its own first line."""
    last_line: int
    children: dict[str | int, Node] = field(default_factory=dict)
    text: str | None = None
    """A string's value, which may be a file in its own right."""
    text_line: int | None = None
    """The line at which that string begins, if its lines are those of the file."""
    read_later: Callable[[], Node] | None = None
    """Gives the node with its children, where they were passed over."""


def yaml_documents(stream: Any, first_line: int) -> Iterator[Node]:
    """Each document that is not empty. The stream is read no further than the documents that are taken."""
    next_event = SafeLoader(stream).get_event
    while (event := next_event()) is not None:
        if isinstance(event, yaml.DocumentStartEvent):
            node = _yaml(next_event(), next_event, first_line, {})
            if node.text not in ("", "~", "null"):
                yield node


def _yaml(event: Any, next_event: Callable[[], Any], first_line: int, anchors: dict[str, Node]) -> Node:
    line, end = first_line + event.start_mark.line, event.end_mark
    node = Node(line, max(line, first_line + end.line - (end.column == 0)))
    if type(event) is yaml.AliasEvent:
        return anchors.get(str(event.anchor), node)
    if type(event) is yaml.ScalarEvent:
        node.text, node.text_line = event.value, line + 1 if event.style == "|" else None
    while isinstance(event, yaml.CollectionStartEvent) and not isinstance(
        inner := next_event(), yaml.CollectionEndEvent
    ):
        key = _yaml(inner, next_event, first_line, anchors)
        if type(event) is yaml.SequenceStartEvent:
            value = node.children[len(node.children)] = key
        else:
            inner = next_event()
            value = _yaml(inner, next_event, first_line, anchors)
            # A value behind an alias is written at its anchor.
            written = value if type(inner) is yaml.AliasEvent else replace(value, line=key.line)
            node.children |= _inherited(value) if key.text == "<<" else {key.text or "": written}
        node.last_line = max(node.last_line, value.last_line)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _inherited(merged: Node) -> dict[str | int, Node]:
    mappings = list(merged.children.values()) if 0 in merged.children else [merged]
    return {key: value for each in reversed(mappings) for key, value in each.children.items()}


_JSON_GAP = re.compile(r"[\s,:]*")
# Values are only passed over, so no object is kept.
_skip_json = json.JSONDecoder(object_pairs_hook=len).raw_decode


def json_documents(text: str, first_line: int) -> Iterator[Node]:
    reader = _JsonReader(text, 0, first_line)
    while reader.peek():
        yield reader.value()


@dataclass
class _JsonReader:
    text: str
    position: int
    line: int

    def peek(self) -> str:
        gap = _JSON_GAP.match(self.text, self.position)
        self._move_to(gap.end() if gap else self.position)
        return self.text[self.position : self.position + 1]

    def _move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def value(self, levels: int = 2) -> Node:
        """Two levels reach the items of a List, each of which is then read only if it is asked for."""
        opening, node = self.peek(), Node(self.line, self.line)
        if opening in ("{", "[") and levels:
            self.position += 1
            while self.peek() not in ("}", "]"):
                line = self.line
                key = (self.value().text or "") if opening == "{" else len(node.children)
                node.children[key] = replace(self.value(levels - 1), line=line)
            self.position += 1
        else:
            if opening in ("{", "["):
                node.read_later = partial(_JsonReader.value, replace(self))
            value, end = _skip_json(self.text, self.position)
            node.text = value if isinstance(value, str) else None
            self._move_to(end)
        node.last_line = self.line
        return node


_TOML_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|'
    r"'''.*?'{3,5}|"
    r'"(?:[^"\\]|\\.)*"|'
    r"'[^']*'|#[^\n]*|[\w+:-]+|\S|\n",
    re.DOTALL,
)


def toml_documents(text: str, first_line: int) -> Iterator[Node]:
    tomllib.loads(text)
    yield _TomlReader(text, first_line).document()


class _TomlReader:
    def __init__(self, text: str, line: int) -> None:
        self._tokens = (found[0] for found in _TOML_TOKEN.finditer(text) if found[0][0] != "#")
        self._token, self._line = "", line
        self._take()

    def _take(self) -> str:
        taken, self._token = self._token, next(self._tokens, "")
        self._line += taken.count("\n")
        return taken

    def _skip(self, *tokens: str) -> int:
        count = 0
        while self._token in tokens:
            self._take()
            count += 1
        return count

    def document(self) -> Node:
        table = root = Node(self._line, self._line)
        self._skip("\n")
        while self._token:
            if brackets := self._skip("["):
                table = self._key(root)
                if brackets == 2:
                    table = table.children.setdefault(len(table.children), Node(self._line, self._line))
                # A table that a longer header made before is written here.
                table.line = self._line
                self._skip("]")
            else:
                self._value(self._key(table))
            self._skip("\n")
        return root

    def _key(self, node: Node) -> Node:
        while True:
            word = self._take()
            key = tomllib.loads(f"key = {word}")["key"] if word[0] in "\"'" else word
            # A header goes on from the last table of an array.
            node = node.children.get(len(node.children) - 1, node)
            node = node.children.setdefault(key, Node(self._line, self._line))
            if not self._skip("."):
                return node

    def _value(self, node: Node) -> None:
        self._skip("=")
        opening = self._take()
        if opening in ("[", "{"):
            self._skip("\n")
            while self._token not in ("]", "}"):
                item = Node(self._line, self._line)
                self._value(self._key(node) if opening == "{" else node.children.setdefault(len(node.children), item))
                self._skip("\n", ",")
            self._take()
        while self._token not in ("", "\n", ",", "]", "}"):
            self._take()
        node.last_line = self._line
