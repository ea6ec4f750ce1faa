"""A group's canaries: on which Nodes they run, and each node's outcome of a round."""

from __future__ import annotations

import pickle
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core import variables as core
from .._core.codes import NO_HOSTS, VARIABLE_INVALID
from .._core.convert import nearest
from .._core.files import locked, replacing
from .._core.findings import CheckError, Finding, Policy
from .._core.run_store import fingerprint
from .._core.text import some
from .._core.variables import KUBECONFIG
from .._model.cluster.lifecycle import Transition
from .._model.cluster.nodes import HostNames
from .._model.live.state import transition_finding
from .._model.network.needs import needs_plugin
from .._model.network.pools import Pool
from .._run.host import Host
from .._run.outcome import Outcome, ResultStore
from .._run.own_node import each_pool, pools_of_nodes
from .._sources import codes as live_codes
from .._sources.kubectl import Kubectl, KubectlError
from . import codes, variables
from . import nodes as ring
from .attribution import FailureAttribution, NodeCanaryResult
from .nodes import CanaryNode, CanaryNodes, list_nodes
from .round import PERMISSIONS_FIX, Round, Settings, run_round

_CONTROLLER = ("localhost", "127.0.0.1")


@contextmanager
def _as_check_error(attempt: str) -> Iterator[None]:
    """Without the cluster, what the operator asked for cannot be done."""
    try:
        yield
    except KubectlError as error:
        fix = PERMISSIONS_FIX if error.code is live_codes.FORBIDDEN else None
        raise CheckError(error.finding("canary", attempt, fix, "error")) from None


def read_nodes(kubectl: Kubectl) -> CanaryNodes:
    with _as_check_error("list the Nodes for canaries"):
        kubectl.context_name()
        return list_nodes(kubectl)


@dataclass(frozen=True)
class CanaryRun:
    settings: Settings
    subjects: dict[str, CanaryNode]
    """The Nodes that are judged, by their names in the report."""
    peer_nodes: list[CanaryNode]
    without: dict[str, Outcome]
    """The outcomes of the hosts and Nodes that get no canary."""
    notes: list[Finding] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The Nodes that nodeready_hosts or --limit did not select, in a run with no inventory."""
    is_site: bool = False

    @classmethod
    def plan(cls, host: Host, members: list[Member], nodes: CanaryNodes, proven: Collection[str] = ()) -> CanaryRun:
        """Outside site, a group with the controller or with the whole inventory stands for the whole cluster."""
        inventory, names = set(host.group("all")), {member.name for member in members}
        chosen, without, is_whole = {}, {}, inventory <= names
        matched = nodes.matcher.of_hosts((member.known_as for member in members), inventory)
        for member in members:
            if node := nodes.by_name.get(matched.get(member.name, "")):
                chosen[member.name] = node
            elif not member.known_as.node_name and (member.name in _CONTROLLER or member.is_bottlerocket):
                without[member.name] = Outcome(skipped=True)
                is_whole |= member.name in _CONTROLLER
            else:
                without[member.name] = _without_node(member, nodes)
        taken = {node.name for node in chosen.values()}
        others = {name: node for name, node in nodes.by_name.items() if name not in taken}
        notes, left_out = [], []
        if is_whole and not host.purpose.repairs:
            selected = [others.pop(name) for name in host.selected_nodes(list(others))]
            # A host that is another machine may have a Node's name.
            chosen |= {
                f"Node {each.name}" if each.name in names else each.name: each
                for each in selected
                if not each.why_unsupported
            }
            if all(node.why_unsupported for node in chosen.values()):
                raise CheckError(_nothing_to_test(others))
            notes, left_out = list(_unsupported(selected)), list(others)
        subjects = {name: node for name, node in chosen.items() if node.gets_canary}
        without |= {name: _without_canary(node) for name, node in chosen.items() if name not in subjects}
        peer_nodes = ring.peer_nodes(others.values(), proven)
        return cls(members[0].settings, subjects, peer_nodes, without, notes, left_out, host.purpose.repairs)

    def run(self, check_mode: bool, is_patient: bool = True) -> Round:
        judged = {node.name: node for node in self.subjects.values()}
        if not judged:
            return Round()
        with _as_check_error("run the canaries"):
            nodes = [*judged.values(), *self.peer_nodes]
            round_ = run_round(self.settings, nodes, judged if is_patient else (), check_mode)
        if not check_mode and (failed := round_.nodes_with_failures):
            # Without a new list of the Nodes, every failure stands.
            with suppress(KubectlError):
                round_.excuse(dict(_departed(failed, list_nodes(self.settings.kubectl))))
        return round_

    def attribute_failures(self, round_: Round, earlier: FailureAttribution | None = None) -> FailureAttribution:
        names = {node.name: name for name, node in self.subjects.items()}
        return FailureAttribution(round_, names, earlier, self.is_site)

    def results(self, host: Host, attribution: FailureAttribution) -> dict[str, NodeCanaryResult]:
        """Whether a network has portmap is asked only where a hostPort is silent."""
        ports = attribution.round.host_ports
        silent = {name: node.name for name, node in self.subjects.items() if ports.get(node.name) == "silent"}
        seen = {name: _seen_portmap(host, name) for name in silent}
        pool_of, with_portmap = _networks(host) if None in seen.values() else ({}, set())
        answering = {pool_of.get(node) for node, state in ports.items() if state != "silent"}
        results = {}
        for name, node in self.subjects.items():
            pool, has_portmap = pool_of.get(node.name), seen.get(name)
            if has_portmap is None and pool in with_portmap - answering:
                has_portmap = True
            results[name] = result = attribution.result(node.name, has_portmap, pool in answering)
            # With peer nodes, other pairs are tried than in a round of the whole cluster.
            result.skipped_codes += (codes.PAIR_PARTED,) if self.peer_nodes else ()
        return results


def outcome_of(result: NodeCanaryResult) -> Outcome:
    is_unknown = result.facts.started is None
    return Outcome(
        list(result.findings), facts=result.facts, inconclusive=is_unknown, skipped_codes=result.skipped_codes
    )


def _departed(names: Collection[str], now: CanaryNodes) -> Iterator[tuple[str, Finding]]:
    """A Node that seems to be joining was Ready before the round, so that excuses nothing."""
    for name in names:
        transition = (
            now.by_name[name].transition if name in now.by_name else Transition("leaving", "has left the cluster")
        )
        if transition and transition.kind != "joining":
            yield name, transition_finding(name, transition)


def _nothing_to_test(unselected: Collection[str]) -> Finding:
    if unselected:
        message = (
            f"nodeready_hosts and --limit select no Linux Node of the cluster. It also has {some(list(unselected))}"
        )
        return NO_HOSTS("nodes", message, "With no inventory, give Nodes' names or patterns for them.")
    fix = "Check that nodeready_kubeconfig and nodeready_context name the right cluster."
    return codes.NOT_RUN("cluster", "The cluster has no Linux Node, so no canary ran", fix, "error")


def _without_canary(node: CanaryNode) -> Outcome:
    if node.transition and not node.why_unsupported:
        return Outcome([transition_finding(node.name, node.transition)], inconclusive=True)
    message = f"The Node {node.name} {node.why_unsupported}, so it gets no canary"
    return Outcome([codes.NOT_RUN("node", message, "None is needed.", "info")], skipped=True)


def _without_node(member: Member, nodes: CanaryNodes) -> Outcome:
    given = member.known_as.node_name
    meant = given and nearest(given, nodes.by_name)
    fix = "If it has joined the cluster, give its Node's name in nodeready_node_name."
    message = f"The cluster has no Node for {given or member.name}, so it got no canary"
    finding = codes.NOT_RUN("node", message, f"Did you mean {meant} in nodeready_node_name?" if meant else fix)
    return Outcome([finding.incomplete()], inconclusive=True)


def _unsupported(nodes: list[CanaryNode]) -> Iterator[Finding]:
    if names := [node.name for node in nodes if node.why_unsupported]:
        message = f"Windows and virtual Nodes get no canary: {some(names)}"
        yield codes.NOT_RUN("nodes", message, "None is needed.", "info")


def _seen_portmap(host: Host, name: str) -> bool | None:
    """Whether the node's network has portmap, if an earlier role saw that."""
    facts = (outcome.facts for outcome in ResultStore(host.store).read(name).outcomes.values() if outcome.facts)
    return next((each.maps_host_ports for each in facts if each.maps_host_ports is not None), None)


def _networks(host: Host) -> tuple[dict[str, Pool], set[Pool | None]]:
    """Each Node's pool, where providers differ, and the pools whose provider is set up with portmap."""
    # What is wrong with these documents is reported by the roles that depend on them.
    with suppress(CheckError):
        found = each_pool(host := replace(host, warnings=[]))
        with_portmap = {each.pool for each in found if any(needs_plugin(own, "portmap") for own in each.requirements())}
        return pools_of_nodes(host), with_portmap
    return {}, set()


@dataclass(frozen=True)
class Member:
    known_as: HostNames
    is_bottlerocket: bool
    policy: Policy
    settings: Settings

    @property
    def name(self) -> str:
        return self.known_as.host


def _directory(host: Host) -> Path:
    return host.store.of_playbook.directory / "canary"


def _write(path: Path, value: object) -> None:
    with replacing(path, durable=False) as file:
        pickle.dump(value, file)


def enrol(host: Host) -> None:
    inputs, key = host.inputs, fingerprint(host.name)
    (_directory(host) / "grouped" / key).unlink(missing_ok=True)
    inputs.check([*variables.VARIABLES, core.NODE_NAME])
    if (kubectl := Kubectl.of(inputs, host.search_dirs)) is None:
        fix = "Set it to a kubeconfig's path, or to `default` for kubectl's own choice."
        raise CheckError(VARIABLE_INVALID(KUBECONFIG.name, f"Canaries need {KUBECONFIG.name}, which is not set", fix))
    settings = Settings(kubectl, inputs[variables.NAMESPACE], inputs[variables.IMAGE], inputs[variables.TIMEOUT])
    member = Member(host.known_as, host.is_bottlerocket, core.policy(inputs), settings)
    _write(_directory(host) / "waiting" / key, member)


def group_of(host: Host) -> str | None:
    """The ID of the host's group: all that have enrolled with its settings. None for a host that has not."""
    directory, key = _directory(host), fingerprint(host.name)
    with locked(directory / "lock"):
        if (directory / "waiting" / key).exists():
            waiting = {path: pickle.loads(path.read_bytes()) for path in (directory / "waiting").glob("[!.]*")}
            settings, group = waiting[directory / "waiting" / key].settings, uuid.uuid4().hex
            alike = {path: member for path, member in waiting.items() if member.settings == settings}
            _write(directory / group, sorted(alike.values(), key=lambda member: member.name))
            for path in alike:
                _write(directory / "grouped" / path.name, group)
                path.unlink()
        own = directory / "grouped" / key
        return str(pickle.loads(own.read_bytes())) if own.exists() else None


def members_of(host: Host, group: str) -> list[Member]:
    members: list[Member] = pickle.loads((_directory(host) / group).read_bytes())
    return members


def proven(host: Host) -> list[str]:
    """Nodes whose canaries have passed in this run, and so make good peer nodes."""
    path = _directory(host) / "proven"
    return list(pickle.loads(path.read_bytes())) if path.exists() else []


def note_proven(host: Host, nodes: list[str]) -> None:
    _write(_directory(host) / "proven", [*proven(host), *nodes])
