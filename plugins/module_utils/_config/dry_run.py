"""Try a change out beside the real files, and have the kubelet and the runtime themselves say what it does."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from .._facts import survey
from .._node.files import same_content, stamp_of
from .._node.redaction import redacted
from .._node.root import Root
from . import edits
from .daemons import GATES, Daemons, KubeletEffective, kubelet_effective, runtime_effective
from .edits import Overlay
from .record import DAEMONS, KUBELET, Expected, Record


class Request(TypedDict):
    survey: survey.Request
    edits: list[dict[str, Any]]
    due: list[str]
    """The daemons to judge even if no edit concerns them."""


@dataclass
class Comparison:
    """How a daemon's own program reads the files before and after the change."""

    is_made: bool = False
    error: str | None = None
    """The program's error for the new files, if it accepts the old ones."""
    differing: list[str] = field(default_factory=list)
    """The names of the settings that differ, besides the one that is meant to."""


@dataclass
class DryRun:
    after: survey.Survey
    lines: dict[str, list[list[str]]]
    """By the path of each edit that changes its file, the lines that go and those that come."""
    stamps: dict[str, list[int] | None]
    outdated: list[str]
    """The daemons that would run with other files than those on disk."""
    comparisons: dict[str, Comparison]
    expected: Expected
    not_executable: list[str]
    """The files in the plugins' directories that the runtime could not run."""


def dry_run(request: Request) -> DryRun:
    root = Root(request["survey"]["root"])
    record, daemons = Record(root), Daemons(root, request["survey"]["installers"])
    stamps = {each["path"]: stamp_of(root.place(root.resolve(each["path"]))) for each in request["edits"]}
    changes = {path: each for path, each in edits.edited(record, request["edits"]).items() if each.is_change}
    concerned = [name for name in DAEMONS if name in (*request["due"], *(c.edit.daemon for c in changes.values()))]
    expected = Expected(gates=None, bin_dirs=None)
    with tempfile.TemporaryDirectory(prefix="nodeready-") as scratch:
        after = Overlay(root, {path: each.new for path, each in changes.items()}, f"{scratch}/overlay")
        comparisons = {
            name: _kubelet(daemons, after, expected) if name == KUBELET else _runtime(daemons, after, scratch, expected)
            for name in concerned
        }
        seen = survey.survey_of(after, request["survey"])
    listed = seen.health.plugins if seen.health else {}
    plugins = (f"{directory}/{name}" for directory, names in listed.items() for name in names)
    return DryRun(
        seen,
        {each.edit.path: edits.changed_lines(path, each) for path, each in changes.items()},
        stamps,
        [name for name in concerned if _is_outdated(record, name, daemons[name].process, changes)],
        comparisons,
        expected,
        [path for path in plugins if not os.access(root.real(path), os.X_OK)],
    )


def _is_outdated(record: Record, name: str, process: str | None, changes: Mapping[str, edits.Edited]) -> bool:
    due = record.due_for(name, process)
    started_with = {path: each.before for path, each in changes.items() if each.edit.daemon == name}
    started_with.update({path: step["before"] for path, step in due["steps"].items()} if due else {})
    return process is not None and not all(
        same_content(changes[path].after, state) if path in changes else record.holds(path, state)
        for path, state in started_with.items()
    )


def _kubelet_effective(daemons: Daemons) -> KubeletEffective:
    """An image's kubelet would read the files of the machine that builds it. k3s has no such program."""
    root, launches = daemons.root, daemons.launches
    process, upcoming = launches.process, launches.upcoming
    if root.is_live and not launches.layout.embeds_kubelet and upcoming and upcoming.program:
        return kubelet_effective(root, upcoming.program, upcoming)
    if root.is_live and process and process.executable:
        return kubelet_effective(root, process.executable, process.launch)
    return KubeletEffective(None)


def _kubelet(daemons: Daemons, after: Root, expected: Expected) -> Comparison:
    old, new = _kubelet_effective(daemons), _kubelet_effective(Daemons(after, daemons.installers))
    expected["gates"] = new.gates if new.fields else None
    if not (old.fields and new.fields):
        return Comparison(error=None if old.error else new.error)
    return Comparison(True, None, [name for name in _differing(old.fields, new.fields) if name != GATES])


def _runtime(daemons: Daemons, after: Root, scratch: str, expected: Expected) -> Comparison:
    runtime = daemons.runtime.serving
    if not (runtime and runtime.executable) or (runtime.kind.examines_machine and not after.is_live):
        return Comparison()
    old, new = (runtime_effective(root, runtime, f"{scratch}/copies") for root in (daemons.root, after))
    expected["bin_dirs"] = new.bin_dirs or None
    if old.others is None or new.others is None:
        return Comparison(error=None if old.error else new.error)
    return Comparison(True, None, [redacted(".".join(key)) for key in _differing(old.others, new.others)])


def _differing(old: Mapping[Any, object], new: Mapping[Any, object]) -> list[Any]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]
