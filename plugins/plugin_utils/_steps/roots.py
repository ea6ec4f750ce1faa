"""nodeready_root: a mistyped one would otherwise pass for an empty node."""

from __future__ import annotations

import posixpath

from .._core import variables
from .._core.codes import ROOT_MISSING
from .._core.findings import Finding
from .step import Host


def absent(host: Host, exists: bool, is_audit: bool) -> list[Finding]:
    root = host.inputs[variables.ROOT]
    message = f"nodeready_root is {root}, and there was no such directory on the host"
    return [] if exists else [ROOT_MISSING(root, message, severity="error" if is_audit else "warning")]


def named(host: Host) -> str | None:
    """For every output, since a result under another root is not about the machine itself."""
    root = host.inputs[variables.ROOT]
    return None if posixpath.normpath(root) in ("/", "//") else root
