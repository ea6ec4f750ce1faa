"""Cleaning up after Ctrl-C or a cancelled job, at which Ansible ends its forks without unwinding them."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def on_interruption(clean_up: Callable[[], None]) -> Iterator[None]:
    """The signal unwinds the body, which stops a kubectl that is still making pods. It has its usual effect last."""

    def interrupt(number: int, _frame: object) -> None:
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise _Interrupted(number)

    usual = {number: signal.signal(number, interrupt) for number in _SIGNALS}
    received = None
    try:
        yield
    except _Interrupted as interrupted:
        received = interrupted.number
        clean_up()
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received)
        raise KeyboardInterrupt
