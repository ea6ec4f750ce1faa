"""The install record: what we put on a node, what that displaced, and how to undo the last change.

docs/formats.md describes the file. Paths in it are the node's own, without nodeready_root.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from .._node.root import Root
from .binaries import same_content, state_of

FORMAT = 1
STATE_DIR = "/var/lib/nodeready"
RECORD_PATH = f"{STATE_DIR}/cni.json"
KEPT_DIR = f"{STATE_DIR}/kept"
FIRST_BOOT_PATH = f"{STATE_DIR}/first-boot.sha256"


class NewerFormat(Exception):
    pass


def place(root: Root, path: str) -> str:
    """The name to open for a plugin's place. A link in that very place is not followed."""
    return os.path.join(root.real(os.path.dirname(path)), os.path.basename(path))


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


class Record:
    def __init__(self, root: Root) -> None:
        """Read the record, and bring it in line with the disk if a run was cut short."""
        self._root = root
        self.damage: str | None = None
        try:
            stored = _parse(root.read(RECORD_PATH))
        except (FileNotFoundError, NotADirectoryError):
            stored = {}
        except PermissionError:
            raise
        except (OSError, ValueError, RecursionError) as error:
            stored, self.damage = {}, str(error)
        self.files: dict[str, Any] = self._by_present_path(stored.get("files", {}))
        self.undo: dict[str, Any] = self._by_present_path(stored.get("undo", {}))
        self.rejected: dict[str, str] = self._by_present_path(stored.get("rejected", {}))
        self.pending: dict[str, Any] | None = stored.get("pending")
        self.source: dict[str, Any] | None = stored.get("source")
        self._first_boot: str | None = stored.get("first_boot")
        self.interrupted = self.pending is not None
        if self.pending is not None:
            steps = self.pending["steps"] = self._by_present_path(self.pending["steps"])
            self.settle([path for path, step in steps.items() if _is_done(place(root, path), step)])
        self._adopt_first_boot()

    def _by_present_path(self, by_path: dict[str, Any]) -> dict[str, Any]:
        """A plugin directory may have moved since, and left a link in its place."""
        now = {directory: self._root.resolve(directory) for directory in set(map(os.path.dirname, by_path))}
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
                first = self.undo.get(path) or {"before": step["before"], "entry": self.files.get(path)}
                self.undo[path] = dict(first, after=step["after"])
                self.rejected.pop(path, None)
            self.set_entry(path, step["entry"])

    def set_entry(self, path: str, entry: dict[str, Any] | None) -> None:
        if entry is None:
            self.files.pop(path, None)
        else:
            self.files[path] = entry

    def _adopt_first_boot(self) -> None:
        """The first-boot script has no JSON, and lists what it installed as sha256sum does."""
        try:
            listing = self._root.read(FIRST_BOOT_PATH)
        except OSError:
            return
        seen, self._first_boot = self._first_boot, hashlib.sha256(listing).hexdigest()
        if seen == self._first_boot:
            return
        for sha256, directory, name in re.findall(r"(?m)^([0-9a-f]{64})  (/.*)/([^/\n]+)$", os.fsdecode(listing)):
            path = os.path.join(self._root.resolve(directory), name)
            known = self.files.get(path)
            if known is None:
                self.files[path] = {"sha256": sha256}
            elif known["sha256"] != sha256 and same_content(state_of(place(self._root, path)), {"sha256": sha256}):
                self.files[path] = {"sha256": sha256, "displaced": known.get("displaced")}

    def kept_digests(self) -> set[str]:
        """The displaced files that a rollback or `absent` may still ask for."""
        entries = [*self.files.values(), *(step["entry"] for step in self.undo.values() if step["entry"])]
        states = [*(entry.get("displaced") for entry in entries), *(step["before"] for step in self.undo.values())]
        return {state["sha256"] for state in states if state and "sha256" in state}

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "files": self.files,
            "undo": self.undo,
            "pending": self.pending,
            "rejected": self.rejected,
            "source": self.source,
            "first_boot": self._first_boot,
        }


def _is_done(real: str, step: dict[str, Any]) -> bool:
    now, after = state_of(real), step["after"]
    return same_content(now, after) and (now or {}).get("mode") == (after or {}).get("mode")


def _parse(content: bytes) -> dict[str, Any]:
    stored = json.loads(content)
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise ValueError("it has no format number")
    if stored["format"] > FORMAT:
        raise NewerFormat(stored["format"])
    try:
        steps = {**stored["undo"], **(stored["pending"] or {"steps": {}})["steps"]}
        rejected = stored.get("rejected", {})
        sound = (
            all(path.startswith("/") for path in (*stored["files"], *steps, *rejected))
            and all(map(_is_digest, rejected.values()))
            and all(entry and _is_entry(entry) for entry in stored["files"].values())
            and all(_is_entry(s["entry"]) and _is_state(s["before"]) and _is_state(s["after"]) for s in steps.values())
            and (stored["pending"] is None or "is_rollback" in stored["pending"])
            and (stored["source"] is None or _is_source(stored["source"]))
        )
    except (KeyError, TypeError, AttributeError):
        sound = False
    if not sound:
        raise ValueError("a key is missing or has the wrong shape")
    return stored


def _is_digest(value: str) -> bool:
    return re.fullmatch("[0-9a-f]{64}", value) is not None


def _is_texts(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _is_state(state: dict[str, Any] | None) -> bool:
    if state is None:
        return True
    if not _is_texts(state.get("cni_versions") or []):
        return False
    if isinstance(state.get("link"), str):
        return True
    return _is_digest(state["sha256"]) and all(isinstance(state[key], int) for key in ("mode", "uid", "gid"))


def _is_entry(entry: dict[str, Any] | None) -> bool:
    if entry is None:
        return True
    origin = [entry.get("source") or "", entry.get("release") or ""]
    has_texts = _is_texts(origin) and _is_texts(entry.get("cni_versions") or [])
    return has_texts and _is_digest(entry["sha256"]) and _is_state(entry.get("displaced"))


def _is_source(source: dict[str, Any]) -> bool:
    plugins = source["plugins"].values()
    return _is_digest(source["sha256"]) and all(
        _is_digest(p["sha256"]) and {"arch", "whole"} <= set(p) for p in plugins
    )
