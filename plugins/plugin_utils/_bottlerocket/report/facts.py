"""A host's user data, without the settings themselves."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._steps.boot import Boot
from ..._steps.facts import Facts


@dataclass(frozen=True)
class Container:
    name: str
    mode: str
    essential: bool
    source: str | None


@dataclass(frozen=True, kw_only=True)
class UserDataFacts(Facts):
    file: str | None = None
    encoded_file: str | None = None
    patch_file: str | None = None
    fragment_file: str | None = None
    object: str | None = None
    platform: str | None
    encoding: str
    size: int
    size_limit: int | None
    guestinfo: dict[str, str | None] | None = None
    bootstrap_containers: list[Container]
    boot: Boot | None = field(default=None, repr=False)

    @property
    def is_too_large(self) -> bool:
        return bool(self.size_limit and self.size > self.size_limit)
