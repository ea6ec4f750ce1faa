"""The check of the Service proxy."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._facts.traffic.proxy import Proxy
from .._core.commands import join
from .._core.findings import Finding, Symptom
from .._model.live.pods import KUBE_PROXY
from .._sources.codes import KUBE_PROXY_DOWN
from .checks import Setting, decides
from .node import SurveyedNode

_PROXY_FAULTS = {
    "silent": "does not answer its health check",
    "stale": "says that it fails to update its rules",
    "never-synced": "has never written its rules",
}
_PROXY_POD_FIX = (
    "Read the log of the node's kube-proxy pod, or find out why it has none:"
    " `kubectl --namespace kube-system get pods --output wide --selector k8s-app=kube-proxy`."
)


def _proxy_of(node: SurveyedNode) -> Proxy | None:
    return node.traffic.proxy if node.is_running else None


@decides({KUBE_PROXY_DOWN: ("live", "running", "root")}, applies=lambda node: bool(_proxy_of(node)))
def check_service_proxy(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    """The proxy's rules outlive it, so traffic to old Services does not show that it is dead."""
    if proxy := _proxy_of(node):
        yield from proxy_findings(proxy, node.kubelet.installer.layout.embeds_kubelet)


def proxy_findings(proxy: Proxy, is_embedded: bool) -> Iterator[Finding]:
    """A distribution that embeds the kubelet runs the proxy in the same process."""
    if fault := _PROXY_FAULTS.get(proxy.health, None if proxy.is_connected else "has no connection to the API server"):
        yield _proxy_finding(proxy, f"kube-proxy {fault}, so new and changed Services do not work here", "restart")
    elif proxy.age is None and proxy.health == "closed" and not (proxy.has_replacement or is_embedded):
        if proxy.has_rules:
            message = "kube-proxy has left its rules and does not run, so new and changed Services do not work here"
            yield _proxy_finding(proxy, message, "start")
        else:
            finding = _proxy_finding(
                proxy, "The node has no Service proxy: kube-proxy does not run, and has no rules", "start"
            )
            yield finding.suspecting(Symptom.SERVICES_FAIL, Symptom.DNS_FAILS)


def _proxy_finding(proxy: Proxy, message: str, action: str) -> Finding:
    fix = _PROXY_POD_FIX
    if proxy.unit:
        log = join("journalctl", "--no-pager", "-n", "50", "-u", proxy.unit)
        fix = f"Remove any cause that `{log}` names, and run `{join('systemctl', action, proxy.unit)}`."
    return KUBE_PROXY_DOWN(KUBE_PROXY.name, message, fix, "error")
