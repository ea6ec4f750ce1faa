"""Choose the trials that a node can make with no other host. They go only to what the node or its pods name."""

from __future__ import annotations

import contextlib
import ipaddress
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict

from ..._node.root import Root
from ..host import ruleset, settings
from ..host.commands import Gaps
from ..host.health import HealthSurvey
from ..host.ruleset import Ruleset
from ..kubelet.launches import KubeletCommands
from ..runtime import cri
from ..runtime.survey import RuntimeReader
from . import pods, proxy
from .proxy import Proxy, Service
from .send import own_addresses, send
from .trials import PodNetwork, Probe, Trial, family_of, to_pod, wildcards

MOST_SENDERS = 3
_MOST_LOOKED_AT = 12
MOST_HOST_PORTS = 200
_DNS_PORT = 53
_OF_THE_PROXY, _IPVS_LINK = (" nat", " kube-proxy"), "/sys/class/net/kube-ipvs0"


class Request(TypedDict):
    plan: bool
    send: bool
    """Without it, the trials come back untried, for a later call that sends them with those to other nodes."""
    replacement_signs: list[str]


@dataclass
class TrafficSurvey:
    settings: dict[str, str] = field(default_factory=dict)
    proxy: Proxy | None = None
    senders: list[PodNetwork] = field(default_factory=list)
    """The pods that send, and that other nodes send to."""
    trials: list[Trial] = field(default_factory=list)
    is_sent: bool = False
    has_dns: bool = False
    dns_services: dict[str, str] = field(default_factory=dict)
    """By address, the names of the Services that have DNS's port."""
    wildcards: dict[str, bool] = field(default_factory=dict)
    """For each of the node's search domains that got an answer, whether any name under it resolves."""
    gap: str | None = None
    """Why some trials could not be chosen."""


class _Pods:
    """The running pods that have a network of their own. Each is looked at only when a trial needs it."""

    def __init__(self, health: HealthSurvey, sandboxes: Sequence[cri.Sandbox], tables: dict[str, str] | None) -> None:
        self.health = health
        self._seen = {pod.sandbox: pod for pod in health.pods or () if pod.addresses}
        self._processes = pods.processes_by_pod()
        self._has_nft = health.kernel.modules["nf_tables"] != "loadable"
        self._filtering = None if tables is None else ruleset.filtering(tables)
        self._networks: dict[str, PodNetwork | None] = {}
        self.sandboxes = pods.preferred([each for each in sandboxes if each.id in self._seen])
        self.processes = [self._processes[each.uid] for each in self.sandboxes if each.uid in self._processes]
        self.by_address = {address: each for each in self.sandboxes for address in self._seen[each.id].addresses}

    def network(self, sandbox: cri.Sandbox) -> PodNetwork | None:
        if sandbox.id not in self._networks:
            seen, processes = self._seen[sandbox.id], self._processes.get(sandbox.uid, ())
            self._networks[sandbox.id] = pod = pods.network_of(sandbox, seen.addresses, processes, self._has_nft)
            if pod:
                # The first of its links may be the bridge that all pods share.
                names = [*seen.addresses, *seen.links[-1:]]
                is_named = self._filtering is None or ruleset.may_single_out(self._filtering, names)
                pod.may_have_policy = pod.has_own_rules or is_named
        return self._networks[sandbox.id]

    def tcp_host_ports(self) -> list[tuple[cri.Sandbox, cri.HostPort]]:
        every = ((sandbox, port) for sandbox in self.sandboxes for port in self._seen[sandbox.id].host_ports)
        return [(sandbox, port) for sandbox, port in every if port.protocol == "tcp" and port.port > 0]

    def senders(self) -> list[PodNetwork]:
        """Pods of different workloads, so that one workload's policy or sidecar cannot hide the rest."""
        chosen: dict[str, PodNetwork] = {}
        for pod in filter(None, map(self.network, self.sandboxes[:_MOST_LOOKED_AT])):
            chosen.setdefault(pod.workload, pod)
        return sorted(chosen.values(), key=lambda pod: (pod.has_own_rules, pod.may_have_policy))[:MOST_SENDERS]


def _within_the_node(senders: Sequence[PodNetwork]) -> Iterator[Trial]:
    for receiver in senders:
        for address in receiver.addresses:
            yield Trial("own-pods", receiver.name, to_pod(None, receiver, address), receiver=receiver)
    for sender, receiver in itertools.permutations(senders, 2):
        for address in filter(sender.address_like, receiver.addresses):
            yield Trial("own-pods", receiver.name, to_pod(sender, receiver, address), receiver=receiver)


def _from_each(senders: Sequence[PodNetwork], model: Trial) -> Iterator[Trial]:
    """The usual control is the same probe from the node's own network, to which no pod's policy applies."""
    for sender in (each for each in senders if each.address_like(model.probe.address)):
        control = replace(model.control, sender=sender) if model.control else replace(model.probe)
        yield Trial(model.kind, model.target, replace(model.probe, sender=sender), control)


def _to_own_services(own: _Pods, senders: Sequence[PodNetwork], services: Sequence[Service]) -> Iterator[Trial]:
    """Only a Service with a single backend is sure to lead to this node. One for each family is enough."""
    local = [each for each in services if len(each.backends) == 1 and each.backends[0][0] in own.by_address]
    local.sort(key=lambda each: own.sandboxes.index(own.by_address[each.backends[0][0]]))
    chosen: dict[int, tuple[Service, PodNetwork]] = {}
    for service in local[:_MOST_LOOKED_AT]:
        address, port = service.backends[0]
        backend, best = own.network(own.by_address[address]), chosen.get(family_of(address))
        if (
            backend
            and port in backend.ports[address]
            and (not best or best[1].may_have_policy > backend.may_have_policy)
        ):
            chosen[family_of(address)] = service, backend
    for service, backend in chosen.values():
        address, port = service.backends[0]
        for sender in [backend, *(each for each in senders if each is not backend and each.address_like(address))]:
            probe, direct = Probe("tcp", service.address, service.port, sender), Probe("tcp", address, port, sender)
            yield Trial("hairpin" if sender is backend else "local-service", service.name, probe, direct, backend)


def _to_host_ports(own: _Pods, host_ports: Sequence[tuple[cri.Sandbox, cri.HostPort]]) -> Iterator[Trial]:
    for sandbox, mapping in host_ports:
        pod, port = own.network(sandbox), mapping.container_port
        for address in pod.addresses if pod else ():
            named = mapping.address if mapping.address not in ("", "0.0.0.0", "::") else None
            place = named or _node_address(address)
            if pod and place and family_of(place) == family_of(address) and port in pod.ports[address]:
                probe, direct = Probe("tcp", place, mapping.port), Probe("tcp", address, port)
                yield Trial("host-port", pod.name, probe, direct, pod)


def _node_address(like: str) -> str | None:
    """The node's first address of that family. Links that exist at boot come before those of the pod network."""
    candidates = (ipaddress.ip_address(each) for each in own_addresses() if family_of(each) == family_of(like))
    return next((str(each) for each in candidates if not (each.is_loopback or each.is_link_local)), None)


def _outside_nameservers(health: HealthSurvey, inside: Sequence[str]) -> list[str]:
    named = (each for file in (health.resolv_conf, health.upstream) if file for each in file.nameservers or ())
    servers = [
        each for each in dict.fromkeys(named) if pods.is_address(each) and each not in (*inside, *own_addresses())
    ]
    return [each for each in servers if not ipaddress.ip_address(each).is_loopback][:2]


def _dns_of(launches: KubeletCommands, own: _Pods) -> tuple[str, str] | None:
    """What a new pod is given, or else what the running ones were."""
    address, domain = (launches.setting(name) for name in ("clusterDNS", "clusterDomain"))
    first = address.text.partition(",")[0] if address else ""
    return (first, domain.text if domain else "") if pods.is_address(first) else pods.cluster_dns(own.processes)


def _from_ipvs() -> list[Service]:
    with contextlib.suppress(OSError), open("/proc/net/ip_vs") as table:
        return list(proxy.ipvs_services(table.read()))
    return []


def _plan(found: TrafficSurvey, own: _Pods, launches: KubeletCommands, services: list[Service]) -> None:
    found.senders = senders = own.senders()
    models, dns = [], _dns_of(launches, own)
    if api := pods.api_service(own.processes):
        models.append(Trial("services", "default/kubernetes", Probe("tcp", *api)))
    if dns:
        query = f"kubernetes.default.svc.{dns[1]}" if dns[1] else ""
        over_udp, over_tcp = Probe("dns", dns[0], _DNS_PORT, query=query), Probe("tcp", dns[0], _DNS_PORT)
        models.append(Trial("dns", "the cluster's DNS", over_udp))
        models.append(Trial("dns-tcp", "the cluster's DNS", over_tcp, over_udp))
        if own.health.resolv_conf:
            found.wildcards = wildcards(own.health.resolv_conf.search, (dns[0], _DNS_PORT))
    inside = [*(dns[:1] if dns else ()), *(each.address for each in services)]
    for address in _outside_nameservers(own.health, inside):
        models.append(Trial("egress", "the node's nameserver", Probe("dns", address, _DNS_PORT)))
    host_ports = own.tcp_host_ports()
    found.has_dns, found.gap = bool(dns), own.health.gaps.get("host-ports")
    if len(host_ports) > MOST_HOST_PORTS:
        found.gap = f"only {MOST_HOST_PORTS} of its {len(host_ports)} hostPorts were tried"
    found.trials = [
        *_within_the_node(senders),
        *(trial for model in models for trial in _from_each(senders, model)),
        *_to_own_services(own, senders, services),
        *_to_host_ports(own, host_ports[:MOST_HOST_PORTS]),
    ]


def survey(
    root: Root, launches: KubeletCommands, health: HealthSurvey, ruleset: Ruleset, look: RuntimeReader, request: Request
) -> TrafficSurvey:
    found = TrafficSurvey()
    if not (health.live and health.live.is_root and (launches.is_running or health.pods)):
        return found
    gaps = Gaps()
    tables = ruleset.texts(gaps)
    of_rules = [
        each for name, text in tables.items() if name.endswith(_OF_THE_PROXY) for each in proxy.tcp_services(text)
    ]
    services = [*of_rules, *_from_ipvs()]
    found.dns_services = {each.address: each.name for each in services if each.port == _DNS_PORT}
    found.settings = settings.survey(health, tables)
    found.proxy = proxy.state(root, bool(of_rules) or os.path.exists(_IPVS_LINK), request["replacement_signs"])
    if request["plan"] and look.socket and any(pod.addresses for pod in health.pods or ()):
        planning = Gaps()
        with planning.noting("pods"):
            sandboxes = cri.sandboxes(look.socket, planning) or ()
            own = _Pods(health, sandboxes, tables if ruleset.is_complete and not gaps.found else None)
            _plan(found, own, launches, services)
        found.gap = planning.found.get("pods", found.gap)
        if request["send"]:
            send(found.trials)
            found.is_sent = True
    return found
