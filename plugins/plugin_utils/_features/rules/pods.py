"""Finding the pod in a workload of any kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._manifests.documents import api_group
from ..._manifests.part import EVERY_KEY, Part
from .feature import PodSpec
from .resources import quantity

_TEMPLATE_PATHS = ("spec.template.spec", "spec.jobTemplate.spec.template.spec", "template.spec")
_BUILT_IN_GROUPS = ("", "apps", "batch")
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
    root, built_in = Part.of(document), api_group(document) in _BUILT_IN_GROUPS
    for spec in map(root.peek, _TEMPLATE_PATHS):
        # Many custom resources have a template, and only one with containers makes pods.
        if isinstance(spec.value, Mapping) and (built_in or isinstance(spec.value.get("containers"), list)):
            return spec.shaped(shape)
    spec = root.peek("spec")
    is_pod = document.get("kind") == "Pod" or ("kind" not in document and isinstance(spec.value, Mapping))
    return spec.shaped(shape) if built_in and is_pod and spec.value is not None else None


def containers(spec: PodSpec, ephemeral: bool = True) -> list[dict[str, Any]]:
    keys = _CONTAINER_LISTS if ephemeral else _CONTAINER_LISTS[:-1]
    return [container for key in keys for container in spec.get(key, [])]


def qos_class(document: Mapping[str, Any]) -> str:
    return str(Part.of(document).peek("status.qosClass").value or "")
