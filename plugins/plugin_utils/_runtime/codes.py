"""Findings about a container runtime's configuration."""

from __future__ import annotations

from .._core.findings import Code

RUNTIME_CONFIG_INVALID = Code(
    "cni-runtime-config-invalid",
    "error",
    "The runtime's release refuses its configuration, so it will not start, or will not serve the kubelet.",
    "Correct the file before the runtime restarts.",
)
RUNTIME_CRI_OFF = Code(
    "cni-runtime-cri-off",
    "error",
    "containerd's CRI plugin is switched off, and the node has no other runtime for the kubelet. A warning unless the"
    " node is running.",
    "Take CRI out of disabled_plugins, and restart containerd.",
)
RUNTIME_UNCHECKED = Code(
    "cni-runtime-unchecked",
    "unchecked",
    "A directory in the runtime's configuration is no usable path or depends on a release that we could not tell, or"
    " a network that Multus names was not found.",
    "Check that directory or network by hand.",
)
