"""Carry out a proposal, with one restart at a time across the run."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._config import apply
from ...module_utils._config.apply import Applied
from ...module_utils._config.record import RECORD_PATH
from ...module_utils._config.trial import TrialResult
from .._core import files
from .._core.codes import NODE_FAILED
from .._core.findings import CheckError
from .._run.host import Host
from .._run.outcome import Outcome
from . import codes, variables
from .node import ConfiguredNode, Plan, ask, setting_name, survey_node, target
from .proposal import Proposal, propose

_FRESH_SECONDS = 2
_MAX_ATTEMPTS = 3


@dataclass
class Turn:
    _host: str
    _marker: Path
    has_waited: bool
    """Whether the wait was so long that the survey may be stale."""

    def begin(self) -> None:
        """A restart counts as failed until it is known to be good, so a lost connection halts the others too."""
        files.write(self._marker, self._host.encode())

    def succeed(self) -> None:
        self._marker.unlink(missing_ok=True)


@contextmanager
def turn(host: Host, is_rollback: bool) -> Iterator[Turn]:
    """A failed change does not keep the same run from undoing others."""
    directory, began = host.store.directory / "restarts", time.monotonic()
    marker = directory / ("rollback" if is_rollback else "change")
    with files.locked(directory / "lock"):
        failed = marker.read_text() if marker.exists() else host.name
        if failed != host.name:
            message = f"The restart on {failed} did not end well, so no further node is changed or restarted"
            raise CheckError(codes.HALTED("restart", message))
        yield Turn(host.name, marker, time.monotonic() - began > _FRESH_SECONDS)


def carry_out(
    node: ConfiguredNode,
    plan: Callable[[ConfiguredNode], Plan],
    outcome: Outcome,
    check: Callable[[Proposal], None] | None = None,
) -> Proposal:
    """Plans again if the node may have changed meanwhile. Raises CheckError unless the change is made and kept."""
    host, own_turn = node.host, None
    with ExitStack() as turns:
        for _attempt in range(_MAX_ATTEMPTS + 1):
            proposal = propose(node, plan(node))
            if proposal.plan.errors:
                raise CheckError(*proposal.plan.errors, *proposal.plan.findings)
            if check and not proposal.is_empty:
                check(proposal)
            if host.check_mode or proposal.is_empty:
                _report(proposal, Applied(), outcome)
                return proposal
            is_stale = False
            if proposal.restart and own_turn is None:
                own_turn = turns.enter_context(turn(host, proposal.plan.is_rollback))
                is_stale = own_turn.has_waited
            if not (is_stale or (applied := _ask(host, "apply", proposal.request(), own_turn)).is_stale):
                _report(proposal, applied, outcome)
                return proposal
            node = survey_node(host)
    raise CheckError(NODE_FAILED("node", "Something else keeps changing the node's files", "Stop it, and run again."))


def _ask(host: Host, action: str, request: object, own_turn: Turn | None) -> Applied:
    if own_turn:
        own_turn.begin()
    applied = ask(host, Applied, action, request)
    if own_turn and not (applied.result.failure or applied.result.still_wrong):
        own_turn.succeed()
    return applied


def _restarts(result: TrialResult) -> list[str]:
    return [f"restart {unit.removesuffix('.service')}" for unit in result.restarted]


def _raise_on_failure(result: TrialResult, subject: str) -> None:
    found = []
    if result.failure:
        works = "" if result.still_wrong else ", and the node works with them"
        message = f"After the restart, {result.failure.rstrip('.')}. We put the earlier files back{works}"
        found.append(codes.UNDONE(subject, message))
    if result.still_wrong:
        found.append(codes.NOT_RECOVERED(subject, f"With the earlier files back, {result.still_wrong}"))
    if found:
        raise CheckError(*found)


def _report(proposal: Proposal, applied: Applied, outcome: Outcome) -> None:
    result, plan = applied.result, proposal.plan
    outcome.findings += plan.findings
    outcome.changes += proposal.file_lines.values()
    if result.failure:
        outcome.changes += [*(f"put {path} back as it was" for path in result.put_back), *_restarts(result)]
        _raise_on_failure(result, " and ".join(proposal.restart))
    outcome.changes += proposal.restart_lines
    outcome.changes += (line for name, line in proposal.kernel_lines.items() if name not in applied.kernel_faults)
    outcome.diff = proposal.diff()
    outcome.findings += proposal.restarts_due()
    for name in result.unread:
        message = f"The {name} works after its restart, but has no way to report the setting that it runs with"
        outcome.findings.append(codes.UNCHECKED(name, message, "Check the setting through the API server.").hiding())
    if result.has_unlisted_pods:
        message = "The runtime did not list its pods, so we cannot tell whether the restart disturbed any"
        outcome.findings.append(
            codes.UNCHECKED("pods", message, "Look at the node's pods through the API server.").hiding()
        )
    for name, cause in applied.kernel_faults.items():
        is_module = name in plan.modules
        message = f"We could not {proposal.kernel_lines[name]}: {cause}"
        fix = None if is_module else "Load its module, or make /proc/sys writable, and run again."
        outcome.findings.append(codes.KERNEL_REFUSED(setting_name(name), message, fix).incomplete())


def conclude(node: ConfiguredNode, outcome: Outcome, must_undo: bool, is_rollback: bool) -> ConfiguredNode:
    """Finish or undo a change that was cut short. Gives the node afterwards."""
    host, what = node.host, node.record.interrupted
    if host.check_mode:
        outcome.changes.append(f"{'undo' if must_undo else 'finish or undo'} the {what} that was cut short")
        return node
    request = apply.Conclusion(**target(host), must_undo=must_undo, may_restart=host.inputs[variables.RESTART])
    with turn(host, is_rollback) as own_turn:
        result = _ask(host, "conclude", request, own_turn).result
    done = "undo" if result.is_undone else "finish"
    outcome.changes += [f"{done} the {what} that was cut short", *_restarts(result)]
    _raise_on_failure(result, str(what))
    message = f"An earlier {what} was cut short, and is now {'undone' if result.is_undone else 'finished'}"
    outcome.findings.append(codes.INTERRUPTED(RECORD_PATH, message, "None is needed.", "info"))
    return survey_node(host)
