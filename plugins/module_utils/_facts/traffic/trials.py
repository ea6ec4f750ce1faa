"""A trial, a pod that takes part in one, and the questions that one puts to a nameserver."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "own-pods",
    "other-nodes",
    "full-size",
    "udp",
    "services",
    "local-service",
    "hairpin",
    "dns",
    "dns-tcp",
    "egress",
    "host-port",
    "remote-host-port",
]
Result = Literal["passed", "failed", "not-tried"]
_NO_SUCH_NAME, _ANSWER_SECONDS = "nodeready.invalid", 1
_MOST_DOMAINS = 32
"""The kubelet gives a pod no more."""


def is_address(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(text)) and "%" not in text
    return False


def family_of(address: str) -> int:
    return 6 if ":" in address else 4


@dataclass
class PodNetwork:
    name: str
    workload: str
    """A digest of its namespace and labels, by which a network policy selects it."""
    process: int
    namespace: int
    """The inode of its network namespace, which tells whether the process is still the pod's."""
    addresses: list[str]
    mtu: int
    ports: dict[str, list[int]] = field(default_factory=dict)
    """The TCP ports on which it listens, by address."""
    has_own_rules: bool = False
    """Its own network has firewall rules, as with a mesh's sidecar."""
    may_have_policy: bool = False

    def address_like(self, other: str) -> str | None:
        return next((each for each in self.addresses if family_of(each) == family_of(other)), None)


@dataclass
class Probe:
    protocol: Literal["tcp", "dns", "echo", "segment", "udp", "unassigned"]
    address: str
    port: int = 0
    """For TCP, 0 stands for a pod that listens nowhere. Its kernel's refusal is then the answer."""
    sender: PodNetwork | None = None
    """None stands for the node's own network."""
    size: int = 0
    """The most bytes of an echo or a segment, with its headers. 0 gives a small one."""
    query: str = ""
    """The name that must resolve. Without one, any DNS answer will do."""
    result: Result = "not-tried"
    detail: str = ""
    is_refused: bool = False


@dataclass
class Trial:
    kind: Kind
    target: str
    """The pod or the Service that should answer, or what else lies at the address."""
    probe: Probe
    control: Probe | None = None
    """It is sent only if the probe is slow to pass, and tells what a failure means."""
    receiver: PodNetwork | None = None
    peer: str = ""
    """The other node, on which the receiver runs."""


def to_pod(sender: PodNetwork | None, receiver: PodNetwork, address: str) -> Probe:
    return Probe("tcp", address, next(iter(receiver.ports.get(address, ())), 0), sender)


def question(token: bytes, name: str) -> bytes:
    """A query for a name's address. For the root it asks for no recursion, so that a server answers by itself."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b".") if label)
    return token + struct.pack("!5H", 0x100 if name else 0, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def wildcards(domains: Sequence[str], server: tuple[str, int]) -> dict[str, bool]:
    """Whether the server has an address for any name under each domain. One that gets no answer is left out."""
    first, found = int.from_bytes(os.urandom(1), "big") << 8, {}
    asked = {(first + at).to_bytes(2, "big"): domain for at, domain in enumerate(domains[:_MOST_DOMAINS])}
    family = socket.AF_INET6 if ":" in server[0] else socket.AF_INET
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as client:
        client.settimeout(_ANSWER_SECONDS)
        client.connect(server)
        for token, domain in asked.items():
            client.send(question(token, f"{_NO_SUCH_NAME}.{domain}"))
        for reply in (client.recv(512) for __ in asked):
            if reply[:2] in asked and len(reply) >= 8:
                found[asked[reply[:2]]] = not reply[3] & 0xF and any(reply[6:8])
    return found
