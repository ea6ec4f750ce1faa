"""Look at one plugin binary on the node."""

from __future__ import annotations

import json
import os
import re
import signal
import stat
import subprocess

from .._archives.executables import identify

VERSION_TIMEOUT = 10
UNKNOWN_RELEASE = "unknown"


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


def supported_versions(path: str) -> list[str]:
    status, output, _errors = _run(path, {"CNI_COMMAND": "VERSION"}, b'{"cniVersion":"1.0.0"}')
    if status < 0:
        raise NoAnswer(f"crashes ({signal.strsignal(-status)})")
    try:
        return [str(version) for version in json.loads(output)["supportedVersions"]]
    except (ValueError, KeyError, TypeError):
        raise NoAnswer(f"does not answer VERSION (exit status {status})") from None


def about(path: str) -> str:
    """The release that a standard plugin prints when it gets no command. Debian's builds print none."""
    try:
        errors = _run(path, {}, b"")[2]
    except NoAnswer:
        return UNKNOWN_RELEASE
    told = re.search(rb"(?m)^CNI \S+ plugin v?((?:[0-9]{1,4}\.){2}[0-9]{1,4}(?:[-+][\w.+-]{1,40})?)\s*$", errors)
    return told[1].decode() if told else UNKNOWN_RELEASE


def _run(path: str, environment: dict[str, str], request: bytes) -> tuple[int, bytes, bytes]:
    """Never through a shell, which would run an empty file and exit 0."""
    try:
        plugin = subprocess.Popen(
            [path],
            env={"PATH": os.defpath, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise NoAnswer(f"cannot be run ({error.strerror})") from None
    with plugin:
        try:
            output, errors = plugin.communicate(request, VERSION_TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(plugin.pid, signal.SIGKILL)
            raise NoAnswer(f"does not answer VERSION within {VERSION_TIMEOUT} s") from None
    return plugin.returncode, output, errors
