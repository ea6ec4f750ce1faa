"""The Bottlerocket node groups of an eksctl ClusterConfig."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ..._core.findings import Finding
from ..._manifests.documents import Document, group_and_kind, name_of, source
from ..._manifests.part import Part
from .. import codes
from ..settings.keys import SettingFault, Table, table_at
from ..userdata.layers import Layer
from . import kubeadm
from .candidate import Candidate, gather, settings_in
from .kubeadm import nested

_GROUP_FIELDS = {"node-labels": "labels", "node-taints": "taints", "max-pods": "maxPodsPerNode"}
_CLUSTER_KEYS = ("api-server", "cluster-certificate", "cluster-name")


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for document in documents:
        if group_and_kind(document) != ("eksctl.io", "ClusterConfig"):
            continue
        config, cluster = settings_in(document), name_of(document)
        for group in (*config["nodeGroups"].items(), *config["managedNodeGroups"].items()):
            if group["amiFamily"].word().lower().startswith("bottlerocket"):
                name, read = group["name"].word(), partial(_read, group, cluster)
                yield Candidate(
                    "ClusterConfig", f"{cluster}/{name}", source(document), read, (name, cluster), platform="aws"
                )


def _read(group: Part, cluster: str, _phase: str) -> list[Layer]:
    origin = f"{group.origin} (node group {group['name'].word()})"
    given = group["bottlerocket.settings"].mapping()
    admin = group["bottlerocket.enableAdminContainer"] or group["ssh.allow"]
    findings: list[Finding] = []
    derived = gather(
        findings,
        lambda: nested("kubernetes.cluster-name", cluster),
        lambda: nested("kubernetes.max-pods", group["maxPodsPerNode"].value or None),
        lambda: nested("kubernetes.cluster-dns-ip", group["clusterDNS"].value),
        lambda: kubeadm.labels(group["labels"]),
        lambda: _taints(group["taints"]),
    )
    return [
        Layer(origin, nested("host-containers.admin.enabled", admin.value)),
        Layer(origin, given, [problem.finding(origin) for problem in _conflicts(given)], verbatim=True),
        Layer(origin, derived, findings),
    ]


def _taints(given: Part) -> Table:
    """A list or, in the older form, keys with value:Effect."""
    if not isinstance(given.value, dict):
        return kubeadm.taints(given)
    taints = {key: [taint if ":" in str(taint) else f":{taint}"] for key, taint in given.mapping().items()}
    return nested("kubernetes.node-taints", taints)


def _conflicts(settings: Table) -> Iterator[SettingFault]:
    for key in table_at(settings, "kubernetes"):
        if key in _GROUP_FIELDS:
            fix = f"Use the node group's {_GROUP_FIELDS[key]}."
            yield SettingFault(codes.TOOL_CONFLICT, ("kubernetes", key), "will be refused by eksctl", fix)
        elif key in _CLUSTER_KEYS:
            yield SettingFault(codes.TOOL_CONFLICT, ("kubernetes", key), "is set by eksctl itself", "Remove it.")
