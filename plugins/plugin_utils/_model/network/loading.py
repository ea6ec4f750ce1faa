"""The networks that a node's runtime would really load, those that one pod gets, and the link that they give it."""

from __future__ import annotations

import ipaddress
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ....module_utils._cni.proof.protocol import LINKS, option
from ....module_utils._facts.host.health import LEASES_DIR
from ....module_utils._facts.runtime.config_files import CONFLIST_SUFFIXES, NOT_UNDERSTOOD
from ..._core.commands import playbook
from ..._core.findings import Finding, Severity
from ..._core.parsing import ParseError
from .. import codes
from ..description import Subnet
from ..providers import NETWORK_DIRS, of_plugin
from ..providers.base import Config
from ..providers.requirements import subnets
from ..runtime.model import DEFAULT_CONF_DIR, NodeFiles, Runtime
from . import conflist
from .conflist import Use

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class Network:
    file: str
    config: Config
    uses: tuple[Use, ...]
    loaded_from: str
    """The runtime's directory whose pods get it."""
    state: str = "loaded"
    """It is `skipped` if the runtime lacks a plugin of it, and a `template` if containerd has yet to fill it in."""
    meta: Config | None = None
    """The entry that names it, if a meta-plugin attaches it."""

    def entries(self) -> Iterator[Config]:
        """Each plugin's entry, with those of the networks that it holds inline."""
        queue = [self.config]
        for config in queue:
            for _key, plugin in conflist.plugins_of(config):
                queue += conflist.delegates_of(plugin)
                yield plugin


@dataclass
class Networks:
    wanted: list[Network] = field(default_factory=list)
    """What the runtime loads, or is meant to."""
    findings: list[Finding] = field(default_factory=list)


def load(files: NodeFiles, runtime: Runtime, unusable: Callable[[Use], str | None], is_running: bool) -> Networks:
    """`unusable` says why a plugin cannot serve, which decides what CRI-O and cri-dockerd load."""
    loader = _Loader(files, runtime, is_running)
    if runtime.skips_bad_networks:
        loader.load_first_valid(unusable)
    else:
        for directory, limit in {**runtime.handler_conf_dirs, runtime.conf_dir: runtime.max_conf_num}.items():
            loader.load_first(directory, limit)
        loader.found.wanted.sort(key=lambda network: network.loaded_from != runtime.conf_dir)
        if runtime.conf_template and not loader.candidates(runtime.conf_dir):
            loader.load_template(runtime.conf_template)
    loader.found.wanted = [each for network in loader.found.wanted for each in (network, *loader.named_by(network))]
    return loader.found


def passed_over(files: NodeFiles, runtime: Runtime, wanted: Sequence[Network]) -> Iterator[Network]:
    """The valid networks of the runtime's directory that sort too late to be loaded."""
    loader = _Loader(files, runtime, is_running=False)
    loader.load_first(runtime.conf_dir, limit=0)
    taken = {network.file for network in wanted}
    return (network for network in loader.found.wanted if network.file not in taken)


class _Loader:
    def __init__(self, files: NodeFiles, runtime: Runtime, is_running: bool) -> None:
        self._is_running = is_running
        self._files = files
        self._runtime = runtime
        self.found = Networks()

    def candidates(self, directory: str) -> list[str]:
        return [path for path in self._files.in_conf_dir(directory)[0] if path.endswith(CONFLIST_SUFFIXES)]

    def _network(self, path: str, config: Config, directory: str, meta: Config | None = None) -> Network:
        uses = tuple(conflist.uses(config, knows_lists=self._runtime.knows_spec_1_1, meta=meta))
        return Network(path, config, uses, directory, meta=meta)

    def _read(self, path: str, directory: str, meta: Config | None = None) -> Network:
        return self._network(path, conflist.load(self._files, self._runtime, path), directory, meta)

    def load_first(self, directory: str, limit: int) -> None:
        for path in self.candidates(directory)[: limit if limit > 0 else None]:
            try:
                self.found.wanted.append(self._read(path, directory))
            except ParseError as error:
                self.found.findings.append(codes.NETWORK_INVALID(path, error.at(path), error.fix))

    def load_first_valid(self, unusable: Callable[[Use], str | None]) -> None:
        runtime, loaded = self._runtime, None
        skipped: dict[str, tuple[str, Severity, list[str]]] = {}
        for path in self.candidates(runtime.conf_dir):
            try:
                network = self._read(path, runtime.conf_dir)
            except ParseError as error:
                skipped[path] = error.at(path), "warning", []
                continue
            if runtime.default_network not in (None, network.config.get("name")):
                continue
            causes = ((use.plugin, why) for use in network.uses if use.is_top_level and (why := unusable(use)))
            plugin, cause = next(causes, ("", None))
            self.found.wanted.append(replace(network, state="skipped") if cause else network)
            if not cause:
                loaded = path
                # With a network chosen by name, the files before it were never meant to load.
                skipped = {} if runtime.default_network else skipped
                break
            skipped[path] = f"{path}: {cause}", "error", [plugin]
        if runtime.default_network and self._is_running and not (self.found.wanted or skipped):
            message = (
                f"cni_default_network is {runtime.default_network}, and no file in {runtime.conf_dir} has that name"
            )
            fix = "Set it to the name of the node's network, or remove it."
            self.found.findings.append(codes.NETWORK_INVALID("cni_default_network", message, fix))
        for path, (why, severity, plugins) in skipped.items():
            message = f"{runtime.kind.title} skips {why}; it loads {loaded or 'no network'}"
            finding = codes.NETWORK_SKIPPED(path, message, severity=severity if loaded else "error")
            self.found.findings.append(finding.concerning(*plugins))

    def load_template(self, template: str) -> None:
        """We know only a part of Go's templates, so what one holds besides is unchecked, not invalid."""
        if not self._files.glob(template):
            message = f"The runtime's conf_template {template}: it does not exist, and the runtime has no other network"
            fix = "Put the template there, or correct conf_template."
            severity: Severity = "error" if self._is_running else "warning"
            self.found.findings.append(codes.NETWORK_INVALID(template, message, fix, severity))
            return
        is_unknown = self._files.has_unknown_action(template)
        try:
            if not is_unknown:
                config = conflist.load(self._files, self._runtime, template, is_list=True)
                network = self._network(template, config, self._runtime.conf_dir)
                self.found.wanted.append(replace(network, state="template"))
                is_unknown = conflist.has_template_action(config)
        except ParseError as error:
            message = f"The runtime's conf_template {error.at(template)}"
            self.found.findings.append(codes.NETWORK_INVALID(template, message, error.fix))
        if is_unknown:
            message = f"The runtime's conf_template {template} was not proven, since {NOT_UNDERSTOOD}"
            fix = f"Once the node has joined, and containerd has filled it in, run {playbook('audit')}."
            self.found.findings.append(codes.RUNTIME_UNCHECKED(template, message, fix))

    def named_by(self, network: Network) -> Iterator[Network]:
        """The networks that this one's meta-plugins name."""
        for meta in filter(conflist.is_meta, network.entries()):
            provider = of_plugin(meta["type"])
            for name, path in provider.named_networks(meta):
                if delegate := self._find_named(name, path, network, meta):
                    yield delegate
                # An awaited file that is absent has a finding of its own.
                elif name not in provider.awaited_files(meta) or self._files.glob(name):
                    message = f"{network.file} names the network {name}, which is in no file that we read"
                    self.found.findings.append(codes.RUNTIME_UNCHECKED(name, message))

    def _find_named(self, name: str, path: str, own: Network, meta: Config) -> Network | None:
        for directory in (*NETWORK_DIRS, self._runtime.conf_dir, DEFAULT_CONF_DIR):
            for file in self.candidates(directory):
                with suppress(ParseError):
                    network = self._read(file, own.loaded_from, meta)
                    if file != own.file and (path in (file, directory) or name == network.config.get("name")):
                        return network
        return None


@dataclass(frozen=True)
class Attachment:
    file: str
    name: str
    version: str
    """Empty where the network names none."""
    plugins: tuple[Config, ...]
    capabilities: tuple[str, ...] = ("portMappings", "bandwidth")
    """The capabilities for which its plugins can be handed something."""
    position: int = 0
    is_default: bool = True
    """Every pod gets this network, and not only those of one runtime handler."""
    is_checked: bool = False
    """The runtime calls CHECK for it."""

    @property
    def is_first(self) -> bool:
        return self.position == 0

    @property
    def interface(self) -> str:
        return f"eth{self.position}"

    @property
    def runs(self) -> list[str]:
        return [use.plugin for use in conflist.uses({"plugins": list(self.plugins)})]


def pods(networks: Sequence[Network], runtime: Runtime) -> list[list[Attachment]]:
    """For each directory that the runtime loads networks from, what a pod gets from it, in order."""
    by_directory: dict[str, list[Attachment]] = {}
    for network in networks:
        is_unfilled = network.state == "template" and conflist.has_template_action(network.config)
        if network.state != "skipped" and not is_unfilled:
            offered = [name for name in runtime.capabilities if _passes_on(network.meta, name)]
            found = _attachments(network, network.config, offered, runtime, is_delegate=network.meta is not None)
            by_directory.setdefault(network.loaded_from, []).extend(found)
    return [[replace(each, position=at) for at, each in enumerate(pod)] for pod in by_directory.values() if pod]


def _passes_on(meta: Config | None, capability: str) -> bool:
    return meta is None or conflist.asks_for(meta, capability)


def _attachments(
    network: Network, config: Config, offered: list[str], runtime: Runtime, is_delegate: bool
) -> Iterator[Attachment]:
    """A meta-plugin is no network itself: it attaches those that it holds or names."""
    plugins = [plugin for _key, plugin in conflist.plugins_of(config)]
    for meta in filter(conflist.is_meta, plugins):
        for delegate in conflist.delegates_of(meta):
            passed_on = [name for name in offered if _passes_on(meta, name)]
            yield from _attachments(network, delegate, passed_on, runtime, is_delegate=True)
    if not all(map(conflist.is_meta, plugins)):
        disabled = str(config.get("disableCheck")).lower() == "true"
        yield Attachment(
            network.file,
            str(config.get("name") or "net"),
            conflist.requested_version(config, knows_lists=True if is_delegate else runtime.knows_spec_1_1),
            tuple(plugins),
            tuple(offered),
            is_default=network.loaded_from == runtime.conf_dir,
            is_checked=runtime.calls_check and not disabled,
        )


@dataclass(frozen=True)
class Range:
    subnet: Subnet
    first: Address
    last: Address
    gateway: Address

    def __contains__(self, address: Address) -> bool:
        return address in self.subnet and int(self.first) <= int(address) <= int(self.last) and address != self.gateway

    @property
    def size(self) -> int:
        return int(self.last) - int(self.first) + 1 - (int(self.first) <= int(self.gateway) <= int(self.last))


@dataclass(frozen=True)
class PodLink:
    plugin: str
    bridge: str | None
    is_routed: bool
    """The node is the pod's gateway."""
    forces_address: bool
    range_sets: tuple[tuple[Range, ...], ...]
    """A pod gets one address from each. Empty where we cannot tell, or host-local gives none."""
    leases_dir: str | None
    file: str
    """The one that names the ranges."""
    routes: tuple[Subnet, ...] = ()
    """The destinations for which each pod gets a route."""
    entry: Config = field(default_factory=dict, compare=False)
    """The plugin's entry, as it gets it."""

    @property
    def ranges(self) -> list[Range]:
        return [each for range_set in self.range_sets for each in range_set]


def pod_link(network: Attachment, files: NodeFiles) -> PodLink | None:
    """None where no plugin of the chain is one that we know."""
    for entry in network.plugins:
        file, has_ranges = network.file, True
        if call := of_plugin(entry["type"]).delegation(entry, files):
            entry, file, has_ranges = call.entry, call.file, not call.fault
        ipam = entry.get("ipam") or {}
        is_local = ipam.get("type") == "host-local"
        if entry["type"] in LINKS or is_local:
            is_bridge = entry["type"] == "bridge"
            is_gateway = option(entry, "isGateway") or option(entry, "isDefaultGateway")
            return PodLink(
                entry["type"],
                str(option(entry, "bridge") or "cni0") if is_bridge else None,
                entry["type"] == "ptp" or bool(is_bridge and is_gateway and not option(entry, "vlan")),
                bool(option(entry, "forceAddress")),
                tuple(_range_sets(ipam)) if is_local and has_ranges else (),
                posixpath.join(data_dir(ipam, LEASES_DIR), network.name) if is_local else None,
                file,
                tuple(_routes(ipam)) if has_ranges else (),
                entry,
            )
    return None


def data_dir(entry: Config, default: str) -> str:
    return posixpath.normpath(str(option(entry, "dataDir") or default))


def _range_sets(ipam: Config) -> Iterator[tuple[Range, ...]]:
    """One that host-local would refuse is left to the proof."""
    listed = option(ipam, "ranges")
    for range_set in ([ipam], *(listed if isinstance(listed, list) else ())):
        with suppress(ValueError, TypeError, IndexError):
            if ranges := tuple(map(_range, range_set)):
                yield ranges


def _routes(ipam: Config) -> Iterator[Subnet]:
    listed = option(ipam, "routes")
    for route in listed if isinstance(listed, list) else ():
        yield from subnets(option(route, "dst")) if isinstance(route, dict) else ()


def _range(config: object) -> Range:
    if not isinstance(config, dict):
        raise TypeError(config)
    subnet = ipaddress.ip_network(str(option(config, "subnet")))

    def address(key: str, default: int) -> Address:
        return ipaddress.ip_address(str(option(config, key) or subnet[default]))

    return Range(
        subnet, address("rangeStart", 1), address("rangeEnd", -2 if subnet.version == 4 else -1), address("gateway", 1)
    )
