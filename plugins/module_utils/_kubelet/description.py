"""What the controller needs of a kubelet: its version, a few flags, and a few keys of its files."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .._node.excerpts import read_text, top_level
from .._node.launch import Flag, Launch
from .._node.root import Root, shown
from .installers import installer_of

_FLAGS = ("feature-gates", "cpu-manager-policy", "max-pods")
_KEYS = (
    "apiVersion",
    "kind",
    "featureGates",
    "cpuManagerPolicy",
    "maxPods",
    "userNamespaces",
    "containerRuntimeEndpoint",
)
_VERSION_TIMEOUT_SECONDS = 10


@dataclass
class Excerpt:
    line: int
    text: str


@dataclass
class ConfigFile:
    path: str
    keys: dict[str, Excerpt] = field(default_factory=dict)
    modified: float = 0
    is_drop_in: bool = False
    error: str | None = None
    is_absent: bool = False


@dataclass
class KubeletStart:
    installer: str | None = None
    program: str | None = None
    has_flags: bool = False
    flags: list[Flag] = field(default_factory=list)
    """Only those that we read, since others may hold secrets."""
    files: list[ConfigFile] = field(default_factory=list)
    version: str | None = None
    version_error: str | None = None
    started: float | None = None


class Versions:
    """Runs each binary at most once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[str | None, str | None]] = {}

    def of(self, executable: str | None) -> tuple[str | None, str | None]:
        """Its version, or else why it gave none; neither where there is no such file."""
        if not executable or not os.path.isfile(executable):
            return None, None
        status = os.stat(executable)
        identity = (status.st_dev, status.st_ino)
        if identity not in self._known:
            self._known[identity] = _ask_version(executable)
        return self._known[identity]


def _ask_version(executable: str) -> tuple[str | None, str | None]:
    try:
        done = subprocess.run(
            [executable, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:
        return None, f"cannot be run ({error.strerror})"
    except subprocess.TimeoutExpired:
        return None, "did not answer --version in time"
    found = re.match(rb"(?:Kubernetes|\S+ version) (v[0-9]+\.[0-9][\w.+-]*)", done.stdout)
    return (found[1].decode(), None) if found else (None, "gave no version for --version")


def describe(root: Root, launch: Launch) -> KubeletStart:
    config, config_dir = launch.path("config"), launch.path("config-dir")
    files = [_excerpt(root, config)] if config else []
    try:
        drop_ins = _drop_ins(root, config_dir) if config_dir else ()
        files += [replace(_excerpt(root, path), is_drop_in=True) for path in drop_ins]
    except OSError as error:
        files.append(ConfigFile(str(config_dir), error=error.strerror))
    flags = [flag for flag in launch.flags if flag.name in _FLAGS]
    return KubeletStart(installer_of(launch), launch.program, bool(launch.flags), flags, files)


def _drop_ins(root: Root, directory: str) -> Iterator[str]:
    """In the order of Go's WalkDir, which enters a subdirectory where its name sorts and follows no link to one."""
    for name in root.listdir(directory):
        path = os.path.join(directory, name)
        entry = os.path.join(root.real(directory), name)
        if os.path.isdir(entry) and not os.path.islink(entry):
            yield from _drop_ins(root, path)
        elif name.endswith(".conf"):
            yield path


def _excerpt(root: Root, path: str) -> ConfigFile:
    try:
        keys = {key: Excerpt(**found) for key, found in top_level(read_text(root, path), _KEYS).items()}
        return ConfigFile(shown(path), keys, os.stat(root.real(path)).st_mtime)
    except OSError as error:
        return ConfigFile(shown(path), error=error.strerror, is_absent=isinstance(error, FileNotFoundError))
    except ValueError as error:
        return ConfigFile(shown(path), error=str(error))
