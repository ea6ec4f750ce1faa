"""Running commands through the nodes' pods. A pod's commands share one kubectl exec for as long as that lasts."""

from __future__ import annotations

import json
import re
import secrets
import shlex
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from .._sources import codes
from .._sources.kubectl import KubectlError, Stream
from . import agent, causes
from .namespace import RunNamespace
from .starter import Starter

_MOST_IDLE_EXECS = 25
"""Each is a kubectl that stays in the controller's memory."""
_FIRST_CONTACT_SECONDS = 20
_RESTART_SECONDS = 600
"""The longest that a command may keep the kubelet or the runtime down, with the undoing of its change."""
_PAUSE_SECONDS = 1
_SILENT = "the connection was cut without a message"


class Result(NamedTuple):
    status: int
    output: bytes
    errors: bytes


def request_for(command: str) -> dict[str, Any]:
    """Whichever Python a command names, the image's runs it inside the node. In the image it would examine that."""
    with suppress(ValueError):
        words = shlex.split(command)
        before = list(takewhile(lambda word: re.fullmatch(r"\w+=.*|(.*/)?env", word, re.S), words))
        program, *arguments = words[len(before) :]
        if "python" in program.rpartition("/")[2]:
            environment = dict(word.split("=", 1) for word in before if "=" in word)
            return {"is_python": True, "words": arguments, "environment": environment}
    return {"is_python": False, "words": ["sh", "-c", command]}


@dataclass
class _Command:
    request: dict[str, Any]
    data: bytes
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    was_sent: bool = False
    """From then on it may have run, so no other pod may be given it."""


@dataclass
class _Pod:
    name: str | None = None
    starting: threading.Lock = field(default_factory=threading.Lock)


class _Exec(NamedTuple):
    stream: Stream
    opened: ExitStack


class PodShells:
    """Many threads use it at once."""

    def __init__(self, namespace: RunNamespace, starter: Starter) -> None:
        self._namespace, self._starter, self._lock = namespace, starter, threading.Lock()
        self._pods: dict[tuple[str, str], _Pod] = {}
        self._idle: dict[str, _Exec] = {}
        """By pod, with the longest idle first."""
        self._warnings: list[str] = []
        self.is_closed = False

    def run(self, node: str, image: str, line: str, data: bytes = b"") -> Result:
        """The command runs at most once. After a cut, its result is fetched again. Raises Unreachable."""
        command, failing_since, is_new = _Command(request_for(line), data), None, False
        own, pod = self._pods.setdefault((node, image), _Pod()), None
        while True:
            if not pod:
                with own.starting:
                    is_new |= not own.name
                    pod = own.name = own.name or self._starter.start(node, image)
            said = _SILENT
            try:
                if result := self._ask(pod, command):
                    return result
            except KubectlError as error:
                # An API server that has just restarted denies requests for a moment.
                if causes.is_denied(error) and not command.was_sent:
                    raise causes.refused("run a command in a pod", error, pod, self._namespace.name) from None
                said = error.cause.replace(pod, "the pod")
            failing_since = failing_since or time.monotonic()
            patience = _RESTART_SECONDS if command.was_sent else _FIRST_CONTACT_SECONDS
            if self._namespace.has_lost(pod):
                with own.starting:
                    own.name = None if own.name == pod else own.name
                if command.was_sent or is_new:
                    raise causes.cut("it has ended, or was deleted", command.was_sent)
                failing_since = pod = None
            elif time.monotonic() > failing_since + patience:
                raise causes.cut(said, command.was_sent)
            else:
                time.sleep(_PAUSE_SECONDS)

    def _ask(self, pod: str, command: _Command) -> Result | None:
        """Only an exec that has given a whole result is used again."""
        with self._lock:
            idle = self._idle.pop(pod, None)
        with idle.opened if idle else ExitStack() as opened:
            stream = idle.stream if idle else opened.enter_context(self._namespace.exec(pod))
            if result := _exchange(stream, command):
                with self._lock:
                    if pod not in self._idle:
                        self._idle[pod] = _Exec(stream, opened.pop_all())
                self._close_idle(_MOST_IDLE_EXECS)
        return result

    def _close_idle(self, spared: int) -> None:
        with self._lock:
            while len(self._idle) > spared:
                self._idle.pop(next(iter(self._idle))).opened.close()

    def clear_ended(self) -> None:
        """A refusal shows that this run's pods will stay too. A playbook without our report learns that only here."""
        try:
            self._namespace.clear_ended()
        except KubectlError as error:
            if error.code is codes.FORBIDDEN:
                with self._lock:
                    self._warnings.append(causes.undeletable(self._namespace.name, self._namespace.removal_command()))

    def take_warnings(self) -> list[str]:
        with self._lock:
            taken, self._warnings = self._warnings, []
        return taken

    def has_pods(self) -> bool:
        return any(pod.name for pod in list(self._pods.values()))

    def close(self) -> None:
        self._starter.close()
        self._close_idle(0)
        self.is_closed = True


def _exchange(stream: Stream, command: _Command) -> Result | None:
    """None unless the whole result has come: kubectl exits with 0 when the kubelet restarts."""
    stream.write(f"{command.id}\n".encode())
    if (answer := stream.readline()) == agent.NEW:
        command.was_sent = True
        stream.write(json.dumps(command.request | {"size": len(command.data)}).encode() + b"\n" + command.data)
    elif answer != agent.KNOWN:
        return None
    while (line := stream.readline()) == b"\n":
        pass
    if not (header := re.fullmatch(rb"(-?\d+) (\d+) (\d+)\n", line)):
        return None
    status, *sizes = map(int, header.groups())
    output, errors = map(stream.read, sizes)
    return Result(status, output, errors) if [len(output), len(errors)] == sizes else None
