"""Karpenter's EC2NodeClass, and what Karpenter does to the user data in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ..._core import data_files
from ..._manifests.documents import Document, group_and_kind, name_of, source
from ..._manifests.part import Part
from .. import codes
from ..settings.keys import SettingFault, Table, table_at
from ..settings.model import rule_at
from ..userdata import layers
from ..userdata.layers import Layer
from .candidate import Candidate, settings_in
from .kubeadm import nested


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for document in documents:
        if group_and_kind(document) != ("karpenter.k8s.aws", "EC2NodeClass"):
            continue
        spec = settings_in(document)["spec"]
        alias = next((term["alias"].word() for term in spec["amiSelectorTerms"].items() if term["alias"]), "")
        family = (spec["amiFamily"].word() or alias.partition("@")[0]).lower()
        # With the Custom family, Karpenter passes the text on untouched.
        is_custom = family == "custom" and re.search(r"^\s*\[+settings\b", spec["userData"].text(), re.MULTILINE)
        if family == "bottlerocket" or is_custom:
            version = re.fullmatch(r"bottlerocket@v?([0-9]{1,9}(?:\.[0-9]{1,9}){2})", alias)
            yield Candidate(
                "EC2NodeClass",
                name_of(document),
                source(document),
                partial(_read, spec, name_of(document), not is_custom),
                platform="aws",
                version=version[1] if version else None,
                reviews=() if is_custom else (_losses,),
            )


def _read(spec: Part, name: str, merges: bool, _phase: str) -> list[Layer]:
    text = spec["userData"].text()
    origin = f"{spec.origin} (spec.userData of {name})"
    # Karpenter adds the settings table itself, so here comments alone are no fault.
    is_blank = not re.search(r"^\s*[^#\s]", text, re.MULTILINE)
    user_data = Layer(origin) if is_blank else layers.from_toml(text, origin, verbatim=True)
    kubelet = _kubelet(spec["kubelet"]) if merges else {}
    given = table_at(user_data.settings, "kubernetes")
    for key in sorted(kubelet.keys() & given.keys()):
        del given[key]
        cause = "is replaced by the value in spec.kubelet"
        problem = SettingFault(codes.TOOL_CONFLICT, ("kubernetes", key), cause, "Keep one of the two.")
        user_data.findings.append(problem.finding(origin))
    return [user_data, Layer(f"{spec.origin} (spec.kubelet of {name})", nested("kubernetes", kubelet))]


def _kubelet(given: Part) -> Table:
    text_only = data_files.load(__file__, "karpenter.yml")["text_only"]
    settings = nested("cluster-dns-ip", next(iter(given["clusterDNS"].words()), None))
    for name, key in data_files.load(__file__, "kubelet.yml")["fields"].items():
        settings |= nested(key, given[name].word() if key in text_only else given[name].value)
    return settings


def _losses(settings: Table) -> Iterator[SettingFault]:
    known = data_files.load(__file__, "karpenter.yml")
    for key, value in table_at(settings, "kubernetes").items():
        path = ("kubernetes", str(key))
        if key in known["overwritten"]:
            fix = "Put taints in the NodePool." if key == "node-taints" else "Remove it."
            yield SettingFault(codes.TOOL_CONFLICT, path, "will be overwritten by Karpenter", fix)
        elif key in known["text_only"] and not isinstance(value, str):
            yield SettingFault(codes.TOOL_CONFLICT, path, "will be refused by Karpenter", "Give one value, in quotes.")
        elif key not in known["kept"] and key in rule_at("kubernetes").fields:
            cause = "will be dropped by Karpenter, which keeps only the Kubernetes keys that it knows"
            yield SettingFault(codes.TOOL_CONFLICT, path, cause, "Set it with apiclient in a bootstrap command.")
