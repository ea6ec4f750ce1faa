"""The OS's settings as a tree of rules, paths into it, and the key that a misspelt one means."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ..._core import parsing
from ..._core.convert import nearest
from ..._core.findings import Code, Finding, Severity
from ..._sources.documents import place_in
from .. import codes
from ..toml_writer import key_text

Table = dict[str, Any]
KeyPath = tuple[str | int, ...]
"""Keys and list positions below `settings`."""
_OF_ONE_VALUE = (codes.KEY_UNKNOWN, codes.KEY_UNAVAILABLE, codes.VALUE_INVALID, codes.KUBELET_REFUSES)


def dotted(path: KeyPath) -> str:
    """The path as TOML would write it."""
    return "settings" + "".join(f"[{step}]" if isinstance(step, int) else f".{key_text(step)}" for step in path)


def value_at(value: Any, path: KeyPath) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def table_at(settings: Table, *path: str) -> Table:
    value = value_at(settings, path)
    return value if isinstance(value, dict) else {}


def at(path: str, value: Any) -> Table:
    """A table that holds the value under a dotted path."""
    key, _dot, rest = path.partition(".")
    return {key: at(rest, value) if rest else value}


def nested(path: str, value: Any) -> Table:
    """The value under a dotted path, or nothing for an empty one. Zero and false are values."""
    return {} if value in (None, "", [], {}) else at(path, value)


def leaves(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    """Every value that is not a table with keys."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from leaves(inner, (*path, str(key)))
    else:
        yield path, value


def only(settings: Table, paths: Iterable[KeyPath]) -> Table:
    """The values at these paths, each in its place."""
    kept: Table = {}
    for path in paths:
        table = kept
        for key in path[:-1]:
            table = table.setdefault(str(key), {})
        table[str(path[-1])] = value_at(settings, path)
    return kept


@dataclass(frozen=True)
class SettingFault:
    """A finding that does not know its file yet. It never quotes a value, since any may be a secret."""

    code: Code
    path: KeyPath
    cause: str
    fix: str | None = None
    severity: Severity | None = None
    waivable: bool = False
    """An OS that is newer than our model may accept this."""

    def finding(self, origin: str) -> Finding:
        key = dotted(self.path)
        finding = self.code(key, f"{origin}: {key} {self.cause}", self.fix, self.severity)
        finding = finding.at(place_in(origin).below(*self.path))
        # One unchecked value leaves the rest of the user data checked.
        return finding.hiding(*_OF_ONE_VALUE) if finding.severity == "unchecked" else finding


INT64 = range(-(2**63), 2**63)
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "tuple": (list,),
    "table": (dict,),
    "any": (str, int, float, bool, list, dict),
}


@dataclass
class Rule:
    """What one value may be. The data file uses these names."""

    type: str
    """string, integer, boolean, array, tuple, table, union or any."""
    wants: str | None = None
    """The rule in words, where its other attributes do not give them."""

    enum: list[str] = field(default_factory=list)
    enum_since: dict[str, str] = field(default_factory=dict)
    pattern: str | None = None
    format: str | None = None
    """A key of values.FORMATS."""
    converts: list[str] = field(default_factory=list)
    """Beside integers, what rendering may write as text: boolean, float."""

    min: int = INT64[0]
    max: int = INT64[-1]
    multiple_of: int = 1

    items: Rule | None = None
    """An array's items, or the values of the keys that the user names in a table."""
    min_items: int = 0
    first: str | None = None
    merge_key: str | None = None
    """What identifies an entry, in a list into which the variables merge entry by entry."""
    parts: list[Rule] = field(default_factory=list)
    """A tuple's positions, or a union's choices."""

    fields: dict[str, Rule] = field(default_factory=dict)
    names: Rule | None = None
    """The rule for the keys that the user names."""
    aliases: dict[str, str] = field(default_factory=dict)
    ignores_unknown: bool = False

    required: bool = False
    since: str | None = None
    at_latest: str | None = None
    """Where `since` is only a lower bound: a version that surely has the setting, or `unknown`."""
    optional_since: str | None = None
    no_effect_since: str | None = None
    kubernetes_since: str | None = None
    """Variants for an earlier Kubernetes accept the setting, and do not hand it to their kubelet."""
    platforms: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    """All that a variant must be to have it: k8s or ecs, and nvidia."""
    secret: bool = False
    unsure: bool = False
    """The rule was not read in the OS's source, so breaking it is a warning."""

    def takes(self, value: object) -> bool:
        """Whether the value is of the right type, whatever it holds."""
        if self.type == "union":
            return any(part.takes(value) for part in self.parts)
        return type(value) in _PYTHON_TYPES[self.type]

    def child(self, key: Any) -> Rule | None:
        return self.fields.get(self.aliases.get(key, key), self.items)

    def item(self, position: int) -> Rule:
        return self.parts[position] if position < len(self.parts) else self.items or ANY

    def in_words(self) -> str:
        if self.wants:
            return self.wants
        if self.enum:
            return "one of " + ", ".join(f'"{word}"' for word in self.enum if '"' not in word)
        if self.type == "union":
            return ", or ".join(part.in_words() for part in self.parts)
        if self.type == "array":
            size = "a non-empty list" if self.min_items else "a list"
            start = f' that starts with "{self.first}"' if self.first else ""
            return f"{size}{start} (each item {self.item(0).in_words()})"
        if self.type == "tuple":
            return "a list of " + " and then ".join(part.in_words() for part in self.parts)
        if self.type == "integer":
            step = f" that is a multiple of {self.multiple_of}" if self.multiple_of > 1 else ""
            return f"an integer from {self.min} to {self.max}{step}"
        return {"string": "text", "boolean": "true or false", "table": "a table", "any": "a TOML value"}[self.type]


ANY = Rule("any")


def _rule(given: str | dict[str, Any]) -> Rule:
    types = parsing.load(__file__, "settings.yml")["types"]
    spec: dict[str, Any] = {"type": given} if isinstance(given, str) else dict(given)
    while spec["type"] in types:
        spec = types[spec.pop("type")] | spec
    spec |= {name: _rule(spec[name]) for name in ("items", "names") if name in spec}
    spec["parts"] = [_rule(part) for part in spec.get("parts", [])]
    spec["fields"] = {name: _rule(inner) for name, inner in spec.get("fields", {}).items()}
    return Rule(**spec)


def _attach(table: Rule, segment: str, rule: Rule) -> Rule:
    """The rule at this segment, which is the given one unless there is one already."""
    if not segment.startswith("<"):
        return table.fields.setdefault(segment, rule)
    table.names = table.names or _rule(segment.strip("<>"))
    table.items = table.items or rule
    return table.items


@cache
def settings_rule() -> Rule:
    root = Rule("table")
    # A table's own line is attached before its keys', wherever it stands in the file.
    for path, spec in sorted(parsing.load(__file__, "settings.yml")["settings"].items()):
        *parents, last = path.split(".")
        table = root
        for segment in parents:
            table = _attach(table, segment, Rule("table"))
        _attach(table, last, _rule(spec))
    return root


def newest_version() -> str:
    return str(parsing.load(__file__, "settings.yml")["newest"])


def rule_at(*keys: str) -> Rule:
    """The rule for a path below `settings`."""
    rule = settings_rule()
    for key in keys:
        rule = rule.child(key) or ANY
    return rule


def _letters(word: str) -> str:
    return re.sub("[-_. ]", "", word.lower())


def closest(word: str, candidates: Collection[str]) -> str | None:
    """The candidate that differs by case and separators, by a slip, or by a word left out."""
    by_letters = {_letters(candidate): candidate for candidate in candidates}
    if near := nearest(_letters(word), by_letters):
        return by_letters[near]
    longer = [candidate for candidate in candidates if f"-{word}-" in f"-{candidate}-"]
    return min(longer, key=len, default=None)


def did_you_mean(word: str, candidates: Collection[str]) -> str | None:
    meant = closest(word, candidates)
    return f'Did you mean "{meant}"?' if meant else None


def _places(key: str, rule: Rule, path: KeyPath) -> Iterator[KeyPath]:
    for name, inner in rule.fields.items():
        if name == key:
            yield (*path, name)
        yield from _places(key, inner, (*path, name))


def for_unknown_key(key: str, table: Rule) -> str | None:
    if key.partition(".")[0] in (*table.fields, "settings") and "." in key:
        return "Write each part of the path as a level of its own, without quotes around the dots."
    elsewhere = list(_places(key, settings_rule(), ()))
    if len(elsewhere) == 1:
        return f"Did you mean {dotted(elsewhere[0])}?"
    return did_you_mean(key, table.fields)
