"""The kernel's release, modules and network sysctls, read without loading or setting anything."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from .._node.excerpts import text_if_readable
from .._node.launch import is_the_nodes_own
from .._node.root import Root, shown

ModuleState = Literal["present", "loadable", "missing", "unknown"]
_BASES = ("/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc")
_SAME_SETTING = {"net/ipv4/conf/all/forwarding": "net/ipv4/ip_forward"}


@dataclass
class BootSetting:
    name: str
    value: str
    file: str
    listed_as: str
    """The name by which the file is sorted, which for a link is not its target's."""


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
    at_boot = {each.name: (each.value, each.file) for each in boot_settings(root)} if has_sysctls else {}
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


def _boot_files(root: Root, kind: str) -> list[str]:
    """Sorted by name. A file hides those of its name in earlier directories."""
    files = {os.path.basename(path): path for base in _BASES for path in root.glob(f"{base}/{kind}/*.conf")}
    return [files[name] for name in sorted(files)]


def boot_settings(root: Root) -> Iterator[BootSetting]:
    """Of the network's sysctls, in the order of `sysctl --system`."""
    for path in (*_boot_files(root, "sysctl.d"), "/etc/sysctl.conf"):
        text = text_if_readable(root, path) or ""
        for key, value in re.findall(r"(?m)^[ \t]*-?(net[./][\w./-]+)[ \t]*=[ \t]*(\S+)", text):
            name = key if key.startswith("net/") else key.replace(".", "/")
            file = shown(root.resolve(path))
            yield BootSetting(_SAME_SETTING.get(name, name), value, file, shown(os.path.basename(path)))


def barred_modules(root: Root) -> dict[str, str]:
    """Those that modules-load.d cannot load, each with the file that says so."""
    barring = r"(?m)^[ \t]*(?:blacklist[ \t]+(\S+)|install[ \t]+(\S+)[ \t]+\S*/(?:true|false)\b)"
    return {
        (listed or replaced).replace("-", "_"): shown(path)
        for path in _boot_files(root, "modprobe.d")
        for listed, replaced in re.findall(barring, text_if_readable(root, path) or "")
    }
