"""The image of the OS that user data is for: its version, variant and platform."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from ..._core import parsing
from ..._core.inputs import Inputs
from ..._core.versions import numbers
from .. import variables
from .model import KeyPath, newest_version

_VARIANT = re.compile(r"-(k8s|ecs)-(\d+(?:\.\d+)?(?![\d*?]))?((?:-nvidia|-fips)*)(.*)")
NVIDIA_INSTANCE = re.compile(r"(p[3-9]|gr?[4-9](?!ad))\w*(-\w+)?(\.\w+)?")
"""The instance types and families of EC2 that have NVIDIA's GPUs."""
_ARCHITECTURE = re.compile(r"[-/](x86_64|aarch64|arm64)")
_VERSION = re.compile(r"(?:[-*]v|[/@]v?|^)(1\.[0-9]{1,9}\.[0-9]{1,9})(?![0-9*?.])")


@dataclass(frozen=True)
class Image:
    """An image of the OS. A field is None where it is unknown."""

    version: str | None = None
    family: str | None = None
    """The family is k8s or ecs."""
    kubernetes: str | None = None
    """A minor version, such as 1.34."""
    nvidia: bool | None = None
    fips: bool | None = None

    @classmethod
    def named(cls, name: str) -> Image | None:
        """Parse an AMI's name or a pattern for it, an SSM parameter, or Karpenter's alias. None for another OS."""
        if "bottlerocket" not in name.lower():
            return None
        variant = _VARIANT.search(name)
        if not variant:
            # An alias picks a Kubernetes variant. In a name of the user's own, a version may be anything's.
            return cls(version_in(name), "k8s") if name.startswith("bottlerocket@") else cls()
        family, release, flavour, rest = variant.groups()
        # Only the architecture ends the variant: a wildcard before it may stand for a flavour.
        absent = False if _ARCHITECTURE.match(rest) else None
        kubernetes = release if family == "k8s" and numbers(release) else None
        return cls(version_in(rest), family, kubernetes, "nvidia" in flavour or absent, "fips" in flavour or absent)

    @classmethod
    def one_of(cls, images: Sequence[Image]) -> Image:
        """What holds for them all. Of several versions, the newest is launched."""

        def agreed(name: str) -> Any:
            values = {getattr(image, name) for image in images}
            return values.pop() if len(values) == 1 else None

        versions = [image.version for image in images]
        newest = max(versions, key=numbers) if versions and all(versions) else None
        return cls(newest, agreed("family"), agreed("kubernetes"), agreed("nvidia"), agreed("fips"))

    def of_family(self, family: str) -> Image:
        """This image with a default family, for a tool that launches only that one."""
        return replace(self, family=self.family or family)

    def lacks(self, trait: str) -> bool:
        """A trait is a family, or nvidia."""
        return self.nvidia is False if trait == "nvidia" else self.family not in (None, trait)

    def shipped(self) -> Iterator[tuple[str, str | None, str | None]]:
        """For each Kubernetes version, the kernel and the containerd of this flavour."""
        flavours = ["fips", *(["nvidia-fips"] if self.nvidia is not False else [])] if self.fips else []
        for kubernetes, parts in parsing.load(__file__, "variants.yml").items():
            for flavour in flavours:
                parts = parts | parts.get(flavour, {})
            yield kubernetes, parts["kernel"], parts["containerd"]


def version_in(text: str) -> str | None:
    found = _VERSION.search(text)
    return found[1] if found else None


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
        """The variables win over the platform and version that a manifest implies."""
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
