"""Why a workload fits no node, and why Pending pods wait."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._core.convert import nearest
from .._core.findings import Finding, Severity
from .._core.text import some
from .._model.cluster.placement import Placement, Requirement
from . import codes
from .matcher import LABELS_UNKNOWN, Matcher, NodeFit, NodeIndex, NodeSet
from .pending import SCALE_UP_SECONDS, Pending
from .workloads import Workload

Verdicts = Mapping[NodeFit, NodeSet]

_MAX_NAMES = 5
_MAX_REASONS = 8
_MAX_FIXES = 3


def near_misses(placement: Placement, index: NodeIndex) -> list[str]:
    asked = (*placement.selector, *(each for term in placement.affinity or () for each in term))
    labels = (_label(each, index) for each in dict.fromkeys(asked) if each.operator in ("In", "Exists"))
    return [*filter(None, labels), *_taints(placement, index)]


def _label(wanted: Requirement, index: NodeIndex) -> str | None:
    if wanted.is_field or index.may_meet(wanted):
        return None
    lack = f"No node has the label {wanted.key}{'=' if wanted.values else ''}{' or '.join(wanted.values)}"
    known = index.by_label
    # A label is often written without its prefix.
    unprefixed = (key for key in known if key.rpartition("/")[2] == wanted.key.rpartition("/")[2])
    key = wanted.key if wanted.key in known else next(unprefixed, None) or nearest(wanted.key, known)
    if key is None:
        return f"{lack}, or any like it."
    values = sorted(known[key])
    near = next(filter(None, (nearest(value, values, 0.6) for value in wanted.values)), None)
    if near or len(values) == 1:
        return f"{lack}; the nearest is {key}={near or values[0]}."
    return f"{lack}; the nearest is {key}, with the values {some(values)}."


def _taints(placement: Placement, index: NodeIndex) -> Iterator[str]:
    """Kubernetes's own tolerations, which most pods get unasked, are no attempt at another taint."""
    own = [each for each in placement.tolerations if each.key and not each.key.startswith("node.kubernetes.io/")]
    by_key = {each.key: each for each in own}
    for taint in filter(placement.is_kept_off_by, index.by_taint):
        if key := nearest(taint.key, by_key, 0.8):
            yield f"Its toleration {by_key[key]} just misses the taint {taint}."


def _fixes(verdicts: Verdicts) -> str | None:
    """The advice for nodes that a pod is kept off on purpose comes last."""
    ordered = sorted(verdicts, key=lambda verdict: verdict.kind == "excluded")
    fixes = list(dict.fromkeys(gap.fix for verdict in ordered for gap in verdict.gaps))
    return " ".join(fixes[:_MAX_FIXES]) or None


@dataclass(frozen=True)
class Judgement:
    workload: Workload
    verdicts: Verdicts
    matcher: Matcher
    left_out: Sequence[str]

    def findings(self) -> Iterator[Finding]:
        unknown = dict(self._where(lambda each: each.kind == "unchecked"))
        if self.workload.is_daemon:
            yield from self._skipped_nodes()
            perhaps_skipped = self._where(lambda each: each.kind == "missing" and not each.selected)
            unknown |= {replace(each, gaps=(LABELS_UNKNOWN, *each.gaps)): at for each, at in perhaps_skipped.items()}
        else:
            yield from self.no_node()
        yield from self._wont_run()
        yield from self._skew()
        if unknown:
            message = f"Could not tell whether every node can run {self.workload}. {self._explain(unknown)}"
            yield codes.UNCHECKED(self.workload.subject, message, _fixes(unknown))

    def _where(self, test: Callable[[NodeFit], object]) -> Verdicts:
        return {verdict: nodes for verdict, nodes in self.verdicts.items() if test(verdict)}

    def _names(self, nodes: NodeSet) -> str:
        """Only the first few names are looked up, since a set may have thousands of nodes."""
        rest = nodes.bit_count() - _MAX_NAMES
        return ", ".join(self.matcher.names(nodes, _MAX_NAMES)) + (f" and {rest:,} more" if rest > 0 else "")

    def _explain(self, verdicts: Verdicts) -> str:
        ordered = sorted(verdicts.items(), key=lambda item: (item[0].kind == "excluded", -item[1].bit_count()))
        parts = [f"On {self._names(nodes)}: {each.reason}." for each, nodes in ordered[:_MAX_REASONS]]
        if rest := sum(nodes.bit_count() for __, nodes in ordered[_MAX_REASONS:]):
            parts.append(f"The report has the reasons of {rest:,} more.")
        return " ".join(parts)

    def _requirement(self) -> str:
        required = self.matcher.control_plane.enforced(self.workload.uses)
        return f", which requires {' and '.join(required)}" if required else ""

    def no_node(self) -> Iterator[Finding]:
        refusing = self._where(lambda each: each.scheduled is False)
        if not refusing or self._where(lambda each: each.scheduled):
            return
        is_excluded = all(each.kind == "excluded" for each in refusing)
        hints = near_misses(self.workload.placement, self.matcher.index) if is_excluded else []
        subject, lead = self.workload.subject, f"can run {self.workload}{self._requirement()}."
        rest = " ".join([lead, *hints[:_MAX_FIXES], self._explain(refusing)])
        if self.left_out:
            message = f"No node of this run {rest} Not seen: {some(self.left_out, _MAX_NAMES)}."
            yield codes.NO_NODE(subject, message, "Run again with every node.", "unchecked")
        elif len(refusing) < len(self.verdicts):
            yield codes.NO_NODE(subject, f"No node that we could read {rest}", _fixes(refusing), "unchecked")
        elif is_excluded and self.workload.can_scale_up:
            message = f"No node {rest} The cluster's autoscaler may add one, as for a pool that scales from zero."
            yield codes.NO_NODE(subject, message, _fixes(refusing), "warning")
        else:
            yield codes.NO_NODE(subject, f"No node {rest}", _fixes(refusing))

    def _skipped_nodes(self) -> Iterator[Finding]:
        if skipped := self._where(lambda each: each.kind == "missing" and each.selected):
            count = sum(nodes.bit_count() for nodes in skipped.values())
            total = sum(nodes.bit_count() for each, nodes in self.verdicts.items() if each.kind != "excluded")
            message = f"{self.workload}{self._requirement()}, would skip {count:,} of its {total:,} nodes."
            yield codes.DAEMONSET_SKIPS(self.workload.subject, f"{message} {self._explain(skipped)}", _fixes(skipped))

    def _wont_run(self) -> Iterator[Finding]:
        failing = self._where(lambda each: each.kind == "wont-run")
        if not failing:
            return
        namespace = self.workload.user_namespace
        fails_anywhere = bool(namespace and any(gap.certain for gap in namespace.own_gaps))
        may_escape = self.left_out or self._where(lambda each: each.kind in ("fits", "unchecked"))
        is_bound = self.workload.is_daemon and any(verdict.scheduled for verdict in failing)
        severity: Severity = "error" if fails_anywhere or is_bound or not may_escape else "warning"
        where = "on some nodes" if may_escape and not fails_anywhere else "on every node that takes them"
        message = f"The pods of {self.workload} would fail {where}. {self._explain(failing)}"
        yield codes.WONT_RUN(self.workload.subject, message, _fixes(failing), severity)

    def _skew(self) -> Iterator[Finding]:
        if skewed := self._where(lambda each: any(gap.skew for gap in each.gaps)):
            version = self.matcher.control_plane.version
            message = f"Skew from control plane {version} decides where {self.workload} runs. {self._explain(skewed)}"
            yield codes.VERSION_SKEW(self.workload.subject, message, _fixes(skewed))


def why_pending(judgement: Judgement, pending: Pending) -> Finding:
    workload = judgement.workload
    subject, describe = workload.subject, pending.describe
    if pending.stage == "gated":
        message = f"A scheduling gate holds {workload}"
        return codes.POD_PENDING(subject, message, "Whatever set the gate removes it, as a queue does.", "info")
    if pending.stage == "unseen":
        message = f"No scheduler has looked at {workload}, which is for {pending.message}"
        return codes.POD_PENDING(subject, message, "Check that this scheduler runs, or correct schedulerName.")
    if pending.stage == "on-its-node":
        message = f"The node {workload.placement.node_name} has not started {workload}: {pending.message}"
        return codes.POD_PENDING(subject, message, f"Remove that cause. To see its events, run {describe}.")
    is_ruled_out = all(verdict.scheduled is False for verdict in judgement.verdicts)
    if not (is_ruled_out and (ours := next(judgement.no_node(), None))):
        message = f"The scheduler finds no node for {workload}: {pending.message}"
        ours = codes.POD_PENDING(subject, message, f"Remove the cause that the scheduler names, as in {describe}.")
    if pending.scaling == "under-way":
        message = f"An autoscaler is adding a node for {workload}"
        return replace(ours, message=message, fix="None is needed.", severity="info")
    if pending.scaling == "possible":
        return replace(_adding(ours, "The cluster's autoscaler may yet add one."), severity="warning")
    if pending.scaling == "refused":
        return _adding(ours, f"The autoscaler adds none: {pending.autoscaler_reason}")
    if pending.scaling == "overdue":
        return _adding(ours, f"The autoscaler has added none in {SCALE_UP_SECONDS // 60} minutes")
    return ours


def _adding(finding: Finding, sentence: str) -> Finding:
    return replace(finding, message=f"{finding.message.rstrip('.')}. {sentence}")


def each_cause_once(of_workloads: list[Finding], of_pods: list[Finding]) -> list[Finding]:
    """Pods that wait say more than their workload does, except a DaemonSet, whose finding has all its nodes."""
    skipping = {each.subject for each in of_workloads if each.code == codes.DAEMONSET_SKIPS.name}
    of_pods = [each for each in of_pods if not (each.code == codes.NO_NODE.name and each.subject in skipping)]
    reported = {(each.code, each.subject) for each in of_pods}
    return [*(each for each in of_workloads if (each.code, each.subject) not in reported), *of_pods]
