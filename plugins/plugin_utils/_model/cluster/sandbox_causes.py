"""Why a pod's sandbox or container fails, and whose fault that is. Logs, events and canaries all go by this."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ....module_utils._node.redaction import redacted
from ..._core.findings import Severity
from ..._core.parsing import load
from ..._core.text import grouped
from ..providers import AGENT_DOWN_PATTERN

EVENT_REASONS = ("FailedCreatePodSandBox", "NetworkNotReady")
PATIENCE_SECONDS = 60
"""How long a pod may take to start. Half of it is enough once it has failed more than once."""
_REPLACED_WITHIN_SECONDS = 300

Stage = Literal["sandbox", "container", "teardown"]

_KNOWN: list[dict[str, str]] = load(__file__, "sandbox_causes.yml")
_OF_ONE_TRY = re.compile(
    r"^\(combined from similar events\): |Failed to create pod sandbox: |rpc error: code = \w+ desc = "
    r'| (?:for sandbox )?"[0-9a-f]{64}"|\(?[0-9a-f]{64}\)?| StdinData: .*'
    r"|_?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:_\d+)?"
)
# An error's number and a server's port tell causes apart. Any other number may differ from try to try.
_WORD = re.compile(r"(?i:errno|status|code):? \d+|(?<=[\d\]]):\d+(?=: )|[\w.-]+")
_LAST_WORDS = 25
_GENERATED = re.compile(r"(?:-[a-z]*\d[a-z\d]*-[a-z\d]{5}|-[a-z]*\d[a-z\d]*|-[bcdfghj-np-tv-xz]{5,10})$")


@dataclass(frozen=True)
class SandboxCause:
    text: str
    """The runtime's own words, without secrets and without the IDs of one try."""
    kind: str
    """A kind in data/sandbox_causes.yml, or `other`."""
    subject: str
    """The finding's subject, which is the plugin if one is missing."""
    fix: str | None
    scope: str | None
    """Whose fault it is, as in data/sandbox_causes.yml; None for an unknown cause."""
    variant: str
    """An ID that is the same for one cause, whatever the pod, the node and the day."""


@dataclass(frozen=True)
class PodFailure:
    """A pod's last failure, and the time of its first. Times are in seconds since the epoch."""

    pod: str
    """The pod's namespace/name."""
    stage: Stage
    message: str
    first: float
    last: float
    owner: str = ""
    """The name of the pod's controller, where that is known."""

    @property
    def cause(self) -> SandboxCause:
        return cause_of(self.message, self.pod, self.stage)

    def has_lasted(self, now: float) -> bool:
        return now - self.first >= (PATIENCE_SECONDS / 2 if self.last > self.first else PATIENCE_SECONDS)


@dataclass(frozen=True)
class SharedFailure:
    """The pods of one node that fail for one cause."""

    cause: SandboxCause
    stage: Stage
    pods: tuple[str, ...]
    severity: Severity
    """An error is the node's fault, a warning may be the pods' own, and info is a first failed try."""


def attribute_failures(
    stuck: Iterable[PodFailure], now: float, last_start: float, gone: Iterable[PodFailure] = ()
) -> Iterator[SharedFailure]:
    """`stuck` are a node's pods that still wait, and `last_start` is when a pod last got its network there.

    Short-lived pods are replaced before any has failed for long, so the pods that are `gone` count for the duration.
    """
    recent = (each for each in gone if each.last > max(last_start, each.first, now - _REPLACED_WITHIN_SECONDS))
    predecessors = by_cause(recent)
    for key, alike in by_cause(sorted(stuck, key=lambda each: each.pod)).items():
        has_lasted = any(each.has_lasted(now) for each in (*alike, *predecessors.get(key, ())))
        severity = _severity(alike, last_start) if has_lasted else "info"
        yield SharedFailure(alike[0].cause, alike[0].stage, tuple(each.pod for each in alike), severity)


def by_cause(failures: Iterable[PodFailure]) -> dict[tuple[Stage, str], list[PodFailure]]:
    return grouped(failures, lambda each: (each.stage, each.cause.variant))


def _severity(alike: list[PodFailure], last_start: float) -> Severity:
    scope, stage = alike[0].cause.scope, alike[0].stage
    if scope == "pod" or stage == "teardown":
        return "warning"
    if are_unrelated(alike):
        return "error"
    # A sandbox is much the same for every pod, while a container is mostly the pod's own.
    if stage == "container":
        return "error" if scope == "node" else "warning"
    return "warning" if scope == "request" or last_start > min(each.first for each in alike) else "error"


def are_unrelated(failures: Iterable[PodFailure]) -> bool:
    """Whether the pods belong to more than one workload."""
    names = ((each.pod.partition("/")[0], each.owner or each.pod.partition("/")[2]) for each in failures)
    return len({(namespace, _without_suffixes(name)) for namespace, name in names}) > 1


def _without_suffixes(name: str) -> str:
    """Controllers add a hash, a time, an index or random letters to the workload's name."""
    while suffix := _GENERATED.search(name):
        name = name[: suffix.start()]
    return name


def cause_of(message: str, pod: str = "", stage: Stage | None = None) -> SandboxCause:
    """CRI-O and Multus name the `pod`, given as namespace/name, which would make each pod's cause another."""
    message = message.replace("\\", "")
    namespace, __, name = pod.partition("/")
    if name:
        forms = [pod, f"{name}_{namespace}", f"{namespace}_{name}", f'pod "{name}"', f'pods "{name}"']
        forms += [f"={name}", f"={namespace}", *([name] if _without_suffixes(name) != name else [])]
        for form in (form for form in forms if form in message):
            message = message.replace(form, "=POD" if form[0] == "=" else "POD")
    return _cause_of(_OF_ONE_TRY.sub("", message), _OF_ONE_TRY.sub("", message.rpartition(" desc = ")[2]), stage)


@lru_cache(1024)
def _cause_of(message: str, innermost: str, stage: Stage | None) -> SandboxCause:
    text = redacted(message)
    for known in (each for each in _KNOWN if each.get("stage", stage) == stage):
        if found := re.search(known.get("pattern", AGENT_DOWN_PATTERN), text):
            kind, parts, fix = known["kind"], found.groupdict(), known.get("fix")
            variant = "-".join([kind, *list(parts.values())[:1]]) if fix else _digest(innermost)
            subject = parts.get("plugin", kind) if fix else "sandboxes"
            return SandboxCause(text, kind, subject, fix and fix.format(**parts), known.get("scope", "node"), variant)
    return SandboxCause(text, "other", "sandboxes", None, None, _digest(innermost))


def _digest(message: str) -> str:
    """Only the end counts: a chain of Go's errors ends with its cause, and logs and events begin it differently."""
    words = _WORD.findall(redacted(message))
    stable = [word for word in words if " " in word or ":" in word or not re.search(r"\d|POD", word)]
    return hashlib.sha256(" ".join(stable[-_LAST_WORDS:]).encode()).hexdigest()[:12]
