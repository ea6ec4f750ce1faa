"""Whether a network policy may be what keeps canaries apart."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..._cluster.placement import Requirement
from ..._live.failures import KubectlError
from ..._live.kubectl import Kubectl
from ..._steps.fleet import some
from .manifest import PORT

_OF_PROVIDERS = (
    "cilium.io/v2/namespaces/{}/ciliumnetworkpolicies",
    "cilium.io/v2/ciliumclusterwidenetworkpolicies",
    "crd.projectcalico.org/v1/namespaces/{}/networkpolicies",
    "crd.projectcalico.org/v1/globalnetworkpolicies",
    "policy.networking.k8s.io/v1alpha1/adminnetworkpolicies",
    "policy.networking.k8s.io/v1alpha1/baselineadminnetworkpolicies",
)
"""We do not read their rules, so one is suspected only when no canary reaches any other."""


def suspect(kubectl: Kubectl, namespace: str, labels: Mapping[str, str], any_reached: bool) -> str | None:
    """As a clause, the policy that may stop the canaries' traffic."""
    try:
        policies = list(kubectl.items(f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"))
    except KubectlError as error:
        return None if any_reached else f"the NetworkPolicies of {namespace} could not be read ({error.cause})"
    if names := isolating(policies, namespace, labels):
        return f"the NetworkPolicy {some(names)} in {namespace} does not allow it"
    for path in () if any_reached else _OF_PROVIDERS:
        with suppress(KubectlError):
            for policy in kubectl.items(f"/apis/{path.format(namespace)}", limit="1"):
                return f"the {policy['kind']} {policy['metadata']['name']} may forbid it"
    return None


def isolating(policies: list[dict[str, Any]], namespace: str, labels: Mapping[str, str]) -> list[str]:
    """The policies that select canaries in a direction in which none is sure to allow their traffic."""
    names: list[str] = []
    for direction, side in (("Ingress", "from"), ("Egress", "to")):
        specs = {
            policy["metadata"]["name"]: spec
            for policy in policies
            if direction in (spec := policy["spec"])["policyTypes"] and _selects(spec.get("podSelector"), labels)
        }
        rules = (rule for spec in specs.values() for rule in spec.get(direction.lower()) or ())
        if not any(_has_port(rule) and _has_peer(rule.get(side), namespace, labels) for rule in rules):
            names += specs
    return sorted(set(names))


def _selects(selector: Mapping[str, Any] | None, labels: Mapping[str, str]) -> bool:
    selector = selector or {}
    terms = [Requirement(key, "In", (value,)) for key, value in selector.get("matchLabels", {}).items()]
    terms += [
        Requirement(each["key"], each["operator"], tuple(each.get("values", ())))
        for each in selector.get("matchExpressions", ())
    ]
    return all(term.is_met("", labels) for term in terms)


def _has_peer(peers: list[dict[str, Any]] | None, namespace: str, labels: Mapping[str, str]) -> bool:
    """Providers differ on whether an ipBlock covers pods."""
    return not peers or any(
        "ipBlock" not in peer
        and _selects(peer.get("podSelector"), labels)
        and _selects(peer.get("namespaceSelector"), {"kubernetes.io/metadata.name": namespace})
        for peer in peers
    )


def _has_port(rule: Mapping[str, Any]) -> bool:
    return not rule.get("ports") or any(
        each.get("protocol", "TCP") == "TCP"
        and isinstance(first := each.get("port", PORT), int)
        and first <= PORT <= each.get("endPort", first)
        for each in rule["ports"]
    )
