"""From a finding's place to its file and line. A file is read again for this, so only findings cost time."""

from __future__ import annotations

import json
import os
import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import yaml

from .._core import files
from .._core.findings import Finding
from .._core.parsing import ParseError, SafeLoader, decode
from .._core.places import Implied, Mention, NthDocument, NthLine, Place, Step
from .templates import without_actions

_CHUNK = 1 << 13
_OPEN_FILES = 8
_NOT_THAT_FORMAT = (ValueError, yaml.YAMLError, RecursionError)


class Lines:
    """Looks up lines, and remembers the last few files."""

    def __init__(self) -> None:
        self._file = lru_cache(_OPEN_FILES)(_File)
        self._known: dict[Place, tuple[str, int | None]] = {}

    def located(self, finding: Finding) -> Finding:
        file, line = self.of(finding.place)
        return replace(finding, file=file, line=line) if file else finding

    def of(self, place: Place) -> tuple[str, int | None]:
        if place not in self._known:
            written = _where_written(place)
            self._known[place] = written.file, self._line(written) if written else None
        return self._known[place]

    def _line(self, place: Place) -> int | None:
        steps = _single(place.steps)
        if place.start is None and not steps:
            return None
        # Such a line is known even of a file that cannot be parsed.
        if place.start is None and isinstance(steps[0], NthLine):
            return steps[0].number
        file = self._file(place.file)
        documents = file.documents if place.start is None else file.mapping_at(*place.start)
        return file.among(documents, steps)[1] if documents else None


def _where_written(place: Place) -> Place:
    while place.moved:
        steps = _single(place.steps)
        choices = ((_single([path]), to) for path, to in place.moved)
        matching = (choice for choice in choices if steps[: len(choice[0])] == choice[0])
        path, to = max(matching, key=lambda choice: len(choice[0]))
        place = to.below(*steps[len(path) :])
    return place


def _single(steps: Sequence[Step]) -> list[Step]:
    """The steps with each path cut at its dots and brackets, and without the keys that are only implied."""
    found: list[Step] = []
    implied = 0
    for step in steps:
        parts = re.findall(r"\[([0-9]{1,9})\]|([^.\[]+)", step) if isinstance(step, str) else None
        for each in [step] if parts is None else (int(position) if position else key for position, key in parts):
            if isinstance(each, Implied):
                implied += each.count
            elif implied and isinstance(each, str | int):
                implied -= 1
            else:
                found.append(each)
    return found


def _documents(text: str, first_line: int) -> list[Located]:
    for read in (json_documents, toml_documents, yaml_documents):
        with suppress(*_NOT_THAT_FORMAT):
            return list(read(text, first_line))
    with suppress(*_NOT_THAT_FORMAT):
        return list(yaml_documents(without_actions(text), first_line))
    return []


class _Rest:
    """A text from some position on, as a stream, since a slice would copy most of an export."""

    def __init__(self, text: str, position: int, column: int) -> None:
        self._text, self._position, self._indentation = text, position + column, " " * column

    def read(self, size: int) -> str:
        start, self._position = self._position, self._position + size
        indentation, self._indentation = self._indentation, ""
        return indentation + self._text[start : self._position]


class _File:
    def __init__(self, path: str) -> None:
        self._text = ""
        # A pipe cannot be read twice, and the lines of an encrypted file are not those of its content.
        with suppress(OSError, ParseError):
            content = Path(path).read_bytes() if os.path.isfile(path) else b""
            self._text = "" if content.startswith(files.HEADER) else decode(content)

    @cached_property
    def documents(self) -> list[Located]:
        return _documents(self._text, 1)

    def mapping_at(self, line: int, column: int) -> list[Located]:
        with suppress(*_NOT_THAT_FORMAT):
            return list(islice(yaml_documents(_Rest(self._text, self._start_of(line), column), line + 1), 1))
        return []

    @cached_property
    def _lines_before_chunks(self) -> list[int]:
        starts = range(0, len(self._text), _CHUNK)
        return [0, *accumulate(self._text.count("\n", start, start + _CHUNK) for start in starts)]

    def _start_of(self, line: int) -> int:
        """The position of a line, which is counted from 0."""
        chunk = max(0, bisect_left(self._lines_before_chunks, line) - 1)
        position = chunk * _CHUNK
        for _line in range(line - self._lines_before_chunks[chunk]):
            position = self._text.find("\n", position) + 1 or len(self._text)
        return position

    def among(self, documents: list[Located], steps: list[Step]) -> tuple[int, int]:
        """How many steps could not be taken, and the line at which the way ends."""
        if steps and isinstance(first := steps[0], NthDocument):
            documents, steps = documents[first.position : first.position + 1] or documents, steps[1:]
        return min((self._follow(each, steps) for each in reversed(documents)), key=lambda end: end[0])

    def _follow(self, node: Located, steps: list[Step]) -> tuple[int, int]:
        if not steps:
            return 0, node.line
        if node.read_later:
            node.children, node.read_later = node.read_later().children, None
        for count, key in _keys(steps):
            if key in node.children:
                return self._follow(node.children[key], steps[count:])
        if node.text and node.text_line:
            if isinstance(steps[0], NthLine):
                return 0, min(node.text_line + steps[0].number - 1, node.last_line)
            if not isinstance(steps[0], Mention) and (documents := _documents(node.text, node.text_line)):
                left, line = self.among(documents, steps)
                if left < len(steps):
                    return left, line
        # In text that is folded, quoted or a script, a key can only be searched for.
        words = [step.word for step in steps if isinstance(step, Mention)]
        words = words or [step for step in steps if isinstance(step, str) and node.text]
        return len(steps), next(filter(None, (self._mention(node, word) for word in reversed(words))), node.line)

    def _mention(self, node: Located, word: str) -> int | None:
        lines = self._text[self._start_of(node.line - 1) : self._start_of(node.last_line)].split("\n")
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        having = (at for at, line in enumerate(lines, node.line) if pattern.search(re.split(r"(?:^|\s)#", line)[0]))
        return max(having, default=None)


def _keys(steps: list[Step]) -> Iterator[tuple[int, str | int]]:
    """The keys that the next steps may mean, since a key may have dots, each with the number of steps that it takes."""
    count = next((at for at, step in enumerate(steps) if not isinstance(step, str)), len(steps))
    for taken in range(count, 0, -1):
        yield taken, ".".join(map(str, steps[:taken]))
    if isinstance(steps[0], int):
        yield 1, steps[0]


@dataclass
class Located:
    line: int
    """The line of the value's key, from 1. An item of a list has its own first line."""
    last_line: int
    children: dict[str | int, Located] = field(default_factory=dict)
    text: str | None = None
    """A string's value, which may be a file in its own right."""
    text_line: int | None = None
    """The line at which that string begins, if its lines are those of the file."""
    read_later: Callable[[], Located] | None = None
    """Gives the node with its children, where they were passed over."""


def yaml_documents(stream: Any, first_line: int) -> Iterator[Located]:
    """Each document that is not empty. The stream is read no further than the documents that are taken."""
    next_event = SafeLoader(stream).get_event
    while (event := next_event()) is not None:
        if isinstance(event, yaml.DocumentStartEvent):
            node = _yaml(next_event(), next_event, first_line, {})
            if node.text not in ("", "~", "null"):
                yield node


def _yaml(event: Any, next_event: Callable[[], Any], first_line: int, anchors: dict[str, Located]) -> Located:
    line, end = first_line + event.start_mark.line, event.end_mark
    node = Located(line, max(line, first_line + end.line - (end.column == 0)))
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


def _inherited(merged: Located) -> dict[str | int, Located]:
    mappings = list(merged.children.values()) if 0 in merged.children else [merged]
    return {key: value for each in reversed(mappings) for key, value in each.children.items()}


_JSON_GAP = re.compile(r"[\s,:]*")
# Values are only passed over, so no object is kept.
_skip_json = json.JSONDecoder(object_pairs_hook=len).raw_decode


def json_documents(text: str, first_line: int) -> Iterator[Located]:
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

    def value(self, levels: int = 2) -> Located:
        """Two levels reach the items of a List, each of which is then read only if it is asked for."""
        opening, node = self.peek(), Located(self.line, self.line)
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


def toml_documents(text: str, first_line: int) -> Iterator[Located]:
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

    def document(self) -> Located:
        table = root = Located(self._line, self._line)
        self._skip("\n")
        while self._token:
            if brackets := self._skip("["):
                table = self._key(root)
                if brackets == 2:
                    table = table.children.setdefault(len(table.children), Located(self._line, self._line))
                # A table that a longer header made before is written here.
                table.line = self._line
                self._skip("]")
            else:
                self._value(self._key(table))
            self._skip("\n")
        return root

    def _key(self, node: Located) -> Located:
        while True:
            word = self._take()
            key = tomllib.loads(f"key = {word}")["key"] if word[0] in "\"'" else word
            # A header goes on from the last table of an array.
            node = node.children.get(len(node.children) - 1, node)
            node = node.children.setdefault(key, Located(self._line, self._line))
            if not self._skip("."):
                return node

    def _value(self, node: Located) -> None:
        self._skip("=")
        opening = self._take()
        if opening in ("[", "{"):
            self._skip("\n")
            while self._token not in ("]", "}"):
                item = Located(self._line, self._line)
                self._value(self._key(node) if opening == "{" else node.children.setdefault(len(node.children), item))
                self._skip("\n", ",")
            self._take()
        while self._token not in ("", "\n", ",", "]", "}"):
            self._take()
        node.last_line = self._line
