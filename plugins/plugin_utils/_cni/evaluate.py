"""Judge a node's plugins: the static checks, then the proof."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace
from typing import cast

from ...module_utils._cni.binaries import UNKNOWN_RELEASE
from ...module_utils._cni.record import KEPT_DIR
from ...module_utils._facts.runtime.survey import RuntimeSurvey
from .._core.findings import Code, Finding, codes_in
from .._model import codes as network_codes
from .._run.host import Host
from . import codes, network_checks, variables
from .change import Change
from .codes import OF_THE_PROOF
from .needs import USUAL_CHAIN, Requirements
from .node_plugins import Binary, NodePlugins
from .plugin_checks import check_plugins, expected_plugins
from .proof import Proof, Subject, prove
from .proof_chains import ProofContext
from .releases import STANDARD, WITH_KNOWN_CVES
from .report import PluginFacts, PluginStatus

OF_INSTALLING = (
    *(codes.RELEASE_UNPINNED, codes.DOWNLOAD_FAILED, codes.CHECKSUM_MISMATCH, codes.SOURCE_INVALID),
    *(codes.PLUGIN_FOREIGN, codes.PLUGIN_RESTORED),
)
OF_UNDOING = (codes.REMOVAL_REFUSED, codes.REMOVAL_SKIPPED, codes.NOTHING_TO_UNDO)
ALL_CODES = codes_in(codes)
_OF_NETWORKS = (
    *(codes.PLUGIN_MISSING, codes.PLUGIN_BROKEN, codes.PLUGIN_TOO_OLD, codes.PROVIDER_BINARY, codes.LABEL_WRONG),
    *(codes.RELEASE_VULNERABLE, codes.NETWORK_NO_ADDRESS, codes.CAPABILITY_MISSING, codes.PROVIDER_EXCLUSIVE),
    *(codes.DIRECTORY_MISMATCH, *OF_THE_PROOF),
)


def _skipped_codes(node: NodePlugins, needs: Requirements) -> set[Code]:
    """The checks that a fault of the node, or its architecture, kept from running."""
    skipped: set[Code] = set()
    if not node.runtime.is_understood:
        skipped |= {*_OF_NETWORKS, codes.DIRECTORY_NOEXEC, network_codes.NETWORK_INVALID, network_codes.NETWORK_SKIPPED}
    if node.stored.findings:
        skipped.update(_OF_NETWORKS)
    if node.record.damage:
        skipped |= {codes.PLUGIN_MODIFIED, codes.CHANGE_INTERRUPTED}
    for name in expected_plugins(node, needs):
        binary = node.find(name)
        if name in WITH_KNOWN_CVES & STANDARD and not (binary and binary.release):
            skipped.add(codes.RELEASE_VULNERABLE)
        if name in STANDARD and (binary is None or binary.defect or binary.cni_versions is None):
            skipped.add(codes.PLUGIN_TOO_OLD)
            skipped |= set() if binary and binary.defect else {codes.PLUGIN_BROKEN}
    return skipped


@dataclass(frozen=True)
class Evaluation:
    findings: list[Finding]
    facts: PluginFacts
    failures: set[tuple[str, str]]
    """Each plugin that failed the proof, with the code of the way in which it did."""
    skipped_codes: tuple[Code, ...]


def evaluate(host: Host, node: NodePlugins, needs: Requirements, is_foreseen: bool = False) -> Evaluation:
    proof = (
        _proof(host, node, needs, is_foreseen)
        if host.inputs[variables.VERIFY]
        else Proof([], {}, skipped_codes=OF_THE_PROOF)
    )
    findings = check_plugins(node, needs, host.inputs)
    findings += (each.hiding(*OF_THE_PROOF) if each.severity == "unchecked" else each for each in proof.findings)
    skipped = sorted(_skipped_codes(node, needs).union(proof.skipped_codes), key=lambda code: code.name)
    return Evaluation(findings, describe(node, needs, proof.status), proof.failures, tuple(skipped))


def new_failures(host: Host, node: NodePlugins, needs: Requirements, rollback: Change) -> set[tuple[str, str]]:
    """What would fail the proof after this rollback, of the plugins that pass it now."""
    if not (host.inputs[variables.VERIFY] and node.seen.can_run):
        return set()
    failures = failures_before(host, node, needs, rollback)
    failing = {name for name, _code in _proof(host, node, needs, is_foreseen=False).failures} if failures else set()
    return {(name, code) for name, code in failures if name not in failing}


def failures_before(host: Host, node: NodePlugins, needs: Requirements, rollback: Change) -> set[tuple[str, str]]:
    """What fails the proof with the plugins that this rollback would put back. They are run where we keep them."""
    subject = _subject(rollback.foresee(node), needs)
    paths, copies = dict(subject.paths), []
    for step in rollback.steps:
        name = posixpath.basename(step.path)
        if step.after and paths.get(name) == step.path and "link" in step.after:
            paths[name] = posixpath.join(posixpath.dirname(step.path), step.after["link"])
        elif step.after and paths.get(name) == step.path:
            paths[name] = f"{KEPT_DIR}/{step.after['sha256']}"
            copies.append(name)
    return prove(host, replace(subject, paths=paths, copies=copies)).failures


def _can_run(node: NodePlugins, binary: Binary) -> bool:
    directory = node.directory(posixpath.dirname(binary.path))
    is_noexec = directory and directory.noexec_mount
    is_supported = binary.cni_versions is None or node.cni_versions_for(binary.name) <= set(binary.cni_versions)
    return not binary.defect and not is_noexec and is_supported


def _subject(node: NodePlugins, needs: Requirements) -> Subject:
    expected = expected_plugins(node, needs)
    found = filter(None, map(node.find, STANDARD | expected))
    paths = {binary.name: binary.path for binary in found if _can_run(node, binary)}
    needed = (expected or (node.ours & USUAL_CHAIN)) | ({"loopback"} & node.ours)
    setting = ProofContext(
        node.runtime, node.files, STANDARD & set(paths), node.survey.is_live, node.seen.has_firewalld
    )
    pods, helper_dirs = network_checks.provable(node.pods), cast(RuntimeSurvey, node.survey.runtime).helper_dirs
    return Subject(paths, needed & set(paths), pods, setting, node.is_running, helper_dirs=helper_dirs)


def _proof(host: Host, node: NodePlugins, needs: Requirements, is_foreseen: bool) -> Proof:
    subject = _subject(node, needs)
    if not subject.needed:
        return Proof([], {}, skipped_codes=OF_THE_PROOF)
    if is_foreseen or not node.seen.can_run:
        cause = "a dry run does not install them" if is_foreseen else f"this machine cannot run {node.arch} programs"
        finding = codes.NOT_RUN("plugins", f"{', '.join(sorted(subject.needed))} could not be proven: {cause}")
        return Proof([finding], dict.fromkeys(subject.needed, "unchecked"), skipped_codes=OF_THE_PROOF)
    proof = prove(host, subject)
    is_whole = expected_plugins(node, needs) <= set(subject.paths) and subject.pods == node.pods
    return proof if is_whole else replace(proof, skipped_codes=OF_THE_PROOF)


def describe(node: NodePlugins, needs: Requirements, proof: dict[str, str]) -> PluginFacts:
    """The node's plugins as the report and the task's result show them."""
    present = {name for directory in node.all_dirs for name in node.names_in(directory)}
    named = {use.plugin: [f"{network.file} names {use.plugin} at {use.key}"] for network, use in node.uses}
    reasons = named | needs.required
    plugins = {}
    for name in sorted(set(reasons) | node.ours | (present & (STANDARD | needs.provided))):
        binary = node.find(name) if name in reasons else node.find(name) or node.installed(name)
        plugins[name] = PluginStatus(
            required=reasons.get(name, []),
            present=binary is not None,
            owner=_owner(binary, needs) if binary else "provider" if name in needs.provided else None,
            sha256=binary.sha256 if binary else None,
            proof="failed" if binary and binary.defect else proof.get(name),
            release=(binary.release or UNKNOWN_RELEASE) if binary else None,
        )
    sources = sorted({entry["source"] for entry in node.record.files.values() if entry.get("source")})
    return PluginFacts(needs.provider, node.arch, node.bin_dir, ", ".join(sources) or None, plugins)


def _owner(binary: Binary, needs: Requirements) -> str:
    if binary.name in needs.never_taken_over | needs.provided and not binary.is_as_recorded:
        return "provider"
    return "nodeready" if binary.entry else "other"
