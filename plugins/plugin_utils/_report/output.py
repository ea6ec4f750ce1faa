"""Writing the report's files."""

from __future__ import annotations

from pathlib import Path

from .._core import files
from . import document, junit, page
from .model import Report

_RENDERERS = {"report.html": page.render, "report.xml": junit.render, "report.json": document.render}


def write(report: Report, directory: Path) -> None:
    """Each file appears whole, and report.json last."""
    contents = {name: render(report).encode() for name, render in _RENDERERS.items()}
    for name, content in contents.items():
        files.write(directory / name, content)
