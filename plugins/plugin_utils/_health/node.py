"""A node as one survey saw it: its network, its pods and its kubelet."""

from __future__ import annotations

from functools import cached_property
from typing import cast

from ...module_utils._health.pods import Pod
from ...module_utils._kubelet.survey import KubeletSurvey
from .._core.findings import Severity
from .._kubelet.configuration import KubeletConfig
from .._network.node_network import WANTED as WANTED
from .._network.node_network import NodeNetwork


class Node(NodeNetwork):
    def after_restart(self) -> Node:
        return Node(self.survey, self.claims, self.offers, after_restart=True)

    @property
    def once_running(self) -> Severity:
        return "error" if self.is_running else "warning"

    @cached_property
    def addressed_pods(self) -> list[Pod]:
        return [pod for pod in self.seen.pods or () if pod.addresses]

    @cached_property
    def uplink(self) -> str | None:
        defaults = (route for route in self.seen.routes or () if route.destination == "0.0.0.0/0")
        return next((route.link for route in sorted(defaults, key=lambda route: route.metric)), None)

    @cached_property
    def kubelet(self) -> KubeletConfig:
        """The one that runs, or else the next."""
        found = cast(KubeletSurvey, self.survey.kubelet)
        start = found.running or found.next
        return KubeletConfig.read(start, is_running=bool(found.running)) if start else KubeletConfig()

    @property
    def restart_runtime(self) -> str:
        unit = self.live and self.live.runtime.unit
        usual = {"cri-o": "crio", "cri-dockerd": "cri-docker"}.get(self.runtime.name or "", self.runtime.name)
        return f"systemctl restart {unit.name.removesuffix('.service') if unit else usual or 'containerd'}"
