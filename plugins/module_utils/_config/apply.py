"""The module's entry. A change is carried out in a process that outlives the connection."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict

from .._facts.host import commands, kernel
from .._node.files import stamp_of
from .._node.journal import RunStamp
from .._node.root import NodeError, Root
from .._node.transaction import transaction
from . import dry_run, edits, pods, survey
from .daemons import Daemons
from .record import Expected, Record
from .trial import TrialResult, TrialRunner

_TOP_CGROUPS = ("/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd")
_MODPROBE_SECONDS = 60


class Target(TypedDict):
    """What every request says of the node."""

    root: str
    installers: list[dict[str, Any]]


class Request(Target):
    edits: list[dict[str, Any]]
    stamps: dict[str, list[int] | None]
    """The stamps of the files, as the dry run saw them."""
    modules: list[str]
    sysctls: list[str]
    """The modules to load, and the sysctls to turn on, in the running kernel."""
    restart: list[str]
    expected: Expected
    run: RunStamp | None
    """None for a rollback."""


class Conclusion(Target):
    must_undo: bool
    may_restart: bool


@dataclass
class Applied:
    is_stale: bool = False
    """Something changed the files since the dry run, so nothing was done."""
    result: TrialResult = field(default_factory=TrialResult)
    kernel_faults: dict[str, str] = field(default_factory=dict)
    """The cause, by each module or sysctl that the kernel did not take."""


def apply(request: Request) -> Applied:
    return _detached(request["root"], lambda: _apply(request)) if request["restart"] else _apply(request)


def conclude(request: Conclusion) -> Applied:
    def work() -> Applied:
        with transaction(Root(request["root"]), Record, ()) as change:
            change.include(change.journal.trial["steps"] if change.journal.trial else ())
            runner = TrialRunner(change, _daemons(request), request["may_restart"])
            runner.conclude(request["must_undo"])
        return Applied(result=runner.result)

    return _detached(request["root"], work)


def _apply(request: Request) -> Applied:
    root = Root(request["root"])
    if not (request["edits"] or request["restart"] or request["run"] is None):
        return Applied(kernel_faults=_change_kernel(root, request))
    with transaction(root, Record, ()) as change:
        stamps = {path: stamp_of(root.place(root.resolve(path))) for path in request["stamps"]}
        if stamps != request["stamps"] or change.journal.trial:
            return Applied(is_stale=True)
        changes = edits.edited(change.journal, request["edits"])
        change.include([*changes, *(path for due in change.journal.due.values() for path in due["steps"])])
        runner = TrialRunner(change, _daemons(request), may_restart=True)
        runner.run(changes, request["restart"], request["expected"], request["run"])
    # Last, since this is never undone.
    return Applied(False, runner.result, {} if runner.result.failure else _change_kernel(root, request))


def _daemons(request: Target) -> Daemons:
    return Daemons(Root(request["root"]), request["installers"])


def _change_kernel(root: Root, request: Request) -> dict[str, str]:
    faults = {}
    for module in request["modules"] if root.is_live else ():
        ran = commands.run(["modprobe", "--", module], _MODPROBE_SECONDS)
        if not ran.is_ok or kernel.survey(root, [module], ()).modules[module] == "loadable":
            faults[module] = ran.errors.strip().rpartition("\n")[2] or "modprobe ended well, and loaded nothing"
    for sysctl in request["sysctls"] if root.is_live else ():
        try:
            if kernel.kernel_text(root, f"/proc/sys/{sysctl}") != "1":
                with open(f"/proc/sys/{sysctl}", "r+") as setting:
                    setting.write("1\n")
        except OSError as error:
            faults[sysctl] = f"/proc/sys/{sysctl}: {error.strerror}"
    return faults


def _detached(root: str, work: Callable[[], Applied]) -> Applied:
    """A restart may cut the connection, and the undoing must happen all the same."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            _leave_the_session()
            if Root(root).is_live:
                _leave_the_cgroup()
            result: Applied | Exception
            try:
                result = work()
            except Exception as error:
                result = error
            with open(writing, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    if not reply:
        raise NodeError("The change was killed on the node before it ended", "Run again, to finish or undo it.")
    found: Applied | Exception = pickle.loads(reply)
    if isinstance(found, Exception):
        raise found
    return found


def _leave_the_session() -> None:
    os.setsid()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.chdir("/")
    with open(os.devnull, "r+b") as null:
        for stream in (0, 1, 2):
            os.dup2(null.fileno(), stream)


def _leave_the_cgroup() -> None:
    """systemd may kill all that a login or sshd has started, once that ends."""
    for group in _TOP_CGROUPS:
        with contextlib.suppress(OSError), open(f"{group}/cgroup.procs", "r+") as members:
            members.write("0\n")


_HANDLERS: dict[str, Callable[[Any], Any]] = {
    "survey": survey.gather,
    "dry_run": dry_run.dry_run,
    "pods": lambda request: pods.field_use(_daemons(request), request["fields"]),
    "apply": apply,
    "conclude": conclude,
}


def handle(request: dict[str, Any]) -> Any:
    return _HANDLERS[request["action"]](request)
