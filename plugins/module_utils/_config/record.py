"""The record of node_config: the journal of its files, the change that is on trial, and the restarts that are due."""

from __future__ import annotations

from typing import Any, TypedDict

from .._node.files import same_content, state_of
from .._node.journal import STATE_DIR, Entry, Journal, Runs, Step, digests_of
from .._node.root import Root

RECORD_PATH = f"{STATE_DIR}/config.json"
KEPT_DIR = f"{STATE_DIR}/config-kept"
RUNTIME, KUBELET = DAEMONS = ("runtime", "kubelet")
"""The daemons, in the order in which they are restarted."""

_NOTES = {
    "daemon": str,
    "gates": dict,
    "config_dir": str,
    "bin_dir": str,
    "lacked": list,
    "modules": list,
    "sysctls": list,
}


class Due(TypedDict):
    """A daemon runs on with files that we have replaced."""

    process: str
    steps: dict[str, Step]
    """`before` and `entry` are what it started with."""
    others: list[str]
    """Other people's edits that it had not read either, which our own would otherwise hide."""


class Expected(TypedDict):
    """What must read back; None where it cannot be known."""

    gates: dict[str, bool] | None
    bin_dirs: list[str] | None


class Trial(TypedDict):
    """A change that is not yet known to be good, with all that it takes to go back."""

    is_rollback: bool
    has_failed: bool
    steps: dict[str, Step]
    """`before` and `entry` are what to go back to."""
    undo: dict[str, Step]
    runs: dict[str, Any]
    """The journal's `undo` and runs before the trial."""
    processes: dict[str, str]
    """By each daemon that is to be restarted, the process that it had."""
    were_up: list[str]
    expected: Expected


class Record(Journal):
    keeps_labels = True

    def __init__(self, root: Root) -> None:
        super().__init__(root, RECORD_PATH, KEPT_DIR)
        self.trial: Trial | None = self.stored.get("trial")
        self.due: dict[str, Due] = self.stored.get("due", {})
        self.directories: list[str] = self.stored.get("directories", [])
        """The directories that we made."""
        # A trial that was cut short is concluded before any other change, so none continues it.
        self.interrupted = False
        self._note_originals()

    def settle(self, done: list[str]) -> None:
        super().settle(done)
        self._note_originals()

    def _note_originals(self) -> None:
        """The next change replaces `undo`, so each entry names the last file in its place that was not ours."""
        for path, step in self.undo.items():
            if path in self.files and "displaced" not in self.files[path]:
                was_ours = step["entry"] and same_content(step["before"], step["entry"])
                original = (step["entry"] or {}).get("displaced") if was_ours else step["before"]
                self.files[path] = {**self.files[path], "displaced": original}

    def holds(self, path: str, state: dict[str, Any] | None) -> bool:
        return same_content(state_of(self.root.place(path)), state)

    def due_for(self, daemon: str, process: str | None) -> Due | None:
        """The restart that is due. None once the daemon has been restarted, or has its own files back."""
        due = self.due.get(daemon)
        is_due = due and due["process"] == process
        return due if due and is_due and not all(self.holds(p, s["before"]) for p, s in due["steps"].items()) else None

    def as_json(self) -> dict[str, Any]:
        return dict(super().as_json(), trial=self.trial, due=self.due, directories=self.directories)

    def kept_digests(self) -> set[str]:
        steps = _further_steps({"trial": self.trial, "due": self.due})
        states = (state for step in steps for state in (step["before"], (step["entry"] or {}).get("displaced")))
        return super().kept_digests() | digests_of(states)

    def is_valid(self, stored: dict[str, Any]) -> bool:
        steps, trial = _further_steps(stored), stored["trial"]
        return (
            super().is_valid(stored)
            and all(map(self.is_step, steps))
            and all(set(due) == set(Due.__annotations__) for due in stored["due"].values())
            and (trial is None or (set(trial) == set(Trial.__annotations__) and Runs.of(trial["runs"]).is_valid))
            and all(path.startswith("/") for path in stored["directories"])
        )

    def is_entry(self, entry: Entry) -> bool:
        notes = (isinstance(entry[key], kind) for key, kind in _NOTES.items() if key in entry)
        return super().is_entry(entry) and all(notes) and entry.get("daemon", KUBELET) in DAEMONS

    def is_state(self, state: dict[str, Any]) -> bool:
        """We write behind a link, and never in its place."""
        return "link" not in state and super().is_state(state)


def _further_steps(stored: dict[str, Any]) -> list[Step]:
    trial = stored["trial"]
    groups = [due["steps"] for due in stored["due"].values()] + ([trial["steps"], trial["undo"]] if trial else [])
    return [step for group in groups for step in group.values()]
