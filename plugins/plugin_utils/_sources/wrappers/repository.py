"""What a wrapper can refer to: other objects among the manifests, and files near its own."""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import Any, TypeVar, cast

from ..._core.places import Place
from ..._core.text import grouped
from .. import discovery
from ..discovery import shown
from ..documents import Document, file_of, name_of, source
from ..parsing import Parsed
from ..part import Part
from ..templates import why_unresolved
from .layers import joined, unknown, word

T = TypeVar("T")


class Repository:
    def __init__(self, documents: list[Document], parse: Callable[[str], Parsed]) -> None:
        self.documents = documents
        self.parse = cache(parse)
        self.wrapper = ""
        """The file of the document that is being unwrapped."""
        self._made: dict[object, Any] = {}
        self.referred: dict[str, list[str]] = defaultdict(list)
        self.values_files: set[str] = set()

    @cached_property
    def without_kind(self) -> list[Document]:
        """Values, variables and the own files of tools. An export has thousands of documents, and none of these."""
        return [each for each in self.documents if "kind" not in each]

    @cached_property
    def _by_kind(self) -> dict[str, list[Document]]:
        return grouped(
            self.documents, lambda each: "Kustomization" if is_kustomization(each) else str(each.get("kind"))
        )

    def of_kind(self, kind: str) -> list[Document]:
        return self._by_kind.get(kind, [])

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Document]]:
        return grouped(self.documents, lambda each: (str(each.get("kind")), name_of(each)))

    @cached_property
    def _by_path_end(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in dict.fromkeys(map(source, self.documents)):
            parts = name.split("/")
            for start in range(1, len(parts)):
                found["/".join(parts[start:])].append(name)
        return found

    def once(self, make: Callable[..., T], *keys: Hashable) -> T:
        """What several wrappers need to know, made from the repository and these keys."""
        if (make, keys) not in self._made:
            self._made[make, keys] = make(self, *keys)
        return cast(T, self._made[make, keys])

    def objects(self, kind: str, name: str) -> list[Part]:
        return list(map(Part.of, self._by_name.get((kind, name), ())))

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
        elsewhere = self._by_path_end.get(path, [])
        return elsewhere[0] if len(elsewhere) == 1 else None

    def refer(self, path: str) -> None:
        self.referred[path].append(self.wrapper)

    def read(self, path: str) -> list[Part]:
        """The documents of a file that a wrapper needs beside its values."""
        return list(map(Part.of, self.parse(path).documents)) if os.path.isfile(path) else []

    def matches(self, pattern: str | None) -> list[str]:
        """The files that a glob matches, and none for a plain path."""
        is_glob = pattern is not None and glob.has_magic(pattern) and "\0" not in pattern
        return discovery.matches("", pattern) if pattern and is_glob else []

    def file(self, reference: Part, path: str | None, name: str | None = None) -> Part:
        """The layer in a file of values. `name` is what the reference calls it."""
        name = name or str(reference.value)
        if cause := why_unresolved(name):
            return unknown(reference, cause)
        if path is None or not os.path.isfile(path):
            return unknown(reference, f"names {name}, which is not in this repository")
        self.values_files.add(path)
        self.refer(path)
        parsed = self.parse(path)
        if parsed.fault and not parsed.in_template:
            is_fault = not (parsed.signs.is_template or parsed.signs.is_closed)
            return unknown(reference, f"names a file that cannot be read ({parsed.fault.message})", is_fault)
        documents = parsed.documents or parsed.in_template
        return through(reference, Part(joined(documents), path, place=Place(path)))


def is_kustomization(document: Document) -> bool:
    if "kind" in document:
        return document["kind"] in ("Kustomization", "Component")
    return PurePath(source(document)).stem.lower() == "kustomization"


def through(reference: Part, inner: Part) -> Part:
    """A part of another file, whose place also names the file and the key that led there."""
    if inner.origin == reference.origin:
        return inner
    return replace(inner, origin=f"{reference.origin} ({', '.join(filter(None, (reference.path, inner.origin)))})")


class Namesakes:
    """Objects of one name. Each cluster of a repository has its own, and keeps them together."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self._below: dict[tuple[str | None, str], list[Part]] = defaultdict(list)
        for part in parts:
            self.add(part, word(part, "metadata.namespace"))

    def add(self, part: Part, namespace: str) -> None:
        for scope in (None, _stated(namespace)):
            for directory in directories_above(part.origin):
                self._below[scope, directory].append(part)

    def nearest_to(self, file: str, namespace: str) -> list[Part]:
        """An object without a namespace gets one from kustomize or kubectl, so it may be in any."""
        for directory in directories_above(file):
            if _stated(namespace):
                found = self._below.get((namespace, directory), []) + self._below.get(("", directory), [])
            else:
                found = self._below.get((None, directory), [])
            if found:
                return found
        return []

    def by_nearest(self, parts: Iterable[Part]) -> dict[int, list[Part]]:
        """Other objects, under the id of each document that they are nearest to."""
        found = defaultdict(list)
        for part in parts:
            for owner in self.nearest_to(part.origin, word(part, "metadata.namespace")):
                found[id(owner.value)].append(part)
        return found


def _stated(namespace: str) -> str:
    return "" if why_unresolved(namespace) else namespace


def directories_above(origin: str) -> list[str]:
    """The directories above an origin's file, with the nearest first."""
    found = [os.path.dirname(os.path.abspath(file_of(origin)))]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found
