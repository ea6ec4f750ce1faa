"""The files against a live cluster: do they tell of the same network?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.findings import Finding
from ..._live.codes import FILES_DIFFER
from ..providers import PROVIDERS
from .model import Choice, Claim, Doubt, Need, Placement, names_the_provider


def joined(of_files: Sequence[Claim], of_cluster: Sequence[Claim]) -> list[Claim]:
    """Where they differ the cluster's network is the one, and nodes get the plugins that the files' will need too."""
    if difference(of_files, of_cluster):
        of_files = [each for claim in of_files for each in _as_needs(claim)]
    return list(dict.fromkeys([*of_files, *of_cluster]))


def difference(of_files: Sequence[Claim], of_cluster: Sequence[Claim]) -> Finding | None:
    """The files may leave out a provider that the cluster has below theirs, as with Cilium chained to Amazon's."""
    written, running = _choices(of_files), _choices(of_cluster)
    present = {part for each in running for part in (each.provider, *PROVIDERS[each.provider].includes)}
    certain = [each for each in written if not each.is_tentative]
    is_absent = running and (certain or present.isdisjoint(each.provider for each in written))
    if absent := [each for each in certain or written if is_absent and each.provider not in present]:
        message = f"The files are for {_told(absent[0])}, but the cluster runs {_told(running[0])}"
        return FILES_DIFFER("provider", message)
    if _hides_plugins(of_files) or _hides_plugins(of_cluster):
        return None
    for provider in sorted(present):
        ours, theirs = _chaining(written, provider), _chaining(running, provider)
        if ours and theirs and ours.chaining_mode != theirs.chaining_mode:
            message = (
                f"The files have {PROVIDERS[provider].title} {_mode(ours)}, but the cluster has it {_mode(theirs)}"
            )
            return FILES_DIFFER("chaining", message)
    return _different_chains(of_files, of_cluster)


def _different_chains(of_files: Sequence[Claim], of_cluster: Sequence[Claim]) -> Finding | None:
    """Where both have the provider's own conflist."""
    (ours, written), (theirs, running) = _chain(of_files), _chain(of_cluster)
    if not (written and running) or written == running:
        return None
    sides = (("the files' runs", written - running), ("the cluster's runs", running - written))
    only = "; ".join(f"only {side} {', '.join(sorted(plugins))}" for side, plugins in sides if plugins)
    return FILES_DIFFER("chaining", f"The networks in {ours} and in {theirs} differ: {only}")


def _chain(claims: Sequence[Claim]) -> tuple[str, set[str]]:
    place = next((each.reason.rpartition(" names ")[0] for each in _choices(claims) if each.from_conflist), "")
    needs = (each for each in claims if isinstance(each, Need) and each.reason.startswith(f"{place} names "))
    return place, {each.plugin for each in needs}


def _choices(claims: Sequence[Claim]) -> list[Choice]:
    return [claim for claim in claims if isinstance(claim, Choice) and names_the_provider(claim)]


def _hides_plugins(claims: Sequence[Claim]) -> bool:
    return any(isinstance(claim, Doubt) and claim.hides_plugins for claim in claims)


def _chaining(choices: Sequence[Choice], provider: str) -> Choice | None:
    """Of several layers of values, any may be the one that chains it."""
    own = [each for each in choices if each.provider == provider]
    return next((each for each in own if each.chaining_mode), own[0] if own else None)


def _told(choice: Choice) -> str:
    return f"{PROVIDERS[choice.provider].title} ({choice.reason})"


def _mode(choice: Choice) -> str:
    return (
        f"{f'in the chaining mode {choice.chaining_mode}' if choice.chaining_mode else 'unchained'} ({choice.reason})"
    )


def _as_needs(claim: Claim) -> Iterator[Claim]:
    if not isinstance(claim, Choice | Placement) or PROVIDERS[claim.provider].secondary:
        yield claim
    elif isinstance(claim, Choice) and not claim.from_conflist:
        provider = PROVIDERS[claim.provider]
        plugins = (*provider.requires, *provider.chaining.get(claim.chaining_mode or "", ()))
        yield from (Need(plugin, claim.reason) for plugin in plugins)
