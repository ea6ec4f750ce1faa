"""A node's settings as they are compared: what must differ between a cluster's nodes, and what must be equal."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core.findings import Finding
from .._core.text import fold, grouped, some
from .._model.cluster.nodes import NodeObject
from .._model.kubelet.settings import Settings
from .._model.kubelet.tables import known_minors
from . import codes
from .node import SurveyedNode

_NEW_MACHINE_ID = "empty /etc/machine-id, remove /var/lib/dbus/machine-id, and reboot"
_TRAITS = {
    "name": ("the node name {}", "Give each its own hostname, and join it to the cluster again."),
    "address": ("the node address {}", "Give each kubelet an address of its own with --node-ip."),
    "tunnel-address": (
        "the tunnel address {}",
        "Tell the provider which interface carries traffic between nodes, and restart its pods.",
    ),
    "tunnel-mac": (
        "the tunnel's MAC address {}",
        f"udev derives it from the machine ID. On all but one, {_NEW_MACHINE_ID}.",
    ),
    "mac": ("the MAC address {}", "Give each machine's network interface its own MAC address."),
    "machine-id": (
        "one machine ID, from which links and DHCP get their addresses",
        f"On all but one, {_NEW_MACHINE_ID}.",
    ),
    "product_uuid": ("one product_uuid", "Give each virtual machine its own UUID in the hypervisor."),
}
"""What two nodes must not share, each with its fix."""
_OF_THE_MACHINE = ("machine-id", "product_uuid")
_PEERS_KEPT = 3
_PLAIN = re.compile(r"[\w./ +~-]{0,60}")
_MAY_BE_SECRET = re.compile("token|secret|password|key|auth|cert", re.I)
_OF_ONE_NODE = re.compile(r"(?i)node-?(name|ip)|hostname|provider-?id|pod-?cidr|subnet|range(Start|End)|gateway$")


class Trait(NamedTuple):
    value: str
    is_certain: bool = False
    """The node is known to use this value, and two nodes with it cannot work."""


@dataclass(frozen=True)
class Identity:
    traits: Mapping[str, Trait] = field(default_factory=dict)
    mtu: tuple[str, int] | None = None
    """What carries pods' packets to other nodes, and its MTU."""
    boot: str | None = None
    network_namespace: int | None = None
    peer_macs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What its tunnel has for a few other nodes."""


def of_object(node: NodeObject | None) -> Identity:
    """A Node that is not Ready may be a dead one, whose address another machine has been given since."""
    is_current = node and node.is_live and node.is_ready and node.internal_address
    return Identity({"address": Trait(str(node.internal_address), True)} if node and is_current else {})


def node_name(node: SurveyedNode) -> Trait:
    """The name under which the kubelet logs in, or else the one that it would take. Empty if that is unknown."""
    credential, override = node.kubelet_credential, node.kubelet_flag("hostname-override")
    given = (credential and credential.node_name) or (override and override.value)
    return Trait((given or node.seen.machine.hostname or "").lower(), bool(given))


def of_node(node: SurveyedNode, own: NodeObject | None) -> Identity:
    if not node.is_running:
        return Identity()
    machine, links = node.seen.machine, node.seen.links or {}
    traits = {path.rpartition("/")[2]: Trait(digest) for path, digest in machine.ids.items()}
    traits["name"] = node_name(node)
    held = {address.partition("/")[0]: key for key, link in links.items() for address in link.addresses}
    flag = node.kubelet_flag("node-ip")
    given = flag.value.partition(",")[0] if flag else ""
    if given not in ("", "0.0.0.0", "::"):
        traits["address"] = Trait(given, True)
    elif usual := next((address for address, key in held.items() if key == node.uplink), None):
        traits["address"] = Trait(usual)
    mtu, peer_macs = None, {}
    if uplink := links.get(held.get(traits["address"].value, "") if "address" in traits else node.uplink or ""):
        traits["mac"], mtu = Trait(uplink.mac or ""), ("the uplink", uplink.mtu)
    # A tunnel that a BPF program or a switch drives never uses its own MAC address.
    for key, (link, tunnel) in sorted(node.paths.tunnels.items()):
        traits["tunnel-mac"], mtu = Trait("" if tunnel.is_external else link.mac or "", True), (key, link.mtu)
        traits["tunnel-address"] = Trait(tunnel.local or "", True)
        # Each node keeps the next few round a ring, so that the facts grow with the nodes, not with their pairs.
        following = sorted(tunnel.peer_macs, key=lambda peer: (peer < (tunnel.local or ""), peer))[:_PEERS_KEPT]
        peer_macs = {peer: tunnel.peer_macs[peer] for peer in following}
    # The live cluster knows better, and its Nodes are compared by themselves.
    traits |= dict.fromkeys(of_object(own).traits, Trait(""))
    known = {kind: trait for kind, trait in traits.items() if trait.value.strip("0:.")}
    return Identity(
        known, (mtu[0], mtu[1]) if mtu and mtu[1] else None, machine.boot, machine.network_namespace, peer_macs
    )


def compare(nodes: Mapping[str, Identity], is_one_cluster: bool) -> Iterator[tuple[str, Finding]]:
    """The findings of a cluster's nodes. One node may be in the inventory under two names."""
    for kind, (what, fix) in _TRAITS.items():
        traits = {name: each.traits[kind] for name, each in nodes.items() if kind in each.traits}
        for names in fold(sorted(traits), {name: each.value for name, each in traits.items()}.get):
            if len({_owner(name, nodes[name], kind) for name in names}) > 1:
                is_certain = is_one_cluster and all(traits[name].is_certain for name in names)
                message = f"{some(names)} share {what.format(traits[names[0]].value)}"
                message += "" if is_one_cluster else ", which does harm if they are of one cluster"
                finding = codes.IDENTITY_SHARED(kind, message, fix, "error" if is_certain else "warning")
                yield from ((name, finding) for name in names)
    if is_one_cluster:
        yield from _unequal_mtus({name: each.mtu for name, each in nodes.items() if each.mtu})
        yield from _stale_macs(nodes)


def _stale_macs(nodes: Mapping[str, Identity]) -> Iterator[tuple[str, Finding]]:
    """Two nodes with one tunnel address are reported as that."""
    traits = {
        name: each.traits for name, each in nodes.items() if each.traits.keys() >= {"tunnel-address", "tunnel-mac"}
    }
    owners = grouped(traits, lambda name: traits[name]["tunnel-address"].value)
    entries = [(peer, name, macs) for name, each in nodes.items() for peer, macs in each.peer_macs.items()]
    for address, about_it in grouped(entries, lambda entry: entry[0]).items():
        own = {traits[name]["tunnel-mac"].value for name in owners.get(address, ())}
        stale = {name: macs[0] for _peer, name, macs in about_it if own.isdisjoint(macs)}
        if len(own) == 1 and stale:
            message = (
                f"The tunnel's MAC address is {min(own)}, but the tunnel of {some(sorted(stale))} sends this node's"
            )
            message += f" packets to {stale[min(stale)]}"
            yield from ((name, codes.TUNNEL_MAC_STALE("tunnel", message)) for name in owners[address])


def _owner(name: str, identity: Identity, kind: str) -> object:
    """Nodes in containers on one kernel have the IDs of that machine or of their image, and that does no harm."""
    if not identity.boot:
        return name
    return identity.boot if kind in _OF_THE_MACHINE else (identity.boot, identity.network_namespace)


def _unequal_mtus(mtus: Mapping[str, tuple[str, int]]) -> Iterator[tuple[str, Finding]]:
    for names in fold(sorted(mtus), lambda name: mtus[name][0]):
        link, usual = Counter(mtus[name] for name in names).most_common(1)[0][0]
        others = [name for name in names if mtus[name][1] == usual]
        for name in (name for name in names if name not in others):
            message = f"The MTU of {link} is {mtus[name][1]} here and {usual} on {some(others)}"
            yield name, codes.MTU_UNEQUAL(link, message)


def settings_of(node: SurveyedNode) -> dict[str, str]:
    kubelet = Settings.of(known_minors()[-1], node.kubelet.setup).given
    runtime = {"cgroup driver": node.runtime.cgroup_driver, "plugin directories": list(node.runtime.bin_dirs)}
    logins = node.seen.logins
    environments = {"kubelet": logins.kubelet_environment, "runtime": logins.runtime_environment}
    own = {
        "version": {
            "kernel": node.seen.kernel.release,
            "runtime": node.runtime.title,
            "kubelet": node.kubelet.launch.version,
        },
        "network": {"file": [each.file for each in node.attached]}
        | {str(entry["type"]): entry for network in node.attached for entry in network.plugins},
        "kubelet": {name: value.value for name, value in kubelet.items()},
        "runtime": runtime,
        "environment": {name: dict.fromkeys(each.running or (), "set") for name, each in environments.items()},
    }
    return {key: value for name, part in own.items() for key, value in _flat(name, part)} | node.traffic.settings


def _flat(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Text is kept only if it is short and plain, and its name suggests no secret."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = " ".join(value)
    if isinstance(value, Mapping | list):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flat(f"{name}{'.' if ' ' in name else ' '}{key}", inner)
    elif isinstance(value, bool | int | float):
        yield name, str(value).lower()
    elif value and _PLAIN.fullmatch(str(value)) and not (_OF_ONE_NODE.search(name) or _MAY_BE_SECRET.search(name)):
        yield name, str(value)
