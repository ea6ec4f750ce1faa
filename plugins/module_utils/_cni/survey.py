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

from .._archives.executables import go_architecture, identify
from .._kubelet.membership import membership
from .._node.processes import own_processes
from .._node.root import Root
from .._runtime import runtimes
from .._runtime.config_files import ConfigFiles
from . import selinux
from .binaries import NoAnswer, defect_of, is_noexec, sha256_of, stamp_of, state_of, supported_versions
from .record import NewerFormat, Record, locked, place

PROOF_PROTOCOL = 2
"""Raise it when the probe's request changes shape, so that one from the cache is not run."""
_IMAGE_PROGRAMS = ("/bin/sh", "/usr/bin/env", "/usr/bin/sh", "/bin/busybox", "/bin/bash", "/usr/bin/bash", "/bin/ls")


def survey(request: dict[str, Any]) -> dict[str, Any]:
    root = Root(request["root"])
    machine = _architecture(Root("/")) or go_architecture(os.uname().machine)
    arch = request["arch"] or _architecture(root) or machine
    found = runtimes.find(root, can_run=arch == machine)
    config = _config_files(root, found, request)
    policy = selinux.Policy(root)
    with locked(root, fcntl.LOCK_SH):
        try:
            record = Record(root)
        except NewerFormat as newer:
            return {"newer_format": newer.args[0]}
        look = _Look(root, record, policy, request, arch, can_run=arch == machine)
        wanted = {*request["bin_dirs"], *config.bin_dirs, *map(os.path.dirname, (*record.files, *record.undo))}
        named = (*wanted, *config.conf_dirs)
        resolved = {path: root.resolve(path) for path in named if path.startswith("/") and path.isprintable()}
        directories = {resolved[path]: look.at_directory(resolved[path]) for path in wanted if path in resolved}
    seen = json.dumps([PROOF_PROTOCOL, config.files, directories], sort_keys=True)
    return {
        "arch": arch,
        "can_run": arch == machine,
        "has_root": root.exists("/"),
        "is_live": root.is_live,
        "user": [os.geteuid(), os.getegid()],
        "membership": membership(root),
        "runtimes": found,
        "has_firewalld": root.is_live and any(own_processes(root, {"firewalld"})),
        "selinux": policy.mode or _selinux_at_boot(root),
        "matches": config.matches,
        "files": config.files,
        "fingerprint": hashlib.sha256(seen.encode()).hexdigest(),
        "resolved": resolved,
        "directories": directories,
        "record": dict(record.as_json(), damage=record.damage, interrupted=record.interrupted),
    }


def _config_files(root: Root, found: list[runtimes.Found], request: dict[str, Any]) -> ConfigFiles:
    config = ConfigFiles(root, request["standard"])
    patterns, conf_dirs = list(request["configs"]), list(request["conf_dirs"])
    for runtime in found:
        flags = runtime["flags"]
        patterns += filter(None, [runtime["config"]])
        patterns += runtimes.crio_drop_ins(flags) if runtime["name"] == "cri-o" else ()
        conf_dirs += map(os.path.normpath, (*flags.get("cni-conf-dir", ()), *flags.get("cni-config-dir", ())))
        listed = ",".join([*flags.get("cni-bin-dir", ()), *flags.get("cni-plugin-dir", ())]).split(",")
        config.bin_dirs.update(map(os.path.normpath, (*listed, *runtime["default_bin_dirs"])))
    for pattern in patterns:
        config.collect_runtime(pattern)
    for directory in conf_dirs:
        config.collect_conflists(directory)
    return config


def _selinux_at_boot(root: Root) -> str | None:
    with contextlib.suppress(OSError):
        if not root.is_live and re.search(rb"(?m)^SELINUX=enforcing", root.read("/etc/selinux/config")):
            return "at-boot"
    return None


def _architecture(root: Root) -> str | None:
    """By the node's own programs: an image differs from its builder, and a 32-bit system from its kernel."""
    for path in _IMAGE_PROGRAMS:
        with contextlib.suppress(OSError), open(root.real(path), "rb") as file:
            program = identify(file)
            if program and program.arch:
                return program.arch
    return None


class _Look:
    def __init__(
        self, root: Root, record: Record, policy: selinux.Policy, request: dict[str, Any], arch: str, can_run: bool
    ) -> None:
        self._root = root
        self._record = record
        self._policy = policy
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
            "label": self._policy.label(real),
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
            "label": self._policy.label(target) if is_file else None,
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
