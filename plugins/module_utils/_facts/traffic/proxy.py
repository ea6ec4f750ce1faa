"""The Service proxy: its rules in the kernel, and whether it still keeps them up to date."""

from __future__ import annotations

import contextlib
import glob
import http.client
import json
import os
import re
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..._node import processes
from ..._node.root import Root
from ..host import daemons, logs, machine
from .trials import is_address

_NAME, _HEALTHZ_PORT, _HEALTHZ_SECONDS = "kube-proxy", 10256, 2
_STARTS_WITHIN_SECONDS, _PAUSE_SECONDS = 15, 0.25

Health = Literal["ok", "stale", "never-synced", "silent", "closed"]


@dataclass
class Proxy:
    has_rules: bool
    has_replacement: bool
    """A provider that can proxy Services itself runs here."""
    health: Health
    age: float | None = None
    """The seconds since its process started. None if it has no process of its own."""
    unit: str | None = None
    is_connected: bool = True
    """Its process has a connection that it opened itself, which is the one to the API server."""

    @property
    def is_starting(self) -> bool:
        is_new = self.age is not None and self.age < _STARTS_WITHIN_SECONDS
        return is_new and (self.health == "never-synced" or not self.is_connected)


@dataclass
class Service:
    name: str
    address: str
    port: int
    backends: list[tuple[str, int]]


_IPTABLES_SERVICE = re.compile(
    r'(?m)^-A KUBE-SERVICES -d (\S+)/\d+ -p tcp .*?"([\w./-]+)[\w:-]* cluster IP".* --dport (\d+) -j (KUBE-SV\S+)'
)
_NFT_SERVICE = re.compile(r"(\S+) \. tcp \. (\d+) : goto (service-\w+-([\w.-]+/[\w.-]+)/[\w/.-]*)")
_NEXT_CHAIN = re.compile(r"(?:-j|goto) ((?:KUBE-SEP|endpoint)-[\w./-]+)")
_BACKEND = re.compile(r"(?:--to-destination|dnat (?:ip6? )?to|\d :) \[?([0-9a-f:.]+?)\]?(?::| \. )(\d+)(?![\w.:\]])")


def tcp_services(rules: str) -> Iterator[Service]:
    """From the text of iptables-save or of nft's table of the proxy."""
    chains: dict[str, list[str]] = {}
    for name, text in (
        *re.findall(r"(?m)^-A (KUBE-S\S+) (.*)", rules),
        *re.findall(r"(?s)\tchain (\S+) (.*?)\n\t}", rules),
    ):
        chains.setdefault(name, []).append(text)
    heads = [(name, address, port, chain) for address, name, port, chain in _IPTABLES_SERVICE.findall(rules)]
    heads += [(name, address, port, chain) for address, port, chain, name in _NFT_SERVICE.findall(rules)]
    for name, address, port, chain in heads:
        own = "\n".join(chains.get(chain, ()))
        whole = "\n".join([own, *(line for each in _NEXT_CHAIN.findall(own) for line in chains.get(each, ()))])
        backends = {(backend, int(its_port)) for backend, its_port in _BACKEND.findall(whole) if is_address(backend)}
        yield Service(name, address, int(port), sorted(backends))


def ipvs_services(table: str) -> Iterator[Service]:
    """From /proc/net/ip_vs, which has no names."""

    def place(text: str) -> tuple[str, int]:
        address, __, port = text.rpartition(":")
        packed = bytes.fromhex(re.sub(r"\W", "", address))
        return socket.inet_ntop(socket.AF_INET6 if "[" in address else socket.AF_INET, packed), int(port, 16)

    for head, lines in re.findall(r"(?m)^TCP +(\S+).*((?:\n +-> .*)*)", table):
        backends = [place(each) for each, weight in re.findall(r"-> (\S+) +\S+ +(\d+)", lines) if int(weight)]
        yield Service("a Service", *place(head), backends)


def state(root: Root, has_rules: bool, replacement_signs: Sequence[str]) -> Proxy:
    """A new proxy is given time. One that keeps crashing is always new, so the wait has an end of its own."""
    deadline = time.monotonic() + _STARTS_WITHIN_SECONDS
    while (found := _at_present(root, has_rules, replacement_signs)).is_starting and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
    return found


def _at_present(root: Root, has_rules: bool, replacement_signs: Sequence[str]) -> Proxy:
    found = Proxy(has_rules, any(map(glob.glob, replacement_signs)), _health())
    for directory in glob.glob("/proc/[0-9]*"):
        # A process may end while we read it.
        with contextlib.suppress(OSError):
            is_named_so = processes.read(f"{directory}/comm") == f"{_NAME}\n"
            if is_named_so and os.path.samefile(f"{directory}/ns/net", "/proc/self/ns/net"):
                unit = processes.service_of(directory)
                found.age = time.time() - processes.started(root, directory)
                found.unit, found.is_connected = unit and unit.removesuffix(".service"), _is_connected(directory)
                break
    if found.age is None and found.health == "closed":
        found.unit = _NAME if logs.units([f"{_NAME}.service"]) else None
    return found


def _health() -> Health:
    """Its status is also bad while the Node is being deleted, so only its own words about itself count."""
    try:
        status, body = daemons.ask_healthz("127.0.0.1", _HEALTHZ_PORT, _HEALTHZ_SECONDS)
        said = json.loads(body)
        if said["lastUpdated"].startswith("0001"):
            return "never-synced"
        return "ok" if said.get("healthy", status == 200 or said.get("nodeEligible") is False) else "stale"
    except socket.timeout:
        return "silent"
    except (OSError, ValueError, LookupError, TypeError, AttributeError, http.client.HTTPException):
        return "closed"


def _is_connected(directory: str) -> bool:
    own = set()
    for name in os.listdir(f"{directory}/fd"):
        with contextlib.suppress(OSError):
            own.add(os.readlink(f"{directory}/fd/{name}"))
    held = [each for each in machine.tcp_sockets("/proc/net") if f"socket:[{each.inode}]" in own]
    served = {each.port for each in held if each.state == machine.LISTENING}
    return any(each.state == machine.ESTABLISHED and each.port not in served for each in held)
