"""The node_config role."""

from __future__ import annotations

from pathlib import Path

from .._run.domain import Domain, Section
from . import codes, report, variables

CONFIG = Domain(
    role="node_config",
    title="Configuration",
    variables=variables.VARIABLES,
    codes=codes,
    playbooks=("site", "audit", "rollback"),
    section=Section("configuration", Path(__file__).parent / "section.html.j2", report.rows),
)
