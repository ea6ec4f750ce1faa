"""Why a live cluster's Pending pods wait."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ...module_utils._node.redaction import redacted
from .._model.cluster.lifecycle import condition, seconds
from .._model.cluster.sandbox_causes import PATIENCE_SECONDS, cause_of
from .._model.live.pods import STARTING, full_name, has_sandbox, owner
from .._model.live.pods import containers as container_statuses
from .._model.live.state import ClusterState
from .._sources.documents import Document, name_of, namespace_of

Stage = Literal["unschedulable", "gated", "unseen", "on-its-node"]
Scaling = Literal["none", "under-way", "possible", "refused", "overdue"]

SCALE_UP_SECONDS = 1800
"""Twice the time after which the cluster autoscaler and Karpenter give up on a new node."""
_ABOUT_PREEMPTION = re.compile(r"\.?(?: no new claims to deallocate,)? preemption: .*")


@dataclass(frozen=True)
class Pending:
    pods: tuple[str, ...]
    stage: Stage
    message: str
    """What the scheduler or the kubelet reported."""
    owner: tuple[str, str] | None
    """The kind and name of the workload that makes them."""
    scaling: Scaling
    """Whether an autoscaler will add a node for them."""
    autoscaler_reason: str
    """Why the autoscaler adds no node."""
    describe: str
    """The command that shows the first pod's events."""


def pending_pods(state: ClusterState) -> Iterator[tuple[Document, Pending]]:
    """Each group with its first pod. Pods that a finding about their node explains are left out."""
    reported = {each.pod for failures in (*state.stuck.values(), *state.dead.values()) for each in failures}
    reported |= {each.pod for faults in state.agents.values() for each in faults}
    in_transition = {name for name, transition in state.transitions.items() if transition.is_expected}
    groups: dict[tuple[object, ...], tuple[Stage, str, Scaling, list[Document]]] = {}
    for pod in sorted(state.pending, key=name_of):
        is_explained = full_name(pod) in reported or pod["spec"].get("nodeName") in in_transition
        if not is_explained and (wait := _wait(pod, state)):
            stage, message = wait
            scaling = _scaling(pod, state) if stage == "unschedulable" else "none"
            likeness = message if stage == "unschedulable" else cause_of(message, full_name(pod)).variant
            family = owner(pod) if any(owner(pod)) else repr(pod["spec"] | {"volumes": None, "nodeName": None})
            key = namespace_of(pod), family, stage, likeness, scaling
            groups.setdefault(key, (stage, message, scaling, []))[3].append(pod)
    for stage, message, scaling, pods in groups.values():
        first, names = pods[0], tuple(map(name_of, pods))
        rejection = redacted(state.refusals[first["metadata"].get("uid")].message) if scaling == "refused" else ""
        describe = state.command("-n", namespace_of(first), "describe", "pod", names[0])
        workload = owner(first) if any(owner(first)) else None
        yield first, Pending(names, stage, redacted(message), workload, scaling, rejection, describe)


def _waited(pod: Mapping[str, Any], state: ClusterState) -> float:
    since = condition(pod, "PodScheduled").get("lastTransitionTime") or pod["metadata"].get("creationTimestamp")
    return state.read_at - seconds(since)


def _scaling(pod: Mapping[str, Any], state: ClusterState) -> Scaling:
    """One autoscaler may refuse a pod that another takes, so a rejection counts only once it has stood for a minute."""
    uid, waited = pod["metadata"].get("uid"), _waited(pod, state)
    asked_at, rejection = state.scale_ups.get(uid, 0), state.refusals.get(uid)
    if rejection and rejection.last > asked_at + PATIENCE_SECONDS and waited > PATIENCE_SECONDS:
        return "refused"
    if state.read_at - asked_at < SCALE_UP_SECONDS:
        return "under-way" if waited < SCALE_UP_SECONDS else "possible"
    if state.has_autoscaler:
        return "possible" if waited < SCALE_UP_SECONDS else "overdue"
    return "none"


def _wait(pod: Mapping[str, Any], state: ClusterState) -> tuple[Stage, str] | None:
    scheduled = condition(pod, "PodScheduled")
    is_young = _waited(pod, state) < PATIENCE_SECONDS
    if not pod["spec"].get("nodeName"):
        if scheduled.get("status") == "False":
            message = _ABOUT_PREEMPTION.sub("", scheduled.get("message") or scheduled.get("reason", "")).rstrip(".")
            return "gated" if scheduled.get("reason") == "SchedulingGated" else "unschedulable", message
        return None if is_young else ("unseen", pod["spec"].get("schedulerName", "default-scheduler"))
    waits = [each["state"]["waiting"] for each in container_statuses(pod) if each.get("state", {}).get("waiting")]
    if fault := next((each for each in waits if each.get("reason") not in STARTING), None):
        return "on-its-node", ": ".join(filter(None, (fault.get("reason"), fault.get("message"))))
    if is_young:
        return None
    if has_sandbox(pod):
        return "on-its-node", "its init containers have not ended, or an image is still being pulled"
    of_a_volume = state.volume_faults.get(pod["metadata"].get("uid", ""))
    return "on-its-node", of_a_volume or "it has no sandbox yet, as when the node is not Ready"
