"""Whether the hosts, the Node objects and the manifests can be upgraded to the target version."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from .._core.findings import CheckError, Finding, Severity
from .._core.text import fold, some
from .._core.versions import Version, dotted
from .._model.cluster.nodes import KUBELET_KEY, RunningKubelet, is_node
from .._model.installers import is_bundled_runtime, read_plans
from .._model.kubelet.control_plane import control_plane_errors
from .._model.kubelet.gates import Gates
from .._model.kubelet.planned import KUBELET, Planned
from .._model.kubelet.settings import File, Machine, Setup, StartupError
from .._model.kubelet.startup import first_errors, startup_errors, versions_on_the_way
from .._model.kubelet.tables import gates_of, known_minors, version_of
from .._model.live.state import StateDocument
from .._sources.documents import Document, name_of, place_in
from .._sources.part import Part
from .._sources.reading import Manifests
from . import booted, codes, registry, user_namespaces, variables
from .abilities import RUNNING_KUBELET, Abilities
from .control_plane import USER_NAMESPACES_GATE, read_stated
from .facts import ANSWERS, NOT_CHECKED, Asked, Blocker, Group, NodeUpgrade, Upgrade, answer_for, startup_finding
from .feature import Feature, Gap, Kubelet, RuntimeFeatures, holds
from .matcher import Matcher, NodeSet, union
from .workloads import Workload

_MOST_MINORS_BEHIND = 3
_NO_FLAGS = "the API server shows neither its kubelet's flags nor its files"
_MAX_GROUPS = 4


def skew(who: str, kubelet: Version, control_plane: Version | None, target: Version) -> Iterator[Blocker]:
    """`who` names the nodes. Such a kubelet is unsupported, but it starts."""
    release = dotted(kubelet.minor)
    if control_plane and kubelet.minor > control_plane.minor:
        message = f"Kubelet {release} on {who} is newer than the control plane, which is {dotted(control_plane.minor)}"
        fix = f"Upgrade the control plane to {release} before any more nodes."
        yield Blocker.of(control_plane, codes.UPGRADE_SKEW(release, message, fix))
    too_new = (kubelet.minor[0], kubelet.minor[1] + _MOST_MINORS_BEHIND + 1)
    if target.minor >= too_new:
        first = max(too_new, control_plane.minor) if control_plane else too_new
        needed = dotted((first[0], first[1] - _MOST_MINORS_BEHIND))
        message = f"Kubelet {release} on {who} is more than {_MOST_MINORS_BEHIND} minors behind "
        message += f"a control plane of {dotted(first)}"
        has_reached = control_plane and control_plane.minor >= too_new
        fix = f"Upgrade it to {needed} or later {'now' if has_reached else 'before the control plane gets there'}."
        yield Blocker.of(version_of(first), codes.UPGRADE_SKEW(release, message, fix))


@dataclass(frozen=True)
class PlannedCheck:
    planned: Planned
    version: Version | None
    """The component's own version, or else the cluster's."""
    target: Version | None

    def blockers(self) -> list[Blocker]:
        """What blocks the component in its current version, and on the way to the target."""
        today = self._errors_at(self.version) if self.version else []
        found = [Blocker.of(self.version, self._finding(error)) for error in today if self.version]
        versions = versions_on_the_way(self.version, self.target) if self.target else []
        later = first_errors(versions, self._errors_at, today)
        return found + [Blocker.of(version, self._finding(error, version)) for version, error in later]

    def findings(self) -> Iterator[Finding]:
        yield from (blocker.finding for blocker in self.blockers())
        for version in filter(None, (self.version, self.target)):
            yield from registry.unknown(version)
        if not (self.version or self.target):
            yield from self._in_any_version()

    def _in_any_version(self) -> Iterator[Finding]:
        by_minor = [self._errors_at(version_of(minor)) for minor in known_minors()]
        subjects = [{error.subject for error in found} for found in by_minor]
        always = set.intersection(*subjects)
        yield from (self._finding(error) for error in by_minor[-1] if error.subject in always)
        if sometimes := sorted(set.union(*subjects) - always):
            message = f"Whether the {self.planned.component} of {self.planned.name} starts depends on its version, "
            message += f"which no manifest gives: not every version takes {', '.join(sometimes)}"
            fix = f"Set {variables.CONTROL_PLANE_VERSION.name}, or add the object with the version to the manifests."
            yield codes.VERSION_UNKNOWN(self.planned.name, message, fix).at(place_in(self.planned.name))

    def _errors_at(self, version: Version) -> list[StartupError]:
        if self.planned.component == KUBELET:
            return startup_errors(version, self.planned.setup)
        return list(control_plane_errors(self.planned.component, version, self.planned.setup))

    def _finding(self, error: StartupError, after: Version | None = None) -> Finding:
        place = place_in(error.origin) or place_in(self.planned.name)
        if self.planned.component == KUBELET:
            return startup_finding(error, after).at(place)
        who = f"The {self.planned.component}{f' of {after}' if after else ''}"
        message = f"{who} {'would' if error.certain else 'may'} not start: {error.cause}"
        severity: Severity | None = None if error.certain else "warning"
        code = codes.CONTROL_PLANE_FLAG if error.kind == "flag" else codes.CONTROL_PLANE_FATAL
        return code(error.subject, message, error.fix, severity).at(place)


class _Node(NamedTuple):
    """What a Node shows of its upgrade. Only a kubelet that was asked gives the last two fields."""

    version: Version
    runtime: str
    set_gates: tuple[tuple[str, bool], ...] | None = None
    cgroup_version: int | None = None

    @classmethod
    def read(cls, document: Document) -> _Node | None:
        info, asked = Part.of(document).peek("status.nodeInfo").only(dict), document.get(KUBELET_KEY)
        version = Version.parse(str(info.get("kubeletVersion")))
        runtime = str(info.get("containerRuntimeVersion") or "")
        if version and isinstance(asked, RunningKubelet):
            return cls(version, runtime, asked.set_gates, asked.cgroup_version)
        return cls(version, runtime) if version else None

    def setup(self) -> Setup:
        name, __, release = self.runtime.partition("://")
        # An installer upgrades the runtime that it bundles.
        machine = Machine() if is_bundled_runtime(release) else Machine(runtime=name, runtime_release=release)
        if self.set_gates is None:
            return Setup(machine=machine)
        gates = File(RUNNING_KUBELET, {"featureGates": dict(self.set_gates)})
        return Setup((gates,), machine=replace(machine, cgroup_version=self.cgroup_version), unread=_NO_FLAGS)


@dataclass
class Versions:
    """The versions that the manifests give."""

    control_planes: list[Version] = field(default_factory=list)
    nodes: dict[str, _Node] = field(default_factory=dict)


def read_versions(documents: list[Document]) -> Versions:
    found = Versions()
    for document in documents:
        try:
            if is_node(document):
                if node := _Node.read(document):
                    found.nodes[name_of(document)] = node
            elif (stated := read_stated(document)) and stated.version:
                earlier = [] if isinstance(document, StateDocument) else found.control_planes
                found.control_planes = [*earlier, stated.version]
        except CheckError:
            # The readers of the Nodes and of the plans name that fault.
            continue
    return found


@dataclass
class Overview:
    findings: list[Finding] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def add(self, manifests: Manifests, asked: Asked, hosts: Mapping[str, NodeUpgrade], taken: set[str]) -> None:
        """Add hosts that have the same manifests and variables. `taken` has the Nodes that belong to any host."""
        versions = manifests.extract(read_versions)
        control_plane = asked.control_plane or _agreed(versions.control_planes)
        kubelets = [*(each.version for each in hosts.values()), *(node.version for node in versions.nodes.values())]
        newest = max(filter(None, kubelets), key=lambda version: version.numbers, default=None)
        cluster = control_plane or (None if versions.control_planes else newest)
        reported = {gate for each in hosts.values() for gate in each.planned_faults}
        self._add_plans(manifests, asked, cluster, reported)
        if asked.target:
            self.findings += registry.unknown(asked.target)
            others = {name: node for name, node in versions.nodes.items() if name not in taken}
            self._add_nodes("hosts", hosts, control_plane, asked.target)
            self._add_nodes("nodes", self._node_objects(others, asked), control_plane, asked.target)

    def add_workloads(self, findings: Iterable[Finding], target: Version | None) -> None:
        """Count the workloads that lack something at the target. Their findings are reported already."""
        for finding in findings:
            if target and finding.code == codes.NEEDS_AT_TARGET.name:
                blockers = (Blocker.of(target, finding),)
                self._add_group("manifest", [finding.subject], NodeUpgrade(Asked(target), None, blockers))

    def upgrade(self, targets: Iterable[Version], left_out: Sequence[str] = ()) -> Upgrade | None:
        named = sorted({str(target) for target in targets})
        if not named:
            return None
        groups = list(self.groups)
        if left_out:
            groups.append(Group("hosts", list(left_out), None, named[-1], "unchecked", [], "it was not examined"))
        groups.sort(key=lambda group: (ANSWERS.index(group.answer), -len(group.names)))
        return Upgrade(named, groups[0].answer if groups else "unchecked", groups, NOT_CHECKED)

    def _add_plans(self, manifests: Manifests, asked: Asked, cluster: Version | None, reported: set[str]) -> None:
        plans = manifests.extract(read_plans)
        self.findings += plans.invalid
        by_object: dict[tuple[str, Version | None], list[PlannedCheck]] = defaultdict(list)
        for planned in plans.components:
            is_kubelet = planned.component == KUBELET
            version = planned.version or (asked.kubelet if is_kubelet else None) or cluster
            check = PlannedCheck(planned, version, asked.target)
            self.findings += [each for each in check.findings() if not (is_kubelet and each.subject in reported)]
            by_object[planned.name, version].append(check)
        for (name, version), checks in by_object.items() if asked.target else ():
            blockers = dict.fromkeys(blocker for check in checks for blocker in check.blockers())
            unread = next(filter(None, (check.planned.setup.unread for check in checks)), None)
            self._add_group("manifest", [name], NodeUpgrade(asked, version, tuple(blockers), unread))

    def _node_objects(self, nodes: Mapping[str, _Node], asked: Asked) -> dict[str, NodeUpgrade]:
        found: dict[str, NodeUpgrade] = {}
        for names in fold(nodes, nodes.get):
            node = nodes[names[0]]
            version, setup = node.version, node.setup()
            way = versions_on_the_way(version, asked.target or version)
            later = first_errors(way, partial(startup_errors, setup=setup))
            named = [(at, replace(error, cause=f"on {some(names)}, {error.cause}")) for at, error in later]
            blockers = tuple(Blocker.of(at, startup_finding(error, at)) for at, error in named)
            self.findings += [blocker.finding for blocker in blockers]
            unchecked = setup.unread or "only its Node object is known"
            found |= dict.fromkeys(names, NodeUpgrade(asked, version, blockers, unchecked))
        return found

    def _add_nodes(
        self,
        kind: Literal["hosts", "nodes"],
        nodes: Mapping[str, NodeUpgrade],
        control_plane: Version | None,
        target: Version,
    ) -> None:
        for names in fold(nodes, nodes.get):
            node = nodes[names[0]]
            skews = list(skew(some(names), node.version, control_plane, target)) if node.version else []
            self.findings += [blocker.finding for blocker in skews]
            self._add_group(kind, names, replace(node, blockers=(*node.blockers, *skews)))

    def _add_group(self, kind: Literal["hosts", "nodes", "manifest"], names: list[str], found: NodeUpgrade) -> None:
        target, version, known = found.asked.target, found.version, known_minors()
        unchecked = found.unchecked
        if target and not known[0] <= target.minor <= known[-1]:
            unchecked = f"we know only Kubernetes {dotted(known[0])} to {dotted(known[-1])}"
        elif target and version and version.minor > target.minor:
            unchecked = "the target is an older minor, and Kubernetes supports no downgrade"
        blockers = sorted(found.blockers, key=lambda blocker: (blocker.version, blocker.severity != "error"))
        answer, release = answer_for(blockers, unchecked), str(version) if version else None
        self.groups.append(Group(kind, names, release, str(target), answer, blockers, unchecked))


def _agreed(versions: Sequence[Version]) -> Version | None:
    """Manifests of several clusters give no one version."""
    return versions[-1] if len({version.minor for version in versions}) == 1 else None


def needs_at(target: Version, workload: Workload, matcher: Matcher, among: NodeSet) -> Iterator[Finding]:
    """Every requirement is judged at once, where the API server and the scheduler stop at the first."""
    features = [registry.BY_NAME[name] for name in workload.uses]
    of_cluster = list(_of_api_server(workload, features, replace(matcher.control_plane.gates, minor=target.minor)))
    nodes = among & ~union(excluded for __, __, excluded in matcher.index.exclusions(workload.placement))
    groups: dict[tuple[Gap, ...], NodeSet] = defaultdict(int)
    for abilities, alike in matcher.index.by_abilities.items():
        if alike & nodes:
            groups[_of_node(workload, features, _upgraded(abilities, target))] |= alike & nodes
    answers = [holds(gaps) for gaps in groups] or [None]
    if not of_cluster and all(answers):
        return
    is_short = all(each is False for each in answers) or (workload.is_daemon and False in answers)
    severity: Severity = "error" if holds(tuple(of_cluster)) is False or is_short else "warning"
    if severity != "error" and False not in answers:
        severity = "unchecked"
    lacking = [(gaps, some(matcher.names(alike))) for gaps, alike in groups.items() if gaps][:_MAX_GROUPS]
    sentences = [
        f"On Kubernetes {dotted(target.minor)}, {workload} needs {'; '.join(_needs(workload, features))}",
        *(gap.reason for gap in of_cluster),
        *(f"On {names}: {'; '.join(gap.reason for gap in gaps)}" for gaps, names in lacking),
        *([] if groups else ["No node that it may use is known"]),
    ]
    fixes = dict.fromkeys(gap.fix for gaps in (of_cluster, *(gaps for gaps, __ in lacking)) for gap in gaps)
    finding = codes.NEEDS_AT_TARGET(workload.subject, ". ".join(sentences), " ".join(fixes) or None, severity)
    yield finding.hiding(codes.NEEDS_AT_TARGET) if severity == "unchecked" else finding


def _needs(workload: Workload, features: Sequence[Feature]) -> Iterator[str]:
    for feature in features:
        yield f"the gate {feature.name} on in the API server"
        yield f"a kubelet of {dotted(feature.first_minor)} or later with that gate on"
    yield from (feature.runtime for feature in features if feature.runtime and not workload.user_namespace)
    if workload.user_namespace:
        yield from user_namespaces.needs(registry.runtime_for(workload.uses))


def _of_api_server(workload: Workload, features: Sequence[Feature], gates: Gates) -> Iterator[Gap]:
    for name in (*(feature.name for feature in features), *([USER_NAMESPACES_GATE] if workload.user_namespace else [])):
        if name not in gates_of(gates.minor):
            yield Gap(f"That version has no gate {name}", "Choose a later target.")
        elif (is_on := gates.enabled(name)) is False:
            fix = f"Turn {name} on in the API server, and say so in node_features_control_plane_gates."
            yield Gap(f"The API server has {name} off {gates.why(name)}", fix)
        elif is_on is None:
            fix = "Give its gates in node_features_control_plane_gates."
            yield Gap(f"Whether the API server has {name} on is unknown", fix, certain=False)


def _upgraded(abilities: Abilities, target: Version) -> Abilities:
    """The node with the target's kubelet. Its gates, runtime and kernel stay, unless they come with the kubelet."""
    if abilities.is_bottlerocket:
        return booted.on_variant(abilities, target)
    runtime, kubelet = abilities.runtime, abilities.kubelet
    if is_bundled_runtime(runtime.name):
        runtime = RuntimeFeatures(unread="the installer upgrades it with the kubelet")
    kubelet = kubelet or Kubelet(target, Gates(target.minor, unread="no kubelet is known"), runtime, None)
    kubelet = replace(kubelet, version=target, gates=replace(kubelet.gates, minor=target.minor), runtime=runtime)
    return replace(abilities, kubelet=kubelet, runtime=runtime)


def _of_node(workload: Workload, features: Sequence[Feature], node: Abilities) -> tuple[Gap, ...]:
    gaps = [gap for feature in features if node.kubelet for gap in feature.unmet(node.kubelet)]
    if namespace := workload.user_namespace:
        gaps += user_namespaces.node_gaps(node, namespace.handler, registry.runtime_for(workload.uses))
    return tuple(dict.fromkeys(booted.reworded(gap, node) for gap in gaps))
