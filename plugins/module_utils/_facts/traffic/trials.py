"""A trial, and a pod that takes part in one."""

from __future__ import annotations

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
