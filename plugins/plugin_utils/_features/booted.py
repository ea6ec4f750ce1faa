"""Nodes that are known by their user data or their pool, and advice that suits an OS without a shell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._facts.kubelet.survey import Kernel
from .._core.versions import Version, dotted
from .._model.cluster.node_pools import POOL_LABEL, NodePool, PossibleLabels
from .._model.cluster.nodes import NodeObject
from .._model.cluster.placement import Taint
from .._model.kubelet.gates import Gates
from .._run.facts import Boot, Boots
from .abilities import Abilities, ClusterNode
from .feature import Gap, Kubelet, RuntimeFeatures

_LIMIT = "user.max_user_namespaces"
_ANOTHER_VARIANT = (
    "Bottlerocket's kubelet, runtime and kernel come with its variant: "
    "move to one that has what is missing, or keep the pod off these nodes."
)
_DESCRIBE_IT = (
    "Add the output of `kubectl get nodes -o yaml` to nodeready_manifests, "
    "or describe the node with the node_features_ variables."
)
_DESCRIBE_THE_POOL = (
    "Add one of the pool's Node objects to nodeready_manifests, or set node_features_control_plane_version."
)


class _PoolAbilities(Abilities):
    """The abilities of a node that its pool has not launched yet."""


def booted(node: ClusterNode, boot: Boot | None) -> ClusterNode:
    """The node as Bottlerocket's. Its user data and variant fill in what no variable or Node object gives."""
    abilities = _with_boot(node.abilities, boot) if boot else replace(node.abilities, is_bottlerocket=True)
    if boot is None or node.labels is not None:
        return replace(node, abilities=abilities)
    possible = PossibleLabels((*boot.labels, *boot.origin_labels))
    return replace(node, abilities=abilities, taints=_taints(boot), possible_labels=possible)


def from_object(found: NodeObject, boots: Boots) -> ClusterNode:
    node, boot = ClusterNode.from_object(found), boots.of_node(found.labels)
    return booted(node, boot) if boot or found.is_bottlerocket else node


def from_pools(
    pools: Sequence[NodePool], boots: Boots, nodes: Sequence[ClusterNode], control_plane: Version | None
) -> Iterator[ClusterNode]:
    """One node for each pool. It is like one that the pool has now, unless its class names another variant."""
    for pool in (pool for pool in pools if not (pool.is_group and nodes)):
        boot = boots.of_node(pool.labels, pool.class_source)
        abilities = next((each.abilities for each in nodes if (each.labels or {}).get(POOL_LABEL) == pool.name), None)
        has = dotted(abilities.kubelet.version.minor) if abilities and abilities.kubelet else None
        if abilities is None or (boot and boot.kubernetes not in (None, has)):
            abilities = Abilities()
        abilities = _PoolAbilities(
            abilities.kubelet,
            abilities.runtime,
            abilities.kernel,
            abilities.listed,
            is_bottlerocket=abilities.is_bottlerocket,
        )
        if boot:
            # Karpenter's aliases pick the variant for the control plane's version.
            new = replace(abilities, kernel=replace(abilities.kernel, max_user_namespaces=None))
            abilities = _with_boot(new, boot, control_plane)
        labels = dict(boot.labels if boot else ()) | pool.labels
        possible = PossibleLabels(tuple(labels.items()), pool.requirements)
        taints = tuple(dict.fromkeys([*pool.taints, *(_taints(boot) if boot else ())]))
        name = f"new nodes of the {'node group' if pool.is_group else 'NodePool'} {pool.name}"
        yield ClusterNode(None, name, abilities, None, taints, possible)


def on_variant(known: Abilities, version: Version) -> Abilities:
    """The node on the variant for another Kubernetes version, which brings its own runtime and kernel."""
    kernel = Kernel(max_user_namespaces=known.kernel.max_user_namespaces)
    kubelet = Kubelet(version, Gates(version.minor), RuntimeFeatures(), None)
    moved = replace(known, kubelet=kubelet, runtime=kubelet.runtime, kernel=kernel)
    return _with_boot(moved, known.boot) if known.boot else moved


def implying_control_plane(nodes: Sequence[ClusterNode]) -> Sequence[ClusterNode]:
    """The nodes that imply the control plane's version. Beside an unpinned pool, a pinned one does not."""
    pools = [node for node in nodes if isinstance(node.abilities, _PoolAbilities)]
    is_open = any(pool.abilities.kubelet is None for pool in pools)
    return [node for node in nodes if not isinstance(node.abilities, _PoolAbilities)] if is_open else nodes


def _taints(boot: Boot) -> tuple[Taint, ...]:
    return tuple(Taint(*taint) for taint in boot.taints)


def _with_boot(known: Abilities, boot: Boot, otherwise: Version | None = None) -> Abilities:
    version = known.kubelet.version if known.kubelet else Version.parse(boot.kubernetes or "") or otherwise
    minor = dotted(version.minor) if version else None
    linux, containerd = next((parts[1:] for parts in boot.shipped if parts[0] == minor), (None, None))
    runtime = known.runtime
    if runtime.handlers is None and containerd:
        runtime = _runtime(runtime, containerd)
    limit = known.kernel.max_user_namespaces
    kernel = replace(
        known.kernel,
        version=known.kernel.version or linux,
        max_user_namespaces=boot.max_user_namespaces if limit is None else limit,
    )
    kubelet = known.kubelet or (Kubelet(version, Gates(version.minor), runtime, None) if version else None)
    if kubelet:
        # No setting of the OS changes a gate.
        kubelet = replace(kubelet, gates=replace(kubelet.gates, unread=None), runtime=runtime)
    return replace(known, kubelet=kubelet, runtime=runtime, kernel=kernel, is_bottlerocket=True, boot=boot)


def _runtime(known: RuntimeFeatures, containerd: str) -> RuntimeFeatures:
    """The OS ships a runc that suits its containerd."""
    shipped = replace(known, name=f"containerd {containerd}")
    if shipped.has_user_namespaces:
        return replace(shipped, handlers=(("", True),), lists_every_handler=False)
    return replace(shipped, features=known.features or frozenset(), handlers=())


def reworded(gap: Gap, abilities: Abilities) -> Gap:
    """The gap with a fix that needs no shell, for Bottlerocket or for a node that is not there yet."""
    boot, is_pool = abilities.boot, isinstance(abilities, _PoolAbilities)
    if not (abilities.is_bottlerocket or is_pool) or gap.fixed_in == "cluster":
        return gap
    if gap.fixed_in == "user-namespace-limit" and abilities.is_bottlerocket:
        if boot is None or not gap.certain:
            fix = f"See that its user data sets {_LIMIT} above 0, and add that to nodeready_manifests."
            return replace(gap, fix=f"{fix} Bottlerocket ships 0.")
        cause = "sets it so" if boot.sets_limit else "does not set it"
        reason = f"{gap.reason}: {boot.origin} {cause}" if boot.max_user_namespaces == 0 else gap.reason
        return replace(gap, reason=reason, fix=boot.limit_fix)
    if not gap.certain:
        return replace(gap, fix=_DESCRIBE_THE_POOL if is_pool else _DESCRIBE_IT)
    return replace(gap, fix=_ANOTHER_VARIANT) if abilities.is_bottlerocket else gap
