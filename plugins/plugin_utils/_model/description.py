"""What documents say of a cluster's network, in terms that are the same for every installer and provider."""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import combinations, takewhile
from typing import Any, NamedTuple

from .._core import convert
from .._core.findings import CheckError, Code, Finding, Severity
from .._sources.part import Part
from .._sources.templates import why_unresolved
from .._sources.values import Unknown, Values
from . import codes

Subnet = ipaddress.IPv4Network | ipaddress.IPv6Network
# Other tools and scripts fill in words such as #{ name }#, $NAME, <name> and POD_CIDR.
_PLACEHOLDER = re.compile(r"#\{|\$[A-Z]|<[\w -]+>|%\w+%|\b__\w+__|^(\[')?[A-Z]+_[A-Z_]+('\])?$|^op://")
_NUMBER = convert.whole_number(0, 10**9)


class Topic(Enum):
    """Each value is the topic's name in a sentence, and its key in report.json."""

    PODS = "pod range"
    GIVES_POD_CIDRS = "allocation of podCIDRs"
    """Whether Nodes get them even where the installer has no pod range."""
    SERVICES = "Service range"
    NODES = "nodes' network"
    """Subnets, of which a single address is one too."""
    NODE_ADDRESS = "node's address"
    """The address that names one node, where an inventory lists them."""
    NODE_FILTER = "subnets from which a node's address is taken"
    VIP = "control plane's virtual address"
    NODE_COUNT = "number of nodes"
    MASK_4 = "IPv4 node mask"
    MASK_6 = "IPv6 node mask"
    MAX_PODS = "pod limit"
    DNS = "kubelet's DNS address"
    DNS_SERVICE = "DNS Service's address"
    DNS_CACHE = "node-local DNS address"
    SERVICE_ADDRESS = "Service's address"
    DOMAIN = "cluster domain"
    KUBELET_DOMAIN = "kubelet's cluster domain"
    CGROUP_DRIVER = "kubelet's cgroup driver"
    SERVED_DOMAINS = "domains in which the DNS Service has the cluster's names"
    RELEASE = "release of Kubernetes"
    LAST_RELEASE = "last release of Kubernetes for the nodes' image"
    KUBE_PROXY = "kube-proxy"
    LOCAL_API_PORTS = "ports at which every node reaches the API server on localhost"
    LINK_MTU = "MTU of the nodes' link"
    LOAD_BALANCERS = "load balancers' range"
    FORWARDING = "forwarding of packets"
    ALLOWS_MODULES = "permission for containers to load kernel modules"

    BUILT_IN = "installer's network provider"
    """The provider that the installer deploys itself, or `none`."""

    PROVIDER = "network provider"
    """It is stated by a provider that gives pods their network, and is not chained to another."""
    IPAM = "IPAM mode"
    """It is NODE_IPAM where pods get their addresses from their Node's podCIDR, and CLOUD_IPAM beside the nodes."""
    POOL = "provider's pod range"
    ROUTED = "natively routed range"
    IPV4 = "provider's IPv4"
    IPV6 = "provider's IPv6"
    TUNNEL = "tunnel"
    MTU = "provider's MTU"
    REPLACES_PROXY = "replacement of kube-proxy"
    LOADS_MODULES = "request for the capability SYS_MODULE"
    API_HOST = "API server's address"
    API_PORT = "API server's port"


NODE_IPAM, CLOUD_IPAM = "podCIDR", "the cloud's network"
DEFAULT_DOMAIN = "cluster.local"
MASKS = {4: Topic.MASK_4, 6: Topic.MASK_6}
_OF_EACH_NODE = {Topic.NODES, Topic.NODE_ADDRESS, Topic.NODE_FILTER, Topic.LINK_MTU, Topic.LOAD_BALANCERS}
_FORWARDING = ("net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding")
_MUST_BE_KNOWN = {Topic.PODS, Topic.SERVICES, Topic.POOL, Topic.ROUTED, Topic.KUBE_PROXY, Topic.REPLACES_PROXY}


@dataclass(frozen=True, eq=False)
class Fact:
    value: Any
    """None where it is set, and cannot be read."""
    part: Part
    by: Description
    is_default: bool = False
    rank: int = 0

    @property
    def key(self) -> str:
        return re.sub(r"\[[0-9]+\]", "", self.part.path).rpartition(".")[2] or self.part.origin

    @property
    def where(self) -> str:
        if self.is_default:
            lacking = f", with no {self.key}" if self.part.path else ""
            return f"{self.by.title}'s default{lacking} in {self.part.origin}"
        return " in ".join(filter(None, (self.part.path, self.part.origin)))

    @property
    def is_assumed(self) -> bool:
        return self.is_default and self.by.is_partial

    def said(self, item: Subnet | None = None) -> str:
        return f"{in_words(item or self.value)} ({self.where})"

    def about(self, subnet: Subnet) -> Fact:
        """The same fact, at the line of this item of its list."""
        return replace(self, part=replace(self.part, place=self.part.place.mentioning(str(subnet.network_address))))


class Conflict(NamedTuple):
    """Values that cannot all stand. Any one of them may be the mistake."""

    code: Code
    facts: Sequence[Fact]
    message: str
    fix: str | None = None
    severity: Severity | None = None
    subject: str | None = None


@dataclass(eq=False)
class Description:
    """What one installer's configuration of a cluster, or one release of a provider, says."""

    title: str
    origin: str
    provider: str | None = None
    is_partial: bool = False
    """More may be set where we cannot see it, so a fault that rests on a default is only likely."""
    is_live: bool = False
    needs_equal_families: bool = False
    """The installer refuses pod and Service ranges that differ in number."""
    limits_services: bool = False
    """The installer refuses a Service range of over 20 bits."""
    pool_is: str = "own"
    """The provider's pod range is its `own`, a `part` of the cluster's, or must hold the `whole` of that."""
    has_static_links: bool = False
    """Every address of the nodes is written in its files."""
    has_growing_blocks: bool = False
    """A node that has filled its block of addresses gets another."""
    overhead: int = 0
    """The bytes that the tunnel adds to a packet of the provider's MTU."""
    rank: int = 0
    """The rank of the file that is being read. A patch outranks the file that it changes."""
    facts: defaultdict[Topic, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    """Several facts of one topic are each in force somewhere in the cluster."""
    references: list[Part] = field(default_factory=list)
    """The names of the ConfigMaps from which the provider takes its network."""
    conflicts: list[Conflict] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def of_error(cls, error: CheckError) -> Description:
        """Stands for what could not be read, since no other reader may need the same value."""
        return cls("", "", findings=list(error.findings))

    def __getitem__(self, topic: Topic) -> list[Fact]:
        return [fact for fact in self.facts.get(topic, ()) if fact.value is not None]

    @property
    def is_cluster(self) -> bool:
        return bool(self.facts.get(Topic.SERVICES) or self.facts.get(Topic.PODS))

    def state(self, topic: Topic, part: Part, value: object, is_default: bool = False) -> None:
        rank, known = -1 if is_default else 0 if topic in _OF_EACH_NODE else self.rank, self.facts[topic]
        if not known or rank > known[0].rank:
            known.clear()
        elif is_default or rank < known[0].rank:
            return
        # A fact outlives its document, so it keeps only the place.
        place = part.place.below(0) if isinstance(part.value, list) and len(part.value) == 1 else part.place
        known.append(Fact(value, Part(None, part.origin, part.path, place=place), self, is_default, rank))

    def read(self, topic: Topic, part: Part, parse: Callable[[Any], object], default: object = None) -> None:
        if doubts := why_unknown(part):
            self.findings += doubts if topic in _MUST_BE_KNOWN else ()
            self.state(topic, part, None)
        elif part:
            try:
                self.state(topic, part, parse(part.value))
            except convert.BadValue as error:
                self.refuse(part, error.cause, error.fix)
                self.state(topic, part, None)
        elif default is not None:
            self.state(topic, part, parse(default), is_default=part.value is None)

    def ranges(self, topic: Topic, part: Part, default: str | None = None) -> None:
        self.read(topic, part, parse_ranges, default)

    def of_family(self, topic: Topic, part: Part, family: int, default: str | None = None) -> None:
        """For a program that has a key for each family. Their defaults stand beside each other's values."""

        def parse(value: object) -> tuple[Subnet, ...]:
            if other := [each for each in parse_ranges(value) if each.version != family]:
                raise convert.BadValue(f"has {other[0]}, but is for IPv{family}", f"Give an IPv{family} range.")
            return parse_ranges(value)

        others = self.facts.pop(topic, [])
        self.read(topic, part, parse, default)
        self.facts[topic][:0] = others

    def addresses(self, topic: Topic, part: Part) -> None:
        self.read(topic, part, parse_addresses)

    def number(self, topic: Topic, part: Part, default: int | None = None) -> None:
        self.read(topic, part, _NUMBER, default)

    def word(self, topic: Topic, part: Part, default: str | None = None) -> None:
        self.read(topic, part, lambda value: str(value).lower(), default)

    def switch(self, topic: Topic, part: Part, default: bool | None = None, is_inverted: bool = False) -> None:
        self.read(topic, part, lambda value: convert.boolean(value) != is_inverted, default)

    def nodes(self, part: Part) -> None:
        """Such a value may as well be a name or an exclusion, which says nothing."""
        for word in _words(part.value):
            if (subnet := _subnet(word)) and subnet.prefixlen and not (subnet.is_loopback or subnet.is_link_local):
                self.state(Topic.NODES, part, (subnet,))

    def node_filter(self, part: Part) -> None:
        """An exclusion, which starts with !, says nothing of where the nodes are."""
        if subnets := tuple(filter(None, map(_subnet, _words(part.value)))):
            self.state(Topic.NODE_FILTER, part, subnets)

    def address(self, topic: Topic, part: Part) -> None:
        """Such a value may as well be a name, which says nothing."""
        if (address := _subnet(str(part.value).partition("/")[0])) and not address.is_loopback:
            self.state(topic, part, (address,))

    def load_balancers(self, part: Part, last: Part | None = None) -> None:
        """A pool has subnets, or spans as in 10.0.0.1-10.0.0.9. `last` is the end of a span that has a key for each."""
        for item in part.items() if isinstance(part.value, list) else [part]:
            text = re.sub(r"\s*-\s*", "-", f"{item.value}-{last.value}" if last else str(item.value))
            if subnets := tuple(subnet for word in _words(text) for subnet in _span(word)):
                self.state(Topic.LOAD_BALANCERS, item, subnets)

    def sysctl(self, name: object, value: Part) -> None:
        if str(name).replace("/", ".") in _FORWARDING and str(value.value) == "0":
            self.state(Topic.FORWARDING, value, str(name))

    def hosts(self, inventory: Part) -> None:
        for name in inventory.only(dict):
            self.nodes(inventory.peek(name))
            self.address(Topic.NODE_ADDRESS, inventory.peek(name))
        if inventory:
            self.state(Topic.NODE_COUNT, inventory, len(inventory.value))

    def dns_service(self) -> None:
        """By default, an installer gives the DNS Service the tenth address of the Service range."""
        for fact in self[Topic.SERVICES]:
            if fact.value[0].num_addresses > 10:
                address = ipaddress.ip_network(fact.value[0][10])
                for topic in (Topic.DNS_SERVICE, Topic.DNS):
                    self.state(topic, replace(fact.part, path=""), (address,), is_default=True)

    def kubelet(self, config: Part, flags: Part) -> None:
        """A flag overrules the field of the same meaning."""
        self.number(Topic.MAX_PODS, argument(flags, "max-pods") or config.peek("maxPods"))
        self.addresses(Topic.DNS, argument(flags, "cluster-dns") or config.peek("clusterDNS"))
        self.word(Topic.KUBELET_DOMAIN, argument(flags, "cluster-domain") or config.peek("clusterDomain"))
        self.word(Topic.CGROUP_DRIVER, argument(flags, "cgroup-driver") or config.peek("cgroupDriver"))

    def controller_manager(self, flags: Part) -> None:
        """It needs the pod range, since the flag without a family is for a cluster with one."""
        for family, default in ((4, 24), (6, 64)):
            mask = argument(flags, f"node-cidr-mask-size-ipv{family}")
            common = argument(flags, "node-cidr-mask-size")
            is_only_family = all(each.version == family for fact in self[Topic.PODS] for each in fact.value)
            self.number(MASKS[family], common if common and is_only_family and not mask else mask, default)

    def check_subnets(self, subnets: Sequence[Fact], networks: Sequence[Fact]) -> None:
        """A cloud takes subnets that lie apart, each within one of its network's ranges if those are known."""
        for subnet in subnets:
            inner = subnet.value[0]
            outer = [each for fact in networks for each in fact.value if each.version == inner.version]
            if outer and not any(lies_in(inner, each) for each in outer):
                message = (
                    f"{self.title} refuses the subnet {subnet.said()}, since it is not within {networks[0].said()}"
                )
                self.conflicts.append(Conflict(codes.VALUE_REFUSED, [subnet, networks[0]], message))
        for one, other in combinations(subnets, 2):
            if one.value[0].overlaps(other.value[0]):
                message = f"The subnet {one.said()} overlaps the subnet {other.said()}"
                self.conflicts.append(Conflict(codes.RANGES_OVERLAP, [one, other], message))

    def refuse(self, part: Part, cause: str, fix: str | None = None) -> None:
        self.findings.append(part.finding(codes.VALUE_REFUSED, cause, fix))


def why_unknown(part: Part) -> list[Finding]:
    if isinstance(part, Values) and (unknown := list(takewhile(_is_unknown, reversed(part.layers)))):
        return [layer.value.finding(layer) for layer in unknown]
    if isinstance(part.value, Unknown):
        return [part.value.finding(part)]
    cause = next(filter(None, map(why_unresolved, part.value if isinstance(part.value, list) else [part.value])), None)
    if not cause and isinstance(part.value, str | list) and _PLACEHOLDER.search(str(part.value)):
        cause = "is a placeholder"
    return [Unknown(cause).finding(part)] if cause else []


def _is_unknown(layer: Part) -> bool:
    return isinstance(layer.value, Unknown)


def argument(flags: Part, name: str) -> Part:
    """A component's flag, from a mapping, a list of names and values, or a list of texts. The last one counts."""
    if not isinstance(flags.value, list | str):
        return flags.peek(name)
    for item in reversed(flags.items() if isinstance(flags.value, list) else [flags]):
        if item.peek("name").value == name:
            return item.peek("value")
        if isinstance(item.value, str) and item.value.lstrip("-").startswith(f"{name}="):
            place = item.place.mentioning(name)
            return Part(item.value.partition("=")[2], flags.origin, f"{flags.path}.{name}", place=place)
    return flags.below(name)


def _words(value: object) -> list[str]:
    return [word for item in convert.items(value) for word in re.split(r"[,\s]+", str(item)) if word]


def _subnet(word: str) -> Subnet | None:
    try:
        return ipaddress.ip_network(word, strict=False)
    except ValueError:
        return None


def _span(word: str) -> list[Subnet]:
    first, has_end, last = word.partition("-")
    try:
        if has_end:
            return list(ipaddress.summarize_address_range(ipaddress.ip_address(first), ipaddress.ip_address(last)))
        return [ipaddress.ip_network(first, strict=False)]
    except (ValueError, TypeError):
        return []


def parse_ranges(value: object) -> tuple[Subnet, ...]:
    found = []
    for word in _words(value):
        if not (re.search("/[0-9]+$", word) and (subnet := _subnet(word))):
            raise convert.BadValue(f"has {word[:60]}, which is no range", "Write it as in 10.244.0.0/16.")
        found.append(subnet)
    if not found:
        raise convert.BadValue("has no range", "Write it as in 10.244.0.0/16.")
    return tuple(found)


def parse_addresses(value: object) -> tuple[Subnet, ...]:
    found = []
    for word in _words(value):
        if "/" in word or not (address := _subnet(word)):
            raise convert.BadValue(f"has {word[:60]}, which is no IP address", "Write it as in 10.96.0.10.")
        found.append(address)
    return tuple(found)


def lies_in(inner: Subnet, outer: Subnet) -> bool:
    return inner.prefixlen >= outer.prefixlen and inner.network_address in outer


def in_words(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(in_words, value))
    if isinstance(value, Subnet) and value.num_addresses == 1:
        return str(value.network_address)
    return str(value).lower() if isinstance(value, bool) else str(value)
