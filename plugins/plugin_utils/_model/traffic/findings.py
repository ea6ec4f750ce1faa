"""A failure in words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._core.findings import Finding
from ..._core.text import fold, some
from .blame import Failure, Sighting
from .trials import KINDS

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
