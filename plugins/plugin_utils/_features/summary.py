"""What the manifests say of the cluster, in a form that is cheap for each host to load."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core.findings import CheckError, Finding
from .._core.run_store import fingerprint
from .._model import installers
from .._model.cluster.nodes import NodeList, read_nodes
from .._model.kubelet.gates import Setting
from .._model.live.state import StateDocument
from .._sources.documents import Document
from .control_plane import Stated, read_stated
from .workloads import read_workloads


@dataclass
class Cluster:
    workloads_key: str | None = None
    """Equal for manifests with the same workloads; None where none needs anything."""
    control_plane: Stated = field(default_factory=Stated)
    kubelet_settings: tuple[Setting, ...] = ()
    """The gates that a kubelet will get once it is installed."""
    invalid: list[Finding] = field(default_factory=list)
    nodes: NodeList = field(default_factory=NodeList)
    live: Stated | None = None
    """What the API server itself says."""

    def add(self, document: Document) -> None:
        self.kubelet_settings += tuple(installers.kubelet_gates(document))
        if isinstance(document, StateDocument):
            self.live = read_stated(document)
        if self.workloads_key and (stated := read_stated(document)):
            self.control_plane = stated.over(self.control_plane)


def read_cluster(documents: list[Document]) -> Cluster:
    demands, nodes = read_workloads(documents), read_nodes(documents)
    key = fingerprint(demands.workloads) if demands.workloads else None
    cluster = Cluster(key, invalid=[*demands.invalid, *nodes.invalid], nodes=nodes)
    for document in documents:
        try:
            cluster.add(document)
        except CheckError as error:
            cluster.invalid += error.findings
    return cluster
