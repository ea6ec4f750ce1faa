"""Whether a network policy may be what keeps canaries apart."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from .._core.text import some
from .._model.cluster.placement import Requirement
from .._model.providers import POLICY_LABEL_PREFIXES, PROVIDERS
from .._sources import codes as live_codes
from .._sources.kubectl import Kubectl, KubectlError, foreign_answer
from .manifest import PORT

_AT_ONCE = 8
_STANDARD = "/apis/networking.k8s.io/v1/namespaces/{}/networkpolicies"
# Staged policies are not enforced, and Multus's are for other networks. Antrea's control plane repeats the real ones.
_ENFORCED_POLICY = re.compile(r"(?!controlplane\.)[^/]+/(?!staged|multi-)[\w-]*networkpolicies")
_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_NO_POD_LABELS = ("io.kubernetes.", *POLICY_LABEL_PREFIXES)


class Suspicion(NamedTuple):
    clause: str
    is_unread: bool = False
    """No such policy was seen, but some could not be read."""


def suspect(kubectl: Kubectl, namespace: str, labels: Mapping[str, str], any_reached: bool) -> Suspicion | None:
    """The policy that may stop the canaries' traffic.

    We do not read the rules of other kinds than NetworkPolicy, so those are suspected only if nothing gets through.
    """
    unread: list[str] = []
    try:
        if names := isolating(list(kubectl.items(_STANDARD.format(namespace))), namespace, labels):
            return Suspicion(f"the NetworkPolicy {some(names)} in {namespace} does not allow it")
    except KubectlError as error:
        unread.append(f"the NetworkPolicies of {namespace} could not be read ({error.cause})")
    return None if any_reached else _of_another_kind(kubectl, namespace, labels, unread)


def may_confine(kubectl: Kubectl, namespace: str, labels: Mapping[str, str]) -> bool:
    """Whether any policy may select the canaries, and so keep them from Services, DNS and the outside."""
    try:
        if any(
            _selects(each["spec"].get("podSelector"), labels) for each in kubectl.items(_STANDARD.format(namespace))
        ):
            return True
    except KubectlError:
        return True
    return bool(_of_another_kind(kubectl, namespace, labels, []))


def _of_another_kind(
    kubectl: Kubectl, namespace: str, labels: Mapping[str, str], unread: list[str]
) -> Suspicion | None:
    for name, path in _policy_kinds(kubectl, namespace, unread).items():
        try:
            for policy in kubectl.items(path):
                if any(_may_select(spec, namespace, labels) for spec in _specs(policy)):
                    return Suspicion(f"the {policy['kind']} {policy['metadata']['name']} may forbid it")
        except KubectlError as error:
            if not _is_absent(error):
                unread.append(f"the {name} could not be read ({error.cause})")
    return Suspicion(unread[0], is_unread=True) if unread else None


def _is_absent(error: KubectlError) -> bool:
    """An extension API server is down whenever the pod network is. Calico's keeps its policies in CRDs too."""
    return error.code is live_codes.KIND_MISSING or error.reason == "ServiceUnavailable"


def _policy_kinds(kubectl: Kubectl, namespace: str, unread: list[str]) -> dict[str, str]:
    """By API discovery, the path of each other kind of network policy. Adds to `unread` what it could not ask."""

    def discover(path: str, key: str) -> list[dict[str, Any]]:
        try:
            if key not in (reply := kubectl.get(path)):
                raise foreign_answer()
            return list(reply[key] or ())
        except KubectlError as error:
            if path == "/apis" or not _is_absent(error):
                unread.append(f"the kinds of policy in {path} could not be read ({error.cause})")
            return []

    # The versions of one group may serve different kinds.
    apis = [f"/apis/{each['groupVersion']}" for group in discover("/apis", "groups") for each in group["versions"]]
    kinds: dict[str, str] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for api, resources in zip(apis, pool.map(partial(discover, key="resources"), apis), strict=True):
            for each in resources:
                group, scope = api.split("/")[2], f"/namespaces/{namespace}" if each.get("namespaced") else ""
                path = f"{api}{scope}/{each['name']}"
                if _ENFORCED_POLICY.fullmatch(f"{group}/{each['name']}") and path != _STANDARD.format(namespace):
                    kinds.setdefault(f"{each['name']}.{group}", path)
    return kinds


def _specs(policy: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A policy of Cilium's may have several specs."""
    return list(filter(None, [policy.get("spec"), *(policy.get("specs") or ())])) or [{}]


def _may_select(spec: Mapping[str, Any], namespace: str, labels: Mapping[str, str]) -> bool:
    """False only where a selector that we understand leaves the canaries out."""
    subject = spec.get("subject") or {}
    targets = spec.get("appliedTo") or [
        subject.get("pods")
        or {"namespaceSelector": subject.get("namespaces"), "podSelector": spec.get("endpointSelector")}
    ]
    in_own_syntax = [Requirement(*term) for each in PROVIDERS.values() for term in each.policy_terms(spec)]
    for target in targets:
        terms = [*_terms(target.get("podSelector")), *in_own_syntax]
        of_pod = [each for each in terms if ":" not in each.key and not each.key.startswith(_NO_POD_LABELS)]
        # Of the namespace's labels we know only its name.
        of_namespace = [each for each in _terms(target.get("namespaceSelector")) if each.key == _NAMESPACE_NAME]
        if all(each.is_met("", {**labels, _NAMESPACE_NAME: namespace}) for each in (*of_pod, *of_namespace)):
            return True
    return False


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


def _terms(selector: Mapping[str, Any] | None) -> Iterator[Requirement]:
    for key, value in ((selector or {}).get("matchLabels") or {}).items():
        yield Requirement(key, "In", (value,))
    yield from map(Requirement.read, (selector or {}).get("matchExpressions") or ())


def _selects(selector: Mapping[str, Any] | None, labels: Mapping[str, str]) -> bool:
    return all(term.is_met("", labels) for term in _terms(selector))


def _has_peer(peers: list[dict[str, Any]] | None, namespace: str, labels: Mapping[str, str]) -> bool:
    """Providers differ on whether an ipBlock covers pods."""
    return not peers or any(
        "ipBlock" not in peer
        and _selects(peer.get("podSelector"), labels)
        and _selects(peer.get("namespaceSelector"), {_NAMESPACE_NAME: namespace})
        for peer in peers
    )


def _has_port(rule: Mapping[str, Any]) -> bool:
    return not rule.get("ports") or any(
        each.get("protocol", "TCP") == "TCP"
        and isinstance(first := each.get("port", PORT), int)
        and first <= PORT <= each.get("endPort", first)
        for each in rule["ports"]
    )
