"""Folding what is alike into one row or column."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import groupby
from typing import Any

from ..model import STATUSES, Report


def fold(names: Iterable[str], likeness: Callable[[str], Hashable]) -> list[list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for name in names:
        groups.setdefault(likeness(name), []).append(name)
    return list(groups.values())


def fold_nodes(report: Report, names: Iterable[str], likeness: Callable[[str], Hashable]) -> list[list[str]]:
    """Each group has one status. The worst come first, and then the largest."""
    groups = fold(names, lambda name: (report.nodes[name].status, likeness(name)))
    return sorted(groups, key=lambda group: (STATUSES.index(report.nodes[group[0]].status), -len(group)))


def details(report: Report, role: str, key: str) -> dict[str, dict[str, Any]]:
    """The role's detail on each node where it got far enough to have this key."""
    return {name: node.details[role] for name, node in report.nodes.items() if key in node.details.get(role, {})}


def ranges(names: Iterable[str], positions: Mapping[str, int]) -> str:
    """Nodes by position, as in "0-499,700", so that the page need not repeat their names."""
    numbers = sorted(positions[name] for name in names)
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
