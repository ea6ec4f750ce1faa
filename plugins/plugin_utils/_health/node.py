"""A node as one survey saw it: its network, its pods and its daemons."""

from __future__ import annotations

from functools import cached_property
from ipaddress import ip_network
from typing import cast

from ...module_utils._facts.host.daemons import DaemonState, Kubelet
from ...module_utils._facts.host.health import SandboxedPod
from ...module_utils._facts.host.routes import Route
from ...module_utils._facts.kubelet.survey import KubeletSurvey
from .._core.commands import join, quote
from .._core.findings import Severity
from .._model.installers import about
from .._model.installers.model import Installer
from .._model.kubelet.configuration import KubeletConfig
from .._model.network.loading import Address
from .._model.network.node_network import NodeNetwork

STARTING_SECONDS = 15


def is_starting(daemon: DaemonState) -> bool:
    return daemon.age is not None and daemon.age < STARTING_SECONDS


def daemon_fault(daemon: DaemonState) -> str | None:
    """Why the daemon does not run, to complete a sentence that starts with its name. None if its process runs."""
    state = daemon.unit.state if daemon.unit else "active" if daemon.age is not None else "absent"
    if daemon.is_frozen:
        return "has a process that was stopped by a signal"
    if state == "restarting" or (is_starting(daemon) and daemon.unit and daemon.unit.restarts):
        return "keeps failing, and systemd keeps starting it again"
    if state == "inactive" and daemon.age is not None:
        return None
    words = {"inactive": "was stopped", "masked": "is stopped and masked", "failed": "has failed"}
    return (words | {"activating": "has not finished starting", "absent": "does not run"}).get(state)


def kubelet_fault(kubelet: Kubelet) -> str | None:
    """What is wrong with the kubelet, to complete a sentence that starts with its name."""
    if kubelet.healthz == "ok":
        return None
    return daemon_fault(kubelet) or (kubelet.healthz and f"runs, but its healthz {kubelet.healthz}")


def with_log(message: str, daemon: DaemonState) -> str:
    return f"{message}. Its log says: {daemon.why}" if daemon.why else message


def how_to_start(daemon: DaemonState, name: str) -> str:
    if not daemon.unit:
        cause = "Remove the cause that its log names, and start" if daemon.why else "Start"
        return f"{cause} {name} as this node's init system does."
    unit = quote(daemon.unit.name.removesuffix(".service"))
    if daemon.unit.state == "masked":
        return f"Run `systemctl unmask {unit} && systemctl start {unit}`."
    if daemon.why and daemon.log:
        reader = (
            ("tail", "-n", "100") if daemon.log.startswith("/") else ("journalctl", "--no-pager", "-n", "100", "-u")
        )
        show = join(*reader, daemon.log)
        return f"For more of its log, run `{show}`. Remove the cause, and run `systemctl restart {unit}`."
    return f"Run `systemctl {'start' if daemon.unit.state == 'inactive' else 'restart'} {unit}`."


class SurveyedNode(NodeNetwork):
    def after_restart(self) -> SurveyedNode:
        return SurveyedNode(self.survey, self.requirements, after_restart=True)

    @property
    def once_running(self) -> Severity:
        return "error" if self.is_running else "warning"

    @property
    def once_booted(self) -> Severity:
        """The severity of a fault in a file that a provider writes as it starts. On a disk at rest it has yet to."""
        return "error" if self.live or self.seen.kernel.sysctls else "warning"

    @property
    def runtime_answers(self) -> bool:
        return bool(self.status and not self.status.error)

    @cached_property
    def addressed_pods(self) -> list[SandboxedPod]:
        return [pod for pod in self.seen.pods or () if pod.addresses]

    @cached_property
    def uplink(self) -> str | None:
        default = self._routes.get("0.0.0.0/0") or self._routes.get("::/0")
        return default.link if default else None

    @cached_property
    def _routes(self) -> dict[str, Route]:
        """By destination, the route with the lowest metric."""
        ranked = sorted(self.seen.routes or (), key=lambda route: route.metric)
        return {route.destination: route for route in reversed(ranked)}

    def route_to(self, address: Address) -> Route | None:
        networks = (str(ip_network((address, length), strict=False)) for length in range(address.max_prefixlen, -1, -1))
        return next(filter(None, map(self._routes.get, networks)), None)

    @cached_property
    def kubelet(self) -> KubeletConfig:
        """The configuration of the kubelet that runs, or else of its next start."""
        found = cast(KubeletSurvey, self.survey.kubelet)
        start = found.running or found.next
        return KubeletConfig.read(start, is_running=bool(found.running)) if start else KubeletConfig()

    def where_to_set(self, key: str) -> tuple[str, str]:
        """The place in which to change a setting of the kubelet's, and the advice that makes the change last."""
        named = self.kubelet.value(key)
        persistent = self.kubelet.persistent_location(key, named and named.origin)
        return named.origin if named and named.origin.startswith("/") else persistent.place, persistent.advice

    @property
    def network_installer(self) -> Installer | None:
        """The installer that runs the network's provider in its own process, so that the provider has no pod."""
        return about(self.daemons.built_in_networks.get(self.runtime.conf_dir))

    def restart_provider(self, title: str = "the provider") -> str:
        """How to restart the provider's agent on this node, as a clause in lower case."""
        if installer := self.network_installer:
            restart = self.kubelet.persistent_location("podCIDR").restart
            return f"run `{restart}`, since {installer.title} runs {title} in its own process"
        return f"restart {title}'s pod on this node"

    @property
    def restart_runtime(self) -> str:
        unit = self.live and self.live.runtime.unit
        if name := unit.name.removesuffix(".service") if unit else self.runtime.kind.unit:
            return join("systemctl", "restart", name)
        # A distribution's runtime runs under the unit of its kubelet.
        return self.kubelet.persistent_location("containerRuntimeEndpoint").restart
