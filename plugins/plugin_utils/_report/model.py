"""What one run found. All four outputs are drawn from a Report, so they agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from .._core import commands
from .._core.findings import SEVERITIES, Finding
from .._core.text import MASK, some, without_host
from .._run.facts import STATUSES, Facts, Fleet, Stage, Status
from .._run.playbooks import Invocation, Purpose, purpose_of
from .._sources.lines import Lines
from .baseline import Baseline, LastWorked
from .inputs import Input

Verdict = Literal["passed", "failed", "incomplete", "undone"]
Sighting = tuple[str | None, Finding, bool, Sequence[Finding]]
"""A host (None for the fleet), its finding, whether that fails the run, and what follows from it."""


@dataclass(frozen=True)
class NodeResult:
    status: Status
    findings: list[Finding] = field(default_factory=list)
    blocking: list[Finding] = field(default_factory=list)
    """The findings that nodeready_fail_on names, and the causes of a role's failure."""
    changes: list[str] = field(default_factory=list)
    facts: dict[str, Facts | None] = field(default_factory=dict)
    """The facts of each role that examined the node, by the role's name."""
    roots: list[str] = field(default_factory=list)
    """Each nodeready_root other than / under which a role looked."""
    stage: Stage | None = None
    """None where no role saw the node."""
    evidence: list[str] = field(default_factory=list)
    causes: dict[Finding, Finding] = field(default_factory=dict)
    """The cause of each finding that only follows from another."""
    cut_short: set[str] = field(default_factory=set)
    """The roles that could not do their job, or could tell nothing."""
    has_host: bool = True
    skipped_codes: set[str] = field(default_factory=set)
    """The codes that its roles did not look for."""
    machine: dict[str, str] = field(default_factory=dict)
    """Its Node's OS, instance type, zone and pool, as far as a live cluster gives them."""
    last_worked: LastWorked | None = None
    """Set while the node does not work, so that the next run can still tell what has changed."""

    @property
    def settings(self) -> dict[str, str]:
        return {key: value for facts in self.facts.values() if facts for key, value in facts.settings.items()}

    @property
    def own_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.causes]

    def consequences_of(self, cause: Finding) -> list[Finding]:
        return [finding for finding, its_cause in self.causes.items() if its_cause == cause]


@dataclass(frozen=True)
class Run:
    """What was asked for."""

    playbook: str | None
    """None in the operator's own playbook."""
    finished: str
    dry_run: bool = False
    hosts_left_out: tuple[str, ...] = ()
    roles_left_out: tuple[str, ...] = ()
    """The roles that --tags or --skip-tags left out."""
    unknown_tags: tuple[str, ...] = ()
    """The tags after --tags that are none of ours."""
    has_tags: bool = False
    """--tags or --skip-tags was given. In the operator's own playbook, we cannot tell what they leave out."""
    run_id: str = ""
    undo_command: str | None = None
    """The command that undoes the run, if it made changes that a rollback can undo."""
    undoes: str | None = None
    """The run that a rollback is limited to."""
    started: str | None = None
    baseline: Baseline | None = None
    invocation: Invocation = field(default_factory=Invocation)

    @property
    def purpose(self) -> Purpose:
        return purpose_of(self.playbook)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.hosts_left_out or self.roles_left_out or (self.has_tags and not self.playbook))


@dataclass(frozen=True)
class Report:
    run: Run
    nodes: dict[str, NodeResult]
    findings: list[Finding] = field(default_factory=list)
    """The findings about the fleet as a whole."""
    blocking: list[Finding] = field(default_factory=list)
    overall: dict[str, Facts] = field(default_factory=dict)
    """The facts from each role's check of the whole fleet, by the role's name."""
    plan: Facts | None = None
    not_examined: tuple[str, ...] = ()
    """Roles that did not run on some node, though no tag of ours chose that and no error stopped them."""
    inputs: list[Input] = field(default_factory=list)
    skipped_codes: set[str] = field(default_factory=set)
    """The codes that the checks of the whole fleet did not look for."""
    excused: frozenset[tuple[str | None, Finding]] = frozenset()
    """Each node, or None for the fleet, with a finding that would fail the run if it were new."""
    hiding: tuple[Finding, ...] = ()
    """The findings about the fleet that fail the run though they are not new."""

    @cached_property
    def is_incomplete(self) -> bool:
        findings = [*self.findings, *(finding for node in self.nodes.values() for finding in node.findings)]
        return bool(self.not_examined) or any(finding.is_incomplete for finding in findings)

    @property
    def covers_the_fleet(self) -> bool:
        """Only such a run can tell that a node has left the fleet."""
        return bool(self.nodes) and not (self.run.is_narrowed or self.is_incomplete)

    @cached_property
    def verdict(self) -> Verdict:
        if self.blocking or any(node.blocking for node in self.nodes.values()):
            return "failed"
        if self.is_incomplete:
            return "incomplete"
        return "undone" if self.run.purpose.undoes and self.node_counts["not-ready"] else "passed"

    def failures(self, node: str | None = None) -> list[Finding]:
        """The findings of a node, or of the fleet, that make Ansible exit with 2."""
        owner = self if node is None else self.nodes[node]
        undone = [] if self.run.dry_run else [each for each in owner.findings if each.is_incomplete]
        return list(dict.fromkeys([*owner.blocking, *(each for each in undone if each.ignored is None)]))

    def fails_for(self, node: str, cause: Finding) -> bool:
        return not {cause, *self.nodes[node].consequences_of(cause)}.isdisjoint(self.failures(node))

    @cached_property
    def ok(self) -> bool:
        return not any(map(self.failures, (None, *self.nodes)))

    def completed(self, finding: Finding, nodes: Sequence[str] = ()) -> Finding:
        """The finding with its file and line, and with whole commands for those nodes."""
        hostless = {name for name in nodes if not self.nodes[name].has_host}
        return self.run.invocation.completed(self.lines.located(finding), nodes, hostless)

    @cached_property
    def lines(self) -> Lines:
        return Lines()

    def fleet(self, role: str | None = None) -> Fleet[Any]:
        examined = {name: node.facts[role] for name, node in self.nodes.items() if role in node.facts}
        return Fleet(
            {name: node.status for name, node in self.nodes.items()},
            {name: facts for name, facts in examined.items() if facts},
            [name for name, facts in examined.items() if facts is None],
            self.overall.get(role or ""),
            {name: node.findings for name, node in self.nodes.items()},
        )

    @cached_property
    def problems(self) -> list[Problem]:
        failures = set(self.failures())
        sightings: list[Sighting] = [(None, finding, finding in failures, []) for finding in self.findings]
        for name, node in self.nodes.items():
            sightings += [
                (name, each, self.fails_for(name, each), node.consequences_of(each)) for each in node.own_findings
            ]
        problems = group(sightings)
        for problem in problems:
            problem.is_excused = (next(iter(problem.nodes), None), problem.finding) in self.excused
            problem.complete(self.completed)
        return problems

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


@dataclass(eq=False)
class Problem:
    finding: Finding
    """The finding as the first of the nodes has it."""
    nodes: list[str]
    """Empty for a finding about the fleet."""
    blocking: bool
    varies: bool = False
    """The other nodes have their own name or address in the text."""
    consequences: dict[tuple[str, str], Finding] = field(default_factory=dict)
    """The findings that follow from it, by code and subject."""
    own_fixes: dict[str, str] = field(default_factory=dict)
    """The fix of each node that needs other commands than the first node."""
    is_excused: bool = False
    """It would fail the run if it were new."""

    def complete(self, completed: Callable[[Finding, Sequence[str]], Finding]) -> None:
        """Give each command of a playbook the nodes that it is for."""
        for node, fix in self.own_fixes.items():
            self.own_fixes[node] = completed(replace(self.finding, fix=fix), [node]).fix
        nodes = self.nodes_of_fix
        self.finding = completed(self.finding, nodes)
        self.consequences = {key: completed(each, nodes) for key, each in self.consequences.items()}

    @property
    def nodes_of_fix(self) -> list[str]:
        return [node for node in self.nodes if node not in self.own_fixes]

    @property
    def label(self) -> str:
        return self.finding.severity if self.finding.ignored is None else "accepted"

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        finding = self.finding
        return not self.blocking, finding.ignored is not None, SEVERITIES.index(finding.severity), -len(self.nodes)


def _pattern(problem: Problem) -> Finding:
    finding = problem.finding
    if finding.pods:
        message = finding.message.replace(some(finding.pods), MASK)
        finding = replace(finding, message=message, fix=MASK.join(commands.split(finding.fix)[::2]), pods=())
    # Text that several nodes share holds no node's name, even if one is called "a" or "bridge".
    host = problem.nodes[0] if len(problem.nodes) == 1 else MASK
    subject, message, fix = (without_host(text, host) for text in (finding.subject, finding.message, finding.fix))
    return replace(finding, subject=subject, message=message, fix=fix)


def _identical(sightings: Iterable[Sighting]) -> Iterable[Problem]:
    problems: dict[tuple[Finding, bool], Problem] = {}
    for host, finding, blocking, consequences in sightings:
        problem = problems.setdefault((finding, host is None), Problem(finding, [], False))
        problem.nodes += [] if host is None else [host]
        problem.blocking |= blocking
        for consequence in consequences:
            problem.consequences.setdefault((consequence.code, consequence.subject), consequence)
    return problems.values()


def group(sightings: Iterable[Sighting]) -> list[Problem]:
    """Worst first."""
    problems: list[Problem] = []
    by_pattern: dict[Finding, Problem] = {}
    members: set[tuple[Finding, str]] = set()
    for problem in _identical(sightings):
        pattern = _pattern(problem)
        first = by_pattern.setdefault(pattern, problem) if problem.nodes else problem
        joining = {(pattern, host) for host in problem.nodes}
        # Two findings on one node differ by more than the node.
        if first is problem or not members.isdisjoint(joining):
            problems.append(problem)
        else:
            first.nodes += problem.nodes
            first.blocking |= problem.blocking
            first.varies = True
            if problem.finding.commands != first.finding.commands:
                first.own_fixes |= dict.fromkeys(problem.nodes, problem.finding.fix)
            first.consequences = problem.consequences | first.consequences
        members |= joining
    return sorted(problems, key=lambda problem: problem.rank)


def kinds_first(problems: Iterable[Problem]) -> list[Problem]:
    """Within a severity, one of each code before any second. Where room runs out, a flood then hides no other kind.

    Among those, a problem of a node that is not named yet comes before one that only adds to a named node's.
    """
    named: set[str] = set()
    seen: Counter[tuple[str, str]] = Counter()
    places = {}
    for problem in problems:
        kind = problem.label, problem.finding.code
        places[problem] = (*problem.rank[:-1], seen[kind], bool(problem.nodes) and named.issuperset(problem.nodes))
        named.update(problem.nodes)
        seen[kind] += 1
    return sorted(places, key=places.__getitem__)
