"""The page's table of who reached whom."""

from __future__ import annotations

from ..._steps.fleet import Fleet
from .facts import CanaryFacts


def build(fleet: Fleet[CanaryFacts]) -> list[tuple[str, CanaryFacts]]:
    """Worst first, since a large fleet's table is cut short."""

    def rank(row: tuple[str, CanaryFacts]) -> tuple[bool, int, bool, bool]:
        facts = row[1]
        failures = sum(each.failure is not None for each in (*facts.outgoing, *facts.incoming))
        return facts.started is not False, -failures, facts.host_port in ("answers", None), facts.started is not None

    return sorted(fleet.facts.items(), key=rank)
