"""EKS's nodeadm, and its NodeConfig, alone or in the user data of Karpenter's and eksctl's objects."""

from __future__ import annotations

import email
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._facts.kubelet.description import WITHHELD
from ....module_utils._facts.kubelet.installers import Layout
from ..._core.parsing import ParseError, load
from ..._core.versions import Version
from ..._core.yaml_reader import parse_yaml
from ..._sources.documents import Document, group_and_kind
from ..._sources.part import Part
from ..._sources.wrappers.layers import from_text
from .. import value_rules
from ..description import Description, Subnet, Topic, parse_ranges
from ..kubelet.planned import Others, Planned, file_of, flags_of, place, version_in
from ..kubelet.settings import File, Setup
from .model import ClusterSettings, Installer, Snippet, Writer

NODE_CONFIG = ("node.eks.aws", "NodeConfig")
NODE_CLASS = ("karpenter.k8s.aws", "EC2NodeClass")
ANYWHERE = ("anywhere.eks.amazonaws.com", "Cluster")
EKSCTL = ("eksctl.io", "ClusterConfig")

_LAST_WITH_AL2 = (1, 32)

# From nodeadm's internal/kubelet/config.go. What it works out on the node, or by version, is not known here.
_DEFAULTS = File(
    "nodeadm's defaults",
    {
        "serializeImagePulls": False,
        "kubeReservedCgroup": "/runtime",
        "systemReservedCgroup": "/system",
        **dict.fromkeys(("kubeReserved", "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"), WITHHELD),
    },
)


def read_node_config(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    return _kubelet([root], root.as_source(f"NodeConfig in {root.origin}"), None)


def read_node_class(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    spec = root["spec"]
    aliases = [term["alias"].only(str) for term in spec["amiSelectorTerms"].only_mappings()]
    # Karpenter hands its own section on as the last NodeConfig.
    own = spec["kubelet"] if _has_nodeadm(spec["amiFamily"].only(str), *aliases) else None
    return _kubelet(_embedded(spec["userData"]), place(root), None, own)


def read_eksctl(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    for group in (*root["nodeGroups"].only_mappings(), *root["managedNodeGroups"].only_mappings()):
        configs = _embedded(group["overrideBootstrapCommand"])
        own = group["kubeletExtraConfig"] if _has_nodeadm(group["amiFamily"].only(str)) else None
        if configs or own:
            yield from _kubelet(configs, place(group), version_in(root["metadata.version"]), own)


def _cluster_settings(document: Document) -> ClusterSettings:
    version = Part.of(document)["metadata.version"]
    return ClusterSettings(version_in(version), version)


def _has_nodeadm(*families: str) -> bool:
    """Bottlerocket's settings have their own reader, and a custom image is given nothing."""
    return not any(family.lower().startswith(("bottlerocket", "windows", "custom")) for family in families)


def _embedded(user_data: Part) -> list[Part]:
    # Unquoted, a template's braces would be taken for a mapping.
    text = re.sub(r"\{\{.*?\}\}", "$LATER", user_data.only(str))
    if f"{NODE_CONFIG[0]}/" not in text:
        return []
    message = email.message_from_string(text.lstrip())
    bodies = [str(each.get_payload()) for each in message.walk() if NODE_CONFIG[0] in each.get_content_type()]
    try:
        # A script may write a NodeConfig too, which only running it would give.
        is_plain = not (message.is_multipart() or text.lstrip().startswith("#!"))
        found = [each for body in ([text] if is_plain else bodies) for each in parse_yaml(body)]
    except ParseError as error:
        raise user_data.invalid(f"has a NodeConfig that cannot be read: {error.cause}", error.fix) from None
    documents = (each for each in found if isinstance(each, dict) and group_and_kind(each) == NODE_CONFIG)
    return [replace(user_data, value=each) for each in documents]


def _kubelet(configs: Sequence[Part], name: str, version: Version | None, own: Part | None = None) -> Iterator[Planned]:
    """nodeadm merges the NodeConfigs of one machine into one drop-in and one list of flags."""
    kubelets = [config["spec.kubelet"] for config in configs]
    files = [file_of(part, is_drop_in=True) for part in (*(each["config"] for each in kubelets), own) if part]
    flags = [flag for each in kubelets for flag in flags_of(each["flags"].words(), place(each["flags"]))]
    if files or flags:
        yield Planned(name, Setup((_DEFAULTS, *files), tuple(flags)), version)


def describe(others: Others) -> Iterator[Description]:
    yield from (_describe_anywhere(Part.of(each).peek("spec")) for each in others.of_kinds(ANYWHERE))
    yield from map(_describe_nodes, map(Part.of, others.of_kinds(NODE_CLASS, NODE_CONFIG)))
    for root in map(Part.of, others.of_kinds(EKSCTL)):
        network, vpc = Description("eksctl", root.origin), root.peek("vpc")
        value_rules.apply(load(__file__, "values.yml")["eksctl"], root, network)
        services = root.peek("kubernetesNetworkConfig.serviceIPv4CIDR")
        network.ranges(Topic.SERVICES, services)
        for fact in network[Topic.SERVICES]:
            subnet = fact.value[0]
            if subnet.version != 4 or subnet.is_global or not 12 <= subnet.prefixlen <= 24:
                network.refuse(services, f"is {subnet}, and EKS takes only a private IPv4 range from /12 to /24")
        is_new = not (vpc.peek("id") or vpc.peek("subnets"))
        network.ranges(Topic.NODES, vpc.peek("cidr"), "192.168.0.0/16" if is_new else None)
        network.state(Topic.SERVICES, services, _default_services(root, network, is_new), is_default=True)
        network.dns_service()
        if version := Version.parse(str(root.peek("metadata.version").value)):
            network.state(Topic.RELEASE, root.peek("metadata.version"), version.minor)
        for group in (*root.peek("nodeGroups").only_mappings(), *root.peek("managedNodeGroups").only_mappings()):
            if group.peek("amiFamily").value == "AmazonLinux2" and not group.peek("ami"):
                network.state(Topic.LAST_RELEASE, group.peek("amiFamily"), _LAST_WITH_AL2)
        _describe_subnets(vpc, network)
        for remote in root.peek("remoteNetworkConfig.remoteNodeNetworks").only_mappings():
            network.nodes(remote.peek("cidrs"))
        for remote in root.peek("remoteNetworkConfig.remotePodNetworks").only_mappings():
            network.ranges(Topic.PODS, remote.peek("cidrs"))
        for group in root.peek("nodeGroups").only_mappings():
            network.addresses(Topic.DNS, group.peek("clusterDNS") or group.peek("kubeletExtraConfig.clusterDNS"))
        _describe_addons(root, network)
        yield network


def _default_services(root: Part, network: Description, is_new: bool) -> tuple[Subnet, ...] | None:
    """EKS chooses by whether any range of the VPC is in 10.0.0.0/8. An existing VPC may have more than we see."""
    is_ipv6 = str(root.peek("kubernetesNetworkConfig.ipFamily").value).lower() == "ipv6"
    if is_ipv6 or root.peek("remoteNetworkConfig") or not network[Topic.NODES]:
        return None
    if any(str(subnet).startswith("10.") for fact in network[Topic.NODES] for subnet in fact.value):
        return parse_ranges("172.20.0.0/16")
    return parse_ranges("10.100.0.0/16") if is_new else None


def _describe_subnets(vpc: Part, network: Description) -> None:
    """A VPC that exists already may have further ranges, so its subnets are only held against each other."""
    count = len(network[Topic.NODES])
    for zones in map(vpc.peek, ("subnets.private", "subnets.public")):
        for name in zones.only(dict):
            network.nodes(zones.peek(f"{name}.cidr"))
    network.check_subnets(network[Topic.NODES][count:], [])


def _describe_nodes(root: Part) -> Description:
    network, kubelet = Description("nodeadm", root.origin), root.peek("spec.kubelet")
    network.addresses(Topic.DNS, kubelet.peek("clusterDNS") or kubelet.peek("config.clusterDNS"))
    for alias in (term.peek("alias") for term in root.peek("spec.amiSelectorTerms").only_mappings()):
        if str(alias.value).startswith("al2@"):
            network.state(Topic.LAST_RELEASE, alias, _LAST_WITH_AL2)
    return network


def _describe_anywhere(spec: Part) -> Description:
    """EKS Anywhere runs kube-proxy, and its provider reaches us as a chart's values."""
    network, own = Description("EKS Anywhere", spec.origin, limits_services=True), spec.peek("clusterNetwork")
    network.ranges(Topic.PODS, own.peek("pods.cidrBlocks"))
    network.ranges(Topic.SERVICES, own.peek("services.cidrBlocks"))
    network.number(Topic.MASK_4, own.peek("nodes.cidrMaskSize"), 24)
    network.nodes(spec.peek("controlPlaneConfiguration.endpoint.host"))
    return network


def _describe_addons(root: Part, network: Description) -> None:
    addons = {each.peek("name").only(str): each for each in root.peek("addons").only_mappings()}
    no_defaults = root.peek("addonsConfig.disableDefaultAddons")
    # Auto Mode has a network and a Service proxy of its own.
    if root.peek("autoModeConfig.enabled").value is True:
        return
    family = root.peek("kubernetesNetworkConfig.ipFamily")
    if str(family.value).lower() == "ipv6" and "coredns" not in addons:
        fix = "List coredns under addons."
        network.refuse(family, "is IPv6, and eksctl takes that only with the add-on coredns", fix)
    network.state(
        Topic.KUBE_PROXY, no_defaults, "kube-proxy" in addons or no_defaults.value is not True, not no_defaults
    )
    if "vpc-cni" in addons or no_defaults.value is not True:
        addon = addons.get("vpc-cni", root.peek("addons"))
        # It counts as a default even if it is listed, since hybrid nodes have another provider beside it.
        network.state(Topic.BUILT_IN, addon, "amazonvpc", is_default=True)
        network.number(Topic.MTU, from_text(addon.peek("configurationValues")).peek("env.AWS_VPC_ENI_MTU"))


_USER_DATA = "the NodeConfig in the node's user data"
_CONFIG, _FLAGS = "/etc/kubernetes/kubelet/config.json", "/etc/eks/kubelet/environment"
_BOOTSTRAP_SCRIPT = Writer(
    "EKS's bootstrap.sh",
    (
        "/etc/kubernetes/kubelet/kubelet-config.json",
        "/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf",
        "/etc/systemd/system/kubelet.service.d/30-kubelet-extra-args.conf",
    ),
    "on each new node",
    "the node group's user data (--kubelet-extra-args) or its image",
)
INSTALLER = Installer(
    Layout(
        "eks",
        config=_CONFIG,
        config_dir=f"{_CONFIG}.d",
        environment_files=(_FLAGS,),
        kubeconfig="/var/lib/kubelet/kubeconfig",
    ),
    title="nodeadm",
    rewrites=(_CONFIG, f"{_CONFIG}.d/*-nodeadm.conf", _FLAGS),
    when="at each boot",
    places={
        "field": f"spec.kubelet.config of {_USER_DATA}",
        "gate_field": f"spec.kubelet.config.featureGates of {_USER_DATA}",
        "flag": f"spec.kubelet.flags of {_USER_DATA}",
    },
    apply="replace the node",
    other_writers=(_BOOTSTRAP_SCRIPT,),
    gates_snippet=Snippet("spec: {kubelet: {config: {featureGates: <booleans>}}}", _USER_DATA),
    has_runtime=True,
    runtime_snippet=Snippet("spec: {containerd: {config: <toml>}}", _USER_DATA),
    readers={NODE_CONFIG: read_node_config, NODE_CLASS: read_node_class, EKSCTL: read_eksctl},
    describe=describe,
    cluster_readers={EKSCTL: _cluster_settings},
)
