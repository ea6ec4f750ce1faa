"""The node's links: their addresses, MTUs and offloads, and what each tunnel sends through."""

from __future__ import annotations

import array
import contextlib
import errno
import fcntl
import os
import socket
import struct
from dataclasses import dataclass, field

from ..._node import netlink
from ..._node.launch import is_the_nodes_own
from ..._node.root import Root, shown
from .kernel import kernel_text

_LINKS = "/sys/class/net"
_IS_UP = 0x1
_IFLA_LINKINFO, _INFO_KIND, _INFO_DATA = 18, 1, 2
_GET_NEIGHBOURS, _NDA_DST, _NDA_LLADDR, _AF_BRIDGE = 30, 1, 2, 7
_TUNNEL_ATTRIBUTES: dict[str, dict[str, int]] = {
    "vxlan": {"id": 1, "link": 3, "local": 4, "local6": 17, "port": 15, "external": 25},
    "geneve": {"id": 1, "port": 5, "external": 6},
    "ipip": {"link": 1, "local": 2},
    # WireGuard tells its port only together with its private key.
    "wireguard": {},
}
_SIOCETHTOOL = 0x8946
_OFFLOADS = {"rx-checksum": 0x14, "tx-checksum": 0x16, "tso": 0x1E, "gso": 0x23, "gro": 0x2B}
_SYSCTLS = ("ipv4/rp_filter", "ipv6/accept_ra", "ipv6/disable_ipv6")


@dataclass
class Tunnel:
    port: int | None
    link: str | None
    """The link that carries the tunnel, where the tunnel names that link or its address."""
    peers: list[str]
    """The addresses of the other nodes."""
    local: str | None = None
    is_external: bool = False
    """A BPF program or a switch chooses each packet's peer, so no route need lead to the tunnel."""
    vni: int | None = None
    peer_macs: dict[str, list[str]] = field(default_factory=dict)
    """By a peer's address, the MAC addresses that this node takes its tunnel to have."""


@dataclass
class Link:
    is_up: bool
    is_bridge: bool
    master: str | None
    addresses: list[str]
    forwards: bool
    """Whether IPv4 packets that arrive on the link are forwarded."""
    tunnel: Tunnel | None = None
    mtu: int | None = None
    kind: str = ""
    """Such as vxlan or veth. Empty for hardware, and under a root of files."""
    driver: str | None = None
    mac: str | None = None
    hairpin: bool | None = None
    """For a bridge's port, whether a packet may leave by it after coming in by it."""
    offloads: dict[str, bool] = field(default_factory=dict)
    sysctls: dict[str, str] = field(default_factory=dict)
    """By family and name, as in ipv4/rp_filter. A port of a bridge has neither these nor offloads."""


def links(root: Root) -> dict[str, Link] | None:
    if not (is_the_nodes_own(root, "/sys") and root.exists(_LINKS)):
        return None
    found = {}
    for name in root.listdir(_LINKS):
        try:
            if os.path.isdir(root.real(f"{_LINKS}/{name}")):
                found[shown(name)] = _link(root, name)
        except OSError as error:
            # A pod's link may go while we look at it.
            if error.errno not in (errno.ENOENT, errno.ENODEV, errno.EINVAL):
                raise
    if root.is_live:
        _add_from_netlink(found)
    return found


def _link(root: Root, name: str) -> Link:
    directory = root.real(f"{_LINKS}/{name}")

    def text(file: str) -> str | None:
        with contextlib.suppress(FileNotFoundError), open(f"{directory}/{file}") as opened:
            return opened.read().strip()
        return None

    def target(file: str) -> str | None:
        path = f"{directory}/{file}"
        return shown(os.path.basename(os.readlink(path))) if os.path.islink(path) else None

    def sysctl(key: str) -> str | None:
        return kernel_text(root, "/proc/sys/net/" + key.replace("/", f"/conf/{name}/"))

    mtu, hairpin = text("mtu"), text("brport/hairpin_mode")
    link = Link(
        is_up=bool(int(text("flags") or "1", 16) & _IS_UP),
        is_bridge=os.path.exists(f"{directory}/bridge"),
        master=target("master"),
        addresses=[],
        forwards=sysctl("ipv4/forwarding") != "0",
        mtu=int(mtu) if mtu else None,
        driver=target("device/driver"),
        mac=text("address"),
        hairpin=hairpin == "1" if hairpin else None,
    )
    if not link.master:
        link.sysctls = {key: value for key in _SYSCTLS if (value := sysctl(key))}
        link.offloads = _offloads(name) if root.is_live else {}
    return link


def _offloads(name: str) -> dict[str, bool]:
    """An offload that the link's driver does not tell is left out."""
    found = {}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for offload, command in _OFFLOADS.items():
            value = array.array("I", [command, 0])
            with contextlib.suppress(OSError):
                fcntl.ioctl(handle, _SIOCETHTOOL, struct.pack("16sP24x", os.fsencode(name), value.buffer_info()[0]))
                found[offload] = bool(value[1])
    return found


def _add_from_netlink(found: dict[str, Link]) -> None:
    every = netlink.links()
    names = {index: name for index, (name, __) in every.items()}
    addresses = netlink.addresses()
    owners = {address.partition("/")[0]: index for index, held in addresses.items() for address in held}
    tunnels = {}
    for index, (name, values) in every.items():
        if not (link := found.get(name)):
            continue
        info = netlink.attributes(values.get(_IFLA_LINKINFO, b""))
        link.addresses, link.kind = addresses.get(index, []), netlink.text(info.get(_INFO_KIND, b""))
        if link.kind in _TUNNEL_ATTRIBUTES:
            data = netlink.attributes(info.get(_INFO_DATA, b""))
            told = {key: data[number] for key, number in _TUNNEL_ATTRIBUTES[link.kind].items() if number in data}
            local = netlink.address(told.get("local") or told.get("local6"))
            lower = names.get(netlink.number(told.get("link", b"")) or owners.get(local or "", 0))
            # Geneve's flag has no value.
            is_external = told.get("external", b"\0") != b"\0"
            port = int.from_bytes(told.get("port", b""), "big") or None
            vni = netlink.number(told.get("id", b"")) or None
            link.tunnel = tunnels[index] = Tunnel(port, lower, [], local, is_external, vni)
    if tunnels:
        for header, values in netlink.dump(netlink.ROUTE, _GET_NEIGHBOURS, bytes([_AF_BRIDGE]) + bytes(11)):
            tunnel = tunnels.get(netlink.number(header[4:8]))
            if tunnel and (peer := netlink.address(values.get(_NDA_DST))):
                tunnel.peers.append(peer)
                if any(mac := values.get(_NDA_LLADDR, b"")):
                    tunnel.peer_macs.setdefault(peer, []).append(mac.hex(":"))
