"""The kernel's release, modules and network sysctls, read without loading or setting anything."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..._node.excerpts import read_text
from ..._node.launch import is_the_nodes_own
from ..._node.root import Root, shown
from ..._node.systemd import by_name
from .commands import Gaps

ModuleState = Literal["present", "loadable", "missing", "unknown"]
_BASES = ("/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc")
SYSCTL_CONF = "/etc/sysctl.conf"
_SAME_SETTING = {"net/ipv4/conf/all/forwarding": "net/ipv4/ip_forward"}


@dataclass
class BootSetting:
    name: str
    value: str
    file: str
    listed_as: str
    """The name by which the file is sorted, which for a link is not its target's."""
    is_read_by_systemd: bool = True
    """systemd reads /etc/sysctl.conf only through a link in sysctl.d."""


@dataclass
class Sysctl:
    value: str | None
    """None where the kernel has no such setting."""
    at_boot: list[BootSetting] = field(default_factory=list)
    """The lines that set it at boot, in the order of `sysctl --system`."""


@dataclass
class Kernel:
    release: str | None
    modules: dict[str, ModuleState]
    sysctls: dict[str, Sysctl]
    """By path under /proc/sys. Empty for an image."""
    is_cgroup_v2: bool | None
    image_sysctls: dict[str, Sysctl] = field(default_factory=dict)
    """For an image, the sysctls that its files set, with the values that they get at boot."""


def kernel_text(root: Root, path: str) -> str | None:
    """A file under /proc or /sys, unless that is of the machine that builds an image."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        # A table of the kernel's may be larger than Root.read allows.
        if is_the_nodes_own(root, "/" + path.split("/")[1]):
            with open(root.real(path), "rb") as file:
                return file.read().decode(errors="backslashreplace").strip()
    return None


def survey(root: Root, modules: Collection[str], sysctls: Collection[str], gaps: Gaps | None = None) -> Kernel:
    gaps = gaps or Gaps()
    installed = root.listdir("/lib/modules") or root.listdir("/usr/lib/modules")
    release = kernel_text(root, "/proc/sys/kernel/osrelease") or (shown(installed[0]) if len(installed) == 1 else None)
    has_cgroups = is_the_nodes_own(root, "/sys") and root.listdir("/sys/fs/cgroup")
    is_cgroup_v2 = root.exists("/sys/fs/cgroup/cgroup.controllers") if has_cgroups else None
    found = Kernel(release, dict.fromkeys(modules, "unknown"), {}, is_cgroup_v2)
    with gaps.noting("modules"):
        found.modules = _module_states(root, release, modules, gaps)
    has_booted = is_the_nodes_own(root, "/proc") and root.exists("/proc/sys/net")
    at_boot = list(boot_settings(root, gaps)) if sysctls else []
    for name in sysctls:
        own = [each for each in at_boot if each.name == name]
        with gaps.noting("sysctls"):
            if has_booted:
                found.sysctls[name] = Sysctl(kernel_text(root, f"/proc/sys/{name}"), own)
            elif own:
                found.image_sysctls[name] = Sysctl(own[-1].value, own)
    return found


def _module_states(root: Root, release: str | None, names: Collection[str], gaps: Gaps) -> dict[str, ModuleState]:
    loaded = set(re.findall(r"(?m)^\w+", kernel_text(root, "/proc/modules") or ""))
    built_in, loadable = (_index(root, release, name) for name in ("modules.builtin", "modules.dep"))
    if root.is_live and loaded and loadable is None:
        gaps.note("modules", f"the kernel loads modules, but /lib/modules/{release}/modules.dep does not exist")
    loaded.update(root.listdir("/sys/module") if is_the_nodes_own(root, "/sys") else ())

    def state(name: str) -> ModuleState:
        if name in loaded or name in (built_in or ()):
            return "present"
        return "unknown" if loadable is None else "loadable" if name in loadable else "missing"

    return {name: state(name) for name in names}


def _index(root: Root, release: str | None, name: str) -> set[str] | None:
    """The modules that one of the kernel's indexes lists. An index is larger than Root.read allows."""
    for directory in ("/lib/modules", "/usr/lib/modules") if release else ():
        path = root.real(f"{directory}/{release}/{name}")
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, errors="replace") as file:
            return {os.path.basename(line.partition(".ko")[0]).replace("-", "_") for line in file}
    return None


def boot_files(root: Root, pattern: str) -> list[str]:
    """The matching files, sorted by name. A file hides those of its name in earlier directories."""
    return by_name(root, (f"{base}/{pattern}" for base in _BASES))


def boot_text(root: Root, path: str) -> str:
    """Empty for a file that is absent or masked, as the programs that read it at boot take it."""
    return read_text(root, path) if root.exists(path) and root.resolve(path) != "/dev/null" else ""


def boot_settings(root: Root, gaps: Gaps) -> Iterator[BootSetting]:
    """The lines that set the network's sysctls at boot, in the order of `sysctl --system`."""
    for path in (*boot_files(root, "sysctl.d/*.conf"), SYSCTL_CONF):
        text = ""
        with gaps.noting("sysctls"):
            text = boot_text(root, path)
        for key, value in re.findall(r"(?m)^[ \t]*-?(net[./][\w./-]+)[ \t]*=[ \t]*(\S+)", text):
            name = key if key.startswith("net/") else key.replace(".", "/")
            file, listed_as = shown(root.resolve(path)), shown(os.path.basename(path))
            yield BootSetting(_SAME_SETTING.get(name, name), value, file, listed_as, path != SYSCTL_CONF)


def barred_modules(root: Root, gaps: Gaps) -> dict[str, str]:
    """The modules that modules-load.d cannot load, each with the file that says so."""
    barring = r"(?m)^[ \t]*(?:blacklist[ \t]+(\S+)|install[ \t]+(\S+)[ \t]+\S*/(?:true|false)\b)"
    found = {}
    for path in boot_files(root, "modprobe.d/*.conf"):
        with gaps.noting("modules"):
            for listed, replaced in re.findall(barring, boot_text(root, path)):
                found[(listed or replaced).replace("-", "_")] = shown(path)
    return found
