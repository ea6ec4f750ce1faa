"""The cni_plugins role."""

from __future__ import annotations

from pathlib import Path

from .._run.domain import Domain, Section
from . import codes, inspect, report, variables

CNI = Domain(
    role="cni_plugins",
    title="CNI plugins",
    variables=variables.VARIABLES,
    codes=codes,
    playbooks=("site", "audit", "rollback"),
    section=Section("plugins", Path(__file__).parent / "section.html.j2", report.build),
    examine_nodes=inspect.examine_nodes,
)
