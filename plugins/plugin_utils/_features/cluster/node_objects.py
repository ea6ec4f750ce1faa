"""A Node object as the rules of declared features see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._cluster import nodes
from ..._cluster.nodes import is_node as is_node
from ..rules.feature import RuntimeFeatures


class NodeObject(nodes.NodeObject):
    @classmethod
    def of(cls, node: nodes.NodeObject) -> NodeObject:
        return cls(**vars(node))

    @property
    def runtime(self) -> RuntimeFeatures:
        """A Node's status has the handlers, but not the features that the kubelet's discovery reads."""
        # Only an export that names the runtime is whole enough for a missing list to mean none.
        handlers = self.handlers if self.handlers or self.runtime_name else None
        found = RuntimeFeatures(self.runtime_name or RuntimeFeatures.name, handlers=handlers)
        # A release from before user namespaces has none of the later features either.
        return replace(found, features=frozenset()) if found.has_user_namespaces is False else found


def read_node_object(document: Mapping[str, Any]) -> NodeObject:
    return NodeObject.read(document)
