"""The layers that the bottlerocket_ variables add."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.inputs import Inputs
from .. import variables
from ..settings import advice
from ..settings.keys import table_at
from ..sources import containers
from ..userdata import layers
from ..userdata.layers import Layer

Containers = Sequence[Mapping[str, Any]]


def has_variables(inputs: Inputs) -> bool:
    return any(map(inputs.is_set, (variables.SETTINGS, variables.BOOTSTRAP_CONTAINERS, variables.KUBEADM_PAYLOAD)))


def added_layers(inputs: Inputs, extra_containers: Containers = ()) -> list[Layer]:
    """`extra_containers` are bootstrap containers of our own, in the form of bottlerocket_bootstrap_containers."""
    ours = containers.from_variable(extra_containers, variables.INSTALL_CNI.name)
    taken = table_at(ours.settings, "bootstrap-containers")
    stack = [
        ours,
        containers.from_variable(inputs[variables.BOOTSTRAP_CONTAINERS], variables.BOOTSTRAP_CONTAINERS.name, taken),
    ]
    if payload := inputs[variables.KUBEADM_PAYLOAD]:
        container = {"enabled": True, "superpowered": True, "user-data": payload}
        stack.append(Layer(variables.KUBEADM_PAYLOAD.name, {"host-containers": {advice.KUBEADM_CONTAINER: container}}))
    return stack + layers.from_value(inputs[variables.SETTINGS], variables.SETTINGS.name)
