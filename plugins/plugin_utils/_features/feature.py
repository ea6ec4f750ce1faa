"""What a declared feature is made of, and the parts of a pod that its rules read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

from .._core.convert import BadValue
from .._core.versions import Minor, Version, dotted, numbers
from .._model.cluster.placement import pod_template
from .._model.installers import about
from .._model.kubelet import types
from .._model.kubelet.configuration import SOMEWHERE, by_node_config, persistent_location
from .._model.kubelet.gates import Gates
from .._model.runtime.model import KINDS
from .._sources.part import EVERY_KEY

FRAMEWORK_GATE = "NodeDeclaredFeatures"

PodSpec = dict[str, Any]


def quantity(value: object) -> Fraction:
    found = types.quantity(str(value).strip())
    if found is None:
        raise BadValue("is not a quantity", "Write it as 500m, 2 or 1Gi.")
    return found


@dataclass(frozen=True)
class Gap:
    """One thing that a node lacks or, unless `certain`, that could not be learnt of it."""

    reason: str
    fix: str
    certain: bool = True
    skew: bool = False
    """Whether it comes from a kubelet and a control plane that differ."""
    if_lacking: Gap | None = None
    """What an uncertain gap becomes, once it is all that can explain a feature's absence."""
    fixed_in: Literal["node", "cluster", "user-namespace-limit"] = "node"
    """Where its fix is made. A node without a shell needs another fix for what is on the node."""


@dataclass(frozen=True)
class RuntimeFeatures:
    name: str = "the container runtime"
    features: frozenset[str] | None = None
    """CRI's names for what it reports; None when it could not be asked."""
    handlers: tuple[tuple[str, bool], ...] | None = None
    """Each handler and whether it has user namespaces. The default one has an empty name."""
    lists_every_handler: bool = True
    unread: str = "there is no container runtime to ask"

    @classmethod
    def of_release(cls, name: str, release: str) -> RuntimeFeatures:
        """A release that is too old has none for certain. What a newer one has depends on its runc and its files."""
        found = cls(f"{name} {release}")
        return replace(found, features=frozenset(), handlers=()) if found.has_user_namespaces is False else cls()

    @property
    def has_user_namespaces(self) -> bool | None:
        """Whether its release supports user namespaces, given a runc that does."""
        name, __, release = self.name.partition(" ")
        first = KINDS[name].user_namespaces_since if name in KINDS else None
        return numbers(release) >= first if first and numbers(release) else None

    def names(self) -> frozenset[str]:
        """The names of its features, with the default handler's."""
        return (self.features or frozenset()) | ({"user_namespaces"} if ("", True) in (self.handlers or ()) else set())


@dataclass(frozen=True)
class GatePlaces:
    """Where to advise setting a gate."""

    file: str = SOMEWHERE
    installer: str | None = None
    unit: str | None = None

    def set_gate(self, gate: str, state: bool, holder: str | None) -> str:
        found = persistent_location(
            self.installer, "featureGates", holder or (None if about(self.installer) else self.file), self.unit
        )
        edit = f"Set the gate {gate} to {str(state).lower()} in {holder or found.place}"
        is_on_a_node = self.installer or found.place.startswith("/")
        advice = found.advice + by_node_config(self.installer, gate, state, holder)
        return f"{edit}. {advice}" if is_on_a_node else f"{edit}, and restart the kubelet."


@dataclass(frozen=True)
class Kubelet:
    """All that decides what a kubelet declares."""

    version: Version
    gates: Gates
    runtime: RuntimeFeatures
    cpu_manager_policy: str | None = "none"
    places: GatePlaces = field(default_factory=GatePlaces)


@dataclass(frozen=True)
class Update:
    old: PodSpec
    new: PodSpec
    qos_class: str
    minor: Minor


Condition = Callable[[Kubelet], Gap | None]


def gate_is_on(name: str) -> Condition:
    def check(kubelet: Kubelet) -> Gap | None:
        enabled = kubelet.gates.enabled(name)
        if enabled is None:
            reason = f"the gate {name} is unknown, since {kubelet.gates.unread}"
            return Gap(reason, "Make the kubelet's files readable, or set node_features_kubelet_gates.", certain=False)
        if enabled:
            return None
        setting = kubelet.gates.setting(name)
        unset = "" if setting else f" and unset in {kubelet.places.file}"
        reason = f"the gate {name} is off {kubelet.gates.why(name)}{unset}"
        return Gap(reason, kubelet.places.set_gate(name, True, setting.origin if setting else None))

    return check


def runtime_reports(name: str, since: str, first: Mapping[str, Minor]) -> Condition:
    """The condition that the runtime reports a feature. `since` names the runtimes that do.

    `first` has each runtime's first minor that may, which decides where the runtime cannot be asked.
    """

    def check(kubelet: Kubelet) -> Gap | None:
        runtime = kubelet.runtime
        reason = f"{runtime.name} does not report {name}, which takes {since}"
        lack = Gap(reason, f"Install {since}, and restart the kubelet.")
        kind, __, release = runtime.name.partition(" ")
        if runtime.features is None and not () < numbers(release) < first.get(kind, ()):
            fix = "Start the runtime, or set node_features_runtime_features."
            deduced = replace(lack, reason=f"its gate is on, so {reason}")
            return Gap(f"the runtime's {name} is unknown, since {runtime.unread}", fix, False, if_lacking=deduced)
        return None if name in (runtime.features or ()) else lack

    return check


@dataclass(frozen=True)
class Feature:
    name: str
    first_minor: Minor
    last_minor: Minor | None = None
    """The last release whose registry has it."""
    discovery: tuple[Condition, ...] = ()
    """What a kubelet needs to declare it; by default the gate of the same name."""
    for_scheduling: Callable[[PodSpec], bool] | None = None
    used_by: str = ""
    """The pod's fields that for_scheduling looks for, in a user's words."""
    runtime: str = ""
    """The runtimes that it takes, in a user's words."""
    keyword: str = ""
    """The word on the line of a pod's spec that asks for it."""
    is_dropped: bool = False
    """With its own gate off the API server drops those fields, rather than refuse the pod."""
    for_update: Callable[[Update], bool] | None = None
    max_version: Version | None = None

    def is_known_to(self, version: Version) -> bool:
        """Whether a component of this version declares or requires it."""
        in_registry = self.first_minor <= version.minor <= (self.last_minor or version.minor)
        return in_registry and not (self.max_version and version.exceeds(self.max_version))

    def unmet(self, kubelet: Kubelet) -> tuple[Gap, ...]:
        """The gaps of this feature's own conditions, without the framework's gate."""
        conditions = self.discovery or (gate_is_on(self.name),)
        return tuple(gap for condition in conditions if (gap := condition(kubelet)))

    def gaps(self, kubelet: Kubelet) -> tuple[Gap, ...]:
        """Why this kubelet would not declare it; nothing if it would."""
        if not self.is_known_to(kubelet.version):
            first = dotted(self.first_minor)
            if kubelet.version.minor < self.first_minor:
                reason = f"kubelet {kubelet.version} is older than {first}, the first to declare {self.name}"
                return (Gap(reason, f"Upgrade the kubelet to {first} or later.", skew=True),)
            reason = f"kubelet {kubelet.version} no longer declares {self.name}"
            return (Gap(reason, "Upgrade the control plane.", skew=True, fixed_in="cluster"),)
        framework = gate_is_on(FRAMEWORK_GATE)(kubelet)
        return (*filter(None, [framework]), *self.unmet(kubelet))


def holds(gaps: tuple[Gap, ...]) -> bool | None:
    """True without gaps, False with a certain one, else unknown."""
    if any(gap.certain for gap in gaps):
        return False
    return None if gaps else True


CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")

_CONTAINER = {
    "restartPolicyRules": [{"action": str}],
    "volumeMounts": [{"bindMountOptions": list}],
    "volumeDevices": object,
}
SCHEDULING = {"hostNetwork": bool, "hostUsers": bool, **{key: [_CONTAINER] for key in CONTAINER_LISTS}}
"""The shape of what the rules for scheduling read."""

_RESOURCES = {"requests": {EVERY_KEY: quantity}, "limits": {EVERY_KEY: quantity}}
RESIZING = {
    "resources": _RESOURCES,
    "volumes": [{"emptyDir": {"sizeLimit": quantity}}],
    **{key: [{"resources": _RESOURCES}] for key in CONTAINER_LISTS},
}
"""The shape of what the rules for updates read."""


def pod_spec(document: Mapping[str, Any], shape: Mapping[str, Any]) -> PodSpec | None:
    """The spec of the pods that a document makes, checked against a shape; None if it makes none."""
    template = pod_template(document)
    return None if template is None else template.peek("spec").shaped(shape)


def containers(spec: PodSpec, ephemeral: bool = True) -> list[dict[str, Any]]:
    keys = CONTAINER_LISTS if ephemeral else CONTAINER_LISTS[:-1]
    return [container for key in keys for container in spec.get(key, [])]
