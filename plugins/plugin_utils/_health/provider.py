"""Is the cluster's network on the node, does its agent live, and do its plugins have the files that they need?"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...module_utils._cni.proof.protocol import option
from ...module_utils._facts.host.health import RESULTS_DIR
from ...module_utils._node.mounts import Obstacle
from .._core.commands import join, playbook, quote
from .._core.findings import Finding
from .._core.text import fold, some
from .._model.live.pods import agent_of_pod
from .._model.network import loading, node_network
from .._model.network.loading import data_dir
from .._model.network.node_network import MissingPlugin
from .._model.providers import BY_BINARY, PROVIDERS, of_plugin, with_parts
from .._model.providers.base import Provider
from .._run.facts import BIN_DIR
from . import codes, sandboxes
from .checks import Setting, decides
from .node import SurveyedNode
from .routes import delete_if_unused

_TUNING_KEEPS = ("mtu", "mac", "promisc", "allmulti", "txQLen")
_SYSTEM_MOUNTS = ("", "usr", "proc", "sys")
"""These are read-only by design, or after damage that a remount would make worse."""
_OBSTACLES = {
    "file": ("{} is a file", "Run `mv -nT {0} {0}.old`."),
    "dangling": (
        "{} is a link to nowhere",
        ("Mount what it leads to. If that is gone for good, run `test -e {0} || (mv -nT {0} {0}.old && mkdir {0})`."),
    ),
    "read-only": ("{} is mounted read-only", "If the kernel has logged no disk error, run `mount -o remount,rw {}`."),
    "immutable": ("{} is immutable", "Run `chattr -i {}`."),
    "full": ("{} is full", "Free some space on {}."),
    "no-inodes": ("{} has no inode left", "Delete files on {}."),
}


@decides(
    {
        codes.NETWORK_MISSING: ("running", "runtime", "runtime-files"),
        codes.NETWORK_LEFTOVER: ("network", "root"),
        codes.PLUGIN_UNFOUND: ("network", "runtime", "runtime-files", "plugins"),
        codes.PROVIDER_DOWN: ("running", "network", "root", "kubelet", "log"),
    }
)
def check(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    yield from _missing_network(node, setting.is_site)
    yield from _leftover(node)
    yield from _leftover_meta_plugin(node)
    yield from _unfound_plugins(node)
    yield from _unwritten_settings(node)


def _missing_network(node: SurveyedNode, is_first_install: bool) -> Iterator[Finding]:
    said = node.status.unmet.get("NetworkReady") if node.status else None
    directory, runtime = node.runtime.conf_dir, node.runtime
    # containerd fills its template in once the kubelet tells it the Node's pod network.
    awaits_cidr = any(network.state == "template" for network in node.stored.wanted)
    is_absent = not node.attached and runtime.is_understood and not (awaits_cidr and said is None)
    if not node.is_running or not (is_absent or said is not None):
        return
    is_empty = not (node.stored.wanted or node.stored.findings)
    loaded = node.status and node.status.loaded
    message = f"{runtime.name or 'The runtime'} has no pod network: "
    message += f"there is none in {directory}" if is_empty else (loaded and loaded.load_error) or said or ""
    fix = None if is_empty else f"Correct or remove the first file in {directory}."
    if is_empty and node.network_installer:
        fix = f"Read the log of {node.network_installer.title}, and {node.restart_provider()}."
    if not (is_empty or said or (loaded and loaded.load_error)):
        message += "; ".join(finding.message for finding in node.stored.findings) or f"it loads none from {directory}"
    if awaits_cidr:
        message, fix = f"{message}; it waits for a podCIDR", "Have the cluster give this Node a podCIDR."
    is_new = is_first_install and (is_empty or awaits_cidr) and not (node.seen.has_had_pods or node.addressed_pods)
    yield codes.NETWORK_MISSING(
        directory, message + (" yet" if is_new and is_empty else ""), fix, "warning" if is_new else "error"
    )


def _runs_any(network: loading.Network, providers: set[str]) -> bool:
    return any(BY_BINARY.get(use.plugin) in providers for use in network.uses)


def _primary(names: set[str]) -> set[str]:
    return {name for name in names if not PROVIDERS[name].secondary}


def _leftover(node: SurveyedNode) -> Iterator[Finding]:
    if not node.attached:
        return
    file, is_sample = node.attached[0].file, node.attached[0].name in node_network.SAMPLES
    chosen = _primary(set(node.chosen))
    identifiable = {name for name in chosen if PROVIDERS[name].binaries and not PROVIDERS[name].may_run_only_standard}
    if chosen & node.providers:
        return
    later = list(loading.passed_over(node.files, node.runtime, node.stored.wanted))
    strangers = _primary(node.providers)
    if identifiable:
        own = [network for network in later if _runs_any(network, identifiable)]
    else:
        is_gone = any(is_silent(node, name) for name in strangers)
        others = [each for each in later if each.config.get("name") not in node_network.SAMPLES]
        others = [each for each in others if any(use.plugin != "loopback" for use in each.uses)]
        own = [each for each in others if not _runs_any(each, strangers)] if is_sample or is_gone else []
    whose = " and ".join(f"{PROVIDERS[name].title}'s" for name in sorted(strangers))
    what = f"{whose} network" if whose else "a package's example" if is_sample else "another network"
    fix = None
    if file.startswith("/"):
        fix = f"Run `{join('mv', '-f', file, f'{file}.disabled')}`, and delete the pods that got that network."
        if node.link and node.link.bridge and node.is_running:
            # Its address would keep the next network from using a bridge of that name.
            fix += f" Once they are gone, run `{delete_if_unused(node.link.bridge)}`."
    if own:
        yield codes.NETWORK_LEFTOVER(
            file, f"{file} is {what}, and sorts before {own[0].file}, so it gets every pod", fix
        )
    elif identifiable and (node.is_running or strangers) and not node.has_meta_plugin:
        name = min(identifiable)
        message = (
            f"Pods get {file}, which is {what}, but {node.chosen[name]}, and {PROVIDERS[name].title} has none here"
        )
        fix = f"Install {PROVIDERS[name].title} on the node and remove that file, or give this host its own manifests."
        yield codes.NETWORK_LEFTOVER(file, message, fix, "warning")


def _leftover_meta_plugin(node: SurveyedNode) -> Iterator[Finding]:
    """A meta-plugin's file stays when its DaemonSet is deleted, while its login or its agent goes."""
    for name in sorted(node.providers - node.chosen.keys()) if node.is_running and node.attached else ():
        provider, file = PROVIDERS[name], node.attached[0].file
        if provider.attaches_networks and has_pod(node, provider) is False and file.startswith("/"):
            message = f"Every pod gets {file}, which runs {provider.title}, but the node has no pod of {provider.title}"
            fix = f"If {provider.title} was removed, run `{join('mv', '-f', file, f'{file}.disabled')}`."
            is_certain = sandboxes.failing(node) or is_silent(node, name)
            yield codes.NETWORK_LEFTOVER(file, message, fix, "error" if is_certain else "warning")


def _unfound_plugins(node: SurveyedNode) -> Iterator[Finding]:
    directories = node.runtime.bin_dirs
    if not (node.runtime.name and node.runtime.is_understood and directories and posixpath.isabs(directories[0])):
        return
    for name, needer in sorted(node.needers.items()):
        if missing := node.missing(name):
            message = f"{node.runtime.reads} and finds no {name} there, which {needer} runs"
            if missing.lies_in and not missing.is_standard:
                message += f". It lies in {missing.lies_in[0]}"
            fix = None if missing.is_standard else _fix_for_provider(node, missing)
            yield codes.PLUGIN_UNFOUND(name, message, fix, node.for_network)


def _fix_for_provider(node: SurveyedNode, missing: MissingPlugin) -> str:
    if not missing.lies_in and (installer := node.network_installer) and missing.name in installer.plugins:
        return f"{installer.title} unpacks that plugin itself. Install {installer.title} again."
    if not missing.lies_in:
        return "Restart the pod that installs that plugin on this node, and read its log."
    place, target = missing.lies_in[0], node.runtime.bin_dirs[0]
    link = join("ln", "-sfn", f"{place}/{missing.name}", f"{target}/{missing.name}")
    fix = f"Have its installer write to {target}. Until then, run `{join('mkdir', '-p', target)} && {link}`."
    if node.runtime.is_redirectable:
        run = playbook("site", node_config_runtime_dirs=True, **{BIN_DIR.name: place})
        fix += f" To have the runtime read {place} instead, run the site playbook: {run}."
    return fix


def _unwritten_settings(node: SurveyedNode) -> Iterator[Finding]:
    for provider, call in node.delegations:
        if node.is_running and call.fault:
            # /run is empty in a machine that is at rest.
            is_certain = node.live or (node.seen.kernel.sysctls and not call.has_file)
            message = f"{provider.title}'s plugin fails each pod, since {call.file} {call.fault}"
            restart = node.restart_provider(provider.title)
            fix = f"{provider.title} writes it when it starts. Read its log, and {restart}."
            yield codes.PROVIDER_DOWN(provider.name, message, fix, "error" if is_certain else "warning")


def has_pod(node: SurveyedNode, provider: Provider) -> bool | None:
    """Whether a pod of the provider is on the node. None where the node shows no pod at all."""
    pods = node.seen.logged_pods if node.seen.pods is None else [pod.name for pod in node.seen.pods]
    owners = (agent.name for agent in map(agent_of_pod, pods) if agent and agent.name in PROVIDERS)
    is_known = any(part.name == provider.name for owner in owners for part in with_parts(owner))
    # Charts and distributions give the DaemonSet names of their own.
    return is_known or any(provider.name in pod for pod in pods) if pods else None


def is_silent(node: SurveyedNode, name: str) -> bool:
    """Whether nothing listens where the provider's agent does."""
    provider, live, ports = PROVIDERS[name], node.live, node.seen.machine.listening
    if not (live and live.is_root and node.is_running) or (
        provider.shims and node.needed_now.isdisjoint(provider.shims)
    ):
        return False
    if provider.agent_ports and (ports is None or set(ports) & set(provider.agent_ports)):
        return False
    return bool(provider.agent or provider.agent_ports) and not live.agents.get(provider.agent or "")


def _files(node: SurveyedNode) -> dict[str, Provider]:
    entries = ((of_plugin(entry["type"]), entry) for network in node.attached for entry in network.plugins)
    return {path: provider for provider, entry in entries for path in provider.agent_files(entry)}


@decides({codes.PROVIDER_DOWN: ("running", "network", "root", "ports")})
def check_agents(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    files = _files(node) if node.is_running else {}
    unwritten = {provider.name: path for path, provider in files.items() if not node.files.glob(path)}
    for name in sorted(node.providers):
        provider = PROVIDERS[name]
        if name in unwritten:
            message = f"{provider.title}'s plugin fails each pod, since its agent has not written {unwritten[name]}"
            yield codes.PROVIDER_DOWN(name, message, severity=node.once_booted)
        elif node.live and is_silent(node, name):
            places = [*filter(None, [provider.agent]), *(f"port {port}" for port in provider.agent_ports[:1])]
            message = f"Each pod needs {provider.title}'s agent, and nothing answers at {' or '.join(places)}"
            # An agent that has left no trace may be one that listens elsewhere, and a port is easily moved.
            is_gone = provider in files.values() and has_pod(node, provider) is False
            is_certain = is_gone or provider.agent in node.live.agents
            yield codes.PROVIDER_DOWN(name, message, severity="error" if is_certain else "warning")


@decides({codes.DIRECTORY_UNWRITABLE: ("network", "root", "runtime")})
def check_directories(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    obstacles = node.seen.obstacles
    blocked = {path: obstacles[path] for path in _of_the_network(node) if path in obstacles}
    if node.is_running:
        blocked |= {path: obstacles[path] for path in node.seen.own_directories if path in obstacles}
    for paths in fold(blocked, lambda path: (blocked[path].kind, blocked[path].path)):
        yield _unwritable(node, paths, blocked[paths[0]])


@decides({codes.RECORD_EMPTY: ("root", "records")})
def check_records(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    is_stuck = any(each.kind == "teardown" and re.search("JSON|netconf", each.text) for each in node.kubelet_complaints)
    for directory in sorted(set(map(posixpath.dirname, node.seen.empty_records))):
        message = f"{directory} has an empty record of a pod's network, so that pod's sandbox may never be removed"
        fix = f"Run `find {quote(directory)} -maxdepth 1 -type f -empty ! -name '*lock' -delete`."
        yield codes.RECORD_EMPTY(directory, message, fix, "error" if is_stuck else "warning")


def _of_the_network(node: SurveyedNode) -> Iterator[str]:
    leases = node.link and node.link.leases_dir
    if leases:
        yield leases if leases in node.seen.leases or leases in node.seen.obstacles else posixpath.dirname(leases)
    for plugin in (plugin for network in node.attached for plugin in network.plugins):
        if default := of_plugin(plugin["type"]).state_dir:
            yield data_dir(plugin, default)
        elif plugin["type"] == "tuning" and any(option(plugin, key) for key in _TUNING_KEEPS):
            yield data_dir(plugin, "/run/cni/tuning")
    if node.attached:
        yield RESULTS_DIR


def _unwritable(node: SurveyedNode, paths: list[str], obstacle: Obstacle) -> Finding:
    cause, fix = _OBSTACLES[obstacle.kind]
    message = f"Each new pod needs to write to {some(paths)}, but {cause.format(obstacle.path)}"
    severity = "error" if node.is_running else node.for_network
    if obstacle.kind == "read-only" and obstacle.path.split("/")[1] in _SYSTEM_MOUNTS:
        fix = "Repair the disk if the kernel has logged errors. Otherwise put that directory on a writable file system."
    finding = codes.DIRECTORY_UNWRITABLE(obstacle.path, message, fix.format(quote(obstacle.path)), severity)
    return finding.with_variant(obstacle.kind)
