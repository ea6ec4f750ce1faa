"""Talos, which writes all files from its machine configuration, and runs the kubelet in a container."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ....module_utils._facts.kubelet.installers import Layout
from ..._core.parsing import load
from ..._core.versions import Version
from ..._sources.fragments import GROUP, Fragment
from ..._sources.part import Part
from ..._sources.wrappers.layers import listed
from ..._sources.wrappers.talos import MACHINE, TALHELPER
from .. import value_rules
from ..description import DEFAULT_DOMAIN, Description, Topic, why_unknown
from ..kubelet.planned import Others, Planned, arguments_of, component_with, file_of, place, version_in
from ..kubelet.settings import Setup
from .model import ClusterSettings, Installer, ManagedOs, Snippet

_KINDS = [(GROUP, MACHINE), (GROUP, TALHELPER)]
_COMPONENTS = {
    "API server": ("cluster.apiServer", "KubeAPIServerConfig"),
    "controller manager": ("cluster.controllerManager", "KubeControllerManagerConfig"),
    "scheduler": ("cluster.scheduler", "KubeSchedulerConfig"),
}
_APPLY = "of the machine configuration, and apply that with talosctl"
_LINKS = ("LinkConfig", "BondConfig", "BridgeConfig", "VLANConfig")
_KUBE_PRISM_PORT, _API_PORT = 7445, 6443
_RUNTIME_PART = "/etc/cri/conf.d/20-customization.part"
# From writeUserFiles in Talos's sequencer.
_CREATABLE = re.compile(rf"/*var/|/etc/kubernetes/manifests/[^/]+$|{re.escape(_RUNTIME_PART)}$|$")


def _section(root: Part, path: str, kind: str) -> Part:
    """From Talos 1.14 on, a document of its own may take the place of a section."""
    return root if root.peek("kind").value == kind else root.peek(path)


def _kubelet(root: Part) -> tuple[Part, Part, Part]:
    kubelet = _section(root, "machine.kubelet", "KubeletConfig")
    return kubelet, kubelet.peek("config") or kubelet.peek("extraConfig"), kubelet.peek("extraArgs")


def _version_of(component: Part) -> Version | None:
    image = component.peek("image").only(str).partition("@")[0]
    return Version.parse(image.rpartition(":")[2].removesuffix("-slim").removesuffix("-fat"))


def _cluster_settings(fragment: Fragment) -> ClusterSettings:
    root = fragment.part
    for component in (_section(root, *_COMPONENTS["API server"]), _kubelet(root)[0]):
        if version := _version_of(component):
            return ClusterSettings(version, component.peek("image"))
    return ClusterSettings(version_in(root.peek("kubernetesVersion")), root.peek("kubernetesVersion"))


def read_fragment(fragment: Fragment, others: Others) -> Iterator[Planned]:
    kubelet, config, flags = _kubelet(fragment.part)
    version = others.once(_cluster_versions).get(fragment.cluster)
    if config or flags:
        files = (file_of(config, is_drop_in=True),) if config else ()
        setup = Setup(files, tuple(arguments_of(flags)), unread="Talos and other patches configure its kubelet too")
        yield Planned(place(kubelet), setup, _version_of(kubelet) or version)
    for name, where in _COMPONENTS.items():
        component = _section(fragment.part, *where)
        yield from component_with(component.peek("extraArgs"), name, _version_of(component) or version)


def _cluster_versions(others: Others) -> dict[str, Version]:
    ranked = (each for cluster in others.by_cluster(*_KINDS) for each in cluster)
    return {each.cluster: version for each in ranked if (version := _cluster_settings(each).version)}


def describe(others: Others) -> Iterator[Description]:
    return map(_cluster, others.by_cluster(*_KINDS))


def _cluster(fragments: Sequence[Fragment]) -> Description:
    whole = next((each for each in fragments if each.is_whole), None)
    base = (fragments[0] if whole is None else whole).part
    # Patches alone go over a generated configuration, whose network has the defaults unless one of them changes it.
    is_partial = whole is None and not any(each.part.peek("cluster.network") for each in fragments)
    network = Description("Talos", base.origin, is_partial=is_partial, needs_equal_families=True, limits_services=True)
    for fragment in fragments:
        network.rank = fragment.rank
        value_rules.apply(load(__file__, "values.yml")["talos"], fragment.part, network)
        _read_cluster(fragment.part, network)
        _read_machine(fragment.part, network)
        _check_files(fragment.part, network)
    links = [link for each in fragments for link in _links(each.part)]
    network.has_static_links = bool(links) and all(map(_is_static, links))
    network.rank, nowhere = 0, Part({}, base.origin, place=base.place)
    # Under Cluster API, the Cluster has the ranges.
    if fragments[0].cluster != base.origin:
        network.ranges(Topic.PODS, nowhere.peek("cluster.network.podSubnets"), "10.244.0.0/16")
        network.ranges(Topic.SERVICES, nowhere.peek("cluster.network.serviceSubnets"), "10.96.0.0/12")
        network.word(Topic.DOMAIN, nowhere.peek("cluster.network.dnsDomain"), DEFAULT_DOMAIN)
        network.dns_service()
    for fragment in fragments:
        network.rank = fragment.rank
        network.controller_manager(_section(fragment.part, *_COMPONENTS["controller manager"]).peek("extraArgs"))
    # A configuration in several documents has Flannel only if one of them asks for it.
    has_documents = any(each.part.peek("kind").value == "KubeNetworkConfig" for each in fragments)
    network.word(Topic.BUILT_IN, nowhere.peek("cluster.network.cni.name"), "none" if has_documents else "flannel")
    network.switch(Topic.KUBE_PROXY, nowhere.peek("cluster.proxy.disabled"), False, is_inverted=True)
    network.state(Topic.ALLOWS_MODULES, nowhere, False, is_default=True)
    _read_kube_prism(fragments, network, nowhere)
    return network


def _read_cluster(root: Part, network: Description) -> None:
    ranges = _section(root, "cluster.network", "KubeNetworkConfig")
    network.ranges(Topic.PODS, ranges.peek("podSubnets") or root.peek("clusterPodNets"))
    network.ranges(Topic.SERVICES, ranges.peek("serviceSubnets") or root.peek("clusterSvcNets"))
    network.number(Topic.MASK_4, ranges.peek("nodeCIDRMaskSizeIPv4"))
    network.number(Topic.MASK_6, ranges.peek("nodeCIDRMaskSizeIPv6"))
    network.word(Topic.DOMAIN, ranges.peek("dnsDomain") or root.peek("domain"))
    network.word(Topic.BUILT_IN, ranges.peek("cni.name") or root.peek("cniConfig.name"))
    network.switch(Topic.KUBE_PROXY, root.peek("cluster.proxy.disabled"), is_inverted=True)
    kind = root.peek("kind")
    if kind.value == "KubeProxyConfig":
        network.switch(Topic.KUBE_PROXY, root.peek("enabled"))
    if kind.value == "KubeFlannelCNIConfig" and not root.peek("$patch"):
        network.state(Topic.BUILT_IN, kind, "flannel")


def _read_machine(root: Part, network: Description) -> None:
    kubelet, config, flags = _kubelet(root)
    network.kubelet(config, flags)
    network.addresses(Topic.DNS, kubelet.peek("clusterDNS"))
    valid = _section(root, "machine.kubelet", "KubeNodeConfig").peek("nodeIP.validSubnets")
    network.nodes(valid)
    network.node_filter(valid)
    network.nodes(root.peek("cluster.etcd.advertisedSubnets"))
    sysctls = root.peek("params" if root.peek("kind").value == "SysctlConfig" else "machine.sysctls")
    for name, value in sysctls.only(dict).items():
        network.sysctl(name, sysctls.below(str(name), value))
    nodes = root.peek("nodes").only_mappings()
    for node in nodes:
        network.nodes(node.peek("ipAddress"))
        network.address(Topic.NODE_ADDRESS, node.peek("ipAddress"))
    if nodes:
        network.state(Topic.NODE_COUNT, root.peek("nodes"), len(nodes))
    for link in _links(root):
        network.number(Topic.LINK_MTU, link.peek("mtu"))
        network.address(Topic.VIP, link.peek("vip.ip"))
        for item in listed(link, "addresses"):
            network.nodes(item.peek("address") or item)
            network.address(Topic.NODE_ADDRESS, item.peek("address") or item)


def _check_files(root: Part, network: Description) -> None:
    for file in root.peek("machine.files").only_mappings():
        path = file.peek("path")
        if file.peek("op").value == "create" and not why_unknown(path) and not _CREATABLE.match(path.only(str)):
            cause = f"is {path.value}, but Talos creates no file there, and stops its boot"
            network.refuse(path, cause, f"Put the file under /var, or the runtime's settings in {_RUNTIME_PART}.")


def _links(root: Part) -> list[Part]:
    links = [root] if root.peek("kind").value in _LINKS else root.peek("machine.network.interfaces").only_mappings()
    links += (
        link for node in root.peek("nodes").only_mappings() for link in node.peek("networkInterfaces").only_mappings()
    )
    return [*links, *(vlan for link in links for vlan in link.peek("vlans").only_mappings())]


def _is_static(link: Part) -> bool:
    return link.peek("dhcp").value is False and not why_unknown(link.peek("addresses"))


def _read_kube_prism(fragments: Sequence[Fragment], network: Description, nowhere: Part) -> None:
    """Without KubePrism, only the control plane has the API server on localhost."""
    has_workers = any(
        each.part.peek("machine.type").value == "worker"
        or re.search(r"/workers?[/.-]", f"/{each.part.origin}")
        or any(not node.peek("controlPlane").value for node in each.part.peek("nodes").only_mappings())
        for each in fragments
    )
    own = () if has_workers else (_API_PORT,)
    network.state(Topic.LOCAL_API_PORTS, nowhere.peek("machine.features.kubePrism"), (_KUBE_PRISM_PORT, *own), True)
    for fragment in fragments:
        prism, network.rank = _section(fragment.part, "machine.features.kubePrism", "KubePrismConfig"), fragment.rank
        if prism.peek("enabled").value is False:
            network.state(Topic.LOCAL_API_PORTS, prism.peek("enabled"), own)
        elif port := prism.peek("port"):
            network.state(Topic.LOCAL_API_PORTS, port, None if why_unknown(port) else (port.value, *own))


INSTALLER = Installer(
    Layout(
        "talos",
        config="/etc/kubernetes/kubelet.yaml",
        kubeconfig="/etc/kubernetes/kubeconfig-kubelet",
        kubelet_cgroup="/podruntime/kubelet",
    ),
    title="Talos",
    gates_snippet=Snippet("machine: {kubelet: {extraConfig: {featureGates: <booleans>}}}", "the machine configuration"),
    has_runtime=True,
    managed_os=ManagedOs(
        title="Talos",
        places={
            "plugins": f"Let a DaemonSet install plugins: name its manifest under cluster.extraManifests {_APPLY}",
            "kubelet": f"Make the change under machine.kubelet {_APPLY}",
            "runtime": f"Make the change in {_RUNTIME_PART} under machine.files {_APPLY}",
            "sysctl": f"Set it under machine.sysctls {_APPLY}",
            "module": f"Name it under machine.kernel.modules {_APPLY}",
            "firewall": f"Change the NetworkRuleConfig documents {_APPLY}",
            "other": "Correct the machine configuration, or reboot the node with talosctl",
        },
    ),
    readers=dict.fromkeys(_KINDS, read_fragment),
    cluster_readers=dict.fromkeys(_KINDS, _cluster_settings),
    describe=describe,
)
