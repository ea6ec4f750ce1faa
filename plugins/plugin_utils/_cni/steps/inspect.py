"""The steps that only look: cni_check and cni_info."""

from __future__ import annotations

import posixpath
from typing import Any

from ..._network.loading import Network
from ..._runtime.model import Runtime
from ..._steps import roots
from ..._steps.step import Host, Outcome
from .. import variables
from ..needs.node_needs import cluster_claims, needs_of, provider_dirs
from ..node_plugins import Binary, NodePlugins, survey_plugins
from ..proof import last_proof
from .evaluate import evaluate

_RUNTIME_KEYS = (
    *("name", "config_files", "config_version", "bin_dirs", "bin_dirs_set_by", "conf_dir", "max_conf_num"),
    *("conf_template", "handler_conf_dirs", "default_network", "needs_loopback", "appends_plugins"),
)


def check(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    host.inputs.check(variables.VARIABLES)
    cluster = cluster_claims(host)
    node = survey_plugins(
        host, always_hash=True, directories=provider_dirs(cluster), last_proof=last_proof.recall(host)
    )
    verdict = evaluate(last_proof.answering(host, node.reply, remember=False), node, needs_of(host, cluster, node))
    absent_root = roots.absent(host, node.reply["has_root"], is_audit=True)
    return Outcome([*absent_root, *verdict.findings], detail=verdict.detail)


def info(host: Host) -> Outcome:
    if host.is_bottlerocket:
        return Outcome(skipped=True)
    node = survey_plugins(host, always_hash=True)
    directories = dict.fromkeys((*node.read_dirs, node.bin_dir))
    binaries = (node.binary(posixpath.join(path, name)) for path in directories for name in node.names_in(path))
    loaded = [network for network in node.networks.wanted if network.state == "loaded"]
    detail = {
        "arch": node.arch,
        "provider": needs_of(host, [], node).provider,
        "runtime": _runtime(node.runtime),
        "network": _network(node, loaded[0]) if loaded else None,
        "networks": [_network(node, network) for network in node.networks.wanted],
        "binaries": [_binary(binary) for binary in binaries if binary],
    }
    absent_root = roots.absent(host, node.reply["has_root"], is_audit=False)
    return Outcome([*absent_root, *node.runtime.findings, *node.networks.findings], detail=detail)


def _runtime(runtime: Runtime) -> dict[str, Any]:
    release = ".".join(map(str, runtime.release)) if runtime.release else None
    return {key: getattr(runtime, key) for key in _RUNTIME_KEYS} | {"release": release}


def _network(node: NodePlugins, network: Network) -> dict[str, Any]:
    """Without the configuration itself, which may hold a token."""
    names = list(dict.fromkeys(use.plugin for use in network.uses))
    return {
        "file": network.file,
        "name": network.config.get("name"),
        "cni_version": network.uses[0].cni_version,
        "state": network.state,
        "plugins": names,
        "missing": [name for name in names if not node.find(name)],
    }


def _binary(binary: Binary) -> dict[str, Any]:
    seen = {key: getattr(binary, key) for key in ("name", "path", "sha256", "cni_versions", "defect")}
    return seen | {"managed": binary.is_as_recorded}
