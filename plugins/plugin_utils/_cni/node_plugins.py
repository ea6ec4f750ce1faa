"""A node's CNI as it is, from one survey."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from ...module_utils._cni.binaries import UNKNOWN_RELEASE, Directory, PluginFile
from ...module_utils._cni.record import RECORD_PATH
from ...module_utils._facts.plugins import LastProof, PluginsSurvey, Request
from ...module_utils._facts.runtime.survey import RuntimeSurvey
from ...module_utils._facts.survey import Parts, Survey
from ...module_utils._node.journal import FORMAT, Entry
from .._core.codes import NODE_FAILED
from .._core.findings import CheckError
from .._core.versions import numbers
from .._model.network.conflist import Use
from .._model.network.node_network import LoadedNetwork
from .._model.providers import NETWORK_DIRS
from .._model.runtime.detect import detect
from .._model.runtime.model import DEFAULT_BIN_DIR, DEFAULT_CONF_DIR, NodeFiles
from .._run.facts import AS_THE_RUNTIME
from .._run.host import Host, survey
from . import codes, variables
from .releases import STANDARD, lowest_spec


@dataclass(kw_only=True)
class Binary(PluginFile):
    path: str
    entry: Entry | None
    """What the install record says of this place."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_as_recorded(self) -> bool:
        return self.entry is not None and (self.state or {}).get("sha256") == self.entry["sha256"]

    @property
    def release(self) -> str | None:
        """The release that our record names, or else the one that the plugin reports."""
        recorded = self.entry.get("release") if self.entry and self.is_as_recorded else None
        return recorded or (None if self.about == UNKNOWN_RELEASE else self.about)

    def is_too_old_for(self, cni_version: str) -> bool:
        is_supported = self.cni_versions is None or cni_version in self.cni_versions
        return not is_supported and not never_supported(self.name, cni_version)


def never_supported(plugin: str, cni_version: str) -> bool:
    """Whether no release of the plugin ever took this version."""
    return is_malformed(cni_version) or numbers(cni_version) < numbers(lowest_spec(plugin))


def is_malformed(cni_version: str) -> bool:
    """Plugins compare versions as text, so none takes 1.0 or v1.0.0."""
    return not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", cni_version)


class NodePlugins(LoadedNetwork):
    """The network as the node's files have it, with each plugin's file and the install record."""

    def __init__(self, surveyed: Survey, request: Request, bin_dir: str, foreseen_dirs: Sequence[str] = ()) -> None:
        """`surveyed` is the answer to the request. `foreseen_dirs` are those that the runtime is about to read."""
        self.foreseen_dirs = foreseen_dirs
        self.survey = surveyed
        self.request = request
        self.seen = seen = cast(PluginsSurvey, surveyed.plugins)
        if seen.newer_format:
            message = f"{RECORD_PATH} has format {seen.newer_format}, and this release reads up to {FORMAT}"
            raise CheckError(codes.RECORD_TOO_NEW(RECORD_PATH, message))
        self.arch, self.record, self.is_running = seen.arch, seen.record, surveyed.is_running
        daemons = cast(RuntimeSurvey, surveyed.runtime)
        self.runtime = detect(daemons, self.is_running)
        if foreseen_dirs:
            self.runtime = replace(self.runtime, bin_dirs=list(foreseen_dirs), bin_dirs_set_by="node_config")
        self.search_dirs = [self.resolved(path) for path in self.runtime.bin_dirs if path.startswith("/")]
        if bin_dir == AS_THE_RUNTIME and not (self.runtime.is_understood and self.search_dirs):
            message = "cni_plugins_bin_dir is runtime, but the runtime's configuration gives no usable directory"
            raise CheckError(*self.runtime.findings, NODE_FAILED("cni_plugins_bin_dir", message, "Give it a path."))
        self.bin_dir = self.search_dirs[0] if bin_dir == AS_THE_RUNTIME else self.resolved(bin_dir)
        if not (self.runtime.name and self.runtime.is_understood and self.search_dirs):
            # With no runtime to ask, the best guess is that it will read the directory that we fill.
            self.search_dirs = [self.bin_dir]
        listings = {
            path: [name for name, file in directory.files.items() if file.is_file]
            for path, directory in seen.directories.items()
        }
        super().__init__(NodeFiles(daemons.files), self.runtime, self.is_running, self.search_dirs, listings)

    def redirected(self) -> NodePlugins:
        """The node as node_config_runtime_dirs is going to leave it."""
        if self.bin_dir in self.search_dirs or not self.runtime.is_redirectable:
            return self
        return NodePlugins(self.survey, self.request, self.bin_dir, [self.bin_dir])

    def _why_unusable(self, use: Use) -> str | None:
        binary = self.find(use.plugin)
        if binary is None:
            return super()._why_unusable(use)
        if binary.cni_versions is not None and use.cni_version not in binary.cni_versions:
            return f"{binary.path} does not support cniVersion {use.cni_version}"
        return binary.defect and f"{binary.path} {binary.defect}"

    def directory(self, path: str) -> Directory | None:
        return self.seen.directories.get(self.resolved(path))

    def _files_in(self, path: str) -> dict[str, PluginFile]:
        directory = self.directory(path)
        return directory.files if directory else {}

    def names_in(self, directory: str) -> list[str]:
        return sorted(self._files_in(directory))

    def binary(self, path: str) -> Binary | None:
        directory, name = posixpath.split(path)
        file = self._files_in(directory).get(name)
        return Binary(path=path, entry=self.record.files.get(path), **vars(file)) if file else None

    def installed(self, name: str) -> Binary | None:
        """The file of this name in the directory that we fill."""
        return self.binary(posixpath.join(self.bin_dir, name))

    @property
    def read_dirs(self) -> list[str]:
        """The directories in which any plugin is sought."""
        return list(dict.fromkeys([*self.search_dirs, *self._first_dirs.values()]))

    @property
    def all_dirs(self) -> list[str]:
        """The directories in which any plugin is sought, and the one that we fill."""
        return list(dict.fromkeys([*self.read_dirs, self.bin_dir]))

    def resolved(self, directory: str) -> str:
        """The directory without links, if the survey followed them."""
        return self.seen.resolved.get(directory, directory)

    def find(self, name: str) -> Binary | None:
        """As libcni looks: the first regular file wins, executable or not."""
        binaries = (self.binary(posixpath.join(directory, name)) for directory in self.dirs_for(name))
        return next((binary for binary in binaries if binary and binary.is_file), None)

    @cached_property
    def ours(self) -> set[str]:
        """The names that the record lists in the directory that we fill."""
        return {posixpath.basename(path) for path in self.record.files if posixpath.dirname(path) == self.bin_dir}

    @property
    def intact(self) -> list[Binary]:
        """Our plugins that still hold what we wrote."""
        return [binary for binary in map(self.installed, sorted(self.ours)) if binary and binary.is_as_recorded]

    def cni_versions_for(self, name: str) -> set[str]:
        return {use.cni_version for _network, use in self.uses if use.plugin == name}


def survey_plugins(
    host: Host,
    always_hash: bool,
    directories: Iterable[str] = (),
    last_proof: LastProof | None = None,
    foreseen_dirs: Sequence[str] = (),
) -> NodePlugins:
    bin_dir = host.inputs[variables.BIN_DIR]
    request = Request(
        arch=host.inputs[variables.ARCH],
        standard=sorted(STANDARD),
        always_hash=always_hash,
        last_proof=last_proof,
        conf_dirs=[DEFAULT_CONF_DIR, *NETWORK_DIRS],
        bin_dirs=[DEFAULT_BIN_DIR, bin_dir, *directories, *foreseen_dirs],
    )
    return NodePlugins(survey(host, Parts(plugins=request)), request, bin_dir, foreseen_dirs)
