"""The rules for a cluster's Services, DNS and provider, and the check that applies all rules of the whole network."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._core.codes import MANIFEST_INVALID, MANIFEST_UNCHECKED
from .._core.convert import BadValue
from .._core.findings import Finding, Severity
from .._core.versions import dotted
from .._model import codes
from .._model.description import Conflict, Fact, Subnet, Topic, in_words, lies_in, parse_addresses
from .._model.network import whole
from .._model.network.whole import Network
from .._model.providers import PROVIDERS
from .._sources.documents import Document
from . import cluster_ranges
from .codes import SYSCTL_OFF

LOCALHOST = ("localhost", "127.0.0.1", "::1")


def check_network(documents: list[Document]) -> list[Finding]:
    network = Network(documents, with_objects=True)
    conflicts = [
        *(conflict for each in network.descriptions for conflict in each.conflicts),
        *cluster_ranges.check(network),
        *network.against(Topic.PROVIDER, Topic.BUILT_IN, _two_providers),
        *_dns(network),
        *_no_proxy(network),
        *network.against(Topic.API_HOST, Topic.KUBE_PROXY, partial(_api_address, network)),
        *network.against(Topic.API_PORT, Topic.LOCAL_API_PORTS, _local_api_port),
        *network.against(Topic.LOADS_MODULES, Topic.ALLOWS_MODULES, _module_capability),
        *network.against(Topic.SERVED_DOMAINS, Topic.DOMAIN, _served_domain),
        *network.against(Topic.KUBELET_DOMAIN, Topic.DOMAIN, partial(_searched_domain, network)),
        *network.against(Topic.LAST_RELEASE, Topic.RELEASE, _no_image),
        *map(_no_forwarding, network.facts(Topic.FORWARDING)),
    ]
    own = (finding for each in network.descriptions for finding in each.findings)
    return list(dict.fromkeys([*own, *whole.findings(conflicts), *_unknown_proxy(network), *_dangling(network)]))


def _dangling(network: Network) -> Iterator[Finding]:
    for name in (name for each in network.descriptions for name in each.references):
        if name.value not in network.config_maps:
            cause = f"names the ConfigMap {name.value}, which is not among the manifests, so the plugins that the"
            cause += " network runs were not checked. Without it, the provider's agent never starts"
            yield name.finding(MANIFEST_UNCHECKED, cause)


def _two_providers(own: Fact, built_in: Fact) -> Conflict | None:
    theirs = PROVIDERS.get(built_in.value)
    if theirs is None or own.value in (theirs.name, *theirs.includes):
        return None
    message = (
        f"{built_in.by.title} deploys {theirs.title} ({built_in.where}), and {own.part.origin} installs {own.by.title}"
    )
    return Conflict(codes.TWO_PROVIDERS, [built_in], message, severity="warning" if built_in.is_default else None)


def _module_capability(asked: Fact, allowed: Fact) -> Conflict | None:
    if allowed.value or not asked.value:
        return None
    message = f"{asked.by.title} asks for the capability SYS_MODULE ({asked.where}), which {allowed.by.title} gives to"
    message += " no container, so its agent never starts"
    fix = f"List the capabilities under {asked.key} without SYS_MODULE."
    return Conflict(codes.VALUE_REFUSED, [asked], message, fix, "warning" if asked.is_default else None)


def _served_domain(served: Fact, domain: Fact) -> Conflict | None:
    """A zone without a name is that of its server, which may be any."""
    if "" in served.value or domain.value.rstrip(".") in served.value:
        return None
    message = f"Pods look for Services under {domain.said()}, but CoreDNS has them under {served.said()}"
    return Conflict(codes.DNS_ADDRESS, [served, domain], message, "Give both the same domain.")


def _searched_domain(network: Network, searched: Fact, domain: Fact) -> Conflict | None:
    served = {name for fact in network.facts(Topic.SERVED_DOMAINS) for name in fact.value}
    if "" in served or searched.value.rstrip(".") in (domain.value.rstrip("."), *served):
        return None
    message = f"Pods look for Services under {searched.said()}, but the cluster has them under {domain.said()}"
    severity: Severity = "warning" if searched.by.is_live else "error"
    return Conflict(codes.DNS_ADDRESS, [searched, domain], message, "Give both the same domain.", severity)


def _no_image(last: Fact, release: Fact) -> Conflict | None:
    if release.value <= last.value:
        return None
    message = f"The image that {last.where} names ends with Kubernetes {dotted(last.value)}, so no node is launched for"
    message += f" {dotted(release.value)} ({release.where})"
    return Conflict(MANIFEST_INVALID, [last, release], message, "Move the nodes to a newer family of images.")


def _no_forwarding(setting: Fact) -> Conflict:
    message = f"{setting.value} is 0 ({setting.where}), so nodes forward no pod's packets"
    return Conflict(SYSCTL_OFF, [setting], message, "Remove the setting, or set it to 1.", subject=setting.value)


def _is_among(address: Subnet, facts: list[Fact]) -> bool:
    """A fact that cannot be read may hold any address."""
    subnets = (each for fact in facts for each in fact.value or [address])
    return any(lies_in(address, each) for each in subnets)


def _dns(network: Network) -> Iterator[Conflict]:
    for topic in (Topic.DNS, Topic.DNS_SERVICE, Topic.SERVICE_ADDRESS):
        yield from network.against(topic, Topic.SERVICES, partial(_in_service_range, network, topic))
    yield from network.against(Topic.DNS_SERVICE, Topic.DNS, partial(_unanswered, network, True))
    yield from network.against(Topic.DNS, Topic.DNS_SERVICE, partial(_unanswered, network, False))


def _unanswered(network: Network, is_service_first: bool, one: Fact, other: Fact) -> Conflict | None:
    """An address outside the Service range has its own finding, and any Service of the manifests may answer."""
    service, asked = (one, other) if is_service_first else (other, one)
    ranges = [each for each in network.near(asked.by, Topic.SERVICES) if each.value]
    if one.is_default or not all(_is_among(each, ranges) for each in (*asked.value, *service.value)):
        return None
    known = [service, *network.facts(Topic.SERVICE_ADDRESS), *network.facts(Topic.DNS_CACHE)]
    known += (each for each in network.facts(Topic.DNS_SERVICE) if not each.is_default)
    if any(_is_among(address, known) for address in asked.value):
        return None
    message = f"Pods ask {asked.said()} for names, but the DNS Service has {service.said()}"
    return Conflict(codes.DNS_ADDRESS, [asked, service], message, "Give both the same address.")


def _in_service_range(network: Network, topic: Topic, fact: Fact, services: Fact) -> Conflict | None:
    outside = [each for each in fact.value if not _is_among(each, [services])]
    if fact.is_default or not outside:
        return None
    severity: Severity = "error"
    if topic is Topic.DNS:
        if outside[0].is_link_local or _is_among(outside[0], network.facts(Topic.DNS_CACHE)):
            return None
        # A resolver of another kind may follow the cluster's own, and a running cluster may have its reasons.
        severity = "warning" if outside[0] != fact.value[0] or fact.by.is_live else "error"
    code = codes.VALUE_REFUSED if topic is Topic.SERVICE_ADDRESS else codes.DNS_ADDRESS
    message = f"The {topic.value} {fact.said(outside[0])} is outside the Service range {services.said()}"
    return Conflict(code, [fact, services], message, "Choose an address within the Service range.", severity)


def _no_proxy(network: Network) -> Iterator[Conflict]:
    """One provider may proxy Services for another, and kube-proxy may be installed apart."""
    able = [
        fact for each in network.descriptions for fact in each.facts[Topic.REPLACES_PROXY] if fact.value is not False
    ]

    def conflict(replacement: Fact, proxy: Fact) -> Conflict | None:
        if replacement.value or proxy.value:
            return None
        others = (each.by for each in able if each.by.provider != replacement.by.provider)
        if any(proxy.by in network.nearest(each, Topic.KUBE_PROXY) for each in others):
            return None
        message = f"Nothing proxies Services: kube-proxy is off ({proxy.where}), and {replacement.by.title} does not"
        message += f" replace it ({replacement.where})"
        return Conflict(codes.NO_SERVICE_PROXY, [replacement, proxy], message)

    yield from network.against(Topic.REPLACES_PROXY, Topic.KUBE_PROXY, conflict)
    for built_in in network.facts(Topic.BUILT_IN):
        provider = PROVIDERS.get(built_in.value)
        others = network.near(built_in.by, Topic.REPLACES_PROXY)
        is_overruled = any(built_in.is_default or each.by.provider in (None, built_in.value) for each in others)
        for proxy in built_in.by[Topic.KUBE_PROXY] if provider and not is_overruled else ():
            if provider and not proxy.value:
                message = f"Nothing proxies Services: kube-proxy is off ({proxy.where}), and the {provider.title} that"
                message += f" {built_in.by.title} deploys ({built_in.where}) does not replace it"
                yield Conflict(codes.NO_SERVICE_PROXY, [proxy, built_in], message)


def _unknown_proxy(network: Network) -> Iterator[Finding]:
    for proxy in network.facts(Topic.KUBE_PROXY):
        has_provider = any(each.value in PROVIDERS for each in proxy.by[Topic.BUILT_IN])
        if not (proxy.value or has_provider or network.near(proxy.by, Topic.REPLACES_PROXY)):
            message = f"kube-proxy is off ({proxy.where}), and no manifest tells what proxies Services in its place"
            fix = "Add the network provider's values to nodeready_manifests."
            yield MANIFEST_UNCHECKED(proxy.part.origin, message, fix).at(proxy.part.place).with_variant(proxy.key)


def _api_address(network: Network, host: Fact, proxy: Fact) -> Conflict | None:
    replacement = next((each for each in host.by[Topic.REPLACES_PROXY] if each.value), None)
    if proxy.value or not replacement or any(not each.by.provider for each in network.facts(Topic.REPLACES_PROXY)):
        return None
    start = f"kube-proxy is off ({proxy.where}), so {host.by.title} cannot reach the API server through its Service"
    if not host.value:
        # A tool that installs a bare file of values often adds the address.
        severity: Severity = "warning" if host.is_default and not host.by.facts[Topic.API_PORT] else "error"
        message = f"{start}, and {host.part.path} in {host.part.origin} gives it no other address"
        return Conflict(codes.API_UNREACHABLE, [replacement if host.is_default else host], message, severity=severity)
    try:
        addresses = parse_addresses(host.value)
    except BadValue:
        addresses = ()
    ranges = [each for each in network.near(host.by, Topic.SERVICES) if each.value]
    if host.value.startswith("kubernetes.default") or any(_is_among(each, ranges) for each in addresses):
        return Conflict(codes.API_UNREACHABLE, [host], f"{start}, which is what {host.said()} names")
    if any(port.value == 0 for port in host.by[Topic.API_PORT]) and host.value != "auto":
        port = host.by[Topic.API_PORT][0]
        message = f"{start}, and {port.part.path} in {port.part.origin} gives it no port for {host.value}"
        return Conflict(codes.API_UNREACHABLE, [host], message)
    return None


def _local_api_port(port: Fact, local: Fact) -> Conflict | None:
    if (
        not port.value
        or port.value in local.value
        or not any(each.value in LOCALHOST for each in port.by[Topic.API_HOST])
    ):
        return None
    has = f"has it at {local.said()}" if local.value else f"does not have it there ({local.where})"
    message = f"{port.by.title} looks for the API server on localhost at the port {port.said()}, but a node {has}"
    fix = f"Use the port {in_words(local.value[0])}." if local.value else None
    return Conflict(codes.API_UNREACHABLE, [port, local], message, fix)
