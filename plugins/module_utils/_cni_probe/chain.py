"""Take one chain through ADD, a connection, CHECK and DEL. This runs only inside the sandbox."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from . import results
from .mounts import BIN_DIR, SCRATCH
from .plugin import Failure, Runner
from .pod import HOST_PORT, INTERFACE, POD_PORT, Pod
from .protocol import MASTER, STAND_IN_IPAM, Chain

_RUNTIME_CONFIG = {
    "portmap": {"portMappings": [{"hostPort": HOST_PORT, "containerPort": POD_PORT, "protocol": "tcp"}]},
    "bandwidth": {
        "bandwidth": {"ingressRate": 10**7, "ingressBurst": 10**6, "egressRate": 10**7, "egressBurst": 10**6}
    },
}
_KEEP_STATE = ("host-local", "tuning")


def run(runner: Runner, chain: Chain, version: str) -> list[Failure]:
    """The failures of CHECK and DEL. One of ADD is raised, and OSError where no pod can be made."""
    with contextlib.closing(Pod()) as pod:
        attachment = _Attachment(runner, pod, chain, version)
        attachment.add()
        checked = [] if version in results.WITHOUT_CHECK else attachment.call_each("CHECK", chain["plugins"])
        return checked + attachment.call_each("DEL", chain["plugins"][::-1])


class _Attachment:
    def __init__(self, runner: Runner, pod: Pod, chain: Chain, version: str) -> None:
        self._runner = runner
        self._pod = pod
        self._chain = chain
        self._version = version
        self._result: dict[str, Any] | None = None
        # Each has its own, since a chain that failed keeps its leases.
        self._state_dir = f"{SCRATCH}/state{len(os.listdir(SCRATCH))}"
        os.mkdir(self._state_dir)

    def add(self) -> None:
        first = self._chain["plugins"][0]
        if self._chain["head"] == "stand-in":
            self._result = results.stand_in(self._version, self._pod.add_stand_in())
        if MASTER in first.values():
            self._pod.add_master()
        if first.get("ipam", {}).get("type") == STAND_IN_IPAM:
            _write_stand_in_ipam(self._version)
        mapped = False
        for plugin in self._chain["plugins"]:
            self._result = self._call("ADD", plugin)
            mapped = mapped or plugin["type"] == "portmap"
            # After each plugin, so that the one at fault is known.
            self._verify(plugin["type"], self._result, mapped)

    def call_each(self, command: str, plugins: list[dict[str, Any]]) -> list[Failure]:
        failures = []
        for plugin in plugins:
            try:
                self._call(command, plugin)
            except Failure as failure:
                failures.append(failure)
        return failures

    def _call(self, command: str, plugin: dict[str, Any]) -> dict[str, Any]:
        config = dict(self._with_state_dir(plugin), name="nodeready", cniVersion=self._version)
        if "ipam" in plugin:
            config["ipam"] = self._with_state_dir(plugin["ipam"])
        if plugin["type"] in _RUNTIME_CONFIG:
            config["runtimeConfig"] = _RUNTIME_CONFIG[plugin["type"]]
        if self._result:
            config["prevResult"] = self._result
        environment = {
            "CNI_CONTAINERID": "nodeready",
            "CNI_IFNAME": "lo" if self._chain["head"] == "loopback" else INTERFACE,
            "CNI_NETNS": self._pod.netns,
            "CNI_PATH": BIN_DIR,
            "TMPDIR": self._state_dir,
        }
        return self._runner.call(command, config, environment)

    def _with_state_dir(self, section: dict[str, Any]) -> dict[str, Any]:
        return dict(section, dataDir=self._state_dir) if section.get("type") in _KEEP_STATE else section

    def _verify(self, name: str, result: dict[str, Any], mapped: bool) -> None:
        head = self._chain["head"]
        try:
            addresses = results.addresses(result)
        except ValueError as error:
            raise Failure(name, "ADD", "garbled", str(error)) from None
        if head == "loopback":
            with _expecting(name, "the pod cannot reach its own 127.0.0.1"):
                self._pod.require_loopback()
        elif head == "link":
            with _expecting(name, f"the pod has no {INTERFACE}"):
                self._pod.require_link()
        elif not addresses:
            raise Failure(name, "ADD", "no-effect", "its result holds no address")
        elif head != "ipam" and name != "vrf":  # A VRF is there to cut the link off from ordinary sockets.
            for address in addresses:
                with _expecting(name, "the node cannot reach the pod's address"):
                    self._pod.require_answer(address, (address.pod, POD_PORT))
            # portmap serves the first address of each family.
            for address in {address.family: address for address in reversed(addresses) if mapped}.values():
                with _expecting(name, "a connection to the hostPort does not reach the pod"):
                    self._pod.require_answer(address, (address.gateway, HOST_PORT))


@contextlib.contextmanager
def _expecting(name: str, otherwise: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(name, "ADD", "no-effect", f"{otherwise} ({error.strerror or error})") from None


def _write_stand_in_ipam(version: str) -> None:
    path = f"{BIN_DIR}/{STAND_IN_IPAM}"
    with open(path, "w") as script:
        script.write(f"#!/bin/sh\necho '{json.dumps(results.stand_in(version, []))}'\n")
    os.chmod(path, 0o755)
