"""Whether the kubelet and the runtime run, and what they say if they do not work."""

from __future__ import annotations

import contextlib
import http.client
import os
import re
import shutil
import socket
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ..._node import processes
from ..._node.redaction import redacted
from ..kubelet.launches import KubeletCommands
from ..runtime.survey import RuntimeReader
from . import commands, logs
from .commands import Gaps, Unreadable
from .logs import Unit

_PORT_CLOSED = "does not answer"
_HEALTHZ_SECONDS, _STARTING_SECONDS = 5, 15
_COMPLAINTS_SECONDS = 300
"""The kubelet gives a sandbox four minutes before it says that it failed."""
_BACK_OFF_SECONDS = 90
"""Within this time it logs again that a container does not start."""


@dataclass
class DaemonState:
    unit: Unit | None
    age: float | None
    """The seconds since its process started. None unless it has a process of its own."""
    is_frozen: bool = False
    log: str | None = None
    """The path of its file or the name of its unit, if it was read."""
    why: str | None = None
    """The line of that log that says why it does not work."""


@dataclass
class Kubelet(DaemonState):
    healthz: str | None = None
    """`ok`, or what went wrong; None where it is switched off."""
    complaints: list[logs.Complaint] = field(default_factory=list)
    is_port_closed: bool = False


def _is_frozen(process: str | None) -> bool:
    with contextlib.suppress(OSError), open(f"{process}/status") as status:
        return "\nState:\tT" in status.read()
    return False


def kubelet_unit(units: Mapping[str, Unit], distribution: str | None) -> Unit | None:
    """A node may keep the unit of an installer that it has left."""
    ranked = sorted(
        units.values(), key=lambda unit: (str(distribution) not in unit.name, unit.state in ("inactive", "masked"))
    )
    return next(iter(ranked), None)


def kubelet(launches: KubeletCommands, unit: Unit | None, waiting: Mapping[str, float], gaps: Gaps) -> Kubelet:
    process = launches.process
    directory, age = (process.directory, time.time() - process.started) if process else (None, None)
    found = Kubelet(unit, age, _is_frozen(directory))
    found.healthz = "did not answer in time" if found.is_frozen else healthz(launches)
    found.is_port_closed = found.healthz == _PORT_CLOSED
    # Bottlerocket lets a pod read the journal, but not ask systemd.
    in_cgroup = processes.service_of(directory) if directory else None
    service = unit.name if unit else next((name for name in launches.units if name == in_cgroup), None)
    files = launches.log_files(service)
    is_up = found.healthz == "ok" or (found.healthz is None and bool(process or (unit and unit.state == "active")))
    seconds = (_COMPLAINTS_SECONDS if waiting else _BACK_OFF_SECONDS) if is_up else None
    if log := logs.read(directory, service, files, seconds, gaps):
        found.log = log.place
        if is_up or process:
            since = max(time.time() - _COMPLAINTS_SECONDS, process.started if process else 0)
            found.complaints = logs.recent(log.lines, since, waiting)
        if not is_up and not found.is_frozen and (not unit or unit.state not in ("inactive", "masked")):
            # An earlier start's failure says nothing of a process that has lasted.
            since = process.started if process and (age or 0) > _STARTING_SECONDS else 0
            found.why = logs.why_down([line for line in log.lines if line.time >= since])
            # An installer that has failed may never have started the kubelet, whose file then tells of the past.
            if files and unit and unit.has_failed and (journal := logs.read(None, unit.name, ())):
                found.why = logs.why_down(sorted([*log.lines, *journal.lines])) or found.why
    return found


def setting(launches: KubeletCommands, name: str, default: str) -> str:
    found = launches.setting(name)
    return found.text if found else default


def ask_healthz(address: str, port: int, seconds: float) -> tuple[int, str]:
    """The status and the body of a daemon's answer."""
    with contextlib.closing(http.client.HTTPConnection(address, port, timeout=seconds)) as server:
        server.request("GET", "/healthz")
        reply = server.getresponse()
        return reply.status, reply.read(1 << 14).decode(errors="replace")


def healthz(launches: KubeletCommands) -> str | None:
    port, address = setting(launches, "healthzPort", "10248"), setting(launches, "healthzBindAddress", "127.0.0.1")
    if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 1 << 16:
        return None
    try:
        status, body = ask_healthz(address or "127.0.0.1", int(port), _HEALTHZ_SECONDS)
    except socket.timeout:
        return "did not answer in time"
    except http.client.BadStatusLine:
        return "does not speak HTTP"
    except (OSError, ValueError, http.client.HTTPException):
        return _PORT_CLOSED
    failing = re.findall(r"(?m)^\[-\]([\w-]+)", body)
    return "ok" if status == 200 else f"fails its check {', '.join(failing) or 'as a whole'}"


def runtime(look: RuntimeReader, units: Mapping[str, Unit], shared: Unit | None) -> DaemonState:
    """`shared` is the kubelet's unit."""
    serving, started = look.serving, look.started
    if not serving:
        return DaemonState(None, None)
    age = None if started is None else time.time() - started
    found = DaemonState(units.get(serving.unit) if serving.unit else shared, age, _is_frozen(serving.process))
    if look.socket:
        return found
    files = list(serving.logs)
    files += [] if found.unit else [f"/var/log/{serving.program}.log"]
    if log := logs.read(serving.process, found.unit.name if found.unit else None, files):
        has_failed = not serving.process and (not found.unit or found.unit.has_failed)
        found.log = log.place
        found.why = logs.why_down(log.lines) if has_failed else None
        found.why = logs.why_without_cri(log.lines) if serving.process else found.why
    return found


def unusable_programs(process: str | None, names: Collection[str]) -> dict[str, str]:
    """What is wrong with each of the programs that the runtime starts for a pod."""
    if not process:
        raise Unreadable("the runtime's process was not found", "other")
    search_path, own_directory = processes.search_path_of(process), os.path.dirname(os.readlink(f"{process}/exe"))
    faults = {}
    for name in names:
        is_shim = "shim" in name
        has_version = not is_shim and os.path.basename(name) != "pinns"
        path = shutil.which(name, path=f"{search_path}:{own_directory}" if is_shim else search_path)
        if not path:
            faults[name] = "is absent or not executable" if "/" in name else f"is not a program in {search_path}"
        elif has_version and not (ran := commands.run([path, "--version"])).is_ok:
            if ran.is_late:
                raise Unreadable(ran.errors, "timeout")
            said = redacted(ran.errors.strip().partition("\n")[0])
            faults[name] = f"fails when {path} is asked for its version: {said}".removesuffix(": ")
    return faults
