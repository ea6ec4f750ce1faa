"""A kubelet's effective configuration, from the kubelet itself.

Its configz needs credentials that a worker does not have. But a kubelet logs the same once it has merged and validated
its files and flags, and one flag makes it exit straight afterwards, before it touches a pod, a cgroup or a socket.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from typing import NamedTuple

from .._host import commands
from .._node.launch import Launch
from .._node.redaction import redacted
from .._node.root import Root
from .description import drop_ins

GATES = "featuregates"
_AS_ASKED = "cannot exit on lock file contention"
# With certificates named it writes none. The endpoint stops a release that would take the last two flags.
_DRY_RUN = (
    *("--v=5", "--logging-format=text", "--tls-cert-file=/dev/null", "--tls-private-key-file=/dev/null"),
    *("--container-runtime-endpoint=unix:///dev/null", "--exit-on-lock-contention", "--lock-file="),
)
_LOGGED = re.compile(r'"(?:Effective )?KubeletConfiguration" \w+=<\n((?:\t.*\n)+)')
_FIELD = re.compile(r'(?m)^\t(?:  "(\w+)"|(\w+)):')
_SECONDS = 60


class Effective(NamedTuple):
    fields: dict[str, str] | None
    """By name in lower case. They may hold secrets, and stay on the node. None where it logged none."""
    refusal: str | None = None

    @property
    def gates(self) -> dict[str, bool]:
        found = re.findall(r'(\w+)"?: (true|false)', (self.fields or {}).get(GATES, ""))
        return {name: state == "true" for name, state in found}


def effective(root: Root, executable: str, launch: Launch) -> Effective:
    """The drop-ins are copied from `root`, which may show them as they are going to be."""
    words = [f"--{name}={value}" if value or equals else f"--{name}" for name, value, _origin, equals in launch.flags]
    with tempfile.TemporaryDirectory(prefix="nodeready-") as scratch:
        if directory := launch.path("config-dir"):
            for number, path in enumerate(drop_ins(root, directory)):
                shutil.copyfile(root.real(path), os.path.join(scratch, f"{number:06}.conf"))
            words.append(f"--config-dir={scratch}")
        log = commands.run(["kubelet", *words, *_DRY_RUN], _SECONDS, executable, launch.directory).errors
    if _AS_ASKED in log:
        return Effective(fields_in(log))
    said = re.findall(r'(?m)^panic: (.*)|"command failed" err=(?:<\n)?(.*)', log)
    cause = "".join(said[0]) if said else log.strip().rpartition("\n")[2]
    # After "path:" it prints its whole configuration.
    return Effective(None, redacted(cause.partition(", path: &")[0].replace(scratch, directory or "").strip('"')))


def fields_in(log: str) -> dict[str, str] | None:
    """It logs indented JSON, and from 1.37 YAML."""
    logged = _LOGGED.search(log)
    parts = _FIELD.split(logged[1])[1:] if logged else []
    return {(one or other).lower(): value for one, other, value in zip(parts[::3], parts[1::3], parts[2::3])} or None
