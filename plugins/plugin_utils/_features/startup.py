"""What a node's kubelet would do differently at its next start, or after an upgrade."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ...module_utils._facts.kubelet.launches import SETTLED_SECONDS
from .._core.findings import Finding
from .._core.versions import Version
from .._model.cluster.nodes import RunningKubelet
from .._model.codes import KUBELET_UNREADABLE
from .._model.kubelet.gates import Setting
from .._model.kubelet.settings import File, Machine, Settings, Setup, StartupError
from .._model.kubelet.startup import final_gates, first_errors, startup_errors, versions_on_the_way
from .._model.kubelet.tables import section
from . import codes, registry, variables
from .abilities import RESTART
from .control_plane import USER_NAMESPACES_GATE
from .examination import Examination, Start
from .facts import Asked, Blocker, NodeUpgrade, startup_finding
from .feature import Gap, Kubelet
from .user_namespaces import id_range_errors

# A runtime's socket may follow the kubelet's start closely at boot.
_SLACK_SECONDS = 2


class Startup:
    def __init__(self, node: Examination) -> None:
        self._node = node
        self._config = node.next.config
        self._installer = self._config.installer
        self.version = node.next.kubelet.version if node.next.kubelet else None
        self.target = node.inputs[variables.TARGET_VERSION]

    @cached_property
    def _predicted(self) -> list[StartupError]:
        return self._errors_at(self.version, self._node.machine) if self.version else []

    def _is_disproved(self, error: StartupError) -> bool:
        """A kubelet that is running with these very settings knows better than our tables."""
        # Swap, sysctls and ID ranges can change under a kubelet that runs.
        return self._is_proven and (error.kind in ("gate", "flag", "value") or error.subject == "cgroup")

    @cached_property
    def _today(self) -> list[StartupError]:
        found = [error for error in self._predicted if not self._is_disproved(error)]
        files = self._config.stops
        return [*(replace(s, certain=False) if self._is_proven and s.subject == s.origin else s for s in files), *found]

    @cached_property
    def blockers(self) -> list[Blocker]:
        """What blocks the upgrade, which includes whatever stops the kubelet today."""
        if self.target is None:
            return []
        remaining = [error for error in self._today if error.kind != "advice" or not self._installer.has_runtime]
        today = [(self.version, error) for error in remaining if self.version]
        later = first_errors(versions_on_the_way(self.version, self.target), self._errors_after_upgrade, self._today)
        found = [Blocker.of(version, self._finding(error)) for version, error in today]
        return found + [Blocker.of(version, self._finding(error, version)) for version, error in later]

    @property
    def unchecked(self) -> str | None:
        """Why the node may have more blockers."""
        if self._node.survey is None:
            return "its kubelet's settings were not read"
        if self._node.survey.unit_error:
            return "a file that starts the kubelet could not be read"
        if wrapper := self._config.launch.unit_facts.wrapper:
            return f"{wrapper} starts the kubelet through a script, whose flags show only while it runs"
        return self._node.next.unread or (None if self.version else "its kubelet's version is unknown")

    def summary(self) -> NodeUpgrade:
        reported = frozenset(() if self._config.is_present else (each.subject for each in self.findings()))
        unchecked = self.unchecked or ("its cgroup version could not be read" if self._depends_on_cgroups else None)
        return NodeUpgrade(Asked.of(self._node.inputs), self.version, tuple(self.blockers), unchecked, reported)

    @property
    def _depends_on_cgroups(self) -> bool:
        """Whether the answer depends on a cgroup version that is unknown, as that of an image is."""
        is_unknown = self._node.machine.cgroup_version is None
        return bool(is_unknown and self.target and Settings.of(self.target.minor, self._setups[0])["failCgroupV1"])

    def findings(self) -> Iterator[Finding]:
        yield from dict.fromkeys([*map(self._finding, self._today), *(each.finding for each in self.blockers)])
        if self.target and self._node.survey and (self.version or self._config.is_present) and self.unchecked:
            message = f"Not every setting was checked against {self.target}, since {self.unchecked}"
            yield KUBELET_UNREADABLE("upgrade", message)

    def fatal_gaps(self) -> tuple[Gap, ...]:
        """Why a kubelet that is not running cannot. One that runs goes on until it is restarted."""
        certain = [] if self._node.started else [error for error in self._today if error.certain]
        return tuple(Gap(f"the kubelet cannot start, since {error.cause}", self._fix(error)) for error in certain)

    def _errors_at(self, version: Version, machine: Machine) -> list[StartupError]:
        by_cause: dict[str, StartupError] = {}
        for setup in self._setups:
            for error in startup_errors(version, replace(setup, machine=machine)):
                by_cause.setdefault(error.cause, error)
        found = list(by_cause.values())
        setup = self._setups[-1]
        is_on = final_gates(version.minor, setup).enabled(USER_NAMESPACES_GATE) is not False
        if self._node.survey and is_on and not self._config.unread and not any(s.kind == "ids" for s in found):
            found += id_range_errors(self._node.survey.id_ranges, Settings.of(version.minor, setup))
        return found

    def _errors_after_upgrade(self, version: Version) -> Iterator[StartupError]:
        machine = self._node.machine
        if self._installer.has_runtime:
            machine = replace(machine, runtime=None)
        disproved = {error.subject for error in self._predicted if self._is_disproved(error)}
        for error in self._errors_at(version, machine):
            if error.kind == "flag" and error.subject.removeprefix("--") in self._installer.own_flags:
                fix = f"{self._config.launch.installer} drops this flag by itself, unless you set it. {error.fix}"
                yield replace(error, certain=False, fix=fix)
            else:
                yield replace(error, certain=False) if error.subject in disproved else error

    @cached_property
    def _setups(self) -> list[Setup]:
        """The variable's gates are checked too, but they fix nothing in the node's own files."""
        own, given = self._node.next.setup, self._node.inputs[variables.KUBELET_GATES]
        if not given:
            return [own]
        layer = File(variables.KUBELET_GATES.name, {"featureGates": given}, is_drop_in=True)
        described = replace(own, files=(*own.files, layer))
        return [own, described] if self._config.is_present else [described]

    @cached_property
    def _is_proven(self) -> bool:
        node = self._node
        is_described = node.inputs.is_set(variables.KUBELET_VERSION) or node.inputs.is_set(variables.KUBELET_GATES)
        is_settled = (node.now.config.launch.age or 0) >= SETTLED_SECONDS
        is_changed = bool(node.now.config.launch.changed)
        return is_settled and not (is_described or is_changed) and _essence(node.now) == _essence(node.next)

    def _finding(self, error: StartupError, after: Version | None = None) -> Finding:
        return startup_finding(replace(error, fix=self._fix(error)), after)

    def _fix(self, error: StartupError) -> str:
        is_on_node = self._config.is_present and error.origin != variables.KUBELET_GATES.name
        if not (error.fields and is_on_node):
            return error.fix
        name = error.fields[0]
        if name in self._installer.lacks:
            return f"{error.fix} {self._config.launch.installer} has no setting for {name}."
        location = self._config.persistent_location(name, error.origin)
        flag = section("fields").get(name, {}).get("flag")
        spelt = f", where it is called {flag}" if flag and self._installer.takes_only_flags else ""
        where = "" if error.origin or location.rewritten else f" {name} belongs in {location.place}{spelt}."
        return f"{error.fix}{where} {location.advice}"


def _essence(start: Start) -> object:
    setup = start.setup
    return start.kubelet and start.kubelet.version, setup.files, [flag[:2] for flag in setup.flags]


def _differences(one: Kubelet, other: Kubelet) -> list[str]:
    ours, theirs = registry.discover(one), registry.discover(other)
    return [name for name in ours if ours[name] is not None and ours[name] != theirs[name]]


def stale_features(node: Examination) -> dict[str, Gap]:
    """The features whose discovery rests on something that changed after the kubelet started."""
    kubelet = node.now.kubelet
    found: dict[str, Gap] = {}
    if kubelet is None:
        return {}
    runtime_started = node.runtime_answer and node.runtime_answer.started
    if node.started and runtime_started and runtime_started > node.started + _SLACK_SECONDS:
        unasked = replace(kubelet, runtime=replace(kubelet.runtime, features=frozenset()))
        gap = Gap("the runtime was restarted after the kubelet asked it", RESTART, certain=False)
        found |= dict.fromkeys(_differences(kubelet, unasked), gap)
    for path, change in node.now.config.launch.changed.items():
        # Whatever the file sets now, it may have set the other way before.
        for setting in (each for each in kubelet.gates.settings if each.origin == path):
            flipped = tuple(
                replace(each, value=not each.value) if each == setting else each for each in kubelet.gates.settings
            )
            before = replace(kubelet, gates=replace(kubelet.gates, settings=flipped))
            gap = Gap(
                f"{path} {'changed' if change == 'edited' else 'may have changed'} after the kubelet started",
                RESTART,
                certain=False,
            )
            found |= dict.fromkeys(_differences(kubelet, before), gap)
    return found


def doubts_of_defaults(node: Examination) -> dict[str, Gap]:
    """The features that are on by default, and that a line which has since been deleted may have turned off."""
    kubelet, changed = node.now.kubelet, node.now.config.launch.changed
    path = next((path for path, change in changed.items() if change == "edited"), None)
    if kubelet is None or path is None:
        return {}
    unset = [name for name in registry.BY_NAME if not kubelet.gates.setting(name)]
    settings = (*(Setting(name, False, path) for name in unset), *kubelet.gates.settings)
    before = replace(kubelet, gates=replace(kubelet.gates, settings=settings))
    gap = Gap(f"{path} changed after the kubelet started", RESTART, certain=False)
    return dict.fromkeys(_differences(kubelet, before), gap)


def restart_findings(node: Examination, in_doubt: dict[str, Gap]) -> Iterator[Finding]:
    now, upcoming = node.now.kubelet, node.next.kubelet
    listed = node.node_object.declared if node.node_object else None
    if now is None or upcoming is None or any(problem.certain for problem in upcoming.gates.problems()):
        return
    would = registry.discover(upcoming)
    if others := _gates_not_in_force(node.node_object.kubelet if node.node_object else None, upcoming):
        message = f"The kubelet runs with {', '.join(others)}, and its files would give it the opposite"
        yield codes.RESTART_NEEDED(
            "kubelet", message, "Restart the kubelet, or correct its files before anything does."
        )
    elif node.node_object and listed is not None:
        if change := _change({name: name in listed for name in would}, would):
            message = f"Against its Node in {node.node_object.source}, a restarted kubelet would {change}"
            fix = RESTART if node.node_object.is_live else f"{RESTART} If you have, export the Node again."
            yield codes.RESTART_NEEDED("kubelet", message, fix)
    elif change := _change(registry.discover(now), would):
        yield codes.RESTART_NEEDED(
            "kubelet", f"The kubelet's flags or binary changed, and once restarted it would {change}"
        )
    elif in_doubt:
        causes = " and ".join(dict.fromkeys(gap.reason for gap in in_doubt.values()))
        message = f"What the kubelet declares of {', '.join(sorted(in_doubt))} may be out of date: {causes}"
        yield codes.RESTART_NEEDED("kubelet", message, RESTART)


def _gates_not_in_force(asked: RunningKubelet | None, upcoming: Kubelet) -> list[str]:
    """Only those that someone has set: a default may differ in a vendor's build, or after an upgrade."""
    if asked is None:
        return []
    named = {*dict(asked.set_gates), *(setting.name for setting in upcoming.gates.settings)}
    known = ((name, is_on) for name, is_on in asked.gates if name in named and not upcoming.gates.is_unknown_name(name))
    return [
        f"{name} {'on' if is_on else 'off'}" for name, is_on in known if upcoming.gates.enabled(name) is (not is_on)
    ]


def _change(before: dict[str, bool | None], after: dict[str, bool | None]) -> str:
    gained = [name for name in after if after[name] and before[name] is False]
    lost = [name for name in after if after[name] is False and before[name]]
    parts = {"also declare": gained, "no longer declare": lost}
    return ", and ".join(f"{verb} {', '.join(names)}" for verb, names in parts.items() if names)
