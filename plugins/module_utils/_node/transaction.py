"""Change files so that, wherever it is cut short, each is whole and the journal shows which.

The order: stage the new files beside their places; keep the old ones; write the steps to the journal
as pending; rename; write the journal as settled. Each stage is on disk before the next starts.
After an error, `all_or_nothing` takes the renames back in reverse, through the same states.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import IO, Generic, Optional, TypeVar

from . import files
from .files import LABEL, PERMISSIONS, State, attributes_of, packed_attributes, state_of
from .journal import STATE_DIR, Journal, Step, locked
from .root import NodeError, Root, explain
from .selinux import Policy

J = TypeVar("J", bound=Journal)

STAGED = ".nodeready-"
# These vouch for one content, or give it privileges.
_OF_THE_CONTENT = ("security.capability", "security.ima")

_Replaced = tuple[str, Optional[str]]
"""A place that was written within `all_or_nothing`, and the backup of what was there."""


class UnfinishedChange(NodeError):
    """Some files stay changed. The journal shows the change as interrupted, as if the run had been killed."""


@contextlib.contextmanager
def transaction(root: Root, read_journal: Callable[[Root], J], paths: Collection[str]) -> Iterator[Transaction[J]]:
    """Lock other runs out while these paths change. Whatever is left staged goes at the end."""
    files.make_directories(root.real(STATE_DIR))
    with locked(root, fcntl.LOCK_EX):
        change = Transaction(read_journal(root), paths)
        try:
            yield change
        finally:
            with contextlib.suppress(OSError):
                change.sweep(read_journal(root))


class Transaction(Generic[J]):
    def __init__(self, journal: J, paths: Collection[str]) -> None:
        self.journal = journal
        self.labels = Policy(journal.root)
        self._root = journal.root
        self._directories: set[str] = set()
        self._has_begun = False
        self._replaced: list[_Replaced] | None = None
        self.include(paths)

    def include(self, paths: Iterable[str]) -> None:
        """Add paths that are known only once the journal is read. Call it before `begin`."""
        self._directories |= {self._root.real(os.path.dirname(path)) for path in paths}

    def begin(self) -> None:
        """Call it before anything is staged. Until then, the node is as it was."""
        if self.journal.damage:
            self._set_damaged_aside()
        self._has_begun = True
        for directory in self._directories:
            self._make(directory)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Begin, and save after the block. If that fails, put back the files and the stored journal, and say so."""
        replaced = self._replaced = []
        try:
            self.begin()
            yield
            staged = self._stage_journal()
        except Exception as error:
            names = self._names(replaced)
            _put_back(replaced)
            if not (isinstance(error, OSError) or names):
                raise
            cause = explain(error) if isinstance(error, OSError) else NodeError(type(error).__name__, "Run again.")
            if left := self._names(replaced):
                fix = f"{cause.fix} That finishes the change, and the rollback playbook would undo it."
                raise UnfinishedChange(f"{cause}. We could not put back {left}", fix) from error
            done = f". We undid the change to {names}, so every file is as before" if names else "; no file was changed"
            raise NodeError(f"{cause}{done}", cause.fix) from error
        finally:
            self._replaced = None
        try:
            # The backups go while the change is pending, since a run with nothing to do would not sweep them.
            for _real, backup in replaced:
                if backup:
                    files.remove(backup)
            self._store_journal(staged)
        except OSError as error:
            cause = explain(error)
            raise UnfinishedChange(f"{cause}. The whole change is made, but its record may lag", cause.fix) from error

    def _names(self, replaced: list[_Replaced]) -> str:
        return ", ".join(real for real, _backup in replaced if real != self._root.place(self.journal.path))

    def _replace(self, staged: str | None, real: str) -> None:
        backup = None
        if self._replaced is not None and os.path.lexists(real):
            backup = os.path.join(os.path.dirname(real), f"{STAGED}~{len(self._replaced)}~")
            files.duplicate(real, backup)
        _move(staged, real)
        if self._replaced is not None:
            self._replaced.append((real, backup))

    def staged(self, path: str) -> str:
        directory, name = os.path.split(self._root.place(path))
        # A daemon takes every name with its suffix for a drop-in, a hidden one too.
        return os.path.join(directory, f"{STAGED}{name}~")

    def stage(self, path: str, content: IO[bytes], mode: int, owner: tuple[int, int]) -> str:
        """Gives the content's sha256. The ACL and extended attributes of the file that it replaces are carried over."""
        return self._stage(path, content, mode, owner, self._carried(path) or {})

    def stage_kept(self, path: str, earlier: State) -> None:
        """A chmod, chown or change of attributes that someone has made since we wrote the file stays."""
        if "link" in earlier:
            files.remove(self.staged(path))
            os.symlink(earlier["link"], self.staged(path))
            self.labels.restore(self.staged(path), as_if_at=path)
            return
        packed = json.loads(self.journal.read_kept(earlier["xattrs"], path)) if "xattrs" in earlier else {}
        attributes, carried = {name: bytes.fromhex(value) for name, value in packed.items()}, self._carried(path)
        mode, uid, gid = (earlier[key] for key in PERMISSIONS)
        if carried is not None:
            attributes = {**carried, **{name: attributes[name] for name in _OF_THE_CONTENT if name in attributes}}
            now, step = state_of(self._root.place(path)) or {}, self.journal.undo.get(path)
            written = (step and step["after"]) or {}
            mode, uid, gid = (
                earlier[key] if written.get(key, now[key]) == now[key] else now[key] for key in PERMISSIONS
            )
        kept = f"{self.journal.kept_dir}/{earlier['sha256']}"
        with contextlib.suppress(FileNotFoundError), open(self._root.real(kept), "rb") as content:
            if self._stage(path, content, mode, (uid, gid), attributes) == earlier["sha256"]:
                return
        raise self.journal.lost(earlier["sha256"], path)

    def _stage(self, path: str, content: IO[bytes], mode: int, owner: tuple[int, int], xattrs: dict[str, bytes]) -> str:
        sha256 = files.write_new(self.staged(path), content, mode, owner, xattrs)
        if LABEL not in xattrs:
            self.labels.restore(self.staged(path), as_if_at=path)
        return sha256

    def _carried(self, path: str) -> dict[str, bytes] | None:
        """The attributes of the file in this place that suit any content. None where there is no regular file."""
        real = self._root.place(path)
        if os.path.islink(real) or not os.path.isfile(real):
            return None
        left = (*_OF_THE_CONTENT, *(() if self.journal.keeps_labels else [LABEL]))
        return {name: value for name, value in attributes_of(real).items() if name not in left}

    def commit(self, steps: dict[str, Step], is_rollback: bool) -> None:
        """Put the staged files in their places, and remove those whose step has no `after`."""
        journal = self.journal
        if not steps:
            return
        for path, step in steps.items():
            if step["before"] and "sha256" in step["before"] and not is_rollback:
                self._keep(self._root.place(path), step["before"])
        # A change that follows an interrupted one finishes it, and one rollback undoes both.
        if not (journal.interrupted or is_rollback):
            journal.undo = {}
        journal.pending = {"is_rollback": is_rollback, "steps": steps}
        self.save()
        for path, step in steps.items():
            self._replace(self.staged(path) if step["after"] else None, self._root.place(path))
        for directory in filter(os.path.isdir, self._directories):
            files.sync_directory(directory)
        journal.settle(list(steps))

    def save(self) -> None:
        self._store_journal(self._stage_journal())

    def _stage_journal(self) -> str:
        staged = os.path.join(self._root.real(STATE_DIR), STAGED)
        content = json.dumps(self.journal.as_json(), indent=1, sort_keys=True).encode() + b"\n"
        files.write_new(staged, io.BytesIO(content), 0o644)
        return staged

    def _store_journal(self, staged: str) -> None:
        self._replace(staged, self._root.place(self.journal.path))
        files.sync_directory(os.path.dirname(staged))

    def sweep(self, stored: Journal) -> None:
        """Remove what this run or a killed one staged, and the kept files that the stored journal cannot ask for."""
        if not self._has_begun:
            return
        recorded = {self._root.real(os.path.dirname(path)) for path in (*stored.files, *stored.undo)}
        for directory in filter(os.path.isdir, {*self._directories, *recorded, self._root.real(STATE_DIR)}):
            for name in os.listdir(directory):
                if name.startswith(STAGED):
                    files.remove(os.path.join(directory, name))
        for name in set(self._root.listdir(stored.kept_dir)) - stored.kept_digests():
            files.remove(os.path.join(self._root.real(stored.kept_dir), name))

    def _make(self, directory: str) -> None:
        if not os.path.lexists(parent := os.path.dirname(directory)):
            self._make(parent)
        files.make_directories(directory)
        self.labels.restore(directory)

    def _set_damaged_aside(self) -> None:
        """Without its journal nothing refers to the kept files, and they must not be swept.

        The journal also stays until a new one replaces it, since it is what makes a run reclaim our files.
        """
        aside = tempfile.mkdtemp(prefix="damaged-", dir=self._root.real(STATE_DIR))
        kept, record = self._root.place(self.journal.kept_dir), self._root.place(self.journal.path)
        with contextlib.suppress(FileNotFoundError):
            os.replace(kept, os.path.join(aside, os.path.basename(kept)))
        set_aside = os.link if os.path.isfile(record) else os.replace
        set_aside(record, os.path.join(aside, os.path.basename(record)))

    def _keep(self, real: str, state: State) -> None:
        """The attributes get a file of their own, since files with the same content may differ in them."""
        directory = self._root.real(self.journal.kept_dir)
        files.make_directories(directory, 0o700)
        with open(real, "rb") as file:
            parts: dict[str, IO[bytes]] = {"sha256": file, "xattrs": io.BytesIO(packed_attributes(real))}
            for key in (key for key in parts if key in state):
                if files.write_new(os.path.join(directory, STAGED), parts[key], 0o600) != state[key]:
                    raise NodeError(f"Another program is writing {real}; nothing changed", "Run again.")
                os.replace(os.path.join(directory, STAGED), os.path.join(directory, state[key]))
        files.sync_directory(directory)


def _put_back(replaced: list[_Replaced]) -> None:
    """What cannot be put back stays in the list. A rename works even on a full disk."""
    with contextlib.suppress(OSError):
        while replaced:
            real, backup = replaced[-1]
            _move(backup, real)
            replaced.pop()
            files.sync_directory(os.path.dirname(real))


def _move(source: str | None, target: str) -> None:
    """Without a source, the target is removed."""
    if source is None:
        files.remove(target)
    else:
        os.replace(source, target)
