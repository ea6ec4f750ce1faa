"""A runtime's effective configuration, from its own program: `containerd config dump`, or `crio config`."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from .._host import commands
from .._node.redaction import redacted
from .._node.root import Root
from .config_files import ConfigFiles
from .runtimes import Candidate
from .toml_keys import Document, Key

_DIRECTORY_KEYS = {("cni", "bin_dir"), ("cni", "bin_dirs"), ("network", "plugin_dirs"), ("network", "plugin_dir")}
_SECONDS = 30


class Effective(NamedTuple):
    others: dict[Key, list[str]] | None
    """All but the plugins' directories. They may hold secrets, and stay on the node."""
    bin_dirs: list[str]
    refusal: str | None = None


def effective(root: Root, runtime: Candidate, scratch: str) -> Effective:
    """It reads copies, since `root` may be an image, or show the files as they are going to be."""
    shutil.rmtree(scratch, ignore_errors=True)
    os.mkdir(scratch)
    files = ConfigFiles(root, ())
    for pattern in runtime.config_patterns:
        files.collect_runtime(pattern)
    # An absent main file counts as an empty one, unless a flag names it.
    for path in {*files.runtime_files, str(runtime.config)}:
        os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
        with open(scratch + path, "wb") as copy:
            copy.write(_importing_from(scratch, root.read(path)) if root.exists(path) else b"")
    config = ["--config", f"{scratch}{runtime.config}"]
    if runtime.name == "cri-o":
        drop_ins = scratch + os.path.dirname(runtime.config_patterns[1])
        os.makedirs(drop_ins, exist_ok=True)
        words = [*config, "--config-dir", drop_ins, "config"]
    else:
        words = [*config, "config", "dump"]
    ran = commands.run([runtime.program, *words], _SECONDS, runtime.executable, scratch)
    if not ran.is_ok:
        return Effective(None, [], redacted(ran.errors.strip().rpartition("\n")[2].replace(scratch, "")))
    return read(ran.output)


def _importing_from(scratch: str, content: bytes) -> bytes:
    try:
        document = Document(content.decode(errors="surrogateescape"))
    except ValueError:
        return content
    if not (imports := document.find(("imports",))):
        return content
    moved = [scratch + path if path.startswith("/") else path for path in document.strings(imports)]
    return document.with_value(imports.key, moved).encode(errors="surrogateescape")


def read(dump: str) -> Effective:
    try:
        document = Document(dump)
    except ValueError:
        return Effective(None, [])
    others: dict[Key, list[str]] = {}
    bin_dirs = []
    for value in document.values:
        if value.key[-2:] in _DIRECTORY_KEYS:
            bin_dirs += [os.path.normpath(path) for path in document.strings(value) if path]
        elif value.key != ("imports",):  # 1.x lists them in a new order each time
            others.setdefault(value.key, []).append(dump[value.start : value.end])
    return Effective(others if document.values else None, bin_dirs)
