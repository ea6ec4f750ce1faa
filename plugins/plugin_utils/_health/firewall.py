"""Checks that the node's firewall lets through what pods and other nodes send."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, collapse_addresses, ip_address, ip_interface, ip_network
from typing import NamedTuple

from ...module_utils._facts.host.firewall import Table
from ...module_utils._facts.host.machine import BGP
from .._core.findings import Code, Finding, Severity, Symptom
from .._model.description import Subnet, lies_in
from .._model.providers import PROVIDERS
from .._model.providers.base import Provider
from . import codes
from .checks import Evidence, Setting, decides
from .cluster_services import LOCALHOST
from .node import KUBELET_PORT, PodSide, SurveyedNode, sample_link
from .packets import DEEPEST, Drop, Opening, Packet, TooDeep, drops, fix_for, port_title, title

_MOST_SOURCES = 8
_USUAL_POD_PREFIX = 16
_API_SERVER = 6443


def _applies(node: SurveyedNode) -> bool:
    return bool(node.live and (node.paths.sides or node.paths.tunnels))


_EVIDENCE: tuple[Evidence, ...] = ("live", "network", "links", "routes", "firewall", "ports")


# Once the tunnel is there, this check answers for what was only foreseen.
@decides(dict.fromkeys((codes.FIREWALL_DROPS, codes.FIREWALL_CLOSED), _EVIDENCE), applies=_applies)
def check_firewall(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    ports, sides = list(_ports(node)), node.paths.sides.values()
    for table in node.firewall:
        try:
            for side in (each for each in sides if table.family in (None, each.network.version)):
                yield from _forwarded(node, table, side)
                yield from _to_own_api_server(node, table, side)
            for port in ports:
                yield from _from_other_nodes(node, table, port)
        except TooDeep:
            finding = _too_deep(table, codes.FIREWALL_DROPS)
            yield finding.incomplete() if node.is_running else finding


def _too_deep(table: Table, hidden: Code) -> Finding:
    message = f"The firewall could not be judged: chains of {title(table)} nest more than {DEEPEST} deep"
    return codes.UNCHECKED("firewall", message, "Nest them less deeply.").hiding(hidden)


class _Port(NamedTuple):
    """What other nodes send to this one."""

    protocol: str
    number: int | None
    link: str | None
    peers: Sequence[str]
    purpose: str
    carries_pods: bool = True
    is_certain: bool = True
    """The node shows that other nodes send there."""


def _api_port(node: SurveyedNode) -> int:
    """A kubelet beside an API server may go through a load balancer, so its port counts only after the usual one."""
    server = None if _API_SERVER in node.seen.machine.exposed else node.api_server
    is_local = server and (server.host in LOCALHOST or node.paths.holds(server.host))
    return server.port if server and is_local else _API_SERVER


def _ports(node: SurveyedNode) -> Iterator[_Port]:
    paths, listening = node.paths, node.seen.machine.exposed
    for name, (link, tunnel) in paths.tunnels.items():
        if tunnel.port or link.kind == "ipip":
            protocol, purpose = "udp" if tunnel.port else "ipip", f"other nodes send to {name}"
            yield _Port(protocol, tunnel.port, tunnel.link, tunnel.peers, purpose, is_certain=name in paths.routed)
    peers, arrival = list(paths.peers), next(iter(paths.peers.values()), node.uplink)
    if BGP in listening:
        # Either end may open a session, so one closed port does no harm.
        yield _Port("tcp", BGP, arrival, peers, "other nodes exchange pods' routes over BGP", is_certain=False)
    uses = {KUBELET_PORT: "the control plane fetches logs and runs exec"}
    uses[_api_port(node)] = "other nodes reach the API server"
    for number in (each for each in uses if each in listening and peers):
        yield _Port("tcp", number, arrival, peers, uses[number], carries_pods=False)


def _from_other_nodes(node: SurveyedNode, table: Table, port: _Port) -> Iterator[Finding]:
    version = ip_address(port.peers[0]).version if port.peers else 4
    if table.family not in (None, version):
        return
    peers = [each for each in port.peers if ip_address(each).version == version]
    sent = {"in": port.link, "protocol": port.protocol, "port": str(port.number or 0), "state": "new", "mark": "0"}
    sources = _node_networks(node, port.link, peers) if port.link else []
    # Trusting the pods' range, or any other, must not pass for opening the port to the nodes.
    senders = [next((peer for peer in peers if ip_address(peer) in each), None) for each in sources]
    # Any one node may be the only one that needs a port of the control plane's.
    senders = senders if port.carries_pods else [*peers]
    packets = [sent | {"source": sender, "family": f"ipv{version}"} for sender in senders or peers[:1] or [None]]
    if not port.carries_pods and not all(drops(table, "INPUT", packet) for packet in packets):
        return
    dropped = ((packet, drop) for packet in packets if (drop := drops(table, "INPUT", packet)))
    if not (first := next(dropped, None)):
        return
    packet, drop = first
    what = port_title(port.protocol, port.number)
    message = f"The chain {drop.chain} of {title(table)} drops {what}, on which {port.purpose}"
    fix = "Open it to the other nodes' addresses only."
    if port.link and sources:
        openings = [Opening(port.link, source, port.protocol, port.number) for source in sources]
        fix = f"{fix_for(table, drop, packet, openings)} A node at another address needs the same rule."
    subject = f"{port.protocol}/{port.number}" if port.number else port.protocol
    finding = _finding(subject, message, fix, node.for_network if port.carries_pods else "warning", table)
    expect = finding.predicting if port.is_certain else finding.suspecting
    yield expect(Symptom.PODS_UNREACHABLE) if port.carries_pods else finding


def _node_networks(node: SurveyedNode, name: str, peers: Sequence[str]) -> Sequence[Subnet]:
    """A public link's own network holds strangers too, so there each peer is named."""
    link = node.paths.links.get(name)
    held = (ip_interface(address).network for address in (link.addresses if link else ()))
    private = [each for each in held if not (each.is_global or each.is_link_local) and each.num_addresses > 1]
    if not peers:
        return [each for each in private if each.version == 4][:1]
    own = {next((each for each in private if lies_in(peer, each)), peer) for peer in map(ip_network, peers)}
    narrow = [each for each in own if isinstance(each, IPv4Network)]
    sources: list[Subnet] = [*collapse_addresses(narrow)] or sorted(own, key=str)
    return sources if len(sources) <= _MOST_SOURCES else _private_cover(narrow)


def _private_cover(networks: Sequence[Subnet]) -> list[Subnet]:
    """The smallest network that holds them all, unless it reaches beyond the private IPv4 ranges."""
    if not networks or networks[0].version == 6:
        return []
    first, last = min(int(each[0]) for each in networks), max(int(each[-1]) for each in networks)
    cover = IPv4Network((first, 32 - (first ^ last).bit_length()), strict=False)
    blocks = map(IPv4Network, ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"))
    return [cover] if any(map(cover.subnet_of, blocks)) else []


def _of_pods(side: PodSide) -> dict[str, str | None]:
    """What all packets of these pods have in common. A provider's own rules may mark them."""
    return {"protocol": "tcp", "family": f"ipv{side.network.version}", "mark": "0" if side.is_range else None}


def _expecting(node: SurveyedNode, finding: Finding, side: PodSide, symptom: Symptom) -> Finding:
    expect = finding.predicting if node.paths.meets_firewall else finding.suspecting
    return expect(symptom, family=side.network.version)


def _forwarded(node: SurveyedNode, table: Table, side: PodSide) -> Iterator[Finding]:
    paths, version = node.paths, side.network.version
    onward = (route.link for route in paths.remote_routes if ip_network(route.destination).version == version)
    inside, outside = sample_link(side.link), next(onward, node.uplink)
    sent = {"in": inside, "out": outside, "source": str(side.network), **_of_pods(side)}
    received = {"in": outside, "out": inside, "destination": str(side.network), "state": "new", **_of_pods(side)}
    certain = node.for_network if side.is_range else "warning"
    packets: list[tuple[Packet, str, Severity]] = [(received, "to", certain)]
    # That plugin lets each pod's own packets through as the pod starts.
    if table.program == "nft" or table.name != "filter" or all(use.plugin != "firewall" for __, use in node.uses):
        packets += [(sent | {"state": "established"}, "from", certain), (sent | {"state": "new"}, "from", "warning")]
    for packet, way, severity in packets:
        if drop := drops(table, "FORWARD", packet):
            how = "has the policy DROP, and no rule accepts" if drop.is_by_policy else "drops"
            pods = f"the pods in {side.network}" if side.is_range else f"the pods on {side.link}"
            message = f"The chain {drop.chain} of {title(table)} {how} packets {way} {pods}"
            subject = drop.chain if version == 4 else f"{drop.chain} (IPv6)"
            finding = _finding(subject, message, _for_pods(node, table, drop, packet, side), severity, table)
            yield _expecting(node, finding, side, Symptom.PODS_UNREACHABLE)
            return


def _to_own_api_server(node: SurveyedNode, table: Table, side: PodSide) -> Iterator[Finding]:
    """On a control-plane node, the API server's Service leads a pod to the node itself."""
    port = _api_port(node)
    if port not in node.seen.machine.exposed or side.network.version != min(node.paths.sides):
        return
    sent = {"in": sample_link(side.link), "source": str(side.network), "port": str(port)}
    packet = sent | _of_pods(side) | {"state": "new,dnat"}
    if drop := drops(table, "INPUT", packet):
        message = f"The chain {drop.chain} of {title(table)} drops what pods send to the API server on their own"
        message += f" node, at TCP port {port}"
        network = side.network if side.is_range else node.paths.pod_network(side.network)
        fix = fix_for(table, drop, packet, [Opening(side.link, network, "tcp", port)])
        finding = _finding(f"pods to tcp/{port}", message, fix, node.for_network, table)
        yield _expecting(node, finding, side, Symptom.SERVICES_FAIL)


def _for_pods(node: SurveyedNode, table: Table, drop: Drop, packet: Packet, side: PodSide) -> str:
    cluster = _pod_network(node, side)
    own = side.network if side.is_range else cluster
    if table.zones is not None:
        # firewalld tells forwarded packets apart only by where they come from.
        links = [side.link, *(() if own else node.paths.tunnels)]
        more = "" if cluster else " Trust the other nodes' pod ranges in the same way: no manifest names them."
        return fix_for(table, drop, packet, [Opening(link, cluster or own) for link in links]) + more
    fix = fix_for(table, drop, packet, [Opening(side.link, own), Opening(side.link, own, is_outgoing=True)])
    is_dockers = drop.is_by_policy and "DOCKER-USER" in table.chains
    return fix + (' If Docker set the policy, put "ip-forward-no-drop": true in daemon.json.' if is_dockers else "")


def _pod_network(node: SurveyedNode, side: PodSide) -> Subnet | None:
    """The cluster's pod network, as the manifests, the node's network or the routes to other nodes show it."""
    paths, own = node.paths, side.network
    named = next((each for each in paths.pod_networks if each != own and lies_in(own, each)), None)
    if named or not side.is_range:
        return named
    usual = own.supernet(new_prefix=min(_USUAL_POD_PREFIX, own.prefixlen))
    peers = [
        each for each, __ in paths.routes if each != own and each.prefixlen == own.prefixlen and lies_in(each, usual)
    ]
    cover = _private_cover([own, *peers]) if peers else []
    held = (ip_interface(address) for link in paths.links.values() for address in link.addresses)
    is_foreign = cover and any(address.ip in cover[0] and address.ip not in own for address in held)
    return cover[0] if cover and not is_foreign else None


def _finding(subject: str, message: str, fix: str, severity: Severity, table: Table) -> Finding:
    return codes.FIREWALL_DROPS(subject, message, fix, severity).with_variant(f"{table.program} {table.name}")


def _coming_providers(node: SurveyedNode) -> list[Provider]:
    """The providers with a tunnel, on a node whose kernel does not show that tunnel yet."""
    if node.live and (node.is_running or node.paths.tunnels):
        return []
    return [each for each in node.present_or_chosen if each.tunnels]


@decides({codes.FIREWALL_CLOSED: ("network", "firewall")}, applies=lambda node: bool(_coming_providers(node)))
def check_coming_traffic(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    tables = {title(each): each for each in node.live.firewall} if node.live else node.seen.boot_firewall
    for name, table in ((name, table) for name, table in tables.items() if table.family != 6):
        try:
            dropped = [what for provider in _coming_providers(node) for what in _coming_drops(node, table, provider)]
        except TooDeep:
            yield _too_deep(table, codes.FIREWALL_CLOSED)
            continue
        if dropped:
            message = f"The firewall ({name}) will drop {', and '.join(dict.fromkeys(dropped))}"
            yield codes.FIREWALL_CLOSED(name, message)


def _coming_drops(node: SurveyedNode, table: Table, provider: Provider) -> Iterator[str]:
    """Unless the manifests name the backend, any of the provider's tunnels may be the one in use."""
    backend, new = node.settings.backend(provider.name), {"state": "new", "family": "ipv4", "mark": "0"}
    ways = [("udp" if port else "ipip", port) for kind, port in provider.tunnels.values() if backend in (None, kind)]
    if ways and all(drops(table, "INPUT", new | {"protocol": kind, "port": str(port or 0)}) for kind, port in ways):
        yield f"{port_title(*ways[0])}, on which {provider.title}'s tunnel listens by default"
    # A provider adds its own rules to iptables, but not to another table.
    is_judged_already = node.live and node.paths.sides
    if provider.needs.forwards and table.program == "nft" and not is_judged_already and drops(table, "FORWARD", new):
        yield "the packets that other nodes send to pods"


_OF_THE_CLUSTER = ("KUBE-", *(each.chain_prefix for each in PROVIDERS.values() if each.chain_prefix))


@decides({codes.FIREWALL_SPLIT: ("live", "firewall")}, applies=_applies)
def check_backends(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    chains: dict[bool, str] = {}
    for table in node.firewall:
        if own := [name for name in table.chains if name.startswith(_OF_THE_CLUSTER)]:
            chains.setdefault(table.is_legacy, own[0])
    if len(chains) > 1:
        message = f"The cluster's rules lie in both backends of iptables: {chains[True]} in legacy,"
        message += f" and {chains[False]} in nft. A packet must pass both, and stale rules may take it"
        yield codes.FIREWALL_SPLIT("iptables", message).predicting(Symptom.SERVICES_FAIL, Symptom.PODS_UNREACHABLE)
