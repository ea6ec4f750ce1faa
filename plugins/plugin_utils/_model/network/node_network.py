"""The one model of a node's network: what its runtime loads, which plugins that runs, and which are missing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from ....module_utils._facts.host.health import HealthSurvey, Request
from ....module_utils._facts.runtime.survey import RuntimeSurvey
from ....module_utils._facts.survey import Parts, Survey
from ..._core.findings import Severity
from ..._core.parsing import ParseError, load
from ..providers import BY_BINARY, NETWORK_DIRS, PROVIDERS, STATE_DIRS, of_plugin
from ..providers.base import Config, Delegation, Prerequisites, Provider
from ..providers.requirements import Choice, NetworkRequirement, NetworkSettings
from ..runtime import detect
from ..runtime.model import DEFAULT_CONF_DIR, NodeFiles, Runtime
from . import conflist, loading
from .conflist import Use
from .loading import PodLink, pod_link

FORWARDING = "net/ipv4/ip_forward"
BRIDGE_FILTERING = "net/bridge/bridge-nf-call-iptables"
RP_FILTER = "net/ipv4/conf/all/rp_filter"
FORWARDING_6 = "net/ipv6/conf/all/forwarding"
BRIDGE_FILTERING_6 = "net/bridge/bridge-nf-call-ip6tables"
DISABLE_6 = "net/ipv6/conf/all/disable_ipv6", "net/ipv6/conf/default/disable_ipv6"
OF_IPV6 = FORWARDING_6, BRIDGE_FILTERING_6, *DISABLE_6

# What the standard plugins need of a node's kernel, and what packages put on a node.
_FACTS = load(__file__, "prerequisites.yml")
OF_PLUGIN = {name: Prerequisites(**facts) for name, facts in _FACTS["plugins"].items()}
OF_EVERY_NODE: Mapping[str, str] = _FACTS["every_node"]
SAMPLES: Sequence[str] = _FACTS["samples"]
USUAL_DIRECTORIES: Sequence[str] = _FACTS["usual_directories"]
_NEEDS = (*OF_PLUGIN.values(), *(each.needs for each in PROVIDERS.values()))
WANTED = Parts(
    kubelet=True,
    health=Request(
        standard=sorted(OF_PLUGIN),
        conf_dirs=[DEFAULT_CONF_DIR, *NETWORK_DIRS],
        bin_dirs=list(USUAL_DIRECTORIES),
        modules=sorted(set(OF_EVERY_NODE).union(*(each.every_module for each in _NEEDS))),
        sysctls=[FORWARDING, BRIDGE_FILTERING, RP_FILTER, *OF_IPV6],
        agents=[each.agent for each in PROVIDERS.values() if each.agent],
        state_dirs=STATE_DIRS,
    ),
)


class MissingPlugin(NamedTuple):
    """A plugin that is in none of the directories where it is sought."""

    name: str
    sought_in: list[str]
    lies_in: list[str]
    """The other directories that have it."""

    @property
    def is_standard(self) -> bool:
        return self.name in OF_PLUGIN

    @property
    def absence(self) -> str:
        return f"{self.name} is not in {', '.join(self.sought_in)}"


class LoadedNetwork:
    """What every role takes a node's network to be. A subclass adds what its own part of the survey has seen."""

    def __init__(
        self,
        files: NodeFiles,
        runtime: Runtime,
        is_running: bool,
        search_dirs: Sequence[str],
        listings: Mapping[str, Collection[str]],
    ) -> None:
        """`listings` has the names of the regular files in each surveyed directory."""
        self.files, self.runtime, self.is_running = files, runtime, is_running
        self.search_dirs, self._listings = search_dirs, listings
        self._first_dirs: dict[str, str] = {}
        self.stored = loading.load(files, runtime, self._why_unusable, is_running)
        self.networks = self._in_effect(self.stored.wanted)
        self.pods = loading.pods(self.networks, runtime)
        # A meta-plugin's directory serves only a plugin that the runtime does not run itself as well.
        by_runtime = {use.plugin for _network, use in self.uses if use.first_dir is None}
        delegated = (use for _network, use in self.uses if use.plugin not in by_runtime)
        self._first_dirs = {use.plugin: self.resolved(use.first_dir) for use in delegated if use.first_dir}

    def resolved(self, directory: str) -> str:
        return directory

    def _in_effect(self, stored: list[loading.Network]) -> list[loading.Network]:
        return stored

    def _why_unusable(self, use: Use) -> str | None:
        missing = self.missing(use.plugin)
        return missing.absence if missing else None

    @cached_property
    def uses(self) -> list[tuple[loading.Network, Use]]:
        return [(network, use) for network in self.networks for use in network.uses]

    @cached_property
    def needers(self) -> dict[str, str]:
        """Each plugin that pods need now, with the file or the runtime that runs it."""
        found = {use.plugin: network.file for network, use in self.uses if network.state != "template"}
        return {"loopback": self.runtime.name or ""} | found if found and self.runtime.needs_loopback else found

    @property
    def needed_now(self) -> set[str]:
        return set(self.needers)

    def dirs_for(self, name: str) -> list[str]:
        """The directories in which this plugin is sought, in order."""
        return list(dict.fromkeys([*filter(None, [self._first_dirs.get(name)]), *self.search_dirs]))

    def missing(self, name: str) -> MissingPlugin | None:
        sought_in = self.dirs_for(name)
        lies_in = sorted(directory for directory, names in self._listings.items() if name in names)
        return MissingPlugin(name, sought_in, lies_in) if set(sought_in).isdisjoint(lies_in) else None


class NodeNetwork(LoadedNetwork):
    """The network as the running daemons have it, with what the manifests say of it."""

    def __init__(self, survey: Survey, requirements: Sequence[NetworkRequirement], after_restart: bool = False) -> None:
        """With `after_restart`, the runtime is as its files have it, whatever it runs with now."""
        self.survey, self.requirements, self.settings = survey, requirements, NetworkSettings(requirements)
        self.seen = seen = cast(HealthSurvey, survey.health)
        self.daemons = cast(RuntimeSurvey, survey.runtime)
        self.live, self.status = seen.live, None if after_restart else self.daemons.status
        is_running = survey.is_running or self._has_lost_its_kubelet()
        runtime = detect.read_files(self.daemons, is_running)
        if not after_restart:
            runtime = detect.as_it_runs(runtime, self.daemons)
        super().__init__(NodeFiles(self.daemons.files), runtime, is_running, runtime.bin_dirs, seen.plugins)
        self.attached = next((pod for pod in self.pods if pod[0].is_default), [])
        """The networks that every pod gets, in order."""

    def _has_lost_its_kubelet(self) -> bool:
        """A kubelet without a kubeconfig leaves no other sign that it should run."""
        unit = self.live and self.live.kubelet.unit
        keeps_failing = unit and unit.has_failed and self.seen.is_configured
        return bool(keeps_failing or (self.live and self.live.has_kubelets_pods))

    def missing(self, name: str) -> MissingPlugin | None:
        """A plugin may lie in a directory that could not be read, and that is reported by itself."""
        is_unread = "plugins" in self.seen.gaps and not self.seen.plugins.keys() >= {*self.dirs_for(name)}
        return None if is_unread else super().missing(name)

    def _in_effect(self, stored: list[loading.Network]) -> list[loading.Network]:
        """containerd misses a file that is moved into its directory, or that changes behind a link."""
        stored = [each for each in stored if each.state != "template"]
        loaded = self.status and self.status.loaded
        own = [each for each in stored if each.loaded_from == self.runtime.conf_dir and not each.meta]
        try:
            if not loaded or list(map(_likeness, loaded.networks)) == [_likeness(each.config) for each in own]:
                return stored
            return list(map(self._as_loaded, loaded.networks))
        except ParseError:
            return stored

    def _as_loaded(self, config: Config) -> loading.Network:
        file = f"the network {config['name']} that the runtime has loaded"
        return loading.Network(file, config, tuple(conflist.uses(config)), self.runtime.conf_dir)

    @cached_property
    def link(self) -> PodLink | None:
        return pod_link(self.attached[0], self.files) if self.attached else None

    @cached_property
    def delegations(self) -> list[tuple[Provider, Delegation]]:
        """The calls that providers' plugins make for every pod, with settings from their agents' files."""
        entries = [(of_plugin(entry["type"]), entry) for network in self.attached for entry in network.plugins]
        return [(provider, call) for provider, entry in entries if (call := provider.delegation(entry, self.files))]

    @cached_property
    def uses(self) -> list[tuple[loading.Network, Use]]:
        """What the runtime runs for every pod, or would."""
        own = (network for network in self.networks if network.loaded_from == self.runtime.conf_dir)
        return [(network, use) for network in own for use in network.uses]

    @cached_property
    def providers(self) -> set[str]:
        """The providers whose plugins the node's network runs."""
        return {BY_BINARY[use.plugin] for _network, use in self.uses if use.plugin in BY_BINARY}

    @property
    def has_meta_plugin(self) -> bool:
        """Whether the node's network runs a plugin that attaches other networks."""
        return any(PROVIDERS[name].attaches_networks for name in self.providers)

    @cached_property
    def chosen(self) -> dict[str, str]:
        """The providers that the manifests name, with their parts, each with its reason."""
        choices = [each for each in self.requirements if isinstance(each, Choice) and not each.is_tentative]
        choices = choices or [each for each in self.requirements if isinstance(each, Choice)]
        parts = ((choice, (choice.provider, *PROVIDERS[choice.provider].includes)) for choice in reversed(choices))
        return {name: choice.reason for choice, names in parts for name in names}

    @property
    def has_network(self) -> bool:
        """Until the node joins, a package's example only waits to be replaced."""
        return bool(self.attached) and (self.is_running or self.attached[0].name not in SAMPLES)

    @property
    def for_network(self) -> Severity:
        """The severity of a fault that breaks the network that the node has."""
        return "error" if self.has_network else "warning"


def _likeness(config: Config) -> object:
    return config.get("name"), [
        (plugin.get("type"), plugin.get("ipam") or None, plugin.get("bridge"), plugin.get("capabilities") or None)
        for _key, plugin in conflist.plugins_of(config)
    ]
