"""Finding and reading the operator's files, once for a whole run."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from .._core.codes import MANIFEST_EMPTY, MANIFEST_NOT_FOUND, MANIFEST_UNREADABLE, VARIABLE_INVALID
from .._core.convert import describe, nearest
from .._core.findings import Finding, Refusal
from .._core.parsing import ParseError, decode, parse_json_template, parse_toml
from .._core.run_store import RunStore, fingerprint
from .._core.vault import Decrypt, opened
from .._core.yaml_reader import parse_yaml
from .documents import Document, flatten

T = TypeVar("T")

MAX_FILE_BYTES = 64 << 20
SUFFIXES = (".yaml", ".yml", ".json", ".conflist", ".conf", ".toml")


@dataclass(frozen=True)
class Manifests:
    """One host's nodeready_manifests. Hosts with the same files have the same key."""

    sources: tuple[str | Document, ...]
    key: str
    store: RunStore
    warnings: tuple[Finding, ...] = ()
    decrypt: Decrypt | None = None

    @classmethod
    def find(
        cls, entries: Sequence[object], search_dirs: Sequence[Path], store: RunStore, decrypt: Decrypt | None = None
    ) -> Manifests:
        sources = find_sources(entries, search_dirs)
        # With the stamps, a file that an earlier task rewrote is read again.
        stamped = [(item, _stamp(item)) for item in sources]
        empty = [_shown(str(item)) for item, stamp in stamped if stamp and stamp[0] == 0]
        return cls(
            sources, fingerprint(stamped), store, tuple(MANIFEST_EMPTY(f, f"{f} is empty") for f in empty), decrypt
        )

    def __getstate__(self) -> dict[str, Any]:
        """Vault's passwords are never stored. By then the documents are."""
        return vars(self) | {"decrypt": None}

    def documents(self) -> list[Document]:
        return self.store.once(("documents", self.key), lambda: read_sources(self.sources, self.decrypt))

    def extract(self, summarise: Callable[[list[Document]], T]) -> T:
        """What a module-level function makes of the documents, so that each host loads only that."""
        key = (summarise.__module__, summarise.__qualname__, self.key)
        return self.store.once(key, lambda: summarise(self.documents()))


def _stamp(item: str | Document) -> tuple[int, int] | None:
    try:
        status = os.stat(item) if isinstance(item, str) else None
    except OSError:
        return None
    return None if status is None else (status.st_size, status.st_ctime_ns)


def find_sources(entries: Sequence[object], search_dirs: Sequence[Path]) -> tuple[str | Document, ...]:
    """Files, each once, and inline documents, in the order given."""
    found: dict[object, str | Document] = {}
    for entry in _entries(entries):
        if isinstance(entry, str):
            found.update((path, path) for path in _files(entry, search_dirs))
        else:
            found[len(found)] = entry
    return tuple(found.values())


def _entries(entries: Sequence[object]) -> Iterator[str | Document]:
    for entry in entries:
        if isinstance(entry, list | tuple):
            yield from _entries(entry)
        elif isinstance(entry, Mapping):
            yield from flatten(entry)
        elif isinstance(entry, str) and "\n" in entry.strip():
            yield from _documents(entry.encode(), "an inline document")
        elif isinstance(entry, str) and entry.strip():
            yield entry.strip()
        else:
            what = "empty" if entry is None or isinstance(entry, str) else describe(entry)
            message = f"An entry of nodeready_manifests is {what}"
            raise Refusal(VARIABLE_INVALID("nodeready_manifests", message, "Give paths, globs or documents."))


def _files(pattern: str, search_dirs: Sequence[Path]) -> list[str]:
    wanted = os.path.expanduser(pattern)
    bases = ["/"] if os.path.isabs(wanted) else list(dict.fromkeys(map(str, search_dirs)))
    for base in bases:
        literal = os.path.lexists(os.path.join(base, wanted))
        matches = [wanted] if literal else sorted(glob.glob(wanted, root_dir=base, recursive=True))
        files = [file for match in matches for file in _expand(os.path.normpath(os.path.join(base, match)))]
        if files:
            return files
    tried = [os.path.join(base, wanted) for base in bases]
    if any(map(os.path.isdir, tried)):
        raise Refusal(MANIFEST_NOT_FOUND(pattern, f"The directory {pattern} has no {', '.join(SUFFIXES)} file"))
    where = "" if os.path.isabs(wanted) else f" in {' or '.join(bases)}"
    beside = [name for path in tried for name in glob.glob("*", root_dir=os.path.dirname(path))]
    meant = nearest(os.path.basename(wanted), beside)
    fix = f"Did you mean {os.path.join(os.path.dirname(pattern), meant)}?" if meant else None
    raise Refusal(MANIFEST_NOT_FOUND(pattern, f"{pattern} matches no file{where}", fix))


def _expand(path: str) -> Iterator[str]:
    """A file itself, or the manifests anywhere in a directory, without hidden ones."""
    if not os.path.isdir(path):
        yield path
        return

    def refuse(error: OSError) -> None:
        raise Refusal(MANIFEST_UNREADABLE(error.filename, f"{error.filename}: {error.strerror}"))

    visited = set()
    for directory, inner, names in os.walk(path, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(directory))
        inner[:] = sorted(
            name for name in inner if name[0] != "." and os.path.realpath(f"{directory}/{name}") not in visited
        )
        yield from (
            f"{directory}/{name}" for name in sorted(names) if name[0] != "." and name.lower().endswith(SUFFIXES)
        )


def read_sources(sources: Sequence[str | Document], decrypt: Decrypt | None = None) -> list[Document]:
    """All the documents, or a refusal that names every file that cannot be read."""
    documents: list[Document] = []
    problems: list[Finding] = []
    for item in sources:
        try:
            documents += _read(item, decrypt) if isinstance(item, str) else [item]
        except Refusal as refusal:
            problems += refusal.findings
    if problems:
        raise Refusal(*problems)
    return documents


def _shown(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _read(path: str, decrypt: Decrypt | None) -> list[Document]:
    shown = _shown(path)
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(MANIFEST_UNREADABLE(shown, f"{shown}: {error.strerror}")) from None
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(MANIFEST_UNREADABLE(shown, f"{shown} is over {MAX_FILE_BYTES >> 20} MiB", "Split the file."))
    try:
        return _documents(opened(content, path, decrypt), shown)
    except ParseError as error:
        raise Refusal(MANIFEST_UNREADABLE(shown, error.at(shown), error.fix)) from None


def _documents(content: bytes, origin: str) -> list[Document]:
    try:
        return list(flatten(_parse(decode(content), origin.lower()), origin))
    except ParseError as error:
        raise Refusal(MANIFEST_UNREADABLE(origin, error.at(origin), error.fix)) from None


def _parse(text: str, name: str) -> list[Any]:
    if text.startswith("$ANSIBLE_VAULT"):
        fix = "Give the path of the encrypted file, and encrypt it only once."
        raise ParseError("it is encrypted with Ansible Vault", 1, fix)
    if name.endswith(".toml"):
        return [parse_toml(text)]
    if name.endswith((".json", ".conflist")):
        return parse_json_template(text)
    if text.lstrip().startswith("{"):
        try:
            return parse_json_template(text)
        except ParseError:
            if not name.endswith((".yaml", ".yml")):
                raise
    return parse_yaml(text)
