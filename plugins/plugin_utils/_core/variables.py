"""The nodeready_ variables and their defaults."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from . import convert
from .convert import BadValue
from .findings import SEVERITIES, Ignore, Policy
from .inputs import Group, Inputs, Variable


def _severities(value: object) -> tuple[str, ...]:
    return tuple(map(convert.choice(*SEVERITIES), convert.words(value)))


def _globs(value: object) -> tuple[str, ...]:
    """A list, or text with commas. A path may hold a space."""
    items = convert.structure(value)
    globs = items if isinstance(items, list | tuple) else convert.text(items).split(",")
    return tuple(filter(None, map(convert.text, globs)))


def _ignores(value: object) -> tuple[Ignore, ...]:
    entries = []
    for number, entry in enumerate(convert.items(value), 1):
        keys = set(entry) if isinstance(entry, dict) else set()
        if keys - {"subject"} != {"code", "reason"} or not (entry["code"] and entry["reason"]):
            raise BadValue(
                f"has a wrong entry at position {number}",
                "Give each entry a code and a reason, and optionally a subject; nothing else.",
            )
        subject = None if entry.get("subject") is None else str(entry["subject"])
        entries.append(Ignore(str(entry["code"]), subject, str(entry["reason"])))
    return tuple(entries)


_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
OWN_CHOICE = "default"
"""For the kubeconfig that kubectl finds by itself."""
POD_TARGET = "__nodeready_pod"
"""The private variable in which our inventory plugin notes a host's cluster and Node."""
# The digest is that of the index for all architectures, as docker-library/repo-info lists it.
_PYTHON = "docker.io/library/python:3.13-slim@sha256:70729b46c69b4f1e97c4822c1af3df53a1476cf5ddc6c087c0c10bc3a5678c2f"

_GROUP = Group("nodeready_")
MANIFESTS: Variable[list[Any]] = _GROUP.add("manifests", [], convert.items, "raw")
EXCLUDE: Variable[tuple[str, ...]] = _GROUP.add("exclude", (), _globs, "list")
HOSTS = _GROUP.add("hosts", "all", convert.raw, "raw")
SERIAL = _GROUP.add("serial", 0, convert.raw, "raw")
CANARY = _GROUP.flag("canary", False)
FAIL_ON = _GROUP.add("fail_on", Policy.fail_on, _severities, "list")
IGNORE = _GROUP.add("ignore", Policy.ignore, _ignores, "raw")
NODE_NAME: Variable[str | None] = _GROUP.add("node_name", None, convert.text)
OS = _GROUP.choice("os", "linux", ("linux", "bottlerocket"))
ROOT = _GROUP.add("root", "/", convert.text)
RUN: Variable[str | None] = _GROUP.add("run", None, convert.text)
OUTPUT_DIR = _GROUP.add("output_dir", Path("nodeready-output").absolute(), convert.local_path, "path")
BASELINE: Variable[Path | None] = _GROUP.add("baseline", None, convert.local_path, "path")
ONLY_NEW = _GROUP.flag("only_new", False)
CACHE_DIR = _GROUP.add("cache_dir", _USER_CACHE / "nodeready", convert.local_path, "path")
KUBECONFIG: Variable[str | None] = _GROUP.add("kubeconfig", None, convert.text)
CONTEXT: Variable[str | None] = _GROUP.add("context", None, convert.text)
KUBELET_PROXY = _GROUP.flag("kubelet_proxy", False)
POD_IMAGE = _GROUP.add("pod_image", _PYTHON, convert.image)
POD_NAMESPACE = _GROUP.add("pod_namespace", "nodeready-node", convert.namespace)

VARIABLES = _GROUP.variables

# The rollback playbook has one switch for both of its roles.
FORCE = Group("cni_plugins_").flag("force", False)


def policy(inputs: Inputs) -> Policy:
    return Policy(inputs[FAIL_ON], inputs[IGNORE])
