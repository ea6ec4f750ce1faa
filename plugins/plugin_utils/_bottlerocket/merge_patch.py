"""JSON merge patches (RFC 7386) as YAML, and lists that merge entry by entry, such as registry logins.

The directives for those lists are the ones of Kubernetes's strategic merge patch.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from .._sources.documents import Document, merge, name_of
from . import codes
from .editing.spans import is_same
from .layers import Layer, origin_of
from .render import converted
from .settings.kubelet import taints
from .settings.model import KeyPath, Rule, SettingFault, Table, leaves, only, settings_rule, table_at, value_at
from .settings.values import entries_of, identity_of, with_mirror_list

PATCH_HEADING = "# Written by nodeready.k8s: a merge patch for "
_DIRECTIVE = "$patch"


def applied(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = applied(result.get(key), value)
    return result


def minimal(target: Any, patch: Table) -> Table:
    """The patch without what the target has already, and without tables that would be left empty."""
    target, kept = target if isinstance(target, dict) else {}, {}
    for key, value in patch.items():
        if isinstance(value, dict):
            if inner := minimal(target.get(key), value):
                kept[key] = inner
        elif not is_same(value, target.get(key)):
            kept[key] = value
    return kept


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """kubectl takes more bare words for numbers and booleans than PyYAML would quote, such as 1e3 and y."""
    is_word = re.fullmatch(r"[A-Za-z][\w./:@+=-]+", text, re.ASCII)
    style = None if is_word else "|" if "\n" in text and text.replace("\n", "").isprintable() else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def file_text(document: Document, patch: Table) -> str:
    """The patch as YAML. It names its object, so that kustomize finds that and an API server refuses any other."""
    metadata = table_at(document, "metadata")
    identity: Table = {key: document[key] for key in ("apiVersion", "kind") if key in document}
    identity["metadata"] = {key: metadata[key] for key in ("name", "namespace") if metadata.get(key)}
    heading = f"{PATCH_HEADING}{document.get('kind')} {name_of(document)!a}.\n"
    return heading + yaml.dump(identity | patch, Dumper=_Dumper, sort_keys=False, width=1 << 30)


@dataclass(frozen=True)
class Change:
    """The change to one phase of one object."""

    phase: str
    own: Sequence[Layer]
    added: Table
    """The settings that the variables add, converted."""

    @cached_property
    def final(self) -> Table:
        return with_mirror_list(merge([*(converted(layer).settings for layer in self.own), self.added]))

    @cached_property
    def new(self) -> Table:
        """The final settings that the object lacks, or has in another form."""
        written = merge(layer.settings for layer in self.own)
        paths = [path for path, value in leaves(self.final) if not is_same(value, value_at(written, path))]
        return only(self.final, filter(None, paths))

    def touches(self, *path: str) -> bool:
        return value_at(self.new, path) is not None

    def value(self, *path: str) -> Any:
        return value_at(self.final, path)

    def tables(self, *path: str) -> Table:
        """Each table below the path that has something new, whole."""
        return {name: self.value(*path, name) for name in table_at(self.new, *path)}


def taint_list(table: Table) -> list[Table]:
    """settings.kubernetes.node-taints as Kubernetes writes them."""
    return [
        {"key": key, **({"value": value} if value else {}), "effect": effect} for key, value, effect in taints(table)
    ]


def with_whole_lists(own: Sequence[Layer], added: Sequence[Layer]) -> list[Layer]:
    """The added layers, converted, with the earlier entries in each keyed list. Then the later list can simply win."""
    stack = [converted(layer) for layer in own]
    so_far = merge(layer.settings for layer in stack)
    for layer in map(converted, added):
        layer.findings, layer.inherited = list(layer.findings), {}
        for path, key in list(_keyed_lists(settings_rule(), layer.settings)):
            _merge_list(layer, path, key, value_at(so_far, path), stack)
        stack.append(layer)
        so_far = merge([so_far, layer.settings])
    return stack[len(own) :]


def to_append(written: Table, added: Table) -> Table:
    """The additions without the entries that are written already, since later TOML can only add to a list."""
    for path, key in list(_keyed_lists(settings_rule(), added)):
        taken = {identity_of(entry, key) for entry in entries_of(value_at(written, path))}
        if taken and isinstance(value_at(added, path), list):
            new = [entry for entry in value_at(added, path) if identity_of(entry, key) not in taken]
            added = _with_value(added, path, new or None)
    return added


def _keyed_lists(rule: Rule | None, value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if rule and rule.merge_key and rule.takes(value):
        yield path, rule.merge_key
    elif rule and isinstance(value, dict):
        for name, inner in value.items():
            yield from _keyed_lists(rule.child(name), inner, (*path, name))


def _merge_list(layer: Layer, path: KeyPath, key: str, earlier: Any, stack: Sequence[Layer]) -> None:
    given = value_at(layer.settings, path)
    # An empty list clears, and two tables of mirrors merge as all tables do.
    if given == [] or (isinstance(given, dict) and not isinstance(earlier, list)):
        return
    old = entries_of(earlier)
    new: list[Any] = []
    changed: dict[str | None, list[Any]] = {}
    for position, entry in enumerate(entries_of(given)):
        if not (isinstance(entry, dict) and _DIRECTIVE in entry):
            new.append(entry)
            changed.setdefault(identity_of(entry, key), []).append(entry)
        elif entry == {_DIRECTIVE: "replace"}:
            old = []
        elif entry[_DIRECTIVE] == "delete" and entry.get(key):
            changed.setdefault(identity_of(entry, key), [])
        else:
            fix = f'Write {{{key}: NAME, "$patch": delete}} to remove an entry, or {{"$patch": replace}} to remove all.'
            fault = SettingFault(codes.VALUE_INVALID, (*path, position), "is not a valid $patch directive", fix)
            layer.findings.append(fault.finding(layer.origin))
    merged: list[Any] = []
    placed = set()
    for position, entry in enumerate(old):
        if (identity := identity_of(entry, key)) in changed:
            merged += [] if identity in placed else changed[identity]
            placed.add(identity)
        else:
            layer.inherited[(*path, len(merged))] = origin_of((*path, position), stack)
            merged.append(entry)
    merged += (entry for entry in new if identity_of(entry, key) not in placed)
    if merged != entries_of(given):
        layer.settings = _with_value(layer.settings, path, merged if merged or earlier else None)


def _with_value(table: Table, path: KeyPath, value: Any) -> Table:
    """None takes the key away, and with it each table that it leaves empty."""
    name: Any = path[0]
    value = (_with_value(table[name], path[1:], value) or None) if path[1:] else value
    return {key: value if key == name else item for key, item in table.items() if key != name or value is not None}
