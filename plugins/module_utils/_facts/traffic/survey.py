"""Find the running pods' networks, and choose the trials that a node can make with no other host.

Pods are found through their processes, so under any runtime and provider. Trials go only to what the node or its pods
name.
"""

from __future__ import annotations

import contextlib
import hashlib
import ipaddress
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict

from ..._node import netlink
from ..._node.root import Root
from ..host import machine, resolver, ruleset, settings
from ..host.commands import Gaps
from ..host.health import HealthSurvey
from ..host.ruleset import Ruleset
from ..kubelet.launches import KubeletCommands
from ..runtime import cri
from ..runtime.survey import RuntimeReader
from . import proxy
from .proxy import Proxy, Service
from .send import in_network, own_addresses, send
from .trials import PodNetwork, Probe, Trial, family_of, is_address, to_pod, wildcards

MOST_SENDERS = 3
_MOST_LOOKED_AT = 12
MOST_HOST_PORTS = 200
_DNS_PORT = 53
_OF_THE_PROXY, _IPVS_LINK = (" nat", " kube-proxy"), "/sys/class/net/kube-ipvs0"
_POD_IN_CGROUP = re.compile(r"pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){4}[0-9a-f]{8})")
_OF_ONE_POD = re.compile(r"io\.kubernetes\.|.*(-hash|-generation|/pod-name|/pod-index|controller-uid|job-name)$")
_DAEMON_SET_LABEL = "pod-template-generation"
_OF_A_GUEST = re.compile(r"tap|tun\d|wg\d")
"""Links by which a pod hands its traffic to a virtual machine or a VPN."""
_IFLA_MTU = 4
_GET_CHAINS, _GET_RULES, _CHAIN_POLICY, _DROP = 0xA04, 0xA07, 5, bytes(4)
_MOST_ASKED = 10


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
        self._processes = processes_by_pod()
        self._has_nft = health.kernel.modules["nf_tables"] != "loadable"
        self._filtering = None if tables is None else ruleset.filtering(tables)
        self._networks: dict[str, PodNetwork | None] = {}
        self.sandboxes = preferred([each for each in sandboxes if each.id in self._seen])
        self.processes = [self._processes[each.uid] for each in self.sandboxes if each.uid in self._processes]
        self.by_address = {address: each for each in self.sandboxes for address in self._seen[each.id].addresses}

    def network(self, sandbox: cri.Sandbox) -> PodNetwork | None:
        if sandbox.id not in self._networks:
            seen, processes = self._seen[sandbox.id], self._processes.get(sandbox.uid, ())
            self._networks[sandbox.id] = pod = network_of(sandbox, seen.addresses, processes, self._has_nft)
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
    servers = [each for each in dict.fromkeys(named) if is_address(each) and each not in (*inside, *own_addresses())]
    return [each for each in servers if not ipaddress.ip_address(each).is_loopback][:2]


def _dns_of(launches: KubeletCommands, own: _Pods) -> tuple[str, str] | None:
    """What a new pod is given, or else what the running ones were."""
    address, domain = (launches.setting(name) for name in ("clusterDNS", "clusterDomain"))
    first = address.text.partition(",")[0] if address else ""
    return (first, domain.text if domain else "") if is_address(first) else cluster_dns(own.processes)


def _from_ipvs() -> list[Service]:
    with contextlib.suppress(OSError), open("/proc/net/ip_vs") as table:
        return list(proxy.ipvs_services(table.read()))
    return []


def _plan(found: TrafficSurvey, own: _Pods, launches: KubeletCommands, services: list[Service]) -> None:
    found.senders = senders = own.senders()
    models, dns = [], _dns_of(launches, own)
    if api := api_service(own.processes):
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


def _read(path: str) -> str:
    """A pod can put anything at a path of its own, so this follows no link, never waits, and reads little."""
    with contextlib.suppress(OSError), open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return (file.read(1 << 20) or b"").decode(errors="replace")
    return ""


def processes_by_pod() -> dict[str, list[int]]:
    """By the pod's UID, its processes, the oldest first."""
    found: dict[str, list[int]] = {}
    for process in sorted(map(int, filter(str.isdigit, os.listdir("/proc")))):
        if pod := _POD_IN_CGROUP.search(_read(f"/proc/{process}/cgroup")):
            found.setdefault(pod[1].replace("_", "-"), []).append(process)
    return found


def preferred(sandboxes: Sequence[cri.Sandbox]) -> list[cri.Sandbox]:
    """The cluster's own pods come first, then those that other nodes run too, and the oldest, which tend to last."""

    def rank(each: cri.Sandbox) -> tuple[bool, bool, float]:
        return not each.pod.startswith("kube-system/"), _DAEMON_SET_LABEL not in each.labels, each.created

    return sorted(sandboxes, key=rank)


def network_of(
    sandbox: cri.Sandbox, addresses: list[str], processes: Sequence[int], has_nft: bool
) -> PodNetwork | None:
    """None for a pod that has ended, or whose traffic is not its own kernel network's, as in a virtual machine."""
    labels = sorted(pair for pair in sandbox.labels.items() if not _OF_ONE_POD.match(pair[0]))
    workload = hashlib.sha256(repr((sandbox.pod.partition("/")[0], labels)).encode()).hexdigest()[:12]
    for process in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            namespace = os.stat(f"/proc/{process}/ns/net").st_ino
            if namespace != os.stat("/proc/self/ns/net").st_ino:
                pod = PodNetwork(sandbox.pod, workload, process, namespace, addresses, 0)
                return in_network(pod, lambda: _looked_at(pod, has_nft))  # noqa: B023
    return None


def _looked_at(pod: PodNetwork, has_nft: bool) -> PodNetwork | None:
    """It runs inside the pod's network."""
    links = netlink.links()
    holders = [index for index, held in netlink.addresses().items() if f" {pod.addresses[0]}/" in f" {' '.join(held)}"]
    if not holders or any(_OF_A_GUEST.match(name) for name, __ in links.values()):
        return None
    __, attributes = links[holders[0]]
    pod.mtu = netlink.number(attributes[_IFLA_MTU])
    listening = list(machine.tcp_sockets("/proc/thread-self/net", only_listening=True))
    for own in pod.addresses:
        wildcards = ("::", "0.0.0.0") if family_of(own) == 4 else ("::",)
        # A port that is bound in the address's own family is sure to answer there.
        bound = sorted((each.address == "::", each.port) for each in listening if each.address in (own, *wildcards))
        pod.ports[own] = list(dict.fromkeys(port for _is_unsure, port in bound))
    pod.has_own_rules = any(_read(f"/proc/thread-self/net/{name}_tables_names") for name in ("ip", "ip6"))
    with contextlib.suppress(OSError):
        pod.has_own_rules |= has_nft and _has_nft_rules()
    return pod


def _has_nft_rules() -> bool:
    """Tables outlive their rules, and empty ones do nothing unless a chain's policy drops."""
    chains, rules = (netlink.dump(netlink.NETFILTER, kind, bytes(4)) for kind in (_GET_CHAINS, _GET_RULES))
    return any(values.get(_CHAIN_POLICY) == _DROP for _head, values in chains) or any(rules)


def _commonest(told: Iterator[tuple[str, str]]) -> tuple[str, str] | None:
    """One pod may have been given something else than the others."""
    counted = Counter(each for each in told if is_address(each[0]))
    return counted.most_common(1)[0][0] if counted else None


def api_service(processes: Sequence[Sequence[int]]) -> tuple[str, int] | None:
    """The address and port that the kubelet puts into each container's environment."""

    def told() -> Iterator[tuple[str, str]]:
        for of_pod in processes[:_MOST_ASKED]:
            for process in of_pod[:3]:
                text = "\0" + _read(f"/proc/{process}/environ")
                if found := re.search(r"\0KUBERNETES_PORT=tcp://\[?([0-9a-f.:]+?)\]?:(\d{1,4})\0", text):
                    yield found[1], found[2]
                    break

    service = _commonest(told())
    return (service[0], int(service[1])) if service else None


def cluster_dns(processes: Sequence[Sequence[int]]) -> tuple[str, str] | None:
    """The first nameserver and the cluster's domain, from the resolv.conf of pods that use the cluster's DNS."""
    texts = (_read(f"/proc/{of_pod[-1]}/root/etc/resolv.conf") for of_pod in processes[:_MOST_ASKED])
    pairs = (
        (resolver.nameservers(text), re.search(r"(?m)^search .* svc\.([a-z0-9.-]{1,200})(?: |$)", text))
        for text in texts
    )
    return _commonest((servers[0], domain[1]) for servers, domain in pairs if servers and domain)
