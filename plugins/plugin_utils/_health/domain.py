"""The node_health role."""

from __future__ import annotations

from pathlib import Path

from .._run.domain import Domain, Section
from . import codes, report, variables
from .addresses import check_fleet
from .examine import check_manifests, wanted
from .from_cluster import examine_nodes
from .traffic import revise

HEALTH = Domain(
    role="node_health",
    title="Health",
    variables=variables.VARIABLES,
    codes=codes,
    playbooks=("site", "audit"),
    section=Section("health", Path(__file__).parent / "section.html.j2", report.path_rows),
    survey=wanted,
    check_manifests=check_manifests,
    check_fleet=check_fleet,
    revise=revise,
    examine_nodes=examine_nodes,
)
