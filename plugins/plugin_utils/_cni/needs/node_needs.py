"""One node's requirements: the cluster's, and those of its own runtime and network."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from ..._network.claims import conflists
from ..._network.claims.model import Choice, Claim, Need, Placement, names_the_provider
from ..._steps.claims import network_claims
from ..._steps.step import Host
from .. import variables
from ..node_plugins import NodePlugins
from .requirements import Requirements, combine, exclusive_conflicts


def cluster_claims(host: Host) -> list[Claim]:
    """Read and check the manifests, so that a fault in them is found before the node is contacted."""
    found = network_claims(host)
    combine(found)
    return found


def provider_dirs(cluster: list[Claim]) -> list[str]:
    """For the survey, since a link may make one of them the runtime's."""
    places = (claim for claim in cluster if isinstance(claim, Choice | Placement))
    return sorted({posixpath.normpath(claim.bin_dir) for claim in places if claim.bin_dir})


def needs_of(host: Host, cluster: list[Claim], node: NodePlugins) -> Requirements:
    by_network = [conflists.from_uses(list(network.uses), network.file) for network in node.networks.wanted]
    own: list[Claim] = [claim for found in by_network for claim in found if isinstance(claim, Need)]
    if node.runtime.needs_loopback and (node.runtime.name or node.networks.wanted):
        own.append(Need("loopback", f"{node.runtime.name or 'containerd'} runs loopback for every pod"))
    seen = [[claim for claim in found if isinstance(claim, Choice)] for found in by_network]
    if not any(map(names_the_provider, cluster)):
        # The node's first network that has a provider tells it; further ones are extra interfaces.
        own += next((found[:1] + _chained(found[1:]) for found in _without_secondary(seen) if found), [])
    needs = combine([*cluster, *own], host.inputs[variables.EXTRA])
    # Whatever the manifests say, a provider that runs on the node would take turns with us.
    strangers = [choice for found in seen for choice in found if _is_stranger(choice, needs)]
    return replace(
        needs,
        never_taken_over=needs.never_taken_over.union(*(combine([choice]).never_taken_over for choice in strangers)),
        findings=(*needs.findings, *exclusive_conflicts(needs.choices, {choice.provider for choice in strangers})),
    )


def _without_secondary(seen: list[list[Choice]]) -> list[list[Choice]]:
    return [list(filter(names_the_provider, found)) for found in seen]


def _chained(choices: list[Choice]) -> list[Choice]:
    return [choice for choice in choices if choice.chaining_mode]


def _is_stranger(choice: Choice, needs: Requirements) -> bool:
    return all(choice.provider != known.provider for known in needs.choices)
