"""Lists whose entries have an identity, such as registry logins. The variables merge into them entry by entry.

The directives are those of Kubernetes's strategic merge patch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .._sources.documents import merge
from . import codes
from .layers import Layer, origin_of
from .render import converted
from .settings.model import KeyPath, Rule, SettingFault, Table, settings_rule, value_at
from .settings.values import entries_of, identity_of

_DIRECTIVE = "$patch"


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
