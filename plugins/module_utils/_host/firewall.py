"""The IPv4 rules that forwarded and incoming packets meet, from iptables and nftables, in one form."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import commands

_HOOKS = ("FORWARD", "INPUT")
_MOST_RULES = 3000
_IPTABLES_FIELDS = {
    "-i": "in",
    "-o": "out",
    "-s": "source",
    "-d": "destination",
    "-p": "protocol",
    "--ctstate": "state",
    "--state": "state",
    "--dport": "port",
    "--dports": "port",
    "--mark": "mark",
}
_NFT_FIELDS = {
    "iifname": "in",
    "iif": "in",
    "oifname": "out",
    "oif": "out",
    "l4proto": "protocol",
    "nfproto": "family",
    "saddr": "source",
    "daddr": "destination",
    "protocol": "protocol",
    "dport": "port",
    "state": "state",
}
_NFT_VERDICTS = ("accept", "drop", "reject", "return", "jump", "goto")


@dataclass
class Match:
    about: str
    """`other` for one that we do not read."""
    values: list[str] = field(default_factory=list)
    is_negated: bool = False


@dataclass
class Rule:
    matches: list[Match]
    verdict: str
    """accept, drop, return, jump or goto."""
    target: str = ""


@dataclass
class Table:
    program: str
    name: str
    chains: dict[str, list[Rule]]
    hooks: dict[str, list[str]]
    """For FORWARD and INPUT, the chains at which a packet starts."""
    drops_by_policy: list[str]


def tables(may_use_nftables: bool) -> list[Table]:
    """Asking would load the kernel's part, so each kind is asked only if that is there already."""
    found = []
    with contextlib.suppress(OSError), open("/proc/net/ip_tables_names") as names:
        found += _from_iptables("iptables-legacy") if "filter" in names.read() else []
    if may_use_nftables:
        through_iptables = _from_iptables("iptables-nft")
        found += [*through_iptables, *_from_nft(skips_iptables=bool(through_iptables))]
    return [table for table in map(_reachable, found) if sum(map(len, table.chains.values())) <= _MOST_RULES]


def _reachable(table: Table) -> Table:
    names = [name for hooked in table.hooks.values() for name in hooked]
    for name in names:
        names += {rule.target for rule in table.chains.get(name, ()) if rule.target} - set(names)
    table.chains = {name: list(filter(_may_matter, table.chains.get(name, ()))) for name in names}
    return table


def _may_matter(rule: Rule) -> bool:
    """kube-proxy rejects each Service that has no pods, and those may be thousands."""
    addresses = (match.values for match in rule.matches if match.about == "destination" and not match.is_negated)
    return rule.verdict != "drop" or not any(values[0].endswith("/32") for values in addresses if values)


def _from_iptables(variant: str) -> list[Table]:
    """Where iptables has one variant only, it goes by the plain name."""
    is_plain = ("nf_tables" in (commands.output("iptables", "--version") or "")) == variant.endswith("nft")
    program = "iptables" if is_plain else variant
    text = commands.output(f"{program}-save", "-t", "filter")
    return [parse_iptables(program, text)] if text and "*filter" in text else []


def parse_iptables(program: str, text: str) -> Table:
    policies = dict(re.findall(r"(?m)^:(\S+) (\S+)", text))
    chains: dict[str, list[Rule]] = {name: [] for name in policies}
    for chain, options in re.findall(r"(?m)^-A (\S+)(.*)", text):
        words = re.sub(r' -m comment --comment (?:"(?:[^"\\]|\\.)*"|\S+)', "", options).split()
        at = next((at for at, word in enumerate(words[:-1]) if word in ("-j", "-g")), None)
        if at is not None:
            target, matches = words[at + 1], list(_iptables_matches(words[:at]))
            verdict = {"ACCEPT": "accept", "DROP": "drop", "REJECT": "drop", "RETURN": "return"}.get(target)
            if target in chains:
                chains[chain].append(Rule(matches, "jump" if words[at] == "-j" else "goto", target))
            elif verdict or target in ("QUEUE", "NFQUEUE"):
                chains[chain].append(Rule(matches, verdict or "accept"))
    dropping = [name for name, policy in policies.items() if policy == "DROP"]
    return Table(program, "filter", chains, {hook: [hook] for hook in _HOOKS}, dropping)


def _iptables_matches(words: list[str]) -> Iterator[Match]:
    for at, word in enumerate(words):
        if word.startswith("-") and word != "-m":
            name = _IPTABLES_FIELDS.get(word, "other")
            values = words[at + 1].replace("+", "*").replace(":", "-").split(",") if name != "other" else []
            yield Match(name, values, at > 0 and words[at - 1] == "!")


def _nft(*words: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(commands.output("nft", "--json", "--terse", "list", *words) or "")["nftables"])
    except (ValueError, KeyError):
        return []


def _from_nft(skips_iptables: bool) -> list[Table]:
    hooked = (item["chain"] for item in _nft("chains") if _hook_of(item.get("chain", {})))
    places = {(chain["family"], chain["table"]) for chain in hooked if not (skips_iptables and chain["name"] in _HOOKS)}
    return [parse_nft(" ".join(place), _nft("table", *place)) for place in sorted(places) if place[1] != "kube-proxy"]


def _hook_of(chain: dict[str, Any]) -> str | None:
    hook = str(chain.get("hook")).upper()
    return hook if hook in _HOOKS and chain["family"] in ("ip", "inet") and chain.get("type") == "filter" else None


def parse_nft(name: str, items: list[dict[str, Any]]) -> Table:
    table = Table("nft", name, {}, {hook: [] for hook in _HOOKS}, [])
    for chain in (item["chain"] for item in items if "chain" in item):
        if hook := _hook_of(chain):
            table.hooks[hook].append(chain["name"])
            table.drops_by_policy += [chain["name"]] if chain.get("policy") == "drop" else []
    for rule in (item["rule"] for item in items if "rule" in item):
        table.chains.setdefault(rule["chain"], []).extend(_nft_rules(rule["expr"]))
    return table


def _nft_rules(statements: list[dict[str, Any]]) -> Iterator[Rule]:
    matches: list[Match] = []
    for kind, body in (pair for statement in statements if isinstance(statement, dict) for pair in statement.items()):
        if kind == "match":
            matches += _nft_matches(body)
        elif kind in _NFT_VERDICTS:
            yield Rule(
                matches, "drop" if kind == "reject" else kind, body["target"] if kind in ("jump", "goto") else ""
            )
        elif kind == "vmap" and isinstance(body["data"], dict):
            for value, verdict in body["data"]["set"]:
                chosen = _nft_matches({"op": "==", "left": body["key"], "right": value})
                yield from (Rule([*matches, *chosen], rule.verdict, rule.target) for rule in _nft_rules([verdict]))
        elif kind in ("vmap", "queue") or (kind == "xt" and (body or {}).get("type") != "match"):
            yield Rule([*matches, Match("other")], "accept")
        elif kind not in ("counter", "log", "mangle"):
            matches.append(Match("other"))


def _nft_matches(match: dict[str, Any]) -> list[Match]:
    left = next(iter(match["left"].values())) if isinstance(match["left"], dict) else None
    left = left if isinstance(left, dict) else {}
    name, values = _NFT_FIELDS.get(left.get("key") or left.get("field") or ""), _nft_values(match["right"])
    if left.get("key") == "status" and values and set(values) <= {"dnat", "snat"}:
        name, values = "state", [value.upper() for value in values]
    # A header's field is there only in a packet of that protocol.
    header = str(left.get("protocol", "th"))
    family = {"ip": "ipv4", "ip6": "ipv6"}.get(header)
    implied = [] if header == "th" else [Match("family", [family]) if family else Match("protocol", [header])]
    if not name or values is None or match["op"] not in ("==", "!=", "in") or header == "ether":
        return [*(implied if header != "ether" else ()), Match("other")]
    return [*implied, Match(name, values, match["op"] == "!=")]


def _nft_values(right: Any) -> list[str] | None:
    if isinstance(right, list):
        parts = list(map(_nft_values, right))
        return None if None in parts else [value for part in parts for value in part or ()]
    if not isinstance(right, dict):
        return None if str(right).startswith("@") else [str(right)]
    if "prefix" in right:
        return [f"{right['prefix']['addr']}/{right['prefix']['len']}"]
    if "range" in right:
        return ["-".join(map(str, right["range"]))]
    return _nft_values(right["set"]) if "set" in right else None
