"""The kernel's release, modules and network sysctls, read without loading or setting anything."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from .._node.launch import is_the_nodes_own
from .._node.root import Root, shown

ModuleState = Literal["present", "loadable", "missing", "unknown"]
_SYSCTL_DIRS = tuple(f"{base}/sysctl.d" for base in ("/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc"))


@dataclass
class Sysctl:
    value: str | None
    """None where the kernel has no such setting."""
    at_boot: str | None = None
    set_by: str | None = None
    """The last of the files that set it at boot."""


@dataclass
class Kernel:
    release: str | None
    modules: dict[str, ModuleState]
    sysctls: dict[str, Sysctl]
    """By path under /proc/sys. Empty for an image."""
    is_cgroup_v2: bool | None


def kernel_text(root: Root, path: str) -> str | None:
    """A file under /proc or /sys, unless that is of the machine that builds an image."""
    with contextlib.suppress(OSError):
        if is_the_nodes_own(root, "/" + path.split("/")[1]):
            return root.read(path).decode(errors="replace").strip()
    return None


def survey(root: Root, modules: Collection[str], sysctls: Collection[str]) -> Kernel:
    installed = root.listdir("/lib/modules") or root.listdir("/usr/lib/modules")
    release = kernel_text(root, "/proc/sys/kernel/osrelease") or (shown(installed[0]) if len(installed) == 1 else None)
    has_sysctls = is_the_nodes_own(root, "/proc") and root.exists("/proc/sys/net")
    at_boot = _boot_settings(root) if has_sysctls else {}
    has_cgroups = is_the_nodes_own(root, "/sys") and root.listdir("/sys/fs/cgroup")
    return Kernel(
        release,
        _module_states(root, release, modules),
        {
            name: Sysctl(kernel_text(root, f"/proc/sys/{name}"), *at_boot.get(name, ()))
            for name in sysctls
            if has_sysctls
        },
        root.exists("/sys/fs/cgroup/cgroup.controllers") if has_cgroups else None,
    )


def _module_states(root: Root, release: str | None, names: Collection[str]) -> dict[str, ModuleState]:
    loaded = set(re.findall(r"(?m)^\w+", kernel_text(root, "/proc/modules") or ""))
    loaded.update(root.listdir("/sys/module") if is_the_nodes_own(root, "/sys") else ())
    built_in, loadable = (_index(root, release, name) for name in ("modules.builtin", "modules.dep"))

    def state(name: str) -> ModuleState:
        if name in loaded or name in (built_in or ()):
            return "present"
        return "unknown" if loadable is None else "loadable" if name in loadable else "missing"

    return {name: state(name) for name in names}


def _index(root: Root, release: str | None, name: str) -> set[str] | None:
    """These are larger than Root.read allows."""
    for directory in ("/lib/modules", "/usr/lib/modules") if release else ():
        with contextlib.suppress(OSError), open(root.real(f"{directory}/{release}/{name}"), errors="replace") as file:
            return {os.path.basename(line.partition(".ko")[0]).replace("-", "_") for line in file}
    return None


def _boot_settings(root: Root) -> dict[str, tuple[str, str]]:
    """In the order of `sysctl --system`, where a file hides those of its name in earlier directories."""
    files = {os.path.basename(path): path for directory in _SYSCTL_DIRS for path in root.glob(f"{directory}/*.conf")}
    settings = {}
    for path in (*(files[name] for name in sorted(files)), "/etc/sysctl.conf"):
        with contextlib.suppress(OSError):
            text = root.read(path).decode(errors="replace")
            for key, value in re.findall(r"(?m)^[ \t]*-?(net[./][\w./-]+)[ \t]*=[ \t]*(\S+)", text):
                name = key if key.startswith("net/") else key.replace(".", "/")
                settings[name] = value, shown(root.resolve(path))
    return settings
