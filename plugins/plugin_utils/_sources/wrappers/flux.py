"""Flux's HelmRelease, and the variables that Flux fills in after a build."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ..documents import Document, api_group, name_of
from ..part import Part
from ..templates import why_unresolved
from ..values import ChartValues, Unknown, Values
from . import charts, layers
from .builds import Build, Builds, Step
from .layers import listed, word
from .patches import Identity, Patch, ReleasePatches, not_followed
from .repository import Namesakes, Repository
from .values_from import Data, generated_names

MAX_EXTRA_BUILDS = 1000
"""The builds allowed beyond one for each kustomization. Only overlays that include each other reach it."""
_VARIABLE = re.compile(r"\$\{(\w+)(?::?[=-][^{}]*)?\}")


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != "helm.toolkit.fluxcd.io":
        return
    root = Part.of(document)
    namespace = word(root, "metadata.namespace")
    complete, loose = repository.once(_releases, name_of(document))
    is_patch = root.origin in repository.once(ReleasePatches).files
    if not _names_a_chart(root) and (is_patch or complete.nearest_to(root.origin, namespace)):
        return  # It is read with the release that it patches.
    # Which overlay a host's cluster uses is not known, so each counts.
    for build, patches in _variants(root, loose.get(id(document), []), repository):
        if all(word(patch.body, "$patch") != "delete" for patch in patches):
            yield from _release(root, patches, Data(repository, namespace, build))


def _releases(repository: Repository, name: str) -> tuple[Namesakes, dict[int, list[Part]]]:
    """The releases that name a chart, and for each the partial ones that no kustomization lists as a patch."""
    releases, patch_files = repository.objects("HelmRelease", name), repository.once(ReleasePatches).files
    complete = Namesakes(filter(_names_a_chart, releases))
    loose = (each for each in releases if not _names_a_chart(each) and each.origin not in patch_files)
    return complete, complete.by_nearest(loose)


def _names_a_chart(release: Part) -> bool:
    return bool(word(release, "spec.chart.spec.chart") or word(release, "spec.chartRef.name"))


def _depends_on_identity(repository: Repository, name: str) -> bool:
    return repository.once(ReleasePatches).depends_on_identity(name)


def _names_in_patches(repository: Repository) -> set[str]:
    """The names of the ConfigMaps and Secrets that any patch adds to a valuesFrom."""
    patches = repository.once(ReleasePatches).all
    return {word(each, "name") for patch in patches for each in _references(Part(None, ""), [patch])}


def _without_a_build(repository: Repository, identity: Identity) -> list[list[Patch]]:
    """Where no kustomization leads to a release, a patch can only be told by its target."""
    # A kustomization that we do not see may have labelled or moved it.
    patches, identity = repository.once(ReleasePatches), replace(identity, is_known=False)
    selecting = filter(None, (patches.applied(identity, [step]) for step in patches.steps_for(identity.names[0])))
    found = [[patch for patch in each if patch.changes_values] for each in selecting]
    return [*filter(None, found), *([] if all(found) else [[]])]


def _variants(root: Part, loose: list[Part], repository: Repository) -> list[tuple[Build, list[Patch]]]:
    """The patches of each build that may give the release other values."""
    name, builds = word(root, "metadata.name"), repository.once(Builds)
    index, identity = repository.once(ReleasePatches), Identity.of(root)
    own_names = {word(each, "name") for each in listed(root, "spec.valuesFrom")}

    def matters(step: Step) -> bool:
        generated = repository.once(generated_names, step)
        gives_data = not (generated.isdisjoint(own_names) and generated.isdisjoint(repository.once(_names_in_patches)))
        if gives_data or repository.once(not_followed, step):
            return True
        if repository.once(_depends_on_identity, name) and index.changes_identity(name, step):
            return True
        return any(patch.changes_values for patch in index.candidates(name, step))

    limit, data = len(builds.steps) + MAX_EXTRA_BUILDS, Data(repository, "")
    walk, same_under_any_top = builds.of(root.origin, matters), set()
    found = []
    for build in islice(walk, limit):
        if build.steps not in same_under_any_top:
            patches = [patch for patch in index.applied(identity, build.steps) if patch.changes_values]
            found.append((build, patches))
            if not any(data.has_several(each, word(each, "kind"), _key(each)) for each in _references(root, patches)):
                same_under_any_top.add(build.steps)
    if next(walk, None):
        rest = layers.unknown(root.peek("spec"), f"is patched in over {limit:,} combinations of overlays")
        found.append((Build(), [Patch(rest, root.below("target"))]))
    if not found:
        found = [(Build(), patches) for patches in repository.once(_without_a_build, identity)]
    found += ((Build(), [Patch(each, each.below("target"))]) for each in loose)
    return found or [(Build(), [])]


def _key(reference: Part) -> str:
    return word(reference, "valuesKey") or "values.yaml"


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


def _release(written: Part, patches: list[Patch], data: Data) -> Iterator[Document]:
    repository, place = data.repository, written.peek("spec.values")
    unresolved = [patch.body for patch in patches if patch.is_unread]
    unresolved += (layer for step in data.build.steps for layer in repository.once(not_followed, step))
    patches = [patch for patch in patches if not patch.is_unread]
    for patch in patches:
        repository.refer(patch.body.origin)
    objects, references = [written, *(patch.as_object() for patch in patches)], _references(written, patches)
    root = Values.merged(written, objects) if patches else written
    values = [
        *(_referred(each, data) for each in references if not word(each, "targetPath")),
        *(layers.inline(each.peek("spec.values")) for each in objects),
        *(_referred(each, data) for each in references if word(each, "targetPath")),
        *layers.after_rendering(listed(root, "spec.postRenderers")),
        *unresolved,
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
    sources = repository.once(_chart_sources, word(reference, "kind"), word(reference, "name"))
    found = sources.nearest_to(reference.origin, word(reference, "namespace") or namespace)
    return found[0].peek("spec") if found else None


def _chart_sources(repository: Repository, kind: str, name: str) -> Namesakes:
    found = repository.objects(kind, name)
    return Namesakes(each for each in found if word(each, "spec.chart") or word(each, "spec.url"))


def _chart(chart: str, spec: Part, place: Part, values: list[Part], repository: Repository) -> Iterator[Document]:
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
        version = word(spec, "version") or word(spec, "ref.semver") or word(spec, "ref.tag")
        yield charts.by_name(chart, place, [*files, *values], publisher=spec).at_version(version)


def _referred(reference: Part, data: Data) -> Part:
    if isinstance(reference.value, Unknown):
        return reference
    key, target = _key(reference), word(reference, "targetPath")
    found = data.get(reference, word(reference, "kind"), key, as_values=not target)
    if not target:
        return found
    is_literal = reference.peek("literal").value is True
    text = found.value
    is_quoted = not is_literal and isinstance(text, str) and text[:1] + text[-1:] in ("''", '""')
    return layers.setting(found, target, text[1:-1] if is_quoted else text, not is_quoted, is_literal)


def filled_in(document: Document, repository: Repository) -> Document:
    """A value that is one variable gets a last layer, whose place is the variable's definition."""
    if isinstance(document, ChartValues) and (variables := repository.once(_variables)):
        values, last = document.merged, []
        for path in {path: None for layer in values.layers for path in _unknown_in(layer.value)}:
            winner = values.peek(path).layers[-1:]
            raw = winner[0].value.raw if winner and isinstance(winner[0].value, Unknown) else None
            is_list = isinstance(raw, list) and len(raw) == 1
            named = _VARIABLE.fullmatch(str(raw[0] if isinstance(raw, list) and is_list else raw))
            found = variables[named[1]].nearest_to(values.origin, "") if named and named[1] in variables else []
            if len({str(each.value) for each in found}) == 1:
                # A pair of braces makes a list, as with Helm's --set.
                last.append(layers.setting(found[0], path, f"{{{found[0].value}}}" if is_list else found[0].value))
        document.merged = Values.merged(values, [*values.layers, *last]) if last else values
    return document


def _unknown_in(value: object, above: str = "") -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if "." not in str(key) and "[" not in str(key):
            yield from [f"{above}{key}"] if isinstance(item, Unknown) else _unknown_in(item, f"{above}{key}.")


def _variables(repository: Repository) -> dict[str, Namesakes]:
    """A Secret is left out, so that none of its values reaches a finding."""
    builds = [each for each in repository.of_kind("Kustomization") if api_group(each) == "kustomize.toolkit.fluxcd.io"]
    specs = [Part.of(each).peek("spec.postBuild") for each in builds]
    names = {word(each, "name") for spec in specs for each in listed(spec, "substituteFrom")}
    mappings = [spec.peek("substitute") for spec in specs]
    mappings += (each.peek("data") for name in sorted(names) for each in repository.objects("ConfigMap", name))
    found: dict[str, Namesakes] = defaultdict(Namesakes)
    for mapping in mappings:
        for name, variable in layers.by_key(mapping).items():
            if isinstance(variable.value, str | int) and not why_unresolved(variable.value):
                found[name].add(variable, "")
    return dict(found)
