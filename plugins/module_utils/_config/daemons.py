"""The kubelet and the runtime as things to restart: which process runs, under which unit, and whether it works."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._facts.host import commands, logs
from .._facts.host import daemons as health
from .._facts.kubelet.launches import KubeletCommands
from .._facts.runtime.survey import RuntimeReader
from .._node import processes
from .._node.redaction import redacted
from .._node.root import Root
from . import effective
from .record import KUBELET, RUNTIME, Expected

_RESTART_SECONDS = 180
_PROPERTIES = ("LoadState", "ActiveState", "SubState", "MainPID", "KillMode", "NeedDaemonReload")


@dataclass
class RestartableDaemon:
    unit: str | None = None
    """None where systemd does not run it, or it was stopped."""
    process: str | None = None
    """Identifies this start of the daemon."""
    fault: str | None = "does not run"
    """A phrase that completes a sentence that starts with the daemon; None while it works."""
    has_exited: bool = False
    kill_mode: str | None = None
    """The unit's KillMode, if a restart would kill the containers."""
    needs_reload: bool = False
    pid: int = 0
    pending: list[str] = field(default_factory=list)
    """Other people's edits, which the daemon has not read."""
    maybe_pending: list[str] = field(default_factory=list)
    """Changes since its start that may be only to a file's permissions."""


class Daemons:
    """One reading of both daemons. Under a nodeready_root neither runs."""

    def __init__(self, root: Root, installers: Sequence[Mapping[str, Any]]) -> None:
        self.root, self.installers = root, installers
        self.launches = KubeletCommands(root, installers)
        self.runtime = RuntimeReader(root, self.launches.runtime_endpoint, self.launches.layouts)

    def now(self) -> Daemons:
        """A new reading."""
        return Daemons(self.root, self.installers)

    def __getitem__(self, name: str) -> RestartableDaemon:
        if not self.root.is_live:
            return RestartableDaemon()
        return self._kubelet() if name == KUBELET else self._runtime()

    @property
    def socket(self) -> str | None:
        return self.runtime.socket if self.root.is_live else None

    def _kubelet(self) -> RestartableDaemon:
        launches = self.launches
        if not (launches.is_running or launches.is_configured):
            return RestartableDaemon()
        unit = health.kubelet_unit(logs.units(launches.units), launches.installer)
        found = _daemon(unit.name if unit else None, launches.process.directory if launches.process else None)
        # Under k3s and RKE2, the runtime and the containers belong to the same unit.
        found.kill_mode = found.kill_mode if found.unit and found.unit != "kubelet.service" else None
        if found.process and (answer := health.healthz(launches)) not in ("ok", None):
            found.fault = f"runs, but its healthz {answer}"
        return found

    def _runtime(self) -> RestartableDaemon:
        serving, status = self.runtime.serving, self.runtime.status
        found = _daemon(serving.unit, serving.process) if serving else RestartableDaemon()
        if serving and serving.kind.monitors and not self._holds_any(str(found.unit), serving.kind.monitors):
            found.kill_mode = None
        if status and not status.error:
            unready = status.unmet.get("RuntimeReady")
            found.fault = None if unready is None else f"says that it is not ready: {unready}"
        elif found.process:
            found.fault = status.error if status else "has no socket"
        return found

    def _holds_any(self, unit: str, monitors: Collection[str]) -> bool:
        """CRI-O gives each container's monitor a scope of its own, unless it is configured not to."""
        for process in processes.own_processes(self.root, monitors):
            with contextlib.suppress(OSError), open(f"{process.directory}/cgroup") as groups:
                if f"/{unit}" in groups.read():
                    return True
        return False

    def restart(self, unit: str) -> str | None:
        """Gives systemd's complaint, if it has one."""
        commands.run(["systemctl", "reset-failed", unit])
        ran = commands.run(["systemctl", "restart", unit], _RESTART_SECONDS)
        return None if ran.is_ok else redacted(ran.errors.strip().partition("\n")[0])

    def last_error(self, unit: str) -> str | None:
        time.sleep(1)  # the journal lags behind
        log = logs.read(None, unit, ())
        return log and (logs.why_without_cri(log.lines) or logs.why_down(log.lines))

    def read_back(self) -> Expected:
        """The kubelet's gates come from the running process's own program and command line."""
        process, status, serving = self.launches.process, self.runtime.status, self.runtime.serving
        gates = bin_dirs = None
        if process and process.executable:
            reported = effective.kubelet_effective(self.root, process.executable, process.launch)
            gates = reported.gates if reported.fields else None
        if status and status.loaded:
            bin_dirs = status.loaded.bin_dirs
        elif status and serving and serving.kind.shows_running_config:
            command = [serving.program, "status", "--socket", status.socket, "config"]
            ran = commands.run(command, executable=serving.executable)
            bin_dirs = effective.read(ran.output).bin_dirs or None
        return Expected(gates=gates, bin_dirs=bin_dirs)


def title(name: str, daemon: RestartableDaemon) -> str:
    return daemon.unit.removesuffix(".service") if daemon.unit else {RUNTIME: "the runtime"}.get(name, "the kubelet")


def _daemon(unit: str | None, own_process: str | None) -> RestartableDaemon:
    reported = logs.properties(unit, *_PROPERTIES) if unit else {}
    found = RestartableDaemon(pid=int(os.path.basename(own_process or "0")))
    if reported.get("LoadState") == "loaded" and reported["ActiveState"] != "inactive":
        found.unit, found.pid = unit, int(reported["MainPID"])
        found.has_exited = reported["ActiveState"] == "failed" or reported["SubState"].startswith("auto-restart")
        found.kill_mode = None if reported["KillMode"] in ("process", "none") else reported["KillMode"]
        found.needs_reload = reported["NeedDaemonReload"] == "yes"
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        found.process = f"{boot.read().strip()} {found.pid} {processes.start_ticks(f'/proc/{found.pid}')}"
        found.fault = "has not finished starting" if found.unit and reported["ActiveState"] != "active" else None
    if found.has_exited:
        found.fault = "exited"
    return found
