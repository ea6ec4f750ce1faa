"""What traffic says of each node. A failed trial fails the node, and a trial that passes overrules a prediction.

A host's outcome is judged as soon as it has results, and again when more are known: those to other nodes, and in
the report those of the whole fleet.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils._facts.traffic.survey import TrafficSurvey
from ...module_utils._facts.traffic.trials import Kind, Probe, Trial
from .._core.commands import playbook
from .._core.findings import Finding
from .._core.text import fold, grouped
from .._model.network.prerequisites import OF_PLUGIN
from .._model.providers import of_plugin
from .._model.traffic.blame import Failure, blame
from .._model.traffic.findings import by_finding, finding_of, in_short
from .._model.traffic.trials import KINDS, Attempt, having, untried_codes
from .._run.outcome import Outcome
from . import codes
from .node import SurveyedNode
from .report import HealthFacts, Traffic

_MOST_REMOTE_HOST_PORTS = 10
_TRY_CANARIES = f"To try traffic from a new pod, run the canary playbook: {playbook('canary')}."


def traffic_of(node: SurveyedNode, is_wanted: bool, is_site: bool, predictions: Iterable[Finding]) -> Traffic:
    """What one survey has tried, or has left for the next task."""
    seen = node.survey.traffic or TrafficSurvey()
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
    """Each host's outcome, with what the traffic of all these hosts says of it."""
    facts = {name: each.facts for name, each in outcomes.items() if isinstance(each.facts, HealthFacts)}
    revised = {}
    for names in fold(facts, lambda name: facts[name].cluster or name):
        traffic = {name: facts[name].traffic for name in names}
        traffic = {name: replace(own, attempts=list(_to_lasting_pods(own, traffic))) for name, own in traffic.items()}
        traffic = _with_remote_host_ports(traffic)
        failures: dict[str, list[Failure]] = {name: [] for name in names}
        for failure in _blame(traffic):
            failures.get(failure.node, []).append(failure)
        reached: dict[str, list[Attempt]] = {name: [] for name in names}
        for attempt in (each for own in traffic.values() for each in own.attempts if each.peer in reached):
            reached[attempt.peer].append(attempt)
        for name, own in traffic.items():
            revised[name] = _revised(outcomes[name], facts[name], own, failures[name], reached[name])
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
