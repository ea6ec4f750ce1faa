"""Read and change the kernel's network tables over netlink. This needs no program on the node."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
import struct
import sys
from collections.abc import Iterator

ROUTE, NETFILTER = 0, 12
_DUMP, _ACKNOWLEDGED, _CREATE = 0x301, 0x5, 0x600
_ERROR, _DONE = 2, 3
_MESSAGE, _ATTRIBUTE = struct.Struct("IHHII"), struct.Struct("HH")
_KIND_BITS = 0x3FFF
_SECONDS = 10
_GET_LINKS, _IFLA_IFNAME = 18, 3
_GET_ADDRESSES, _IFA_ADDRESS, _IFA_LOCAL = 22, 1, 2


def _records(data: bytes, head: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Messages and attributes both start with their size and their kind."""
    start = 0
    while start < len(data):
        size, kind = head.unpack_from(data, start)[:2] if start + head.size <= len(data) else (0, 0)
        if not head.size <= size <= len(data) - start:
            raise OSError(errno.EBADMSG, "the kernel sent a netlink record of an impossible size")
        yield kind, data[start + head.size : start + size]
        start += size + -size % 4


def attributes(data: bytes) -> dict[int, bytes]:
    return {kind & _KIND_BITS: value for kind, value in _records(data, _ATTRIBUTE)}


def attribute(kind: int, value: bytes) -> bytes:
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(value), kind) + value + bytes(-len(value) % 4)


def number(value: bytes) -> int:
    return int.from_bytes(value, sys.byteorder)


def text(value: bytes) -> str:
    return value.partition(b"\0")[0].decode(errors="backslashreplace")


def _request(protocol: int, kind: int, flags: int, body: bytes) -> list[bytes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol) as kernel:
        kernel.settimeout(_SECONDS)
        kernel.send(_MESSAGE.pack(_MESSAGE.size + len(body), kind, flags, 0, 0) + body)
        entries: list[bytes] = []
        while data := kernel.recv(1 << 20):
            for answer, entry in _records(data, _MESSAGE):
                if answer in (_ERROR, _DONE):
                    if code := -int.from_bytes(entry[:4], sys.byteorder, signed=True):
                        raise OSError(code, os.strerror(code))
                    return entries
                entries.append(entry)
    raise OSError(errno.EBADMSG, "the kernel's netlink answer has no end")


def dump(protocol: int, kind: int, header: bytes) -> Iterator[tuple[bytes, dict[int, bytes]]]:
    """The header and the attributes of each entry. An entry's header is as long as the request's."""
    for entry in _request(protocol, kind, _DUMP, header):
        yield entry[: len(header)], attributes(entry[len(header) :])


def ask(kind: int, header: bytes, values: dict[int, bytes]) -> dict[int, bytes]:
    """The attributes of the kernel's answer to one question about routing. Raises OSError with its refusal."""
    body = header + b"".join(attribute(*each) for each in values.items())
    return attributes(_request(ROUTE, kind, _ACKNOWLEDGED, body)[0][len(header) :])


def address(value: bytes | None) -> str | None:
    """None for an address that is absent or all zeros."""
    return str(ipaddress.ip_address(value)) if value and any(value) else None


def links() -> dict[int, tuple[str, dict[int, bytes]]]:
    """Each link's name and attributes, by its index."""
    entries = dump(ROUTE, _GET_LINKS, bytes(16))
    return {number(header[4:8]): (text(values[_IFLA_IFNAME]), values) for header, values in entries}


def addresses() -> dict[int, list[str]]:
    """Each link's IP addresses with their prefix lengths, by the link's index."""
    found: dict[int, list[str]] = {}
    for header, values in dump(ROUTE, _GET_ADDRESSES, bytes(8)):
        if header[0] in (socket.AF_INET, socket.AF_INET6):
            own = ipaddress.ip_address(values.get(_IFA_LOCAL) or values[_IFA_ADDRESS])
            found.setdefault(number(header[4:8]), []).append(f"{own}/{header[1]}")
    return found


def change(what: str, kind: int, body: bytes, flags: int = _CREATE) -> None:
    """Change a link, an address or a route. Raises OSError, with `what` as its file name."""
    try:
        _request(ROUTE, kind, _ACKNOWLEDGED | flags, body)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), what) from None
