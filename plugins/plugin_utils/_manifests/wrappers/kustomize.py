"""A kustomization's helmCharts, and its inline patches of a wrapper."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..._core.parsing import ParseError
from ..._core.yaml_reader import parse_yaml
from ..documents import Document
from ..part import Part
from . import charts, layers
from .layers import listed, word
from .repository import Repository, is_kustomization, through


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    root = Part.of(document)
    home = word(root, "helmGlobals.chartHome") or "charts"
    for entry in listed(root, "helmCharts") if is_kustomization(document) else ():
        name, place = word(entry, "name"), entry.peek("valuesInline")
        directory = repository.path_beside(root.origin, f"{home}/{name}")
        # With a repository, kustomize keeps what it pulled in a directory that also names the version.
        pulled = repository.path_beside(root.origin, f"{home}/{name}-{entry.peek('version').value}/{name}")
        if local := next(filter(charts.is_chart, (pulled, directory)), None):
            yield from charts.in_directory(local, place, _values(entry, local, repository), repository)
        else:
            yield charts.by_name(name, place, _values(entry, None, repository))


def _values(entry: Part, directory: str | None, repository: Repository) -> list[Part]:
    def file(reference: Part) -> Part:
        return repository.file(reference, repository.path_beside(entry.origin, str(reference.value)))

    order, own, inline = entry.peek("valuesMerge"), entry.peek("valuesFile"), layers.inline(entry.peek("valuesInline"))
    first = [file(own)] if own else []
    if inline and order.value == "merge" and not own:
        # The chart's own values.yaml then takes the file's place, and so wins over the inline values.
        defaults = repository.file(order, f"{directory}/values.yaml") if directory else None
        first = [defaults or layers.unknown(order, "lets the chart's own values.yaml win, which is not at hand")]
    orders = {"merge": [inline, *first], "replace": [inline] if inline else first}
    return [*orders.get(str(order.value), [*first, inline]), *map(file, listed(entry, "additionalValuesFiles"))]


def patches_of(target: Part, repository: Repository) -> Iterator[list[Part]]:
    """For each kustomization, or Kustomization of Flux's, that patches an object's values: the patches as objects."""
    for entries in repository.patches:
        if found := [patch for entry in entries for patch in _patches(entry, target, repository)]:
            yield found


def _patches(entry: Part, target: Part, repository: Repository) -> Iterator[Part]:
    kind, name, text = word(target, "kind"), word(target, "metadata.name"), word(entry, "patch")
    aim = entry.peek("target")
    is_aimed = bool(aim) and word(aim, "kind") in ("", kind) and _is_name(word(aim, "name") or ".*", name)
    bodies: list[Part] = []
    if is_aimed and word(entry, "path"):
        path = repository.path_beside(entry.origin, word(entry, "path"))
        bodies = [through(entry, each) for each in repository.read(path) if "op" in each.value]
    elif "values" in text and (is_aimed or name in text):
        with suppress(ParseError):
            for each in parse_yaml(text, []):
                body = entry.below("patch", each)
                bodies += body.items() if isinstance(each, list) else [body]
    for body in bodies:
        if word(body, "path").startswith("/spec/values") and is_aimed:
            yield _operation(body)
        elif word(body, "kind") == kind and (is_aimed or word(body, "metadata.name") == name):
            yield body


def _is_name(pattern: str, name: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error:
        return False


def _operation(operation: Part) -> Part:
    """One of a JSON patch. `remove` has no value, and null is what takes a key away from values."""
    keys, value = word(operation, "path").split("/")[1:], operation.peek("value").value
    for key in reversed(keys):
        value = [value] if key == "-" or key.isdigit() else {key.replace("~1", "/"): value}
    return replace(operation, value=value if word(operation, "op") in ("add", "replace", "remove") else {})
