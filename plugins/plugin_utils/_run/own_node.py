"""What the manifests say of one host: whether it is a node, its Node object, and its network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .._core import variables
from .._core.codes import NO_KUBELET, NODE_OBJECT_UNMATCHED, PROVIDER_UNKNOWN
from .._core.convert import nearest
from .._core.findings import Finding
from .._core.text import some
from .._model.cluster.nodes import NodeObject, read_nodes
from .._model.installers import INSTALLERS
from .._model.installers.model import InventoryHost
from .._model.network import documents, pools
from .._model.providers import PROVIDERS
from .._model.providers.requirements import NetworkRequirement, UnresolvedValue
from .._sources.documents import Document
from .._sources.reading import Manifests
from .host import Host
from .outcome import Outcome


@dataclass(frozen=True)
class OwnNode:
    name: str
    """The host's name in Kubernetes."""
    object: NodeObject | None
    findings: list[Finding]
    """The Node's bad conditions, or that there are Nodes and none is this host's."""


def own_node(host: Host) -> OwnNode:
    nodes, given = host.manifests().extract(read_nodes), host.inputs[variables.NODE_NAME]
    name = given or host.name
    if not given and nodes.packed and name not in nodes.packed:
        name = nodes.name_for(name, host.group("all"), host.inputs.foreign("ansible_host")) or name
    if found := nodes.get(name):
        # In these playbooks the report weighs all that a live cluster says of a node.
        is_reported_later = found.is_live and host.purpose.examines_fleet
        return OwnNode(name, found, [] if is_reported_later else list(found.condition_findings()))
    # A Bottlerocket host stands for a group of machines, which have names of their own.
    if not nodes.packed or (host.is_bottlerocket and not given):
        return OwnNode(name, None, [])
    message = (
        f"No Node object is named {name}, so the host's labels, taints and conditions were not read."
        f" The {'cluster has' if nodes.live else 'manifests have'} {some(list(nodes.packed))}"
    )
    meant = given and nearest(given, nodes.packed)
    fix = f"Did you mean {meant} in nodeready_node_name?" if meant else None
    if nodes.live and not fix:
        fix = "If the host has joined this cluster, set nodeready_node_name for it."
    return OwnNode(name, None, [NODE_OBJECT_UNMATCHED(variables.NODE_NAME.name, message, fix)])


T = TypeVar("T")


@dataclass(frozen=True)
class PoolManifests:
    """The manifests, without what concerns only nodes with other providers."""

    manifests: Manifests
    pool: pools.Pool | None = None
    """None where all nodes have the same providers."""
    unresolved: tuple[UnresolvedValue, ...] = ()

    def extract(self, summarise: Callable[[list[Document]], T]) -> T:
        manifests, pool = self.manifests, self.pool
        if pool is None:
            return manifests.extract(summarise)
        key = (summarise.__module__, summarise.__qualname__, manifests.key, sorted(pool))
        return manifests.store.once(
            key, lambda: summarise(documents.of_pool(manifests.documents(), manifests.extract(pools.read), pool))
        )

    def requirements(self) -> list[NetworkRequirement]:
        return [*self.extract(documents.read_pool), *self.unresolved]


def each_pool(host: Host) -> list[PoolManifests]:
    """The manifests of each pool, for a check of the whole cluster. Most clusters have one."""
    manifests = host.manifests()
    found = manifests.extract(pools.read)
    return [PoolManifests(manifests, pool) for pool in (found.pools if found.varying else [None])]


def pools_of_nodes(host: Host) -> dict[str, pools.Pool]:
    """Each Node's pool, by name. The map is empty where all nodes have the same providers."""
    found = host.manifests().extract(pools.read)
    return {node.name: found.of_node(node) for node in host.manifests().extract(read_nodes)} if found.varying else {}


def own_pool(host: Host) -> PoolManifests:
    manifests = host.manifests()
    found = manifests.extract(pools.read)
    if not found.varying:
        return PoolManifests(manifests)
    if (node := own_node(host).object) and (pool := found.of_node(node)):
        return PoolManifests(manifests, pool)
    titles = " and ".join(PROVIDERS[name].title for name in sorted(found.varying))
    message = (
        f"Only some nodes run {titles}, and no Node object's labels tell which this host runs."
        " It was checked against its own network configuration alone"
    )
    fix = "Set nodeready_kubeconfig, or add the host's Node with its labels to nodeready_manifests."
    unknown = UnresolvedValue(PROVIDER_UNKNOWN("pool", message, fix))
    return PoolManifests(manifests, frozenset(found.agents) - found.varying, (unknown,))


def network_requirements(host: Host) -> list[NetworkRequirement]:
    """A plan is for a new node of any pool."""
    return host.manifests().extract(documents.read) if host.purpose.plans else own_pool(host).requirements()


def not_a_node(host: Host) -> Outcome | None:
    """What a step gives for a host that gets no kubelet, such as one that runs only etcd."""
    listed = InventoryHost(host.name, frozenset(host.inputs.foreign("group_names") or ()), host.inputs.has, host.group)
    for installer in INSTALLERS:
        if installer.why_no_node and (reason := installer.why_no_node(listed)):
            return Outcome([NO_KUBELET("kubelet", reason)], skipped=True)
    return None
