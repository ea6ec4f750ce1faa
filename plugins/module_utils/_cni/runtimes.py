"""Find the container runtimes on a node."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from typing import Any

from .._node.root import Root

_PROGRAMS = ("containerd", "crio")
_BIN_DIRS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/opt/bin")


def installed(root: Root) -> dict[str, str]:
    """Each runtime's program, by name, where there is one."""
    paths = ((name, root.real(f"{directory}/{name}")) for directory in _BIN_DIRS[::-1] for name in _PROGRAMS)
    return {name: path for name, path in paths if os.path.isfile(path)}


def running(root: Root) -> list[dict[str, Any]]:
    """The node's own daemons, and not those inside its containers."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc") if root.is_live else ()):
        with contextlib.suppress(OSError):
            with open(f"/proc/{pid}/comm", "rb") as file:
                name = os.fsdecode(file.read()).strip()
            if name in _PROGRAMS and os.path.samefile(f"/proc/{pid}/root", "/"):
                with open(f"/proc/{pid}/cmdline", "rb") as file:
                    config = re.search(r"\0--?(?:c|config)[\0=](/[^\0]+)", os.fsdecode(file.read()))
                found.append({"name": name, "config": config and config[1], "program": f"/proc/{pid}/exe"})
    return found


def version_of(program: str) -> list[int] | None:
    try:
        output = subprocess.run([program, "--version"], capture_output=True, timeout=10, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb" v?(\d+)\.(\d+)\.(\d+)", output)
    return list(map(int, found.groups())) if found else None
