"""The Linux calls that Python 3.9 lacks. Each raises OSError, with what was tried as its file name."""

from __future__ import annotations

import ctypes
import os
import signal
import struct

NEWNS, NEWUTS, NEWIPC, NEWUSER, NEWPID, NEWNET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
RDONLY, NOSUID, NODEV, NOEXEC, REMOUNT, BIND, RECURSIVE, PRIVATE = 0x1, 0x2, 0x4, 0x8, 0x20, 0x1000, 0x4000, 0x40000

_SYS_MOUNT_SETATTR = 442  # MIPS numbers it otherwise, and answers ENOSYS as a kernel before 5.12 does.
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None, use_errno=True)


def _call(what: str, function: str, *arguments: int | bytes | None) -> None:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    if getattr(_libc, function)(*words) != 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), what)


def unshare(namespaces: int) -> None:
    _call("unshare", "unshare", namespaces)


def enter_network(descriptor: int) -> None:
    _call("setns", "setns", descriptor, NEWNET)


def mount(source: str, target: str, flags: int = 0) -> None:
    """`source` is a path to bind, or else the type of the file system."""
    name = os.fsencode(source)
    _call(f"mount {target}", "mount", name, os.fsencode(target), name, flags, None)


def make_all_mounts_read_only() -> None:
    change = struct.pack("4Q", RDONLY, 0, 0, 0)
    _call("mount_setattr", "syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, b"/", _AT_RECURSIVE, change, len(change))


def die_with_parent() -> None:
    _call("prctl", "prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
