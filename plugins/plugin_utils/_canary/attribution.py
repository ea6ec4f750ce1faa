"""From a round's results to each node's findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._core.findings import Code, Finding, Severity
from .._core.text import grouped
from .._model.traffic.blame import Failure, Sighting, blame, by_finding, finding_of
from .._model.traffic.trials import KINDS, Attempt, having, untried_codes
from . import codes
from .report import CanaryFacts, Try
from .round import PERMISSIONS_FIX, Round

Check = tuple[str, ...]
"""Something that worked or did not, by which two rounds are compared."""

_NOTHING_WORKS_FIX = (
    "Check that the provider's pods run, and that firewalls between the nodes pass its tunnel or its routes. A policy"
    " of the provider's own, for the whole cluster, has the same effect."
)
_OF_TRAFFIC = (codes.CUT_OFF, codes.PAIR_PARTED, codes.HOST_PORT_SILENT, codes.POLICY, codes.TRAFFIC_UNTESTED)
_WITH_OWN_CODES = ("other-nodes", "host-port", "remote-host-port")
_SHARED_CODES = [kind.code for name, kind in KINDS.items() if name not in _WITH_OWN_CODES]
"""Those of the trials for which canaries have no code of their own."""


@dataclass
class NodeCanaryResult:
    facts: CanaryFacts
    findings: dict[Finding, set[Check]] = field(default_factory=dict)
    """Each finding, with the checks that failed."""
    skipped_codes: tuple[Code, ...] = ()


class FailureAttribution:
    def __init__(
        self,
        round_: Round,
        names: Mapping[str, str],
        earlier: FailureAttribution | None = None,
        may_lack_services: bool = False,
    ) -> None:
        """`names` has the report's name for a Node, where it is another. `earlier` is of the round before a change."""
        self.round, self._names = round_, names
        self.passed_earlier = earlier.passed if earlier else set()
        self._may_lack_services = may_lack_services
        earlier_attempts = (each for own in earlier.round.attempts.values() for each in own) if earlier else ()
        failures = blame(round_.attempts, passed_earlier=having("passed", earlier_attempts))
        self._failures = grouped(failures, lambda each: each.node)
        self._closed_alone = {each.node for each in blame(round_.at_host_ports) if each.is_certain}
        """The nodes whose hostPort was missed by a canary that reached another node's."""
        between = (Sighting(node, each) for node, own in round_.attempts.items() for each in own if _is_a_link(each))
        self._incoming = grouped(between, lambda each: each.attempt.peer)

    @cached_property
    def passed(self) -> set[Check]:
        passed: set[Check] = {("start", node) for node in self.round.running}
        for node, own in self.round.attempts.items():
            for each in having("passed", own):
                passed |= {_check(node, each), *([("out", node), ("in", each.peer)] if _is_a_link(each) else ())}
        for node, state in self.round.host_ports.items():
            passed |= {("port", node)} if state == "answers" else set()
            passed |= {("local port", node)} if state != "silent" else set()
        return passed

    def _name(self, node: str) -> str:
        return self._names.get(node, node)

    def result(self, node: str, has_portmap: bool | None, others_answer: bool = False) -> NodeCanaryResult:
        """`others_answer` says whether hostPorts answer on other nodes with the same provider."""
        if excuse := self.round.excused.get(node):
            return NodeCanaryResult(CanaryFacts(node, None), {excuse: set()})
        if fault := self.round.faults.get(node):
            finding = fault.code(fault.subject, f"The canary on {self._name(node)} {fault.clause}", fault.fix)
            finding = finding.with_variant(fault.variant) if fault.variant else finding
            if finding.severity != "error":
                return NodeCanaryResult(CanaryFacts(node, None), {finding.incomplete(): {("start", node)}})
            return NodeCanaryResult(
                CanaryFacts(node, False), {finding: {("start", node)}}, (*_OF_TRAFFIC, *_SHARED_CODES, codes.IMAGE)
            )
        own = self.round.attempts.get(node, [])
        facts = CanaryFacts(
            node,
            True,
            self._tries((each.peer, each) for each in own if _is_a_link(each)),
            self._tries(self._incoming.get(node, ())),
            self.round.host_ports.get(node),
            tried=[replace(each, peer=self._name(each.peer)) for each in own],
        )
        findings = dict(self._between_nodes(node))
        if not findings and ("out", node) not in self.passed:
            findings[self._untested(node)] = set()
        findings |= dict(self._other_trials(node))
        # A failed canary changes who tries whom, and a node that is cut off hides its parted pairs.
        is_ring_broken = self.round.faults or self.round.excused or self.round.unreported
        is_cut_off = any(each.code == codes.CUT_OFF.name for each in findings)
        skipped_codes = [codes.PAIR_PARTED] if is_ring_broken or is_cut_off else []
        skipped_codes += (code for code in untried_codes(own) if code in _SHARED_CODES)
        of_port = dict(self._host_port(node, has_portmap, others_answer))
        skipped_codes += [] if of_port or facts.host_port == "answers" else [codes.HOST_PORT_SILENT]
        return NodeCanaryResult(facts, findings | of_port, tuple(skipped_codes))

    def _untested(self, node: str) -> Finding:
        clause = self.round.unreported.get(node, "started, but had no working canary of another node to reach")
        fix = "Remove the cause, and run again." if node in self.round.unreported else None
        finding = codes.TRAFFIC_UNTESTED("traffic", f"The canary on {self._name(node)} {clause}", fix)
        # Where no other node was to have a canary, there is no traffic to test.
        is_alone = not (self.round.faults or self.round.unreported)
        return (finding if is_alone else finding.incomplete()).hiding(*_OF_TRAFFIC)

    def _tries(self, attempts: Iterable[tuple[str, Attempt]]) -> list[Try]:
        """One for each other node, with the first failure in any address family."""
        by_node = grouped(attempts, lambda each: each[0])
        failures = {node: having("failed", (attempt for _node, attempt in own)) for node, own in by_node.items()}
        return [Try(self._name(node), _detail(own[0]) if own else None) for node, own in failures.items()]

    def _between_nodes(self, node: str) -> Iterator[tuple[Finding, set[Check]]]:
        failures = [each for each in self._failures.get(node, ()) if each.kind == "other-nodes"]
        # A policy that let them through a moment ago is not the cause.
        if failures and (policy := self.round.policy) and _checks(failures).isdisjoint(self.passed_earlier):
            message = f"Canaries did not reach each other, and {policy.clause}"
            if policy.is_unread:
                yield codes.POLICY("traffic", message, PERMISSIONS_FIX).incomplete().hiding(*_OF_TRAFFIC), set()
            else:
                yield codes.POLICY("traffic", message).hiding(*_OF_TRAFFIC), set()
            return
        for alike in by_finding(failures):
            failed = sorted((each for failure in alike for each in failure.sightings), key=lambda each: each.node)
            if alike[0].party == "pair":
                told = (f"{self._name(source)} to {self._name(each.peer)}: {_detail(each)}" for source, each in failed)
                first, second = map(self._name, sorted([node, *alike[0].other_nodes]))
                message = f"Pods do not get through between {first} and {second} ({'; '.join(told)})"
                yield replace(codes.PAIR_PARTED(f"{first} {second}", message), party="pair"), _checks(alike)
            elif alike[0].party == "cluster":
                message = "No canary reached that of any other node"
                yield codes.CUT_OFF("traffic", message, _NOTHING_WORKS_FIX).with_variant("in out"), _checks(alike)
            else:
                yield self._cut_off(node, failed), _checks(alike)

    def _cut_off(self, node: str, failed: Sequence[Sighting]) -> Finding:
        ends = {
            "out": ("reached neither", self._tries((each.peer, each) for source, each in failed if source == node)),
            "in": ("was reached by neither", self._tries(each for each in failed if each.node != node)),
        }
        clauses = {
            direction: f"{words} {' nor '.join(f'{each.node} ({each.failure})' for each in tries)}"
            for direction, (words, tries) in ends.items()
            if len(tries) > 1
        }
        message = f"The canary on {self._name(node)} {', and '.join(clauses.values())}"
        return codes.CUT_OFF("traffic", message).with_variant(" ".join(sorted(clauses)))

    def _other_trials(self, node: str) -> Iterator[tuple[Finding, set[Check]]]:
        own = self.round.attempts.get(node, [])
        may_lack_services = self._may_lack_services or any(each.kind == "dns" for each in having("not-tried", own))
        for alike in by_finding(each for each in self._failures.get(node, ()) if each.kind != "other-nodes"):
            is_new = not _checks(alike).isdisjoint(self.passed_earlier)
            is_excused = may_lack_services and not is_new and alike[0].may_await_setup
            yield finding_of([self._named(each) for each in alike], is_excused=is_excused), _checks(alike)
        if any(each.kind == "own-pods" for each in having("not-tried", own)):
            message = "The canary's companion gave no result, so traffic within the node and out of it was not tried"
            fix = "Leave room for two small pods on the node and in the namespace's quota, and run again."
            yield codes.TRAFFIC_UNTESTED("companion", message, fix).hiding(*untried_codes(own)), set()

    def _named(self, failure: Failure) -> Failure:
        sightings = (
            Sighting(self._name(node), replace(each, peer=self._name(each.peer))) for node, each in failure.sightings
        )
        return replace(failure, node=self._name(failure.node), sightings=tuple(sightings))

    def _host_port(
        self, node: str, has_portmap: bool | None, others_answer: bool
    ) -> Iterator[tuple[Finding, set[Check]]]:
        state, start = self.round.host_ports.get(node), f"The hostPort of the canary on {self._name(node)}"
        checks: set[Check] = {("port", node), *([("local port", node)] if state == "silent" else [])}
        did_answer = not checks.isdisjoint(self.passed_earlier)
        if state == "only on the node" and ("in", node) in self.passed:
            severity: Severity = "error" if did_answer or node in self._closed_alone else "warning"
            fix = "If other machines must reach hostPorts, check the firewalls between nodes, and network policies."
            message = f"{start} answers on the node itself, but not from other nodes"
            yield codes.HOST_PORT_SILENT("hostPort", message, fix, severity).with_variant("from-other-nodes"), checks
        elif state == "silent" and (did_answer or has_portmap or (has_portmap is None and others_answer)):
            why = "it did before" if did_answer else "the network has portmap" if has_portmap else "other nodes' do"
            yield codes.HOST_PORT_SILENT("hostPort", f"{start} does not answer, though {why}"), checks
        elif state == "silent" and has_portmap is None:
            message = f"{start} does not answer, and nothing tells whether the network has portmap"
            fix = "If pods need hostPorts, add the provider's values or ConfigMap to nodeready_manifests."
            yield codes.HOST_PORT_SILENT("hostPort", message, fix, "unchecked").hiding(codes.HOST_PORT_SILENT), checks


def _is_a_link(attempt: Attempt) -> bool:
    return attempt.kind == "other-nodes" and attempt.result != "not-tried"


def _detail(attempt: Attempt) -> str:
    return attempt.detail + " over IPv6" * (attempt.family == 6)


def _check(node: str, attempt: Attempt) -> Check:
    return attempt.kind, str(attempt.family), node, attempt.peer


def _checks(failures: Iterable[Failure]) -> set[Check]:
    return {_check(*each) for failure in failures for each in failure.sightings}
