"""The addresses that host-local has given out. Each is a file that names its sandbox."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from .._node.root import Root, shown

LEASES_DIR = "/var/lib/cni/networks"
_ADDRESS = re.compile(r"[0-9.]{7,15}|[0-9a-f]*:[0-9a-f:.]+")


@dataclass
class Leases:
    held: list[str]
    dead: list[str] | None
    """Those whose sandbox the runtime does not know; None where it could not be asked."""
    last_given: list[str]


def survey(root: Root, data_dirs: Collection[str], sandboxes: Collection[str] | None) -> dict[str, Leases]:
    """By directory. Each network has one, of its name."""
    paths = (os.path.join(directory, name) for directory in data_dirs for name in root.listdir(directory))
    return {shown(path): _leases(root, path, sandboxes) for path in paths if os.path.isdir(root.real(path))}


def _leases(root: Root, path: str, sandboxes: Collection[str] | None) -> Leases:
    directory, names = root.real(path), root.listdir(path)

    def first_word(name: str) -> str:
        with contextlib.suppress(OSError, IndexError), open(os.path.join(directory, name), errors="replace") as file:
            return file.read(200).split()[0]
        return ""

    held = list(filter(_ADDRESS.fullmatch, names))
    dead = None if sandboxes is None else [name for name in held if first_word(name) not in sandboxes]
    last_given = (first_word(name) for name in names if name.startswith("last_reserved_ip."))
    return Leases(held, dead, list(filter(_ADDRESS.fullmatch, last_given)))
