"""The node's routes and routing rules, and where the kernel says that those rules send a packet."""

from __future__ import annotations

import errno
import ipaddress
import socket
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._node import netlink
from ..._node.root import Root, shown
from .kernel import kernel_text

MAIN, LOCAL = 254, 255
TABLE_NAMES = {253: "default", MAIN: "main", LOCAL: "local"}
_VERSIONS: dict[int, int] = {socket.AF_INET: 4, socket.AF_INET6: 6}
_ANY = {4: "0.0.0.0", 6: "::"}
_GET_ROUTES, _GET_RULES = 26, 34
_HEADER = struct.Struct("8BI")
"""For a route and a rule alike: family, two prefix lengths, TOS, table, protocol, scope, type and flags."""
_DESTINATION, _SOURCE, _IN, _OUT, _GATEWAY, _PRIORITY, _MULTIPATH, _MARK, _TABLE = 1, 2, 3, 4, 5, 6, 9, 10, 15
_GOTO, _SUPPRESSED_PREFIX, _MARK_MASK, _OUT_NAME = 4, 14, 16, 17
_OTHER_SELECTORS = {20: "uidrange", 22: "ipproto", 23: "sport", 24: "dport"}
_UNICAST, _DROPS = 1, {6: "blackhole", 7: "unreachable", 8: "prohibit"}
_IS_INVERTED, _IS_REJECTED, _IS_CLONED, _TELL_THE_TABLE = 0x2, 0x200, 0x200, 0x1000
_REFUSALS = (errno.EINVAL, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EACCES)
_STEP = -1 if sys.byteorder == "little" else 1


@dataclass
class Route:
    destination: str
    link: str | None
    """None for a route that drops its packets."""
    metric: int
    gateway: str | None = None
    drops_as: str = "blackhole"
    protocol: int = 0
    """The number of what made the route, as in /etc/iproute2/rt_protos."""


@dataclass
class RoutingRule:
    family: int
    priority: int
    text: str
    """Much as `ip rule` prints it, without the priority."""
    table: int | None = None
    """None for a rule that drops its packets or jumps."""
    source: str | None = None
    destination: str | None = None


@dataclass
class Detour:
    """A rule keeps packets from a route of the main table."""

    route: str
    address: str
    """The address within that route about which the kernel was asked."""
    source: str | None
    """The pod whose packets take the detour, unless the node's own do too."""
    link: str | None
    """None where they are dropped."""
    table: int | None


def _link_names() -> dict[int, str]:
    return {index: shown(name) for index, name in socket.if_nameindex()}


def _prefix(version: int, address: bytes | None, length: int) -> str:
    return f"{netlink.address(address) or _ANY[version]}/{length}"


def routes(root: Root) -> list[Route] | None:
    """The main table. Of routes with one destination and metric, the kernel takes the first."""
    if root.is_live:
        return list(_from_netlink(_link_names()))
    table = kernel_text(root, "/proc/net/route")
    return None if table is None else [_from_proc(line.split("\t")) for line in table.split("\n")[1:]]


def _from_proc(row: list[str]) -> Route:
    address, gateway, mask = (ipaddress.IPv4Address(int(row[at], 16).to_bytes(4, "big")[::_STEP]) for at in (1, 2, 7))
    destination, link = str(ipaddress.ip_network(f"{address}/{mask}")), None if row[0] == "*" else row[0]
    drops_as = "unreachable" if int(row[3], 16) & _IS_REJECTED else "blackhole"
    return Route(destination, link, int(row[6]), netlink.address(gateway.packed), drops_as)


def _from_netlink(names: Mapping[int, str]) -> Iterator[Route]:
    for header, values in netlink.dump(netlink.ROUTE, _GET_ROUTES, bytes(_HEADER.size)):
        family, length, __, __, table, protocol, __, kind, flags = _HEADER.unpack(header)
        if family not in _VERSIONS or table != MAIN or flags & _IS_CLONED or kind not in (_UNICAST, *_DROPS):
            continue
        if hops := values.get(_MULTIPATH):
            values |= {_OUT: hops[4:8], **netlink.attributes(hops[8 : netlink.number(hops[:2])])}
        index = netlink.number(values.get(_OUT, b""))
        yield Route(
            _prefix(_VERSIONS[family], values.get(_DESTINATION), length),
            names.get(index, f"if{index}") if kind == _UNICAST else None,
            netlink.number(values.get(_PRIORITY, b"")),
            netlink.address(values.get(_GATEWAY)),
            _DROPS.get(kind, "blackhole"),
            protocol,
        )


def rules() -> list[RoutingRule]:
    try:
        entries = list(netlink.dump(netlink.ROUTE, _GET_RULES, bytes(_HEADER.size)))
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:  # The kernel has no policy routing.
            return []
        raise
    return [_rule(header, values) for header, values in entries if header[0] in _VERSIONS]


def _rule(header: bytes, values: Mapping[int, bytes]) -> RoutingRule:
    family, to_length, from_length, __, __, __, __, action, flags = _HEADER.unpack(header)
    version, numbers = _VERSIONS[family], {kind: netlink.number(value) for kind, value in values.items()}
    source = _prefix(version, values.get(_SOURCE), from_length) if from_length else None
    destination = _prefix(version, values.get(_DESTINATION), to_length) if to_length else None
    table = numbers.get(_TABLE) if action == _UNICAST else None
    words = [*(["not"] if flags & _IS_INVERTED else ()), f"from {source or 'all'}"]
    words += [f"to {destination}"] if destination else []
    words += [f"fwmark {numbers.get(_MARK, 0):#x}/{numbers[_MARK_MASK]:#x}"] if _MARK_MASK in values else []
    words += (f"{key} {netlink.text(values[at])}" for at, key in ((_IN, "iif"), (_OUT_NAME, "oif")) if at in values)
    words += (key for at, key in _OTHER_SELECTORS.items() if at in values)
    jump = f"goto {numbers[_GOTO]}" if _GOTO in values else "nop"
    words.append(f"lookup {TABLE_NAMES.get(table, table)}" if table else _DROPS.get(action, jump))
    if (suppressed := numbers.get(_SUPPRESSED_PREFIX, 0xFFFFFFFF)) != 0xFFFFFFFF:
        words.append(f"suppress_prefixlength {suppressed}")
    return RoutingRule(version, numbers.get(_PRIORITY, 0), " ".join(words), table, source, destination)


def detours(main: Sequence[Route], listed: Sequence[RoutingRule], pods: Sequence[str]) -> Iterator[Detour]:
    """Ask the kernel about one address of each route, for the node's own packets and for those of one pod."""
    indexes = {name: index for index, name in _link_names().items()}
    names = {index: name for name, index in indexes.items()}
    for version in {rule.family for rule in listed if rule.table not in TABLE_NAMES}:
        senders: dict[str | None, int] = {None: 0}
        if pod := next((each for each in pods if ipaddress.ip_address(each).version == version), None):
            senders |= {pod: arrival} if (arrival := _look_up(pod)[0]) else {}
        for route in main:
            network = ipaddress.ip_network(route.destination)
            if not route.link or network.version != version or network.is_link_local:
                continue
            # The first addresses of a range are the node's own, and those of the default route are reserved.
            address = str(network[network.num_addresses // 4 * 3 if version == 4 else network.num_addresses // 8])
            for source, arrival in senders.items():
                index, table = _look_up(address, source, arrival) if source != address else (0, LOCAL)
                if table not in (MAIN, LOCAL) and index != indexes.get(route.link):
                    yield Detour(route.destination, address, source, names.get(index), table)
                    break


def _look_up(address: str, source: str | None = None, arrival: int = 0) -> tuple[int, int | None]:
    """The link's index and the table that the kernel chooses. They are 0 and None for a packet that it drops."""
    values = {_DESTINATION: ipaddress.ip_address(address).packed}
    if source:
        values |= {_SOURCE: ipaddress.ip_address(source).packed, _IN: struct.pack("I", arrival)}
    bits = 8 * len(values[_DESTINATION])
    family = socket.AF_INET if bits == 32 else socket.AF_INET6
    header = _HEADER.pack(family, bits, bits if source else 0, 0, 0, 0, 0, 0, _TELL_THE_TABLE)
    try:
        answer = netlink.ask(_GET_ROUTES, header, values)
    except OSError as error:
        if error.errno not in _REFUSALS:
            raise
        return 0, None
    return netlink.number(answer.get(_OUT, b"")), netlink.number(answer[_TABLE])
