"""What a step found and did, and each host's log of these, which is kept until the report."""

from __future__ import annotations

import pickle
import re
import secrets
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...module_utils._node.journal import RunStamp
from .._core.codes import NODE_UNREACHABLE
from .._core.files import replacing
from .._core.findings import CheckError, Code, Finding, Policy, Unreachable
from .._core.run_store import RunStore, fingerprint
from .._core.text import utc_now
from .._model.cluster.nodes import HostNames, Machine
from .._sources.reading import Manifests
from .facts import Facts, Stage


@dataclass
class Rollout:
    """What a step means for the later batches, and for a rollback of this run."""

    preexisting: list[Finding] = field(default_factory=list)
    """The findings that were there before this run changed the node. They stop no later batch."""
    halts: bool = False
    """Later batches must not start, though there may be no error."""
    can_be_undone: bool | None = None
    """The node's record now holds a change of this run. None where the step did not ask."""


@dataclass
class Rollback:
    """What a role's rollback leaves, and what the roles that are rolled back after it must know."""

    findings: list[Finding] = field(default_factory=list)
    """What is wrong with the node afterwards. They decide its status, and fail nothing."""
    knows_run: bool = False
    """The node has a record of the run in nodeready_run, though it may be undone already."""
    holds_back: bool = False
    """The later roles must undo nothing."""
    foreseen_dirs: Sequence[str] = ()
    """In a dry run: where the runtime would look for plugins afterwards, if that changes."""


@dataclass
class OtherNodes:
    """What a step that sees the whole cluster found beyond its own host."""

    findings: dict[str, list[Finding]] = field(default_factory=dict)
    """The findings about each host, by its name."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The outcome of each Node that has no host, by its name."""
    left_out: list[str] = field(default_factory=list)
    """The Nodes that nodeready_hosts or --limit kept the role from examining."""


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    fleet_findings: list[Finding] = field(default_factory=list)
    """Findings about no one node; the report shows each once."""
    changes: list[str] = field(default_factory=list)
    """What changed, or would under --check, a line each."""
    facts: Facts | None = None
    """None where the step did not get far enough."""
    diff: dict[str, str] | None = None
    failed: bool = False
    """The step could not do its job, which fails the host whatever nodeready_fail_on says."""
    skipped: bool = False
    """The step is not for this kind of host."""
    inconclusive: bool = False
    """The step could tell nothing of the node, for a cause that is not the node's."""
    skipped_codes: tuple[Code, ...] = ()
    """The role's codes whose checks did not run this time, so that their absence resolves nothing."""
    rollout: Rollout = field(default_factory=Rollout)
    rollback: Rollback = field(default_factory=Rollback)
    others: OtherNodes = field(default_factory=OtherNodes)

    @classmethod
    def of_error(cls, error: CheckError | Unreachable) -> Outcome:
        return cls(list(error.findings), failed=True)

    def left_undone(self, *codes: Code) -> Outcome:
        """An audit's outcome in place of a change. The findings of these codes name what was asked for."""
        return replace(self, findings=[each.incomplete() if each.kind in codes else each for each in self.findings])

    def followed_by(self, later: Outcome) -> Outcome:
        """Two tasks of one role as one. The later describes the node, and takes nothing back."""
        if later.skipped or self.skipped:
            return self if later.skipped else later
        first, second = self.rollout, later.rollout
        can_be_undone = first.can_be_undone if second.can_be_undone is None else second.can_be_undone
        return replace(
            later,
            findings=[*self.findings, *later.findings],
            fleet_findings=[*self.fleet_findings, *later.fleet_findings],
            changes=[*self.changes, *later.changes],
            facts=later.facts or self.facts,
            failed=self.failed or later.failed,
            skipped_codes=(*self.skipped_codes, *later.skipped_codes),
            rollout=Rollout([*first.preexisting, *second.preexisting], first.halts or second.halts, can_be_undone),
            rollback=replace(later.rollback, findings=[*self.rollback.findings, *later.rollback.findings]),
            others=replace(later.others, outcomes=self.others.outcomes | later.others.outcomes),
        )


@dataclass
class HostLog:
    entries: dict[str, tuple[str, Outcome]] = field(default_factory=dict)
    """For each run of a task or loop item, in order, its role and its outcome."""
    policy: Policy = field(default_factory=Policy)
    stage: Stage | None = None
    """None until a role has looked at the node."""
    has_host: bool = True
    """False for a Node that is in the report though it is in no inventory."""
    has_node: bool = False
    """A live cluster has its Node, and what it says of that Node counts."""
    machine: Machine | None = None
    """What that Node says of its machine."""
    roots: list[str] = field(default_factory=list)
    """Each nodeready_root other than / under which a step looked."""
    manifests: dict[object, Manifests] = field(default_factory=dict)
    """The manifests that the host's steps read, by their key."""
    known_as: HostNames | None = None
    """Beside a live cluster: what the host's Node is found by."""
    needs_provider: bool = True
    """False if nothing on the host depends on the network that its manifests name."""
    cluster_facts: dict[str, Facts] = field(default_factory=dict)
    """By role: what a plan tells of the whole cluster, as a check of the fleet does in other playbooks."""

    def add(self, role: str, outcome: Outcome, task_run: str | None = None) -> None:
        """Another try under `until` takes the place of the last, but what that changed stays changed."""
        task_run = task_run or uuid.uuid4().hex
        _role, last_try = self.entries.get(task_run, (role, Outcome()))
        self.entries[task_run] = role, replace(outcome, changes=[*last_try.changes, *outcome.changes])

    def last(self, role: str) -> Outcome | None:
        return next((outcome for its_role, outcome in reversed(self.entries.values()) if its_role == role), None)

    def replace_last(self, role: str, outcome: Outcome) -> None:
        if key := next((key for key in reversed(self.entries) if self.entries[key][0] == role), None):
            self.entries = self.entries | {key: (role, outcome)}

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """Each role's outcome. A role that did not run has no key."""
        by_role: dict[str, Outcome] = {}
        for role, outcome in self.entries.values():
            by_role[role] = by_role[role].followed_by(outcome) if role in by_role else outcome
        return by_role

    @property
    def has_changes(self) -> bool:
        return any(outcome.changes for outcome in self.outcomes.values())

    @property
    def findings(self) -> list[Finding]:
        return self.policy.apply(finding for outcome in self.outcomes.values() for finding in outcome.findings)

    @property
    def failed(self) -> bool:
        return any(outcome.failed for outcome in self.outcomes.values())

    @property
    def can_be_undone(self) -> bool:
        return any(outcome.rollout.can_be_undone for outcome in self.outcomes.values())

    @property
    def unreachable(self) -> bool:
        return any(finding.code == NODE_UNREACHABLE.name for finding in self.findings)

    @property
    def has_error(self) -> bool:
        return self.failed or any(found.is_open_error for found in self.findings)

    @property
    def stops_the_run(self) -> bool:
        """An error that was there before our change is no reason to keep that change from other nodes."""
        standing = {finding for outcome in self.outcomes.values() for finding in outcome.rollout.preexisting}
        errors = (found for found in self.findings if found.is_open_error)
        halts = any(outcome.rollout.halts for outcome in self.outcomes.values())
        return self.failed or halts or not standing.issuperset(errors)


class ResultStore:
    """Outcomes stay out of Ansible's variables, which every later task of the host would pay for."""

    def __init__(self, store: RunStore) -> None:
        self._directory = store.of_playbook.directory
        self._stopping = self._directory / "stopping"
        self._verdict_hosts = store.directory / "verdict-hosts"

    def _path(self, key: object) -> Path:
        return self._directory / fingerprint(key)

    def start(self) -> RunStamp:
        """The run's ID sorts by time, and neither YAML nor a shell takes it for anything but text."""

        def now() -> RunStamp:
            at = utc_now()
            return RunStamp(run_id=f"{re.sub('[-:Z]', '', at).replace('T', '-')}-{secrets.token_hex(3)}", at=at)

        return RunStore(self._directory).once("start", now)

    def run_id(self) -> str:
        return self.start()["run_id"]

    def read(self, host: str) -> HostLog:
        try:
            log: HostLog = pickle.loads(self._path(host).read_bytes())
        except FileNotFoundError:
            return HostLog()
        return log

    def write(self, host: str, log: HostLog) -> None:
        with replacing(self._path(host), durable=False) as file:
            pickle.dump(log, file)
        if log.stops_the_run:
            self._stopping.touch()

    def stops_the_run(self, hosts: Iterable[str]) -> bool:
        """Whether one of these hosts does. Each batch asks, so no log is read until some host has had such an error."""
        return self._stopping.exists() and any(self.read(host).stops_the_run for host in hosts)

    def keep_verdict_hosts(self, hosts: list[str]) -> None:
        """Name the hosts of the play after the report. This outlasts `clear`."""
        with replacing(self._verdict_hosts, durable=False) as file:
            pickle.dump(hosts, file)

    def verdict_hosts(self) -> list[str]:
        return pickle.loads(self._verdict_hosts.read_bytes()) if self._verdict_hosts.exists() else []

    def clear(self) -> None:
        """Start afresh, so that a later playbook of the same run reports only its own work."""
        shutil.rmtree(self._directory, ignore_errors=True)
