"""The hook that carries the script to a kops node, and whether a Cluster needs and holds it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..._cni import variables
from ..._cni.needs.requirements import Requirements, combine
from ..._cni.supply.releases import STANDARD
from ..._core.findings import Finding, Refusal
from ..._core.versions import numbers
from ..._manifests.documents import Document, name_of, source
from ..._manifests.kops import KopsSpec, is_kops_cluster
from ..._network.claims.documents import read as read_claims
from ..._network.claims.model import Choice
from ..._network.providers import PROVIDERS
from ..._steps.step import Host, Outcome
from .. import codes as codes
from .script import PATH_ON_NODE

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


def clusters(documents: list[Document]) -> list[Cluster]:
    found = list(filter(is_kops_cluster, documents))
    if not found:
        return []
    needs = combine(read_claims(documents))
    return [Cluster(name_of(one), source(one), needs, _kops_installs(one), _hooked_script(one)) for one in found]


def _kops_installs(cluster: Document) -> frozenset[str]:
    choices = [claim for claim in read_claims([cluster]) if isinstance(claim, Choice)]
    version = re.search(r"(?:^|/)v?([0-9]+\.[0-9]+)", str(KopsSpec(cluster).kubernetes_version.value))
    knows_portmap = version is not None and numbers(version[1]) >= _PORTMAP_SINCE
    if knows_portmap and any(choice.chaining_mode == "portmap" for choice in choices):
        return STANDARD
    return STANDARD if all(PROVIDERS[choice.provider].bundle for choice in choices) else frozenset()


def _hooked_script(cluster: Document) -> str | None:
    return KopsSpec(cluster).hooked_file((NAME, _UNIT), PATH_ON_NODE)


def missing_hooks(host: Host, fix: str | None = None) -> Iterator[Finding]:
    for cluster in host.manifests().extract(clusters):
        wanted = {*cluster.needs.required, *host.inputs[variables.EXTRA]}
        lacking = ", ".join(sorted(wanted - cluster.needs.provided - cluster.kops_installs))
        if lacking and cluster.script is None:
            message = (
                f"The next node of the kops Cluster in {cluster.file} will be broken: it needs {lacking}, which kops"
                f" does not install, and the Cluster lacks the hook {_UNIT} or its file"
            )
            yield codes.KOPS_HOOK_MISSING(cluster.name or cluster.file, message, fix)


def outdated_hooks(host: Host, script: str | None) -> Iterator[Finding]:
    for cluster in host.manifests().extract(clusters):
        if cluster.script is not None and cluster.script.strip() != (script or "").strip():
            message = f"The hook {_UNIT} in {cluster.file} runs the script of another plan"
            fix = None if script else "The cluster needs no plugins now: remove the hook and its file."
            yield codes.KOPS_HOOK_OUTDATED(cluster.name or cluster.file, message, fix)


def with_hook_warning(host: Host, outcome: Outcome) -> Outcome:
    """Add to a CNI step's outcome what it means for the nodes to come."""
    if not outcome.skipped:
        # A bad manifest or variable is among the step's own findings.
        with suppress(Refusal):
            if host.inputs[variables.STATE] == "present":
                outcome.fleet_findings += missing_hooks(host)
    return outcome
