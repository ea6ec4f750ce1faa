"""The HelmChart of k3s and RKE2, and the HelmChartConfig that lays values over it."""

from __future__ import annotations

from collections.abc import Iterator

from ..documents import Document, api_group, name_of
from ..part import Part
from . import charts, layers
from .layers import listed, word
from .overlays.data import Data
from .repository import Repository, nearest_to

_GROUP = "helm.cattle.io"


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != _GROUP:
        return
    root, name = Part.of(document), name_of(document)
    namespace, place = word(root, "metadata.namespace"), root.peek("spec.valuesContent")
    owners = [each for each in repository.objects("HelmChart", name, namespace) if api_group(each.value) == _GROUP]
    if document["kind"] == "HelmChartConfig":
        # RKE2 writes the HelmChart of each chart that it ships, under the chart's name.
        yield from [] if owners else [charts.by_name(name, place, list(_values(root, repository)))]
        return
    configs = repository.objects("HelmChartConfig", name, namespace)
    settings = root.peek("spec.set")
    given = settings.value if isinstance(settings.value, dict) else {}
    last = [layers.setting(settings, key, value) for key, value in sorted(given.items())]
    for over in [[each] for each in configs if root in nearest_to(each.origin, owners)] or [[]]:
        values = [layer for each in (root, *over) for layer in _values(each, repository)]
        yield charts.by_name(word(root, "spec.chart") or name, place, [*values, *last], root.peek("spec.repo"))


def _values(root: Part, repository: Repository) -> Iterator[Part]:
    yield layers.from_text(root.peek("spec.valuesContent"))
    yield layers.inline(root.peek("spec.values"))
    for secret in listed(root, "spec.valuesSecrets"):
        for key in listed(secret, "keys"):
            yield Data(repository, word(root, "metadata.namespace")).get(secret, "Secret", str(key.value))
