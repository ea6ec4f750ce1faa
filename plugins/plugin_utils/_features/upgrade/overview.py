"""The hosts, the Node objects and the manifests together: their findings, and the groups of the report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from ..._cluster.nodes import KUBELET_KEY, RunningKubelet
from ..._core.findings import Finding, Refusal
from ..._core.versions import Version, dotted
from ..._kubelet.gate_table import known_minors
from ..._kubelet.planned.model import KUBELET
from ..._kubelet.planned.reading import read_plans
from ..._kubelet.setup import File, Machine, Setup
from ..._kubelet.stops.model import stops
from ..._kubelet.upgrade import first_stops, versions_on_the_way
from ..._live.state import StateDocument
from ..._manifests.documents import Document, name_of
from ..._manifests.part import Part
from ..._manifests.reading import Manifests
from ..cluster.control_plane import read_stated
from ..cluster.node_objects import is_node
from ..nodes.abilities import RUNNING_KUBELET
from ..rules import coverage
from .blockers import Blocker, stop_finding
from .facts import ANSWERS, NOT_CHECKED, Asked, Group, NodeUpgrade, Upgrade, answer_for
from .manifests import PlannedCheck
from .skew import skew

T = TypeVar("T")

_MOST_NAMES = 3
_NO_FLAGS = "the API server shows neither its kubelet's flags nor its files"


class _Node(NamedTuple):
    """What a Node tells of its upgrade. Only a kubelet that was asked gives the last two."""

    version: Version
    runtime: str
    set_gates: tuple[tuple[str, bool], ...] | None = None
    cgroup_version: int | None = None

    def setup(self) -> Setup:
        name, _, release = self.runtime.partition("://")
        # k3s and RKE2 upgrade their own.
        machine = Machine() if "k3s" in release else Machine(runtime=name, runtime_release=release)
        if self.set_gates is None:
            return Setup(machine=machine)
        gates = File(RUNNING_KUBELET, {"featureGates": dict(self.set_gates)})
        return Setup((gates,), machine=replace(machine, cgroup_version=self.cgroup_version), unread=_NO_FLAGS)


@dataclass
class Versions:
    """Those that the manifests give."""

    control_planes: list[Version] = field(default_factory=list)
    nodes: dict[str, _Node] = field(default_factory=dict)


def read_versions(documents: list[Document]) -> Versions:
    found = Versions()
    for document in documents:
        try:
            if is_node(document):
                info = Part.of(document).peek("status.nodeInfo").only(dict)
                if version := Version.parse(str(info.get("kubeletVersion"))):
                    asked = document.get(KUBELET_KEY)
                    more = (
                        (asked.set_gates, asked.cgroup_version) if isinstance(asked, RunningKubelet) else (None, None)
                    )
                    found.nodes[name_of(document)] = _Node(
                        version, str(info.get("containerRuntimeVersion") or ""), *more
                    )
            elif (stated := read_stated(document)) and stated.version:
                earlier = [] if isinstance(document, StateDocument) else found.control_planes
                found.control_planes = [*earlier, stated.version]
        except Refusal:
            # The readers of the Nodes and of the plans name that fault.
            continue
    return found


@dataclass
class Overview:
    findings: list[Finding] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def add(self, manifests: Manifests, asked: Asked, hosts: Mapping[str, NodeUpgrade], taken: set[str]) -> None:
        """For hosts with the same manifests and variables. `taken` has the Nodes that belong to any host."""
        versions = manifests.extract(read_versions)
        control_plane = asked.control_plane or _agreed(versions.control_planes)
        kubelets = [*(each.version for each in hosts.values()), *(node.version for node in versions.nodes.values())]
        newest = max(filter(None, kubelets), key=lambda version: version.numbers, default=None)
        cluster = control_plane or (None if versions.control_planes else newest)
        reported = {gate for each in hosts.values() for gate in each.planned_faults}
        self._add_plans(manifests, asked, cluster, reported)
        if asked.target:
            self.findings += coverage.unknown(asked.target)
            others = {name: node for name, node in versions.nodes.items() if name not in taken}
            self._add_nodes("hosts", hosts, control_plane, asked.target)
            self._add_nodes("nodes", self._node_objects(others, asked), control_plane, asked.target)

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
        for node, names in _fold(nodes).items():
            version, setup = node.version, node.setup()
            way = versions_on_the_way(version, asked.target or version)
            later = first_stops(way, partial(stops, setup=setup))
            told = [(at, replace(stop, cause=f"on {_some(names)}, {stop.cause}")) for at, stop in later]
            blockers = tuple(Blocker.of(at, stop_finding(stop, at)) for at, stop in told)
            self.findings += [blocker.finding for blocker in blockers]
            found |= dict.fromkeys(
                names, NodeUpgrade(asked, version, blockers, setup.unread or "only its Node object is known")
            )
        return found

    def _add_nodes(
        self,
        kind: Literal["hosts", "nodes"],
        nodes: Mapping[str, NodeUpgrade],
        control_plane: Version | None,
        target: Version,
    ) -> None:
        for node, names in _fold(nodes).items():
            skews = list(skew(_some(names), node.version, control_plane, target)) if node.version else []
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
        answer = answer_for(blockers, unchecked)
        self.groups.append(
            Group(kind, names, str(version) if version else None, str(target), answer, blockers, unchecked)
        )


def _agreed(versions: Sequence[Version]) -> Version | None:
    """Manifests of several clusters give no one version."""
    return versions[-1] if len({version.minor for version in versions}) == 1 else None


def _fold(by_name: Mapping[str, T]) -> dict[T, list[str]]:
    names: dict[T, list[str]] = defaultdict(list)
    for name, likeness in by_name.items():
        names[likeness].append(name)
    return names


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
