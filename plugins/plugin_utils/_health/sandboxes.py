"""Sandboxes, containers and agents that are failing now, by the kubelet's log and with the runtime's own cause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._facts.host.logs import Complaint
from .._core.findings import Finding
from .._core.text import some
from .._model.cluster.sandbox_causes import PodFailure, SandboxCause, SharedFailure, attribute_failures
from .._model.installers.model import Installer
from .._model.live.pods import KUBE_PROXY, agent_of_pod
from .._model.live.state import Agent
from .._model.providers import of_plugin
from .._sources.codes import KUBE_PROXY_DOWN
from . import codes
from .checks import Setting, decides
from .node import SurveyedNode

NOT_REMOVED = "not-removed"
"""The variant for a sandbox that cannot be removed. The API server does not show the cause."""
_REPEATS_WITHIN = 90
"""Seconds in which a kubelet tries a container again. Its log never says that a try has worked."""
_SUBJECTS = {
    "sandbox": "The sandbox of {} does not start",
    "container": "A container of {} does not start",
    "teardown": "The sandbox of {} cannot be removed",
}


def failing(node: SurveyedNode) -> list[PodFailure]:
    """One failure for each pod. A sandbox that fails to start is torn down again, so the start's failure wins."""
    found = {
        each.pod: PodFailure(each.pod, "container", each.text, each.first, each.last)
        for each in _repeated(node, "container")
    }
    found = {pod: each for pod, each in found.items() if each.cause.scope != "pod"}
    for stage in ("teardown", "sandbox"):
        for each in node.kubelet_complaints:
            if each.kind == stage:
                found[each.pod] = PodFailure(each.pod, stage, each.text, each.first, each.last)
    return list(found.values())


def _repeated(node: SurveyedNode, kind: str) -> list[Complaint]:
    """The recent complaints about containers, of pods that still have a sandbox."""
    if not node.live:
        return []
    pods, since = {pod.name for pod in node.seen.pods or ()}, node.live.now - _REPEATS_WITHIN
    return [each for each in node.kubelet_complaints if each.kind == kind and each.pod in pods and each.last > since]


def _failures(node: SurveyedNode) -> list[SharedFailure]:
    last_start = max((pod.created for pod in node.addressed_pods), default=0)
    found = attribute_failures(failing(node), node.live.now if node.live else 0, last_start)
    return [replace(each, severity="error") if _is_confirmed(each, node) else each for each in found]


def _is_confirmed(failure: SharedFailure, node: SurveyedNode) -> bool:
    """A first failed try needs no second one where the node's files show its cause."""
    is_absent = not any(failure.cause.subject in names for names in node.seen.plugins.values())
    return (failure.severity, failure.stage, failure.cause.kind) == ("info", "sandbox", "plugin") and is_absent


def is_undecided(node: SurveyedNode, began: float) -> bool:
    """Whether to survey again: a pod has only just begun to fail, or has not been tried again since `began`."""
    retried = {each.pod for each in failing(node) if each.last >= began}
    return any(
        each.severity == "info" or (each.severity == "error" and retried.isdisjoint(each.pods))
        for each in _failures(node)
    )


@decides(
    dict.fromkeys((codes.SANDBOX_FAILING, KUBE_PROXY_DOWN), ("live", "running", "kubelet", "log", "runtime", "pods"))
)
def check(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    yield from (failure_finding(each, node.network_installer) for each in _failures(node))
    for crash in _repeated(node, "crash"):
        if agent := agent_of_pod(crash.pod):
            fix = "Remove the cause that the container's log names. The node keeps it under /var/log/pods."
            message = f"The pod {crash.pod} keeps crashing: its container {crash.text} is in CrashLoopBackOff"
            yield agent_finding(agent, crash.pod, message, fix)


def fix_for(cause: SandboxCause, installer: Installer | None) -> str | None:
    """A provider that runs in the installer's own process has no pod to look at."""
    patterns = (of_plugin(plugin).agent_down_pattern for plugin in (installer.plugins if installer else ()))
    if installer and cause.kind == "provider" and any(re.search(each, cause.text) for each in patterns if each):
        return f"{installer.title} runs the provider in its own process. Read its log, and run `{installer.restart}`."
    return cause.fix


def failure_finding(failure: SharedFailure, installer: Installer | None) -> Finding:
    cause = failure.cause
    message, fix = f"{_SUBJECTS[failure.stage].format(some(failure.pods))}: {cause.text}", fix_for(cause, installer)
    if failure.severity == "info":
        message, fix = f"{message}. That began only seconds ago", "None is needed if the kubelet's next try works."
    finding = codes.SANDBOX_FAILING("sandboxes", message, fix, failure.severity)
    return replace(finding, variant=NOT_REMOVED if failure.stage == "teardown" else cause.variant, pods=failure.pods)


def agent_finding(agent: Agent, pod: str, message: str, fix: str) -> Finding:
    code = KUBE_PROXY_DOWN if agent.name == KUBE_PROXY.name else codes.PROVIDER_DOWN
    finding = code(agent.name, message, fix, "error" if agent.is_essential else "warning")
    return replace(finding, pods=(pod,) if pod else ())
