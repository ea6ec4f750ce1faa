"""Whether a workload's pod would be scheduled on each node, and run there."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, islice
from operator import and_, or_
from typing import Literal, TypeVar

from .._model.cluster.node_pools import PossibleLabels
from .._model.cluster.placement import NODE_NAME, UNSCHEDULABLE, Placement, Requirement, Taint
from . import booted, registry, user_namespaces
from .abilities import Abilities, ClusterNode
from .control_plane import ControlPlane
from .feature import Gap, holds
from .workloads import Workload

T = TypeVar("T")
NodeSet = int

_OS_LABEL = "kubernetes.io/os"
_PLACEMENT_FIX = "Change the pod's selector or tolerations, or the nodes' labels or taints."
_CONDITIONS = ("not-ready", "unreachable", "network-unavailable", "disk-pressure", "memory-pressure", "pid-pressure")
# Kubernetes would put these taints back, so the node's state must change.
_STATE_TAINTS = {
    UNSCHEDULABLE: "Uncordon the node once its maintenance is over.",
    **{f"node.kubernetes.io/{each}": "Fix the condition for which a node is tainted." for each in _CONDITIONS},
}
_SPARSE = 16
"""With fewer than one member in this many, finding each is quicker than walking all."""
_DIGITS_AS_BYTES = bytes.maketrans(b"01", b"\0\1")


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def members(nodes: NodeSet, items: Sequence[T]) -> Iterator[T]:
    """Of one item for each node of the index, those of the nodes in a set."""
    digits = f"{nodes:b}"[::-1]
    if nodes.bit_count() < len(digits) // _SPARSE:
        return (items[digit.start()] for digit in re.finditer("1", digits))
    return compress(items, digits.encode().translate(_DIGITS_AS_BYTES))


class NodeIndex:
    def __init__(self, nodes: Sequence[ClusterNode]) -> None:
        self.everyone: NodeSet = (1 << len(nodes)) - 1
        self.by_abilities: dict[Abilities, NodeSet] = defaultdict(int)
        self.by_taint: dict[Taint, NodeSet] = defaultdict(int)
        self._by_name: dict[str, NodeSet] = defaultdict(int)
        self.by_label: dict[str, dict[str, NodeSet]] = defaultdict(lambda: defaultdict(int))
        self._unlabelled: NodeSet = 0
        self._by_possible: dict[PossibleLabels, NodeSet] = defaultdict(int)
        self._answered: dict[Requirement, tuple[NodeSet, NodeSet]] = {}
        self._with_label: dict[str, NodeSet] = defaultdict(int)
        for position, node in enumerate(nodes):
            self._add(node, 1 << position)

    def _add(self, node: ClusterNode, bit: NodeSet) -> None:
        self.by_abilities[node.abilities] |= bit
        self._by_name[node.name] |= bit
        for taint in node.taints:
            self.by_taint[taint] |= bit
        if node.possible_labels:
            self._by_possible[node.possible_labels] |= bit
        elif node.labels is None:
            self._unlabelled |= bit
        for key, value in {_OS_LABEL: "linux", **(node.labels or {})}.items():
            self.by_label[key][value] |= bit
            self._with_label[key] |= bit

    def exclusions(self, placement: Placement) -> Iterator[tuple[str, str, NodeSet]]:
        """Each reason that keeps a pod off some nodes, its fix, and those nodes. Lasting causes come first."""
        if placement.node_name:
            others = self.everyone & ~self._by_name.get(placement.node_name, 0)
            yield f"its nodeName is {placement.node_name}", _PLACEMENT_FIX, others
        yield (
            "its nodeSelector does not match",
            _PLACEMENT_FIX,
            self.everyone & ~self._meeting(placement.selector, True),
        )
        yield "its node affinity does not match", _PLACEMENT_FIX, self.everyone & ~self._affine(placement, True)
        for taint in sorted(
            filter(placement.is_kept_off_by, self.by_taint), key=lambda each: each.key in _STATE_TAINTS
        ):
            fix = _STATE_TAINTS.get(taint.key, _PLACEMENT_FIX)
            yield f"it does not tolerate the taint {taint}", fix, self.by_taint[taint]

    def may_meet(self, requirement: Requirement) -> bool:
        return bool(self._meeting([requirement], True))

    def surely_selected(self, placement: Placement) -> NodeSet:
        """The nodes whose labels are known to suit a pod."""
        return self._meeting(placement.selector, False) & self._affine(placement, False)

    def _affine(self, placement: Placement, with_unknown: bool) -> NodeSet:
        if placement.affinity is None:
            return self.everyone
        return union(self._meeting(term, with_unknown) for term in placement.affinity if term)

    def _meeting(self, requirements: Iterable[Requirement], with_unknown: bool) -> NodeSet:
        sets = []
        for requirement in requirements:
            if requirement not in self._answered:
                self._answered[requirement] = self._answer(requirement)
            accepted, unknown = self._answered[requirement]
            sets.append(accepted | unknown if with_unknown else accepted & ~unknown)
        return reduce(and_, sets, self.everyone)

    def _answer(self, requirement: Requirement) -> tuple[NodeSet, NodeSet]:
        """The nodes that meet it, and those of which that is unknown."""
        accepted = self._accepting(requirement)
        unknown = 0 if requirement.is_field or requirement.key == _OS_LABEL else self._unlabelled
        for possible, nodes in () if requirement.is_field else self._by_possible.items():
            can_meet = possible.can_meet(requirement)
            accepted = accepted | nodes if can_meet else accepted & ~nodes
            unknown |= nodes if can_meet is None else 0
        return accepted, unknown

    def _accepting(self, requirement: Requirement) -> NodeSet:
        if requirement.is_field:
            by_value, present = (self._by_name, self.everyone) if requirement.key == NODE_NAME else ({}, 0)
        else:
            by_value, present = self.by_label.get(requirement.key, {}), self._with_label.get(requirement.key, 0)
        if requirement.operator in ("In", "NotIn"):
            listed = union(by_value.get(value, 0) for value in requirement.values)
            return listed if requirement.operator == "In" else self.everyone & ~listed
        if requirement.operator in ("Exists", "DoesNotExist"):
            return present if requirement.operator == "Exists" else self.everyone & ~present
        return union(nodes for value, nodes in by_value.items() if requirement.is_beyond_bound(value))


Kind = Literal["fits", "missing", "excluded", "wont-run", "unchecked"]

LABELS_UNKNOWN = Gap(
    "its labels are unknown, since no Node object has its name",
    "Add the output of `kubectl get nodes -o yaml` to nodeready_manifests, and set nodeready_node_name if names"
    " differ.",
    certain=False,
)


@dataclass(frozen=True)
class NodeFit:
    """The answer for some nodes. None is unknown, and `runs` is None too where the pod never arrives."""

    kind: Kind
    scheduled: bool | None
    runs: bool | None
    gaps: tuple[Gap, ...] = ()
    missing: tuple[str, ...] = ()
    """The required features that the nodes do not declare."""
    selected: bool = True
    """Whether their labels are known to suit the pod."""

    @property
    def reason(self) -> str:
        reasons = "; ".join(gap.reason for gap in self.gaps)
        if unnamed := [name for name in self.missing if name not in reasons]:
            return f"no {' or '.join(unnamed)}: {reasons}"
        if self.kind == "wont-run":
            return f"the pod {'is' if self.scheduled else 'may be'} scheduled, but will not run: {reasons}"
        if self.kind == "unchecked" and self.scheduled:
            return f"the pod is scheduled, but may not run: {reasons}"
        return reasons


@dataclass(frozen=True)
class _Answer:
    """What a node's abilities make of a pod's needs, before its labels and the pod's volumes."""

    scheduling: tuple[Gap, ...]
    missing: tuple[str, ...]
    running: tuple[Gap, ...]

    def verdict(self, own_gaps: tuple[Gap, ...], selected: bool) -> NodeFit:
        if self.missing:
            return NodeFit("missing", False, None, _certain(self.scheduling), self.missing, selected)
        scheduling = self.scheduling if selected else (*self.scheduling, LABELS_UNKNOWN)
        running = (*own_gaps, *self.running)
        if holds(running) is False:
            return NodeFit("wont-run", holds(scheduling), False, _certain(running), selected=selected)
        if scheduling:
            return NodeFit("unchecked", None, None, scheduling, selected=selected)
        return NodeFit("unchecked" if running else "fits", True, holds(running), running)


def _certain(gaps: tuple[Gap, ...]) -> tuple[Gap, ...]:
    return tuple(gap for gap in gaps if gap.certain)


class Matcher:
    def __init__(self, nodes: Sequence[ClusterNode], control_plane: ControlPlane) -> None:
        self.control_plane = control_plane
        self.index = NodeIndex(nodes)
        self._names = [node.host or node.name for node in nodes]
        self._hosts = [node.host for node in nodes]
        self._answers: dict[object, dict[_Answer, NodeSet]] = {}

    def names(self, nodes: NodeSet, limit: int | None = None) -> list[str]:
        return list(islice(members(nodes, self._names), limit))

    def hosts(self, nodes: NodeSet) -> list[str]:
        """The inventory names of the nodes that have one."""
        return list(filter(None, members(nodes, self._hosts)))

    def match(self, workload: Workload, among: NodeSet | None = None) -> dict[NodeFit, NodeSet]:
        """The nodes by verdict. Each node is in exactly one."""
        verdicts: dict[NodeFit, NodeSet] = defaultdict(int)
        left = self.index.everyone if among is None else among
        for reason, fix, nodes in self.index.exclusions(workload.placement):
            if nodes & left:
                verdicts[NodeFit("excluded", False, None, (Gap(reason, fix),))] = nodes & left
                left &= ~nodes
        selected = self.index.surely_selected(workload.placement)
        own_gaps = workload.user_namespace.own_gaps if workload.user_namespace else ()
        for answer, nodes in self._answers_for(workload).items():
            for is_selected, part in ((True, nodes & left & selected), (False, nodes & left & ~selected)):
                if part:
                    verdicts[answer.verdict(own_gaps, is_selected)] |= part
        return dict(verdicts)

    def _answers_for(self, workload: Workload) -> dict[_Answer, NodeSet]:
        namespace = workload.user_namespace
        needs = (workload.uses, namespace is None, namespace and namespace.handler)
        if needs not in self._answers:
            answers: dict[_Answer, NodeSet] = defaultdict(int)
            for abilities, nodes in self.index.by_abilities.items():
                answers[self._answer(workload, abilities)] |= nodes
            self._answers[needs] = answers
        return self._answers[needs]

    def _answer(self, workload: Workload, abilities: Abilities) -> _Answer:
        enforced = self.control_plane.enforced(workload.uses)
        gaps = {name: abilities.scheduling_gaps(registry.BY_NAME[name], self.control_plane) for name in enforced}
        running = self._running_gaps(workload, abilities, enforced)
        return _Answer(
            tuple(dict.fromkeys(booted.reworded(gap, abilities) for found in gaps.values() for gap in found)),
            tuple(name for name, found in gaps.items() if holds(found) is False),
            tuple(dict.fromkeys(booted.reworded(gap, abilities) for gap in running)),
        )

    def _running_gaps(self, workload: Workload, abilities: Abilities, enforced: tuple[str, ...]) -> Iterator[Gap]:
        if workload.uses or workload.user_namespace:
            yield from abilities.fatal
        for name in workload.uses:
            if name not in enforced:
                yield from abilities.unfiltered_gaps(registry.BY_NAME[name], self.control_plane)
        if workload.user_namespace:
            runtime = registry.runtime_for(workload.uses)
            yield from user_namespaces.node_gaps(abilities, workload.user_namespace.handler, runtime)
