"""A node's configuration as one survey saw it, and the plan of what it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

from ...module_utils._config.apply import Target
from ...module_utils._config.edits import Edit
from ...module_utils._config.record import KEPT_DIR, RECORD_PATH
from ...module_utils._config.survey import ConfigSurvey, Request
from ...module_utils._facts import survey
from ...module_utils._facts.kubelet.survey import KubeletSurvey
from ...module_utils._node.files import State, same_content
from ...module_utils._node.journal import FORMAT, Entry
from .._core.findings import CheckError, Finding
from .._core.variables import ROOT
from .._core.versions import Version
from .._model import installers
from .._model.kubelet.configuration import KubeletConfig
from .._model.kubelet.gates import Gates
from .._model.kubelet.startup import final_gates
from .._model.network.node_network import WANTED, NodeNetwork
from .._model.providers.requirements import NetworkRequirement
from .._run.facts import BIN_DIR
from .._run.host import Host, request_for
from . import codes

T = TypeVar("T")
HEADER = "# Written by nodeready.k8s, which replaces any edit. Change its node_config variables instead.\n"


def ask(host: Host, reply: type[T], action: str, request: Any) -> T:
    return host.ask(reply, "_node_config", {"action": action, **request})


def target(host: Host) -> Target:
    return Target(root=host.inputs[ROOT], installers=installers.for_node())


def survey_request(host: Host) -> survey.Request:
    health = WANTED["health"].copy()
    health["bin_dirs"] = [*health["bin_dirs"], host.inputs[BIN_DIR]]
    return request_for(host, WANTED | {"health": health})


def survey_node(host: Host, needs_record: bool = False) -> ConfiguredNode:
    paths = [path for path in [host.inputs[BIN_DIR]] if path.startswith("/")]
    found = ask(
        host, ConfigSurvey, "survey", Request(survey=survey_request(host), paths=paths, needs_record=needs_record)
    )
    if newer := found.record.newer_format:
        message = f"{RECORD_PATH} has format {newer}, and this release reads up to {FORMAT}"
        raise CheckError(codes.RECORD_TOO_NEW(RECORD_PATH, message))
    return ConfiguredNode(host, found)


class ConfiguredNode:
    def __init__(self, host: Host, seen: ConfigSurvey) -> None:
        self.host, self.seen, self.record = host, seen, seen.record
        self.survey = cast(survey.Survey, seen.survey)

    def with_files_of(self, after: survey.Survey) -> ConfiguredNode:
        return ConfiguredNode(self.host, replace(self.seen, survey=after))

    def network(self, requirements: Sequence[NetworkRequirement] = ()) -> NodeNetwork:
        """The network as the runtime's next start will have it."""
        return NodeNetwork(self.survey, requirements, after_restart=True)

    @cached_property
    def kubelet(self) -> KubeletConfig:
        """The kubelet's configuration at its next start."""
        found = cast(KubeletSurvey, self.survey.kubelet)
        start = found.next or found.running
        return KubeletConfig.read(start, bool(found.running), self.survey.is_running) if start else KubeletConfig()

    @cached_property
    def version(self) -> Version | None:
        """The kubelet's version. An image for another architecture cannot report it, so a variable may."""
        named = self.kubelet.launch.version or self.host.inputs.foreign("node_features_kubelet_version")
        return Version.parse(named) if isinstance(named, str) else None

    @cached_property
    def gates(self) -> Gates | None:
        return final_gates(self.version.minor, self.kubelet.setup) if self.version else None

    def ours(self, note: str) -> tuple[str, Entry] | None:
        """The file whose entry in the record has this key."""
        return next(((path, entry) for path, entry in self.record.files.items() if note in entry), None)

    def noted(self, note: str) -> Any:
        found = self.ours(note)
        return found[1][note] if found else None

    def is_intact(self, path: str) -> bool:
        return same_content(self.record.states.get(path), self.record.files.get(path))

    def resolved(self, path: str) -> str:
        return self.seen.resolved.get(path, path)


@dataclass
class Plan:
    """What a node needs, before anything is known of whether that is safe."""

    edits: list[Edit] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    sysctls: list[str] = field(default_factory=list)
    """The modules to load, and the sysctls to turn on, in the running kernel."""
    daemons: set[str] = field(default_factory=set)
    """The daemons that may be restarted."""
    gates: dict[str, bool] = field(default_factory=dict)
    bin_dir: str | None = None
    """The gates and the directory that must be in effect afterwards."""
    errors: list[Finding] = field(default_factory=list)
    """The errors that keep anything from being written."""
    findings: list[Finding] = field(default_factory=list)
    is_rollback: bool = False
    is_audit: bool = False

    def leave_alone(self, path: str, why: str, earlier: State | None, has_effect: bool = True) -> None:
        """Without `has_effect`, the file keeps nothing of our change in effect."""
        kept = f"; the earlier file is {KEPT_DIR}/{earlier['sha256']}" if earlier else ""
        finding = codes.LEFT_ALONE(path, f"{path} {why}, so it stays as it is{kept}")
        self.findings.append(finding.incomplete() if has_effect else finding)


def setting_name(sysctl: str) -> str:
    return sysctl.replace("/", ".")
