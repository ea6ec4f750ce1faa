"""Which files the entries of nodeready_manifests stand for."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from ..._core.codes import MANIFEST_NOT_FOUND, VARIABLE_INVALID
from ..._core.convert import describe, nearest
from ..._core.findings import Refusal
from ..documents import Document, flatten

SUFFIXES = (".yaml", ".yml", ".json", ".conflist", ".conf", ".toml", ".gotmpl", ".tf")
_OUR_OUTPUT = ("report.json", "first-boot", "bottlerocket")


class File(NamedTuple):
    path: str
    is_named: bool
    """An entry is its very path. Otherwise a directory or a glob found it."""
    stamp: tuple[int, int] | None
    """With it, a file that an earlier task rewrote is read again. None for all but a regular file."""

    @classmethod
    def at(cls, path: str, is_named: bool) -> File:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return cls(path, is_named, None)
        return cls(path, is_named, (status.st_size, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else None)


class LeftOut(NamedTuple):
    """A file or a directory that is not even opened."""

    path: str
    reason: str


@dataclass(frozen=True)
class InlineText:
    text: str


Source = tuple[File, ...] | InlineText | Document
"""What one entry gives."""


def shown(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


@dataclass(frozen=True)
class Finder:
    search_dirs: Sequence[Path]
    exclude: Sequence[str] = ()
    output_dir: Path | None = None

    def find(self, entries: Sequence[object]) -> tuple[list[Source], list[LeftOut]]:
        """In the order given. A file comes once, and counts as named if any entry names it."""
        found = [list(self._files(each)) if isinstance(each, str) else each for each in _entries(entries)]
        paths = [item for each in found if isinstance(each, list) for item in each]
        waiting = {file.path: file for file in sorted(_only_files(paths), key=lambda file: file.is_named)}
        left_out = [item for item in paths if isinstance(item, LeftOut) and item.path not in waiting]
        sources: list[Source] = [
            tuple(waiting.pop(file.path) for file in _only_files(each) if file.path in waiting)
            if isinstance(each, list)
            else each
            for each in found
        ]
        return sources, list(dict.fromkeys(left_out))

    def _files(self, pattern: str) -> Iterator[File | LeftOut]:
        wanted = os.path.expanduser(pattern)
        bases = ["/"] if os.path.isabs(wanted) else list(dict.fromkeys(map(str, self.search_dirs)))
        for base in bases:
            is_literal = os.path.lexists(os.path.join(base, wanted))
            matches = [wanted] if is_literal else sorted(glob.glob(wanted, root_dir=base, recursive=True))
            fixed = [wanted] if is_literal else takewhile(lambda part: not glob.has_magic(part), PurePath(wanted).parts)
            top = os.path.normpath(os.path.join(base, *fixed))
            paths = (os.path.normpath(os.path.join(base, match)) for match in matches)
            if files := [file for path in paths for file in self._match(path, top, is_literal)]:
                return iter(files)
        raise _not_found(pattern, wanted, bases)

    def _match(self, path: str, top: str, is_literal: bool) -> Iterator[File | LeftOut]:
        """`top` is the part of the entry before any wildcard."""
        between = [str(each) for each in (*reversed(PurePath(path).parents), path) if len(str(each)) > len(top)]
        above = [each for each in map(str, PurePath(top).parents) if self._is_in_search_dir(each)]
        excluded = (LeftOut(each, "nodeready_exclude leaves it out") for each in (*above, top))
        reasons = (*(each for each in excluded if self._is_excluded(each.path)), *map(self._left_out, between))
        if left_out := next(filter(None, reasons), None):
            yield left_out
        elif os.path.isdir(path):
            yield from self._walk(path, set())
        else:
            yield File.at(path, is_literal)

    def _walk(self, directory: str, visited: set[str]) -> Iterator[File | LeftOut]:
        """Without hidden files and directories."""
        visited.add(os.path.realpath(directory))
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: (os.path.isdir(entry), entry.name))
        except OSError:
            # Opening it as a file fails for the same cause, which is then reported like any other.
            yield File(directory, False, (-1, 0))
            return
        for entry in entries:
            is_directory = os.path.isdir(entry)
            if entry.name[0] == "." or not (is_directory or _is_of_ours(entry.name)):
                continue
            if left_out := self._left_out(entry.path):
                yield left_out
            elif not is_directory:
                yield File.at(entry.path, False)
            elif os.path.realpath(entry) not in visited:
                yield from self._walk(entry.path, visited)

    def _left_out(self, path: str) -> LeftOut | None:
        if self._is_excluded(path):
            return LeftOut(path, "nodeready_exclude leaves it out")
        directory, name = os.path.split(path)
        if name in _OUR_OUTPUT and (Path(directory) == self.output_dir or _holds_a_report(directory)):
            return LeftOut(path, "it is our own output")
        return None

    def _is_in_search_dir(self, path: str) -> bool:
        return any(base in PurePath(path).parents for base in self.search_dirs)

    def _is_excluded(self, path: str) -> bool:
        return any(_ends_with(PurePath(path).parts, pattern) for each in self.exclude for pattern in self._forms(each))

    def _forms(self, pattern: str) -> Iterator[tuple[str, ...]]:
        pattern = os.path.expanduser(pattern).removesuffix("/**")
        for base in self.search_dirs if pattern.startswith(("./", "../")) else [""]:
            yield PurePath(os.path.normpath(os.path.join(glob.escape(str(base)), pattern))).parts


def _is_of_ours(name: str) -> bool:
    return name == "Kustomization" or name.lower().endswith(SUFFIXES)


def _ends_with(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not (parts and pattern):
        return not pattern
    if pattern[-1] == "**":
        return _ends_with(parts, pattern[:-1]) or _ends_with(parts[:-1], pattern)
    return fnmatchcase(parts[-1], pattern[-1]) and _ends_with(parts[:-1], pattern[:-1])


def _holds_a_report(directory: str) -> bool:
    return all(os.path.isfile(f"{directory}/report.{suffix}") for suffix in ("json", "html", "xml"))


def _only_files(items: Sequence[File | LeftOut]) -> Iterator[File]:
    return (item for item in items if isinstance(item, File))


def _entries(entries: Sequence[object]) -> Iterator[str | InlineText | Document]:
    for entry in entries:
        if isinstance(entry, list | tuple):
            yield from _entries(entry)
        elif isinstance(entry, Mapping):
            yield from flatten(entry)
        elif isinstance(entry, str) and entry.strip():
            yield InlineText(entry) if "\n" in entry.strip() else entry.strip()
        else:
            what = "empty" if entry is None or isinstance(entry, str) else describe(entry)
            message = f"An entry of nodeready_manifests is {what}"
            raise Refusal(VARIABLE_INVALID("nodeready_manifests", message, "Give paths, globs or documents."))


def _not_found(pattern: str, wanted: str, bases: Sequence[str]) -> Refusal:
    tried = [os.path.join(base, wanted) for base in bases]
    if any(map(os.path.isdir, tried)):
        return Refusal(MANIFEST_NOT_FOUND(pattern, f"The directory {pattern} has no {', '.join(SUFFIXES)} file"))
    where = "" if os.path.isabs(wanted) else f" in {' or '.join(bases)}"
    beside = [name for path in tried for name in glob.glob("*", root_dir=os.path.dirname(path))]
    meant = nearest(os.path.basename(wanted), beside)
    fix = f"Did you mean {os.path.join(os.path.dirname(pattern), meant)}?" if meant else None
    return Refusal(MANIFEST_NOT_FOUND(pattern, f"{pattern} matches no file{where}", fix))
