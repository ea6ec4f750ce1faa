"""A node's kubelet, and the facts of the machine that decide whether it starts and what it declares."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..._node import processes
from ..._node.excerpts import text_if_readable
from ..._node.launch import find_program, is_the_nodes_own
from ..._node.mounts import mount_of, read_mounts
from ..._node.root import Root, shown
from ..runtime import cri
from ..runtime.survey import RuntimeReader
from .description import KubeletStart, Versions, sources
from .launches import KubeletCommands

_ACCOUNT = "kubelet"


@dataclass(frozen=True)
class Kernel:
    """What user namespaces need of the kernel. None means that a fact could not be read."""

    version: str | None = None
    has_user_namespaces: bool | None = None
    max_user_namespaces: int | None = None
    pods_file_system: str | None = None


@dataclass
class IdRanges:
    """What getsubids would tell the kubelet. Each range is its start and its length."""

    saved: list[tuple[int, int]]
    """The ranges that its pods hold."""
    has_account: bool = False
    has_getsubids: bool = False
    uids: list[list[int]] | None = None
    gids: list[list[int]] | None = None


def kernel(root: Root, pods_dir: str) -> Kernel:
    if not is_the_nodes_own(root, "/proc"):
        return Kernel()
    limit = (text_if_readable(root, "/proc/sys/user/max_user_namespaces") or "").strip()
    return Kernel(
        version=(text_if_readable(root, "/proc/sys/kernel/osrelease") or "").strip() or None,
        has_user_namespaces=os.path.lexists("/proc/self/ns/user") if root.is_live else None,
        max_user_namespaces=int(limit) if re.fullmatch("[0-9]{1,10}", limit) else None,
        pods_file_system=_file_system(root, pods_dir),
    )


def _file_system(root: Root, path: str) -> str | None:
    with contextlib.suppress(OSError):
        mount = mount_of(root.resolve(path), read_mounts(root.real("/proc/mounts")))
        return mount.file_system if mount else None
    return None


def id_ranges(root: Root, pods_dir: str, search_path: str) -> IdRanges:
    saved = sorted(set(_saved_ranges(root, pods_dir)))
    uid = _account_uid(root)
    if uid is None:
        return IdRanges(saved)
    remote = re.search(r"(?m)^subid:[ \t]*(?!files\b)\S", text_if_readable(root, "/etc/nsswitch.conf") or "")
    return IdRanges(
        has_account=True,
        saved=saved,
        has_getsubids=find_program(root, "getsubids", search_path) is not None,
        uids=None if remote else _ranges(root, "/etc/subuid", uid),
        gids=None if remote else _ranges(root, "/etc/subgid", uid),
    )


def _account_uid(root: Root) -> str | None:
    if root.is_live:
        with contextlib.suppress(KeyError):
            return str(pwd.getpwnam(_ACCOUNT).pw_uid)
    found = re.search(rf"(?m)^{_ACCOUNT}:[^:]*:([0-9]+):", text_if_readable(root, "/etc/passwd") or "")
    return found[1] if found else None


def _ranges(root: Root, path: str, uid: str) -> list[list[int]] | None:
    text = text_if_readable(root, path) if root.glob(path) else ""
    if text is None:
        return None
    found = re.findall(rf"(?m)^(?:{_ACCOUNT}|{uid}):([0-9]{{1,20}}):([0-9]{{1,20}})[ \t]*$", text)
    return [[int(start), int(length)] for start, length in found]


def _saved_ranges(root: Root, pods_dir: str) -> Iterator[tuple[int, int]]:
    with contextlib.suppress(PermissionError):
        for pod in root.listdir(pods_dir):
            with contextlib.suppress(ValueError, LookupError, TypeError):
                mapping = json.loads(text_if_readable(root, f"{pods_dir}/{pod}/userns") or "")["uidMappings"][0]
                yield int(mapping["hostId"]), int(mapping["length"])


SYSCTLS = (
    *("vm.overcommit_memory", "vm.panic_on_oom", "kernel.panic", "kernel.panic_on_oops"),
    *("kernel.keys.root_maxkeys", "kernel.keys.root_maxbytes"),
)
_STATE_FILES = {"cpuManagerPolicy": "cpu_manager_state", "memoryManagerPolicy": "memory_manager_state"}
_OTHER_FORMAT = "?"
_CGROUP_VERSIONS = {"tmpfs": 1, "cgroup2": 2}


@dataclass
class MachineFacts:
    """The facts that can stop a kubelet. What could not be read is left out."""

    swap_at_boot: list[str] = field(default_factory=list)
    saved_policies: dict[str, list[str]] = field(default_factory=dict)
    """By field: the manager's state file, and the policy in it."""
    cgroup_version: int | None = None
    swap: list[str] | None = None
    sysctls: dict[str, str] = field(default_factory=dict)
    cpu_count: int | None = None


def facts(root: Root, kubelet_dir: str) -> MachineFacts:
    found = MachineFacts(_swap_at_boot(root), _saved_policies(root, kubelet_dir))
    if not is_the_nodes_own(root, "/proc"):
        return found
    found.cgroup_version = _CGROUP_VERSIONS.get(_file_system(root, "/sys/fs/cgroup") or "")
    swaps = text_if_readable(root, "/proc/swaps")
    found.swap = None if swaps is None else re.findall(r"\n(\S+)", swaps)
    for name in SYSCTLS:
        if value := text_if_readable(root, f"/proc/sys/{name.replace('.', '/')}"):
            found.sysctls[name] = value.strip()
    last_cpu = re.search(r"([0-9]{1,9})\s*$", text_if_readable(root, "/sys/devices/system/cpu/online") or "")
    found.cpu_count = int(last_cpu[1]) + 1 if last_cpu else None
    return found


def _swap_at_boot(root: Root) -> list[str]:
    if root.resolve("/etc/systemd/system/swap.target") == "/dev/null":
        return []
    table = text_if_readable(root, "/etc/fstab") or ""
    entries = re.findall(r"(?m)^[ \t]*([^#\s]\S*)[ \t]+\S+[ \t]+swap(?!\S)(.*)", table)
    return [device for device, options in entries if "noauto" not in re.split(r"[\s,]", options)]


def _saved_policies(root: Root, kubelet_dir: str) -> dict[str, list[str]]:
    found = {}
    for name, file in _STATE_FILES.items():
        path = f"{kubelet_dir.rstrip('/')}/{file}"
        if (text := text_if_readable(root, path)) is not None:
            found[name] = [path, _policy_in(text)]
    return {name: state for name, state in found.items() if state[1] != _OTHER_FORMAT}


def _policy_in(text: str) -> str:
    """Empty for a damaged file, as a crash leaves it."""
    try:
        state = json.loads(text)
    except ValueError:
        return ""
    return str(state.get("policyName", _OTHER_FORMAT)) if isinstance(state, dict) else ""


@dataclass
class KubeletSurvey:
    running: KubeletStart | None
    next: KubeletStart | None
    """The kubelet that the next start would give."""
    unit_error: str | None
    runtime: cri.Status | None
    kernel: Kernel
    id_ranges: IdRanges
    machine: MachineFacts
    installed_runtime: list[str] | None
    """The name and release of a runtime that gave no answer."""


def survey(root: Root, launches: KubeletCommands, look: RuntimeReader) -> KubeletSurvey:
    process, upcoming, versions = launches.process, launches.upcoming, Versions()
    running = next_start = None
    if process:
        version, error = versions.of(process.executable)
        error = error if version or error else "cannot be examined without root"
        running = replace(launches.descriptions.of(process.launch), version=version, version_error=error)
        running.started, running.age = process.started, time.time() - process.started
        # The description already names a directory that cannot be listed.
        with contextlib.suppress(PermissionError):
            changed = processes.changes(root, sources(root, process.launch), process.started)
            running.changed = {shown(path): change for path, change in changed.items()}
    if upcoming:
        program = upcoming.program and root.real(upcoming.program)
        # The program of a kubelet in a container is not among the node's files.
        version, error = versions.of(process.executable if process and launches.layout.kubelet_cgroup else program)
        if file := launches.layout.version_file:
            named = re.search(r"(?m)^version: *(v[0-9]\S+)", text_if_readable(root, file) or "")
            version, error = (named[1], None) if named else (None, f"has no version in {file}")
        next_start = replace(launches.descriptions.of(upcoming), version=version, version_error=error)
        next_start.missing_files = launches.missing_files(upcoming)
    pods_dir = os.path.join(launches.root_dir, "pods")
    answer = _runtime_status(look)
    return KubeletSurvey(
        running,
        next_start,
        launches.unit_error,
        answer,
        kernel(root, pods_dir),
        id_ranges(root, pods_dir, launches.current.search_path),
        facts(root, launches.root_dir),
        None if answer and not answer.error else _installed_runtime(look),
    )


def _installed_runtime(look: RuntimeReader) -> list[str] | None:
    """The program and release of the runtime that the kubelet will get, if only one is possible."""
    socket = look.endpoint.replace("/var/run/", "/run/")
    possible = [runtime for runtime in look.with_releases if not socket or socket in runtime.sockets]
    found = possible[0] if len(possible) == 1 else None
    if not (found and found.release):
        return None
    return [found.program if found.is_bundled else found.name, found.release]


def _runtime_status(look: RuntimeReader) -> cri.Status | None:
    if "://" in look.endpoint:
        return cri.Status("its endpoint", error="is not on a Unix socket")
    # The networks that it has loaded may hold secrets, and travel masked in the runtime's own survey.
    return look.status and replace(look.status, loaded=None)
