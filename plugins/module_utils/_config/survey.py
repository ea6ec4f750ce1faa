"""All that node_config must know of a node before it plans. Changes nothing."""

from __future__ import annotations

import contextlib
import fcntl
import fnmatch
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypedDict

from .._cni.record import Record as PluginRecord
from .._facts import survey
from .._facts.host import kernel
from .._facts.host.commands import Gaps, Part
from .._facts.host.kernel import BootSetting
from .._facts.kubelet.description import drop_ins, sources
from .._facts.runtime.config_files import ConfigFiles
from .._node import processes, systemd
from .._node.files import State, state_of
from .._node.journal import Entry, NewerFormat, Runs, Step, locked
from .._node.launch import Word, parse_flags
from .._node.processes import Change
from .._node.root import Root, shown
from .daemons import Daemons, RestartableDaemon
from .edits import DROP_IN_NAME, EXTRA_ARGS
from .record import DAEMONS, KUBELET, RECORD_PATH, Due, Record

_ENVIRONMENT_FILES = ("/etc/default/kubelet", "/etc/sysconfig/kubelet")
_DROP_IN_DIRS = ("/etc/kubernetes/kubelet.conf.d", "/etc/kubernetes/nodeready.conf.d")
_PROGRAMS = ("kubelet", "containerd", "crio")


class Request(TypedDict):
    survey: survey.Request
    paths: list[str]
    """Further paths whose links are to be resolved."""
    needs_record: bool
    """Whether to skip the survey of a node that has no record."""


@dataclass
class ExtraArgs:
    """Where a flag can be added for kubeadm's unit."""

    file: str | None
    holder: str | None
    """Where the operator must add the flag, if there is no such file."""


@dataclass
class RecordFacts:
    files: dict[str, Entry] = field(default_factory=dict)
    undo: dict[str, Step] = field(default_factory=dict)
    runs: Runs = field(default_factory=Runs)
    states: dict[str, State | None] = field(default_factory=dict)
    """The present states of the files that the record names."""
    due: dict[str, dict[str, Step]] = field(default_factory=dict)
    interrupted: str | None = None
    """`change` or `rollback`."""
    damage: str | None = None
    newer_format: int | None = None


@dataclass
class ConfigSurvey:
    record: RecordFacts
    survey: survey.Survey | None = None
    daemons: dict[str, RestartableDaemon] = field(default_factory=dict)
    extra_args: ExtraArgs | None = None
    boot_settings: list[BootSetting] = field(default_factory=list)
    barred_modules: dict[str, str] = field(default_factory=dict)
    resolved: dict[str, str] = field(default_factory=dict)
    plugin_runs: Runs | None = None
    """The runs of the last change to the plugins, if that can be undone."""
    drop_in_dir: str = _DROP_IN_DIRS[0]
    gaps: dict[Part, str] = field(default_factory=dict)
    """Why the files that set sysctls or bar modules at boot were not all read."""


def gather(request: Request) -> ConfigSurvey:
    root = Root(request["survey"]["root"])
    # It waits here for a change that goes on after its connection was cut.
    with locked(root, fcntl.LOCK_SH):
        if request["needs_record"] and not root.exists(RECORD_PATH):
            return ConfigSurvey(RecordFacts())
        try:
            record = Record(root)
        except NewerFormat as newer:
            return ConfigSurvey(RecordFacts(newer_format=newer.args[0]))
        seen, daemons = survey.survey_of(root, request["survey"]), Daemons(root, request["survey"]["installers"])
        found = {name: with_pending(record, daemons, name) for name in DAEMONS}
        directories = seen.health.plugins if seen.health else ()
        drop_in_dir, gaps = _drop_in_dir(daemons), Gaps()
        return ConfigSurvey(
            _facts(record, found),
            seen,
            found,
            _extra_args(root),
            list(kernel.boot_settings(root, gaps)),
            kernel.barred_modules(root, gaps),
            {path: root.resolve(path) for path in (*request["paths"], *directories, f"{drop_in_dir}/{DROP_IN_NAME}")},
            _plugin_runs(root),
            drop_in_dir,
            gaps.found,
        )


def with_pending(record: Record, daemons: Daemons, name: str) -> RestartableDaemon:
    daemon = daemons[name]
    found = pending_edits(record, daemons, name, daemon) if daemon.process else {}
    pending, maybe_pending = ([each for each in found if found[each] == change] for change in ("edited", "touched"))
    return replace(daemon, pending=pending, maybe_pending=maybe_pending)


def _facts(record: Record, daemons: dict[str, RestartableDaemon]) -> RecordFacts:
    states = {path: state_of(record.root.place(path)) for path in (*record.files, *record.undo)}
    due = {name: found["steps"] for name in DAEMONS if (found := record.due_for(name, daemons[name].process))}
    interrupted = ("rollback" if record.trial["is_rollback"] else "change") if record.trial else None
    return RecordFacts(record.files, record.undo, record.runs, states, due, interrupted, record.damage)


def _plugin_runs(root: Root) -> Runs | None:
    with contextlib.suppress(NewerFormat):
        record = PluginRecord(root)
        return record.runs if record.undo else None
    return None


def _drop_in_dir(daemons: Daemons) -> str:
    """The kubelet's drop-in directory, or else one in which a new --config-dir would turn on nobody else's drop-ins."""
    launch = daemons.launches.upcoming or daemons.launches.current
    if named := launch.path("config-dir"):
        return shown(os.path.normpath(named))
    for directory in _DROP_IN_DIRS:
        if set(drop_ins(daemons.root, directory)) <= {f"{directory}/{DROP_IN_NAME}"}:
            return directory
    return _DROP_IN_DIRS[0]


def _extra_args(root: Root) -> ExtraArgs:
    service = systemd.service(root, "kubelet.service")
    if service is None:
        return ExtraArgs(next(filter(root.exists, _ENVIRONMENT_FILES), _ENVIRONMENT_FILES[0]), None)
    command = service.settings["ExecStart"][-1]
    named = [word.text.lstrip("-") for word in service.settings.get("EnvironmentFile", [])]
    files = [path for path in named if path.startswith("/etc/") and not set("*?%") & set(path)]
    now = service.environment.get(EXTRA_ARGS)
    if f"${EXTRA_ARGS}" not in command.text.split():
        return ExtraArgs(None, f"ExecStart of {command.origin}")
    if now and now.origin in files:
        return ExtraArgs(now.origin, None)
    # An environment file would hide the unit's own value.
    if (now and now.text.strip()) or not files:
        return ExtraArgs(None, f"{EXTRA_ARGS} of {(now or command).origin}")
    return ExtraArgs(next((path for path in files if path in _ENVIRONMENT_FILES), files[-1]), None)


def pending_edits(record: Record, daemons: Daemons, name: str, daemon: RestartableDaemon) -> dict[str, Change]:
    """The kind of each edit, by a phrase that describes it."""
    due = record.due.get(name)
    due = due if due and due["process"] == daemon.process else None
    found: dict[str, Change] = {}
    # The process may end while we read it.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        started = processes.started(record.root, f"/proc/{daemon.pid}")
        paths = _kubelet_sources(daemons) if name == KUBELET else _runtime_sources(daemons)
        found.update(edited_files(record, due, paths, started))
        found.update(dict.fromkeys(_edited_unit(record, daemon, due, started), "edited"))
    found.update(dict.fromkeys(due["others"] if due else (), "edited"))
    return {shown(phrase): change for phrase, change in found.items()}


def _kubelet_sources(daemons: Daemons) -> list[str]:
    root, layout, launch = daemons.root, daemons.launches.layout, daemons.launches.upcoming
    paths, directory = sources(root, launch) if launch else [], launch and launch.path("config-dir")
    if not (launch and directory and layout.embeds_kubelet):
        return paths
    paths = [path for path in paths if not any(fnmatch.fnmatch(path, pattern) for pattern in layout.generated)]
    own = [*layout.inputs, f"{os.path.dirname(directory)}/containerd/*.tmpl"]
    own += [pattern for _copy, source in launch.copies for pattern in (source, f"{source}/*")]
    return [*paths, *(path for pattern in own for path in root.glob(pattern))]


def _runtime_sources(daemons: Daemons) -> list[str]:
    files, serving = ConfigFiles(daemons.root, ()), daemons.runtime.serving
    if serving:
        files.collect_runtime(*serving.config_patterns)
    return files.runtime_sources


def edited_files(record: Record, due: Due | None, paths: list[str], started: float) -> dict[str, Change]:
    root, steps = record.root, due["steps"] if due else {}
    ours = {path for path, step in steps.items() if any(record.holds(path, step[key]) for key in ("before", "after"))}
    files = [path for path in paths if os.path.isfile(root.real(path))]
    found: dict[str, Change] = {}
    for path, change in processes.changes(root, files, started).items():
        resolved = root.resolve(path)
        # The record's digest shows that a touched file of ours still has its content.
        is_intact = change == "touched" and resolved in record.files and record.holds(resolved, record.files[resolved])
        if not (is_intact or resolved in ours):
            found[path] = change
    # Only a directory shows that a file is gone. Our own writing changes it too.
    since = max(started, os.stat(root.real(record.path)).st_ctime) if due else started
    others = (path for path in set(paths) - set(files) if not any(each.startswith(f"{path}/") for each in found))
    found.update(processes.changes(root, sorted(others), since))
    return {f"a change to {path}": change for path, change in found.items()}


def _edited_unit(record: Record, daemon: RestartableDaemon, due: Due | None, started: float) -> Iterator[str]:
    process = f"/proc/{daemon.pid}"
    if (executable := os.readlink(f"{process}/exe")).endswith(" (deleted)"):
        yield f"a new {executable.removesuffix(' (deleted)')}"
    if daemon.needs_reload:
        yield f"an edit of {daemon.unit} that systemd has not loaded"
    service = systemd.service(record.root, daemon.unit) if daemon.unit else None
    if service is None:
        return
    program, *arguments = service.command
    if os.path.basename(program.text) in _PROGRAMS:
        if os.path.isfile(program.text) and not os.path.samefile(program.text, f"{process}/exe"):
            yield f"a new {program.text}"
        running = [Word(text, "") for text in processes.read_list(f"{process}/cmdline")[1:]]
        yield from _edited_flags(running, arguments, ignored="config-dir" if due else None)
    has = processes.environment_of(process)
    in_command = service.settings["ExecStart"][-1].text
    for name, (value, origin) in service.environment.items():
        if name not in in_command and has.get(name) != value and processes.changes(record.root, [origin], started):
            yield f"a new {name} in {origin}"


def _edited_flags(running: list[Word], upcoming: list[Word], ignored: str | None) -> Iterator[str]:
    now, then = list(parse_flags(running)), list(parse_flags(upcoming))
    for name in dict.fromkeys(flag.name for flag in (*then, *now) if flag.name != ignored):
        old, new = ([flag.value for flag in flags if flag.name == name] for flags in (now, then))
        # We do not expand systemd's specifiers, such as %H.
        if old != new and not (old and any("%" in value for value in new)):
            origin = next((f" in {flag.origin}" for flag in reversed(then) if flag.name == name), None)
            yield f"a new --{name}{origin}" if origin else f"the removal of --{name}"
