"""Everything that the controller needs to know about a node's CNI, in one reply. Changes nothing."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
import stat
from typing import Any

from .._node.root import Root
from . import runtimes
from .binaries import NoAnswer, defect_of, is_noexec, sha256_of, stamp_of, state_of, supported_versions
from .config_files import ConfigFiles
from .executables import go_architecture, identify
from .record import NewerFormat, Record, locked, place

_IMAGE_PROGRAMS = ("/bin/sh", "/usr/bin/env", "/usr/bin/sh", "/bin/busybox", "/bin/bash", "/usr/bin/bash", "/bin/ls")


def survey(request: dict[str, Any]) -> dict[str, Any]:
    root = Root(request["root"])
    machine = _architecture(Root("/")) or go_architecture(os.uname().machine)
    arch = request["arch"] or _architecture(root) or machine
    processes, programs = runtimes.running(root), runtimes.installed(root)
    config = ConfigFiles(root)
    for pattern in [*(process["config"] for process in processes if process["config"]), *request["configs"]]:
        config.collect_runtime(pattern)
    for directory in request["conf_dirs"]:
        config.collect_conflists(directory)
    with locked(root, fcntl.LOCK_SH):
        try:
            record = Record(root)
        except NewerFormat as newer:
            return {"newer_format": newer.args[0]}
        look = _Look(root, record, request, arch, can_run=arch == machine)
        wanted = {*request["bin_dirs"], *config.bin_dirs, *map(os.path.dirname, (*record.files, *record.undo))}
        resolved = {directory: root.resolve(directory) for directory in wanted if directory.startswith("/")}
        directories = {directory: look.at_directory(directory) for directory in set(resolved.values())}
    containerd = next((p["program"] for p in processes if p["name"] == "containerd"), programs.get("containerd"))
    asks_version = containerd and arch == machine and _version_matters(config)
    return {
        "arch": arch,
        "can_run": arch == machine,
        "user": [os.geteuid(), os.getegid()],
        "processes": processes,
        "programs": sorted(programs),
        "containerd_version": runtimes.version_of(containerd) if containerd and asks_version else None,
        "matches": config.matches,
        "files": config.files,
        "fingerprint": hashlib.sha256(json.dumps([config.files, directories], sort_keys=True).encode()).hexdigest(),
        "resolved": resolved,
        "directories": directories,
        "record": dict(record.as_json(), damage=record.damage, interrupted=record.interrupted),
    }


def _architecture(root: Root) -> str | None:
    """By the node's own programs: an image differs from its builder, and a 32-bit system from its kernel."""
    for path in _IMAGE_PROGRAMS:
        with contextlib.suppress(OSError), open(root.real(path), "rb") as file:
            program = identify(file)
            if program and program.arch:
                return program.arch
    return None


def _version_matters(config: ConfigFiles) -> bool:
    """Starting containerd is slow, and its releases differ only on imports, old files and plugin subdirectories."""
    tomls = [text for path, text in config.texts.items() if path.endswith(".toml")]
    unversioned = any(not re.search(r"(?m)^\s*version\s*=\s*[2-9]", text) for text in tomls)
    appended = any(paths for pattern, paths in config.matches.items() if pattern.endswith("/*/*.conf"))
    return len(tomls) > 1 or unversioned or appended


class _Look:
    def __init__(self, root: Root, record: Record, request: dict[str, Any], arch: str, can_run: bool) -> None:
        self._root = root
        self._record = record
        self._request = request
        self._arch = arch
        self._can_run = can_run

    def at_directory(self, directory: str) -> dict[str, Any] | None:
        real = self._root.real(directory)
        if not os.path.isdir(real):
            return None
        status = os.stat(real)
        names = [name for name in self._root.listdir(directory) if name.isprintable() and not name.startswith(".")]
        return {
            "uid": status.st_uid,
            "gid": status.st_gid,
            "mode": stat.S_IMODE(status.st_mode),
            "noexec_mount": _mount_point(real) if is_noexec(real) else None,
            "binaries": {name: self._at_binary(os.path.join(directory, name)) for name in names},
        }

    def _at_binary(self, path: str) -> dict[str, Any]:
        """Providers' plugins are large and not ours to run here, so only their headers are read."""
        own_place = place(self._root, path)
        try:
            target = self._root.real(path)
        except OSError:  # a loop of links
            target = ""
        entry = self._record.files.get(path, {})
        is_standard = os.path.basename(path) in self._request["standard"]
        stamp = stamp_of(own_place)
        is_file = os.path.isfile(target)
        binary: dict[str, Any] = {
            "stamp": stamp,
            "is_file": is_file,
            "defect": defect_of(target, self._arch) if is_file else "is not a file, or is a link to none",
        }
        if not (is_standard or entry or path in self._record.undo or not is_file):
            return binary
        unchanged = stamp == entry.get("stamp") and not self._request["always_hash"]
        state = binary["state"] = state_of(own_place, entry["sha256"] if unchanged else None) or {}
        binary["sha256"] = state.get("sha256") or (sha256_of(target) if is_file else None)
        if binary["sha256"] == entry.get("sha256") and entry.get("cni_versions"):
            binary["cni_versions"] = entry["cni_versions"]
        elif is_standard and self._can_run and not binary["defect"] and not is_noexec(target):
            try:
                binary["cni_versions"] = supported_versions(target)
            except NoAnswer as cause:
                binary["defect"] = str(cause)
        return binary


def _mount_point(path: str) -> str:
    with open("/proc/self/mounts", "rb") as mounts:
        points = [os.fsdecode(line.split()[1].replace(b"\\040", b" ")) for line in mounts]
    return max((point for point in points if f"{path}/".startswith(point.rstrip("/") + "/")), key=len, default="/")
