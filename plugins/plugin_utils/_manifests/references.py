"""Which object a name means, when a repository holds several clusters that use the same names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from .documents import Document, name_of, namespace_of, source
from .part import Part

_CLUSTER_LABELS = ("cluster.x-k8s.io/cluster-name", "anywhere.eks.amazonaws.com/cluster-name")


@dataclass(frozen=True)
class Reference:
    referrer: Part
    found: tuple[Document, ...] = ()
    """More than one where nothing tells them apart."""

    def get(self) -> Document:
        """The object, or nothing."""
        if len(self.found) > 1:
            what = f"{self.found[0].get('kind')} {name_of(self.found[0])}"
            files = " and ".join(dict.fromkeys(map(source, self.found)))
            cause = f"refers to {what}, which is ambiguous: there are {len(self.found)} that differ, in {files}"
            fix = "Give each cluster its own namespace, file or directory, or give only one cluster's files."
            raise self.referrer.invalid(cause, fix)
        return self.found[0] if self.found else {}


def resolve(referrer: Document, at: Part, named: Sequence[Document], namespaces: Sequence[str] = ()) -> Reference:
    """Among objects of the right kind and name, the one in the referrer's namespace, cluster, file and directory.

    `namespaces` are tried after the referrer's own.
    """
    searched = (
        [each for each in named if namespace_of(each) == name] for name in (namespace_of(referrer), *namespaces)
    )
    reachable = next(filter(None, searched), [])
    best = max((_nearness(referrer, each) for each in reachable), default=None)
    distinct: list[Document] = []
    for each in reachable:
        if _nearness(referrer, each) == best and all(_content(each) != _content(other) for other in distinct):
            distinct.append(each)
    return Reference(at, tuple(distinct))


def _nearness(referrer: Document, other: Document) -> tuple[bool, bool, bool, int]:
    ours, theirs = PurePath(source(referrer)), PurePath(source(other))
    shared = len(set(ours.parents) & set(theirs.parents))
    return bool(_clusters(referrer) & _clusters(other)), ours == theirs, ours.parent == theirs.parent, shared


def _clusters(document: Document) -> set[str]:
    if document.get("kind") == "Cluster":
        return {name_of(document)}
    metadata = Part.of(document).peek("metadata")
    labels, owners = metadata.peek("labels").only(dict), metadata.peek("ownerReferences").only_mappings()
    labelled = {str(labels[key]) for key in _CLUSTER_LABELS if key in labels}
    return labelled | {str(owner.value.get("name")) for owner in owners if owner.value.get("kind") == "Cluster"}


def _content(document: Document) -> list[object]:
    return [document.get(key) for key in ("spec", "data", "stringData")]
