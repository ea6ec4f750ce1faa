"""Ask one of the node's own programs."""

from __future__ import annotations

import os
import shutil
import subprocess

from .._node.launch import SYSTEM_PATH

_TIMEOUT_SECONDS = 10


def find(program: str) -> str | None:
    return shutil.which(program, path=f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}".rstrip(":"))


def output(program: str, *arguments: str) -> str | None:
    """None if it is absent, fails or hangs."""
    try:
        done = subprocess.run(
            [find(program) or program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")
