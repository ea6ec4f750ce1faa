"""kops, which merges a Cluster and its InstanceGroups before any kubelet sees them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._facts.kubelet.installers import Layout
from ....module_utils._node.launch import Flag
from ..._core.codes import MANIFEST_INVALID
from ..._core.findings import Finding
from ..._core.parsing import load
from ..._core.text import grouped
from ..._core.versions import Version
from ..._sources.documents import Document, name_of
from ..._sources.fragments import GROUPS
from ..._sources.part import Part
from ..._sources.wrappers.layers import listed
from .. import codes, value_rules
from ..description import CLOUD_IPAM, Conflict, Description, Topic, lies_in, parse_ranges, why_unknown
from ..kubelet.gates import Setting, parse_flag
from ..kubelet.planned import Others, Planned, as_text, file_of, flags_of, place, version_in
from ..kubelet.settings import File, Setup
from ..providers import BY_KOPS_KEY, PROVIDERS
from .model import ClusterSettings, Installer, Snippet

CLUSTERS = [(group, "Cluster") for group in GROUPS]
INSTANCE_GROUPS = [(group, "InstanceGroup") for group in GROUPS]
_COMPONENTS = {
    "kubeAPIServer": "API server",
    "kubeControllerManager": "controller manager",
    "kubeScheduler": "scheduler",
}
_CONTROL_PLANE_ROLES = ("master", "controlplane")
_CLUSTER_LABEL = "kops.k8s.io/cluster"


_DATA = load(__file__, "kops.yml")


def read_cluster(document: Document, others: Others) -> Iterator[Planned]:
    """Its kubelet's settings are checked alone only for a role that has no group among the manifests."""
    root = Part.of(document)
    version = version_in(root["spec.kubernetesVersion"])
    for key, component in _COMPONENTS.items():
        if gates := root["spec"][key]["featureGates"]:
            flags = flags_of([f"--feature-gates={as_text(gates.mapping())}"], place(gates))
            yield Planned(place(root), Setup(flags=tuple(flags)), version, component)
    groups = [each for each in others.of_kinds(*INSTANCE_GROUPS) if _cluster_of(each, others) is document]
    for is_control_plane in sorted({False, True} - set(map(_is_control_plane, groups))):
        if own := _kubelet_of(root, is_control_plane):
            yield Planned(place(root), _setup(root, [own]), version)


def read_group(document: Document, others: Others) -> Iterator[Planned]:
    root, cluster = Part.of(document), _cluster_of(document, others)
    own = root["spec.kubelet"]
    if cluster is None:
        layers, version, setup = [own], None, _setup(None, [own])
    else:
        whole = Part.of(cluster)
        layers = [_kubelet_of(whole, _is_control_plane(document)), own]
        version, setup = version_in(whole["spec.kubernetesVersion"]), _setup(whole, layers)
    taints = tuple(_taints(root["spec.taints"]))
    if any(layers) or taints:
        yield Planned(place(root), replace(setup, flags=setup.flags + taints), version)


def _taints(taints: Part) -> Iterator[Flag]:
    """kops also takes a taint without an effect, which the flag would not."""
    return flags_of((f"--register-with-taints={each}" for each in taints.words() if ":" in each), place(taints))


def _is_control_plane(group: Document) -> bool:
    return Part.of(group).peek("spec.role").only(str).lower().replace("-", "") in _CONTROL_PLANE_ROLES


def _cluster_of(group: Document, others: Others) -> Document | None:
    named = Part.of(group).peek("metadata.labels").only(dict).get(_CLUSTER_LABEL)
    clusters = [each for each in others.of_kinds(*CLUSTERS) if named in (None, name_of(each))]
    return clusters[0] if len(clusters) == 1 else None


def _kubelet_of(cluster: Part, is_control_plane: bool) -> Part:
    if is_control_plane:
        return cluster["spec.masterKubelet"] or cluster["spec.controlPlaneKubelet"]
    return cluster["spec.kubelet"]


def _setup(cluster: Part | None, layers: Sequence[Part]) -> Setup:
    files = [_file(layer) for layer in layers]
    if cluster is None:
        return Setup(tuple(files), tuple(_flags(layers)), unread="its Cluster is not among the manifests")
    has_amazon_vpc = "amazonvpc" in (str(key).lower() for key in cluster["spec.networking"].only(dict))
    if has_amazon_vpc or not layers[0]["shutdownGracePeriod"]:
        shutdown = dict.fromkeys(_DATA["shutdown"]) if has_amazon_vpc else _DATA["shutdown"]
        files.insert(1, File("kops's defaults", shutdown, is_drop_in=True))
    return Setup(tuple(files), tuple(_flags(layers)))


def _file(layer: Part) -> File:
    given = {key: value for key, value in layer.mapping().items() if value is not None}
    content = {key: given[key] for key in _DATA["same_fields"] if key in given}
    content |= {outer: {inner: given[key]} for key, (outer, inner) in _DATA["nested_fields"].items() if key in given}
    return file_of(replace(layer, value=content), is_drop_in=True)


def _flags(layers: Sequence[Part]) -> Iterator[Flag]:
    """A group's mapping is laid over the Cluster's key by key, and any other value replaces it."""
    for layer in layers:
        yield from _taints(layer["taints"])
    # A spec that kops has completed holds what kops adds for its present version.
    own = _DATA["added_by_kops"] if any(layer["kubeconfigPath"] for layer in layers) else ()
    for key, flag in (entry for entry in _DATA["flags"].items() if entry[0] not in own):
        parts = [layer[key] for layer in layers if layer[key].value is not None]
        if key == "featureGates" or all(isinstance(part.value, dict) for part in parts):
            entries = {name: (value, part) for part in parts for name, value in part.mapping().items()}
            given = [({name: value}, part) for name, (value, part) in entries.items()]
        else:
            given = [(parts[-1].value, parts[-1])] if parts[-1] else []
        for value, part in given:
            yield from flags_of([f"--{flag}={''.join(as_text(value).split())}"], place(part))


def _gates(cluster: Document, component: str) -> Iterator[Setting]:
    """kops passes its values, which are text, on as a flag's."""
    gates = Part.of(cluster)["spec"][component]["featureGates"]
    for name, value in gates.mapping().items():
        yield from parse_flag(f"{name}={value}", f"{gates.path} of {gates.origin}")


def _cluster_settings(cluster: Document) -> ClusterSettings:
    written = Part.of(cluster)["spec.kubernetesVersion"]
    return ClusterSettings(version_in(written), written, tuple(_gates(cluster, "kubeAPIServer")))


def _kubelet_gates(cluster: Document) -> Iterator[Setting]:
    return (replace(setting, is_flag=False) for setting in _gates(cluster, "kubelet"))


def describe(others: Others) -> Iterator[Description]:
    groups = grouped(others.of_kinds(*INSTANCE_GROUPS), lambda group: id(_cluster_of(group, others)))
    for document in others.of_kinds(*CLUSTERS):
        spec = Part.of(document).peek("spec")
        own = [Part.of(group).peek("spec") for group in groups.get(id(document), ())]
        network = Description("kops", spec.origin)
        version = Version.parse(str(spec.peek("kubernetesVersion").value))
        value_rules.apply(load(__file__, "values.yml")["kops"], spec, network, version.minor if version else ())
        providers = list(_providers(spec))
        _describe_ranges(spec, network, any(each.value == CLOUD_IPAM for one in providers for each in one[Topic.IPAM]))
        network.switch(Topic.KUBE_PROXY, spec.peek("kubeProxy.enabled"), True)
        network.word(Topic.DOMAIN, spec.peek("clusterDNSDomain"))
        network.addresses(Topic.DNS_SERVICE, spec.peek("kubeDNS.serverIP"))
        network.addresses(Topic.DNS_CACHE, spec.peek("kubeDNS.nodeLocalDNS.localIP"))
        for kubelet in (each.peek("kubelet") for each in (spec, *own)):
            network.kubelet(kubelet, kubelet.below("flags"))
        if not network.facts[Topic.DNS_SERVICE]:
            network.dns_service()
        if "aws" in (spec.peek("cloudProvider").value, *spec.peek("cloudProvider").only(dict)):
            network.state(Topic.LINK_MTU, spec.peek("cloudProvider"), 9001, is_default=True)
        _check_subnets(spec, own, network)
        network.findings += (finding for group in own for finding in _architecture(group))
        if own:
            network.state(Topic.NODE_COUNT, spec, sum(each.peek("minSize").only(int) for each in own))
        yield from (network, *providers)


def _describe_ranges(spec: Part, network: Description, is_in_cloud: bool) -> None:
    def field(name: str) -> Part:
        """v1alpha3 has these under networking."""
        return spec.peek(f"networking.{name}") or spec.peek(name)

    for part in (field("networkCIDR"), field("additionalNetworkCIDRs")):
        network.nodes(part)
    for subnet in field("subnets").only_mappings():
        network.nodes(subnet.peek("cidr"))
    whole, pods = field("nonMasqueradeCIDR"), field("podCIDR") or spec.peek("kubeControllerManager.clusterCIDR")
    is_usual = whole.value in (None, "100.64.0.0/10")
    # With another nonMasqueradeCIDR, the default depends on the release of kops that made the cluster.
    services = field("serviceClusterIPRange")
    network.state(Topic.SERVICES, services, parse_ranges("100.64.0.0/13") if is_usual else None, is_default=True)
    network.ranges(Topic.SERVICES, services)
    if is_in_cloud or whole.value == "::/0":
        return
    network.ranges(Topic.PODS, pods, "100.96.0.0/11" if not whole else None)
    if whole and not pods:
        network.read(Topic.PODS, whole, lambda value: tuple(parse_ranges(value)[0].subnets())[-1:])
    network.number(Topic.MASK_4, spec.peek("kubeControllerManager.nodeCIDRMaskSize"), 24)
    outer = Description("kops", spec.origin)
    outer.ranges(Topic.PODS, whole)
    for around in outer[Topic.PODS]:
        for fact in network[Topic.NODES]:
            if around.value[0].overlaps(fact.value[0]) and "subnets" not in fact.part.path:
                message = f"kops refuses the range {around.said()}, since it overlaps the network {fact.said()}"
                network.conflicts.append(Conflict(codes.RANGES_OVERLAP, [around, fact], message))
        for fact in network[Topic.PODS] if pods else ():
            if not lies_in(fact.value[0], around.value[0]):
                message = f"kops refuses the pod range {fact.said()}, since it is not within {around.said()}"
                network.conflicts.append(Conflict(codes.VALUE_REFUSED, [fact, around], message))


def _check_subnets(spec: Part, groups: Sequence[Part], network: Description) -> None:
    subnets = [each for each in network[Topic.NODES] if each.key == "cidr"]
    is_known = not any(why_unknown(spec.peek(key)) for key in ("networkCIDR", "additionalNetworkCIDRs"))
    network.check_subnets(subnets, [each for each in network[Topic.NODES] if is_known and each not in subnets])
    names = [each.peek("name") for each in (spec.peek("networking.subnets") or spec.peek("subnets")).only_mappings()]
    if not names or any(map(why_unknown, names)):
        return
    for name in (name for group in groups for name in listed(group, "subnets")):
        if name.value not in [each.value for each in names] and not why_unknown(name):
            fix = f"Use one of: {', '.join(str(each.value) for each in names)}."
            network.refuse(name, f"is {name.value}, and the Cluster has no such subnet", fix)


def _architecture(group: Part) -> Iterator[Finding]:
    """On AWS, the names of an image and of a machine type tell their architectures."""
    image = group.peek("image")
    named = {word in ("arm64", "aarch64") for word in re.findall("arm64|aarch64|amd64|x86_64", str(image.value))}
    for machine in (group.peek("machineType"), *listed(group, "mixedInstancesPolicy.instances")):
        family = re.fullmatch(r"([a-z]+[0-9]+)([a-z0-9-]*)\.[\w-]+", str(machine.value))
        if family and named == {not (family[2].startswith("g") or family[1] == "a1")}:
            cause = f"is {machine.value}, which cannot boot the image {image.value}, made for another architecture"
            yield machine.finding(
                MANIFEST_INVALID, cause, "Give the group an image and machine types of one architecture."
            )


def _providers(spec: Part) -> Iterator[Description]:
    for key, value in spec.peek("networking").only(dict).items():
        provider = PROVIDERS.get(BY_KOPS_KEY.get(str(key).lower(), ""))
        if provider and isinstance(value, dict) and not provider.secondary:
            options, network = spec.peek("networking").below(key, value), provider.description(spec)
            network.state(Topic.PROVIDER, options, provider.name)
            provider.describe_kops(options, network)
            yield network


_OBJECTS = "the kops Cluster or InstanceGroup"
_CONFIG, _FLAGS = "/var/lib/kubelet/kubelet.conf", "/etc/sysconfig/kubelet"
INSTALLER = Installer(
    Layout("kops", config=_CONFIG, environment_files=(_FLAGS,), kubeconfig="/var/lib/kubelet/kubeconfig"),
    title="kops",
    rewrites=(_CONFIG, _FLAGS, "*lib/systemd/system/kubelet.service"),
    when="at each boot",
    places={
        **dict.fromkeys(("field", "flag"), f"spec.kubelet of {_OBJECTS}"),
        **dict.fromkeys(("gate_field", "gate_flag"), f"spec.kubelet.featureGates of {_OBJECTS}"),
    },
    apply="update the cluster with kops, and roll its nodes",
    own_flags=("pod-infra-container-image", "register-schedulable", "cloud-config"),
    lacks=("failCgroupV1",),
    gates_snippet=Snippet("spec: {kubelet: {featureGates: <texts>}}", _OBJECTS),
    has_runtime=True,
    # kops takes no list there.
    runtime_snippet=Snippet("spec: {containerd: {configAdditions: {'<key>': <directory>}}}", "the kops Cluster"),
    readers={**dict.fromkeys(CLUSTERS, read_cluster), **dict.fromkeys(INSTANCE_GROUPS, read_group)},
    cluster_readers=dict.fromkeys(CLUSTERS, _cluster_settings),
    describe=describe,
    gate_readers=dict.fromkeys(CLUSTERS, _kubelet_gates),
)
