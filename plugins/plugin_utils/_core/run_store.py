"""What the forks of one run share."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from .files import locked, replacing
from .findings import Refusal

T = TypeVar("T")


def fingerprint(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


@dataclass(frozen=True)
class RunStore:
    """Files in the run's own directory, which has mode 0700 and goes at exit; that makes pickle safe."""

    directory: Path

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute a value, or its refusal, in one fork for all."""
        path = self.directory / "once" / fingerprint(key)
        value: object
        with locked(path.with_suffix(".lock")):
            if not path.exists():
                try:
                    value = compute()
                except Refusal as refusal:
                    value = refusal
                with replacing(path, durable=False) as file:
                    pickle.dump(value, file)
        value = pickle.loads(path.read_bytes())
        if isinstance(value, Refusal):
            raise value
        return cast(T, value)
