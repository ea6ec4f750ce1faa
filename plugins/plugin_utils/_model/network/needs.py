"""What a network or a choice of provider needs: which plugins, and what of the kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..._core.findings import Severity
from ..._sources.documents import place_in
from ..providers import PROVIDERS, of_plugin
from ..providers.base import Prerequisites
from ..providers.requirements import Choice, Need, NetworkRequirement, Placement
from .conflist import Use
from .node_network import OF_PLUGIN, NodeNetwork


def of_choice(choice: Choice) -> list[Need]:
    provider = PROVIDERS[choice.provider]
    plugins = (*provider.requires, *provider.chaining.get(choice.chaining_mode or "", ()))
    # A conflist lists what it runs, and so overrules what its provider usually does.
    return [] if choice.conflist else [Need(plugin, choice.reason, place=choice.place) for plugin in plugins]


def of_uses(uses: Iterable[Use], origin: str) -> list[NetworkRequirement]:
    """A network needs its plugins, and a provider's own plugin identifies that provider."""
    uses = list(uses)
    found: list[NetworkRequirement] = []
    own = (use for use in uses if not of_plugin(use.plugin).attaches_networks)
    chain = [use.plugin for use in own if not use.key.endswith("ipam.type")]
    for use in uses:
        reason, provider = f"{origin} names {use.plugin} at {use.key}", of_plugin(use.plugin)
        place = place_in(origin).below(use.key)
        found.append(Need(use.plugin, reason, origin, place))
        if provider.name:
            mode = provider.mode_in(chain, is_chained=chain[:1] != [use.plugin])
            found.append(Choice(provider.name, reason, mode, conflist=origin, place=place))
    return found


def as_needs(requirement: NetworkRequirement) -> list[NetworkRequirement]:
    """What is left of a primary provider's requirement on a node that may not run it."""
    if not isinstance(requirement, Choice | Placement) or PROVIDERS[requirement.provider].secondary:
        return [requirement]
    return [*of_choice(requirement)] if isinstance(requirement, Choice) else []


def needs_plugin(requirement: NetworkRequirement, plugin: str) -> bool:
    needs = of_choice(requirement) if isinstance(requirement, Choice) else [requirement]
    return any(isinstance(need, Need) and need.plugin == plugin for need in needs)


def names_the_provider(requirement: NetworkRequirement) -> bool:
    return isinstance(requirement, Choice) and not PROVIDERS[requirement.provider].secondary


class Needer(NamedTuple):
    name: str
    title: str
    needs: Prerequisites
    severity: Severity


def needers(node: NodeNetwork) -> list[Needer]:
    """The providers and plugins that need something of the kernel. Those of the node's network come first."""
    present = node.for_network
    found = [Needer(name, PROVIDERS[name].title, PROVIDERS[name].needs, present) for name in sorted(node.providers)]
    plugins = dict.fromkeys(use.plugin for _network, use in node.uses if use.plugin in OF_PLUGIN)
    found += [Needer(name, f"The plugin {name}", OF_PLUGIN[name], present) for name in plugins]
    for name in sorted(node.chosen.keys() - node.providers):
        title = PROVIDERS[name].title
        found.append(Needer(name, title, PROVIDERS[name].needs, "warning"))
        found += [Needer(each, title, OF_PLUGIN[each], "warning") for each in PROVIDERS[name].requires]
    return found


def has_started(node: NodeNetwork, name: str) -> bool:
    """A provider that has started has what it needs to start, whatever our table says."""
    has_written = any(provider.name == name and not call.fault for provider, call in node.delegations)
    agent = PROVIDERS[name].agent if name in PROVIDERS else None
    return bool(node.live and (has_written or node.live.agents.get(agent or "")))


def on_demand(node: NodeNetwork, needer: Needer) -> list[str]:
    """The modules that every pod needs, and that the kernel loads by itself."""
    backends = needer.needs.backends
    default = None if has_started(node, needer.name) else next(iter(backends), None)
    backend = node.settings.backend(needer.name) or default
    has_nftables = node.settings.is_on(needer.name, "nftables")
    if has_nftables is None:
        # No document names the mode. Where the provider's pods run, it has what its own mode needs.
        has_nftables = needer.name in node.providers and any(pod.addresses for pod in node.seen.pods or ())
    with_iptables = () if has_nftables else needer.needs.with_iptables
    return [*needer.needs.modules, *with_iptables, *backends.get(backend or "", ())]


def preloaded(node: NodeNetwork, needer: Needer) -> Mapping[str, str]:
    """The modules that nothing loads on demand, each with a sysctl that comes with it."""
    return {} if node.settings.is_on(needer.name, "nftables") else needer.needs.loaded


def forwarding(node: NodeNetwork) -> Severity | None:
    """How bad it is if IPv4 forwarding is off; None where nothing needs it."""
    link = node.link
    if link and link.ranges and all(each.subnet.version == 6 for each in link.ranges):
        return None
    if link and link.is_routed:
        return node.for_network
    return next((needer.severity for needer in needers(node) if needer.needs.forwards), None)


def filters_bridge(node: NodeNetwork) -> bool:
    """Whether Services rest on the firewall seeing what passes over a bridge."""
    return bool(node.link and node.link.bridge and node.link.is_routed)
