"""What is wrong with a network itself, or with where its provider installs it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._cni.proof.protocol import LINKS
from .._core.commands import playbook
from .._core.findings import Finding, Severity
from .._model.codes import NETWORK_INVALID
from .._model.network.conflist import NETWORK_NAME, asks_for, is_meta
from .._model.network.loading import Attachment, Network
from .._model.providers import META_PLUGINS, PROVIDERS, of_plugin, own_plugins
from .._model.providers.base import Config, Provider
from .._model.providers.requirements import Choice, Placement
from .._model.runtime.model import DEFAULT_BIN_DIR, DEFAULT_CONF_DIR
from . import codes
from .needs import Requirements
from .node_plugins import NodePlugins, is_malformed, never_supported
from .releases import STANDARD, lowest_spec


def check_networks(node: NodePlugins) -> Iterator[Finding]:
    yield from _impossible_versions(node)
    for network in node.networks:
        if name := network.config.get("name"):
            yield from _refused_name(network.file, name)
        elif not (node.runtime.kind.names_network_by_file or network.meta):
            message = f"{network.file} has no name, so every pod is refused"
            yield NETWORK_INVALID(network.file, message).with_variant("name")
        yield from _meta_plugin_faults(network, node)
    for pod in node.pods:
        for attachment in pod:
            yield from _faults_of(attachment, node.is_running)
            yield from _unasked_mappings(attachment, node)


def provable(pods: Sequence[Sequence[Attachment]]) -> list[list[Attachment]]:
    """The networks without a known fault. Running the others would only report that fault a second time."""
    return [[each for each in pod if not any(_faults_of(each, is_running=True))] for pod in pods]


def _impossible_versions(node: NodePlugins) -> Iterator[Finding]:
    malformed = {network.file: use.cni_version for network, use in node.uses if is_malformed(use.cni_version)}
    for file, version in malformed.items():
        message = f"{file} has cniVersion {version!r}, which no plugin supports"
        fix = "Write three numbers, such as 1.0.0; no upgrade fixes this."
        yield NETWORK_INVALID(file, message, fix).with_variant("version")
    for network, use in node.uses:
        if network.file not in malformed and never_supported(use.plugin, use.cni_version):
            lowest = lowest_spec(use.plugin)
            message = f"{network.file} has cniVersion {use.cni_version}, but {use.plugin} needs {lowest} or later"
            yield NETWORK_INVALID(use.plugin, message, f"Raise cniVersion to {lowest}; no upgrade fixes this.")
        if use.is_top_level and use.cni_version == "1.1.0" and node.runtime.knows_spec_1_1 is False:
            message = f"{network.file} has cniVersion 1.1.0, and {node.runtime.title} cannot read a result of that"
            fix = "Set cniVersion to 1.0.0, or upgrade the runtime."
            yield NETWORK_INVALID(network.file, message, fix).with_variant("version")


def _entry_faults(entry: Config, file: str) -> Iterator[Finding]:
    for fault in of_plugin(entry["type"]).entry_faults(entry, file):
        yield NETWORK_INVALID(file, fault.message, fault.fix).with_variant(fault.variant)


def _meta_plugin_faults(network: Network, node: NodePlugins) -> Iterator[Finding]:
    for entry in filter(is_meta, network.entries()):
        provider = of_plugin(entry["type"])
        yield from _entry_faults(entry, network.file)
        for path in provider.awaited_files(entry):
            if not node.files.glob(path) and (node.survey.is_live or not path.startswith(("/run/", "/var/run/"))):
                message = f"{provider.title} in {network.file} needs the file {path}, which does not exist"
                fix = "Start the network provider that writes it, or correct the path."
                severity: Severity = "error" if node.is_running else "warning"
                yield codes.PREREQUISITE_MISSING(provider.name, message, fix, severity).with_variant(path)


def _refused_name(file: str, name: str) -> Iterator[Finding]:
    if not NETWORK_NAME.fullmatch(name):
        message = f"{file} has the name {name!r}, which the runtime refuses for every pod"
        fix = "Use only letters, digits, dots, dashes and underscores, and start with a letter or a digit."
        yield NETWORK_INVALID(file, message, fix).with_variant("name")


def _faults_of(network: Attachment, is_running: bool) -> Iterator[Finding]:
    file = network.file
    yield from _refused_name(file, network.name)
    for plugin in network.plugins:
        if not is_meta(plugin):
            yield from _entry_faults(plugin, file)
    if network.is_first and not any(map(_may_give_an_address, network.plugins)):
        # Installers leave such a file for loopback, until the provider's sorts before it.
        severity: Severity = "error" if is_running and network.is_default else "warning"
        names = ", ".join(plugin["type"] for plugin in network.plugins)
        yield codes.NETWORK_NO_ADDRESS(
            file, f"{file} runs only {names}, which gives a pod no address", severity=severity
        )


def _may_give_an_address(plugin: Config) -> bool:
    name = plugin["type"]
    if name in STANDARD:
        return name in (*LINKS, "tap") and bool((plugin.get("ipam") or {}).get("type"))
    return not of_plugin(name).is_mesh


def _unasked_mappings(network: Attachment, node: NodePlugins) -> Iterator[Finding]:
    """A runtime that serves hostPorts itself passes no mappings."""
    portmaps = [plugin for plugin in network.plugins if plugin["type"] == "portmap"]
    if portmaps and network.is_first and "portMappings" in node.runtime.capabilities:
        is_passed_on = "portMappings" in network.capabilities
        if not (is_passed_on and any(asks_for(plugin, "portMappings") for plugin in portmaps)):
            entry = f"portmap in {network.file}" if is_passed_on else f"{META_PLUGINS}, which attaches {network.file},"
            message = f"{entry} lacks capabilities.portMappings, so it is handed no mappings and no hostPort works"
            yield codes.CAPABILITY_MISSING(network.file, message)


@dataclass(frozen=True)
class _Place:
    directory: str
    reason: str
    is_named: bool
    is_certain: bool


def check_provider_directories(node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    if not (node.runtime.name and node.runtime.is_understood):
        return
    said: list[Choice | Placement] = [*(each for each in needs.choices if not each.conflist), *needs.placements]
    names = dict.fromkeys(each.provider for each in said)
    for provider in (PROVIDERS[name] for name in names):
        mentions = [each for each in said if each.provider == provider.name]
        is_withheld = any(isinstance(each, Choice) and set(provider.binaries) & each.withholds for each in mentions)
        # A meta-plugin reads another provider's network and plugin from directories of its own.
        metas = [PROVIDERS[name] for name in names if PROVIDERS[name].attaches_networks and name != provider.name]
        if provider.bin_volume and not is_withheld:
            yield from _plugin(node, provider, mentions, metas)
        if provider.conf_volume and not metas:
            yield from _network(node, provider, mentions)


def redirection(node: NodePlugins, directory: str) -> str:
    """The fix that makes the runtime read this directory."""
    there = {} if directory == node.bin_dir else {"cni_plugins_bin_dir": directory}
    command = playbook("site", node_config_runtime_dirs=True, **there)
    return f"To make {node.runtime.name} read {directory}, run the site playbook: {command}."


def _place(mentions: list[Choice | Placement], named: list[str | None], default: str) -> _Place | None:
    """None for a DaemonSet without that volume, which installs nothing there."""
    for each, directory in reversed(list(zip(mentions, named, strict=True))):
        if directory:
            return _Place(posixpath.normpath(directory), each.reason, is_named=True, is_certain=True)
    choices = [each for each in mentions if isinstance(each, Choice)]
    if len(choices) < len(mentions):
        return None
    return _Place(default, mentions[0].reason, is_named=False, is_certain=any(choice.names_dirs for choice in choices))


def _plugin(
    node: NodePlugins, provider: Provider, mentions: list[Choice | Placement], metas: list[Provider]
) -> Iterator[Finding]:
    place = _place(mentions, [each.bin_dir for each in mentions], DEFAULT_BIN_DIR)
    plugin = own_plugins(provider.name)[0]
    read = [*node.dirs_for(plugin), *(node.resolved(path) for meta in metas if (path := meta.delegate_dir({})))]
    if place and node.resolved(place.directory) not in read:
        fix = f"Have {provider.title} install to {node.search_dirs[0]}, or have the runtime read {place.directory}."
        if node.runtime.is_redirectable:
            fix += f" {redirection(node, place.directory)}"
        is_there = any(map(node.find, own_plugins(provider.name)))
        says = f"{node.runtime.reads}, but {provider.title} puts {plugin}"
        yield from (each.concerning(plugin) for each in _mismatch(node, place, says, fix, is_there))


def _network(node: NodePlugins, provider: Provider, mentions: list[Choice | Placement]) -> Iterator[Finding]:
    place, runtime = _place(mentions, [each.conf_dir for each in mentions], DEFAULT_CONF_DIR), node.runtime
    if place and node.resolved(place.directory) != node.resolved(runtime.conf_dir):
        fix = f"Have {provider.title} write to {runtime.conf_dir}, or have the runtime read {place.directory}."
        own = own_plugins(provider.name) or provider.requires
        is_there = any(use.plugin in own for _network, use in node.uses)
        says = f"{runtime.name} reads networks from {runtime.conf_dir}, but {provider.title} puts its own"
        yield from _mismatch(node, place, says, fix, is_there)


def _mismatch(node: NodePlugins, place: _Place, says: str, fix: str, is_there: bool) -> Iterator[Finding]:
    """What is on the node overrules a default that we only assumed."""
    if place.is_named or not is_there:
        severity: Severity = "error" if node.is_running and place.is_certain and not is_there else "warning"
        message = f"{says} in {place.directory}{'' if place.is_named else ' by default'} ({place.reason})"
        yield codes.DIRECTORY_MISMATCH(place.directory, message, fix, severity).with_variant("provider")
