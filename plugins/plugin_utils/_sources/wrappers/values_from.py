"""The ConfigMaps and Secrets that a wrapper takes values from: among the manifests, or from a generator."""

from __future__ import annotations

import base64
import os
from collections import defaultdict
from dataclasses import dataclass, field, replace

from ..part import Part
from ..templates import why_unresolved
from . import layers
from .builds import Build, Builds, Step
from .layers import listed, unknown, word
from .repository import Namesakes, Repository, through

_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


def generated_names(_repository: Repository, step: Step) -> set[str]:
    return {word(generator, "name") for generator in step.entries(*_GENERATORS.values())}


def _generators(repository: Repository) -> dict[tuple[str, str], list[tuple[Step, Part]]]:
    found = defaultdict(list)
    for step in repository.once(Builds).steps:
        for kind, key in _GENERATORS.items():
            for generator in step.entries(key):
                found[kind, word(generator, "name")].append((step, generator))
    return found


@dataclass
class _Holders:
    """All that hold one key of the objects of one name. Each is the text itself, or a generator that has the key."""

    count: int = 0
    by_step: dict[Step, Part] = field(default_factory=dict)
    by_top: dict[Step | None, Namesakes] = field(default_factory=lambda: defaultdict(Namesakes))
    plain: Namesakes = field(default_factory=Namesakes)
    overriding: Namesakes = field(default_factory=Namesakes)


def _holders(repository: Repository, kind: str, name: str) -> dict[str, _Holders]:
    """The holders of each key of the objects of one kind and name."""
    found: list[tuple[str, Part, str, Step | None]] = []
    for owner in repository.objects(kind, name):
        texts = {}
        for table in map(owner.peek, ("data", "stringData")):
            for key, part in layers.by_key(table).items():
                texts[key] = _decoded(part) if (kind, table.path) == ("Secret", "data") else part
        found += ((key, part, word(owner, "metadata.namespace"), None) for key, part in texts.items())
    for step, generator in repository.once(_generators).get((kind, name), ()):
        repository.values_files.update(_path(repository, entry) for entry in listed(generator, "files"))
        namespace = word(step.part, "namespace") or word(generator, "namespace")
        found += ((key, generator, namespace, step) for key in _entries(generator))
    by_key: dict[str, _Holders] = defaultdict(_Holders)
    for key, part, namespace, generating in found:
        holders = by_key[key]
        holders.count += 1
        is_overriding = word(part, "behavior") in ("merge", "replace")
        (holders.overriding if is_overriding else holders.plain).add(part, namespace)
        if generating:
            holders.by_step[generating] = part
    for key, part, namespace, _step in found:
        for build in repository.once(Builds).of(part.origin) if by_key[key].count > 1 else ():
            by_key[key].by_top[build.top].add(part, namespace)
    return by_key


def _has_envs(repository: Repository, kind: str, name: str) -> bool:
    return any(generator.peek("envs") for _step, generator in repository.once(_generators).get((kind, name), ()))


@dataclass(frozen=True)
class Data:
    """The ConfigMaps and Secrets as one object sees them, in one build."""

    repository: Repository
    namespace: str
    build: Build = field(default_factory=Build)

    def get(self, reference: Part, kind: str, key: str, as_values: bool = True) -> Part:
        """A key of the object that a reference names: as a layer of values, or else as text."""
        name = word(reference, "name")
        chosen = self._choose(reference, self.repository.once(_holders, kind, name)[key])
        if not chosen:
            has_envs = self.repository.once(_has_envs, kind, name)
            where = "only a generator's envs may hold" if has_envs else "is not among the manifests"
            return unknown(reference, f"names {key} of the {kind} {name}, which {where}")
        first, result = chosen[0], self._content(reference, chosen[0], key, as_values)
        for other in chosen[1:]:
            is_copy = isinstance(other.value, str) and other.value == first.value
            if not is_copy and self._content(reference, other, key, as_values).value != result.value:
                files = " and ".join(sorted({first.origin, other.origin}))
                return unknown(reference, f"names the {kind} {name}, which differs between {files}")
        return result

    def has_several(self, reference: Part, kind: str, key: str) -> bool:
        """Whether several objects hold the key. Which of them counts then depends on the top of the build."""
        return self.repository.once(_holders, kind, word(reference, "name"))[key].count > 1

    def _choose(self, reference: Part, holders: _Holders) -> list[Part]:
        """The build's last generator, or else the nearest object, preferably one that the same overlay includes."""
        for step in reversed(self.build.steps):
            if step in holders.by_step:
                return [holders.by_step[step]]
        if self.build.top is None and (overriding := holders.overriding.nearest_to("/", self.namespace)):
            return overriding
        groups = (holders.by_top[self.build.top], holders.plain, holders.overriding)
        return next(filter(None, (group.nearest_to(reference.origin, self.namespace) for group in groups)), [])

    def _content(self, reference: Part, holder: Part, key: str, as_values: bool) -> Part:
        entry = _entries(holder)[key] if _is_generator(holder) else None
        self.repository.refer(holder.origin)
        if entry and ".files[" in entry.path:
            name = entry.value.rpartition("=")[2]
            if not as_values:
                return unknown(reference, f"takes one value from the file {name}")
            return self.repository.file(reference, _path(self.repository, entry), name)
        text = replace(entry, value=entry.value.partition("=")[2].strip("\"'")) if entry else holder
        return through(reference, layers.from_text(text) if as_values else text)


def _is_generator(part: Part) -> bool:
    return part.path.startswith(tuple(_GENERATORS.values()))


def _entries(generator: Part) -> dict[str, Part]:
    """A generator's literals and files, by the key that each gives."""
    entries = (*listed(generator, "literals"), *listed(generator, "files"))
    return {os.path.basename(each.value.partition("=")[0]): each for each in entries if isinstance(each.value, str)}


def _path(repository: Repository, entry: Part) -> str:
    return repository.path_beside(entry.origin, str(entry.value).rpartition("=")[2])


def _decoded(part: Part) -> Part:
    if cause := why_unresolved(part.value):
        return unknown(part, cause)
    try:
        return replace(part, value=base64.b64decode(str(part.value)).decode())
    except ValueError:
        return unknown(part, "is not text in base64", is_fault=True)
