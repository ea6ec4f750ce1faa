"""From the claims of all documents to one cluster's requirements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core.convert import nearest
from .._core.findings import Finding, Refusal
from . import codes
from .claims import Choice, Claim, KopsCluster, Need
from .providers import PROVIDERS
from .releases import STANDARD


@dataclass(frozen=True)
class Requirements:
    provider: str | None
    install_bundle: bool
    required: dict[str, list[str]]
    """Standard plugins and the user's extra ones, each with its reasons."""
    provided: frozenset[str]
    never_taken_over: frozenset[str]
    choices: tuple[Choice, ...]
    kops_clusters: tuple[KopsCluster, ...]
    findings: tuple[Finding, ...]

    def installs_everything(self, selection: str) -> bool:
        return self.install_bundle and selection == "bundle"

    def ours_to_supply(self) -> set[str]:
        return set(self.required) - self.provided

    def companions(self) -> set[str]:
        """A new node has no runtime to ask yet, and containerd, the usual one, runs loopback for every pod."""
        return {"loopback"} - self.provided if self.provider else set()


def combine(claims: Sequence[Claim], extra: Iterable[str] = ()) -> Requirements:
    choices = tuple(claim for claim in claims if isinstance(claim, Choice))
    clusters = tuple(claim for claim in claims if isinstance(claim, KopsCluster))
    provider = _top_provider(choices)
    needs = [need for choice in choices for need in _needs(choice)]
    needs += [claim for claim in claims if isinstance(claim, Need) and claim.plugin in STANDARD]
    needs += [Need(plugin, "cni_plugins_extra lists it") for plugin in extra]
    required: dict[str, list[str]] = {}
    for need in sorted(dict.fromkeys(needs), key=lambda need: need.plugin):
        required.setdefault(need.plugin, []).append(need.reason)
    provided = {plugin for choice in choices for plugin in _brought(choice, choices, under_kops=bool(clusters))}
    is_chained = any(choice.chaining_mode for choice in choices)
    return Requirements(
        provider=provider,
        install_bundle=provider is None or is_chained or PROVIDERS[provider].bundle,
        required=required,
        provided=frozenset(provided),
        never_taken_over=frozenset(provided).union(*(PROVIDERS[choice.provider].may_bring for choice in choices)),
        choices=choices,
        kops_clusters=clusters,
        findings=(
            *(finding for choice in choices for finding in _unknown_mode(choice)),
            *(finding for claim in claims if isinstance(claim, Need) for finding in _misspelt_plugin(claim)),
        ),
    )


def _needs(choice: Choice) -> list[Need]:
    provider = PROVIDERS[choice.provider]
    plugins = (*provider.requires, *provider.chaining.get(choice.chaining_mode or "", ()))
    # A conflist lists what it runs, and so overrules what its provider usually does.
    return [] if choice.from_conflist else [Need(plugin, choice.reason) for plugin in plugins]


def _brought(choice: Choice, choices: Sequence[Choice], under_kops: bool) -> set[str]:
    provider = PROVIDERS[choice.provider]
    brings = provider.brings_under_kops if under_kops and provider.brings_under_kops is not None else provider.brings
    binaries = (name for part in (provider.name, *provider.includes) for name in PROVIDERS[part].binaries)
    return {*binaries, *brings}.difference(*(other.withholds for other in choices if other.provider == provider.name))


def _top_provider(choices: Sequence[Choice]) -> str | None:
    """The one primary provider, or Cilium where it is chained on top of one."""
    reasons = {choice.provider: choice.reason for choice in reversed(choices)}
    parts = {part for name in reasons for part in PROVIDERS[name].includes}
    # In portmap mode Cilium is the primary, with portmap after it.
    on_top = {choice.provider for choice in choices if choice.chaining_mode not in (None, "portmap")}
    primary = sorted(name for name in reasons.keys() - parts - on_top if not PROVIDERS[name].secondary)
    if len(primary) > 1:
        message = f"There are {len(primary)} primary network providers: " + "; ".join(
            f"{name}, since {reasons[name]}" for name in primary
        )
        raise Refusal(codes.PROVIDER_CONFLICT(", ".join(primary), message))
    return next(iter([*on_top, *primary, *sorted(reasons)]), None)


def _misspelt_plugin(need: Need) -> list[Finding]:
    meant = need.plugin not in STANDARD and nearest(need.plugin.lower(), STANDARD, likeness=0.8)
    message = f"{need.reason}, and {need.plugin!r} is not a standard plugin"
    return [codes.PLUGIN_MISSPELT(need.plugin, message, f"Did you mean {meant}?")] if meant else []


def _unknown_mode(choice: Choice) -> list[Finding]:
    known = ["none", *PROVIDERS[choice.provider].chaining]
    if choice.chaining_mode is None or choice.chaining_mode in known:
        return []
    meant = nearest(choice.chaining_mode, known)
    fix = f"Did you mean {meant}?" if meant else f"Use one of: {', '.join(known)}."
    return [codes.CHAINING_UNKNOWN(choice.chaining_mode, f"{choice.reason}, which is an unknown chaining mode", fix)]
