"""What a Node object among the manifests says of a node today."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.versions import Version
from ..._manifests.documents import api_group, name_of, source
from ..._manifests.part import EVERY_KEY, Part
from ..rules.feature import RuntimeFeatures
from .placement import UNSCHEDULABLE, Taint

_NODE = {
    "metadata": {"labels": {EVERY_KEY: str}},
    "spec": {"unschedulable": bool, "taints": [{"key": str, "value": str, "effect": str}]},
    "status": {
        "declaredFeatures": [str],
        "nodeInfo": {"kubeletVersion": str, "kernelVersion": str, "containerRuntimeVersion": str},
        "runtimeHandlers": [{"name": str, "features": {"userNamespaces": bool}}],
    },
}


@dataclass(frozen=True)
class NodeObject:
    name: str
    source: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    declared: tuple[str, ...] | None
    """None for an object without a status, which someone wrote to give labels or taints."""
    kubelet_version: Version | None
    kernel_version: str | None
    runtime: RuntimeFeatures


def is_node(document: Mapping[str, Any]) -> bool:
    return document.get("kind") == "Node" and not api_group(document)


def read_node_object(document: Mapping[str, Any]) -> NodeObject:
    node = Part.of(document).shaped(_NODE)
    spec, status = node.get("spec", {}), node.get("status", {})
    info = status.get("nodeInfo", {})
    taints = [
        Taint(each.get("key", ""), each.get("value", ""), each.get("effect", "")) for each in spec.get("taints", [])
    ]
    if spec.get("unschedulable"):
        taints.append(Taint(UNSCHEDULABLE, "", "NoSchedule"))
    return NodeObject(
        name_of(document),
        source(document),
        node.get("metadata", {}).get("labels", {}),
        tuple(dict.fromkeys(taints)),
        tuple(status.get("declaredFeatures", [])) if status else None,
        Version.parse(info.get("kubeletVersion", "")),
        info.get("kernelVersion") or None,
        _runtime(status),
    )


def _runtime(status: Mapping[str, Any]) -> RuntimeFeatures:
    """A Node's status has the handlers, but not the features that the kubelet's discovery reads."""
    name = status.get("nodeInfo", {}).get("containerRuntimeVersion", "").replace("://", " ")
    handlers = tuple(
        (handler.get("name", ""), handler.get("features", {}).get("userNamespaces", False))
        for handler in status.get("runtimeHandlers", [])
    )
    # Only an export that names the runtime is whole enough for a missing list to mean none.
    return RuntimeFeatures(name or RuntimeFeatures.name, handlers=handlers if handlers or name else None)
