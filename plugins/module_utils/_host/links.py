"""The node's own links, addresses and main routes."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from .._node.launch import is_the_nodes_own
from .._node.root import Root, shown
from .kernel import kernel_text

_LINKS = "/sys/class/net"
_IS_UP = 0x1
_GET_ADDRESSES, _DUMP, _NEW_ADDRESS, _IFA_ADDRESS, _IFA_LOCAL = 22, 0x301, 20, 1, 2
_HEAD = struct.Struct("IHHII")


@dataclass
class Link:
    is_up: bool
    is_bridge: bool
    master: str | None
    addresses: list[str]
    forwards: bool
    """IPv4 that arrives on it."""


@dataclass
class Route:
    destination: str
    link: str | None
    """None for a route that drops its packets."""
    metric: int


def links(root: Root) -> dict[str, Link] | None:
    if not (is_the_nodes_own(root, "/sys") and root.exists(_LINKS)):
        return None
    addresses = list(_addresses()) if root.is_live else []
    found = {}
    for name in root.listdir(_LINKS):
        # A pod's link may go while we look at it.
        with contextlib.suppress(OSError, ValueError):
            directory = root.real(f"{_LINKS}/{name}")
            if os.path.isdir(directory):
                index, master = int(_text(f"{directory}/ifindex") or 0), f"{directory}/master"
                found[shown(name)] = Link(
                    is_up=bool(int(_text(f"{directory}/flags") or "1", 16) & _IS_UP),
                    is_bridge=os.path.exists(f"{directory}/bridge"),
                    master=shown(os.path.basename(os.readlink(master))) if os.path.islink(master) else None,
                    addresses=[address for owner, address in addresses if owner == index],
                    forwards=kernel_text(root, f"/proc/sys/net/ipv4/conf/{name}/forwarding") != "0",
                )
    return found


def _text(path: str) -> str | None:
    with contextlib.suppress(FileNotFoundError), open(path) as file:
        return file.read()
    return None


def _addresses() -> Iterator[tuple[int, str]]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(_HEAD.pack(_HEAD.size + 8, _GET_ADDRESSES, _DUMP, 0, 0) + bytes(8))
        while data := kernel.recv(1 << 16):
            while data:
                size, kind, *_rest = _HEAD.unpack_from(data)
                if kind != _NEW_ADDRESS:
                    return
                yield _address(data[_HEAD.size : size])
                data = data[size + -size % 4 :]


def _address(body: bytes) -> tuple[int, str]:
    _family, prefix, _flags, _scope, index = struct.unpack_from("BBBBI", body)
    attributes, rest = {}, body[8:]
    while rest:
        size, kind = struct.unpack_from("HH", rest)
        attributes[kind], rest = rest[4:size], rest[size + -size % 4 :]
    return index, f"{ipaddress.ip_address(attributes.get(_IFA_LOCAL) or attributes[_IFA_ADDRESS])}/{prefix}"


def routes(root: Root) -> list[Route] | None:
    """For IPv4. Of routes with one destination, the kernel takes the first."""
    table = kernel_text(root, "/proc/net/route")
    with contextlib.suppress(ValueError, IndexError):
        return None if table is None else [_route(line.split()) for line in table.splitlines()[1:]]
    return None


def _route(row: list[str]) -> Route:
    address, mask = (socket.inet_ntoa(struct.pack("I", int(row[column], 16))) for column in (1, 7))
    return Route(str(ipaddress.ip_network(f"{address}/{mask}")), None if row[0] == "*" else row[0], int(row[6]))
