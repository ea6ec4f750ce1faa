"""Where values stand in a text, and the edits that YAML and TOML have in common."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

ABSENT = object()
_COMMA = re.compile(r"(\s*,)?[ \t]*")


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


@dataclass
class Span:
    start: int
    end: int
    style: str = ""
    """`block` or `flow` for a collection, `*` for an alias, and for a scalar its quote or its block indicator."""
    entries: list[Entry] = field(default_factory=list)


class Entry(NamedTuple):
    start: int
    path: tuple[Any, ...]
    """Its key, or its position in a list. A dotted key of TOML has several steps."""
    node: Span


def is_same(one: Any, other: Any) -> bool:
    """Equality that also compares types, since to Python true is 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return type(one) is type(other) and bool(one == other)


def successors(old: Any, new: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """What each entry of a collection becomes, unless it is removed, and the entries to add at its end."""
    if isinstance(old, dict):
        return {key: new[key] for key in old if key in new}, {key: new[key] for key in new if key not in old}
    kept: dict[int, Any] = {}
    for position, item in enumerate(old):
        if len(kept) < len(new):
            wanted = new[len(kept)]
            if is_same(item, wanted) or not any(is_same(later, wanted) for later in old[position + 1 :]):
                kept[position] = wanted
    return kept, dict(enumerate(new[len(kept) :]))


def follow(old: Any, new: Any, path: Iterable[Any]) -> tuple[Any, Any]:
    """The value at a path of the old data, and what it becomes. That is ABSENT if the new data has no such place."""
    for step in path:
        new = successors(old, new)[0].get(step, ABSENT) if type(old) is type(new) else ABSENT
        old = old[step]
    return old, new


def spliced(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order. New lines get the line end that the text has."""
    line_break = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[position : edit.start], edit.text.replace("\n", line_break)]
        position = max(position, edit.end)
    return "".join([*parts, text[position:]])


def with_last_line_break(text: str) -> str:
    return text if text.endswith("\n") else spliced(text, [Edit(len(text), len(text), "\n")])


def without_last_line_break(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def indentation(text: str, position: int) -> str | None:
    """The blanks before a position, or None if it is not the first of its line."""
    before = text[line_start(text, position) : position]
    return None if before.strip() else before


def flow_edits(
    text: str, node: Span, kept: Sequence[Entry], added: Sequence[str], edit_entry: Callable[[Entry], Iterable[Edit]]
) -> Iterator[Edit]:
    """Edit a collection in brackets, keeping its layout: one line, or one line for each entry."""
    commas = {entry.start: _COMMA.match(text, entry.node.end) for entry in node.entries}
    ends = {start: comma.end() if comma and comma[1] else None for start, comma in commas.items()}
    for entry in node.entries:
        end = ends[entry.start] or entry.node.end
        if entry in kept:
            yield from edit_entry(entry)
        elif indentation(text, entry.start) is not None and re.match(r"[ \t]*[#\r\n]", text[end:]):
            yield Edit(line_start(text, entry.start), next_line(text, end))
        else:
            yield Edit(entry.start, end)
    if not node.entries:
        yield Edit(node.start + 1, node.start + 1, ", ".join(added))
        return
    last = node.entries[-1]
    has_last_comma = ends[last.start] is not None
    if kept and not has_last_comma:
        end = kept[-1].node.end
        if kept[-1] is last and added:
            yield Edit(end, end, ",")
        elif kept[-1] is not last and not added:
            yield Edit(end, ends[kept[-1].start] or end)
    end, indent = ends[last.start] or last.node.end, indentation(text, last.start)
    if added and indent is not None and next_line(text, end) < node.end:
        lines = ",\n".join(indent + each.replace("\n", f"\n{indent}") for each in added)
        yield Edit(next_line(text, end), next_line(text, end), lines + "," * has_last_comma + "\n")
    elif added:
        yield Edit(end, end, " " * (last in kept) + ", ".join(added))
