"""Which of a node's runtimes serves its kubelet."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._kubelet.membership import Membership
from ...module_utils._runtime.runtimes import Found
from .._cni import codes
from .._core.findings import Finding, Severity
from . import containerd, cri_dockerd, crio
from .model import Runtime
from .node_files import NodeFiles
from .settings import Refused

# By a part of the kubelet's endpoint; the first that matches counts.
_BY_ENDPOINT = {
    "crio": ("cri-o",),
    "docker": ("cri-dockerd",),
    "k3s": ("k3s", "rke2"),
    "k0s": ("k0s",),
    "microk8s": ("microk8s",),
    "containerd": ("containerd",),
}


def detect(files: NodeFiles, runtimes: Sequence[Found], node: Membership) -> Runtime:
    """The one that the kubelet names; else the first with CRI, of which one that runs comes first."""
    names = next((names for part, names in _BY_ENDPOINT.items() if part in node["runtime_endpoint"]), ())
    switched_off = []
    for found in [found for found in runtimes if found["name"] in names] or runtimes:
        try:
            return _read(files, found)
        except containerd.SwitchedOff as off:
            switched_off.append(off.file)
        except Refused as refused:
            finding = codes.RUNTIME_CONFIG_INVALID(refused.file, refused.error.at(refused.file), refused.error.fix)
            release = tuple(found["release"] or ()) or None
            return Runtime(found["name"], release, [str(found["config"])], is_understood=False, findings=[finding])
    return Runtime(findings=[_switched_off(file, node) for file in switched_off[-1:]])


def _read(files: NodeFiles, found: Found) -> Runtime:
    if found["name"] == "cri-dockerd":
        return cri_dockerd.read(found)
    return crio.read(files, found) if found["name"] == "cri-o" else containerd.read(files, found)


def _switched_off(file: str, node: Membership) -> Finding:
    """Docker's packages come so, and an installer mends it before the node joins."""
    severity: Severity = "error" if node["is_running"] else "warning"
    message = f"{file} lists CRI under disabled_plugins, so containerd cannot serve a kubelet"
    return codes.RUNTIME_CRI_OFF(file, message, severity=severity)
