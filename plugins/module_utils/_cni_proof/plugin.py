"""Execute a plugin as a runtime does: directly, with its configuration on standard input."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from typing import Any

from .protocol import Cause, Fault

# systemd's, which the runtime inherits; then where k3s keeps the iptables that it falls back on.
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/var/lib/rancher/k3s/data/current/bin/aux"
_BUSY_PAUSES = (0.1, 0.3, 0.6)
_MAX_TEXT = 600


class Failure(Exception):
    def __init__(self, plugin: str, command: str, cause: Cause, text: str) -> None:
        super().__init__(text)
        self.plugin = plugin
        self.command = command
        self.cause = cause

    def fault(self, network: str | None = None) -> Fault:
        text = " ".join(str(self).split())
        if len(text) > _MAX_TEXT:
            text = f"{text[: _MAX_TEXT // 2]} ... {text[-_MAX_TEXT // 2 :]}"
        return Fault(plugin=self.plugin, command=self.command, cause=self.cause, text=text, network=network)


class Runner:
    def __init__(self, paths: Mapping[str, str], timeout: float) -> None:
        self.paths = paths
        self._timeout = timeout

    def versions(self, name: str) -> list[str]:
        supported = self.call("VERSION", {"type": name, "cniVersion": "1.0.0"}, {}).get("supportedVersions")
        if not (supported and isinstance(supported, list)):
            raise Failure(name, "VERSION", "garbled", "it lists no supportedVersions")
        return [str(version) for version in supported]

    def call(self, command: str, config: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
        """The plugin's reply, which is empty for STATUS, CHECK and DEL."""
        name = config["type"]
        environment = {"PATH": PATH, "CNI_COMMAND": command, **environment}
        try:
            status, output, errors = self._execute(name, json.dumps(config, sort_keys=True).encode(), environment)
        except OSError as error:
            raise Failure(name, command, "exec", error.strerror or str(error)) from None
        except subprocess.TimeoutExpired:
            raise Failure(name, command, "timeout", f"no answer in {self._timeout:g} seconds") from None
        if status < 0:
            raise Failure(name, command, "signal", signal.strsignal(-status) or f"signal {-status}")
        reply = _parse(output)
        if status and reply.get("msg"):
            text = "; ".join(str(reply[key]) for key in ("msg", "details") if reply.get(key))
            raise Failure(name, command, "refused", text)
        if status:
            said = (errors or output).decode(errors="replace").strip() or "no message"
            raise Failure(name, command, "garbled", f"exit status {status}: {said}")
        if not reply and command in ("VERSION", "ADD"):
            raise Failure(name, command, "garbled", "it exits 0 without a result in JSON")
        return reply

    def _execute(self, name: str, config: bytes, environment: dict[str, str]) -> tuple[int, bytes, bytes]:
        with _start(name, self.paths[name], environment) as process:
            try:
                output, errors = process.communicate(config, self._timeout)
            except subprocess.TimeoutExpired:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        return process.returncode, output, errors


def _start(name: str, path: str, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """Like a runtime, wait a little for an installer that still has the file open."""
    pauses = list(_BUSY_PAUSES)
    pipe = subprocess.PIPE
    while True:
        try:
            # k3s links every plugin to one program, which goes by the name that it is called by.
            return subprocess.Popen(
                [name], executable=path, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        except OSError as error:
            if error.errno != errno.ETXTBSY or not pauses:
                raise
            time.sleep(pauses.pop(0))


def _parse(output: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(output)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}
