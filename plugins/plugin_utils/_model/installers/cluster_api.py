"""Cluster API's Cluster and ClusterClass. The machines that they make are kubeadm's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ....module_utils._facts.kubelet.installers import Layout
from ..._core.codes import MANIFEST_INVALID, MANIFEST_UNCHECKED
from ..._core.convert import nearest
from ..._core.parsing import ParseError
from ..._core.text import grouped
from ..._core.yaml_reader import parse_yaml
from ..._sources.documents import Document, group_and_kind, name_of, namespace_of, source
from ..._sources.fragments import as_object
from ..._sources.part import Part
from ..._sources.references import Named, by_kind_and_name
from ..._sources.templates import MARK, without_actions
from ..._sources.wrappers.layers import word
from ..description import Description, Topic, why_unknown
from ..kubelet.planned import Others, Planned, place, version_in
from . import kubeadm
from .model import Installer

CLUSTER, CLASS = (("cluster.x-k8s.io", kind) for kind in ("Cluster", "ClusterClass"))
_CLOUDS = [
    ("infrastructure.cluster.x-k8s.io", f"{name}Cluster")
    for name in ("AWS", "Azure", "Hetzner", "Metal3", "OpenStack", "Proxmox", "VSphere")
]
# Where their specs have the nodes' network.
_NETWORKS = ("network.vpc.cidrBlock", "hcloudNetwork.subnetCidrBlock", "nodeCidr", "controlPlaneEndpoint.host")
# Azure's virtual network is only an address space, which is meant to hold the pod range too.
_SUBNETS = {"managedSubnets": "cidr", "networkSpec.subnets": "cidrBlocks"}
_MATTERS = re.compile("feature-gates|kubeletExtraArgs|networking|skipPhases|node-cidr")
_SPEC_OF_KIND = {kind: path for (_group, kind), path in kubeadm.CLUSTER_API.items()}


def _index(others: Others) -> dict[tuple[str, str], Named]:
    return by_kind_and_name(others.of_kinds(CLASS, *kubeadm.CLUSTER_API, *_CLOUDS))


def _referred(referrer: Part, kind: str, name: Part, others: Others) -> Part | None:
    named = others.once(_index).get((kind, str(name.value)))
    found = named.resolve(referrer.value, name, map(namespace_of, named.documents)).found if named else ()
    return Part.of(found[0]) if len(found) == 1 else None


def _class_name(cluster: Part) -> Part:
    return cluster.peek("spec.topology.classRef.name") or cluster.peek("spec.topology.class")


def _patches(cluster_class: Part, cluster: Part | None) -> Iterator[tuple[Part, bool]]:
    """What each patch sets of kubeadm's configuration, and whether it surely applies."""
    variables = {
        word(each, "name"): each.peek("schema.openAPIV3Schema.default")
        for each in cluster_class.peek("spec.variables").only_mappings()
    }
    for each in cluster.peek("spec.topology.variables").only_mappings() if cluster else ():
        variables[word(each, "name")] = each.peek("value")
    for patch in cluster_class.peek("spec.patches").only_mappings():
        switch = _variable(word(patch, "enabledIf").strip("{} -").removeprefix("."), variables)
        if switch.value is False:
            continue
        for definition in patch.peek("definitions").only_mappings():
            path = _SPEC_OF_KIND.get(word(definition, "selector.kind"))
            for operation in definition.peek("jsonPatches").only_mappings() if path else ():
                value = _value_of(operation, variables)
                is_whole_section = value.value == MARK and not word(operation, "path").endswith("/value")
                if path and (changed := as_object(operation, value)):
                    is_on = switch.value is True or not patch.peek("enabledIf")
                    yield changed.peek(path), is_on and not is_whole_section


def _variable(name: str, variables: dict[str, Part]) -> Part:
    first, __, rest = name.partition(".")
    found = variables.get(first, Part(None, ""))
    return found.peek(rest) if rest else found


def _value_of(operation: Part, variables: dict[str, Part]) -> Part:
    if template := operation.peek("valueFrom.template"):
        with suppress(ParseError, ValueError):
            (value,) = parse_yaml(without_actions(template.only(str)), [])
            return replace(template, value=MARK if value == {MARK: MARK} else value)
        return replace(template, value=MARK)
    if named := operation.peek("valueFrom.variable"):
        return _variable(str(named.value), variables) or replace(named, value=MARK)
    return operation.peek("value")


def read_cluster(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    if cluster_class := _referred(root, CLASS[1], _class_name(root), others):
        for spec, applies in _patches(cluster_class, root):
            if applies:
                yield from kubeadm.read_spec(spec, place(cluster_class), version_in(root["spec.topology.version"]))


def read_class(document: Document, others: Others) -> Iterator[Planned]:
    """A class that a Cluster uses is read with that Cluster's variables and version."""
    root = Part.of(document)
    if name_of(document) not in others.once(_by_class):
        for spec, applies in _patches(root, None):
            yield from kubeadm.read_spec(spec, place(root), None) if applies else ()


def _by_class(others: Others) -> dict[str, list[Part]]:
    return grouped(map(Part.of, others.of_kinds(CLUSTER)), lambda cluster: str(_class_name(cluster).value))


def describe(others: Others) -> Iterator[Description]:
    for root in map(Part.of, others.of_kinds(CLUSTER)):
        network = Description("Cluster API", root.origin)
        specs = list(_specs_of_control_plane(root, network, others))
        for spec in specs:
            kubeadm.describe_phase(spec.peek("initConfiguration"), network)
            kubeadm.describe_phase(spec.peek("joinConfiguration"), network)
        network.ranges(Topic.PODS, root.peek("spec.clusterNetwork.pods.cidrBlocks"))
        network.ranges(Topic.SERVICES, root.peek("spec.clusterNetwork.services.cidrBlocks"))
        network.word(Topic.DOMAIN, root.peek("spec.clusterNetwork.serviceDomain"))
        network.nodes(root.peek("spec.controlPlaneEndpoint.host"))
        reference = root.peek("spec.infrastructureRef")
        if cloud := _referred(root, word(reference, "kind"), reference.peek("name"), others):
            _describe_cloud(cloud.peek("spec"), network)
        # What kubeadm's own configuration says comes before the Cluster's ranges, and a patch before both.
        for network.rank, spec in enumerate(specs, 1):
            network.limits_services = True
            kubeadm.describe_cluster(spec.peek("clusterConfiguration"), network)
        yield network
    for root in map(Part.of, others.of_kinds(CLASS)):
        network, users = Description("Cluster API", root.origin), others.once(_by_class).get(name_of(root.value))
        for spec, applies in _patches(root, users[0] if users else None):
            if not applies and _MATTERS.search(str(spec.value)):
                cause = "is patched under a condition or from a template, so that patch was not checked"
                network.findings.append(
                    replace(root.below("spec.patches"), place=spec.place).finding(MANIFEST_UNCHECKED, cause)
                )
        yield network
    for document in others.of_kinds(*kubeadm.CLUSTER_API):
        if not document["kind"].startswith("KubeadmControlPlane"):
            network = Description("kubeadm", source(document))
            spec = Part.of(document).peek(kubeadm.CLUSTER_API[group_and_kind(document)])
            kubeadm.describe_phase(spec.peek("joinConfiguration"), network)
            yield network


def _describe_cloud(spec: Part, network: Description) -> None:
    for path in _NETWORKS:
        network.nodes(spec.peek(path))
    for path, key in _SUBNETS.items():
        for subnet in spec.peek(path).only_mappings():
            network.nodes(subnet.peek(key))


def _specs_of_control_plane(cluster: Part, network: Description, others: Others) -> Iterator[Part]:
    name = _class_name(cluster)
    owner, reference = cluster, cluster.peek("spec.controlPlaneRef")
    if cluster_class := _referred(cluster, CLASS[1], name, others):
        owner = cluster_class
        reference = owner.peek("spec.controlPlane.templateRef") or owner.peek("spec.controlPlane.ref")
        _check_workers(cluster, cluster_class, network)
    elif name:
        cause = f"names the ClusterClass {name.value}, which is not among the manifests, so it was not checked"
        network.findings += why_unknown(name) or [name.finding(MANIFEST_UNCHECKED, cause)]
    kind = word(reference, "kind")
    if kind in _SPEC_OF_KIND and (control_plane := _referred(owner, kind, reference.peek("name"), others)):
        yield control_plane.peek(_SPEC_OF_KIND[kind])
        yield from (spec for spec, applies in _patches(owner, cluster) if applies)


def _check_workers(cluster: Part, cluster_class: Part, network: Description) -> None:
    for key in ("machineDeployments", "machinePools"):
        known = [word(each, "class") for each in cluster_class.peek(f"spec.workers.{key}").only_mappings()]
        for name in (each.peek("class") for each in cluster.peek(f"spec.topology.workers.{key}").only_mappings()):
            if name.value not in known and not why_unknown(name):
                meant = nearest(str(name.value), known)
                fix = (
                    f"Did you mean {meant}?" if meant else f"Add that class to spec.workers.{key} of the ClusterClass."
                )
                cause = f"is {name.value}, and the {cluster_class.owner} has no such class of workers"
                network.findings.append(name.finding(MANIFEST_INVALID, cause, fix))


INSTALLER = Installer(
    Layout("cluster-api"), title="Cluster API", readers={CLUSTER: read_cluster, CLASS: read_class}, describe=describe
)
