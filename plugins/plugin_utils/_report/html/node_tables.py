"""The page's tables with a row for each kind of node."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..model import Report
from ..problems import Problem, without_host
from .folding import details, fold_nodes


@dataclass(frozen=True)
class NodeRow:
    nodes: list[str]
    problems: list[Problem]
    changes: list[str]
    """The first node's."""
    changes_vary: bool
    kubelet: str | None


@dataclass(frozen=True)
class UserDataRow:
    nodes: list[str]
    detail: dict[str, Any]
    smallest: int
    largest: int
    too_large: bool


def node_rows(report: Report) -> list[NodeRow]:
    problems: dict[str, list[Problem]] = {name: [] for name in report.nodes}
    for problem in report.problems:
        for name in problem.nodes:
            problems[name].append(problem)

    def kubelet(name: str) -> str | None:
        return report.nodes[name].details.get("node_features", {}).get("kubelet_version")

    def likeness(name: str) -> tuple[object, ...]:
        changes = tuple(without_host(change, name) for change in report.nodes[name].changes)
        return tuple(problems[name]), changes, kubelet(name)

    rows = []
    for group in fold_nodes(report, report.nodes, likeness):
        first = group[0]
        changes = report.nodes[first].changes
        vary = any(report.nodes[name].changes != changes for name in group)
        rows.append(NodeRow(group, problems[first], changes, vary, kubelet(first)))
    return rows


def user_data_rows(report: Report) -> list[UserDataRow]:
    nodes = details(report, "bottlerocket", "size")

    def too_large(name: str) -> bool:
        limit = nodes[name].get("size_limit")
        return bool(limit and nodes[name]["size"] > limit)

    def likeness(name: str) -> tuple[bool, str]:
        shown = [nodes[name].get(key) for key in ("platform", "size_limit", "encoding", "bootstrap_containers")]
        return too_large(name), repr(shown)

    rows = []
    for group in fold_nodes(report, nodes, likeness):
        sizes = [nodes[name]["size"] for name in group]
        rows.append(UserDataRow(group, nodes[group[0]], min(sizes), max(sizes), too_large(group[0])))
    return rows
