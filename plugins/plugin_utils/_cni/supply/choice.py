"""Which source the operator chose for an architecture. Nothing here touches a file or the network."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.findings import Refusal, without_credentials
from ..._core.inputs import Inputs
from .. import codes, variables
from ..needs.requirements import Requirements
from .releases import Release


@dataclass(frozen=True)
class Source:
    location: str
    """A URL, which may hold credentials, or a path on the controller."""
    sha256: str | None
    release: Release | None

    @property
    def is_remote(self) -> bool:
        return variables.is_url(self.location)

    @property
    def shown(self) -> str:
        return without_credentials(self.location)


def _for(arch: str, by_architecture: dict[str, str]) -> str | None:
    return by_architecture.get(arch, by_architecture.get(variables.ANY_ARCH))


def chosen_release(inputs: Inputs, needs: Requirements, arch: str) -> Release | None:
    if _for(arch, inputs[variables.SOURCE]) != "release":
        return None
    return Release.choose(inputs[variables.VERSION], inputs[variables.MIRROR], needs.kops_clusters)


def choose_source(inputs: Inputs, needs: Requirements, arch: str) -> Source:
    location, sha256 = _for(arch, inputs[variables.SOURCE]), _for(arch, inputs[variables.CHECKSUM])
    if not location:
        raise Refusal(codes.SOURCE_INVALID(arch, f"cni_plugins_source has no entry for {arch}", f"Add one for {arch}."))
    if release := chosen_release(inputs, needs, arch):
        return Source(release.url(arch), sha256 or release.digest(arch), release)
    source = Source(location, sha256, None)
    if not sha256 and (source.is_remote or inputs[variables.CHECKSUM]):
        message = f"cni_plugins_checksum has no digest for {arch}, so {source.shown} cannot be checked"
        raise Refusal(codes.RELEASE_UNPINNED(source.shown, message))
    return source
