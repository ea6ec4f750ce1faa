"""A node as the matching sees it, from a survey or from its Node object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._facts.kubelet.survey import Kernel
from .._model.cluster.node_pools import PossibleLabels
from .._model.cluster.nodes import NodeObject
from .._model.cluster.placement import Taint
from .._model.kubelet.gates import Gates
from .._run.facts import Boot
from .control_plane import ControlPlane, in_force
from .feature import FRAMEWORK_GATE, Feature, Gap, Kubelet, RuntimeFeatures, holds

RESTART = "Restart the kubelet, which discovers features only when it starts."
RUNNING_KUBELET = "the running kubelet's configuration"
_WHICH_HALF = (
    "Audit the node, to learn which gate or runtime it lacks. Without SSH, nodeready_kubelet_proxy shows that too."
)
_SORTED_LISTS_SINCE = (1, 36)


def runtime_of(node: NodeObject) -> RuntimeFeatures:
    """A Node's status has the handlers, but not the features that the kubelet's discovery reads."""
    # Only an export that names the runtime is whole enough for a missing list to mean none.
    handlers = node.handlers if node.handlers or node.runtime_name else None
    found = RuntimeFeatures(node.runtime_name or RuntimeFeatures.name, handlers=handlers)
    # A release from before user namespaces has none of the later features either.
    return replace(found, features=frozenset()) if found.has_user_namespaces is False else found


@dataclass(frozen=True)
class Abilities:
    """What a node can do. Nodes that are alike have equal ones, and are judged once."""

    kubelet: Kubelet | None = None
    runtime: RuntimeFeatures = field(default_factory=RuntimeFeatures)
    kernel: Kernel = field(default_factory=Kernel)
    listed: tuple[str, ...] | None = None
    """The features that its Node object declares, which is all that the scheduler sees."""
    uncertain: tuple[tuple[str, Gap], ...] = ()
    """Features that the running kubelet may have discovered otherwise than we do now."""
    fatal: tuple[Gap, ...] = ()
    """Why its kubelet cannot start."""
    is_bottlerocket: bool = False
    boot: Boot | None = None
    """What the node's user data says of it."""

    def discovery_gaps(self, feature: Feature) -> tuple[Gap, ...]:
        """Why the kubelet that runs, or will, does not declare a feature."""
        if self.kubelet is None:
            fix = "Set node_features_kubelet_version, or add the Node object to nodeready_manifests."
            return (Gap("no kubelet's version could be read", fix, certain=False),)
        uncertain = tuple(gap for name, gap in self.uncertain if name == feature.name)
        return self.fatal or uncertain or feature.gaps(self.kubelet)

    def scheduling_gaps(self, feature: Feature, control_plane: ControlPlane) -> tuple[Gap, ...]:
        """Why the scheduler does not find a feature on the node."""
        if self.listed is None:
            return self.discovery_gaps(feature)
        if feature.name in self.listed:
            earlier = self.listed[: self.listed.index(feature.name)]
            if control_plane.version.minor >= _SORTED_LISTS_SINCE and max(earlier, default="") > feature.name:
                fix = "Sort it, as a kubelet does."
                return (Gap("status.declaredFeatures is out of order", fix, fixed_in="cluster"),)
            return ()
        known = self.fatal or (feature.gaps(self.kubelet) if self.kubelet else None)
        if known == ():
            return (Gap("its gate and runtime allow it, but the Node does not declare it yet", RESTART),)
        if known and all(gap.if_lacking for gap in known):
            return tuple(gap.if_lacking for gap in known if gap.if_lacking)
        unexplained = Gap("the Node does not declare it", _WHICH_HALF)
        return tuple(gap for gap in known or () if gap.certain) or (unexplained,)

    def unfiltered_gaps(self, feature: Feature, control_plane: ControlPlane) -> tuple[Gap, ...]:
        """Why a pod would fail here, when the scheduler does not look for a feature that it uses."""
        gaps = self.scheduling_gaps(feature, control_plane)
        if not gaps:
            return ()
        unfiltered = f"control plane {control_plane.version} does not filter on {feature.name}"
        kubelet = self.kubelet
        if kubelet and feature.is_known_to(kubelet.version) and kubelet.gates.enabled(FRAMEWORK_GATE):
            prefix = f"{unfiltered}, but kubelet {kubelet.version} rejects the pod if "
            return tuple(replace(gap, reason=prefix + gap.reason, skew=gap.certain) for gap in gaps)
        unmet = feature.unmet(kubelet) if kubelet else gaps
        return tuple(replace(gap, reason=f"{unfiltered}, and {gap.reason}", certain=False) for gap in unmet)

    def declares(self, feature: Feature) -> bool | None:
        return holds(self.discovery_gaps(feature)) if self.listed is None else feature.name in self.listed


@dataclass(frozen=True)
class ClusterNode:
    host: str | None
    """Its inventory name; None for a Node object that belongs to no host of the run."""
    name: str
    abilities: Abilities
    labels: Mapping[str, str] | None = None
    """The labels of its Node object, or None without one."""
    taints: tuple[Taint, ...] = ()
    possible_labels: PossibleLabels | None = None
    """What user data or a pool says of its labels, where no Node object does."""

    @classmethod
    def from_object(cls, found: NodeObject) -> ClusterNode:
        kubelet = None
        if version := found.kubelet_version:
            gates = Gates(version.minor, unread="only its Node object is known")
            if asked := found.kubelet:
                gates = Gates(version.minor, in_force(asked.gates, RUNNING_KUBELET))
            kubelet = Kubelet(version, gates, runtime_of(found), asked.cpu_manager_policy if asked else None)
        abilities = Abilities(kubelet, runtime_of(found), Kernel(found.kernel_version), found.declared)
        return cls(None, found.name, abilities, found.labels, found.taints)
