"""What the controller needs of a kubelet: its version, a few flags, and a few keys of its files."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from .._node.excerpts import read_text, top_level
from .._node.launch import Launch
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


class Versions:
    """Runs each binary at most once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], dict[str, str]] = {}

    def of(self, executable: str | None) -> dict[str, str]:
        """Its version or a version_error; neither where there is no such file."""
        if not executable or not os.path.isfile(executable):
            return {}
        status = os.stat(executable)
        identity = (status.st_dev, status.st_ino)
        if identity not in self._known:
            self._known[identity] = _ask_version(executable)
        return self._known[identity]


def _ask_version(executable: str) -> dict[str, str]:
    try:
        done = subprocess.run(
            [executable, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:
        return {"version_error": f"cannot be run ({error.strerror})"}
    except subprocess.TimeoutExpired:
        return {"version_error": "did not answer --version in time"}
    found = re.match(rb"(?:Kubernetes|\S+ version) (v[0-9]+\.[0-9][\w.+-]*)", done.stdout)
    return {"version": found[1].decode()} if found else {"version_error": "gave no version for --version"}


def describe(root: Root, launch: Launch) -> dict[str, Any]:
    config, config_dir = launch.path("config"), launch.path("config-dir")
    files = [_excerpt(root, config)] if config else []
    try:
        files += [
            dict(_excerpt(root, path), drop_in=True) for path in (_drop_ins(root, config_dir) if config_dir else ())
        ]
    except OSError as error:
        files.append({"path": config_dir, "error": error.strerror})
    return {
        "installer": installer_of(launch),
        "program": launch.program,
        "has_flags": bool(launch.flags),
        "flags": [list(flag) for flag in launch.flags if flag.name in _FLAGS],
        "files": files,
    }


def _drop_ins(root: Root, directory: str) -> Iterator[str]:
    """In the order of Go's WalkDir, which enters a subdirectory where its name sorts and follows no link to one."""
    for name in root.listdir(directory):
        path = os.path.join(directory, name)
        entry = os.path.join(root.real(directory), name)
        if os.path.isdir(entry) and not os.path.islink(entry):
            yield from _drop_ins(root, path)
        elif name.endswith(".conf"):
            yield path


def _excerpt(root: Root, path: str) -> dict[str, Any]:
    try:
        keys = top_level(read_text(root, path), _KEYS)
        return {"path": shown(path), "keys": keys, "modified": os.stat(root.real(path)).st_mtime}
    except OSError as error:
        return {"path": shown(path), "error": error.strerror, "absent": isinstance(error, FileNotFoundError)}
    except ValueError as error:
        return {"path": shown(path), "error": str(error)}
