"""One look at the node's runtime, which the parts of a survey share: its programs, its files and its answers."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..._node import processes
from ..._node.launch import is_the_nodes_own
from ..._node.root import Root
from ..kubelet.installers import Layout
from . import cri, masking, runtimes
from .config_files import ConfigFiles, NamedFile, SurveyedFiles


@dataclass
class RuntimeSurvey:
    candidates: list[runtimes.Candidate]
    files: SurveyedFiles
    status: cri.Status | None
    """None where there is no socket to ask."""
    started: float | None
    is_edited: bool
    """Its files may have changed since it started."""
    helper_dirs: list[str] = field(default_factory=list)
    """Where installers keep the programs that plugins fall back on."""
    built_in_networks: dict[str, str] = field(default_factory=dict)
    """By directory of networks, the installer that writes one there and runs its provider in its own process."""
    absent_helpers: list[str] = field(default_factory=list)
    """The programs that a candidate may start for pods, and would not find."""


class RuntimeReader:
    def __init__(
        self, root: Root, endpoint: str, layouts: Sequence[Layout], named_files: Sequence[NamedFile] = ()
    ) -> None:
        """`endpoint` is the one that the kubelet names, if any."""
        self._root = root
        self.endpoint = endpoint.removeprefix("unix://")
        self._layouts, self._named_files = layouts, named_files
        kinds = runtimes.kinds(layouts)
        self.candidates = runtimes.candidates(root, endpoint, kinds)
        self.survey: RuntimeSurvey | None = None
        """None until a part has asked for the runtime's files."""
        self._collected: ConfigFiles | None = None
        self._has_run = False
        self.units = [kind.unit for kind in kinds if kind.unit]
        """Every service that may run a runtime."""

    @cached_property
    def with_releases(self) -> list[runtimes.Candidate]:
        # Of two daemons, such as the kubelet's containerd and Docker's, we cannot be sure which has answered.
        is_alone = sum(bool(each.process) for each in self.candidates) == 1
        name, version = (self.status.name, self.status.version) if is_alone and self.status else (None, None)
        return [
            runtimes.with_release(each, version if each.process and each.program == name else None)
            for each in self.candidates
        ]

    @property
    def sockets(self) -> list[str]:
        """Where the runtime should answer."""
        usual = [path for runtime in self.candidates for path in runtime.sockets]
        return [self.endpoint] if self.endpoint.startswith("/") else usual

    @cached_property
    def status(self) -> cri.Status | None:
        """Beside a runtime that serves the kubelet there may be one without CRI, such as Docker's."""
        first = None
        for path in self.sockets if is_the_nodes_own(self._root, "/run") else ():
            if self._root.exists(path):
                answer = replace(cri.ask(self._root.real(path)), socket=path)
                if not answer.error:
                    return answer
                first = first or answer
        return first

    @property
    def socket(self) -> str | None:
        """The path on this machine of the socket that answers, if one does."""
        return self._root.real(self.status.socket) if self.status and not self.status.error else None

    @property
    def serving(self) -> runtimes.Candidate | None:
        """The candidate whose socket answers, or else the likeliest."""
        socket = self._root.resolve(self.status.socket) if self.status else ""
        answering = (each for each in self.candidates if socket in map(self._root.resolve, each.sockets))
        return next(answering, self.candidates[0] if self.candidates else None)

    def config_files(self, standard: Collection[str], conf_dirs: Sequence[str], can_run: bool) -> ConfigFiles:
        """The parts of a survey share one collection. `can_run` says whether the runtime's program may be run."""
        if self._collected is None or (can_run and not self._has_run):
            self._collected, self._has_run = self._collect(standard, conf_dirs, can_run), can_run
        return self._collected

    def _collect(self, standard: Collection[str], conf_dirs: Sequence[str], can_run: bool) -> ConfigFiles:
        config, directories = ConfigFiles(self._root, standard, self._layouts, self._named_files), list(conf_dirs)
        candidates = self.with_releases if can_run else self.candidates
        for runtime in candidates:
            flags = runtime.flags
            config.collect_runtime(*runtime.config_patterns)
            directories += map(os.path.normpath, (*flags.get("cni-conf-dir", ()), *flags.get("cni-config-dir", ())))
            listed = ",".join([*flags.get("cni-bin-dir", ()), *flags.get("cni-plugin-dir", ())]).split(",")
            config.bin_dirs.update(map(os.path.normpath, (*listed, *runtime.default_bin_dirs)))
        if self.status and self.status.loaded:
            config.bin_dirs.update(self.status.loaded.bin_dirs)
            directories.append(self.status.loaded.conf_dir)
        for directory in directories:
            config.collect_conflists(directory)
        status, started = self._masked(config), self.started
        is_edited = started is None or bool(processes.changes(self._root, config.runtime_sources, started))
        helper_dirs = [directory for layout in self._layouts for directory in layout.helper_dirs]
        built_in = {os.path.dirname(each.network_file): each.name for each in self._layouts if each.network_file}
        self.survey = RuntimeSurvey(candidates, config.found, status, started, is_edited, helper_dirs, built_in)
        for runtime in (each for each in candidates if each.kind.helpers):
            self.survey.absent_helpers += runtimes.absent_helpers(self._root, runtime, config.programs)
        return config

    def _masked(self, config: ConfigFiles) -> cri.Status | None:
        """Following the loaded networks also collects the files and directories that they name."""
        status = self.status
        if not (status and status.loaded):
            return status
        try:
            networks = [config.follow(json.dumps(each).encode()) for each in status.loaded.networks]
        except masking.Unreadable:
            return replace(status, loaded=None)
        return replace(status, loaded=replace(status.loaded, networks=networks))

    @property
    def started(self) -> float | None:
        """When the serving runtime's process started."""
        with contextlib.suppress(OSError):
            if self.serving and self.serving.process:
                return processes.started(self._root, self.serving.process)
        return None
