"""A node's CNI as it is, from one survey."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...module_utils._cni.record import FORMAT, RECORD_PATH
from ...module_utils._cni.selinux import Label
from .._core.codes import NODE_FAILED
from .._core.findings import Refusal
from .._core.variables import ROOT
from .._network import attachments, loading
from .._network.conflist import Use
from .._runtime.detect import detect
from .._runtime.model import DEFAULT_BIN_DIR, DEFAULT_CONF_DIR
from .._runtime.node_files import NodeFiles, Unsurveyed
from .._steps.step import Host
from . import codes, variables
from .supply.releases import STANDARD, lowest_spec, numbers

_MAX_SURVEYS = 10


@dataclass(frozen=True)
class Binary:
    path: str
    stamp: list[int] | None
    is_file: bool
    defect: str | None
    """Why it cannot work; it completes a sentence that starts with its path."""
    entry: dict[str, Any] | None
    """What the install record says of this place."""
    state: dict[str, Any] | None = None
    sha256: str | None = None
    cni_versions: list[str] | None = None
    label: Label | None = None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_as_recorded(self) -> bool:
        return self.entry is not None and (self.state or {}).get("sha256") == self.entry["sha256"]

    def is_too_old_for(self, cni_version: str) -> bool:
        is_supported = self.cni_versions is None or cni_version in self.cni_versions
        return not is_supported and not never_supported(self.name, cni_version)


def never_supported(plugin: str, cni_version: str) -> bool:
    """Whether no release of the plugin ever took this version."""
    return is_malformed(cni_version) or numbers(cni_version) < numbers(lowest_spec(plugin))


def is_malformed(cni_version: str) -> bool:
    """Plugins compare versions as text, so none takes 1.0 or v1.0.0."""
    return not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", cni_version)


class NodePlugins:
    def __init__(self, reply: Mapping[str, Any], bin_dir: str) -> None:
        """Raises Unsurveyed if the reply lacks a file or directory that matters."""
        self.reply = reply
        self.request: dict[str, Any] = reply["request"]
        self.arch: str = reply["arch"]
        self.record: dict[str, Any] = reply["record"]
        self.is_running: bool = reply["membership"]["is_running"]
        """It has joined a cluster, or runs a kubelet."""
        self.files = files = NodeFiles(reply)
        self.runtime = detect(files, reply["runtimes"], reply["membership"])
        self.search_dirs = [self._resolved(path) for path in self.runtime.bin_dirs if path.startswith("/")]
        if bin_dir == "runtime" and not (self.runtime.is_understood and self.search_dirs):
            message = "cni_plugins_bin_dir is runtime, but the runtime's configuration gives no usable directory"
            raise Refusal(*self.runtime.findings, NODE_FAILED("cni_plugins_bin_dir", message, "Give it a path."))
        self.bin_dir = self.search_dirs[0] if bin_dir == "runtime" else self._resolved(bin_dir)
        if not (self.runtime.name and self.runtime.is_understood and self.search_dirs):
            # With no runtime to ask, the best guess is that it will read the directory that we fill.
            self.search_dirs = [self.bin_dir]
        self._first_dirs: dict[str, str] = {}
        self.networks = loading.load(files, self.runtime, self._unusable)
        self.pods = attachments.pods(self.networks.wanted, self.runtime)
        by_runtime = {use.plugin for _network, use in self.uses if use.first_dir is None}
        by_multus = (use for _network, use in self.uses if use.plugin not in by_runtime)
        self._first_dirs = {use.plugin: self._resolved(use.first_dir) for use in by_multus if use.first_dir}

    def _resolved(self, directory: str) -> str:
        if directory not in self.reply["resolved"]:
            raise Unsurveyed("bin_dirs", directory)
        return str(self.reply["resolved"][directory])

    def _unusable(self, use: Use) -> str | None:
        binary = self.find(use.plugin)
        if binary is None:
            return f"{use.plugin} is not in {', '.join(self.search_dirs)}"
        if binary.cni_versions is not None and use.cni_version not in binary.cni_versions:
            return f"{binary.path} does not support cniVersion {use.cni_version}"
        return binary.defect and f"{binary.path} {binary.defect}"

    def directory(self, path: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self.reply["directories"].get(self.reply["resolved"].get(path, path))
        return found

    def names_in(self, directory: str) -> list[str]:
        return sorted((self.directory(directory) or {}).get("binaries", ()))

    def binary(self, path: str) -> Binary | None:
        directory, name = posixpath.split(path)
        seen = (self.directory(directory) or {}).get("binaries", {}).get(name)
        return None if seen is None else Binary(path, entry=self.record["files"].get(path), **seen)

    def installed(self, name: str) -> Binary | None:
        """What stands in the directory that we fill."""
        return self.binary(posixpath.join(self.bin_dir, name))

    def dirs_for(self, name: str) -> list[str]:
        """Where this plugin is sought."""
        return list(dict.fromkeys([*filter(None, [self._first_dirs.get(name)]), *self.search_dirs]))

    @property
    def read_dirs(self) -> list[str]:
        """Where any plugin is sought."""
        return list(dict.fromkeys([*self.search_dirs, *self._first_dirs.values()]))

    def resolved(self, directory: str) -> str:
        """Without links, if the survey followed them."""
        return str(self.reply["resolved"].get(directory, directory))

    def find(self, name: str) -> Binary | None:
        """As libcni looks: the first regular file wins, executable or not."""
        binaries = (self.binary(posixpath.join(directory, name)) for directory in self.dirs_for(name))
        return next((binary for binary in binaries if binary and binary.is_file), None)

    @cached_property
    def ours(self) -> set[str]:
        """The names that the record lists in the directory that we fill."""
        return {posixpath.basename(path) for path in self.record["files"] if posixpath.dirname(path) == self.bin_dir}

    @cached_property
    def uses(self) -> list[tuple[loading.Network, Use]]:
        return [(network, use) for network in self.networks.wanted for use in network.uses]

    def cni_versions_for(self, name: str) -> set[str]:
        return {use.cni_version for _network, use in self.uses if use.plugin == name}

    @cached_property
    def needed_now(self) -> set[str]:
        """What the node's own network runs for every pod."""
        names = {use.plugin for network, use in self.uses if network.state != "template"}
        return names | {"loopback"} if names and self.runtime.needs_loopback else names


def survey_plugins(
    host: Host,
    always_hash: bool,
    directories: Iterable[str] = (),
    reply: Mapping[str, Any] | None = None,
    last_proof: dict[str, Any] | None = None,
) -> NodePlugins:
    """One module call, unless the runtime's files are written in a way that the node could not follow.

    A module that changes the node sends a fresh survey along, which is given as `reply`.
    """
    bin_dir = host.inputs[variables.BIN_DIR]
    request: dict[str, Any] = {
        "root": host.inputs[ROOT],
        "arch": host.inputs[variables.ARCH],
        "standard": sorted(STANDARD),
        "always_hash": always_hash,
        "last_proof": last_proof,
        "configs": [],
        "conf_dirs": [DEFAULT_CONF_DIR, loading.MULTUS_CONF_DIR],
        "bin_dirs": [DEFAULT_BIN_DIR, bin_dir, *directories],
    }
    for _survey in range(_MAX_SURVEYS):
        reply = {"request": request, **(reply or host.call("_cni_survey", request))}
        if "newer_format" in reply:
            message = f"{RECORD_PATH} has format {reply['newer_format']}, and this release reads up to {FORMAT}"
            raise Refusal(codes.RECORD_TOO_NEW(RECORD_PATH, message))
        try:
            return NodePlugins(reply, bin_dir)
        except Unsurveyed as missed:
            request[missed.key].append(missed.value)
            reply, lacking = None, missed.value
    raise Refusal(NODE_FAILED("runtime", f"Cannot follow the runtime's configuration to {lacking}"))
