"""The interface of a provider. Every field but its name and title is optional, and every method has a default."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..._core.versions import Numbers
from ..._sources.documents import Document
from ..._sources.part import Part
from ..._sources.values import Values
from ..description import CLOUD_IPAM, NODE_IPAM, Description, Topic
from .requirements import Choice, NetworkSetting, Statement, unresolved

Config = dict[str, Any]
"""A network configuration, or one plugin's entry in it."""
Term = tuple[str, str, tuple[str, ...]]
"""A label selector's key, operator and values."""


class Files(Protocol):
    """The files of a node that its survey has sent."""

    def glob(self, pattern: str) -> list[str]: ...

    def read(self, path: str) -> bytes: ...


@dataclass(frozen=True)
class Chart:
    name: str
    own_keys: Sequence[str] = ()
    """Values that only this chart has. One of them identifies a file of values."""
    common_keys: Sequence[str] = ()
    """Values that other charts have too. In a file that was only found, two must agree."""
    alias: str | None = None
    """A name that other charts have too, so that it counts only with a key or the provider's name."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Where they differ from those of the provider's own chart."""
    brings: Sequence[str] = ()
    """Standard plugins that this chart installs, beyond what the provider does."""
    brings_in_mode: str | None = None
    """The only chaining mode in which it installs them."""
    avoids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The node labels and values that its default affinity keeps the agent from."""
    version: Numbers = ()
    """The minor version that a document installs, if it names one."""
    is_wrapped: bool = False
    """A wrapper installs it with these values, so no others are added."""


@dataclass(frozen=True)
class Prerequisites:
    """What a provider or a standard plugin needs of the kernel."""

    modules: Sequence[str] = ()
    """Modules that load on demand."""
    with_iptables: Sequence[str] = ()
    """Modules that load on demand, and that its nftables mode does without."""
    optional: Sequence[str] = ()
    """Modules that load on demand, and that only some pods need."""
    loaded: Mapping[str, str] = field(default_factory=dict)
    """Modules that nothing loads on demand, each with a sysctl that exists only once it is loaded."""
    backends: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Modules by the backend that carries pods' packets between nodes. The first is the default."""
    kernel: str | None = None
    """The oldest kernel on which any release that is still in use runs."""
    advised: str | None = None
    """The kernel that the newest releases ask for."""
    backported: str | None = None
    """The oldest kernel of Red Hat's that does as well."""
    forwards: bool = False
    """Pods' packets pass through the kernel's IPv4 forwarding."""

    @property
    def every_module(self) -> set[str]:
        return {*self.modules, *self.with_iptables, *self.optional, *self.loaded}.union(*self.backends.values())


class Delegation(NamedTuple):
    """The call that a provider's plugin makes, with the settings that its agent has written to a file."""

    entry: Config
    file: str
    fault: str | None
    """Completes a sentence that starts with the file. With a fault, `entry` has a usual cluster's settings."""
    has_file: bool = True


class Fault(NamedTuple):
    variant: str
    message: str
    fix: str


@dataclass(frozen=True, kw_only=True)
class Provider:
    name: str
    title: str
    """Its name in a sentence."""
    includes: Sequence[str] = ()
    """The providers that are part of it."""
    secondary: bool = False
    """It runs on top of another provider, or leaves the choice open."""
    is_mesh: bool = False
    """It adds itself to any network, and only redirects the traffic of a link that another plugin has made."""

    # How documents name it.
    kops: Sequence[str] = ()
    """Its keys under a kops Cluster's spec.networking, in lower case."""
    kubespray: str | None = None
    """Its value of kube_network_plugin."""
    kubespray_switch: str | None = None
    """The variable that adds it to another network."""
    configmaps: Sequence[str] = ()
    configmap_key: str | None = None
    """A key that identifies its ConfigMap under any name."""
    operator_configmaps: Sequence[str] = ()
    """The ConfigMaps in which its operator keeps its network, under names that identify nothing."""
    daemonsets: Sequence[str] = ()
    other_daemonsets: Sequence[str] = ()
    """Its agent's names in distributions and managed clusters, whose DaemonSets have other volumes."""
    resource: tuple[str, str] | None = None
    """The API group and kind of its operator's configuration."""
    other_resources: Sequence[tuple[str, str]] = ()
    """The same of its other objects that say something of the whole network."""
    charts: Sequence[Chart] = ()
    chart_is_tentative: bool = False
    """Its chart is also installed beside another provider."""

    # Where it installs.
    bin_volume: str | None = None
    """Its DaemonSet's volume for plugins, and after a slash the directory within that."""
    conf_volume: str | None = None
    """The same for its network."""
    value_dirs: Sequence[Sequence[str]] = ()
    """The chart's keys for those two directories, in each layout that it has had."""
    dirs_vary: bool = False
    """The chart has other defaults for them on some platforms."""
    configmap_dirs: Sequence[str] = ()
    """Its ConfigMap's keys for those two directories."""
    agent_values: str | None = None
    """The chart's key for the agent's nodeSelector and affinity, unless they are at the top."""
    agent_in_resource: str = ""
    """The same in its operator's configuration."""

    # What it installs and runs.
    binaries: Sequence[str] = ()
    """Its own plugins, which identify it in a network."""
    may_run_only_standard: bool = False
    """Its network may have none of them."""
    brings: Sequence[str] = ()
    """Other plugins that its DaemonSet installs."""
    brings_under_kops: Sequence[str] | None = None
    brings_when_chained: Sequence[str] | None = None
    may_bring: Sequence[str] = ()
    """Plugins that only some of its releases install. We supply them, but never take them over."""
    overwrites: bool = True
    """False where it installs plugins only if they are absent."""
    update_variable: str | None = None
    """The DaemonSet's variable that, when false, leaves existing plugins alone."""
    installs_unprivileged: bool = False
    """Its installer runs as root without CAP_DAC_OVERRIDE."""
    requires: Sequence[str] = ()
    """The standard plugins that it runs."""
    bundle: bool = True
    """False where kops leaves out the standard plugins."""
    chaining: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Its chaining modes, each with the standard plugins that it runs."""
    exclusive_key: str | None = None
    """The value, on by default, with which it keeps the network directory to itself."""
    exclusive_fix: str | None = None
    built_in_ipam: Mapping[str, str] = field(default_factory=dict)
    """By plugin, the IPAM that it handles in its own process or in its agent's container."""
    default_delegate: tuple[str, str] | None = None
    """The plugin and the IPAM that its plugin calls, unless its entry names others."""

    # A meta-plugin makes no link itself, and attaches other networks.
    attaches_networks: bool = False
    network_dir: str | None = None
    """Its own directory of networks."""
    example_configmap: str | None = None
    """Its stock ConfigMap, whose network counts only if its DaemonSet has `example_flag` with a file."""
    example_flag: str | None = None

    # What it does for pods.
    replaces_proxy_under_kops: bool = False
    host_ports_need_portmap: bool = False
    kube_proxy_fix: str | None = None
    """For a provider that serves hostPorts itself if it replaces kube-proxy: how to make it serve them."""
    limits_bandwidth: bool = False
    """It does so without the bandwidth plugin, unless a document turns that off."""
    bandwidth_fix: str | None = None
    enforces_policy: bool = True
    """It may enforce network policies in a way that the node's firewall rules do not show."""
    service_proxy_signs: Sequence[str] = ()
    """Patterns of paths that exist on a node where it may proxy Services itself."""
    opt_out_labels: Mapping[str, str] = field(default_factory=dict)
    """The labels that keep a pod out of its mesh."""
    opt_out_annotations: Mapping[str, str] = field(default_factory=dict)
    policy_label_prefixes: Sequence[str] = ()
    """The prefixes of the labels that it adds to a pod for its own policies."""

    # What it needs and has on a node.
    needs: Prerequisites = field(default_factory=Prerequisites)
    agent: str | None = None
    """The socket through which its plugin asks its agent for each pod."""
    agent_ports: Sequence[int] = ()
    """The TCP ports on one of which its agent listens, unless it does at that socket."""
    shims: Sequence[str] = ()
    """If only some of its plugins need the agent: those, which hand it all of their work."""
    agent_down_pattern: str | None = None
    """A regular expression for its plugin's error when the agent is not there."""
    agent_taints: Sequence[str] = ()
    """The taints that its agent removes once it is ready."""
    named_files: Sequence[Mapping[str, str]] = ()
    """The files that the survey sends for each entry of a `plugin`: that which its `option` names, or the `default`.

    Only what the regular expression `lines` matches leaves the node. Without one, the file is a network.
    """
    state_dir: str | None = None
    """The default of its plugin's dataDir."""
    unmanaged: Sequence[str] = ()
    """The links that a network manager must leave alone, in the manager's own patterns."""
    tunnels: Mapping[str, tuple[str, int | None]] = field(default_factory=dict)
    """Patterns for its links to other nodes, the usual one first, each with its kind and its default UDP port."""
    chain_prefix: str | None = None
    """How the names of its iptables chains begin."""
    uses_node_network: bool = False
    """Its pods' addresses are from the nodes' own network."""
    pins_mac_of: str | None = None
    """A pattern for the links whose MAC address it writes into each pod, so that nothing may change it."""
    unfiltered_links: str | None = None
    """A pattern for its pods' links if the route to a pod is by another link, so that they must have no rp_filter."""
    rules_for_pods_on: str | None = None
    """A pattern for the links whose pods each need routing rules, which it does not make again."""

    @classmethod
    def from_table(cls, name: str, entry: Mapping[str, Any]) -> Provider:
        charts = [Chart(chart, **facts) for chart, facts in entry.get("charts", {}).items()]
        nested = {"charts": charts, "needs": Prerequisites(**entry.get("needs", {}))}
        return cls(name=name, **{"title": name, **entry, **nested})

    def read_values(self, chart: Chart, values: Values) -> Iterator[Statement]:
        named = ([values[key].get(str) for key in keys] for keys in self.value_dirs)
        bin_dir, conf_dir = next(filter(any, named), (None, None))
        unknown = unresolved(values, *(key for keys in self.value_dirs for key in keys))
        yield from unknown
        yield Choice(
            self.name,
            f"{values.origin} configures {self.title}",
            bin_dir=bin_dir,
            conf_dir=conf_dir,
            names_dirs=bool(self.value_dirs) and not (self.dirs_vary or unknown),
            is_tentative=self.chart_is_tentative,
        )

    def read_configmap(self, root: Part, reason: str) -> Iterator[Statement]:
        bin_dir, conf_dir = [root[f"data.{key}"].get(str) for key in self.configmap_dirs] or (None, None)
        yield Choice(self.name, reason, bin_dir=bin_dir, conf_dir=conf_dir)

    def configmap_settings(self, data: Part) -> Iterable[NetworkSetting]:
        """Also called for the ConfigMap of a provider that includes this one."""
        return ()

    def read_resource(self, spec: Values) -> Iterable[Statement]:
        return [Choice(self.name, f"{spec.origin} configures {self.title}")]

    def read_kops(self, options: Part, reason: str) -> Iterable[Statement]:
        return [Choice(self.name, reason, names_dirs=True)]

    def read_kubespray(self, variables: Document, reason: str) -> Iterable[Statement]:
        return [Choice(self.name, reason)]

    def description(self, place: Part, **traits: Any) -> Description:
        return Description(self.title, place.origin, self.name, **traits)

    def describe_values(self, chart: Chart, values: Values) -> Iterable[Description]:
        """What a release says of the whole network. The methods below give the same for its other documents."""
        return ()

    def describe_configmap(self, data: Part) -> Iterable[Description]:
        return ()

    def describe_resource(self, kind: str, spec: Part) -> Iterable[Description]:
        return ()

    def describe_kops(self, options: Part, network: Description) -> None:
        network.state(Topic.REPLACES_PROXY, options, self.replaces_proxy_under_kops, is_default=True)
        network.state(Topic.IPAM, options, CLOUD_IPAM if self.uses_node_network else NODE_IPAM, is_default=True)

    def describe_kubespray(self, variables: Part) -> Iterable[Description]:
        return ()

    def mode_in(self, chain: Sequence[str], is_chained: bool) -> str | None:
        """Its chaining mode in a network with these plugins. `is_chained` says that its own is not the first."""
        return None

    def uses_own_network(self, mode: str | None) -> bool:
        """Whether the network in its ConfigMap reaches the nodes, in this chaining mode."""
        return True

    def entry_faults(self, entry: Config, file: str) -> Iterable[Fault]:
        """Why its plugin would refuse this entry for every pod."""
        return ()

    def delegation(self, entry: Config, files: Files) -> Delegation | None:
        return None

    def ipam_call(self, ipam: Config) -> Config | None:
        """The options with which its plugin calls a standard IPAM plugin, if we know them."""
        return None

    def with_awaited_range(self, entry: Config) -> Config | None:
        """For a standard plugin's entry to which its agent has yet to add the Node's range: the entry with a sample."""
        return None

    def delegate_dir(self, entry: Config) -> str | None:
        """Where a meta-plugin looks for plugins, before the runtime's directories."""
        return None

    def named_networks(self, entry: Config) -> Iterable[tuple[str, str]]:
        """The networks that a meta-plugin attaches to every pod: each name, and the path that it is on the node."""
        return ()

    def awaited_files(self, entry: Config) -> Sequence[str]:
        """The files without which a meta-plugin fails each pod."""
        return ()

    def agent_files(self, entry: Config) -> Sequence[str]:
        """The files that its agent writes, and without which its plugin fails each pod. `named_files` has them too."""
        return ()

    def policy_terms(self, spec: Mapping[str, Any]) -> Iterable[Term]:
        """What a policy of its own kind asks of a pod's labels, as far as we understand its selector."""
        return ()


RKE2_PLUGINS = (
    *("bandwidth", "bridge", "dhcp", "firewall", "host-device", "host-local", "ipvlan", "loopback", "macvlan"),
    *("portmap", "ptp", "sbr", "static", "tuning", "vlan", "vrf"),
)
"""The standard plugins in the image that several of RKE2's charts install from."""
