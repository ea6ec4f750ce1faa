"""The pods that every other pod on their node depends on: the network provider's agent, and kube-proxy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ....module_utils._node.redaction import redacted
from ..._sources.documents import Document, name_of, namespace_of
from ..cluster.lifecycle import condition, seconds
from ..cluster.placement import Placement, Taint
from ..cluster.sandbox_causes import PATIENCE_SECONDS
from ..providers import BY_AGENT, PROVIDERS
from . import pods
from .state import Agent, AgentFault

KUBE_PROXY = Agent("kube-proxy")
STARTING_SECONDS = 300
"""How long an agent's pod may be not ready, as in a rolling update that pulls its image."""
_RESTARTS = 3
_MORE_RESTARTS_THAN_REBOOTS = 50
_LONG_BACK_OFF_SECONDS = 40
"""The kubelet waits 10 s and then 20 s before a restart, so a longer wait follows three crashes in a row."""
_BACK_OFF_RESET_SECONDS = 600
"""After a run of this length, the kubelet forgets a container's earlier crashes."""
_SUFFIX = re.compile(r"-(?:amd64|arm64|windows)$")


def agent_named(daemon_set: str) -> Agent | None:
    name = _SUFFIX.sub("", daemon_set)
    if name == KUBE_PROXY.name:
        return KUBE_PROXY
    provider = BY_AGENT.get(name)
    return Agent(provider, not PROVIDERS[provider].secondary) if provider else None


def agent_of_pod(pod: str) -> Agent | None:
    """The agent that a pod's namespace/name suggests. A static kube-proxy is named after its node."""
    namespace, __, name = pod.partition("/")
    is_proxy = namespace == "kube-system" and name.startswith(f"{KUBE_PROXY.name}-")
    return KUBE_PROXY if is_proxy else agent_named(name.rpartition("-")[0])


def among(daemon_sets: Iterable[Document]) -> dict[tuple[str, str], Agent]:
    """The agents, by their DaemonSet's namespace and name. An unknown one is recognised by its mount of net.d."""
    found = {}
    for each in daemon_sets:
        volumes = each.get("spec", {}).get("template", {}).get("spec", {}).get("volumes", ())
        has_networks = any("/cni/net.d" in volume.get("hostPath", {}).get("path", "") for volume in volumes)
        if agent := agent_named(name_of(each)) or (Agent(name_of(each), is_essential=False) if has_networks else None):
            found[namespace_of(each), name_of(each)] = agent
    return found


def faults(
    listed: Iterable[Document], daemon_sets: list[Document], nodes: list[Document], now: float
) -> Iterator[AgentFault]:
    """One for each node and agent, unless the node has a pod of that agent that is ready and has stayed up."""
    agents = among(daemon_sets)
    found = _pods_by_node_and_agent(listed, agents)
    up_since = {name_of(node): _up_since(node) for node in nodes}
    for (node, agent), own in found.items():
        # An update with a surge runs two pods side by side, and an ended pod may lie beside its replacement.
        current = [pod for pod in own if _is_up(pod, now) or not pods.is_ending(pod)] or own
        if not any(_is_up(pod, now) for pod in current):
            yield from (_fault(pod, agent, up_since.get(node, 0), now) for pod in current)
    for daemon_set in daemon_sets:
        if wanted := agents.get((namespace_of(daemon_set), name_of(daemon_set))):
            without_pod = [each for each in nodes if (name_of(each), wanted) not in found]
            yield from _missing(daemon_set, wanted, without_pod, now)


def _pods_by_node_and_agent(
    listed: Iterable[Document], agents: Mapping[tuple[str, str], Agent]
) -> dict[tuple[str, Agent], list[Document]]:
    found: dict[tuple[str, Agent], list[Document]] = {}
    for pod in listed:
        kind, owner = pods.owner(pod)
        agent = agents.get((namespace_of(pod), owner)) if kind == "DaemonSet" else None
        if kind == "Node" and agent_of_pod(pods.full_name(pod)) == KUBE_PROXY:
            agent = KUBE_PROXY
        if agent:
            found.setdefault((_node_of(pod), agent), []).append(pod)
    return found


def _up_since(node: Document) -> float:
    """A pod's time to start counts from here, since its conditions also span the node's reboot."""
    ready = condition(node, "Ready")
    became_ready = ready.get("lastTransitionTime") if ready.get("status") == "True" else None
    return seconds(became_ready or node["metadata"].get("creationTimestamp"))


def _missing(daemon_set: Document, agent: Agent, nodes: list[Document], now: float) -> Iterator[AgentFault]:
    """The faults of those nodes without a pod that the DaemonSet selects, once its controller has reported."""
    status, namespace, name = daemon_set.get("status", {}), namespace_of(daemon_set), name_of(daemon_set)
    if "numberReady" not in status:
        return
    placement = Placement.read(daemon_set["spec"]["template"]["spec"], {}, is_daemon=True)
    message = f"The DaemonSet {namespace}/{name} selects this node, but has no pod on it"
    if status["numberReady"] >= status.get("desiredNumberScheduled", 0):
        message += ". Its status shows none missing, so kube-controller-manager may be down"
        agent = replace(agent, is_essential=False)
    created = seconds(daemon_set["metadata"].get("creationTimestamp"))
    arguments = ("-n", namespace, "describe", "daemonset", name)
    for node in nodes:
        taints = map(Taint.read, node.get("spec", {}).get("taints", ()))
        if placement.admits(name_of(node), node["metadata"].get("labels", {}), taints):
            is_overdue = now - max(created, _up_since(node)) > STARTING_SECONDS
            yield AgentFault(name_of(node), agent, "", message if is_overdue else None, arguments)


def _node_of(pod: Mapping[str, Any]) -> str:
    """Until it is scheduled, a DaemonSet's pod names its node in its affinity."""
    required = pod["spec"].get("affinity", {}).get("nodeAffinity", {}).values()
    terms = (term for each in required for term in each.get("nodeSelectorTerms", ()))
    names = (name for term in terms for each in term.get("matchFields", ()) for name in each.get("values", ()))
    return pod["spec"].get("nodeName") or next(names, "")


def _is_up(pod: Document, now: float) -> bool:
    """Without a readiness probe, a pod is also Ready between two crashes."""
    is_ready = condition(pod, "Ready").get("status") == "True"
    return is_ready and not any(_may_crash_again(each, now) for each in pods.containers(pod))


def _fault(pod: Document, agent: Agent, node_up_since: float, now: float) -> AgentFault:
    clause, container = _trouble(pod, node_up_since, now)
    command = ("logs", name_of(pod), "-c", container) if container else ("describe", "pod", name_of(pod))
    message = clause and f"The pod {pods.full_name(pod)} {clause}"
    return AgentFault(_node_of(pod), agent, pods.full_name(pod), message, ("-n", namespace_of(pod), *command))


def _trouble(pod: Document, node_up_since: float, now: float) -> tuple[str | None, str]:
    """What is wrong, and the container whose log shows why. None for a pod that may still be starting."""
    is_ready = condition(pod, "Ready").get("status") == "True"
    unready_for = 0 if is_ready else now - max(pods.unready_since(pod) or now, node_up_since)
    is_overdue, too_long = unready_for > STARTING_SECONDS, f"for over {STARTING_SECONDS // 60} minutes"
    if pods.is_ending(pod):
        return f"has been terminating or ended {too_long}, and has no replacement" if is_overdue else None, ""
    for container in pods.containers(pod):
        name, state = container.get("name", ""), container.get("state", {})
        reason = state.get("waiting", {}).get("reason")
        has_crashed = reason == "CrashLoopBackOff" or state.get("terminated", {}).get("exitCode")
        is_between_crashes = _may_crash_again(container, now) and _has_backed_off(container, node_up_since)
        if is_between_crashes or (has_crashed and (_is_looping(container, now) or is_overdue)):
            return f"keeps crashing: its container {name} is in CrashLoopBackOff", name
        if reason and not has_crashed and reason not in pods.STARTING and unready_for > PATIENCE_SECONDS:
            said = ": ".join(filter(None, (reason, state["waiting"].get("message"))))
            return f"cannot start its container {name}: {redacted(said)}", ""
    if not is_overdue:
        return None, ""
    unready = (each for each in pods.containers(pod) if "running" in each.get("state", {}) and not each.get("ready"))
    return f"has not been ready {too_long}", next(unready, {}).get("name", "")


def _last_run(container: Mapping[str, Any]) -> tuple[float, float]:
    """The start and end of the container's previous run. Both are 0 if it had none, or a reboot cut it short."""
    last = container.get("lastState", {}).get("terminated", {})
    return (
        (0, 0) if last.get("reason") == "Unknown" else (seconds(last.get("startedAt")), seconds(last.get("finishedAt")))
    )


def _started_at(container: Mapping[str, Any]) -> float:
    return seconds(container.get("state", {}).get("running", {}).get("startedAt"))


def _may_crash_again(container: Mapping[str, Any], now: float) -> bool:
    """Whether a running container's previous run was short, and this one has not yet clearly outlasted it."""
    began, ended = _last_run(container)
    was_short = bool(ended) and ended - began < _BACK_OFF_RESET_SECONDS
    return was_short and now - _started_at(container) < ended - began + PATIENCE_SECONDS


def _has_backed_off(container: Mapping[str, Any], node_up_since: float) -> bool:
    """Whether a running container's restart was one of many in a row. A kubelet may be set to back off less."""
    (_began, ended), restarts = _last_run(container), container.get("restartCount", 0)
    has_waited = restarts >= _RESTARTS and _started_at(container) - ended >= _LONG_BACK_OFF_SECONDS
    return ended > node_up_since and (has_waited or restarts >= _MORE_RESTARTS_THAN_REBOOTS)


def _is_looping(container: Mapping[str, Any], now: float) -> bool:
    """The count of restarts includes those of every reboot, so the last ones must have come in a row."""
    if container.get("restartCount", 0) < _RESTARTS:
        return False
    if waiting := container["state"].get("waiting"):
        return not re.match(r"back-off [12]0s ", waiting.get("message", ""))
    return now - _last_run(container)[1] < _BACK_OFF_RESET_SECONDS
