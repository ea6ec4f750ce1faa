"""The install record: the journal of the plugins, and what else we remember of them."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, field
from typing import Any

from .._node.files import same_content, state_of
from .._node.journal import STATE_DIR, Entry, Journal, Runs, Step, is_digest, is_texts
from .._node.root import Root

RECORD_PATH = f"{STATE_DIR}/cni.json"
KEPT_DIR = f"{STATE_DIR}/kept"
FIRST_BOOT_PATH = f"{STATE_DIR}/first-boot.sha256"


@dataclass
class RecordFacts:
    """The part of the record that is sent to the controller."""

    files: dict[str, Entry]
    undo: dict[str, Step]
    rejected: dict[str, str]
    source: dict[str, Any] | None
    damage: str | None
    interrupted: bool
    runs: Runs = field(default_factory=Runs)


class Record(Journal):
    fix_for_lost = (
        "Install the earlier release instead, with cni_plugins_version or cni_plugins_source; or replace {path} by"
        " hand, and run again for the others."
    )

    def __init__(self, root: Root) -> None:
        super().__init__(root, RECORD_PATH, KEPT_DIR)
        rejected = self.by_present_path(self.stored.get("rejected", {}))
        self.rejected: dict[str, str] = {path: rejected[path] for path in rejected if path not in self.finished_late}
        self.source: dict[str, Any] | None = self.stored.get("source")
        self._first_boot: str | None = self.stored.get("first_boot")
        self._adopt_first_boot()

    def facts(self) -> RecordFacts:
        return RecordFacts(self.files, self.undo, self.rejected, self.source, self.damage, self.interrupted, self.runs)

    def as_json(self) -> dict[str, Any]:
        return dict(super().as_json(), rejected=self.rejected, source=self.source, first_boot=self._first_boot)

    def is_valid(self, stored: dict[str, Any]) -> bool:
        return (
            super().is_valid(stored)
            and all(path.startswith("/") and is_digest(sha256) for path, sha256 in stored.get("rejected", {}).items())
            and (stored["source"] is None or _is_source(stored["source"]))
        )

    def is_entry(self, entry: Entry) -> bool:
        origin = [entry.get("source") or "", entry.get("release") or "", entry.get("about") or ""]
        return super().is_entry(entry) and is_texts(origin) and is_texts(entry.get("cni_versions") or [])

    def is_state(self, state: dict[str, Any]) -> bool:
        return super().is_state(state) and is_texts(state.get("cni_versions") or [])

    def _adopt_first_boot(self) -> None:
        """The first-boot script has no JSON, and lists what it installed as sha256sum does."""
        try:
            listing = self.root.read(FIRST_BOOT_PATH)
        except OSError:
            return
        seen, self._first_boot = self._first_boot, hashlib.sha256(listing).hexdigest()
        if seen == self._first_boot:
            return
        for sha256, directory, name in re.findall(r"(?m)^([0-9a-f]{64})  (/.*)/([^/\n]+)$", os.fsdecode(listing)):
            path = os.path.join(self.root.resolve(directory), name)
            known = self.files.get(path)
            if known is None:
                self.files[path] = {"sha256": sha256}
            elif known["sha256"] != sha256 and same_content(state_of(self.root.place(path)), {"sha256": sha256}):
                self.files[path] = {"sha256": sha256, "displaced": known.get("displaced")}


def _is_source(source: dict[str, Any]) -> bool:
    plugins = source["plugins"].values()
    return is_digest(source["sha256"]) and all(is_digest(p["sha256"]) and {"arch", "whole"} <= set(p) for p in plugins)
