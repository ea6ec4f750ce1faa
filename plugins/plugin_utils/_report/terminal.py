"""The summary before the recap, which fits a screen whatever the fleet's size."""

from __future__ import annotations

import textwrap
from collections import Counter
from pathlib import Path

from . import text
from .model import Report
from .problems import Problem

WIDTH = 100
HEIGHT = 40
_INDENT = "    "


def _wrapped(line: str, most: int, indent: str = _INDENT) -> list[str]:
    shown = text.visible(line)
    return textwrap.wrap(
        shown, WIDTH, initial_indent=indent, subsequent_indent=_INDENT, max_lines=most, break_on_hyphens=False
    )


def _headline(report: Report) -> str:
    headline = f"{text.title(report)}: {text.verdict(report).upper()}"
    if not report.nodes:
        return headline
    counts = ", ".join(f"{count:,} {status}" for status, count in report.node_counts.items() if count)
    return f"{headline}\n{text.counted(len(report.nodes), 'node')}: {counts}; {text.changes(report)}"


def _where(problem: Problem) -> str:
    if len(problem.nodes) > 3:
        return f"{text.counted(len(problem.nodes), 'node')}: {text.some(problem.nodes)}"
    return text.some(problem.nodes) or "the fleet"


def _problem(problem: Problem) -> list[str]:
    finding = problem.finding
    example = f"On {problem.nodes[0]}: " if problem.varies else ""
    return [
        "",
        *_wrapped(f"{problem.label.upper()} {finding.code} on {_where(problem)}", 2, indent=""),
        *_wrapped(example + finding.message, 4),
        *_wrapped(f"Fix: {finding.fix}", 3),
    ]


def _needs_attention(problem: Problem) -> bool:
    return problem.blocking or problem.label not in ("info", "accepted")


def _kinds_first(problems: list[Problem]) -> list[Problem]:
    """Within a severity, one of each code before any second, so that a flood of one kind hides no other."""
    seen: Counter[tuple[str, str]] = Counter()
    keyed = []
    for problem in problems:
        kind = problem.label, problem.finding.code
        keyed.append(((*problem.rank[:-1], seen[kind]), problem))
        seen[kind] += 1
    return [problem for _, problem in sorted(keyed, key=lambda pair: pair[0])]


def render(report: Report, directory: Path | None) -> str:
    lines = _headline(report).splitlines()
    for caveat in text.caveats(report):
        lines += _wrapped(caveat, 2, indent="")

    room_for_the_end = 4
    unshown = Counter(problem.label for problem in report.problems)
    for problem in _kinds_first(list(filter(_needs_attention, report.problems))):
        block = _problem(problem)
        if len(lines) + len(block) > HEIGHT - room_for_the_end:
            break
        lines += block
        unshown[problem.label] -= 1

    lines.append("")
    if unshown.total():
        lines.append("More in the report: " + ", ".join(f"{count:,} {label}" for label, count in (+unshown).items()))
    if directory is None:
        lines.append("No report could be written.")
    else:
        lines.append(text.visible(f"Report: {directory / 'report.html'} (also report.json, report.xml)"))
    return "\n".join(lines)
