"""Paths on a node whose file system starts at nodeready_root, and the one error that node code raises."""

from __future__ import annotations

import errno
import fnmatch
import os
import shlex
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

_FIXES = {
    errno.ENOSPC: "Free some space on that file system, and run again.",
    errno.EDQUOT: "Free some space on that file system, and run again.",
    errno.EROFS: "Make that file system writable, or choose another directory.",
    errno.EBUSY: "Unmount what is mounted on that path, and run again.",
}


class NodeError(Exception):
    """A cause that the operator can act on, and the action."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return self.message


def explain(error: OSError) -> NodeError:
    path, cause = error.filename2 or error.filename, error.strerror or str(error)
    fix = _FIXES.get(error.errno or 0, "Repair that path on the node, and run again.")
    if error.errno in (errno.EACCES, errno.EPERM) and os.geteuid() != 0:
        fix = "Run as root: set become to true, and let the login user use sudo."
    elif error.errno == errno.EPERM and isinstance(path, str):
        command = shlex.join(["lsattr", "-d", *filter(os.path.exists, (path, os.path.dirname(path)))])
        fix = f"If `{command}` shows the flag i (immutable) or a (append-only), clear it with chattr, and run again."
    return NodeError(f"{path}: {cause}" if path else cause, fix)


MAX_LINKS = 40
MAX_TEXT_BYTES = 1 << 20


def shown(name: str) -> str:
    """A name of the node's as text that can be sent: bytes that are not UTF-8 are spelt out."""
    return os.fsencode(name).decode(errors="backslashreplace")


class Root:
    """Resolves paths as chroot would, so that no link leads out of an image or a sandbox."""

    def __init__(self, prefix: str) -> None:
        self.prefix = os.path.realpath(os.path.expanduser(prefix))
        if os.path.exists(self.prefix) and not os.path.isdir(self.prefix):
            raise NodeError(f"nodeready_root is {prefix}, which is not a directory", "Point it at a directory.")

    @property
    def is_live(self) -> bool:
        """Whether the running processes and kernel belong to this file system."""
        return self.prefix == "/"

    def resolve(self, path: str, visited: list[str] | None = None) -> str:
        """The node's own name for a path, with every link followed. It need not exist.

        Each directory, link and file on the way is added to `visited`.
        """
        done: list[str] = []
        # No file has a NUL in its name, and Python raises ValueError for one.
        pending = path.replace("\0", "\\0").split("/")[::-1]
        links = 0
        while pending:
            part = pending.pop()
            if part == "..":
                del done[-1:]
            elif part not in ("", "."):
                if visited is not None:
                    visited.append("/" + "/".join([*done, part]))
                try:
                    target = os.readlink(os.path.join(self.prefix, *done, part))
                except OSError:
                    done.append(part)
                    continue
                links += 1
                if links > MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
                if target.startswith("/"):
                    done = []
                pending += target.split("/")[::-1]
        return "/" + "/".join(done)

    def real(self, path: str) -> str:
        """The path on this machine at which the node's path can be opened."""
        return os.path.normpath(os.path.join(self.prefix, self.resolve(path)[1:]))

    def place(self, path: str) -> str:
        """The name to open for a file's place. A link in that very place is not followed."""
        return os.path.join(self.real(os.path.dirname(path)), os.path.basename(path))

    def leads_to(self, is_wanted: Callable[[str], bool], path: str) -> bool:
        """Apply a test such as os.path.isdir. A loop of links leads to nothing, for the runtime too."""
        try:
            return is_wanted(self.real(path))
        except OSError:
            return False

    def exists(self, path: str) -> bool:
        return os.path.exists(self.real(path))

    def glob(self, pattern: str) -> list[str]:
        """Existing paths that match, sorted. As in Go, a wildcard matches a leading dot."""
        found = ["/"]
        for part in filter(None, pattern.split("/")):
            if any(character in part for character in "*?["):
                found = [os.path.join(at, name) for at in found for name in fnmatch.filter(self.listdir(at), part)]
            else:
                found = [os.path.join(at, part) for at in found]
        return list(filter(self.is_listed, found))

    def is_listed(self, path: str) -> bool:
        """Whether the directory has this name, even as a link that leads nowhere."""
        return os.path.lexists(self.place(path))

    def listdir(self, path: str) -> list[str]:
        """Names in byte order; none where there is no such directory."""
        try:
            return sorted(os.listdir(self.real(path)), key=os.fsencode)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def read(self, path: str) -> bytes:
        """A configuration file's content. Raises OSError, also for a pipe or a file that is too large."""
        real = self.real(path)
        if os.path.exists(real) and not os.path.isfile(real):
            raise OSError(errno.EINVAL, "Not a regular file", path)
        with open(real, "rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise OSError(errno.EFBIG, f"Larger than {MAX_TEXT_BYTES >> 20} MiB", path)
        return content


def result_of(handle: Callable[[], Any]) -> dict[str, Any]:
    """The dataclass that `handle` gives, or the cause and the fix of its failure."""
    try:
        reply = handle()
    except (NodeError, OSError) as error:
        failure = explain(error) if isinstance(error, OSError) else error
        return {"refusal": {"message": failure.message, "fix": failure.fix}}
    return {"reply": asdict(reply)}
