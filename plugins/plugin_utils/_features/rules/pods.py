"""Finding the pod in a workload of any kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._manifests.documents import api_group
from ..._manifests.shapes import EVERY_KEY, shaped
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


def _at(document: Mapping[str, Any], path: str) -> Any:
    value: Any = document
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _spec_path(document: Mapping[str, Any]) -> str | None:
    built_in = api_group(document) in _BUILT_IN_GROUPS
    for path in _TEMPLATE_PATHS:
        spec = _at(document, path)
        # Many custom resources have a template, and only one with containers makes pods.
        if isinstance(spec, Mapping) and (built_in or isinstance(spec.get("containers"), list)):
            return path
    is_pod = document.get("kind") == "Pod" or ("kind" not in document and isinstance(document.get("spec"), Mapping))
    return "spec" if built_in and is_pod and document.get("spec") is not None else None


def pod_spec(document: Mapping[str, Any], shape: Mapping[str, Any]) -> PodSpec | None:
    """The spec of the pods that a document makes, checked against a shape; None if it makes none."""
    path = _spec_path(document)
    if path is None:
        return None
    spec: PodSpec = shaped(document, path, _at(document, path), shape)
    return spec


def containers(spec: PodSpec, ephemeral: bool = True) -> list[dict[str, Any]]:
    keys = _CONTAINER_LISTS if ephemeral else _CONTAINER_LISTS[:-1]
    return [container for key in keys for container in spec.get(key, [])]


def qos_class(document: Mapping[str, Any]) -> str:
    return str(_at(document, "status.qosClass") or "")
