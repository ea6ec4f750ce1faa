"""report.html: one file that makes no request."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import jinja2
from markupsafe import Markup

from .._core import commands
from .._core.text import counted, some, without_host
from . import text
from .comparison import compare
from .machines import described
from .model import Problem, Report, kinds_first
from .registry import DOMAINS


@dataclass(frozen=True)
class NodeRow:
    nodes: list[str]
    problems: list[Problem]
    changes: list[str]
    """The first node's changes."""
    changes_vary: bool
    captions: tuple[str, ...]


def node_rows(report: Report) -> list[NodeRow]:
    problems: dict[str, list[Problem]] = {name: [] for name in report.nodes}
    for problem in report.problems:
        for name in problem.nodes:
            problems[name].append(problem)

    def captions(name: str) -> tuple[str, ...]:
        return tuple(facts.caption for facts in report.nodes[name].facts.values() if facts and facts.caption)

    def likeness(name: str) -> tuple[object, ...]:
        node = report.nodes[name]
        changes = tuple(without_host(change, name) for change in node.changes)
        return tuple(problems[name]), changes, captions(name), node.stage, tuple(node.evidence)

    rows = []
    for group in report.fleet().fold_nodes(report.nodes, likeness):
        first = group[0]
        changes = report.nodes[first].changes
        vary = any(report.nodes[name].changes != changes for name in group)
        rows.append(NodeRow(group, problems[first], changes, vary, captions(first)))
    return rows


MOST_ROWS = 150
"""The most rows of each section but the list of nodes, which names them all."""

_TEMPLATES = Path(__file__).parent / "templates"


def _finalize(value: object) -> object:
    return text.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_code(words: str) -> Markup:
    """A fix has its commands in backticks."""
    pieces = commands.split(text.visible(words))
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))


def _ranges(names: Iterable[str], positions: Mapping[str, int]) -> str:
    """Nodes by position, as in "0-499,700", so that the page need not repeat their names."""
    numbers = sorted(positions[name] for name in names)
    runs = [[number for __, number in run] for __, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _sections(report: Report) -> list[tuple[str, str, object]]:
    """The sections that have something to show, each with its anchor, its heading and its content."""
    sections: list[tuple[str, str, object]] = [("since", "Since the baseline", compare(report))]
    sections.append(("problems", "Problems", True))
    sections.append(("plan", "Plan", report.plan))
    # What is about the nodes themselves comes before files that were rendered for others.
    for domain in sorted(DOMAINS, key=lambda domain: domain.renders):
        fleet = report.fleet(domain.role)
        for part in domain.sections:
            sections.append((part.anchor, part.heading or domain.title, part.build(fleet)))
    sections.append(("nodes", "Nodes", node_rows(report)))
    sections.append(("inputs", "Inputs", report.inputs))
    return [section for section in sections if section[2]]


def render(report: Report) -> str:
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    templates = {part.anchor: part.template.read_text(encoding="utf-8") for each in DOMAINS for part in each.sections}
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(_TEMPLATES), jinja2.DictLoader(templates)]),
        autoescape=True,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "some": some,
        "machines": described,
        "with_code": _with_code,
        "thousands": "{:,}".format,
        "ranges": partial(_ranges, positions={name: position for position, name in enumerate(report.nodes)}),
    }
    environment.globals |= {"report": report, "most_rows": MOST_ROWS}
    shown = sorted(kinds_first(report.problems)[:MOST_ROWS], key=lambda problem: problem.rank)
    return environment.get_template("page.html.j2").render(
        text=text,
        problem_numbers={problem: number for number, problem in enumerate(shown, 1)},
        sections=_sections(report),
        fleet=[(text.visible(name), node.status) for name, node in report.nodes.items()],
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
