"""What each workload among the manifests asks of the network."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._cluster.nodes import NodeObject
from ..._cluster.placement import PLACEMENT, Placement
from ..._cluster.pods import pod_template
from ..._core.findings import Refusal
from ..._kubelet.stops.types import quantity
from ..._manifests.documents import Document, name_of, namespace_of, source
from ..._manifests.part import Part

_BANDWIDTH = ("kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth")
_LOWEST_RATE, _HIGHEST_RATE = 10**3, 10**15
NETWORKS = "k8s.v1.cni.cncf.io/networks"


@dataclass(frozen=True)
class Demand:
    subject: str
    title: str
    host_ports: tuple[str, ...]
    limits_bandwidth: bool
    networks: tuple[tuple[str, str], ...]
    """Multus's, each with its namespace, which is empty where the documents leave it to the tool that applies them."""
    placement: Placement
    bad_annotations: tuple[tuple[str, str], ...]
    """Each key with its value."""

    def lands_on(self, name: str, own: NodeObject | None) -> bool | None:
        """None where that depends on labels that we do not have."""
        if own:
            return self.placement.admits(name, own.labels, own.taints)
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name}
        asked = [*self.placement.selector, *(each for term in self.placement.affinity or () for each in term)]
        if self.placement.node_name:
            return self.placement.node_name == name
        return self.placement.admits(name, labels, ()) if all(each.key in labels for each in asked) else None


@dataclass(frozen=True)
class Demands:
    workloads: tuple[Demand, ...]
    attachments: frozenset[tuple[str, str]]
    """The NetworkAttachmentDefinitions."""


def read(documents: Sequence[Document]) -> Demands:
    workloads: list[Demand] = []
    for document in documents:
        # A workload of the wrong shape is reported by the role that judges workloads.
        with suppress(Refusal):
            template = pod_template(document) if "kind" in document else None
            workloads += _demand(document, template) if template else ()
    defined = (each for each in documents if each.get("kind") == "NetworkAttachmentDefinition")
    return Demands(tuple(workloads), frozenset((_own_namespace(each), name_of(each)) for each in defined))


def _own_namespace(document: Document) -> str:
    return Part.of(document).peek("metadata.namespace").only(str)


def _demand(document: Document, template: Part) -> Iterator[Demand]:
    spec, annotations = template.peek("spec"), template.peek("metadata.annotations").only(dict)
    if spec.peek("hostNetwork").value is True:
        return
    ports = (port for each in spec.peek("containers").only_mappings() for port in each.peek("ports").only_mappings())
    host_ports = tuple(str(port["hostPort"].value) for port in ports if port["hostPort"].value)
    limits = any(key in annotations for key in _BANDWIDTH)
    networks = tuple(_networks(str(annotations.get(NETWORKS) or ""), _own_namespace(document)))
    texts = {key: str(annotations[key]) for key in (*_BANDWIDTH, NETWORKS) if key in annotations}
    bad = tuple(
        (key, text) for key, text in texts.items() if "$" not in text and "{{" not in text and _is_bad(key, text)
    )
    if host_ports or limits or networks or bad:
        kind, name = str(document["kind"]), f"{namespace_of(document)}/{name_of(document) or 'unnamed'}"
        placement = Placement.read(spec.shaped(PLACEMENT), {}, kind == "DaemonSet")
        yield Demand(
            f"{kind}/{name}", f"{kind} {name} ({source(document)})", host_ports, limits, networks, placement, bad
        )


def _is_bad(key: str, text: str) -> bool:
    if key == NETWORKS:
        return text.lstrip().startswith("[") and "".join(text.split()) != "[]" and not any(_networks(text, ""))
    return not _LOWEST_RATE <= (quantity(text) or 0) <= _HIGHEST_RATE


def _networks(annotation: str, namespace: str) -> Iterator[tuple[str, str]]:
    """A JSON list, or names with commas, as in namespace/name@interface. One with a variable in it tells nothing."""
    if annotation.lstrip().startswith("["):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            yield from [
                (str(each.get("namespace") or namespace), str(each["name"]))
                for each in map(dict, json.loads(annotation))
            ]
    elif not set("${") & set(annotation):
        for entry in filter(None, map(str.strip, annotation.split(","))):
            own, _, name = entry.partition("@")[0].rpartition("/")
            yield own.strip() or namespace, name.strip()
