"""What came of a node's canary."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from ..._steps.facts import Facts


@dataclass(frozen=True)
class Try:
    """A connection between this node's canary and that of `node`."""

    node: str
    failure: str | None


@dataclass(frozen=True)
class CanaryFacts(Facts):
    node_name: str
    started: bool | None
    """None where it did not, for a cause that is not the node's."""
    outgoing: list[Try] = field(default_factory=list)
    incoming: list[Try] = field(default_factory=list)
    host_port: str | None = None
    """`answers`, `only on the node` or `silent`; None where none was tried."""
    rolled_back: bool = False
    """The other fields tell of the node as it was before that."""

    @property
    def evidence(self) -> Collection[str]:
        return () if self.started is None else ("canary",)
