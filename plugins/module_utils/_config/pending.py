"""Other people's edits that a daemon has not read, and that a restart of ours would apply."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import time
from collections.abc import Iterator

from .._kubelet import rancher
from .._kubelet.description import drop_ins
from .._node import processes, systemd
from .._node.launch import Word, parse_flags
from .._node.root import shown
from .._runtime.config_files import ConfigFiles
from .daemons import Daemon, Daemons
from .record import KUBELET, Due, Record

# k3s and RKE2 write these as they start.
_GENERATED = ("*/00-*-defaults.conf", "*/10-cli-config.conf", "*/20-cli-config-dir/*")
_PROGRAMS = ("kubelet", "containerd", "crio")


def pending_edits(record: Record, daemons: Daemons, name: str, daemon: Daemon) -> list[str]:
    """Each is a phrase for a list."""
    due = record.due.get(name)
    due = due if due and due["process"] == daemon.process else None
    found = list(due["others"]) if due else []
    # The process may end while we look at it.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - processes.start_ticks(f"/proc/{daemon.pid}") / _ticks()
        started = time.time() - age + 2 / _ticks()
        files, directories = _kubelet_files(daemons) if name == KUBELET else _runtime_files(daemons)
        found += _edited_files(record, due, files, directories, started)
        found += _edited_unit(record, daemon, due, started)
    return list(dict.fromkeys(map(shown, found)))


def _ticks() -> int:
    return os.sysconf("SC_CLK_TCK")


def _kubelet_files(daemons: Daemons) -> tuple[list[str], list[str]]:
    root, installer, launch = daemons.root, daemons.launches.installer, daemons.launches.upcoming
    directory = launch and launch.path("config-dir")
    files = [*filter(None, [launch and launch.path("config")]), *(drop_ins(root, directory) if directory else ())]
    if not (launch and directory and installer in rancher.UNITS):
        return files, [directory] if directory else []
    files = [path for path in files if not any(fnmatch.fnmatch(path, pattern) for pattern in _GENERATED)]
    own = [f"/etc/rancher/{installer}/{name}" for name in ("config.yaml", "config.yaml.d/*", "registries.yaml")]
    own += [f"{os.path.dirname(directory)}/containerd/*.tmpl"]
    own += [pattern for _copy, source in launch.copies for pattern in (source, f"{source}/*")]
    return [*files, *(path for pattern in own for path in root.glob(pattern))], [f"{own[0]}.d"]


def _runtime_files(daemons: Daemons) -> tuple[list[str], list[str]]:
    files, serving = ConfigFiles(daemons.root, ()), daemons.runtime.serving
    for pattern in serving.config_patterns if serving else ():
        files.collect_runtime(pattern)
    directories = (os.path.dirname(pattern) for pattern in files.runtime_patterns if "*" in os.path.basename(pattern))
    return files.runtime_files, [directory for directory in directories if "*" not in directory]


def _changed(record: Record, path: str) -> float:
    """Not by mtime, which a copy or a move may keep. A link counts as well as its target."""
    names = record.root.real(path), os.path.join(record.root.real(os.path.dirname(path)), os.path.basename(path))
    return max((os.lstat(name).st_ctime for name in names if os.path.lexists(name)), default=0)


def _edited_files(
    record: Record, due: Due | None, files: list[str], directories: list[str], started: float
) -> list[str]:
    steps = due["steps"] if due else {}
    ours = {path for path, step in steps.items() if any(record.holds(path, step[key]) for key in ("before", "after"))}
    edited = [path for path in files if _changed(record, path) > started and record.root.resolve(path) not in ours]
    # Only a directory shows that a file is gone. Our own writing changes it too.
    since = max(started, _changed(record, record.path)) if due else started
    emptied = (each for each in directories if _changed(record, each) > since)
    emptied = (each for each in emptied if not any(path.startswith(f"{each}/") for path in edited))
    return [*(f"an edit of {path}" for path in edited), *(f"a file that left {each}" for each in emptied)]


def _edited_unit(record: Record, daemon: Daemon, due: Due | None, started: float) -> Iterator[str]:
    process = f"/proc/{daemon.pid}"
    if os.readlink(f"{process}/exe").endswith(" (deleted)"):
        yield f"a new {os.readlink(f'{process}/exe').removesuffix(' (deleted)')}"
    if daemon.needs_reload:
        yield f"an edit of {daemon.unit} that systemd has not loaded"
    service = systemd.service(record.root, daemon.unit) if daemon.unit else None
    if service is None:
        return
    program, *arguments = service.command
    if os.path.basename(program.text) in _PROGRAMS:
        if os.path.isfile(program.text) and not os.path.samefile(program.text, f"{process}/exe"):
            yield f"a new {program.text}"
        running = [Word(text, "") for text in _listed(f"{process}/cmdline")[1:]]
        yield from _edited_flags(running, arguments, ignored="config-dir" if due else None)
    has = dict(entry.partition("=")[::2] for entry in _listed(f"{process}/environ"))
    in_command = service.settings["ExecStart"][-1].text
    for name, (value, origin) in service.environment.items():
        if name not in in_command and has.get(name) != value and _changed(record, origin) > started:
            yield f"a new {name} in {origin}"


def _edited_flags(running: list[Word], upcoming: list[Word], ignored: str | None) -> Iterator[str]:
    now, then = list(parse_flags(running)), list(parse_flags(upcoming))
    for name in dict.fromkeys(flag.name for flag in (*then, *now) if flag.name != ignored):
        old, new = ([flag.value for flag in flags if flag.name == name] for flags in (now, then))
        # We do not expand systemd's specifiers, such as %H.
        if old != new and not (old and any("%" in value for value in new)):
            origin = next((f" in {flag.origin}" for flag in reversed(then) if flag.name == name), None)
            yield f"a new --{name}{origin}" if origin else f"the removal of --{name}"


def _listed(path: str) -> list[str]:
    with open(path, "rb") as file:
        return file.read().decode(errors="replace").removesuffix("\0").split("\0")
