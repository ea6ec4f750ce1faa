"""The cni_plugins step: install and prove, roll back, or remove."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ...module_utils._cni.apply import Applied
from ...module_utils._facts.survey import Parts, Survey
from .._core.codes import NODE_FAILED
from .._core.commands import playbook
from .._core.findings import CheckError
from .._core.variables import BASELINE, RUN
from .._model.providers.requirements import NetworkRequirement
from .._run import rollback
from .._run.facts import RUNTIME_DIRS
from .._run.host import Host, absent_root, request_for
from .._run.outcome import Outcome
from .._run.own_node import not_a_node
from . import codes, plugin_checks, variables
from .change import Change, losses, plan_removal, plan_rollback, replaced_so_far
from .choice import is_named, source_for
from .delivery import Supply
from .evaluate import ALL_CODES, OF_INSTALLING, OF_UNDOING, describe, evaluate, failures_before, new_failures
from .inspect import check
from .install_plan import plan_install, wants_a_source
from .needs import Requirements, cluster_requirements, needs_of, provider_dirs
from .node_plugins import NodePlugins, survey_plugins
from .proof import recall_last_proof, reusing_last_proof

_MAX_ATTEMPTS = 5
_WHAT = "the plugins"
Planner = Callable[[NodePlugins], tuple[Change, Supply | None]]


@dataclass
class _Applied(Applied):
    survey: Survey


def converge(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    host.inputs.check(variables.VARIABLES)
    is_install = host.inputs[variables.STATE] == "present"
    if host.managed_os:
        return check(host).left_undone(codes.BEHIND_SOURCE) if is_install else Outcome(skipped=True)
    if is_install and (skipped := not_a_node(host)):
        return skipped
    # Until the node has been judged, no check has run to the end.
    outcome = Outcome(skipped_codes=ALL_CODES)
    try:
        if is_install and (errors := host.unreadable_manifests()):
            # With an unreadable manifest nothing is changed, but the node is still checked against the others.
            outcome.findings += errors
            outcome = replace(outcome.followed_by(check(host)), failed=True)
        elif is_install:
            _install(host, cluster_requirements(host), outcome)
        else:
            _undo(host, outcome)
    except CheckError as error:
        # What was changed before the error must still be reported.
        outcome.findings += error.findings
        outcome.failed = True
    return outcome


def _install(host: Host, cluster: list[NetworkRequirement], outcome: Outcome) -> None:
    def plan(node: NodePlugins) -> tuple[Change, Supply | None]:
        needs, supply = needs_of(host, cluster, node), None
        outcome.facts = describe(node, needs, {})
        if wants_a_source(node, needs, host.inputs):
            source = source_for(node, needs, host.inputs)
            supply = Supply(host, source, node.record.source)
        return plan_install(node, needs, host.inputs, supply), supply

    # A file that an earlier report found modified is not taken for unchanged on its stamp alone.
    always_hash = host.inputs.is_set(BASELINE)
    before = survey_plugins(host, always_hash, provider_dirs(cluster), last_proof=recall_last_proof(host))
    # The plugins are proven in their directory before the runtime is made to read it.
    if host.inputs[RUNTIME_DIRS] and "node_config" not in host.roles_left_out:
        before = before.redirected()
    outcome.findings += absent_root(host, before.survey, is_audit=False)
    change, node = _carry_out(host, before, plan, outcome)
    outcome.failed = change.is_held_back
    prover, needs = reusing_last_proof(host, node, remember=not host.check_mode), needs_of(host, cluster, node)
    evaluation = evaluate(prover, node, needs, is_foreseen=host.check_mode and bool(change.steps))
    outcome.findings += evaluation.findings
    outcome.facts = evaluation.facts
    of_others = () if is_named(host.inputs, node.arch) else (codes.PLUGIN_FOREIGN,)
    outcome.skipped_codes = (*evaluation.skipped_codes, *OF_UNDOING, codes.BEHIND_SOURCE, *of_others)
    is_last_change = (change.steps or before.record.interrupted) and not host.check_mode
    replaced = replaced_so_far(node, change.replacements(before)) if evaluation.failures and is_last_change else {}
    # A fault that the old plugins share is the network's or the node's, and going back would fix nothing.
    if replaced and evaluation.failures - failures_before(host, node, needs, plan_rollback(node, only=replaced)):
        _restore(host, cluster, node, replaced, outcome)


def _restore(
    host: Host, cluster: list[NetworkRequirement], node: NodePlugins, replaced: dict[str, str], outcome: Outcome
) -> None:
    outcome.failed, outcome.skipped_codes = True, ALL_CODES

    def plan(now: NodePlugins) -> tuple[Change, None]:
        return replace(plan_rollback(now, only=replaced), rejected=replaced), None

    _change, node = _carry_out(host, node, plan, outcome)
    outcome.facts = evaluate(host, node, needs_of(host, cluster, node)).facts
    message = f"The proof failed with the new plugins, so we rolled back: the old {', '.join(replaced)} restored"
    outcome.findings.append(codes.PLUGIN_RESTORED(node.bin_dir, message))


def _undo(host: Host, outcome: Outcome) -> None:
    """Undoing needs no manifest and no source, so that it works when those are what went wrong."""
    is_rollback = host.inputs[variables.STATE] == "rollback"

    def plan(node: NodePlugins) -> tuple[Change, None]:
        if node.record.damage:
            raise CheckError(*plugin_checks.record_findings(node, severity="error"))
        if is_rollback and _is_left_alone(host, node):
            return Change(is_rollback=True), None
        change = plan_rollback(node) if is_rollback else plan_removal(node)
        if not host.inputs[variables.FORCE]:
            _refuse_to_break_pods(host, change, node, needs_of(host, cluster, node))
        return change, None

    try:
        cluster = cluster_requirements(host)
    except CheckError as error:
        cluster = []
        outcome.rollback.findings = [replace(finding, severity="unchecked") for finding in error.findings]
    outcome.rollback.findings += (
        replace(fault, severity="unchecked") for fault in host.warnings if fault.severity == "error"
    )
    host.warnings[:] = (fault for fault in host.warnings if fault.severity != "error")
    before = survey_plugins(host, True, provider_dirs(cluster), foreseen_dirs=rollback.foreseen_dirs(host))
    outcome.rollback.findings += absent_root(host, before.survey, is_audit=True)
    change, node = _carry_out(host, before, plan, outcome)
    if is_rollback:
        rollback.refuse_superseded(host, node.record.runs, _WHAT, outcome)
        outcome.rollback.findings += [rollback.undone(host, node.record.runs, _WHAT)] if change.steps else []
    if not (outcome.changes or change.findings or outcome.rollout.preexisting or rollback.is_held_back(host)):
        whose = f"run {run}" if (run := host.inputs[RUN]) else "ours"
        message = f"There is no change of {whose} to undo" if is_rollback else "There is no plugin of ours to remove"
        outcome.rollback.findings.append(codes.NOTHING_TO_UNDO("plugins", message))
    evaluation = evaluate(host, node, needs_of(host, cluster, node), is_foreseen=host.check_mode and bool(change.steps))
    outcome.rollback.findings += evaluation.findings
    outcome.facts = evaluation.facts
    outcome.skipped_codes = (*evaluation.skipped_codes, *OF_INSTALLING, codes.BEHIND_SOURCE)


def refuse_harmful_rollback(host: Host, foreseen_dirs: Sequence[str] = ()) -> None:
    """For a role that is undone before the plugins, so that a refused rollback has changed nothing on the node.

    `foreseen_dirs` are the plugin directories that the runtime will read by then, if they change.
    """
    if not host.purpose.undoes or "cni_plugins" in host.roles_left_out or host.inputs[variables.FORCE]:
        return
    # After failed canaries, site takes back as much of its own run as it can.
    if host.inputs[RUN] == host.run_id:
        return
    # Our own step reports the faults of the manifests, and looks at the node again.
    host, cluster = replace(host, warnings=[], later_parts=Parts()), []
    with suppress(CheckError):
        cluster = cluster_requirements(host)
    node = survey_plugins(host, True, provider_dirs(cluster), foreseen_dirs=foreseen_dirs)
    if rollback.is_chosen(host, node.record.runs):
        _refuse_to_break_pods(host, plan_rollback(node), node, needs_of(host, cluster, node))


def _refuse_to_break_pods(host: Host, change: Change, node: NodePlugins, needs: Requirements) -> None:
    # After failed canaries, site undoes its own run. Real pods have shown that the earlier state was the better one.
    is_guarded = node.is_running and host.inputs[RUN] != host.run_id
    names = node.needed_now | ({use.plugin for __, use in node.uses} | needs.ours_to_supply() if is_guarded else set())
    broken = dict(losses(change, node, {name: plugin_checks.reason_for(node, needs, name) for name in names}))
    if is_guarded and change.steps and not broken:
        for name, _code in sorted(new_failures(host, node, needs, change)):
            broken[name] = f"With the earlier plugins back, {name} would fail for a test pod, which it does not now"
    if broken:
        asked = {"nodeready_run": host.inputs[RUN]} if change.is_rollback else {"cni_plugins_state": "absent"}
        given = {name: value for name, value in asked.items() if value}
        forced = playbook("rollback" if change.is_rollback else "site", **given, cni_plugins_force=True)
        fix = f"Leave the plugins as they are, or change the network first. To go ahead though new pods fail: {forced}."
        raise CheckError(*(codes.REMOVAL_REFUSED(name, message, fix) for name, message in broken.items()))


def _is_left_alone(host: Host, node: NodePlugins) -> bool:
    return rollback.is_held_back(host) or not rollback.is_chosen(host, node.record.runs)


def _carry_out(host: Host, node: NodePlugins, plan: Planner, outcome: Outcome) -> tuple[Change, NodePlugins]:
    """Plan and apply, again if another run got in between. Returns the change, and the node afterwards."""
    for _attempt in range(_MAX_ATTEMPTS):
        change, supply = plan(node)
        # A rollback that is not for this node leaves even an interrupted change as it is.
        is_left_alone = change.is_rollback and _is_left_alone(host, node)
        lines = [] if is_left_alone and not change.steps else change.lines(node)
        if host.check_mode:
            after = change.foresee(node) if lines else node
        elif lines or change.entries or (supply and supply.to_record() and node.ours):
            is_stale, after = _apply(host, node, change, supply)
            if is_stale:
                node = after
                continue
        else:
            after = node
        outcome.findings += [*change.findings, *(plugin_checks.record_findings(node) if node.record.damage else ())]
        outcome.changes += lines
        outcome.rollout.can_be_undone = bool(after.record.undo) and after.record.runs.run_id == host.run_id
        outcome.diff = outcome.diff or change.diff(node)
        return change, after
    raise CheckError(NODE_FAILED("plugins", f"Something else keeps changing {node.bin_dir}", "Stop it, and run again."))


def _apply(host: Host, node: NodePlugins, change: Change, supply: Supply | None) -> tuple[bool, NodePlugins]:
    again = request_for(host, Parts(plugins=node.request | {"always_hash": False}))
    source = supply.to_record() if supply else None
    request = change.request(node, host.inputs[variables.VERIFY], source, rollback.stamp(host), again)
    delivery = supply.deliver(change.uploads()) if supply and change.uploads() else {}
    applied = host.ask(_Applied, "_cni_apply", request, **delivery)
    return applied.is_stale, NodePlugins(
        applied.survey, node.request, host.inputs[variables.BIN_DIR], node.foreseen_dirs
    )
