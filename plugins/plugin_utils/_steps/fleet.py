"""The fleet as a domain's section of the report sees it, and folding what is alike into one row or column."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from .facts import Facts

F = TypeVar("F", bound=Facts)

Status = Literal["ready", "not-ready", "unreachable", "not-run", "rendered"]
STATUSES: tuple[Status, ...] = ("not-ready", "unreachable", "not-run", "ready", "rendered")
"""Worst first."""

Stage = Literal["running", "prepared"]

MASK = "\0"
_OF_ONE_HOST = re.compile(
    r"""
      (?<=connect\ to\ host\ )\S+(\ port\ \d+)?
    | (?<=resolve\ hostname\ )\S+
    | (?<=remote\ host\ ")[^"]+
    | (?<!\S)\S+(?=:\ Permission\ denied\ \()
    | (?<=Permanently\ added\ )\S+
    | (?<=[Cc]onnection\ to\ )\S+(?=\ closed|\ port)
    | (?<=Connection\ closed\ by\ )\S+
    | (?<=Connection\ reset\ by\ )\S+
    | (?<![\w.])\d{1,3}(\.\d{1,3}){3}(:\d+)?(?!\w)
    | (?<=\ port\ )\d+
    | ansible-tmp-[\d.-]+
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Fleet(Generic[F]):
    statuses: Mapping[str, Status]
    """Of every node of the report."""
    facts: Mapping[str, F] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)
    """Nodes on which the role failed before it had facts."""
    overall: Facts | None = None
    """From the domain's check of the whole fleet."""

    def fold_nodes(self, names: Iterable[str], likeness: Callable[[str], Hashable]) -> list[list[str]]:
        """Each group has one status. The worst come first, and then the largest."""
        groups = fold(names, lambda name: (self.statuses[name], likeness(name)))
        return sorted(groups, key=lambda group: (STATUSES.index(self.statuses[group[0]]), -len(group)))


def stage_of(is_running: bool) -> Stage:
    return "running" if is_running else "prepared"


def fold(names: Iterable[str], likeness: Callable[[str], Hashable]) -> list[list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for name in names:
        groups.setdefault(likeness(name), []).append(name)
    return list(groups.values())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def without_host(text: str, host: str) -> str:
    """The text without what tells one host from the next: its name, addresses and ports."""
    pieces = _OF_ONE_HOST.sub(MASK, text).split(host)
    joined = pieces[0]
    for piece in pieces[1:]:
        inside_a_word = joined[-1:].isalnum() or piece[:1].isalnum()
        joined += (host if inside_a_word else MASK) + piece
    return joined
