"""Decide which chains prove a node's plugins: its own networks made safe, then built-in ones."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ...module_utils._cni_probe.protocol import (
    GATEWAY,
    MASTER,
    POD_ADDRESS,
    PREFIX,
    STAND_IN_IPAM,
    Chain,
    Head,
    plugins_in,
)

Config = dict[str, Any]

_SUBNET = str(ipaddress.ip_network(f"{GATEWAY}/{PREFIX}", strict=False))
_IPAM: dict[str, Config] = {
    "host-local": {"type": "host-local", "subnet": _SUBNET, "routes": [{"dst": "0.0.0.0/0"}]},
    "static": {"type": "static", "addresses": [{"address": f"{POD_ADDRESS}/{PREFIX}", "gateway": GATEWAY}]},
}
# The options of each plugin in a built-in chain. dhcp needs its daemon and tap a virtual machine, so neither is here.
_LINKS: dict[str, Config] = {
    "bridge": {"isGateway": True},
    "ptp": {},
    "macvlan": {},
    "ipvlan": {},
    "vlan": {"vlanId": 1},
    "host-device": {},
    "dummy": {},
}
_CHAINED: dict[str, Config] = {
    "tuning": {"mtu": 1400},
    "portmap": {},
    "bandwidth": {},
    "firewall": {},
    "sbr": {},
    "vrf": {"vrfname": "vrf0"},
}
_DEVICE_OPTION = {"macvlan": "master", "ipvlan": "master", "vlan": "master", "host-device": "device"}
# In lower case, as Go matches them. Each names what the sandbox lacks, or what the probe supplies itself.
_DROPPED = {
    *("master", "linkincontainer", "device", "deviceid", "hwaddr", "kernelpath", "pcibusid"),
    *("externalsetmarkchain", "conditionsv4", "conditionsv6", "resolvconf"),
    *("datadir", "name", "cniversion", "runtimeconfig", "prevresult", "ipam"),
}
# Kernels before 5.13 let a network namespace change these for the whole machine.
_SHARED_SYSCTL = re.compile("nf_conntrack|nf_log|tcp_allowed_congestion_control")


def plan(networks: Sequence[Config], needed: Collection[str], standard: Collection[str]) -> list[Chain]:
    """`standard` names the reference plugins that the node has; no other plugin is ever in a chain."""
    # That backend lives on D-Bus, which the sandbox hides, and a node that uses it need not have iptables.
    if any(config.get("backend") == "firewalld" for network in networks for config in _entries(network)):
        standard = set(standard) - {"firewall"}
    chains: list[Chain] = []
    for network in networks:
        chains += _chains(_entries(network), standard, str(network.get("name")), version_of(network))
    missing = {name for name in needed if name in standard} - run_by(chains)
    return chains + _chains(_built_in(missing), standard, None, None)


def run_by(chains: Sequence[Chain]) -> set[str]:
    return {name for chain in chains for config in chain["plugins"] for name in plugins_in(config)}


def named_by(network: Config) -> list[str]:
    return [name for config in _entries(network) for name in plugins_in(config)]


def version_of(network: Config) -> str:
    return str(network.get("cniVersion") or "0.1.0")


def _entries(network: Config) -> list[Config]:
    """The plugins that a network runs, in order, with Flannel's delegate after Flannel."""
    found = []
    for config in map(_mapping, network.get("plugins") or []):
        found.append(config)
        if config.get("type") == "flannel":
            ipam = {"type": "host-local"} | _mapping(config.get("ipam"))
            found.append({"type": "bridge", "isGateway": True} | _mapping(config.get("delegate")) | {"ipam": ipam})
    return [config | {"ipam": _typed(config.get("ipam"))} for config in found if _typed(config)]


def _mapping(value: object) -> Config:
    return value if isinstance(value, dict) else {}


def _typed(value: object) -> Config:
    section = _mapping(value)
    return section if section.get("type") and isinstance(section["type"], str) else {}


def _built_in(names: Collection[str]) -> list[Config]:
    ipams = [ipam for name, ipam in _IPAM.items() if name in names]
    links = [
        {"type": name, **options, "ipam": ipams.pop(0) if ipams else {"type": STAND_IN_IPAM}}
        for name, options in _LINKS.items()
        if name in names
    ]
    chained = [{"type": name, **options} for name, options in _CHAINED.items() if name in names]
    alone = [{"type": ipam["type"], "ipam": ipam} for ipam in ipams]
    loopback = [{"type": "loopback"}] if "loopback" in names else []
    return [*links[:1], *chained, *links[1:], *alone, *loopback]


def _chains(configs: list[Config], standard: Collection[str], network: str | None, version: str | None) -> list[Chain]:
    chains: list[Chain] = []

    def start(head: Head, *plugins: Config) -> Chain:
        chains.append(Chain(network=network, version=version, head=head, plugins=list(plugins)))
        return chains[-1]

    current = start("stand-in")
    for config in configs:
        name, ipam = config["type"], config.get("ipam", {})
        if name in standard and name in _LINKS:
            current = start("routed" if _is_routed(config) else "link", _safe_link(config, standard))
        elif name in standard and name in _CHAINED:
            # portmap needs a pod that the node can reach, and sbr and vrf move the routes that others check.
            if name in ("sbr", "vrf") or (name == "portmap" and current["head"] == "link"):
                start("stand-in", _safe(config))
            else:
                current["plugins"].append(_safe(config))
        elif name in standard and name == "loopback":
            start("loopback", {"type": name})
        elif ipam.get("type") in _IPAM and ipam["type"] in standard and name != "flannel":
            start("ipam", {"type": ipam["type"], "ipam": _safe_ipam(ipam, standard)})
    return [chain for chain in chains if chain["plugins"]]


def _is_routed(config: Config) -> bool:
    """Whether the node gets an address on the pod's link."""
    is_gateway = config.get("isGateway") or config.get("isDefaultGateway")
    on_bridge = config["type"] == "bridge" and is_gateway and not (config.get("vlan") or config.get("vlanTrunk"))
    return bool(config["ipam"] and (on_bridge or config["type"] == "ptp"))


def _safe(config: Config) -> Config:
    safe = {key: value for key, value in config.items() if key.lower() not in _DROPPED}
    return _without_shared_sysctls(safe)


def _without_shared_sysctls(section: Config) -> Config:
    """At any depth, since tuning also reads them from args.cni."""
    return {
        key: _without_shared_sysctls(value) if isinstance(value, dict) else value
        for key, value in section.items()
        if not _SHARED_SYSCTL.search(key)
    }


def _safe_link(config: Config, standard: Collection[str]) -> Config:
    safe = _safe(config)
    if config["type"] in _DEVICE_OPTION:
        safe[_DEVICE_OPTION[config["type"]]] = MASTER
    if config["ipam"]:
        safe["ipam"] = _safe_ipam(config["ipam"], standard)
    return safe


def _safe_ipam(ipam: Config, standard: Collection[str]) -> Config:
    if ipam["type"] not in _IPAM or ipam["type"] not in standard:
        return {"type": STAND_IN_IPAM}
    # The provider or the runtime fills in a subnet that is absent, or a word such as usePodCidr.
    subnets = list(_subnets(ipam))
    return _safe(ipam) if subnets and all(map(_is_cidr, subnets)) else _IPAM[ipam["type"]]


def _subnets(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        yield from (value[key] for key in ("subnet", "address") if key in value)
        yield from _subnets([value.get("ranges"), value.get("addresses")])
    elif isinstance(value, list):
        for item in value:
            yield from _subnets(item)


def _is_cidr(value: object) -> bool:
    try:
        ipaddress.ip_interface(str(value))
    except ValueError:
        return False
    return True
