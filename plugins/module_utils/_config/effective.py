"""The effective configuration of a kubelet or a runtime, from its own program.

A kubelet's configz needs credentials that a worker does not have. But a kubelet logs the same once it has merged and
validated its files and flags, and one flag makes it exit straight afterwards, before it touches a pod, a cgroup or a
socket.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from typing import NamedTuple

from .._facts.host import commands
from .._facts.kubelet.description import drop_ins
from .._facts.runtime.config_files import ConfigFiles
from .._facts.runtime.runtimes import Candidate
from .._facts.runtime.toml_keys import Document, Key
from .._node.launch import KubeletCommand
from .._node.redaction import redacted
from .._node.root import Root

GATES = "featuregates"
_AS_ASKED = "cannot exit on lock file contention"
# With certificates named it writes none. The endpoint stops a release that would take the last two flags.
_DRY_RUN = (
    *("--v=5", "--logging-format=text", "--tls-cert-file=/dev/null", "--tls-private-key-file=/dev/null"),
    *("--container-runtime-endpoint=unix:///dev/null", "--exit-on-lock-contention", "--lock-file="),
)
_LOGGED = re.compile(r'"(?:Effective )?KubeletConfiguration" \w+=<\n((?:\t.*\n)+)')
_FIELD = re.compile(r'(?m)^\t(?:  "(\w+)"|(\w+)):')
_DIRECTORY_KEYS = {("cni", "bin_dir"), ("cni", "bin_dirs"), ("network", "plugin_dirs"), ("network", "plugin_dir")}
_KUBELET_SECONDS, _RUNTIME_SECONDS = 60, 30


class KubeletEffective(NamedTuple):
    fields: dict[str, str] | None
    """The settings, by name in lower case. They may hold secrets, and stay on the node. None where it logged none."""
    error: str | None = None

    @property
    def gates(self) -> dict[str, bool]:
        found = re.findall(r'(\w+)"?: (true|false)', (self.fields or {}).get(GATES, ""))
        return {name: state == "true" for name, state in found}


def kubelet_effective(root: Root, executable: str, launch: KubeletCommand) -> KubeletEffective:
    """The drop-ins are copied from `root`, which may show them as they are going to be."""
    words = [f"--{name}={value}" if value or equals else f"--{name}" for name, value, _origin, equals in launch.flags]
    with tempfile.TemporaryDirectory(prefix="nodeready-") as scratch:
        if directory := launch.path("config-dir"):
            for number, path in enumerate(drop_ins(root, directory)):
                shutil.copyfile(root.real(path), os.path.join(scratch, f"{number:06}.conf"))
            words.append(f"--config-dir={scratch}")
        log = commands.run(["kubelet", *words, *_DRY_RUN], _KUBELET_SECONDS, executable, launch.directory).errors
    if _AS_ASKED in log:
        return KubeletEffective(fields_in(log))
    said = re.findall(r'(?m)^panic: (.*)|"command failed" err=(?:<\n)?(.*)', log)
    cause = "".join(said[0]) if said else log.strip().rpartition("\n")[2]
    # After "path:" it prints its whole configuration.
    return KubeletEffective(
        None, redacted(cause.partition(", path: &")[0].replace(scratch, directory or "").strip('"'))
    )


def fields_in(log: str) -> dict[str, str] | None:
    """A kubelet logs indented JSON, and from 1.37 YAML."""
    logged = _LOGGED.search(log)
    parts = _FIELD.split(logged[1])[1:] if logged else []
    return {(one or other).lower(): value for one, other, value in zip(parts[::3], parts[1::3], parts[2::3])} or None


class RuntimeEffective(NamedTuple):
    others: dict[Key, list[str]] | None
    """All settings but the plugins' directories. They may hold secrets, and stay on the node."""
    bin_dirs: list[str]
    error: str | None = None


def runtime_effective(root: Root, runtime: Candidate, scratch: str) -> RuntimeEffective:
    """The runtime reads copies, since `root` may be an image, or show the files as they are going to be."""
    shutil.rmtree(scratch, ignore_errors=True)
    os.mkdir(scratch)
    files = ConfigFiles(root, ())
    files.collect_runtime(*runtime.config_patterns)
    # An absent main file counts as an empty one, unless a flag names it.
    for path in {*files.runtime_files, str(runtime.config)}:
        os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
        with open(scratch + path, "wb") as copy:
            copy.write(_importing_from(scratch, root.read(path)) if root.exists(path) else b"")
    words = ["--config", f"{scratch}{runtime.config}"]
    if runtime.drop_in_dir:
        os.makedirs(scratch + runtime.drop_in_dir, exist_ok=True)
        words += ["--config-dir", scratch + runtime.drop_in_dir]
    ran = commands.run([runtime.program, *words, *runtime.kind.dump], _RUNTIME_SECONDS, runtime.executable, scratch)
    if not ran.is_ok:
        return RuntimeEffective(None, [], redacted(ran.errors.strip().rpartition("\n")[2].replace(scratch, "")))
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


def read(dump: str) -> RuntimeEffective:
    try:
        document = Document(dump)
    except ValueError:
        return RuntimeEffective(None, [])
    others: dict[Key, list[str]] = {}
    bin_dirs = []
    for value in document.values:
        if value.key[-2:] in _DIRECTORY_KEYS:
            bin_dirs += [os.path.normpath(path) for path in document.strings(value) if path]
        elif value.key != ("imports",):  # 1.x lists them in a new order each time
            others.setdefault(value.key, []).append(dump[value.start : value.end])
    return RuntimeEffective(others if document.values else None, bin_dirs)
