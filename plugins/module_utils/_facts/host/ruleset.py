"""The kernel's tables of packet rules, as iptables-save and nft print them."""

from __future__ import annotations

import contextlib
import errno
import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..._node import netlink
from . import commands
from .commands import Gaps, Unreadable

_SECONDS = 60
_LEGACY_TABLES = {"ip": "/proc/net/ip_tables_names", "ip6": "/proc/net/ip6_tables_names"}
_OF_IPTABLES = ("filter", "nat", "mangle", "raw", "security")
_HOOKS = ("PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING")
"""In the order of the kernel's numbers."""
_FAMILIES = {1: "inet", 2: "ip", 3: "arp", 5: "netdev", 7: "bridge", 10: "ip6"}
_GET_CHAINS, _CHAIN_TABLE, _CHAIN_NAME, _CHAIN_HOOK, _CHAIN_TYPE, _HOOK_NUMBER = 0xA04, 1, 3, 4, 7, 1
_SELECTS_PODS = re.compile(r"--match-set (?!KUBE-(?!SRC|DST))|NFQUEUE|\bqueue (?:num|flags|to)\b")
"""What a policy's agent uses where its rules do not name the pod. The Service proxy's own sets do not count."""


@dataclass
class BaseChain:
    name: str
    kind: str
    """filter, nat or route."""
    hook: str
    """Empty for a hook that iptables does not have."""


@dataclass
class KernelTable:
    family: str
    name: str
    is_legacy: bool = False
    base_chains: list[BaseChain] = field(default_factory=list)
    """The kernel lists none for a legacy table."""

    @property
    def is_of_iptables(self) -> bool:
        has_its_chains = all(chain.name == chain.hook for chain in self.base_chains)
        return self.family in _LEGACY_TABLES and self.name in _OF_IPTABLES and has_its_chains


@dataclass
class Listing:
    program: str
    """nft, or the name of the iptables that changes this table."""
    text: str


class Ruleset:
    """One survey's view of the tables. iptables-save prints each at most once."""

    def __init__(self) -> None:
        self.tables: list[KernelTable] = []
        self.is_complete = False
        self._saved: dict[tuple[str, str], str | Unreadable] = {}

    def find_tables(self, has_nft: bool, has_ipv6: bool, gaps: Gaps) -> None:
        """Asking would load the kernel's part, so each kind is asked only if that is there already."""
        with gaps.noting("firewall"):
            for family, path in _LEGACY_TABLES.items():
                with contextlib.suppress(FileNotFoundError), open(path) as names:
                    own = [name for name in names.read().split() if name in _OF_IPTABLES]
                    self.tables += (KernelTable(family, name, is_legacy=True) for name in own)
            self.tables += _of_nftables() if has_nft else ()
            self.is_complete = True
        # kube-proxy makes IPv6 tables on every node, and each costs a program.
        self.tables = [table for table in self.tables if has_ipv6 or table.family != "ip6"]

    def listing(self, table: KernelTable, *nft_options: str) -> Listing:
        """What iptables-save prints, or nft for a table that is not iptables's. Raises Unreadable."""
        errors = []
        if table.is_of_iptables:
            try:
                return self._from_iptables(table)
            except Unreadable as error:
                errors.append(error)
        if not table.is_legacy:
            try:
                words = ("list", "table", table.family, table.name)
                return Listing("nft", commands.output("nft", *nft_options, *words, seconds=_SECONDS))
            except Unreadable as error:
                errors.append(error)
        kind = "timeout" if any(each.kind == "timeout" for each in errors) else errors[-1].kind
        causes = " and ".join(map(str, errors))
        raise Unreadable(f"the table {table.family} {table.name} has rules, but {causes}", kind)

    def texts(self, gaps: Gaps) -> dict[str, str]:
        """Each table's rules, under a name that is the same on every node."""
        found = {}
        for table in self.tables:
            with gaps.noting("firewall"):
                listed = self.listing(table, "--stateless")
                owner = f"nft {table.family}" if listed.program == "nft" else "-".join(_program_and_variant(table))
                found[f"{owner} {table.name}"] = listed.text
        return found

    @functools.cached_property
    def _plain_variant(self) -> str | None:
        """The variant of iptables that goes by the plain name."""
        ran = commands.run(["iptables", "--version"])
        return ("nft" if "nf_tables" in ran.output else "legacy") if ran.is_ok else None

    def _from_iptables(self, table: KernelTable) -> Listing:
        program, variant = _program_and_variant(table)
        program += "" if variant == self._plain_variant else f"-{variant}"
        if (program, table.name) not in self._saved:
            try:
                self._saved[program, table.name] = _save(program, table.name)
            except Unreadable as error:
                self._saved[program, table.name] = error
        if isinstance(saved := self._saved[program, table.name], Unreadable):
            raise saved
        return Listing(program, saved)


def _program_and_variant(table: KernelTable) -> tuple[str, str]:
    return f"{table.family}tables", "legacy" if table.is_legacy else "nft"


def _save(program: str, name: str) -> str:
    """For a table with rules of a newer iptables, it prints only a comment, and succeeds."""
    text = commands.output(f"{program}-save", "-t", name, seconds=_SECONDS)
    if not (start := re.search(rf"(?m)^\*{name}$", text)):
        raise Unreadable(f"{program}-save does not show the table {name}", "failed")
    return text[start.start() :]


def _of_nftables() -> list[KernelTable]:
    """The tables that packets meet. The kernel names them without any program."""
    found: dict[tuple[str, str], KernelTable] = {}
    for family, name, chain in _base_chains():
        found.setdefault((family, name), KernelTable(family, name)).base_chains.append(chain)
    return [table for _place, table in sorted(found.items())]


def _base_chains() -> Iterator[tuple[str, str, BaseChain]]:
    try:
        for header, values in netlink.dump(netlink.NETFILTER, _GET_CHAINS, bytes(4)):
            if header[0] in _FAMILIES and _CHAIN_HOOK in values:
                number = int.from_bytes(netlink.attributes(values[_CHAIN_HOOK])[_HOOK_NUMBER], "big")
                table, name, kind = (netlink.text(values[key]) for key in (_CHAIN_TABLE, _CHAIN_NAME, _CHAIN_TYPE))
                yield _FAMILIES[header[0]], table, BaseChain(name, kind, _HOOKS[number] if number < len(_HOOKS) else "")
    except OSError as error:
        # A kernel without nftables answers with one of these.
        if error.errno not in (errno.EPROTONOSUPPORT, errno.EINVAL):
            raise


def filtering(tables: dict[str, str]) -> str:
    """The rules that may keep a packet from a pod. Address translation names pods too, as does a plain accept."""
    texts = (text for name, text in tables.items() if not name.endswith((" nat", " kube-proxy")))
    texts = (text for text in texts if "type filter" in text or "type nat" not in text)
    return "\n".join(line for text in texts for line in text.split("\n") if not line.startswith("-A CNI-FORWARD "))


def may_single_out(rules: str, names: Collection[str]) -> bool:
    """Whether the filtering rules may treat the pod with these addresses and links as a policy would."""
    named = "|".join(map(re.escape, names))
    return bool(_SELECTS_PODS.search(rules) or re.search(rf"(?<![\w.:])(?:{named})(?![\w.:])", rules))
