"""Carry out the controller's change to a node's plugins, in one transaction."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any, Literal, TypedDict

from .._node.files import State, same_content, stamp_of, state_of
from .._node.journal import Entry, RunStamp, Step
from .._node.root import NodeError, Root
from .._node.transaction import Transaction, transaction
from . import archive
from .binaries import NoAnswer, about, is_noexec, supported_versions
from .record import Record


@dataclass(frozen=True)
class FileChange:
    path: str
    says: str
    after: State | None
    """The file's state afterwards; None removes it."""
    origin: Literal["upload", "kept", "itself"] | None
    """Where its content comes from."""
    entry: Entry | None
    """What the record says of it afterwards."""
    was_working: bool = False
    had_versions: list[str] | None = None
    """The CNI versions that the old file supports."""
    needs: tuple[str, ...] = ()
    """The CNI versions that the new file must support."""


class Request(TypedDict):
    steps: list[dict[str, Any]]
    """Each step is a FileChange."""
    entries: dict[str, Entry | None]
    stamps: dict[str, list[int] | None]
    """The stamps of the files that the change depends on, as the controller saw them."""
    rejected: dict[str, str]
    chown: str | None
    relabel: list[str]
    is_rollback: bool
    run: RunStamp
    can_run: bool
    verify: bool
    source: dict[str, Any] | None
    survey: Mapping[str, Any]
    """The request for the survey that follows the change."""


@dataclass
class Applied:
    is_stale: bool
    """Another run changed the files since the controller surveyed them, so nothing was done."""
    survey: Any


def apply(request: Request, upload: str | bytes | None, survey: Callable[[Any], Any]) -> Applied:
    """The reply has the survey of the node afterwards, which saves a module call."""
    root, steps = Root(request["survey"]["root"]), [FileChange(**step) for step in request["steps"]]
    with transaction(root, Record, [step.path for step in steps]) as change:
        is_stale = any(stamp_of(root.place(path)) != stamp for path, stamp in request["stamps"].items())
        if not is_stale:
            with change.all_or_nothing():
                _Plugins(root, change, request, steps).run(upload)
    return Applied(is_stale, survey(request["survey"]))


class _Plugins:
    def __init__(self, root: Root, change: Transaction[Record], request: Request, steps: list[FileChange]) -> None:
        self._root = root
        self._change = change
        self._record = change.journal
        self._request = request
        self._steps = steps
        plugins = request["survey"]["parts"]["plugins"]
        self._standard = plugins["standard"] if plugins else []

    def run(self, upload: str | bytes | None) -> None:
        record, request = self._record, self._request
        self._stage_uploaded(upload)
        for step in self._steps:
            self._stage_local(step)
        journalled = {step.path: self._for_journal(step) for step in self._steps}
        for path, entry in request["entries"].items():
            record.set_entry(path, entry)
        for path in request["relabel"]:
            self._change.labels.restore(self._root.real(path))
        if (journalled or record.interrupted) and not request["is_rollback"]:
            record.runs.note(request["run"], record)
        self._change.commit(journalled, request["is_rollback"])
        for path in (*request["relabel"], *(step.path for step in self._steps if _is_ours_afterwards(step))):
            if path in record.files:
                record.files[path]["stamp"] = stamp_of(self._root.place(path))
        tried_again = () if request["is_rollback"] else journalled
        record.rejected = request["rejected"] or {p: d for p, d in record.rejected.items() if p not in tried_again}
        record.source = request["source"] or record.source
        if request["chown"]:
            directory = self._root.real(request["chown"])
            os.chown(directory, 0, 0)
            os.chmod(directory, os.stat(directory).st_mode | 0o700)

    def _stage(self, step: FileChange, content: IO[bytes]) -> bool:
        """Whether the content is what the step expects."""
        after = step.after or {}
        sha256 = self._change.stage(step.path, content, after["mode"], (after["uid"], after["gid"]))
        return bool(sha256 == after["sha256"])

    def _stage_local(self, step: FileChange) -> None:
        if step.origin == "kept" and step.after:
            self._change.stage_kept(step.path, step.after)
        # New permissions go the way of any other change, so that a rollback can undo them.
        elif step.origin == "itself":
            with open(self._root.place(step.path), "rb") as content:
                if not self._stage(step, content):
                    raise NodeError(f"Another program is writing {step.path}; nothing changed", "Run again.")

    def _stage_uploaded(self, upload: str | bytes | None) -> None:
        waiting = {os.path.basename(step.path): step for step in self._steps if step.origin == "upload"}
        if waiting and upload:
            with archive.opened(upload) as members:
                for name, content in members:
                    step = waiting.get(name)
                    if step and self._stage(step, content):
                        self._verify(waiting.pop(name))
        if waiting:
            raise NodeError(f"{', '.join(waiting)} did not reach the node intact; nothing changed", "Run again.")

    def _verify(self, step: FileChange) -> None:
        """Ask the staged plugin for its versions, and refuse one that could not do the old one's work."""
        staged, name = self._change.staged(step.path), os.path.basename(step.path)
        if not self._request["can_run"] or is_noexec(staged) or step.entry is None:
            return
        try:
            versions = step.entry["cni_versions"] = supported_versions(name, staged)
        except NoAnswer as cause:
            if self._request["verify"]:
                raise NodeError(f"The source's {name} {cause}; nothing changed", "Choose another source.") from None
            return
        if name in self._standard and not step.entry["release"]:
            step.entry["about"] = about(name, staged)
        for needed in sorted(set(step.needs) - set(versions)):
            raise NodeError(
                f"The source's {name} supports CNI versions {', '.join(versions)}, but the node's network has"
                f" cniVersion {needed}; nothing changed",
                "Name a newer release in cni_plugins_version, such as latest, or a newer cni_plugins_source.",
            )

    def _for_journal(self, step: FileChange) -> Step:
        before = state_of(self._root.place(step.path))
        if before is not None:
            before.update(working=step.was_working, cni_versions=step.had_versions)
        if step.origin == "upload" and step.entry:
            ours = self._record.files.get(step.path)
            # A working file that we did not write is another installer's, and later than what we displaced first.
            is_theirs = before and step.was_working and not same_content(before, ours)
            step.entry["displaced"] = ours.get("displaced") if ours and not is_theirs else before
        return Step(before=before, after=step.after, entry=step.entry)


def _is_ours_afterwards(step: FileChange) -> bool:
    return bool(step.entry and step.after and step.entry["sha256"] == step.after.get("sha256"))
