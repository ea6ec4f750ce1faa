"""The steps node_config and node_config_check, and the rollback of the last change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...module_utils._config.edits import Edit
from ...module_utils._config.record import DAEMONS, RECORD_PATH, RUNTIME
from ...module_utils._node.files import same_content
from ...module_utils._node.journal import Runs
from .._core.findings import CheckError, Code, codes_in
from .._core.inputs import Variable
from .._core.variables import RUN
from .._run import rollback
from .._run.facts import stage_of
from .._run.host import Host, absent_root
from .._run.outcome import Outcome
from .._run.own_node import not_a_node
from . import codes, variables
from .carry_out import carry_out, conclude
from .gates import other_drop_ins, plan_gates
from .node import ConfiguredNode, Plan, setting_name, survey_node
from .prerequisites import plan_prerequisites
from .proposal import Proposal, after_change, after_dry_run, propose
from .report import describe
from .runtime_dirs import plan_runtime_dirs

_PLANNERS: tuple[tuple[Variable[Any], Callable[[ConfiguredNode, Plan], None], tuple[Code, ...]], ...] = (
    (variables.PREREQUISITES, plan_prerequisites, (codes.KERNEL_REFUSED, codes.OVERRIDDEN)),
    (variables.RUNTIME_DIRS, plan_runtime_dirs, (codes.DIRECTORY_REFUSED,)),
    (variables.KUBELET_GATES, plan_gates, (codes.GATE_REFUSED, codes.GATE_IN_USE)),
)
"""Each variable that asks for a change, with its planner and the codes that only it looks for."""
_ALL_CODES = codes_in(codes)
# These are checked only once the change has been tried on copies, and has met no other error.
_GUARD_CODES = (codes.GATE_IN_USE, codes.SIDE_EFFECT, codes.PENDING_EDIT, codes.RESTART_UNSAFE)
_WHAT = "the configuration"
_BY_SITE = (
    "A node keeps only its last change, so run site with the earlier values. In node_config_kubelet_gates, give null to"
    " each gate that was not set. With node_config_runtime_dirs, give the earlier directory as cni_plugins_bin_dir."
)

PluginsCheck = Callable[[Host, Sequence[str]], None]
"""Raises CheckError if the plugins could not be rolled back next, when the runtime reads these directories."""


def converge(host: Host, check_plugins: PluginsCheck | None = None) -> Outcome:
    is_rollback = host.inputs[variables.STATE] == "rollback"
    if host.managed_os:
        undone = codes.DRIFT, codes.INSTALLER_OWNS, codes.GATE_REFUSED, codes.DIRECTORY_REFUSED, codes.KERNEL_REFUSED
        return Outcome(skipped=True) if is_rollback else check(host).left_undone(*undone)
    if is_rollback:
        return _guarded(host, partial(roll_back, check_plugins=check_plugins), is_rollback=True)
    return _guarded(host, _configure)


def check(host: Host) -> Outcome:
    return _guarded(host, _audit)


def _guarded(host: Host, step: Callable[[Host, Outcome], None], is_rollback: bool = False) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    # A wrong gate may be the very reason for a rollback.
    host.inputs.check([variables.RESTART, variables.FORCE] if is_rollback else variables.VARIABLES)
    outcome = Outcome()
    if not is_rollback and not any(host.inputs[variable] for variable, _planner, _codes in _PLANNERS):
        return Outcome(skipped_codes=_ALL_CODES)
    for variable, _planner, own_codes in _PLANNERS:
        if is_rollback or not host.inputs[variable]:
            outcome.skipped_codes += own_codes
    if not is_rollback and (skipped := not_a_node(host)):
        return skipped
    try:
        step(host, outcome)
    except CheckError as error:
        # What was changed before the error must still be reported.
        outcome.findings += error.findings
        outcome.failed, outcome.skipped_codes = True, _ALL_CODES
    return outcome


def _plan(node: ConfiguredNode, is_audit: bool = False) -> Plan:
    plan = Plan(is_audit=is_audit)
    for variable, planner, _codes in _PLANNERS:
        if node.host.inputs[variable]:
            planner(node, plan)
    return plan


def _first_survey(host: Host, outcome: Outcome) -> ConfiguredNode:
    node = survey_node(host)
    host.log.stage = stage_of(node.survey.is_running)
    outcome.facts = describe(node)
    if node.record.damage:
        outcome.findings.append(codes.RECORD_DAMAGED(RECORD_PATH, f"{RECORD_PATH} is damaged: {node.record.damage}"))
    return node


def _configure(host: Host, outcome: Outcome) -> None:
    node = _first_survey(host, outcome)
    # In a dry run, an earlier role has not made it.
    if (missing := absent_root(host, node.survey, is_audit=True)) and not host.check_mode:
        raise CheckError(*missing)
    try:
        if node.record.interrupted:
            node = conclude(node, outcome, must_undo=False, is_rollback=False)
        proposal = carry_out(node, _plan, outcome)
    finally:
        if outcome.changes and not host.check_mode:
            node = survey_node(host)
            after_change(node)
            outcome.facts = describe(node)
            outcome.rollout.can_be_undone = bool(node.record.undo) and node.record.runs.run_id == host.run_id
    if outcome.changes and host.check_mode:
        after_dry_run(proposal)


def _audit(host: Host, outcome: Outcome) -> None:
    node = _first_survey(host, outcome)
    outcome.findings += absent_root(host, node.survey, is_audit=True)
    if node.record.interrupted:
        outcome.findings.append(codes.INTERRUPTED(RECORD_PATH, f"The last {node.record.interrupted} was cut short"))
    proposal = propose(node, _plan(node, is_audit=True))
    lines = proposal.file_lines | proposal.kernel_lines
    proposal.due = list(node.record.due)
    found = list(proposal.plan.findings)
    for subject, line in lines.items():
        shown = subject if subject.startswith("/") else setting_name(subject)
        found.append(codes.DRIFT(shown, f"The node differs from the variables: site would {line}"))
    found += proposal.restarts_due()
    # An audit was not asked to change anything, and tries no restart.
    outcome.findings += (replace(finding, is_incomplete=False) for finding in found)
    outcome.skipped_codes += (codes.UNDONE, codes.NOT_RECOVERED, codes.HALTED)
    if proposal.plan.errors:
        outcome.skipped_codes += (codes.DRIFT, *_GUARD_CODES)
    # Nothing fails on the node for what has not been done to it.
    for error in proposal.plan.errors:
        outcome.findings.append(replace(error, severity="warning", message=f"site would refuse: {error.message}"))


def plan_rollback(node: ConfiguredNode) -> Plan:
    plan, record = Plan(is_rollback=True), node.record
    # A flag goes before the drop-in that it leads to.
    for path, step in sorted(record.undo.items(), key=lambda each: "config_dir" not in record.files.get(each[0], ())):
        now, earlier, entry = record.states[path], step["before"], record.files.get(path, {})
        daemon = (entry or step["entry"] or {}).get("daemon")
        if same_content(now, earlier):
            continue
        if not same_content(now, step["after"]):
            plan.leave_alone(path, "no longer holds what we wrote", earlier)
        elif "config_dir" in entry and (others := other_drop_ins(node)):
            plan.leave_alone(
                path, f"has the flag through which the kubelet reads {others[0]}", earlier, has_effect=False
            )
        else:
            says = f"put back the earlier {path}" if earlier else f"remove {path}"
            plan.edits.append(Edit(path, "earlier", earlier, daemon, step["entry"], says))
    if any(edit.value and edit.entry and "gates" in edit.entry for edit in plan.edits):
        plan.edits.reverse()
    plan.daemons = {edit.daemon for edit in plan.edits if edit.daemon in DAEMONS}
    return plan


def roll_back(host: Host, outcome: Outcome, check_plugins: PluginsCheck | None = None) -> None:
    """Undo the last change. This needs no manifest and none of the variables that asked for the change.

    It comes before the plugins' rollback, since the runtime may still read them. A module stays loaded and a sysctl
    stays on, since pods may depend on them.
    """
    node = survey_node(host, needs_record=True)
    if node.seen.survey is None:
        return
    runs = node.record.runs
    outcome.facts = describe(node)
    if node.record.damage:
        message = f"{RECORD_PATH} is damaged: {node.record.damage}"
        raise CheckError(codes.RECORD_DAMAGED(RECORD_PATH, message, severity="error"))
    rollback.refuse_superseded(host, runs, _WHAT, outcome, _BY_SITE)
    other = _other_run(node)
    if not rollback.is_chosen(host, runs) or not (node.record.undo or node.record.interrupted):
        # The runtime would lose the plugins that a later run has made it read.
        outcome.rollback.holds_back = bool(outcome.rollout.preexisting) and node.ours("bin_dir") is not None
        return
    if other and (other.changed_at or "") > (runs.changed_at or ""):
        message = (
            f"What run {runs.run_id} did to {_WHAT} at {runs.changed_at} stays, since a later run changed the plugins"
        )
        outcome.rollback.findings.append(codes.OTHER_RUN(_WHAT, message))
        return
    outcome.rollback.holds_back = True
    is_done = node.record.interrupted == "change"
    if node.record.interrupted:
        node = conclude(node, outcome, must_undo=is_done, is_rollback=True)

    def check(proposal: Proposal) -> None:
        if check_plugins and not other:
            check_plugins(host, _foreseen_dirs(proposal))

    proposal = None if is_done else carry_out(node, plan_rollback, outcome, check)
    due = proposal.due if proposal else []
    if proposal and host.check_mode:
        outcome.rollback.foreseen_dirs = _foreseen_dirs(proposal)
    outcome.rollback.holds_back = RUNTIME in due or bool(other and outcome.changes)
    if outcome.changes:
        outcome.rollback.findings.append(rollback.undone(host, runs, _WHAT))
    if outcome.changes and other:
        whose = (
            f"run {other.run_id} did to the plugins at {other.changed_at}"
            if other.run_id
            else "was done to the plugins"
        )
        outcome.rollback.findings.append(codes.OTHER_RUN("the plugins", f"What {whose} stays, since it is older"))
    if outcome.changes and not host.check_mode:
        outcome.facts, outcome.rollout.can_be_undone = describe(survey_node(host)), False


def _foreseen_dirs(proposal: Proposal) -> Sequence[str]:
    return proposal.after.network().runtime.bin_dirs if RUNTIME in proposal.plan.daemons else ()


def _other_run(node: ConfiguredNode) -> Runs | None:
    """The plugins' last change, where no run is named and it is not part of the same one."""
    plugins = node.seen.plugin_runs
    is_same = plugins and not set(plugins.of_last_change).isdisjoint(node.record.runs.of_last_change)
    return None if is_same or node.host.inputs[RUN] else plugins
