"""report.html: one file that makes no request."""

from __future__ import annotations

import base64
import hashlib
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from .. import text
from ..model import Report
from ..problems import kinds_first
from . import node_tables, plugin_matrix, workload_matrix
from .folding import ranges

MOST_ROWS = 150
"""In each section but the list of nodes, which names them all."""

_TEMPLATES = Path(__file__).parent / "templates"


def _finalize(value: object) -> object:
    return text.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def render(report: Report) -> str:
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": text.counted,
        "some": text.some,
        "thousands": "{:,}".format,
        "ranges": partial(ranges, positions={name: position for position, name in enumerate(report.nodes)}),
    }
    environment.globals |= {"report": report, "most_rows": MOST_ROWS}
    shown = sorted(kinds_first(report.problems)[:MOST_ROWS], key=lambda problem: problem.rank)
    return environment.get_template("page.html.j2").render(
        text=text,
        problem_numbers={problem: number for number, problem in enumerate(shown, 1)},
        node_rows=node_tables.node_rows(report),
        user_data_rows=node_tables.user_data_rows(report),
        plugins=plugin_matrix.build(report),
        workloads=workload_matrix.build(report),
        fleet=[(text.visible(name), node.status) for name, node in report.nodes.items()],
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
