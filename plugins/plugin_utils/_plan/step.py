"""The plan step: judge the manifests, and write what makes a new node right at first boot."""

from __future__ import annotations

from dataclasses import replace

from .._bottlerocket.sources.selection import find_candidates
from .._cni import variables as cni_variables
from .._cni.needs.requirements import Requirements, combine
from .._core import variables
from .._core.findings import Refusal
from .._core.inputs import Inputs
from .._domains.registry import DOMAINS
from .._network.claims.documents import read as read_claims
from .._steps.step import Host, Outcome
from . import codes
from .facts import PlanFacts
from .first_boot import kops_hook
from .first_boot.files import FirstBootFiles, carriers
from .first_boot.install import for_linux
from .first_boot.script import Script

VARIABLES = (
    *cni_variables.VARIABLES,
    *(each for domain in DOMAINS if domain.check_manifests for each in domain.variables),
)


def plan(host: Host) -> Outcome:
    inputs = host.inputs
    checks = filter(None, (domain.check_manifests for domain in DOMAINS))
    outcome = Outcome(fleet_findings=[finding for check in checks for finding in check(host)])
    try:
        script = _plan_cni(host, outcome)
    except Refusal as refusal:
        # Beside the domains' findings, so that one run shows all that is wrong.
        outcome.fleet_findings += refusal.findings
        outcome.failed, script = True, None
    findings = variables.policy(inputs).apply(outcome.fleet_findings)
    has_error = any(finding.severity == "error" and finding.ignored is None for finding in findings)
    files = _files(inputs, None if has_error else script)
    outcome.changes, outcome.diff = files.changes(), files.diff()
    if not host.check_mode:
        files.write()
    if isinstance(outcome.facts, PlanFacts) and not host.check_mode:
        outcome.facts = replace(outcome.facts, files=files.paths)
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
    outcome.facts = _describe(needs, install.script if install else None)
    return text


def _describe(needs: Requirements, script: Script | None) -> PlanFacts:
    if script is None:
        return PlanFacts(needs.provider)
    reasons = {name: ["containerd runs it for every pod"] for name in needs.companions()} | needs.required
    names = script.plugins or needs.plugins_for_node()
    plugins = {name: reasons.get(name, []) for name in sorted(names)}
    return PlanFacts(needs.provider, plugins, not script.plugins, script.bin_dir, list(script.assets))
