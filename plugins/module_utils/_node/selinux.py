"""SELinux labels: what a file has, what the policy wants, and whether the runtime may run it."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from dataclasses import dataclass

from .files import LABEL
from .processes import own_processes, read
from .root import Root

_FILE_SYSTEM = "/sys/fs/selinux"
_PERMISSIVE_DOMAIN = 1


@dataclass(frozen=True)
class Label:
    has: str
    wants: str
    """Equal to `has` where no other label would do better."""
    is_denied: bool
    """The running runtime may not execute a file with the label that it has."""

    @property
    def is_wrong(self) -> bool:
        return self.has != self.wants


class Policy:
    """Labels count only on the machine whose kernel has loaded the policy; elsewhere `mode` is None."""

    def __init__(self, root: Root) -> None:
        self.mode: str | None = None
        self._denied: dict[str, bool] = {}
        self._runtime: str | None = None
        if root.is_live and os.path.exists(f"{_FILE_SYSTEM}/enforce"):
            self.mode = "enforcing" if _read(f"{_FILE_SYSTEM}/enforce") == "1" else "permissive"
            for process in own_processes(root, {"containerd", "crio", "cri-dockerd"}):
                with contextlib.suppress(OSError):
                    self._runtime = _read(f"{process.directory}/attr/current")

    def label(self, path: str, as_if_at: str | None = None) -> Label | None:
        """None without SELinux, and on a file system that keeps no labels."""
        if not self.mode:
            return None
        try:
            has = os.getxattr(path, LABEL, follow_symlinks=False).decode().rstrip("\0")
        except OSError:
            return None
        mode = os.lstat(path).st_mode
        wants = default_label(as_if_at or path, mode) or has
        # An operator may have labelled by hand a directory that the policy does not know.
        is_worse = not stat.S_ISLNK(mode) and self._is_denied(wants) and not self._is_denied(has)
        if type_of(wants) == type_of(has) or is_worse:
            wants = has
        return Label(has=has, wants=wants, is_denied=stat.S_ISREG(mode) and self._is_denied(has))

    def restore(self, path: str, as_if_at: str | None = None) -> None:
        label = self.label(path, as_if_at)
        if label and label.is_wrong:
            os.setxattr(path, LABEL, label.wants.encode() + b"\0", follow_symlinks=False)

    def _is_denied(self, label: str) -> bool:
        """Asking the kernel this way writes nothing to the audit log. Without an answer, it is not denied."""
        if label not in self._denied:
            self._denied[label] = False
            with contextlib.suppress(OSError):
                self._denied[label] = self._runtime is not None and _denies_execution(self._runtime, label)
        return self._denied[label]


def default_label(path: str, mode: int) -> str | None:
    """The label that the policy gives this path, if it gives any."""
    import ctypes  # Slow to import, and many nodes have no SELinux.

    try:
        library = ctypes.CDLL("libselinux.so.1")
    except OSError:
        raise OSError(errno.ELIBACC, os.strerror(errno.ELIBACC), "libselinux.so.1") from None
    label = ctypes.c_char_p()
    if library.matchpathcon(os.fsencode(path), ctypes.c_uint(mode), ctypes.byref(label)) < 0:
        return None
    try:
        return os.fsdecode(label.value or b"")
    finally:
        library.freecon(label)


def type_of(label: str) -> str:
    return label.split(":")[2]


def _read(path: str) -> str:
    return read(path).strip("\0\n")


def _denies_execution(subject: str, label: str) -> bool:
    execute = 1 << (int(_read(f"{_FILE_SYSTEM}/class/file/perms/execute")) - 1)
    with open(f"{_FILE_SYSTEM}/access", "r+b", buffering=0) as kernel:
        kernel.write(f"{subject} {label} {_read(f'{_FILE_SYSTEM}/class/file/index')}".encode())
        allowed, *_others, flags = (int(field, 16) for field in kernel.read(100).split())
    return not (allowed & execute or flags & _PERMISSIVE_DOMAIN)
