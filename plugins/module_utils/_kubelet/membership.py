"""Whether a node is part of a cluster yet, and which runtime its kubelet uses."""

from __future__ import annotations

import contextlib
from typing import Any, TypedDict

from .._node.excerpts import scalars
from .._node.launch import Launch
from .._node.processes import running_kubelet
from .._node.root import Root, shown
from . import description, installers

# What each installer leaves once the node has joined: kubeadm, kops and EKS, k3s, RKE2, k0s, MicroK8s.
_KUBECONFIGS = (
    "/etc/kubernetes/kubelet.conf",
    "/var/lib/kubelet/kubeconfig",
    "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "/var/lib/k0s/kubelet.conf",
    "/var/snap/microk8s/current/credentials/kubelet.config",
)


class Membership(TypedDict):
    is_running: bool
    """It has joined a cluster, or runs a kubelet."""
    runtime_endpoint: str


def runtime_endpoint(launch: Launch, files: list[dict[str, Any]]) -> str:
    """Empty where the kubelet names none."""
    values = (file.get("keys", {}).get("containerRuntimeEndpoint") for file in files)
    configured = [endpoint for value in values if value for endpoint in scalars(value["text"])]
    return launch.value("container-runtime-endpoint") or next(reversed(configured), "")


def membership(root: Root) -> Membership:
    process = running_kubelet(root)
    launch = process.launch if process else None
    with contextlib.suppress(OSError):
        launch = launch or installers.from_unit(root) or installers.from_files(root)
    files = description.describe(root, launch)["files"] if launch else []
    # A packaged kubelet starts every few seconds, until an installer gives it the file that it lacks.
    runs = process is not None and not any(file.get("absent") for file in files)
    kubeconfigs = filter(None, (launch and launch.path("kubeconfig"), *_KUBECONFIGS))
    endpoint = runtime_endpoint(launch, files) if launch else ""
    return Membership(
        is_running=runs or any(root.exists(path) for path in kubeconfigs),
        runtime_endpoint=shown(endpoint) if "@" not in endpoint else "",
    )
