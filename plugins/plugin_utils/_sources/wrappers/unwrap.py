"""Add to the operator's documents those that they wrap."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..._core.codes import MANIFEST_UNCHECKED
from ..._core.findings import Finding
from ..documents import Document, is_named, source
from ..fragments import is_not_followed
from ..parsing import Parsed
from ..part import Part
from ..values import ChartValues, Unreadable, Values
from . import addons, argo, charts, flux, helmfile, kubespray, kustomize, rancher, talos
from .builds import Builds
from .patches import not_followed
from .repository import Repository

Wrapper = Callable[[Document, Repository], Iterator[Document]]

_BY_KIND: dict[str | None, Wrapper] = {
    "HelmRelease": flux.unwrap,
    "Application": argo.unwrap,
    "ApplicationSet": argo.unwrap,
    "HelmChart": addons.unwrap,
    "HelmChartConfig": addons.unwrap,
    "HelmChartProxy": addons.unwrap_proxy,
    "HelmReleaseProxy": addons.unwrap_proxy,
    "Cluster": addons.unwrap_eks_anywhere,
    "Kustomization": kustomize.unwrap,
    "Component": kustomize.unwrap,
    "ConfigMap": addons.unwrap_kubeadm,
    kubespray.KIND: kubespray.unwrap,
}
_WITHOUT_A_KIND: tuple[Wrapper, ...] = (kustomize.unwrap, helmfile.unwrap)


@dataclass(frozen=True)
class Unwrapped:
    documents: list[Document]
    referred: dict[str, list[str]]
    """The files that wrappers take values from, each with the files of those wrappers."""
    findings: list[Finding]


def unwrap(documents: list[Document], parse: Callable[[str], Parsed]) -> Unwrapped:
    """Nothing is refused here: a fault in a chart's values matters only to those who read that chart."""
    repository, result = Repository(documents, parse), []
    for document in (*documents, *rancher.deployed_templates(repository)):
        result.append(document)
        kind = document.get("kind")
        for wrapper in filter(None, _WITHOUT_A_KIND if kind is None else [_BY_KIND.get(str(kind))]):
            repository.wrapper = source(document)
            found = wrapper(document, repository)
            # A HelmRelease is read once for each build, with the doubts of that build alone.
            finish = flux.filled_in if wrapper is flux.unwrap else _with_doubts
            result += (finish(each, repository) for each in found)
    result += charts.installed_by_nobody(repository)
    result += [*kubespray.found_in(repository), *rancher.found_in(repository), *talos.found_in(repository)]
    result += map(_not_followed, filter(is_not_followed, documents))
    # Such a file is one layer among several, and must not be read once more as if it stood alone.
    kept = [each for each in result if is_named(each) or source(each) not in repository.values_files]
    findings = [each.finding for each in kept if isinstance(each, Unreadable)]
    kept = [each for each in kept if not isinstance(each, Unreadable)]
    return Unwrapped(kept, dict(repository.referred), findings)


def _not_followed(document: Document) -> Document:
    cause = f"is {document['kind']} of {document['apiVersion']}, so the cluster that it describes was not checked"
    fix = "We do not read this kind. Leave the file out with nodeready_exclude, or check the cluster once it runs."
    return Unreadable(Part.of(document).peek("kind").finding(MANIFEST_UNCHECKED, cause, fix))


def _with_doubts(document: Document, repository: Repository) -> Document:
    if isinstance(document, ChartValues) and (doubts := repository.once(_doubts, repository.wrapper)):
        document.merged = Values.merged(document.merged, [*document.merged.layers, *doubts])
    return document


def _doubts(repository: Repository, file: str) -> list[Part]:
    return [layer for step in repository.once(Builds).steps_over(file) for layer in repository.once(not_followed, step)]
