"""What each workload among the manifests requires of a node, and why a live cluster's Pending pods wait."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ...module_utils._node.redaction import redacted
from .._core.findings import CheckError, Finding
from .._core.places import NOWHERE, Mention, Place
from .._core.text import some
from .._model.cluster.lifecycle import condition, seconds
from .._model.cluster.node_pools import read_pools
from .._model.cluster.placement import PLACEMENT, Placement, pod_template
from .._model.cluster.sandbox_causes import PATIENCE_SECONDS, cause_of
from .._model.installers import is_read
from .._model.live.pods import STARTING, full_name, has_sandbox, owner
from .._model.live.pods import containers as container_statuses
from .._model.live.state import ClusterState, state_of
from .._sources.documents import (
    Document,
    FromCluster,
    ObjectIndex,
    group_and_kind,
    label,
    name_of,
    namespace_of,
    source,
)
from .._sources.part import Part
from .._sources.templates import why_unresolved
from . import registry
from .feature import SCHEDULING, Gap, PodSpec, containers, misspelt_fields, pod_spec

_CLAIM = {"volumeName": str, "storageClassName": str}
_VOLUME = {"name": str, "persistentVolumeClaim": {"claimName": str}, "csi": {"driver": str}, "ephemeral": object}
POD = {**SCHEDULING, **PLACEMENT, "volumes": [_VOLUME], "runtimeClassName": str, "hostPID": object, "hostIPC": object}
"""The shape of all that is read of a workload's pod."""

RESTART_RULES_GATE, PROC_MOUNT_GATE = "ContainerRestartRules", "ProcMountType"
_RESTART_ACTIONS = ("Restart", "RestartAllContainers")
_ALSO_READ = {("cluster.x-k8s.io", "Cluster"), ("node.k8s.io", "RuntimeClass")}
_MADE_BY_THE_KUBELET = {"emptyDir", "configMap", "secret", "downwardAPI", "projected", "image"}
_NFS_DRIVERS = ("efs.csi.aws.com", "filestore.csi.storage.gke.io")
_BLOCK_DRIVERS = (
    "ebs.csi.aws.com",
    "ebs.csi.eks.amazonaws.com",
    "pd.csi.storage.gke.io",
    "disk.csi.azure.com",
    "cinder.csi.openstack.org",
    "rbd.csi.ceph.com",
)
Stage = Literal["unschedulable", "gated", "unseen", "on-its-node"]
Scaling = Literal["none", "under-way", "possible", "refused", "overdue"]

SCALE_UP_SECONDS = 1800
"""Twice the time after which the cluster autoscaler and Karpenter give up on a new node."""
_ABOUT_PREEMPTION = re.compile(r"\.?(?: no new claims to deallocate,)? preemption: .*")


def volume_gaps(document: Mapping[str, Any], spec: Mapping[str, Any], objects: ObjectIndex) -> tuple[Gap, ...]:
    gaps = []
    for name, driver in _drivers(document, spec, objects):
        if driver and ("nfs" in driver or driver in _NFS_DRIVERS):
            reason = f"the volume {name} is NFS, which has no idmapped mounts"
            gaps.append(Gap(reason, "Use another kind of volume, or remove hostUsers: false."))
        elif not (driver and driver.endswith(_BLOCK_DRIVERS)):
            reason = f"the file system of the volume {name} is unknown, and must have idmapped mounts"
            fix = "Check that it is ext4, XFS, Btrfs or tmpfs;"
            fix += " for a claim, add it and its StorageClass to the manifests."
            gaps.append(Gap(reason, fix, certain=False))
    return tuple(gaps)


def _drivers(
    document: Mapping[str, Any], spec: Mapping[str, Any], objects: ObjectIndex
) -> Iterator[tuple[str, str | None]]:
    """Each volume that comes from outside the kubelet, and what provides it if the manifests tell."""
    root = Part.of(document)
    for volume in spec.get("volumes", []):
        name, kinds = volume.get("name", ""), set(volume) - {"name"}
        if "persistentVolumeClaim" in kinds:
            claim = objects.find("PersistentVolumeClaim", volume["persistentVolumeClaim"].get("claimName"), document)
            yield name, _claim_driver(Part.of(claim), claim, objects)
        elif "ephemeral" in kinds:
            ephemeral = root.below(f"the volume {name}", volume["ephemeral"]).shaped({"volumeClaimTemplate": dict})
            yield name, _claim_driver(root, ephemeral.get("volumeClaimTemplate", {}), objects)
        elif kinds - _MADE_BY_THE_KUBELET:
            yield name, _source_driver(volume)
    if document.get("kind") == "StatefulSet":
        own = root.shaped({"spec": {"volumeClaimTemplates": [{"metadata": {"name": str}}]}})
        for template in own.get("spec", {}).get("volumeClaimTemplates", []):
            yield template.get("metadata", {}).get("name", ""), _claim_driver(root, template, objects)


def _source_driver(source: Mapping[str, Any]) -> str | None:
    driver: str | None = "nfs" if "nfs" in source else source.get("csi", {}).get("driver")
    return driver


def _claim_driver(owner: Part, claim: Mapping[str, Any], objects: ObjectIndex) -> str | None:
    spec = owner.below("spec", claim.get("spec") or {}).shaped(_CLAIM)
    if volume := objects.find("PersistentVolume", spec.get("volumeName")):
        return _source_driver(Part.of(volume).below("spec", volume.get("spec") or {}).shaped({"csi": {"driver": str}}))
    return str(objects.find("StorageClass", spec.get("storageClassName")).get("provisioner") or "") or None


@dataclass(frozen=True)
class UserNamespace:
    """What a pod with hostUsers: false brings to the question of whether it runs."""

    handler: str | None
    """The runtime handler: empty for the default, and None where the RuntimeClass is not among the manifests."""
    own_gaps: tuple[Gap, ...]
    """What stands in its way on every node."""
    forbidden: tuple[str, ...]
    """Fields that the API server does not allow beside it."""
    uses_without: tuple[str, ...]
    """The features that the pod still uses if the API server drops hostUsers."""


class Refusal(NamedTuple):
    """Why the API server refuses a pod, unless the gate is off and it drops the field first."""

    gate: str
    cause: str
    fix: str


@dataclass(frozen=True)
class Workload:
    kind: str
    namespace: str
    name: str
    source: str = field(compare=False)
    uses: tuple[str, ...]
    """The declared features whose fields it sets."""
    user_namespace: UserNamespace | None
    placement: Placement
    is_live: bool = field(default=False, compare=False)
    can_scale_up: bool = field(default=False, compare=False)
    """The cluster has an autoscaler, and we do not know which nodes it can add."""
    pending: Pending | None = None
    """Set for a live cluster's Pending pods, which go by their workload's name."""
    place: Place = field(default=NOWHERE, compare=False)
    """The field that asks for a feature."""
    refusals: tuple[Refusal, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.kind}/{self.namespace}/{self.name}"

    @property
    def is_daemon(self) -> bool:
        return self.kind == "DaemonSet"

    def __str__(self) -> str:
        if self.pending:
            pods = self.pending.pods
            owner = f" of the {self.kind} {self.name}" if self.pending.owner else ""
            return f"the Pending pod{'s' if pods[1:] else ''} {self.namespace}/{some(pods)}{owner} ({self.source})"
        return f"{self.kind} {self.namespace}/{self.name} ({self.source})"


@dataclass(frozen=True)
class WorkloadRequirements:
    workloads: tuple[Workload, ...]
    """The workloads that use a declared feature or a user namespace, and Pending pods."""
    invalid: tuple[Finding, ...]


def read_workloads(documents: list[Document]) -> WorkloadRequirements:
    objects = ObjectIndex(documents)
    workloads: list[Workload] = []
    invalid: list[Finding] = []
    for document in documents:
        try:
            spec = pod_spec(document, SCHEDULING) if "kind" in document else None
            if spec and not isinstance(document, FromCluster):
                invalid += misspelt_fields(document, POD)
            if spec and _is_judged(document, spec):
                workloads += filter(None, [read_workload(document, objects)])
        except CheckError as error:
            invalid += error.findings
    state = state_of(documents)
    if state and state.has_autoscaler and not read_pools(documents).pools:
        workloads = [replace(each, can_scale_up=True) for each in workloads]
    for pod, pending in pending_pods(state) if state else ():
        if workload := read_workload(pod, objects):
            kind, name = pending.owner or (workload.kind, workload.name)
            workloads.append(replace(workload, kind=kind, name=name, is_live=True, pending=pending))
    return WorkloadRequirements(tuple(workloads), tuple(invalid))


def _is_judged(document: Document, spec: PodSpec) -> bool:
    """A Pod that waits for a node is judged even if it needs no feature, or silence would read as a pod that fits."""
    phase = Part.of(document).peek("status.phase").value if "status" in document else None
    if phase in ("Succeeded", "Failed") and document["kind"] == "Pod":
        return False
    is_unplaced = phase == "Pending" and not spec.get("nodeName")
    return bool(is_unplaced or registry.used_by(spec) or spec.get("hostUsers") is False or _refusals(document, spec))


def _refusals(document: Document, spec: PodSpec) -> tuple[Refusal, ...]:
    """An API server has accepted a live object, and a container without an image is only a patch."""
    found = []
    for container in () if isinstance(document, FromCluster) else containers(spec):
        if "image" in container:
            found += _refused_in(container, spec)
    return tuple(dict.fromkeys(found))


def _refused_in(container: Mapping[str, Any], spec: PodSpec) -> Iterator[Refusal]:
    rules, context = container.get("restartPolicyRules", []), container.get("securityContext")
    if rules and not container.get("restartPolicy"):
        cause = "a container has restartPolicyRules, and no restartPolicy of its own"
        yield Refusal(RESTART_RULES_GATE, cause, "Set restartPolicy in that container.")
    for action in (rule.get("action") for rule in rules):
        if action not in _RESTART_ACTIONS and not why_unresolved(action):
            cause = f"a rule in restartPolicyRules has {f'the action {action[:60]}' if action else 'no action'}"
            yield Refusal(RESTART_RULES_GATE, cause, f"Use {' or '.join(_RESTART_ACTIONS)}.")
    if isinstance(context, dict) and context.get("procMount") == "Unmasked" and spec.get("hostUsers") is not False:
        cause = "procMount: Unmasked needs hostUsers: false"
        yield Refusal(PROC_MOUNT_GATE, cause, "Set hostUsers: false in the pod's spec, or remove procMount.")


def read_workload(document: Document, objects: ObjectIndex) -> Workload | None:
    spec = pod_spec(document, POD)
    if spec is None:
        return None
    kind = str(document.get("kind") or "Pod")
    runtime_class = objects.find("RuntimeClass", spec.get("runtimeClassName"))
    runtime_class = Part.of(runtime_class).shaped({"handler": str, "scheduling": PLACEMENT})
    return Workload(
        kind,
        namespace_of(document),
        name_of(document) or str(Part.of(document).peek("metadata.generateName").value or "unnamed"),
        source(document),
        registry.used_by(spec),
        _user_namespace(document, spec, runtime_class, objects) if spec.get("hostUsers") is False else None,
        Placement.read(spec, runtime_class.get("scheduling", {}), kind == "DaemonSet"),
        isinstance(document, FromCluster),
        place=_asking_field(document, spec),
        refusals=_refusals(document, spec),
    )


def _asking_field(document: Document, spec: PodSpec) -> Place:
    written = (pod_template(document) or Part.of(document)).place.below("spec")
    if spec.get("hostUsers") is False:
        return written.below("hostUsers")
    return written.below(*(Mention(registry.BY_NAME[name].keyword) for name in registry.used_by(spec)))


def _user_namespace(
    document: Document, spec: PodSpec, runtime_class: Mapping[str, Any], objects: ObjectIndex
) -> UserNamespace:
    gaps = volume_gaps(document, spec, objects)
    class_name = spec.get("runtimeClassName")
    handler = runtime_class.get("handler") if class_name else ""
    if handler is None:
        reason = f"the handler of the RuntimeClass {class_name} is unknown"
        gaps += (Gap(reason, "Add the RuntimeClass to nodeready_manifests.", certain=False),)
    forbidden = [key for key in ("hostPID", "hostIPC") if spec.get(key) is True]
    if any(container.get("volumeDevices") for container in containers(spec)):
        forbidden.append("volumeDevices")
    return UserNamespace(handler, gaps, tuple(forbidden), registry.used_by(spec | {"hostUsers": True}))


def taken(documents: list[Document]) -> Iterator[tuple[str, str]]:
    """The source and the label of each document that this role reads."""
    for document in documents:
        is_workload = "kind" in document and pod_template(document) is not None
        if is_workload or is_read(document) or group_and_kind(document) in _ALSO_READ:
            yield source(document), label(document)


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
