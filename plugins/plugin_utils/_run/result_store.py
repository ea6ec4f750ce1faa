"""Each host's outcomes, kept from its steps until the report."""

from __future__ import annotations

import pickle
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from ...module_utils._node.journal import RunStamp
from .._core.files import replacing
from .._core.run_store import RunStore, fingerprint
from .._core.text import utc_now
from .outcome import HostLog


class ResultStore:
    """Outcomes stay out of Ansible's variables, which every later task of the host would pay for."""

    def __init__(self, store: RunStore) -> None:
        self._directory = store.of_playbook.directory
        self._stopping = self._directory / "stopping"
        self._verdict_hosts = store.directory / "verdict-hosts"

    def _path(self, key: object) -> Path:
        return self._directory / fingerprint(key)

    def start(self) -> RunStamp:
        """The run's ID sorts by time, and neither YAML nor a shell takes it for anything but text."""

        def now() -> RunStamp:
            at = utc_now()
            return RunStamp(run_id=f"{re.sub('[-:Z]', '', at).replace('T', '-')}-{secrets.token_hex(3)}", at=at)

        return RunStore(self._directory).once("start", now)

    def run_id(self) -> str:
        return self.start()["run_id"]

    def read(self, host: str) -> HostLog:
        try:
            log: HostLog = pickle.loads(self._path(host).read_bytes())
        except FileNotFoundError:
            return HostLog()
        return log

    def write(self, host: str, log: HostLog) -> None:
        with replacing(self._path(host), durable=False) as file:
            pickle.dump(log, file)
        if log.stops_the_run:
            self._stopping.touch()

    def stops_the_run(self, hosts: Iterable[str]) -> bool:
        """Whether one of these hosts does. Each batch asks, so no log is read until some host has had such an error."""
        return self._stopping.exists() and any(self.read(host).stops_the_run for host in hosts)

    def keep_verdict_hosts(self, hosts: list[str]) -> None:
        """Name the hosts of the play after the report. This outlasts `clear`."""
        with replacing(self._verdict_hosts, durable=False) as file:
            pickle.dump(hosts, file)

    def verdict_hosts(self) -> list[str]:
        return pickle.loads(self._verdict_hosts.read_bytes()) if self._verdict_hosts.exists() else []

    def clear(self) -> None:
        """Start afresh, so that a later playbook of the same run reports only its own work."""
        shutil.rmtree(self._directory, ignore_errors=True)
