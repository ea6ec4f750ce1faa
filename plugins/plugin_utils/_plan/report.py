"""What a plan would put on new nodes, and its text for the terminal."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._node.redaction import without_credentials
from .._report.inputs import Input
from .._report.text import visible
from .._run.facts import Facts
from .changes import Setting
from .install import Asset


@dataclass(frozen=True)
class PlanFacts(Facts):
    provider: str | None
    plugins: dict[str, list[str]] = field(default_factory=dict)
    """The reasons for each plugin, by its name."""
    whole_archive: bool | None = None
    bin_dir: str | None = None
    assets: list[Asset] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    network: list[Setting] = field(default_factory=list)
    is_about_cni: bool = field(default=True, repr=False)
    """False where the inputs are only about Bottlerocket, or about workloads."""

    def stored(self) -> dict[str, Any]:
        """Format 1 leaves out what describes a script, where there is none."""
        absent = () if self.assets else ("whole_archive", "bin_dir")
        return {key: value for key, value in super().stored().items() if key not in absent}


def render(plan: PlanFacts | None, inputs: Sequence[Input], host: str, dry_run: bool) -> str:
    """A few lines. The report lists the files that were read, the plugins, and the downloads with their digests."""
    lines = [] if host == "localhost" else [f"With the variables of {host}"]
    if inputs:
        lines.append(_read(inputs))
    if plan and (plan.provider or plan.is_about_cni):
        lines += [f"Provider: {plan.provider or 'not known'}", _files(plan, dry_run)]
    return "\n".join(visible(without_credentials(line)) for line in lines)


def _read(inputs: Sequence[Input]) -> str:
    counts = Counter(
        "checked" if each.taken else "unreadable" if each.status == "unreadable" else "other" for each in inputs
    )
    said = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("checked", "unreadable", "other") if counts[kind])
    return f"Sources: {said}. The report says what was taken from each."


def _files(plan: PlanFacts, dry_run: bool) -> str:
    if not plan.assets:
        return "This cluster needs no plugins from us, so there are no first-boot files."
    if plan.files:
        return f"First-boot files, which install the CNI plugins: {os.path.dirname(plan.files[0])}"
    return f"No first-boot files were written, since {'this is a dry run' if dry_run else 'there is an error'}."
