"""Ask every plugin for its versions, run the planned chains, and look on the node for what their namespace replaces."""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any, cast

from ..._node import netlink
from ..._node.launch import is_the_nodes_own
from ..._node.root import Root
from . import chain, namespaces, protocol
from .chain import Failure, Runner
from .namespaces import BIN_DIR
from .protocol import LINKS, STAND_IN, STAND_IN_IPAM, Answer, Chain, Fault, Prerequisite, Report, Request, plugins_in

_LINKS = "/sys/class/net"
_LONGEST_LINK_NAME = 15
_ETHERNET, _IS_UP = "1", 0x1
_CONNECT_SECONDS = 2
_UNKNOWN = Answer(is_checked=False, lack=None)


def handle(request: Request) -> Report:
    root = Root(request["root"])
    paths = {name: root.real(path) for name, path in request["plugins"].items()}
    node = NodePrerequisites(root)
    masters = {planned["master"] for planned in request["chains"] if planned["master"] is not None}
    traits = chain.NodeTraits(node.has_ipv6(), {name: node.mtu_of(name) for name in masters})

    def probe_of(plugins: dict[str, str]) -> _Probe:
        return _Probe(Runner(plugins, request["timeout"], request["helper_dirs"]), traits)

    def confined() -> dict[str, Any]:
        probe = probe_of({name: f"{BIN_DIR}/{name}" for name in paths})
        for planned in request["chains"]:
            probe.run(planned)
        return dict(probe.found(), no_sandbox=None, privileged=namespaces.is_privileged())

    try:
        found = namespaces.run(confined, paths, request["copies"])
    except namespaces.NoSandbox as reason:
        # VERSION alone is safe without namespaces.
        found = dict(probe_of(paths).found(), no_sandbox=str(reason), privileged=False)
    answers = list(map(node.answer, request["prerequisites"]))
    found["faults"] = [Fault(**fault) for fault in found["faults"]]
    return Report(**found, live=root.is_live, has_ipv6=traits.has_ipv6, prerequisites=answers)


class _Probe:
    def __init__(self, runner: Runner, traits: chain.NodeTraits) -> None:
        self._runner = runner
        self._traits = traits
        self._versions: dict[str, list[str]] = {}
        self._tried: list[Chain] = []
        self._passed: set[str] = set()
        self._faults: list[Fault] = []
        self._unrouted: list[str] = []
        for name in runner.paths:
            try:
                self._versions[name] = runner.versions(name)
            except Failure as failure:
                self._faults.append(failure.fault())

    def found(self) -> dict[str, Any]:
        """As JSON, which is how it leaves the test namespace."""
        passed, faults = sorted(self._passed), list(map(vars, self._faults))
        return {"versions": self._versions, "passed": passed, "faults": faults, "unrouted": self._unrouted}

    def run(self, planned: Chain) -> None:
        """A plugin that cannot take part is left out, so that it hides nothing about the others."""
        names = [name for plugin in planned["plugins"] for name in plugins_in(plugin)]
        if not names or planned in self._tried:
            return
        self._tried.append(planned)
        version = self._newest_version(names) if planned["version"] is None else planned["version"]
        unfit = [name for name in names if not self._is_fit(name, version or protocol.VERSIONS[0])]
        if unfit:
            self._run_without(unfit[0], planned)
            return
        try:
            passed = chain.run(self._runner, planned, version, self._traits)
        except Failure as failure:
            self._attribute_failure(failure, planned)
        except OSError as error:
            text = f"{error.filename or 'setup'}: {error.strerror}"
            self._faults += [Failure(name, "ADD", "setup", text).fault(planned["network"]) for name in names]
        else:
            self._passed.update(names)
            self._faults += [failure.fault(planned["network"]) for failure in passed.failures]
            if passed.lacks_default_route and planned["network"] and not self._faults and _is_whole(planned):
                self._unrouted.append(planned["network"])

    def _newest_version(self, names: list[str]) -> str:
        """The newest CNI version that most of these plugins support."""
        return max(reversed(protocol.VERSIONS), key=lambda v: sum(v in self._versions.get(n, ()) for n in names))

    def _is_fit(self, name: str, version: str) -> bool:
        hung = any(fault.plugin == name and fault.cause == "timeout" for fault in self._faults)
        return version in self._versions.get(name, ()) and not hung

    def _attribute_failure(self, failure: Failure, planned: Chain) -> None:
        """A plugin passes its IPAM plugin's failure on as its own, so that one is tried alone first."""
        for plugin in planned["plugins"]:
            name, *ipam = plugins_in(plugin) or [STAND_IN]
            if ipam and name == failure.plugin:
                self.run(_ipam_alone(planned, plugin))
                faults = {(fault.plugin, fault.command, fault.network) for fault in self._faults}
                if (ipam[0], "ADD", planned["network"]) in faults:
                    self._run_without(ipam[0], planned)
                    return
        self._faults.append(failure.fault(planned["network"]))
        self._run_without(failure.plugin, planned)

    def _run_without(self, name: str, planned: Chain) -> None:
        rest: list[dict[str, Any]] = []
        for plugin in planned["plugins"]:
            if name in plugins_in(plugin)[1:]:
                rest.append(dict(plugin, ipam={"type": STAND_IN_IPAM}))
            elif plugin["type"] != name:
                rest.append(plugin)
            elif name in LINKS:
                if plugins_in(plugin)[1:]:
                    self.run(_ipam_alone(planned, plugin))
                rest += [] if {"type": STAND_IN} in rest else [{"type": STAND_IN}]
        if any(plugin["type"] in (STAND_IN, *LINKS) for plugin in rest):
            self.run(cast(Chain, dict(planned, plugins=rest, after=[])))


def _is_whole(planned: Chain) -> bool:
    return not any((plugin.get("ipam") or {}).get("type") == STAND_IN_IPAM for plugin in planned["plugins"])


def _ipam_alone(planned: Chain, plugin: dict[str, Any]) -> Chain:
    """The IPAM plugin gets the whole of its caller's configuration, as it does in the chain."""
    alone = dict(plugin, type=plugin["ipam"]["type"])
    return cast(Chain, dict(planned, plugins=[alone], expects=["address"], also=[], master=None, after=[]))


def _answer(lack: str | None) -> Answer:
    return Answer(is_checked=True, lack=lack)


class NodePrerequisites:
    def __init__(self, root: Root) -> None:
        self._root = root

    def answer(self, wanted: Prerequisite) -> Answer:
        kind, name = wanted["kind"], wanted["name"]
        if "\0" in name:
            return _answer("is not a valid name")
        if kind in ("parent", "device", "uplinked-bridge"):
            return self._link(kind, name)
        if kind == "file" and os.path.isdir(self._root.real(name)):
            return _answer("is a directory")
        if kind == "file":
            is_gone_at_rest = not self._root.is_live and self._root.resolve(name).startswith("/run/")
            return _UNKNOWN if is_gone_at_rest else _answer(None if self._root.exists(name) else "does not exist")
        return _socket(name) if self._root.is_live else _UNKNOWN

    def mtu_of(self, link: str) -> int | None:
        name = self._present_name(link)
        mtu = self._text(f"{_LINKS}/{name}/mtu") if name else ""
        return int(mtu) if mtu.isdigit() else None

    def has_ipv6(self) -> bool:
        """A new link takes this from the node, and a new namespace would not."""
        return not self._root.is_live or self._text("/proc/sys/net/ipv6/conf/default/disable_ipv6") == "0"

    def _text(self, path: str) -> str:
        try:
            return self._root.read(path).decode(errors="replace").strip()
        except OSError:
            return ""

    def _present_name(self, link: str) -> str | None:
        """The link that this names, also by an alternative name; with none, that of the default route."""
        if not link:
            routes = (line.split() for line in self._text("/proc/net/route").splitlines())
            routes6 = (line.split() for line in self._text("/proc/net/ipv6_route").splitlines())
            found = [row[0] for row in routes if row[1:2] == row[7:8] == ["00000000"]]
            found += [row[-1] for row in routes6 if row[:2] == ["0" * 32, "00"] and row[-1] != "lo"]
            return found[0] if found else None
        with contextlib.suppress(OSError, ValueError):
            link = socket.if_indextoname(socket.if_nametoindex(link)) if self._root.is_live else link
        return link if link in self._root.listdir(_LINKS) else None

    def _link(self, kind: str, link: str) -> Answer:
        has_links = is_the_nodes_own(self._root, "/sys") and self._root.exists(_LINKS)
        # Only an alternative name can be so long, and the kernel's simple calls do not take it.
        if not has_links or len(link) > _LONGEST_LINK_NAME or not (link or self._root.exists("/proc/net/route")):
            return _UNKNOWN
        name = self._present_name(link)
        if name is None:
            return _answer("does not exist")
        if kind == "uplinked-bridge":
            return self._bridge(name)
        if kind == "parent" and self._text(f"{_LINKS}/{name}/type") not in ("", _ETHERNET):
            return _answer("is not an Ethernet link")
        if kind == "parent" and not int(self._text(f"{_LINKS}/{name}/flags") or "1", 16) & _IS_UP:
            return _answer("is down")
        if kind == "parent" and self._root.exists(f"{_LINKS}/{name}/brport"):
            return _answer("is a port of a bridge")
        return _answer(None)

    def _bridge(self, name: str) -> Answer:
        if not self._root.is_live:
            return _UNKNOWN
        has_uplink = any(not port.startswith("veth") for port in self._root.listdir(f"{_LINKS}/{name}/brif"))
        addresses = netlink.addresses().get(socket.if_nametoindex(name), [])
        has_address = any(not address.startswith("fe80") for address in addresses)
        return _answer(None if has_uplink or has_address else "has neither an address nor an uplink")


def _socket(path: str) -> Answer:
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(_CONNECT_SECONDS)
            client.connect(path)
    except PermissionError:
        return _UNKNOWN
    except OSError as error:
        return _answer(f"does not answer ({error.strerror or error})")
    return _answer(None)
