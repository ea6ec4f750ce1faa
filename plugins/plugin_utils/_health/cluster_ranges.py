"""The rules for a cluster's address ranges and MTU, which hold for files and for a live cluster alike."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

from .._core.findings import Severity
from .._core.text import counted
from .._model import codes
from .._model.description import CLOUD_IPAM, MASKS, NODE_IPAM, Conflict, Description, Fact, Subnet, Topic, lies_in
from .._model.network.whole import Network
from .codes import POD_NETWORK_MISMATCH

DEFAULT_MAX_PODS = 110
_PODS_ON_THE_HOST_NETWORK = 10
_MOST_NODE_BITS = 16
_MOST_SERVICE_BITS = 20
_FEWEST_SERVICE_ADDRESSES = 32
_REACHED_ADDRESSES = 1000 << 8
"""A pool is handed out from its start, and this many addresses last for 1,000 nodes."""
_STOCK_POOL, _FIRST_ADDRESSES = 1 << 24, 4 << 8
_ETHERNET_MTU, _JUMBO_MTU = 1500, 9216
_LEAST_MTU = {4: 576, 6: 1280}


def check(network: Network) -> Iterator[Conflict]:
    for topic, other in product((Topic.PODS, Topic.POOL, Topic.SERVICES), (Topic.SERVICES, Topic.NODES)):
        if topic is not other:
            yield from network.against(topic, other, partial(_overlap, network, topic, other))
    for topic in (Topic.PODS, Topic.POOL, Topic.SERVICES, Topic.NODES):
        yield from network.against(Topic.LOAD_BALANCERS, topic, partial(_load_balancers, network, topic))
    yield from network.against(Topic.VIP, Topic.NODE_ADDRESS, _virtual_address)
    for each in network.descriptions:
        yield from _shared_addresses(each[Topic.NODE_ADDRESS])
        yield from _node_filter(network, each)
    yield from network.against(Topic.POOL, Topic.PODS, _pool_in_cluster)
    yield from network.against(Topic.IPAM, Topic.GIVES_POD_CIDRS, partial(_no_pod_range, network))
    yield from network.against(Topic.PODS, Topic.SERVICES, _same_families)
    for version, topic in ((4, Topic.IPV4), (6, Topic.IPV6)):
        yield from network.against(topic, Topic.PODS, partial(_providers_family, version))
    yield from network.against(Topic.POOL, Topic.SERVICES, _pool_family)
    yield from network.against(Topic.ROUTED, Topic.PODS, partial(_routed, Topic.PODS))
    yield from network.against(Topic.ROUTED, Topic.POOL, partial(_routed, Topic.POOL))
    for topic in (Topic.PODS, Topic.POOL):
        for fact in network.facts(topic):
            yield from _pod_range_size(network, fact, is_pool=topic is Topic.POOL)
    for fact in (*network.facts(Topic.PODS), *network.facts(Topic.SERVICES)):
        yield from _usable(fact)
    for fact in network.facts(Topic.SERVICES):
        yield from _service_range_size(fact)
    for fact in (*network.facts(Topic.MTU), *network.facts(Topic.LINK_MTU)):
        yield from _mtu(network, fact)


def _families(fact: Fact) -> list[int]:
    return [subnet.version for subnet in fact.value]


def _uses_node_blocks(network: Network, fact: Fact) -> bool:
    modes = network.near(fact.by, Topic.IPAM)
    return not modes or any(mode.value == NODE_IPAM for mode in modes)


def _overlapping(ours: Fact, theirs: Fact) -> list[tuple[Subnet, Subnet]]:
    return [(one, another) for one, another in product(ours.value, theirs.value) if one.overlaps(another)]


def _overlap(network: Network, topic: Topic, other: Topic, ours: Fact, theirs: Fact) -> Conflict | None:
    for one, another in _overlapping(ours, theirs):
        severity: Severity = "error"
        distance = int(another.network_address) - int(one.network_address)
        if topic is Topic.POOL and distance >= _REACHED_ADDRESSES:
            # The stock pools hold the stock Service range, far beyond the blocks that nodes get.
            if other is Topic.SERVICES:
                continue
            severity = "warning"
        # Few clusters get far into a pool as wide as the stock one, and a running one may not have yet.
        is_beyond_first = one.num_addresses >= _STOCK_POOL and distance >= _FIRST_ADDRESSES
        if topic is Topic.POOL and other is Topic.NODES and (is_beyond_first or ours.by.is_live):
            severity = "warning"
        # The controller manager passes over blocks that Services have, and a running cluster shows that it works.
        if topic is Topic.PODS and ours.by.is_live and one.prefixlen < another.prefixlen and other is Topic.SERVICES:
            severity = "warning"
        is_in_cloud = any(mode.value == CLOUD_IPAM for mode in network.near(ours.by, Topic.IPAM))
        if topic is Topic.PODS and other is Topic.NODES and is_in_cloud:
            continue
        name = "node's address" if other is Topic.NODES and another.num_addresses == 1 else other.value
        message = f"The {topic.value} {ours.said(one)} overlaps the {name} {theirs.said(another)}"
        # Nodes have their addresses before the cluster has its ranges.
        is_ours = other is Topic.NODES and (topic is Topic.POOL or not ours.is_default)
        facts = [ours.about(one), *([] if is_ours else [theirs.about(another)])]
        return Conflict(codes.RANGES_OVERLAP, facts, message, severity=severity)
    return None


def _load_balancers(network: Network, topic: Topic, pool: Fact, other: Fact) -> Conflict | None:
    """Such a pool belongs in the nodes' network, and one node alone may lend its address to it."""
    if topic is Topic.PODS and not _uses_node_blocks(network, other):
        return None
    for one, another in _overlapping(pool, other):
        if topic is Topic.NODES and another.num_addresses > 1:
            continue
        distance = int(one.network_address) - int(another.network_address)
        is_far = another.num_addresses >= _STOCK_POOL and distance >= _FIRST_ADDRESSES
        severity: Severity = "warning" if topic is Topic.NODES or is_far or pool.by.is_live else "error"
        name = "node's address" if topic is Topic.NODES else topic.value
        message = f"The load balancers' range in {pool.where} overlaps the {name} {other.said(another)}"
        return Conflict(codes.RANGES_OVERLAP, [pool, other.about(another)], message, severity=severity)
    return None


def _virtual_address(virtual: Fact, node: Fact) -> Conflict | None:
    message = f"The control plane's virtual address {virtual.said()} is a node's own ({node.where})"
    fix = "Give the control plane an address that no machine has."
    return Conflict(codes.RANGES_OVERLAP, [virtual, node], message, fix) if virtual.value == node.value else None


def _shared_addresses(addresses: list[Fact]) -> Iterator[Conflict]:
    """Several hosts may be reached at one address, and an inventory may list a machine once more for its etcd."""
    first: dict[object, Fact] = {}
    for fact in (each for each in addresses if each.key in ("ip", "ipAddress") and "etcd" not in each.part.path):
        if (other := first.setdefault(fact.value, fact)).where != fact.where:
            message = f"Two nodes have the address {other.said()}, and again in {fact.part.path}"
            yield Conflict(codes.RANGES_OVERLAP, [fact, other], message, "Give each node an address of its own.")


def _node_filter(network: Network, owner: Description) -> Iterator[Conflict]:
    """A node may have a link that no file shows. That is unlikely if the subnets hold other nodes' addresses."""
    filters = owner[Topic.NODE_FILTER]
    subnets = [subnet for each in filters for subnet in each.value]
    families = {each.version for each in subnets}
    known = network.near(owner, Topic.NODE_ADDRESS) if filters else []
    addresses = [each for each in known if each.value[0].version in families]
    outside = [each for each in addresses if not any(each.value[0].overlaps(subnet) for subnet in subnets)]
    holds_some = len(outside) < len(addresses)
    # An installer's filter chooses among a node's links, so some addresses are meant to be outside.
    if outside and (owner.provider or not holds_some):
        severity: Severity = "error" if holds_some or owner.has_static_links else "warning"
        message = (
            f"{owner.title} takes a node's address only from {filters[0].said()}, but a node has {outside[0].said()}"
        )
        fix = "List a subnet that holds every node's address."
        yield Conflict(codes.VALUE_REFUSED, [filters[0], outside[0]], message, fix, severity)


def _pool_in_cluster(pool: Fact, pods: Fact) -> Conflict | None:
    for subnet in pool.value if pool.by.pool_is != "own" else ():
        theirs = [each for each in pods.value if each.version == subnet.version]
        agree = (lies_in(subnet, each) if pool.by.pool_is == "part" else lies_in(each, subnet) for each in theirs)
        if theirs and not any(agree):
            severity: Severity = "warning" if any(each.overlaps(subnet) for each in theirs) else "error"
            message = f"{pool.where} is {subnet}, but the cluster gives its nodes {pods.said(theirs[0])}"
            fix = f"Set it to {theirs[0]}, and restart the provider's pods."
            facts = [pool.about(subnet), pods.about(theirs[0])]
            return Conflict(POD_NETWORK_MISMATCH, facts, message, fix, severity, str(subnet))
    return None


def _no_pod_range(network: Network, mode: Fact, allocation: Fact) -> Conflict | None:
    """A running cluster's Nodes are checked for their podCIDR themselves."""
    if mode.value != NODE_IPAM or allocation.value or allocation.by.is_live or network.near(mode.by, Topic.PODS):
        return None
    message = (
        f"{mode.by.title} waits for each Node's podCIDR, but the cluster has no pod range ({allocation.where}),"
        " so its agent never starts unless something else gives Nodes one"
    )
    fix = "Set networking.podSubnet, or under Cluster API the Cluster's spec.clusterNetwork.pods."
    return Conflict(codes.RANGE_SIZE, [allocation, mode], message, fix, "warning")


def _routed(topic: Topic, routed: Fact, pods: Fact) -> Conflict | None:
    """Pods have the cluster's range or the provider's own, as its IPAM mode says."""
    if (topic is Topic.PODS) != any(mode.value == NODE_IPAM for mode in routed.by[Topic.IPAM]):
        return None
    for subnet, outer in product(pods.value, routed.value):
        if subnet.version == outer.version and not lies_in(subnet, outer):
            message = (
                f"The {topic.value} {pods.said(subnet)} is not within the natively routed range {routed.said()},"
                " so traffic between pods is masqueraded and loses its sender's identity"
            )
            is_reached = not outer.overlaps(subnet) or not pods.is_default
            fix = "Make the natively routed range hold the whole pod range."
            severity: Severity = "error" if is_reached else "warning"
            return Conflict(POD_NETWORK_MISMATCH, [routed, pods.about(subnet)], message, fix, severity, str(outer))
    return None


def _same_families(pods: Fact, services: Fact) -> Conflict | None:
    ours, theirs = _families(pods), _families(services)
    if ours == theirs or (not pods.by.needs_equal_families and set(theirs) <= set(ours)):
        return None
    if len(set(ours)) < len(ours) or len(set(theirs)) < len(theirs):
        return None
    message = f"The pod range {pods.said()} and the Service range {services.said()} differ in their address families"
    return Conflict(codes.FAMILY_MISMATCH, [pods, services], message)


def _providers_family(version: int, switch: Fact, pods: Fact) -> Conflict | None:
    waits = any(mode.value == NODE_IPAM for mode in switch.by[Topic.IPAM])
    start = f"IPv{version} is {'on' if switch.value else 'off'} in {switch.by.title} ({switch.where}), but"
    if switch.value and waits and version not in _families(pods):
        message = (
            f"{start} the pod range {pods.said()} gives no Node a podCIDR of that family, so its agent never starts"
        )
        return Conflict(codes.FAMILY_MISMATCH, [switch, pods], message)
    if not switch.value and version in _families(pods):
        message = f"{start} the cluster has the pod range {pods.said()}"
        severity: Severity = "error" if _families(pods)[0] == version else "warning"
        return Conflict(codes.FAMILY_MISMATCH, [switch, pods], message, severity=severity)
    return None


def _pool_family(pool: Fact, services: Fact) -> Conflict | None:
    pools = pool.by.facts[Topic.POOL]
    if pool.by.is_partial or any(each.value is None or _families(services)[0] in _families(each) for each in pools):
        return None
    message = f"Pods get addresses from {pool.said()}, and so cannot be reached through Services in {services.said()}"
    return Conflict(codes.FAMILY_MISMATCH, [pool, services], message)


def _usable(fact: Fact) -> Iterator[Conflict]:
    if len(set(_families(fact))) < len(fact.value) and fact.by[Topic.MASK_4]:
        message = f"{fact.where} has several ranges of one address family, and Kubernetes takes one of each"
        yield Conflict(codes.FAMILY_MISMATCH, [fact], message, "Keep one IPv4 range, one IPv6 range, or one of each.")
    for subnet in fact.value:
        if subnet.is_loopback or subnet.is_link_local or subnet.is_multicast:
            message = f"The range {fact.said(subnet)} has addresses that are never routed between nodes"
            yield Conflict(codes.VALUE_REFUSED, [fact.about(subnet)], message, "Choose a private range.")


def _service_range_size(fact: Fact) -> Iterator[Conflict]:
    for subnet in fact.value:
        widest = subnet.max_prefixlen - _MOST_SERVICE_BITS
        if subnet.num_addresses < _FEWEST_SERVICE_ADDRESSES:
            room = counted(max(0, subnet.num_addresses - 2), "Service")
            message = f"The Service range {fact.said(subnet)} has room for only {room}"
            severity: Severity = "warning" if fact.by.is_live else "error"
            yield Conflict(codes.RANGE_SIZE, [fact.about(subnet)], message, "Choose a wider range.", severity)
        elif subnet.prefixlen < widest and fact.by.limits_services:
            message = f"The Service range {fact.said(subnet)} is wider than the /{widest} that {fact.by.title} takes"
            yield Conflict(codes.RANGE_SIZE, [fact.about(subnet)], message, f"Use a /{widest} or a narrower range.")


def _pod_range_size(network: Network, fact: Fact, is_pool: bool) -> Iterator[Conflict]:
    is_used = is_pool or _uses_node_blocks(network, fact)
    for version, topic in MASKS.items():
        subnets = [each for each in fact.value if each.version == version]
        for mask in fact.by[topic] if subnets else ():
            facts, subnet = [fact.about(subnets[0]), mask], subnets[0]
            start = f"The pod range {fact.said(subnet)}, in blocks of /{mask.said()},"
            if not subnet.prefixlen <= mask.value <= subnet.max_prefixlen:
                yield Conflict(codes.RANGE_SIZE, facts, f"{start} has no block for any node")
            elif not is_pool and mask.value - subnet.prefixlen > _MOST_NODE_BITS:
                message = f"{start} has more blocks than the controller manager can keep, so it exits"
                yield Conflict(codes.RANGE_SIZE, facts, message, f"Keep the masks within {_MOST_NODE_BITS} bits.")
            elif is_used:
                yield from _room_for_nodes(network, facts, start)
                yield from _room_for_pods(network, mask, subnet)


def _room_for_nodes(network: Network, facts: list[Fact], start: str) -> Iterator[Conflict]:
    fact, mask = facts
    ranges = fact.by[Topic.POOL] if fact.by.provider else [fact]
    subnets = {each for one in ranges for each in one.value if each.prefixlen <= mask.value <= each.max_prefixlen}
    blocks = sum(1 << (mask.value - each.prefixlen) for each in subnets)
    nodes = min((each.value for each in network.near(fact.by, Topic.NODE_COUNT) if each.value), default=None)
    if blocks < (nodes or 2):
        message = f"{start} has room for {counted(blocks, 'node')}{f', and the cluster has {nodes:,}' if nodes else ''}"
        yield Conflict(codes.RANGE_SIZE, facts, message)


def _room_for_pods(network: Network, mask: Fact, subnet: Subnet) -> Iterator[Conflict]:
    room = max(0, (1 << (subnet.max_prefixlen - mask.value)) - 2)
    limits: list[Fact | None] = [*network.near(mask.by, Topic.MAX_PODS)]
    for limit in [] if mask.by.has_growing_blocks else limits or [None]:
        most = limit.value if limit else DEFAULT_MAX_PODS
        if most and most > room:
            allowed = limit.said() if limit else f"{most} by default"
            message = (
                f"A node's block of /{mask.said()} has addresses for {room} pods, but the kubelet admits {allowed}"
            )
            is_certain = most > room + _PODS_ON_THE_HOST_NETWORK and not mask.by.is_live
            fix = "Lower the kubelet's maxPods, or give each node a wider block."
            facts = [*([limit] if limit else []), mask]
            yield Conflict(codes.RANGE_SIZE, facts, message, fix, "error" if is_certain else "warning")


def _mtu(network: Network, fact: Fact) -> Iterator[Conflict]:
    """Zero leaves the choice to the provider."""
    ranges = [each for topic in (Topic.POOL, Topic.PODS) for each in network.near(fact.by, topic) if each.value]
    is_providers = fact in fact.by[Topic.MTU]
    least = _LEAST_MTU[6 if is_providers and any(6 in _families(each) for each in ranges) else 4]
    links = [each for each in network.near(fact.by, Topic.LINK_MTU) if each.value] if is_providers else []
    link, size = max(links, key=lambda each: each.value, default=None), fact.value + fact.by.overhead
    start = f"The MTU is {fact.said()}"
    needs = f"{start}, and the tunnel adds {fact.by.overhead} bytes" if fact.by.overhead else start
    if 0 < fact.value < least:
        yield Conflict(codes.MTU_IMPOSSIBLE, [fact], f"{start}, and every host must take packets of {least} bytes")
    elif link and size > link.value:
        message = f"{needs}, but the nodes' link carries only {link.said()}"
        fix = f"Set it to {link.value - fact.by.overhead} or less, or raise the link's MTU."
        yield Conflict(codes.MTU_IMPOSSIBLE, [fact, link], message, fix)
    elif not link and fact.value > (_JUMBO_MTU if is_providers else 1 << 16):
        yield Conflict(codes.MTU_IMPOSSIBLE, [fact], f"{start}, and even jumbo frames end at {_JUMBO_MTU}")
    elif is_providers and not link and fact.value <= _ETHERNET_MTU < size:
        message = f"{needs}, which is too much for a link with the usual MTU of {_ETHERNET_MTU}"
        fix = f"Set it to {_ETHERNET_MTU - fact.by.overhead}, unless the nodes have jumbo frames."
        yield Conflict(codes.MTU_IMPOSSIBLE, [fact], message, fix, "warning")
