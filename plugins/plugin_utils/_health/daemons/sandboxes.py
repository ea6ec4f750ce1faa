"""Sandboxes that are failing now, with the runtime's own cause."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._health.complaints import Complaint
from ..._cluster.sandbox_causes import is_the_pods_own
from ..._core.findings import Finding
from ..._steps.fleet import fold, some
from .. import codes
from ..node import Node


def failing(node: Node) -> list[Complaint]:
    return [complaint for complaint in node.live.kubelet.complaints if complaint.pod] if node.live else []


def check(node: Node) -> Iterator[Finding]:
    by_pod = {each.pod: each for each in sorted(failing(node), key=lambda each: each.kind == "sandbox")}
    causes = {pod: each.text.replace(pod.partition("/")[2], "POD") for pod, each in by_pod.items()}
    for pods in fold(sorted(by_pod), causes.__getitem__):
        complaints = [by_pod[pod] for pod in pods]
        text, first = complaints[0].text, min(each.first for each in complaints)
        is_own = is_the_pods_own(text)
        is_leaving = all(each.kind == "teardown" for each in complaints)
        others_start = any(pod.created > first for pod in node.addressed_pods)
        message = f"The sandbox of {some(pods)} {'cannot be removed' if is_leaving else 'does not start'}: {text}"
        if is_own or is_leaving or others_start:
            yield codes.SANDBOX_FAILING("sandboxes", message, severity="warning")
        else:
            yield codes.SANDBOX_FAILING("sandboxes", message)
