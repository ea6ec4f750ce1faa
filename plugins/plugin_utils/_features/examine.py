"""Examine one node's kubelet, runtime and kernel, over SSH or from its live Node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from ...module_utils._facts.survey import Parts
from .._core.findings import Finding
from .._core.versions import dotted
from .._model.codes import CONFIG_INVALID
from .._model.kubelet.gates import Gates
from .._model.kubelet.tables import gates_of, is_provisional
from .._run.facts import Boot, Boots
from .._run.host import Host, absent_root, survey
from .._run.outcome import Outcome, Rollout
from .._run.own_node import own_node
from . import booted, codes, registry, variables
from .abilities import RUNNING_KUBELET, Abilities, ClusterNode
from .control_plane import USER_NAMESPACES_GATE
from .examination import Examination
from .facts import Asked, KubeletFacts, Member, NodeFacts, NodeUpgrade, RuntimeFacts
from .feature import FRAMEWORK_GATE
from .fleet import Cluster, contradicted, member_of, read_cluster
from .startup import Startup, doubts_of_defaults, restart_findings, stale_features

WANTED = Parts(kubelet=True)
# No change of ours causes these, so they fail their node and stop no later batch.
_PREEXISTING = {code.name for code in (codes.FLAG_INVALID, codes.MACHINE_UNFIT, codes.BLOCKS_UPGRADE, CONFIG_INVALID)}
# These need the kubelet's version.
_STARTUP_CODES = (
    codes.GATE_FATAL,
    codes.FLAG_INVALID,
    CONFIG_INVALID,
    codes.MACHINE_UNFIT,
    codes.ID_RANGE_INVALID,
    codes.RUNTIME_OLD,
    codes.RESTART_NEEDED,
)
_UPGRADE_CODES = (codes.BLOCKS_UPGRADE, codes.GATE_BLOCKS_UPGRADE, codes.UPGRADE_SKEW)


def examine(host: Host) -> Outcome:
    host.inputs.check(variables.VARIABLES)
    cluster = host.manifests().extract(read_cluster)
    own = own_node(host)
    name, found = own.name, cluster.nodes.get(own.name)
    if found and found.is_live and host.log.has_changes:
        # The cluster was read before this run changed the node, and perhaps restarted its kubelet.
        found = replace(found, declared=None, kubelet=None)
    if host.is_bottlerocket:
        # Its gates are built in, whatever the manifests ask of other kubelets.
        node, about_root = Examination(None, host.inputs, found, ()), []
    else:
        seen = survey(host, WANTED)
        node = Examination(seen.kubelet, host.inputs, found, cluster.kubelet_settings, seen.is_running)
        about_root = absent_root(host, seen, is_audit=host.purpose.audits)
    since_start = stale_features(node)
    listed = found.declared if found else None
    startup = Startup(node)
    fatal = startup.fatal_gaps()
    uncertain = tuple((doubts_of_defaults(node) | since_start).items())
    abilities = Abilities(node.now.kubelet, node.runtime, node.kernel, listed, uncertain, fatal)
    member = ClusterNode(host.name, name, abilities, found.labels if found else None, found.taints if found else ())
    boots = host.read_boots(host) if host.is_bottlerocket or cluster.workloads_key else Boots()
    if host.is_bottlerocket:
        member = booted.booted(_like_its_nodes(member, boots.own, cluster), boots.own)
    startup_findings = list(startup.findings())
    return Outcome(
        findings=[
            *about_root,
            *own.findings,
            *node.findings(),
            *startup_findings,
            *restart_findings(node, since_start),
        ],
        rollout=Rollout([finding for finding in startup_findings if finding.code in _PREEXISTING]),
        fleet_findings=[*cluster.invalid, *contradicted(host, cluster), *_caveats(node)],
        facts=_facts(node, member_of(host, cluster, member, boots), startup),
        skipped_codes=(
            *(() if startup.version else _STARTUP_CODES),
            *(() if startup.version and startup.target else _UPGRADE_CODES),
        ),
    )


def _like_its_nodes(member: ClusterNode, boot: Boot | None, cluster: Cluster) -> ClusterNode:
    """A host may stand for a whole class of nodes. It is then like one that has booted from that class."""
    if member.abilities.kubelet or not (boot and boot.origin_labels):
        return member
    for each in cluster.nodes:
        is_variant = each.kubelet_version and boot.kubernetes in (None, dotted(each.kubelet_version.minor))
        if is_variant and dict(boot.origin_labels).items() <= each.labels.items():
            found = ClusterNode.from_object(each).abilities
            kernel = replace(member.abilities.kernel, version=member.abilities.kernel.version or found.kernel.version)
            return replace(member, abilities=replace(found, kernel=kernel))
    return member


def _caveats(node: Examination) -> list[Finding]:
    """Findings about our data for the node's versions. Provisional data matters only if gates are set."""
    caveats = registry.caveats if node.next.settings else registry.unknown
    versions = (node.next.kubelet and node.next.kubelet.version, node.inputs[variables.TARGET_VERSION])
    return [finding for version in versions if version for finding in caveats(version)]


def effective_gates(gates: Gates) -> dict[str, bool | None]:
    names = sorted({*registry.BY_NAME, FRAMEWORK_GATE, USER_NAMESPACES_GATE})
    return {name: gates.enabled(name) for name in names if name in gates_of(gates.minor)}


def _facts(node: Examination, member: Member, startup: Startup) -> KubeletFacts:
    abilities = member.node.abilities
    kubelet, runtime = abilities.kubelet, abilities.runtime
    states = {name: abilities.declares(feature) for name, feature in registry.BY_NAME.items()}
    declared = [name for name, state in states.items() if state] if abilities.listed is None else list(abilities.listed)
    is_known = kubelet or abilities.listed is not None
    answer, features = node.runtime_answer, None if runtime.features is None else sorted(runtime.features)
    reported = {key: getattr(answer, key, None) for key in ("socket", "name", "version", "handlers")}
    return KubeletFacts(
        kubelet_version=str(kubelet.version) if kubelet else None,
        provisional=bool(kubelet and is_provisional(kubelet.version.minor)),
        running=node.started is not None,
        installer=node.launch.installer if node.launch else None,
        feature_gates={each.name: each.value for each in node.now.settings},
        gate_sources={each.name: each.origin for each in node.now.settings},
        effective_gates=effective_gates(kubelet.gates) if kubelet else {},
        declared=declared if is_known else None,
        undetermined=[name for name, state in states.items() if state is None] if is_known else None,
        runtime=RuntimeFacts(**reported, features=features),
        kernel=abilities.kernel,
        member=member,
        upgrade=startup.summary(),
    )


def examine_nodes(host: Host, names: Mapping[str, str]) -> dict[str, Outcome]:
    host.inputs.check(variables.VARIABLES)
    cluster, boots = host.manifests().extract(read_cluster), host.read_boots(host)
    of_fleet, upgrade = [*cluster.invalid, *contradicted(host, cluster)], NodeUpgrade(Asked.of(host.inputs))
    gates_of, outcomes = cache(effective_gates), {}
    for found in filter(None, map(cluster.nodes.get, names)):
        node = replace(booted.from_object(found, boots), host=names[found.name])
        kubelet, set_gates = node.abilities.kubelet, dict(found.kubelet.set_gates if found.kubelet else ())
        runtime, __, release = found.runtime_name.partition(" ")
        handlers = {name: ["user_namespaces"] if has else [] for name, has in found.handlers}
        facts = NodeFacts(
            kubelet_version=str(kubelet.version) if kubelet else None,
            provisional=bool(kubelet and is_provisional(kubelet.version.minor)),
            running=bool(found.is_ready),
            installer=None,
            feature_gates={**set_gates},
            gate_sources=dict.fromkeys(set_gates, RUNNING_KUBELET),
            effective_gates=gates_of(kubelet.gates) if kubelet else {},
            declared=list(found.declared or ()),
            undetermined=[],
            runtime=RuntimeFacts(None, runtime or None, release or None, handlers, None),
            kernel=node.abilities.kernel,
            member=member_of(host, cluster, node, boots),
            upgrade=upgrade,
            was_asked=found.kubelet is not None,
        )
        outcomes[names[found.name]] = Outcome(fleet_findings=of_fleet, facts=facts)
    return outcomes
