"""Patches for Cluster API's objects and EKS Anywhere's machine configs: each setting in the field that gives it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._sources.documents import merge
from .._sources.part import Part
from .merge_patch import Change, taint_list
from .settings.model import Table, at, leaves, table_at
from .settings.values import decoded
from .sources import candidate, cluster_api, kubeadm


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
    own = {item["name"].word(): candidate.fitted(shape, item.value) for item in listed.items()}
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
    shape, new = kubeadm.knowledge()["bottlerocket"]["kubernetes"], table_at(change.new, "kubernetes")
    fields = dict(own["kubernetes"].mapping())
    for name, key in kubeadm.kubelet_keys().items():
        if key in new and not kubeadm.template_loss(name, new[key]):
            fields[name] = dict.fromkeys(new[key], "true") if name == "cpuManagerPolicyOptions" else new[key]
    return _kernel(change) | {"kubernetes": candidate.fitted(shape, fields)}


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
