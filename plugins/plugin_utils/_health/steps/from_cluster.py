"""Would a pod start on a Node, by what the live cluster says alone?"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..._cluster.node_list import read_nodes
from ..._cluster.nodes import NodeObject
from ..._cluster.sandbox_causes import SandboxCause, cause_of
from ..._core.findings import Finding, Refusal, Severity
from ..._live.pods import PATIENCE_SECONDS, has_sandbox
from ..._live.state import ClusterState, PodEvent, state_of
from ..._steps.fleet import some
from ..._steps.step import Host, Outcome
from .. import codes
from ..report.facts import NodeHealth
from .examine import check_manifests

_RETRY = "Start a pod there to see, as the canary playbook does."


def examine_nodes(host: Host, names: Mapping[str, str]) -> dict[str, Outcome]:
    manifests = host.manifests()
    nodes, state = manifests.extract(read_nodes), manifests.extract(state_of)
    if state is None:
        return {}
    waiting = {pod["metadata"].get("uid") for pod in state.pending if not has_sandbox(pod)} | state.lost.keys()
    failures, unreplaced = _by_node(state.failures), _by_node(_unreplaced(state))
    found = [node for node in map(nodes.get, names) if node]
    of_fleet = _of_the_manifests(host, found)
    return {
        names[node.name]: Outcome(
            [*_conditions(node), *_sandboxes(failures.get(node.name, []), waiting, state)]
            or [*_dead_sandboxes(unreplaced.get(node.name, []))],
            of_fleet,
            facts=_facts(node),
            inconclusive=node.is_ready is None,
        )
        for node in found
    }


def _by_node(events: Iterable[PodEvent]) -> dict[str, list[PodEvent]]:
    found: dict[str, list[PodEvent]] = {}
    for event in sorted(events, key=lambda each: each.pod):
        found.setdefault(event.node, []).append(event)
    return found


def _unreplaced(state: ClusterState) -> Iterator[PodEvent]:
    overdue = {uid for uid, since in state.lost.items() if state.read_at - since > PATIENCE_SECONDS}
    return (death for death in state.deaths if death.uid in overdue)


def _dead_sandboxes(deaths: Sequence[PodEvent]) -> Iterator[Finding]:
    """For a node with nothing else to explain them."""
    if deaths:
        message = (
            f"The sandbox of {some([each.pod for each in deaths])} died over a minute ago, and the kubelet has made no"
            " new one. That happens when the network's plugins cannot remove the old one"
        )
        yield codes.SANDBOX_FAILING("sandboxes", message, f"{_RETRY} The kubelet's log has the cause too.", "warning")


def _of_the_manifests(host: Host, nodes: Sequence[NodeObject]) -> list[Finding]:
    runtimes = sorted({node.runtime_name.partition(" ")[0] for node in nodes})
    try:
        return [finding for runtime in runtimes for finding in check_manifests(host, runtime)]
    except Refusal as refusal:
        return list(refusal.findings)


def _conditions(node: NodeObject) -> Iterator[Finding]:
    yield from node.condition_findings(are_certain=True)
    if node.is_ready is None:
        message = f"The Node {node.name} has no condition Ready, since no kubelet has reported on it"
        yield codes.UNCHECKED("Ready", message, "Start its kubelet, or delete the Node.")


def _sandboxes(failures: Sequence[PodEvent], waiting: set[str], state: ClusterState) -> Iterator[Finding]:
    """An event tells of the past. Whether its pod still waits, and whether others have started since, tell of now."""
    by_cause: dict[SandboxCause, list[PodEvent]] = {}
    for failure in failures:
        by_cause.setdefault(cause_of(failure.message, failure.pod), []).append(failure)
    for cause, alike in by_cause.items():
        started, stuck = state.last_starts.get(alike[0].node, 0), [each for each in alike if each.uid in waiting]
        last = max(each.last for each in alike)
        if "pods" in state.unread:
            doubt = "Whether that still happens is unknown, since the pods were not read"
            yield _finding(cause, f"{_in_the_past(cause, last)}. {doubt}", "unchecked")
        elif stuck:
            is_doubtful = cause.is_the_pods_own or started > min(each.first for each in stuck)
            yield _finding(cause, _at_present(cause, stuck, is_doubtful), "warning" if is_doubtful else "error")
        elif started < last and not cause.is_the_pods_own:
            doubt = "That pod is gone, and no other has started on the node since"
            yield _finding(cause, f"{_in_the_past(cause, last)}. {doubt}", "warning", _RETRY)


def _at_present(cause: SandboxCause, stuck: Sequence[PodEvent], names_pods: bool) -> str:
    """Without the pods' names, nodes with one fault have one problem."""
    if names_pods:
        return f"The sandbox of {some([each.pod for each in stuck])} does not start: {cause.text}"
    return f"New pods do not start, as their events say: {cause.text}"


def _in_the_past(cause: SandboxCause, last: float) -> str:
    return f"A sandbox failed at {time.strftime('%H:%M UTC', time.gmtime(last))}: {cause.text}"


def _finding(cause: SandboxCause, message: str, severity: Severity, first_step: str = "") -> Finding:
    code, subject = (
        (codes.PLUGIN_UNFOUND, cause.subject) if cause.kind == "plugin" else (codes.SANDBOX_FAILING, "sandboxes")
    )
    return code(subject, message, f"{first_step} {cause.fix or code.fix}".strip(), severity)


def _facts(node: NodeObject) -> NodeHealth:
    is_silent = any(each.status == "Unknown" for each in node.bad_conditions)
    is_down = any("container runtime is down" in each.cause for each in node.bad_conditions)
    return NodeHealth(
        stage="running",
        runtime=node.runtime_name or None,
        runtime_state="down" if is_down else "up" if node.is_ready else None,
        kubelet_state=None if node.is_ready is None else "down" if is_silent else "up",
        network=None,
        pods=None,
        addresses=[],
    )
