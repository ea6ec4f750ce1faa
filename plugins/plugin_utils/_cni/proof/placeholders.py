"""Fill in what a provider fills in, as it would."""

from __future__ import annotations

from ....module_utils._cni_proof.protocol import option, with_options
from ....module_utils._runtime.conf_template import POD_CIDR
from ..._network.conflist import Config

_CALICO_SUBNETS = {"usepodcidr": POD_CIDR, "usepodcidripv6": "2001:db8:1::/64"}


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
