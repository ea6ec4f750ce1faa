"""metrics.prom, in Prometheus's text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from .. import text
from ..model import Report
from .comparison import compare

Samples = Iterable[tuple[Mapping[str, str], float]]


def _label(value: str) -> str:
    return '"' + text.visible(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())


def _gauges(report: Report) -> Iterator[tuple[str, str, Samples]]:
    run, nodes = report.run, report.nodes
    yield (
        "passed",
        "1 if the run passed, and 0 if it failed or was incomplete.",
        [({}, text.verdict(report) == "passed")],
    )
    yield "dry_run", "1 if the run had --check.", [({}, run.dry_run)]
    yield "run_timestamp_seconds", "When the run finished.", [({}, _seconds(run.finished))]
    if run.started:
        took = _seconds(run.finished) - _seconds(run.started)
        yield "run_duration_seconds", "How long the run took, from its first role.", [({}, took)]
    yield "nodes", "Nodes by status.", [({"status": status}, count) for status, count in report.node_counts.items()]
    yield "nodes_changed", "Nodes that the run changed.", [({}, report.changed_count)]
    yield "nodes_left_out", "Hosts that --limit left out.", [({}, len(run.hosts_left_out))]
    yield "node_status", "1 for each node's status.", [({"node": n, "status": e.status}, 1) for n, e in nodes.items()]
    counts = report.problem_counts.items()
    yield "problems", "Distinct problems by severity.", [({"severity": label}, count) for label, count in counts]
    by_code = Counter((problem.finding.code, problem.label) for problem in report.problems)
    samples = [({"code": code, "severity": label}, count) for (code, label), count in sorted(by_code.items())]
    yield "problems_by_code", "Distinct problems by finding code.", samples
    if since := compare(report):
        yield "new_problems", "Problems that the baseline lacks.", [({}, len(since.new_problems))]
        yield "resolved_problems", "Problems of the baseline that are gone.", [({}, len(since.resolved_problems))]


def render(report: Report) -> str:
    lines = []
    for name, meaning, samples in _gauges(report):
        lines += [f"# HELP nodeready_{name} {meaning}", f"# TYPE nodeready_{name} gauge"]
        for own, value in samples:
            labels = {"playbook": report.run.playbook or "report", **own}
            listed = ",".join(f"{key}={_label(each)}" for key, each in labels.items())
            lines.append(f"nodeready_{name}{{{listed}}} {int(value)}")
    return "\n".join(lines) + "\n"
