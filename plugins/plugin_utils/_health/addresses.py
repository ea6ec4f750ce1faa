"""Checks of addresses: that one is left for the next pod, that none is used twice, and that the node's own fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_interface, ip_network

from ...module_utils._facts.host.health import Leases
from ...module_utils._facts.host.routes import TABLE_NAMES
from .._core.commands import join, quote
from .._core.findings import Finding
from .._core.text import some
from .._model.description import Subnet, lies_in
from .._model.network.loading import Address, Range
from .._run.outcome import Outcome
from . import codes, identity
from .checks import Setting, decides
from .dns import cluster_dns
from .node import SurveyedNode
from .report import HealthFacts, Span

_NEARLY = 0.9


@dataclass(frozen=True)
class Pool:
    """A set of ranges, from which each pod gets one address."""

    ranges: Sequence[Range]
    held: set[Address]
    dead: int | None
    last_given: Address | None

    @property
    def size(self) -> int:
        return sum(each.size for each in self.ranges)

    @property
    def upcoming(self) -> Address | None:
        """host-local goes on from the last that it gave, and then starts over."""
        for after in filter(None, (self.last_given, self.ranges[0].first - 1)):
            for each in self.ranges:
                for number in range(max(int(each.first), int(after) + 1), int(each.last) + 1):
                    address = type(each.first)(number)
                    if address in each and address not in self.held:
                        return address
        return None


def _parsed(names: Sequence[str]) -> Iterator[Address]:
    for name in names:
        with suppress(ValueError):
            yield ip_address(name)


def pools(node: SurveyedNode) -> list[Pool]:
    link = node.link
    leases = node.seen.leases.get(link.leases_dir or "") if link else None
    leases = leases or Leases([], [], [])

    def within(ranges: Sequence[Range], names: Sequence[str]) -> set[Address]:
        return {address for address in _parsed(names) if any(address in each for each in ranges)}

    return [
        Pool(
            ranges,
            within(ranges, leases.held),
            None if leases.dead is None else len(within(ranges, leases.dead)),
            next(iter(within(ranges, leases.last_given)), None),
        )
        for ranges in (link.range_sets if link else ())
    ]


@decides({codes.ADDRESSES_USED_UP: ("network",), codes.LEASE_LOST: ("network", "pods")})
def check_leases(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    directory = (node.link and node.link.leases_dir) or ""
    for pool in pools(node):
        yield from _used_up(node, pool, directory)
        yield from _lost_leases(node, pool, directory)


def _used_up(node: SurveyedNode, pool: Pool, directory: str) -> Iterator[Finding]:
    is_full = len(pool.held) >= pool.size
    if len(pool.held) < pool.size * _NEARLY or not pool.held:
        return
    subnets = ", ".join(str(each.subnet) for each in pool.ranges)
    message = f"{directory} holds leases for {'all' if is_full else f'{len(pool.held)} of the'} {pool.size}"
    message += f" addresses of {subnets}"
    if pool.dead == 0:
        message += ", and pods use them"
        fix = "Give the node a larger range, or lower maxPods to fit this one."
    else:
        message += f"; {pool.dead} are of pods that are gone" if pool.dead else ""
        fix = _sweep(node, directory)
    yield codes.ADDRESSES_USED_UP(directory, message, fix, node.for_network if is_full else "warning")


def _sweep(node: SurveyedNode, directory: str) -> str:
    """Asked at another socket, the runtime would list no sandbox. One that is starting is not listed yet either."""
    if not node.status or node.status.error:
        return "Once the runtime answers, delete the leases that name no sandbox that it knows."
    socket, ctr = node.status.socket, node.runtime.kind.ctr
    listing = join("crictl", "--runtime-endpoint", f"unix://{socket}", "pods", "-q")
    if ctr:
        listing = join(*ctr, "--address", socket, "-n", "k8s.io", "containers", "ls", "-q")
    old = f"find {quote(directory)} -name '[0-9a-f]*' -type f -mmin +5"
    sweep = f'ids=$({listing}) && {old} -exec grep -LZF "${{ids:-none}}" {{}} + | xargs -0r rm'
    return f"Delete the leases of dead pods that are over five minutes old: `{sweep}`."


def _lost_leases(node: SurveyedNode, pool: Pool, directory: str) -> Iterator[Finding]:
    lost = {
        address: pod
        for pod in node.addressed_pods
        for address in _parsed(pod.addresses)
        if address not in pool.held and any(address in each for each in pool.ranges)
    }
    if lost:
        message = (
            f"{directory} has no lease for the running {some([f'{pod.name} at {at}' for at, pod in lost.items()])}"
        )
        fix = "Delete those pods, or drain the node, so that each gets a lease again."
        yield codes.LEASE_LOST(directory, message, fix, "error" if pool.upcoming in lost else "warning")


def check_fleet(seen: Mapping[str, HealthFacts], unseen: Sequence[str]) -> Outcome:
    outcome = Outcome(
        skipped_codes=(codes.ADDRESSES_SHARED, codes.IDENTITY_SHARED, codes.MTU_UNEQUAL, codes.TUNNEL_MAC_STALE)
        if unseen
        else ()
    )
    for cluster in dict.fromkeys(facts.cluster for facts in seen.values()):
        identities = {name: facts.identity for name, facts in seen.items() if facts.cluster == cluster}
        for name, finding in identity.compare(identities, is_one_cluster=bool(cluster)):
            outcome.others.findings.setdefault(name, []).append(finding)
        spans = [(span, name) for name, facts in seen.items() if facts.cluster == cluster for span in facts.spans]
        for group in _overlapping(spans):
            names = sorted({name for _span, name in group})
            subnet = min(group, key=lambda each: each[0].first - each[0].last)[0].subnet
            message = f"{some(names)} give their pods the same addresses, from {subnet}"
            message += "" if cluster else ", which does harm if they are of one cluster"
            finding = codes.ADDRESSES_SHARED(subnet, message, severity="error" if cluster else "warning")
            # A node whose Node owns the addresses is in the right.
            for name in (name for name in names if len(names) > 1 and not seen[name].has_own_cidr):
                outcome.others.findings.setdefault(name, []).append(finding)
    return outcome


def _overlapping(spans: list[tuple[Span, str]]) -> Iterator[list[tuple[Span, str]]]:
    group: list[tuple[Span, str]] = []
    end = 0, -1
    for span, name in sorted(spans, key=lambda each: (each[0].version, each[0].first)):
        if group and (span.version, span.first) > end:
            yield group
            group = []
        group.append((span, name))
        end = max(end, (span.version, span.last))
    yield from [group] if group else []


def _needed(node: SurveyedNode) -> Iterator[tuple[Subnet, str]]:
    """What the node must go on reaching outside the cluster, each with its name in a sentence."""
    paths, upstream = node.paths, node.seen.upstream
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
    if server := node.api_server:
        with suppress(ValueError):  # It is a name.
            yield ip_network(server.host), f"the API server's address {server.host}"
    for network, route in paths.routes:
        if route.link in paths.uplinks and network.prefixlen and not route.gateway and network.num_addresses > 1:
            yield network, f"the node's own network {network}"


@decides({codes.RANGE_OVERLAPS: ("network", "links", "routes", "resolver", "logins")})
def check_ranges(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths, link, needed = node.paths, node.routed_link, list(_needed(node))
    own = {each.subnet: link.file for each in link.ranges} if link else {}
    shares_addresses = any(each.uses_node_network for each in node.present_or_chosen)
    is_bridged = node.link and not link and not paths.providers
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
    paths = node.paths
    if not (node.live and node.is_running and paths.links and paths.routes):
        return
    if flag := node.kubelet_flag("node-ip"):
        for address in _parsed([text.strip() for text in flag.value.split(",")]):
            if not (address.is_unspecified or paths.holds(str(address))):
                message = f"The kubelet's --node-ip in {flag.origin} is {address}, which no link of the node has"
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
