"""What pods' statuses and events say of their starts, and of the agents on which a node's other pods depend."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ....module_utils._facts.host.logs import CONTAINER_ERRORS
from ....module_utils._node.redaction import redacted
from ..._sources.documents import Document, name_of, namespace_of
from ..cluster.lifecycle import condition, seconds
from ..cluster.placement import Placement, Taint
from ..cluster.sandbox_causes import PATIENCE_SECONDS, PodFailure, cause_of
from ..providers import BY_AGENT, PROVIDERS
from .state import Agent, AgentFault, ClusterState, PodEvent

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
STARTING = ("ContainerCreating", "PodInitializing")
_HAS_SANDBOX = "PodReadyToStartContainers"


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
        current = [pod for pod in own if _is_up(pod, now) or not is_ending(pod)] or own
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
        kind, name = owner(pod)
        agent = agents.get((namespace_of(pod), name)) if kind == "DaemonSet" else None
        if kind == "Node" and agent_of_pod(full_name(pod)) == KUBE_PROXY:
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
    return is_ready and not any(_may_crash_again(each, now) for each in containers(pod))


def _fault(pod: Document, agent: Agent, node_up_since: float, now: float) -> AgentFault:
    clause, container = _trouble(pod, node_up_since, now)
    command = ("logs", name_of(pod), "-c", container) if container else ("describe", "pod", name_of(pod))
    message = clause and f"The pod {full_name(pod)} {clause}"
    return AgentFault(_node_of(pod), agent, full_name(pod), message, ("-n", namespace_of(pod), *command))


def _trouble(pod: Document, node_up_since: float, now: float) -> tuple[str | None, str]:
    """What is wrong, and the container whose log shows why. None for a pod that may still be starting."""
    is_ready = condition(pod, "Ready").get("status") == "True"
    unready_for = 0 if is_ready else now - max(unready_since(pod) or now, node_up_since)
    is_overdue, too_long = unready_for > STARTING_SECONDS, f"for over {STARTING_SECONDS // 60} minutes"
    if is_ending(pod):
        return f"has been terminating or ended {too_long}, and has no replacement" if is_overdue else None, ""
    for container in containers(pod):
        name, state = container.get("name", ""), container.get("state", {})
        reason = state.get("waiting", {}).get("reason")
        has_crashed = reason == "CrashLoopBackOff" or state.get("terminated", {}).get("exitCode")
        is_between_crashes = _may_crash_again(container, now) and _has_backed_off(container, node_up_since)
        if is_between_crashes or (has_crashed and (_is_looping(container, now) or is_overdue)):
            return f"keeps crashing: its container {name} is in CrashLoopBackOff", name
        if reason and not has_crashed and reason not in STARTING and unready_for > PATIENCE_SECONDS:
            said = ": ".join(filter(None, (reason, state["waiting"].get("message"))))
            return f"cannot start its container {name}: {redacted(said)}", ""
    if not is_overdue:
        return None, ""
    unready = (each for each in containers(pod) if "running" in each.get("state", {}) and not each.get("ready"))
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


def full_name(pod: Mapping[str, Any]) -> str:
    return f"{namespace_of(pod)}/{name_of(pod)}"


def owner(pod: Mapping[str, Any]) -> tuple[str, str]:
    """The kind and name of the pod's workload; both empty for a pod that has none."""
    metadata = pod["metadata"]
    found: dict[str, str] = next((each for each in metadata.get("ownerReferences", ()) if each.get("controller")), {})
    kind, name = found.get("kind", ""), found.get("name", "")
    suffix = f"-{metadata.get('labels', {}).get('pod-template-hash')}"
    return ("Deployment", name.removesuffix(suffix)) if kind == "ReplicaSet" and name.endswith(suffix) else (kind, name)


def containers(pod: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ())]


def is_ending(pod: Mapping[str, Any]) -> bool:
    return "deletionTimestamp" in pod["metadata"] or pod["status"].get("phase") in ("Failed", "Succeeded")


def unready_since(pod: Mapping[str, Any]) -> float:
    return seconds(condition(pod, "Ready").get("lastTransitionTime") or pod["metadata"].get("creationTimestamp"))


def container_error(pod: Mapping[str, Any]) -> str | None:
    """Why the runtime cannot create or start one of its containers. Between two tries, only the last state has it."""
    for container in containers(pod):
        state = container.get("state", {})
        said = state.get("waiting") or state.get("terminated") or {}
        if said.get("reason") == "CrashLoopBackOff":
            said = container.get("lastState", {}).get("terminated", {})
        if said.get("reason") in CONTAINER_ERRORS:
            return str(said.get("message") or said["reason"])
    return None


def is_container_error(event: Mapping[str, Any]) -> bool:
    """The reason Failed also stands for images that cannot be pulled, and for Secrets that do not exist."""
    message = event.get("message", "")
    is_other = re.match(r"Error: (?:\w*Image\w*$|(?:secret|configmap) |couldn't find key|container has runAs)", message)
    return message.startswith("Error: ") and not is_other and cause_of(message).scope != "pod"


def has_sandbox(pod: Mapping[str, Any]) -> bool:
    """A pod's status keeps its address after the sandbox has died, as in a reboot."""
    return condition(pod, _HAS_SANDBOX).get("status") != "False" and _has_had_sandbox(pod)


def _has_had_sandbox(pod: Mapping[str, Any]) -> bool:
    has_address = pod.get("status", {}).get("podIP") and not pod["spec"].get("hostNetwork")
    return bool(has_address) or condition(pod, _HAS_SANDBOX).get("status") == "True"


def sort_failures(
    state: ClusterState,
    listed: Iterable[Document],
    failures: list[PodEvent],
    deaths: list[PodEvent],
    errors: list[PodEvent],
) -> None:
    """An event is about the past, and its pod's status shows whether that is over. `errors` are about containers."""
    alive = {pod["metadata"].get("uid", ""): pod for pod in listed if not is_ending(pod)}
    # A pod whose sandbox has died never goes back to Pending.
    lost = {uid: pod for uid, pod in alive.items() if condition(pod, _HAS_SANDBOX).get("status") == "False"}
    waiting = lost | {
        uid: pod for uid, pod in alive.items() if pod["status"].get("phase") == "Pending" and not has_sandbox(pod)
    }
    explained = set()
    for event in failures:
        workload = owner(waiting[event.uid])[1] if event.uid in waiting else ""
        failure = PodFailure(event.pod, "sandbox", event.message, event.first, event.last, workload)
        (state.stuck if event.uid in waiting else state.gone).setdefault(event.node, []).append(failure)
        if event.uid in waiting and failure.has_lasted(state.read_at):
            explained.add(event.uid)
    for event in (each for each in deaths if each.uid in lost and each.uid not in explained):
        since = seconds(condition(lost[event.uid], _HAS_SANDBOX).get("lastTransitionTime"))
        failure = PodFailure(event.pod, "sandbox", "", since, since, owner(lost[event.uid])[1])
        if failure.has_lasted(state.read_at):
            state.dead.setdefault(event.node, []).append(failure)
    times = {event.uid: (event.first, event.last) for event in errors}
    for uid, pod in alive.items():
        if uid not in explained and (said := container_error(pod)):
            first, last = times.get(uid) or (unready_since(pod),) * 2
            failure = PodFailure(full_name(pod), "container", said, first, last, owner(pod)[1])
            if failure.cause.scope != "pod":
                state.stuck.setdefault(pod["spec"].get("nodeName", ""), []).append(failure)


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
        pod = full_name({"metadata": event.get("involvedObject", {})})
        found.append(PodEvent(node, pod, uid, event.get("message", ""), min(each[0] for each in tries), last))
    return found


def last_starts(pods: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """By node, when a pod last got its network. A pod on the host's network runs no plugin, and proves nothing."""
    found: dict[str, float] = {}
    for pod in (pod for pod in pods if _has_had_sandbox(pod) and not pod["spec"].get("hostNetwork")):
        sandbox, node = condition(pod, _HAS_SANDBOX), pod["spec"].get("nodeName", "")
        since = sandbox.get("lastTransitionTime") if sandbox.get("status") == "True" else pod["status"].get("startTime")
        found[node] = max(found.get(node, 0), seconds(since))
    return found
