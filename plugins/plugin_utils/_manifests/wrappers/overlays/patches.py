"""The patches that a build applies to an object, and those that we cannot follow."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...._core.data_files import load
from ...._core.parsing import ParseError
from ...._core.yaml_reader import parse_yaml
from ...part import Part
from ...values import Setting
from ..layers import unknown, word
from ..repository import Repository
from .builds import Build, Builds, Step

_NETWORK_KEYS = re.compile(load(__file__, "signs.yml")["network_keys"])
_KEYS = ("patches", "patchesJson6902", "patchesStrategicMerge")


@dataclass(frozen=True)
class Patch:
    """A partial object, or one operation of a JSON patch."""

    body: Part
    aim: Part

    @property
    def operation(self) -> str:
        return word(self.body, "op")

    @property
    def keys(self) -> list[str]:
        return [key.replace("~1", "/") for key in word(self.body, "path").split("/")[1:]]

    @property
    def kind(self) -> str:
        return word(self.aim, "kind") or word(self.body, "kind")

    def is_for(self, target: Part) -> bool:
        name = word(target, "metadata.name")
        if self.kind not in ("", word(target, "kind")):
            return False
        if not self.aim:
            return word(self.body, "metadata.name") == name
        try:
            return re.fullmatch(word(self.aim, "name") or ".*", name) is not None
        except re.error:
            return False

    def as_object(self) -> Part:
        """`remove` has no value, and null is what takes a key away from values."""
        if not self.operation:
            return self.body
        value = self.body.peek("value").value
        for key in reversed(self.keys):
            value = [value] if key == "-" or key.isdigit() else {key: value}
        is_change = self.operation in ("add", "replace", "remove") and isinstance(value, dict)
        return Setting(value if is_change else {}, self.body.origin, self.body.path)


def patches_in(step: Step, repository: Repository) -> list[Patch]:
    return repository.once(_by_step)[step]


def _by_step(repository: Repository) -> dict[Step, list[Patch]]:
    return {
        step: [Patch(body, each.peek("target")) for each in step.entries(*_KEYS) for body in _bodies(each, repository)]
        for step in repository.once(Builds).steps
    }


def _bodies(entry: Part, repository: Repository) -> Iterator[Part]:
    is_bare = isinstance(entry.value, str)
    text, path = (entry.value, entry.value) if is_bare else (word(entry, "patch"), word(entry, "path"))
    if path and "\n" not in path:
        yield from repository.read(repository.path_beside(entry.origin, path))
        return
    with suppress(ParseError):
        for each in parse_yaml(text, []):
            body = replace(entry, value=each) if is_bare else entry.below("patch", each)
            yield from body.only_mappings() if isinstance(each, list) else [body]


def applied_to(target: Part, build: Build, repository: Repository) -> list[Patch]:
    return [patch for step in build for patch in patches_in(step, repository) if patch.is_for(target)]


def not_followed(build: Build, repository: Repository) -> Iterator[Part]:
    """As layers: what may change the network's settings in a chart's values, or in what it renders."""
    for step in build:
        patches = [patch.body for patch in patches_in(step, repository) if patch.kind != "HelmRelease"]
        files = (repository.path_beside(each.origin, word(each, "path")) for each in step.entries("replacements"))
        replacements = [*step.entries("replacements"), *(part for file in files for part in repository.read(file))]
        for change in (*patches, *replacements):
            if _NETWORK_KEYS.search(str(change.value)):
                yield unknown(change, "changes the network's settings in a way that only kustomize can follow")
