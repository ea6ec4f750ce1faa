"""The Node objects among the manifests: what each says, and which host it belongs to."""

from __future__ import annotations

import pickle
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

from ....module_utils._node.redaction import redacted
from ..._core.codes import NODE_CONDITION
from ..._core.findings import CheckError, Finding, Severity
from ..._core.parsing import load
from ..._core.text import grouped
from ..._core.versions import Version
from ..._sources.documents import Document, FromCluster, api_group, name_of, source
from ..._sources.part import EVERY_KEY, Part
from .lifecycle import STARTUP_TAINTS, Transition, condition
from .placement import UNSCHEDULABLE, Taint
from .sandbox_causes import cause_of

_NODE = {
    "metadata": {"labels": {EVERY_KEY: str}},
    "spec": {
        "unschedulable": bool,
        "taints": [{"key": str, "value": str, "effect": str}],
        "podCIDR": str,
        "podCIDRs": [str],
    },
    "status": {
        "addresses": [{"address": str, "type": str}],
        "declaredFeatures": [str],
        "nodeInfo": {"kubeletVersion": str, "kernelVersion": str, "containerRuntimeVersion": str},
        "runtimeHandlers": [{"name": str, "features": {"userNamespaces": bool}}],
        "conditions": [{"type": str, "reason": str, "message": str}],
    },
}
# The conditions that keep new pods off a node, each with the taint that the node controller gives it for that.
_BAD_CONDITIONS = {
    ("Ready", "False"): "not-ready",
    ("Ready", "Unknown"): "unreachable",
    ("NetworkUnavailable", "True"): "network-unavailable",
    ("MemoryPressure", "True"): "memory-pressure",
    ("DiskPressure", "True"): "disk-pressure",
    ("PIDPressure", "True"): "pid-pressure",
}
_REPORTED = re.compile(
    r"(?:KernelDeadlock|Read[oO]nlyFilesystem|CorruptDockerOverlay2|Frequent\w+|\w+(?:Problem|Unhealthy))=True"
    r"|(?:Kernel|Networking|Storage|ContainerRuntime)Ready=False"
)
"""The faults that node-problem-detector and EKS's monitoring agent report. They give a Node no taint."""
_REPORTED_TO_STOP_PODS = ("NetworkingReady", "ContainerRuntimeUnhealthy", "KubeletUnhealthy")
_FIXES = {
    "not-ready": "Fix what the condition names; the kubelet's log says more.",
    "unreachable": "Check that the machine and its kubelet run, and reach the API server, or delete the Node.",
    "network-unavailable": "Check the provider's pod on this node, or the cloud's route to the node's pods.",
    "memory-pressure": "Free memory on the node, or give its pods requests that match what they use.",
    "disk-pressure": "Free space or inodes where the kubelet and the runtime keep their files.",
    "pid-pressure": "Find the pod that leaks processes, and set the kubelet's podPidsLimit.",
}
_LABELLED = ("instance_type", "zone", "pool")


@dataclass(frozen=True)
class Condition:
    type: str
    status: str
    cause: str


@dataclass(frozen=True)
class RunningKubelet:
    """What a kubelet says of itself through the API server."""

    gates: tuple[tuple[str, bool], ...]
    """Every gate, with the value that is in force."""
    set_gates: tuple[tuple[str, bool], ...]
    """The gates that a file or a flag sets."""
    cpu_manager_policy: str | None
    cgroup_version: int | None


KUBELET_KEY = "__nodeready_kubelet__"
TRANSITION_KEY = "__nodeready_transition__"
"""The keys under which a live cluster's Node has its RunningKubelet and its Transition."""
_ENDING_WITH_STARTUP = {*STARTUP_TAINTS, "node.kubernetes.io/not-ready", "node.kubernetes.io/network-unavailable"}


@dataclass(frozen=True)
class NodeObject:
    name: str
    source: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    declared: tuple[str, ...] | None
    """None for an object without a status, which someone wrote to give labels or taints."""
    kubelet_version: Version | None
    kernel_version: str | None
    runtime_name: str
    handlers: tuple[tuple[str, bool], ...]
    """The runtime's handlers, each with whether it has user namespaces."""
    pod_cidrs: tuple[str, ...]
    bad_conditions: tuple[Condition, ...]
    addresses: tuple[str, ...] = ()
    is_ready: bool | None = None
    """None without the condition Ready."""
    is_live: bool = False
    kubelet: RunningKubelet | None = None
    transition: Transition | None = None
    internal_address: str | None = None
    reported: tuple[Condition, ...] = ()
    """The faults that a monitoring agent has set on it."""
    os_image: str | None = None

    @classmethod
    def read(cls, document: Mapping[str, Any]) -> Self:
        node = Part.of(document).shaped(_NODE)
        spec, status = node.get("spec", {}), node.get("status", {})
        info, conditions = status.get("nodeInfo", {}), tuple(_conditions(status))
        bad = tuple(each for each in conditions if (each.type, each.status) in _BAD_CONDITIONS)
        ready, addresses = condition(node, "Ready"), status.get("addresses", [])
        internal = (each.get("address") for each in addresses if each.get("type") == "InternalIP")
        is_live = isinstance(document, FromCluster)
        transition = document.get(TRANSITION_KEY) if is_live else None
        # Workloads are matched with a joining Node as it will be in a moment.
        passing = _ENDING_WITH_STARTUP if transition and transition.kind == "joining" and transition.is_expected else ()
        return cls(
            name=name_of(document),
            source=source(document),
            labels=node.get("metadata", {}).get("labels", {}),
            taints=tuple(dict.fromkeys(taint for taint in _taints(spec, bad) if taint.key not in passing)),
            declared=tuple(status.get("declaredFeatures", [])) if status else None,
            kubelet_version=Version.parse(info.get("kubeletVersion", "")),
            kernel_version=info.get("kernelVersion") or None,
            runtime_name=info.get("containerRuntimeVersion", "").replace("://", " "),
            handlers=tuple(
                (handler.get("name", ""), handler.get("features", {}).get("userNamespaces", False))
                for handler in status.get("runtimeHandlers", [])
            ),
            pod_cidrs=tuple(spec.get("podCIDRs") or filter(None, [spec.get("podCIDR")])),
            bad_conditions=bad,
            addresses=tuple(each["address"] for each in addresses if each.get("address")),
            is_ready=str(ready.get("status")) == "True" if ready else None,
            is_live=is_live,
            kubelet=document.get(KUBELET_KEY) if is_live else None,
            transition=transition,
            internal_address=next(internal, None),
            reported=tuple(each for each in conditions if each not in bad),
            os_image=info.get("osImage"),
        )

    @property
    def is_bottlerocket(self) -> bool:
        return str(self.os_image).startswith("Bottlerocket")

    @property
    def machine(self) -> Machine:
        machine = Machine.read(self.labels, self.os_image)
        is_silent = any(each.status == "Unknown" for each in self.bad_conditions)
        return replace(machine, runs_our_pod=False) if is_silent else machine

    def condition_findings(self, are_certain: bool = False) -> Iterator[Finding]:
        """Conditions read a moment ago are certain. Memory pressure keeps off only pods without requests."""
        for each in (*self.bad_conditions, *self.reported):
            message = f"The Node {self.name} in {self.source} has the condition {each.type} at {each.status}"
            if taint := _BAD_CONDITIONS.get((each.type, each.status)):
                usual_fix, stops_pods = _FIXES[taint], each.type != "MemoryPressure"
            else:
                usual_fix = "Fix what the node's monitoring agent reports, or drain and replace the node."
                stops_pods = each.type in _REPORTED_TO_STOP_PODS
            fix = (cause_of(each.cause).fix or usual_fix) if self.is_live else None
            severity: Severity = "error" if are_certain and stops_pods else "warning"
            yield NODE_CONDITION(each.type, f"{message} ({each.cause})" if each.cause else message, fix, severity)


def is_node(document: Mapping[str, Any]) -> bool:
    return document.get("kind") == "Node" and not api_group(document)


def _conditions(status: Mapping[str, Any]) -> Iterator[Condition]:
    """The conditions that report a fault."""
    for each in status.get("conditions", []):
        # Written by hand, True and False often lack their quotes.
        state = each.get("type", ""), str(each.get("status"))
        if state in _BAD_CONDITIONS or _REPORTED.fullmatch("=".join(state)):
            yield Condition(*state, redacted(": ".join(filter(None, (each.get("reason"), each.get("message"))))))


def _taints(spec: Mapping[str, Any], conditions: tuple[Condition, ...]) -> Iterator[Taint]:
    yield from map(Taint.read, spec.get("taints", []))
    if spec.get("unschedulable"):
        yield Taint(UNSCHEDULABLE, "", "NoSchedule")
    for each in conditions:
        yield Taint(f"node.kubernetes.io/{_BAD_CONDITIONS[each.type, each.status]}", "", "NoSchedule")


class HostNames(NamedTuple):
    """What a host's Node is found by."""

    host: str
    node_name: str | None = None
    address: object = None


@dataclass
class NodeList:
    invalid: list[Finding] = field(default_factory=list)
    # Each stays pickled, or every host would pay for unpickling all the others.
    packed: dict[str, bytes] = field(default_factory=dict)
    by_address: dict[str, list[str]] = field(default_factory=dict)
    by_short_name: dict[str, list[str]] = field(default_factory=dict)
    live: set[str] = field(default_factory=set)
    """The names of the Nodes that a live cluster gave."""

    def __iter__(self) -> Iterator[NodeObject]:
        return map(pickle.loads, self.packed.values())

    def get(self, name: str) -> NodeObject | None:
        return pickle.loads(self.packed[name]) if name in self.packed else None

    def of_hosts(self, known: Iterable[HostNames], hosts: Collection[str]) -> dict[str, str]:
        """By host, the name of its Node, where it has one."""
        hosts = frozenset(hosts)
        names = {each.host: each.node_name or self.name_for(each.host, hosts, each.address) for each in known}
        return {host: name for host, name in names.items() if name and name in self.packed}

    def name_for(self, host: str, hosts: Collection[str], address: object = None) -> str | None:
        """A host's Node, by its name or else by its `address`, which is its ansible_host. `hosts` are all of them."""
        if host in self.packed:
            return host
        return self._named_like(host, hosts) or self._at(host, hosts) or self._at(str(address or ""), hosts)

    def _at(self, address: str, hosts: Collection[str]) -> str | None:
        """Behind NAT several Nodes share an address, and a Node that has a host's name is that host's."""
        names = self.by_address.get(address.lower(), [])
        return names[0] if len(names) == 1 and names[0] not in hosts else None

    def _named_like(self, host: str, hosts: Collection[str]) -> str | None:
        """The only Node whose name is the host's with or without a domain, if no other host could match it too."""
        names = [name for name in self.by_short_name.get(_short(host), ()) if _is_same_machine(name, host)]
        rivals = _by_short_name(frozenset(hosts)).get(_short(host), ()) if names else ()
        is_contested = any(other != host and _is_same_machine(other, names[0]) for other in rivals)
        return names[0] if len(names) == 1 and not is_contested else None


def _short(name: str) -> str:
    return name.lower().partition(".")[0]


@lru_cache(1)
def _by_short_name(names: frozenset[str]) -> dict[str, list[str]]:
    return grouped(names, _short)


def _is_same_machine(name: str, other: str) -> bool:
    short, full = sorted((name.lower(), other.lower()), key=len)
    # The first part of an IP address is no short name.
    return short == full or (full.partition(".")[0] == short and not short.isdigit())


def read_nodes(documents: Iterable[Document]) -> NodeList:
    nodes = NodeList()
    for document in filter(is_node, documents):
        try:
            node = NodeObject.read(document)
        except CheckError as error:
            nodes.invalid += error.findings
        else:
            nodes.packed[node.name] = pickle.dumps(node)
            nodes.live.update([node.name] if node.is_live else ())
            for address in map(str.lower, (node.name, *node.addresses)):
                if node.name not in (names := nodes.by_address.setdefault(address, [])):
                    names.append(node.name)
    nodes.by_short_name = _by_short_name(frozenset(nodes.packed))
    return nodes


@dataclass(frozen=True)
class Machine:
    os_image: str | None = None
    instance_type: str | None = None
    zone: str | None = None
    pool: str | None = None
    runs_our_pod: bool = True

    @classmethod
    def read(cls, labels: Mapping[str, str], os_image: object) -> Self:
        known = load(__file__, "machine_labels.yml")
        traits = {name: next(filter(None, map(labels.get, known[name])), None) for name in _LABELLED}
        is_linux = labels.get("kubernetes.io/os", "linux") == "linux"
        is_real = known["virtual"].items().isdisjoint(labels.items())
        return cls(str(os_image) if os_image else None, runs_our_pod=is_linux and is_real, **traits)

    @property
    def traits(self) -> dict[str, str]:
        """What is known of it, as a report shows that."""
        traits = {"os": self.os_image} | {name: getattr(self, name) for name in _LABELLED}
        return {name: value for name, value in traits.items() if value}
