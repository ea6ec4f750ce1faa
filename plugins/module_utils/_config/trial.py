"""Put a change on trial: write it, restart the daemons, and keep it only if the node still works.

The record has the trial before any file changes, and until the node is known to work. So whichever step is the last to
happen, the next run can conclude it.
"""

from __future__ import annotations

import contextlib
import copy
import io
import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from .._node import files
from .._node.files import state_of, with_permissions_of
from .._node.journal import Entry, Runs, RunStamp, Step
from .._node.redaction import redacted
from .._node.root import explain
from .._node.transaction import Transaction, UnfinishedChange
from . import edits, pods
from .daemons import Daemons, title
from .edits import missing_directories
from .record import DAEMONS, KUBELET, RUNTIME, Due, Expected, Record, Trial
from .survey import with_pending

START_SECONDS = 120
STAY_SECONDS = 10
"""A kubelet answers its healthz before its managers start, and any of them may end it."""
PODS_SECONDS = 10
"""The time for the cluster to learn that a pod has ended by itself."""
PAUSE_SECONDS = 0.5


class CheckFailed(Exception):
    """The error's text is a clause that says what does not work."""


@dataclass
class TrialResult:
    failure: str | None = None
    """Why the change did not stay."""
    is_undone: bool = False
    put_back: list[str] = field(default_factory=list)
    still_wrong: str | None = None
    """What does not work with the old files either."""
    restarted: list[str] = field(default_factory=list)
    """The units, in order."""
    unread: list[str] = field(default_factory=list)
    """The daemons whose setting could not be read back."""
    has_unlisted_pods: bool = False
    """The runtime did not list its pods, so a restart may have disturbed some unseen."""


class RestartCheck:
    """Restarts daemons, checks that the node works afterwards, and notes in `result` what it did."""

    def __init__(self, daemons: Daemons, were_up: Collection[str], result: TrialResult) -> None:
        self._daemons, self.were_up, self.result = daemons, were_up, result
        socket = self._daemons.now().socket
        found = pods.running(socket)
        self._pods, self.has_unlisted_pods = found or {}, bool(socket and found is None)

    def restart(self, name: str, unit: str) -> None:
        self.result.restarted.append(unit)
        if complaint := self._daemons.restart(unit):
            said = self._daemons.last_error(unit) or complaint
            raise CheckFailed(f"{unit.removesuffix('.service')} did not start: {said}")
        self._await(name, is_new=True)

    def stay_up(self) -> None:
        processes = {name: self._await(name, is_new=False) for name in DAEMONS if name in self.were_up}
        until = time.monotonic() + STAY_SECONDS
        while time.monotonic() < until:
            time.sleep(PAUSE_SECONDS)
            daemons = self._daemons.now()
            for name, process in processes.items():
                if daemons[name].process != process:
                    raise self._failure(daemons, name, "did not stay up")
        for name in processes:
            self._await(name, is_new=True)

    def _await(self, name: str, is_new: bool) -> str | None:
        """Gives the process. A daemon that we have not just started may exit for want of the other, and come back."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            daemons = self._daemons.now()
            daemon = daemons[name]
            if daemon.fault is None:
                return daemon.process
            if time.monotonic() > deadline or (is_new and (daemon.has_exited or not daemon.unit)):
                raise self._failure(daemons, name, daemon.fault)
            time.sleep(PAUSE_SECONDS)

    def _failure(self, daemons: Daemons, name: str, fault: str) -> CheckFailed:
        daemon = daemons[name]
        said = daemon.unit and daemons.last_error(daemon.unit)
        return CheckFailed(f"{title(name, daemon)} {fault}{f': {said}' if said else ''}")

    def works_as_expected(self, trial: Trial) -> None:
        self.stay_up()
        names, expected, found = trial["processes"], trial["expected"], self._daemons.now().read_back()
        for name, what, has, wanted in (
            (KUBELET, "the kubelet has the gates", found["gates"], expected["gates"]),
            (RUNTIME, "the runtime reads plugins from", found["bin_dirs"], expected["bin_dirs"]),
        ):
            if name in names and (has is None or wanted is None):
                self.result.unread.append(name)
            elif name in names and has != wanted:
                raise CheckFailed(f"{what} {has}, and not {wanted}")

    def pods_run(self) -> None:
        deadline = time.monotonic() + PODS_SECONDS
        while self._pods and (lost := pods.lost(self._daemons.now(), self._pods)):
            if time.monotonic() > deadline:
                more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
                raise CheckFailed(f"these pods stopped or were restarted: {', '.join(lost[:3])}{more}")
            time.sleep(4 * PAUSE_SECONDS)


class TrialRunner:
    def __init__(self, change: Transaction[Record], daemons: Daemons, may_restart: bool) -> None:
        self._change = change
        self._record = change.journal
        self._root = change.journal.root
        self._daemons = daemons
        self._may_restart = may_restart
        self.result = TrialResult()

    def run(
        self, changes: dict[str, edits.Edited], restart: Collection[str], expected: Expected, run: RunStamp | None
    ) -> None:
        """Write the changes, restart, and keep or undo them. Without a `run` it is a rollback."""
        record, daemons = self._record, self._daemons.now()
        seen = {name: with_pending(record, daemons, name) for name in DAEMONS}
        written = {path: each for path, each in changes.items() if each.is_change}
        steps = {
            path: Step(before=c.before, after=c.after, entry=record.files.get(path)) for path, c in written.items()
        }
        for name, daemon in seen.items():
            own = {path: steps[path] for path, each in written.items() if each.edit.daemon == name}
            self._note_due(name, daemon.process, daemon.pending, own)
            # The way back leads to what the daemon is known to work with.
            steps.update(record.due[name]["steps"] if name in restart and name in record.due else {})
        record.trial = trial = Trial(
            is_rollback=run is None,
            has_failed=False,
            steps=steps,
            undo=copy.deepcopy(record.undo),
            runs=copy.deepcopy(vars(record.runs)),
            processes={name: str(seen[name].process) for name in restart},
            were_up=[name for name in DAEMONS if seen[name].fault is None],
            expected=expected,
        )
        check = RestartCheck(self._daemons, trial["were_up"], self.result)
        entries = copy.deepcopy(record.files)
        try:
            self._write(changes, run)
        except UnfinishedChange:
            raise
        except Exception:
            # On a full disk this may fail too, and then the next run does it.
            with contextlib.suppress(OSError):
                self._abandon(trial, entries, written)
            raise
        try:
            if restart:
                for name in sorted(restart, key=DAEMONS.index):
                    check.restart(name, str(seen[name].unit))
                check.works_as_expected(trial)
                check.pods_run()
                self.result.has_unlisted_pods = check.has_unlisted_pods
        except Exception as failure:  # a change that could not be checked must not stay either
            self.result.failure = redacted(str(failure))
        self._end(trial)

    def conclude(self, must_undo: bool) -> None:
        """End a trial that was cut short. It restarts nothing to go forward, since the usual checks must come first."""
        trial = self._record.trial
        if trial is None:
            return
        self._change.begin()
        daemons = self._daemons.now()
        is_written = all(self._record.holds(path, step["after"]) for path, step in trial["steps"].items())
        is_restarted = all(daemons[name].process != process for name, process in trial["processes"].items())
        if must_undo or trial["has_failed"] or not (is_written and is_restarted):
            self._go_back(trial)
            return
        try:
            running = [name for name in trial["were_up"] if daemons[name].unit]
            if trial["processes"]:
                RestartCheck(self._daemons, running, self.result).works_as_expected(trial)
        except CheckFailed as failure:
            self.result.failure = str(failure)
        self._end(trial)

    def _note_due(self, name: str, process: str | None, others: list[str], steps: dict[str, Step]) -> None:
        earlier = self._record.due.pop(name, None)
        started_with = earlier["steps"] if earlier and earlier["process"] == process else {}
        merged = {
            path: Step(before=step["before"], after=steps.get(path, step)["after"], entry=step["entry"])
            for path, step in {**steps, **started_with}.items()
        }
        if process and merged:
            self._record.due[name] = Due(process=process, steps=merged, others=others)

    def _write(self, changes: dict[str, edits.Edited], run: RunStamp | None) -> None:
        change, record = self._change, self._record
        written = {path: each for path, each in changes.items() if each.is_change}
        made = (each for path in written for each in missing_directories(self._root, path))
        record.directories = sorted({*record.directories, *made})
        if written and run:
            record.runs.note(run, record)
            record.undo = {}
        if not record.damage:  # which `begin` must first set aside
            change.save()
        with change.all_or_nothing():
            self._stage(changes)
            # As a change even in a rollback, so that the journal keeps what it displaces.
            steps = {path: Step(before=c.before, after=c.after, entry=c.entry) for path, c in written.items()}
            change.commit(steps, is_rollback=False)

    def _stage(self, changes: dict[str, edits.Edited]) -> None:
        change, record = self._change, self._record
        for path, each in changes.items():
            if not each.is_change:
                original = record.files.get(path, {}).get("displaced")
                record.set_entry(path, each.entry and {"displaced": original, **each.entry})
            elif each.edit.kind == "earlier" and each.after:
                change.stage_kept(path, each.after)
            elif each.new is not None and each.after:
                change.stage(path, io.BytesIO(each.new), each.after["mode"], (each.after["uid"], each.after["gid"]))

    def _abandon(self, trial: Trial, entries: dict[str, Entry], unwritten: dict[str, edits.Edited]) -> None:
        """End a trial whose files were put back. They stay in `due`, or their new times would look like an edit."""
        record = self._record
        record.files, record.pending = entries, None
        for due in record.due.values():
            for path in due["steps"].keys() & unwritten:
                due["steps"][path]["after"] = unwritten[path].before
        self._restore_undo(trial)
        self._close()

    def _end(self, trial: Trial) -> None:
        if failure := self.result.failure:
            try:
                self._go_back(trial)
            except OSError as error:
                cause = explain(error)
                message = f"After the restart, {failure.rstrip('.')}. We could not finish undoing the change: {cause}"
                raise UnfinishedChange(message, cause.fix) from error
            return
        if trial["is_rollback"]:
            self._restore_undo(trial)
        for name in trial["processes"]:
            self._record.due.pop(name, None)
        self._close()

    def _go_back(self, trial: Trial) -> None:
        change, record, result = self._change, self._record, self.result
        trial["has_failed"] = True
        # In reverse, so that a flag never names what is not there. A file that was edited since stays as it is.
        steps = {
            path: Step(before=state_of(self._root.place(path)), after=step["before"], entry=step["entry"])
            for path, step in reversed(trial["steps"].items())
            if record.holds(path, step["after"]) and not record.holds(path, step["before"])
        }
        for path, step in steps.items():
            step["after"] = with_permissions_of(step["before"], step["after"])
            if step["after"]:
                change.stage_kept(path, step["after"])
        change.commit(steps, is_rollback=True)
        change.save()
        result.is_undone, result.put_back = True, list(steps)
        self._restart_on_old_files(trial)
        self._restore_undo(trial)
        self._close()

    def _restore_undo(self, trial: Trial) -> None:
        """The change before the trial is the last one again, as far as its files are still in place."""
        record = self._record
        record.runs = Runs.of(trial["runs"])
        record.undo = {path: step for path, step in trial["undo"].items() if not record.holds(path, step["before"])}

    def _restart_on_old_files(self, trial: Trial) -> None:
        daemons = self._daemons.now()
        affected = {name: daemons[name] for name, old in trial["processes"].items() if daemons[name].process != old}
        units = {name: daemon.unit for name, daemon in affected.items() if daemon.unit and self._may_restart}
        if not self._may_restart and any(daemon.unit and daemon.process for daemon in affected.values()):
            self.result.still_wrong = "node_config_restart is false, so nothing was restarted on the old files"
        if not units:
            return
        check = RestartCheck(self._daemons, [name for name in trial["were_up"] if daemons[name].unit], self.result)
        # The kubelet gets its old files even if the runtime stays down.
        for name in sorted(units, key=DAEMONS.index):
            try:
                check.restart(name, units[name])
            except CheckFailed as failure:
                self.result.still_wrong = self.result.still_wrong or str(failure)
        try:
            if not self.result.still_wrong:
                check.stay_up()
                check.pods_run()
        except CheckFailed as failure:
            self.result.still_wrong = str(failure)

    def _close(self) -> None:
        """A kubelet does not start without the directory that its flag names."""
        record, launches = self._record, self._daemons.now().launches
        named = (launch.path("config-dir") for launch in (launches.upcoming, launches.current) if launch)
        in_use = {self._root.resolve(path) for path in named if path}
        self._change.sweep(record)
        for directory in sorted(set(record.directories) - in_use, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(self._root.real(directory))
                files.sync_directory(self._root.real(os.path.dirname(directory)))
        record.directories = list(filter(self._root.exists, record.directories))
        record.trial = None
        self._change.save()
