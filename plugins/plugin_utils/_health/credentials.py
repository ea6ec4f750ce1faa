"""Checks of the logins with which the kubelet and the network's plugins reach the API server, and of the clock."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ...module_utils._facts.host.logins import Credential, Kubeconfig
from .._core.commands import join
from .._core.findings import Finding, Severity
from .._model.providers import of_plugin
from .._model.providers.base import Provider
from . import codes, kubelet
from .checks import Setting, decides
from .node import SurveyedNode

_RENEWED_BY = 0.9
"""The kubelet renews its certificate at 70 to 90% of its life, and providers renew their tokens sooner."""
_TOLERATED_SECONDS = 120
_UNITS = (("a day", 86400), ("an hour", 3600), ("two minutes", 0))


def network_logins(node: SurveyedNode) -> Iterator[tuple[Provider, Kubeconfig]]:
    """The kubeconfigs that plugins open for every pod. A plugin that only asks its agent opens none."""
    for entry in (entry for network in node.attached for entry in network.plugins):
        for plugin in (entry, entry.get("ipam")):
            if not isinstance(plugin, dict):
                continue
            provider, inner = of_plugin(str(plugin.get("type"))), plugin.get("kubernetes")
            path = plugin.get("kubeconfig") or (inner.get("kubeconfig") if isinstance(inner, dict) else None)
            if (found := node.seen.logins.of_networks.get(str(path))) and plugin.get("type") not in provider.shims:
                yield provider, found


def _skew(node: SurveyedNode) -> float:
    """How far the node's clock is ahead of ours, at the least. It was read at some time since we asked for it."""
    clock = node.seen.machine.clock
    skew = clock - min(max(clock, node.survey.asked_at), time.time()) if clock else 0
    return skew if abs(skew) > _TOLERATED_SECONDS else 0


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _fault(credential: Credential, now: float) -> str | None:
    if credential.ends is not None and credential.ends < now:
        return f"expired on {_date(credential.ends)}"
    if credential.begins and credential.begins > now + _TOLERATED_SECONDS:
        return f"is not valid until {_date(credential.begins)}, so a clock is wrong, or was when it was issued"
    return credential.fault


def _trouble(node: SurveyedNode, credential: Credential | None) -> tuple[str, Severity] | None:
    """Either clock may be the wrong one, so a credential is at fault only if it is by both."""
    if not credential:
        return None
    clocks, begins, ends = (time.time(), time.time() + _skew(node)), credential.begins, credential.ends
    what = f"{credential.kind} in {credential.file}"
    if all(faults := [_fault(credential, now) for now in clocks]):
        return f"{what} {faults[0]}", "error"
    if begins and ends and min(clocks) > begins + _RENEWED_BY * (ends - begins):
        return f"{what} is past its time for renewal, and expires on {_date(ends)}", "warning"
    return None


@decides({codes.CREDENTIAL: ("running", "root", "logins")})
def check_kubelets_login(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    logins, own = node.seen.logins, node.kubelet_credential
    if not (own and (trouble := _trouble(node, own))):
        return
    (said, severity), restart = trouble, node.kubelet.persistent_location("rotateCertificates").restart
    usable = [each for each in logins.spares if not _trouble(node, each)]
    fix = node.kubelet.installer.login_fix.format(name=own.node_name or setting.own.name) or (
        "Give the kubelet a new login with the tool that installed it, and restart it."
    )
    if node.kubelet.installer.renews_login:
        fix = f"Run `{restart}`, which fetches a new certificate."
    elif usable:
        fix = f"A valid one lies beside it. Run `{join('ln', '-sfn', usable[-1].file, own.file)} && {restart}`."
    elif severity == "warning":
        fix = f"Check that rotateCertificates is on, and that the node's CSRs are approved. If that fails: {fix}"
    # Its next start may get a new login, so only a kubelet that is seen to fail is certain to.
    if (logins.can_bootstrap or node.kubelet.installer.renews_login) and not kubelet.is_failing(node, setting.since):
        severity = "warning"
    yield codes.CREDENTIAL("kubelet", f"The kubelet's {said}", fix, severity)


@decides({codes.NETWORK_LOGIN: ("running", "root", "network", "logins")})
def check_networks_logins(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    if not node.is_running:
        return
    for provider, login in network_logins(node):
        plugin = f"{provider.title}'s plugin" if provider.title else "A plugin of the network"
        fix = "Restart the pod that installs that plugin on this node, since it writes the file. If that pod is gone"
        fix += f" for good, take the plugin out of {node.attached[0].file}."
        if login.is_absent:
            message = f"{plugin} logs in with {login.path} for each pod, and that file does not exist"
            yield codes.NETWORK_LOGIN(login.path, message, fix, node.once_booted)
        elif trouble := _trouble(node, login.credential):
            message = f"{plugin} logs in to the API server for each pod, and its {trouble[0]}"
            yield codes.NETWORK_LOGIN(
                login.path, message, fix, node.once_booted if trouble[1] == "error" else "warning"
            )


@decides({codes.CLOCK_WRONG: ("live",)})
def check_clock(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    if not (skew := _skew(node)):
        return
    amount = next(name for name, seconds in _UNITS if abs(skew) > seconds)
    message = f"The node's clock is more than {amount} {'ahead of' if skew > 0 else 'behind'} the controller's"
    own = node.kubelet_credential
    is_cause = own and _fault(own, time.time() + skew) and not _fault(own, time.time())
    message += ", and by that clock the kubelet's certificate is not valid" if is_cause else ""
    severity: Severity = "error" if is_cause and kubelet.is_failing(node, setting.since) else "warning"
    yield codes.CLOCK_WRONG("clock", message, severity=severity)
