"""What a wrapper can refer to: other objects among the manifests, and files near its own."""

from __future__ import annotations

import base64
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePath

from ..documents import Document, file_of, name_of, source
from ..files.finding import shown
from ..files.parsing import Parsed
from ..part import Part
from ..templates import why_unresolved
from . import layers
from .layers import listed, unknown, word

_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


class Repository:
    def __init__(self, documents: list[Document], parse: Callable[[str], Parsed]) -> None:
        self.documents = documents
        self.parse = cache(parse)
        self.referred: dict[str, list[str]] = defaultdict(list)
        self.values_files: set[str] = set()

    @cached_property
    def _by_kind(self) -> dict[str, list[Document]]:
        found = defaultdict(list)
        for document in self.documents:
            found["Kustomization" if is_kustomization(document) else str(document.get("kind"))].append(document)
        return found

    def of_kind(self, kind: str) -> list[Document]:
        return self._by_kind.get(kind, [])

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Document]]:
        found = defaultdict(list)
        for document in self.documents:
            found[str(document.get("kind")), name_of(document)].append(document)
        return found

    @cached_property
    def patches(self) -> list[list[Part]]:
        """Of each kustomization, and each Kustomization of Flux's, that has any."""
        roots = map(Part.of, self.of_kind("Kustomization"))
        return list(filter(None, ([*listed(root, "patches"), *listed(root, "spec.patches")] for root in roots)))

    def objects(self, kind: str, name: str, namespace: str) -> list[Part]:
        """An object without a namespace gets one from kustomize or kubectl, so it may be in any."""
        parts = map(Part.of, self._by_name.get((kind, name), ()))
        return [part for part in parts if _may_share(namespace, word(part, "metadata.namespace"))]

    def path_beside(self, file: str, path: str) -> str:
        return shown(os.path.abspath(os.path.join(os.path.dirname(file), path)))

    def path_from_top(self, file: str, path: str) -> str | None:
        """A path from the top of a Git repository, if that is the one that holds `file`, or is among the manifests."""
        path = os.path.normpath(path.lstrip("/"))
        for directory in Path(os.path.abspath(file)).parents:
            if os.path.exists(directory / path):
                return shown(str(directory / path))
            if os.path.exists(directory / ".git"):
                break
        elsewhere = {name for name in map(source, self.documents) if name.endswith(f"/{path}")}
        return elsewhere.pop() if len(elsewhere) == 1 else None

    def refer(self, reference: Part, path: str) -> None:
        self.referred[path].append(file_of(reference.origin))

    def read(self, path: str) -> list[Part]:
        """The documents of a file that a wrapper needs beside its values."""
        return list(map(Part.of, self.parse(path).documents)) if os.path.isfile(path) else []

    def file(self, reference: Part, path: str | None, name: str | None = None) -> Part:
        """The layer in a file of values. `name` is what the reference calls it."""
        name = name or str(reference.value)
        if cause := why_unresolved(name):
            return unknown(reference, cause)
        if path is None or not os.path.isfile(path):
            return unknown(reference, f"names {name}, which is not in this repository")
        self.values_files.add(path)
        self.refer(reference, path)
        parsed = self.parse(path)
        if parsed.fault and not parsed.in_template:
            is_fault = not (parsed.signs.is_template or parsed.signs.is_closed)
            return unknown(reference, f"names a file that cannot be read ({parsed.fault.message})", is_fault)
        documents = parsed.documents or parsed.in_template
        return through(reference, Part(documents[0] if documents else None, path))

    def data(self, reference: Part, kind: str, key: str, namespace: str, as_values: bool = True) -> Part:
        """A key of the ConfigMap or Secret that a reference names: as a layer of values, or else as text."""
        name = word(reference, "name")
        found = [*self._stored(kind, name, key, namespace), *self._generated(kind, name, key, namespace)]
        overriding = [part for part in found if word(part, "behavior") in ("merge", "replace")]
        results = [
            self._content(reference, part, key, as_values) for part in overriding or nearest_to(reference.origin, found)
        ]
        if not results:
            return unknown(reference, f"names {key} of the {kind} {name}, which is not among the manifests")
        if any(result.value != results[0].value for result in results):
            files = " and ".join(sorted({part.origin for part in overriding or found}))
            return unknown(reference, f"names the {kind} {name}, which differs between {files}")
        return results[0]

    def _stored(self, kind: str, name: str, key: str, namespace: str) -> Iterator[Part]:
        for owner in self.objects(kind, name, namespace):
            for table in map(owner.peek, ("stringData", "data")):
                if isinstance(table.value, dict) and key in table.value:
                    part = table.below(key, table.value[key])
                    yield _decoded(part) if (kind, table.path) == ("Secret", "data") else part
                    break

    def _generated(self, kind: str, name: str, key: str, namespace: str) -> Iterator[Part]:
        for root in map(Part.of, self.of_kind("Kustomization")):
            for generator in listed(root, _GENERATORS.get(kind, "")):
                its_namespace = word(root, "namespace") or word(generator, "namespace")
                if word(generator, "name") == name and _may_share(namespace, its_namespace) and _entry(generator, key):
                    yield generator

    def _content(self, reference: Part, holder: Part, key: str, as_values: bool) -> Part:
        """`holder` is the text itself, or a generator of kustomize's that has the key."""
        entry = _entry(holder, key) if isinstance(holder.value, dict) else None
        if entry and ".files[" in entry.path:
            name = entry.value.rpartition("=")[2]
            if not as_values:
                return unknown(reference, f"takes one value from the file {name}")
            return self.file(reference, self.path_beside(holder.origin, name), name)
        text = replace(entry, value=entry.value.partition("=")[2].strip("\"'")) if entry else holder
        self.refer(reference, holder.origin)
        return through(reference, layers.from_text(text) if as_values else text)


def is_kustomization(document: Document) -> bool:
    if "kind" in document:
        return document["kind"] in ("Kustomization", "Component")
    return PurePath(source(document)).stem.lower() == "kustomization"


def through(reference: Part, inner: Part) -> Part:
    """A part of another file, whose place also names the file and the key that led there."""
    if inner.origin == reference.origin:
        return inner
    return replace(inner, origin=f"{reference.origin} ({', '.join(filter(None, (reference.path, inner.origin)))})")


def nearest_to(file: str, parts: list[Part]) -> list[Part]:
    """Each cluster of a repository has its own objects of one name, and keeps them together."""
    shared = [len(os.path.commonpath([_directory(file), _directory(part.origin)])) for part in parts]
    return [part for part, depth in zip(parts, shared, strict=True) if depth == max(shared)]


def _directory(origin: str) -> str:
    return os.path.dirname(os.path.abspath(file_of(origin)))


def _may_share(namespace: str, other: str) -> bool:
    return namespace == other or any(not each or why_unresolved(each) for each in (namespace, other))


def _entry(generator: Part, key: str) -> Part | None:
    for entry in (*listed(generator, "files"), *listed(generator, "literals")):
        if isinstance(entry.value, str) and os.path.basename(entry.value.partition("=")[0]) == key:
            return entry
    return None


def _decoded(part: Part) -> Part:
    if cause := why_unresolved(part.value):
        return unknown(part, cause)
    try:
        return replace(part, value=base64.b64decode(str(part.value)).decode())
    except ValueError:
        return unknown(part, "is not text in base64", is_fault=True)
