"""The releases of a node's plugins: their known CVEs, and whether they are those of the named source."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._core.findings import Finding, Refusal
from ..._core.versions import numbers
from ..._steps.fleet import some
from ..._steps.step import Host
from .. import codes, variables
from ..needs.requirements import USUAL_CHAIN, Requirements
from ..node_plugins import Binary, NodePlugins
from ..supply.choice import Source, choose_source
from ..supply.delivery import Supply
from ..supply.releases import STANDARD, vulnerabilities


def vulnerable(node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    by_release: dict[str, dict[str, Binary]] = {}
    for binary in filter(None, map(node.find, sorted(node.needed_now | set(needs.required) or USUAL_CHAIN))):
        if binary.release:
            by_release.setdefault(binary.release, {})[binary.name] = binary
    for release, binaries in sorted(by_release.items()):
        fixes = {_upgrade(binary, needs): None for name, binary in binaries.items() if vulnerabilities(release, [name])}
        yield from (replace(finding, fix=" ".join(fixes)) for finding in vulnerabilities(release, binaries))


def _upgrade(binary: Binary, needs: Requirements) -> str:
    if binary.name not in STANDARD or (binary.name in needs.never_taken_over and not binary.is_as_recorded):
        return f"Upgrade the network provider, which brings its own {binary.name}."
    if binary.is_as_recorded:
        return "Give cni_plugins_version or cni_plugins_source a fixed release, and run the site playbook."
    return (
        "Upgrade the package that installed it, unless its vendor has added the fix; or set cni_plugins_replace to"
        " true, and run the site playbook."
    )


def behind(host: Host, node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    """Without a named source there is nothing to be behind of. Nothing is downloaded."""
    if not (host.inputs.is_set(variables.VERSION) or host.inputs.is_set(variables.SOURCE)):
        return
    theirs = (node.needed_now | needs.ours_to_supply()) & STANDARD - needs.never_taken_over - needs.provided
    # One of ours that was altered has a finding of its own.
    installed = filter(None, map(node.installed, sorted(node.ours | theirs)))
    binaries = [binary for binary in installed if not binary.defect and (binary.is_as_recorded or not binary.entry)]
    if not binaries:
        return
    try:
        source = choose_source(host.inputs, needs, node.arch)
        supply = Supply(host, source, node.record.source)
        index = supply.index if supply.is_at_hand or not source.is_remote else None
    except Refusal as refusal:
        cause = refusal.findings[0]
        message = f"The plugins were not compared with their source: {cause.message}"
        yield codes.BEHIND_SOURCE("source", message, cause.fix, "unchecked")
        return
    if index is None:
        differing = [binary for binary in binaries if _is_from_elsewhere(binary, source, node)]
    else:
        differing = [each for each in binaries if each.sha256 != index.get(each.name, vars(each))["sha256"]]
    named = f"release {source.release.version}" if source.release else source.shown
    if ours := [binary for binary in differing if binary.entry]:
        yield codes.BEHIND_SOURCE("plugins", f"The node is behind its source, {named}: {_listed(ours)}")
    if foreign := [binary for binary in differing if not binary.entry]:
        message = f"The node is behind its source, {named}, in plugins that someone else installed: {_listed(foreign)}"
        fix = "Set cni_plugins_replace to true, and run the site playbook."
        yield codes.BEHIND_SOURCE("plugins of others", message, fix)


def _is_from_elsewhere(binary: Binary, source: Source, node: NodePlugins) -> bool:
    """For an archive that the node has never seen."""
    if source.release and binary.release:
        return binary.name in source.release.plugins and numbers(binary.release) != numbers(source.release.version)
    return binary.entry is not None and (node.record.source is not None or binary.entry.get("source") != source.shown)


def _listed(binaries: Collection[Binary]) -> str:
    releases = sorted({binary.release or "unknown" for binary in binaries})
    names = some([binary.name for binary in binaries], 5)
    return f"{names} {'differs' if len(binaries) == 1 else 'differ'} from it (release {', '.join(releases)})"
