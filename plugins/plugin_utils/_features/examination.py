"""Put a node's survey, its variables and its Node object together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils._facts.kubelet.description import KubeletStart
from ...module_utils._facts.kubelet.survey import Kernel, KubeletSurvey
from ...module_utils._facts.runtime.cri import Status
from .._core.findings import Finding
from .._core.inputs import Inputs
from .._core.versions import Version
from .._model.cluster.nodes import NodeObject
from .._model.codes import KUBELET_UNREADABLE
from .._model.kubelet.configuration import KubeletConfig
from .._model.kubelet.gates import Gates, Setting
from .._model.kubelet.settings import File, Machine, Settings, Setup
from . import codes, variables
from .abilities import runtime_of
from .feature import GatePlaces, Kubelet, RuntimeFeatures

_UNUSED_FEATURES = {"supplemental_groups_policy"}
_NOT_FOUND = "no configuration of the kubelet was found"


@dataclass(frozen=True)
class Start:
    """One start of the kubelet: the one that is running, or the next."""

    config: KubeletConfig
    settings: tuple[Setting, ...]
    setup: Setup
    """The node's own, or until it has any the manifests' gates."""
    unread: str | None
    kubelet: Kubelet | None = None
    """None while its version is unknown."""


@dataclass(frozen=True)
class Examination:
    """A variable comes before what the node says, and that before its Node object."""

    survey: KubeletSurvey | None
    """None for a host that is never contacted."""
    inputs: Inputs
    node_object: NodeObject | None
    planned_settings: tuple[Setting, ...]
    """The manifests' gates, for a kubelet that has no configuration yet."""
    has_joined: bool = False

    @property
    def launch(self) -> KubeletStart | None:
        return (self.survey.running or self.survey.next) if self.survey else None

    @property
    def runtime_answer(self) -> Status | None:
        return self.survey.runtime if self.survey else None

    @property
    def started(self) -> float | None:
        return self.launch.started if self.launch else None

    @cached_property
    def now(self) -> Start:
        return self._start(self.launch)

    @cached_property
    def next(self) -> Start:
        return self._start(self.survey.next) if self.started and self.survey and self.survey.next else self.now

    @cached_property
    def runtime(self) -> RuntimeFeatures:
        found, given = self._reported_runtime(), self.inputs[variables.RUNTIME_FEATURES]
        if given is None:
            return found
        named = replace(given, name=f"the runtime in {variables.RUNTIME_FEATURES.name}")
        return named if given.handlers else replace(named, handlers=found.handlers, lists_every_handler=True)

    @cached_property
    def kernel(self) -> Kernel:
        found = self.survey.kernel if self.survey else Kernel()
        listed = self.node_object.kernel_version if self.node_object else None
        limit = self.inputs[variables.MAX_USER_NAMESPACES]
        return replace(
            found,
            version=self.inputs[variables.KERNEL_VERSION] or found.version or listed,
            max_user_namespaces=found.max_user_namespaces if limit is None else limit,
        )

    @cached_property
    def machine(self) -> Machine:
        if self.survey is None:
            return Machine()
        facts, answer = self.survey.machine, self.runtime_answer
        reported = (answer.name, answer.version) if answer and not answer.error else None
        runtime, release = reported or self.survey.installed_runtime or (None, None)
        prepares = self.survey.next.unit_facts.prepares if self.survey.next else []
        return Machine(
            cgroup_version=facts.cgroup_version,
            swap=() if "swapoff" in prepares else tuple(facts.swap or ()),
            swap_at_boot=() if "swapoff" in prepares else tuple(facts.swap_at_boot),
            sysctls={} if "sysctl" in prepares else facts.sysctls,
            runtime=runtime,
            runtime_release=release,
            cpu_count=facts.cpu_count,
            saved_policies={name: (path, policy) for name, (path, policy) in facts.saved_policies.items()},
            has_joined=self.has_joined,
        )

    def _reported_runtime(self) -> RuntimeFeatures:
        answer = self.runtime_answer
        if answer and not answer.error:
            handlers = tuple((name, "user_namespaces" in has) for name, has in sorted((answer.handlers or {}).items()))
            name = f"{answer.name} {str(answer.version).removeprefix('v')}"
            return RuntimeFeatures(name, frozenset(answer.features or ()), handlers)
        known = runtime_of(self.node_object) if self.node_object else RuntimeFeatures()
        if known.handlers is None and self.survey and self.survey.installed_runtime:
            known = RuntimeFeatures.of_release(*self.survey.installed_runtime)
        if answer:
            return replace(known, unread=f"the runtime {answer.error}")
        return known if self.survey else replace(known, unread="the host is never contacted")

    def _start(self, launch: KubeletStart | None) -> Start:
        config = KubeletConfig.read(launch, self.started is not None, self.has_joined) if launch else KubeletConfig()
        given = self.inputs[variables.KUBELET_GATES]
        stand_ins = tuple(Setting(name, on, variables.KUBELET_GATES.name) for name, on in (given or {}).items())
        settings = (*(() if config.is_present else self.planned_settings), *config.settings, *stand_ins)
        version = self.inputs[variables.KUBELET_VERSION] or _version_of(launch)
        version = version or (self.node_object.kubelet_version if self.node_object else None)
        unread = config.unread
        is_described = settings or given is not None or self.inputs.is_set(variables.KUBELET_VERSION)
        if self.survey and self.survey.unit_error and not self.started:
            unread = "a file that starts the kubelet could not be read"
        elif not (config.is_present or is_described):
            unread = _NOT_FOUND
        setup = replace(config.setup, unread=unread) if config.is_present else self._planned_setup(config)
        start = Start(config, settings, setup, unread)
        if version is None:
            return start
        policy = None if unread else Settings.of(version.minor, setup)["cpuManagerPolicy"]
        gates, launch = Gates(version.minor, settings, unread), config.launch
        places = GatePlaces(config.gates_file, launch.installer if config.is_present else None, launch.unit)
        return replace(start, kubelet=Kubelet(version, gates, self.runtime, policy, places))

    def _planned_setup(self, config: KubeletConfig) -> Setup:
        """The flags that the node has already count too."""
        by_origin: dict[str, dict[str, object]] = {}
        for each in self.planned_settings:
            by_origin.setdefault(each.origin, {})[each.name] = "" if each.value is None else each.value
        planned = (File(origin, {"featureGates": gates}, is_drop_in=True) for origin, gates in by_origin.items())
        return replace(config.setup, files=(*config.setup.files, *planned), unread=_NOT_FOUND)

    def findings(self) -> Iterator[Finding]:
        """What could not be read, and the variables that the node contradicts."""
        yield from dict.fromkeys([*self.now.config.findings, *self.next.config.findings])
        if self.survey and self.survey.unit_error:
            yield KUBELET_UNREADABLE("unit", self.survey.unit_error)
        version, features = self.inputs[variables.KUBELET_VERSION], self.inputs[variables.RUNTIME_FEATURES]
        if self.launch and self.launch.version_error and not version:
            fix = f"Remove that cause, or set {variables.KUBELET_VERSION.name}."
            program = self.launch.program or ("The running kubelet" if self.launch.started else "The kubelet")
            yield KUBELET_UNREADABLE("version", f"{program} {self.launch.version_error}", fix)
        answer = self.runtime_answer
        if answer and answer.error and not features:
            yield codes.RUNTIME_UNREADABLE(answer.socket, f"The runtime at {answer.socket} {answer.error}")
        actual = _version_of(self.launch)
        if version and actual and version.minor != actual.minor:
            name = variables.KUBELET_VERSION.name
            yield codes.STAND_IN_DIFFERS(name, f"{name} is {version}, but the node's kubelet is {actual}")
        yield from self._contradicted_gates()
        yield from self._contradicted_features()

    def _contradicted_gates(self) -> Iterator[Finding]:
        name, kubelet, config = variables.KUBELET_GATES.name, self.now.kubelet, self.now.config
        if not (kubelet and config.is_present):
            return
        own = replace(kubelet.gates, settings=config.settings)
        for gate, wanted in (self.inputs[variables.KUBELET_GATES] or {}).items():
            if not own.is_unknown_name(gate) and own.enabled(gate) is (not wanted):
                states = ("on", "off") if wanted else ("off", "on")
                message = f"{name} has {gate} {states[0]}, but the node's kubelet has it {states[1]} {own.why(gate)}"
                setting = own.setting(gate)
                edit = kubelet.places.set_gate(gate, wanted, setting.origin if setting else None)
                yield codes.STAND_IN_DIFFERS(name, message, f"The variable changes no kubelet. {edit}")

    def _contradicted_features(self) -> Iterator[Finding]:
        given, found = self.inputs[variables.RUNTIME_FEATURES], self._reported_runtime()
        if given is None or not self.runtime_answer or self.runtime_answer.error:
            return
        name, listed, reported = variables.RUNTIME_FEATURES.name, self.runtime.names(), found.names()
        if absent := ", ".join(sorted(listed - reported)):
            yield codes.STAND_IN_DIFFERS(name, f"{name} has {absent}, which {found.name} does not report")
        if denied := ", ".join(sorted(reported - listed - _UNUSED_FEATURES)):
            yield codes.STAND_IN_DIFFERS(name, f"{name} lacks {denied}, which {found.name} does report")


def _version_of(launch: KubeletStart | None) -> Version | None:
    return Version.parse(launch.version) if launch and launch.version else None
