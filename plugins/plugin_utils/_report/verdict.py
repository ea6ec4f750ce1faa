"""From each host's log to the report: who is ready, which findings cause which, and what fails the run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from ...module_utils._node.redaction import without_credentials
from .._core import convert
from .._core.codes import NODE_FAILED
from .._core.findings import CheckError, Finding, Ignore, Policy, Symptom
from .._core.text import counted, some
from .._run.domain import Domain
from .._run.facts import EVIDENCE, Status, shown_fields
from .._run.outcome import HostLog, Outcome
from .codes import IGNORE_UNUSED, NO_ROLES, NOT_EXAMINED, RUN_STOPPED
from .differences import with_differences
from .inputs import list_inputs, overall_findings
from .machines import on_machine
from .model import NodeResult, Report, Run
from .registry import DOMAINS, codes_by_name, roles_of


def causes_among(findings: Sequence[Finding]) -> dict[Finding, Finding]:
    """Each consequence, with its first cause. An accepted finding is neither."""
    open_ = [finding for finding in findings if finding.ignored is None]
    errors = [finding for finding in open_ if finding.severity == "error"]
    doubts = [finding for finding in open_ if finding.is_a_doubt]
    direct: dict[Finding, Finding] = {}

    def root(finding: Finding) -> Finding:
        return root(direct[finding]) if finding in direct else finding

    for finding in open_:
        kinds = (errors, doubts) if finding.is_a_doubt else (errors,)
        causes = (each for some in kinds for symptom in Symptom for each in some if each.explains(symptom, finding))
        if cause := next((cause for cause in causes if root(cause) != finding), None):
            direct[finding] = cause
    return {finding: root(finding) for finding in direct}


def _scrubbed(value: Any) -> Any:
    """Findings mask a URL's credentials themselves; this does it for all else that a step says."""
    if isinstance(value, str):
        return without_credentials(value) if "://" in value else value
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_scrubbed(shown_fields(value)))
    if isinstance(value, Mapping):
        return {_scrubbed(key): _scrubbed(item) for key, item in value.items()}
    return [_scrubbed(item) for item in value] if isinstance(value, list | tuple) else value


def _weigh(found: Iterable[Finding], fatal: Collection[Finding], policy: Policy) -> tuple[list[Finding], list[Finding]]:
    """The findings, and those that fail the run. No policy excuses a fatal one."""
    findings, blocking = [], []
    for finding in dict.fromkeys([*found, *fatal]):
        weighed = finding if finding in fatal else policy.apply([finding])[0]
        findings.append(replace(weighed, ignored=_scrubbed(weighed.ignored)))
        if finding in fatal or policy.blocking([finding]):
            blocking.append(finding)
    return findings, blocking


def _causes(outcome: Outcome) -> list[Finding]:
    """Why a step could not do its job."""
    if not outcome.failed:
        return []
    errors = [finding for finding in (*outcome.findings, *outcome.fleet_findings) if finding.severity == "error"]
    return errors or [NODE_FAILED("task", "A step failed without naming a cause", "See Ansible's output.")]


def _status(log: HostLog, blocked: bool, examined: Collection[str], needed: Collection[str]) -> Status:
    if log.unreachable:
        return "unreachable"
    if blocked or log.failed:
        return "not-ready"
    renderers = {domain.role for domain in DOMAINS if domain.renders}
    if renderers.intersection(examined) and log.stage != "running":
        return "rendered"
    seen_by_all = all(role in examined for role in needed if role not in renderers)
    return "ready" if examined and seen_by_all else "not-run"


def _node(log: HostLog, needed: Collection[str], from_fleet: Sequence[Finding]) -> NodeResult:
    outcomes = {role: outcome for role, outcome in log.outcomes.items() if not outcome.skipped}
    fatal = [finding for outcome in outcomes.values() for finding in _causes(outcome)]
    found = [finding for outcome in log.outcomes.values() for finding in outcome.findings]
    findings, blocking = _weigh([*found, *from_fleet], fatal, log.policy)
    post_rollback = [
        finding for outcome in outcomes.values() for finding in outcome.rollback.findings if finding not in found
    ]
    post_rollback, unwanted = _weigh(post_rollback, (), log.policy)
    errors = (each for each in (*findings, *post_rollback) if each.is_open_error)
    is_broken = any(not (each.kind and each.kind.is_about_upgrade) for each in (*blocking, *unwanted, *errors))
    if not log.has_host:
        needed = [role for role in needed if role in outcomes or role not in log.outcomes]
    examined = [role for role, outcome in outcomes.items() if not outcome.inconclusive]
    status = _status(log, is_broken, examined, needed)
    if status in ("ready", "rendered") and log.policy.incomplete(findings):
        status = "not-run"
    evidence = {name for outcome in outcomes.values() if outcome.facts for name in outcome.facts.evidence}
    evidence |= {"cluster"} if log.has_node else set()
    return NodeResult(
        status,
        [*findings, *post_rollback],
        blocking,
        [_scrubbed(change) for outcome in outcomes.values() for change in outcome.changes],
        {role: _scrubbed(outcome.facts) for role, outcome in outcomes.items()},
        log.roots,
        log.stage or ("prepared" if status == "rendered" else None),
        [name for name in EVIDENCE if name in evidence],
        causes_among([*findings, *post_rollback]),
        cut_short={role for role, outcome in outcomes.items() if outcome.failed or outcome.inconclusive},
        has_host=log.has_host,
        skipped_codes={code.name for outcome in outcomes.values() for code in outcome.skipped_codes},
    )


def _check_fleet(domain: Domain[Any], logs: Mapping[str, HostLog], run: Run) -> Outcome:
    outcomes = {name: log.outcomes.get(domain.role) for name, log in logs.items()}
    unseen = [name for name, outcome in outcomes.items() if outcome is None or outcome.failed]
    seen = {
        name: outcome.facts for name, outcome in outcomes.items() if outcome and outcome.facts and not outcome.failed
    }
    if not (seen and domain.check_fleet):
        return Outcome()
    try:
        return domain.check_fleet(seen, [*unseen, *run.hosts_left_out])
    except CheckError as error:
        return Outcome(fleet_findings=[each.incomplete() for each in error.findings], failed=True)


def _revised(logs: Mapping[str, HostLog]) -> dict[str, HostLog]:
    revised = {name: replace(log) for name, log in logs.items()}
    for domain in DOMAINS:
        last = {name: outcome for name, log in logs.items() if (outcome := log.last(domain.role))}
        for name, outcome in domain.revise(last).items() if domain.revise else ():
            revised[name].replace_last(domain.role, outcome)
    return revised


def _fleet_policy(policies: Collection[Policy]) -> Policy:
    """A finding about the fleet concerns every host, so every host's settings count."""
    return Policy(
        tuple({severity for policy in policies for severity in policy.fail_on}),
        tuple(dict.fromkeys(entry for policy in policies for entry in policy.ignore)),
    )


def _work_not_done(logs: Mapping[str, HostLog], run: Run) -> Iterator[Finding]:
    waiting = [name for name, log in logs.items() if not log.outcomes]
    if run.playbook and waiting and any(log.stops_the_run for log in logs.values()):
        left = f"{counted(len(waiting), 'node')}: {some(waiting)}"
        cause = "had an error" if any(log.has_error for log in logs.values()) else "could not be proven"
        yield (
            RUN_STOPPED("nodeready_serial", f"A batch {cause}, so the run stopped before {left}").incomplete().hiding()
        )
    if run.roles_left_out and run.roles_left_out == roles_of(run.playbook):
        cause = f"No role has the tag {', '.join(run.unknown_tags)}" if run.unknown_tags else "The tags leave no role"
        yield NO_ROLES("tags", f"{cause}, so nothing was examined").incomplete()


def _not_examined(logs: Mapping[str, HostLog], run: Run) -> tuple[str, ...]:
    """The roles that some host's log lacks, since --start-at-task leaves no other trace."""
    has_run = any(not outcome.skipped for log in logs.values() for outcome in log.outcomes.values())
    was_stopped = any(log.stops_the_run for log in logs.values())
    if run.playbook is None:
        return () if has_run else tuple(domain.role for domain in DOMAINS)
    reached = [log for log in logs.values() if not log.failed and (log.outcomes or not was_stopped)]
    chosen = run.roles_left_out if has_run and not run.unknown_tags else ()
    roles = (role for role in roles_of(run.playbook) if role not in chosen)
    return tuple(role for role in roles if any(role not in log.outcomes for log in reached))


def _inconclusive(logs: Mapping[str, HostLog], run: Run) -> tuple[str, ...]:
    """Roles that could learn nothing about any node, or that have stopped the run for that. They say why themselves."""
    by_role: dict[str, list[Outcome]] = {}
    for role, outcome in (each for log in logs.values() for each in log.outcomes.items() if not each[1].skipped):
        by_role.setdefault(role, []).append(outcome)
    is_waiting = any(not log.outcomes for log in logs.values())
    return tuple(
        role
        for role, outcomes in by_role.items()
        if all(each.inconclusive for each in outcomes)
        or (is_waiting and any(each.inconclusive and each.rollout.halts for each in outcomes))
    )


def _why_not_examined(roles: tuple[str, ...], run: Run) -> Iterator[Finding]:
    has_no_role = run.roles_left_out and run.roles_left_out == roles_of(run.playbook)  # no-roles says that
    if roles and not has_no_role:
        cause = f"; no role has the tag {', '.join(run.unknown_tags)}" if run.unknown_tags else ""
        yield NOT_EXAMINED("roles", f"{', '.join(roles)} did not run on every node{cause}").incomplete().hiding()


def _unused(entry: Ignore, complete: bool) -> Finding:
    subject = entry.code if entry.subject is None else f"{entry.code} {entry.subject}"
    if entry.code not in (known := codes_by_name()):
        meant = convert.nearest(entry.code, known)
        fix = f"Did you mean {meant}?" if meant else "Take the code from the report."
        return IGNORE_UNUSED(subject, f"nodeready_ignore accepts {subject}, but there is no such code", fix)
    if complete:
        return IGNORE_UNUSED(subject, f"nodeready_ignore accepts {subject}, but nothing has that finding")
    message = f"nodeready_ignore accepts {subject}, which is not in the part that this run examined"
    return IGNORE_UNUSED(subject, message, "Remove the entry if a full run reports it too.", "info")


def _unused_ignores(
    logs: Mapping[str, HostLog], fleet: list[Finding], policy: Policy, complete: bool
) -> Iterator[Finding]:
    used = {entry for entry in policy.ignore if any(map(entry.matches, fleet))}
    for log in logs.values():
        findings = [
            *log.findings,
            *(finding for outcome in log.outcomes.values() for finding in outcome.rollback.findings),
        ]
        used.update(entry for entry in log.policy.ignore if any(map(entry.matches, findings)))
    for entry in policy.ignore:
        if entry not in used and entry.code != IGNORE_UNUSED.name:
            yield _unused(entry, complete)


def _is_complete(run: Run, logs: Mapping[str, HostLog]) -> bool:
    whole_playbook = not (run.purpose.plans or run.purpose.undoes) and not (run.hosts_left_out or run.roles_left_out)
    return whole_playbook and bool(logs) and all(log.outcomes and not log.failed for log in logs.values())


def _needing_no_provider(logs: Collection[HostLog]) -> set[object]:
    """The keys of the manifests that only such hosts have read."""
    needed = {key for log in logs if log.needs_provider for key in log.manifests}
    return {key for log in logs for key in log.manifests} - needed


def judge(
    run: Run,
    logs: Mapping[str, HostLog],
    policy: Policy,
    own: Iterable[Outcome] = (),
    controller: HostLog | None = None,
) -> Report:
    """`own` holds the outcomes of no host, such as an error in the run's settings. `controller` has what they read."""
    outcomes = [outcome for log in logs.values() for outcome in log.outcomes.values()]
    policy = _fleet_policy([policy, *(log.policy for log in logs.values() if log.outcomes)])
    readers = [*logs.values(), controller or HostLog()]
    manifests = list({key: each for log in readers for key, each in log.manifests.items()}.values())
    own, plan = [*own, Outcome(list(overall_findings(manifests, _needing_no_provider(readers))))], None
    if run.purpose.plans:
        own += outcomes
        plan = next((outcome.facts for outcome in outcomes if outcome.facts), None)
        # A plan concerns no host, so it leaves none out.
        run, logs = replace(run, hosts_left_out=()), {}

    # A role can also be chosen by a tag of the playbook that imports ours.
    ran = {role for log in logs.values() for role in log.outcomes}
    run = replace(run, roles_left_out=tuple(role for role in run.roles_left_out if role not in ran))
    not_examined = () if any(outcome.failed for outcome in own) else _not_examined(logs, run)
    fleet_checks = {domain.role: _check_fleet(domain, logs, run) for domain in DOMAINS}
    own += fleet_checks.values()
    found = [finding for outcome in own for finding in (*outcome.findings, *outcome.fleet_findings)]
    found += [finding for outcome in outcomes for finding in outcome.fleet_findings]
    found = list(dict.fromkeys([*found, *_work_not_done(logs, run), *_why_not_examined(not_examined, run)]))
    logs = _revised(logs)
    of_nodes = {name: [each for check in own for each in check.others.findings.get(name, ())] for name in logs}
    if blind := _inconclusive(logs, run):
        not_examined = tuple(dict.fromkeys([*not_examined, *blind]))
        if not any(each.is_incomplete for each in (*found, *(each for one in outcomes for each in one.findings))):
            message = f"{', '.join(blind)} could tell nothing of any node"
            found.append(NOT_EXAMINED("nodes", message, "See each node's findings.").incomplete().hiding())
    seen = [*found, *(finding for findings in of_nodes.values() for finding in findings)]
    found += list(_unused_ignores(logs, seen, policy, _is_complete(run, logs) and not not_examined))
    findings, blocking = _weigh(found, [finding for outcome in own for finding in _causes(outcome)], policy)

    needed = roles_of(run.playbook)
    nodes = with_differences({name: _node(log, needed, of_nodes[name]) for name, log in logs.items()}, run.baseline)
    nodes = {name: on_machine(node, logs[name].machine) for name, node in nodes.items()}
    overall = {role: _scrubbed(outcome.facts) for role, outcome in fleet_checks.items() if outcome.facts}
    overall |= {role: _scrubbed(facts) for log in readers for role, facts in log.cluster_facts.items()}
    inputs, skipped_codes = list_inputs(manifests), {code.name for outcome in own for code in outcome.skipped_codes}
    return Report(run, nodes, findings, blocking, overall, _scrubbed(plan), not_examined, inputs, skipped_codes)
