"""Each host's outcomes, kept from its steps until the report."""

from __future__ import annotations

import pickle
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from .codes import NODE_UNREACHABLE
from .files import replacing
from .findings import Finding, Policy
from .run_store import RunStore, fingerprint
from .step import Outcome


@dataclass
class HostLog:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By role name. A role that did not run has no key."""
    policy: Policy = field(default_factory=Policy)

    @property
    def findings(self) -> list[Finding]:
        return self.policy.apply(finding for outcome in self.outcomes.values() for finding in outcome.findings)

    @property
    def failed(self) -> bool:
        return any(outcome.failed for outcome in self.outcomes.values())

    @property
    def unreachable(self) -> bool:
        return any(finding.code == NODE_UNREACHABLE.name for finding in self.findings)

    @property
    def has_error(self) -> bool:
        return self.failed or any(found.severity == "error" and found.ignored is None for found in self.findings)


class Ledger:
    """Outcomes stay out of Ansible's variables, which every later task of the host would pay for."""

    def __init__(self, store: RunStore) -> None:
        self._directory = store.directory / "ledger"

    def _path(self, host: str) -> Path:
        return self._directory / fingerprint(host)

    def read(self, host: str) -> HostLog:
        try:
            log: HostLog = pickle.loads(self._path(host).read_bytes())
        except FileNotFoundError:
            return HostLog()
        return log

    def record(self, host: str, role: str, outcome: Outcome, policy: Policy | None = None) -> None:
        log = self.read(host)
        log.outcomes[role] = outcome
        log.policy = policy or log.policy
        with replacing(self._path(host), durable=False) as file:
            pickle.dump(log, file)

    def clear(self) -> None:
        """Start afresh, so that a later playbook of the same run reports only its own work."""
        shutil.rmtree(self._directory, ignore_errors=True)
