"""Edit TOML in place. Its comments, order, quoting and layout stay."""

from __future__ import annotations

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._core.parsing import decode
from ..toml_writer import is_nested, key_text, pair, sections, value_text
from . import spans
from .spans import ABSENT, Edit, Entry, Span, follow, is_same, line_start, next_line, spliced, successors

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"|\'\'\'.*?'{3,5}|'[^']*\''''
_KEY = re.compile(rf"(?:{_STRING}|[\w. \t-])+")
_SCALAR = re.compile(rf"{_STRING}|[^\s,\]}}#]+(?: [0-9][^\s,\]}}#]*)?", re.DOTALL)
_BETWEEN = re.compile(r"(?:[\s,=\ufeff]|#[^\n]*)*")


class _Statement(NamedTuple):
    """A header, or a key with its value."""

    start: int
    end: int
    section: tuple[Any, ...]
    path: tuple[Any, ...]
    node: Span | None = None


def edited(text: str, wanted: dict[str, Any]) -> str:
    """The text, which must be valid TOML, changed so that it holds the wanted data. It has been read back."""
    if not text.endswith("\n"):
        result = edited(spans.with_last_line_break(text), wanted)
        return spans.without_last_line_break(result) if text.strip() else result.lstrip()
    text = spliced(text, _changes(text, wanted))
    text = spliced(text, _additions(text, wanted))
    if not is_same(_loads(text), wanted):
        raise AssertionError("The TOML that was edited does not read back as intended")
    return text


def _loads(text: str) -> dict[str, Any]:
    return tomllib.loads(decode(text.encode()))


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _key(text: str, start: int) -> tuple[tuple[str, ...], int]:
    end = _skip(_KEY, text, start)
    table, path = tomllib.loads(f"{text[start:end]} = 0"), []
    while table:
        ((name, table),) = table.items()
        path.append(name)
    return tuple(path), end


def _pair(text: str, start: int) -> Entry:
    path, end = _key(text, start)
    return Entry(start, path, _value(text, _skip(_BETWEEN, text, end)))


def _value(text: str, start: int) -> Span:
    if text[start] not in "[{":
        return Span(start, _skip(_SCALAR, text, start))
    entries: list[Entry] = []
    position = start + 1
    while text[position := _skip(_BETWEEN, text, position)] not in "]}":
        is_table = text[start] == "{"
        entries.append(_pair(text, position) if is_table else Entry(position, (len(entries),), _value(text, position)))
        position = entries[-1].node.end
    return Span(start, position + 1, "flow", entries)


def _statements(text: str) -> Iterator[_Statement]:
    section: tuple[Any, ...] = ()
    lengths: Counter[tuple[Any, ...]] = Counter()
    end = 0
    while (start := _skip(_BETWEEN, text, end)) < len(text):
        if text[start] != "[":
            entry = _pair(text, start)
            end = next_line(text, entry.node.end)
            yield _Statement(start, end, section, (*section, *entry.path), entry.node)
            continue
        is_array, section, end = text[start + 1] == "[", (), next_line(text, start)
        names = _key(text, start + 1 + is_array)[0]
        for depth, name in enumerate(names, 1):
            section += (name,)
            lengths[section] += is_array and depth == len(names)
            section += (lengths[section] - 1,) if lengths[section] else ()
        yield _Statement(start, end, section, section)


def _changes(text: str, wanted: dict[str, Any]) -> Iterator[Edit]:
    """Change and remove what is written."""
    written = _loads(text)
    for statement in _statements(text):
        old, new = follow(written, wanted, statement.path)
        if new is ABSENT or not (statement.node or isinstance(new, dict)):
            yield Edit(line_start(text, statement.start), statement.end)
        elif statement.node:
            yield from _value_edits(text, statement.node, old, new)


def _value_edits(text: str, node: Span, old: Any, new: Any) -> Iterator[Edit]:
    if is_same(old, new):
        return
    if not node.style or type(old) is not type(new):
        yield Edit(node.start, node.end, value_text(new))
        return
    kept = [entry for entry in node.entries if follow(old, new, entry.path)[1] is not ABSENT]
    if isinstance(new, list):
        added = list(map(value_text, successors(old, new)[1].values()))
    else:
        added = list(_dotted_pairs(new, [entry.path for entry in kept]))
    yield from spans.flow_edits(
        text, node, kept, added, lambda entry: _value_edits(text, entry.node, *follow(old, new, entry.path))
    )


def _dotted_pairs(table: dict[str, Any], written: list[tuple[Any, ...]]) -> Iterator[str]:
    """The pairs that an inline table lacks, given the keys that it has."""
    for key, value in table.items():
        below = [path[1:] for path in written if path[0] == key]
        if not below:
            yield pair(key, value)
        elif () not in below:
            yield from (f"{key_text(key)}.{each}" for each in _dotted_pairs(value, below))


def _missing(old: Any, new: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """Each table that lacks something, with what it lacks. A list lacks only entries at its end."""
    kept, added = successors(old, new)
    for key, value in kept.items():
        if is_nested(value):
            yield from _missing(old[key], value, (*path, key))
    if added:
        yield (path, added) if isinstance(new, dict) else (path[:-1], {path[-1]: list(added.values())})


def _additions(text: str, wanted: dict[str, Any]) -> Iterator[Edit]:
    """A key goes after the last one of its table, and a new table at the end."""
    statements = list(_statements(text))
    at_end: list[str] = []
    for path, added in _missing(_loads(text), wanted):
        own = [each for each in statements if each.path[: len(path)] == path and len(each.section) <= len(path)]
        # A header names only the last entry of an array, so what belongs to an entry stays beside it.
        is_in_array = any(isinstance(step, int) for step in path)
        beside = {key: value for key, value in added.items() if own and (is_in_array or not is_nested(value))}
        for key in sorted(beside):
            prefix = "".join(f"{key_text(step)}." for step in path[len(own[-1].section) :])
            indent = spans.indentation(text, own[-1].start) or ""
            yield Edit(own[-1].end, own[-1].end, f"{indent}{prefix}{pair(key, added[key])}\n")
        if rest := {key: value for key, value in added.items() if key not in beside}:
            at_end += sections(rest, ".".join(key_text(step) for step in path if isinstance(step, str)))
    end = next_line(text, len(text.rstrip()))
    yield from (Edit(end, end, f"\n{section}") for section in at_end)
