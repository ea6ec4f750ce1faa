"""Saying so when a Kubernetes version is beyond our data, or the data is provisional."""

from __future__ import annotations

from ..._core.findings import Finding
from ..._core.versions import Version, dotted
from ..._kubelet.gate_table import is_provisional, known_minors
from .. import codes


def newer_than_known(version: Version) -> list[Finding]:
    release, newest = dotted(version.minor), dotted(known_minors()[-1])
    message = f"Kubernetes {release} is newer than we know, so the gates and features of {newest} stand in for its own"
    return [codes.VERSION_UNKNOWN(release, message)] if version.minor > known_minors()[-1] else []


def _older_than_known(version: Version) -> list[Finding]:
    release, fix = dotted(version.minor), "Check its gates and flags against its own documentation."
    message = f"Kubernetes {release} is older than we know, so its settings go unchecked and unset gates count as off"
    return [codes.VERSION_UNKNOWN(release, message, fix)] if version.minor < known_minors()[0] else []


def unknown(version: Version) -> list[Finding]:
    return _older_than_known(version) + newer_than_known(version)


def caveats(version: Version) -> list[Finding]:
    """For a version whose gates or features a verdict rests on."""
    release = dotted(version.minor)
    if is_provisional(version.minor):
        return [codes.DATA_PROVISIONAL(release, f"Our gates and features for Kubernetes {release} are provisional")]
    return unknown(version)
