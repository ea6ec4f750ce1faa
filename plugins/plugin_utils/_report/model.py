"""What one run found. All four outputs are drawn from a Report, so they agree."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._core.findings import SEVERITIES, Finding
from .._inputs.listing import Input
from .._steps.facts import Facts
from .._steps.fleet import STATUSES, Fleet, Stage, Status
from .nightly.baseline import Baseline
from .problems import Problem, Sighting, group


@dataclass(frozen=True)
class NodeResult:
    status: Status
    findings: list[Finding] = field(default_factory=list)
    blocking: list[Finding] = field(default_factory=list)
    """Those of the findings that fail the run."""
    changes: list[str] = field(default_factory=list)
    facts: dict[str, Facts | None] = field(default_factory=dict)
    """By the name of each role that examined the node."""
    roots: list[str] = field(default_factory=list)
    """Each nodeready_root other than / under which they did."""
    stage: Stage | None = None
    """None where no role saw the node."""
    evidence: list[str] = field(default_factory=list)
    causes: dict[Finding, Finding] = field(default_factory=dict)
    """For each finding that only follows from another, that one."""
    is_cut_short: bool = False
    """A role could not do its job."""
    unsought: set[str] = field(default_factory=set)
    """The codes that its roles did not look for."""

    @property
    def own_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.causes]

    def consequences_of(self, cause: Finding) -> list[Finding]:
        return [finding for finding, its_cause in self.causes.items() if its_cause == cause]

    def fails_for(self, cause: Finding) -> bool:
        return any(finding in self.blocking for finding in (cause, *self.consequences_of(cause)))


@dataclass(frozen=True)
class Run:
    """What was asked for."""

    playbook: str | None
    """None in the operator's own playbook."""
    finished: str
    dry_run: bool = False
    hosts_left_out: tuple[str, ...] = ()
    roles_left_out: tuple[str, ...] = ()
    """By tags."""
    unknown_tags: tuple[str, ...] = ()
    """Those after --tags that are none of ours."""
    run_id: str = ""
    undo_command: str | None = None
    """Where it made changes that a rollback can undo."""
    undoes: str | None = None
    """The run that a rollback is limited to."""
    started: str | None = None
    baseline: Baseline | None = None


@dataclass(frozen=True)
class Report:
    run: Run
    nodes: dict[str, NodeResult]
    findings: list[Finding] = field(default_factory=list)
    """About the fleet."""
    blocking: list[Finding] = field(default_factory=list)
    overall: dict[str, Facts] = field(default_factory=dict)
    """By role, from its check of the whole fleet."""
    plan: Facts | None = None
    not_examined: tuple[str, ...] = ()
    """Roles that did not run on some node, though no tag of ours chose that and no error stopped them."""
    inputs: list[Input] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.blocking or any(node.blocking for node in self.nodes.values()))

    def fleet(self, role: str | None = None) -> Fleet[Any]:
        examined = {name: node.facts[role] for name, node in self.nodes.items() if role in node.facts}
        return Fleet(
            {name: node.status for name, node in self.nodes.items()},
            {name: facts for name, facts in examined.items() if facts},
            [name for name, facts in examined.items() if facts is None],
            self.overall.get(role or ""),
        )

    @cached_property
    def problems(self) -> list[Problem]:
        sightings: list[Sighting] = [(None, finding, finding in self.blocking, []) for finding in self.findings]
        for name, node in self.nodes.items():
            sightings += [(name, each, node.fails_for(each), node.consequences_of(each)) for each in node.own_findings]
        return group(sightings)

    @property
    def node_counts(self) -> dict[str, int]:
        counted = Counter(node.status for node in self.nodes.values())
        return {status: counted[status] for status in STATUSES}

    @property
    def problem_counts(self) -> dict[str, int]:
        counted = Counter(problem.label for problem in self.problems)
        return {label: counted[label] for label in (*SEVERITIES, "accepted")}

    @property
    def changed_count(self) -> int:
        return sum(bool(node.changes) for node in self.nodes.values())
