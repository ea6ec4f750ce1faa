"""Flux's HelmRelease."""

from __future__ import annotations

from collections.abc import Iterator

from ..documents import Document, api_group, name_of
from ..part import Part
from ..templates import why_unresolved
from ..values import ChartValues, Values
from . import charts, kustomize, layers
from .layers import listed, word
from .repository import Repository, nearest_to


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != "helm.toolkit.fluxcd.io":
        return
    root = Part.of(document)
    others = repository.objects("HelmRelease", name_of(document), word(root, "metadata.namespace"))
    complete = [each for each in others if _names_a_chart(each)]
    if not _names_a_chart(root) and complete:
        return  # It is an overlay's patch, which is read with the release that it patches.
    overlays = [each for each in others if not _names_a_chart(each) and root in nearest_to(each.origin, complete)]
    patches = kustomize.patches_of(root, repository)
    # Which overlay a host's cluster uses is not known, so each counts.
    variants = [[overlay] for overlay in overlays] + list(patches)
    for variant in variants or [[]]:
        yield from _release(Values.merged(root, [root, *variant]) if variant else root, [root, *variant], repository)


def _names_a_chart(release: Part) -> bool:
    return bool(word(release, "spec.chart.spec.chart") or word(release, "spec.chartRef.name"))


def _release(root: Part, written: list[Part], repository: Repository) -> Iterator[ChartValues]:
    namespace, place = word(root, "metadata.namespace"), written[0].peek("spec.values")
    references = listed(root, "spec.valuesFrom")
    values = [
        *(_referred(each, namespace, repository) for each in references if not word(each, "targetPath")),
        *(layers.inline(each.peek("spec.values")) for each in written),
        *(_referred(each, namespace, repository) for each in references if word(each, "targetPath")),
        *(_post_renderer(each) for each in listed(root, "spec.postRenderers") if "cni" in str(each.value).lower()),
    ]
    reference = root.peek("spec.chartRef")
    spec = _chart_source(reference, namespace, repository) if reference else written[0].peek("spec.chart.spec")
    chart = spec and (word(spec, "chart") or word(spec, "url"))
    if spec is not None and chart and not why_unresolved(chart.rpartition("/")[2]):
        yield from _chart(chart, spec, place, values, repository)
    elif reference:
        name = word(reference, "name")
        cause = f"names the {word(reference, 'kind')} {name}, which the manifests do not resolve"
        yield charts.guessed(name, reference, cause, place, values)
    else:
        cause = why_unresolved(chart) or "is not set"
        yield charts.guessed(word(root, "metadata.name"), root.peek("spec.chart.spec.chart"), cause, place, values)


def _chart_source(reference: Part, namespace: str, repository: Repository) -> Part | None:
    namespace = word(reference, "namespace") or namespace
    found = repository.objects(word(reference, "kind"), word(reference, "name"), namespace)
    specs = [each.peek("spec") for each in found if word(each, "spec.chart") or word(each, "spec.url")]
    return next(iter(nearest_to(reference.origin, specs)), None)


def _chart(chart: str, spec: Part, place: Part, values: list[Part], repository: Repository) -> Iterator[ChartValues]:
    is_in_git = word(spec, "sourceRef.kind") in ("GitRepository", "Bucket")
    files = [
        repository.file(each, repository.path_from_top(spec.origin, str(each.value)) if is_in_git else None)
        for each in listed(spec, "valuesFiles")
        if each.value != "values.yaml"
    ]
    directory = repository.path_from_top(spec.origin, chart) if is_in_git else None
    if directory and charts.is_chart(directory):
        yield from charts.in_directory(directory, place, [*files, *values], repository)
    else:
        yield charts.by_name(chart, place, [*files, *values])


def _referred(reference: Part, namespace: str, repository: Repository) -> Part:
    key, target = word(reference, "valuesKey") or "values.yaml", word(reference, "targetPath")
    found = repository.data(reference, word(reference, "kind"), key, namespace, as_values=not target)
    if not target:
        return found
    is_literal = reference.peek("literal").value is True
    text = found.value
    is_quoted = not is_literal and isinstance(text, str) and text[:1] + text[-1:] in ("''", '""')
    return layers.setting(found, target, text[1:-1] if is_quoted else text, not is_quoted, is_literal)


def _post_renderer(renderer: Part) -> Part:
    return layers.unknown(renderer, "changes what the chart renders")
