"""What a running systemd says of units."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from . import commands


@dataclass
class Unit:
    name: str
    state: str
    """ActiveState, or `masked`, or `restarting` for one that waits to be started again."""
    restarts: int

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "restarting")


def properties(unit: str, *names: str) -> dict[str, str]:
    """Empty without a running systemd."""
    wanted = f"--property={','.join(names)}"
    told = commands.output("systemctl", "show", wanted, unit) if os.path.isdir("/run/systemd/system") else None
    return dict(re.findall(r"(?m)^(\w+)=(.*)", told or ""))


def units(names: Collection[str]) -> dict[str, Unit]:
    """Those that exist."""
    wanted = "--property=Id,LoadState,ActiveState,SubState,NRestarts"
    told = commands.output("systemctl", "show", wanted, *names) if os.path.isdir("/run/systemd/system") else None
    blocks = (dict(re.findall(r"(?m)^(\w+)=(.*)", block)) for block in (told or "").split("\n\n"))
    return {block["Id"]: _unit(block) for block in blocks if block.get("LoadState", "not-found") != "not-found"}


def _unit(block: dict[str, str]) -> Unit:
    state = "restarting" if block["SubState"].startswith("auto-restart") else block["ActiveState"]
    if block["LoadState"] == "masked" and state != "active":
        state = "masked"
    return Unit(block["Id"], state, int(block.get("NRestarts") or 0))
