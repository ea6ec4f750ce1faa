"""Each host's outcomes, kept from its steps until the report."""

from __future__ import annotations

import pickle
import re
import secrets
import shutil
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...module_utils._node.journal import RunStamp
from ...module_utils._survey.survey import Survey
from .._core import clock
from .._core.codes import NODE_UNREACHABLE
from .._core.files import replacing
from .._core.findings import Finding, Policy
from .._core.run_store import RunStore, fingerprint
from .fleet import Stage, stage_of
from .step import Outcome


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

    def add(self, role: str, outcome: Outcome, task_run: str | None = None) -> None:
        """Another try under `until` takes the place of the last, but what that changed stays changed."""
        task_run = task_run or uuid.uuid4().hex
        _role, last_try = self.entries.get(task_run, (role, Outcome()))
        self.entries[task_run] = role, replace(outcome, changes=[*last_try.changes, *outcome.changes])

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """By role name. A role that did not run has no key."""
        by_role: dict[str, Outcome] = {}
        for role, outcome in self.entries.values():
            by_role[role] = by_role[role].followed_by(outcome) if role in by_role else outcome
        return by_role

    @property
    def roots(self) -> list[str]:
        return list(dict.fromkeys(outcome.root for _role, outcome in self.entries.values() if outcome.root))

    @property
    def findings(self) -> list[Finding]:
        return self.policy.apply(finding for outcome in self.outcomes.values() for finding in outcome.findings)

    @property
    def failed(self) -> bool:
        return any(outcome.failed for outcome in self.outcomes.values())

    @property
    def can_be_undone(self) -> bool:
        return any(outcome.can_be_undone for outcome in self.outcomes.values())

    @property
    def unreachable(self) -> bool:
        return any(finding.code == NODE_UNREACHABLE.name for finding in self.findings)

    @property
    def has_error(self) -> bool:
        return self.failed or any(found.severity == "error" and found.ignored is None for found in self.findings)

    @property
    def stops_the_run(self) -> bool:
        """An error that was there before our change is no reason to keep that change from other nodes."""
        standing = {finding for outcome in self.outcomes.values() for finding in outcome.standing}
        errors = (found for found in self.findings if found.severity == "error" and found.ignored is None)
        halts = any(outcome.halts for outcome in self.outcomes.values())
        return self.failed or halts or not standing.issuperset(errors)


class Ledger:
    """Outcomes stay out of Ansible's variables, which every later task of the host would pay for."""

    def __init__(self, store: RunStore) -> None:
        self._directory = store.of_playbook.directory

    def _path(self, key: object) -> Path:
        return self._directory / fingerprint(key)

    def start(self) -> RunStamp:
        """The run's ID sorts by time, and neither YAML nor a shell takes it for anything but text."""

        def now() -> RunStamp:
            at = clock.now()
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

    def record(
        self, host: str, role: str, outcome: Outcome, policy: Policy | None = None, task_run: str | None = None
    ) -> None:
        log = self.read(host)
        log.add(role, outcome, task_run)
        log.policy = policy or log.policy
        self._write(host, log)

    def note_stage(self, host: str, is_running: bool) -> None:
        log, stage = self.read(host), stage_of(is_running)
        if log.stage != stage:
            self._write(host, replace(log, stage=stage))

    def _write(self, host: str, log: HostLog) -> None:
        with replacing(self._path(host), durable=False) as file:
            pickle.dump(log, file)

    def keep_survey(self, key: object, survey: Survey) -> None:
        with replacing(self._path(("survey", key)), durable=False) as file:
            pickle.dump(survey, file)

    def take_survey(self, key: object) -> Survey | None:
        """It serves once, so that a repeated task looks again."""
        path = self._path(("survey", key))
        survey: Survey | None = pickle.loads(path.read_bytes()) if path.exists() else None
        path.unlink(missing_ok=True)
        return survey

    def clear(self) -> None:
        """Start afresh, so that a later playbook of the same run reports only its own work."""
        shutil.rmtree(self._directory, ignore_errors=True)
