"""The bridge and the routes that lead to pods, new and running."""

from __future__ import annotations

import ipaddress
import shlex
from collections.abc import Iterator, Mapping

from ....module_utils._health.pods import Pod
from ....module_utils._host.links import Link, Route
from ..._core.findings import Finding
from ..._network.pod_link import Address, PodLink, Range
from ..._steps.fleet import some
from .. import codes
from ..node import Node
from .addresses import pools

_PODS_LINKS = ("veth", "cali", "lxc", "eni")
"""Other names in a plugin's result may stand for no link."""


def check(node: Node) -> Iterator[Finding]:
    links, link = node.seen.links, node.link
    if links is None:
        return
    if link and link.bridge:
        yield from _bridge(node, link, link.bridge, links.get(link.bridge))
    yield from _running_pods(node, links)


def _bridge(node: Node, link: PodLink, name: str, bridge: Link | None) -> Iterator[Finding]:
    """The plugin makes one that is absent, and takes over no other link and no other address."""
    quoted = shlex.quote(name)
    if bridge and not bridge.is_bridge:
        fix = f"If nothing else uses it, run `ip link delete {quoted}`. Otherwise name another bridge in {link.file}."
        message = f"The network's bridge is to be {name}, which is the name of a link that is no bridge"
        yield codes.LINK_CONFLICT(name, message, fix, node.for_network)
    elif link.is_routed and bridge and (clash := _other_address(link, bridge)):
        message = f"The bridge {name} holds {clash[0]}, but {link.file} gives it {clash[1]}, so bridge refuses each pod"
        fix = f"Run `ip link delete {quoted}`, and delete the pods that were on it. The next pod makes it anew."
        yield codes.LINK_CONFLICT(name, message, fix, node.for_network)
    elif link.is_routed and node.seen.routes is not None:
        for pool in pools(node):
            if (address := pool.upcoming) and address.version == 4:
                own = next(each for each in pool.ranges if address in each)
                yield from _route(node, own, address, name, bridge)


def _gateway(own: Range) -> str:
    return f"{own.gateway}/{own.subnet.prefixlen}"


def _other_address(link: PodLink, bridge: Link) -> tuple[str, str] | None:
    """As the plugin looks: it stops at its own address, and minds another of IPv6 only if that overlaps."""
    for range_set in () if link.forces_address else link.range_sets:
        for held in map(ipaddress.ip_interface, bridge.addresses):
            own = range_set[0]
            if str(held) in map(_gateway, range_set):
                break
            if held.version == own.subnet.version and (held.version == 4 or held.ip in own.subnet):
                return str(held), _gateway(own)
    return None


def _taken(routes: list[Route], address: Address) -> Route | None:
    matching = (route for route in routes if address in ipaddress.ip_network(route.destination))
    return min(matching, key=lambda route: (-int(route.destination.partition("/")[2]), route.metric), default=None)


def _route(node: Node, own: Range, address: Address, name: str, bridge: Link | None) -> Iterator[Finding]:
    has_its_address = bridge and bridge.is_up and _gateway(own) in bridge.addresses
    coming = [] if has_its_address else [Route(str(own.subnet), name, 0)]
    route = _taken([*(node.seen.routes or ()), *coming], address)
    if route and route.link == name:
        return
    if route and ipaddress.ip_network(route.destination).prefixlen >= own.subnet.prefixlen:
        way = f"leads to {route.link}" if route.link else "drops them"
        message = f"Pods get addresses from {own.subnet}, but the route {route.destination} {way}, and not to {name}"
        device = f" dev {shlex.quote(route.link)}" if route.link else ""
        fix = f"Run `ip route delete {route.destination}{device}`, and take that route or address out of what made it."
    else:
        message = f"The route to {own.subnet} through {name} is gone, and bridge does not make it again"
        fix = f"Run `ip route replace {own.subnet} dev {shlex.quote(name)}`, and find what removed it."
    yield codes.LINK_CONFLICT(str(own.subnet), message, fix, node.for_network)


def _running_pods(node: Node, links: Mapping[str, Link]) -> Iterator[Finding]:
    cut_off: dict[tuple[str, str | None], list[str]] = {}
    for pod in node.addressed_pods:
        if fault := _fault(node, pod, links):
            cut_off.setdefault(fault, []).append(pod.name)
    for (cause, fix), names in cut_off.items():
        yield codes.POD_CUT_OFF("pods", f"Nothing reaches the running {some(sorted(names))}: {cause}", fix)


def _fault(node: Node, pod: Pod, links: Mapping[str, Link]) -> tuple[str, str | None] | None:
    link = node.link
    bridge = link.bridge if link and link.bridge in pod.links else None
    own = [name for name in pod.links if name.startswith(_PODS_LINKS) and name != bridge]
    if bridge and bridge not in links:
        return f"the bridge {bridge} is gone", None
    if bridge and not links[bridge].is_up:
        return f"the bridge {bridge} is down", f"Run `ip link set {shlex.quote(bridge)} up`."
    for name in own:
        if name not in links or not links[name].is_up:
            return "a pod's link on the node is gone or down", None
        if bridge and links[name].master != bridge:
            return f"a pod's link has been taken off the bridge {bridge}", None
    if link and link.is_routed and node.seen.routes is not None and (bridge or (link.plugin == "ptp" and own)):
        for address in (each for each in map(ipaddress.ip_address, pod.addresses) if each.version == 4):
            route = _taken(node.seen.routes, address)
            if not route or route.link not in (bridge, *own) or not route.link:
                return "the node has no route to a pod's address", None
    return None
