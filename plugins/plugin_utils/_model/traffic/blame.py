"""Whose fault a failed trial is: one node's, a pair's or the cluster's. A path has two ends, and one may be healthy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from ....module_utils._facts.traffic.trials import Kind
from ..._core.findings import Finding, Party
from ..._core.text import fold, grouped, some
from .trials import KINDS, Attempt, having

_TO_PORTS = ("host-port", "remote-host-port")
HasCause = Callable[[str, Kind, int], bool]
"""Whether a check expects this trial to fail on this node, in this address family."""
_POLICY = (
    "A network policy may be the cause, since the same trial passed from no such pod on another node. If none is"
    " meant to be: "
)
_CLOSED_PORT = "A firewall or a network policy may be meant to close that port. If not: "
_OF_THE_CLUSTER = {
    "other-nodes": "Check that the provider's pods run, and that firewalls between the nodes pass its tunnel or its"
    " routes.",
    "services": "Check that the cluster has a Service proxy, and that the API server runs and admits the pods.",
    "dns": "Check that the cluster's DNS pods are ready, and that their Service has the kubelets' clusterDNS.",
    "egress": "If pods are meant to reach the outside, let the provider masquerade what they send.",
}


class Sighting(NamedTuple):
    node: str
    """The node from which the attempt was made."""
    attempt: Attempt


@dataclass(frozen=True)
class Failure:
    node: str
    kind: Kind
    family: int
    party: Party
    sightings: tuple[Sighting, ...]
    """The failed attempts. Between nodes, they include those of other nodes towards this one."""
    has_control: bool = False
    """The same trial passes from another node that is not cut off."""

    @property
    def is_certain(self) -> bool:
        """Otherwise a network policy may be the cause."""
        return not all(each.attempt.may_be_policy for each in self.sightings)

    @property
    def is_refused(self) -> bool:
        return all(each.attempt.is_refused for each in self.sightings)

    @property
    def is_within_the_node(self) -> bool:
        """This node alone surely fails at something that needs no other node."""
        return self.party == "node" and self.is_certain and KINDS[self.kind].is_local

    @property
    def may_await_setup(self) -> bool:
        """No node shows that the cluster has its Service proxy and its DNS yet."""
        return self.kind in ("services", "local-service", "hairpin", "dns") and not self.has_control

    @property
    def other_nodes(self) -> list[str]:
        return sorted({end for each in self.sightings for end in (each.node, each.attempt.peer)} - {self.node, ""})


def blame(
    attempts: Mapping[str, Sequence[Attempt]],
    has_cause: HasCause = lambda node, kind, family: False,
    passed_earlier: Iterable[Attempt] = (),
) -> list[Failure]:
    """`attempts` are those of one cluster, by node. `passed_earlier` passed just before a change, and are controls."""
    passed = [*passed_earlier, *(each for own in attempts.values() for each in having("passed", own))]
    controls = {(each.kind, each.family, each.workloads) for each in passed}

    def controlled(each: Attempt) -> Attempt:
        return replace(each, may_be_policy=False) if (each.kind, each.family, each.workloads) in controls else each

    tried = (
        Sighting(node, controlled(each) if each.result == "failed" else each)
        for node, own in attempts.items()
        for each in own
        if each.result != "not-tried"
    )
    by_trial = grouped(tried, lambda each: (each.attempt.kind, each.attempt.family))
    failures: list[Failure] = []
    for kind, family in ((kind, family) for kind in KINDS for family in (4, 6) if (kind, family) in by_trial):
        sightings = by_trial[kind, family]
        suspects = {node for node in attempts if has_cause(node, kind, family)}
        earlier = grouped((each for each in failures if each.family == family), lambda each: each.kind)
        found: Iterable[_Found]
        if KINDS[kind].is_between_nodes:
            broken = {each.node for each in earlier.get("own-pods", ()) if each.is_certain}
            found = _between_nodes(sightings, suspects | broken)
        else:
            cut_off = {each.node for each in earlier.get("other-nodes", ()) if each.party == "node"}
            found = _from_nodes(sightings, suspects, cut_off, KINDS[kind].is_shared)
        failures += (Failure(node, kind, family, party, tuple(failed), has) for node, party, failed, has in found)
    return failures


_Found = tuple[str, Party, list[Sighting], bool]
_Link = tuple[str, str]
_End = tuple[int, str]
"""A node as a link's sender, 0, or as its receiver, 1."""
_Guilt = tuple[bool, bool, float]


def _passes(sightings: Iterable[Sighting]) -> bool:
    return any(each.attempt.result == "passed" for each in sightings)


def _failing_senders(sightings: Sequence[Sighting], least_ends: int) -> list[Sighting]:
    """The attempts of each pod that reaches nothing, where no policy can be the cause."""
    failing = []
    for own in grouped(sightings, lambda each: each.attempt.source).values():
        certain_ends = {each.attempt.peer for each in own if not each.attempt.may_be_policy}
        failing += own if len(certain_ends) >= least_ends and not _passes(own) else []
    return failing


def _from_nodes(
    sightings: Sequence[Sighting], suspects: Collection[str], cut_off: Collection[str], is_shared: bool
) -> Iterator[_Found]:
    failed: dict[str, list[Sighting]] = {}
    # Each hostPort must answer. For the other trials, any one of their targets will do.
    goals = grouped(sightings, lambda each: (each.node, each.attempt.place if each.attempt.kind in _TO_PORTS else ""))
    for (node, _place), own in goals.items():
        if failing := _failing_senders(own, 1) if _passes(own) else own:
            failed.setdefault(node, []).extend(failing)
    # A node that is cut off may hold the very pod that the others cannot reach.
    working = {each.node for each in sightings if each.attempt.result == "passed"}.difference(cut_off)
    unexplained = failed.keys() - {*suspects, *cut_off}
    is_the_clusters = is_shared and not working and len(unexplained) > 1
    for node, own in failed.items():
        yield node, "cluster" if is_the_clusters and node in unexplained else "node", own, bool(working - {node})


def _between_nodes(sightings: Sequence[Sighting], suspects: Collection[str]) -> list[_Found]:
    """One pod that answers proves a link, since another may have ended meanwhile."""
    links = grouped(sightings, lambda each: (each.node, each.attempt.peer))
    if sightings[0].attempt.kind == "full-size":
        # A failure counts only where a small packet passed, so no other protocol's success can excuse it.
        links = {link: [each for each in own if each.attempt.result == "failed"] or own for link, own in links.items()}
    working = {link for link, own in links.items() if _passes(own)}
    failed = [link for link in links if link not in working]
    culprits = _culprits(failed, working, suspects)
    by_party: defaultdict[tuple[str, Party, str], list[Sighting]] = defaultdict(list)
    is_the_clusters = not working and len({end for link in failed if culprits.isdisjoint(link) for end in link}) > 2
    for link in failed:
        for end, other in (link, link[::-1]):
            if end in culprits:
                by_party[end, "node", ""] += links[link]
            elif other not in culprits:
                by_party[(end, "cluster", "") if is_the_clusters else (end, "pair", other)] += links[link]
    reaching = grouped((each for link in working for each in links[link]), lambda each: each.node)
    for node, own in reaching.items():
        if failing := _failing_senders(own, 2):
            by_party[node, "node", ""] += failing
    return [(node, party, own, bool(working)) for (node, party, _other), own in by_party.items()]


def _culprits(failed: Collection[_Link], working: Collection[_Link], suspects: Collection[str]) -> set[str]:
    """Of a failed link's two ends, the one that fares worse is at fault. The worst go first, and clear their peers."""
    passes = Counter(end for link in working for end in enumerate(link))
    witnesses = {node for link in working for node in link}
    failing_with: defaultdict[_End, set[_End]] = defaultdict(set)
    for sender, receiver in map(enumerate, failed):
        failing_with[sender].add(receiver)
        failing_with[receiver].add(sender)

    def guilt(end: _End) -> _Guilt:
        # One failed link says nothing of either of its ends.
        count = len(failing_with[end])
        share = count / (count + passes[end]) if count > 1 else 0
        return share == 1, end[1] in suspects, share

    def is_worse(end: _End) -> bool:
        others = failing_with[end]
        return any(end[1] in suspects or (other[1] in witnesses and guilt(end) > guilt(other)) for other in others)

    culprits: set[str] = set()
    worse: defaultdict[_Guilt, set[_End]] = defaultdict(set)
    # Blame may go round the ring a node at a time, so each pass weighs only the ends that the last one has changed.
    changed = set(failing_with)
    while True:
        for ends in worse.values():
            ends -= changed
        for end in filter(is_worse, changed):
            worse[guilt(end)].add(end)
        if not any(worse.values()):
            return culprits
        worst = {node for __, node in worse[max(filter(worse.get, worse))]}
        culprits |= worst
        changed = set(product((0, 1), worst))
        for end in list(changed):
            for other in failing_with.pop(end, ()):
                failing_with[other].discard(end)
                changed |= {other, *failing_with[other]}


def by_finding(failures: Iterable[Failure]) -> list[list[Failure]]:
    """A node's failures that differ only in their address family share a finding."""
    return fold(failures, lambda each: (each.kind, each.party, each.party == "pair" and (*each.other_nodes,)))


def finding_of(failures: Sequence[Failure], has_known_cause: bool = False, is_excused: bool = False) -> Finding:
    """`is_excused` says that the cluster may not have its Service proxy and its DNS yet."""
    first, kind = failures[0], KINDS[failures[0].kind]
    sightings = [each for failure in failures for each in failure.sightings]
    is_certain = has_known_cause or any(each.is_certain for each in failures)
    over = " over IPv6" if {each.family for each in failures} == {6} else ""
    fix, pods = kind.code.fix, tuple(sorted({each.attempt.source or each.attempt.target for each in sightings}))
    if first.party == "cluster":
        subject, pods, fix = "cluster", (), _OF_THE_CLUSTER.get(first.kind, fix)
        where = "between any two nodes" if kind.is_between_nodes else "on any node"
        at = "" if kind.is_between_nodes else f", at {sightings[0].attempt.place}"
        message = f"It is the same {where}: pods {kind.failure}{over}{at}"
    elif first.party == "pair":
        subject, pods = " ".join(ends := sorted([first.node, *first.other_nodes])), ()
        message = f"Pods {kind.failure}{over} between {' and '.join(ends)}: {_between(sightings)}"
    elif kind.is_between_nodes:
        subject, pods = "node", ()
        message = f"Pods {kind.failure}{over} between this node and {some(first.other_nodes)}: {_between(sightings)}"
    else:
        subject, example = "node", sightings[0].attempt
        tried = f"from {some(pods)} to {example.target}" if example.source else f"from the node to {some(pods)}"
        message = f"Pods {kind.failure}{over}. It was tried {tried} at {example.place}: {example.detail}"
    is_error = is_certain and not is_excused and not (kind.is_optional and first.party == "cluster")
    doubt = _CLOSED_PORT if first.kind == "remote-host-port" else _POLICY
    fix = fix if is_certain else doubt + fix[0].lower() + fix[1:]
    fix = f"This is normal until the cluster has a Service proxy and DNS. {fix}" if is_excused else fix
    return replace(kind.code(subject, message, fix, "error" if is_error else "warning"), pods=pods, party=first.party)


def in_short(failure: Failure) -> str:
    """It names no pod and no peer of a single node, so it reads alike on all nodes that fail alike."""
    kind = KINDS[failure.kind]
    where = {
        "node": " between this node and others" if kind.is_between_nodes else "",
        "pair": f" between {' and '.join(sorted([failure.node, *failure.other_nodes]))}",
        "cluster": " between any two nodes" if kind.is_between_nodes else " on any node",
    }
    return f"Pods {kind.failure}{where[failure.party]}"


def _between(sightings: Sequence[Sighting]) -> str:
    node, example = min(sightings, key=lambda each: (each.node, each.attempt.source))
    return f"from {example.source} on {node} to {example.target} at {example.place}, {example.detail}"
