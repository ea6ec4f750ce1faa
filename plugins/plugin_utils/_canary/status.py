"""What a pod's status and events say of its canary."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._node.redaction import redacted
from .._core.findings import Code
from .._model.cluster.sandbox_causes import EVENT_REASONS, cause_of
from .._model.live.pods import full_name
from .._sources.namespace import Object
from . import codes
from .manifest import NAME, PROBE, PROBE_TARGETS, SERVER
from .nodes import CanaryNode

_NEVER_PULLED = {"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
_NOT_PULLED = {*_NEVER_PULLED, "ErrImagePull", "RegistryUnavailable", "SignatureValidationFailed"}
_NO_ROOM = re.compile(r"OutOf.*|NodePorts|NodeAffinity|Preempting")
_NO_BUSYBOX = re.compile(r"/bin/busybox\W.*(no such file|not found|permission denied)|exec format error", re.I)
_NO_APPLET = 127


@dataclass(frozen=True)
class Fault:
    """Why a canary does not run. `clause` follows "The canary on NODE"."""

    code: Code
    subject: str
    clause: str
    fix: str | None = None
    variant: str | None = None
    """Tells apart the causes for which a sandbox or a container fails."""


REMOVED = Fault(codes.NOT_RUN, "pod", "was removed before it had finished")


def _container(pod: Object, name: str) -> dict[str, Any]:
    return next((each for each in pod["status"].get("containerStatuses", ()) if each["name"] == name), {})


def _states(pod: Object, state: str) -> list[dict[str, Any]]:
    states = (_container(pod, name).get("state", {}) for name in (SERVER, PROBE))
    return [each[state] for each in states if state in each]


def without_pod_names(text: str) -> str:
    """Without the pods' names, nodes with the same cause make one problem."""
    return re.sub(rf"{NAME}-\w+-\d+(-b)?", NAME, text)


def _words(said: dict[str, Any]) -> str:
    return without_pod_names(redacted(said.get("message") or said.get("reason") or "no cause is given"))


def addresses(pod: Object) -> list[str]:
    return [each["ip"] for each in pod["status"].get("podIPs", ())]


def is_running(pod: Object) -> bool:
    return len(_states(pod, "running")) == len((SERVER, PROBE)) and bool(addresses(pod)) and not permanent_fault(pod)


def was_admitted_by_kubelet(pod: Object) -> bool:
    return "startTime" in pod["status"]


def has_probe_targets(pod: Object | None) -> bool:
    return pod is not None and PROBE_TARGETS in pod["metadata"].get("annotations", {})


def answers_locally(pod: Object) -> bool:
    return bool(_container(pod, SERVER).get("ready"))


def results(pod: Object) -> dict[str, str] | None:
    """By each probe target's key, `ok` or what went wrong. None until the canary has reported."""
    lines = _container(pod, PROBE).get("state", {}).get("terminated", {}).get("message", "").splitlines()
    if lines[-1:] != ["end"]:
        return None
    return {key: said for key, __, said in (line.partition(" ") for line in lines[:-1])}


def sandbox_failures(events: Sequence[Object]) -> list[Object]:
    return [event for event in events if event.get("reason") in EVENT_REASONS]


def permanent_fault(pod: Object | None) -> Fault | None:
    """A fault that waiting would not fix."""
    if pod is None or "deletionTimestamp" in pod["metadata"]:
        return REMOVED
    status = pod["status"]
    if status.get("reason") == "DeadlineExceeded":
        return Fault(codes.NOT_RUN, "pod", "passed its deadline before it had finished")
    if status.get("phase") == "Failed" and (reason := status.get("reason")):
        if _NO_ROOM.fullmatch(reason):
            fix = "Make room for one more pod on the node, and run again."
            return Fault(codes.REFUSED, reason, f"found no room: {_words(status)}", fix)
        return Fault(codes.NOT_STARTED, reason, f"was rejected by the kubelet: {_words(status)}")
    for waiting in _states(pod, "waiting"):
        if waiting.get("reason") in _NEVER_PULLED or _NO_BUSYBOX.search(waiting.get("message", "")):
            return _image_fault(waiting)
    for ended in _states(pod, "terminated"):
        if ended["exitCode"] == _NO_APPLET or _NO_BUSYBOX.search(ended.get("message", "")):
            return Fault(codes.IMAGE, "image", f"cannot run its image: {_words(ended)}")
        if ended["exitCode"]:
            return _by_cause(pod, "container", "has a container that failed", ended)
    return None


def _by_cause(pod: Object, subject: str | None, clause: str, said: dict[str, Any]) -> Fault:
    """A canary asks for nothing special, so whatever stops it is the node's fault."""
    cause = cause_of(said.get("message") or said.get("reason") or "no cause is given", full_name(pod))
    fix = None if cause.scope == "pod" else cause.fix
    return Fault(
        codes.NOT_STARTED, subject or cause.subject, f"{clause}: {without_pod_names(cause.text)}", fix, cause.variant
    )


def _image_fault(said: dict[str, Any]) -> Fault:
    return Fault(codes.IMAGE, "image", f"did not get its image: {_words(said)}")


def why_not_running(pod: Object | None, events: Sequence[Object] | None, node: CanaryNode) -> Fault:
    """The fault of a pod whose time is up. `events` is None if they could not be read."""
    fault = permanent_fault(pod)
    if pod is None or fault:
        return fault or REMOVED
    for waiting in _states(pod, "waiting"):
        if waiting.get("reason") in _NOT_PULLED:
            return _image_fault(waiting)
    reasons = [event.get("reason") for event in events or ()]
    # The kubelet pulls only once the sandbox is there, so earlier failures of that are over.
    if "Pulling" in reasons and not _states(pod, "running"):
        return Fault(codes.IMAGE, "image", "was still waiting for its image when canary_timeout was over")
    if (failures := sandbox_failures(events or ())) and "Pulled" not in reasons:
        return _by_cause(pod, None, "got no sandbox", failures[-1])
    if not was_admitted_by_kubelet(pod):
        state = f". The Node is not Ready: {redacted(node.why_not_ready)}" if node.why_not_ready else ""
        fix = "Check that the node's kubelet runs and reaches the API server."
        return Fault(codes.NOT_STARTED, "kubelet", f"was never taken up by the kubelet{state}", fix)
    if _states(pod, "running") and not addresses(pod):
        return Fault(codes.NOT_STARTED, "address", "started, but got no address")
    if events is None:
        fix = "Let the login list events in the namespace, and run again."
        return Fault(codes.NOT_RUN, "events", "did not start, and the events that tell why could not be read", fix)
    said = [each for each in _states(pod, "waiting") if each.get("message")]
    said = said or [event for event in events if event.get("type") == "Warning"]
    last = said[-1] if said else {"message": "the kubelet names no cause"}
    return _by_cause(pod, "pod", "did not start within canary_timeout", last)
