"""A node's kubelet, how the workloads fit the fleet, and what blocks an upgrade."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils._facts.kubelet.survey import Kernel
from .._core.findings import Finding
from .._core.inputs import Inputs
from .._core.versions import Version, dotted
from .._model.codes import CONFIG_INVALID, KUBELET_UNREADABLE
from .._model.kubelet.settings import StartupError
from .._run.facts import Boots, Facts
from .._run.playbooks import Purpose
from .._sources.documents import place_in
from .._sources.reading import Manifests
from . import codes, variables
from .abilities import ClusterNode
from .control_plane import Stated

_TODAY = {
    "gate": codes.GATE_FATAL,
    "flag": codes.FLAG_INVALID,
    "value": CONFIG_INVALID,
    "ids": codes.ID_RANGE_INVALID,
    "machine": codes.MACHINE_UNFIT,
}


@dataclass(frozen=True)
class Blocker:
    version: str
    """The first minor at which it shows."""
    code: str
    severity: str
    subject: str
    message: str
    fix: str
    finding: Finding = field(repr=False)

    @classmethod
    def of(cls, version: Version, finding: Finding) -> Blocker:
        fields = finding.code, finding.severity, finding.subject, finding.message, finding.fix
        return cls(dotted(version.minor), *fields, finding)


def startup_finding(error: StartupError, after: Version | None = None) -> Finding:
    """`after` is the version of an upgrade that brings it."""
    if error.kind == "advice":
        return codes.RUNTIME_OLD(error.subject, error.cause[0].upper() + error.cause[1:], error.fix)
    who = f"Kubelet {after}" if after else "The kubelet"
    message = f"{who} {'would' if error.certain else 'may'} not start: {error.cause}"
    if error.kind == "ids" and not error.certain:
        return KUBELET_UNREADABLE(error.subject, message, error.fix)
    code = _TODAY[error.kind]
    if after and error.kind != "ids":
        code = codes.GATE_BLOCKS_UPGRADE if error.kind == "gate" else codes.BLOCKS_UPGRADE
    return code(error.subject, message, error.fix, None if error.certain else "warning").at(place_in(error.origin))


Answer = Literal["blocked", "unchecked", "warnings", "clear"]
ANSWERS: tuple[Answer, ...] = ("blocked", "unchecked", "warnings", "clear")
"""The answers, with the worst first."""

NOT_CHECKED = {
    "Removed APIs in your objects and charts": "Pluto, kubent or kubepug",
    "Whether add-ons support the new version": "their release notes, Nova, or EKS's upgrade insights",
    "The control plane's gates on its own nodes": "its kubeadm or kops configuration among nodeready_manifests",
    "etcd, certificates, and the control plane's other flags": "kubeadm upgrade plan, or your installer's own check",
}
"""What we do not check, each with the tools that do."""


@dataclass(frozen=True)
class Asked:
    """The variables that say which versions a host's cluster has and will have."""

    target: Version | None = None
    control_plane: Version | None = None
    kubelet: Version | None = None

    @classmethod
    def of(cls, inputs: Inputs) -> Asked:
        names = variables.TARGET_VERSION, variables.CONTROL_PLANE_VERSION, variables.KUBELET_VERSION
        return cls(*(inputs[name] for name in names))


@dataclass(frozen=True)
class NodeUpgrade:
    """What one host's own examination found."""

    asked: Asked
    version: Version | None = None
    blockers: tuple[Blocker, ...] = ()
    unchecked: str | None = None
    planned_faults: frozenset[str] = frozenset()
    """The manifests' gates that the host has reported, since it has none of its own yet."""


@dataclass(frozen=True)
class Group:
    """Nodes that are alike, or one object of the manifests."""

    kind: Literal["hosts", "nodes", "manifest"]
    names: list[str]
    version: str | None
    target: str
    answer: Answer
    blockers: list[Blocker]
    unchecked: str | None


@dataclass(frozen=True)
class Upgrade:
    targets: list[str]
    answer: Answer
    groups: list[Group]
    not_checked: dict[str, str]


def answer_for(blockers: Iterable[Blocker], unchecked: str | None) -> Answer:
    severities = {blocker.severity for blocker in blockers}
    if "error" in severities:
        return "blocked"
    return "unchecked" if unchecked or "unchecked" in severities else "warnings" if severities else "clear"


@dataclass(frozen=True)
class Member:
    """What the check across the fleet needs of a host."""

    node: ClusterNode
    manifests: Manifests
    workloads_key: str | None
    control_plane: Stated
    boots: Boots = field(default_factory=Boots)
    purpose: Purpose = field(default_factory=Purpose)


@dataclass(frozen=True)
class RuntimeFacts:
    socket: str | None
    name: str | None
    version: str | None
    handlers: dict[str, list[str]] | None
    features: list[str] | None


@dataclass(frozen=True)
class KubeletFacts(Facts):
    kubelet_version: str | None
    provisional: bool
    running: bool
    installer: str | None
    feature_gates: dict[str, bool | None]
    gate_sources: dict[str, str]
    effective_gates: dict[str, bool | None]
    declared: list[str] | None
    undetermined: list[str] | None
    runtime: RuntimeFacts
    kernel: Kernel
    member: Member = field(repr=False)
    upgrade: NodeUpgrade = field(default=NodeUpgrade(Asked()), repr=False)

    @property
    def caption(self) -> str | None:
        return self.kubelet_version and f"kubelet {self.kubelet_version}"


@dataclass(frozen=True)
class NodeFacts(KubeletFacts):
    """The facts of a Node that is known only from the live cluster."""

    was_asked: bool = field(default=False, repr=False)

    @property
    def evidence(self) -> Collection[str]:
        return ("kubelet", "cluster") if self.was_asked else ("cluster",)


@dataclass(frozen=True, kw_only=True)
class HostsVerdict:
    verdict: str
    reason: str
    scheduled: bool | None = None
    runs: bool | None = None
    hosts: list[str]


@dataclass(frozen=True)
class WorkloadFit:
    kind: str
    namespace: str
    name: str
    source: str
    requires: list[str]
    verdicts: list[HostsVerdict]


@dataclass(frozen=True)
class WorkloadFacts(Facts):
    workloads: list[WorkloadFit]
    upgrade: Upgrade | None = None
