"""What the manifests say of the cluster, and matching its workloads with the nodes once every host has been asked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from .._core.findings import CheckError, Finding
from .._core.run_store import fingerprint
from .._core.versions import Version
from .._model import installers
from .._model.cluster.node_pools import read_pools
from .._model.cluster.nodes import NodeList, read_nodes
from .._model.kubelet.gates import Gates, Setting
from .._model.kubelet.tables import newest_version
from .._model.live.state import StateDocument, explains
from .._run.facts import Boots
from .._run.host import Host
from .._run.outcome import Outcome
from .._run.playbooks import Purpose
from .._sources.documents import Document
from .._sources.reading import Manifests
from . import booted, codes, registry, variables
from .abilities import ClusterNode
from .control_plane import ControlPlane, Stated, read_stated
from .facts import HostsVerdict, KubeletFacts, Member, WorkloadFacts, WorkloadFit
from .matcher import Matcher, NodeSet, union
from .unusable_pools import missing_classes, unusable_pools
from .upgrade import needs_at
from .workload_findings import Judgement, each_cause_once, why_pending
from .workloads import Workload, read_workloads


def check_fleet(facts: Mapping[str, KubeletFacts], left_out: Sequence[str]) -> Outcome:
    """Judge each workload against the hosts whose manifests hold it, and the other Nodes in those manifests."""
    seen = [each.member for each in facts.values()]
    taken = {member.node.name for member in seen}
    findings: list[Finding] = []
    rows: list[WorkloadFit] = []
    for stated, cluster in _clusters([member for member in seen if member.workloads_key]):
        nodes, candidates = _candidates(cluster, taken, stated, findings)
        found, judgements = _judge(stated, nodes, candidates, left_out, cluster[0].purpose)
        findings += found
        rows += map(_row, judgements)
    return Outcome(fleet_findings=list(dict.fromkeys(findings)), facts=WorkloadFacts(rows))


def check_workloads(host: Host) -> list[Finding]:
    """Check without hosts: what the API server would refuse, and the workloads against the Node objects."""
    cluster = host.manifests().extract(read_cluster)
    objects = list(cluster.nodes)
    conditions = (each for node in objects for each in node.condition_findings() if not explains(node.transition, each))
    findings = [*cluster.invalid, *conditions, *contradicted(host, cluster)]
    findings += [*host.manifests().extract(missing_classes), *host.manifests().extract(unusable_pools)]
    if cluster.workloads_key:
        stated, boots = stated_control_plane(host, cluster), host.read_boots(host)
        nodes = [booted.from_object(each, boots) for each in objects]
        nodes += _pools(host.manifests(), boots, nodes, stated, findings)
        everyone, live = (1 << len(nodes)) - 1, _live(nodes, cluster)
        workloads = host.manifests().extract(read_workloads).workloads
        candidates = {each: live if each.pending else everyone for each in workloads}
        findings += _judge(stated, nodes, candidates, (), Purpose(plans=True))[0]
    return list(dict.fromkeys(findings))


def member_of(host: Host, cluster: Cluster, node: ClusterNode, boots: Boots) -> Member:
    stated = stated_control_plane(host, cluster)
    return Member(node, host.manifests(), cluster.workloads_key, stated, boots, host.purpose)


def contradicted(host: Host, cluster: Cluster) -> Iterator[Finding]:
    """A variable still counts, so that one can ask what another control plane would do."""
    if live := cluster.live:
        given, name = host.inputs[variables.CONTROL_PLANE_VERSION], variables.CONTROL_PLANE_VERSION.name
        fix = "Remove the variable, now that the cluster can answer."
        if given and live.version and given.minor != live.version.minor:
            yield codes.STAND_IN_DIFFERS(name, f"{name} is {given}, but the API server is {live.version}", fix)
        gates, name = host.inputs[variables.CONTROL_PLANE_GATES] or {}, variables.CONTROL_PLANE_GATES.name
        if others := [each.name for each in live.settings if gates.get(each.name, each.value) != each.value]:
            yield codes.STAND_IN_DIFFERS(name, f"{name} and the API server differ on {', '.join(others)}", fix)


def stated_control_plane(host: Host, cluster: Cluster) -> Stated:
    gates = host.inputs[variables.CONTROL_PLANE_GATES] or {}
    settings = tuple(Setting(name, state, variables.CONTROL_PLANE_GATES.name) for name, state in gates.items())
    version, target = host.inputs[variables.CONTROL_PLANE_VERSION], host.inputs[variables.TARGET_VERSION]
    return Stated(version, settings, target=target).over(cluster.control_plane)


def _judge(
    stated: Stated,
    nodes: Sequence[ClusterNode],
    candidates: Mapping[Workload, NodeSet],
    left_out: Sequence[str],
    purpose: Purpose,
) -> tuple[list[Finding], list[Judgement]]:
    """A live workload's trouble fails only an audit: `site` and `plan` may be what fixes it."""
    matcher = Matcher(nodes, _control_plane(stated, nodes))
    findings, judgements = list(_caveats(matcher.control_plane, nodes)), []
    of_cluster: list[Finding] = []
    of_pods: list[Finding] = []
    for written, among in candidates.items():
        if written.pending:
            of_pods.append(why_pending(Judgement(written, matcher.match(written, among), matcher, ()), written.pending))
            continue
        workload, found = matcher.control_plane.admit(written)
        # A pod that is refused never reaches the scheduler.
        if not any(each.code == codes.REFUSED.name for each in found):
            judgements.append(Judgement(workload, matcher.match(workload, among), matcher, left_out))
            found += judgements[-1].findings()
        if stated.target:
            # A user namespace alone needs the same at the target as today, which is said once.
            said = set() if written.uses else {each.severity for each in found}
            later = needs_at(stated.target, written, matcher, among)
            findings += (each.at(written.place) for each in later if each.severity not in said)
        (of_cluster if written.is_live else findings).extend(each.at(written.place) for each in found)
    live = each_cause_once(of_cluster, of_pods)
    return [*findings, *map(purpose.weigh_from_cluster, live)], judgements


def _live(nodes: Sequence[ClusterNode], cluster: Cluster) -> NodeSet:
    """The nodes of the live cluster, which are all that the scheduler had to choose from."""
    return union(1 << position for position, node in enumerate(nodes) if node.name in cluster.nodes.live)


def _clusters(seen: Sequence[Member]) -> Iterable[tuple[Stated, list[Member]]]:
    """Hosts by the control plane that they name. They are one cluster unless they contradict each other."""
    by_statement: dict[tuple[Version | None, frozenset[object]], list[Member]] = defaultdict(list)
    for member in seen:
        gates = {setting.name: setting.value for setting in member.control_plane.settings}
        by_statement[member.control_plane.version, frozenset(gates.items())].append(member)
    clusters = [(members[0].control_plane, members) for members in by_statement.values()]
    versions = {version for version, __ in by_statement if version}
    gate_sets = {gate_set for __, gate_set in by_statement if gate_set}
    if not clusters or len(versions) > 1 or len(gate_sets) > 1:
        return clusters
    return [(reduce(Stated.over, (stated for stated, __ in clusters)), list(seen))]


def _pools(
    manifests: Manifests, boots: Boots, nodes: Sequence[ClusterNode], stated: Stated, findings: list[Finding]
) -> list[ClusterNode]:
    """A node for each pool, since Karpenter launches one for a pod that suits it."""
    found = manifests.extract(read_pools)
    findings += found.invalid
    version = stated.version or next(reversed(_kubelet_versions(nodes)), None)
    return list(booted.from_pools(found.pools, boots, nodes, version))


def _candidates(
    cluster: Sequence[Member], taken: set[str], stated: Stated, findings: list[Finding]
) -> tuple[list[ClusterNode], dict[Workload, NodeSet]]:
    """A cluster's nodes, and for each of its workloads the nodes that it may use."""
    nodes = [member.node for member in cluster]
    positions: dict[str, int] = {}
    by_workloads: dict[str | None, NodeSet] = defaultdict(int)
    for position, member in enumerate(cluster):
        by_workloads[member.workloads_key] |= 1 << position
    for member in {member.manifests.key: member for member in cluster}.values():
        described = member.manifests.extract(read_cluster)
        for name in sorted(described.nodes.packed.keys() - taken):
            if name not in positions and (found := described.nodes.get(name)):
                positions[name] = len(nodes)
                nodes.append(booted.from_object(found, member.boots))
            by_workloads[member.workloads_key] |= 1 << positions[name]
        for pool in _pools(member.manifests, member.boots, nodes, stated, findings):
            if pool not in nodes:
                nodes.append(pool)
            by_workloads[member.workloads_key] |= 1 << nodes.index(pool)
    candidates: dict[Workload, NodeSet] = defaultdict(int)
    for key, member in {member.workloads_key: member for member in cluster}.items():
        live = by_workloads[key] & _live(nodes, member.manifests.extract(read_cluster))
        for workload in member.manifests.extract(read_workloads).workloads:
            candidates[workload] |= live if workload.pending else by_workloads[key]
    return nodes, candidates


def _kubelet_versions(nodes: Sequence[ClusterNode]) -> list[Version]:
    versions = {node.abilities.kubelet.version for node in nodes if node.abilities.kubelet}
    return sorted(versions, key=lambda version: (version.numbers, version.text))


def _control_plane(stated: Stated, nodes: Sequence[ClusterNode]) -> ControlPlane:
    version = stated.version or next(reversed(_kubelet_versions(booted.implying_control_plane(nodes))), None)
    if version:
        fix = f"Let the login get /metrics, or set {variables.CONTROL_PLANE_GATES.name}."
        return ControlPlane(version, Gates(version.minor, stated.settings, stated.unread), fix)
    unread = "neither the manifests nor a kubelet give the control plane's version"
    return ControlPlane(newest_version(), Gates(newest_version().minor, stated.settings, unread))


def _caveats(control_plane: ControlPlane, nodes: Sequence[ClusterNode]) -> Iterator[Finding]:
    if not control_plane.gates.unread:
        for version in (control_plane.version, *_kubelet_versions(nodes)):
            yield from registry.caveats(version)
        for problem in control_plane.gates.problems():
            # The manifests' own gates are checked with the kubelets'.
            if problem.origin == variables.CONTROL_PLANE_GATES.name:
                yield codes.CONTROL_PLANE_GATE(problem.gate, f"For the control plane, {problem.cause}", problem.fix)


def _row(judgement: Judgement) -> WorkloadFit:
    workload, matcher = judgement.workload, judgement.matcher
    verdicts = [
        HostsVerdict(verdict=each.kind, reason=each.reason, scheduled=each.scheduled, runs=each.runs, hosts=hosts)
        for each, nodes in judgement.verdicts.items()
        if (hosts := matcher.hosts(nodes))
    ]
    requires = list(matcher.control_plane.enforced(workload.uses))
    return WorkloadFit(workload.kind, workload.namespace, workload.name, workload.source, requires, verdicts)


@dataclass
class Cluster:
    workloads_key: str | None = None
    """Equal for manifests with the same workloads; None where none needs anything."""
    control_plane: Stated = field(default_factory=Stated)
    kubelet_settings: tuple[Setting, ...] = ()
    """The gates that a kubelet will get once it is installed."""
    invalid: list[Finding] = field(default_factory=list)
    nodes: NodeList = field(default_factory=NodeList)
    live: Stated | None = None
    """What the API server itself says."""

    def add(self, document: Document) -> None:
        self.kubelet_settings += tuple(installers.kubelet_gates(document))
        if isinstance(document, StateDocument):
            self.live = read_stated(document)
        if self.workloads_key and (stated := read_stated(document)):
            self.control_plane = stated.over(self.control_plane)


def read_cluster(documents: list[Document]) -> Cluster:
    demands, nodes = read_workloads(documents), read_nodes(documents)
    key = fingerprint(demands.workloads) if demands.workloads else None
    cluster = Cluster(key, invalid=[*demands.invalid, *nodes.invalid], nodes=nodes)
    for document in documents:
        try:
            cluster.add(document)
        except CheckError as error:
            cluster.invalid += error.findings
    return cluster
