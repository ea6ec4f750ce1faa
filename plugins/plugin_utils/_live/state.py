"""What a cluster tells besides its documents: its version, its gates, and the pods that do not start."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._manifests.documents import SOURCE_KEY, Document, FromCluster


@dataclass(frozen=True)
class PodEvent:
    """A pod's last event of some reason, and the time of its first. Times are in seconds since the epoch."""

    node: str
    pod: str
    uid: str
    message: str
    first: float
    last: float


@dataclass
class ClusterState:
    source: str
    read_at: float = 0
    version: str | None = None
    gates: Mapping[str, bool] | None = None
    """The API server's; None where they could not be read."""
    pending: list[Document] = field(default_factory=list)
    """Pods. They are no documents of their own, since their workloads stand for them there."""
    failures: list[PodEvent] = field(default_factory=list)
    """Of sandboxes."""
    deaths: list[PodEvent] = field(default_factory=list)
    """Of sandboxes. Where the kubelet cannot remove the dead one, it tells of no failure."""
    lost: dict[str, float] = field(default_factory=dict)
    """By uid, since when a Running pod has had no sandbox. Only for nodes with a failure or a death."""
    volume_faults: dict[str, str] = field(default_factory=dict)
    """By a pod's uid, the last complaint about its volumes."""
    last_starts: dict[str, float] = field(default_factory=dict)
    """By node, for those with a failure: when a pod last got its network there."""
    unread: set[str] = field(default_factory=set)
    """The resources that could not be listed."""
    has_autoscaler: bool = False


class StateDocument(FromCluster):
    """Carries the state among the documents, where readers of other kinds pass it over."""

    def __init__(self, state: ClusterState) -> None:
        super().__init__({"apiVersion": "nodeready/v1", "kind": "ClusterState", SOURCE_KEY: state.source})
        self.state = state


def state_of(documents: Iterable[Mapping[str, Any]]) -> ClusterState | None:
    return next((each.state for each in documents if isinstance(each, StateDocument)), None)
