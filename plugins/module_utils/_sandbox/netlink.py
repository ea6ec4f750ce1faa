"""Links, addresses and routes in the current network namespace, for nodes without the ip command."""

from __future__ import annotations

import os
import socket
import struct

_NEWLINK, _NEWADDR, _NEWROUTE = 16, 20, 24
_REQUEST_WITH_ACK, _CREATE = 0x5, 0x600
_IFLA_IFNAME, _IFLA_MTU, _IFLA_LINKINFO, _IFLA_NET_NS_FD = 3, 4, 18, 28
_IFLA_INFO_KIND, _IFLA_INFO_DATA, _VETH_INFO_PEER = 1, 2, 1
_IFA_LOCAL, _RTA_GATEWAY = 2, 5
_IFF_UP = 1
_TABLE_MAIN, _PROTOCOL_BOOT, _UNICAST = 254, 3, 1


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def _link(name: str, flags: int = 0) -> bytes:
    return struct.pack("BxHiII", 0, 0, 0, flags, flags) + _attribute(_IFLA_IFNAME, name.encode() + b"\0")


def _send(what: str, kind: int, body: bytes, flags: int = _CREATE) -> None:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHHII", 16 + len(body), kind, _REQUEST_WITH_ACK | flags, 0, 0) + body)
        (status,) = struct.unpack_from("i", kernel.recv(4096), 16)
    if status:
        raise OSError(-status, os.strerror(-status), what)


def add_veth(name: str, peer: str, peer_namespace: int) -> None:
    far_end = _link(peer) + _attribute(_IFLA_NET_NS_FD, struct.pack("I", peer_namespace))
    info = _attribute(_IFLA_INFO_KIND, b"veth") + _attribute(_IFLA_INFO_DATA, _attribute(_VETH_INFO_PEER, far_end))
    _send("add a veth pair", _NEWLINK, _link(name) + _attribute(_IFLA_LINKINFO, info))


def set_up(name: str) -> None:
    _send(f"set {name} up", _NEWLINK, _link(name, _IFF_UP), flags=0)


def set_mtu(name: str, mtu: int) -> None:
    _send(f"set the MTU of {name}", _NEWLINK, _link(name) + _attribute(_IFLA_MTU, struct.pack("I", mtu)), flags=0)


def add_address(name: str, address: str, prefix: int) -> None:
    header = struct.pack("BBBBI", socket.AF_INET, prefix, 0, 0, socket.if_nametoindex(name))
    _send("add an address", _NEWADDR, header + _attribute(_IFA_LOCAL, socket.inet_aton(address)))


def add_default_route(gateway: str) -> None:
    header = struct.pack("8BI", socket.AF_INET, 0, 0, 0, _TABLE_MAIN, _PROTOCOL_BOOT, 0, _UNICAST, 0)
    _send("add a route", _NEWROUTE, header + _attribute(_RTA_GATEWAY, socket.inet_aton(gateway)))
