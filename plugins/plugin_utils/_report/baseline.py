"""An earlier report.json, and which of its findings each of this run's is, even if its file was edited or moved."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .._core.codes import VARIABLE_INVALID
from .._core.findings import SEVERITIES, CheckError, Finding
from .._core.variables import BASELINE

FORMAT = 1
_POSITION = r"(?<=\bline )[0-9]+|(?<=\[)[0-9]+(?=\])"


@dataclass(frozen=True)
class Seen:
    node: str | None
    """None for a finding about the fleet."""
    finding: Finding
    evidence: tuple[str, ...] = ()
    """What the run that saw it knew of the node."""
    is_consequence: bool = False
    is_carried: bool = False
    """The baseline's own run had not looked for it either."""

    @property
    def key(self) -> tuple[str | None, str, str]:
        """The key leaves out the message, which may hold a count or a time."""
        return self.node, self.finding.code, self.finding.subject

    def stored(self) -> dict[str, Any]:
        return {"node": self.node} | self.finding.as_dict()


@dataclass(frozen=True)
class LastWorked:
    finished: str
    settings: dict[str, str]


@dataclass(frozen=True)
class Baseline:
    path: Path
    finished: str | None = None
    """None where the file does not exist yet."""
    playbook: str | None = None
    seen: list[Seen] = field(default_factory=list)
    files: frozenset[str] = frozenset()
    """The sources that its run read."""
    last_worked: dict[str, LastWorked] = field(default_factory=dict)
    plan: dict[str, Any] = field(default_factory=dict)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _seen(node: object, stored: dict[str, Any], evidence: list[str]) -> Seen:
    code, subject, message, fix = (_text(stored[key]) for key in ("code", "subject", "message", "fix"))
    optional = (None if stored.get(key) is None else _text(stored[key]) for key in ("ignored", "variant", "file"))
    ignored, variant, file = optional
    finding = Finding(code, SEVERITIES[SEVERITIES.index(stored["severity"])], subject, message, fix, ignored, variant)
    finding = replace(finding, file=file, line=stored["line"] if type(stored.get("line")) is int else None)
    return Seen(None if node is None else _text(node), finding, tuple(map(_text, evidence)), "cause" in stored)


def _from_report(path: Path, report: dict[str, Any]) -> Baseline:
    seen = [_seen(None, finding, []) for finding in report["findings"]]
    for name, node in report["nodes"].items():
        seen += (_seen(name, finding, node.get("evidence", [])) for finding in node["findings"])
    carried = (report.get("since_baseline") or {}).get("unexamined", [])
    seen += (replace(_seen(each["node"], each, each["evidence"]), is_carried=True) for each in carried)
    worked = {name: last for name, node in report["nodes"].items() if (last := _last_worked(node, report["finished"]))}
    files = frozenset(_text(each["source"]) for each in report.get("inputs", []))
    return Baseline(
        path, _text(report["finished"]), report["playbook"], seen, files, worked, dict(report.get("plan") or {})
    )


def _last_worked(node: dict[str, Any], finished: str) -> LastWorked | None:
    own = {"finished": finished, "settings": node.get("settings")} if node.get("status") == "ready" else {}
    last: dict[str, Any] = node.get("last_worked") or own
    settings = {_text(key): _text(value) for key, value in (last.get("settings") or {}).items()}
    return LastWorked(_text(last["finished"]), settings) if settings else None


def read(path: Path) -> Baseline:
    fix = "Name the report.json of an earlier run. To start afresh, remove the file."
    try:
        report = json.loads(path.read_bytes())
        if report["format"] == FORMAT:
            return _from_report(path, report)
        cause = f"has format {report['format']!r:.20}, and this release reads {FORMAT}"
    except FileNotFoundError:
        return Baseline(path)
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        cause = f"is not JSON: {error.msg} at line {error.lineno}"
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        cause = "is not a report of ours"
    raise CheckError(VARIABLE_INVALID(BASELINE.name, f"{BASELINE.name} is {path}, which {cause}", fix))


@dataclass(frozen=True)
class Side:
    """One run's findings about the fleet, and the files that it read."""

    findings: Sequence[Finding]
    files: Collection[str]

    @cached_property
    def _whereabouts(self) -> re.Pattern[str]:
        paths = "|".join(map(re.escape, sorted(self.files, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![^\s(])(?:{paths})(?![\w/-])|{_POSITION}")

    @cached_property
    def words(self) -> list[tuple[str, str]]:
        """Each finding's subject and message, without files, lines and positions in lists."""
        mask = self._whereabouts.sub
        return [(mask("", each.subject), mask("", each.message)) for each in self.findings]


Key = Callable[[Finding, tuple[str, str]], object]

# The surest likeness comes first, so that of a finding and its copy in another file, the copy is the new one.
_SAME_WORDS: tuple[Key, ...] = (
    lambda finding, _words: (finding.subject, finding.message, finding.file, finding.line),
    lambda finding, _words: (finding.subject, finding.message, finding.file),
    lambda finding, words: (words, finding.file),
    lambda finding, words: (words, os.path.basename(finding.file or "")),
    lambda _finding, words: words,
)


def pairs(now: Side, before: Side) -> dict[int, int]:
    """The position of each earlier finding, by that of the present one. No finding is in two pairs."""
    found: dict[int, int] = {}

    def pair(key: Key, is_same: Callable[[Finding, Finding], bool] = lambda _new, _old: True) -> None:
        taken, waiting = set(found.values()), defaultdict(list)
        for at, old in enumerate(before.findings):
            if at not in taken:
                waiting[old.code, key(old, before.words[at])].append(at)
        for at, new in enumerate(now.findings):
            alike = [] if at in found else waiting[new.code, key(new, now.words[at])]
            if (match := next((each for each in alike if is_same(new, before.findings[each])), None)) is not None:
                found[at] = match
                alike.remove(match)

    def is_reworded(new: Finding, old: Finding) -> bool:
        """Between two files that both runs have, it is rather one fault that was fixed and another that was made."""
        has_moved = new.file == old.file or new.file not in before.files or old.file not in now.files
        return bool(new.file) and has_moved and (new.variant == old.variant or None in (new.variant, old.variant))

    for key in _SAME_WORDS:
        pair(key)
    # A message also changes with the cluster's version, or when a value goes from a wrapper into a file of its own.
    pair(lambda finding, _words: finding.subject, is_reworded)
    return found
