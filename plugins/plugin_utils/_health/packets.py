"""What a firewall's table does with a packet, and the commands that let one through."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import NamedTuple

from ...module_utils._facts.host.firewall import Match, Rule, Table
from .._core.commands import join
from .._model.description import Subnet, lies_in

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
    """Where every packet that fits the description is dropped, if none can pass. Raises TooDeep.

    A match that we cannot read may go either way.
    """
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


def port_title(protocol: str, number: int | None) -> str:
    return f"{protocol.upper()} port {number}" if number else "IP protocol 4"


def title(table: Table) -> str:
    if table.program == "nft":
        return f"the nftables table {table.name}"
    return table.program if table.name == "filter" else f"the table {table.name} of {table.program}"


class Opening(NamedTuple):
    """Packets that come in on a link, from a network or from any. With a protocol, they are for the node itself."""

    link: str
    network: Subnet | None
    protocol: str | None = None
    port: int | None = None
    is_outgoing: bool = False
    """The packets go to that network, and leave by that link."""

    @property
    def iptables_link(self) -> str:
        return self.link.replace("*", "+")

    @property
    def protocol_word(self) -> str:
        """Programs disagree on the name of IPIP."""
        return "4" if self.protocol == "ipip" else str(self.protocol)


def fix_for(table: Table, drop: Drop, packet: Packet, openings: Sequence[Opening]) -> str:
    """The commands are those of the tool that manages the firewall. None of them reloads or flushes any rule."""
    after = " Add the same to what loads the firewall at boot."
    if table.zones is not None:
        commands = [command for each in openings for command in _firewalld(table.zones, each)]
        after = " Do not reload firewalld, which may flush the rules of kube-proxy and of running pods."
    elif _is_left_to_ufw(table, openings[0], packet):
        commands, after = list(map(_ufw, openings)), ""
    elif table.program != "nft":
        commands = [_iptables(table, drop, each) for each in openings]
    elif all(re.fullmatch(r"[\w.*/-]+", name) for name in (*table.name.split(" ", 1), drop.chain, openings[0].link)):
        commands = [_nft(table, drop, each) for each in openings]
    else:
        # nft parses its arguments again, and has no way to quote every name.
        return "Accept those packets in that chain."
    return f"Run {' and '.join(f'`{command}`' for command in dict.fromkeys(commands))}.{after}"


def _firewalld(zones: Mapping[str, str], opening: Opening) -> Iterator[str]:
    """One command for now, and one for later starts. A link in no zone is in the command's default zone."""
    network = opening.network
    words = ["--zone=trusted", f"--add-source={network}" if network else f"--add-interface={opening.iptables_link}"]
    if opening.protocol and network:
        bound = (zone for name, zone in zones.items() if _holds(name, network))
        zone = next(bound, zones.get(opening.link))
        what = f"port port={opening.port} protocol=" if opening.port else "protocol value="
        rule = f"rule family=ipv{network.version} source address={network} {what}{opening.protocol_word} accept"
        words = [*([f"--zone={zone}"] if zone else ()), "--add-rich-rule", rule]
    yield join("firewall-cmd", *words)
    yield join("firewall-cmd", "--permanent", *words)


def _holds(source: str, network: Subnet) -> bool:
    try:
        return lies_in(network, ip_network(source, strict=False))
    except ValueError:  # It is a link or a set.
        return False


def _is_left_to_ufw(table: Table, opening: Opening, packet: Packet) -> bool:
    """A rule of ufw's helps only if ufw is on, and no other rule drops the packet first. It has none for IPIP."""
    hook = "INPUT" if opening.protocol else "FORWARD"
    own = f"ufw{'6' if table.family == 6 else ''}-user-{hook.lower()}"
    opened = replace(table, chains=table.chains | {own: [Rule([], "accept")]})
    return own in table.chains and opening.protocol != "ipip" and not drops(opened, hook, packet)


def _ufw(opening: Opening) -> str:
    way, end = ("out", "to") if opening.is_outgoing else ("in", "from")
    rule = ("prepend", "allow", way, "on", opening.iptables_link, end, str(opening.network or "any"))
    if opening.protocol:
        return join("ufw", *rule, "to", "any", "port", str(opening.port), "proto", opening.protocol)
    return join("ufw", "route", *rule)


def _iptables(table: Table, drop: Drop, opening: Opening) -> str:
    """Against a policy the rule goes last, so that the rules of network policies still come first."""
    way, end = ("-o", "-d") if opening.is_outgoing else ("-i", "-s")
    words = [table.program, "-w", *(() if table.name == "filter" else ("-t", table.name))]
    words += ["-A" if drop.is_by_policy else "-I", drop.chain, way, opening.iptables_link]
    words += [end, str(opening.network)] if opening.network else []
    words += ["-p", opening.protocol_word] if opening.protocol else []
    words += ["--dport", str(opening.port)] if opening.port else []
    return join(*words, "-j", "ACCEPT")


def _nft(table: Table, drop: Drop, opening: Opening) -> str:
    way, end = ("oifname", "daddr") if opening.is_outgoing else ("iifname", "saddr")
    words = ["add" if drop.is_by_policy else "insert", "rule", table.name, drop.chain, way, f'"{opening.link}"']
    if opening.network:
        words += ["ip6" if opening.network.version == 6 else "ip", end, str(opening.network)]
    if opening.protocol:
        words += [
            f"{opening.protocol} dport {opening.port}" if opening.port else f"meta l4proto {opening.protocol_word}"
        ]
    return join("nft", " ".join([*words, "accept"]))
