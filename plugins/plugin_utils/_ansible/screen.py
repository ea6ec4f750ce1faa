"""What we print ourselves: the line that shows how far a run has come, and the verdict."""

from __future__ import annotations

import shutil
import sys
import time

from ansible import constants
from ansible.utils.display import Display

from .._report import terminal

_COLOURS = {"good": "COLOR_OK", "warning": "COLOR_WARN", "bad": "COLOR_ERROR", "changed": "COLOR_CHANGED"}
_SECONDS_BETWEEN_LOG_LINES = 15


def show_verdict(text: str) -> None:
    """Ansible decides whether colours are shown, and keeps them out of its log."""
    for line in ("", *text.splitlines(), ""):
        tone = terminal.tone(line)
        Display().display(line, color=getattr(constants, _COLOURS[tone]) if tone else None)


class ProgressLine:
    """On a terminal, one line that is rewritten. In a file or a pipe, a new line now and then."""

    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty()
        self._width = 0
        self._logged_at = time.monotonic()

    def show(self, text: str, is_last: bool = False) -> None:
        if self._is_terminal:
            self._overwrite(text[: shutil.get_terminal_size().columns - 1])
        elif is_last or time.monotonic() - self._logged_at >= _SECONDS_BETWEEN_LOG_LINES:
            self._logged_at = time.monotonic()
            Display().display(text)
        sys.stdout.flush()

    def clear(self) -> None:
        if self._width:
            self._overwrite("")
            sys.stdout.flush()

    def _overwrite(self, text: str) -> None:
        # The cursor goes back to the start, so that a warning from a fork overwrites the line and does not join it.
        Display().display(f"{text:<{self._width}}\r", newline=False, screen_only=True)
        self._width = len(text)
