"""What the manifests say of the cluster, in a form that is cheap for each host to load."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field, replace

from ..._core.findings import Finding, Refusal
from ..._core.run_store import fingerprint
from ..._kubelet.gates import Setting
from ..._manifests.documents import Document, group_and_kind, source
from ..._manifests.kops import KopsSpec, is_kops_cluster
from ..._manifests.part import Part
from .control_plane import Stated, kops_gates, read_stated
from .node_objects import NodeObject, is_node, read_node_object
from .workloads import read_demands

_KUBELET_CONFIGURATION = ("kubelet.config.k8s.io", "KubeletConfiguration")


@dataclass
class Cluster:
    demands_key: str | None = None
    """Equal for manifests with the same workloads; None where none needs anything."""
    control_plane: Stated = field(default_factory=Stated)
    kubelet_settings: tuple[Setting, ...] = ()
    """The gates that a kubelet will get once it is installed."""
    invalid: list[Finding] = field(default_factory=list)
    # Each stays pickled, or every host would pay for unpickling all the others.
    packed_nodes: dict[str, bytes] = field(default_factory=dict)

    def node(self, name: str) -> NodeObject | None:
        found: NodeObject | None = pickle.loads(self.packed_nodes[name]) if name in self.packed_nodes else None
        return found

    def add(self, document: Document) -> None:
        if is_node(document):
            node = read_node_object(document)
            self.packed_nodes[node.name] = pickle.dumps(node)
        elif is_kops_cluster(document):
            spec = KopsSpec(document)
            self.kubelet_settings += tuple(replace(each, is_flag=False) for each in kops_gates(spec, "kubelet"))
        elif group_and_kind(document) == _KUBELET_CONFIGURATION:
            self.kubelet_settings += tuple(
                Setting(str(name), value if isinstance(value, bool) else None, source(document))
                for name, value in Part.of(document)["featureGates"].mapping().items()
            )
        if self.demands_key and (stated := read_stated(document)):
            self.control_plane = stated.over(self.control_plane)


def read_cluster(documents: list[Document]) -> Cluster:
    demands = read_demands(documents)
    cluster = Cluster(fingerprint(demands.workloads) if demands.workloads else None, invalid=list(demands.invalid))
    for document in documents:
        try:
            cluster.add(document)
        except Refusal as refusal:
            cluster.invalid += refusal.findings
    return cluster
