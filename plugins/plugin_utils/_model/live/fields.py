"""The fields that we keep of each kind of object. All else, such as a container's environment, is dropped unread."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....module_utils._facts.host.logs import CONTAINER_ERRORS
from ..providers import AGENT_FLAGS, AGENT_VARIABLES, BY_DAEMONSET

Shape = Mapping[str, Any]
"""Keys with True for a whole value, or with the shape of a mapping or of a list's items."""


def _whole(*keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys, True)


_NAMES = _whole("name", "namespace")
_OWNERS = {"ownerReferences": _whole("kind", "name", "controller")}
CLAIM = {"metadata": _NAMES, "spec": _whole("volumeName", "storageClassName")}
_CONTAINER = {
    "name": True,
    "ports": _whole("hostPort"),
    "restartPolicyRules": _whole("action"),
    "volumeMounts": _whole("bindMountOptions"),
    "volumeDevices": _whole("name"),
}
_VOLUME = {
    "name": True,
    "hostPath": _whole("path"),
    "configMap": _whole("name"),
    "persistentVolumeClaim": _whole("claimName"),
    "csi": _whole("driver"),
    "ephemeral": {"volumeClaimTemplate": CLAIM},
    "*": {},
}
_POD_SPEC = {
    **_whole("hostNetwork", "hostUsers", "hostPID", "hostIPC", "runtimeClassName", "schedulerName"),
    **_whole("nodeName", "nodeSelector", "tolerations"),
    "affinity": {"nodeAffinity": _whole("requiredDuringSchedulingIgnoredDuringExecution")},
    "volumes": _VOLUME,
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
}
NETWORKS = "k8s.v1.cni.cncf.io/networks"
_ANNOTATIONS = _whole("kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth", NETWORKS)
_TEMPLATE = {"template": {"metadata": {"annotations": _ANNOTATIONS}, "spec": _POD_SPEC}}
_CONDITIONS = {"conditions": _whole("type", "status", "reason", "message", "lastTransitionTime")}
_ENDED = {"terminated": _whole("reason", "message", "exitCode", "startedAt", "finishedAt")}
_CONTAINER_STATUS = {
    **_whole("name", "ready", "restartCount"),
    "state": {"waiting": _whole("reason", "message"), "running": _whole("startedAt"), **_ENDED},
    "lastState": _ENDED,
}
_STATUS_LISTS = ("initContainerStatuses", "containerStatuses")

NODE = {
    "metadata": _whole("name", "labels", "creationTimestamp", "deletionTimestamp")
    | {"managedFields": {"time": True, "fieldsV1": {"f:spec": {"f:taints": {}}}}},
    "spec": _whole("unschedulable", "taints", "podCIDR", "podCIDRs"),
    "status": {
        **_whole("addresses", "declaredFeatures", "runtimeHandlers"),
        **_CONDITIONS,
        "nodeInfo": _whole("kubeletVersion", "kernelVersion", "containerRuntimeVersion", "osImage"),
    },
}
WORKLOAD = {
    "metadata": _NAMES | _OWNERS | _whole("creationTimestamp"),
    "spec": {**_TEMPLATE, **_whole("replicas", "suspend"), "jobTemplate": {"spec": _TEMPLATE}}
    | {"volumeClaimTemplates": CLAIM},
    "status": {**_whole("desiredNumberScheduled", "numberReady"), "conditions": _whole("type", "status")},
}
_POD = {
    "metadata": {**_NAMES, **_OWNERS, **_whole("uid", "creationTimestamp", "deletionTimestamp")}
    | {"labels": _whole("pod-template-hash")},
    "spec": _whole("nodeName", "hostNetwork"),
    "status": {
        **_CONDITIONS,
        **_whole("phase", "podIP", "startTime"),
        **dict.fromkeys(_STATUS_LISTS, _CONTAINER_STATUS),
    },
}
EVENT = {
    **_whole("message", "firstTimestamp", "lastTimestamp", "eventTime", "reportingInstance"),
    "involvedObject": {**_NAMES, "uid": True},
    "series": _whole("lastObservedTime"),
    "source": _whole("host"),
}
CONFIG_MAP = {**_whole("apiVersion", "kind", "data"), "metadata": _NAMES}
RUNTIME_CLASS = {**_whole("handler", "scheduling"), "metadata": _NAMES}
ATTACHMENT = {"metadata": _NAMES, "spec": _whole("config")}
VOLUME = {"metadata": _NAMES, "spec": {"csi": _whole("driver"), "nfs": {}}}
STORAGE_CLASS = {"metadata": _NAMES, "provisioner": True}


def kept(shape: Shape, value: Any) -> Any:
    """The part of a value that a shape names. The key * stands for all other keys."""
    if isinstance(value, list):
        return [kept(shape, item) for item in value]
    if not isinstance(value, dict):
        return value
    inner = ((key, item, shape.get(key, shape.get("*"))) for key, item in value.items() if item is not None)
    return {key: item if its is True else kept(its, item) for key, item, its in inner if its is not None}


def of_pod(item: dict[str, Any]) -> dict[str, Any]:
    """Only a Pending pod keeps its spec. A termination message may hold a secret, unless the runtime wrote it."""
    is_pending = item.get("status", {}).get("phase") == "Pending"
    pod: dict[str, Any] = {"spec": {}, "status": {}} | kept(_POD | {"spec": _POD_SPEC} if is_pending else _POD, item)
    for container in (each for key in _STATUS_LISTS for each in pod["status"].get(key, ())):
        for ended in (container.get(key, {}).get("terminated", {}) for key in ("state", "lastState")):
            if ended.get("reason") not in CONTAINER_ERRORS:
                ended.pop("message", None)
    return pod


def of_daemon_set(item: dict[str, Any]) -> dict[str, Any]:
    """A provider's DaemonSet also keeps the variables and flags that we read, and the names of its ConfigMaps."""
    result: dict[str, Any] = kept(WORKLOAD, item)
    if item["metadata"].get("name") in BY_DAEMONSET:
        given, spec = item["spec"]["template"]["spec"], result["spec"]["template"]["spec"]
        for key in ("containers", "initContainers"):
            for container, whole in zip(spec.get(key, []), given.get(key) or [], strict=True):
                container |= _of_providers_container(whole)
    return result


def _of_providers_container(container: Mapping[str, Any]) -> dict[str, Any]:
    variables = container.get("env") or []
    switches = [kept(_whole("name", "value"), each) for each in variables if each.get("name") in AGENT_VARIABLES]
    references = kept({"valueFrom": {"configMapKeyRef": _whole("name", "optional")}}, variables)
    words = " ".join([*(container.get("command") or ()), *(container.get("args") or ())]).replace("=", " ").split()
    flags = [word for at, flag in enumerate(words) if flag in AGENT_FLAGS for word in words[at : at + 2]]
    return {"env": [*switches, *filter(None, references)], "args": flags}
