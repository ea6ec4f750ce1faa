"""The summary for the terminal, which fits a screen whatever the fleet's size."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .._core import commands
from .._core.text import counted, fold, some
from . import text
from .comparison import Comparison, compare
from .machines import described
from .model import Problem, Report, kinds_first
from .registry import DOMAINS

WIDTH = 100
HEIGHT = 40
_INDENT = "    "
_MOST_SINCE = 4
_MOST_DIFFERENCES = 3
_MOST_CHANGES = 5
_MOST_FILES = 3
_TONES = {
    "good": r"nodeready [^:]+: PASSED| +RESOLVED ",
    "warning": r"nodeready [^:]+: UNDONE|WARNING ",
    "bad": r"nodeready [^:]+: |ERROR ",
    "changed": r"(Changed|Would change):$",
}


def _wrapped(line: str, most: int | None = None, indent: str = _INDENT) -> list[str]:
    """Wrap a line only at spaces, so that no path or URL is cut."""
    wrapper = textwrap.TextWrapper(WIDTH, indent, _INDENT, break_long_words=False, break_on_hyphens=False)
    lines = wrapper.wrap(text.visible(line))
    return lines if most is None or len(lines) <= most else [*lines[: most - 1], f"{lines[most - 1]} [...]"]


def _command(command: str) -> str:
    """A command stands whole and alone on its line, so that it can be pasted."""
    return _INDENT * 2 + text.visible(command)


def _fix(problem: Problem) -> list[str]:
    label = f"Fix for {some(problem.nodes_of_fix)}" if problem.own_fixes else "Fix"
    lines = []
    for at, piece in enumerate(commands.split(f"{label}: {problem.finding.fix}")):
        lines += [_command(piece)] if at % 2 else _wrapped(re.sub(r"^[.,:;)]+(?!\S)|\($", "", piece).strip())
    if problem.own_fixes:
        lines += _wrapped("The other nodes need other commands, which are in the report.")
    return lines


def _headline(report: Report) -> str:
    headline = ", ".join([f"{text.title(report)}: {report.verdict.upper()}", *text.qualifiers(report)])
    if not report.nodes:
        return headline
    counts = ", ".join(f"{count:,} {status}" for status, count in report.node_counts.items() if count)
    return f"{headline}\n{counted(len(report.nodes), 'node')}: {counts}; {text.changes(report)}"


def _nodes(names: list[str]) -> str:
    """As many names as fit on a line."""
    lines = (f"Nodes: {some(names, most)}" for most in range(min(len(names), 12), 1, -1))
    return next((line for line in lines if len(_INDENT + line) <= WIDTH), f"Nodes: {some(names, 1)}")


def _problem(problem: Problem, machines: str) -> list[str]:
    finding = problem.finding
    where = f" on {counted(len(problem.nodes), 'node')}" if problem.nodes else ""
    example = " (as on the first node)" if problem.varies else ""
    effects = list(dict.fromkeys(code for code, _subject in problem.consequences))
    return [
        "",
        f"{problem.label.upper()} {finding.code}{where}",
        *([_INDENT + text.visible(text.position(finding))] if finding.file else []),
        *_wrapped(finding.message + example, 4),
        *(_wrapped(_nodes(problem.nodes), 2) if problem.nodes else []),
        *(_wrapped(f"Machines: {machines}", 2) if machines else []),
        *(_wrapped(f"This also causes: {some(effects)}", 1) if effects else []),
        *(line for each in finding.differences[:_MOST_DIFFERENCES] for line in _wrapped(f"Differs: {each}", 2)),
        *_fix(problem),
    ]


def _since(comparison: Comparison) -> list[str]:
    lines = ["", *_wrapped(text.since(comparison), 2, indent="")]
    if comparison.baseline.finished is None:
        return lines
    for word, problems in (("NEW", comparison.new_problems), ("RESOLVED", comparison.resolved_problems)):
        for problem in kinds_first(problems)[:_MOST_SINCE]:
            finding = problem.finding
            where = f"in {text.position(finding)}" if finding.file else f"on {some(problem.nodes) or 'the fleet'}"
            lines += _wrapped(f"{word} {problem.label} {finding.code} {where}: {finding.subject}", 1)
        if len(problems) > _MOST_SINCE:
            lines.append(f"{_INDENT}{word}: {len(problems) - _MOST_SINCE:,} more in the report")
    return lines


def _needs_attention(problem: Problem) -> bool:
    return problem.blocking or not (problem.is_excused or problem.label in ("info", "accepted"))


def _by_directory(changes: list[str]) -> Iterator[str]:
    """A node's changes, with one line for the same change to many files of a directory."""
    for alike in fold(changes, lambda change: re.sub(r"(?<=/)[^/ ]+$", "", change)):
        found = re.fullmatch(r"(.*?) (/.*)/[^/ ]+", alike[0])
        if found and len(alike) > _MOST_FILES:
            yield f"{found[1]} {len(alike):,} files in {found[2]}"
        else:
            yield from alike


def _changes(report: Report) -> list[str]:
    nodes_by_change: dict[str, list[str]] = {}
    for name, node in report.nodes.items():
        for change in dict.fromkeys(_by_directory(node.changes)):
            nodes_by_change.setdefault(change, []).append(name)
    if not nodes_by_change:
        return []
    lines = ["Would change:" if report.run.dry_run else "Changed:"]
    commonest_first = sorted(nodes_by_change.items(), key=lambda item: -len(item[1]))
    for change, nodes in commonest_first[:_MOST_CHANGES]:
        lines += _wrapped(f"{change}, on {some(nodes, 2)}", 2)
    if more := len(commonest_first[_MOST_CHANGES:]):
        lines.append(f"{_INDENT}and {more:,} more in the report")
    return lines


def _ending(report: Report) -> list[str]:
    """What the run did."""
    lines = _changes(report)
    for domain in DOMAINS:
        for section in domain.sections:
            lines += map(text.visible, section.last_lines(report.fleet(domain.role)))
    if report.run.undo_command:
        lines += ["To undo this run's changes on the nodes:", text.visible(_INDENT + report.run.undo_command)]
    return lines


def tone(line: str) -> str | None:
    """Which colour a line of the summary has, if any."""
    return next((name for name, start in _TONES.items() if re.match(start, line)), None)


def render(report: Report, directory: Path | None) -> str:
    lines = _headline(report).splitlines()
    for caveat in text.caveats(report):
        lines += _wrapped(caveat, 4, indent="")
    if report.hiding:
        said = f"{text.codes(report.hiding)} is not new, but kept a check from running, so it still fails the run."
        lines += _wrapped(said, 4, indent="")
    if comparison := compare(report):
        lines += _since(comparison)

    withheld, ending = report.run.invocation.withheld, _ending(report)
    room_for_the_end = 4 + len(ending) + bool(withheld)
    unshown = Counter(problem.label for problem in report.problems)
    unnamed = dict.fromkeys(name for problem in report.problems if problem.blocking for name in problem.nodes)
    for number, problem in enumerate(kinds_first(filter(_needs_attention, report.problems))):
        block = _problem(problem, described(problem.nodes, report))
        if number and len(lines) + len(block) > HEIGHT - room_for_the_end:
            break
        lines += block
        unshown[problem.label] -= 1
        for name in problem.nodes:
            unnamed.pop(name, None)

    lines.append("")
    if unshown.total():
        lines.append("More in the report: " + ", ".join(f"{count:,} {label}" for label, count in (+unshown).items()))
    if unnamed:
        lines += _wrapped(f"Also failing: {some(list(unnamed))}", 1, indent="")
    lines += ending
    if withheld and any(line.lstrip().startswith("ansible-playbook ") for line in lines):
        lines.append(text.visible(f"These commands show no value that may be a secret: {', '.join(withheld)}."))
    if directory is None:
        lines.append("No report could be written.")
    else:
        lines.append(text.visible(f"Report: {directory / 'report.html'} (also report.json, report.xml)"))
    return "\n".join(lines)
