"""Ask every plugin for its versions, then run the chains that the controller planned."""

from __future__ import annotations

from typing import Any

from .._node.root import Root
from . import chain, results, sandbox
from .mounts import BIN_DIR
from .plugin import Failure, Runner
from .protocol import STAND_IN_IPAM, Chain, Fault, Head, plugins_in


def handle(request: dict[str, Any]) -> dict[str, Any]:
    """Takes root, plugins (names to paths), chains and timeout; gives a protocol.Report."""
    root = Root(request["root"])
    paths = {name: root.real(path) for name, path in request["plugins"].items()}

    def confined() -> dict[str, Any]:
        probe = _Probe(Runner({name: f"{BIN_DIR}/{name}" for name in paths}, request["timeout"]))
        for planned in request["chains"]:
            probe.run(planned)
        return dict(probe.found(), no_sandbox=None, privileged=sandbox.is_privileged())

    try:
        found = sandbox.run(confined, paths)
    except sandbox.NoSandbox as reason:
        # VERSION alone is safe without one.
        found = dict(_Probe(Runner(paths, request["timeout"])).found(), no_sandbox=str(reason), privileged=False)
    return dict(found, live=root.is_live)


class _Probe:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._versions: dict[str, list[str]] = {}
        self._tried: list[Chain] = []
        self._passed: set[str] = set()
        self._faults: list[Fault] = []
        for name in runner.paths:
            try:
                self._versions[name] = runner.versions(name)
            except Failure as failure:
                self._faults.append(failure.fault())

    def found(self) -> dict[str, Any]:
        return {"versions": self._versions, "passed": sorted(self._passed), "faults": self._faults}

    def run(self, planned: Chain) -> None:
        """A plugin that cannot take part is left out, so that it hides nothing about the others."""
        names = [name for plugin in planned["plugins"] for name in plugins_in(plugin)]
        if not names or planned in self._tried:
            return
        self._tried.append(planned)
        version = planned["version"] or self._newest_version(names)
        unfit = [name for name in names if not self._is_fit(name, version)]
        if unfit:
            self._run_without(unfit[0], planned)
            return
        try:
            failures = chain.run(self._runner, planned, version)
        except Failure as failure:
            self._blame(failure, planned)
        except OSError as error:
            text = f"{error.filename or 'setup'}: {error.strerror}"
            self._faults += [Failure(name, "ADD", "setup", text).fault(planned["network"]) for name in names]
        else:
            self._passed.update(names)
            self._faults += [failure.fault(planned["network"]) for failure in failures]

    def _newest_version(self, names: list[str]) -> str:
        """Of those that most of these plugins support."""
        return max(reversed(results.VERSIONS), key=lambda v: sum(v in self._versions.get(n, ()) for n in names))

    def _is_fit(self, name: str, version: str) -> bool:
        hung = any(fault["plugin"] == name and fault["cause"] == "timeout" for fault in self._faults)
        return version in self._versions.get(name, ()) and not hung

    def _blame(self, failure: Failure, planned: Chain) -> None:
        """A plugin passes its IPAM plugin's failure on as its own, so that one is tried alone first."""
        name, *ipam = plugins_in(planned["plugins"][0])
        if ipam and failure.plugin == name:
            self.run(_ipam_alone(planned))
            faults = {(fault["plugin"], fault["command"], fault["network"]) for fault in self._faults}
            if (ipam[0], "ADD", planned["network"]) in faults:
                self._run_without(ipam[0], planned)
                return
        self._faults.append(failure.fault(planned["network"]))
        self._run_without(failure.plugin, planned)

    def _run_without(self, name: str, planned: Chain) -> None:
        first, *others = planned["plugins"]
        ipam = plugins_in(first)[1:]
        if name in ipam:
            self.run(_like(planned, planned["head"], [dict(first, ipam={"type": STAND_IN_IPAM}), *others]))
        elif name == first["type"]:
            if ipam:
                self.run(_ipam_alone(planned))
            self.run(_like(planned, "stand-in", others))
        else:
            self.run(_like(planned, planned["head"], [first, *(other for other in others if other["type"] != name)]))


def _like(planned: Chain, head: Head, plugins: list[dict[str, Any]]) -> Chain:
    return Chain(network=planned["network"], version=planned["version"], head=head, plugins=plugins)


def _ipam_alone(planned: Chain) -> Chain:
    ipam = planned["plugins"][0]["ipam"]
    return _like(planned, "ipam", [{"type": ipam["type"], "ipam": ipam}])
