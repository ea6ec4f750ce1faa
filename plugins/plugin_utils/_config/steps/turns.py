"""One restart at a time across all forks of a run, and none after one has failed."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..._core import files
from ..._core.findings import Refusal
from ..._steps.step import Host
from .. import codes

_FRESH_SECONDS = 2


@dataclass
class Turn:
    _host: str
    _marker: Path
    has_waited: bool
    """So long that the node may no longer be as it was seen."""

    def begin(self) -> None:
        """A restart counts as failed until it is known to be good, so a lost connection halts the others too."""
        files.write(self._marker, self._host.encode())

    def succeed(self) -> None:
        self._marker.unlink(missing_ok=True)


@contextmanager
def turn(host: Host, is_rollback: bool) -> Iterator[Turn]:
    """A failed change does not keep the same run from undoing others."""
    directory, began = host.store.directory / "restarts", time.monotonic()
    marker = directory / ("rollback" if is_rollback else "change")
    with files.locked(directory / "lock"):
        failed = marker.read_text() if marker.exists() else host.name
        if failed != host.name:
            message = f"The restart on {failed} did not end well, so no further node is changed or restarted"
            raise Refusal(codes.HALTED("restart", message))
        yield Turn(host.name, marker, time.monotonic() - began > _FRESH_SECONDS)
