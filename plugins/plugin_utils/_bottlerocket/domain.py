"""The bottlerocket role."""

from __future__ import annotations

from pathlib import Path

from .._run.domain import Domain, Section
from . import check, codes, report, variables

BOTTLEROCKET = Domain(
    role="bottlerocket",
    title="Bottlerocket",
    variables=variables.VARIABLES,
    codes=codes,
    playbooks=("site", "audit"),
    section=Section(
        "bottlerocket", Path(__file__).parent / "section.html.j2", report.build, last_lines=report.directories
    ),
    check_manifests=lambda host: check.check_documents(host.manifests().documents(), host.inputs),
    takes=check.taken,
    read_boots=report.read_boots,
    renders=True,
)
