"""A node's health, as node_health_info tells of it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from ..._steps.facts import Facts
from ..._steps.fleet import Stage


@dataclass(frozen=True)
class Addresses:
    ranges: list[str]
    size: int
    leased: int


@dataclass(frozen=True)
class Span:
    """Addresses that a node gives out, as numbers."""

    version: int
    first: int
    last: int
    subnet: str


@dataclass(frozen=True)
class HealthFacts(Facts):
    stage: Stage
    runtime: str | None
    runtime_state: str | None
    """`up` or `down`; None where it was not asked."""
    kubelet_state: str | None
    network: str | None
    """The file of the one that pods get."""
    pods: int | None
    addresses: list[Addresses]
    cluster: str | None = field(default=None, repr=False)
    spans: tuple[Span, ...] = field(default=(), repr=False)
    has_own_cidr: bool = field(default=False, repr=False)
    """Its addresses are those of its Node."""
    hands_on_ports: bool | None = field(default=None, repr=False)

    @property
    def maps_host_ports(self) -> bool | None:
        return self.hands_on_ports

    @property
    def evidence(self) -> Collection[str]:
        asked = {"runtime": self.runtime_state, "kubelet": self.kubelet_state}
        return ["files", *(name for name, state in asked.items() if state)]


@dataclass(frozen=True)
class NodeHealth(HealthFacts):
    """Of a Node that only the live cluster tells of."""

    @property
    def evidence(self) -> Collection[str]:
        return ("cluster",)
