"""What a pod's status and events say of its start."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from .state import PodEvent

PATIENCE_SECONDS = 60
"""A pod that nobody has complained of may just be starting."""
_HAS_SANDBOX = "PodReadyToStartContainers"


def seconds(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


def condition(holder: Mapping[str, Any], kind: str) -> Mapping[str, str]:
    """Of a pod, a Node or a Job; empty where it has none of that type."""
    return next((each for each in holder.get("status", {}).get("conditions", ()) if each.get("type") == kind), {})


def has_sandbox(pod: Mapping[str, Any]) -> bool:
    """A pod's status keeps its address after the sandbox has died, as in a reboot."""
    return condition(pod, _HAS_SANDBOX).get("status") != "False" and _has_had_sandbox(pod)


def _has_had_sandbox(pod: Mapping[str, Any]) -> bool:
    has_address = pod.get("status", {}).get("podIP") and not pod["spec"].get("hostNetwork")
    return bool(has_address) or condition(pod, _HAS_SANDBOX).get("status") == "True"


def lost_sandboxes(pods: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """By uid, since when. Such a pod never goes back to Pending."""
    return {
        pod["metadata"].get("uid", ""): seconds(told.get("lastTransitionTime"))
        for pod in pods
        if pod["status"].get("phase") == "Running"
        and "deletionTimestamp" not in pod["metadata"]
        and (told := condition(pod, _HAS_SANDBOX)).get("status") == "False"
    }


def last_events(events: Iterable[Mapping[str, Any]]) -> list[PodEvent]:
    """Each try is an event of its own, until the kubelet starts to combine them."""
    by_pod: dict[tuple[str, str], list[tuple[float, float, Mapping[str, Any]]]] = {}
    for event in events:
        node = event.get("source", {}).get("host") or event.get("reportingInstance", "")
        first = seconds(event.get("firstTimestamp") or event.get("eventTime"))
        last = seconds(event.get("series", {}).get("lastObservedTime") or event.get("lastTimestamp")) or first
        pod = event.get("involvedObject", {})
        by_pod.setdefault((node, pod.get("uid") or pod.get("name", "")), []).append((first or last, last, event))
    found = []
    for (node, uid), tries in by_pod.items():
        _first, last, event = max(tries, key=lambda each: each[1])
        pod = "{}/{}".format(*(event.get("involvedObject", {}).get(key, "") for key in ("namespace", "name")))
        found.append(PodEvent(node, pod, uid, event.get("message", ""), min(each[0] for each in tries), last))
    return found


def last_starts(pods: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """By node. A pod on the host's network runs no plugin, and so proves nothing."""
    found: dict[str, float] = {}
    for pod in (pod for pod in pods if _has_had_sandbox(pod) and not pod["spec"].get("hostNetwork")):
        told, node = condition(pod, _HAS_SANDBOX), pod["spec"].get("nodeName", "")
        since = told.get("lastTransitionTime") if told.get("status") == "True" else pod["status"].get("startTime")
        found[node] = max(found.get(node, 0), seconds(since))
    return found
