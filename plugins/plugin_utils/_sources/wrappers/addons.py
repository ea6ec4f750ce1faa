"""What installers keep in a cluster: the charts of Cluster API, EKS Anywhere, k3s and RKE2, and kubeadm's settings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..documents import SOURCE_KEY, Document, Embedded, api_group, name_of
from ..part import Part
from ..values import Unknown, Unreadable
from . import charts, layers
from .layers import listed, word
from .repository import Namesakes, Repository
from .values_from import Data


def unwrap_proxy(document: Document, _repository: Repository) -> Iterator[Document]:
    if api_group(document) == "addons.cluster.x-k8s.io":
        root, is_template = Part.of(document), document["kind"] == "HelmChartProxy"
        place = root.peek("spec.valuesTemplate" if is_template else "spec.values")
        values = [layers.from_text(place, is_template)]
        chart = charts.by_name(word(root, "spec.chartName"), place, values, root.peek("spec.repoURL"))
        yield chart.at_version(word(root, "spec.version"))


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
        defaults["ipam"] = {"mode": "kubernetes"}
        values = [Part(defaults, f"{cilium.origin} ({cilium.path}, by the default of EKS Anywhere)")]
    chart = charts.by_name("cilium", replace(cilium, value=None), values)
    # With skipUpgrade the operator takes the network over, and often replaces it.
    chart.gives_way = cilium.peek("skipUpgrade").value is True
    yield chart


_GROUP = "helm.cattle.io"


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != _GROUP:
        return
    root, name = Part.of(document), name_of(document)
    namespace, place = word(root, "metadata.namespace"), root.peek("spec.valuesContent")
    owners, configs = repository.once(_charts, name)
    if document["kind"] == "HelmChartConfig":
        # RKE2 writes the HelmChart of each chart that it ships, under the chart's name.
        if not owners.nearest_to(root.origin, namespace):
            yield charts.by_name(name, place, list(_values(root, repository)))
        return
    settings = root.peek("spec.set")
    last = [
        layers.setting(Part(None, settings.origin, settings.path, place=settings.place.below(key)), key, value)
        for key, value in sorted(layers.table(root, "spec.set").items())
    ]
    for over in [[each] for each in configs.get(id(document), [])] or [[]]:
        values = [layer for each in (root, *over) for layer in _values(each, repository)]
        chart = charts.by_name(word(root, "spec.chart") or name, place, [*values, *last], root.peek("spec.repo"))
        yield chart.at_version(word(root, "spec.version"))


def _charts(repository: Repository, name: str) -> tuple[Namesakes, dict[int, list[Part]]]:
    """The HelmCharts of one name, and the HelmChartConfigs of each."""
    owners = Namesakes(each for each in repository.objects("HelmChart", name) if api_group(each.value) == _GROUP)
    return owners, owners.by_nearest(repository.objects("HelmChartConfig", name))


def _values(root: Part, repository: Repository) -> Iterator[Part]:
    yield layers.from_text(root.peek("spec.valuesContent"))
    yield layers.inline(root.peek("spec.values"))
    for secret in listed(root, "spec.valuesSecrets"):
        for key in listed(secret, "keys"):
            yield Data(repository, word(root, "metadata.namespace")).get(secret, "Secret", str(key.value))


# kubeadm keeps a cluster's configuration in these ConfigMaps, each under one key.
_KUBEADM_KEYS = {"kubeadm-config": "ClusterConfiguration", "kubelet-config": "kubelet"}
_KUBEADM_HEADERS = {
    "ClusterConfiguration": {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"},
    "kubelet": {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"},
}


def unwrap_kubeadm(document: Document, _repository: Repository) -> Iterator[Document]:
    # Up to Kubernetes 1.23, the kubelet's name ended with the version.
    if key := _KUBEADM_KEYS.get(re.sub(r"-1\.[0-9]+$", "", name_of(document))):
        inner = layers.from_text(Part.of(document).peek(f"data.{key}"))
        if isinstance(inner.value, Unknown):
            yield Unreadable(inner.value.finding(inner))
        elif inner.value:
            yield Embedded(_KUBEADM_HEADERS[key] | inner.value | {SOURCE_KEY: inner.as_source()}, inner.path)
