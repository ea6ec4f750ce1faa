"""A group's canaries: on which Nodes they run, and each node's outcome of a round."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from ..._core.convert import nearest
from ..._core.findings import Finding, Refusal
from ..._live import codes as live_codes
from ..._live.failures import KubectlError
from ..._live.kubectl import Kubectl
from ..._network.claims.model import needs_plugin
from ..._steps.claims import network_claims
from ..._steps.fleet import some
from ..._steps.ledger import Ledger
from ..._steps.step import Host, Outcome
from .. import codes
from ..pods import ring
from ..pods.nodes import Node, Nodes, list_nodes
from ..pods.round import RIGHTS_FIX, Round, Settings, run_round
from .blame import Blame, Verdict
from .groups import Member

_CONTROLLER = ("localhost", "127.0.0.1")


@contextmanager
def _refusing(attempt: str) -> Iterator[None]:
    """Without the cluster, what the operator asked for cannot be done."""
    try:
        yield
    except KubectlError as error:
        fix = RIGHTS_FIX if error.code is live_codes.FORBIDDEN else None
        raise Refusal(error.finding("canary", attempt, fix, "error")) from None


def read_nodes(kubectl: Kubectl) -> Nodes:
    with _refusing("list the Nodes for canaries"):
        kubectl.context_name()
        return list_nodes(kubectl)


@dataclass(frozen=True)
class Trial:
    settings: Settings
    subjects: dict[str, Node]
    """By the report's name for each: the Nodes that are judged."""
    witnesses: list[Node]
    without: dict[str, Outcome]
    """Of the hosts that get no canary."""
    notes: list[Finding]

    @classmethod
    def plan(cls, host: Host, members: list[Member], nodes: Nodes, proven: Collection[str] = ()) -> Trial:
        """Outside site, a group with the controller or with the whole inventory stands for the whole cluster."""
        inventory, names = set(host.group("all")), {member.name for member in members}
        subjects, without, is_whole = {}, {}, inventory <= names
        matched = nodes.matcher.of_hosts((member.known_as for member in members), inventory)
        for member in members:
            node = nodes.by_name.get(matched.get(member.name, ""))
            if node and not node.unfit:
                subjects[member.name] = node
            elif not (node or member.known_as.node_name) and (member.name in _CONTROLLER or member.is_bottlerocket):
                without[member.name] = Outcome(skipped=True)
                is_whole |= member.name in _CONTROLLER
            else:
                without[member.name] = _without_canary(member, node, nodes)
        taken = {node.name for node in subjects.values()}
        others = [node for node in nodes.by_name.values() if node.name not in taken]
        if not is_whole or host.playbook == "site":
            return cls(members[0].settings, subjects, ring.witnesses(others, proven), without, [])
        # A host that is another machine may have a Node's name.
        subjects |= {
            f"Node {node.name}" if node.name in names else node.name: node for node in others if not node.unfit
        }
        if not subjects:
            fix = "Check that nodeready_kubeconfig and nodeready_context name the right cluster."
            raise Refusal(codes.NOT_RUN("cluster", "The cluster has no Linux Node, so no canary ran", fix, "error"))
        return cls(members[0].settings, subjects, [], without, list(_left_out(others)))

    def fly(self, check_mode: bool, is_patient: bool = True) -> Round:
        judged = {node.name: node for node in self.subjects.values()}
        if not judged:
            return Round()
        with _refusing("run the canaries"):
            return run_round(
                self.settings, [*judged.values(), *self.witnesses], judged if is_patient else (), check_mode
            )

    def blame(self, round_: Round, earlier: Blame | None = None) -> Blame:
        return Blame(round_, {node.name: name for name, node in self.subjects.items()}, earlier)

    def verdicts(self, host: Host, blame: Blame) -> dict[str, Verdict]:
        """Whether a network has portmap is asked only where a hostPort is silent."""
        silent = {name for name, node in self.subjects.items() if blame.round.host_ports.get(node.name) == "silent"}
        has_portmap = {name: _seen_portmap(host, name) for name in silent}
        if None in has_portmap.values() and not blame.serves_host_ports and _is_portmap_promised(host):
            has_portmap = {name: seen is not False for name, seen in has_portmap.items()}
        return {name: blame.verdict(node.name, has_portmap.get(name)) for name, node in self.subjects.items()}


def outcome_of(verdict: Verdict) -> Outcome:
    return Outcome(list(verdict.findings), facts=verdict.facts, inconclusive=verdict.facts.started is None)


def _without_canary(member: Member, node: Node | None, nodes: Nodes) -> Outcome:
    if node:
        message = f"The Node {node.name} {node.unfit}, so it gets no canary"
        return Outcome([codes.NOT_RUN("node", message, "None is needed.", "info")], skipped=True)
    given = member.known_as.node_name
    meant = given and nearest(given, nodes.by_name)
    fix = "If it has joined the cluster, give its Node's name in nodeready_node_name."
    message = f"The cluster has no Node for {given or member.name}, so it got no canary"
    finding = codes.NOT_RUN("node", message, f"Did you mean {meant} in nodeready_node_name?" if meant else fix)
    return Outcome([finding], inconclusive=True)


def _left_out(nodes: list[Node]) -> Iterator[Finding]:
    if unfit := [node.name for node in nodes if node.unfit]:
        message = f"Windows and virtual Nodes get no canary: {some(unfit)}"
        yield codes.NOT_RUN("nodes", message, "None is needed.", "info")


def _seen_portmap(host: Host, name: str) -> bool | None:
    """As an earlier role saw it on the node."""
    facts = (outcome.facts for outcome in Ledger(host.store).read(name).outcomes.values() if outcome.facts)
    return next((each.maps_host_ports for each in facts if each.maps_host_ports is not None), None)


def _is_portmap_promised(host: Host) -> bool:
    """What is wrong with these documents is for the roles that rest on them to tell."""
    with suppress(Refusal):
        return any(needs_plugin(claim, "portmap") for claim in network_claims(replace(host, warnings=[])))
    return False
