"""What node_config keeps on a node."""

from __future__ import annotations

from dataclasses import dataclass

from .._run.facts import Facts, Fleet
from .node import ConfiguredNode, setting_name


@dataclass(frozen=True)
class ConfigFacts(Facts):
    modules: list[str]
    sysctls: list[str]
    kubelet_gates: dict[str, bool]
    runtime_dir: str | None
    restart_due: list[str]
    run_id: str | None
    changed_at: str | None
    """The run and the time of the change that a rollback would undo."""


def describe(node: ConfiguredNode) -> ConfigFacts:
    record = node.record
    return ConfigFacts(
        modules=node.noted("modules") or [],
        sysctls=list(map(setting_name, node.noted("sysctls") or ())),
        kubelet_gates=node.noted("gates") or {},
        runtime_dir=node.noted("bin_dir"),
        restart_due=list(record.due),
        run_id=record.runs.run_id if record.undo else None,
        changed_at=record.runs.changed_at if record.undo else None,
    )


def rows(fleet: Fleet[ConfigFacts]) -> list[tuple[list[str], ConfigFacts]]:
    """The page's rows: each group of like nodes, with the first one's facts."""

    def likeness(name: str) -> str:
        facts = fleet.facts[name]
        return repr((facts.modules, facts.sysctls, facts.kubelet_gates, facts.runtime_dir, facts.restart_due))

    return [(group, fleet.facts[group[0]]) for group in fleet.fold_nodes(fleet.facts, likeness)]
