"""Reading the operator's files: each once for a whole run, whichever hosts name it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import Any, Literal, Protocol, TypeVar

from .._core.codes import MANIFEST_EMPTY, MANIFEST_KEY_REPEATED, MANIFEST_UNCHECKED
from .._core.commands import join
from .._core.files import Decrypt
from .._core.findings import CheckError, Finding
from .._core.parsing import decode
from .._core.run_store import RunStore, fingerprint
from .discovery import File, Finder, InlineText, LeftOut, Source, is_template, shown
from .documents import INLINE, Document, Found, source
from .fragments import is_installers_own
from .parsing import Parsed, parse_file, parse_text, whole_file
from .references import is_a_cluster
from .wrappers import kubespray
from .wrappers.unwrap import Unwrapped, unwrap

T = TypeVar("T")
Status = Literal["read", "skipped", "unreadable"]
_RENDER = "Render it and give the result, or leave it out with nodeready_exclude."
# A repository has many files that are empty on purpose.
_NAME_OF_AN_EXPORT = re.compile(r"(?i)^(?!.*(values|\.tf$)).*(node|cluster|export|workload|pod|kubeadm|kubelet|cni)")


class Remote(Protocol):
    """A live cluster. It is hashable, and its repr tells it from any other."""

    def read(self) -> Reading: ...


@dataclass(frozen=True)
class Manifests:
    """One host's nodeready_manifests, and its cluster. Hosts with the same of both have the same key."""

    sources: tuple[Source, ...]
    key: str
    store: RunStore
    left_out: tuple[LeftOut, ...] = ()
    decrypt: Decrypt | None = None
    clusters: tuple[Remote, ...] = ()
    """The host's live cluster, if it has one."""

    @classmethod
    def find(
        cls,
        entries: Sequence[object],
        search_dirs: Sequence[Path],
        store: RunStore,
        decrypt: Decrypt | None = None,
        exclude: Sequence[str] = (),
        output_dir: Path | None = None,
        clusters: Sequence[Remote] = (),
    ) -> Manifests:
        sources, left_out = Finder(search_dirs, exclude, output_dir).find(entries)
        return cls(tuple(sources), fingerprint([*sources, *clusters]), store, tuple(left_out), decrypt, tuple(clusters))

    @classmethod
    def joined(cls, several: Sequence[Manifests]) -> Manifests:
        sources = {fingerprint(each): each for manifests in several for each in manifests.sources}
        left_out = dict.fromkeys(each for manifests in several for each in manifests.left_out)
        clusters = tuple(dict.fromkeys(each for manifests in several for each in manifests.clusters))
        key = fingerprint([*sources.values(), *clusters])
        return cls(tuple(sources.values()), key, several[0].store, tuple(left_out), clusters=clusters)

    def __getstate__(self) -> dict[str, Any]:
        """Vault's passwords are never stored. By then the documents are, each file's on its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"decrypt": None}

    @property
    def were_given(self) -> bool:
        """kubespray's variables are among the sources, and are no manifests."""
        return bool(self.left_out) or not all(map(kubespray.is_from_inventory, self.sources))

    @cached_property
    def readings(self) -> list[Reading]:
        """What became of each file, inline document and cluster. The cluster is last, so its Nodes are the ones."""
        of_files = [reading for each in self.sources for reading in self._read(each)]
        return [*of_files, *(self.store.once(each, each.read) for each in self.clusters)]

    @cached_property
    def unwrapped(self) -> Unwrapped:
        return unwrap(_documents_of(self.readings), self._parse_referred)

    def documents(self) -> list[Document]:
        """The documents of the files that could be read, and those that they wrap."""
        return self.unwrapped.documents

    def as_written(self) -> list[Document]:
        """The files' own documents, or a CheckError that names every file that cannot be read."""
        if errors := [found for reading in self.readings for found in reading.findings if found.severity == "error"]:
            raise CheckError(*errors)
        return _documents_of(self.readings)

    def extract(self, summarise: Callable[[list[Document]], T]) -> T:
        """What a module-level function makes of the documents, so that each host loads only that."""
        key = (summarise.__module__, summarise.__qualname__, self.key)
        return self.store.once(key, lambda: summarise(self.documents()))

    def faults(self) -> list[Finding]:
        """The findings of the files that could not be read, whole or in part."""
        return self.store.once(("faults", self.key), self._faults) if self.sources or self.clusters else []

    def _faults(self) -> list[Finding]:
        # Where a found file holds a chart's values, it is for that chart's reader to say whether they are needed.
        referred = self.unwrapped.referred
        ours = (each for each in self.readings if each.is_named or each.documents or each.source not in referred)
        return [*(finding for reading in ours for finding in reading.findings), *self.unwrapped.findings]

    def _read(self, given: Source) -> list[Reading]:
        if isinstance(given, InlineText):
            return [self.store.once(given, partial(_read_inline, given))]
        if not isinstance(given, tuple):
            return [Reading(source(given), "read", documents=[given])]

        def read_each() -> list[Reading]:
            return [read(file, self._parse) for file in given]

        # A directory is also kept as a whole, which loads much faster than its files one by one.
        is_many_small_files = len(given) > 1 and sum(file.stamp[0] for file in given if file.stamp) < len(given) << 16
        return self.store.once(("files", given), read_each) if is_many_small_files else read_each()

    def _parse(self, file: File) -> Parsed:
        key = ("file", file.path, file.stamp)
        return self.store.once(key, partial(parse_file, file.path, shown(file.path), self.decrypt))

    def _parse_referred(self, path: str) -> Parsed:
        return self._parse(File.at(os.path.abspath(path), is_named=False))


def _read_inline(given: InlineText) -> Reading:
    return of_named(INLINE, parse_text(decode(given.text.encode(errors="replace")), INLINE))


def _documents_of(readings: Iterable[Reading]) -> list[Document]:
    return [document for reading in readings for document in reading.documents]


def _parse_now(path: str) -> Parsed:
    return parse_file(path, shown(os.path.abspath(path)), None)


def with_unwrapped(documents: Iterable[Document]) -> list[Document]:
    """The documents and those that they wrap, for a filter, which has no run."""
    return unwrap(list(documents), _parse_now).documents


@dataclass(frozen=True)
class Reading:
    source: str
    status: Status
    reason: str = ""
    """Why it was not read or, for a cluster that was, what it gave."""
    findings: tuple[Finding, ...] = ()
    documents: list[Document] = field(default_factory=list)
    is_named: bool = True


def read(file: File, parse: Callable[[File], Parsed]) -> Reading:
    source = shown(file.path)
    if file.is_named:
        return of_named(source, parse(file), is_empty=_is_empty(file))
    return replace(_of_found(source, file, parse), is_named=False)


def _of_found(source: str, file: File, parse: Callable[[File], Parsed]) -> Reading:
    if file.stamp is None:
        reason = "it is no regular file" if os.path.exists(file.path) else "it is a link to nothing"
        return Reading(source, "skipped", reason)
    if _is_in_a_charts_templates(file.path):
        return Reading(source, "skipped", "it is a template of a Helm chart")
    parsed = parse(file)
    if is_template(source) or (parsed.signs.is_template and parsed.signs.is_cluster and not parsed.signs.is_ours):
        return _of_template(source, parsed)
    if parsed.fault:
        return _of_faulty(source, parsed, parsed.fault)
    if not (parsed.signs.is_ours or parsed.signs.is_workload):
        parsed = replace(parsed, repeated_keys=[])
    is_export = _NAME_OF_AN_EXPORT.search(os.path.basename(source)) is not None
    reading = of_named(source, parsed, is_empty=is_export and _is_empty(file))
    return replace(reading, documents=[each if "apiVersion" in each else Found(each) for each in parsed.documents])


def _of_template(source: str, parsed: Parsed) -> Reading:
    documents = parsed.documents or parsed.in_template
    if own := list(filter(is_installers_own, documents)):
        return Reading(source, "read", documents=[each if "apiVersion" in each else Found(each) for each in own])
    if not (parsed.signs.is_cluster or any(map(is_a_cluster, documents))):
        return Reading(source, "skipped", "it is a template")
    message = f"{source} is a template of a cluster's configuration, so that cluster was not checked"
    finding = MANIFEST_UNCHECKED(source, message, _RENDER).at(whole_file(source))
    return Reading(source, "skipped", "it is a template", (finding,))


def of_named(source: str, parsed: Parsed, is_empty: bool = False) -> Reading:
    if parsed.fault:
        return Reading(source, "unreadable", _cause(parsed.fault, source), (parsed.fault,))
    findings = [MANIFEST_EMPTY(source, f"{source} is empty").at(whole_file(source))] if is_empty else []
    for error in parsed.repeated_keys[:1]:
        message = f"{error.at(source)}. Like kubectl and Helm, we took the last; kustomize refuses such a file"
        if more := len(parsed.repeated_keys) - 1:
            message += f". It has {more} more"
        findings.append(MANIFEST_KEY_REPEATED(source, message, error.fix).at(whole_file(source).at_line(error.line)))
    return Reading(source, "read", "", tuple(findings), parsed.documents)


def _of_faulty(source: str, parsed: Parsed, fault: Finding) -> Reading:
    signs, cause = parsed.signs, _cause(fault, source)
    if signs.is_template and re.search(r"helmfile|\.gotmpl$", source):
        message = f"{source} is a template that only helmfile can render, so its releases were not checked"
        fix = f"Add the output of this command to nodeready_manifests: `{join('helmfile', '--file', source, 'build')}`."
        findings = (MANIFEST_UNCHECKED(source, message, fix).at(fault.place),) if signs.is_ours else ()
        return Reading(source, "skipped", "it is a template", findings)
    if signs.is_chart_template:
        return Reading(source, "skipped", "it is a template of a Helm chart")
    if signs.is_ours or signs.is_cluster or (signs.is_workload and not signs.is_template):
        return Reading(source, "unreadable", cause, (fault,))
    if signs.is_workload:
        message = f"{source} is a template of a workload, so that workload was not checked"
        return Reading(
            source, "skipped", "it is a template", (MANIFEST_UNCHECKED(source, message, _RENDER).at(fault.place),)
        )
    if signs.is_closed and not re.search(r"(group|host)_vars/|(vault|secret)[^/]*$", source):
        fix = f"{fault.fix} If it holds no manifest, leave it out with nodeready_exclude."
        return Reading(source, "unreadable", cause, (MANIFEST_UNCHECKED(source, fault.message, fix).at(fault.place),))
    return Reading(source, "skipped", f"it is no manifest ({cause})")


def _cause(fault: Finding, source: str) -> str:
    return fault.message.removeprefix(source).lstrip(":, ")


def _is_empty(file: File) -> bool:
    return file.stamp is not None and file.stamp[0] == 0


def _is_in_a_charts_templates(path: str) -> bool:
    parents = PurePath(path).parents if "/templates/" in path else ()
    return any(each.name == "templates" and os.path.isfile(each.parent / "Chart.yaml") for each in parents)
