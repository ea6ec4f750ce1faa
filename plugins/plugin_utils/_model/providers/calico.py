"""Calico, from its manifests or from Tigera's operator."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ....module_utils._cni.proof.protocol import with_options
from ....module_utils._facts.runtime.config_files import POD_CIDR, is_followed
from ..._core.parsing import load
from ..._sources.documents import Document
from ..._sources.part import Part
from ..._sources.values import Values
from ..._sources.wrappers.kubespray import ORIGIN, PLUGIN, is_on
from .. import value_rules
from ..description import MASKS, NODE_IPAM, Description, Topic, why_unknown
from .base import Chart, Config, Prerequisites, Provider, Term
from .requirements import Choice, FeatureSetting, Need, NoHostPorts, Statement, switch, unresolved

# Under these Calico only enforces policy. GKE's own network is none that we know.
_OTHER_NETWORKS = {"AmazonVPC": "amazonvpc", "AzureVNET": "azure", "GKE": None}
_DEFAULT_TYPES = {"EKS": "AmazonVPC", "AKS": "AzureVNET", "GKE": "GKE"}
_SAMPLE_SUBNETS = {"usepodcidr": POD_CIDR, "usepodcidripv6": "2001:db8:1::/64"}
_LIMITS_BANDWIDTH_SINCE = (3, 30)
_OVERHEAD = {"ipip": 20, "vxlan": 50}
# By address family: the least, the usual and the greatest mask of a block.
_BLOCK_SIZES = {4: (20, 26, 32), 6: (116, 122, 128)}
_NODENAME = "/var/lib/calico/nodename"
_TERM = re.compile(r"""\s*(?:([\w./-]+)\s*==\s*["']([^"']*)["']|has\(\s*([\w./-]+)\s*\))\s*""")


def _family(pool: Part) -> int | None:
    """Where another tool fills in the range, only the size of its blocks tells."""
    cidr, size = pool.peek("cidr"), pool.peek("blockSize").value
    if not why_unknown(cidr):
        return 6 if ":" in str(cidr.value) else 4
    return None if type(size) is not int else 6 if size > _BLOCK_SIZES[4][-1] else 4


class Calico(Provider):
    def read_values(self, chart: Chart, values: Values) -> Iterator[Statement]:
        yield from self._settings(values.peek("installation"))
        if chart.version:
            yield FeatureSetting(self.name, "bandwidth", chart.version >= _LIMITS_BANDWIDTH_SINCE)
        if chart.name == "calico":
            yield from super().read_values(chart, values)
        elif switch(values["installation.enabled"].value) is not False:
            yield from self._installation(values.under("installation"))

    def read_resource(self, spec: Values) -> Iterator[Statement]:
        yield from self._settings(spec)
        yield from self._installation(spec)

    def _settings(self, installation: Part) -> Iterator[Statement]:
        if dataplane := installation.peek("calicoNetwork.linuxDataplane").only(str):
            yield FeatureSetting(self.name, "nftables", dataplane == "Nftables")
        ports = installation.peek("calicoNetwork.hostPorts")
        if ports.value == "Disabled":
            cause = f"{ports.path} in {ports.origin} is Disabled, which leaves portmap out"
            yield NoHostPorts(cause, "Set it to Enabled.")

    def _installation(self, spec: Values) -> Iterator[Statement]:
        yield from unresolved(spec, "cni.type", "cni.installMode", hides_plugins=True)
        yield from unresolved(spec, "cni.ipam.type", "cni.binDir", "cni.confDir", "calicoNetwork.hostPorts")
        given = spec["cni.type"] or spec["kubernetesProvider"]
        kind = spec["cni.type"].word() or _DEFAULT_TYPES.get(spec["kubernetesProvider"].word(), "Calico")
        if kind == "Calico":
            yield from self._own_network(spec)
        elif kind not in _OTHER_NETWORKS:
            fix = f"Use Calico, {', '.join(_OTHER_NETWORKS)}."
            raise given.invalid("is no type that Tigera's operator knows", fix)
        elif provider := _OTHER_NETWORKS[kind]:
            yield Choice(provider, f"{given.origin} sets {given.path} to {given.value}", is_tentative=True)

    def _own_network(self, spec: Values) -> Iterator[Statement]:
        ipam, is_alone = spec["cni.ipam.type"], spec["cni.installMode"].word() == "CalicoOnly"
        yield Choice(
            self.name,
            f"{spec.origin} configures Calico",
            withholds=frozenset((*self.brings, *self.may_bring) if is_alone else ()),
            bin_dir=spec["cni.binDir"].get(str),
            conf_dir=spec["cni.confDir"].get(str),
            # On OpenShift and some other platforms the operator has other defaults.
            names_dirs=not (spec["kubernetesProvider"] or spec.is_unresolved("cni.binDir")),
        )
        if ipam.word() == "HostLocal":
            yield Need("host-local", f"{ipam.origin} sets {ipam.path} to HostLocal")
        if (ports := spec["calicoNetwork.hostPorts"]).word() != "Disabled":
            yield Need("portmap", f"{ports.origin} leaves {ports.path} enabled")
        if sysctl := spec["calicoNetwork.sysctl"]:
            yield Need("tuning", f"{sysctl.origin} sets {sysctl.path}")

    def read_kops(self, options: Part, reason: str) -> Iterator[Statement]:
        yield from super().read_kops(options, reason)
        yield from self._nftables_mode(options.peek("nftablesMode").value)

    def _nftables_mode(self, mode: object) -> Iterator[FeatureSetting]:
        """Under Auto, Felix follows kube-proxy."""
        if mode in ("Enabled", "Disabled"):
            yield FeatureSetting(self.name, "nftables", mode == "Enabled")

    def read_kubespray(self, variables: Document, reason: str) -> Iterator[Statement]:
        yield from (Choice(self.name, reason), Need("bandwidth", reason), Need("portmap", reason))
        yield from self._nftables_mode(variables.get("calico_nftable_mode"))
        if is_on(variables, "calico_ipam_host_local"):
            yield Need("host-local", f"{ORIGIN} sets calico_ipam_host_local")

    def describe_values(self, chart: Chart, values: Values) -> Iterator[Description]:
        if chart.name != "calico" and switch(values.peek("installation.enabled").value) is not False:
            yield from self.describe_resource("Installation", values.peek("installation"))

    def describe_resource(self, kind: str, spec: Part) -> Iterator[Description]:
        tables = load(__file__, "values.yml")
        network = self.description(spec, pool_is="part", has_growing_blocks=True)
        if kind == "FelixConfiguration":
            if spec.peek("bpfEnabled").value is True:
                network.state(Topic.REPLACES_PROXY, spec.peek("bpfEnabled"), True)
        elif kind == "IPPool":
            # A cluster may have further pools, even beyond its own range.
            network.pool_is, network.is_partial = "own", True
            value_rules.apply(tables["calico_ip_pool"], spec, network)
            self._describe_pool(spec, network)
        else:
            value_rules.apply(tables[self.name], spec, network)
            self._describe_installation(spec, network)
        yield network

    def _describe_installation(self, spec: Part, network: Description) -> None:
        own = spec.peek("calicoNetwork")
        network.read(Topic.REPLACES_PROXY, own.peek("linuxDataplane"), lambda name: name in ("BPF", "VPP"), "Iptables")
        platform = _DEFAULT_TYPES.get(str(spec.peek("kubernetesProvider").value), "Calico")
        if (spec.peek("cni.type").value or platform) != "Calico":
            return
        network.state(Topic.PROVIDER, spec, self.name)
        network.read(
            Topic.IPAM, spec.peek("cni.ipam.type"), lambda name: NODE_IPAM if name == "HostLocal" else name, "Calico"
        )
        network.number(Topic.MTU, own.peek("mtu"))
        network.node_filter(own.peek("nodeAddressAutodetectionV4.cidrs"))
        for pool in own.peek("ipPools").only_mappings():
            value_rules.apply(load(__file__, "values.yml")["calico_pool"], pool, network)
            self._describe_pool(pool, network)
            tunnel, family = pool.peek("encapsulation"), _family(pool)
            is_ipv6, default = family == 6, "IPIP" if family == 4 else None
            network.word(Topic.TUNNEL, tunnel, default)
            name = str(tunnel.value or default or "").lower()
            network.overhead = max(
                network.overhead, _OVERHEAD.get(name, 0) + (20 if is_ipv6 and name == "vxlan" else 0)
            )
            if name.startswith("ipip") and (is_ipv6 or own.peek("bgp").value == "Disabled"):
                culprit, lack = (tunnel, "an IPv6 pool") if is_ipv6 else (own.peek("bgp"), "a cluster without BGP")
                network.refuse(culprit, f"is {culprit.value}, and Calico has no IPIP for {lack}", "Use VXLAN.")

    def _describe_pool(self, pool: Part, network: Description) -> None:
        # A pool may serve only tunnels or LoadBalancer Services.
        if "Workload" in (pool.peek("allowedUses").only(list) or ["Workload"]) and not pool.peek("disabled").value:
            network.ranges(Topic.POOL, pool.peek("cidr"))
            if family := _family(pool):
                self._describe_block(pool.peek("blockSize"), family, network)

    def _describe_block(self, size: Part, family: int, network: Description) -> None:
        least, usual, most = _BLOCK_SIZES[family]
        if type(size.value) is int and not least <= size.value <= most:
            network.refuse(size, f"is {size.value}, and Calico takes only {least} to {most}")
        elif not network.facts[MASKS[family]]:
            network.number(MASKS[family], size, usual)

    def describe_configmap(self, data: Part) -> Iterator[Description]:
        network = self.description(data)
        network.number(Topic.MTU, data.peek("veth_mtu"))
        yield network

    def describe_kops(self, options: Part, network: Description) -> None:
        network.switch(Topic.REPLACES_PROXY, options.peek("bpfEnabled"), False)
        network.state(Topic.IPAM, options, "Calico", is_default=True)
        network.word(Topic.TUNNEL, options.peek("encapsulationMode"))
        network.number(Topic.MTU, options.peek("mtu"))
        network.overhead = _OVERHEAD.get(str(options.peek("encapsulationMode").value), 0)

    def describe_kubespray(self, variables: Part) -> Iterator[Description]:
        network = self.description(variables, pool_is="part", has_growing_blocks=True)
        network.state(Topic.PROVIDER, variables.peek(PLUGIN), self.name)
        network.switch(Topic.REPLACES_PROXY, variables.peek("calico_bpf_enabled"), False)
        is_host_local = is_on(variables.value, "calico_ipam_host_local")
        network.state(Topic.IPAM, variables.peek("calico_ipam_host_local"), NODE_IPAM if is_host_local else "Calico")
        pool = variables.peek("calico_pool_cidr") or variables.peek("kube_pods_subnet")
        network.ranges(Topic.POOL, pool, "10.233.64.0/18")
        self._describe_block(variables.peek("calico_pool_blocksize"), 4, network)
        network.number(Topic.MTU, variables.peek("calico_veth_mtu") or variables.peek("calico_mtu"))
        if str((method := variables.peek("calico_ip_auto_method")).value).startswith("cidr="):
            network.node_filter(replace(method, value=method.value.removeprefix("cidr=")))
        has_ipip = variables.peek("calico_ipip_mode").value == "Always"
        has_vxlan = variables.peek("calico_vxlan_mode").value in (None, "Always")
        network.overhead = _OVERHEAD["ipip"] if has_ipip else _OVERHEAD["vxlan"] if has_vxlan else 0
        yield network

    def ipam_call(self, ipam: Config) -> Config:
        return dict(_with_pod_cidr(ipam))

    def agent_files(self, entry: Config) -> list[str]:
        named = entry.get("nodename_file") or _NODENAME
        return [] if entry.get("nodename_file_optional") or not is_followed(str(named)) else [named]

    def policy_terms(self, spec: Mapping[str, Any]) -> Iterator[Term]:
        """We understand a selector that only joins has() and == with &&."""
        terms = [_TERM.fullmatch(each) for each in str(spec.get("selector")).split("&&")]
        if all(terms):
            for key, value, present in (term.groups() for term in terms if term):
                yield (key, "In", (value,)) if key else (present, "Exists", ())


def _with_pod_cidr(value: Any) -> Any:
    """Calico's plugin puts the Node's pod network in place of usePodCidr."""
    if isinstance(value, list):
        return list(map(_with_pod_cidr, value))
    if not isinstance(value, dict):
        return value
    if subnet := _SAMPLE_SUBNETS.get(str(value.get("subnet")).lower()):
        # Bounds within the real network would lie outside ours.
        value = with_options(value, subnet=subnet, rangeStart=None, rangeEnd=None, gateway=None)
    return {key: _with_pod_cidr(item) if key == "ranges" else item for key, item in value.items()}


_OPERATOR_KEYS = ["tigeraOperator", "installation.calicoNetwork", "installation.cni", "installation.kubernetesProvider"]

PROVIDER = Calico(
    name="calico",
    title="Calico",
    service_proxy_signs=["/sys/fs/bpf/tc/globals/cali_v[46]_nat*"],
    kops=["calico"],
    kubespray="calico",
    configmaps=["calico-config"],
    operator_configmaps=["cni-config"],
    daemonsets=["calico-node"],
    resource=("operator.tigera.io", "Installation"),
    other_resources=[
        (group, kind)
        for group in ("projectcalico.org", "crd.projectcalico.org")
        for kind in ("IPPool", "FelixConfiguration")
    ],
    charts=[Chart("tigera-operator", own_keys=_OPERATOR_KEYS), Chart("calico"), Chart("rke2-calico")],
    bin_volume="cni-bin-dir",
    conf_volume="cni-net-dir",
    agent_values="installation.calicoNodeDaemonSet.spec.template.spec",
    agent_in_resource="spec.calicoNodeDaemonSet.spec.template.spec",
    binaries=["calico", "calico-ipam"],
    brings=["flannel", "host-local", "loopback", "portmap", "tuning"],
    may_bring=["bandwidth"],
    update_variable="UPDATE_CNI_BINARIES",
    bundle=False,
    host_ports_need_portmap=True,
    limits_bandwidth=True,
    bandwidth_fix="Upgrade Calico to 3.30 or later, which limits bandwidth itself.",
    policy_label_prefixes=["projectcalico.org/"],
    needs=Prerequisites(
        modules=["veth"], with_iptables=["ip_set"], kernel="3.10", advised="5.10", backported="4.18", forwards=True
    ),
    # Felix answers its probes on the first port, and on OpenShift on the second.
    agent_ports=[9099, 9199],
    agent_down_pattern=_NODENAME,
    named_files=[{"plugin": "calico", "option": "nodename_file", "default": _NODENAME, "lines": r"\A"}],
    unmanaged=["cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali"],
    chain_prefix="cali-",
    tunnels={
        "vxlan.calico": ("vxlan", 4789),
        "vxlan-v6.calico": ("vxlan", 4789),
        "tunl0": ("ipip", None),
        "wireguard.cali": ("wireguard", 51820),
        "wg-v6.cali": ("wireguard", 51821),
    },
)
