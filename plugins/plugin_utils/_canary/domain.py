"""The canary role."""

from __future__ import annotations

from pathlib import Path

from .._run.domain import Domain, Section
from . import codes, report, variables

CANARY = Domain(
    role="canary",
    title="Canaries",
    variables=variables.VARIABLES,
    codes=codes,
    # site is complete without it, and runs it only under nodeready_canary.
    playbooks=("canary",),
    section=Section("canaries", Path(__file__).parent / "section.html.j2", report.build, last_lines=report.last_lines),
)
