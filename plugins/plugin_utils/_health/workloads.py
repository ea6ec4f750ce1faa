"""What workloads need of the network, against what the manifests and the node provide."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .._core.findings import CheckError, Finding, Severity
from .._core.places import NOWHERE, Place
from .._model.cluster.nodes import NodeObject
from .._model.cluster.placement import PLACEMENT, Placement, pod_template
from .._model.description import Subnet, lies_in
from .._model.kubelet.types import quantity
from .._model.network.conflist import asks_for
from .._model.providers import META_PLUGINS, PROVIDERS
from .._model.providers.requirements import Choice, Need, NetworkRequirement, NetworkSettings, subnets
from .._model.runtime.model import kind_of
from .._run.own_node import OwnNode
from .._sources.documents import Document, name_of, namespace_of, source
from .._sources.part import Part
from . import codes
from .checks import Setting, decides
from .node import SurveyedNode

_BANDWIDTH = ("kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth")
_LOWEST_RATE, _HIGHEST_RATE = 10**3, 10**15
NETWORKS = "k8s.v1.cni.cncf.io/networks"


@dataclass(frozen=True)
class WorkloadNeeds:
    subject: str
    title: str
    host_ports: tuple[str, ...]
    limits_bandwidth: bool
    networks: tuple[tuple[str, str], ...]
    """Each additional network with its namespace, which is empty where the documents leave that to their tool."""
    placement: Placement
    bad_annotations: tuple[tuple[str, str], ...]
    """Each key with its value."""
    template: Place = field(default=NOWHERE, compare=False)

    @property
    def host_port_place(self) -> Place:
        return self.template.below("spec.containers").mentioning("hostPort")

    def annotation_place(self, key: str) -> Place:
        return self.template.below("metadata.annotations", key)

    def lands_on(self, name: str, own: NodeObject | None) -> bool | None:
        """None where that depends on labels that we do not have."""
        if own:
            return self.placement.admits(name, own.labels, own.taints)
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name}
        asked = [*self.placement.selector, *(each for term in self.placement.affinity or () for each in term)]
        if self.placement.node_name:
            return self.placement.node_name == name
        return self.placement.admits(name, labels, ()) if all(each.key in labels for each in asked) else None


@dataclass(frozen=True)
class ClusterNeeds:
    workloads: tuple[WorkloadNeeds, ...]
    attachments: frozenset[tuple[str, str]]
    """The NetworkAttachmentDefinitions."""


def read_needs(documents: Sequence[Document]) -> ClusterNeeds:
    workloads: list[WorkloadNeeds] = []
    for document in documents:
        # A workload of the wrong shape is reported by the role that judges workloads.
        with suppress(CheckError):
            template = pod_template(document) if "kind" in document else None
            workloads += _workload_needs(document, template) if template else ()
    defined = (each for each in documents if each.get("kind") == "NetworkAttachmentDefinition")
    return ClusterNeeds(tuple(workloads), frozenset((_own_namespace(each), name_of(each)) for each in defined))


def _own_namespace(document: Document) -> str:
    return Part.of(document).peek("metadata.namespace").only(str)


def _workload_needs(document: Document, template: Part) -> Iterator[WorkloadNeeds]:
    spec, annotations = template.peek("spec"), template.peek("metadata.annotations").only(dict)
    if spec.peek("hostNetwork").value is True:
        return
    ports = (port for each in spec.peek("containers").only_mappings() for port in each.peek("ports").only_mappings())
    host_ports = tuple(str(port["hostPort"].value) for port in ports if port["hostPort"].value)
    limits = any(key in annotations for key in _BANDWIDTH)
    networks = tuple(_networks(str(annotations.get(NETWORKS) or ""), _own_namespace(document)))
    texts = {key: str(annotations[key]) for key in (*_BANDWIDTH, NETWORKS) if key in annotations}
    bad = tuple(
        (key, text) for key, text in texts.items() if "$" not in text and "{{" not in text and _is_bad(key, text)
    )
    if host_ports or limits or networks or bad:
        kind, name = str(document["kind"]), f"{namespace_of(document)}/{name_of(document) or 'unnamed'}"
        placement = Placement.read(spec.shaped(PLACEMENT), {}, kind == "DaemonSet")
        title = f"{kind} {name} ({source(document)})"
        yield WorkloadNeeds(f"{kind}/{name}", title, host_ports, limits, networks, placement, bad, template.place)


def _is_bad(key: str, text: str) -> bool:
    if key == NETWORKS:
        return text.lstrip().startswith("[") and "".join(text.split()) != "[]" and not any(_networks(text, ""))
    return not _LOWEST_RATE <= (quantity(text) or 0) <= _HIGHEST_RATE


def _networks(annotation: str, namespace: str) -> Iterator[tuple[str, str]]:
    """A JSON list, or names with commas, as in namespace/name@interface. One with a variable in it tells nothing."""
    if annotation.lstrip().startswith("["):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            yield from [
                (str(each.get("namespace") or namespace), str(each["name"]))
                for each in map(dict, json.loads(annotation))
            ]
    elif not set("${") & set(annotation):
        for entry in filter(None, map(str.strip, annotation.split(","))):
            own, __, name = entry.partition("@")[0].rpartition("/")
            yield own.strip() or namespace, name.strip()


def check(
    requirements: Sequence[NetworkRequirement], needs: ClusterNeeds, runtime: str | None = None
) -> Iterator[Finding]:
    settings = NetworkSettings(requirements)
    unserved = None if kind_of(runtime).makes_host_ports else _no_host_ports(requirements, settings)
    for workload in needs.workloads:
        if workload.host_ports and unserved:
            message = f"{has_host_port(workload)}, but {unserved[0]}"
            yield codes.HOST_PORT_UNSERVED(workload.subject, message, unserved[1]).at(workload.host_port_place)
        yield from _bad_annotations(workload)
        yield from _undefined_networks(workload, needs)


def has_host_port(workload: WorkloadNeeds) -> str:
    return f"{workload.title} has the hostPort {', '.join(workload.host_ports)}"


def _no_host_ports(
    requirements: Sequence[NetworkRequirement], settings: NetworkSettings
) -> tuple[str, str | None] | None:
    """Why the cluster's network serves none, and the fix."""
    choices = [each for each in requirements if isinstance(each, Choice) and not PROVIDERS[each.provider].secondary]
    if settings.no_host_ports:
        return settings.no_host_ports.cause, settings.no_host_ports.fix
    if any(choice.chaining_mode for choice in choices) or len({choice.provider for choice in choices}) != 1:
        return None
    if any(isinstance(each, Need) and each.plugin == "portmap" for each in requirements):
        return None
    provider = PROVIDERS[choices[0].provider]
    if settings.is_on(provider.name, "custom-network"):
        return None  # Only the nodes show what that network runs.
    if provider.kube_proxy_fix and settings.is_on(provider.name, "host-ports") is False:
        cause = f"{provider.title} neither replaces kube-proxy nor chains portmap ({choices[0].reason})"
        return cause, provider.kube_proxy_fix
    listed = next((choice for choice in choices if choice.conflist), None)
    if listed and provider.host_ports_need_portmap:
        return f"the network has no portmap ({listed.reason})", None
    return None


def _bad_annotations(workload: WorkloadNeeds) -> Iterator[Finding]:
    for key, text in workload.bad_annotations:
        place = workload.annotation_place(key)
        if key == NETWORKS:
            message = f"{workload.title} has a {key} that is no JSON list of networks with names"
            yield codes.ANNOTATION_INVALID(workload.subject, message, severity="warning").at(place)
        else:
            message = f"{workload.title} sets {key} to {text!r}, so the runtime refuses its pods"
            fix = "Write bits a second, from 1k to 1P, as in 10M."
            yield codes.ANNOTATION_INVALID(workload.subject, message, fix).at(place)


def _undefined_networks(workload: WorkloadNeeds, needs: ClusterNeeds) -> Iterator[Finding]:
    for namespace, name in workload.networks:
        alike = [theirs for theirs, known in needs.attachments if known == name]
        if not any(not (namespace and theirs) or namespace == theirs for theirs in alike):
            network = "/".join(filter(None, (namespace, name)))
            message = f"{workload.title} asks {META_PLUGINS} for the network {network}, which"
            message += " is not among the manifests. Unless the cluster has it, the pod never starts"
            fix = f"It is in the namespace {min(alike)}: write {min(alike)}/{name}." if alike else None
            yield codes.ATTACHMENT_MISSING(workload.subject, message, fix).at(workload.annotation_place(NETWORKS))


@decides(
    {
        codes.HOST_PORT_UNSERVED: ("network",),
        codes.BANDWIDTH_IGNORED: ("network",),
        codes.ATTACHMENT_MISSING: ("network", "running"),
        codes.POD_NETWORK_MISMATCH: ("network",),
    }
)
def check_workloads(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    needs, own = setting.needs, setting.own
    yield from _pod_network(node, own)
    for workload in needs.workloads if node.has_network else ():
        lands = workload.lands_on(own.name, own.object)
        if lands is not False:
            yield from _host_port(node, workload, node.once_running if lands else "warning")
            yield from _bandwidth(node, workload)
            if workload.networks and not node.has_meta_plugin and node.is_running:
                message = f"{workload.title} asks for {META_PLUGINS}'s networks, but {node.attached[0].file} does not"
                message += f" run {META_PLUGINS}"
                fix = f"Install {META_PLUGINS} on the node, with a file that sorts first."
                fix += " Until then the pod gets one network."
                yield codes.ATTACHMENT_MISSING(workload.subject, message, fix)


def is_handed(node: SurveyedNode, capability: str) -> bool:
    network = node.attached[0]
    return capability in network.capabilities and any(asks_for(plugin, capability) for plugin in network.plugins)


def _host_port(node: SurveyedNode, workload: WorkloadNeeds, severity: Severity) -> Iterator[Finding]:
    runtime = node.runtime
    by_rules = not runtime.host_ports_off_in if runtime.kind.makes_host_ports else is_handed(node, "portMappings")
    if not workload.host_ports or by_rules:
        return
    network = node.attached[0]
    proxy = next((each for each in node.paths.providers if each.kube_proxy_fix), None)
    serves = proxy and node.settings.is_on(proxy.name, "host-ports")
    if proxy and serves is None:
        message = (
            f"{has_host_port(workload)}, which {proxy.title} serves without portmap only if it replaces kube-proxy"
        )
        fix = f"Add {proxy.title}'s ConfigMap, or its values with the chart's version, to nodeready_manifests."
        yield codes.UNCHECKED(workload.subject, message, fix).hiding(codes.HOST_PORT_UNSERVED)
    elif runtime.host_ports_off_in and not serves:
        # The runtime hands no plugin the pod's ports, so portmap would not help.
        message = f"{has_host_port(workload)}, but disable_hostport_mapping is on in {runtime.host_ports_off_in}"
        fix = f"Turn it off and run `{node.restart_runtime}`. Then start those pods again."
        yield codes.HOST_PORT_UNSERVED(workload.subject, message, fix, severity)
    elif proxy and not serves:
        lack = f"{network.file} has no portmap, and {proxy.title} does not replace kube-proxy"
        message = f"{has_host_port(workload)}, but {lack}"
        yield codes.HOST_PORT_UNSERVED(workload.subject, message, proxy.kube_proxy_fix, severity)
    elif not proxy:
        has_portmap = any(plugin["type"] == "portmap" for plugin in network.plugins)
        lack = "does not hand portmap the pod's ports" if has_portmap else "has no portmap"
        fix = f'In {network.file}, or in what writes it, end the plugins with {{"type": "portmap", "capabilities":'
        fix += ' {"portMappings": true}}. Then start those pods again.'
        if has_portmap:
            is_passed_on = "portMappings" in network.capabilities
            entry = "portmap's entry" if is_passed_on else f"the top of {META_PLUGINS}'s own network"
            fix = f'Add "capabilities": {{"portMappings": true}} to {entry}, and start those pods again.'
        yield codes.HOST_PORT_UNSERVED(
            workload.subject, f"{has_host_port(workload)}, but {network.file} {lack}", fix, severity
        )


def _bandwidth(node: SurveyedNode, workload: WorkloadNeeds) -> Iterator[Finding]:
    able = [each for each in node.paths.providers if each.limits_bandwidth]
    by_provider = any(node.settings.is_on(each.name, "bandwidth") is not False for each in able)
    is_served = by_provider or is_handed(node, "bandwidth")
    if workload.limits_bandwidth and not is_served:
        message = f"{workload.title} has a bandwidth annotation, but {node.attached[0].file} hands it to no plugin"
        fix = able[0].bandwidth_fix if able else None
        yield codes.BANDWIDTH_IGNORED(workload.subject, message, fix)


def _pod_network(node: SurveyedNode, own: OwnNode) -> Iterator[Finding]:
    from_node = [each for cidr in (own.object.pod_cidrs if own.object else ()) for each in subnets(cidr)]
    for provider in (each for each in node.settings.provider if not each.is_a_pool):
        title = PROVIDERS[provider.provider or ""].title
        for cidr in _outside(from_node, provider.subnets) if len(node.settings.provider) == 1 else ():
            message = f"The Node's podCIDR {cidr} lies outside {title}'s {provider.subnets[0]} ({provider.place})"
            fix = f"Give {title} the cluster's pod network, and restart its pods."
            yield codes.POD_NETWORK_MISMATCH(str(provider.subnets[0]), message, fix)
    of_cluster = [each for network in node.settings.cluster or node.settings.provider for each in network.subnets]
    allowed, whose = (from_node, "its Node's podCIDR") if from_node else (of_cluster, "the cluster's pod network")
    # Only a network that the node routes to takes its addresses from the cluster's.
    if not (node.link and node.link.is_routed and node.has_network):
        return
    for subnet in _outside(list(dict.fromkeys(each.subnet for each in node.link.ranges)), allowed):
        wanted = next(each for each in allowed if each.version == subnet.version)
        message = (
            f"{node.link.file} gives pods addresses from {subnet}, but {whose} is {wanted}, and only that is routed"
        )
        bridge = f", delete the bridge {node.link.bridge}," if node.link.bridge else ""
        fix = f"Give it {wanted if from_node else 'the podCIDR of its Node'}{bridge} and start the node's pods again."
        for writer in (provider for provider, call in node.delegations if call.file == node.link.file):
            option = f" as {node.network_installer.pod_network_option}" if node.network_installer else ""
            fix = f"{writer.title} writes that file. Give it the cluster's pod network{option}."
            fix += f" Then {node.restart_provider(writer.title)}{bridge or ','} and start the node's pods again."
        yield codes.POD_NETWORK_MISMATCH(node.link.file, message, fix, node.once_running)


def _outside(inner: Sequence[Subnet], outer: Sequence[Subnet]) -> Iterator[Subnet]:
    for subnet in inner:
        alike = [each for each in outer if each.version == subnet.version]
        if alike and not any(lies_in(subnet, each) for each in alike):
            yield subnet
