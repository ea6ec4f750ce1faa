"""Cluster API's add-on provider for Helm, and EKS Anywhere, which is built on Cluster API and installs Cilium."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..documents import Document, api_group
from ..part import Part
from . import charts, layers
from .layers import word
from .repository import Repository


def unwrap_proxy(document: Document, _repository: Repository) -> Iterator[Document]:
    if api_group(document) == "addons.cluster.x-k8s.io":
        root, is_template = Part.of(document), document["kind"] == "HelmChartProxy"
        place = root.peek("spec.valuesTemplate" if is_template else "spec.values")
        yield charts.by_name(
            word(root, "spec.chartName"), place, [layers.from_text(place, is_template)], root.peek("spec.repoURL")
        )


def unwrap_eks_anywhere(document: Document, _repository: Repository) -> Iterator[Document]:
    network = Part.of(document).peek("spec.clusterNetwork")
    cilium = network.peek("cniConfig.cilium")
    is_chosen = cilium.value is not None or word(network, "cni") in ("cilium", "cilium-enterprise")
    if api_group(document) != "anywhere.eks.amazonaws.com" or not is_chosen:
        return
    if (own := cilium.peek("helmValues")).value is not None:
        values = [layers.inline(own)]
    else:
        defaults = {"cni": {"chainingMode": "portmap", "exclusive": cilium.peek("cniExclusive").value}}
        values = [Part(defaults, f"{cilium.origin} ({cilium.path}, by the default of EKS Anywhere)")]
    chart = charts.by_name("cilium", replace(cilium, value=None), values)
    # With skipUpgrade the operator takes the network over, and often replaces it.
    chart.gives_way = cilium.peek("skipUpgrade").value is True
    yield chart
