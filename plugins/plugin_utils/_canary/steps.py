"""The role's steps: canaries alone, and before and after each batch of site."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from .._core import variables
from .._core.commands import playbook
from .._core.findings import Finding
from .._core.text import some
from .._run.host import Host
from .._run.outcome import Outcome, ResultStore, Rollout
from .._run.own_node import not_a_node
from . import codes, run
from .attribution import NodeCanaryResult
from .report import CanaryFacts
from .round import Round
from .run import CanaryRun, outcome_of, read_nodes

_NODE_LIST_SECONDS = 60
"""Quick batches share one list of the Nodes. In a cluster that scales, Nodes come and go during a long rollout."""


def enrol(host: Host) -> Outcome:
    run.enrol(host)
    return Outcome()


def examine(host: Host) -> Outcome:
    if not (group := run.group_of(host)):
        return Outcome()
    of_hosts = host.store.once(("canary", group), lambda: _outcomes(host, run.members_of(host, group)))
    outcome = of_hosts[host.name]
    if skipped := not_a_node(host):
        return replace(skipped, others=outcome.others, fleet_findings=outcome.fleet_findings)
    return outcome


def _outcomes(host: Host, members: list[run.Member]) -> dict[str, Outcome]:
    """The first member's outcome also holds what concerns no host."""
    canaries = CanaryRun.plan(host, members, read_nodes(members[0].settings.kubectl))
    round_ = canaries.run(host.check_mode)
    outcomes = canaries.without | {
        name: outcome_of(each) for name, each in canaries.results(host, canaries.attribute_failures(round_)).items()
    }
    of_hosts = {member.name: outcomes.pop(member.name) for member in members}
    first = of_hosts[members[0].name]
    first.others.outcomes, first.fleet_findings = outcomes, [*canaries.notes, *round_.notes]
    first.others.left_out = canaries.left_out
    return of_hosts


@dataclass
class _Comparison:
    outcomes: dict[str, Outcome]
    broken: list[str] = field(default_factory=list)
    """The hosts on which something fails that passed before the change."""
    to_undo: list[str] = field(default_factory=list)


def _before(host: Host, group: str) -> tuple[CanaryRun, Round]:
    def first_round() -> tuple[CanaryRun, Round]:
        members = run.members_of(host, group)
        kubectl = members[0].settings.kubectl
        key = ("canary nodes", host.run_id, kubectl, time.time() // _NODE_LIST_SECONDS)
        nodes = host.store.once(key, lambda: read_nodes(kubectl))
        canaries = CanaryRun.plan(host, members, nodes, run.proven(host))
        return canaries, canaries.run(host.check_mode, is_patient=False)

    return host.store.once(("canary before", group), first_round)


def before(host: Host) -> Outcome:
    if group := run.group_of(host):
        _before(host, group)
    return Outcome()


def _after(host: Host, group: str) -> _Comparison:
    return host.store.once(("canary after", group), lambda: _compare(host, group))


def after(host: Host) -> Outcome:
    if not (group := run.group_of(host)):
        message = "The run began after the canaries that precede the change, so none ran"
        finding = codes.NOT_RUN(
            "before", message, f"Run the whole playbook: {playbook('site', nodeready_canary=True)}."
        )
        return Outcome([finding.incomplete()], inconclusive=True, rollout=Rollout(halts=True))
    return _after(host, group).outcomes[host.name]


def must_undo(host: Host) -> bool:
    """Whether the host's change must be rolled back. `after` must have run."""
    group = run.group_of(host)
    return group is not None and host.name in _after(host, group).to_undo


def _compare(host: Host, group: str) -> _Comparison:
    canaries, first = _before(host, group)
    members = {member.name: member for member in run.members_of(host, group)}
    logs = {name: ResultStore(host.store).read(name) for name in members}
    changed = [name for name, log in logs.items() if log.has_changes and not host.check_mode]
    earlier = canaries.attribute_failures(first)
    later = canaries.attribute_failures(canaries.run(check_mode=False), earlier) if changed else earlier
    results, earlier_results = canaries.results(host, later), canaries.results(host, earlier)
    comparison = _Comparison(canaries.without | {name: outcome_of(own) for name, own in results.items()})
    for name, own in results.items():
        errors = _errors(own, members[name])
        if changed and any(not own.findings[error].isdisjoint(earlier.passed) for error in errors):
            comparison.broken.append(name)
        elif _errors(earlier_results[name], members[name]):
            comparison.outcomes[name].rollout.preexisting = errors
    if comparison.broken:
        comparison.to_undo = [name for name in changed if logs[name].can_be_undone]
    run.note_proven(
        host, [each.facts.node_name for each in results.values() if each.facts.outgoing and not each.findings]
    )
    for name, outcome in canaries.without.items():
        # A host that has not joined yet has no pods to lose.
        if _was_missed(outcome) and logs[name].stage != "running":
            findings = [replace(each, is_incomplete=False) for each in outcome.findings]
            comparison.outcomes[name] = Outcome(findings, skipped=True)
    # Neither has a Node that is joining or leaving, which is inconclusive without having been missed.
    of_changed = ((members[name], comparison.outcomes[name]) for name in changed)
    at_risk = [
        (member, each) for member, each in of_changed if _was_missed(each) or not (each.inconclusive or each.skipped)
    ]
    if all(each.inconclusive and member.policy.incomplete(each.findings) for member, each in at_risk):
        for _member, outcome in at_risk:
            outcome.rollout.halts = True
    for outcome in comparison.outcomes.values():
        outcome.fleet_findings = [*first.notes, *later.round.notes]
    return comparison


def _errors(result: NodeCanaryResult, member: run.Member) -> list[Finding]:
    """The errors that nodeready_ignore does not accept."""
    return [each for each in member.policy.apply(result.findings) if each.is_open_error]


def _was_missed(outcome: Outcome) -> bool:
    return any(each.is_incomplete for each in outcome.findings)


def undone(host: Host) -> Outcome:
    """The outcome of a host whose rollback has been tried."""
    group = run.group_of(host) or ""
    comparison, log = _after(host, group), host.log
    cause = f"Canary checks of {some(comparison.broken)} that passed before this batch's change failed after it"
    if log.can_be_undone:
        fix = f"Remove what stopped it, and undo it: {playbook('rollback', **{variables.RUN.name: host.run_id})}."
        return Outcome([codes.ROLLED_BACK("failed", f"{cause}, but the change could not be undone", fix)])
    failing = host.store.once(("canary undone", group), lambda: _still_failing(host, group, comparison.broken))
    if failing:
        message = f"{cause}, so it was rolled back. Those of {some(failing)} still do not pass"
        fix = (
            "The cause may not be the change, or may have outlasted it. Look for it with"
            f" {playbook('audit')} and {playbook('canary')}."
        )
        finding = codes.ROLLED_BACK("batch", message, fix)
    else:
        finding = codes.ROLLED_BACK("batch", f"{cause}, so it was rolled back. Now they pass again")
    facts = comparison.outcomes[host.name].facts
    return Outcome([finding], facts=replace(facts, rolled_back=True) if isinstance(facts, CanaryFacts) else None)


def _still_failing(host: Host, group: str, broken: list[str]) -> list[str]:
    canaries, first = _before(host, group)
    earlier = canaries.attribute_failures(first)
    results = canaries.results(host, canaries.attribute_failures(canaries.run(check_mode=False), earlier))
    return [name for name in broken if not all(map(earlier.passed.isdisjoint, results[name].findings.values()))]
