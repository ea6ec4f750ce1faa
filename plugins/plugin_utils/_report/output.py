"""Writing the report's files."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._core import files
from .._core.findings import Refusal
from . import document, junit
from .html import page
from .model import Report
from .nightly import metrics

_RENDERERS = {
    "report.html": page.render,
    "report.xml": junit.render,
    "metrics.prom": metrics.render,
    "report.json": document.render,
}


def write(report: Report, directory: Path) -> None:
    """Each file appears whole, and report.json last. If one cannot, none stays to pass for this run's."""
    try:
        contents = {name: render(report).encode() for name, render in _RENDERERS.items()}
        for name, content in contents.items():
            files.write(directory / name, content)
    except BaseException as failure:
        stale = [name for name in _RENDERERS if not _discard(directory / name)]
        if stale and isinstance(failure, Refusal):
            also = f"; an earlier run's {', '.join(stale)} could not be removed from there"
            raise Refusal(*(replace(each, message=each.message + also) for each in failure.findings)) from None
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
