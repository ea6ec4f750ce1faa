"""A node as one survey saw it: its daemons, its pods, and the ways that their packets take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple, cast

from ...module_utils._facts.host.daemons import DaemonState, Kubelet
from ...module_utils._facts.host.firewall import Table
from ...module_utils._facts.host.health import SandboxedPod
from ...module_utils._facts.host.links import Link, Tunnel
from ...module_utils._facts.host.logins import Credential, Server
from ...module_utils._facts.host.logs import Complaint
from ...module_utils._facts.host.routes import Route
from ...module_utils._facts.kubelet.survey import KubeletSurvey
from ...module_utils._facts.traffic.survey import TrafficSurvey
from ...module_utils._node.launch import Flag
from .._core.commands import join, quote
from .._core.findings import Severity
from .._model.description import Subnet, lies_in
from .._model.installers import about
from .._model.installers.model import Installer
from .._model.kubelet.configuration import KubeletConfig
from .._model.network.loading import Address, PodLink
from .._model.network.node_network import NodeNetwork
from .._model.providers import PROVIDERS
from .._model.providers.base import Provider

STARTING_SECONDS = 15
KUBELET_PORT = 10250
PODS_LINKS = ("veth", "cali", "lxc", "eni")
"""Other names in a plugin's result may stand for no link."""
BIRD = 12
_NARROWEST_DEFAULT = 8
"""A pod's route with a shorter prefix stands for everything, and not for the pod network."""


def sample_link(pattern: str) -> str:
    """A name that such a pod's link may have."""
    return pattern.replace("*", "1a2b3c4d")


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
    def paths(self) -> Paths:
        return Paths(self)

    @property
    def traffic(self) -> TrafficSurvey:
        return self.survey.traffic or TrafficSurvey()

    @property
    def firewall(self) -> list[Table]:
        return self.live.firewall if self.live else []

    @property
    def kubelet_complaints(self) -> list[Complaint]:
        return self.live.kubelet.complaints if self.live else []

    @property
    def routed_link(self) -> PodLink | None:
        """The pods' link, if the node is their gateway."""
        return self.link if self.link and self.link.is_routed else None

    @property
    def present_or_chosen(self) -> list[Provider]:
        """The providers of the node's network, and those that the manifests name."""
        return [PROVIDERS[name] for name in sorted({*self.providers, *self.chosen})]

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

    def kubelet_flag(self, name: str) -> Flag | None:
        return next((flag for flag in reversed(self.kubelet.launch.flags) if flag.name == name), None)

    @property
    def kubelet_credential(self) -> Credential | None:
        return self.seen.logins.kubelet.credential if self.seen.logins.kubelet else None

    @property
    def api_server(self) -> Server | None:
        """The server in the kubelet's kubeconfig."""
        return self.seen.logins.kubelet.server if self.seen.logins.kubelet else None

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


class PodSide(NamedTuple):
    """Where the node's pods of one family come from."""

    link: str
    """The bridge, or a pattern for the pods' own links."""
    network: Subnet
    """The node's range, or else one pod's address."""
    is_range: bool


class Paths:
    def __init__(self, node: SurveyedNode) -> None:
        self._node = node
        self.links = node.seen.links or {}
        self.providers = [PROVIDERS[name] for name in sorted(node.providers)]

    def pod_links(self, pods: Iterable[SandboxedPod]) -> list[str]:
        """The node's ends of these pods' links, as far as they exist."""
        return [name for pod in pods for name in pod.links if name.startswith(PODS_LINKS) and name in self.links]

    def link_of(self, pod: SandboxedPod) -> str | None:
        """The link on which the node gets the pod's packets."""
        own = next(iter(self.pod_links([pod])), None)
        return own and (self.links[own].master or own)

    @cached_property
    def sides(self) -> dict[int, PodSide]:
        link = self._node.link
        found: dict[int, PodSide] = {}
        if link and link.is_routed:
            found = {each.subnet.version: PodSide(link.bridge or "veth*", each.subnet, True) for each in link.ranges}
        elif self.providers and not (link and link.bridge):
            for pod in self._node.addressed_pods:
                prefix = next((each for each in PODS_LINKS if any(name.startswith(each) for name in pod.links)), None)
                for address in map(ip_network, pod.addresses if prefix else ()):
                    found.setdefault(address.version, PodSide(f"{prefix}*", address, False))
        return found

    @property
    def meets_firewall(self) -> bool:
        """Under a provider that forwards in BPF or in a switch, pods' packets may never do so."""
        return any(side.is_range for side in self.sides.values()) or any(each.needs.forwards for each in self.providers)

    @cached_property
    def pod_networks(self) -> dict[Subnet, str]:
        """The cluster's ranges for pods, each with the place that names it."""
        settings = self._node.settings
        found = {each: told.place for told in (*settings.cluster, *settings.provider) for each in told.subnets}
        if link := self._node.routed_link:
            wider = (each for each in link.routes if any(lies_in(own.subnet, each) for own in link.ranges))
            found = {each: link.file for each in wider if each.prefixlen >= _NARROWEST_DEFAULT} | found
        return found

    def pod_network(self, inner: Subnet) -> Subnet | None:
        return next((each for each in self.pod_networks if lies_in(inner, each)), None)

    @cached_property
    def routes(self) -> list[tuple[Subnet, Route]]:
        return [(ip_network(route.destination), route) for route in self._node.seen.routes or ()]

    @cached_property
    def remote_routes(self) -> list[Route]:
        """The routes to other nodes' pods."""

        def leads_there(network: Subnet, route: Route) -> bool:
            if not route.link or not network.prefixlen or network.is_link_local:
                return False
            if self._usual(route.link):
                return True
            return bool(route.gateway and (route.protocol == BIRD or self.pod_network(network)))

        return [route for network, route in self.routes if leads_there(network, route)]

    @staticmethod
    @lru_cache
    def _usual(name: str) -> tuple[str, int | None] | None:
        """The kind and the default port of a provider's tunnel. Canal has Flannel's without Flannel's plugin."""
        known = (each for provider in PROVIDERS.values() for each in provider.tunnels.items())
        return next((usual for pattern, usual in known if fnmatchcase(name, pattern)), None)

    @cached_property
    def routed(self) -> set[str]:
        return {route.link for route in self.remote_routes if route.link}

    @cached_property
    def tunnels(self) -> dict[str, tuple[Link, Tunnel]]:
        """The tunnels between nodes that are up. What a link does not tell is taken from its provider's defaults."""
        return {name: (link, tunnel) for name, link, tunnel in self._tunnels() if link.is_up}

    def _tunnels(self) -> Iterator[tuple[str, Link, Tunnel]]:
        unseen = Link(True, False, None, [], True)
        for name, link in (dict.fromkeys(sorted(self.routed), unseen) | self.links).items():
            usual, own = self._usual(name), link.tunnel
            if (usual and (own or not link.kind)) or (own and (name in self.routed or own.is_external)):
                kind, port = usual or ("", None)
                own = own or Tunnel(port, None, [])
                # Only IPIP's routes name the other nodes themselves.
                gateways = [each.gateway for each in self.remote_routes if each.link == name and each.gateway]
                peers = own.peers or (gateways if (link.kind or kind) == "ipip" else [])
                tunnel = replace(own, port=own.port or port, link=own.link or self._node.uplink, peers=peers)
                yield name, replace(link, kind=link.kind or kind), tunnel

    @cached_property
    def peers(self) -> dict[str, str | None]:
        """The other nodes' addresses, each with the link on which its packets arrive."""
        direct = (route for route in self.remote_routes if route.link not in self.tunnels)
        found = {route.gateway: route.link for route in direct if route.gateway}
        found |= {peer: tunnel.link for _link, tunnel in self.tunnels.values() for peer in tunnel.peers}
        return {peer: link for peer, link in found.items() if not self.holds(peer)}

    def holds(self, address: str) -> list[str]:
        """The links that have this address."""
        return self._holders.get(address, [])

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, link in self.links.items():
            for address in link.addresses:
                found.setdefault(address.partition("/")[0], []).append(name)
        return found

    @cached_property
    def uplinks(self) -> list[str]:
        """The links to the node's own networks."""
        defaults = (route.link for network, route in self.routes if not network.prefixlen)
        return list(dict.fromkeys(filter(None, (*defaults, *(each.link for _link, each in self.tunnels.values())))))

    @cached_property
    def families(self) -> set[int]:
        """The address families that the node's pods get."""
        link = self._node.link
        running: set[int] = {
            ip_address(address).version for pod in self._node.addressed_pods for address in pod.addresses
        }
        if link and link.ranges:
            return {each.subnet.version for each in link.ranges}
        return running or {each.version for each in self.pod_networks}

    @cached_property
    def has_service_rules(self) -> bool:
        """Whether kube-proxy serves this node's Services through the firewall."""
        return any(each.name.endswith(" kube-proxy") or "KUBE-FORWARD" in each.chains for each in self._node.firewall)
