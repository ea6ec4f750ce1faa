"""Whether a pod's volumes can be idmapped, which every mount in a user namespace must be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._manifests.object_index import ObjectIndex
from ..._manifests.part import Part
from ..rules.feature import Gap

_CLAIM = {"volumeName": str, "storageClassName": str}
VOLUMES = {"volumes": [{"name": str, "persistentVolumeClaim": {"claimName": str}, "csi": {"driver": str}}]}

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
            fix = (
                "Check that it is ext4, XFS, Btrfs or tmpfs; for a claim, add it and its StorageClass to the manifests."
            )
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
