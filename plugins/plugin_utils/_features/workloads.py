"""What each workload among the manifests requires of a node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.findings import CheckError, Finding
from .._core.places import NOWHERE, Mention, Place
from .._core.text import some
from .._model.cluster.node_pools import read_pools
from .._model.cluster.placement import PLACEMENT, Placement, pod_template
from .._model.installers import is_read
from .._model.live.state import state_of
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
from . import registry
from .feature import SCHEDULING, Gap, PodSpec, containers, pod_spec
from .pending import Pending, pending_pods
from .pod_faults import Refusal, misspelt_fields, refusals_of

_CLAIM = {"volumeName": str, "storageClassName": str}
_VOLUME = {"name": str, "persistentVolumeClaim": {"claimName": str}, "csi": {"driver": str}, "ephemeral": object}
POD = {**SCHEDULING, **PLACEMENT, "volumes": [_VOLUME], "runtimeClassName": str, "hostPID": object, "hostIPC": object}
"""The shape of all that is read of a workload's pod."""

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
    return bool(is_unplaced or registry.used_by(spec) or spec.get("hostUsers") is False or refusals_of(document, spec))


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
        refusals=refusals_of(document, spec),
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
