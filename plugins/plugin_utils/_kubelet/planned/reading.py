"""Every kubelet and control plane among the manifests."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..._core.findings import Finding, Refusal
from ..._manifests.documents import Document, group_and_kind
from . import eks, kops, kubeadm
from .model import MACHINES, Others, Planned

_READERS: dict[tuple[str, str], Callable[[Document, Others], Iterator[Planned]]] = {
    kubeadm.CONFIGURATION: kubeadm.read_configuration,
    kubeadm.CLUSTER: kubeadm.read_cluster,
    **dict.fromkeys(kubeadm.REGISTRATIONS, kubeadm.read_registration),
    **dict.fromkeys(kubeadm.CLUSTER_API, kubeadm.read_cluster_api),
    **dict.fromkeys(kops.CLUSTERS, kops.read_cluster),
    **dict.fromkeys(kops.INSTANCE_GROUPS, kops.read_group),
    eks.NODE_CONFIG: eks.read_node_config,
    eks.NODE_CLASS: eks.read_node_class,
    eks.EKSCTL: eks.read_eksctl,
}


@dataclass
class Plans:
    components: list[Planned] = field(default_factory=list)
    invalid: list[Finding] = field(default_factory=list)


def is_read(document: Document) -> bool:
    return group_and_kind(document) in _READERS or group_and_kind(document) in MACHINES


def read_plans(documents: Sequence[Document]) -> Plans:
    """A document that cannot be read costs only its own checks."""
    plans, ours = Plans(), list(filter(is_read, documents))
    others = Others(ours)
    for document in ours:
        if reader := _READERS.get(group_and_kind(document)):
            try:
                plans.components.extend(reader(document, others))
            except Refusal as refusal:
                plans.invalid += refusal.findings
    return plans
