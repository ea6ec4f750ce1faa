"""Wording that the outputs share."""

from __future__ import annotations

from .._core.codes import RUN_UNDONE
from .._steps.fleet import counted as counted
from .._steps.fleet import some as some
from .model import Report
from .nightly.comparison import Comparison

_MOST_RUNS = 5


def visible(text: str) -> str:
    """Spell out what a terminal would obey, XML would refuse, or a reader would miss."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def title(report: Report) -> str:
    return f"nodeready {report.run.playbook or 'report'}{' (dry run)' if report.run.dry_run else ''}"


def verdict(report: Report) -> str:
    return "failed" if not report.ok else "incomplete" if report.not_examined else "passed"


def not_examined(report: Report) -> str:
    return f"not examined: {', '.join(report.not_examined)}"


def changes(report: Report) -> str:
    return f"{report.changed_count:,} {'would change' if report.run.dry_run else 'changed'}"


def since(comparison: Comparison) -> str:
    baseline, new = comparison.baseline, len(comparison.new_problems)
    if baseline.finished is None:
        return f"There is no baseline at {baseline.path} yet, so every problem is new."
    counts = f"{counted(new, 'new problem')}, {len(comparison.resolved_problems):,} resolved"
    unexamined = f"; {counted(len(comparison.unexamined), 'earlier finding')} not looked for"
    return f"Since {baseline.finished}: {counts}{unexamined if comparison.unexamined else ''}."


def caveats(report: Report) -> list[str]:
    """What the verdict does not cover."""
    run = report.run
    lines = []
    if report.blocking and report.nodes and not any(node.blocking for node in report.nodes.values()):
        codes = some(list(dict.fromkeys(finding.code for finding in report.blocking)))
        lines.append(f"No node failed. The run fails for what concerns the whole fleet: {codes}.")
    if run.dry_run:
        lines.append("Dry run: nothing was changed. A status is what the node would have after a real run.")
    if run.hosts_left_out:
        lines.append(f"Left out by --limit, so not examined: {some(run.hosts_left_out)}.")
    if rooted := [f"{name} in {root}" for name, node in report.nodes.items() for root in node.roots]:
        lines.append(f"Under nodeready_root, and not the machine itself: {some(rooted, 2)}.")
    if prepared := [name for name, node in report.nodes.items() if (node.status, node.stage) == ("ready", "prepared")]:
        lines.append(f"Only prepared, with no kubelet at work yet: {some(prepared)}.")
    distant = [name for name, node in report.nodes.items() if node.evidence in (["cluster"], ["kubelet", "cluster"])]
    if distant:
        lines.append(f"Seen only through the API server, which shows no fault until a pod meets it: {some(distant)}.")
    if run.playbook == "rollback" and report.nodes:
        lines += _undoing(report)
    if run.roles_left_out:
        lines.append(f"Left out by tags: {', '.join(run.roles_left_out)}. So a node with no error is not-run.")
    return lines


def _undoing(report: Report) -> list[str]:
    done = {name: node for name, node in report.nodes.items() if node.facts and not node.blocking}
    idle = [name for name, node in done.items() if not node.changes]
    undone = [problem for problem in report.problems if problem.finding.code == RUN_UNDONE.name]
    lines = [f"{each.finding.message}, on {some(each.nodes)}." for each in undone[:_MOST_RUNS]]
    if len(undone) > _MOST_RUNS:
        lines.append(f"The report names {counted(len(undone) - _MOST_RUNS, 'more change')} of other runs.")
    if report.run.undoes and idle and len(idle) == len(report.nodes):
        lines.append(f"No node has a change of run {report.run.undoes} to undo. It is undone already, or mistyped.")
    elif idle:
        lines.append(f"There was nothing to undo on {counted(len(idle), 'node')}: {some(idle)}.")
    if any(node.status == "not-ready" for node in done.values()):
        lines.append("The verdict is about the undoing. A node's status says how it stands now.")
    return lines
