"""A daemon's unit and the end of its log, and what it complains of there."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..._node.processes import names_own_pod
from ..._node.redaction import redacted
from ..._node.root import shown
from . import commands
from .commands import Gaps

Kind = Literal["sandbox", "teardown", "container", "crash", "api-server", "pressure", "not-syncing"]

CONTAINER_ERRORS = (
    "CreateContainerError",
    "RunContainerError",
    "StartError",
    "ContainerCannotRun",
    "PreCreateHookError",
    "PreStartHookError",
    "ImageInspectError",
)
"""The reasons that the kubelet gives when the runtime, and not the program in it, fails a container."""

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_POD_FAILS = re.compile(
    r'failed to \\"(?:Create|Kill)PodSandbox|failed to ensure that the pod: \S+ cgroups'
    r"|error making pod data directories"
)
_CONTAINER_FAILS = re.compile(rf'failed to "StartContainer" for "[^"]*" with (?:{"|".join(CONTAINER_ERRORS)}): "(.*)')
_NEXT_CONTAINER = '", failed to "'
# The pause starts at 10 s and doubles, so 40 s or more means three restarts in a row.
_CRASH_LOOP = re.compile(
    r"with CrashLoopBackOff: \W*back-off (?:[4-9]\ds|\d+m\w*) restarting failed container=([\w-]+)"
)
_OF_THE_NODE: dict[Kind, str] = {
    "api-server": "Failed to ensure lease exists|Failed to update lease|Unable to register node with API server"
    "|Error updating node status|Failed while requesting a signed certificate",
    "pressure": "Eviction manager: attempting to reclaim",
    "not-syncing": "Skipping pod synchronization",
}
_FATAL = re.compile(
    r'"command failed"|^panic:|^fatal error:|^F\d{4} |level=fatal|^(?:containerd|Error): |Failed to start \w+"'
    r"|Failed to run kubelet|Failed at step|Failed to (?:load environment|spawn|run 'start)|Exec format error"
)
_ONLY_AN_EXIT = re.compile(r"(?:exited: exit status \d+|context canceled)\W*$")
"""A supervisor's last line, which follows the cause that its child gave."""
_NO_BOOTSTRAP = "unable to load bootstrap kubeconfig"
_BAD_LOGIN = re.compile("(?i)client certificate.* is expired|unable to (?:read|load) .*existing bootstrap")
"""A kubelet turns to its bootstrap file, which is long gone, only after this."""
_NO_ERROR = re.compile(r"^[IW]\d{4} |level=(?:debug|info|warn)|^\s|^Usage:|^Flags:")
_NEW_START = re.compile("Scheduled restart|^Stopped ")
_CRI_FAILS = re.compile(r"failed to load plugin.*io\.containerd\.(?:grpc\.v1\.cri|cri\.v1)")


@dataclass
class Unit:
    name: str
    state: str
    """ActiveState, or `masked`, or `restarting` for one that waits to be started again."""
    restarts: int

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "restarting")


def _show(units: Collection[str], names: Collection[str]) -> list[dict[str, str]]:
    if not os.path.isdir("/run/systemd/system"):
        return []
    told = commands.output("systemctl", "show", f"--property={','.join(names)}", *units)
    return [dict(re.findall(r"(?m)^(\w+)=(.*)", block)) for block in told.split("\n\n")]


def properties(unit: str, *names: str) -> dict[str, str]:
    """A unit's properties. Empty without a running systemd."""
    with contextlib.suppress(OSError):
        return next(iter(_show([unit], names)), {})
    return {}


def units(names: Collection[str], gaps: Gaps | None = None) -> dict[str, Unit]:
    """The named units that exist."""
    with (gaps or Gaps()).noting("units"):
        blocks = _show(names, ("Id", "LoadState", "ActiveState", "SubState", "NRestarts"))
        return {block["Id"]: _unit(block) for block in blocks if block.get("LoadState", "not-found") != "not-found"}
    return {}


def _unit(block: dict[str, str]) -> Unit:
    state = "restarting" if block["SubState"].startswith("auto-restart") else block["ActiveState"]
    if block["LoadState"] == "masked" and state != "active":
        state = "masked"
    return Unit(block["Id"], state, int(block.get("NRestarts") or 0))


_LAST_LINES, _LAST_BYTES = 3000, 1 << 20
"""Enough to show why a daemon has ended."""
MOST_BYTES = 64 << 20
_JOURNAL_SECONDS = 30
_JOURNAL_LINE = re.compile(r"(?m)^(\d+\.\d+) \S+ ([^\s:\[]+)(?:\[\d+\])?: (.*)")
_SUPERVISED = re.compile(r'time="[^"]*" level=info msg="(.*)" (?:chunk=\d+ )?component=(?:kubelet|containerd)(?: |$)')
_KLOG_TIME = re.compile(r'[IWEF](\d\d)(\d\d) (\d\d):(\d\d):(\d\d\.\d+)|\{"ts":(\d{1,16})')


class Line(NamedTuple):
    """A line of a log. It may hold secrets, so it stays on the node."""

    time: float
    text: str
    is_systemds: bool = False


class Log(NamedTuple):
    place: str
    """The path of its file, or the name of its unit."""
    lines: list[Line]


def read(
    process: str | None, unit: str | None, files: Sequence[str], seconds: int | None = None, gaps: Gaps | None = None
) -> Log | None:
    """`process` is a directory under /proc; `files` are where the daemon's installers send the log.

    With `seconds`, all the lines of that time are wanted, and `gaps` is told if some are left out.
    """
    gaps = gaps or Gaps()
    # The process may end while we look at it.
    with contextlib.suppress(OSError):
        if process and os.path.isfile(f"{process}/fd/2"):
            return Log(shown(os.readlink(f"{process}/fd/2")), _from_file(f"{process}/fd/2", seconds, gaps))
    with gaps.noting("log"):
        if path := next(filter(os.path.isfile, files), None):
            return Log(path, _from_file(path, seconds, gaps))
        if unit:
            return Log(unit.removesuffix(".service"), _from_journal(unit, seconds))
    return None


def _from_journal(unit: str, seconds: int | None) -> list[Line]:
    # Some releases give the first lines, not the last, when they get both limits.
    limit = f"--since=-{seconds}s" if seconds else f"--lines={_LAST_LINES}"
    options = ("--quiet", "--all", "--output=short-unix", f"--unit={unit}", limit)
    return parse_journal(commands.output("journalctl", *options, seconds=_JOURNAL_SECONDS))


def parse_journal(text: str) -> list[Line]:
    """journalctl indents the further lines of a message."""
    found = _JOURNAL_LINE.findall(re.sub(r"\n +", " ", text))
    return [Line(float(when), _unwrapped(said), who == "systemd") for when, who, said in found]


def _unwrapped(text: str) -> str:
    """An installer that supervises the daemons may log each of their lines as a quoted message of its own."""
    found = _SUPERVISED.match(text)
    return re.sub(r'\\(["\\])', r"\1", found[1]) if found else text


def _from_file(path: str, seconds: int | None, gaps: Gaps) -> list[Line]:
    since, wanted = time.time() - (seconds or 0), _LAST_BYTES
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        while True:
            file.seek(max(0, size - wanted))
            texts = file.read(wanted).decode(errors="replace").removesuffix("\n").split("\n")
            texts = list(map(_unwrapped, texts))
            first = next(filter(None, map(_time_of, texts)), 0)
            if not seconds or wanted >= size or first < since:
                break
            if wanted >= MOST_BYTES:
                gaps.note("log", f"its last {seconds} seconds take more than {MOST_BYTES >> 20} MiB", "cap")
                break
            wanted *= 4
    return [Line(_time_of(text), text) for text in texts]


def _time_of(text: str) -> float:
    """The time of a kubelet's line, whose own format has no year."""
    found, now = _KLOG_TIME.match(text), time.localtime()
    if not found or found[6]:
        return int(found[6]) / 1000 if found else 0
    month, day, hour, minute = map(int, found.groups()[:4])
    # The fraction counts, since a pod can fail within the second in which the kubelet started.
    return time.mktime((now.tm_year - (month > now.tm_mon), month, day, hour, minute, 0, 0, 0, -1)) + float(found[5])


@dataclass
class Complaint:
    kind: Kind
    text: str
    first: float
    last: float
    pod: str = ""

    @property
    def cause(self) -> str:
        """Of a complaint about the whole node: the error or the resource that follows the kubelet's heading."""
        return self.text.partition(": ")[2]


def _field(text: str, name: str) -> str:
    """A field's value, in klog's text or JSON form."""
    found = re.search(rf'\b{name}"?[=:]{_QUOTED}', text)
    return _unquoted(found[1]) if found else ""


def _unquoted(text: str) -> str:
    """Each layer of quoting has added backslashes. They are never decoded, since a log may hold any escape."""
    return re.sub(r'\\+(["n]?)', lambda found: {'"': '"', "n": " "}.get(found[1], found[0]), text)


def recent(lines: Sequence[Line], since: float, waiting: Mapping[str, float]) -> list[Complaint]:
    """The last complaint of each kind and pod. `waiting` has the pods without a sandbox, and when each last ran."""
    found: dict[tuple[Kind, str], Complaint] = {}
    for line in (line for line in lines if line.time >= since and not names_own_pod(line.text)):
        for kind, pod, text in _complaints_in(line, waiting):
            earlier = found.get((kind, pod))
            found[kind, pod] = Complaint(kind, text, earlier.first if earlier else line.time, line.time, pod)
    latest = sorted(found.values(), key=lambda each: (bool(each.pod), -each.last))
    return [Complaint(each.kind, redacted(each.text), each.first, each.last, each.pod) for each in latest]


def _complaints_in(line: Line, waiting: Mapping[str, float]) -> Iterator[tuple[Kind, str, str]]:
    text = line.text
    if "Error syncing pod" in text:
        pod, error = _field(text, "pod") or f"{_field(text, 'namespace')}/{_field(text, 'name')}", _field(text, "err")
        failure = _POD_FAILS.search(text)
        if failure and waiting.get(_field(text, "podUID"), line.time) < line.time:
            yield "teardown" if "KillPodSandbox" in failure[0] else "sandbox", pod, _cause(error)
        elif failure := _CONTAINER_FAILS.search(error):
            yield "container", pod, _cause(failure[1].partition(_NEXT_CONTAINER)[0].removesuffix('"]'))
        elif failure := _CRASH_LOOP.search(error):
            yield "crash", pod, failure[1]
    for kind, pattern in _OF_THE_NODE.items():
        if said := re.search(pattern, text):
            yield kind, "", f"{said[0].replace(':', ',')}: {_field(text, 'err') or _field(text, 'resourceName')}"


def _cause(error: str) -> str:
    """Multus ends its errors with the whole network's configuration."""
    cause = re.sub(r' (?:for sandbox )?"[0-9a-f]{64}"| StdinData: .*', "", error.rpartition(" desc = ")[2])
    cause = re.sub(r'^failed to "\w+" for "[^"]*" with \w+: "(?:Failed to \w+ sandbox[^"]*"[^"]*": )?', "", cause)
    return cause.removesuffix('"') if cause.count('"') % 2 else cause


def why_down(lines: Sequence[Line]) -> str | None:
    """The line that says why the last failed start ended, or else why this one does not work."""
    ends = [at for at, line in enumerate(lines) if line.is_systemds and "Failed with result" in line.text]
    lines = lines[: ends[-1] + 1] if ends else lines
    starts = [at for at, line in enumerate(lines[:-1]) if line.is_systemds and _NEW_START.search(line.text)]
    lines = lines[max([*starts[-1:], *ends[-2:-1], 0]) :]
    fatal = _causes([line for line in lines if _FATAL.search(line.text)], lines)
    exits = [line for line in lines if line.is_systemds and re.search("(Main|Control) process exited", line.text)]
    said = [line for line in lines if not line.is_systemds and line.text.strip()]
    errors = [line for line in said if not _NO_ERROR.search(line.text)]
    errors = [line for line in errors if not _ONLY_AN_EXIT.search(line.text)] or errors
    killed = [line for line in exits if "code=killed" in line.text]
    return next((_plain(found[-1].text) for found in (fatal, killed, errors, said, exits) if found), None)


def _causes(fatal: list[Line], lines: Sequence[Line]) -> list[Line]:
    """The fatal lines, or else the line that explains the last of them. A file may hold many starts."""
    fatal = [line for line in fatal if not _ONLY_AN_EXIT.search(line.text)]
    own_start = lines[lines.index(fatal[-2]) :] if len(fatal) > 1 else lines
    if fatal and _NO_BOOTSTRAP in fatal[-1].text:
        return [line for line in own_start if _BAD_LOGIN.search(line.text)] or fatal
    return fatal


def why_without_cri(lines: Sequence[Line]) -> str | None:
    """containerd goes on without a plugin that fails. The first failure of a start causes the others."""
    starts = [at for at, line in enumerate(lines) if "starting containerd" in line.text]
    return next((_plain(line.text) for line in lines[max(starts, default=0) :] if _CRI_FAILS.search(line.text)), None)


def _plain(text: str) -> str:
    """The line without its time and process, so that nodes with one fault have one problem."""
    text = re.sub(r'^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |^time="[^"]*" |(?<=^\{)"ts":[\d.]+,', "", text)
    return redacted(_unquoted(text))
