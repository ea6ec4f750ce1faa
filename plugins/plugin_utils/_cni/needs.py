"""Which plugins a cluster requires, and which one node does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from .._core.convert import nearest
from .._core.findings import CheckError, Finding, Severity
from .._model.network.needs import names_the_provider, of_choice, of_uses
from .._model.network.whole import closeness
from .._model.providers import PROVIDERS, own_plugins
from .._model.providers.base import Provider
from .._model.providers.requirements import (
    Choice,
    KopsCluster,
    Need,
    NetworkRequirement,
    Placement,
    UnresolvedValue,
)
from .._run.host import Host
from .._run.own_node import network_requirements
from . import codes, variables
from .node_plugins import NodePlugins
from .releases import STANDARD

USUAL_CHAIN = frozenset({"bridge", "host-local", "portmap"})
"""These stand for the bundle where nothing says which plugins the cluster runs."""

_ONE_CLUSTER = (
    "Give each host the manifests of one cluster: nodeready_manifests may differ from group to group, and"
    " nodeready_exclude leaves out other clusters' files, and those that no cluster uses."
)


@dataclass(frozen=True)
class Requirements:
    provider: str | None
    install_bundle: bool
    required: dict[str, list[str]]
    """Standard plugins and the user's extra ones, each with its reasons."""
    provided: frozenset[str]
    never_taken_over: frozenset[str]
    """What a provider would write over at its next start."""
    choices: tuple[Choice, ...]
    placements: tuple[Placement, ...]
    kops_clusters: tuple[KopsCluster, ...]
    findings: tuple[Finding, ...]
    release_in_use: str | None = None
    """The release that the node or the cluster already has. It applies where no version is named."""

    def installs_everything(self, selection: str) -> bool:
        return self.install_bundle and selection == "bundle"

    def ours_to_supply(self) -> set[str]:
        return set(self.required) - self.provided

    def to_be_run(self) -> Collection[str]:
        """The plugins that will run on a node that does not exist yet."""
        return self.ours_to_supply() if self.provider else self.ours_to_supply() | USUAL_CHAIN

    def companions(self) -> set[str]:
        """A new node has no runtime to ask yet, and containerd, the usual one, runs loopback for every pod."""
        return {"loopback"} - self.provided if self.provider else set()

    def plugins_for_node(self, bundle: Collection[str] = (), has_runtime: bool = False) -> set[str]:
        """Which plugins a node gets. `bundle` is what the source holds, if the node gets all of that."""
        return self.ours_to_supply().union(bundle or (() if has_runtime else self.companions()))


def combine(said: Sequence[NetworkRequirement], extra: Iterable[str] = ()) -> Requirements:
    choices = tuple(each for each in said if isinstance(each, Choice))
    placements = tuple(each for each in said if isinstance(each, Placement))
    clusters = tuple(each for each in said if isinstance(each, KopsCluster))
    provider = _top_provider(choices)
    needs = [need for choice in choices for need in of_choice(choice)]
    needs += [each for each in said if isinstance(each, Need) and each.plugin in STANDARD]
    needs += [Need(plugin, "cni_plugins_extra lists it") for plugin in extra]
    required: dict[str, list[str]] = {}
    for need in sorted(dict.fromkeys(needs), key=lambda need: need.plugin):
        required.setdefault(need.plugin, []).append(need.reason)
    brought = {choice.provider: _brought(choice.provider, choices, under_kops=bool(clusters)) for choice in choices}
    yielding = {placement.provider for placement in placements if placement.keeps_existing}
    overwriting = [PROVIDERS[name] for name in brought.keys() - yielding if PROVIDERS[name].overwrites]
    provided = set().union(*brought.values())
    unresolved = [each for each in said if isinstance(each, UnresolvedValue)]
    is_chained = any(choice.chaining_mode for choice in choices) or any(value.hides_plugins for value in unresolved)
    return Requirements(
        provider=provider,
        install_bundle=provider is None or is_chained or PROVIDERS[provider].bundle,
        required=required,
        provided=frozenset(provided),
        never_taken_over=frozenset(provided - STANDARD).union(
            *({*brought[each.name], *each.may_bring} for each in overwriting), *(choice.brings for choice in choices)
        ),
        choices=choices,
        placements=placements,
        kops_clusters=clusters,
        findings=(
            *dict.fromkeys(value.finding for value in unresolved),
            *(finding for choice in choices for finding in _unknown_mode(choice)),
            *exclusive_conflicts(choices, {choice.provider for choice in choices}),
            *(finding for each in said if isinstance(each, Need) for finding in _misspelt_plugin(each)),
        ),
    )


def _brought(name: str, choices: Sequence[Choice], under_kops: bool) -> set[str]:
    provider, own = PROVIDERS[name], [choice for choice in choices if choice.provider == name]
    brings = provider.brings
    if under_kops and provider.brings_under_kops is not None:
        brings = provider.brings_under_kops
    if any(choice.chaining_mode for choice in own) and provider.brings_when_chained is not None:
        brings = provider.brings_when_chained
    everything = {*own_plugins(name), *brings}.union(*(choice.brings for choice in own))
    return everything.difference(*(choice.withholds for choice in own))


def exclusive_conflicts(choices: Sequence[Choice], present: Collection[str]) -> Iterator[Finding]:
    """A provider that can keep the network directory to itself does so, unless one of its files turns that off."""
    for provider in (each for each in PROVIDERS.values() if each.exclusive_key):
        said = [choice for choice in choices if choice.provider == provider.name and not choice.conflist]
        for other in (PROVIDERS[name] for name in sorted(present)):
            files = [choice.place.file for choice in choices if choice.provider == other.name]
            nearest_to_each = (_exclusive_beside(file, said) for file in files or [""])
            for choice in (
                dict.fromkeys(filter(None, nearest_to_each)) if other.attaches_networks or other.is_mesh else ()
            ):
                yield _exclusive(choice, other, is_installed=bool(files))


def _exclusive_beside(file: str, said: Sequence[Choice]) -> Choice | None:
    """Each cluster of a repository may have its own values, so those nearest to this file count."""
    stated = [choice for choice in said if choice.is_exclusive is not None] or said[:1]
    best = max(stated, key=lambda each: (closeness(file, each.place.file), each.is_exclusive is False), default=None)
    return best if best and best.is_exclusive is not False else None


def _exclusive(choice: Choice, other: Provider, is_installed: bool) -> Finding:
    provider, place = PROVIDERS[choice.provider], choice.exclusive_place or choice.place
    effect = "takes it out of its network" if other.is_mesh else f"renames every other network, {other.title}'s too"
    message = f"{provider.title} ({choice.reason}) has {provider.exclusive_key} on, as by default, and so works"
    message += f" against {other.title}: it {effect}"
    if choice.is_exclusive and place.file not in message:
        message += f". The value is in {place.file}"
    # With a directory of its own, the provider may never meet the other's network.
    is_certain = (
        choice.is_exclusive
        and other.attaches_networks
        and is_installed
        and (choice.conf_dir or "net.d").rstrip("/").endswith("net.d")
    )
    severity: Severity = "error" if is_certain else "warning"
    return codes.PROVIDER_EXCLUSIVE(other.name, message, provider.exclusive_fix, severity).at(place)


def _top_provider(choices: Sequence[Choice]) -> str | None:
    """The one primary provider, or the one that is chained on top of it."""
    reasons = {choice.provider: choice.reason for choice in reversed(choices)}
    parts = {part for name in reasons for part in PROVIDERS[name].includes}
    # In portmap mode a provider is the primary, with portmap after it.
    on_top = {choice.provider for choice in choices if choice.chaining_mode not in (None, "portmap")}
    primary = sorted(name for name in reasons.keys() - parts - on_top if not PROVIDERS[name].secondary)
    certain = {choice.provider for choice in choices if not choice.is_tentative}
    primary = [name for name in primary if name in certain] or primary
    if len(primary) > 1:
        message = f"There are {len(primary)} primary network providers: " + "; ".join(
            f"{name}, since {reasons[name]}" for name in primary
        )
        last = next(choice for choice in reversed(choices) if choice.provider in primary)
        raise CheckError(codes.PROVIDER_CONFLICT(", ".join(primary), message, _ONE_CLUSTER).at(last.place))
    others = sorted(name for name in reasons if not PROVIDERS[name].is_mesh)
    return next(iter([*sorted(on_top), *primary, *others]), None)


def standard_plugin_like(name: str) -> str | None:
    """The standard plugin that a name of none may be meant for."""
    return None if name in STANDARD else nearest(name.lower(), STANDARD, likeness=0.8)


def _misspelt_plugin(need: Need) -> list[Finding]:
    if not (meant := standard_plugin_like(need.plugin)):
        return []
    message = f"{need.reason}, and {need.plugin!r} is not a standard plugin"
    # Another project's plugin may have a similar name, and hardly the same letters.
    is_certain = re.sub(r"[\W_]", "", need.plugin.lower()) == meant.replace("-", "")
    severity: Severity = "error" if is_certain else "warning"
    return [codes.PLUGIN_MISSPELT(need.plugin, message, f"Did you mean {meant}?", severity).at(need.place)]


def _unknown_mode(choice: Choice) -> list[Finding]:
    known = ["none", *PROVIDERS[choice.provider].chaining]
    if choice.chaining_mode is None or choice.chaining_mode in known:
        return []
    meant = nearest(choice.chaining_mode, known)
    fix = f"Did you mean {meant}?" if meant else f"Use one of: {', '.join(known)}."
    message = f"{choice.reason}, which is an unknown chaining mode"
    return [codes.CHAINING_UNKNOWN(choice.chaining_mode, message, fix).at(choice.place)]


def cluster_requirements(host: Host) -> list[NetworkRequirement]:
    """Read and check the manifests, so that a fault in them is found before the node is contacted."""
    found = network_requirements(host)
    combine(found)
    return found


def provider_dirs(cluster: list[NetworkRequirement]) -> list[str]:
    """The providers' plugin directories. The survey resolves them, since a link may make one the runtime's."""
    places = (each for each in cluster if isinstance(each, Choice | Placement))
    return sorted({posixpath.normpath(each.bin_dir) for each in places if each.bin_dir})


def needs_of(host: Host, cluster: list[NetworkRequirement], node: NodePlugins) -> Requirements:
    by_network = [of_uses(network.uses, network.file) for network in node.networks]
    own: list[NetworkRequirement] = [each for found in by_network for each in found if isinstance(each, Need)]
    if node.runtime.needs_loopback and (node.runtime.name or node.networks):
        own.append(Need("loopback", f"{node.runtime.name or 'containerd'} runs loopback for every pod"))
    seen = [[each for each in found if isinstance(each, Choice)] for found in by_network]
    if not any(map(names_the_provider, cluster)):
        # The node's first network that has a provider names it; further ones are extra interfaces.
        primary = (list(filter(names_the_provider, found)) for found in seen)
        first = next(filter(None, primary), [])
        own += [*first[:1], *(choice for choice in first[1:] if choice.chaining_mode)]
    needs = combine([*cluster, *own], host.inputs[variables.EXTRA])
    # Whatever the manifests say, a provider that runs on the node would take turns with us.
    known = {choice.provider for choice in needs.choices}
    strangers = [choice for found in seen for choice in found if choice.provider not in known]
    return replace(
        needs,
        never_taken_over=needs.never_taken_over.union(*(combine([choice]).never_taken_over for choice in strangers)),
        findings=(*needs.findings, *exclusive_conflicts(needs.choices, {choice.provider for choice in strangers})),
    )
