"""The plugin directories of a node, and each binary in them: its architecture, and whether it is whole."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import re
import signal
import stat
import struct
import subprocess
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from .._node.files import State, sha256_of, stamp_of, state_of
from .._node.mounts import mount_point
from .._node.selinux import Label, Policy
from .record import Record

VERSION_TIMEOUT = 10
_BUSY_PAUSES = (0.1, 0.3, 0.6)
UNKNOWN_RELEASE = "unknown"
# By ELF machine, word size and byte order; named as Go and the CNI releases name them.
_ELF_ARCHITECTURES = {
    (3, 32, "<"): "386",
    (8, 64, "<"): "mips64le",
    (21, 64, "<"): "ppc64le",
    (22, 64, ">"): "s390x",
    (40, 32, "<"): "arm",
    (62, 64, "<"): "amd64",
    (183, 64, "<"): "arm64",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loong64",
}
_ALIASES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "mips64": "mips64le", "loongarch64": "loong64"}
ARCHITECTURES = tuple(sorted(_ELF_ARCHITECTURES.values()))
_SECTION_WITHOUT_BYTES = 8


class NoAnswer(Exception):
    """The text completes a sentence that starts with the plugin's path."""


def defect_of(path: str, arch: str) -> str | None:
    """Why this regular file cannot work on such a node, as far as that shows without running it."""
    with open(path, "rb") as file:
        program = identify(file)
        status = os.fstat(file.fileno())
    if program is None:
        return "is not a program" if status.st_size else "is empty"
    if program.arch not in (None, arch):
        return f"is built for {program.arch}, but the node is {arch}"
    if not program.whole:
        return f"is truncated at {status.st_size} bytes"
    if not status.st_mode & 0o111:
        return f"is not executable (mode {stat.S_IMODE(status.st_mode):04o})"
    return None


def is_noexec(directory: str) -> bool:
    return bool(os.statvfs(directory).f_flag & os.ST_NOEXEC)


def supported_versions(name: str, path: str) -> list[str]:
    status, output, _errors = _run(name, path, {"CNI_COMMAND": "VERSION"}, b'{"cniVersion":"1.0.0"}')
    if status < 0:
        raise NoAnswer(f"crashes ({signal.strsignal(-status)})")
    try:
        return [str(version) for version in json.loads(output)["supportedVersions"]]
    except (ValueError, KeyError, TypeError):
        raise NoAnswer(f"does not answer VERSION (exit status {status})") from None


def about(name: str, path: str) -> str:
    """The release that a standard plugin prints when it gets no command. Debian's builds print none."""
    try:
        errors = _run(name, path, {}, b"")[2]
    except NoAnswer:
        return UNKNOWN_RELEASE
    printed = re.search(rb"(?m)^CNI \S+ plugin v?((?:[0-9]{1,4}\.){2}[0-9]{1,4}(?:[-+][\w.+-]{1,40})?)\s*$", errors)
    return printed[1].decode() if printed else UNKNOWN_RELEASE


def run_plugin(
    name: str, path: str, environment: dict[str, str], request: bytes, seconds: float
) -> tuple[int, bytes, bytes]:
    """The plugin's exit status, output and errors. Raises OSError and subprocess.TimeoutExpired.

    It runs without a shell, which would run an empty file and exit 0.
    """
    with _start(name, path, environment) as process:
        try:
            output, errors = process.communicate(request, seconds)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode, output, errors


def _start(name: str, path: str, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """Like a runtime, wait a little for an installer that still has the file open."""
    pauses = list(_BUSY_PAUSES)
    pipe = subprocess.PIPE
    while True:
        try:
            # k3s links every plugin to one program, which goes by the name that it is called by.
            return subprocess.Popen(
                [name], executable=path, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        except OSError as error:
            if error.errno != errno.ETXTBSY or not pauses:
                raise
            time.sleep(pauses.pop(0))


def _run(name: str, path: str, environment: dict[str, str], request: bytes) -> tuple[int, bytes, bytes]:
    try:
        return run_plugin(name, path, {"PATH": os.defpath, **environment}, request, VERSION_TIMEOUT)
    except OSError as error:
        raise NoAnswer(f"cannot be run ({error.strerror})") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"does not answer VERSION within {VERSION_TIMEOUT} s") from None


@dataclass
class PluginFile:
    stamp: list[int] | None = None
    is_file: bool = True
    defect: str | None = None
    """Why it cannot work; it completes a sentence that starts with its path."""
    label: Label | None = None
    state: State | None = None
    sha256: str | None = None
    cni_versions: list[str] | None = None
    about: str | None = None
    """The release that it says it is of, or `unknown`. None where it was not asked."""


@dataclass
class Directory:
    uid: int
    gid: int
    mode: int
    noexec_mount: str | None = None
    label: Label | None = None
    files: dict[str, PluginFile] = field(default_factory=dict)


@dataclass
class Directories:
    record: Record
    policy: Policy
    standard: Collection[str]
    always_hash: bool
    arch: str
    can_run: bool

    def at(self, paths: Iterable[str]) -> dict[str, Directory]:
        """Describe those of the directories that exist."""
        return {path: self._directory(path) for path in paths if os.path.isdir(self.record.root.real(path))}

    def _directory(self, path: str) -> Directory:
        root = self.record.root
        real = root.real(path)
        status = os.stat(real)
        names = [name for name in root.listdir(path) if name.isprintable() and not name.startswith(".")]
        return Directory(
            status.st_uid,
            status.st_gid,
            stat.S_IMODE(status.st_mode),
            mount_point(real) if is_noexec(real) else None,
            self.policy.label(real),
            {name: self._file(os.path.join(path, name)) for name in names},
        )

    def _file(self, path: str) -> PluginFile:
        """Providers' plugins are large and not ours to run here, so only their headers are read."""
        root = self.record.root
        try:
            target = root.real(path)
        except OSError:  # a loop of links
            target = ""
        name = os.path.basename(path)
        entry, is_standard = self.record.files.get(path, {}), name in self.standard
        file = PluginFile(stamp_of(root.place(path)), os.path.isfile(target), "is not a file, or is a link to none")
        if file.is_file:
            file.defect, file.label = defect_of(target, self.arch), self.policy.label(target)
        if not (is_standard or entry or path in self.record.undo or not file.is_file):
            return file
        unchanged = file.stamp == entry.get("stamp") and not self.always_hash
        file.state = state_of(root.place(path), entry["sha256"] if unchanged else None) or {}
        file.sha256 = file.state.get("sha256") or (sha256_of(target) if file.is_file else None)
        recorded = entry if file.sha256 == entry.get("sha256") else {}
        file.cni_versions, file.about = recorded.get("cni_versions") or None, recorded.get("about")
        if is_standard and self.can_run and not file.defect and not is_noexec(target):
            try:
                file.cni_versions = file.cni_versions or supported_versions(name, target)
                file.about = file.about or recorded.get("release") or about(name, target)
            except NoAnswer as cause:
                file.defect = str(cause)
        return file


class Program(NamedTuple):
    arch: str | None
    """None for a script."""
    whole: bool


def go_architecture(machine: str) -> str:
    """Go's name for an architecture that uname or Ansible has named."""
    return "arm" if machine.startswith("armv") else _ALIASES.get(machine, machine)


def identify(file: IO[bytes]) -> Program | None:
    """None for a file that is no program. A Go binary cut to 90% still runs, but its headers point past its end."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(64)
    if header.startswith(b"#!"):
        return Program(None, True)
    if not header.startswith(b"\x7fELF") or len(header) < 64:
        return None
    bits, order = 64 if header[4] == 2 else 32, ">" if header[5] == 2 else "<"
    word = "Q" if bits == 64 else "I"
    machine, _entry, segments_at, sections_at, *tables = struct.unpack_from(f"{order}18xH4x3{word}6x4H", header)
    segment_size, segment_count, section_size, section_count = tables
    arch = _ELF_ARCHITECTURES.get((machine, bits, order), f"ELF machine {machine}")

    def rows(start: int, row_size: int, count: int, layout: str) -> list[tuple[int, ...]]:
        file.seek(min(start, size))
        table = file.read(min(row_size * count, size))
        return [struct.unpack_from(order + layout, table, row * row_size) for row in range(count)]

    try:
        extents = rows(segments_at, segment_size, segment_count, "8xQ16xQ" if bits == 64 else "4xI8xI")
        sections = rows(sections_at, section_size, section_count, "4xI16xQQ" if bits == 64 else "4xI8xII")
    except struct.error:
        return Program(arch, False)
    extents += [(start, length) for kind, start, length in sections if kind != _SECTION_WITHOUT_BYTES]
    extents.append((sections_at, section_size * section_count))
    return Program(arch, all(start + length <= size for start, length in extents))
