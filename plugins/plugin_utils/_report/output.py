"""The report's files, and report.json among them, whose schema is docs/report.schema.json."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from .._core import files
from .._core.findings import CheckError, Finding
from . import junit, metrics, page
from .baseline import FORMAT
from .comparison import compare
from .model import NodeResult, Problem, Report


def _earlier(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""  # Prometheus could not read it either.


def write(report: Report, directory: Path) -> None:
    """Each file appears whole, and report.json last. If one cannot, none stays to pass for this run's."""
    renderers: dict[str, Callable[[Report], str]] = {
        "report.html": page.render,
        "report.xml": junit.render,
        "metrics.prom": partial(metrics.render, earlier=_earlier(directory / "metrics.prom")),
        "report.json": as_json,
    }
    try:
        contents = {name: render(report).encode() for name, render in renderers.items()}
        for name, content in contents.items():
            files.write(directory / name, content)
    except BaseException as failure:
        stale = [name for name in renderers if not _discard(directory / name)]
        if stale and isinstance(failure, CheckError):
            also = f"; an earlier run's {', '.join(stale)} could not be removed from there"
            raise CheckError(*(replace(each, message=each.message + also) for each in failure.findings)) from None
        raise


def _discard(path: Path) -> bool:
    """A file in a directory that we cannot change may still be emptied."""
    if os.path.isfile(path):
        try:
            path.unlink()
        except OSError:
            with suppress(OSError):
                os.truncate(path, 0)
    return not (os.path.isfile(path) and os.path.getsize(path))


def _cause(cause: Finding | None) -> dict[str, Any]:
    return {"cause": {"code": cause.code, "subject": cause.subject}} if cause else {}


def _problem(problem: Problem) -> dict[str, Any]:
    consequences = [finding.as_dict() for finding in problem.consequences.values()]
    return problem.finding.as_dict() | {
        "blocking": problem.blocking,
        "nodes": problem.nodes,
        "nodes_with_other_commands": list(problem.own_fixes),
        "consequences": consequences,
    }


def _node(name: str, node: NodeResult, report: Report) -> dict[str, Any]:
    return {
        "status": node.status,
        "ok": not report.failures(name),
        "changed": bool(node.changes),
        "changes": node.changes,
        "roots": node.roots,
        "stage": node.stage,
        "evidence": node.evidence,
        "machine": node.machine,
        "findings": [
            report.completed(finding, [name]).as_dict() | _cause(node.causes.get(finding)) for finding in node.findings
        ],
        "traffic": [attempt.stored() for facts in node.facts.values() if facts for attempt in facts.attempts],
        "settings": node.settings,
        **({"last_worked": asdict(node.last_worked)} if node.last_worked else {}),
        **{role: facts.stored() if facts else {} for role, facts in node.facts.items()},
    }


def as_json(report: Report) -> str:
    run, since = report.run, compare(report)
    document = {
        "format": FORMAT,
        "ok": report.ok,
        "verdict": report.verdict,
        "not_examined": report.not_examined,
        "playbook": run.playbook,
        "run_id": run.run_id,
        "finished": run.finished,
        "dry_run": run.dry_run,
        "left_out": {"hosts": run.hosts_left_out, "roles": run.roles_left_out},
        "since_baseline": since and since.stored(),
        "counts": report.node_counts,
        "findings": [report.completed(finding).as_dict() for finding in report.findings],
        "problems": list(map(_problem, report.problems)),
        "nodes": {name: _node(name, node, report) for name, node in report.nodes.items()},
        "workloads": [],
        **{key: value for facts in report.overall.values() for key, value in facts.stored().items()},
        "inputs": [each.stored() for each in report.inputs],
        "plan": report.plan and report.plan.stored(),
    }
    return json.dumps(document, indent=1) + "\n"
