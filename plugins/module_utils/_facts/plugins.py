"""A node's plugins, their record, and the runtime's files that say how they are used."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass
from typing import TypedDict

from .._cni.binaries import Directories, Directory, go_architecture, identify
from .._cni.proof import protocol
from .._cni.record import Record, RecordFacts
from .._node import selinux
from .._node.journal import NewerFormat, locked
from .._node.processes import own_processes
from .._node.root import Root
from .runtime.survey import RuntimeReader

_IMAGE_PROGRAMS = ("/bin/sh", "/usr/bin/env", "/usr/bin/sh", "/bin/busybox", "/bin/bash", "/usr/bin/bash", "/bin/ls")


class LastProof(TypedDict):
    """A proof that the survey runs again if the node is unchanged, which saves a module call."""

    fingerprint: str
    request: protocol.Request


class Request(TypedDict):
    arch: str | None
    standard: list[str]
    always_hash: bool
    conf_dirs: list[str]
    bin_dirs: list[str]
    """Both lists add to the directories that the runtime's files name."""
    last_proof: LastProof | None


@dataclass
class PluginsSurvey:
    arch: str
    can_run: bool
    """Whether this machine can run programs of that architecture."""
    uid: int
    gid: int
    has_firewalld: bool
    selinux: str | None
    """enforcing or permissive; or at-boot, for an image that will enforce."""
    resolved: dict[str, str]
    directories: dict[str, Directory]
    record: RecordFacts
    newer_format: int | None = None
    """The format of a record which we cannot read."""
    fingerprint: str = ""
    proof: protocol.Report | None = None
    """The answer to last_proof."""


def survey(root: Root, look: RuntimeReader, request: Request) -> PluginsSurvey:
    machine = _architecture(Root("/")) or go_architecture(os.uname().machine)
    arch = request["arch"] or _architecture(root) or machine
    config, policy = look.config_files(request["standard"], request["conf_dirs"], arch == machine), selinux.Policy(root)
    found = PluginsSurvey(
        arch=arch,
        can_run=arch == machine,
        uid=os.geteuid(),
        gid=os.getegid(),
        has_firewalld=root.is_live and any(own_processes(root, {"firewalld"})),
        selinux=policy.mode or _selinux_at_boot(root),
        resolved={},
        directories={},
        record=RecordFacts({}, {}, {}, None, None, False),
    )
    with locked(root, fcntl.LOCK_SH):
        try:
            record = Record(root)
        except NewerFormat as newer:
            found.newer_format = newer.args[0]
            return found
        wanted = {*request["bin_dirs"], *config.bin_dirs, *map(os.path.dirname, (*record.files, *record.undo))}
        named = (path for path in (*wanted, *config.conf_dirs) if path.startswith("/") and path.isprintable())
        found.record, found.resolved = record.facts(), {path: root.resolve(path) for path in named}
        listing = Directories(record, policy, request["standard"], request["always_hash"], arch, found.can_run)
        found.directories = listing.at({found.resolved[path] for path in wanted if path in found.resolved})
    seen = json.dumps([protocol.VERSION, config.found, found.directories], sort_keys=True, default=asdict)
    found.fingerprint = hashlib.sha256(seen.encode()).hexdigest()
    if request["last_proof"] and request["last_proof"]["fingerprint"] == found.fingerprint:
        # Nodes compile each import anew, and many surveys need none of this.
        from .._cni.proof.probe import handle

        found.proof = handle(request["last_proof"]["request"])
    return found


def _selinux_at_boot(root: Root) -> str | None:
    with contextlib.suppress(OSError):
        if not root.is_live and re.search(rb"(?m)^SELINUX=enforcing", root.read("/etc/selinux/config")):
            return "at-boot"
    return None


def _architecture(root: Root) -> str | None:
    """Read the node's own programs: an image differs from its builder, and a 32-bit system from its kernel."""
    for path in _IMAGE_PROGRAMS:
        with contextlib.suppress(OSError), open(root.real(path), "rb") as file:
            program = identify(file)
            if program and program.arch:
                return program.arch
    return None
