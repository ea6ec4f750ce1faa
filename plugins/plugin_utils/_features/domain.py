"""The node_features role, and its checks that concern no one host: the workloads, the manifests and the upgrade."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from .._core.findings import Finding
from .._core.text import fold
from .._run.domain import Domain, Section
from .._run.facts import Fleet
from .._run.host import Host
from .._run.outcome import Outcome
from . import codes, fleet, variables
from .examine import WANTED, examine_nodes
from .facts import Asked, KubeletFacts, NodeFacts, Upgrade, WorkloadFacts, WorkloadFit
from .upgrade import Overview
from .workloads import taken

_SUMMARIES = {
    "blocked": "no, something blocks it",
    "unchecked": "not everything could be checked",
    "warnings": "nothing that we check blocks it, but see the warnings",
    "clear": "nothing that we check blocks it",
}
_TEMPLATES = Path(__file__).parent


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
    alike = fold(fleet.overall.workloads, lambda workload: repr((workload.requires, workload.verdicts)))
    judged = [(workloads, _fits(workloads[0], fleet)) for workloads in alike]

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


def check_fleet(facts: Mapping[str, KubeletFacts], left_out: Sequence[str]) -> Outcome:
    # The overview judges a Node without a host by itself, from the documents.
    hosts = {name: each for name, each in facts.items() if not isinstance(each, NodeFacts)}
    overview, taken = Overview(), {each.member.node.name for each in hosts.values()}
    for names in fold(facts, lambda name: (facts[name].member.manifests.key, facts[name].upgrade.asked)):
        first, upgrades = facts[names[0]], {name: hosts[name].upgrade for name in names if name in hosts}
        overview.add(first.member.manifests, first.upgrade.asked, upgrades, taken)
    outcome = fleet.check_fleet(facts, left_out)
    targets = list(filter(None, (each.upgrade.asked.target for each in facts.values())))
    overview.add_workloads(outcome.fleet_findings, max(targets, key=lambda target: target.numbers, default=None))
    upgrade = overview.upgrade(targets, left_out)
    workloads = outcome.facts if isinstance(outcome.facts, WorkloadFacts) else WorkloadFacts([])
    findings = list(dict.fromkeys([*outcome.fleet_findings, *overview.findings]))
    return replace(outcome, fleet_findings=findings, facts=replace(workloads, upgrade=upgrade))


def check_manifests(host: Host) -> list[Finding]:
    host.inputs.check(variables.VARIABLES)
    return list(dict.fromkeys([*fleet.check_workloads(host), *_planned(host).findings]))


def plan_facts(host: Host) -> WorkloadFacts | None:
    target = host.inputs[variables.TARGET_VERSION]
    if not target:
        return None
    overview = _planned(host)
    overview.add_workloads(fleet.check_workloads(host), target)
    return WorkloadFacts([], overview.upgrade([target]))


def _planned(host: Host) -> Overview:
    overview = Overview()
    overview.add(host.manifests(), Asked.of(host.inputs), {}, set())
    return overview


FEATURES = Domain(
    role="node_features",
    title="Node features",
    variables=variables.VARIABLES,
    codes=codes,
    playbooks=("site", "audit"),
    section=Section("workloads", _TEMPLATES / "section.html.j2", workload_section, "Workloads"),
    more_sections=(Section("upgrade", _TEMPLATES / "upgrade.html.j2", upgrade_section, "Can I upgrade?", last_lines),),
    survey=lambda host: WANTED,
    takes=taken,
    check_manifests=check_manifests,
    plan_facts=plan_facts,
    check_fleet=check_fleet,
    examine_nodes=examine_nodes,
)
