"""Everything about a node's kubelet, runtime and kernel, in one reply."""

from __future__ import annotations

import os
from typing import Any

from .._node.launch import Launch, is_the_nodes_own
from .._node.processes import running_kubelet
from .._node.root import Root
from .._runtime import cri
from . import description, installers, user_namespaces
from .membership import runtime_endpoint

_K3S_SOCKET = "/run/k3s/containerd/containerd.sock"
_SOCKETS = (
    "/run/containerd/containerd.sock",
    "/run/crio/crio.sock",
    "/var/run/crio/crio.sock",
    _K3S_SOCKET,
    "/run/cri-dockerd.sock",
)


def survey(request: dict[str, Any]) -> dict[str, Any]:
    """`running` is the kubelet's process, and `next` the kubelet that the next start would give."""
    root, versions = Root(request["root"]), description.Versions()
    reply: dict[str, Any] = {"running": None, "next": None, "unit_error": None, "has_root": root.exists("/")}
    process = running_kubelet(root)
    if process:
        about = versions.of(process.executable) or {"version_error": "cannot be examined without root"}
        reply["running"] = {**description.describe(root, process.launch), **about, "started": process.started}
    try:
        upcoming = installers.from_unit(root) or (process.launch if process else installers.from_files(root))
    except OSError as error:
        path = str(error.filename).removeprefix(root.prefix.rstrip("/"))
        upcoming, reply["unit_error"] = None, f"{path}: {error.strerror}"
    if upcoming:
        about = versions.of(upcoming.program and root.real(upcoming.program))
        reply["next"] = {**description.describe(root, upcoming), **about}
    launch = process.launch if process else upcoming or Launch(None, None, ())
    pods_dir = os.path.join(launch.path("root-dir") or "/var/lib/kubelet", "pods")
    reply["runtime"] = _runtime(root, launch, (reply["running"] or reply["next"] or {}).get("files", []))
    reply["kernel"] = user_namespaces.kernel(root, pods_dir)
    reply["id_ranges"] = user_namespaces.id_ranges(root, pods_dir, launch.search_path)
    return reply


def _runtime(root: Root, launch: Launch, files: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Only the runtime that the kubelet names is asked, since a node may have several."""
    named = runtime_endpoint(launch, files).removeprefix("unix://")
    if "://" in named:
        return {"socket": "its endpoint", "error": "is not on a Unix socket"}
    usual = (_K3S_SOCKET,) if launch.installer == "k3s" else _SOCKETS
    for path in (named,) if named.startswith("/") else usual:
        if is_the_nodes_own(root, "/run") and os.path.exists(root.real(path)):
            return {"socket": path, **cri.ask(root.real(path))}
    return None
