"""helmfile's releases."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..._core.text import grouped
from ..documents import Document, source
from ..part import Part
from ..templates import why_unresolved
from ..values import Unknown, Values
from . import charts, layers
from .layers import listed, word
from .repository import Repository, is_kustomization

MAX_INHERITED = 1000
_AFTER_RENDERING = ("strategicMergePatches", "jsonPatches", "transformers")


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    # A base is read with each file that names it, whose templates and directory it has.
    if _is_helmfile(document) and source(document) not in repository.once(_bases):
        state = repository.once(_State, source(document))
        for release in state.releases_of(Part.of(document)):
            # One that is switched off is read too, so that its files do not pass for values that stand alone.
            found = list(release.charts())
            yield from found if release.is_installed and not state.is_replaced(document) else ()


def _is_helmfile(document: Document) -> bool:
    return bool(document.keys() & {"releases", "bases"}) and "kind" not in document and not is_kustomization(document)


def _bases(repository: Repository) -> set[str]:
    """Of files that name each other as bases, the first stays one of its own."""
    found: set[str] = set()
    for file in dict.fromkeys(map(source, filter(_is_helmfile, repository.without_kind))):
        if file not in found:
            found.update(part.origin for part in repository.once(_State, file).parts if part.origin != file)
    return found


class _State:
    """One helmfile. Its documents are merged in order, each over its bases."""

    def __init__(self, repository: Repository, file: str) -> None:
        self.repository, self.file = repository, file
        self._documents = repository.once(_documents_by_file).get(file, [])
        self._with_bases = {id(each.value): self._after_its_bases(each) for each in self._documents}
        self.parts = [part for parts in self._with_bases.values() for part in parts]
        self.unread = [part for part in self.parts if isinstance(part.value, Unknown)]

    def path(self, name: str) -> str:
        return self.repository.path_beside(self.file, name)

    def _after_its_bases(self, document: Part) -> list[Part]:
        """A base that cannot be read is Unknown."""
        found, waiting, seen = [], [document], {self.file}
        while waiting:
            found.append(waiting.pop())
            for base in listed(found[-1], "bases"):
                path = self.path(str(base.value))
                if not os.path.isfile(path) or self.repository.parse(path).fault:
                    cause = f"names {base.value}, which is not in this repository or cannot be read"
                    waiting.append(layers.unknown(base, cause))
                elif path not in seen:
                    seen.add(path)
                    waiting += self.repository.read(path)
        return found[::-1]

    def releases_of(self, document: Part) -> list[_Release]:
        entries = (each for part in self._with_bases[id(document.value)] for each in listed(part, "releases"))
        releases = (_Release(self, self._inheriting(entry)) for entry in entries)
        return [release for release in releases if release.name]

    @cached_property
    def _last_with_releases(self) -> int | None:
        """A template may render to none, and what `helmfile build` prints has a document for each file."""
        if self.file.endswith(".gotmpl") or any(each.peek("filepath") for each in self._documents):
            return None
        having = (key for key, parts in self._with_bases.items() if any(listed(each, "releases") for each in parts))
        return next(reversed(list(having)), None)

    def is_replaced(self, document: Document) -> bool:
        """A later document's releases take the place of an earlier one's."""
        return self._last_with_releases not in (None, id(document))

    @cached_property
    def _templates(self) -> dict[str, Part]:
        return {name: each for part in self.parts for name, each in layers.by_key(part.peek("templates")).items()}

    @cached_property
    def _defaults(self) -> list[str]:
        given = _last(self.parts, "defaultInherit").value
        return list(
            dict.fromkeys(str(name).strip() for name in (given if isinstance(given, list) else [given]) if name)
        )

    @cached_property
    def missing_file_handler(self) -> object:
        return _last(self.parts, "missingFileHandler").value

    def _inheriting(self, release: Part) -> list[Part]:
        """The templates that a release inherits, each after those that it inherits itself, and then the release."""
        named = {word(each, "template") for each in listed(release, "inherit")}
        defaults = [release.below("inherit", {"template": name}) for name in self._defaults if name not in named]
        found = [release]
        waiting = [(entry, frozenset[object]()) for entry in (*defaults, *listed(release, "inherit"))]
        while waiting and len(found) < MAX_INHERITED:
            entry, left_out = waiting.pop()
            left_out = left_out.union(str(each.value) for each in listed(entry, "except"))
            template = self._templates.get(word(entry, "template"))
            if template is None:
                # The bases that cannot be read stand for its values.
                found += (replace(base, value={"values": [base.value]}) for base in self.unread)
            elif isinstance(template.value, dict):
                kept = {key: value for key, value in template.value.items() if key not in left_out}
                found.append(replace(template, value=kept))
                waiting += ((each, left_out) for each in listed(template, "inherit"))
        if waiting:
            endless = Unknown("inherits templates that inherit each other", is_fault=True)
            return [replace(release, value={"values": [endless]}), *found[:0:-1], release]
        return found[::-1]

    @cached_property
    def environments(self) -> list[Values]:
        by_name: dict[str, list[Part]] = {}
        for part in self.parts:
            for name, each in layers.by_key(part.peek("environments")).items():
                by_name.setdefault(name, []).append(each)
        shared = [entry for part in self.parts for entry in listed(part, "values")]
        found = []
        for specs in by_name.values() or [[]]:
            step = -1 if specs and _last(specs, "mergeStrategy").value == "fallback" else 1
            own = [entry for spec in specs for entry in listed(spec, "values")[::step]]
            own += (entry for spec in specs for entry in listed(spec, "secrets"))
            values = [layer for entry in (*shared, *own) for layer in self.layers(entry)]
            found.append(Values.merged(Part(None, self.file), [*values, *self.unread]))
        return found

    def layers(self, entry: Part, may_be_missing: bool = False) -> list[Part]:
        if not isinstance(entry.value, str):
            return [layers.inline(entry)]
        path = self.path(entry.value)
        paths = self.repository.matches(path) or [path]
        is_skipped = may_be_missing and not (os.path.isfile(paths[0]) or why_unresolved(entry.value) or "::" in path)
        return [] if is_skipped else [self.repository.file(entry, each) for each in paths]


def _documents_by_file(repository: Repository) -> dict[str, list[Part]]:
    return grouped(map(Part.of, repository.without_kind), lambda document: document.origin)


def _last(parts: list[Part], key: str) -> Part:
    return next((part.peek(key) for part in reversed(parts) if part.peek(key)), parts[-1].peek(key))


@dataclass(frozen=True)
class _Release:
    state: _State
    parts: list[Part]
    """The templates that it inherits, and then its own entry."""

    @property
    def name(self) -> str:
        name = _last(self.parts, "name").value
        return name.strip() if isinstance(name, str) else ""

    @property
    def is_installed(self) -> bool:
        """False does not win over an inherited true, since helmfile's merge takes it for an empty value."""
        said = [part.peek("installed").value for part in self.parts if part.peek("installed")]
        return (not said or any(each is not False for each in said)) and not self._is_off

    @property
    def _is_off(self) -> bool:
        """A condition names a value of the environment. The release counts unless every environment turns it off."""
        condition = _last(self.parts, "condition").value
        if str(condition).lower() in ("none", "true", "false") or why_unresolved(condition):
            return str(condition).lower() == "false"
        return all(_turns_off(values, str(condition)) for values in self.state.environments)

    def charts(self) -> Iterator[Document]:
        own, chart, name = self.parts[-1], _last(self.parts, "chart"), self.name
        place, entries = own.peek("values"), self._entries("valuesTemplate", "values", "secrets")
        if not isinstance(chart.value, str) and not any(isinstance(each.value, Unknown) for each in entries):
            return
        handler = _last(self.parts, "missingFileHandler").value or self.state.missing_file_handler
        values = [layer for each in entries for layer in self.state.layers(each, handler in ("Warn", "Info", "Debug"))]
        values += self._settings()
        values += layers.after_rendering(self._entries(*_AFTER_RENDERING))
        if not isinstance(chart.value, str):
            yield charts.guessed(name, own, "takes its chart from a base that cannot be read", place, values)
            return
        directory = self.state.path(chart.value)
        switches = (_last(self.parts, key).value for key in ("installed", "installedTemplate", "conditionTemplate"))
        if cause := next(filter(None, map(why_unresolved, (chart.value.rpartition("/")[2], *switches))), None):
            yield charts.guessed(name, own, f"has a chart or a condition that {cause}", place, values)
        elif charts.is_chart(directory):
            yield from charts.in_directory(directory, place, values, self.state.repository)
        else:
            yield charts.by_name(chart.value, place, values).at_version(_last(self.parts, "version").value)

    def _entries(self, *keys: str) -> list[Part]:
        return [entry for key in keys for part in self.parts for entry in listed(part, key)]

    def _settings(self) -> Iterator[Part]:
        """Helm applies --set, then --set-string, then --set-file. helmfile leaves out an entry that is empty."""
        typed = self._entries("setTemplate", "set")
        files = [each for each in typed if word(each, "file") and not each.peek("value")]
        yield from (_setting(each, is_typed=True) for each in typed if each not in files)
        for each in self._entries("env"):
            yield layers.setting(each, word(each, "name"), Unknown("comes from a variable of the environment"))
        yield from (_setting(each, is_typed=False) for each in self._entries("setString"))
        for each in files:
            yield layers.setting(each, word(each, "name"), Unknown(f"comes from the file {word(each, 'file')}"))


def _turns_off(values: Values, condition: str) -> bool:
    """Anything but true does, where the table that should hold it is there."""
    has_table = isinstance(values.peek(condition.rpartition(".")[0]).value, dict)
    return has_table and values.peek(condition).value is not True and not values.is_unresolved(condition)


def _setting(entry: Part, is_typed: bool) -> Part:
    given = entry.peek("value") or entry.peek("values")
    if not given:
        return replace(entry, value=None)
    # helmfile reads a value as text, and escapes the braces that Helm would take for a list.
    value = str(given.value).lower() if isinstance(given.value, bool | int | float) else given.value
    is_literal = isinstance(value, str) and value.startswith("{")
    return layers.setting(entry, word(entry, "name"), value, is_typed, is_literal)
