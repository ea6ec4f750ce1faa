"""What the forks of one run share."""

from __future__ import annotations

import gc
import hashlib
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from .files import locked, replacing
from .findings import CheckError

T = TypeVar("T")
_LARGE_BYTES = 1 << 20


def fingerprint(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


class _Stored(NamedTuple):
    value: object
    task: str
    at: float


def _load(path: Path) -> _Stored:
    with path.open("rb") as file:
        return cast(_Stored, pickle.load(file))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """While a large export is built or loaded, the collector would walk its millions of values again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class RunStore:
    """Files in the run's own directory, which has mode 0700 and goes at exit; that makes pickle safe."""

    directory: Path
    task: str = ""
    """Hosts share an error only within one task, since its cause may be gone by the next."""
    retried_at: float = 0
    """When this try under `until` began. An older error is not taken for its answer."""

    @property
    def of_playbook(self) -> RunStore:
        """The part that is emptied as each of our playbooks ends."""
        return RunStore(self.directory / "results")

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute a value, or its error, in one fork for all."""
        path = self.directory / "once" / fingerprint(key)
        with locked(path.with_suffix(".lock")), _without_collecting():
            stored = _load(path) if path.exists() else None
            if stored is None or self._is_outdated(stored):
                try:
                    stored = _Stored(compute(), self.task, time.monotonic())
                except CheckError as error:
                    stored = _Stored(error, self.task, time.monotonic())
                with replacing(path, durable=False) as file:
                    pickle.dump(stored, file)
            if path.stat().st_size > _LARGE_BYTES:
                gc.freeze()  # or the collector would walk it all afterwards, once for each generation
        if isinstance(stored.value, CheckError):
            raise stored.value
        return cast(T, stored.value)

    def _is_outdated(self, stored: _Stored) -> bool:
        return isinstance(stored.value, CheckError) and (stored.task != self.task or stored.at < self.retried_at)
