"""The declared features of Kubernetes, and the versions that our rules cover. A new feature is one entry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.findings import Finding
from .._core.versions import Version, dotted
from .._model.kubelet.tables import is_provisional, known_minors
from .._model.runtime.model import CONTAINERD, CRI_O
from . import codes
from .feature import Feature, Gap, Kubelet, PodSpec, Update, containers, gate_is_on, holds, quantity, runtime_reports

EXCLUSIVE_CPUS_GATE = "InPlacePodVerticalScalingExclusiveCPUs"
_HOST_NETWORK_RUNTIME = "containerd 2.3.4 or CRI-O 1.37 at least"
_MOUNT_OPTIONS_RUNTIME = "a runtime newer than containerd 2.3 and CRI-O 1.36"
_LISTS = ("requests", "limits")


def _host_network_in_user_namespace(spec: PodSpec) -> bool:
    return spec.get("hostNetwork") is True and spec.get("hostUsers") is False


def _restarts_all_containers(spec: PodSpec) -> bool:
    return any(
        rule.get("action") == "RestartAllContainers"
        for container in containers(spec, ephemeral=False)
        for rule in container.get("restartPolicyRules", [])
    )


def _sets_bind_mount_options(spec: PodSpec) -> bool:
    return any(mount.get("bindMountOptions") for each in containers(spec) for mount in each.get("volumeMounts", []))


def _can_resize_exclusive_cpus(kubelet: Kubelet) -> Gap | None:
    policy = kubelet.cpu_manager_policy
    if policy == "static":
        return gate_is_on(EXCLUSIVE_CPUS_GATE)(kubelet)
    if policy == "none":
        return None
    reason = "the CPU manager's policy is not known to be none or static"
    return Gap(reason, "Set cpuManagerPolicy.", certain=policy is not None)


def _resizes_guaranteed_cpus(update: Update) -> bool:
    old, new = (
        [quantity(each.get("resources", {}).get("requests", {}).get("cpu", 0)) for each in spec.get("containers", [])]
        for spec in (update.old, update.new)
    )
    return update.qos_class == "Guaranteed" and any(before != after for before, after in zip(old, new, strict=False))


def _amounts(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Resources in a form that compares by value."""
    lists = {key: {name: quantity(value) for name, value in resources.get(key, {}).items()} for key in _LISTS}
    return {**lists, "claims": resources.get("claims", [])}


def _spelling(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Resources in a form that compares as Go's structs do: 1 is not 1000m, and empty is not absent."""
    present = [key for key in _LISTS if key in resources]
    lists = {key: {name: str(value) for name, value in resources[key].items()} for key in present}
    return {**lists, "claims": resources.get("claims")}


def _resizes_pod(update: Update) -> bool:
    old, new = update.old.get("resources"), update.new.get("resources")
    if old is None or new is None:
        return old is not new
    compared = _spelling if update.minor < (1, 36) else _amounts
    return compared(old) != compared(new)


def _resizes_init_container(update: Update) -> bool:
    return any(
        old.get("restartPolicy") != "Always"
        and _spelling(old.get("resources", {})) != _spelling(new.get("resources", {}))
        for old, new in zip(update.old.get("initContainers", []), update.new.get("initContainers", []), strict=False)
    )


def _resizes_memory_volume(update: Update) -> bool:
    old_volumes, new_volumes = update.old.get("volumes", []), update.new.get("volumes", [])
    if len(old_volumes) != len(new_volumes):
        return False
    for old, new in zip(old_volumes, new_volumes, strict=True):
        limits = [volume.get("emptyDir", {}).get("sizeLimit") for volume in (old, new)]
        in_memory = old.get("name") == new.get("name") and new.get("emptyDir", {}).get("medium") == "Memory"
        if in_memory and None not in limits and quantity(limits[0]) != quantity(limits[1]):
            return True
    return False


FEATURES = (
    Feature(
        "UserNamespacesHostNetworkSupport",
        first_minor=(1, 36),
        discovery=(
            gate_is_on("UserNamespacesHostNetworkSupport"),
            runtime_reports(
                "user_namespaces_host_network", _HOST_NETWORK_RUNTIME, {CONTAINERD.name: (2, 3), CRI_O.name: (1, 37)}
            ),
        ),
        for_scheduling=_host_network_in_user_namespace,
        used_by="hostNetwork: true with hostUsers: false",
        runtime=_HOST_NETWORK_RUNTIME,
    ),
    Feature(
        "RestartAllContainersOnContainerExits",
        first_minor=(1, 35),
        for_scheduling=_restarts_all_containers,
        used_by="the restart action RestartAllContainers",
        keyword="RestartAllContainers",
    ),
    Feature(
        "VolumeBindMountOptions",
        first_minor=(1, 37),
        discovery=(
            gate_is_on("VolumeBindMountOptions"),
            runtime_reports("mount_options", _MOUNT_OPTIONS_RUNTIME, {CONTAINERD.name: (2, 4), CRI_O.name: (1, 37)}),
        ),
        for_scheduling=_sets_bind_mount_options,
        used_by="bindMountOptions",
        runtime=_MOUNT_OPTIONS_RUNTIME,
        keyword="bindMountOptions",
        is_dropped=True,
    ),
    Feature(
        "GuaranteedQoSPodCPUResize",
        first_minor=(1, 35),
        last_minor=(1, 35),
        discovery=(_can_resize_exclusive_cpus,),
        for_update=_resizes_guaranteed_cpus,
    ),
    Feature("InPlacePodLevelResourcesVerticalScaling", first_minor=(1, 35), for_update=_resizes_pod),
    Feature("InPlacePodVerticalScalingInitContainers", first_minor=(1, 36), for_update=_resizes_init_container),
    Feature("InPlacePodVerticalScalingMemoryBackedVolumes", first_minor=(1, 37), for_update=_resizes_memory_volume),
    Feature("ExtendWebSocketsToKubelet", first_minor=(1, 36)),
    Feature("DRANodeAllocatableResources", first_minor=(1, 37)),
    Feature("DRAOptionalNodeOperations", first_minor=(1, 37)),
)
BY_NAME = {feature.name: feature for feature in sorted(FEATURES, key=lambda feature: feature.name)}


def discover(kubelet: Kubelet) -> dict[str, bool | None]:
    """For each feature, whether this kubelet would declare it."""
    return {name: holds(feature.gaps(kubelet)) for name, feature in BY_NAME.items()}


def used_by(spec: PodSpec) -> tuple[str, ...]:
    """The features whose fields a pod sets, whichever version looks at it."""
    return tuple(name for name, feature in BY_NAME.items() if feature.for_scheduling and feature.for_scheduling(spec))


def runtime_for(names: tuple[str, ...]) -> str | None:
    """The runtimes that these features take. The latest feature asks the most."""
    demanding = sorted((BY_NAME[name] for name in names if BY_NAME[name].runtime), key=lambda each: each.first_minor)
    return demanding[-1].runtime if demanding else None


def needed_for(update: Update) -> tuple[str, ...]:
    return tuple(name for name, feature in BY_NAME.items() if feature.for_update and feature.for_update(update))


def known_to(version: Version, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if BY_NAME[name].is_known_to(version))


def newer_than_known(version: Version) -> list[Finding]:
    release, newest = dotted(version.minor), dotted(known_minors()[-1])
    message = f"Kubernetes {release} is newer than we know, so the gates and features of {newest} stand in for its own"
    return [codes.VERSION_UNKNOWN(release, message)] if version.minor > known_minors()[-1] else []


def unknown(version: Version) -> list[Finding]:
    if version.minor >= known_minors()[0]:
        return newer_than_known(version)
    release, fix = dotted(version.minor), "Check its gates and flags against its own documentation."
    message = f"Kubernetes {release} is older than we know, so its settings go unchecked and unset gates count as off"
    return [codes.VERSION_UNKNOWN(release, message, fix)]


def caveats(version: Version) -> list[Finding]:
    """Findings about our data for a version on whose gates or features a verdict rests."""
    release = dotted(version.minor)
    if is_provisional(version.minor):
        return [codes.DATA_PROVISIONAL(release, f"Our gates and features for Kubernetes {release} are provisional")]
    return unknown(version)
