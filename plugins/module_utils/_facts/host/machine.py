"""The machine beneath a node: its cgroup controllers and sockets, the kernel's tables that fill up, and its IDs."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import hashlib
import ipaddress
import itertools
import os
import re
import socket
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..._node.excerpts import text_if_readable
from ..._node.launch import SYSTEM_PATH, find_program, is_the_nodes_own
from ..._node.root import Root
from .commands import Gaps
from .kernel import kernel_text

TableName = Literal["conntrack", "neighbours", "inotify-instances", "inotify-watches", "pids", "pod-pids"]
_POD_CGROUPS = [f"/sys/fs/cgroup{under}/{name}" for under in ("", "/pids") for name in ("kubepods.slice", "kubepods")]
_AMPLE_INSTANCES = 1024
"""Counting inotify's instances means reading every open file's link, which is worth it only under a lower limit."""
BGP = 179
_IN_DELETE_SELF, _IS_PERMANENT = 0x400, 0x4
ESTABLISHED, LISTENING = "01", "0A"


@dataclass
class Table:
    used: int
    limit: int
    setting: str
    """The sysctl that holds the limit, or the cgroup's directory."""


@dataclass
class Machine:
    clock: float | None = None
    controllers: list[str] | None = None
    lacks_apparmor_parser: bool = False
    tables: dict[TableName, Table] = field(default_factory=dict)
    listening: list[int] | None = None
    """The TCP ports on which something listens."""
    exposed: list[int] = field(default_factory=list)
    """Those of them that are open to more than the loopback."""
    has_bgp_session: bool | None = None
    """None unless something listens for BGP."""
    hostname: str | None = None
    ids: dict[str, str] = field(default_factory=dict)
    """By file, the digest of an ID that should be unique. systemd asks that a machine ID is not disclosed."""
    boot: str | None = None
    """Nodes in containers on one kernel share this."""
    network_namespace: int | None = None


def survey(root: Root, gaps: Gaps) -> Machine:
    found = Machine(time.time() if root.is_live else None)
    with gaps.noting("machine"):
        found.controllers = _controllers(root)
        # In a container, containerd leaves AppArmor alone.
        if kernel_text(root, "/sys/module/apparmor/parameters/enabled") == "Y":
            is_container = root.exists("/run/systemd/container") or root.exists("/.dockerenv")
            found.lacks_apparmor_parser = not (is_container or find_program(root, "apparmor_parser", SYSTEM_PATH))
        found.hostname = kernel_text(root, "/proc/sys/kernel/hostname")
        found.boot = kernel_text(root, "/proc/sys/kernel/random/boot_id")
        found.network_namespace = os.stat("/proc/self/ns/net").st_ino if root.is_live else None
        for path in ("/etc/machine-id", *(["/sys/class/dmi/id/product_uuid"] if found.boot else [])):
            # An image's machine ID is empty, or the word uninitialized.
            if re.fullmatch(r"[0-9a-f-]{32,36}", text := (text_if_readable(root, path) or "").strip().lower()):
                found.ids[path] = hashlib.sha256(f"nodeready {text}".encode()).hexdigest()[:16]
    with gaps.noting("ports"):
        if is_the_nodes_own(root, "/proc") and root.exists("/proc/net/tcp"):
            own = list(tcp_sockets(root.real("/proc/net"), only_listening=True))
            found.listening = sorted({each.port for each in own})
            found.exposed = sorted({each.port for each in own if not ipaddress.ip_address(each.address).is_loopback})
            if BGP in found.exposed:
                sessions = (each for each in tcp_sockets(root.real("/proc/net")) if each.state == ESTABLISHED)
                found.has_bgp_session = any(BGP in (each.port, each.remote_port) for each in sessions)
    for read in (_conntrack, _neighbours, _pids, _inotify):
        with gaps.noting("tables"):
            found.tables.update(read(root))
    return found


def _controllers(root: Root) -> list[str] | None:
    if (unified := kernel_text(root, "/sys/fs/cgroup/cgroup.controllers")) is not None:
        return unified.split()
    # Under cgroup v1, a controller that is in no hierarchy is not mounted.
    legacy = kernel_text(root, "/proc/cgroups") if is_the_nodes_own(root, "/sys") else None
    return re.findall(r"(?m)^(\w+)\s+[1-9]\d*\s+\d+\s+1$", legacy or "") or None


def _sysctl(root: Root, name: str) -> int:
    return int(kernel_text(root, f"/proc/sys/{name.replace('.', '/')}") or 0)


def _conntrack(root: Root) -> Iterator[tuple[TableName, Table]]:
    if limit := _sysctl(root, setting := "net.netfilter.nf_conntrack_max"):
        yield "conntrack", Table(_sysctl(root, "net.netfilter.nf_conntrack_count"), limit, setting)


def _neighbours(root: Root) -> Iterator[tuple[TableName, Table]]:
    """All network namespaces share one table. Permanent entries are counted in it, but not against its limit."""
    limit = _sysctl(root, setting := "net.ipv4.neigh.default.gc_thresh3")
    if limit and (statistics := kernel_text(root, "/proc/net/stat/arp_cache")):
        heads, *rows = map(str.split, statistics.split("\n"))
        flags = re.findall(r"(?m)^\S+\s+0x\w+\s+0x(\w+)", kernel_text(root, "/proc/net/arp") or "")
        used = int(rows[0][0], 16) - sum(bool(int(each, 16) & _IS_PERMANENT) for each in flags)
        # Other entries are exempt too, so the table is full only if the kernel has said so.
        has_overflowed = any(int(row[heads.index("table_fulls")], 16) for row in rows)
        yield "neighbours", Table(used if has_overflowed else min(used, limit * 9 // 10 + 1), limit, setting)


def _pids(root: Root) -> Iterator[tuple[TableName, Table]]:
    limits = [(limit, name) for name in ("kernel.pid_max", "kernel.threads-max") if (limit := _sysctl(root, name))]
    if limits and (load := kernel_text(root, "/proc/loadavg")):
        yield "pids", Table(int(load.split()[3].partition("/")[2]), *min(limits))
    of_pods = [
        Table(int(kernel_text(root, f"{directory}/pids.current") or 0), int(most), directory)
        for directory in _POD_CGROUPS
        if (most := kernel_text(root, f"{directory}/pids.max") or "max") != "max"
    ]
    # An earlier cgroup driver leaves its empty cgroup behind.
    if of_pods:
        yield "pod-pids", max(of_pods, key=lambda table: table.used)


def _inotify(root: Root) -> Iterator[tuple[TableName, Table]]:
    """Root's share, on which the daemons draw. Forks share instances, so only a refusal proves that none is left."""
    instances, watches = (f"fs.inotify.max_user_{what}" for what in ("instances", "watches"))
    if not (root.is_live and os.geteuid() == 0 and (limit := _sysctl(root, instances))):
        return
    libc = ctypes.CDLL(None, use_errno=True)
    if (instance := libc.inotify_init1(os.O_CLOEXEC)) < 0:
        if ctypes.get_errno() == errno.EMFILE:
            yield "inotify-instances", Table(limit, limit, instances)
        return
    is_refused = libc.inotify_add_watch(instance, b"/", _IN_DELETE_SELF) < 0 and ctypes.get_errno() == errno.ENOSPC
    os.close(instance)
    if is_refused:
        yield "inotify-watches", Table(_sysctl(root, watches), _sysctl(root, watches), watches)
    if limit < _AMPLE_INSTANCES:
        used = sum(_instances_of(f"/proc/{pid}/fd") for pid in os.listdir("/proc") if pid.isdigit())
        yield "inotify-instances", Table(min(used, limit * 9 // 10 + 1), limit, instances)


def _instances_of(directory: str) -> int:
    count = 0
    # Processes end, and files are closed, while we look.
    with contextlib.suppress(OSError):
        for name in os.listdir(directory) if os.stat(os.path.dirname(directory)).st_uid == 0 else ():
            with contextlib.suppress(OSError):
                count += os.readlink(f"{directory}/{name}") == "anon_inode:inotify"
    return count


class Socket(NamedTuple):
    address: str
    port: int
    remote_port: int
    state: str
    inode: str


def tcp_sockets(directory: str, only_listening: bool = False) -> Iterator[Socket]:
    """`directory` is such as /proc/net."""
    for name, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with contextlib.suppress(FileNotFoundError), open(f"{directory}/{name}") as table:
            for row in map(str.split, itertools.islice(table, 1, None)):
                # The kernel lists the listeners first, and there may be a million connections after them.
                if only_listening and row[3] != LISTENING:
                    break
                address, port = row[1].split(":")
                packed = b"".join(struct.pack("I", int(word, 16)) for word in re.findall(".{8}", address))
                yield Socket(socket.inet_ntop(family, packed), int(port, 16), int(row[2][-4:], 16), row[3], row[9])
