"""Checks of the machine beneath the daemons: its cgroups, AppArmor and the kernel's tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._facts.host.machine import Table, TableName
from .._core.commands import join, quote
from .._core.findings import Finding
from . import codes, kubelet
from .checks import Setting, decides
from .node import SurveyedNode

_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")
_ONLY_UNDER_V1 = ("cpuacct", "devices", "freezer")
_NEARLY_FULL, _FULL = 0.9, 0.99
_PIDS_OF_A_NEW_POD = 16
"""runc's threads, for the sandbox and for one container."""
_TABLES: Mapping[TableName, tuple[str, str, int]] = {
    "conntrack": ("The conntrack table", "new connections are dropped", 262144),
    "neighbours": ("The ARP table", "packets to new neighbours are dropped", 8192),
    "inotify-instances": ("Root's quota of inotify instances", "daemons and pods cannot watch files", 8192),
    "inotify-watches": ("Root's quota of inotify watches", "daemons and pods cannot watch files", 524288),
    "pids": ("The kernel's table of process IDs", "no process starts", 131072),
    "pod-pids": ("The pods' quota of process IDs", "no pod starts", 0),
}
"""Each table's title, what follows when it is full, and the least limit that we advise."""
_MOST_PIDS = 4194304


@decides({codes.CGROUP_CONTROLLER: ("machine",), codes.APPARMOR_PARSER: ("machine",)})
def check_machine(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    machine = node.seen.machine
    needed = _CONTROLLERS if node.seen.kernel.is_cgroup_v2 else (*_CONTROLLERS, *_ONLY_UNDER_V1)
    works = node.live and node.seen.pods and not kubelet.is_failing(node, setting.since)
    for name in needed:
        if machine.controllers is not None and name not in machine.controllers:
            message = f"The cgroup controller {name} is not available, and the kubelet needs it for pods"
            fix = (
                f"Take cgroup_disable={name} off the kernel's command line, or add cgroup_enable={name} (on a Raspberry"
                " Pi, in /boot/firmware/cmdline.txt), and reboot. For a node in a container, have the host delegate it."
            )
            yield codes.CGROUP_CONTROLLER(name, message, fix, "warning" if works else "error")
    if machine.lacks_apparmor_parser:
        message = "The kernel has AppArmor on, but apparmor_parser is not installed. Containers that need a profile"
        message += " do not start, and some releases of containerd give one to every container"
        is_cause = any("apparmor_parser" in each.text for each in node.kubelet_complaints)
        fix = f"Install the package apparmor (apparmor-parser on SUSE). Then run `{node.restart_runtime}`."
        yield codes.APPARMOR_PARSER("apparmor_parser", message, fix, "error" if is_cause else "warning")


@decides({codes.TABLE_FULL: ("sysctls", "tables"), codes.NETWORK_TABLE_FULL: ("sysctls", "tables")})
def check_tables(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    for name, table in node.seen.machine.tables.items():
        title, effect, advised = _TABLES[name]
        reserve = _PIDS_OF_A_NEW_POD if name in ("pids", "pod-pids") else 0
        is_full = table.used >= _FULL * table.limit or table.limit - table.used < reserve
        if is_full or table.used > _NEARLY_FULL * table.limit:
            state = f"is full, so {effect}" if is_full else f"is over nine tenths full. Once it is full, {effect}"
            code = codes.NETWORK_TABLE_FULL if name in ("conntrack", "neighbours") else codes.TABLE_FULL
            fix = _fix_for_pods(node, table) if name == "pod-pids" else _raise(name, table, advised)
            yield code(name, f"{title} ({table.limit:,}) {state}", fix, "error" if is_full else "warning")


def _raise(name: TableName, table: Table, advised: int) -> str:
    limit = max(advised, 2 * table.limit)
    line = f"{table.setting} = {min(limit, _MOST_PIDS) if name == 'pids' else limit}"
    file = f"/etc/sysctl.d/zz-{name}.conf"
    fix = f"Unless a process leaks them, raise the limit: `echo {quote(line)} >{file} && sysctl -p {file}`."
    if name == "conntrack":
        fix += " kube-proxy sets it when it starts, so raise conntrack.min in its configuration too."
    return fix


def _fix_for_pods(node: SurveyedNode, table: Table) -> str:
    """The kubelet gives pods the machine's process IDs, less those that it reserves."""
    whole, restart = node.seen.machine.tables.get("pids"), node.kubelet.persistent_location("kubeReserved").restart
    reserved = (node.kubelet.value(key) for key in ("kubeReserved", "systemReserved"))
    if any(each and "pid" in str(each.value) for each in reserved):
        advice = "Otherwise reserve fewer in the kubelet's kubeReserved and systemReserved."
    elif whole and table.limit < whole.limit // 2:
        return f"The kubelet did not set so low a limit, and sets its own again when it starts. Run `{restart}`."
    else:
        advice = "The kubelet's podPidsLimit keeps one pod from taking them all."
    ranking = f"{join('grep', '-r', '--include=pids.current', '.', table.setting)} | sort -t: -k2nr | head"
    return f"Delete the pod that leaks processes, if this shows one: `{ranking}`. {advice}"
