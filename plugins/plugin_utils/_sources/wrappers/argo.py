"""Argo CD's Application, and those that an ApplicationSet makes. What only a cluster knows stays a placeholder."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product, takewhile
from typing import Any

from ..._core.parsing import ParseError
from ..._core.places import Place
from ..._core.yaml_reader import parse_yaml
from ..documents import Document, api_group
from ..part import Part
from ..templates import why_unresolved
from ..values import Unknown
from . import charts, layers
from .layers import listed, word
from .repository import Repository

MAX_COMBINATIONS = 10_000
_PARAMETER = re.compile(r"\{\{\s*\.?([\w.-]+)\s*\}\}")

Elements = tuple[Part, ...]
"""What gives one Application its parameters. The first element that has a name wins."""


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    if api_group(document) != "argoproj.io":
        return
    root = Part.of(document)
    is_set, patch = document["kind"] == "ApplicationSet", root.peek("spec.templatePatch")
    last = [layers.unknown(patch, "is a template")] if re.search("helm|source", word(root, patch.path)) else []
    for templates in generated(root) if is_set else [[root]]:
        name = str(_won(templates, "metadata.name").value or "")
        for written in _sources(templates):
            yield from _Source(written, name, is_set, repository).charts(last)


def _won(parts: Sequence[Part], key: str) -> Part:
    """A generator's template wins field by field, where the field is not empty. A list is one field."""
    return next((part.peek(key) for part in reversed(parts) if part.peek(key)), parts[0].peek(key))


def _sources(templates: list[Part]) -> list[list[Part]]:
    """Each source, as every template has it. A hydrator's source comes before `sources`, and those before `source`."""
    if _won(templates, "spec.sourceHydrator"):
        return [[each.peek("spec.sourceHydrator.drySource") for each in templates]]
    several = next(filter(None, (listed(each, "spec.sources") for each in reversed(templates))), [])
    return [[source] for source in several] or [[each.peek("spec.source") for each in templates]]


@dataclass
class _Source:
    written: list[Part]
    name: str
    is_template: bool
    repository: Repository

    def __post_init__(self) -> None:
        self._path, self._chart, url = (self._word(key) for key in ("path", "chart", "repoURL"))
        if url.startswith("oci://") and self._path in ("", "."):
            self._chart = self._chart or url
        is_in_git = self._path and not self._chart
        self._directory = self.repository.path_from_top(self.written[0].origin, self._path) if is_in_git else None
        names = (".argocd-source.yaml", f".argocd-source-{self.name}.yaml") if self._directory else ()
        files = filter(os.path.isfile, (self.repository.path_beside(f"{self._directory}/", name) for name in names))
        self._overrides = [self.repository.file(_won(self.written, "path"), file, file) for file in files]

    def _word(self, key: str) -> str:
        value = _won(self.written, key).value
        return value.strip() if isinstance(value, str) else ""

    def _helm(self, key: str) -> list[Part]:
        """The files in the source's directory are merge patches: they add to a mapping, and replace all else."""
        found = [_won(self.written, f"helm.{key}")]
        for helm in (file.peek("helm") for file in self._overrides):
            if isinstance(helm.value, dict) and key in helm.value:
                is_merged = isinstance(helm.value[key], dict) and isinstance(found[-1].value, dict)
                found = [*(found if is_merged else ()), helm.peek(key)]
        return found

    def _entries(self, key: str) -> list[Part]:
        given = self._helm(key)[-1]
        return given.items() if isinstance(given.value, list) else []

    def charts(self, last: list[Part]) -> Iterator[Document]:
        if not (self._chart or _won(self.written, "helm") or charts.is_chart(self._directory)):
            return
        # valuesObject takes the place of values; the two are not merged.
        objects, text = self._helm("valuesObject"), self._helm("values")[-1]
        place = text if objects[-1].value is None else objects[-1]
        inline = [layers.from_text(text, self.is_template)] if place is text else map(layers.inline, objects)
        unread = (file for file in self._overrides if isinstance(file.value, Unknown))
        values = [*self._files(), *inline, *self._parameters(), *unread, *last]
        if self._directory and charts.is_chart(self._directory):
            yield from charts.in_directory(self._directory, place, values, self.repository)
        elif not self._chart:
            cause = why_unresolved(self._path)
            guess = self.name if cause or self._path == "." else os.path.basename(self._path.rstrip("/"))
            yield charts.guessed(guess, _won(self.written, "path"), cause or "is not in this repository", place, values)
        elif cause := why_unresolved(self._chart):
            yield charts.guessed(self.name, _won(self.written, "chart"), cause, place, values)
        else:
            chart = charts.by_name(self._chart, place, values, _won(self.written, "repoURL"))
            yield chart.at_version(self._word("targetRevision"))

    def _files(self) -> Iterator[Part]:
        """A file counts once, where it is first named. A glob leaves out the files that are named themselves."""
        references = [(each, self._path_of(each)) for each in self._entries("valueFiles")]
        named, taken = {path for _reference, path in references}, set()
        may_be_missing = self._helm("ignoreMissingValueFiles")[-1].value is True
        for position, (reference, pattern) in enumerate(references):
            # The chart's own file changes something only after another one.
            if position == 0 and reference.value == "values.yaml":
                taken.add(pattern or reference.value)
            matched = self.repository.matches(pattern)
            for path in [each for each in matched if each not in named] if matched else [pattern]:
                is_missing = path is not None and not os.path.isfile(path) and not why_unresolved(reference.value)
                if (path or str(reference.value)) not in taken and not (is_missing and may_be_missing):
                    taken.add(path or str(reference.value))
                    yield self.repository.file(reference, path)

    def _path_of(self, reference: Part) -> str | None:
        """From the chart's directory, from the top of its repository, or as $REF/PATH from that of another source."""
        name = str(reference.value)
        if not name.startswith(("$", "/")):
            return self._directory and self.repository.path_beside(f"{self._directory}/", name)
        parts, origin = name.split("/")[1:], self.written[0].origin
        fixed = list(takewhile(lambda part: not glob.has_magic(part), parts))
        # A file is known to be missing where its directory is here.
        for count in (len(fixed), len(fixed) - 1) if fixed[1:] else [len(fixed)]:
            if top := self.repository.path_from_top(origin, "/".join(fixed[:count])):
                return os.path.join(top, *parts[count:])
        return None

    def _parameters(self) -> Iterator[Part]:
        """Helm applies --set, then --set-string, then --set-file."""
        for each in sorted(self._entries("parameters"), key=_is_forced):
            value = each.value.get("value", "") if isinstance(each.value, dict) else None
            if isinstance(value, str) and re.search(r"\$[A-Za-z_]", value.replace("$$", "")):
                value = Unknown("holds a variable that Argo CD fills in")
            yield layers.setting(each, word(each, "name"), value, is_typed=not _is_forced(each))
        for each in self._entries("fileParameters"):
            yield layers.setting(each, word(each, "name"), Unknown(f"comes from the file {word(each, 'path')}"))


def _is_forced(parameter: Part) -> bool:
    return parameter.peek("forceString").value is True


def generated(root: Part) -> Iterator[list[Part]]:
    """For each Application, the common template and then the generator's own, with their parameters filled in."""
    for generator in listed(root, "spec.generators") or [root.below("spec.generators")]:
        kinds = generator.value if isinstance(generator.value, dict) else ()
        written = [root.peek("spec.template"), *filter(None, (generator.peek(f"{kind}.template") for kind in kinds))]
        for elements in _generated(generator):
            yield [_filled(template, elements) for template in written]


def _generated(generator: Part) -> list[Elements]:
    if inner := listed(generator, "matrix.generators"):
        combined = (sum(each, ()) for each in product(*map(_generated, inner)))
        found = [*islice(combined, MAX_COMBINATIONS), *([()] if any(combined) else [])]
    elif inner := listed(generator, "merge.generators"):
        keys, found = [str(key.value) for key in listed(generator, "merge.mergeKeys")], _generated(inner[0])
        for later in inner[1:]:
            found = list(_merged(found, _generated(later), keys))
    else:
        found = [(element,) for element in _listed_elements(generator)] or [()]
    return [each for each in found if _is_selected(each, generator.peek("selector"))]


def _listed_elements(generator: Part) -> list[Part]:
    found, text = listed(generator, "list.elements"), generator.peek("list.elementsYaml")
    with suppress(ParseError):
        for document in parse_yaml(word(generator, "list.elementsYaml"), []):
            found += replace(text, value=document).only_mappings()
    return found


def _merged(bases: list[Elements], overrides: list[Elements], keys: list[str]) -> Iterator[Elements]:
    """A base whose keys are unknown may meet any override, or none."""
    by_keys = {tuple(_text(each, key) for key in keys): each for each in overrides}
    for base in bases:
        own = tuple(_text(base, key) for key in keys)
        if None in own:
            yield from (each + base for each in ((), *filter(None, overrides)))
        else:
            yield by_keys.get(own, ()) + base


def _is_selected(elements: Elements, selector: Part) -> bool:
    """A parameter that is unknown may match."""
    wanted = [(key, "In", [value]) for key, value in layers.table(selector, "matchLabels").items()]
    for each in listed(selector, "matchExpressions"):
        wanted.append((word(each, "key"), word(each, "operator"), [item.value for item in listed(each, "values")]))
    for key, operator, values in wanted:
        if (text := _text(elements, key)) is not None:
            refusals = {"In": text not in values, "NotIn": text in values, "DoesNotExist": True}
            if refusals.get(operator):
                return False
    return True


def _given(elements: Elements, name: str) -> Part | None:
    return next((part for each in elements if isinstance((part := each.peek(name)).value, str | int)), None)


def _text(elements: Elements, name: str) -> str | None:
    given = _given(elements, name)
    if given is None:
        return None
    return str(given.value).lower() if isinstance(given.value, bool) else str(given.value)


def _filled(template: Part, elements: Elements) -> Part:
    """A value that is one parameter has the place of the element that gives it."""
    places: dict[str, Place] = {}

    def parameter(found: re.Match[str]) -> str:
        text = _text(elements, found[1])
        return found[0] if text is None else text

    def fill(value: Any, path: str) -> Any:
        if isinstance(value, dict):
            return {key: fill(item, f"{path}.{key}") for key, item in value.items()}
        if isinstance(value, list):
            return [fill(item, f"{path}[{position}]") for position, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        if (whole := _PARAMETER.fullmatch(value.strip())) and (given := _given(elements, whole[1])) is not None:
            places[path] = given.place
        # The second generator of a matrix may use the first one's parameters.
        return _PARAMETER.sub(parameter, _PARAMETER.sub(parameter, value))

    value = fill(template.value, "")
    return replace(template, value=value, place=template.place.with_keys(places))
