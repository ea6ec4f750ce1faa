"""What changes nothing: cni_check, cni_info and the filter cni_assets."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...module_utils._cni.binaries import UNKNOWN_RELEASE
from .._core import convert
from .._core.findings import CheckError, Finding
from .._core.inputs import Inputs, checked
from .._core.versions import dotted, numbers
from .._model.network.documents import read
from .._model.network.loading import Network
from .._model.runtime.model import Runtime
from .._run.facts import Facts
from .._run.host import Host, absent_root
from .._run.outcome import Outcome
from .._run.own_node import each_pool
from .._sources.documents import flatten
from .._sources.reading import with_unwrapped
from . import codes, plugin_checks, variables
from .choice import is_named
from .evaluate import OF_INSTALLING, OF_UNDOING, evaluate
from .needs import cluster_requirements, combine, needs_of, provider_dirs
from .node_plugins import Binary, NodePlugins, survey_plugins
from .proof import recall_last_proof, reusing_last_proof
from .releases import Release, vulnerabilities

_RUNTIME_KEYS = (
    *("name", "config_files", "config_version", "bin_dirs", "bin_dirs_set_by", "conf_dir", "max_conf_num"),
    *("conf_template", "handler_conf_dirs", "default_network", "needs_loopback", "appends_plugins"),
)


@dataclass(frozen=True)
class NetworkInfo:
    """A network without the configuration itself, which may hold a token."""

    file: str
    name: str | None
    cni_version: str
    state: str
    plugins: list[str]
    missing: list[str]


@dataclass(frozen=True)
class CniInfo(Facts):
    arch: str
    provider: str | None
    runtime: Runtime
    network: NetworkInfo | None
    networks: list[NetworkInfo]
    binaries: list[Binary]

    def returned(self) -> dict[str, Any]:
        return self.stored() | {"runtime": _runtime(self.runtime), "binaries": list(map(_binary, self.binaries))}


def examine_nodes(host: Host, names: Mapping[str, str]) -> dict[str, Outcome]:
    """A cluster shows no node's plugins. What is wrong with its provider's settings holds for all."""
    findings: list[Finding] = []
    for pool in each_pool(host):
        try:
            findings += combine(pool.requirements()).findings
        except CheckError as error:
            findings += error.findings
    return dict.fromkeys(names.values(), Outcome(fleet_findings=findings, skipped=True))


def check(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    host.inputs.check(variables.VARIABLES)
    cluster = cluster_requirements(host)
    node = survey_plugins(
        host, always_hash=True, directories=provider_dirs(cluster), last_proof=recall_last_proof(host)
    )
    needs = needs_of(host, cluster, node)
    evaluation = evaluate(reusing_last_proof(host, node, remember=False), node, needs)
    about_root = absent_root(host, node.survey, is_audit=True)
    findings = [*about_root, *evaluation.findings, *plugin_checks.behind(host, node, needs)]
    skipped = (*evaluation.skipped_codes, *OF_INSTALLING, *OF_UNDOING)
    skipped += () if is_named(host.inputs, node.arch) else (codes.BEHIND_SOURCE,)
    return Outcome(findings, facts=evaluation.facts, skipped_codes=skipped)


def info(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    node = survey_plugins(host, always_hash=True)
    binaries = (node.binary(posixpath.join(path, name)) for path in node.all_dirs for name in node.names_in(path))
    networks = [_network(node, network) for network in node.networks]
    loaded = next((network for network in networks if network.state == "loaded"), None)
    provider = needs_of(host, [], node).provider
    facts = CniInfo(node.arch, provider, node.runtime, loaded, networks, list(filter(None, binaries)))
    about_root = absent_root(host, node.survey, is_audit=False)
    return Outcome([*about_root, *node.runtime.findings, *node.stored.findings], facts=facts)


def _runtime(runtime: Runtime) -> dict[str, Any]:
    release = dotted(runtime.release) if runtime.release else None
    return {key: getattr(runtime, key) for key in _RUNTIME_KEYS} | {"release": release}


def _network(node: NodePlugins, network: Network) -> NetworkInfo:
    names = list(dict.fromkeys(use.plugin for use in network.uses))
    missing = [name for name in names if node.missing(name)]
    return NetworkInfo(
        network.file, network.config.get("name"), network.uses[0].cni_version, network.state, names, missing
    )


def _binary(binary: Binary) -> dict[str, Any]:
    seen = {key: getattr(binary, key) for key in ("name", "path", "sha256", "cni_versions", "defect")}
    return seen | {"managed": binary.is_as_recorded, "release": binary.release or UNKNOWN_RELEASE}


def cni_assets(documents: object, arch: object, inputs: Inputs) -> dict[str, Any]:
    architectures = checked("arch", lambda value: list(map(variables.architecture, convert.words(value))), arch)
    needs = combine(read(with_unwrapped(flatten(documents))))
    choose = partial(Release.choose, inputs[variables.VERSION], inputs[variables.MIRROR], needs.kops_clusters)
    releases = {name: choose(name) for name in architectures}
    release = min(releases.values(), key=lambda each: numbers(each.version), default=choose())
    plugins = needs.plugins_for_node(release.plugins if needs.installs_everything(inputs[variables.SELECTION]) else ())
    findings = [*needs.findings, *(vulnerabilities(release.version, needs.to_be_run()) if plugins else ())]
    return {
        "provider": needs.provider,
        "install_bundle": needs.install_bundle,
        "required": needs.required,
        "provided": sorted(needs.provided),
        "plugins": sorted(plugins),
        "assets": [
            {"arch": name, "version": each.version, "url": each.url(name), "sha256": each.digest(name)}
            for name, each in releases.items()
            if plugins
        ],
        "findings": [finding.as_dict() for finding in findings],
    }
