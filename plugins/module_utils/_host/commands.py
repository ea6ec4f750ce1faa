"""Ask one of the node's own programs."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from .._node.launch import SYSTEM_PATH

_TIMEOUT_SECONDS = 10


def find(program: str) -> str | None:
    return shutil.which(program, path=f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}".rstrip(":"))


class Ran(NamedTuple):
    is_ok: bool
    output: str
    errors: str
    """Or why it could not be run."""


def run(
    command: Sequence[str], seconds: float = _TIMEOUT_SECONDS, executable: str | None = None, cwd: str | None = None
) -> Ran:
    try:
        done = subprocess.run(
            command,
            executable=executable or find(command[0]),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except OSError as error:
        return Ran(False, "", f"{command[0]} cannot be run ({error.strerror})")
    except subprocess.TimeoutExpired:
        return Ran(False, "", f"{command[0]} did not end within {seconds} seconds")
    return Ran(done.returncode == 0, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def output(program: str, *arguments: str) -> str | None:
    """None if it is absent, fails or hangs."""
    ran = run([find(program) or program, *arguments])
    return ran.output if ran.is_ok else None
