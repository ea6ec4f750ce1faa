"""Checks of the node's own addresses: that no range of the cluster's covers them, and that the kubelet names one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address, ip_interface, ip_network

from ...module_utils._facts.host.routes import TABLE_NAMES
from .._core.findings import Finding
from .._model.description import Subnet
from .._model.network.pod_link import lies_in
from .._model.providers import PROVIDERS
from . import codes
from .checks import Setting, decides
from .dns import cluster_dns
from .node import SurveyedNode
from .paths import paths_of


def _needed(node: SurveyedNode) -> Iterator[tuple[Subnet, str]]:
    """What the node must go on reaching outside the cluster, each with its name in a sentence."""
    paths, upstream = paths_of(node), node.seen.upstream
    for name in paths.uplinks:
        for own in map(ip_interface, paths.links[name].addresses if name in paths.links else ()):
            # A single address may be a Service's, which a load balancer announces here.
            if own.network.num_addresses > 1 or own.with_prefixlen == paths.links[name].addresses[0]:
                yield ip_network(own.ip), f"the node's own address {own.ip}"
    for network, route in paths.routes:
        if not network.prefixlen and route.gateway:
            yield ip_network(route.gateway), f"the node's gateway {route.gateway}"
    for nameserver in (upstream and upstream.nameservers) or ():
        if nameserver not in cluster_dns(node):
            yield ip_network(nameserver), f"the node's nameserver {nameserver}"
    if (login := node.seen.logins.kubelet) and login.server:
        with suppress(ValueError):  # It is a name.
            yield ip_network(login.server.host), f"the API server's address {login.server.host}"
    for network, route in paths.routes:
        if route.link in paths.uplinks and network.prefixlen and not route.gateway and network.num_addresses > 1:
            yield network, f"the node's own network {network}"


@decides({codes.RANGE_OVERLAPS: ("network", "links", "routes", "resolver", "logins")})
def check_ranges(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths, link, needed = paths_of(node), node.link, list(_needed(node))
    own = {each.subnet: link.file for each in link.ranges} if link and link.is_routed else {}
    shares_addresses = any(PROVIDERS[name].uses_node_network for name in {*node.providers, *node.chosen})
    is_bridged = link and not link.is_routed and not paths.providers
    ranges = [("pod", *each) for each in (own | paths.pod_networks).items() if not (shares_addresses or is_bridged)]
    ranges += [("Service", subnet, each.place) for each in node.settings.services for subnet in each.subnets]
    in_use = [*own, *(ip_network(route.destination) for route in paths.remote_routes)]
    reported = set()
    for kind, subnet, place in ranges:
        covered = [(each, name) for each, name in needed if lies_in(each, subnet) and (kind, name) not in reported]
        # The first address of a Service range is the API server's own Service.
        covered = [(each, name) for each, name in covered if kind == "pod" or each != ip_network(subnet[1])]
        if not covered:
            continue
        reported |= {(kind, name) for _each, name in covered}
        hidden = [name for each, name in covered if kind == "pod" and any(lies_in(each, block) for block in in_use)]
        message = f"The {kind} range {subnet} ({place}) covers {[*hidden, covered[0][1]][0]}"
        message += ", in a block that pods use" if hidden else f", which a {kind} may get or hide"
        fix = f"Choose a {kind} range that no network of the nodes uses, best before the cluster is installed."
        yield codes.RANGE_OVERLAPS(str(subnet), message, fix, node.for_network if hidden else "warning")


@decides({codes.NODE_ADDRESS: ("live", "running", "links", "routes", "kubelet-files")})
def check_node_address(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths = paths_of(node)
    if not (node.live and node.is_running and paths.links and paths.routes):
        return
    flags = [flag for flag in node.kubelet.launch.flags if flag.name == "node-ip"]
    for text in flags[-1].value.split(",") if flags else ():
        with suppress(ValueError):
            address = ip_address(text.strip())
            if not (address.is_unspecified or paths.holds(str(address))):
                message = f"The kubelet's --node-ip in {flags[-1].origin} is {address}, which no link of the node has"
                fix = "Set it to the address at which the other nodes reach this one, and restart the kubelet."
                yield codes.NODE_ADDRESS("--node-ip", message, fix)
    has_own_tables = any(rule.table not in (None, *TABLE_NAMES) for rule in node.seen.rules)
    services = [subnet[1] for each in node.settings.services for subnet in each.subnets]
    if not (
        has_own_tables
        or any(not network.prefixlen for network, _route in paths.routes)
        or any(map(node.route_to, services))
    ):
        message = "The node has no default route, so its own programs, such as the provider's agent, reach no Service"
        yield codes.NODE_ADDRESS("default route", message, "Add a default route, or one for the Service range.")
