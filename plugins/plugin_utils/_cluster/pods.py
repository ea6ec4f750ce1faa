"""Finding the pod in a workload of any kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._manifests.documents import api_group
from .._manifests.part import Part

_TEMPLATE_PATHS = ("spec.template", "spec.jobTemplate.spec.template", "template")
_BUILT_IN_GROUPS = ("", "apps", "batch")


def pod_template(document: Mapping[str, Any]) -> Part | None:
    """The part that holds the `metadata` and `spec` of the pods that a document makes; None if it makes none."""
    root, built_in = Part.of(document), api_group(document) in _BUILT_IN_GROUPS
    for template in map(root.peek, _TEMPLATE_PATHS):
        spec = template.peek("spec").value
        # Many custom resources have a template, and only one with containers makes pods.
        if isinstance(spec, Mapping) and (built_in or isinstance(spec.get("containers"), list)):
            return template
    spec = document.get("spec")
    is_pod = document.get("kind") == "Pod" or ("kind" not in document and isinstance(spec, Mapping))
    return root if built_in and is_pod and spec is not None else None
