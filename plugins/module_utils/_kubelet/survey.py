"""A node's kubelet, what its runtime answers over CRI, and its kernel."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._node.launch import is_the_nodes_own
from .._node.root import Root
from .._runtime import cri
from .._runtime.runtimes import Candidate
from . import user_namespaces
from .description import KubeletStart, Versions, describe
from .launches import Launches


@dataclass
class KubeletSurvey:
    running: KubeletStart | None
    next: KubeletStart | None
    """The kubelet that the next start would give."""
    unit_error: str | None
    runtime: cri.Answer | None
    kernel: user_namespaces.Kernel
    id_ranges: user_namespaces.IdRanges


def survey(root: Root, launches: Launches, runtimes: Sequence[Candidate]) -> KubeletSurvey:
    process, upcoming, versions = launches.process, launches.upcoming, Versions()
    running = next_start = None
    if process:
        version, error = versions.of(process.executable)
        error = error if version or error else "cannot be examined without root"
        running = replace(describe(root, process.launch), version=version, version_error=error, started=process.started)
    if upcoming:
        version, error = versions.of(upcoming.program and root.real(upcoming.program))
        next_start = replace(describe(root, upcoming), version=version, version_error=error)
    pods_dir = os.path.join(launches.current.path("root-dir") or "/var/lib/kubelet", "pods")
    return KubeletSurvey(
        running,
        next_start,
        launches.unit_error,
        _ask_runtime(root, launches.runtime_endpoint, runtimes),
        user_namespaces.kernel(root, pods_dir),
        user_namespaces.id_ranges(root, pods_dir, launches.current.search_path),
    )


def _ask_runtime(root: Root, endpoint: str, runtimes: Sequence[Candidate]) -> cri.Answer | None:
    named = endpoint.removeprefix("unix://")
    if "://" in named:
        return cri.Answer("its endpoint", error="is not on a Unix socket")
    for path in [named] if named.startswith("/") else [path for runtime in runtimes for path in runtime.sockets]:
        if is_the_nodes_own(root, "/run") and root.exists(path):
            return replace(cri.ask(root.real(path)), socket=path)
    return None
