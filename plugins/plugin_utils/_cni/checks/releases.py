"""The releases of a node's plugins: their known CVEs, and whether they are those of the named source."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ....module_utils._cni_proof.protocol import option
from ..._core.findings import Finding, Refusal
from ..._core.versions import numbers
from ..._network import conflist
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
    backends = _backends(node)
    for binary in filter(None, map(node.find, sorted(node.needed_now | set(needs.required) or USUAL_CHAIN))):
        if binary.release:
            by_release.setdefault(binary.release, {})[binary.name] = binary
    for release, binaries in sorted(by_release.items()):
        affected = (binary for name, binary in binaries.items() if vulnerabilities(release, [name], backends))
        fix = " ".join(dict.fromkeys(_upgrade(binary, needs) for binary in affected))
        yield from (replace(finding, fix=fix) for finding in vulnerabilities(release, binaries, backends))


def _backends(node: NodePlugins) -> dict[str, list[object]]:
    """By plugin, what each use of it names."""
    backends: dict[str, list[object]] = {}
    for network in node.networks.wanted:
        configs = [network.config]
        for plugin in (plugin for config in configs for _key, plugin in conflist.plugins_of(config)):
            configs += conflist.delegates_of(plugin)
            backends.setdefault(str(plugin.get("type")), []).append(option(plugin, "backend"))
    return backends


def _upgrade(binary: Binary, needs: Requirements) -> str:
    if binary.name not in STANDARD or (binary.name in needs.never_taken_over and not binary.is_as_recorded):
        return f"Upgrade the network provider, which brings its own {binary.name}."
    if binary.is_as_recorded:
        return "Give cni_plugins_version or cni_plugins_source a fixed release, and run the site playbook."
    return (
        "Upgrade the package that installed it, unless its vendor has added the fix; or set cni_plugins_replace to"
        " true, and run the site playbook."
    )


def has_named_source(host: Host) -> bool:
    return host.inputs.is_set(variables.VERSION) or host.inputs.is_set(variables.SOURCE)


def behind(host: Host, node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    """Without a named source there is nothing to be behind of. Nothing is downloaded."""
    if not has_named_source(host):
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
    if ours := [binary for binary in differing if binary.entry]:
        yield _differing("plugins", ours, source, codes.BEHIND_SOURCE.fix)
    if foreign := [binary for binary in differing if not binary.entry]:
        fix = "Someone else installed them, so set cni_plugins_replace to true, and run the site playbook."
        yield _differing("plugins of others", foreign, source, fix)


def _differing(subject: str, binaries: Collection[Binary], source: Source, fix: str) -> Finding:
    """Only a release tells its age. Any other source may be older than what the node has."""
    named = f"release {source.release.version}" if source.release else source.shown
    releases = sorted({binary.release or "unknown" for binary in binaries})
    names = f"{some([binary.name for binary in binaries], 5)} {'differs' if len(binaries) == 1 else 'differ'}"
    message = f"{names} from the named source, {named}. The node has release {', '.join(releases)}"
    if not source.release:
        fix = f"{fix} First see that the source is not the older one."
    elif any(each.release and numbers(each.release) > numbers(source.release.version) for each in binaries):
        fix = f"The node's release is newer, so name that one in cni_plugins_version. To go back instead: {fix}"
    return codes.BEHIND_SOURCE(subject, message, fix)


def _is_from_elsewhere(binary: Binary, source: Source, node: NodePlugins) -> bool:
    """For an archive that the node has never seen."""
    if source.release and binary.release:
        return binary.name in source.release.plugins and numbers(binary.release) != numbers(source.release.version)
    return binary.entry is not None and (node.record.source is not None or binary.entry.get("source") != source.shown)
