"""One round: start the canaries, let them probe each other, and remove them whatever happens."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from ...module_utils._facts.traffic.trials import family_of
from .._core.findings import Finding
from .._model.traffic.trials import Attempt, having
from .._sources.kubectl import Kubectl, KubectlError
from .._sources.namespace import Object
from . import api, codes, manifest, policies, status
from . import nodes as ring
from .api import CanaryNamespace, on_interruption
from .manifest import Target, Template, companion_name, with_probe_targets
from .nodes import CanaryNode
from .status import Fault

PERMISSIONS_FIX = "Give the login the permissions in the collection's examples/rbac/canary.yaml, for canary_namespace."
_REPORT_SECONDS = 60
"""A canary's trials take at most 20 seconds."""
_READINESS_SECONDS = 6
_COMPANION_SECONDS = 20
"""A companion that has not started by then is not awaited. Its image is on the node already."""
_OWNERS = 3
_REMOVAL_SECONDS = 15
_BRIEF_SECONDS = 20
"""The wait for a pod that seems hopeless, where its verdict does not count."""
_NODES_A_SECOND = 2
"""The slowest pace, of creating pods and giving them their targets, for which their deadline allows."""
_PODS_A_SECOND_OF_PAUSE = 100

HostPort = Literal["answers", "only on the node", "silent"]


@dataclass(frozen=True)
class Settings:
    kubectl: Kubectl
    namespace: str
    image: str
    timeout: int


@dataclass
class Round:
    """The results of one round. Nodes are named as in Kubernetes."""

    faults: dict[str, Fault] = field(default_factory=dict)
    """By node, why its canary did not run."""
    running: list[str] = field(default_factory=list)
    attempts: dict[str, list[Attempt]] = field(default_factory=dict)
    """By node, what was tried from there."""
    unreported: dict[str, str] = field(default_factory=dict)
    """By node, why its canary ran and gave no results, as a clause."""
    host_ports: dict[str, HostPort] = field(default_factory=dict)
    at_host_ports: dict[str, list[Attempt]] = field(default_factory=dict)
    """By node, what other nodes' canaries tried at its hostPort."""
    policy: policies.Suspicion | None = None
    """The policy that may be why canaries did not reach each other."""
    notes: list[Finding] = field(default_factory=list)
    """The findings that concern no single node."""
    excused: dict[str, Finding] = field(default_factory=dict)
    """The finding of each Node that began to leave the cluster meanwhile. It is in no other field."""

    @property
    def nodes_with_failures(self) -> set[str]:
        failed = ((node, each.peer) for node, own in self.attempts.items() for each in own if each.result == "failed")
        ends = filter(None, (end for pair in failed for end in pair))
        silent = (node for node, state in self.host_ports.items() if state == "silent")
        return {*self.faults, *self.unreported, *ends, *silent}

    def excuse(self, nodes: dict[str, Finding]) -> None:
        self.excused |= nodes
        self.running = [node for node in self.running if node not in nodes]
        kept = ((node, own) for node, own in self.attempts.items() if node not in nodes)
        self.attempts = {node: [each for each in own if each.peer not in nodes] for node, own in kept}
        for node in nodes:
            for results in (self.faults, self.unreported, self.host_ports, self.at_host_ports):
                results.pop(node, None)


def run_round(
    settings: Settings, nodes: Sequence[CanaryNode], awaited: Collection[str], check_mode: bool = False
) -> Round:
    """The `awaited` nodes get all of the timeout. KubectlError means that the cluster was lost."""
    lifetime = settings.timeout + 2 * _REPORT_SECONDS + len(nodes) // _NODES_A_SECOND
    canaries = _CanaryPods(settings, Template(settings.image, lifetime), nodes)
    try:
        if not check_mode:
            canaries.api.clear_expired()
        canaries.check_admission()
    except KubectlError as error:
        return Round(dict.fromkeys(canaries.nodes, _rejection(error)))
    if check_mode:
        dry = Fault(codes.NOT_RUN, "check", "is not started in a dry run", "Run without --check.")
        return Round(dict.fromkeys(canaries.nodes, dry), notes=canaries.round.notes)
    with on_interruption(canaries.remove_at_once):
        try:
            canaries.start(awaited)
            canaries.probe()
        except Exception:
            canaries.remove_at_once()
            raise
        canaries.remove()
    return canaries.round


def _rejection(error: KubectlError) -> Fault:
    """The fault for a request that the API server rejected. Any other error is raised again."""
    if error.code not in api.REJECTIONS:
        raise error
    fix = PERMISSIONS_FIX if " cannot " in error.cause and " resource " in error.cause else None
    return Fault(codes.REFUSED, "admission", f"was refused: {status.without_pod_names(error.cause)}", fix)


class _CanaryPods:
    def __init__(self, settings: Settings, template: Template, nodes: Sequence[CanaryNode]) -> None:
        self.api, self.round = CanaryNamespace(settings.kubectl, settings.namespace), Round()
        self.nodes = {node.name: node for node in nodes}
        self._timeout, self._template = settings.timeout, template
        self._names = {node.name: template.pod_name(number) for number, node in enumerate(nodes)}
        self._pods: dict[str, Object] = {}
        """Each node's pod, as it was last listed."""
        self._companions: dict[str, Object] = {}
        self._service: str | None = None

    def _manifest(self, node: str) -> Object:
        return self._template.pod(self._names[node], self.nodes[node])

    def _list_pods(self) -> None:
        pods = self.api.pods(self._template.round)
        self._pods = {node: pods[name] for node, name in self._names.items() if name in pods}
        names = {node: companion_name(name) for node, name in self._names.items()}
        self._companions = {node: pods[name] for node, name in names.items() if name in pods}

    def _wait(self, seconds: float, is_over: Callable[[float], bool]) -> None:
        """Each poll lists every pod, so a large round polls less often. One failed poll does not end the wait."""
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            try:
                self._list_pods()
            except KubectlError:
                if waited >= seconds:
                    raise
            else:
                if waited >= seconds or is_over(waited):
                    return
            pause = 0.5 + waited / 10 + len(self._names) / _PODS_A_SECOND_OF_PAUSE
            time.sleep(max(0, min(pause, began + seconds - time.monotonic())))

    def _events(self, nodes: Collection[str]) -> dict[str, list[Object]]:
        with suppress(KubectlError):
            found = self.api.events([self._names[node] for node in nodes]) if nodes else {}
            return {node: found[self._names[node]] for node in nodes}
        return {}

    def check_admission(self) -> None:
        node = max(self.nodes.values(), key=lambda node: node.address is not None)
        self._template = api.admitted(self.api, self._template, self._names[node.name], node)
        if not self._template.has_host_port:
            message = f"The namespace {self.api.name} admits the canaries only without a hostPort, so none was tried"
            self.round.notes.append(codes.HOST_PORT_UNTRIED(self.api.name, message))

    def start(self, awaited: Collection[str]) -> None:
        try:
            self.api.create([self._manifest(node) for node in self.nodes])
        except KubectlError as error:
            rejection = _rejection(error)
            self._list_pods()
            self.round.faults = {node: rejection for node in self.nodes if node not in self._pods}
        made = [node for node in self.nodes if node not in self.round.faults]

        def is_over(waited: float) -> bool:
            pods = self._pods
            starting = [
                node for node in made if not (status.permanent_fault(pods.get(node)) or status.is_running(pods[node]))
            ]
            if starting and (waited < _BRIEF_SECONDS or any(node in awaited for node in starting)):
                return False
            events = self._events(starting)
            return all(
                status.sandbox_failures(events.get(node, ())) or not status.was_admitted_by_kubelet(pods[node])
                for node in starting
            )

        self._wait(self._timeout, is_over)
        self.round.running = [node for node in made if node in self._pods and status.is_running(self._pods[node])]
        failed = sorted({*made} - {*self.round.running})
        events = self._events(failed)
        for node in failed:
            self.round.faults[node] = status.why_not_running(self._pods.get(node), events.get(node), self.nodes[node])

    def _make_service(self) -> list[str]:
        try:
            service = self._template.service([self._pods[node] for node in self.round.running[:_OWNERS]])
            self._service = service["metadata"]["name"]
            return self.api.create_service(service)
        except KubectlError as error:
            message = f"No new Service was tried, since that of the canaries {_rejection(error).clause}"
            self.round.notes.append(codes.SERVICE_UNTRIED(self.api.name, message).hiding())
            return []

    def _targets(self, node: str, peers: Sequence[str], service: Sequence[str]) -> tuple[list[Target], list[Target]]:
        """Those of the canary and of its companion, in each address family that the canary has."""
        own, name = status.addresses(self._pods[node]), self._names[node]

        def usable(addresses: Iterable[str | None]) -> list[str]:
            return [each for each in addresses if each and family_of(each) in map(family_of, own)]

        of_canary: list[Target] = []
        for peer in peers:
            of_canary += manifest.of_peer(peer, self._names[peer], usable(status.addresses(self._pods[peer])))
            for address in usable([self._host_address(peer)]):
                of_canary.append(manifest.of_host_port(peer, self._names[peer], address, self._template.host_port))
        of_canary += manifest.of_cluster(name, usable(service))
        return of_canary, list(manifest.of_companion(name, own, usable(service), self.nodes[node].address))

    def probe(self) -> None:
        """Companions start only now, so that none takes the room or the address that a canary needs."""
        peers = ring.peers(self.nodes[node] for node in self.round.running)
        if not peers:
            return
        service = self._make_service()
        planned = {node: self._targets(node, peers[node], service) for node in peers}
        try:
            self.api.apply([with_probe_targets(self._names[node], own) for node, (own, __) in planned.items()])
        except KubectlError as error:
            self._list_pods()
            clause = f"could not be told its peers, for the request {_rejection(error).clause}"
            self.round.unreported = {
                node: clause for node in peers if not status.has_probe_targets(self._pods.get(node))
            }
        # A companion that is refused leaves its trials untried, and that is reported.
        with suppress(KubectlError):
            companion = self._template.companion
            self.api.create(
                [companion(self._names[node], self.nodes[node], own) for node, (__, own) in planned.items()]
            )

        def is_done(node: str, waited: float) -> bool:
            pod, companion = self._pods.get(node), self._companions.get(node)
            if pod is None or status.permanent_fault(pod) or node in self.round.unreported:
                return True
            is_awaited = companion and not status.permanent_fault(companion) and status.results(companion) is None
            if companion and is_awaited and (waited < _COMPANION_SECONDS or status.addresses(companion)):
                return False
            return status.results(pod) is not None and (status.answers_locally(pod) or waited >= _READINESS_SECONDS)

        self._wait(_REPORT_SECONDS, lambda waited: all(is_done(node, waited) for node in peers))
        self._read_results(planned)
        self._look_for_policies()

    def _look_for_policies(self) -> None:
        tried = [each for own in self.round.attempts.values() for each in own]
        between = {each.result for each in tried if each.kind == "other-nodes"}
        where = self.api.kubectl, self.api.name, self._template.labels
        if "failed" in between:
            self.round.policy = policies.suspect(*where, "passed" in between)
        # A policy that lets canaries reach each other may still keep them from all else.
        if any(each.result == "failed" and not each.peer for each in tried) and policies.may_confine(*where):
            for own in self.round.attempts.values():
                own[:] = [replace(each, may_be_policy=not each.peer) for each in own]

    def _host_address(self, node: str) -> str | None:
        return self.nodes[node].address if self._template.has_host_port else None

    def _read_results(self, planned: dict[str, tuple[list[Target], list[Target]]]) -> None:
        # What was tried of a canary that has gone says nothing of the network.
        gone = {node: fault for node in planned if (fault := status.permanent_fault(self._pods.get(node)))}
        self.round.faults |= gone
        self.round.running = [node for node in planned if node not in gone]
        for node in self.round.running:
            if (results := status.results(self._pods[node])) is None:
                self.round.unreported.setdefault(node, f"did not report within {_REPORT_SECONDS} s")
                continue
            of_companion = status.results(self._companions[node]) if node in self._companions else None
            tried = [
                *manifest.attempts(planned[node][0], results),
                *manifest.attempts(planned[node][1], of_companion or {}),
            ]
            self.round.attempts[node] = []
            for each in (each for each in tried if each.peer not in gone):
                if each.kind != "remote-host-port":
                    self.round.attempts[node].append(each)
                elif each.result != "not-tried":
                    self.round.at_host_ports.setdefault(each.peer, []).append(each.as_received(node))
        for node in filter(self._host_address, self.round.running):
            is_local = status.answers_locally(self._pods[node])
            asked = self.round.at_host_ports.get(node)
            if having("passed", asked) if asked else is_local:
                self.round.host_ports[node] = "answers"
            elif is_local or node not in self.round.unreported:
                self.round.host_ports[node] = "only on the node" if is_local else "silent"

    def _remove_service(self) -> None:
        if self._service:
            self.api.remove_service(self._service)
        self._service = None

    def remove(self) -> None:
        """Wait for the kubelets, so that the next check of a node meets no half-removed pod."""
        self._remove_service()
        with suppress(KubectlError):
            self.api.remove([self._template.round], at_once=False)
            self._wait(_REMOVAL_SECONDS, lambda _waited: not any(map(status.was_admitted_by_kubelet, self._left())))
        if self._left():
            self.remove_at_once()

    def _left(self) -> list[Object]:
        return [*self._pods.values(), *self._companions.values()]

    def remove_at_once(self) -> None:
        self._remove_service()
        try:
            self.api.remove([self._template.round], at_once=True)
        except KubectlError as error:
            message = f"The canaries in {self.api.name} could not be removed: {error.cause}"
            fix = f"Remove them with a login that may: `{self.api.removal_command(self._template.round)}`."
            self.round.notes.append(codes.LEFT_BEHIND(self.api.name, message, f"{fix} {PERMISSIONS_FIX}"))
