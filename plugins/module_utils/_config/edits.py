"""What an edit makes of a file, and the node's files as they would be after a change.

Other people's files may hold secrets, so they are edited here and never sent.
"""

from __future__ import annotations

import difflib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .._facts.runtime import masking
from .._facts.runtime.toml_keys import Document
from .._node import systemd
from .._node.files import State, state_of, with_permissions_of
from .._node.journal import KEPT_PARTS, Entry
from .._node.launch import Word
from .._node.root import NodeError, Root
from .record import RUNTIME, Record

EXTRA_ARGS = "KUBELET_EXTRA_ARGS"
DROP_IN_NAME = "99-nodeready.conf"
_SHOWN_KEYS = ("bin_dir", "bin_dirs", "plugin_dirs", "version")
_OWN_LINE = re.compile(
    r"# Written by nodeready.*|apiVersion: kubelet\S+|kind: \w+|featureGates:|  \w+: (?:true|false)|net\.[\w.-]+ = \d"
)


@dataclass(frozen=True)
class Edit:
    path: str
    kind: Literal["text", "flag", "key", "earlier"]
    value: Any
    """The whole text; a flag to add to EXTRA_ARGS; the key's value; or the State to put back, where None removes."""
    daemon: str | None
    """The daemon that reads the file."""
    entry: Entry | None
    """What the record says afterwards. Unless the file is put back, the digest is added here."""
    says: str
    key: list[str] = field(default_factory=list)


class Edited(NamedTuple):
    edit: Edit
    old: bytes | None
    new: bytes | None
    before: State | None
    after: State | None

    @property
    def is_change(self) -> bool:
        return self.old != self.new

    @property
    def entry(self) -> Entry | None:
        edit = self.edit
        if edit.kind == "earlier" or self.after is None:
            return edit.entry
        entry = {**(edit.entry or {}), "sha256": self.after["sha256"]}
        return {**entry, "daemon": edit.daemon} if edit.daemon else entry


def edited(record: Record, edits: Iterable[dict[str, Any]]) -> dict[str, Edited]:
    """The results, by the path behind any link, so that the link stays."""
    root, found = record.root, {}
    for edit in (Edit(**each) for each in edits):
        path = root.resolve(edit.path)
        before = state_of(root.place(path))
        if before and "special" in before:
            message = f"{edit.path} is a directory or a device, or a link to one; nothing changed"
            raise NodeError(message, "Move it away.")
        old = root.read(path) if before else None
        if edit.kind == "earlier":
            # The attributes are read only so that a dry run notices their loss too.
            kept = {key: record.read_kept(edit.value[key], path) for key in KEPT_PARTS if key in (edit.value or ())}
            found[path] = Edited(edit, old, kept.get("sha256"), before, with_permissions_of(before, edit.value))
        else:
            new = _new_text(root, edit, (old or b"").decode(errors="surrogateescape")).encode(errors="surrogateescape")
            owner = before or {"mode": 0o644, "uid": os.geteuid(), "gid": os.getegid()}
            found[path] = Edited(edit, old, new, before, {**owner, "sha256": hashlib.sha256(new).hexdigest()})
    return found


def _new_text(root: Root, edit: Edit, text: str) -> str:
    if edit.kind == "text":
        return str(edit.value)
    try:
        if "\0" in text:
            raise ValueError("it is not UTF-8")
        if edit.kind == "flag":
            return with_flag(root, text, edit.value)
        return Document(text).with_value(tuple(edit.key), edit.value)
    except ValueError as error:
        raise NodeError(f"{edit.path} cannot be edited, since {error}; nothing changed", "Correct that file.") from None


def with_flag(root: Root, text: str, flag: str) -> str:
    """Add the flag in the first way after which systemd reads that one further argument, and all else as before."""

    def meaning(text: str) -> tuple[list[str], dict[str, str]]:
        values = {each.name: each.value for each in systemd.assignments(root, text)}
        return [word.text for word in systemd.split(Word(values.pop(EXTRA_ARGS, ""), ""))], values

    arguments, others = meaning(text)
    for candidate in _ways_to_add(root, text, flag):
        if meaning(candidate) == ([*arguments, flag], others):
            return candidate
    raise ValueError("one of its quotes is not closed")


def _ways_to_add(root: Root, text: str, flag: str) -> Iterator[str]:
    """The last assignment counts. A shell may read the file too, so a value with a space gets quotes."""
    found = [each for each in systemd.assignments(root, text) if each.name == EXTRA_ARGS]
    if not found:
        newline = "\r\n" if "\r\n" in text else "\n"
        ended = text + newline if text and not text.endswith("\n") else text
        # After a backslash, it takes an empty line to end a value or a comment.
        yield from (f"{ended}{gap}{EXTRA_ARGS}={flag}{newline}" for gap in ("", newline))
        return
    _name, value, start, end = found[-1]
    written, added = text[start:end].rstrip(" \t"), f" {flag}" if value else flag
    stop = start + len(written)
    if value and not re.search(r"""["'\\$`]""", written):
        yield f'{text[:start]}"{written.lstrip()}{added}"{text[stop:]}'
    places = [stop - 1] if written.endswith(('"', "'")) else []
    yield from (text[:at] + added + text[at:] for at in (*places, stop, end))
    if written.endswith("\\"):
        yield f"{text[:end]}\n {flag}{text[end:]}"


def changed_lines(path: str, change: Edited) -> list[list[str]]:
    """The lines that go and the lines that come, with nothing that may be a secret."""
    old, new = ((content or b"").decode(errors="replace") for content in (change.old, change.new))
    shown_old, shown_new = (_without_secrets(path, change.edit, text) for text in (old, new))
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False)
    spans = [span for span in matcher.get_opcodes() if span[0] != "equal"]
    return [
        [line.rstrip() for _tag, start, end, __, __ in spans for line in shown_old[start:end] if line.strip()],
        [line.rstrip() for _tag, __, __, start, end in spans for line in shown_new[start:end] if line.strip()],
    ]


def _without_secrets(path: str, edit: Edit, text: str) -> list[str]:
    if edit.daemon == RUNTIME:
        return masking.mask(text, _SHOWN_KEYS).text.split("\n")
    is_module = re.compile(r"\w{1,20}" if "/modules-load.d/" in path else "").fullmatch
    return [line if _OWN_LINE.fullmatch(line) or is_module(line) else _masked(line) for line in text.split("\n")]


def _masked(line: str) -> str:
    name = f"{EXTRA_ARGS}=" if line.lstrip().startswith(EXTRA_ARGS) else ""
    flags = re.findall(r"--config-dir=[\w./-]+", line)
    has_more = re.sub(r"--config-dir=[\w./-]+", "", line.strip().removeprefix(name)).strip("\"' ")
    return name + " ".join([*(["***"] if has_more else []), *flags])


class Overlay(Root):
    def __init__(self, root: Root, contents: Mapping[str, bytes | None], scratch: str) -> None:
        """`contents` is by resolved path, and None for a file that goes."""
        super().__init__(root.prefix)
        self._scratch = scratch
        self._own = set(contents)
        """The paths that are looked up in `scratch`: those files, and the directories that they add."""
        for path, content in contents.items():
            if content is not None:
                self._own.update(missing_directories(root, path))
                os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
                with open(scratch + path, "wb") as file:
                    file.write(content)

    def real(self, path: str) -> str:
        resolved = self.resolve(path)
        return self._scratch + resolved if resolved in self._own else super().real(resolved)

    def is_listed(self, path: str) -> bool:
        return self.exists(path) if self.resolve(path) in self._own else super().is_listed(path)

    def listdir(self, path: str) -> list[str]:
        directory = self.resolve(path)
        own = {os.path.basename(each) for each in self._own if os.path.dirname(each) == directory}
        names = {*super().listdir(path), *own} - {name for name in own if not self.exists(f"{directory}/{name}")}
        return sorted(names, key=os.fsencode)


def missing_directories(root: Root, path: str) -> list[str]:
    """The directories that must be made for this file."""
    directory = os.path.dirname(path)
    return [] if directory == "/" or root.exists(directory) else [directory, *missing_directories(root, directory)]
