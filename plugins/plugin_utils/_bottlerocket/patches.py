"""What brings a tool's user data up to date: a patch for its object, or a fragment for Terraform."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from .._sources.documents import merge
from .._sources.part import Part
from . import kubeadm_patches, merge_patch
from .editing import toml_text
from .editing.spans import is_same
from .keyed_lists import to_append, with_whole_lists
from .layers import Layer, from_toml
from .merge_patch import Change, applied, minimal, taint_list
from .render import converted
from .settings.model import ANY, KeyPath, Table, at, rule_at, table_at, value_at
from .settings.validate import accepts
from .settings.values import differing
from .sources import candidate as shapes
from .sources import cluster_api, eksctl, karpenter
from .sources.candidate import Candidate, settings_in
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
    fields: Table = shapes.fitted(eksctl.GROUP_SHAPE, {name: group[name].value for name in eksctl.GROUP_SHAPE})
    for key in (*refused, *shadowed):
        if key in given or (key in refused and key in settings["kubernetes"]):
            settings["kubernetes"][key] = None
            fields |= _as_field(group, key, change)
    if any(shapes.misfits([{"value": "text"}], group["taints"].only(list))):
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
        return {} if eksctl.is_managed(group) else {"clusterDNS": shapes.fitted(["text"], value or [None])[0]}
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
    added = shapes.fitted(known["settings"], added)
    wanted = shapes.fitted(known["settings"], merge([own, added]))
    # What is left in a wrong type is one of the keys that Karpenter would not have used.
    for path, _type in list(shapes.misfits(kept, wanted.get("kubernetes"))):
        wanted["kubernetes"].pop(path[0], None)
    kubelet = merge([spec["kubelet"].mapping(), {name: given[key] for name, key in fields.items() if key in given}])
    kubelet = shapes.fitted(known["kubelet"], kubelet)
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
        return cls(patch, merge_patch.file_text(document, patch), read_again(candidate, applied(document, patch)))


def _for_phase(candidate: Candidate, change: Change) -> Table:
    document, part = candidate.documents[0], candidate.part
    if candidate.kind in cluster_api.KUBEADM_SPEC_PATHS:
        return kubeadm_patches.cluster_api_patch(part, change, not str(document.get("apiVersion")).endswith("/v1beta2"))
    if candidate.kind in cluster_api.ETCDADM_SPEC_PATHS:
        return kubeadm_patches.etcd_patch(part, change)
    if candidate.uses_kubeadm:
        return kubeadm_patches.machine_patch(part, change)
    if candidate.kind == "EC2NodeClass":
        return karpenter_patch(part, change)
    return eksctl_patch(settings_in(document), part, change)
