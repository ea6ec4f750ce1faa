"""The file tree that plugins see: the node's, read-only, with scratch space that ends with the sandbox."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Collection, Mapping

from . import syscalls
from .syscalls import BIND, NODEV, NOEXEC, NOSUID, PRIVATE, RDONLY, RECURSIVE, REMOUNT

SCRATCH = "/run/nodeready"
BIN_DIR = f"{SCRATCH}/bin"

# A read-only mount still lets a socket through, so /run is hidden: D-Bus and the providers' agents listen there.
# Some providers' plugins open their log before they answer VERSION.
_EMPTIED = ("/run", "/var/run", "/var/log")
_KEPT_FLAGS = {"nosuid": NOSUID, "nodev": NODEV, "noexec": NOEXEC}
_OUT_OF_REACH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ESTALE, errno.ENOTCONN)


def confine(plugins: Mapping[str, str], copies: Collection[str]) -> None:
    """Rebuild a new mount namespace, and show each plugin's file in BIN_DIR under the plugin's name."""
    # First, or a shared mount would carry all that follows out to the node.
    syscalls.mount("none", "/", RECURSIVE | PRIVATE)
    emptied = sorted({os.path.realpath(path) for path in _EMPTIED if os.path.isdir(path)})
    try:
        syscalls.make_all_mounts_read_only()
    except OSError:
        _remount_each_read_only(but_below=emptied)
    held = {name: os.open(path, os.O_PATH) for name, path in plugins.items() if os.path.isfile(path)}
    _mount_own_proc()
    for path in emptied:
        syscalls.mount("tmpfs", path, NOSUID | NODEV)
    os.makedirs(BIN_DIR)
    for name, descriptor in held.items():
        os.mknod(f"{BIN_DIR}/{name}", 0o700)
        if name in copies:
            shutil.copyfile(f"/proc/self/fd/{descriptor}", f"{BIN_DIR}/{name}")
        else:
            syscalls.mount(f"/proc/self/fd/{descriptor}", f"{BIN_DIR}/{name}", BIND)
        os.close(descriptor)
    os.chdir(SCRATCH)


def _mount_own_proc() -> None:
    """Plugins find their namespace by process number, so the node's /proc would hand them another's."""
    flags = NOSUID | NODEV | NOEXEC
    syscalls.mount("proc", "/proc", flags)
    syscalls.mount("/proc/sys/net", "/proc/sys/net", BIND)
    syscalls.mount("none", "/proc", REMOUNT | BIND | RDONLY | flags)


def _remount_each_read_only(but_below: list[str]) -> None:
    """For kernels before 5.12. BIND confines each change to this namespace's view of the file system."""
    with open("/proc/self/mountinfo", "rb") as table:
        rows = [line.split(b" ")[4:6] for line in table]
    # Of several mounts on one path, the last is the one that shows.
    for escaped, options in {row[0]: row[1] for row in rows}.items():
        path = os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), escaped))
        if any(path.startswith(f"{hidden}/") for hidden in but_below):
            continue
        kept = sum(_KEPT_FLAGS.get(option, 0) for option in options.decode().split(","))
        try:
            syscalls.mount("none", path, REMOUNT | BIND | RDONLY | kept)
        except OSError as error:
            if path == "/" or error.errno not in _OUT_OF_REACH:
                raise
