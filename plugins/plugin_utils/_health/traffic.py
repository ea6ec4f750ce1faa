"""Sending a node's trials, and what they say. A failed one fails the node, and one that passes overrules our model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice

from ...module_utils._facts.traffic.send import Sent
from ...module_utils._facts.traffic.trials import Kind, PodNetwork, Probe, Trial, to_pod
from .._core import typed
from .._core.commands import playbook
from .._core.findings import CheckError, Finding, Unreachable
from .._core.text import fold, grouped
from .._model.network.node_network import OF_PLUGIN
from .._model.providers import of_plugin
from .._model.traffic.blame import Failure, blame, by_finding, finding_of, in_short
from .._model.traffic.trials import KINDS, Attempt, having, ring_steps, untried_codes
from .._run.host import Host
from .._run.outcome import Outcome, ResultStore
from . import codes
from .node import KUBELET_PORT, SurveyedNode
from .report import HealthFacts, Traffic

_MOST_REMOTE_HOST_PORTS = 10
_TRY_CANARIES = f"To try traffic from a new pod, run the canary playbook: {playbook('canary')}."
_PEERS = 3
_MOST_ASKED = 30

typed.learn(Sent)


def traffic_of(node: SurveyedNode, is_wanted: bool, is_site: bool, predictions: Iterable[Finding]) -> Traffic:
    """What one survey has tried, or has left for the next task."""
    seen = node.traffic
    foreign = (use.plugin for _network, use in node.uses if use.plugin not in OF_PLUGIN)
    enforces_policy = any(of_plugin(plugin).enforces_policy for plugin in foreign)
    return Traffic(
        attempts=[attempt_of(each, enforces_policy) for each in seen.trials] if seen.is_sent else [],
        unsent=[] if seen.is_sent else seen.trials,
        senders=seen.senders,
        host_ports=[each for each in seen.trials if each.kind == "host-port"][:_MOST_REMOTE_HOST_PORTS],
        ended=closed_ports(seen.trials),
        predictions=list(predictions),
        enforces_policy=enforces_policy,
        may_lack_services=is_site or not seen.has_dns,
        is_wanted=is_wanted and node.is_running and node.runtime_answers,
        gap=seen.gap,
    )


def closed_ports(trials: Iterable[Trial]) -> list[str]:
    """The pods that refuse even their own node at the port on which they listened."""
    of_the_node = (each for each in trials if each.kind == "own-pods" and not each.probe.sender)
    return [each.target for each in of_the_node if each.probe.port and each.probe.is_refused]


def attempt_of(trial: Trial, enforces_policy: bool) -> Attempt:
    probe, control = trial.probe, trial.control or Probe("tcp", "")
    result, detail = probe.result, probe.detail
    pods = [pod for pod in (probe.sender, trial.receiver) if pod]
    may_be_policy = enforces_policy or any(pod.may_have_policy for pod in pods)
    if result == "failed" and not KINDS[trial.kind].is_plain and control.result != "passed":
        result, detail = "not-tried", f"a plainer try at {control.address} failed too"
    elif trial.kind in ("services", "dns"):
        # No policy applies to the node's own network.
        may_be_policy &= control.result != "failed"
    elif trial.kind in ("full-size", "local-service", "host-port"):
        may_be_policy = False
    ends = (probe.sender.workload if probe.sender else "", trial.receiver.workload if trial.receiver else probe.address)
    source = probe.sender.name if probe.sender else ""
    if trial.kind == "remote-host-port":
        # A firewall may be meant to close the port, whichever workload has it.
        source, ends, may_be_policy = "other nodes", (str(probe.port), ends[1] if may_be_policy else ""), True
    return Attempt(
        trial.kind,
        source,
        trial.target,
        probe.address,
        probe.port,
        result,
        detail,
        trial.peer,
        may_be_policy=may_be_policy,
        workloads=ends,
        is_refused=probe.is_refused,
    )


def revise(outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Each host's outcome, with what the traffic of all these hosts says of it.

    An outcome is judged as soon as it has results, and again when more are known: those to other nodes, and in the
    report those of the whole fleet.
    """
    facts = {name: each.facts for name, each in outcomes.items() if isinstance(each.facts, HealthFacts)}
    revised = {}
    for names in fold(facts, lambda name: facts[name].cluster or name):
        traffic = {name: facts[name].traffic for name in names}
        traffic = {name: replace(own, attempts=list(_to_lasting_pods(own, traffic))) for name, own in traffic.items()}
        traffic = _with_remote_host_ports(traffic)
        failures = grouped(_blame(traffic), lambda failure: failure.node)
        reached = grouped((each for own in traffic.values() for each in own.attempts), lambda attempt: attempt.peer)
        for name, own in traffic.items():
            revised[name] = _revised(outcomes[name], facts[name], own, failures.get(name, ()), reached.get(name, ()))
    return revised


def _to_lasting_pods(own: Traffic, traffic: Mapping[str, Traffic]) -> Iterator[Attempt]:
    for each in own.attempts:
        has_ended = each.result == "failed" and each.peer in traffic and each.target in traffic[each.peer].ended
        yield replace(each, result="not-tried", detail="the pod ended meanwhile") if has_ended else each


def _is_for_its_peer(attempt: Attempt) -> bool:
    return attempt.kind == "remote-host-port" and bool(attempt.peer)


def _with_remote_host_ports(traffic: Mapping[str, Traffic]) -> dict[str, Traffic]:
    """An attempt at another node's hostPort tells of that node, and counts only if the port answers the node itself."""
    remote = ((name, each) for name, own in traffic.items() for each in own.attempts if _is_for_its_peer(each))
    sent = grouped(remote, lambda each: each[1].peer)
    moved = {}
    for name, own in traffic.items():
        answering = {each.place for each in having("passed", own.attempts) if each.kind == "host-port"}
        kept = (each for each in own.attempts if not (_is_for_its_peer(each) and each.peer in traffic))
        received = (each.as_received(sender) for sender, each in sent.get(name, ()) if each.place in answering)
        moved[name] = replace(own, attempts=[*kept, *received])
    return moved


def _blame(traffic: Mapping[str, Traffic]) -> list[Failure]:
    sharing = Counter(
        key for own in traffic.values() for key in {(each.code, each.variant) for each in own.predictions}
    )

    def has_cause(node: str, kind: Kind, family: int) -> bool:
        """A suspicion tells nodes apart only if no other node has it."""
        own = (each for each in traffic[node].predictions if _predicts(each, kind, family))
        return any(not each.is_suspicion or sharing[each.code, each.variant] == 1 for each in own)

    earlier = (each for own in traffic.values() for each in having("passed", own.before or ()))
    attempts = {name: [each for each in own.attempts if not _is_for_its_peer(each)] for name, own in traffic.items()}
    return blame(attempts, has_cause, earlier)


def _predicts(finding: Finding, kind: Kind, family: int) -> bool:
    prediction = finding.prediction
    return bool(prediction and KINDS[kind].symptom in prediction.symptoms and prediction.family in (None, family))


def _revised(
    outcome: Outcome, facts: HealthFacts, own: Traffic, failures: Sequence[Failure], reached: Sequence[Attempt]
) -> Outcome:
    passed_before = {each.kind for each in having("passed", own.before or ())}
    excused = [each for each in failures if own.may_lack_services and each.may_await_setup]
    excused = [each for each in excused if each.kind not in passed_before]
    weighed = {each: _weighed(each, own, failures, excused, reached) for each in own.predictions}
    causes = [each for each in weighed.values() if each]
    confirming = [each for each in causes if each.severity == "error" and not each.is_suspicion]
    found = {}
    for alike in by_finding(failures):
        is_confirmed = any(_predicts(cause, each.kind, each.family) for cause in confirming for each in alike)
        found[finding_of(alike, is_confirmed, alike[0] in excused)] = alike[0].kind
    judged = [*causes, *found, *_untried(own)]
    tried = {each.kind for each in own.attempts if each.result != "not-tried"}
    skipped = untried_codes(each for each in own.attempts if not _is_for_its_peer(each))
    untested = (each for each in own.predictions if not any(_predicts(each, kind, 4) for kind in tried))
    skipped += [each.kind for each in untested if each.kind and each.is_suspicion]
    standing = [each for each, kind in found.items() if not _is_new(kind, own)]
    standing += [each for each in causes if own.before is None or (each.code, each.subject) in own.predicted_before]
    preexisting = [*(each for each in outcome.rollout.preexisting if each not in own.judged), *standing]
    return replace(
        outcome,
        findings=[*(each for each in outcome.findings if each not in own.judged), *judged],
        facts=replace(facts, traffic=replace(own, judged=judged, skipped_codes=skipped)),
        rollout=replace(outcome.rollout, preexisting=preexisting),
        skipped_codes=(*(each for each in outcome.skipped_codes if each not in own.skipped_codes), *skipped),
    )


def _is_new(kind: Kind, own: Traffic) -> bool:
    """Whether this run's change may have broken it. Other nodes are not tried before a change."""
    if own.before is None:
        return False
    alike = [each for each in own.before if each.kind == kind and each.result != "not-tried"]
    return bool(having("passed", alike)) if alike else not having("failed", own.before)


def _weighed(
    finding: Finding, own: Traffic, failures: Sequence[Failure], excused: Sequence[Failure], reached: Sequence[Attempt]
) -> Finding | None:
    """A prediction as the trials leave it."""
    failed = [each for each in failures if _predicts(finding, each.kind, each.family)]
    if finding.prediction and finding.is_suspicion:
        if finding.prediction.is_in_transit:
            is_local = any(each.is_within_the_node for each in failures)
            failed = [] if is_local else [each for each in failed if not each.is_refused]
        # A suspicion is the last resort, and too weak to tell a fault from a policy.
        causes = [each for each in own.predictions if not each.is_suspicion]
        failed = [each for each in failed if not any(_predicts(cause, each.kind, each.family) for cause in causes)]
        failed = [each for each in failed if each.is_certain]
        if not failed:
            return None
        is_sure = any(each not in excused for each in failed)
        message = f"{in_short(failed[0])}. {finding.message}"
        return replace(finding, severity="error" if is_sure else "warning", message=message)
    if failed:
        return replace(finding, severity="error") if any(each not in excused for each in failed) else finding
    passed = {
        each.kind for each in having("passed", [*own.attempts, *reached]) if _predicts(finding, each.kind, each.family)
    }
    if finding.prediction and finding.prediction.symptoms <= {KINDS[kind].symptom for kind in passed}:
        message = f"{finding.message.rstrip('.')}. Real traffic passed all the same"
        return replace(finding, severity="info", message=message)
    return finding


def _untried(own: Traffic) -> Iterator[Finding]:
    of_pods = [each for each in own.attempts if each.source]
    hidden = untried_codes(own.attempts)
    # A trial that needs its control is often not made on a healthy node, as where echoes are filtered.
    by_kind = grouped((each for each in of_pods if KINDS[each.kind].is_plain), lambda each: each.kind)
    lacking = [alike[0] for kind, alike in by_kind.items() if KINDS[kind].code in hidden]
    if own.unsent:
        fix = "Run the whole role or playbook."
        yield codes.UNCHECKED("traffic", "The task that sends traffic did not run", fix).hiding(*hidden).incomplete()
    elif own.gap or lacking or (own.is_wanted and not own.senders):
        cause = own.gap or (lacking[0].detail if lacking else "the node has no running pod to send from")
        what = "Some traffic" if having("passed", of_pods) else "Traffic"
        yield codes.UNCHECKED("traffic", f"{what} was not tried: {cause}", _TRY_CANARIES).hiding(*hidden)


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
        probe, control = (Probe("tcp", each.probe.address, port) for port in (each.probe.port, KUBELET_PORT))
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
