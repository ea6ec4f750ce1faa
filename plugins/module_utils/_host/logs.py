"""The end of a daemon's log, from the journal or from a file. Its lines may hold secrets, and stay on the node."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from . import commands

_MOST_LINES, _MOST_BYTES = 3000, 1 << 20
_JOURNAL_LINE = re.compile(r"(?m)^(\d+\.\d+) \S+ ([^\s:\[]+)(?:\[\d+\])?: (.*)")
_KLOG_TIME = re.compile(r'[IWEF](\d\d)(\d\d) (\d\d):(\d\d):(\d\d)\.|\{"ts":(\d+)')


class Line(NamedTuple):
    time: float
    text: str
    is_systemds: bool = False


class Log(NamedTuple):
    place: str
    """A command that shows it."""
    lines: list[Line]


def read(process: str | None, unit: str | None, files: Sequence[str], seconds: int | None = None) -> Log | None:
    """`process` is a directory under /proc; `files` are where the daemon's installers send the log."""
    with contextlib.suppress(OSError):
        if process and os.path.isfile(f"{process}/fd/2"):
            return _from_file(f"{process}/fd/2", os.readlink(f"{process}/fd/2"))
    for path in files:
        with contextlib.suppress(OSError):
            if os.path.isfile(path):
                return _from_file(path, path)
    return _from_journal(unit, seconds) if unit else None


def _from_journal(unit: str, seconds: int | None) -> Log | None:
    # Some releases give the first lines, not the last, when they get both limits.
    limit = f"--since=-{seconds}s" if seconds else f"--lines={_MOST_LINES}"
    text = commands.output("journalctl", "--quiet", "--all", "--output=short-unix", f"--unit={unit}", limit)
    if text is None:
        return None
    lines = [Line(float(when), said, who == "systemd") for when, who, said in _JOURNAL_LINE.findall(text)]
    return Log(f"journalctl -u {unit.removesuffix('.service')}", lines)


def _from_file(path: str, name: str) -> Log:
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST_BYTES))
        texts = file.read().decode(errors="replace").splitlines()[-_MOST_LINES:]
    return Log(f"tail {name}", [Line(_time_of(text), text) for text in texts])


def _time_of(text: str) -> float:
    """Of a kubelet's line. Its own format has no year."""
    found, now = _KLOG_TIME.match(text), time.localtime()
    if not found or found[6]:
        return int(found[6]) / 1000 if found else 0
    month, day, hour, minute, second = map(int, found.groups()[:5])
    return time.mktime((now.tm_year - (month > now.tm_mon), month, day, hour, minute, second, 0, 0, -1))
