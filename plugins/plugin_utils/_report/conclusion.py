"""The end of a run: what it left out, its report, and the hosts that Ansible must fail."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from os.path import exists
from pathlib import Path
from typing import Any

from .._core import variables
from .._core.codes import NO_HOSTS, NODE_FAILED
from .._core.findings import CheckError, Finding, Policy
from .._run.host import Host
from .._run.outcome import HostLog, Outcome, ResultStore
from . import output, terminal, text
from .codes import RUN_UNKNOWN, VARIABLE_MISPLACED
from .comparison import excusing_old
from .model import Report, Run
from .registry import DOMAINS, roles_of
from .verdict import judge


def no_hosts(pattern: list[str], fleet: Collection[str], inventory: Collection[str], sources: list[str]) -> Finding:
    """Why a play has no host. `fleet` is those of the inventory's hosts that the pattern matches."""
    if inventory:
        where = "within --limit" if fleet else "of the inventory"
        return NO_HOSTS(variables.HOSTS.name, f"No host {where} matches the pattern {','.join(pattern)}")
    if missing := [source for source in sources if not exists(source)]:
        cause = f"There is no inventory at {', '.join(missing)}"
        fix = "Give the path of your inventory with -i. An audit can also do with nodeready_kubeconfig and no -i."
        return NO_HOSTS(variables.HOSTS.name, cause, fix)
    cause = f"Ansible found no host in the inventory {', '.join(sources)}"
    return NO_HOSTS(variables.HOSTS.name, cause, "Add your nodes, or correct what Ansible's first warnings name.")


def misplaced(play_variables: Mapping[str, Any], host_variables: Mapping[str, Any]) -> Iterator[Finding]:
    for name in (variables.HOSTS.name, variables.SERIAL.name):
        if name in host_variables and name not in play_variables:
            yield VARIABLE_MISPLACED(name, f"{name} is set for a host or a group, where it has no effect")


def roles_left_out(playbook: str | None, tags: set[str], skip_tags: set[str]) -> tuple[str, ...]:
    """Each role is tagged with its name."""
    roles = roles_of(playbook)
    return tuple(role for role in roles if role in skip_tags or not tags & {role, "all", "tagged"})


def unknown_tags(tags: set[str]) -> tuple[str, ...]:
    roles = (domain.role for domain in DOMAINS)
    return tuple(sorted(tags - {*roles, "report", "all", "always", "never", "tagged", "untagged"}))


def unknown_run(run: Run, logs: Mapping[str, HostLog]) -> Iterator[Finding]:
    """A rollback by a wrong ID would otherwise pass, having undone nothing."""
    rollbacks = [outcome.rollback for log in logs.values() for outcome in log.outcomes.values()]
    is_known = any(each.knows_run for each in rollbacks) or any(log.failed for log in logs.values())
    if run.undoes and run.purpose.undoes and rollbacks and not is_known:
        yield RUN_UNKNOWN(run.undoes, f"No node has a record of run {run.undoes}, so nothing was undone").incomplete()


def gather(results: ResultStore, hosts: Sequence[str], dropped: Collection[str]) -> dict[str, HostLog]:
    """`dropped` are the hosts that Ansible has taken out of the play."""
    logs = {name: results.read(name) for name in hosts}
    for name, log in logs.items():
        if name in dropped and not (log.has_error or log.policy.blocking(log.findings) or _has_fleet_failure(log)):
            message = "Another task of the playbook failed on the node, or could not reach it"
            log.add("playbook", Outcome([NODE_FAILED("task", message, "See Ansible's output.")], failed=True))
    return logs


def _has_fleet_failure(log: HostLog) -> bool:
    return any(log.policy.blocking(outcome.fleet_findings) for outcome in log.outcomes.values())


def _publish(run: Run, logs: Mapping[str, HostLog], controller: Host, own: list[Outcome]) -> tuple[Report, Path | None]:
    """A bad setting gives way to its default, and becomes a finding of the report."""
    policy, directory, only_new = Policy(), variables.OUTPUT_DIR.default, False
    try:
        policy = variables.policy(controller.inputs)
    except CheckError as error:
        if not any(set(error.findings) <= set(log.findings) for log in logs.values()):
            own.append(Outcome.of_error(error))
    try:
        directory = controller.inputs[variables.OUTPUT_DIR]
        only_new = controller.inputs[variables.ONLY_NEW]
    except CheckError as error:
        own.append(Outcome.of_error(error))
    for attempt in dict.fromkeys([directory, variables.OUTPUT_DIR.default]):
        report = judge(run, logs, policy, own, controller.log)
        if only_new:
            fatal = [each for one in own if one.failed for each in (*one.findings, *one.fleet_findings)]
            report = excusing_old(report, fatal)
        try:
            output.write(report, attempt)
        except CheckError as error:
            own.append(Outcome.of_error(error))
        else:
            return report, attempt
    return judge(run, logs, policy, own, controller.log), None


def _failures(report: Report, reporter: str) -> dict[str, str]:
    failures = {
        name: f"{node.status}: {text.codes(report.failures(name))}"
        for name, node in report.nodes.items()
        if report.failures(name) and node.has_host
    }
    if not (report.ok or failures):
        # Only a host can fail a run.
        codes = text.codes(finding for name in (None, *report.nodes) for finding in report.failures(name))
        return {reporter: f"The run as a whole failed, not this host: {codes}"}
    return failures


def conclude(run: Run, logs: Mapping[str, HostLog], controller: Host, own: list[Outcome]) -> dict[str, Any]:
    """Write the report, and return the hosts that must fail, the text for the terminal and Ansible's stats."""
    report, directory = _publish(run, logs, controller, [*own, Outcome(list(unknown_run(run, logs)))])
    return {
        "failures": _failures(report, controller.name),
        "summary": terminal.render(report, directory),
        "stats": {
            "nodeready_verdict": report.verdict,
            "nodeready_dry_run": run.dry_run,
            "nodeready_node_counts": report.node_counts
            | {"changed": report.changed_count, "left-out": len(run.hosts_left_out)},
            "nodeready_problem_counts": report.problem_counts,
        },
    }
