"""A pretend pod on a pretend node: two new network namespaces, with no link to the real ones."""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterator

from . import netlink, syscalls
from .protocol import GATEWAY, MASTER, POD_ADDRESS, PREFIX
from .results import Address

INTERFACE = "eth0"
HOST_PORT, POD_PORT = 8080, 80
_NODE_END = "veth0"
_LARGEST_MTU = 65535
_CONNECT_SECONDS = 4  # Enough for two lost SYNs, while a new link comes up.


def _new_network() -> int:
    syscalls.unshare(syscalls.NEWNET)
    # Duplicate address detection would hold each IPv6 address back for a second or two.
    with contextlib.suppress(OSError), open("/proc/sys/net/ipv6/conf/default/accept_dad", "w") as setting:
        setting.write("0")
    return os.open("/proc/self/ns/net", os.O_RDONLY)


class Pod:
    """Making one moves this process to the pretend node."""

    def __init__(self) -> None:
        self._pod = _new_network()
        self._node = _new_network()
        self.netns = f"/proc/{os.getpid()}/fd/{self._pod}"
        netlink.set_up("lo")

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

    def add_master(self) -> None:
        netlink.add_veth(MASTER, _NODE_END, self._node)
        netlink.set_mtu(MASTER, _LARGEST_MTU)  # A link on top of it may ask for jumbo frames.
        netlink.set_up(MASTER)
        netlink.set_up(_NODE_END)

    def add_stand_in(self) -> list[dict[str, str]]:
        """Join the pod to the node as a provider's plugin would, and list the links as its result would."""
        netlink.add_veth(_NODE_END, INTERFACE, self._pod)
        netlink.add_address(_NODE_END, GATEWAY, PREFIX)
        netlink.set_up(_NODE_END)
        with self._inside():
            netlink.add_address(INTERFACE, POD_ADDRESS, PREFIX)
            netlink.set_up(INTERFACE)
            netlink.add_default_route(GATEWAY)
        return [{"name": _NODE_END}, {"name": INTERFACE, "sandbox": self.netns}]

    def require_link(self) -> None:
        with self._inside():
            socket.if_nametoindex(INTERFACE)

    def require_loopback(self) -> None:
        with self._inside(), socket.socket() as server, socket.socket() as client:
            _connect(server, client, "127.0.0.1", ("127.0.0.1", POD_PORT))

    def require_answer(self, address: Address, at: tuple[str, int]) -> None:
        """Raises OSError unless a connection from the node to `at` arrives at the pod's address."""
        with self._inside():
            server = socket.socket(address.family)  # A socket stays in the namespace that it was made in.
        with server, socket.socket(address.family) as client:
            _connect(server, client, address.pod, at)


def _connect(server: socket.socket, client: socket.socket, listen: str, at: tuple[str, int]) -> None:
    server.settimeout(_CONNECT_SECONDS)
    client.settimeout(_CONNECT_SECONDS)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((listen, POD_PORT))
    server.listen()
    client.connect(at)
    server.accept()[0].close()
