"""Which documents this domain checks, for the report's list of inputs."""

from __future__ import annotations

from collections.abc import Iterator

from ..._cluster.pods import pod_template
from ..._manifests.documents import Document, group_and_kind, label, source

_ABOUT_THE_CLUSTER = {
    *(("kubeadm.k8s.io", f"{step}Configuration") for step in ("Cluster", "Init", "Join")),
    ("kubelet.config.k8s.io", "KubeletConfiguration"),
    ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
    ("bootstrap.cluster.x-k8s.io", "KubeadmConfigTemplate"),
    ("cluster.x-k8s.io", "Cluster"),
    ("kops.k8s.io", "InstanceGroup"),
    ("eksctl.io", "ClusterConfig"),
    ("node.k8s.io", "RuntimeClass"),
}


def taken(documents: list[Document]) -> Iterator[tuple[str, str]]:
    for document in documents:
        if group_and_kind(document) in _ABOUT_THE_CLUSTER or ("kind" in document and pod_template(document)):
            yield source(document), label(document)
