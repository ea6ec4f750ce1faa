"""Findings about the networks that a runtime loads."""

from __future__ import annotations

from .._core.findings import Code

NETWORK_INVALID = Code(
    "cni-network-invalid",
    "error",
    "The network configuration that the runtime would load cannot be loaded, or can never work.",
    "Correct or remove the file; containerd does not try the next one.",
)
NETWORK_SKIPPED = Code(
    "cni-network-skipped",
    "error",
    "CRI-O or cri-dockerd silently skips the first network configuration, so pods get another network or none. A"
    " warning for a file that cannot be parsed, if a later one loads.",
    "Correct or remove the file, or install the plugin that it names.",
)
