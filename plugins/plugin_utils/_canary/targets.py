"""What each canary is told to try, and what its results say. The list of trials is the one that running pods have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...module_utils._facts.traffic.trials import Kind, family_of
from ...module_utils._node.redaction import redacted
from .._model.traffic.trials import Attempt

PORT = 8080
LARGE_BYTES = 500_000
CANARY = "the canary"

_ONLY_IF: Mapping[Kind, Kind] = {"full-size": "other-nodes", "local-service": "own-pods", "dns-tcp": "dns"}
"""Where the plainer trial of the same pod fails too, the first one's own subject was not tested."""


@dataclass(frozen=True)
class Target:
    kind: Kind
    how: str
    """The function of probe.sh that tries it."""
    name: str
    address: str = ""
    """Empty where the pod finds the address by itself."""
    port: int = PORT
    answer: str = "-"
    peer: str = ""

    @property
    def line(self) -> str:
        if self.how not in ("fetch", "download"):
            return f"{self.how} {self.address or '-'} -"
        host = f"[{self.address}]" if family_of(self.address) == 6 else self.address
        return f"{self.how} http://{host}:{self.port}/{'name' if self.how == 'fetch' else 'large'} {self.answer}"


def as_text(targets: Sequence[Target]) -> str:
    return "".join(f"{key} {target.line}\n" for key, target in enumerate(targets)) + "end\n"


def of_peer(peer: str, pod: str, addresses: Sequence[str]) -> Iterator[Target]:
    for address in addresses:
        yield Target("other-nodes", "fetch", CANARY, address, answer=pod, peer=peer)
        yield Target("full-size", "download", CANARY, address, answer=str(LARGE_BYTES), peer=peer)


def of_host_port(peer: str, pod: str, address: str, port: int) -> Target:
    return Target("remote-host-port", "fetch", CANARY, address, port, pod, peer)


def of_cluster(pod: str, service: Sequence[str]) -> Iterator[Target]:
    """`service` has the addresses of the round's Service, which leads to the canary of the same node."""
    yield Target("services", "api", "default/kubernetes", port=443)
    yield Target("dns", "dns", "the cluster's DNS", port=53)
    yield Target("dns-tcp", "dns-tcp", "the cluster's DNS", port=53)
    yield from (Target("hairpin", "fetch", "the canaries' Service", address, answer=pod) for address in service)


def of_companion(pod: str, addresses: Sequence[str], service: Sequence[str], node: str | None) -> Iterator[Target]:
    """A companion has the node's own resolv.conf, as the cluster's DNS pods do."""
    yield Target("egress", "outside", "the node's nameserver", node or "", 53)
    yield from (Target("own-pods", "fetch", CANARY, address, answer=pod) for address in addresses)
    yield from (Target("local-service", "fetch", "the canaries' Service", address, answer=pod) for address in service)


def attempts(targets: Sequence[Target], results: Mapping[str, str]) -> list[Attempt]:
    found = []
    for key, target in enumerate(targets):
        said, address = results.get(str(key), "skipped it gave no result"), results.get(f"{key}@", target.address)
        attempt = Attempt(target.kind, CANARY, target.name, redacted(address), target.port, "passed", peer=target.peer)
        if said.startswith("skipped "):
            attempt = replace(attempt, result="not-tried", detail=said.removeprefix("skipped "))
        elif said != "ok":
            attempt = replace(attempt, result="failed", detail=redacted(said))
        found.append(attempt)
    failed = {(each.kind, each.peer, each.family) for each in found if each.result == "failed"}
    return [
        replace(each, result="not-tried", detail="a plainer try failed too")
        if each.result == "failed" and (_ONLY_IF.get(each.kind), each.peer, each.family) in failed
        else each
        for each in found
    ]
