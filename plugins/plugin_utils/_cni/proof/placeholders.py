"""Fill in what a provider fills in, as it would."""

from __future__ import annotations

import ipaddress
import re
from contextlib import suppress

from ....module_utils._cni_proof.protocol import option, with_options
from ....module_utils._runtime.conf_template import POD_CIDR
from ..._network.conflist import Config

_CALICO_SUBNETS = {"usepodcidr": POD_CIDR, "usepodcidripv6": "2001:db8:1::/64"}
_FLANNEL_SAMPLE = {"NETWORK": "198.18.0.0/15", "SUBNET": "198.18.0.1/24", "MTU": "1450", "IPMASQ": "true"}


class BadSubnetFile(Exception):
    """The text completes a sentence that starts with the file."""


def flannel_settings(text: str) -> dict[str, str]:
    """Raises BadSubnetFile where Flannel's plugin would refuse the file."""
    settings = dict(re.findall(r"(?m)^FLANNEL_(\w+)=(.*?)\r?$", text))
    for names in (("NETWORK", "IPV6_NETWORK"), ("SUBNET", "IPV6_SUBNET"), ("MTU",), ("IPMASQ",)):
        if settings.keys().isdisjoint(names):
            raise BadSubnetFile(f"lacks FLANNEL_{names[0]}")
    for name, value in settings.items():
        try:
            int(value) if name == "MTU" else name == "IPMASQ" or _networks(value)
        except ValueError:
            raise BadSubnetFile(f"has a FLANNEL_{name} that is not valid") from None
    return settings


def _networks(listed: str) -> list[str]:
    if not all("/" in cidr for cidr in listed.split(",")):
        raise ValueError(listed)
    return list(dict.fromkeys(str(ipaddress.ip_network(cidr, strict=False)) for cidr in listed.split(",")))


def flannel_delegate(flannel: Config, settings: dict[str, str] | None) -> Config:
    """The plugin that Flannel's calls. Without its settings, those of a usual cluster stand in."""
    settings = settings or _FLANNEL_SAMPLE

    def networks(*names: str) -> list[str]:
        return [cidr for name in names if name in settings for cidr in _networks(settings[name])]

    delegate = {"type": "bridge", "ipMasq": settings["IPMASQ"] != "true", "mtu": int(settings["MTU"])}
    delegate |= option(flannel, "delegate") or {}
    ipam = {"type": "host-local"} | (flannel.get("ipam") or {})
    routes = ipam.get("routes") or []
    ipam["ranges"] = [[{"subnet": cidr}] for cidr in networks("SUBNET", "IPV6_SUBNET")]
    if isinstance(routes, list):
        ipam["routes"] = [*routes, *({"dst": cidr} for cidr in networks("NETWORK", "IPV6_NETWORK"))]
    gateway = {"isGateway": True} if delegate["type"] == "bridge" else {}
    passed = {key: flannel[key] for key in ("runtimeConfig",) if key in flannel}
    return gateway | delegate | {"ipam": ipam} | passed


def ipv4_gateways(ipam: Config) -> list[str]:
    """Those that host-local would name, with their prefixes. A sample range that stands for the node's gives none."""
    sets = option(ipam, "ranges")
    ranges = [
        ipam,
        *(each for one in (sets if isinstance(sets, list) else ()) if isinstance(one, list) for each in one),
    ]
    gateways = []
    for each in ranges if ipam.get("type") == "host-local" else ():
        with suppress(ValueError, IndexError):
            network = ipaddress.IPv4Network(str(option(each, "subnet")) if isinstance(each, dict) else "")
            if str(network) not in (POD_CIDR, *_networks(_FLANNEL_SAMPLE["SUBNET"])):
                gateways.append(f"{option(each, 'gateway') or network[1]}/{network.prefixlen}")
    return gateways


def calico_ipam(value: object) -> object:
    """Calico's plugin puts the Node's pod network in place of usePodCidr."""
    if isinstance(value, list):
        return list(map(calico_ipam, value))
    if not isinstance(value, dict):
        return value
    if subnet := _CALICO_SUBNETS.get(str(value.get("subnet")).lower()):
        # Bounds within the real network would lie outside ours.
        value = with_options(value, subnet=subnet, rangeStart=None, rangeEnd=None, gateway=None)
    return {key: calico_ipam(item) if key == "ranges" else item for key, item in value.items()}


def awaits_kube_router(plugin: Config) -> bool:
    """kube-router copies its network to the node without a range, and then writes the Node's into it."""
    ipam = plugin.get("ipam") or {}
    has_range = option(ipam, "subnet") or option(ipam, "ranges")
    return option(plugin, "bridge") == "kube-bridge" and ipam.get("type") == "host-local" and not has_range


def with_kube_routers_range(plugin: Config) -> Config:
    return plugin | {"ipam": with_options(plugin["ipam"], ranges=[[{"subnet": POD_CIDR}]])}
