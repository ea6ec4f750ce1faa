"""What a firewall's table does with a packet. A match that we cannot read may go either way."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_network
from typing import NamedTuple

from ...module_utils._facts.host.firewall import Match, Table
from .._model.description import lies_in

Packet = Mapping[str, str | None]
"""A packet's fields, named as in Match.about. A field that is absent or None may have any value."""
DEEPEST = 200
_PROTOCOLS = {"4": "ipip", "ipencap": "ipip", "ipv4": "ipip", "6": "tcp", "17": "udp"}


class TooDeep(Exception):
    pass


class Drop(NamedTuple):
    chain: str
    is_by_policy: bool


def drops(table: Table, hook: str, packet: Packet) -> Drop | None:
    """Where every packet that fits the description is dropped, if none can pass. Raises TooDeep."""
    for chain in table.hooks.get(hook, ()):
        fates = _Walk(table, packet).fates(chain, 0)
        if "accept" not in fates and ("return" not in fates or chain in table.drops_by_policy):
            return Drop(chain, is_by_policy="return" in fates)
    return None


def may_masquerade(table: Table, packet: Packet) -> bool:
    return any("masquerade" in _Walk(table, packet).fates(chain, 0) for chain in table.hooks.get("POSTROUTING", ()))


class _Walk:
    def __init__(self, table: Table, packet: Packet) -> None:
        self._table, self._packet = table, packet
        self._known: dict[str, set[str]] = {}

    def fates(self, chain: str, depth: int) -> set[str]:
        """The verdicts that the packet may get in the chain, with `return` if it may come back."""
        if depth > DEEPEST:
            raise TooDeep
        if chain not in self._known:
            self._known[chain] = self._walk(chain, depth)
        return self._known[chain]

    def _walk(self, chain: str, depth: int) -> set[str]:
        fates: set[str] = set()
        for rule in self._table.chains.get(chain, ()):
            answers = {self._meets(match) for match in rule.matches}
            if False in answers:
                continue
            then = self.fates(rule.target, depth + 1) if rule.target else {rule.verdict}
            goes_on = rule.verdict == "jump" and "return" in then
            fates |= then - {"return"} if rule.verdict == "jump" else then
            if None not in answers and not goes_on:
                return fates
        return fates | {"return"}

    def _meets(self, match: Match) -> bool | None:
        value = self._packet.get(match.about)
        if value is None:
            # None of the packets that we ask about comes from the node itself.
            return match.is_negated if (match.about, match.values) == ("in", ["lo"]) else None
        try:
            return any(_is_in(match.about, value, wanted) for wanted in match.values) != match.is_negated
        except ValueError:
            return None


def _is_in(field: str, value: str, wanted: str) -> bool:
    """Raises ValueError where it may or may not be."""
    if field in ("source", "destination"):
        ours, theirs = ip_network(value), ip_network(wanted, strict=False)
        if ours.overlaps(theirs) and not lies_in(ours, theirs):
            raise ValueError(wanted)
        return ours.overlaps(theirs)
    if field == "port":
        low, __, high = wanted.partition("-")
        return int(low) <= int(value) <= int(high or low)
    if field == "state":
        return wanted.lower() in value.split(",")
    if field == "mark":
        return int(wanted.partition("/")[0], 0) == int(value)
    if field in ("in", "out"):
        return value.startswith(wanted[:-1]) if wanted.endswith("*") else value == wanted
    return value == (_PROTOCOLS.get(wanted, wanted.lower()) if field == "protocol" else wanted)


def title(table: Table) -> str:
    if table.program == "nft":
        return f"the nftables table {table.name}"
    return table.program if table.name == "filter" else f"the table {table.name} of {table.program}"
