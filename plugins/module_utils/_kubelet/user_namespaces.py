"""The facts of a node that user namespaces rest on. None means that one could not be read."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._node.excerpts import text_if_readable
from .._node.launch import find_program, is_the_nodes_own
from .._node.root import Root

_ACCOUNT = "kubelet"


@dataclass(frozen=True)
class Kernel:
    version: str | None = None
    has_user_namespaces: bool | None = None
    max_user_namespaces: int | None = None
    pods_file_system: str | None = None


@dataclass
class IdRanges:
    """What getsubids would tell the kubelet. Each range is its start and its length."""

    saved: list[tuple[int, int]]
    """Those that its pods hold."""
    has_account: bool = False
    has_getsubids: bool = False
    uids: list[list[int]] | None = None
    gids: list[list[int]] | None = None


def kernel(root: Root, pods_dir: str) -> Kernel:
    if not is_the_nodes_own(root, "/proc"):
        return Kernel()
    limit = (text_if_readable(root, "/proc/sys/user/max_user_namespaces") or "").strip()
    return Kernel(
        version=(text_if_readable(root, "/proc/sys/kernel/osrelease") or "").strip() or None,
        has_user_namespaces=os.path.lexists("/proc/self/ns/user") if root.is_live else None,
        max_user_namespaces=int(limit) if re.fullmatch("[0-9]{1,10}", limit) else None,
        pods_file_system=_file_system(root, pods_dir),
    )


def mounts(root: Root) -> list[tuple[str, str]]:
    """Each mount point and its file system. The table of a busy node is larger than any configuration file."""
    with contextlib.suppress(OSError), open(root.real("/proc/mounts"), errors="replace") as table:
        return [(row[1].replace("\\040", " "), row[2]) for row in map(str.split, table) if len(row) > 2]
    return []


def _file_system(root: Root, path: str) -> str | None:
    """Of the mounts above a path, the last in the table is the one that shows."""
    inside = root.resolve(path) + "/"
    return next((kind for point, kind in reversed(mounts(root)) if inside.startswith(point.rstrip("/") + "/")), None)


def id_ranges(root: Root, pods_dir: str, search_path: str) -> IdRanges:
    saved = sorted(set(_saved_ranges(root, pods_dir)))
    uid = _account_uid(root)
    if uid is None:
        return IdRanges(saved)
    remote = re.search(r"(?m)^subid:[ \t]*(?!files\b)\S", text_if_readable(root, "/etc/nsswitch.conf") or "")
    return IdRanges(
        has_account=True,
        saved=saved,
        has_getsubids=find_program(root, "getsubids", search_path) is not None,
        uids=None if remote else _ranges(root, "/etc/subuid", uid),
        gids=None if remote else _ranges(root, "/etc/subgid", uid),
    )


def _account_uid(root: Root) -> str | None:
    if root.is_live:
        with contextlib.suppress(KeyError):
            return str(pwd.getpwnam(_ACCOUNT).pw_uid)
    found = re.search(rf"(?m)^{_ACCOUNT}:[^:]*:([0-9]+):", text_if_readable(root, "/etc/passwd") or "")
    return found[1] if found else None


def _ranges(root: Root, path: str, uid: str) -> list[list[int]] | None:
    text = text_if_readable(root, path) if root.glob(path) else ""
    if text is None:
        return None
    found = re.findall(rf"(?m)^(?:{_ACCOUNT}|{uid}):([0-9]{{1,20}}):([0-9]{{1,20}})[ \t]*$", text)
    return [[int(start), int(length)] for start, length in found]


def _saved_ranges(root: Root, pods_dir: str) -> Iterator[tuple[int, int]]:
    with contextlib.suppress(PermissionError):
        for pod in root.listdir(pods_dir):
            with contextlib.suppress(ValueError, LookupError, TypeError):
                mapping = json.loads(text_if_readable(root, f"{pods_dir}/{pod}/userns") or "")["uidMappings"][0]
                yield int(mapping["hostId"]), int(mapping["length"])
