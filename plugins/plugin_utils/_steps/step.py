"""The contract between Ansible and the domains: a step takes a Host and gives an Outcome."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from .._core import variables
from .._core.findings import Finding
from .._core.inputs import Inputs
from .._core.run_store import RunStore
from .._manifests.reading import Manifests


class NodeCall(Protocol):
    def __call__(
        self,
        module: str,
        request: dict[str, Any],
        upload: Path | None = None,
        secrets: dict[str, str] | None = None,
        scratch: bool = False,
    ) -> dict[str, Any]:
        """Run one of our private modules on the node and return its reply, or raise Refusal.

        The module finds an upload at request["upload"]. With `scratch` it gets that path and no file is sent:
        one call may write there what a later call of the same step reads.
        """


@dataclass(frozen=True)
class Host:
    name: str
    inputs: Inputs
    store: RunStore
    search_dirs: tuple[Path, ...]
    """Where a relative path on the controller is tried, in order."""
    call: NodeCall
    check_mode: bool = False
    playbook: str | None = None
    """Which of ours is running; None in the operator's own."""
    warnings: list[Finding] = field(default_factory=list)
    """About the inputs that the step has read."""

    @property
    def is_bottlerocket(self) -> bool:
        return self.inputs[variables.OS] == "bottlerocket"

    def manifests(self) -> Manifests:
        return self._manifests

    @cached_property
    def _manifests(self) -> Manifests:
        found = Manifests.find(self.inputs[variables.MANIFESTS], self.search_dirs, self.store)
        self.warnings.extend(found.warnings)
        return found


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    fleet_findings: list[Finding] = field(default_factory=list)
    """Findings about no one node; the report shows each once."""
    changes: list[str] = field(default_factory=list)
    """What changed, or would under --check, a line each."""
    detail: dict[str, Any] = field(default_factory=dict)
    """JSON for the report and the task's result; no secrets."""
    diff: dict[str, str] | None = None
    carry: Any = None
    """Anything that pickles, for a check across the fleet. It is never shown."""
    failed: bool = False
    """The step could not do its job, which fails the host whatever nodeready_fail_on says."""
    skipped: bool = False
    """The step is not for this kind of host."""
    aftermath: list[Finding] = field(default_factory=list)
    """What is wrong with the node after an undoing. It decides the node's status, and fails nothing."""
    root: str | None = None
    """nodeready_root, where the step looked under another than /."""

    def followed_by(self, later: Outcome) -> Outcome:
        """Two tasks of one role as one. The later describes the node, and takes nothing back."""
        if later.skipped or self.skipped:
            return self if later.skipped else later
        return replace(
            later,
            findings=[*self.findings, *later.findings],
            fleet_findings=[*self.fleet_findings, *later.fleet_findings],
            aftermath=[*self.aftermath, *later.aftermath],
            changes=[*self.changes, *later.changes],
            detail=later.detail or self.detail,
            failed=self.failed or later.failed,
        )
