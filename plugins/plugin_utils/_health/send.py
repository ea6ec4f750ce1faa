"""The step that sends a node's trials, once the surveys have shown which pods other nodes have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice

from ...module_utils._facts.traffic.send import Sent
from ...module_utils._facts.traffic.trials import PodNetwork, Probe, Trial, to_pod
from .._core import typed
from .._core.findings import CheckError, Unreachable
from .._model.traffic.trials import ring_steps
from .._run.host import Host
from .._run.outcome import Outcome
from .._run.result_store import ResultStore
from .report import HealthFacts
from .traffic import attempt_of, closed_ports, revise

_PEERS = 3
_MOST_ASKED = 30
_KUBELET_PORT = 10250

typed.learn(Sent)


def _facts(outcome: Outcome | None) -> HealthFacts | None:
    return outcome.facts if outcome and isinstance(outcome.facts, HealthFacts) else None


def has_senders(outcome: Outcome | None) -> bool:
    facts = _facts(outcome)
    return bool(facts and facts.traffic.senders)


def _peers(host: Host, role: str, ring: Sequence[str], cluster: str | None) -> Iterator[tuple[str, HealthFacts]]:
    """They lie before this host, since later batches have not run. Further ones stand in for a host without pods."""
    at, results = ring.index(host.name), ResultStore(host.store)
    steps = dict.fromkeys([*ring_steps(len(ring)), *range(3, _MOST_ASKED)])
    for name in (ring[at - step] for step in steps if 0 < step < len(ring) and cluster):
        facts = _facts(results.read(name).last(role))
        if facts and facts.cluster == cluster and facts.traffic.senders:
            yield name, facts


def _between(senders: Sequence[PodNetwork], peer: str, receivers: Sequence[PodNetwork]) -> Iterator[Trial]:
    """Each pod sends to one of the peer's, of its own workload if there is one, since a policy tends to allow that."""
    of_workload = {each.workload: each for each in receivers}
    for number in range(max(len(senders), len(receivers))):
        sender = senders[number % len(senders)]
        receiver = receivers[number % len(receivers)]
        receiver = of_workload.get(sender.workload, receiver) if number < len(senders) else receiver
        for address in filter(sender.address_like, receiver.addresses):
            yield Trial("other-nodes", receiver.name, to_pod(sender, receiver, address), None, receiver, peer)
            # An echo shows both directions, and a segment passes where only the pod's TCP port is open.
            segment = replace(to_pod(sender, receiver, address), protocol="segment")
            for small in (Probe("echo", address, sender=sender), segment):
                large = replace(small, size=min(sender.mtu, receiver.mtu))
                yield Trial("full-size", receiver.name, large, small, receiver, peer)
            # The answer is an ICMP error, and the control shows whether such errors get through.
            udp = Probe("udp", address, sender=sender)
            yield Trial("udp", receiver.name, udp, replace(udp, protocol="unassigned"), receiver, peer)


def _to_host_ports(peer: str, trials: Sequence[Trial]) -> Iterator[Trial]:
    """The kubelet's port shows whether this node can reach that address of the other at all."""
    for each in trials:
        probe, control = (Probe("tcp", each.probe.address, port) for port in (each.probe.port, _KUBELET_PORT))
        yield Trial("remote-host-port", each.target, probe, control, each.receiver, peer)


def send(host: Host, role: str, batch: Sequence[str], earlier_hosts: Sequence[str]) -> Outcome:
    """The role's last outcome, with the results. `earlier_hosts` are those of the play's earlier batches."""
    outcome = host.log.last(role) or Outcome(skipped=True)
    facts = _facts(outcome)
    if not (facts and facts.traffic.senders):
        return outcome
    own, ring = facts.traffic, [*earlier_hosts[-_MOST_ASKED:], *batch]
    peers = dict(islice(_peers(host, role, ring, facts.cluster), _PEERS))
    trials = [
        *own.unsent,
        *(trial for name, its in peers.items() for trial in _between(own.senders, name, its.traffic.senders)),
        *(trial for name, its in peers.items() for trial in _to_host_ports(name, its.traffic.host_ports)),
    ]
    if not trials:
        return outcome
    try:
        sent = host.ask(Sent, "_traffic", {"trials": list(map(asdict, trials)), "pods": list(map(asdict, own.senders))})
    except (CheckError, Unreachable) as error:
        return replace(outcome, findings=[*outcome.findings, *error.findings], failed=True)
    attempts = [attempt_of(each, own.enforces_policy) for each in sent.trials]
    if any(each.peer and each.result == "passed" for each in attempts):
        # Nobody has asked again whether the pods of an earlier batch still run.
        attempts = [each for each in attempts if each.peer in ("", *batch) or each.result != "failed"]
    ended = [*own.ended, *sent.ended, *closed_ports(sent.trials)]
    own = replace(own, attempts=[*own.attempts, *attempts], unsent=[], ended=ended)
    return revise({host.name: replace(outcome, facts=replace(facts, traffic=own))})[host.name]
