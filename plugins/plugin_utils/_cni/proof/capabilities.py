"""What a runtime hands to a plugin for a pod that has a hostPort and a bandwidth limit."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils._cni_proof.protocol import HOST_PORT, POD_PORT, with_options
from ....module_utils._runtime.conf_template import POD_CIDR
from ..._network.conflist import Config, asks_for

ARGUMENTS: dict[str, object] = {
    "portMappings": [{"hostPort": HOST_PORT, "containerPort": POD_PORT, "protocol": "tcp"}],
    "bandwidth": {"ingressRate": 10**7, "ingressBurst": 10**6, "egressRate": 10**7, "egressBurst": 10**6},
    "ipRanges": [[{"subnet": POD_CIDR}]],
}


def handed(plugin: Config, offered: Collection[str]) -> Config:
    """As libcni does: only what the plugin's `capabilities` asks for."""
    passed = {name: ARGUMENTS[name] for name in offered if asks_for(plugin, name)}
    return with_options(plugin, runtimeConfig=passed) if passed else plugin
