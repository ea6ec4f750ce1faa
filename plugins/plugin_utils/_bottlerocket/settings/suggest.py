"""What someone meant by a key that does not exist."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ..._core.convert import nearest
from .keys import KeyPath, dotted
from .model import Rule, settings_rule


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
