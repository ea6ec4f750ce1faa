"""Edit YAML or JSON in place. Its comments, order, quoting and layout stay, and so do its other documents."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import yaml

from ..._core.parsing import ParseError, SafeLoader, decode
from ..._core.yaml_reader import parse_yaml, plain
from ..toml_writer import value_text
from . import spans
from .spans import Edit, Entry, Span, is_same, line_start, next_line, spliced, successors

_WORD = re.compile(r"[A-Za-z]([\w./:@+=-]*[\w./@+=-])?", re.ASCII)
_ANCHOR_AND_TAG = re.compile(r"\A([&!]\S*\s+)+")
_SHARED = "the value to change is shared through a YAML anchor or alias"


class Unsafe(Exception):
    """The text cannot be edited without changing something else."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix


def documents_in(text: str) -> list[Any]:
    """The documents, read as the manifests are. A repeated key would make an edit ambiguous."""
    try:
        return parse_yaml(decode(text.encode()))
    except ParseError as error:
        raise Unsafe(error.at("it is no plain YAML or JSON"), error.fix or "") from None


def edited(text: str, wanted: list[Any]) -> str:
    """The text, changed so that it holds these documents. The result has been read back and compared."""
    if re.search("\r(?!\n)|[\x85\u2028\u2029]", text):
        raise Unsafe("it has line ends other than LF and CRLF", "Save it with one of those.")
    editor = _Editor(spans.with_last_line_break(text), text)
    try:
        edits = [
            edit
            for root, old, new in zip(_roots(editor.text), documents_in(text), wanted, strict=True)
            for edit in editor.edits(root, old, new, None)
        ]
    except (yaml.YAMLError, ValueError):
        raise Unsafe("its layout is one that we cannot follow") from None
    result = spliced(editor.text, edits)
    for each in (result if text.endswith("\n") else spans.without_last_line_break(result), result):
        with suppress(Unsafe):
            if is_same(documents_in(each), wanted):
                return each
    if re.search(r"(?m)[:,[-][ \t]+\*[\w-]", text):
        raise Unsafe(_SHARED, "Write that value out in this object.")
    raise Unsafe("the edited text would not read back as intended", "See that the file ends with a line break.")


def _roots(text: str) -> Iterator[Span]:
    events = yaml.parse(text, SafeLoader)
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            root = _node(next(events), events, text)
            if root.start < root.end:
                yield root


def _node(event: Any, events: Iterator[Any], text: str) -> Span:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Span(start, end, "*")
    if isinstance(event, yaml.ScalarEvent):
        start = end - len(_ANCHOR_AND_TAG.sub("", text[start:end]))
        if event.style in ("|", ">"):
            # Such a scalar takes in the blank lines after it, which are its own only under the indicator +.
            end = end - 1 if event.value.endswith("\n\n") else start + len(text[start:end].rstrip())
        return Span(start, end, event.style or "")
    node = Span(end - 1, end, "flow") if event.flow_style else Span(start, end, "block")
    for first in events:
        if type(first) in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            break
        inner = _node(first, events, text)
        if isinstance(event, yaml.MappingStartEvent):
            key = getattr(first, "value", None)
            key = key if not key or first.style or isinstance(plain(key), str) else json.dumps(plain(key))
            node.entries.append(Entry(inner.start, (key,), _node(next(events), events, text)))
        else:
            dash = inner.start if event.flow_style else _dash_before(text, inner.start)
            node.entries.append(Entry(dash, (len(node.entries),), inner))
    node.end = first.end_mark.index if event.flow_style else node.entries[-1].node.end
    return node


def _dash_before(text: str, position: int) -> int:
    """The dash of a list's item. Comments may stand between the two."""
    while not (code := text[(start := line_start(text, position)) : position].partition("#")[0].rstrip()):
        position = start - 1
    return start + len(code) - 1


def _scalar(value: Any, quote: str = "") -> str:
    if isinstance(value, str) and quote == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    is_word = isinstance(value, str) and _WORD.fullmatch(value) and plain(value) == value
    return value if is_word and quote != '"' else value_text(value)


def _flow(value: Any, is_json: bool) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key, is_json)}: {_flow(item, is_json)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(item, is_json) for item in value) + "]"
    return _scalar(value, '"' if is_json or ":" in str(value) else "")


def _is_literal(value: Any) -> bool:
    """Whether the value is lines of text that a literal block holds as they are."""
    return isinstance(value, str) and "\n" in value.strip() and re.sub("[\n\t]", "", value).isprintable()


def _block(value: Any, indent: str) -> tuple[str, str]:
    """A value as what follows its key on that line, and the lines below."""
    if value and isinstance(value, dict | list):
        return "", _entries(value, indent)
    if _is_literal(value) and not value[0].isspace() and not value.endswith("\n\n"):
        return "|" if value.endswith("\n") else "|-", _indented(value.removesuffix("\n").split("\n"), indent)
    return _flow(value, False) if isinstance(value, dict | list) else _scalar(value), ""


def _entries(collection: Any, indent: str) -> str:
    is_list, lines = isinstance(collection, list), []
    for key, item in enumerate(collection) if is_list else collection.items():
        head, body = _block(item, f"{indent}  ")
        if is_list and not head:
            lines.append(f"{indent}- {body.lstrip(' ')}")
        else:
            lines.append(f"{indent}{'-' if is_list else f'{_scalar(key)}:'} {head}".rstrip() + f"\n{body}")
    return "".join(lines)


def _indented(lines: list[str], indent: str) -> str:
    return "".join(f"{indent}{line}\n" if line else "\n" for line in lines)


@dataclass(frozen=True)
class _Editor:
    text: str
    """The text, with a line break at its end."""
    original: str

    def edits(self, node: Span, old: Any, new: Any, holder: Entry | None) -> Iterator[Edit]:
        """`holder` is the entry of a block that holds the node, and None inside brackets."""
        # An alias follows its anchor. Reading the result back shows whether that is enough.
        if is_same(old, new) or node.style == "*":
            return
        if node.entries and type(old) is type(new) and (node.style == "flow" or new):
            yield from self._collection(node, old, new)
        elif node.style == "|" and isinstance(new, str) and old.strip() and old.endswith("\n") == new.endswith("\n"):
            yield from self._lines(node, old, new)
        else:
            self._check_meaning(node, old, new)
            yield from self._replaced(node, new, holder)

    def _collection(self, node: Span, old: Any, new: Any) -> Iterator[Edit]:
        becomes, added = successors(old, new)
        is_flow, is_list = node.style == "flow", isinstance(new, list)
        kept = [entry for entry in node.entries if entry.path[0] in becomes or entry.path == ("<<",)]

        def edit_entry(entry: Entry) -> Iterator[Edit]:
            key = entry.path[0]
            if key in becomes:
                yield from self.edits(entry.node, old[key], becomes[key], None if is_flow else entry)

        if is_flow:
            items = [_flow([item] if is_list else {key: item}, self._is_json)[1:-1] for key, item in added.items()]
            yield from spans.flow_edits(self.text, node, kept, items, edit_entry)
            return
        for entry in node.entries:
            yield from edit_entry(entry) if entry in kept else [self._removal(entry)]
        last, indent = node.entries[-1], self._column(node.entries[0])
        lines = _entries(list(added.values()) if is_list else added, indent)
        if added and not is_list and self._ends_in_open_block(node):
            yield Edit(last.start, last.start, lines.lstrip(" ") + indent)
        else:
            yield Edit(next_line(self.text, node.end), next_line(self.text, node.end), lines)

    def _removal(self, entry: Entry) -> Edit:
        end = next_line(self.text, entry.node.end)
        if spans.indentation(self.text, entry.start) is None:
            # The dash of a list's item stays, and its other keys follow on the next line.
            return Edit(entry.start - 1, end, "\n")
        return Edit(line_start(self.text, entry.start), end)

    def _ends_in_open_block(self, node: Span) -> bool:
        """A literal block at the end of a file without a line break would gain one from any line after it."""
        while node.style == "block":
            node = node.entries[-1].node
        return node.style in ("|", ">") and node.end == len(self.original)

    def _lines(self, node: Span, old: str, new: str) -> Iterator[Edit]:
        """Each line of a literal block is one line of the file, so only those that differ are touched."""
        before, after = (each.removesuffix("\n").split("\n") for each in (old, new))
        starts = [next_line(self.text, node.start)]
        for _line in before:
            starts.append(next_line(self.text, starts[-1]))
        first = next(number for number, line in enumerate(before) if line.strip())
        indent = self.text[starts[first] : starts[first + 1]].rstrip("\r\n").removesuffix(before[first])
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
            if kind != "equal":
                yield Edit(starts[start], starts[end], _indented(after[new_start:new_end], indent))

    def _check_meaning(self, node: Span, old: Any, new: Any) -> None:
        written = self.text[node.start : node.end]
        if isinstance(old, int | float) and new == str(old).lower() != written:
            line = self.text.count("\n", 0, node.start) + 1
            raise Unsafe(f"YAML reads the bare value in line {line} as another text", "Put that value in quotes.")

    def _replaced(self, node: Span, new: Any, holder: Entry | None) -> Iterator[Edit]:
        start = node.start
        if isinstance(new, str) and node.style in ("'", '"'):
            head, body = _scalar(new, node.style), ""
        elif holder is None:
            head, body = _flow(new, self._is_json), ""
        else:
            head, body = _block(new, self._column(holder) + "  ")
        if holder and (node.style == "block" or not head):
            start = len(self.text[:start].rstrip(" "))
        if node.style == "block" and self.text[start - 1] == "\n":
            head = f"{self._column(holder)}  {head}" if holder and head else head
        elif head and self.text[start - 1] in ":-":
            head = f" {head}"
        yield Edit(start, node.end, head)
        yield Edit(next_line(self.text, node.end), next_line(self.text, node.end), body)

    def _column(self, entry: Entry) -> str:
        return " " * (entry.start - line_start(self.text, entry.start))

    @property
    def _is_json(self) -> bool:
        return self.text.lstrip().startswith(("{", "["))
