"""How a network ties a pod to its node: the bridge, and the ranges from which host-local gives addresses."""

from __future__ import annotations

import ipaddress
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ....module_utils._cni.proof.protocol import LINKS, option
from ....module_utils._facts.host.health import LEASES_DIR
from ..description import Subnet
from ..providers import of_plugin
from ..providers.base import Config
from ..providers.requirements import subnets
from ..runtime.model import NodeFiles
from .loading import Attachment

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class Range:
    subnet: Subnet
    first: Address
    last: Address
    gateway: Address

    def __contains__(self, address: Address) -> bool:
        return address in self.subnet and int(self.first) <= int(address) <= int(self.last) and address != self.gateway

    @property
    def size(self) -> int:
        return int(self.last) - int(self.first) + 1 - (int(self.first) <= int(self.gateway) <= int(self.last))


@dataclass(frozen=True)
class PodLink:
    plugin: str
    bridge: str | None
    is_routed: bool
    """The node is the pod's gateway."""
    forces_address: bool
    range_sets: tuple[tuple[Range, ...], ...]
    """A pod gets one address from each. Empty where we cannot tell, or host-local gives none."""
    leases_dir: str | None
    file: str
    """The one that names the ranges."""
    routes: tuple[Subnet, ...] = ()
    """The destinations for which each pod gets a route."""
    entry: Config = field(default_factory=dict, compare=False)
    """The plugin's entry, as it gets it."""

    @property
    def ranges(self) -> list[Range]:
        return [each for range_set in self.range_sets for each in range_set]


def pod_link(network: Attachment, files: NodeFiles) -> PodLink | None:
    """None where no plugin of the chain is one that we know."""
    for entry in network.plugins:
        file, has_ranges = network.file, True
        if call := of_plugin(entry["type"]).delegation(entry, files):
            entry, file, has_ranges = call.entry, call.file, not call.fault
        ipam = entry.get("ipam") or {}
        is_local = ipam.get("type") == "host-local"
        if entry["type"] in LINKS or is_local:
            is_bridge = entry["type"] == "bridge"
            is_gateway = option(entry, "isGateway") or option(entry, "isDefaultGateway")
            return PodLink(
                entry["type"],
                str(option(entry, "bridge") or "cni0") if is_bridge else None,
                entry["type"] == "ptp" or bool(is_bridge and is_gateway and not option(entry, "vlan")),
                bool(option(entry, "forceAddress")),
                tuple(_range_sets(ipam)) if is_local and has_ranges else (),
                posixpath.join(data_dir(ipam, LEASES_DIR), network.name) if is_local else None,
                file,
                tuple(_routes(ipam)) if has_ranges else (),
                entry,
            )
    return None


def data_dir(entry: Config, default: str) -> str:
    return posixpath.normpath(str(option(entry, "dataDir") or default))


def _range_sets(ipam: Config) -> Iterator[tuple[Range, ...]]:
    """One that host-local would refuse is left to the proof."""
    listed = option(ipam, "ranges")
    for range_set in ([ipam], *(listed if isinstance(listed, list) else ())):
        with suppress(ValueError, TypeError, IndexError):
            if ranges := tuple(map(_range, range_set)):
                yield ranges


def _routes(ipam: Config) -> Iterator[Subnet]:
    listed = option(ipam, "routes")
    for route in listed if isinstance(listed, list) else ():
        yield from subnets(option(route, "dst")) if isinstance(route, dict) else ()


def _range(config: Config) -> Range:
    subnet = ipaddress.ip_network(str(option(config, "subnet")))

    def address(key: str, default: int) -> Address:
        return ipaddress.ip_address(str(option(config, key) or subnet[default]))

    return Range(
        subnet, address("rangeStart", 1), address("rangeEnd", -2 if subnet.version == 4 else -1), address("gateway", 1)
    )
