"""The parts of a pod that the rules read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._cluster.pods import pod_template
from ..._manifests.part import EVERY_KEY, Part
from .feature import PodSpec
from .resources import quantity

_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")

_CONTAINER = {"restartPolicyRules": [{"action": str}], "volumeMounts": [{"bindMountOptions": list}]}
SCHEDULING = {"hostNetwork": bool, "hostUsers": bool, **{key: [_CONTAINER] for key in _CONTAINER_LISTS}}
"""The shape of what the rules for scheduling read."""

_RESOURCES = {"requests": {EVERY_KEY: quantity}, "limits": {EVERY_KEY: quantity}}
RESIZING = {
    "resources": _RESOURCES,
    "volumes": [{"emptyDir": {"sizeLimit": quantity}}],
    **{key: [{"resources": _RESOURCES}] for key in _CONTAINER_LISTS},
}
"""The shape of what the rules for updates read."""


def pod_spec(document: Mapping[str, Any], shape: Mapping[str, Any]) -> PodSpec | None:
    """The spec of the pods that a document makes, checked against a shape; None if it makes none."""
    template = pod_template(document)
    return None if template is None else template.peek("spec").shaped(shape)


def containers(spec: PodSpec, ephemeral: bool = True) -> list[dict[str, Any]]:
    keys = _CONTAINER_LISTS if ephemeral else _CONTAINER_LISTS[:-1]
    return [container for key in keys for container in spec.get(key, [])]


def qos_class(document: Mapping[str, Any]) -> str:
    return str(Part.of(document).peek("status.qosClass").value or "")
