"""The ConfigMaps and Secrets that a wrapper takes values from: among the manifests, or from a generator."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...part import Part
from ...templates import why_unresolved
from .. import layers
from ..layers import listed, unknown, word
from ..repository import Repository, may_share, nearest_to, through
from .builds import Build, Builds

_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


@dataclass(frozen=True)
class Data:
    """As one object sees them, in one build."""

    repository: Repository
    namespace: str
    build: Build = ()

    def get(self, reference: Part, kind: str, key: str, as_values: bool = True) -> Part:
        """A key of the object that a reference names: as a layer of values, or else as text."""
        name = word(reference, "name")
        generators = list(self._generators(kind, name))
        for entry in (each for generator in generators for each in listed(generator, "files")):
            self.repository.values_files.add(self._path(entry))
        found = [*self._stored(kind, name, key), *(each for each in generators if _entry(each, key))]
        chosen = self._in_the_build(found) or self._likely(reference, found)
        results = [self._content(reference, part, key, as_values) for part in chosen]
        if not results:
            has_envs = any(each.peek("envs") for each in generators)
            where = "only a generator's envs may hold" if has_envs else "is not among the manifests"
            return unknown(reference, f"names {key} of the {kind} {name}, which {where}")
        if any(result.value != results[0].value for result in results):
            files = " and ".join(sorted({part.origin for part in chosen}))
            return unknown(reference, f"names the {kind} {name}, which differs between {files}")
        return results[0]

    def _in_the_build(self, found: list[Part]) -> list[Part]:
        """The generator that comes last, or else the objects that the same overlay includes."""
        for step in reversed(self.build):
            if generated := [part for part in found if part.origin == step.part.origin and _is_generator(part)]:
                return generated[-1:]
        builds = self.repository.once(Builds)
        tops = self.build[-1:]
        return [part for part in found if any(other[-1:] == tops for other in builds.of(part.origin))]

    def _likely(self, reference: Part, found: list[Part]) -> list[Part]:
        overriding = [part for part in found if word(part, "behavior") in ("merge", "replace")]
        if overriding and not self.build:
            return overriding
        return nearest_to(reference.origin, [part for part in found if part not in overriding] or overriding)

    def _stored(self, kind: str, name: str, key: str) -> Iterator[Part]:
        for owner in self.repository.objects(kind, name, self.namespace):
            for table in map(owner.peek, ("stringData", "data")):
                if isinstance(table.value, dict) and key in table.value:
                    part = table.below(key, table.value[key])
                    yield _decoded(part) if (kind, table.path) == ("Secret", "data") else part
                    break

    def _generators(self, kind: str, name: str) -> Iterator[Part]:
        for step in self.repository.once(Builds).steps if kind in _GENERATORS else ():
            for generator in step.entries(_GENERATORS[kind]):
                namespace = word(step.part, "namespace") or word(generator, "namespace")
                if word(generator, "name") == name and (step in self.build or may_share(self.namespace, namespace)):
                    yield generator

    def _path(self, entry: Part) -> str:
        return self.repository.path_beside(entry.origin, str(entry.value).rpartition("=")[2])

    def _content(self, reference: Part, holder: Part, key: str, as_values: bool) -> Part:
        """`holder` is the text itself, or a generator that has the key."""
        entry = _entry(holder, key) if _is_generator(holder) else None
        self.repository.refer(holder.origin)
        if entry and ".files[" in entry.path:
            name = entry.value.rpartition("=")[2]
            if not as_values:
                return unknown(reference, f"takes one value from the file {name}")
            return self.repository.file(reference, self._path(entry), name)
        text = replace(entry, value=entry.value.partition("=")[2].strip("\"'")) if entry else holder
        return through(reference, layers.from_text(text) if as_values else text)


def _is_generator(part: Part) -> bool:
    return part.path.startswith(tuple(_GENERATORS.values()))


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
