"""Run a chain of plugins as a runtime does, with a stand-in for an IPAM plugin that cannot be run."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import struct
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._node.launch import SYSTEM_PATH
from ..binaries import run_plugin
from . import protocol
from .namespaces import BIN_DIR, SCRATCH, ProofPod
from .protocol import HOST_PORT, POD_PORT, STAND_IN, STAND_IN_IPAM, Cause, Chain, Fault, option, with_options

_MAX_TEXT = 600
_ADDRESS, _PAGE = 0x400000, 0x10000
_HEADERS = struct.Struct("<16sHHIQQQIHHHHHH IIQQQQQQ")
"""The ELF header, and one program header."""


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
    def __init__(self, paths: Mapping[str, str], timeout: float, helper_dirs: list[str]) -> None:
        self.paths = paths
        # A runtime inherits systemd's PATH.
        self.search_path = ":".join([SYSTEM_PATH, *helper_dirs])
        self._timeout = timeout

    def versions(self, name: str) -> list[str]:
        supported = self.call("VERSION", {"type": name, "cniVersion": "1.0.0"}, {}).get("supportedVersions")
        if not (supported and isinstance(supported, list)):
            raise Failure(name, "VERSION", "garbled", "it lists no supportedVersions")
        return [str(version) for version in supported]

    def call(self, command: str, config: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
        """The plugin's reply, which is empty for STATUS, CHECK and DEL."""
        name = config["type"]
        environment = {"PATH": self.search_path, "CNI_COMMAND": command, **environment}
        request = json.dumps(config, sort_keys=True).encode()
        try:
            status, output, errors = run_plugin(name, self.paths[name], environment, request, self._timeout)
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


def _parse(output: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(output)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}


_KEEP_STATE = ("host-local", "tuning")
_CONTAINER_ID = "0" * 64
_ARGUMENTS = (
    f"IgnoreUnknown=1;K8S_POD_NAMESPACE=nodeready;K8S_POD_NAME=proof;K8S_POD_INFRA_CONTAINER_ID={_CONTAINER_ID}"
)


class NodeTraits(NamedTuple):
    """What the test node copies from the real one."""

    has_ipv6: bool
    mtus: Mapping[str, int | None]


class Passed(NamedTuple):
    failures: list[Failure]
    """The failures of STATUS, CHECK and DEL."""
    lacks_default_route: bool


def run(runner: Runner, chain: Chain, version: str, traits: NodeTraits) -> Passed:
    """Only in the test namespace. Raises the Failure of ADD, and OSError where no pod can be made."""
    with _attachment(runner, chain, version, traits) as attachment:
        failures = attachment.call_each("STATUS")
        attachment.add(chain["plugins"])
        fault = attachment.fault()
        if fault is None:
            lacks_default_route = attachment.lacks_default_route()
            return Passed(failures + attachment.call_each("CHECK") + attachment.call_each("DEL"), lacks_default_route)
    # The plugin from which on it is wrong is at fault. Each try has a new pod, since a connection leaves traces.
    for count in range(len(chain["plugins"]) - 1, 0, -1):
        with _attachment(runner, chain, version, traits) as attachment:
            attachment.add(chain["plugins"][:count])
            earlier = attachment.fault()
        if earlier is None or earlier.plugin == STAND_IN:
            break
        fault = earlier
    raise fault


@contextlib.contextmanager
def _attachment(runner: Runner, chain: Chain, version: str, traits: NodeTraits) -> Iterator[_Attachment]:
    """An attachment to a new pod, which already has the networks before this one."""
    # Each pod has its own directory, since a chain that failed keeps its leases.
    state_dir = f"{SCRATCH}/state{len(os.listdir(SCRATCH))}"
    os.mkdir(state_dir)
    with contextlib.closing(ProofPod(traits.has_ipv6)) as pod:
        masters = [each["master"] for each in (*chain["after"], chain) if each["master"] is not None]
        if masters:
            pod.add_master(traits.mtus.get(masters[-1]))
        for earlier in chain["after"]:
            # Each earlier network is judged in a run of its own.
            with contextlib.suppress(Failure):
                _Attachment(runner, pod, earlier, earlier["version"] or "", state_dir).add(earlier["plugins"])
        yield _Attachment(runner, pod, chain, version, state_dir)


class _Attachment:
    def __init__(self, runner: Runner, pod: ProofPod, chain: Chain, version: str, state_dir: str) -> None:
        self._runner = runner
        self._pod = pod
        self._chain = chain
        self._version = version
        self._state_dir = state_dir
        self._added: list[dict[str, Any]] = []
        self._result: dict[str, Any] | None = None

    def add(self, plugins: list[dict[str, Any]]) -> None:
        _write_stand_in_ipam(self._version)
        self._added = plugins
        for plugin in plugins:
            _make_mark_chain(plugin, self._runner.search_path)
            if plugin["type"] == STAND_IN:
                self._result = protocol.stand_in(self._version, self._pod.add_stand_in(self._chain["interface"]))
            else:
                self._result = self._call("ADD", plugin)
                try:
                    self._addresses()
                except ValueError as error:
                    raise Failure(plugin["type"], "ADD", "garbled", str(error)) from None

    def fault(self) -> Failure | None:
        """What is wrong with the pod now, held against the last plugin."""
        is_mapped = any(plugin["type"] == "portmap" and "runtimeConfig" in plugin for plugin in self._added)
        try:
            self._verify(self._added[-1]["type"], is_mapped)
        except Failure as failure:
            return failure
        return None

    def call_each(self, command: str) -> list[Failure]:
        if command != "DEL" and not (command in self._chain["also"] and protocol.has(self._version, command)):
            return []
        plugins = [plugin for plugin in self._chain["plugins"] if plugin["type"] != STAND_IN]
        failures = []
        for plugin in reversed(plugins) if command == "DEL" else plugins:
            try:
                self._call(command, plugin)
            except Failure as failure:
                failures.append(failure)
        return failures

    def lacks_default_route(self) -> bool:
        addresses = self._addresses() if "answer" in self._chain["expects"] else []
        return bool(addresses) and not any(map(self._pod.has_default_route, addresses))

    def _call(self, command: str, plugin: dict[str, Any]) -> dict[str, Any]:
        config = dict(
            self._with_state_dir(plugin), name=self._chain["network"] or "nodeready", cniVersion=self._version
        )
        if isinstance(plugin.get("ipam"), dict):
            config["ipam"] = self._with_state_dir(plugin["ipam"])
        # libcni keeps a result for DEL only in the versions that have CHECK.
        if self._result and (command == "ADD" or protocol.has(self._version, "CHECK")):
            config["prevResult"] = self._result
        environment = {"CNI_PATH": BIN_DIR, "TMPDIR": self._state_dir}
        if command != "STATUS":
            environment.update(
                CNI_CONTAINERID=_CONTAINER_ID,
                CNI_IFNAME=self._chain["interface"],
                CNI_NETNS=self._pod.netns,
                CNI_ARGS=_ARGUMENTS,
            )
        return self._runner.call(command, config, environment)

    def _with_state_dir(self, section: dict[str, Any]) -> dict[str, Any]:
        keeps_state = section.get("type") in _KEEP_STATE and isinstance(option(section, "dataDir") or "", str)
        return with_options(section, dataDir=self._state_dir) if keeps_state else section

    def _addresses(self) -> list[protocol.Address]:
        return protocol.addresses(self._result or {}, self._chain["interface"])

    def _verify(self, name: str, is_mapped: bool) -> None:
        expects, interface = self._chain["expects"], self._chain["interface"]
        addresses = self._addresses()
        if "loopback" in expects:
            with _expecting(name, "the pod cannot reach its own 127.0.0.1"):
                self._pod.require_loopback()
        if "address" in expects and not addresses:
            raise Failure(name, "ADD", "no-effect", f"its result holds no address for {interface}")
        # portmap serves the first address of each family.
        mapped = {address.family: address for address in reversed(addresses)}.values()
        for address in addresses if "answer" in expects else ():
            with _expecting(name, f"the node cannot reach the pod's address {address.pod}"):
                own_address = self._pod.require_answer(address, (address.pod, POD_PORT))
            if "host-port" in expects and is_mapped and address in mapped:
                with _expecting(name, "a connection to the hostPort does not reach the pod"):
                    self._pod.require_answer(address, (own_address, HOST_PORT))
        if "link" in expects:
            with _expecting(name, f"the pod has no {interface}"):
                self._pod.require_link(interface)


@contextlib.contextmanager
def _expecting(name: str, otherwise: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(name, "ADD", "no-effect", f"{otherwise} ({error.strerror or error})") from None


def _make_mark_chain(plugin: dict[str, Any], search_path: str) -> None:
    """On the node, kube-proxy makes the chain that portmap is told to jump to."""
    name = option(plugin, "externalSetMarkChain") if plugin["type"] == "portmap" else None
    for program in ("iptables", "ip6tables") if isinstance(name, str) else ():
        with contextlib.suppress(OSError, ValueError):
            subprocess.run(
                [program, "-t", "nat", "-N", str(name)], env={"PATH": search_path}, capture_output=True, check=False
            )


def _write_stand_in_ipam(version: str) -> None:
    path = f"{BIN_DIR}/{STAND_IN_IPAM}"
    with open(path, "wb") as program:
        program.write(printer(json.dumps(protocol.stand_in(version, [])), os.uname().machine))
    os.chmod(path, 0o755)


def _amd64(size: int) -> bytes:
    return b"".join(
        [
            b"\xba" + struct.pack("<I", size),  # mov edx, size
            b"\x48\x8d\x35\x15\0\0\0",  # lea rsi, the end of this code
            b"\xbf\1\0\0\0",  # mov edi, 1
            b"\xb8\1\0\0\0\x0f\x05",  # write(edi, rsi, edx)
            b"\x31\xff",  # xor edi, edi
            b"\xb8\x3c\0\0\0\x0f\x05",  # exit(edi)
        ]
    )


def _arm64(size: int) -> bytes:
    instructions = [
        0xD2800002 | size << 5,  # mov x2, size
        0x100000E1,  # adr x1, the end of this code
        0xD2800020,  # mov x0, 1
        *(0xD2800808, 0xD4000001),  # write(x0, x1, x2)
        0xD2800000,  # mov x0, 0
        *(0xD2800BA8, 0xD4000001),  # exit(x0)
    ]
    return struct.pack("<8I", *instructions)


_MACHINES = {"x86_64": (62, _amd64), "aarch64": (183, _arm64)}
"""Each one's number in ELF, and its code. Systems without a shell are built only for these."""


def printer(text: str, machine: str) -> bytes:
    """A program that prints a fixed text, for the stand-in IPAM.

    A plugin executes its IPAM as a file. The node may have no shell, and the Python of our pod cannot be started again
    once it is inside the node. So the file is a static executable that makes two system calls.
    """
    if machine not in _MACHINES:
        return f"#!/bin/sh\necho {shlex.quote(text)}\n".encode()
    number, code = _MACHINES[machine]
    line = f"{text}\n".encode()
    body = code(len(line)) + line
    size = _HEADERS.size + len(body)
    # A 64-bit, little-endian executable, whose one segment is the whole file, readable and executable.
    header = b"\x7fELF\2\1\1", 2, number, 1, _ADDRESS + _HEADERS.size, 64, 0, 0, 64, 56, 1, 0, 0, 0
    segment = 1, 5, 0, _ADDRESS, _ADDRESS, size, size, _PAGE
    return _HEADERS.pack(*header, *segment) + body
