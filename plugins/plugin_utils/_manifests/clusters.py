"""Telling that a set of manifests describes more than one cluster."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from .documents import Document, file_of, group_and_kind, name_of, source

_CLUSTER_OBJECTS = {
    *((group, "Cluster") for group in ("kops.k8s.io", "kops", "cluster.x-k8s.io", "anywhere.eks.amazonaws.com")),
    ("eksctl.io", "ClusterConfig"),
}
_DIRECTORY = re.compile(r"((?:.*/)?clusters)/([^/]+)/")
_SHARED = re.compile(r"_.*|bases?|common|components|shared|templates?|all|global")


def clusters_in(documents: Iterable[Document]) -> dict[str, str]:
    """Each one's name and place: by their objects, or by the directories under clusters/, as Flux lays them out."""
    objects: dict[str, str] = {}
    by_parent: dict[str, dict[str, str]] = defaultdict(dict)
    for document in documents:
        if group_and_kind(document) in _CLUSTER_OBJECTS and name_of(document):
            objects.setdefault(name_of(document), source(document))
        if (found := _DIRECTORY.match(file_of(source(document)))) and not _SHARED.fullmatch(found[2]):
            by_parent[found[1]][found[2]] = found[0]
    return max([objects, *by_parent.values()], key=len)
