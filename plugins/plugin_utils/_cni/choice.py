"""Which source a node gets: the one that is named, or else its own release. Nothing here is downloaded."""

from __future__ import annotations

import posixpath
from collections import Counter
from dataclasses import dataclass, replace

from ...module_utils._node.redaction import without_credentials
from .._core.commands import playbook
from .._core.findings import CheckError
from .._core.inputs import Inputs
from .._core.versions import dotted, numbers
from . import codes, variables
from .needs import Requirements
from .node_plugins import NodePlugins
from .releases import STANDARD, Release, nearest_pinned, release_with_digest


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


def has_own_source(inputs: Inputs, arch: str) -> bool:
    return _for(arch, inputs[variables.SOURCE]) != "release"


def is_named(inputs: Inputs, arch: str) -> bool:
    """Whether the operator asks for particular plugins, rather than for any that work."""
    return inputs.is_set(variables.VERSION) or has_own_source(inputs, arch)


def chosen_release(inputs: Inputs, needs: Requirements, arch: str) -> Release | None:
    if has_own_source(inputs, arch):
        return None
    by_checksum = release_with_digest(inputs[variables.CHECKSUM].values())
    version = inputs[variables.VERSION] or by_checksum or needs.release_in_use
    return Release.choose(version, inputs[variables.MIRROR], needs.kops_clusters, arch)


def choose_source(inputs: Inputs, needs: Requirements, arch: str) -> Source:
    location, sha256 = _for(arch, inputs[variables.SOURCE]), _for(arch, inputs[variables.CHECKSUM])
    if not location:
        raise CheckError(
            codes.SOURCE_INVALID(arch, f"cni_plugins_source has no entry for {arch}", f"Add one for {arch}.")
        )
    if release := chosen_release(inputs, needs, arch):
        return Source(release.url(arch), sha256 or release.digest(arch), release)
    source = Source(location, sha256, None)
    if not sha256 and (source.is_remote or inputs[variables.CHECKSUM]):
        message = f"cni_plugins_checksum has no digest for {arch}, so {source.shown} cannot be checked"
        raise CheckError(codes.RELEASE_UNPINNED(source.shown, message))
    return source


def release_on(node: NodePlugins, needs: Requirements) -> str | None:
    """The upstream release that most of our plugins on the node are of, or else most of someone else's."""
    ours = {name: node.record.files[posixpath.join(node.bin_dir, name)] for name in node.ours}
    recorded = {name: entry.get("release") or entry.get("about") for name, entry in ours.items()}
    intact = {binary.name for binary in node.intact}
    # A provider's own build of a plugin says nothing about the release that the others should have.
    names = (STANDARD - needs.provided - needs.never_taken_over) | intact
    evidence = [
        [recorded[name] for name in ours.keys() - intact],
        [recorded[name] or getattr(node.installed(name), "release", None) for name in intact],
        [getattr(node.find(name), "release", None) for name in names],
        [getattr(node.binary(f"{path}/{name}"), "release", None) for path in node.seen.directories for name in names],
    ]
    for releases in evidence:
        if counts := Counter(filter(None, map(numbers, releases))):
            return dotted(max(counts, key=lambda release: (counts[release], release)))
    return None


def source_for(node: NodePlugins, needs: Requirements, inputs: Inputs) -> Source:
    version = None if is_named(inputs, node.arch) else release_on(node, needs)
    if version is None:
        return choose_source(inputs, needs, node.arch)
    if not _for(node.arch, inputs[variables.CHECKSUM]):
        if sha256 := _recorded_digest(node, version):
            release = Release.choose(version, inputs[variables.MIRROR], needs.kops_clusters)
            return Source(release.url(node.arch), sha256, release)
        version = nearest_pinned(version, node.arch)
    return choose_source(inputs, replace(needs, release_in_use=version), node.arch)


def _recorded_digest(node: NodePlugins, version: str) -> str | None:
    """The digest of the archive from which we installed that release, which need not be a pinned one."""
    archive = node.record.source
    installed = {entry["sha256"] for entry in node.record.files.values() if entry.get("release") == version}
    if archive and installed and installed <= {plugin["sha256"] for plugin in archive["plugins"].values()}:
        return str(archive["sha256"])
    return None


def upgrade_fix(inputs: Inputs, arch: str, **more: object) -> str:
    """`more` has further variables for the command."""
    if has_own_source(inputs, arch) or _for(arch, inputs[variables.CHECKSUM]):
        own = "cni_plugins_source" if has_own_source(inputs, arch) else "cni_plugins_version and cni_plugins_checksum"
        return f"Point {own} at a newer release, then run the site playbook: {playbook('site', **more)}."
    command = playbook("site", cni_plugins_version="latest", **more)
    if inputs[variables.VERSION] in (None, "latest"):
        return f"To install the newest release: {command}."
    return f"To install the newest release: {command}. Raise cni_plugins_version too, or the next run goes back."
