"""The page's sections on workloads and on upgrades."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from .._core.text import fold
from .._run.facts import Fleet
from .facts import KubeletFacts, WorkloadFacts, WorkloadFit
from .upgrade_facts import Upgrade

_SUMMARIES = {
    "blocked": "no, something blocks it",
    "unchecked": "not everything could be checked",
    "warnings": "nothing that we check blocks it, but see the warnings",
    "clear": "nothing that we check blocks it",
}


def upgrade_section(fleet: Fleet[KubeletFacts]) -> Upgrade | None:
    return fleet.overall.upgrade if isinstance(fleet.overall, WorkloadFacts) else None


def last_lines(fleet: Fleet[KubeletFacts]) -> list[str]:
    upgrade = upgrade_section(fleet)
    if upgrade is None:
        return []
    return [f"Upgrade to {' and '.join(upgrade.targets)}: {_SUMMARIES[upgrade.answer]}. Not checked: APIs, add-ons."]


MOST_COLUMNS = 8

_VERDICTS = {
    "missing": ("bad", "missing"),
    "wont-run": ("bad", "won't run"),
    "unchecked": ("unknown", "unchecked"),
    "fits": ("good", "fits"),
    "excluded": ("none", "excluded"),
}


class Fit(NamedTuple):
    tone: str
    state: str
    reason: str = ""


_NOT_JUDGED = Fit("unknown", "unchecked")


@dataclass(frozen=True)
class Row:
    workloads: list[str]
    requires: list[str]
    cells: list[list[tuple[Fit, int]]]
    """For each column, its verdicts and how many nodes have each."""
    fitting: int


@dataclass(frozen=True)
class WorkloadMatrix:
    columns: list[list[str]]
    """Nodes that are alike, except that the last column takes all the groups for which there is no room."""
    rows: list[Row]


def _label(workload: WorkloadFit) -> str:
    path = "/".join(filter(None, (workload.namespace, workload.name)))
    return f"{workload.kind} {path}"


def _fits(workload: WorkloadFit, fleet: Fleet[KubeletFacts]) -> dict[str, Fit]:
    fits: dict[str, Fit] = {}
    for verdict in workload.verdicts:
        fit = Fit(*_VERDICTS[verdict.verdict], verdict.reason)
        fits |= {host: fit for host in verdict.hosts if host in fleet.statuses}
    return fits


def _cell(fits: dict[str, Fit], column: list[str]) -> list[tuple[Fit, int]]:
    verdicts = Counter(fits.get(name, _NOT_JUDGED) for name in column)
    if len(verdicts) > 1:
        verdicts = Counter(fit._replace(reason="") for fit in verdicts.elements())
    return verdicts.most_common()


def workload_section(fleet: Fleet[KubeletFacts]) -> WorkloadMatrix | None:
    if not (isinstance(fleet.overall, WorkloadFacts) and fleet.overall.workloads):
        return None
    alike: dict[str, list[WorkloadFit]] = {}
    for workload in fleet.overall.workloads:
        alike.setdefault(repr((workload.requires, workload.verdicts)), []).append(workload)
    judged = [(workloads, _fits(workloads[0], fleet)) for workloads in alike.values()]

    seen = set().union(*(fits for __, fits in judged))
    groups = fold(filter(seen.__contains__, fleet.statuses), lambda name: tuple(fits.get(name) for __, fits in judged))
    columns = sorted(groups, key=len, reverse=True)
    if len(columns) > MOST_COLUMNS:
        columns[MOST_COLUMNS - 1 :] = [[name for group in columns[MOST_COLUMNS - 1 :] for name in group]]

    rows = [
        Row(
            list(map(_label, workloads)),
            workloads[0].requires,
            [_cell(fits, column) for column in columns],
            sum(fit.tone == "good" for fit in fits.values()),
        )
        for workloads, fits in judged
    ]
    return WorkloadMatrix(columns, sorted(rows, key=lambda row: row.fitting))
