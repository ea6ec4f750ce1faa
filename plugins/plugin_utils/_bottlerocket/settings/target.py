"""The OS that user data is for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ..._core.inputs import Inputs
from ..._core.versions import numbers
from .. import variables
from .image import Image
from .keys import KeyPath
from .model import newest_version


@dataclass(frozen=True)
class Target:
    platform: str | None = None
    version: str | None = None
    """None is the newest."""
    allow_keys: tuple[str, ...] = ()
    encoding: str = "plain"
    image: Image = field(default_factory=Image)
    can_compress: bool = True
    """False where a tool makes the user data, and sends plain text."""

    @classmethod
    def of(cls, inputs: Inputs, platform: str | None = None, image: Image | None = None) -> Target:
        """The operator's word, over the platform and version that a manifest implies."""
        image = image or Image()
        return cls(
            inputs[variables.PLATFORM] or platform,
            inputs[variables.VERSION] or image.version,
            inputs[variables.ALLOW_KEYS],
            inputs[variables.ENCODING],
            image,
        )

    @property
    def is_newer_than_known(self) -> bool:
        return numbers(self.version)[:2] > numbers(newest_version())[:2]

    def older_than(self, version: str | None) -> bool:
        if self.version is None or version is None:
            return False
        return version == "unknown" or numbers(self.version) < numbers(version)

    def allows(self, path: KeyPath) -> bool:
        """Whether bottlerocket_allow_keys names this key, or a table above it."""
        name = ".".join(step for step in path if isinstance(step, str))
        patterns = (re.sub(r'^settings\.|"|\[[0-9]*\]', "", key) for key in self.allow_keys)
        return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*") for pattern in patterns)
