"""Our own chains, for the needed plugins that no network runs, and the capabilities that a pod hands them."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection

from ....module_utils._cni.proof.protocol import (
    GATEWAY,
    HOST_PORT,
    MASTER,
    POD_ADDRESS,
    POD_PORT,
    PREFIX,
    STAND_IN,
    STAND_IN_IPAM,
    Chain,
    Expectation,
    with_options,
)
from ....module_utils._facts.runtime.config_files import POD_CIDR
from ..._model.network.conflist import asks_for
from ..._model.providers.base import Config

ARGUMENTS: dict[str, object] = {
    "portMappings": [{"hostPort": HOST_PORT, "containerPort": POD_PORT, "protocol": "tcp"}],
    "bandwidth": {"ingressRate": 10**7, "ingressBurst": 10**6, "egressRate": 10**7, "egressBurst": 10**6},
    "ipRanges": [[{"subnet": POD_CIDR}]],
}


def handed(plugin: Config, offered: Collection[str]) -> Config:
    """As libcni does: only what the plugin's `capabilities` asks for."""
    passed = {name: ARGUMENTS[name] for name in offered if asks_for(plugin, name)}
    return with_options(plugin, runtimeConfig=passed) if passed else plugin


_SUBNET = str(ipaddress.ip_network(f"{GATEWAY}/{PREFIX}", strict=False))
_IPAM: dict[str, Config] = {
    "host-local": {"type": "host-local", "subnet": _SUBNET, "routes": [{"dst": "0.0.0.0/0"}]},
    "static": {"type": "static", "addresses": [{"address": f"{POD_ADDRESS}/{PREFIX}", "gateway": GATEWAY}]},
}
# dhcp needs its daemon and tap a virtual machine, so neither is here.
_ROUTED: dict[str, Config] = {"bridge": {"isGateway": True}, "ptp": {}}
_UNROUTED: dict[str, Config] = {
    "macvlan": {"master": MASTER},
    "ipvlan": {"master": MASTER},
    "vlan": {"master": MASTER, "vlanId": 1},
    "host-device": {"device": MASTER},
    "dummy": {},
}
_CHAINED: dict[str, Config] = {
    "tuning": {"mtu": 1400},
    "portmap": {"runtimeConfig": {"portMappings": ARGUMENTS["portMappings"]}},
    "bandwidth": {"runtimeConfig": {"bandwidth": ARGUMENTS["bandwidth"]}},
    "firewall": {},
}
_ANSWERS: list[Expectation] = ["address", "answer", "host-port"]

RUNNABLE = frozenset({*_IPAM, *_ROUTED, *_UNROUTED, *_CHAINED, "sbr", "vrf", "loopback"})
IPAMS = frozenset(_IPAM)


def chains(names: Collection[str]) -> list[Chain]:
    ipams = [ipam for name, ipam in _IPAM.items() if name in names]

    def links(options: dict[str, Config]) -> list[Config]:
        return [
            {"type": name, **options[name], "ipam": ipams.pop(0) if ipams else {"type": STAND_IN_IPAM}}
            for name in options
            if name in names
        ]

    routed, unrouted, stand_in = links(_ROUTED), links(_UNROUTED), {"type": STAND_IN}
    chained = [{"type": name, **options} for name, options in _CHAINED.items() if name in names]
    found = [new_chain([*(routed[:1] or [stand_in]), *chained], _ANSWERS)] if routed or chained else []
    found += [new_chain([link], _ANSWERS) for link in routed[1:]]
    found += [new_chain([link], ["link", "address"], "" if MASTER in link.values() else None) for link in unrouted]
    found += [new_chain([{"type": ipam["type"], "ipam": ipam}], ["address"]) for ipam in ipams]
    found += [new_chain([stand_in, {"type": "sbr"}], _ANSWERS)] if "sbr" in names else []
    found += [new_chain([stand_in, {"type": "vrf", "vrfname": "vrf0"}], ["address"])] if "vrf" in names else []
    found += [new_chain([{"type": "loopback"}], ["loopback"], interface="lo")] if "loopback" in names else []
    return found


def new_chain(
    plugins: list[Config], expects: list[Expectation], master: str | None = None, interface: str = "eth0"
) -> Chain:
    return Chain(
        network=None,
        version=None,
        interface=interface,
        plugins=plugins,
        expects=expects,
        also=[],
        master=master,
        after=[],
    )
