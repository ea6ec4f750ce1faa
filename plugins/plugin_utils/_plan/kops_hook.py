"""The hook that carries the script to a kops node, and whether a Cluster needs and holds it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._cni import variables
from .._cni.needs import Requirements, combine
from .._cni.releases import STANDARD, release_with_digest
from .._core.commands import playbook
from .._core.findings import CheckError, Finding, Severity
from .._core.places import Place
from .._core.variables import MANIFESTS
from .._core.versions import numbers
from .._model.network.documents import read as read_requirements
from .._model.providers import PROVIDERS
from .._model.providers.requirements import Choice
from .._report import plan_codes as codes
from .._run.host import Host
from .._run.outcome import Outcome
from .._sources.documents import Document, name_of, place_of, source
from .._sources.fragments import KopsSpec, is_kops_cluster
from .install import PATH_ON_NODE, plugins_of

NAME = "nodeready-cni"
_UNIT = f"{NAME}.service"
_SERVICE = f"""\
Type=oneshot
RemainAfterExit=yes
EnvironmentFile=-/etc/environment
ExecStart=/bin/sh {PATH_ON_NODE}
"""
# This Kubernetes needs a kops that installs the plugins for Cilium's portmap mode. 1.32.0 to 1.36.2 do not.
_PORTMAP_SINCE = (1, 37)


def fragment(script: str) -> dict[str, Any]:
    """The script is a file of its own, so that systemd expands none of its $ and %."""
    return {
        "spec": {
            "hooks": [{"name": _UNIT, "before": ["kubelet.service"], "manifest": _SERVICE}],
            "fileAssets": [{"name": NAME, "path": PATH_ON_NODE, "mode": "0755", "content": script}],
        }
    }


@dataclass(frozen=True)
class Cluster:
    name: str
    file: str
    needs: Requirements
    kops_installs: frozenset[str]
    script: str | None
    """What our hook runs, if the Cluster holds it."""
    is_hook_partial: bool
    has_own_installer: bool
    """Whether another hook, file or user data of kops's may bring plugins."""
    spec: Place


def clusters(documents: list[Document]) -> list[Cluster]:
    found = list(filter(is_kops_cluster, documents))
    others = [document for document in documents if not is_kops_cluster(document)]
    groups = [each for each in others if each.get("kind") == "InstanceGroup"]
    return [
        Cluster(
            name_of(one),
            source(one),
            combine(read_requirements([one, *others])),
            _kops_installs(one),
            KopsSpec(one).hooked_file((NAME, _UNIT), PATH_ON_NODE),
            _is_hook_partial(one),
            _mentions_plugins([entry for entry in _boot_entries(one) if entry.get("name") not in (NAME, _UNIT)])
            or _mentions_plugins([entry for group in groups for entry in _boot_entries(group)]),
            place_of(one).below("spec"),
        )
        for one in found
    ]


def _boot_entries(document: Document) -> list[dict[str, Any]]:
    spec = document.get("spec")
    lists = map(spec.get, ("hooks", "fileAssets", "additionalUserData")) if isinstance(spec, dict) else ()
    return [entry for each in lists if isinstance(each, list) for entry in each if isinstance(entry, dict)]


def _mentions_plugins(entries: list[dict[str, Any]]) -> bool:
    return bool(re.search("cni/bin|cni-plugins", str(entries)))


def _is_hook_partial(cluster: Document) -> bool:
    """Whether `roles` keeps our hook or its file from the workers or from the control plane."""
    ours = (entry for entry in _boot_entries(cluster) if entry.get("name") in (NAME, _UNIT))
    limits = (str(entry["roles"]).lower() for entry in ours if entry.get("roles"))
    return not all("node" in roles and ("master" in roles or "control" in roles) for roles in limits)


def _kops_installs(cluster: Document) -> frozenset[str]:
    choices = [claim for claim in read_requirements([cluster]) if isinstance(claim, Choice)]
    version = re.search(r"(?:^|/)v?([0-9]+\.[0-9]+)", str(KopsSpec(cluster).kubernetes_version.value))
    knows_portmap = version is not None and numbers(version[1]) >= _PORTMAP_SINCE
    if knows_portmap and any(choice.chaining_mode == "portmap" for choice in choices):
        return STANDARD
    return STANDARD if all(PROVIDERS[choice.provider].bundle for choice in choices) else frozenset()


def hooked_release(host: Host) -> str | None:
    """The release that the hook installs now, so that a later pin of ours does not replace the cluster's nodes."""
    scripts = " ".join(cluster.script or "" for cluster in host.manifests().extract(clusters))
    return release_with_digest(re.findall("[0-9a-f]{64}", scripts))


def _lacking(host: Host, cluster: Cluster) -> list[str]:
    """What the next node needs, and gets neither from kops, nor from its provider, nor from our hook."""
    wanted = {*cluster.needs.required, *host.inputs[variables.EXTRA]}
    hooked = () if cluster.script is None or cluster.is_hook_partial else plugins_of(cluster.script) or wanted
    return sorted(wanted.difference(cluster.needs.provided, cluster.kops_installs, hooked))


def missing_hooks(host: Host, is_plan: bool = False) -> Iterator[Finding]:
    """A plan is about the next node, so there it is an error. The nodes that site and audit examine may be fine."""
    for cluster in host.manifests().extract(clusters):
        if lacking := ", ".join(_lacking(host, cluster)):
            cause = f"the Cluster lacks the hook {_UNIT} or its file"
            if cluster.is_hook_partial:
                cause = f"the roles of the hook {_UNIT} or of its file leave some nodes out"
            elif cluster.script is not None:
                cause = f"the script of the hook {_UNIT} leaves that out"
            caveat = ", unless a hook, file or user data of your own installs that" if cluster.has_own_installer else ""
            message = (
                f"The next node of the kops Cluster in {cluster.file} {'may' if caveat else 'will'} be broken: it needs"
                f" {lacking}, which kops does not install, and {cause}"
            )
            fix = f"Merge first-boot/kops.yaml into the Cluster{caveat}."
            if not is_plan:
                # The first host's words serve all, so that the report shows one problem for the Cluster.
                fix += host.store.once(("how to plan", cluster.file), partial(_how_to_plan, host))
            severity: Severity = "error" if is_plan and not caveat else "warning"
            yield codes.KOPS_HOOK_MISSING(cluster.name or cluster.file, message, fix, severity).at(
                cluster.spec.below("networking")
            )


def _how_to_plan(host: Host) -> str:
    """plan sees only localhost's variables, so it is given the host's manifests, unless some are inline."""
    entries, given = host.inputs[MANIFESTS], {}
    if entries and all(isinstance(entry, str) and "\n" not in entry for entry in entries):
        given[MANIFESTS.name] = entries[0] if len(entries) == 1 else entries
    words = f" The plan playbook writes that file, and fails until it is merged: {playbook('plan', **given)}."
    if not given or any(map(host.inputs.is_set, variables.VARIABLES)):
        words += " If your variables are in a group, add --limit with one of its hosts."
    return words


def outdated_hooks(host: Host, script: str | None) -> Iterator[Finding]:
    for cluster in host.manifests().extract(clusters):
        is_another = cluster.script is not None and cluster.script.strip() != (script or "").strip()
        if is_another and not _lacking(host, cluster):
            message = f"The hook {_UNIT} in {cluster.file} runs the script of another plan"
            fix = None if script else "The cluster needs no plugins now: remove the hook and its file."
            yield codes.KOPS_HOOK_OUTDATED(cluster.name or cluster.file, message, fix).at(
                cluster.spec.below("hooks").mentioning(NAME)
            )


def with_hook_warning(host: Host, outcome: Outcome) -> Outcome:
    """Add to a CNI step's outcome what it means for the nodes to come."""
    if not outcome.skipped:
        # A bad manifest or variable is among the step's own findings.
        with suppress(CheckError):
            if host.inputs[variables.STATE] == "present":
                outcome.fleet_findings += missing_hooks(host)
    return outcome
