"""Findings from traffic that was really sent. They stand whether or not a check knows the cause."""

from __future__ import annotations

from ..._core.findings import Code, Symptom

_OF_ALL_TRAFFIC = {
    Symptom.WRONG_NETWORK,
    Symptom.KERNEL_UNFIT,
    Symptom.WRONG_POD_ADDRESSES,
    Symptom.POD_LINKS_BROKEN,
    Symptom.OWN_PODS_UNREACHABLE,
}
_PAST_THE_NODE = {*_OF_ALL_TRAFFIC, Symptom.PODS_UNREACHABLE}
_THROUGH_A_SERVICE = {*_PAST_THE_NODE, Symptom.SERVICES_FAIL}


def _code(name: str, meaning: str, fix: str, symptom: Symptom, follows: set[Symptom]) -> Code:
    return Code(name, "error", meaning, fix, {symptom}, {symptom, *follows}, is_only_a_symptom=True)


OWN_PODS = _code(
    "traffic-own-pods",
    "The node, or one of its pods, does not reach another pod on the same node.",
    "Check the pods' links and bridge, the node's routes to them, and its firewall.",
    Symptom.OWN_PODS_UNREACHABLE,
    _OF_ALL_TRAFFIC,
)
OTHER_NODES = _code(
    "traffic-other-nodes",
    "The node's pods and those of other nodes do not reach each other.",
    "Check the provider's agent, the routes or the tunnel to other nodes, and the firewalls on and between them.",
    Symptom.PODS_UNREACHABLE,
    _OF_ALL_TRAFFIC,
)
FULL_SIZE = _code(
    "traffic-full-size",
    "Small packets get through between nodes, and those of the pods' full MTU do not, so large transfers hang.",
    "Give the pods an MTU that every link on the way carries, with the tunnel's header added.",
    Symptom.LARGE_PACKETS_LOST,
    _PAST_THE_NODE,
)
UDP = _code(
    "traffic-udp",
    "UDP between the node's pods and those of other nodes is lost. A warning if that is so on every node.",
    "Check what drops UDP in the node's firewall, and in the firewalls between the nodes.",
    Symptom.UDP_LOST,
    _PAST_THE_NODE,
)
SERVICES = _code(
    "traffic-services",
    "The node's pods do not reach the API server's Service.",
    "Check the node's Service proxy and its log, and the firewalls on the way to the API server.",
    Symptom.SERVICES_FAIL,
    _PAST_THE_NODE,
)
LOCAL_SERVICE = _code(
    "traffic-local-service",
    "A pod does not reach a Service whose backend is on its own node, though it reaches the backend.",
    "Check that packets between the node's pods pass the Service proxy's rules in both directions.",
    Symptom.LOCAL_SERVICES_FAIL,
    _THROUGH_A_SERVICE,
)
HAIRPIN = _code(
    "traffic-hairpin",
    "A pod does not reach itself through its own Service.",
    "Check that the pod's link may send a packet back where it came from, and that the Service proxy masquerades it.",
    Symptom.HAIRPIN_FAILS,
    {*_THROUGH_A_SERVICE, Symptom.LOCAL_SERVICES_FAIL},
)
DNS = _code(
    "traffic-dns",
    "The DNS address that pods are given does not resolve a Service's name.",
    "Check the kubelet's clusterDNS, the cluster's DNS pods and their Service, and what drops UDP on the way.",
    Symptom.DNS_FAILS,
    {*_THROUGH_A_SERVICE, Symptom.LOCAL_SERVICES_FAIL},
)
DNS_TCP = _code(
    "traffic-dns-tcp",
    "The cluster's DNS answers over UDP and not over TCP, which long answers need. A warning if so on every node.",
    "Check that the DNS Service has TCP port 53, and what drops that port on the way.",
    Symptom.LONG_DNS_ANSWERS_FAIL,
    {*_THROUGH_A_SERVICE, Symptom.LOCAL_SERVICES_FAIL, Symptom.DNS_FAILS},
)
EGRESS = _code(
    "traffic-egress",
    "The node reaches its own nameserver, and its pods do not. A warning if that is so on every node.",
    "Check the rule that masquerades what pods send out of the cluster, and the node's firewall.",
    Symptom.EGRESS_FAILS,
    _PAST_THE_NODE,
)
HOST_PORT = _code(
    "traffic-host-port",
    "A running pod answers at its own address, and not at its hostPort.",
    "Check the node's NAT rules. They are written only when a pod starts, so delete a pod that has lost them.",
    Symptom.HOST_PORTS_FAIL,
    {*_PAST_THE_NODE, Symptom.HOST_PORTS_IGNORED},
)
REMOTE_HOST_PORT = _code(
    "traffic-remote-host-port",
    "A running pod's hostPort answers its own node, and no other. A warning unless the same port of another node does.",
    "Check the node's PREROUTING and FORWARD chains, and the firewalls between the nodes.",
    Symptom.REMOTE_HOST_PORTS_FAIL,
    {*_PAST_THE_NODE, Symptom.HOST_PORTS_FAIL},
)
