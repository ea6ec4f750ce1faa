"""Flannel, whose plugin calls bridge with what its daemon has written to subnet.env."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ....module_utils._cni.proof.protocol import option
from ..._core.parsing import ParseError, load
from ..._sources.documents import Document
from ..._sources.part import Part
from ..._sources.values import Values
from .. import value_rules
from ..description import NODE_IPAM, Description, Topic
from .base import RKE2_PLUGINS, Chart, Config, Delegation, Fault, Files, Prerequisites, Provider
from .requirements import EmbeddedNetwork, FeatureSetting, NetworkSetting, Statement, switch, unresolved

_SUBNET_FILE = "/run/flannel/subnet.env"
_SETTINGS = r"(?m)^FLANNEL_(?:(?:IPV6_)?(?:NETWORK|SUBNET)|MTU|IPMASQ)=.*\n?"
_SAMPLE = {"NETWORK": "198.18.0.0/15", "SUBNET": "198.18.0.1/24", "MTU": "1450", "IPMASQ": "true"}


class Flannel(Provider):
    def read_values(self, chart: Chart, values: Values) -> Iterator[Statement]:
        yield FeatureSetting(self.name, "backend", values.peek("flannel.backend").only(str))
        yield FeatureSetting(self.name, "nftables", bool(switch(values.peek("flannel.enableNFTables").value)))
        yield from super().read_values(chart, values)
        yield from unresolved(values, "flannel.cniConf")
        yield EmbeddedNetwork(values["flannel.cniConf"])

    def configmap_settings(self, data: Part) -> Iterator[NetworkSetting]:
        """A net-conf.json that is not JSON may be a template, and says nothing."""
        with suppress(ValueError, TypeError, RecursionError):
            settings = data.below("net-conf.json", json.loads(data.only(dict).get("net-conf.json", "")))
            yield FeatureSetting(self.name, "backend", settings.peek("Backend.Type").only(str).lower())
            yield FeatureSetting(self.name, "nftables", settings.peek("EnableNFTables").value is True)

    def describe_values(self, chart: Chart, values: Values) -> Iterator[Description]:
        network = self._describe(values, values.peek("flannel.backend"), values.peek("flannel.mtu"))
        value_rules.apply(load(__file__, "values.yml")[self.name], values, network)
        # RKE2 gives its own chart the cluster's range.
        is_upstreams = chart.name == self.name and chart.is_wrapped
        network.of_family(Topic.POOL, values.peek("podCidr"), 4, "10.244.0.0/16" if is_upstreams else None)
        network.of_family(Topic.POOL, values.peek("podCidrv6"), 6)
        yield network

    def describe_configmap(self, data: Part) -> Iterator[Description]:
        with suppress(ValueError, TypeError, RecursionError):
            settings = data.below("net-conf.json", json.loads(data.only(dict).get("net-conf.json", "")))
            network = self._describe(settings, settings.peek("Backend.Type"), settings.peek("Backend.MTU"))
            backends = load(__file__, "values.yml")[self.name]["choices"]["flannel.backend"]
            value_rules.apply({"choices": {"Backend.Type": backends}}, settings, network)
            network.of_family(Topic.POOL, settings.peek("Network"), 4)
            network.of_family(Topic.POOL, settings.peek("IPv6Network"), 6)
            yield network

    def _describe(self, root: Part, backend: Part, mtu: Part) -> Description:
        network = self.description(root, pool_is="whole")
        network.state(Topic.PROVIDER, root, self.name)
        network.state(Topic.REPLACES_PROXY, root, False, is_default=True)
        network.state(Topic.IPAM, root, NODE_IPAM, is_default=True)
        network.word(Topic.TUNNEL, backend, "vxlan")
        network.number(Topic.MTU, mtu)
        return network

    def read_kubespray(self, variables: Document, reason: str) -> Iterable[Statement]:
        """kubespray's variables reach us as the chart's values."""
        return ()

    def entry_faults(self, entry: Config, file: str) -> Iterator[Fault]:
        delegate = option(entry, "delegate")
        if delegate is not None and (not isinstance(delegate, dict) or {"name", "ipam"} & set(delegate)):
            message = f"{file}: Flannel refuses a delegate that is no mapping, or that has a name or an ipam"
            yield Fault("delegate", message, "Put ipam beside delegate, and leave the name out.")

    def delegation(self, entry: Config, files: Files) -> Delegation:
        path = str(option(entry, "subnetFile") or _SUBNET_FILE)
        if not files.glob(path):
            return Delegation(_delegate(entry, _SAMPLE), path, "does not exist", has_file=False)
        try:
            settings = dict(re.findall(r"(?m)^FLANNEL_(\w+)=(.*?)\r?$", files.read(path).decode(errors="replace")))
        except ParseError:
            return Delegation(_delegate(entry, _SAMPLE), path, "cannot be read")
        fault = _fault(settings)
        return Delegation(_delegate(entry, _SAMPLE if fault else settings), path, fault)


def _fault(settings: dict[str, str]) -> str | None:
    """Why Flannel's plugin would refuse a subnet.env with these settings."""
    for names in (("NETWORK", "IPV6_NETWORK"), ("SUBNET", "IPV6_SUBNET"), ("MTU",), ("IPMASQ",)):
        if settings.keys().isdisjoint(names):
            return f"lacks FLANNEL_{names[0]}"
    for name, value in settings.items():
        try:
            int(value) if name == "MTU" else name == "IPMASQ" or _networks(value)
        except ValueError:
            return f"has a FLANNEL_{name} that is not valid"
    return None


def _networks(listed: str) -> list[str]:
    if not all("/" in cidr for cidr in listed.split(",")):
        raise ValueError(listed)
    return list(dict.fromkeys(str(ipaddress.ip_network(cidr, strict=False)) for cidr in listed.split(",")))


def _delegate(entry: Config, settings: dict[str, str]) -> Config:
    def networks(*names: str) -> list[str]:
        return [cidr for name in names if name in settings for cidr in _networks(settings[name])]

    delegate = {"type": "bridge", "ipMasq": settings["IPMASQ"] != "true", "mtu": int(settings["MTU"])}
    # A delegate that is no mapping is one of entry_faults.
    delegate |= own if isinstance(own := option(entry, "delegate"), dict) else {}
    ipam = {"type": "host-local"} | (entry.get("ipam") or {})
    routes = ipam.get("routes") or []
    ipam["ranges"] = [[{"subnet": cidr}] for cidr in networks("SUBNET", "IPV6_SUBNET")]
    if isinstance(routes, list):
        ipam["routes"] = [*routes, *({"dst": cidr} for cidr in networks("NETWORK", "IPV6_NETWORK"))]
    gateway = {"isGateway": True} if delegate["type"] == "bridge" else {}
    passed = {key: entry[key] for key in ("runtimeConfig",) if key in entry}
    return gateway | delegate | {"ipam": ipam} | passed


_OWN_KEYS = ["flannel.backend", "flannel.cniConf", "flannel.cniBinDir", "flannel.cniConfDir", "flannel.flannel_cni"]

PROVIDER = Flannel(
    name="flannel",
    title="Flannel",
    kops=["flannel"],
    kubespray="flannel",
    enforces_policy=False,
    configmaps=["kube-flannel-cfg"],
    daemonsets=["kube-flannel-ds"],
    other_daemonsets=["kube-flannel"],
    charts=[
        Chart("flannel", own_keys=_OWN_KEYS, common_keys=["podCidr", "flannel.args", "flannel.image"]),
        Chart("rke2-flannel", brings=RKE2_PLUGINS),
    ],
    bin_volume="cni-plugin",
    conf_volume="cni",
    value_dirs=[("flannel.cniBinDir", "flannel.cniConfDir")],
    agent_values="flannel",
    binaries=["flannel"],
    requires=["bridge", "host-local", "portmap"],
    default_delegate=("bridge", "host-local"),
    host_ports_need_portmap=True,
    needs=Prerequisites(
        loaded={"br_netfilter": "net/bridge/bridge-nf-call-iptables"},
        backends={"vxlan": ["vxlan"], "wireguard": ["wireguard"], "ipip": ["ipip"], "udp": ["tun"]},
        forwards=True,
    ),
    agent_down_pattern=r"subnet\.env",
    named_files=[{"plugin": "flannel", "option": "subnetfile", "default": _SUBNET_FILE, "lines": _SETTINGS}],
    state_dir="/var/lib/cni/flannel",
    chain_prefix="FLANNEL-",
    tunnels={
        "flannel.1": ("vxlan", 8472),
        "flannel.[0-9]*": ("vxlan", 8472),
        "flannel-v6.*": ("vxlan", 8472),
        "flannel.ipip": ("ipip", None),
        "flannel-wg": ("wireguard", 51820),
        "flannel-wg-v6": ("wireguard", 51821),
    },
)
