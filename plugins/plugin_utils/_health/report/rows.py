"""The page's table of what runs on each kind of node."""

from __future__ import annotations

from dataclasses import dataclass

from ..._steps.fleet import Fleet
from .facts import HealthFacts


@dataclass(frozen=True)
class Row:
    nodes: list[str]
    facts: HealthFacts
    """The first node's."""
    fullest: int | None
    """The greatest share of a range that is leased, in percent."""


def build(fleet: Fleet[HealthFacts]) -> list[Row]:
    def likeness(name: str) -> tuple[object, ...]:
        facts = fleet.facts[name]
        return type(facts), facts.stage, facts.runtime, facts.runtime_state, facts.kubelet_state, facts.network

    rows = []
    for group in fleet.fold_nodes(fleet.facts, likeness):
        pools = (pool for name in group for pool in fleet.facts[name].addresses)
        fullest = max((100 * pool.leased // pool.size for pool in pools if pool.size > 0), default=None)
        rows.append(Row(group, fleet.facts[group[0]], fullest))
    return rows
