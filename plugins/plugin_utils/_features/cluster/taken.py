"""Which documents this domain checks, for the report's list of inputs."""

from __future__ import annotations

from collections.abc import Iterator

from ..._cluster.pods import pod_template
from ..._kubelet.planned.reading import is_read
from ..._manifests.documents import Document, group_and_kind, label, source

_ALSO_READ = {("cluster.x-k8s.io", "Cluster"), ("node.k8s.io", "RuntimeClass")}


def taken(documents: list[Document]) -> Iterator[tuple[str, str]]:
    for document in documents:
        is_workload = "kind" in document and pod_template(document) is not None
        if is_workload or is_read(document) or group_and_kind(document) in _ALSO_READ:
            yield source(document), label(document)
