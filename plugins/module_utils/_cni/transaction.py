"""Change plugin files so that, wherever it is cut short, each is whole and the record can tell which.

The order: stage the new files beside their places; keep the old ones; write the steps to the record
as pending; rename; write the record as settled. Each stage is on disk before the next starts.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import json
import os
import tempfile
from typing import Any

from .._archives import archive
from .._node import durable
from .._node.errors import NodeError
from .._node.root import Root
from . import selinux
from .binaries import NoAnswer, is_noexec, same_content, stamp_of, state_of, supported_versions
from .record import KEPT_DIR, RECORD_PATH, STATE_DIR, Record, locked, place
from .survey import survey

STAGED = ".nodeready-"


def apply(request: dict[str, Any]) -> dict[str, Any]:
    """Carry out the controller's steps, unless another run changed their files since it looked."""
    root = Root(request["root"])
    durable.make_directories(root.real(STATE_DIR))
    with locked(root, fcntl.LOCK_EX):
        record = Record(root)
        stale = any(stamp_of(place(root, path)) != stamp for path, stamp in request["stamps"].items())
        if not stale:
            _Transaction(root, record, request).run()
    return {"stale": stale, "survey": survey(request["survey"])}


class _Transaction:
    def __init__(self, root: Root, record: Record, request: dict[str, Any]) -> None:
        self._root = root
        self._record = record
        self._request = request
        self._policy = selinux.Policy(root)
        self._steps = {step["path"]: step for step in request["steps"]}
        self._directories = {root.real(os.path.dirname(path)) for path in self._steps}

    def _staged(self, path: str) -> str:
        directory, name = os.path.split(place(self._root, path))
        return os.path.join(directory, STAGED + name)

    def run(self) -> None:
        if self._record.damage:
            self._set_damaged_aside()
        try:
            for directory in self._directories:
                self._make(directory)
            self._relabel()
            self._stage_uploaded()
            self._stage_kept()
            for path in self._steps:
                self._policy.restore(self._staged(path), as_if_at=path)
            self._commit({path: self._journal(step) for path, step in self._steps.items()})
        finally:
            with contextlib.suppress(OSError):
                self._sweep()

    def _make(self, directory: str) -> None:
        if not os.path.lexists(parent := os.path.dirname(directory)):
            self._make(parent)
        durable.make_directories(directory)
        self._policy.restore(directory)

    def _relabel(self) -> None:
        for path in self._request["relabel"]:
            self._policy.restore(self._root.real(path))
            entry = self._request["entries"].get(path) or self._record.files.get(path)
            if entry:
                entry["stamp"] = stamp_of(place(self._root, path))

    def _set_damaged_aside(self) -> None:
        """Without its record nothing claims the kept files, and they must not be swept.

        The record also stays until a new one replaces it, since it is what makes a run reclaim our files.
        """
        aside = tempfile.mkdtemp(prefix="damaged-", dir=self._root.real(STATE_DIR))
        kept, record = place(self._root, KEPT_DIR), place(self._root, RECORD_PATH)
        with contextlib.suppress(FileNotFoundError):
            os.replace(kept, os.path.join(aside, os.path.basename(kept)))
        set_aside = os.link if os.path.isfile(record) else os.replace
        set_aside(record, os.path.join(aside, os.path.basename(record)))

    def _stage_uploaded(self) -> None:
        waiting = {os.path.basename(path): step for path, step in self._steps.items() if step["origin"] == "upload"}
        if not waiting:
            return
        with archive.opened(self._request["upload"]) as members:
            for name, content in members:
                step = waiting.get(name)
                if step:
                    sha256 = durable.write_new(self._staged(step["path"]), content, 0o755, (0, 0))
                    if sha256 == step["after"]["sha256"]:
                        self._try_out(waiting.pop(name))
        if waiting:
            raise NodeError(f"{', '.join(waiting)} did not reach the node intact; nothing changed", "Run again.")

    def _try_out(self, step: dict[str, Any]) -> None:
        """Ask the staged plugin for its versions, and refuse one that could not do the old one's work."""
        staged, name = self._staged(step["path"]), os.path.basename(step["path"])
        if not self._request["can_run"] or is_noexec(staged):
            return
        try:
            versions = step["entry"]["cni_versions"] = supported_versions(staged)
        except NoAnswer as cause:
            if self._request["verify"]:
                raise NodeError(f"The source's {name} {cause}; nothing changed", "Choose another source.") from None
            return
        for needed in sorted(set(step["needs"]) - set(versions)):
            raise NodeError(
                f"The source's {name} supports CNI versions {', '.join(versions)}, but the node's network has"
                f" cniVersion {needed}; nothing changed",
                "Choose a newer cni_plugins_version or source.",
            )

    def _stage_kept(self) -> None:
        for path, step in self._steps.items():
            after = step["after"]
            if step["origin"] != "kept":
                continue
            if "link" in after:
                durable.remove(self._staged(path))
                os.symlink(after["link"], self._staged(path))
                continue
            kept = f"{KEPT_DIR}/{after['sha256']}"
            sha256 = None
            with contextlib.suppress(FileNotFoundError), open(self._root.real(kept), "rb") as content:
                sha256 = durable.write_new(self._staged(path), content, after["mode"], (after["uid"], after["gid"]))
            if sha256 != after["sha256"]:
                raise NodeError(
                    f"{kept}, the earlier {path}, is missing or damaged; nothing changed",
                    "Install the earlier release instead, with cni_plugins_version or cni_plugins_source; or replace"
                    f" {path} by hand, and run again for the others.",
                )

    def _journal(self, step: dict[str, Any]) -> dict[str, Any]:
        """Keep what the step displaces, and describe the step for the record."""
        real = place(self._root, step["path"])
        before = state_of(real)
        if before is not None:
            before.update(working=step["was_working"], cni_versions=step["had_versions"])
            if "sha256" in before and not self._request["is_rollback"]:
                self._keep(real, before["sha256"])
        entry = step["entry"]
        if step["origin"] == "upload":
            ours = self._record.files.get(step["path"])
            # A working file that we did not write is another installer's, and later than what we displaced first.
            is_theirs = before and before["working"] and not same_content(before, ours)
            entry["displaced"] = ours.get("displaced") if ours and not is_theirs else before
        return {"before": before, "after": step["after"], "entry": entry}

    def _keep(self, real: str, sha256: str) -> None:
        directory = self._root.real(KEPT_DIR)
        durable.make_directories(directory, 0o700)
        with open(real, "rb") as content:
            if durable.write_new(os.path.join(directory, STAGED), content, 0o600) != sha256:
                raise NodeError(f"Another program is writing {real}; nothing changed", "Run again.")
        os.replace(os.path.join(directory, STAGED), os.path.join(directory, sha256))
        durable.sync_directory(directory)

    def _commit(self, steps: dict[str, Any]) -> None:
        record, request = self._record, self._request
        for path, entry in request["entries"].items():
            record.set_entry(path, entry)
        if steps:
            # A change that follows an interrupted one finishes it, and one rollback undoes both.
            if not (record.interrupted or request["is_rollback"]):
                record.undo = {}
            record.pending = {"is_rollback": request["is_rollback"], "steps": steps}
            self._save()
            for path, step in steps.items():
                if step["after"] is None:
                    durable.remove(place(self._root, path))
                else:
                    os.replace(self._staged(path), place(self._root, path))
            for directory in self._directories:
                durable.sync_directory(directory)
            record.settle(list(steps))
        for path, step in steps.items():
            if step["entry"] and step["entry"]["sha256"] == (step["after"] or {}).get("sha256"):
                step["entry"]["stamp"] = stamp_of(place(self._root, path))
        record.rejected = request["rejected"] or record.rejected
        record.source = request["source"] or record.source
        if request["chown"]:
            directory = self._root.real(request["chown"])
            os.chown(directory, 0, 0)
            os.chmod(directory, os.stat(directory).st_mode | 0o700)
        self._save()

    def _save(self) -> None:
        directory = self._root.real(STATE_DIR)
        content = json.dumps(self._record.as_json(), indent=1, sort_keys=True).encode() + b"\n"
        durable.write_new(os.path.join(directory, STAGED), io.BytesIO(content), 0o644)
        os.replace(os.path.join(directory, STAGED), place(self._root, RECORD_PATH))
        durable.sync_directory(directory)

    def _sweep(self) -> None:
        """Remove what this run or a killed one staged, and the kept files that the stored record cannot ask for."""
        stored = Record(self._root)
        recorded = {self._root.real(os.path.dirname(path)) for path in (*stored.files, *stored.undo)}
        for directory in filter(os.path.isdir, {*self._directories, *recorded, self._root.real(STATE_DIR)}):
            for name in os.listdir(directory):
                if name.startswith(STAGED):
                    durable.remove(os.path.join(directory, name))
        for name in set(self._root.listdir(KEPT_DIR)) - stored.kept_digests():
            durable.remove(os.path.join(self._root.real(KEPT_DIR), name))
