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
    spec, is_pod = document.get("spec"), document.get("kind", "Pod") == "Pod"
    # Most documents make no pods, and this is asked of each.
    if not (is_pod or "template" in document or (isinstance(spec, dict) and spec.keys() & {"template", "jobTemplate"})):
        return None
    root, built_in = Part.of(document), api_group(document) in _BUILT_IN_GROUPS
    for template in map(root.peek, _TEMPLATE_PATHS):
        inner = template.peek("spec").value
        # Many custom resources have a template, and only one with containers makes pods.
        if isinstance(inner, Mapping) and (built_in or isinstance(inner.get("containers"), list)):
            return template
    has_spec = spec is not None if "kind" in document else isinstance(spec, Mapping)
    return root if built_in and is_pod and has_spec else None
