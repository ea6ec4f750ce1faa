"""Repositories that describe several clusters, and which object a name means in one."""

from __future__ import annotations

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from pathlib import PurePath

from .._core.text import grouped
from .documents import Document, file_of, group_and_kind, name_of, namespace_of, source
from .fragments import GROUPS
from .part import Part
from .wrappers.layers import listed

_CLUSTER_LABELS = ("cluster.x-k8s.io/cluster-name", "anywhere.eks.amazonaws.com/cluster-name")
_CLUSTER_OBJECTS = {
    *((group, "Cluster") for group in (*GROUPS, "cluster.x-k8s.io", "anywhere.eks.amazonaws.com")),
    ("eksctl.io", "ClusterConfig"),
}
_DIRECTORY = re.compile(r"((?:.*/)?clusters)/([^/]+)/")
_SHARED = re.compile(r"_.*|bases?|common|components|shared|templates?|all|global")


@dataclass(frozen=True)
class Reference:
    referrer: Part
    found: tuple[Document, ...] = ()
    """The objects that it may mean: several where nothing tells them apart."""

    def get(self) -> Document:
        """The object, or nothing."""
        if len(self.found) > 1:
            what = f"{self.found[0].get('kind')} {name_of(self.found[0])}"
            files = " and ".join(dict.fromkeys(map(source, self.found)))
            cause = f"refers to {what}, which is ambiguous: there are {len(self.found)} that differ, in {files}"
            fix = "Give each cluster its own namespace, file or directory, or give only one cluster's files."
            raise self.referrer.invalid(cause, fix)
        return self.found[0] if self.found else {}


class Named:
    """The objects of one kind and name, indexed so that thousands of referrers can each look among them."""

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self.documents = list(documents)
        self._distinct: dict[tuple[str, str | None, str], dict[str, Document]] = defaultdict(dict)
        for document in self.documents:
            content, places = _content(document), _places(document)
            for cluster in (None, *_clusters(document)):
                for place in places:
                    self._distinct[namespace_of(document), cluster, place].setdefault(content, document)

    def resolve(self, referrer: Document, at: Part, namespaces: Iterable[str] = ()) -> Reference:
        """The object in the referrer's namespace, cluster, file and directory. `namespaces` are tried next."""
        places = _places(referrer)
        scopes: list[Sequence[str | None]] = [sorted(_clusters(referrer)), [None]]
        for namespace in chain([namespace_of(referrer)], namespaces):
            for clusters, place in product(scopes, places):
                groups = (self._distinct.get((namespace, cluster, place), {}) for cluster in clusters)
                if found := {content: each for group in groups for content, each in group.items()}:
                    return Reference(at, tuple(found.values()))
        return Reference(at)


def by_kind_and_name(documents: Iterable[Document]) -> dict[tuple[str, str], Named]:
    """The objects by kind and name. A name that no object has gives an empty group."""
    groups = grouped(documents, lambda each: (str(each.get("kind")), name_of(each)))
    return defaultdict(Named, {key: Named(group) for key, group in groups.items()})


def _places(document: Document) -> list[str]:
    """From the nearest to the widest: its file, its directory alone, all under each directory above it, anywhere."""
    file = PurePath(source(document))
    return [f"file {file}", f"in {file.parent}", *(f"under {parent}" for parent in file.parents), "anywhere"]


def _clusters(document: Document) -> set[str]:
    if document.get("kind") == "Cluster":
        return {name_of(document)}
    metadata = Part.of(document).peek("metadata")
    labels, owners = metadata.peek("labels").only(dict), metadata.peek("ownerReferences").only_mappings()
    labelled = {str(labels[key]) for key in _CLUSTER_LABELS if key in labels}
    return labelled | {str(owner.value.get("name")) for owner in owners if owner.value.get("kind") == "Cluster"}


def _content(document: Document) -> str:
    return json.dumps([document.get(key) for key in ("spec", "data", "stringData")], sort_keys=True, default=str)


def is_a_cluster(document: Document) -> bool:
    return group_and_kind(document) in {*_CLUSTER_OBJECTS, ("kubeadm.k8s.io", "ClusterConfiguration")}


def clusters_in(documents: Iterable[Document]) -> dict[str, str]:
    """Each cluster's name and place: by its object, or by its directory under clusters/, as with Flux."""
    objects: dict[str, str] = {}
    by_parent: dict[str, dict[str, str]] = defaultdict(dict)
    includers: dict[str, set[str]] = defaultdict(set)
    for document in documents:
        if group_and_kind(document) in _CLUSTER_OBJECTS and name_of(document):
            objects.setdefault(name_of(document), source(document))
        if (found := _DIRECTORY.match(file_of(source(document)))) and not _SHARED.fullmatch(found[2]):
            by_parent[found[1]][found[2]] = found[0]
            for included in filter(None, map(_DIRECTORY.match, _included_paths(document))):
                includers[included[2]] |= {found[2]} - {included[2]}
    for names in by_parent.values():
        for name in sorted(names, reverse=True):
            # A directory is part of one that includes it. Of two that include each other, one stays.
            if any(other in names or name not in includers[other] for other in includers[name]):
                del names[name]
    return max([objects, *by_parent.values()], key=len)


def _included_paths(document: Document) -> Iterator[str]:
    """What a Flux Kustomization or an Argo CD Application deploys, and what a kustomization includes."""
    root = Part.of(document)
    for spec in (root.peek("spec"), root.peek("spec.source"), *listed(root, "spec.sources")):
        if isinstance(path := spec.peek("path").value, str):
            yield f"{posixpath.normpath(path)}/"
    for key in ("resources", "bases", "components"):
        for path in listed(root, key):
            yield f"{posixpath.normpath(posixpath.join(posixpath.dirname(root.origin), str(path.value)))}/"
