"""The plan step: judge the manifests, and write what makes a new node right at first boot."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._bottlerocket import variables as bottlerocket_variables
from .._bottlerocket.sources.selection import find_candidates
from .._bottlerocket.steps.check import check_documents
from .._cni import variables as cni_variables
from .._cni.needs.claims.documents import read as read_claims
from .._cni.needs.requirements import Requirements, combine
from .._core import variables
from .._core.findings import Refusal
from .._core.inputs import Inputs
from .._steps.step import Host, Outcome
from . import codes as codes
from .first_boot import kops_hook
from .first_boot.files import FirstBootFiles, carriers
from .first_boot.install import for_linux
from .first_boot.script import Script

VARIABLES = (*cni_variables.VARIABLES, *bottlerocket_variables.VARIABLES)


def plan(host: Host) -> Outcome:
    inputs = host.inputs
    outcome = Outcome(fleet_findings=check_documents(host.manifests().documents(), inputs))
    try:
        script = _plan_cni(host, outcome)
    except Refusal as refusal:
        # Beside the Bottlerocket findings, so that one run shows all that is wrong.
        outcome.fleet_findings += refusal.findings
        outcome.failed, script = True, None
    findings = variables.policy(inputs).apply(outcome.fleet_findings)
    has_error = any(finding.severity == "error" and finding.ignored is None for finding in findings)
    files = _files(inputs, None if has_error else script)
    outcome.changes, outcome.diff = files.changes(), files.diff()
    if not host.check_mode:
        files.write()
    if outcome.detail:
        outcome.detail["files"] = [] if host.check_mode else files.paths
    return outcome


def discard_files(inputs: Inputs) -> None:
    """After a failure, an earlier plan's files must not pass for this one's."""
    _files(inputs, None).write()


def _files(inputs: Inputs, script: str | None) -> FirstBootFiles:
    return FirstBootFiles(inputs[variables.OUTPUT_DIR] / "first-boot", carriers(script) if script else {})


def _plan_cni(host: Host, outcome: Outcome) -> str | None:
    """Fill in the outcome, and give the script's text if the cluster needs one."""
    host.inputs.check(cni_variables.VARIABLES)
    found = host.manifests().extract(read_claims)
    needs = combine(found, host.inputs[cni_variables.EXTRA])
    if not found and not find_candidates(host.manifests().documents()):
        cause = "holds nothing about the network or Bottlerocket" if host.inputs[variables.MANIFESTS] else "is not set"
        message = f"nodeready_manifests {cause}, so nothing was checked, and the plan is for an unknown provider"
        outcome.fleet_findings.append(codes.NOTHING_TO_CHECK(variables.MANIFESTS.name, message))
    merge = "Merge first-boot/kops.yaml, which a plan without errors writes, into the Cluster."
    outcome.fleet_findings += [*needs.findings, *kops_hook.missing_hooks(host, merge)]
    install = for_linux(host.inputs, needs)
    text = install.script.render() if install else None
    outcome.fleet_findings += [*(install.findings if install else ()), *kops_hook.outdated_hooks(host, text)]
    outcome.detail = _describe(needs, install.script if install else None)
    return text


def _describe(needs: Requirements, script: Script | None) -> dict[str, Any]:
    if script is None:
        return {"provider": needs.provider, "plugins": {}, "assets": []}
    reasons = {name: ["containerd runs it for every pod"] for name in needs.companions()} | needs.required
    names = script.plugins or needs.plugins_for_node()
    return {
        "provider": needs.provider,
        "plugins": {name: reasons.get(name, []) for name in sorted(names)},
        "whole_archive": not script.plugins,
        "bin_dir": script.bin_dir,
        "assets": [asdict(asset) for asset in script.assets],
    }
