"""What brings a tool's user data up to date: a patch for its object, or a fragment for Terraform."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._sources.documents import merge
from .._sources.part import Part
from .editing import toml_text
from .editing.spans import is_same
from .layers import Layer, from_toml
from .merge_patch import Change, applied, file_text, minimal, taint_list, to_append, with_whole_lists
from .render import converted
from .settings.model import ANY, KeyPath, Table, at, leaves, rule_at, table_at, value_at
from .settings.validate import accepts
from .settings.values import decoded, differing
from .sources import cluster_api, eksctl, karpenter, kubeadm
from .sources.candidate import Candidate, fitted, misfits, settings_in
from .sources.selection import read_again
from .toml_writer import is_nested, pair, user_data


def eksctl_patch(config: Part, group: Part, change: Change) -> Table:
    """A merge patch replaces a list, so this one holds every group of the list."""
    name = group.path.partition("[")[0]
    own = minimal(group.value, _group(group, change))
    groups = [applied(each.value, own) if each.path == group.path else each.value for each in config[name].items()]
    return {name: groups}


def _group(group: Part, change: Change) -> Table:
    if eksctl.has_own_template(group):
        return {}
    own = converted(Layer(group.origin, group["bottlerocket.settings"].mapping())).settings
    refused = eksctl.refused_keys(group)
    shadowed = ["max-pods"] if group["maxPodsPerNode"].value else []
    kubernetes = table_at(change.added, "kubernetes")
    given = {key: value for key, value in kubernetes.items() if key not in eksctl.CLUSTER_KEYS}
    settings = merge([own, change.added | {"kubernetes": given}])
    # A key is written under its main name, and the OS refuses that beside its alias.
    for section in settings.keys() & own.keys():
        if isinstance(settings[section], dict):
            settings[section] = dict.fromkeys(rule_at(section).aliases) | settings[section]
    fields: Table = fitted(eksctl.GROUP_SHAPE, {name: group[name].value for name in eksctl.GROUP_SHAPE})
    for key in (*refused, *shadowed):
        if key in given or (key in refused and key in settings["kubernetes"]):
            settings["kubernetes"][key] = None
            fields |= _as_field(group, key, change)
    if any(misfits([{"value": "text"}], group["taints"].only(list))):
        fields |= _as_field(group, "node-taints", change)
    switch = value_at(settings, eksctl.ADMIN_SWITCH)
    if switch is not None and eksctl.is_managed(group) and eksctl.admin_switch(group):
        settings = merge([settings, at(".".join(eksctl.ADMIN_SWITCH), None)])
        fields |= at("bottlerocket.enableAdminContainer", switch)
    return merge([fields, at("bottlerocket.settings", settings)])


def _as_field(group: Part, key: str, change: Change) -> Table:
    value = change.value("kubernetes", key)
    if key == "node-taints":
        return {"taints": taint_list(value)}
    if key == "cluster-dns-ip":
        return {} if eksctl.is_managed(group) else {"clusterDNS": fitted(["text"], value or [None])[0]}
    return {eksctl.GROUP_FIELDS[key]: value} if key in eksctl.GROUP_FIELDS else {}


_HEADING = "# Written by nodeready.k8s: what the variables add.\n"
_MODULE_KEYS = ("api-server", "cluster-certificate", "cluster-dns-ip", "cluster-name")
_MODULE_START = re.compile(r'\s*\[settings\.kubernetes\]\s*"cluster-name" = ')
_CONTINUES = """\
# These keys continue [settings.kubernetes], which terraform-aws-eks opens when it writes the cluster's address.
# Anywhere else, put that header before them.
"""


def _base_and_additions(given: Sequence[Layer], written: str | None) -> tuple[Table, Table]:
    """The settings that Terraform writes before the fragment, and those of the variables over them."""
    base = from_toml((written or "").partition(_HEADING)[0], "")
    return base.settings, merge(layer.settings for layer in with_whole_lists([base], given))


def fragment(given: Sequence[Layer], written: str | None = None) -> str:
    """`written` is the user data in Terraform's plan. Without it, the module is taken to write the cluster's address.

    TOML cannot open a table twice, so no one text suits both.
    """
    base, wanted = _base_and_additions(given, written)
    if not (added := to_append(base, wanted)):
        return _HEADING if wanted else ""
    if written is not None and not _MODULE_START.match(written):
        return _HEADING + user_data(added)
    kubernetes = table_at(added, "kubernetes")
    tables = {key: value for key, value in kubernetes.items() if is_nested(value)}
    rest = {key: value for key, value in (added | {"kubernetes": tables}).items() if key != "kubernetes" or tables}
    pairs = [pair(key, kubernetes[key]) + "\n" for key in sorted(kubernetes.keys() - {*tables, *_MODULE_KEYS})]
    left_out = [f"# Left out, since terraform-aws-eks writes it: {key}\n" for key in _MODULE_KEYS if key in kubernetes]
    parts = [_CONTINUES + "".join(pairs) if pairs else "", user_data(rest) if rest else ""]
    return _HEADING + "".join(left_out) + "\n".join(filter(None, parts))


def lost_after(written: str, given: Sequence[Layer]) -> list[KeyPath] | None:
    """The keys that do not arrive when the fragment takes the place of an earlier one; None if that is no TOML."""
    try:
        joined = tomllib.loads(f"{written.partition(_HEADING)[0]}\n{fragment(given, written)}")
    except tomllib.TOMLDecodeError:
        return None
    return list(differing(_base_and_additions(given, written)[1], table_at(joined, "settings")))


def karpenter_patch(spec: Part, change: Change) -> Table:
    written = karpenter.user_data_of(spec, spec.origin)
    own = converted(written).settings
    if karpenter.family_of(spec) == "custom":
        return {"spec": _user_data(spec, written.settings, merge([own, change.added]))}
    known = karpenter.knowledge()
    given, kept = table_at(change.added, "kubernetes"), known["settings"]["kubernetes"]
    fields = {
        name: key
        for name in known["kubelet"]
        if (key := karpenter.kubelet_key(name)) in known["overwritten"] or spec["kubelet"][name]
    }
    elsewhere = (*known["overwritten"], *fields.values())
    for_text = {key: value for key, value in given.items() if key in kept and key not in elsewhere}
    added = {key: value for key, value in (change.added | {"kubernetes": for_text}).items() if value != {}}
    added = fitted(known["settings"], added)
    wanted = fitted(known["settings"], merge([own, added]))
    # What is left in a wrong type is one of the keys that Karpenter would not have used.
    for path, _type in list(misfits(kept, wanted.get("kubernetes"))):
        wanted["kubernetes"].pop(path[0], None)
    kubelet = merge([spec["kubelet"].mapping(), {name: given[key] for name, key in fields.items() if key in given}])
    kubelet = fitted(known["kubelet"], kubelet)
    if "cluster-dns-ip" in given:
        kubelet["clusterDNS"] = kubelet["clusterDNS"][:1]
    return {"spec": {"kubelet": kubelet} | _user_data(spec, written.settings, wanted)}


def _user_data(spec: Part, written: Table, wanted: Table) -> Table:
    """The user's text stays, but for the values that change."""
    if is_same(written, wanted) or not accepts(ANY, wanted):
        return {}
    return {"userData": toml_text.edited(spec["userData"].text(), {"settings": wanted})}


@dataclass(frozen=True)
class Patch:
    fields: Table
    """The merge patch, which is empty if the object needs no change."""
    text: str
    patched: Candidate
    """The patched object, read again so that what the patch carries is seen and not assumed."""

    @classmethod
    def of(cls, candidate: Candidate, phases: Sequence[str], added: Table) -> Patch:
        document = candidate.documents[0]
        whole = merge(_for_phase(candidate, Change(phase, candidate.read(phase), added)) for phase in phases)
        patch = minimal(document, whole)
        return cls(patch, file_text(document, patch), read_again(candidate, applied(document, patch)))


def _for_phase(candidate: Candidate, change: Change) -> Table:
    document, part = candidate.documents[0], candidate.part
    if candidate.kind in cluster_api.KUBEADM_SPEC_PATHS:
        return cluster_api_patch(part, change, not str(document.get("apiVersion")).endswith("/v1beta2"))
    if candidate.kind in cluster_api.ETCDADM_SPEC_PATHS:
        return etcd_patch(part, change)
    if candidate.uses_kubeadm:
        return machine_patch(part, change)
    if candidate.kind == "EC2NodeClass":
        return karpenter_patch(part, change)
    return eksctl_patch(settings_in(document), part, change)


def cluster_api_patch(spec: Part, change: Change, is_v1beta1: bool) -> Table:
    config, arguments, mirror = cluster_api.sections(spec, change.phase)
    fields = {
        f"{config.path}.bottlerocket": _bottlerocket(config["bottlerocket"], change),
        f"{config.path}.proxy": _proxy(change),
        f"{config.path}.certBundles": _bundles(config["certBundles"], mirror, change),
        mirror.path: _mirror(mirror, change),
        arguments.path: _arguments(arguments, change, is_v1beta1),
        f"{spec.path}.ntp": _ntp(change),
    }
    if change.touches("kubernetes", "node-taints"):
        taints = taint_list(change.value("kubernetes", "node-taints"))
        fields[f"{spec.path}.joinConfiguration.nodeRegistration.taints"] = taints
    if change.touches("kubernetes", "pod-infra-container-image"):
        fields[f"{config.path}.pause"] = _image(change.value("kubernetes", "pod-infra-container-image"))
    return _patch(fields | dict(_containers(config, change)))


def machine_patch(host: Part, change: Change) -> Table:
    own = host["bottlerocketConfiguration"]
    fields = {
        own.path: _bottlerocket(own, change),
        f"{host.path}.certBundles": _bundles(host["certBundles"], None, change),
        f"{host.path}.ntpConfiguration.servers": _ntp(change).get("servers"),
    }
    return _patch(fields)


def etcd_patch(spec: Part, change: Change) -> Table:
    own = spec["bottlerocketConfig"]
    containers = {
        name: _container(name, table) | {"image": table.get("source", "")}
        for name, table in change.tables("bootstrap-containers").items()
        if "command" not in table
    }
    fields: Table = {
        own.path: _kernel(change),
        f"{own.path}.customBootstrapContainers": _by_name(own["customBootstrapContainers"], containers),
        f"{spec.path}.proxy": _proxy(change),
        f"{spec.path}.certBundles": _bundles(spec["certBundles"], None, change),
        f"{spec.path}.ntp": _ntp(change),
    }
    for name, field in cluster_api.ETCDADM_IMAGE_FIELDS.items():
        fields[f"{own.path}.{field}"] = table_at(change.new, "host-containers", name).get("source")
    return _patch(fields)


def _patch(fields: Mapping[str, Any]) -> Table:
    return merge(at(path, value) for path, value in fields.items() if value)


def _is_plain(value: object) -> bool:
    """Whether the value needs no escaping: Cluster API's template puts text between quotes as it is."""
    items = [item for _path, leaf in leaves(value) for item in (leaf if isinstance(leaf, list) else [leaf])]
    return not any(re.search(r'["\\\x00-\x1f\x7f]', str(item)) for item in items)


def _by_name(listed: Part, items: Mapping[str, Table]) -> list[Table]:
    """The whole list, since a merge patch replaces it: those already there keep their places."""
    shape = kubeadm.knowledge()["container"]
    own = {item["name"].word(): fitted(shape, item.value) for item in listed.items()}
    # YAML reads a bare off as false.
    own = {name: item | {"mode": "off"} if item.get("mode") == "false" else item for name, item in own.items()}
    return list((own | dict(items)).values())


def _image(source: object) -> Table:
    repository, _colon, tag = str(source or "").rpartition(":")
    return {"imageRepository": repository, "imageTag": tag} if repository and tag and "/" not in tag else {}


def _container(name: str, table: Table) -> Table:
    """A container's fields, except its image."""
    if "enabled" in table:
        own = {"superpowered": table.get("superpowered", False)}
    else:
        own = {"mode": table.get("mode", "off"), "essential": table.get("essential", False)}
    return {"name": name} | own | ({"userData": table["user-data"]} if table.get("user-data") else {})


def _containers(config: Part, change: Change) -> Iterator[tuple[str, Any]]:
    """The fields of the containers. One that would lose its command or its image is left out."""
    for section, field in (
        ("bootstrap-containers", cluster_api.BOOTSTRAP_CONTAINERS),
        ("host-containers", cluster_api.HOST_CONTAINERS),
    ):
        is_host = section == "host-containers"
        ours = [item["name"].word() for item in config[field].items() if item["source"] or item["script"]]
        items = {
            name: _container(name, table) | _image(table.get("source"))
            for name, table in (change.tables(section) | {name: change.value(section, name) for name in ours}).items()
            if "command" not in table
            and ("source" not in table or _image(table["source"]))
            and (not is_host or (table.get("enabled") and name not in cluster_api.IMAGE_FIELDS))
        }
        yield f"{config.path}.{field}", _by_name(config[field], items)
    for name, field in cluster_api.IMAGE_FIELDS.items():
        if name != "control" or change.value("host-containers", name, "enabled"):
            yield f"{config.path}.{field}", _image(table_at(change.new, "host-containers", name).get("source"))


def _kernel(change: Change) -> Table:
    def safe(*path: str) -> Table:
        return {key: value for key, value in table_at(change.new, *path).items() if _is_plain(value)}

    return {
        "kernel": {"sysctlSettings": safe("kernel", "sysctl")},
        "boot": {"bootKernelParameters": safe("boot", "kernel-parameters")},
    }


def _bottlerocket(own: Part, change: Change) -> Table:
    shape, new = kubeadm.bottlerocket_shape()["kubernetes"], table_at(change.new, "kubernetes")
    fields = dict(own["kubernetes"].mapping())
    for name, key in kubeadm.kubelet_keys().items():
        if key in new and not kubeadm.template_loss(name, new[key]):
            fields[name] = dict.fromkeys(new[key], "true") if name == "cpuManagerPolicyOptions" else new[key]
    return _kernel(change) | {"kubernetes": fitted(shape, fields)}


def _proxy(change: Change) -> Table:
    address, exceptions = (change.value("network", key) for key in ("https-proxy", "no-proxy"))
    is_new = change.touches("network", "https-proxy") or change.touches("network", "no-proxy")
    return {"httpsProxy": address, "noProxy": exceptions or None} if is_new and address and _is_plain(address) else {}


def _ntp(change: Change) -> Table:
    servers = table_at(change.new, "ntp").get("time-servers")
    return {"enabled": True, "servers": servers} if servers else {}


def _pem(table: Table) -> str:
    return (decoded(table.get("data", "")) or b"").decode(errors="replace") if table.get("trusted") else ""


def _bundles(listed: Part, mirror: Part | None, change: Change) -> list[Table]:
    taken = [kubeadm.MIRROR_CA] if mirror is None or mirror["caCert"] else []
    tables = {name: _pem(change.value("pki", name)) for name in table_at(change.added, "pki") if name not in taken}
    return _by_name(listed, {name: {"name": name, "data": pem} for name, pem in tables.items() if pem})


def _mirror(mirror: Part, change: Change) -> Table:
    patch: Table = {}
    if mirror["caCert"] and kubeadm.MIRROR_CA in table_at(change.added, "pki"):
        patch["caCert"] = _pem(change.value("pki", kubeadm.MIRROR_CA)) or None
    mirrors = table_at(change.new, "container-registry").get("mirrors")
    if mirrors is not None and all(each.get("registry") and each.get("endpoint") for each in mirrors):
        listed = [{"registry": each["registry"], "endpoints": each["endpoint"]} for each in mirrors]
        patch |= {"endpoint": None, "mirrors": listed or None}
    return patch


def _arguments(given: Part, change: Change, is_v1beta1: bool) -> Any:
    labels = table_at(change.final, "kubernetes", "node-labels")
    wanted = {
        "node-labels": ",".join(f"{key}={value}" for key, value in labels.items()),
        "provider-id": change.value("kubernetes", "provider-id"),
    }
    wanted = {name: value for name, value in wanted.items() if change.touches("kubernetes", name) and _is_plain(value)}
    if not wanted or isinstance(given.value, dict) or (is_v1beta1 and not given):
        return wanted
    others = [item.value for item in given.items() if item["name"].word() not in wanted]
    return [*others, *({"name": name, "value": value} for name, value in wanted.items())]
