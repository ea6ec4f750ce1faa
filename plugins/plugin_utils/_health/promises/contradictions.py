"""Manifests that contradict each other, on whichever node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.findings import Finding
from ..._network.claims.model import Choice, Claim, Need
from ..._network.offers import Offers, PodNetwork
from ..._network.pod_link import lies_in
from ..._network.providers import PROVIDERS
from .. import codes
from .demands import NETWORKS, Demand, Demands

CILIUM_FIX = "Set kubeProxyReplacement to true or cni.chainingMode to portmap in Cilium's values, and restart its pods."


def check(claims: Sequence[Claim], offers: Offers, demands: Demands, runtime: str | None = None) -> Iterator[Finding]:
    """CRI-O serves hostPorts by itself."""
    refusal = None if runtime == "cri-o" else _no_host_ports(claims, offers)
    for demand in demands.workloads:
        if demand.host_ports and refusal:
            yield codes.HOST_PORT_UNSERVED(demand.subject, f"{has_host_port(demand)}, but {refusal[0]}", refusal[1])
        yield from _bad_annotations(demand)
        yield from _undefined_networks(demand, demands)
    for own in offers.provider if offers.cluster else ():
        yield from _pod_networks(own, offers.cluster)


def has_host_port(demand: Demand) -> str:
    return f"{demand.title} has the hostPort {', '.join(demand.host_ports)}"


def _no_host_ports(claims: Sequence[Claim], offers: Offers) -> tuple[str, str | None] | None:
    """Why the cluster's network serves none, and the fix."""
    choices = [each for each in claims if isinstance(each, Choice) and not PROVIDERS[each.provider].secondary]
    if offers.no_host_ports:
        return f"{offers.no_host_ports} is Disabled, which leaves portmap out", "Set it to Enabled."
    if any(choice.chaining_mode for choice in choices) or len({choice.provider for choice in choices}) != 1:
        return None
    if any(isinstance(claim, Need) and claim.plugin == "portmap" for claim in claims):
        return None
    if choices[0].provider == "cilium":
        cause = f"Cilium neither replaces kube-proxy nor chains portmap ({choices[0].reason})"
        return (cause, CILIUM_FIX) if offers.cilium_host_ports is False else None
    listed = next((choice for choice in choices if choice.from_conflist), None)
    is_by_portmap = listed and listed.provider in ("calico", "flannel", "antrea", "weave")
    return (f"the network has no portmap ({listed.reason})", None) if listed and is_by_portmap else None


def _bad_annotations(demand: Demand) -> Iterator[Finding]:
    for key, text in demand.bad_annotations:
        if key == NETWORKS:
            message = f"{demand.title} has a {key} that is no JSON list of networks with names"
            yield codes.ANNOTATION_INVALID(demand.subject, message, severity="warning")
        else:
            message = f"{demand.title} sets {key} to {text!r}, so the runtime refuses its pods"
            yield codes.ANNOTATION_INVALID(demand.subject, message, "Write bits a second, from 1k to 1P, as in 10M.")


def _undefined_networks(demand: Demand, demands: Demands) -> Iterator[Finding]:
    for namespace, name in demand.networks:
        alike = [theirs for theirs, known in demands.attachments if known == name]
        if not any(not (namespace and theirs) or namespace == theirs for theirs in alike):
            message = f"{demand.title} asks Multus for the network {'/'.join(filter(None, (namespace, name)))}, which"
            message += " is not among the manifests. Unless the cluster has it, the pod never starts"
            fix = f"It is in the namespace {min(alike)}: write {min(alike)}/{name}." if alike else None
            yield codes.ATTACHMENT_MISSING(demand.subject, message, fix)


def _pod_networks(own: PodNetwork, clusters: Sequence[PodNetwork]) -> Iterator[Finding]:
    """The manifests may be of several clusters, so agreeing with one is enough."""
    for subnet in own.subnets:
        theirs = [(each, cluster) for cluster in clusters for each in cluster.subnets if each.version == subnet.version]
        agree = (lies_in(subnet, each) if own.is_a_pool else lies_in(each, subnet) for each, _cluster in theirs)
        if theirs and not any(agree):
            is_apart = not any(each.overlaps(subnet) for each, _cluster in theirs)
            wanted, cluster = theirs[0]
            message = f"{own.place} is {subnet}, but the cluster gives its nodes {wanted} ({cluster.place})"
            fix = f"Set it to {wanted}, and restart the provider's pods."
            yield codes.POD_NETWORK_MISMATCH(str(subnet), message, fix, "error" if is_apart else "warning")
