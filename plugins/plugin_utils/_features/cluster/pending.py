"""A live cluster's Pending pods, folded where they wait for one reason."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ....module_utils._node.redaction import redacted
from ..._live.pods import PATIENCE_SECONDS, condition, has_sandbox, seconds
from ..._live.state import ClusterState
from ..._manifests.documents import Document, name_of, namespace_of

Stage = Literal["unschedulable", "gated", "unseen", "on-its-node"]

_STARTING = ("ContainerCreating", "PodInitializing")
_ABOUT_PREEMPTION = re.compile(r"\.?(?: no new claims to deallocate,)? preemption: .*")


@dataclass(frozen=True)
class Pending:
    pods: tuple[str, ...]
    stage: Stage
    said: str
    """By the scheduler or the kubelet."""
    owner: tuple[str, str] | None
    """The kind and name of the workload that makes them."""
    has_autoscaler: bool


def pending_pods(state: ClusterState) -> Iterator[tuple[Document, Pending]]:
    """Each group with its first pod. One whose sandbox fails is told as its node's fault."""
    failing = {failure.uid for failure in state.failures}
    groups: dict[tuple[object, ...], tuple[Stage, str, list[Document]]] = {}
    for pod in sorted(state.pending, key=name_of):
        if (has_sandbox(pod) or pod["metadata"].get("uid") not in failing) and (wait := _wait(pod, state)):
            stage, said = wait
            likeness = said if stage == "unschedulable" else said.partition(":")[0]
            kin = _owner(pod) or repr(pod["spec"] | {"volumes": None, "nodeName": None})
            groups.setdefault((namespace_of(pod), kin, stage, likeness), (stage, said, []))[2].append(pod)
    for stage, said, pods in groups.values():
        yield pods[0], Pending(tuple(map(name_of, pods)), stage, redacted(said), _owner(pods[0]), state.has_autoscaler)


def _wait(pod: Mapping[str, Any], state: ClusterState) -> tuple[Stage, str] | None:
    scheduled = condition(pod, "PodScheduled")
    since = seconds(scheduled.get("lastTransitionTime") or pod["metadata"].get("creationTimestamp"))
    is_young = state.read_at - since < PATIENCE_SECONDS
    if not pod["spec"].get("nodeName"):
        if scheduled.get("status") == "False":
            said = _ABOUT_PREEMPTION.sub("", scheduled.get("message") or scheduled.get("reason", "")).rstrip(".")
            return "gated" if scheduled.get("reason") == "SchedulingGated" else "unschedulable", said
        return None if is_young else ("unseen", pod["spec"].get("schedulerName", "default-scheduler"))
    status = pod.get("status", {})
    containers: Sequence[Any] = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    waits = [each["state"]["waiting"] for each in containers if each.get("state", {}).get("waiting")]
    if fault := next((each for each in waits if each.get("reason") not in _STARTING), None):
        return "on-its-node", ": ".join(filter(None, (fault.get("reason"), fault.get("message"))))
    if is_young:
        return None
    if has_sandbox(pod):
        return "on-its-node", "its init containers have not ended, or an image is still being pulled"
    of_a_volume = state.volume_faults.get(pod["metadata"].get("uid", ""))
    return "on-its-node", of_a_volume or "it has no sandbox yet, as when the node is not Ready"


def _owner(pod: Mapping[str, Any]) -> tuple[str, str] | None:
    metadata = pod["metadata"]
    owner = next((each for each in metadata.get("ownerReferences", ()) if each.get("controller")), None)
    if owner is None:
        return None
    suffix = f"-{metadata.get('labels', {}).get('pod-template-hash')}"
    is_deployments = owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix)
    return ("Deployment", owner["name"].removesuffix(suffix)) if is_deployments else (owner["kind"], owner["name"])
