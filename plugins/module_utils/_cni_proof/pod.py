"""A pretend pod on a pretend node: two new network namespaces, with no link to the real ones."""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterator

from .._sandbox import netlink, syscalls
from .protocol import GATEWAY, MASTER, POD_ADDRESS, POD_PORT, PREFIX
from .results import Address

_NODE_END, _MASTERS_PEER = "veth0", "veth1"
_MASTERS_ADDRESS, _MASTERS_GATEWAY = "203.0.113.2", "203.0.113.1"
_ELSEWHERE = {socket.AF_INET: "203.0.113.254", socket.AF_INET6: "2001:db8:ffff::1"}
_LARGEST_MTU = 65535
_CONNECT_SECONDS = 4  # Enough for two lost SYNs, while a new link comes up.


def _set_for_new_links(name: str, value: str) -> None:
    with contextlib.suppress(OSError), open(f"/proc/sys/net/ipv6/conf/default/{name}", "w") as setting:
        setting.write(value)


def _new_network() -> int:
    syscalls.unshare(syscalls.NEWNET)
    # Duplicate address detection would hold each IPv6 address back for a second or two.
    _set_for_new_links("accept_dad", "0")
    return os.open("/proc/self/ns/net", os.O_RDONLY)


class Pod:
    """Making one moves this process to the pretend node."""

    def __init__(self, node_has_ipv6: bool) -> None:
        self._pod = _new_network()
        self._node = _new_network()
        self.netns = f"/proc/{os.getpid()}/fd/{self._pod}"
        netlink.set_up("lo")
        if not node_has_ipv6:
            _set_for_new_links("disable_ipv6", "1")

    def close(self) -> None:
        os.close(self._pod)
        os.close(self._node)

    @contextlib.contextmanager
    def _inside(self) -> Iterator[None]:
        syscalls.enter_network(self._pod)
        try:
            yield
        finally:
            syscalls.enter_network(self._node)

    def add_master(self, mtu: int | None) -> None:
        netlink.add_veth(MASTER, _MASTERS_PEER, self._node)
        netlink.set_mtu(MASTER, min(mtu or _LARGEST_MTU, _LARGEST_MTU))
        netlink.add_address(MASTER, _MASTERS_ADDRESS, 30)
        netlink.set_up(MASTER)
        netlink.set_up(_MASTERS_PEER)
        netlink.add_default_route(_MASTERS_GATEWAY)

    def add_stand_in(self, interface: str) -> list[dict[str, str]]:
        """Join the pod to the node as a provider's plugin would, and list the links as its result would."""
        netlink.add_veth(_NODE_END, interface, self._pod)
        netlink.add_address(_NODE_END, GATEWAY, PREFIX)
        netlink.set_up(_NODE_END)
        with self._inside():
            netlink.add_address(interface, POD_ADDRESS, PREFIX)
            netlink.set_up(interface)
            netlink.add_default_route(GATEWAY)
        return [{"name": _NODE_END}, {"name": interface, "sandbox": self.netns}]

    def require_link(self, interface: str) -> None:
        with self._inside():
            socket.if_nametoindex(interface)

    def require_loopback(self) -> None:
        with self._inside(), socket.socket() as server, socket.socket() as client:
            _connect(server, client, "127.0.0.1", ("127.0.0.1", POD_PORT))

    def require_answer(self, address: Address, at: tuple[str, int]) -> str:
        """The node's own address in a connection to `at`. Raises OSError unless that arrives at the pod's address."""
        with self._inside():
            server = socket.socket(address.family)  # A socket stays in the namespace that it was made in.
        with server, socket.socket(address.family) as client:
            _connect(server, client, address.pod, at)
            return str(client.getsockname()[0])

    def has_default_route(self, address: Address) -> bool:
        """Connecting a datagram socket looks the route up, and sends nothing."""
        with self._inside(), socket.socket(address.family, socket.SOCK_DGRAM) as sender:
            sender.bind((address.pod, 0))
            return sender.connect_ex((_ELSEWHERE[address.family], POD_PORT)) == 0


def _connect(server: socket.socket, client: socket.socket, listen: str, at: tuple[str, int]) -> None:
    server.settimeout(_CONNECT_SECONDS)
    client.settimeout(_CONNECT_SECONDS)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((listen, POD_PORT))
    server.listen()
    client.connect(at)
    server.accept()[0].close()
