"""Checks of the bridge, the routes and the routing rules that lead to pods."""

from __future__ import annotations

import fnmatch
import ipaddress
from collections.abc import Iterator, Mapping

from ...module_utils._facts.host.health import SandboxedPod
from ...module_utils._facts.host.links import Link
from ...module_utils._facts.host.routes import TABLE_NAMES, Detour, Route, RoutingRule
from .._core.commands import join, quote
from .._core.findings import Finding, Symptom
from .._core.text import some
from .._model.network.loading import Address, PodLink, Range
from . import codes
from .addresses import pools
from .checks import Setting, decides
from .node import BIRD, PODS_LINKS, SurveyedNode


@decides(
    {
        codes.LINK_CONFLICT: ("network", "links", "routes"),
        codes.POD_CUT_OFF: ("network", "links", "routes", "pods", "pod-links"),
    }
)
def check_links(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    links, link = node.seen.links, node.link
    if links is None:
        return
    if link and link.bridge:
        yield from _bridge(node, link, link.bridge, links.get(link.bridge))
    yield from _running_pods(node, links)


def delete_if_unused(bridge: str) -> str:
    """A command that leaves the bridge alone while a pod, or anything else, is on it."""
    ports = f"/sys/class/net/{bridge}/brif"
    return f'test ! -d {quote(ports)} || test -n "$(ls {quote(ports)})" || ip link delete {quote(bridge)}'


def _bridge(node: SurveyedNode, link: PodLink, name: str, bridge: Link | None) -> Iterator[Finding]:
    """The plugin makes one that is absent, and takes over no other link and no other address."""
    if bridge and not bridge.is_bridge:
        fix = f"That link is in use, so name another bridge in {link.file}."
        if not bridge.is_up:
            fix = f"Rename that link, which is down: `{join('ip', 'link', 'set', name, 'name', f'{name[:11]}-old')}`."
        message = f"The network's bridge is to be {name}, which is the name of a link that is no bridge"
        yield codes.LINK_CONFLICT(name, message, fix, node.for_network).with_variant("name")
    elif link.is_routed and bridge and (clash := _other_address(link, bridge)):
        message = f"The bridge {name} holds {clash[0]}, but {link.file} gives it {clash[1]}, so bridge refuses each pod"
        fix = f"Delete any pods on it, and then run `{delete_if_unused(name)}`. The next pod makes it anew."
        yield codes.LINK_CONFLICT(name, message, fix, node.for_network).with_variant("address")
    elif link.is_routed and node.seen.routes is not None:
        for pool in pools(node):
            if address := pool.upcoming:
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


def _route(node: SurveyedNode, own: Range, address: Address, name: str, bridge: Link | None) -> Iterator[Finding]:
    has_its_address = bridge and bridge.is_up and _gateway(own) in bridge.addresses
    coming = [] if has_its_address else [Route(str(own.subnet), name, 0)]
    taken = [*filter(None, [node.route_to(address)]), *coming]
    route = min(taken, key=lambda each: (-int(each.destination.partition("/")[2]), each.metric), default=None)
    if route and route.link == name:
        return
    if route and ipaddress.ip_network(route.destination).prefixlen >= own.subnet.prefixlen:
        way = f"leads to {route.link}" if route.link else "drops them"
        message = f"Pods get addresses from {own.subnet}, but the route {route.destination} {way}, and not to {name}"
        fix, variant = _without_route(node, route), "other-route"
    else:
        message = f"The route to {own.subnet} through {name} is gone, and bridge does not make it again"
        fix = f"Run `ip route replace {own.subnet} dev {quote(name)}`, and find what removed it."
        variant = "no-route"
    finding = codes.LINK_CONFLICT(str(own.subnet), message, fix, node.for_network).with_variant(variant)
    # Running pods' traffic says nothing of a route that takes only a part of the range.
    is_partial = route and ipaddress.ip_network(route.destination).prefixlen > own.subnet.prefixlen
    yield finding if is_partial else finding.predicting(Symptom.PODS_UNREACHABLE, family=address.version)


def _without_route(node: SurveyedNode, route: Route) -> str:
    """No command deletes a route that running pods need, or the route to a network that the node itself is on."""
    links, network = node.paths.links, ipaddress.ip_network(route.destination)
    words = [route.drops_as, route.destination]
    if route.link:
        link, words = links.get(route.link), [route.destination, "dev", route.link]
        is_on_it = link and any(ipaddress.ip_interface(each).network == network for each in link.addresses)
        if is_on_it and link and (route.link == node.uplink or not link.is_bridge):
            return f"The node itself is on that network through {route.link}, so give the pods another range."
        if any(route.link in pod.links for pod in node.addressed_pods):
            return f"Delete the pods that are on {route.link}, and then that link."
    return f"Run `{join('ip', 'route', 'delete', *words)}`, and take that route or address out of what made it."


def _running_pods(node: SurveyedNode, links: Mapping[str, Link]) -> Iterator[Finding]:
    cut_off: dict[tuple[str, str, str | None], list[str]] = {}
    for pod in node.addressed_pods:
        if fault := _fault(node, pod, links):
            cut_off.setdefault(fault, []).append(pod.name)
    for (variant, cause, fix), names in cut_off.items():
        pods = f"pod {names[0]} is" if len(names) == 1 else f"pods {some(sorted(names))} are"
        yield codes.POD_CUT_OFF("pods", f"Running {pods} unreachable: {cause}", fix).with_variant(variant)


def _fault(node: SurveyedNode, pod: SandboxedPod, links: Mapping[str, Link]) -> tuple[str, str, str | None] | None:
    """The variant, the cause and the fix of what cuts the pod off."""
    link = node.link
    bridge = link.bridge if link and link.bridge in pod.links else None
    own = [name for name in pod.links if name.startswith(PODS_LINKS) and name != bridge]
    if bridge and bridge not in links:
        return "no-bridge", f"the bridge {bridge} is gone", None
    if bridge and not links[bridge].is_up:
        return "bridge-down", f"the bridge {bridge} is down", f"Run `ip link set {quote(bridge)} up`."
    for name in own:
        if name not in links or not links[name].is_up:
            return "link-down", "a pod's link on the node is gone or down", None
        if bridge and links[name].master != bridge:
            return "off-bridge", f"a pod's link has been taken off the bridge {bridge}", None
    if link and link.is_routed and node.seen.routes is not None and (bridge or (link.plugin == "ptp" and own)):
        for address in map(ipaddress.ip_address, pod.addresses):
            route = node.route_to(address)
            if not (route and route.link) or route.link not in (bridge, *own):
                return "no-route", "the node has no route to a pod's address", None
    return None


_OF_PROVIDERS = (BIRD, 80)
"""The protocols of BIRD's and Felix's routes, which drop what no pod of the node's own blocks takes."""


@decides({codes.ROUTE_DIVERTS: ("network", "links", "routes", "pods")})
def check_routing(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    if node.is_running:
        yield from _detours(node)
        yield from _stray_routes(node)
        yield from _lost_rules(node)


def _detours(node: SurveyedNode) -> Iterator[Finding]:
    """One finding for each rule by which, as the kernel says, pods' packets leave their route."""
    paths, found = node.paths, {}
    symptoms: dict[int, set[Symptom]] = {}
    own_links = {node.link and node.link.bridge, *map(paths.link_of, node.addressed_pods)} - {None}
    remote = {route.destination for route in paths.remote_routes}
    # The kernel also refuses to look up a packet that it would not forward.
    forwards = all(paths.links[name].forwards for name in own_links if name in paths.links)
    for detour in (each for each in node.seen.detours if forwards or each.link or not each.source):
        network, route = ipaddress.ip_network(detour.route), node.route_to(ipaddress.ip_address(detour.address))
        if not (route and route.link and (rule := _rule_for(node, detour))):
            continue
        way = f"sends them to {detour.link}" if detour.link else "drops them"
        cause = f"the routing rule {rule.priority} ({rule.text}) {way}"
        add = ("ip", f"-{network.version}", "rule", "add", "priority", str(max(rule.priority - 1, 0)))
        if detour.route in remote or route.link in own_links:
            message = f"Packets to the pods in {network} belong on {route.link}, but {cause}"
            command = join(*add, "to", str(paths.pod_network(network) or network), "lookup", "main")
            fix = f"Run `{command}`, and have what made that rule leave the pod network out."
            finding = codes.ROUTE_DIVERTS(f"rule {rule.priority}", message, fix)
            expected = symptoms.setdefault(rule.priority, {Symptom.PODS_UNREACHABLE})
            if route.link in own_links:
                expected.add(Symptom.OWN_PODS_UNREACHABLE)
            found[rule.priority] = finding.predicting(*expected, family=network.version)
        elif not network.prefixlen and detour.source and not any(each.rules_for_pods_on for each in paths.providers):
            message = f"Pods' packets that leave the cluster belong on {route.link}, but {cause}"
            finding = codes.ROUTE_DIVERTS(f"rule {rule.priority}", message, "Have that rule leave the pod network out.")
            found.setdefault(rule.priority, finding.suspecting(Symptom.EGRESS_FAILS, family=network.version))
    yield from found.values()


def _rule_for(node: SurveyedNode, detour: Detour) -> RoutingRule | None:
    """The kernel names the table that it took, but for a packet that it drops it names nothing."""

    def may_match(selector: str | None, address: str | None) -> bool:
        return not selector or bool(address and ipaddress.ip_address(address) in ipaddress.ip_network(selector, False))

    version = ipaddress.ip_address(detour.address).version
    own = (rule for rule in node.seen.rules if rule.family == version and rule.table not in TABLE_NAMES)
    rules = [rule for rule in own if detour.table in (None, rule.table)]
    fitting = (rule for rule in rules if may_match(rule.destination, detour.address) and "fwmark" not in rule.text)
    return next((rule for rule in fitting if may_match(rule.source, detour.source)), next(iter(rules), None))


def _stray_routes(node: SurveyedNode) -> Iterator[Finding]:
    """Routes of the main table that take a part of the pod network from the way to its node."""
    paths = node.paths
    own = [side.network for side in paths.sides.values()]
    peers = {peer for name, (_link, tunnel) in paths.tunnels.items() if name in paths.routed for peer in tunnel.peers}
    for network, route in paths.routes:
        whole = paths.pod_network(network)
        if whole in (None, network) or route.protocol in _OF_PROVIDERS or any(map(network.overlaps, own)):
            continue
        is_astray = peers and route.gateway not in peers and route.link not in paths.tunnels
        if (not route.link or is_astray) and node.route_to(network[-1]) == route:
            if route.link and route.link.startswith(PODS_LINKS):
                continue
            way = f"leads to {route.link}, and not into the tunnel" if route.link else "drops their packets"
            message = f"{network} is for other nodes' pods, but its route {way}"
            fix = f"{_without_route(node, route)} If it had replaced the provider's, {node.restart_provider()}."
            finding = codes.ROUTE_DIVERTS(str(network), message, fix)
            expect = finding.suspecting if route.link else finding.predicting
            yield expect(Symptom.PODS_UNREACHABLE, family=network.version)


def _lost_rules(node: SurveyedNode) -> Iterator[Finding]:
    ruled = {rule.destination.partition("/")[0] for rule in node.seen.rules if rule.destination}
    for provider in node.paths.providers if node.seen.rules else ():
        pattern = provider.rules_for_pods_on
        pods = (pod for pod in node.addressed_pods if pattern and fnmatch.filter(pod.links, pattern))
        if lost := sorted(pod.name for pod in pods if ruled.isdisjoint(pod.addresses)):
            message = f"{provider.title}'s routing rules for the running {some(lost)} are gone, so a pod whose address"
            message += " is of a second interface sends through the wrong one"
            fix = "Stop the network manager from deleting rules, and then delete those pods."
            yield codes.ROUTE_DIVERTS("rules", message, fix, "warning")
