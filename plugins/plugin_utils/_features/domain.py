"""The node_features role."""

from __future__ import annotations

from pathlib import Path

from .._steps.domain import Domain, Section
from . import codes, variables
from .report import workload_matrix
from .steps import overall
from .steps.examine import WANTED, examine

FEATURES = Domain(
    role="node_features",
    title="Node features",
    variables=variables.VARIABLES,
    codes=(codes,),
    playbooks=("site", "audit"),
    steps={"node_features_info": examine},
    section=Section("workloads", Path(__file__).parent / "report/section.html.j2", workload_matrix.build, "Workloads"),
    survey=WANTED,
    check_manifests=lambda host: overall.check_manifests(host).fleet_findings,
    check_fleet=overall.check_fleet,
)
