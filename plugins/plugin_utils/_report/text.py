"""Wording that the outputs share."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.codes import RUN_UNDONE
from .._core.findings import Finding
from .._core.text import counted, some
from .._core.variables import HOSTS
from .comparison import Comparison
from .model import Report
from .registry import roles_of

_MOST_RUNS = 5


def visible(text: str) -> str:
    """Spell out what a terminal would obey, XML would refuse, or a reader would miss."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def title(report: Report) -> str:
    return f"nodeready {report.run.playbook or 'report'}{' (dry run)' if report.run.dry_run else ''}"


def position(finding: Finding) -> str:
    """file:line, as editors and terminals link it."""
    return ":".join(map(str, filter(None, (finding.file, finding.line))))


def codes(findings: Iterable[Finding]) -> str:
    return some(list(dict.fromkeys(finding.code for finding in findings)))


def qualifiers(report: Report) -> list[str]:
    """What a headline must say beside the verdict, so that nobody takes that for the whole fleet's."""
    run, said = report.run, []
    if report.verdict == "undone":
        broken = report.node_counts["not-ready"]
        said.append(f"but {counted(broken, 'node')} {'is' if broken == 1 else 'are'} not ready")
    if report.not_examined:
        said.append(f"not examined: {', '.join(report.not_examined)}")
    elif report.verdict == "incomplete":
        said.append(f"for {codes(problem.finding for problem in report.problems if problem.finding.is_incomplete)}")
    if old := len({finding for _node, finding in report.excused}):
        said.append(f"leaving aside {counted(old, 'finding')} that the baseline has too")
    if run.hosts_left_out:
        total = counted(len(report.nodes) + len(run.hosts_left_out), "node")
        said.append(f"limited to {len(report.nodes):,} of {total} by {_limiter(report)}")
    if run.roles_left_out and not report.not_examined:
        kept = [role for role in roles_of(run.playbook) if role not in run.roles_left_out]
        said.append(f"limited to {', '.join(kept)} by tags")
    elif run.has_tags and not run.playbook:
        said.append("limited by tags")
    return said


def _limiter(report: Report) -> str:
    is_of_nodes = not (report.run.invocation.limit or any(node.has_host for node in report.nodes.values()))
    return HOSTS.name if is_of_nodes else "--limit"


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
        lines.append(f"No node failed. The run fails for what concerns the whole fleet: {codes(report.blocking)}.")
    if run.dry_run:
        lines.append("Dry run: nothing was changed. A status is what the node would have after a real run.")
    if run.hosts_left_out:
        lines.append(f"Left out by {_limiter(report)}, so not examined: {some(run.hosts_left_out)}.")
    if rooted := [f"{name} in {root}" for name, node in report.nodes.items() for root in node.roots]:
        lines.append(f"Under nodeready_root, and not the machine itself: {some(rooted, 2)}.")
    if prepared := [name for name, node in report.nodes.items() if (node.status, node.stage) == ("ready", "prepared")]:
        lines.append(f"Only prepared, with no kubelet at work yet: {some(prepared)}.")
    distant = [name for name, node in report.nodes.items() if node.evidence in (["cluster"], ["kubelet", "cluster"])]
    if distant:
        lines.append(f"Seen only through the API server, which shows no fault until a pod meets it: {some(distant)}.")
    if run.purpose.undoes and report.nodes:
        lines += _undoing(report)
    if run.roles_left_out:
        lines.append(f"Left out by tags: {', '.join(run.roles_left_out)}. So no node is called ready.")
    return lines


def _undoing(report: Report) -> list[str]:
    done = {name: node for name, node in report.nodes.items() if node.facts and not node.blocking}
    idle = [name for name, node in done.items() if not node.changes]
    undone = [problem for problem in report.problems if problem.finding.code == RUN_UNDONE.name]
    lines = [f"{each.finding.message}, on {some(each.nodes)}." for each in undone[:_MOST_RUNS]]
    if len(undone) > _MOST_RUNS:
        lines.append(f"The report names {counted(len(undone) - _MOST_RUNS, 'more change')} of other runs.")
    if report.run.undoes and idle and len(idle) == len(report.nodes):
        lines.append(f"No node has a change of run {report.run.undoes} to undo.")
    elif idle:
        lines.append(f"There was nothing to undo on {counted(len(idle), 'node')}: {some(idle)}.")
    return lines
