"""Hand each document to the reader of its kind."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..._manifests.documents import Document, name_of, source
from ..._manifests.kops import KopsSpec, is_kops_cluster, refuse_misspelt_header
from ..._manifests.part import Part
from .. import conflist
from ..providers import BY_CONFIGMAP, PROVIDERS
from . import conflists, daemonsets, helm_values, kops
from .model import Choice, Claim, Need, switch

_MULTUS_EXAMPLE = "multus-cni-config"


def read(documents: Iterable[Document]) -> list[Claim]:
    documents = list(documents)
    claims = [claim for document in documents for claim in _claims(document)]
    return list(dict.fromkeys([*claims, *_multus_example(documents, claims)]))


def _claims(document: Document) -> Iterable[Claim]:
    kind = document.get("kind")
    refuse_misspelt_header(document)
    if is_kops_cluster(document):
        return kops.read(KopsSpec(document), source(document))
    if kind == "ConfigMap":
        return _configmap(document)
    if provider := daemonsets.provider_of(document):
        return daemonsets.read(document, provider)
    if kind == "NetworkAttachmentDefinition":
        # An additional network says nothing about the cluster's own provider.
        text = Part.of(document)["spec.config"].get(str) or ""
        return (claim for claim in conflists.embedded(document, "spec.config", text) if isinstance(claim, Need))
    if conflist.is_network(document):
        return conflists.read(document, document, source(document))
    return () if kind else helm_values.read(document)


def _configmap(document: Document) -> Iterator[Claim]:
    name, root = name_of(document), Part.of(document)
    data = root["data"].only(dict)
    provider, reason = BY_CONFIGMAP.get(name), f"{source(document)} has the ConfigMap {name}"
    mode = None
    if provider == "cilium" or "cni-chaining-mode" in data:
        is_exclusive = bool(switch(data.get("cni-exclusive")))
        chaining = root["data.cni-chaining-mode"], root["data.cni-chaining-target"]
        yield helm_values.cilium_setting(*chaining, is_exclusive=is_exclusive)
    elif provider == "antrea":
        setting = re.search(r"(?m)^trafficEncapMode: *[\"']?(\w+)", str(data.get("antrea-agent.conf")))
        mode = helm_values.antrea_mode(setting and setting[1])
        yield Choice(provider, reason, mode)
    elif provider == "linkerd":
        bin_dir, conf_dir = (root[f"data.dest_cni_{key}_dir"].get(str) for key in ("bin", "net"))
        yield Choice(provider, reason, bin_dir=bin_dir, conf_dir=conf_dir)
    elif provider:
        yield Choice(provider, reason)
    # Chained, Antrea adds itself to another provider's network, and leaves its own unused.
    if name != _MULTUS_EXAMPLE and not mode:
        yield from _networks_in(document, is_providers=provider is not None)


def _networks_in(document: Document, is_providers: bool) -> Iterator[Claim]:
    for key, text in Part.of(document)["data"].only(dict).items():
        if not (isinstance(text, str) and text.lstrip("\ufeff \n").startswith("{")):
            continue
        if '"cniVersion"' in text or (is_providers and '"type"' in text and "cni" in str(key)):
            yield from conflists.embedded(document, f"data.{key}", text)


def _multus_example(documents: list[Document], others: list[Claim]) -> Iterator[Claim]:
    """Multus's stock ConfigMap holds a network with Flannel, which counts only if its DaemonSet is told to read it."""
    runners = [document for document in documents if daemonsets.provider_of(document) == "multus"]
    is_read = any(map(daemonsets.reads_multus_example, runners))
    has_provider = any(isinstance(claim, Choice) and not PROVIDERS[claim.provider].secondary for claim in others)
    for document in documents if is_read or not (runners or has_provider) else ():
        if document.get("kind") == "ConfigMap" and name_of(document) == _MULTUS_EXAMPLE:
            found = _networks_in(document, is_providers=True)
            yield from (claim for claim in found if is_read or isinstance(claim, Need))
