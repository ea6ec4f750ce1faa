"""Which of a node's runtimes serves its kubelet."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._runtime.runtimes import Candidate
from .._core.findings import Finding, Severity
from .._core.versions import numbers
from . import codes, containerd, cri_dockerd, crio
from .model import Runtime
from .node_files import NodeFiles
from .settings import Refused


def detect(files: NodeFiles, candidates: Sequence[Candidate], is_running: bool) -> Runtime:
    """The first of the survey's candidates that has CRI. `is_running` is said of the node."""
    switched_off = []
    for found in candidates:
        try:
            return _read(files, found)
        except containerd.SwitchedOff as off:
            switched_off.append(off.file)
        except Refused as refused:
            finding = codes.RUNTIME_CONFIG_INVALID(refused.file, refused.error.at(refused.file), refused.error.fix)
            release = numbers(found.release) or None
            return Runtime(found.name, release, [str(found.config)], is_understood=False, findings=[finding])
    return Runtime(findings=[_switched_off(file, is_running) for file in switched_off[-1:]])


def _read(files: NodeFiles, found: Candidate) -> Runtime:
    if found.name == "cri-dockerd":
        return cri_dockerd.read(found)
    return crio.read(files, found) if found.name == "cri-o" else containerd.read(files, found)


def _switched_off(file: str, is_running: bool) -> Finding:
    """Docker's packages come so, and an installer mends it before the node joins."""
    severity: Severity = "error" if is_running else "warning"
    message = f"{file} lists CRI under disabled_plugins, so containerd cannot serve a kubelet"
    return codes.RUNTIME_CRI_OFF(file, message, severity=severity)
