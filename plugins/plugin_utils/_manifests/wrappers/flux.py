"""Flux's HelmRelease."""

from __future__ import annotations

from collections.abc import Iterator

from ..documents import Document, api_group, name_of
from ..part import Part
from ..templates import why_unresolved
from ..values import ChartValues, Unknown, Values
from . import charts, layers
from .layers import listed, word
from .overlays.builds import Build, Builds
from .overlays.data import Data
from .overlays.patches import Patch, applied_to, patches_in
from .repository import Repository, nearest_to

_READ = ("values", "valuesFrom", "postRenderers", "chartRef")


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != "helm.toolkit.fluxcd.io":
        return
    root = Part.of(document)
    others = repository.objects("HelmRelease", name_of(document), word(root, "metadata.namespace"))
    is_patch = root.origin in repository.once(_patch_files)
    if not _names_a_chart(root) and (is_patch or any(map(_names_a_chart, others))):
        return  # It is read with the release that it patches.
    # Which overlay a host's cluster uses is not known, so each counts.
    for build, patches in _variants(root, others, repository):
        if all(word(patch.body, "$patch") != "delete" for patch in patches):
            yield from _release(root, patches, Data(repository, word(root, "metadata.namespace"), build))


def _patch_files(repository: Repository) -> set[str]:
    return {patch.body.origin for step in repository.once(Builds).steps for patch in patches_in(step, repository)}


def _names_a_chart(release: Part) -> bool:
    return bool(word(release, "spec.chart.spec.chart") or word(release, "spec.chartRef.name"))


def _variants(root: Part, others: list[Part], repository: Repository) -> list[tuple[Build, list[Patch]]]:
    builds, complete = repository.once(Builds), list(filter(_names_a_chart, others))
    found = [(build, applied_to(root, build, repository)) for build in builds.of(root.origin)]
    if not found:
        # No kustomization leads to it, so a patch can only be told by its target.
        found = [((), patches) for step in builds.steps if (patches := applied_to(root, (step,), repository))]
    for each in others:
        is_loose = not _names_a_chart(each) and each.origin not in repository.once(_patch_files)
        if is_loose and root in nearest_to(each.origin, complete):
            found.append(((), [Patch(each, each.below("target"))]))
    return found or [((), [])]


def _references(root: Part, patches: list[Patch]) -> list[Part]:
    """valuesFrom, which a partial object replaces whole, and which a JSON patch changes item by item."""
    references = listed(root, "spec.valuesFrom")
    for patch in patches:
        keys, value = patch.keys, patch.body.peek("value")
        if keys[:2] == ["spec", "valuesFrom"] and len(keys) == 3 and (keys[2] == "-" or keys[2].isdecimal()):
            at = len(references) if keys[2] == "-" else int(keys[2][:9])
            references[at : at + (patch.operation != "add")] = [value] if value else []
        elif keys[:2] == ["spec", "valuesFrom"] and len(keys) > 2:
            references.append(layers.unknown(patch.body, "changes an entry of valuesFrom"))
        elif "valuesFrom" in patch.as_object().peek("spec").only(dict):
            references = listed(patch.as_object(), "spec.valuesFrom")
    return references


def _release(written: Part, patches: list[Patch], data: Data) -> Iterator[ChartValues]:
    repository, place = data.repository, written.peek("spec.values")
    patches = [patch for patch in patches if any(key in str(patch.body.value) for key in _READ)]
    for patch in patches:
        repository.refer(patch.body.origin)
    objects, references = [written, *(patch.as_object() for patch in patches)], _references(written, patches)
    root = Values.merged(written, objects) if patches else written
    values = [
        *(_referred(each, data) for each in references if not word(each, "targetPath")),
        *(layers.inline(each.peek("spec.values")) for each in objects),
        *(_referred(each, data) for each in references if word(each, "targetPath")),
        *(_post_renderer(each) for each in listed(root, "spec.postRenderers") if "cni" in str(each.value).lower()),
    ]
    reference = root.peek("spec.chartRef")
    spec = _chart_source(reference, data.namespace, repository) if reference else written.peek("spec.chart.spec")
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
        yield charts.by_name(chart, place, [*files, *values], publisher=spec)


def _referred(reference: Part, data: Data) -> Part:
    if isinstance(reference.value, Unknown):
        return reference
    key, target = word(reference, "valuesKey") or "values.yaml", word(reference, "targetPath")
    found = data.get(reference, word(reference, "kind"), key, as_values=not target)
    if not target:
        return found
    is_literal = reference.peek("literal").value is True
    text = found.value
    is_quoted = not is_literal and isinstance(text, str) and text[:1] + text[-1:] in ("''", '""')
    return layers.setting(found, target, text[1:-1] if is_quoted else text, not is_quoted, is_literal)


def _post_renderer(renderer: Part) -> Part:
    return layers.unknown(renderer, "changes what the chart renders")
