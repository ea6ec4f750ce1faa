"""Findings, the one currency in which every domain answers."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from types import ModuleType
from typing import Any, Literal

from ...module_utils._node.redaction import without_credentials
from .commands import commands_in
from .places import NOWHERE, Place

Severity = Literal["error", "warning", "unchecked", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "unchecked", "info")
Party = Literal["node", "pair", "cluster"]


@dataclass(frozen=True)
class Prediction:
    """The traffic that a finding expects to fail. Trials confirm the finding, or overrule it."""

    symptoms: frozenset[Symptom]
    family: int | None = None
    """4 or 6. None stands for both."""
    is_suspicion: bool = False
    """The finding is reported only beside a failed trial."""
    is_in_transit: bool = False
    """It loses packets between nodes, so a refusal or a failure within the node points elsewhere."""


@dataclass(frozen=True)
class Difference:
    setting: str
    value: str
    usual: str
    since: str | None = None
    """When this node last worked, with the usual value. Without it, that is the value of the nodes that work."""

    def __str__(self) -> str:
        if self.since:
            return f"{self.setting}: {self.value} now, but {self.usual} on {self.since}"
        return f"{self.setting}: {self.value} here, but {self.usual} on the nodes that work"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    subject: str
    message: str
    fix: str
    """Prose in which backticks enclose each command, and nothing else."""
    ignored: str | None = None
    """The operator's reason, if nodeready_ignore accepts this finding."""
    variant: str | None = None
    """What tells apart two findings of one code and subject from night to night, such as the ID of a CVE."""
    hidden_codes: tuple[str, ...] | None = None
    """The codes whose checks an unchecked finding kept from running. None stands for all of its role's codes."""
    pods: tuple[str, ...] = ()
    """The pods that the message names, as namespace/name. They do not tell two nodes' problems apart."""
    is_incomplete: bool = False
    """The run has not done all that it was asked to, so it fails unless this finding is accepted."""
    concerns: tuple[str, ...] = ()
    """What the finding is about besides its subject, such as the plugins that a wrong directory hides."""
    prediction: Prediction | None = None
    party: Party = field(default="node", compare=False)
    """Who is blamed for a failed trial."""
    differences: tuple[Difference, ...] = field(default=(), compare=False)
    """For a failure that no known cause explains, the likeliest first."""
    place: Place = field(default=NOWHERE, repr=False)
    """Where the value that causes it is written. The report turns this into `file` and `line`."""
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    kind: Code | None = field(default=None, compare=False, repr=False)
    """The Code that made the finding. One that was read from a stored report has none."""

    @property
    def commands(self) -> list[str]:
        return commands_in(self.fix)

    @property
    def is_open_error(self) -> bool:
        """It is an error that nodeready_ignore has not accepted."""
        return self.severity == "error" and self.ignored is None

    @property
    def is_normal_while_joining(self) -> bool:
        return bool(self.kind and self.kind.is_normal_while_joining)

    @property
    def explained(self) -> Set[Symptom]:
        """The symptoms that it accounts for, if it is an error."""
        return {*(self.kind.explains if self.kind else ()), *(self.prediction.symptoms if self.prediction else ())}

    @property
    def is_suspicion(self) -> bool:
        return bool(self.prediction and self.prediction.is_suspicion)

    @property
    def is_a_doubt(self) -> bool:
        """Something was seen to fail, and that may be meant or may pass."""
        return self.severity == "warning" and bool(self.kind and self.kind.is_only_a_symptom)

    def explains(self, symptom: Symptom, other: Finding) -> bool:
        """Whether `other` shows the symptom, and this finding accounts for it."""
        if not (other.kind and symptom in other.kind.shows and symptom in self.explained):
            return False
        if (self.party, other.party) == ("pair", "cluster"):
            return False
        return symptom not in PER_PLUGIN or bool({self.subject, *self.concerns} & {other.subject, *other.concerns})

    def at(self, place: Place) -> Finding:
        return replace(self, place=place)

    def concerning(self, *names: str) -> Finding:
        return replace(self, concerns=names)

    def predicting(self, *symptoms: Symptom, family: int | None = None) -> Finding:
        """It becomes an error if one of these trials fails, and is no error if they all pass."""
        return replace(self, prediction=Prediction(frozenset(symptoms), family))

    def suspecting(self, *symptoms: Symptom, family: int | None = None, is_in_transit: bool = False) -> Finding:
        """It becomes an error if one of these trials fails, and is otherwise not reported."""
        prediction = Prediction(frozenset(symptoms), family, is_suspicion=True, is_in_transit=is_in_transit)
        return replace(self, prediction=prediction)

    def with_variant(self, variant: str) -> Finding:
        return replace(self, variant=variant)

    def hiding(self, *codes: Code) -> Finding:
        return replace(self, hidden_codes=tuple(code.name for code in codes))

    def incomplete(self) -> Finding:
        return replace(self, is_incomplete=True)

    def as_dict(self) -> dict[str, Any]:
        keys = ("code", "severity", "subject", "message", "fix", "commands", "ignored", "variant", "file", "line")
        stored = {key: value for key in keys if (value := getattr(self, key)) is not None}
        return stored | ({"differences": list(map(asdict, self.differences))} if self.differences else {})

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.fix}".rstrip()


@dataclass(frozen=True)
class Code:
    """One kind of finding. The manual's page of codes is generated from these."""

    name: str
    severity: Severity
    meaning: str
    fix: str
    explains: Set[Symptom] = field(default=frozenset(), compare=False)
    """The symptoms that an error of this kind causes. The report folds the findings that show them under it."""
    shows: Set[Symptom] = field(default=frozenset(), compare=False)
    """The symptoms that a finding of this kind may merely be a sign of."""
    is_normal_while_joining: bool = False
    is_about_upgrade: bool = False
    """It fails the run, but its node works today and keeps its status."""
    is_only_a_symptom: bool = False
    """It says that something fails, and not why."""
    is_about_input: bool = False
    """It comes of reading a file or a cluster. After such an error, what that input asks of a node is unknown."""

    def __call__(self, subject: str, message: str, fix: str | None = None, severity: Severity | None = None) -> Finding:
        return Finding(
            self.name,
            severity or self.severity,
            without_credentials(subject),
            without_credentials(message),
            without_credentials(fix or self.fix),
            kind=self,
        )


def codes_in(module: ModuleType) -> tuple[Code, ...]:
    return tuple(value for value in vars(module).values() if isinstance(value, Code))


class CheckError(Exception):
    """Work cannot go on, for these reasons. The only error that controller code raises on purpose."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class Unreachable(Exception):
    """The connection to the node is lost. It is no CheckError, so that no step goes on without the node."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.findings = (finding,)


@dataclass(frozen=True)
class Ignore:
    """One entry of nodeready_ignore."""

    code: str
    subject: str | None
    reason: str

    def matches(self, finding: Finding) -> bool:
        return self.code == finding.code and self.subject in (None, finding.subject)


@dataclass(frozen=True)
class Policy:
    """Which findings fail a run."""

    fail_on: tuple[str, ...] = ("error",)
    ignore: tuple[Ignore, ...] = ()

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        """Each finding once, the accepted ones marked with their reason."""
        return [
            replace(finding, ignored=next((entry.reason for entry in self.ignore if entry.matches(finding)), None))
            for finding in dict.fromkeys(findings)
        ]

    def blocking(self, findings: Iterable[Finding]) -> list[Finding]:
        return [found for found in self.apply(findings) if found.ignored is None and found.severity in self.fail_on]

    def incomplete(self, findings: Iterable[Finding]) -> list[Finding]:
        """Work that was not done fails a run whatever fail_on says, unless its cause is accepted."""
        return [found for found in self.apply(findings) if found.ignored is None and found.is_incomplete]


class Symptom(Enum):
    """How one role's finding follows from another's, without either naming the other.

    A `Code` says which symptoms it `explains`, and which it `shows`. A finding that shows several goes under the cause
    of the first one here that has a cause.
    """

    RUNTIME_EXITS = "The runtime exits or does not serve CRI"
    NO_RUNTIME = "The kubelet has no runtime to call"
    KUBELET_EXITS = "The kubelet exits when it starts"
    NO_KUBELET = "No kubelet runs"
    NO_API_SERVER = "The kubelet cannot work with the API server"
    STALE_SETTINGS = "The runtime works with settings that its files no longer have"
    PLUGIN_OUT_OF_REACH = "A plugin goes to a directory that the runtime does not read"
    PLUGIN_NOT_INSTALLED = "A standard plugin is not installed"
    PLUGIN_NOT_FOUND = "The runtime does not find a plugin"
    PLUGIN_UNUSABLE = "The runtime cannot use a plugin"
    NODE_NOT_READY = "The Node is not Ready"
    EXEC_DENIED = "Plugins cannot be executed"
    NO_NETWORK_LOADS = "The runtime loads no network"
    WRONG_NETWORK = "Pods get another network than the cluster's"
    KERNEL_UNFIT = "The kernel lacks what the network needs"
    WRONG_POD_ADDRESSES = "Pods get addresses outside their range"
    POD_LINKS_BROKEN = "Running pods lose their links or routes"
    WRONG_TUNNEL_ADDRESS = "Other nodes send to an address that is not this node's alone, or no longer its own"
    HOST_PORTS_IGNORED = "The network ignores hostPorts"
    WRITES_FAIL = "The daemons cannot write their files"
    POD_SETUP_FAILS = "Setting up a pod fails"
    NO_POD_STARTS = "The node starts no pod"
    OWN_PODS_UNREACHABLE = "The node's pods do not reach each other"
    PODS_UNREACHABLE = "The node's pods and those of other nodes do not reach each other"
    LARGE_PACKETS_LOST = "Packets of the pods' full MTU are lost"
    UDP_LOST = "UDP between the pods of different nodes is lost"
    SERVICES_FAIL = "Pods do not reach Services"
    LOCAL_SERVICES_FAIL = "Pods do not reach a Service whose backend is on their node"
    HAIRPIN_FAILS = "A pod does not reach itself through its Service"
    DNS_FAILS = "Pods get no answer from the cluster's DNS"
    LONG_DNS_ANSWERS_FAIL = "Pods do not reach the cluster's DNS over TCP"
    EGRESS_FAILS = "Pods do not reach addresses outside the cluster"
    HOST_PORTS_FAIL = "A running pod's hostPort does not answer"
    REMOTE_HOST_PORTS_FAIL = "A running pod's hostPort does not answer other machines"


PER_PLUGIN = {
    Symptom.PLUGIN_OUT_OF_REACH,
    Symptom.PLUGIN_NOT_INSTALLED,
    Symptom.PLUGIN_NOT_FOUND,
    Symptom.PLUGIN_UNUSABLE,
}
"""These symptoms link two findings only if both concern the same plugin."""
