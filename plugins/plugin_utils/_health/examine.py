"""The node_health_info step: survey the node, wait for what may pass by itself, and judge."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ...module_utils._facts.survey import Parts
from ...module_utils._facts.traffic.survey import Request
from .._core.findings import CheckError, Finding, Symptom
from .._model.network.node_network import WANTED
from .._model.providers import SERVICE_PROXY_SIGNS
from .._run.facts import stage_of
from .._run.host import Host, absent_root, survey
from .._run.outcome import Outcome, Rollout
from .._run.own_node import each_pool, network_requirements, own_node
from . import (
    addresses,
    between_nodes,
    checks,
    codes,
    credentials,
    dns,
    firewall,
    identity,
    kernel,
    kubelet,
    machine,
    managers,
    nat,
    provider,
    proxy,
    routes,
    runtime,
    sandboxes,
    services,
    traffic,
    workloads,
)
from .checks import Check, Setting, checks_in
from .cluster_services import check_network
from .identity import settings_of
from .node import SurveyedNode, is_starting, kubelet_fault
from .report import Addresses, HealthFacts, Span, Traffic
from .variables import TRAFFIC

OF_DAEMONS = checks_in(runtime, kubelet, credentials, proxy, machine, sandboxes, services, dns)
OF_THE_NETWORK = checks_in(provider, addresses, routes, between_nodes, managers, kernel, firewall, nat, workloads)
"""These run a second time, on the runtime's files, if the runtime runs with other settings than those."""
CHECKS = [*OF_DAEMONS, *OF_THE_NETWORK]

PATIENCE_SECONDS = 30
"""A kubelet tries a sandbox again within 15."""
_FROM_THE_LOG = {code.name for code in (codes.SANDBOX_FAILING, codes.KUBELET_CUT_OFF, codes.KUBELET_REFUSES)}
_PAUSE_SECONDS = 3


def key(finding: Finding) -> tuple[str, str]:
    return finding.code, finding.subject


def errors(findings: list[Finding]) -> set[tuple[str, str]]:
    return {key(finding) for finding in findings if finding.severity == "error" and not finding.is_suspicion}


def wanted(host: Host) -> Parts:
    """An audit leaves all trials to the task that sends to other nodes, so that a broken node costs one timeout."""
    is_on = False
    with suppress(CheckError):  # The step itself reports a bad value.
        is_on = host.inputs[TRAFFIC]
    request = Request(plan=is_on, send=not host.purpose.audits, replacement_signs=SERVICE_PROXY_SIGNS)
    return WANTED | Parts(traffic=request)


def diagnose(node: SurveyedNode, setting: Setting, since: float) -> list[Finding]:
    setting = replace(setting, since=since)
    of_daemons = _run(OF_DAEMONS, node, setting)
    now, later = _run(OF_THE_NETWORK, node, setting), node.after_restart()
    of_files = [*node.runtime.findings, *node.stored.findings]
    if node.daemons.is_edited:
        of_files += later.runtime.findings
    return [*of_daemons, *of_files, *now, *_restart(node, later, now, setting)]


def _run(checks: Sequence[Check], node: SurveyedNode, setting: Setting) -> list[Finding]:
    return [finding for check in checks if check.applies(node) for finding in check.run(node, setting)]


def _restart(node: SurveyedNode, later: SurveyedNode, now: list[Finding], setting: Setting) -> Iterator[Finding]:
    """The files are judged too, since the next start of the runtime takes them."""
    differences = list(runtime.unread_settings(node, later))
    if not differences:
        return
    then = _run(OF_THE_NETWORK, later, setting)
    fixed, broken = errors(now) - errors(then), errors(then) - errors(now)
    message = f"{node.runtime.name} {'; it '.join(differences)}"
    fix = f"Run `{node.restart_runtime}`. Running pods stay."
    drivers = {node.runtime.cgroup_driver, later.runtime.cgroup_driver} - {None}
    if len(drivers) > 1:
        fix = "Drain the node, since running pods keep the old cgroup driver. Then restart the runtime and the kubelet."
    if broken or errors(later.runtime.findings):
        fix = "Correct what the node's other findings name, before anything restarts the runtime."
    yield codes.RESTART_DUE("runtime", message, fix, "error" if fixed else "warning")
    for finding in (each for each in then if key(each) in broken and not each.is_suspicion):
        # Today's traffic says nothing of that.
        yield replace(finding, message=f"After its next restart: {finding.message}", prediction=None)


def settled(
    node: SurveyedNode, gather_facts: Callable[[], SurveyedNode], setting: Setting, awaits_sandboxes: bool
) -> tuple[SurveyedNode, list[Finding]]:
    """A log says what went wrong a moment ago, so survey again until it is clear whether that lasts.

    Without `awaits_sandboxes`, a cause of their failure is known already.
    """
    first, began = node, node.live.now if node.live else 0
    deadline = time.monotonic() + PATIENCE_SECONDS
    findings = diagnose(node, setting, kubelet.lately(node))
    while time.monotonic() < deadline and _is_undecided(node, findings, began, awaits_sandboxes):
        time.sleep(_PAUSE_SECONDS)
        node = gather_facts()
        findings = diagnose(node, setting, kubelet.lately(node))
    return node, findings if node is first else diagnose(node, setting, began)


def _is_undecided(node: SurveyedNode, findings: list[Finding], began: float, awaits_sandboxes: bool) -> bool:
    live = node.live
    if not (live and node.is_running):
        return False
    found = {code for code, _subject in errors(findings)}
    for daemon, code in ((live.runtime, codes.RUNTIME_DOWN), (live.kubelet, codes.KUBELET_DOWN)):
        # A daemon that systemd has just started again may be about to fail again.
        if is_starting(daemon) and (code.name in found or (daemon.unit and daemon.unit.restarts)):
            return True
        if code.name in found:
            return False
    if is_starting(live.kubelet) and live.kubelet.complaints:
        return True
    if any(each.last < began for each in kubelet.complaints(node, kubelet.lately(node))):
        return True
    # CRI-O takes a moment to see new plugins.
    if found - _FROM_THE_LOG == {codes.NETWORK_MISSING.name} and node.attached:
        return awaits_sandboxes
    return awaits_sandboxes and found <= {codes.SANDBOX_FAILING.name} and sandboxes.is_undecided(node, began)


_FIXED_BY_PLUGINS = {code.name for code in (codes.SANDBOX_FAILING, codes.PLUGIN_UNFOUND, codes.NETWORK_MISSING)}


def check_manifests(host: Host, runtime_name: str | None = None) -> list[Finding]:
    pools = ((pool.requirements(), pool.extract(workloads.read_needs)) for pool in each_pool(host))
    of_workloads = (found for each in pools for found in workloads.check(*each, runtime_name))
    return list(dict.fromkeys([*of_workloads, *host.manifests().extract(check_network)]))


def examine(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    requirements, sends = network_requirements(host), host.inputs[TRAFFIC]
    setting = Setting(host.manifests().extract(workloads.read_needs), own_node(host), host.purpose.repairs)
    outcomes = list(host.log.outcomes.values()) if host.playbook else []
    earlier = [finding for outcome in outcomes for finding in outcome.findings]
    has_changes = any(outcome.changes for outcome in outcomes)

    def gather_facts() -> SurveyedNode:
        return SurveyedNode(survey(host, wanted(host)), requirements)

    # In our playbooks the first survey is the one that an earlier role took, before it changed anything.
    first, before = gather_facts(), None
    if has_changes and not host.check_mode:
        node, findings = settled(gather_facts(), gather_facts, setting, awaits_sandboxes=True)
        before = errors(diagnose(first, setting, kubelet.lately(first)))
        preexisting = [each for each in findings if key(each) in before or (before and each.code in _FROM_THE_LOG)]
    else:
        node, findings = settled(first, gather_facts, setting, awaits_sandboxes=not (errors(earlier) or has_changes))
        preexisting = findings = list(map(_foreseen, findings)) if has_changes else findings
    host.log.stage = stage_of(node.is_running)
    reported, skipped_codes = _not_yet_reported(findings, earlier), checks.skipped_codes(node, CHECKS)
    if any(finding.code == codes.PLUGIN_UNFOUND.name and finding not in reported for finding in findings):
        skipped_codes += (codes.PLUGIN_UNFOUND,)
    unread = {key(finding): finding for finding in checks.gaps(node, CHECKS)}
    sent = traffic.traffic_of(node, sends, setting.is_site, (each for each in reported if each.prediction))
    if before is not None:
        sent = replace(sent, before=traffic.traffic_of(first, sends, True, ()).attempts, predicted_before=before)
    reported = [each for each in reported if not each.prediction]
    outcome = Outcome(
        [
            *(finding for finding in reported if finding.is_incomplete or key(finding) not in unread),
            *unread.values(),
            *([] if outcomes else absent_root(host, node.survey, is_audit=True)),
        ],
        fleet_findings=check_manifests(host, node.runtime.name),
        facts=_facts(node, setting, sent),
        rollout=Rollout(preexisting),
        skipped_codes=skipped_codes,
    )
    return traffic.revise({host.name: outcome})[host.name]


def _not_yet_reported(findings: list[Finding], earlier: list[Finding]) -> list[Finding]:
    """The role that installs plugins reads the same files, and says more of a standard plugin that is missing."""
    reported = {key(finding) for finding in earlier}
    new = (finding for finding in dict.fromkeys(findings) if key(finding) not in reported)
    return [each for each in new if not any(cause.explains(Symptom.PLUGIN_NOT_INSTALLED, each) for cause in earlier)]


def _foreseen(finding: Finding) -> Finding:
    if finding.code not in _FIXED_BY_PLUGINS or finding.severity != "error":
        return finding
    fix = "The plugins that a real run installs may fix this."
    return replace(finding, severity="unchecked", fix=fix, hidden_codes=(finding.code,))


def _facts(node: SurveyedNode, setting: Setting, sent: Traffic) -> HealthFacts:
    live, is_asked = node.live, bool(node.live and node.is_running and node.live.is_root)
    has_kubelet = live and not kubelet_fault(live.kubelet)
    ranges = node.routed_link.ranges if node.routed_link and node.is_running else []
    own_subnets = {str(each.subnet) for each in ranges}
    return HealthFacts(
        stage=stage_of(node.is_running),
        runtime=node.runtime.title or None,
        runtime_state="up" if node.runtime_answers else "down" if is_asked else None,
        kubelet_state=("up" if has_kubelet else "down") if live and node.is_running else None,
        network=node.attached[0].file if node.attached else None,
        pods=None if node.seen.pods is None else len(node.seen.pods),
        addresses=[
            Addresses([str(each.subnet) for each in pool.ranges], pool.size, len(pool.held))
            for pool in addresses.pools(node)
        ],
        cluster=node.seen.cluster,
        identity=identity.of_node(node, setting.own.object),
        spans=tuple(Span(each.subnet.version, int(each.first), int(each.last), str(each.subnet)) for each in ranges),
        hands_on_ports=workloads.is_handed(node, "portMappings") if node.attached else None,
        has_sandboxes=bool(node.addressed_pods),
        traffic=sent,
        comparable=settings_of(node) if node.is_running else {},
        has_own_cidr=bool(setting.own.object and own_subnets <= set(setting.own.object.pod_cidrs)),
    )
