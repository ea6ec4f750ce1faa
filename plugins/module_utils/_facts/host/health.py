"""Gather what node_health asks, the running pods and their leases included. Changes nothing."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import json
import os
import re
import socket
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from ..._node import mounts
from ..._node.processes import names_own_pod
from ..._node.root import Root, shown
from ..kubelet.launches import KubeletCommands
from ..runtime import cri
from ..runtime.config_files import ConfigFiles
from ..runtime.cri import HostPort
from ..runtime.survey import RuntimeReader
from . import daemons, firewall, kernel, links, logins, logs, machine, managers, resolver, routes
from .commands import GapKind, Gaps, Part
from .links import Link
from .managers import Managers
from .resolver import ResolvConf
from .routes import Detour, Route, RoutingRule
from .ruleset import Ruleset

LEASES_DIR = "/var/lib/cni/networks"
_ADDRESS = re.compile(r"[0-9.]{7,15}|[0-9a-f]*:[0-9a-f:.]+")


@dataclass
class Leases:
    """The addresses that host-local has given out. Each is a file that names its sandbox."""

    held: list[str]
    dead: list[str] | None
    """The leases whose sandbox the runtime does not know; None where it could not be asked."""
    last_given: list[str]


def survey_leases(root: Root, data_dirs: Collection[str], sandboxes: Collection[str] | None) -> dict[str, Leases]:
    """The leases in each directory. A network has one directory, of its own name."""
    paths = (os.path.join(directory, name) for directory in data_dirs for name in root.listdir(directory))
    return {shown(path): _leases(root, path, sandboxes) for path in paths if os.path.isdir(root.real(path))}


def _leases(root: Root, path: str, sandboxes: Collection[str] | None) -> Leases:
    directory, names = root.real(path), root.listdir(path)

    def first_word(name: str) -> str:
        with contextlib.suppress(OSError, IndexError), open(os.path.join(directory, name), errors="replace") as file:
            return file.read(200).split()[0]
        return ""

    held = list(filter(_ADDRESS.fullmatch, names))
    dead = None if sandboxes is None else [name for name in held if first_word(name) not in sandboxes]
    last_given = (first_word(name) for name in names if name.startswith("last_reserved_ip."))
    return Leases(held, dead, list(filter(_ADDRESS.fullmatch, last_given)))


RESULTS_DIR = "/var/lib/cni/results"
_RECORD = re.compile(r"[\w./-]*[0-9a-f]{64}[\w.-]*", re.ASCII)
_WRITTEN_WITHIN_SECONDS = 5


@dataclass
class SandboxedPod:
    name: str
    uid: str
    sandbox: str
    created: float
    addresses: list[str]
    """Empty for a pod on the node's network."""
    links: list[str]
    """The node's ends of its first interface, as libcni recorded them."""
    host_ports: list[HostPort] = field(default_factory=list)


def survey_pods(
    root: Root, socket: str, sandboxes: Sequence[cri.Sandbox], records_ports: bool, gaps: Gaps
) -> list[SandboxedPod] | None:
    """libcni's record of a pod comes first. Only a runtime that `records_ports` puts the pod's hostPorts there."""
    names = (re.fullmatch(r".*-([0-9a-f]{64})-eth0", name) for name in root.listdir(RESULTS_DIR))
    results = {name[1]: f"{RESULTS_DIR}/{name[0]}" for name in names if name}
    declared_ports = functools.cache(lambda: cri.host_ports(socket, gaps))
    pods = []
    for sandbox in (each for each in sandboxes if each.is_ready):
        recorded, links, ports = _result(root, results[sandbox.id], gaps) if sandbox.id in results else ([], [], [])
        addresses = recorded or cri.addresses_of(socket, sandbox.id, gaps)
        if "pods" in gaps.found:
            return None
        if addresses and not (recorded and records_ports):
            ports = declared_ports().get(sandbox.id, [])
        pods.append(SandboxedPod(sandbox.pod, sandbox.uid, sandbox.id, sandbox.created, addresses, links, ports))
    return pods


def _empty_records(root: Root) -> Iterator[str]:
    """libcni and plugins read these files to remove a sandbox. A new one may not be written yet."""
    for path in root.glob(f"{os.path.dirname(RESULTS_DIR)}/*/*"):
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(root.real(path))
            is_new = root.is_live and status.st_mtime > time.time() - _WRITTEN_WITHIN_SECONDS
            if stat.S_ISREG(status.st_mode) and _RECORD.fullmatch(path) and not (status.st_size or is_new):
                yield path


def without_sandbox(root: Root, pods_dir: str, running: Sequence[SandboxedPod]) -> dict[str, float]:
    """By UID, when the kubelet last got as far as a container, for which it writes the pod's hosts file."""
    waiting = dict.fromkeys(set(root.listdir(pods_dir)) - {pod.uid for pod in running}, 0.0)
    for uid in waiting:
        with contextlib.suppress(OSError):
            waiting[uid] = os.stat(root.real(f"{pods_dir}/{uid}/etc-hosts")).st_mtime
    return waiting


def _result(root: Root, path: str, gaps: Gaps) -> tuple[list[str], list[str], list[HostPort]]:
    # The file goes with its pod.
    with gaps.noting("pod-links"), contextlib.suppress(FileNotFoundError):
        record = json.loads(root.read(path))
        result, mappings = record["result"], (record.get("capabilityArgs") or {}).get("portMappings") or ()
        links = [str(each["name"]) for each in result.get("interfaces") or () if not each.get("sandbox")]
        addresses = [str(ipaddress.ip_interface(each["address"]).ip) for each in result.get("ips") or ()]
        return addresses, links, list(map(cri.host_port, mappings))
    return [], [], []


_AGENT_SECONDS = 2
_POD_LOGS = "/var/log/pods"


class Request(TypedDict):
    standard: list[str]
    conf_dirs: list[str]
    bin_dirs: list[str]
    """The directories to read besides those that the runtime names."""
    modules: list[str]
    sysctls: list[str]
    agents: list[str]
    """Sockets of providers' agents."""
    state_dirs: list[str]
    """The directories that providers' plugins write to."""


@dataclass
class Live:
    """What only a node's own processes can report."""

    now: float
    is_root: bool
    sockets: list[str]
    """Where the runtime should answer."""
    kubelet: daemons.Kubelet
    runtime: daemons.DaemonState
    has_kubelets_pods: bool
    told_cgroup_driver: str | None = None
    pod_cgroups: list[str] = field(default_factory=list)
    """The drivers for which a kubelet has made its top cgroup."""
    unusable_programs: dict[str, str] = field(default_factory=dict)
    absent_images: list[str] = field(default_factory=list)
    agents: dict[str, bool] = field(default_factory=dict)
    """Whether each agent's socket answers. One whose directory does not exist is left out."""
    firewall: list[firewall.Table] = field(default_factory=list)


@dataclass
class HealthSurvey:
    plugins: dict[str, list[str]]
    """By directory, the names of its files. One that cannot be read is left out."""
    kernel: kernel.Kernel
    links: dict[str, Link] | None
    routes: list[Route] | None
    managers: Managers
    leases: dict[str, Leases]
    own_directories: list[str]
    """The directories of the runtime and the kubelet that a pod's start writes to."""
    obstacles: dict[str, mounts.Obstacle]
    """What keeps root from writing to each of those directories, or to a plugin's."""
    pods: list[SandboxedPod] | None
    logged_pods: list[str]
    """The pods that have a directory of logs, as namespace/name."""
    logins: logins.Logins
    machine: machine.Machine
    has_had_pods: bool
    is_configured: bool
    """The kubelet has the files that it is told to read."""
    cluster: str | None
    live: Live | None
    gaps: dict[Part, str]
    """What could not be read, and why."""
    gap_kinds: dict[Part, GapKind]
    rules: list[RoutingRule] = field(default_factory=list)
    detours: list[Detour] = field(default_factory=list)
    resolv_conf: ResolvConf | None = None
    """The file that the kubelet's resolvConf names."""
    upstream: ResolvConf | None = None
    """The file that names the node's own nameservers, behind any stub on the loopback."""
    boot_firewall: dict[str, firewall.Table] = field(default_factory=dict)
    """Only for a machine at rest, whose kernel cannot be asked."""
    empty_records: list[str] = field(default_factory=list)


def survey_health(
    root: Root, launches: KubeletCommands, look: RuntimeReader, ruleset: Ruleset, request: Request
) -> HealthSurvey:
    config = look.config_files(request["standard"], request["conf_dirs"], can_run=True)
    status = look.survey.status if look.survey else None
    path, gaps = look.socket, Gaps()
    if path and status and status.is_verbose and not status.loaded:
        gaps.note("status", "it has a form that we do not know", "unknown-form")
    sandboxes = cri.sandboxes(path, gaps) if path else None
    names = (*launches.units, *look.units, managers.NETWORKD, managers.NETWORK_MANAGER)
    units = logs.units(names, gaps) if root.is_live else {}
    data_dirs = sorted(filter(os.path.isabs, {LEASES_DIR, *config.data_dirs}))
    pods_dir = os.path.join(launches.root_dir, "pods")
    loaded = status and status.loaded
    found = HealthSurvey(
        plugins={},
        kernel=kernel.survey(root, [*request["modules"], "nf_tables"], request["sysctls"], gaps),
        links=None,
        routes=None,
        managers=managers.survey(root, units, gaps),
        leases=survey_leases(root, data_dirs, None if sandboxes is None else {each.id for each in sandboxes}),
        own_directories=[*(loaded.directories if loaded else ()), pods_dir, _POD_LOGS],
        obstacles={},
        pods=survey_pods(root, path, sandboxes, bool(loaded), gaps) if path and sandboxes is not None else None,
        logged_pods=["/".join(shown(name).split("_")[:2]) for name in _listed(root, _POD_LOGS)],
        logins=logins.survey(root, launches, look.serving, config.kubeconfigs, gaps),
        machine=machine.survey(root, gaps),
        has_had_pods=bool(root.listdir(RESULTS_DIR) or any(map(root.listdir, data_dirs))),
        is_configured=launches.is_configured,
        cluster=logins.cluster_of(root, launches.kubeconfig) if launches.kubeconfig else None,
        live=None,
        gaps=gaps.found,
        gap_kinds=gaps.kinds,
    )
    for directory in sorted(filter(os.path.isabs, {*request["bin_dirs"], *config.bin_dirs})):
        # The other directories only show where a missing plugin lies.
        with (gaps if directory in config.bin_dirs else Gaps()).noting("plugins"):
            found.plugins[directory] = _files_in(root, directory)
    with gaps.noting("links"):
        found.links = links.links(root)
    with gaps.noting("routes"):
        found.routes = routes.routes(root)
        found.rules = routes.rules() if root.is_live else []
        if found.routes and found.rules:
            senders = [address for pod in found.pods or () for address in pod.addresses]
            found.detours = list(routes.detours(found.routes, found.rules, senders))
    with gaps.noting("resolver"):
        named = daemons.setting(launches, "resolvConf", resolver.DEFAULT)
        found.resolv_conf, found.upstream = resolver.read(root, named) if named else None, resolver.upstream(root)
    with gaps.noting("records"):
        found.empty_records = list(_empty_records(root))
    written = {*data_dirs, *found.own_directories}
    written.update(os.path.join(directory, name) for directory in data_dirs for name in root.listdir(directory))
    written |= {RESULTS_DIR, *request["state_dirs"], "/run/cni/tuning"}
    found.obstacles = {each: obstacle for each in sorted(written) if (obstacle := mounts.obstacle(root, each))}
    if root.is_live:
        waiting = without_sandbox(root, pods_dir, found.pods or ())
        found.pods = found.pods and [pod for pod in found.pods if not names_own_pod(pod.name)]
        kubelet_units = {name: units[name] for name in launches.units if name in units}
        unit = daemons.kubelet_unit(kubelet_units, look.serving.name if look.serving else None)
        found.live = Live(
            now=time.time(),
            is_root=os.geteuid() == 0,
            sockets=look.sockets,
            kubelet=daemons.kubelet(launches, unit, waiting, gaps),
            runtime=daemons.runtime(look, units, unit),
            has_kubelets_pods=any(each.is_the_kubelets and each.is_ready for each in sandboxes or ()),
        )
        _add_host_state(found.live, found, ruleset, request, gaps)
        if path:
            _add_runtime_answers(found.live, look, config, path, gaps)
    else:
        from . import boot_firewall  # A running node need not compile it, nor an XML parser.

        found.boot_firewall = boot_firewall.tables(root, gaps)
    return found


def _listed(root: Root, directory: str) -> list[str]:
    with contextlib.suppress(OSError):
        return root.listdir(directory)
    return []


def _files_in(root: Root, directory: str) -> list[str]:
    names = root.listdir(directory) if root.leads_to(bool, directory) else []
    return [shown(name) for name in names if root.leads_to(os.path.isfile, f"{directory}/{name}")]


def _add_host_state(live: Live, found: HealthSurvey, ruleset: Ruleset, request: Request, gaps: Gaps) -> None:
    top = "/sys/fs/cgroup" if found.kernel.is_cgroup_v2 else "/sys/fs/cgroup/memory"
    names = {"cgroupfs": "kubepods", "systemd": "kubepods.slice"}
    live.pod_cgroups = [driver for driver, name in names.items() if os.path.isdir(f"{top}/{name}")]
    live.agents = {path: _answers(path) for path in request["agents"] if os.path.isdir(os.path.dirname(path))}
    if live.is_root:
        held = [address for link in (found.links or {}).values() for address in link.addresses]
        held += (address for pod in found.pods or () for address in pod.addresses)
        has_ipv6 = any(":" in address and not address.startswith(("fe80:", "::1/")) for address in held)
        ruleset.find_tables(found.kernel.modules["nf_tables"] != "loadable", has_ipv6, gaps)
        live.firewall = firewall.tables(ruleset, gaps)
    else:
        gaps.note("firewall", "only root may read it", "denied")


def _add_runtime_answers(live: Live, look: RuntimeReader, config: ConfigFiles, path: str, gaps: Gaps) -> None:
    status = look.status or cri.Status(path)
    live.told_cgroup_driver = cri.told_cgroup_driver(path, gaps)
    images = [status.sandbox_image] if status.sandbox_image else sorted(filter(None, config.sandbox_images))
    live.absent_images = images if all(cri.lacks_image(path, image, gaps) for image in images) else []
    if status.programs and look.serving:
        with gaps.noting("programs"):
            live.unusable_programs = daemons.unusable_programs(look.serving.process, status.programs)


def _answers(path: str) -> bool:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as client:
        client.settimeout(_AGENT_SECONDS)
        client.connect(path)
        return True
    return False
