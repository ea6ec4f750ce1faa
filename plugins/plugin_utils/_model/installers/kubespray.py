"""kubespray, whose configuration is the Ansible inventory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._facts.kubelet.installers import Layout
from ..._core import convert
from ..._core.parsing import load
from ..._core.places import Implied
from ..._core.versions import Version
from ..._sources.documents import Document
from ..._sources.fragments import GROUP
from ..._sources.part import Part
from ..._sources.wrappers.kubespray import EXTRA, HOSTS, KIND, KUBELET_FIELDS, ORIGIN, PLUGIN, gather, is_on, root_of
from .. import value_rules
from ..description import Description, Topic, why_unknown
from ..kubelet.planned import Others, Planned, file_of, flags_of, place
from ..kubelet.settings import Setup
from ..providers import PROVIDERS
from .model import Installer, InventoryHost, Snippet

_WITH_A_KUBELET = ("k8s_cluster", "kube_node", "kube_control_plane", "calico_rr")
# kubespray still takes these spellings.
_OLDER = ("k8s-cluster", "kube-node", "kube-master", "kube_master", "calico-rr")
_KINDS = (("", KIND), (GROUP, KIND))
_FAMILIES = {
    "kube_pods_subnet": 4,
    "kube_service_addresses": 4,
    "kube_pods_subnet_ipv6": 6,
    "kube_service_addresses_ipv6": 6,
}
_WITHOUT = ("etcd", "bastion")
_CONFIG, _FLAGS = "/etc/kubernetes/kubelet-config.yaml", "/etc/kubernetes/kubelet.env"


def _why_no_node(host: InventoryHost) -> str | None:
    node_groups = (*_WITH_A_KUBELET, *_OLDER)
    is_kubesprays = host.name == "bastion" or not host.groups.isdisjoint(_WITHOUT) or host.has_variable(PLUGIN)
    if is_kubesprays and host.groups.isdisjoint(node_groups) and any(map(host.hosts_in, node_groups)):
        return f"The host is in none of kubespray's groups {', '.join(_WITH_A_KUBELET)}, so it runs no kubelet"
    return None


def read_kubelet(document: Document, others: Others) -> Iterator[Planned]:
    """Its gates reach us in a KubeletConfiguration of their own."""
    root, files = root_of(document), []
    for name, field in KUBELET_FIELDS.items():
        if (given := root.peek(name)) and not why_unknown(given):
            as_field = replace(given, value={field: given.value}, place=given.place.below(Implied(1)))
            files.append(file_of(as_field, is_drop_in=True))
    if fields := {key: value for key, value in root.peek(EXTRA).only(dict).items() if key != "featureGates"}:
        files.append(file_of(replace(root.peek(EXTRA), value=fields), is_drop_in=True))
    custom = root.peek("kubelet_custom_flags")
    arguments = convert.items(custom.value) if custom and not why_unknown(custom) else []
    flags = tuple(flags_of(map(str, arguments), place(custom)))
    if files or flags:
        setup = Setup(tuple(files), flags, unread="kubespray configures the kubelet too")
        yield Planned(place(root), setup, Version.parse(str(root.peek("kube_version").value)))


def describe(others: Others) -> Iterator[Description]:
    for root in map(root_of, others.of_kinds(*_KINDS)):
        network = Description("kubespray", root.origin)
        value_rules.apply(load(__file__, "values.yml")["kubespray"], root, network)
        network.ranges(Topic.PODS, root.peek("kube_pods_subnet"), "10.233.64.0/18")
        network.ranges(Topic.SERVICES, root.peek("kube_service_addresses"), "10.233.0.0/18")
        network.number(Topic.MASK_4, root.peek("kube_network_node_prefix"), 24)
        network.number(Topic.MAX_PODS, root.peek("kubelet_max_pods"))
        network.switch(Topic.KUBE_PROXY, root.peek("kube_proxy_remove"), False, is_inverted=True)
        network.addresses(Topic.DNS_SERVICE, root.peek("skydns_server"))
        network.addresses(Topic.SERVICE_ADDRESS, root.peek("kube_apiserver_ip"))
        network.addresses(Topic.DNS_CACHE, root.peek("nodelocaldns_ip"))
        network.word(Topic.DOMAIN, root.peek("cluster_name"))
        network.hosts(root.peek(HOSTS))
        if is_on(root.value, "kube_vip_enabled"):
            network.address(Topic.VIP, root.peek("kube_vip_address"))
        for entry in root.peek("additional_sysctl").only_mappings():
            network.sysctl(entry.peek("name").value, entry.peek("value"))
        pools = root.peek("metallb_config.address_pools")
        for name in pools.only(dict) if is_on(root.value, "metallb_enabled") else ():
            network.load_balancers(pools.peek(f"{name}.ip_range"))
        for name, version in _FAMILIES.items():
            if isinstance(given := root.peek(name).value, str) and "/" in given and (":" in given) != (version == 6):
                network.refuse(root.peek(name), f"is {given}, and kubespray takes only an IPv{version} range there")
        if is_on(root.value, "ipv6_stack") or is_on(root.value, "enable_dual_stack_networks"):
            yield _ipv6(root)
        yield network
        for provider in PROVIDERS.values():
            if provider.kubespray and provider.kubespray == root.peek(PLUGIN).value:
                yield from provider.describe_kubespray(root)


def _ipv6(root: Part) -> Description:
    """kubespray keeps each family in its own variables, so the rules judge each alone."""
    network = Description("kubespray", root.origin)
    network.ranges(Topic.PODS, root.peek("kube_pods_subnet_ipv6"), "fd85:ee78:d8a6:8607::1:0/112")
    network.ranges(Topic.SERVICES, root.peek("kube_service_addresses_ipv6"), "fd85:ee78:d8a6:8607::1000/116")
    network.number(Topic.MASK_6, root.peek("kube_network_node_prefix_ipv6"), 120)
    return network


INSTALLER = Installer(
    Layout("kubespray", config=_CONFIG, environment_files=(_FLAGS,), kubeconfig="/etc/kubernetes/kubelet.conf"),
    title="kubespray",
    rewrites=(_CONFIG, _FLAGS, "/etc/systemd/system/kubelet.service"),
    when="at each run",
    places={
        "field": f"{ORIGIN} (its own kubelet_ variable, or kubelet_config_extra_args)",
        "gate_field": f"kubelet_feature_gates of {ORIGIN} (or kube_feature_gates, while that is empty)",
        "flag": f"kubelet_custom_flags of {ORIGIN}",
    },
    apply="run kubespray's upgrade-cluster.yml on the node",
    gates_snippet=Snippet("kubelet_feature_gates: <pairs>", ORIGIN),
    runtime_snippet=Snippet("containerd_extra_args: <toml>", ORIGIN),
    readers={(GROUP, KIND): read_kubelet},
    describe=describe,
    described_kinds=_KINDS,
    read_inventory=gather,
    why_no_node=_why_no_node,
)
