"""The record of the files that one role has changed: what each holds, what it displaced, and the last change.

docs/dev/formats.md describes the file. Paths in it are the node's own, without nodeready_root.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypedDict

from .files import PERMISSIONS, State, same_content, state_of
from .root import NodeError, Root

FORMAT = 1
STATE_DIR = "/var/lib/nodeready"
KEPT_PARTS = ("sha256", "xattrs")
"""The keys of a State whose values name kept files."""
_MOST_REMEMBERED = 50

Entry = dict[str, Any]
"""What the role notes of a file of its own. The journal reads only `sha256` and `displaced`, which is a State."""


class Step(TypedDict):
    before: State | None
    after: State | None
    entry: Entry | None
    """While it is pending, the entry that comes with it; once it is done, the entry from before."""


class RunStamp(TypedDict):
    run_id: str
    at: str


@dataclass
class Runs:
    """Which run made the change that can be undone. A record of release 1.0.0 has none of these keys."""

    run_id: str | None = None
    changed_at: str | None = None
    interrupted_runs: list[str] = field(default_factory=list)
    """The earlier runs that began the same change."""
    superseded_runs: list[str] = field(default_factory=list)
    """The runs whose change was followed by another, and so can no longer be undone."""

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Runs:
        return cls(**{key: stored[key] for key in vars(cls()) if key in stored})

    @property
    def of_last_change(self) -> list[str]:
        return [*self.interrupted_runs, self.run_id] if self.run_id else []

    @property
    def is_valid(self) -> bool:
        lists = [self.run_id or "", self.changed_at or ""], self.interrupted_runs, self.superseded_runs
        return all(map(is_texts, lists))

    def note(self, stamp: RunStamp, journal: Journal) -> None:
        """Call it before the commit of any change but a rollback."""
        earlier = [run_id for run_id in self.of_last_change if run_id != stamp["run_id"] and journal.undo]
        self.interrupted_runs = earlier if journal.interrupted else []
        if not journal.interrupted:
            self.superseded_runs = [*self.superseded_runs, *earlier][-_MOST_REMEMBERED:]
        self.run_id, self.changed_at = stamp["run_id"], stamp["at"]


class NewerFormat(Exception):
    pass


@contextlib.contextmanager
def locked(root: Root, mode: int) -> Iterator[None]:
    """Lock the state directory itself, so that a reader has nothing to create."""
    if not os.path.isdir(root.real(STATE_DIR)):
        yield
        return
    descriptor = os.open(root.real(STATE_DIR), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


class Journal:
    """A role that notes more extends `is_valid` and `as_json`. Each role has its own two paths under STATE_DIR."""

    keeps_labels = False
    """Whether a replaced file keeps its SELinux label, and does not get the policy's."""
    fix_for_lost = "Restore {path} by hand, and run again for the other files."

    def __init__(self, root: Root, path: str, kept_dir: str) -> None:
        """Read the record, and bring it in line with the disk if a run was cut short."""
        self.root = root
        self.path = path
        self.kept_dir = kept_dir
        self.damage: str | None = None
        self.stored: dict[str, Any] = {}
        try:
            self.stored = self._parse(root.read(path))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except PermissionError:
            raise
        except (OSError, ValueError, RecursionError) as error:
            self.damage = str(error)
        self.files: dict[str, Entry] = self.by_present_path(self.stored.get("files", {}))
        self.undo: dict[str, Step] = self.by_present_path(self.stored.get("undo", {}))
        self.pending: dict[str, Any] | None = self.stored.get("pending")
        self.runs = Runs.of(self.stored)
        self.interrupted = self.pending is not None
        self.finished_late: list[str] = []
        """The paths that an interrupted change, and no rollback, had already written."""
        if self.pending is not None:
            steps = self.pending["steps"] = self.by_present_path(self.pending["steps"])
            done = [path for path, step in steps.items() if _is_done(root.place(path), step)]
            self.finished_late = [] if self.pending["is_rollback"] else done
            self.settle(done)

    def by_present_path(self, by_path: dict[str, Any]) -> dict[str, Any]:
        """A directory may have moved since, and left a link in its place."""
        now = {directory: self.root.resolve(directory) for directory in set(map(os.path.dirname, by_path))}
        return {os.path.join(now[os.path.dirname(path)], os.path.basename(path)): by_path[path] for path in by_path}

    def settle(self, done: list[str]) -> None:
        """Take in the pending steps that happened, and drop the others."""
        pending, self.pending = self.pending or {}, None
        for path in done:
            step = pending["steps"][path]
            if pending["is_rollback"]:
                self.undo.pop(path, None)
            else:
                # An earlier step of the same change knows the older state, which is the one to go back to.
                first = self.undo.get(path) or Step(before=step["before"], after=None, entry=self.files.get(path))
                self.undo[path] = Step(before=first["before"], after=step["after"], entry=first["entry"])
            self.set_entry(path, step["entry"])

    def set_entry(self, path: str, entry: Entry | None) -> None:
        if entry is None:
            self.files.pop(path, None)
        else:
            self.files[path] = entry

    def read_kept(self, digest: str, path: str) -> bytes:
        """A small kept file, which belongs to the earlier `path`."""
        kept = f"{self.kept_dir}/{digest}"
        if self.root.exists(kept) and hashlib.sha256(content := self.root.read(kept)).hexdigest() == digest:
            return content
        raise self.lost(digest, path)

    def lost(self, digest: str, path: str) -> NodeError:
        message = f"{self.kept_dir}/{digest}, the earlier {path}, is missing or damaged; nothing changed"
        return NodeError(message, self.fix_for_lost.format(path=path))

    def kept_digests(self) -> set[str]:
        """The displaced files that a rollback or a removal may still ask for."""
        entries = [*self.files.values(), *(step["entry"] for step in self.undo.values() if step["entry"])]
        states = [*(entry.get("displaced") for entry in entries), *(step["before"] for step in self.undo.values())]
        return digests_of(states)

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "files": self.files, "undo": self.undo, "pending": self.pending, **vars(self.runs)}

    def is_valid(self, stored: dict[str, Any]) -> bool:
        """For a record of the wrong shape, it may also raise KeyError, TypeError or AttributeError."""
        pending = stored["pending"] or {"steps": {}}
        return (
            all(path.startswith("/") for path in (*stored["files"], *stored["undo"], *pending["steps"]))
            and all(map(self.is_entry, stored["files"].values()))
            and all(map(self.is_step, (*stored["undo"].values(), *pending["steps"].values())))
            and (stored["pending"] is None or "is_rollback" in stored["pending"])
            and Runs.of(stored).is_valid
        )

    def is_step(self, step: Step) -> bool:
        states = (state for state in (step["before"], step["after"]) if state is not None)
        return all(map(self.is_state, states)) and (step["entry"] is None or self.is_entry(step["entry"]))

    def is_entry(self, entry: Entry) -> bool:
        return is_digest(entry["sha256"]) and (entry.get("displaced") is None or self.is_state(entry["displaced"]))

    def is_state(self, state: dict[str, Any]) -> bool:
        if isinstance(state.get("link"), str):
            return True
        digests = state["sha256"], state.get("xattrs", state["sha256"])
        return all(map(is_digest, digests)) and all(isinstance(state[key], int) for key in PERMISSIONS)

    def _parse(self, content: bytes) -> dict[str, Any]:
        stored = json.loads(content)
        if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
            raise ValueError("it has no format number")
        if stored["format"] > FORMAT:
            raise NewerFormat(stored["format"])
        with contextlib.suppress(KeyError, TypeError, AttributeError):
            if self.is_valid(stored):
                return stored
        raise ValueError("a key is missing or has the wrong shape")


def digests_of(states: Iterable[State | None]) -> set[str]:
    """The names of the kept files that these states refer to."""
    return {state[key] for state in states if state for key in KEPT_PARTS if key in state}


def is_digest(value: str) -> bool:
    return re.fullmatch("[0-9a-f]{64}", value) is not None


def is_texts(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _is_done(real: str, step: Step) -> bool:
    now, after = state_of(real), step["after"]
    if now and after and same_content(step["before"], after) and now.get("mode") != after.get("mode"):
        return False
    return same_content(now, after)
