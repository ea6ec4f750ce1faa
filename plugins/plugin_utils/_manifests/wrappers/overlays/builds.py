"""Which kustomizations a file passes through on its way to a cluster."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from ...documents import api_group
from ...part import Part
from ..layers import listed, word
from ..repository import Repository

_MOST_BUILDS = 200


@dataclass(frozen=True, eq=False)
class Step:
    """A kustomization; or the spec of a Kustomization of Flux's or of an Argo CD source, with which a build ends."""

    part: Part
    directory: str | None = None

    def entries(self, *keys: str) -> list[Part]:
        return [entry for key in keys for entry in listed(self.part, key)]


Build = tuple[Step, ...]
"""In the order in which they apply."""


class Builds:
    def __init__(self, repository: Repository) -> None:
        self.steps: list[Step] = []
        self._in_directory: dict[str, Step] = {}
        self._including: dict[str, list[Step]] = defaultdict(list)
        self._components: dict[Step, list[str]] = {}
        for document in repository.of_kind("Kustomization"):
            root = Part.of(document)
            if api_group(document) == "kustomize.toolkit.fluxcd.io":
                self._add_deployed(root.peek("spec"), repository)
            else:
                self._add(Step(root, os.path.dirname(os.path.abspath(root.origin))))
        for root in map(Part.of, repository.of_kind("Application")):
            for source in filter(
                lambda each: word(each, "path"), (root.peek("spec.source"), *listed(root, "spec.sources"))
            ):
                self._add_deployed(source, repository)

    def _add(self, step: Step, home: str | None = None) -> None:
        def paths(*keys: str) -> list[str]:
            return [
                os.path.normpath(os.path.join(home or step.directory or "", str(each.value)))
                for each in step.entries(*keys)
            ]

        self.steps.append(step)
        self._components[step] = paths("components")
        for path in paths("resources", "bases", "components"):
            self._including[path].append(step)
        if step.directory:
            self._in_directory[step.directory] = step

    def _add_deployed(self, spec: Part, repository: Repository) -> None:
        step, found = Step(spec), repository.path_from_top(spec.origin, word(spec, "path"))
        self._add(step, found and os.path.abspath(found))
        if found and word(spec, "path"):
            self._including[os.path.abspath(found)].append(step)

    def of(self, file: str) -> list[Build]:
        """There is none for a file that no kustomization names."""
        path = os.path.abspath(file)
        own = self._in_directory.get(os.path.dirname(path))
        first = [own] if own and own.part.origin == file else self._includers(path)
        return list(islice((build for step in first for build in self._from(step, ())), _MOST_BUILDS))

    def _includers(self, path: str) -> list[Step]:
        """Flux takes all that lies under a directory which has no kustomization."""
        for each in (path, *map(str, PurePath(path).parents)):
            if each != path and each in self._in_directory:
                break
            if steps := self._including.get(each):
                return steps
        return []

    def _from(self, step: Step, before: Build) -> Iterator[Build]:
        so_far = (*self._with_components(step, before), step)
        above = [each for each in self._includers(step.directory) if each not in so_far] if step.directory else []
        yield from (build for each in above for build in self._from(each, so_far)) if above else [so_far]

    def _with_components(self, step: Step, before: Build, open_steps: Build = ()) -> Build:
        for component in filter(None, map(self._in_directory.get, self._components[step])):
            if component not in (*before, *open_steps, step):
                before = (*self._with_components(component, before, (*open_steps, step)), component)
        return before
