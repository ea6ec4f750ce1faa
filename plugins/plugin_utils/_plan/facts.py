"""What a plan would put on new nodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._steps.facts import Facts
from .first_boot.script import Asset


@dataclass(frozen=True)
class PlanFacts(Facts):
    provider: str | None
    plugins: dict[str, list[str]] = field(default_factory=dict)
    """With the reasons for each."""
    whole_archive: bool | None = None
    bin_dir: str | None = None
    assets: list[Asset] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    is_about_cni: bool = field(default=True, repr=False)
    """False where the inputs are only about Bottlerocket, or about workloads."""

    def stored(self) -> dict[str, Any]:
        """Format 1 leaves out what describes a script, where there is none."""
        absent = () if self.assets else ("whole_archive", "bin_dir")
        return {key: value for key, value in super().stored().items() if key not in absent}
