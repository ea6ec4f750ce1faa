"""The one list of trials, and an attempt at one of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ....module_utils._facts.traffic.trials import Kind, Result, family_of
from ..._core.findings import Code, Symptom
from . import codes


@dataclass(frozen=True)
class TrialKind:
    code: Code
    step: str
    """Its column in the page's table of the path."""
    failure: str
    """What its failure means, as a clause about pods."""
    is_between_nodes: bool = False
    is_shared: bool = False
    """Its other end serves every node, so it may be the cluster that fails."""
    is_local: bool = False
    """Its packets pass through no other node."""
    is_optional: bool = False
    """A whole cluster may be meant to do without it."""
    is_plain: bool = False
    """It asks for no more than a connection. Any other trial says nothing where its plainer control fails too."""

    @property
    def symptom(self) -> Symptom:
        return next(iter(self.code.explains))


KINDS: dict[Kind, TrialKind] = {
    "own-pods": TrialKind(
        codes.OWN_PODS, "Own pods", "are not reached from their own node", is_local=True, is_plain=True
    ),
    "other-nodes": TrialKind(
        codes.OTHER_NODES, "Other nodes", "do not get through", is_between_nodes=True, is_plain=True
    ),
    "full-size": TrialKind(codes.FULL_SIZE, "Full size", "lose full-size packets", is_between_nodes=True),
    "udp": TrialKind(codes.UDP, "Other nodes", "lose UDP packets", is_between_nodes=True, is_optional=True),
    "services": TrialKind(codes.SERVICES, "Services", "do not reach Services", is_shared=True, is_plain=True),
    "local-service": TrialKind(
        codes.LOCAL_SERVICE, "Services", "do not reach a Service whose backend is on their node", is_local=True
    ),
    "hairpin": TrialKind(codes.HAIRPIN, "Services", "do not reach themselves through their Service", is_local=True),
    "dns": TrialKind(codes.DNS, "DNS", "cannot resolve Services' names", is_shared=True, is_plain=True),
    "dns-tcp": TrialKind(
        codes.DNS_TCP, "DNS", "do not reach the cluster's DNS over TCP", is_shared=True, is_optional=True
    ),
    "egress": TrialKind(
        codes.EGRESS,
        "Outside",
        "do not reach a nameserver outside the cluster",
        is_shared=True,
        is_local=True,
        is_optional=True,
    ),
    "host-port": TrialKind(codes.HOST_PORT, "hostPorts", "do not answer at their hostPort", is_local=True),
    "remote-host-port": TrialKind(codes.REMOTE_HOST_PORT, "hostPorts", "answer only their own node at their hostPort"),
}


@dataclass(frozen=True)
class Attempt:
    kind: Kind
    source: str
    """The sending pod, as namespace/name. Empty for the node itself."""
    target: str
    """The pod or the Service that should answer, or what else lies at the address."""
    address: str
    port: int
    result: Result
    detail: str = ""
    """What went wrong, or why it was not tried."""
    peer: str = ""
    """The other node, for a trial between nodes."""
    may_be_policy: bool = False
    workloads: tuple[str, ...] = ()
    """Its two ends as a network policy sees them. An attempt with the same ends that passes is its control."""
    is_refused: bool = False

    @property
    def family(self) -> int:
        return family_of(self.address)

    @property
    def place(self) -> str:
        address = f"[{self.address}]" if self.family == 6 and self.port else self.address
        return f"{address}:{self.port}" if self.port else address

    def as_received(self, sender: str) -> Attempt:
        """This attempt at a peer's hostPort, as one of that peer's own. `sender` is the node that made it.

        A firewall at either end may close the port, so its control must come from the same sender.
        """
        return replace(self, peer="", may_be_policy=True, workloads=(sender, *self.workloads))

    def stored(self) -> dict[str, str]:
        stored = {"trial": self.kind, "from": self.source or "the node", "to": self.target, "address": self.place}
        optional = {"node": self.peer, "detail": self.detail}
        return stored | {"result": self.result} | {key: value for key, value in optional.items() if value}


def ring_steps(size: int) -> list[int]:
    """How far round a ring of nodes each one's peers are: two neighbours, and the node opposite.

    That tries every pair of up to seven nodes. Beyond that, the trials grow with the nodes and not with their pairs.
    """
    return [step for step in dict.fromkeys((1, 2, size // 2)) if 0 < step < size]


def untried_codes(attempts: Iterable[Attempt]) -> list[Code]:
    tried = {each.kind for each in attempts if each.result != "not-tried"}
    return [kind.code for name, kind in KINDS.items() if name not in tried]


def having(result: Result, attempts: Iterable[Attempt]) -> list[Attempt]:
    return [each for each in attempts if each.result == result]
