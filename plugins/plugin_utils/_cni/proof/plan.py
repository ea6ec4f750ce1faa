"""Decide what the probe runs and looks for: the node's own networks, then built-in chains."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ....module_utils._cni_proof.protocol import STAND_IN, STAND_IN_IPAM, Chain, plugins_in
from ..._network.attachments import Attachment
from ..supply.releases import STANDARD
from . import built_in
from .gaps import PROVIDERS_OWN, Gaps
from .mirror import ProofContext, mirror


@dataclass(frozen=True)
class Plan:
    chains: list[Chain]
    gaps: Gaps

    @property
    def runs(self) -> set[str]:
        return {name for chain in self.chains for config in chain["plugins"] for name in plugins_in(config)}


def plan(pods: Sequence[Sequence[Attachment]], needed: Collection[str], setting: ProofContext) -> Plan:
    """Each of `pods` lists the networks that one kind of pod gets. No plugin but a standard one is ever run."""
    found = Plan([], Gaps())
    for attachments in pods:
        attached: list[Chain] = []
        for attachment in attachments:
            own, *ipams = mirror(attachment, setting, found.gaps)
            # Stand-ins all have one address, so a second one would cause a conflict of our making.
            if not _has_stand_in(own):
                own["after"], attached = attached, [*attached, own.copy()]
            found.chains.extend([own, *ipams])
    for name in sorted(set(needed) - STANDARD - found.gaps.unproven.keys()):
        found.gaps.leave_unproven(name, PROVIDERS_OWN)
    left_out = {"firewall"} if "firewall" in found.gaps.unproven or setting.has_firewalld else set()
    found.chains.extend(built_in.chains({name for name in needed if name in setting.usable} - found.runs - left_out))
    return found


def _has_stand_in(chain: Chain) -> bool:
    types = ((plugin["type"], (plugin.get("ipam") or {}).get("type")) for plugin in chain["plugins"])
    return any(name == STAND_IN or ipam == STAND_IN_IPAM for name, ipam in types)
