"""The kubelet and the runtime: which process runs, under which unit, whether it works, and with which settings."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._facts.host import commands, logs
from .._facts.host import daemons as health
from .._facts.kubelet.description import drop_ins
from .._facts.kubelet.launches import KubeletCommands
from .._facts.runtime.config_files import ConfigFiles
from .._facts.runtime.runtimes import Candidate
from .._facts.runtime.survey import RuntimeReader
from .._facts.runtime.toml_keys import Document, Key
from .._node import processes
from .._node.launch import KubeletCommand
from .._node.redaction import redacted
from .._node.root import Root
from .record import KUBELET, RUNTIME, Expected

_RESTART_SECONDS = 180
_PROPERTIES = ("LoadState", "ActiveState", "SubState", "MainPID", "KillMode", "NeedDaemonReload")
GATES = "featuregates"
_AS_ASKED = "cannot exit on lock file contention"
# With certificates named it writes none. The endpoint stops a release that would take the last two flags.
_DRY_RUN = (
    *("--v=5", "--logging-format=text", "--tls-cert-file=/dev/null", "--tls-private-key-file=/dev/null"),
    *("--container-runtime-endpoint=unix:///dev/null", "--exit-on-lock-contention", "--lock-file="),
)
_LOGGED = re.compile(r'"(?:Effective )?KubeletConfiguration" \w+=<\n((?:\t.*\n)+)')
_FIELD = re.compile(r'(?m)^\t(?:  "(\w+)"|(\w+)):')
_DIRECTORY_KEYS = {("cni", "bin_dir"), ("cni", "bin_dirs"), ("network", "plugin_dirs"), ("network", "plugin_dir")}
_KUBELET_SECONDS, _RUNTIME_SECONDS = 60, 30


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
            reported = kubelet_effective(self.root, process.executable, process.launch)
            gates = reported.gates if reported.fields else None
        if status and status.loaded:
            bin_dirs = status.loaded.bin_dirs
        elif status and serving and serving.kind.shows_running_config:
            command = [serving.program, "status", "--socket", status.socket, "config"]
            ran = commands.run(command, executable=serving.executable)
            bin_dirs = runtime_effective_in(ran.output).bin_dirs or None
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


class KubeletEffective(NamedTuple):
    fields: dict[str, str] | None
    """The settings, by name in lower case. They may hold secrets, and stay on the node. None where it logged none."""
    error: str | None = None

    @property
    def gates(self) -> dict[str, bool]:
        found = re.findall(r'(\w+)"?: (true|false)', (self.fields or {}).get(GATES, ""))
        return {name: state == "true" for name, state in found}


def kubelet_effective(root: Root, executable: str, launch: KubeletCommand) -> KubeletEffective:
    """The drop-ins are copied from `root`, which may show them as they are going to be.

    A kubelet's configz needs credentials that a worker does not have. But a kubelet logs the same once it has merged
    and validated its files and flags, and one flag makes it exit straight afterwards, before it touches a pod, a cgroup
    or a socket.
    """
    words = [f"--{name}={value}" if value or equals else f"--{name}" for name, value, _origin, equals in launch.flags]
    with tempfile.TemporaryDirectory(prefix="nodeready-") as scratch:
        if directory := launch.path("config-dir"):
            for number, path in enumerate(drop_ins(root, directory)):
                shutil.copyfile(root.real(path), os.path.join(scratch, f"{number:06}.conf"))
            words.append(f"--config-dir={scratch}")
        log = commands.run(["kubelet", *words, *_DRY_RUN], _KUBELET_SECONDS, executable, launch.directory).errors
    if _AS_ASKED in log:
        return KubeletEffective(fields_in(log))
    said = re.findall(r'(?m)^panic: (.*)|"command failed" err=(?:<\n)?(.*)', log)
    cause = "".join(said[0]) if said else log.strip().rpartition("\n")[2]
    # After "path:" it prints its whole configuration.
    return KubeletEffective(
        None, redacted(cause.partition(", path: &")[0].replace(scratch, directory or "").strip('"'))
    )


def fields_in(log: str) -> dict[str, str] | None:
    """A kubelet logs indented JSON, and from 1.37 YAML."""
    logged = _LOGGED.search(log)
    parts = _FIELD.split(logged[1])[1:] if logged else []
    return {(one or other).lower(): value for one, other, value in zip(parts[::3], parts[1::3], parts[2::3])} or None


class RuntimeEffective(NamedTuple):
    others: dict[Key, list[str]] | None
    """All settings but the plugins' directories. They may hold secrets, and stay on the node."""
    bin_dirs: list[str]
    error: str | None = None


def runtime_effective(root: Root, runtime: Candidate, scratch: str) -> RuntimeEffective:
    """The runtime reads copies, since `root` may be an image, or show the files as they are going to be."""
    shutil.rmtree(scratch, ignore_errors=True)
    os.mkdir(scratch)
    files = ConfigFiles(root, ())
    files.collect_runtime(*runtime.config_patterns)
    # An absent main file counts as an empty one, unless a flag names it.
    for path in {*files.runtime_files, str(runtime.config)}:
        os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
        with open(scratch + path, "wb") as copy:
            copy.write(_importing_from(scratch, root.read(path)) if root.exists(path) else b"")
    words = ["--config", f"{scratch}{runtime.config}"]
    if runtime.drop_in_dir:
        os.makedirs(scratch + runtime.drop_in_dir, exist_ok=True)
        words += ["--config-dir", scratch + runtime.drop_in_dir]
    ran = commands.run([runtime.program, *words, *runtime.kind.dump], _RUNTIME_SECONDS, runtime.executable, scratch)
    if not ran.is_ok:
        return RuntimeEffective(None, [], redacted(ran.errors.strip().rpartition("\n")[2].replace(scratch, "")))
    return runtime_effective_in(ran.output)


def _importing_from(scratch: str, content: bytes) -> bytes:
    try:
        document = Document(content.decode(errors="surrogateescape"))
    except ValueError:
        return content
    if not (imports := document.find(("imports",))):
        return content
    moved = [scratch + path if path.startswith("/") else path for path in document.strings(imports)]
    return document.with_value(imports.key, moved).encode(errors="surrogateescape")


def runtime_effective_in(dump: str) -> RuntimeEffective:
    try:
        document = Document(dump)
    except ValueError:
        return RuntimeEffective(None, [])
    others: dict[Key, list[str]] = {}
    bin_dirs = []
    for value in document.values:
        if value.key[-2:] in _DIRECTORY_KEYS:
            bin_dirs += [os.path.normpath(path) for path in document.strings(value) if path]
        elif value.key != ("imports",):  # 1.x lists them in a new order each time
            others.setdefault(value.key, []).append(dump[value.start : value.end])
    return RuntimeEffective(others if document.values else None, bin_dirs)
