"""The kubelet that runs and the one that would start next, and what they tell of the node."""

from __future__ import annotations

from .._node.excerpts import scalars
from .._node.launch import Launch
from .._node.processes import running_kubelet
from .._node.root import Root
from . import installers
from .description import describe

# What each installer leaves once the node has joined: kubeadm, kops and EKS, k3s, RKE2, k0s, MicroK8s.
_KUBECONFIGS = (
    "/etc/kubernetes/kubelet.conf",
    "/var/lib/kubelet/kubeconfig",
    "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "/var/lib/k0s/kubelet.conf",
    "/var/snap/microk8s/current/credentials/kubelet.config",
)
_K3S_ENDPOINT = "/run/k3s/containerd/containerd.sock"


class Launches:
    def __init__(self, root: Root) -> None:
        self._root = root
        self.process = running_kubelet(root)
        self.upcoming: Launch | None = None
        self.unit_error: str | None = None
        try:
            unit = installers.from_unit(root)
            self.upcoming = unit or (self.process.launch if self.process else installers.from_files(root))
        except OSError as error:
            self.unit_error = f"{str(error.filename).removeprefix(root.prefix.rstrip('/'))}: {error.strerror}"
        self.current = self.process.launch if self.process else self.upcoming or Launch(None, None, ())
        self._files = describe(root, self.current).files

    @property
    def runtime_endpoint(self) -> str:
        """Empty where the kubelet names none."""
        excerpts = filter(None, (file.keys.get("containerRuntimeEndpoint") for file in self._files))
        configured = [endpoint for excerpt in excerpts for endpoint in scalars(excerpt.text)]
        usual = _K3S_ENDPOINT if self.current.installer == "k3s" else ""
        return self.current.value("container-runtime-endpoint") or next(reversed(configured), usual)

    @property
    def is_running(self) -> bool:
        # A packaged kubelet starts every few seconds, until an installer gives it the file that it lacks.
        runs = self.process is not None and not any(file.is_absent for file in self._files)
        return runs or any(map(self._root.exists, filter(None, (self.current.path("kubeconfig"), *_KUBECONFIGS))))
