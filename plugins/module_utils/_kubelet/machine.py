"""The facts of a machine that can stop its kubelet. What could not be read is left out."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field

from .._node.excerpts import text_if_readable
from .._node.launch import is_the_nodes_own
from .._node.root import Root
from .user_namespaces import mounts

SYSCTLS = (
    *("vm.overcommit_memory", "vm.panic_on_oom", "kernel.panic", "kernel.panic_on_oops"),
    *("kernel.keys.root_maxkeys", "kernel.keys.root_maxbytes"),
)
_STATE_FILES = {"cpuManagerPolicy": "cpu_manager_state", "memoryManagerPolicy": "memory_manager_state"}
_OTHER_FORMAT = "?"
_CGROUP_VERSIONS = {"tmpfs": 1, "cgroup2": 2}


@dataclass
class MachineFacts:
    swap_at_boot: list[str] = field(default_factory=list)
    saved_policies: dict[str, list[str]] = field(default_factory=dict)
    """By field: the manager's state file, and the policy in it."""
    cgroup_version: int | None = None
    swap: list[str] | None = None
    sysctls: dict[str, str] = field(default_factory=dict)
    cpu_count: int | None = None


def facts(root: Root, kubelet_dir: str) -> MachineFacts:
    found = MachineFacts(_swap_at_boot(root), _saved_policies(root, kubelet_dir))
    if not is_the_nodes_own(root, "/proc"):
        return found
    found.cgroup_version = _CGROUP_VERSIONS.get(dict(mounts(root)).get("/sys/fs/cgroup", ""))
    swaps = text_if_readable(root, "/proc/swaps")
    found.swap = None if swaps is None else re.findall(r"\n(\S+)", swaps)
    for name in SYSCTLS:
        if value := text_if_readable(root, f"/proc/sys/{name.replace('.', '/')}"):
            found.sysctls[name] = value.strip()
    last_cpu = re.search(r"([0-9]{1,9})\s*$", text_if_readable(root, "/sys/devices/system/cpu/online") or "")
    found.cpu_count = int(last_cpu[1]) + 1 if last_cpu else None
    return found


def _swap_at_boot(root: Root) -> list[str]:
    if root.resolve("/etc/systemd/system/swap.target") == "/dev/null":
        return []
    table = text_if_readable(root, "/etc/fstab") or ""
    entries = re.findall(r"(?m)^[ \t]*([^#\s]\S*)[ \t]+\S+[ \t]+swap(?!\S)(.*)", table)
    return [device for device, options in entries if "noauto" not in re.split(r"[\s,]", options)]


def _saved_policies(root: Root, kubelet_dir: str) -> dict[str, list[str]]:
    found = {}
    for name, file in _STATE_FILES.items():
        path = f"{kubelet_dir.rstrip('/')}/{file}"
        if (text := text_if_readable(root, path)) is not None:
            found[name] = [path, _policy_in(text)]
    return {name: state for name, state in found.items() if state[1] != _OTHER_FORMAT}


def _policy_in(text: str) -> str:
    """Empty for a damaged file, as a crash leaves it."""
    try:
        state = json.loads(text)
    except ValueError:
        return ""
    return str(state.get("policyName", _OTHER_FORMAT)) if isinstance(state, dict) else ""
