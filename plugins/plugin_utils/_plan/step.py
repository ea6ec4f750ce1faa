"""The plan step: judge the manifests, write what makes a new node right at first boot, and say so on the terminal."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._node.redaction import without_credentials
from .._bottlerocket.compose import has_variables
from .._cni import variables as cni_variables
from .._cni.needs import Requirements, combine
from .._core import variables
from .._core.findings import CheckError
from .._core.inputs import Inputs
from .._health.workloads import read_needs
from .._model.cluster.nodes import is_node
from .._report import baseline, plan_codes
from .._report.inputs import Input, taken_by_roles
from .._report.registry import DOMAINS
from .._report.text import visible
from .._run.facts import Facts
from .._run.host import Host
from .._run.outcome import Outcome
from .._run.own_node import each_pool, network_requirements
from . import changes, kops_hook, references
from .changes import Setting
from .files import FirstBootFiles, carriers
from .install import Asset, Script, for_linux

VARIABLES = (
    *cni_variables.VARIABLES,
    *(each for domain in DOMAINS if domain.check_manifests for each in domain.variables),
)


def plan(host: Host) -> Outcome:
    inputs = host.inputs
    outcome = Outcome(fleet_findings=list(host.manifests().faults()), failed=bool(host.unreadable_manifests()))
    # One check's error stops no other, so that one run shows all that is wrong.
    for domain in DOMAINS:
        with _collecting_errors(outcome):
            outcome.fleet_findings += domain.check_manifests(host) if domain.check_manifests else []
            if domain.plan_facts and (facts := domain.plan_facts(host)):
                host.log.cluster_facts[domain.role] = facts
    with _collecting_errors(outcome):
        outcome.fleet_findings += host.manifests().extract(references.dangling)
    contents: dict[str, str] = {}
    with _collecting_errors(outcome):
        contents = _plan_cni(host, outcome)
    # The first-boot files are the fix for a missing hook, so that error does not withhold them.
    others = (finding for finding in outcome.fleet_findings if finding.code != plan_codes.KOPS_HOOK_MISSING.name)
    findings = variables.policy(inputs).apply(others)
    has_error = any(finding.is_open_error for finding in findings)
    files = _files(inputs, {} if has_error else contents)
    outcome.changes, outcome.diff = files.changes(), files.diff()
    if not host.check_mode:
        files.write()
    if isinstance(outcome.facts, PlanFacts) and not host.check_mode:
        outcome.facts = replace(outcome.facts, files=files.paths)
    return outcome


def discard_files(inputs: Inputs) -> None:
    """After a failure, an earlier plan's files must not pass for this one's."""
    _files(inputs, {}).write()


@contextmanager
def _collecting_errors(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        outcome.fleet_findings += (each.incomplete() for each in error.findings)
        outcome.failed = True


def _files(inputs: Inputs, contents: dict[str, str]) -> FirstBootFiles:
    return FirstBootFiles(inputs[variables.OUTPUT_DIR] / "first-boot", contents)


def _plan_cni(host: Host, outcome: Outcome) -> dict[str, str]:
    """Fill in the outcome, and give the first-boot files that the cluster needs."""
    host.inputs.check(cni_variables.VARIABLES)
    found = network_requirements(host)
    outcome.fleet_findings += (each for pool in each_pool(host) for each in combine(pool.requirements()).findings)
    needs = replace(combine(found, host.inputs[cni_variables.EXTRA]), release_in_use=kops_hook.hooked_release(host))
    documents = host.manifests().documents()
    is_about_others = has_variables(host.inputs) or any(taken_by_roles(documents)) or any(map(is_node, documents))
    if not (found or is_about_others):
        cause = "holds nothing that we check" if host.inputs[variables.MANIFESTS] else "is not set"
        message = f"nodeready_manifests {cause}, so nothing was checked, and the plan is for an unknown provider"
        outcome.fleet_findings.append(plan_codes.NOTHING_TO_CHECK(variables.MANIFESTS.name, message))
    outcome.fleet_findings += [*needs.findings, *kops_hook.missing_hooks(host, is_plan=True)]
    is_asked_for = bool(found) or any(map(host.inputs.is_set, cni_variables.VARIABLES))
    # Bottlerocket has the plugins in its image, and cannot run the script.
    applies = not host.is_bottlerocket and (is_asked_for or not is_about_others)
    has_needs = bool(host.manifests().extract(read_needs).workloads)
    host.log.needs_provider = has_needs or (is_asked_for and not host.is_bottlerocket)
    install = for_linux(host.inputs, needs) if applies else None
    text = install.script.render() if install else None
    outcome.fleet_findings += [*(install.findings if install else ()), *kops_hook.outdated_hooks(host, text)]
    outcome.facts = _describe(needs, install.script) if install else PlanFacts(needs.provider, is_about_cni=applies)
    settings = host.manifests().extract(changes.settings)
    outcome.facts = replace(outcome.facts, network=[each for each in settings if not each.is_assumed])
    if earlier := _earlier_plan(host.inputs):
        outcome.fleet_findings += changes.disruptions(earlier, settings, needs)
        outcome.fleet_findings += changes.new_requirements(earlier, needs, found) if install else ()
    return carriers(text, has_kops_cluster=bool(needs.kops_clusters)) if text else {}


def _earlier_plan(inputs: Inputs) -> dict[str, Any]:
    """The report says what is wrong with a baseline."""
    with suppress(CheckError):
        return baseline.read(path).plan if (path := inputs[variables.BASELINE]) else {}
    return {}


def _describe(needs: Requirements, script: Script) -> PlanFacts:
    reasons = {name: ["containerd runs it for every pod"] for name in needs.companions()} | needs.required
    names = script.plugins or needs.plugins_for_node()
    plugins = {name: reasons.get(name, []) for name in sorted(names)}
    return PlanFacts(needs.provider, plugins, not script.plugins, script.bin_dir, list(script.assets))


@dataclass(frozen=True)
class PlanFacts(Facts):
    provider: str | None
    plugins: dict[str, list[str]] = field(default_factory=dict)
    """The reasons for each plugin, by its name."""
    whole_archive: bool | None = None
    bin_dir: str | None = None
    assets: list[Asset] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    network: list[Setting] = field(default_factory=list)
    is_about_cni: bool = field(default=True, repr=False)
    """False where the inputs are only about Bottlerocket, or about workloads."""

    def stored(self) -> dict[str, Any]:
        """Format 1 leaves out what describes a script, where there is none."""
        absent = () if self.assets else ("whole_archive", "bin_dir")
        return {key: value for key, value in super().stored().items() if key not in absent}


def terminal_text(plan: PlanFacts | None, inputs: Sequence[Input], host: str, dry_run: bool) -> str:
    """A few lines. The report lists the files that were read, the plugins, and the downloads with their digests."""
    lines = [] if host == "localhost" else [f"With the variables of {host}"]
    if inputs:
        lines.append(_about_sources(inputs))
    if plan and (plan.provider or plan.is_about_cni):
        lines += [f"Provider: {plan.provider or 'not known'}", _about_files(plan, dry_run)]
    return "\n".join(visible(without_credentials(line)) for line in lines)


def _about_sources(inputs: Sequence[Input]) -> str:
    counts = Counter(
        "checked" if each.taken else "unreadable" if each.status == "unreadable" else "other" for each in inputs
    )
    said = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("checked", "unreadable", "other") if counts[kind])
    return f"Sources: {said}. The report says what was taken from each."


def _about_files(plan: PlanFacts, dry_run: bool) -> str:
    if not plan.assets:
        return "This cluster needs no plugins from us, so there are no first-boot files."
    if plan.files:
        return f"First-boot files, which install the CNI plugins: {os.path.dirname(plan.files[0])}"
    return f"No first-boot files were written, since {'this is a dry run' if dry_run else 'there is an error'}."
