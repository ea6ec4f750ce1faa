"""A node's health in the report, and the page's table of each step of a pod's path."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._facts.traffic.trials import PodNetwork, Trial
from .._core.findings import Code, Finding, Symptom
from .._model.traffic.trials import KINDS, Attempt
from .._run.facts import Facts, Fleet, Stage
from .identity import Identity

_SYMPTOMS = {
    "Runtime": {Symptom.RUNTIME_EXITS, Symptom.NO_RUNTIME},
    "Kubelet": {Symptom.KUBELET_EXITS, Symptom.NO_KUBELET},
    "Sandbox": {Symptom.POD_SETUP_FAILS, Symptom.NO_POD_STARTS},
    **{
        step: {kind.symptom for kind in KINDS.values() if kind.step == step}
        for step in dict.fromkeys(kind.step for kind in KINDS.values())
    },
}
_OF_DAEMONS = {"up": "passed", "down": "failed", None: "not tried"}


@dataclass(frozen=True)
class Addresses:
    ranges: list[str]
    size: int
    leased: int


@dataclass(frozen=True)
class Span:
    """Addresses that a node gives out, as numbers."""

    version: int
    first: int
    last: int
    subnet: str


@dataclass(frozen=True)
class Traffic:
    attempts: list[Attempt] = field(default_factory=list)
    unsent: list[Trial] = field(default_factory=list)
    """The trials that wait for the task that sends."""
    senders: list[PodNetwork] = field(default_factory=list)
    host_ports: list[Trial] = field(default_factory=list)
    """Some of the node's trials of its hostPorts, which other nodes repeat."""
    ended: list[str] = field(default_factory=list)
    """The pods that have ended or stopped listening since the survey. A failure to reach them is nobody's fault."""
    predictions: list[Finding] = field(default_factory=list)
    """The findings that expect traffic to fail, as their checks made them."""
    enforces_policy: bool = False
    may_lack_services: bool = False
    """The cluster may not have its Service proxy and its DNS yet."""
    is_wanted: bool = False
    gap: str | None = None
    before: list[Attempt] | None = None
    """The attempts before this run changed the node. None if it has changed nothing."""
    predicted_before: Collection[tuple[str, str]] = ()
    judged: list[Finding] = field(default_factory=list)
    skipped_codes: list[Code] = field(default_factory=list)
    """With `judged`, what the last judgement added to the outcome, and the next takes back."""


@dataclass(frozen=True)
class HealthFacts(Facts):
    stage: Stage
    runtime: str | None
    runtime_state: str | None
    """`up` or `down`; None where it was not asked."""
    kubelet_state: str | None
    network: str | None
    """The file of the network that pods get."""
    pods: int | None
    addresses: list[Addresses]
    cluster: str | None = field(default=None, repr=False)
    spans: tuple[Span, ...] = field(default=(), repr=False)
    identity: Identity = field(default_factory=Identity, repr=False)
    has_own_cidr: bool = field(default=False, repr=False)
    """The node gives out the addresses of its own Node's podCIDRs."""
    hands_on_ports: bool | None = field(default=None, repr=False)
    has_sandboxes: bool = field(default=False, repr=False)
    traffic: Traffic = field(default_factory=Traffic, repr=False)
    comparable: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def attempts(self) -> Sequence[Attempt]:
        return self.traffic.attempts

    @property
    def settings(self) -> Mapping[str, str]:
        return self.comparable

    @property
    def maps_host_ports(self) -> bool | None:
        return self.hands_on_ports

    @property
    def evidence(self) -> Collection[str]:
        asked = {"runtime": self.runtime_state, "kubelet": self.kubelet_state}
        asked["traffic"] = next((each.result for each in self.attempts if each.result != "not-tried"), None)
        return ["files", *(name for name, state in asked.items() if state)]


@dataclass(frozen=True)
class NodeHealth(HealthFacts):
    """The health of a Node that is known only from the live cluster."""

    @property
    def evidence(self) -> Collection[str]:
        return ("cluster",)


@dataclass(frozen=True)
class Row:
    nodes: list[str]
    facts: HealthFacts
    """The facts of the first node."""
    path: dict[str, str]
    other_errors: tuple[str, ...]
    """The codes of the errors that belong to no step, so that no row of a broken node is all green."""
    fullest: int | None
    """The greatest share of a range that is leased, in percent."""


def _path(facts: HealthFacts, findings: Sequence[Finding]) -> dict[str, str]:
    path = dict.fromkeys(_SYMPTOMS, "not tried")
    path |= {"Runtime": _OF_DAEMONS[facts.runtime_state], "Kubelet": _OF_DAEMONS[facts.kubelet_state]}
    path |= {"Sandbox": "passed"} if facts.has_sandboxes else {}
    path |= {KINDS[each.kind].step: "passed" for each in facts.traffic.attempts if each.result == "passed"}
    doubts = (each for each in findings if each.is_a_doubt)
    for state, some in (("in doubt", doubts), ("failed", (each for each in findings if each.severity == "error"))):
        symptoms = {symptom for each in some for symptom in each.explained}
        path |= {step: state for step, own in _SYMPTOMS.items() if own & symptoms}
    return path


def _other_errors(findings: Sequence[Finding]) -> tuple[str, ...]:
    on_the_path = set().union(*_SYMPTOMS.values())
    errors = (each for each in findings if each.severity == "error" and on_the_path.isdisjoint(each.explained))
    return tuple(dict.fromkeys(each.code for each in errors if each.ignored is None))


def path_rows(fleet: Fleet[HealthFacts]) -> list[Row]:
    paths = {name: _path(facts, fleet.findings.get(name, ())) for name, facts in fleet.facts.items()}
    others = {name: _other_errors(fleet.findings.get(name, ())) for name in fleet.facts}

    def likeness(name: str) -> tuple[object, ...]:
        facts = fleet.facts[name]
        return type(facts), facts.stage, facts.runtime, facts.network, *paths[name].values(), others[name]

    rows = []
    for group in fleet.fold_nodes(fleet.facts, likeness):
        pools = (pool for name in group for pool in fleet.facts[name].addresses)
        fullest = max((100 * pool.leased // pool.size for pool in pools if pool.size > 0), default=None)
        rows.append(Row(group, fleet.facts[group[0]], paths[group[0]], others[group[0]], fullest))
    return rows
