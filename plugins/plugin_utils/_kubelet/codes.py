"""Findings about a kubelet's configuration."""

from __future__ import annotations

from .._core.findings import Code

CONFIG_INVALID = Code(
    "kubelet-config-invalid",
    "error",
    "The kubelet exits at its next start: a file is missing or is no KubeletConfiguration, or a setting has the wrong "
    "type, a value that the kubelet refuses, or a gate that is off. It is a warning where an unread file may mend it.",
    "Correct the file.",
)
KUBELET_UNREADABLE = Code(
    "kubelet-unreadable",
    "unchecked",
    "The node has a kubelet, but its version, one of its files or its ID range could not be read.",
    "Remove the cause that the message names.",
)
