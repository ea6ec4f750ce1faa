"""The node's daemons among its processes, and whether their files have changed since they started."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import stat
import struct
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from .launch import SYSTEM_PATH, KubeletCommand, Word, is_the_nodes_own, parse_flags
from .root import Root

ORIGIN = "the kubelet's command line"
_START_TIME_FIELD = 19
NAME = "nodeready-node"
_OWN = re.compile(rf"\b{NAME}-[0-9a-f]{{16}}(?![0-9a-z-])")
Change = Literal["edited", "touched"]
"""A touched file may only have new permissions. Its times do not distinguish that from an older file copied over it."""

# A process's start is rounded down to a tick of 10 ms, and a file's times may lag by as much.
_SLACK_SECONDS = 0.02
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, _BTIME_OFFSET = -100, 0x100, 0x800, 80


class Process(NamedTuple):
    launch: KubeletCommand
    executable: str | None
    """A path to the very binary that the process runs, even once an upgrade has replaced it."""
    started: float
    directory: str
    """The process's directory under /proc."""


def read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode(errors="replace")


def read_list(path: str) -> list[str]:
    """The entries of a process's cmdline or environ."""
    return read(path).removesuffix("\0").split("\0")


class DaemonProcess(NamedTuple):
    name: str
    directory: str
    arguments: list[str]


def own_processes(root: Root, names: Collection[str], cgroups: Collection[str] = ()) -> Iterator[DaemonProcess]:
    """The node's own processes of these names: no user's, and no container's but in one of the OS's own `cgroups`."""
    proc = root.real("/proc")
    for pid in filter(str.isdigit, root.listdir("/proc") if is_the_nodes_own(root, "/proc") else ()):
        # A process may end while we read it.
        with contextlib.suppress(OSError):
            directory = f"{proc}/{pid}" if root.is_live else root.real(f"/proc/{pid}")
            name = read(f"{directory}/comm").removesuffix("\n")
            if name in names and _is_the_nodes(root, directory, cgroups):
                arguments = read_list(f"{directory}/cmdline")
                if arguments[0] and "--version" not in arguments and not _is_a_fork(directory, name, arguments):
                    yield DaemonProcess(name, directory, arguments)


def _is_a_fork(directory: str, name: str, arguments: list[str]) -> bool:
    """A daemon's child looks just like it, until it has become the program that it was forked for."""
    parent = re.search(r"^PPid:\s+(\d+)", read(f"{directory}/status"), re.M)
    with contextlib.suppress(OSError):
        if parent and read_list(f"{os.path.dirname(directory)}/{parent[1]}/cmdline") == arguments:
            return True
    return read(f"{directory}/comm").removesuffix("\n") != name


def running_kubelet(root: Root, cgroups: Collection[str]) -> Process | None:
    for process in own_processes(root, {"kubelet"}, cgroups):
        with contextlib.suppress(OSError):
            return _describe(root, process.directory, process.arguments)
    return None


def _is_the_nodes(root: Root, directory: str, cgroups: Collection[str]) -> bool:
    """We run this process's binary as root, so one that a user or a container merely named so must not count."""
    status = read(f"{directory}/status")
    users = re.search(r"^Uid:\s+(\d+)\s+(\d+)", status, re.M)
    if not users or not set(map(int, users.groups())) <= {0, os.geteuid()}:
        return False
    if re.search(r"^NSpid:\t\d+\t\d", status, re.M):
        return False
    try:
        if os.path.samefile(f"{directory}/root", root.prefix):
            return True
    except PermissionError:
        return True
    return any(f":{cgroup}\n" in read(f"{directory}/cgroup") for cgroup in cgroups)


def _describe(root: Root, directory: str, arguments: list[str]) -> Process:
    launch = KubeletCommand(None, None, list(parse_flags([Word(text, ORIGIN) for text in arguments[1:]])))
    executable = None
    with contextlib.suppress(PermissionError):
        program = os.readlink(f"{directory}/exe").removesuffix(" (deleted)")
        executable = f"{directory}/exe" if root.is_live else root.real(program)
        launch = launch._replace(
            program=program,
            search_path=search_path_of(directory),
            directory=os.readlink(f"{directory}/cwd"),
        )
    return Process(launch, executable, started(root, directory), directory)


def environment_of(directory: str) -> dict[str, str]:
    return dict(entry.partition("=")[::2] for entry in read_list(f"{directory}/environ"))


def search_path_of(directory: str) -> str:
    return environment_of(directory).get("PATH", SYSTEM_PATH)


def service_of(directory: str) -> str | None:
    """The systemd service whose cgroup holds the process. This asks systemd nothing."""
    with contextlib.suppress(OSError):
        if found := re.search(r"(?m)/([\w@.-]+\.service)$", read(f"{directory}/cgroup")):
            return found[1]
    return None


def start_ticks(directory: str) -> int:
    """When the process started, in clock ticks since the boot."""
    return int(read(f"{directory}/stat").rpartition(")")[2].split()[_START_TIME_FIELD])


def started(root: Root, directory: str) -> float:
    """/proc/stat has the time of the boot only to the second."""
    if root.is_live:
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    else:
        booted = int(read(root.real("/proc/stat")).partition("btime ")[2].split()[0])
    return booted + start_ticks(directory) / os.sysconf("SC_CLK_TCK")


def names_own_pod(text: str) -> bool:
    """An event or a line of a log has a pod's name, but not its labels."""
    return bool(_OWN.search(text))


def changes(root: Root, paths: Iterable[str], started: float) -> dict[str, Change]:
    """The kind of change, by path. A directory changes when a file enters or leaves it.

    This rests on ctime, which no program can set. mv, cp -p and rsync all keep an old mtime.
    """
    return {path: found for path in paths if (found := _change(root, path, started + _SLACK_SECONDS))}


def _change(root: Root, path: str, since: float) -> Change | None:
    """Each link and directory on the way to the file may have been swapped too."""
    visited: list[str] = []
    try:
        target = root.resolve(path, visited)
    except OSError:  # a loop of links, which the daemon cannot have read
        return "edited"
    found = set()
    for name in dict.fromkeys(visited):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            found.add(_change_of(os.path.join(root.prefix, name[1:]), name == target, since))
    return "edited" if "edited" in found else "touched" if "touched" in found else None


def _change_of(real: str, is_target: bool, since: float) -> Change | None:
    listed = os.stat(os.path.dirname(real)).st_mtime
    try:
        status = os.lstat(real)
    except FileNotFoundError:
        return "touched" if is_target and listed > since else None
    if status.st_ctime <= since:
        return None
    # A rename stamps the file and its directory at the same moment.
    is_moved = listed > since and abs(listed - status.st_ctime) <= _SLACK_SECONDS
    if stat.S_ISDIR(status.st_mode) and not is_target:
        # That a file entered or left it says nothing of the others.
        is_swapped = (is_moved and status.st_mtime_ns != status.st_ctime_ns) or _birth(real) > since
        may_be_swapped = listed > since and status.st_mtime_ns != status.st_ctime_ns
        return "edited" if is_swapped else "touched" if may_be_swapped else None
    born = _birth(real)
    # Packages and images give their files old times too, but in whole seconds.
    is_overwritten = status.st_mtime + _SLACK_SECONDS < born and status.st_mtime_ns % 10**9 != 0
    return "edited" if is_moved or is_overwritten or max(status.st_mtime, born) > since else "touched"


def _birth(real: str) -> float:
    """When the inode was made, or 0 where the C library or the file system does not report it."""
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(256)
    if statx is None or statx(_AT_FDCWD, os.fsencode(real), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer) != 0:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9) if struct.unpack_from("I", answer)[0] & _STATX_BTIME else 0
