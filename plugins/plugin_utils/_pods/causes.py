"""Why a node cannot be reached through a pod."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._node.redaction import redacted
from .._core import variables
from .._core.codes import NODE_UNREACHABLE
from .._core.findings import Unreachable
from .._model.cluster.sandbox_causes import cause_of
from .._sources import codes
from .._sources.kubectl import KubectlError

Pod = Mapping[str, Any]

_EXAMPLE = "the collection's examples/rbac/node-pod.yaml"
_IMAGE = variables.POD_IMAGE.name
_BY_CONSOLE = "Until the node can start a pod, only SSH or its console reaches it."
_IMAGE_REASONS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError")


def _unreachable(message: str, fix: str) -> Unreachable:
    return Unreachable(NODE_UNREACHABLE("pod", message, fix))


def is_denied(error: KubectlError) -> bool:
    """Another try would meet the same answer."""
    return error.code in (codes.FORBIDDEN, codes.LOGIN_FAILED, codes.KUBECONFIG_INVALID, codes.NO_KUBECTL)


def refused(attempt: str, error: KubectlError, name: str, namespace: str) -> Unreachable:
    """A request failed. The pod's name is left out, so that all nodes share one problem."""
    cause = error.cause.replace(f' "{name}"', "").replace(name, "the pod")
    if "namespaces" in cause and error.code is codes.NOT_FOUND:
        fix = f"Apply {_EXAMPLE}, or name another namespace in {variables.POD_NAMESPACE.name}."
    elif " cannot " in cause and " resource " in cause:
        fix = f"Bind the Role of {_EXAMPLE} to this login, if it may be root on every node."
    elif "violates PodSecurity" in cause:
        fix = f"Use a namespace that admits privileged pods, as that of {_EXAMPLE} does."
    elif "quota" in cause:
        fix = f"Raise or remove the ResourceQuota of {namespace}, or take fewer nodes at once with --limit."
    elif error.code is codes.FORBIDDEN or error.reason in ("Invalid", "BadRequest") or "denied" in cause:
        fix = f"Exempt the namespace {namespace} from the admission policy that the message names."
    else:
        fix = error.fix or error.code.fix
    return _unreachable(f"Could not {attempt} in the namespace {namespace}: {cause}", fix)


def state_of(pod: Pod) -> Mapping[str, Any]:
    """Why its container waits or has ended. It is empty while that runs, and until a kubelet has taken the pod."""
    states = (each.get("state", {}) for each in pod.get("status", {}).get("containerStatuses", ()))
    return next((said for each in states if (said := each.get("waiting") or each.get("terminated"))), {})


def not_started(pod: Pod, sandbox_failure: str) -> Unreachable:
    status, state = pod.get("status", {}), state_of(pod)
    reason = status.get("reason") or state.get("reason") or ""
    said = redacted(status.get("message") or state.get("message") or sandbox_failure or reason)
    said = said.replace(pod["metadata"]["name"], "the pod")
    if reason.startswith("OutOf"):
        fix = "Make room for one more pod on the node. Ours has no priority, so that it evicts no workload."
        return _unreachable(f"The node is full, so its kubelet refused our pod: {said}", fix)
    if status.get("reason"):
        return _unreachable(f"The kubelet refused or ended our pod: {said}", f"Remove that cause. {_BY_CONSOLE}")
    if reason in _IMAGE_REASONS:
        fix = f"Copy the image to a registry that the node can pull from, and name it in {_IMAGE}."
        return _unreachable(f"The node cannot pull our pod's image: {said}", fix)
    if "exitCode" in state:
        fix = f"Name an image with python3, sh and coreutils in {_IMAGE}. If it has those, see the runtime's log."
        return _unreachable(f"Our pod's container ended with exit code {state['exitCode']}: {said}", fix)
    if state:
        fix = cause_of(said).fix or "Check the container runtime, and that the node can pull images."
        return _unreachable(f"The kubelet has not started our pod: {said}", f"{fix} {_BY_CONSOLE}")
    message = "The kubelet has not taken our pod, so it or the container runtime is down, or cut off from the cluster"
    return _unreachable(message, f"Start them, or replace the node. {_BY_CONSOLE}")


def cut(said: str, is_in_doubt: bool) -> Unreachable:
    """The pod has started, but no exec gets an answer."""
    message = (
        f"Our pod has started, but no longer answers: {said}" if is_in_doubt else f"Our pod does not answer: {said}"
    )
    fix = "Check that the kubelet and the container runtime run, and that the API server reaches the node's port 10250."
    if is_in_doubt:
        message += ". A command was under way, and may or may not have finished"
        fix += " Then run again, which completes or undoes an interrupted change."
    return _unreachable(message, fix)


def undeletable(namespace: str, removal_command: str) -> str:
    return (
        f"This login may not delete pods in the namespace {namespace}, so our privileged pods will outlast the run."
        f" They end by themselves when idle. Bind the Role of {_EXAMPLE}, or remove them afterwards with another"
        f" login: {removal_command}"
    )


def no_broker(error: Exception) -> Unreachable:
    message = f"The controller's process that holds our pods does not answer: {error}"
    fix = "Run again. If the path is too long, set TMPDIR to a shorter one; otherwise see whether memory ran out."
    return _unreachable(message, fix)
