"""The Bottlerocket node groups of an eksctl ClusterConfig."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ..._core.findings import Finding
from ..._sources.documents import Document, group_and_kind, name_of, source
from ..._sources.part import Part
from ..._sources.user_data import eksctl_labels
from .. import codes
from ..layers import Layer
from ..settings import advice
from ..settings.model import SettingFault, Table, nested, table_at, value_at
from ..settings.target import NVIDIA_INSTANCE, Image, version_in
from . import candidate, kubeadm
from .candidate import Candidate, gather, settings_in

TOOL = "eksctl"
ADMIN_SWITCH = ("host-containers", "admin", "enabled")
CLUSTER_KEYS = ("api-server", "cluster-certificate", "cluster-name")
GROUP_FIELDS = {
    "node-labels": "labels",
    "node-taints": "taints",
    "max-pods": "maxPodsPerNode",
    "cluster-dns-ip": "clusterDNS",
}
GROUP_SHAPE = {"labels": {"*": "text"}, "maxPodsPerNode": "integer"}
_NOT_FOR_BOTTLEROCKET = ("kubeletExtraConfig", "overrideBootstrapCommand", "preBootstrapCommands")
_NOT_WITH_OWN_IMAGE = ("maxPodsPerNode", "releaseVersion", "ssh.enableSSM")
# From eksctl's schema: the keys that hold text wherever they stand, and whose values may look like something else.
_TEXT_KEYS = {
    *("name", "namespace", "namespaces", "version", "releaseVersion", "account", "clientID", "owners", "memory"),
    *("key", "value", "username", "groups", "kubernetesUsername", "kubernetesGroups", "serviceAccountName"),
    *("instanceName", "instancePrefix", "groupName", "publicKeyName", "roleName", "volumeName"),
}
_TEXT_TABLES = ("tags", "labels", "annotations", "flags", "requiredClaims")
_FREE_FORM = ("settings", "kubeletExtraConfig", "attachPolicy", "permissionPolicy")


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for document in documents:
        if group_and_kind(document) != ("eksctl.io", "ClusterConfig"):
            continue
        config, cluster = settings_in(document), name_of(document)
        unquoted = tuple(found for part in _texts(config) for found in candidate.type_errors("text", part, TOOL))
        for group in (*config["nodeGroups"].items(), *config["managedNodeGroups"].items()):
            if _is_bottlerocket(group) or (group["bottlerocket"] and not is_managed(group)):
                name = group["name"].word()
                yield Candidate(
                    "ClusterConfig",
                    f"{cluster}/{name}",
                    source(document),
                    partial(_read, group, config.peek("metadata.name")),
                    (name, cluster),
                    platform="aws",
                    image=_image(config, group),
                    tool=TOOL,
                    documents=(document,),
                    part=group,
                    origin_labels=eksctl_labels(cluster, name),
                    unquoted=unquoted,
                )


def _texts(part: Part, is_text: bool = False) -> Iterator[Part]:
    """Each value of the file that eksctl reads as text."""
    if isinstance(part.value, list):
        for item in part.items():
            yield from _texts(item, is_text)
    elif isinstance(part.value, dict):
        for key, value in part.value.items():
            if is_text or key not in _FREE_FORM:
                yield from _texts(part.below(key, value), is_text or key in _TEXT_KEYS or key in _TEXT_TABLES)
    elif is_text:
        yield part


def _is_bottlerocket(group: Part) -> bool:
    return group["amiFamily"].word().lower().startswith("bottlerocket")


def is_managed(group: Part) -> bool:
    return group.path.startswith("managed")


def has_own_template(group: Part) -> bool:
    """With a launch template of the group's own, eksctl writes no user data."""
    return is_managed(group) and bool(group["launchTemplate"])


def _image(config: Part, group: Part) -> Image:
    if group["ami"].word() not in ("", "auto", "auto-ssm") or has_own_template(group):
        return (Image.named(group["ami"].word()) or Image()).of_family("k8s")
    types = [
        group["instanceType"],
        *group["instanceTypes"].items(),
        *group["instancesDistribution.instanceTypes"].items(),
    ]
    # Only the G and P series have NVIDIA's GPUs, and not all of those.
    may_have_gpu = group["instanceSelector"] or any(not re.match(r"[a-fh-oq-z]|$", each.word()) for each in types)
    has_gpu = any(types) and all(NVIDIA_INSTANCE.fullmatch(each.word()) for each in types if each)
    kubernetes = re.fullmatch(r"1\.[0-9]{2}", str(config.peek("metadata.version").value))
    return Image(
        version_in(str(group["releaseVersion"].value)),
        "k8s",
        kubernetes[0] if kubernetes else None,
        True if has_gpu else None if may_have_gpu else False,
        group["amiFamily"].word().lower().endswith("fips"),
    )


def admin_switch(group: Part) -> Part:
    """The field that switches the admin container. A key turns SSH on, and SSH turns that container on."""
    own, ssh = group["bottlerocket.enableAdminContainer"], group["ssh"]
    if own:
        return own
    has_key = any(ssh[name] for name in ("publicKey", "publicKeyName", "publicKeyPath"))
    return ssh.below("allow", (ssh["allow"].flag() if ssh["allow"] else has_key) or None)


def _read(group: Part, cluster: Part, _phase: str) -> list[Layer]:
    origin = group["bottlerocket.settings"].as_source(f"{group.origin} (node group {group['name'].word()})")
    fields = kubeadm.of_fields(group, {f"kubernetes.{key}": name for key, name in GROUP_FIELDS.items()})
    settings = dict(group["bottlerocket.settings"].mapping())
    findings: list[Finding] = []
    objections = [*_group_tool_errors(group), *(fault.finding(origin) for fault in _conflicts(group, settings))]
    # Unless the group names another, eksctl gives volumeSize to the data volume.
    sizes = {
        str(each.peek("volumeName").value): each.peek("volumeSize")
        for each in (group, *group.peek("additionalVolumes").only_mappings())
    }
    objections += advice.misplaced_size(sizes, settings) if group.peek("volumeName") else ()
    derived = gather(
        findings,
        lambda: nested("kubernetes.max-pods", group["maxPodsPerNode"].value or None),
        lambda: nested("kubernetes.cluster-dns-ip", group["clusterDNS"].value),
        lambda: kubeadm.labels(group["labels"]),
        lambda: _taints(group, objections),
    )
    kubernetes = table_at(settings, "kubernetes")
    unsent = {key: kubernetes[key] for key in CLUSTER_KEYS if key in kubernetes}
    if unsent:
        settings["kubernetes"] = {key: value for key, value in kubernetes.items() if key not in unsent}
    return [
        Layer(admin_switch(group).as_source(origin), nested(".".join(ADMIN_SWITCH), admin_switch(group).value)),
        Layer(origin, nested("kubernetes", unsent), is_sent=False),
        Layer(origin, settings, verbatim=True, objections=objections),
        Layer(
            cluster.as_source(f"{group.origin} (metadata.name)"),
            nested("kubernetes.cluster-name", str(cluster.value or "")),
        ),
        Layer(kubeadm.origin(origin, group, fields | kubeadm.of_taints(group["taints"])), derived, findings),
    ]


def _taints(group: Part, objections: list[Finding]) -> Table:
    """Taints are a list, or a mapping from each key to value:Effect."""
    given = group["taints"]
    if isinstance(given.value, dict):
        taints = {key: [taint if ":" in str(taint) else f":{taint}"] for key, taint in given.mapping().items()}
        return nested("kubernetes.node-taints", taints)
    settings = kubeadm.taints(given)
    objections += candidate.type_errors([{"value": "text"}], given, TOOL)
    for key, of_key in table_at(settings, "kubernetes", "node-taints").items():
        if of_key[1:] and not is_managed(group):
            cause = f"has the key {key} more than once, and eksctl keeps only the last"
            objections.append(given.finding(codes.TOOL_CONFLICT, cause, "Give each taint a key of its own."))
            del of_key[:-1]
    return settings


def _group_tool_errors(group: Part) -> Iterator[Finding]:
    if not _is_bottlerocket(group):
        cause = "is not Bottlerocket, so eksctl refuses the group's bottlerocket field"
        yield candidate.tool_error(group["amiFamily"], cause, "Set it to Bottlerocket, or remove that field.")
    for name in _NOT_FOR_BOTTLEROCKET:
        if group[name].value is not None:
            fix = "Use bottlerocket.settings, with a bootstrap container for commands."
            yield candidate.tool_error(group[name], "will be refused by eksctl for a Bottlerocket group", fix)
    if is_managed(group) and group["clusterDNS"]:
        fix = "Remove it, or list the group under nodeGroups."
        yield candidate.tool_error(group["clusterDNS"], "will be refused by eksctl for a managed group", fix)
    for name in _NOT_WITH_OWN_IMAGE if is_managed(group) and group["ami"] else ():
        if group[name].value:
            fix = "Use settings.kubernetes.max-pods." if name == "maxPodsPerNode" else "Remove it."
            yield candidate.tool_error(
                group[name], "will be refused by eksctl for a managed group with its own AMI", fix
            )
    if has_own_template(group) and group["bottlerocket"]:
        cause = "is not used, since the group has a launch template of its own"
        yield group["bottlerocket"].finding(codes.NO_EFFECT, cause, "Put the settings in that template's user data.")
    yield from candidate.type_errors(GROUP_SHAPE, group, TOOL)


def refused_keys(group: Part) -> tuple[str, ...]:
    """The keys of settings.kubernetes that eksctl refuses for this group."""
    if is_managed(group):
        return (*CLUSTER_KEYS, "cluster-dns-ip", "node-labels", "node-taints")
    return ("max-pods", "node-labels", "node-taints", *(["cluster-dns-ip"] if group["clusterDNS"] else []))


def _conflicts(group: Part, settings: Table) -> Iterator[SettingFault]:
    kind = "managed" if is_managed(group) else "self-managed"
    for key in table_at(settings, "kubernetes"):
        path = ("kubernetes", key)
        if key in refused_keys(group):
            is_set_by_eks = key in CLUSTER_KEYS or (key == "cluster-dns-ip" and is_managed(group))
            fix = "Remove it: EKS sets it." if is_set_by_eks else f"Use the node group's {GROUP_FIELDS[key]}."
            yield SettingFault(codes.TOOL_CONFLICT, path, f"will be refused by eksctl for a {kind} group", fix, "error")
        elif key in CLUSTER_KEYS:
            yield SettingFault(codes.TOOL_CONFLICT, path, "is set by eksctl itself", "Remove it.")
        elif key == "max-pods" and group["maxPodsPerNode"].value:
            yield SettingFault(codes.TOOL_CONFLICT, path, "is replaced by maxPodsPerNode", "Keep one of the two.")
    switch = admin_switch(group)
    if is_managed(group) and switch and value_at(settings, ADMIN_SWITCH) is not None:
        cause = f"will be refused by eksctl, since {switch.path} switches the admin container too"
        yield SettingFault(codes.TOOL_CONFLICT, ADMIN_SWITCH, cause, "Keep one of the two.", "error")
