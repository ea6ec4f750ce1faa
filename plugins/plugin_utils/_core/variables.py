"""The nodeready_ variables and their defaults."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from . import convert
from .convert import BadValue
from .findings import SEVERITIES, Ignore, Policy
from .inputs import Inputs, Variable


def _severities(value: object) -> tuple[str, ...]:
    return tuple(map(convert.choice(*SEVERITIES), convert.words(value)))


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

MANIFESTS: Variable[list[Any]] = Variable("nodeready_manifests", [], convert.items)
HOSTS = Variable("nodeready_hosts", "all", convert.raw)
SERIAL = Variable("nodeready_serial", 0, convert.raw)
FAIL_ON = Variable("nodeready_fail_on", Policy.fail_on, _severities)
IGNORE = Variable("nodeready_ignore", Policy.ignore, _ignores)
NODE_NAME: Variable[str | None] = Variable("nodeready_node_name", None, convert.text)
OS = Variable("nodeready_os", "linux", convert.choice("linux", "bottlerocket"))
ROOT = Variable("nodeready_root", "/", convert.text)
OUTPUT_DIR = Variable("nodeready_output_dir", Path("nodeready-output").absolute(), convert.local_path)
CACHE_DIR = Variable("nodeready_cache_dir", _USER_CACHE / "nodeready", convert.local_path)

VARIABLES: tuple[Variable[Any], ...] = tuple(value for value in list(vars().values()) if isinstance(value, Variable))


def policy(inputs: Inputs) -> Policy:
    return Policy(inputs[FAIL_ON], inputs[IGNORE])
