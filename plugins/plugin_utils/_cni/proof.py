"""Prove a node's plugins by running them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from ...module_utils._cni_probe.protocol import Report
from .._core import variables
from .._core.findings import Finding
from .._core.step import Host
from . import proof_chains
from . import proof_codes as codes
from .proof_faults import Verdict, judge

TIMEOUT_SECONDS = 20
"""For each call of a plugin. A sound one takes well under a second."""


@dataclass(frozen=True)
class Proof:
    findings: list[Finding]
    status: dict[str, str]
    """Each plugin's name, to proven, version-only, failed or unchecked."""


def prove(
    host: Host,
    standard: Mapping[str, str],
    others: Mapping[str, str],
    networks: Sequence[dict[str, Any]],
    needed: Collection[str],
) -> Proof:
    """Run the `standard` plugins that are `needed` or in a network, and ask `others` for VERSION.

    Both mappings go from a plugin's name to its path as the node names it. The standard plugins have answered
    VERSION in the survey, so those that nothing uses are not started again.
    """
    in_use = {*needed, *(name for network in networks for name in proof_chains.named_by(network))}
    paths = {**others, **{name: path for name, path in standard.items() if name in in_use}}
    status = dict.fromkeys([*standard, *others], "version-only")
    if not paths:
        return Proof([], status)
    chains = proof_chains.plan(networks, in_use, standard)
    request = {"root": host.inputs[variables.ROOT], "plugins": paths, "chains": chains, "timeout": TIMEOUT_SECONDS}
    report = cast(Report, host.call("_cni_probe", request))

    verdicts = [(fault["plugin"], judge(fault, paths[fault["plugin"]], report)) for fault in report["faults"]]
    verdicts += _version_conflicts(networks, paths, report)
    not_passed = proof_chains.run_by(chains) - set(report["passed"])
    status |= dict.fromkeys(report["passed"], "proven") | dict.fromkeys(not_passed, "unchecked")
    findings = []
    for name, (finding, verdict) in verdicts:
        if verdict and status[name] != "failed":
            status[name] = verdict
        if finding:
            is_harmless = finding.severity == "error" and name not in in_use
            findings.append(replace(finding, severity="warning") if is_harmless else finding)
    if unexplained := sorted(not_passed - {finding.subject for finding in findings}):
        findings.append(_not_run(unexplained, report))
    return Proof(list(dict.fromkeys(findings)), status)


def _version_conflicts(
    networks: Sequence[dict[str, Any]], paths: Mapping[str, str], report: Report
) -> Iterator[tuple[str, Verdict]]:
    for network in networks:
        version = proof_chains.version_of(network)
        for name in proof_chains.named_by(network):
            supported = report["versions"].get(name)
            if supported and version not in supported:
                message = (
                    f"Network {network.get('name')} has cniVersion {version}, "
                    f"but {paths[name]} supports only {', '.join(supported)}"
                )
                yield name, Verdict(codes.PROOF_VERSION(name, message), "failed")


def _not_run(names: list[str], report: Report) -> Finding:
    listed = ", ".join(names)
    if report["no_sandbox"]:
        message = f"Namespaces cannot be made here ({report['no_sandbox']}), so only VERSION was asked of {listed}"
        return codes.PROOF_UNCHECKED("namespaces", message)
    message = f"Only VERSION was asked of {listed}, for want of a CNI version in common with the other plugins"
    return codes.PROOF_UNCHECKED("versions", message, "Install all of the standard plugins from one release.")
