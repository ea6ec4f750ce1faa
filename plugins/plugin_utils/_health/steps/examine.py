"""The node_health_info step: look, give what may pass by itself a moment to do so, and judge."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from ..._core.findings import Finding
from ..._steps.claims import network_claims
from ..._steps.fleet import stage_of
from ..._steps.ledger import Ledger
from ..._steps.own_node import own_node
from ..._steps.step import Host, Outcome
from ..._steps.survey import absent_root, survey
from .. import codes
from ..daemons import kubelet, runtime, units
from ..node import WANTED, Node
from ..promises import contradictions, demands, offers
from ..promises.on_node import given_out
from ..report.facts import Addresses, HealthFacts, Span
from ..state.addresses import pools
from .diagnosis import Setting, diagnose, errors, key

PATIENCE_SECONDS = 30
"""A kubelet tries a sandbox again within 15."""
_PAUSE_SECONDS = 3
_SYMPTOMS = {code.name for code in (codes.SANDBOX_FAILING, codes.KUBELET_CUT_OFF, codes.KUBELET_REFUSES)}
_MENDED_BY_PLUGINS = {code.name for code in (codes.SANDBOX_FAILING, codes.PLUGIN_UNFOUND, codes.NETWORK_MISSING)}


def check_manifests(host: Host, runtime_name: str | None = None) -> list[Finding]:
    manifests = host.manifests()
    offered, asked = manifests.extract(offers.read), manifests.extract(demands.read)
    return list(contradictions.check(network_claims(host), offered, asked, runtime_name))


def examine(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    claims, offered = network_claims(host), host.manifests().extract(offers.read)
    setting = Setting(host.manifests().extract(demands.read), own_node(host), host.playbook == "site")
    ledger = Ledger(host.store)
    log = ledger.read(host.name)
    earlier = (
        [finding for role, outcome in log.outcomes.items() for finding in outcome.findings] if host.playbook else []
    )
    is_changed = bool(host.playbook) and any(outcome.changes for outcome in log.outcomes.values())

    def look() -> Node:
        return Node(survey(host, WANTED), claims, offered)

    # In our playbooks the first look is the one that an earlier role took, before it changed anything.
    node = look()
    before = errors(diagnose(node, setting, _lately(node)))
    has_changed = is_changed and not host.check_mode
    node, findings = _settled(look() if has_changed else node, look, setting, has_changed or not errors(earlier))
    if is_changed and host.check_mode:
        findings = [_foreseen(finding) for finding in findings]
    told = {key(finding) for finding in earlier} | {
        (codes.PLUGIN_UNFOUND.name, finding.subject) for finding in earlier if finding.code == "cni-plugin-missing"
    }
    findings = [finding for finding in dict.fromkeys(findings) if key(finding) not in told]
    findings += [] if earlier or host.playbook else absent_root(host, node.survey, is_audit=True)
    ledger.note_stage(host.name, node.is_running)
    is_old = (lambda finding: key(finding) in before or (before and finding.code in _SYMPTOMS)) if has_changed else bool
    return Outcome(
        findings,
        fleet_findings=check_manifests(host, node.runtime.name),
        facts=_facts(node, setting),
        standing=list(filter(is_old, findings)),
    )


def _lately(node: Node) -> float:
    return node.live.now - kubelet.REPEATS_WITHIN if node.live else 0


def _settled(node: Node, look: Callable[[], Node], setting: Setting, may_wait: bool) -> tuple[Node, list[Finding]]:
    """A log tells what went wrong a moment ago. Unless we see a cause, we wait to learn whether it still does."""
    findings, began = diagnose(node, setting, _lately(node)), node.live.now if node.live else 0
    deadline = time.monotonic() + PATIENCE_SECONDS
    if not (may_wait and _is_undecided(node, findings, began)):
        return node, findings
    while time.monotonic() < deadline and _is_undecided(node, findings, began):
        time.sleep(_PAUSE_SECONDS)
        node = look()
        findings = diagnose(node, setting, _lately(node))
    return node, diagnose(node, setting, began)


def _is_undecided(node: Node, findings: list[Finding], began: float) -> bool:
    live = node.live
    if not (live and node.is_running):
        return False
    found = {code for code, _subject in errors(findings)}
    for daemon, code in ((live.kubelet, codes.KUBELET_DOWN), (live.runtime, codes.RUNTIME_DOWN)):
        # One that systemd has just started again may be about to fail again.
        if units.is_starting(daemon) and (code.name in found or (daemon.unit and daemon.unit.restarts)):
            return True
    if found - _SYMPTOMS:
        return found == {codes.NETWORK_MISSING.name} and bool(node.attached)
    recent = (each for each in live.kubelet.complaints if each.pod or each.last > _lately(node))
    return bool(found) and any(each.last < began for each in recent)


def _foreseen(finding: Finding) -> Finding:
    if finding.code not in _MENDED_BY_PLUGINS or finding.severity != "error":
        return finding
    return replace(finding, severity="unchecked", fix="The plugins that a real run installs may mend this.")


def _facts(node: Node, setting: Setting) -> HealthFacts:
    live, is_asked = node.live, bool(node.live and node.is_running and node.live.is_root)
    has_kubelet = live and not kubelet.state(live.kubelet)
    own_subnets = given_out(node) if node.is_running else []
    ranges = [each for each in (node.link.ranges if node.link else ()) if each.subnet in own_subnets]
    return HealthFacts(
        stage=stage_of(node.is_running),
        runtime=node.runtime.title or None,
        runtime_state="up" if runtime.answers(node) else "down" if is_asked else None,
        kubelet_state=("up" if has_kubelet else "down") if live and node.is_running else None,
        network=node.attached[0].file if node.attached else None,
        pods=None if node.seen.pods is None else len(node.seen.pods),
        addresses=[
            Addresses([str(each.subnet) for each in pool.ranges], pool.size, len(pool.held)) for pool in pools(node)
        ],
        cluster=node.seen.cluster,
        spans=tuple(Span(each.subnet.version, int(each.first), int(each.last), str(each.subnet)) for each in ranges),
        has_own_cidr=bool(setting.own.object and {*map(str, own_subnets)} <= set(setting.own.object.pod_cidrs)),
    )
