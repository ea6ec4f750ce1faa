"""report.json, whose schema is docs/report.schema.json."""

from __future__ import annotations

import json
from typing import Any

from . import text
from .model import NodeResult, Report

FORMAT = 1


def _node(node: NodeResult) -> dict[str, Any]:
    return {
        "status": node.status,
        "ok": not node.blocking,
        "changed": bool(node.changes),
        "changes": node.changes,
        "roots": node.roots,
        "findings": [finding.as_dict() for finding in node.findings],
        **{role: facts.stored() if facts else {} for role, facts in node.facts.items()},
    }


def render(report: Report) -> str:
    run = report.run
    document = {
        "format": FORMAT,
        "ok": report.ok,
        "verdict": text.verdict(report),
        "not_examined": report.not_examined,
        "playbook": run.playbook,
        "finished": run.finished,
        "dry_run": run.dry_run,
        "left_out": {"hosts": run.hosts_left_out, "roles": run.roles_left_out},
        "counts": report.node_counts,
        "findings": [finding.as_dict() for finding in report.findings],
        "problems": [
            problem.finding.as_dict() | {"blocking": problem.blocking, "nodes": problem.nodes}
            for problem in report.problems
        ],
        "nodes": {name: _node(node) for name, node in report.nodes.items()},
        "workloads": [],
        **{key: value for facts in report.overall.values() for key, value in facts.stored().items()},
        "plan": report.plan and report.plan.stored(),
    }
    return json.dumps(document, indent=1) + "\n"
