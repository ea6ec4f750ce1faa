"""The section "Can I upgrade?", and its line in the terminal."""

from __future__ import annotations

from ..._steps.fleet import Fleet
from ..upgrade.facts import Upgrade
from .facts import KubeletFacts, WorkloadFacts

_SUMMARIES = {
    "blocked": "no, something blocks it",
    "unchecked": "not everything could be checked",
    "warnings": "nothing that we check blocks it, but see the warnings",
    "clear": "nothing that we check blocks it",
}


def build(fleet: Fleet[KubeletFacts]) -> Upgrade | None:
    return fleet.overall.upgrade if isinstance(fleet.overall, WorkloadFacts) else None


def last_lines(fleet: Fleet[KubeletFacts]) -> list[str]:
    upgrade = build(fleet)
    if upgrade is None:
        return []
    return [f"Upgrade to {' and '.join(upgrade.targets)}: {_SUMMARIES[upgrade.answer]}. Not checked: APIs, add-ons."]
