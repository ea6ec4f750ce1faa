"""Which nodes each provider runs on. A cluster may have one for each pool of nodes, as EKS with hybrid nodes has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, product

from ..._core.findings import CheckError
from ..._sources.documents import Document, FromCluster, group_and_kind
from ..._sources.part import Part
from ..cluster.nodes import NodeObject, read_nodes
from ..cluster.placement import PLACEMENT, Placement, Requirement, Toleration, pod_template
from ..providers import BY_RESOURCE, PROVIDERS
from .releases import provider_of, releases_in

Pool = frozenset[str]
"""The providers that run together on some nodes."""

_ANYWHERE = Placement(None, (), None, (Toleration(""),))
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


@dataclass(frozen=True)
class Pools:
    agents: dict[str, list[Placement]]
    """By primary provider, where its pods may run."""
    pools: tuple[Pool, ...] = ()
    varying: frozenset[str] = frozenset()
    """The providers that only some nodes have. It is empty in most clusters."""

    def of_node(self, node: NodeObject) -> Pool:
        """A taint stops no pod that is already there, so taints only decide between providers."""
        labels = {"kubernetes.io/os": "linux", **node.labels}
        persistent = [taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINTS)]
        by_taints, by_labels = (
            frozenset(
                name for name, own in self.agents.items() if any(each.admits(node.name, labels, taints) for each in own)
            )
            for taints in (persistent, ())
        )
        return by_taints or by_labels

    def workloads_in(self, pool: Pool, documents: Sequence[Document]) -> list[Document]:
        """The documents, without the workloads whose pods cannot land in this pool."""
        nodes = [node for node in read_nodes(documents) if self.of_node(node) == pool]

        @cache
        def may_land(placement: Placement) -> bool:
            if any(_are_apart([placement], self.agents[name]) for name in pool):
                return False
            return not nodes or any(placement.admits(node.name, node.labels, node.taints) for node in nodes)

        return [each for each in documents if not (own := _of_workload(each)) or may_land(own)]


def read(documents: Sequence[Document]) -> Pools:
    found = Pools(_agents(documents))
    if len(agents := found.agents) < 2:
        return found
    apart = [{*pair} for pair in combinations(agents, 2) if _are_apart(*(agents[name] for name in pair))]
    pools = set(filter(None, map(found.of_node, read_nodes(documents)))) or _possible_pools(agents, apart)
    varying = frozenset(agents).difference(frozenset.intersection(*pools)).union(*apart)
    return replace(found, pools=tuple(sorted(pools, key=sorted)), varying=varying)


def _possible_pools(providers: Collection[str], apart: Sequence[set[str]]) -> set[Pool]:
    """With no Node to tell, providers share a node unless their selectors rule it out."""
    pools = {frozenset(providers)}
    for pair in apart:
        pools = {each for pool in pools for each in ([pool - {name} for name in pair] if pair <= pool else [pool])}
    return {pool for pool in pools if not any(pool < other for other in pools)}


def _agents(documents: Iterable[Document]) -> dict[str, list[Placement]]:
    """A live DaemonSet counts before one in a file, and that before the values from which one is made."""
    found: defaultdict[str, defaultdict[int, list[Placement]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        # The reader of a document's requirements reports what is wrong with it.
        with suppress(CheckError):
            for provider, rank, placement in _placements(document):
                found[provider][rank].append(placement)
    return {name: ranks[min(ranks)] for name, ranks in found.items() if not PROVIDERS[name].secondary}


def _placements(document: Document) -> Iterator[tuple[str, int, Placement]]:
    if provider := provider_of(document):
        spec = Part.of(document).peek("spec.template.spec")
        yield provider, 0 if isinstance(document, FromCluster) else 1, _placement(spec, is_daemon=True) or _ANYWHERE
    elif operated := BY_RESOURCE.get(group_and_kind(document)):
        yield operated.name, *_of_values(Part.of(document).peek(operated.agent_in_resource), {})
    else:
        for owner, chart, values in releases_in(document):
            own = values.peek(owner.agent_values) if owner.agent_values else values
            yield owner.name, *_of_values(own, chart.avoids)


def _of_values(values: Part, avoids: Mapping[str, Sequence[str]]) -> tuple[int, Placement]:
    """Of several layers of values, any may be the one that places the agent."""
    given = {key: values.peek(key).value for key in ("nodeSelector", "affinity")}
    own = _placement(Part(given, values.origin), is_daemon=True) or _ANYWHERE
    default = tuple(Requirement(key, "NotIn", tuple(labels)) for key, labels in avoids.items())
    placement = replace(_ANYWHERE, selector=own.selector, affinity=own.affinity or ((default,) if default else None))
    return 3 if placement == _ANYWHERE else 2, placement


def _of_workload(document: Document) -> Placement | None:
    if "kind" not in document or provider_of(document):
        return None
    with suppress(CheckError):
        if template := pod_template(document):
            return _placement(template.peek("spec"), document["kind"] == "DaemonSet")
    return None


def _placement(spec: Part, is_daemon: bool) -> Placement | None:
    """None where it cannot be read, so that the pods may run anywhere."""
    with suppress(CheckError):
        return Placement.read(spec.shaped(PLACEMENT), {}, is_daemon)
    return None


def _are_apart(ours: Iterable[Placement], theirs: Iterable[Placement]) -> bool:
    """Whether no node can have pods of both, whatever its labels."""
    sides = (
        [(*each.selector, *term) for each in placements for term in each.affinity or [()]]
        for placements in (ours, theirs)
    )
    return all(_contradict([*one, *other]) for one, other in product(*sides))


def _contradict(requirements: Iterable[Requirement]) -> bool:
    by_key: defaultdict[tuple[str, bool], defaultdict[str, list[set[str]]]] = defaultdict(lambda: defaultdict(list))
    for each in requirements:
        by_key[each.key, each.is_field][each.operator].append(set(each.values))
    return any(
        ("DoesNotExist" in asked and asked.keys() - {"DoesNotExist", "NotIn"})
        or ("In" in asked and not set.intersection(*asked["In"]).difference(*asked.get("NotIn", ())))
        for asked in by_key.values()
    )
