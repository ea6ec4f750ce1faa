"""What can be compared between nodes and nights, as one flat map. It holds no secret, and no node's own address.

Nothing here knows a cause. It is read so that a failure that no check explains can be shown beside what differs.
"""

from __future__ import annotations

import contextlib
import os
import re
import socket
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from ..._node import netlink
from .health import HealthSurvey

Settings = Iterator[tuple[str, str]]

POD_LINKS = "pods"
"""It stands for the node's ends of all pods' links, which come and go."""
_SYSCTLS = "/proc/sys/net"
_NOT_COMPARED = re.compile(
    r"key|secret|_count$|flush|cpu|_mem$|^(mptcp|sctp|unix|smc|rds|tipc|vsock)|/(tcp_|udp_|cipso|igmp|mld|ioam|seg6|rpl|nf_log)"
    r"|router_|regen_|temp_|_ms$|^netfilter/nf_conntrack_(sctp|dccp|gre)|timeout|multipath|gc_|frag|^core/xfrm|^ipv4/icmp|/icmp/"
)
"""Secrets, counters, and what no forwarded packet meets."""
_OF_IPV6 = re.compile(r"(?i)ipv6|\bip6")
_OF_A_LINK = ("flags", "carrier", "bridge/vlan_filtering", "bridge/stp_state", "bridge/nf_call_iptables")
_OF_A_PORT = ("hairpin_mode", "isolated", "state", "learning", "unicast_flood", "broadcast_flood", "proxyarp")
_GET_ROUTES, _GET_NEIGHBOURS, _GET_QDISCS, _GET_POLICIES, _XFRM = 26, 30, 38, 0x15, 6
_RTA_OIF, _RTA_METRICS, _RTA_TABLE, _TCA_KIND, _PERMANENT, _LOCAL_TABLE = 4, 8, 15, 1, 0x80, 255
_ROUTE_TYPES = {1: "unicast", 2: "local", 6: "blackhole", 7: "unreachable", 8: "prohibit", 9: "throw"}
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|(?<![\w:])(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}(?![\w:])")
_FREE_TEXT = re.compile(
    r' -m comment --comment (?:"(?:[^"\\]|\\.)*"|\S+)| comment "[^"]*"|(?<=string|prefix) "(?:[^"\\]|\\.)*"'
)
_GENERATED = re.compile(
    r"-[0-9A-Z]{16}\b|[0-9a-f]{16}|\b(?:service|endpoint|external|firewall)-[0-9A-Z]{8}-|\bcali-\w{2,4}-"
)
_MOST_RULES_OF_A_CHAIN, _LONGEST = 40, 160


def survey(health: HealthSurvey, tables: Mapping[str, str]) -> dict[str, str]:
    of_pods = {name for pod in health.pods or () for name in pod.links[-1:]}
    of_pods |= {name for name, link in (health.links or {}).items() if link.kind == "veth" and not link.addresses}
    has_ipv6 = any(":" in address for pod in health.pods or () for address in pod.addresses)
    values: dict[str, set[str]] = {}
    parts = (_sysctls(of_pods), _links(health, of_pods), _from_netlink(of_pods), _firewall(tables), _machine(health))
    for part in parts:
        # A part that cannot be read only leaves less to compare. No verdict rests on it.
        with contextlib.suppress(OSError):
            for key, value in part:
                if has_ipv6 or not _OF_IPV6.search(key):
                    values.setdefault(key, set()).add(value)
    return {key[:_LONGEST]: ", ".join(sorted(each))[:_LONGEST] for key, each in sorted(values.items())}


def _text(path: str) -> str | None:
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        return " ".join(file.read(256).decode(errors="replace").split())
    return None


def _sysctls(of_pods: Collection[str]) -> Settings:
    """A link's own value is given only where it is not the default."""
    for directory, below, names in os.walk(_SYSCTLS):
        family, __, rest = os.path.relpath(directory, _SYSCTLS).partition("/")
        kind, __, link = rest.partition("/")
        if kind in ("conf", "neigh") and not link:
            others = [name for name in below if name not in of_pods and (kind == "conf" or name == "default")]
            below[:] = [*others, *([name for name in below if name in of_pods][:1] if kind == "conf" else ())]
        for name in names:
            key = "/".join(filter(None, (family, kind, POD_LINKS if link in of_pods else link, name)))
            value = None if _NOT_COMPARED.search(key) else _text(f"{directory}/{name}")
            is_own = link not in ("", "all", "default")
            if value is not None and not (is_own and value == _text(f"{directory}/../default/{name}")):
                yield f"sysctl net.{key.replace('/', '.')}", value


def _links(health: HealthSurvey, of_pods: Collection[str]) -> Settings:
    for name, link in (health.links or {}).items():
        own = {"mtu": link.mtu, "kind": link.kind, "master": link.master, **link.offloads}
        if link.tunnel:
            own |= {"port": link.tunnel.port, "uplink": link.tunnel.link, "peers": len(link.tunnel.peers)}
            own["vni"] = link.tunnel.vni
        files = (*_OF_A_LINK, *(f"brport/{each}" for each in _OF_A_PORT if link.master))
        own |= {os.path.basename(file): _text(f"/sys/class/net/{name}/{file}") for file in files}
        if name not in of_pods:
            own["prefixes"] = " ".join(sorted(each.partition("/")[2] for each in link.addresses))
        shown = POD_LINKS if name in of_pods else name
        yield from ((f"link {shown} {key}", str(value)) for key, value in own.items() if value not in (None, ""))


def _from_netlink(of_pods: Collection[str]) -> Settings:
    """Routes and neighbours are counted, since each node has other ones."""
    names = {index: POD_LINKS if name in of_pods else name for index, (name, __) in netlink.links().items()}
    for head, values in netlink.dump(netlink.ROUTE, _GET_QDISCS, bytes(20)):
        yield f"link {names.get(netlink.number(head[4:8]))} qdisc", netlink.text(values[_TCA_KIND])
    counts: Counter[str] = Counter()
    for head, values in netlink.dump(netlink.ROUTE, _GET_ROUTES, bytes(12)):
        table, link = netlink.number(values.get(_RTA_TABLE, b"")), names.get(netlink.number(values.get(_RTA_OIF, b"")))
        if table != _LOCAL_TABLE and link != POD_LINKS and head[0] in (socket.AF_INET, socket.AF_INET6):
            words = ["IPv6" * (head[0] == socket.AF_INET6), "default" * (not head[1]), _ROUTE_TYPES.get(head[7], "")]
            words += [f"dev {link}" if link else "", f"table {table}", "with metrics" * (_RTA_METRICS in values)]
            counts[" ".join(["routes", *filter(None, words)])] += 1
    for head, _values in netlink.dump(netlink.ROUTE, _GET_NEIGHBOURS, bytes(12)):
        if netlink.number(head[8:10]) & _PERMANENT and (link := names.get(netlink.number(head[4:8]))) != POD_LINKS:
            counts[f"routes permanent neighbours dev {link}"] += 1
    yield from ((key, str(count)) for key, count in counts.items())
    # Asking would load the module.
    if os.path.exists("/sys/module/xfrm_user") or not _text("/proc/modules"):
        yield "routes xfrm policies", str(len(list(netlink.dump(_XFRM, _GET_POLICIES, b""))))


def _firewall(tables: Mapping[str, str]) -> Settings:
    """Chains and rules that are made for one pod or Service are left out."""
    for table, text in tables.items():
        text = _ADDRESS.sub("ADDRESS", _FREE_TEXT.sub("", text))
        chains: dict[str, list[str]] = {}
        policies = dict(re.findall(r"(?m)^:(\S+) (\S+)", text))
        for chain, rule in re.findall(r"(?m)^-A (\S+) (.*)", text):
            chains.setdefault(chain, []).append(rule)
        for chain, body in re.findall(r"(?s)\tchain (\S+) \{\n(.*?)\t\}", text):
            chains[chain] = [line.strip() for line in body.splitlines() if not line.lstrip().startswith("type ")]
            policies[chain] = policy[1] if (policy := re.search(r"; policy (\w+);", body)) else "-"
        for chain, policy in (each for each in policies.items() if not _GENERATED.search(each[0])):
            rules = {rule for rule in chains.get(chain, ()) if not _GENERATED.search(rule)}
            # Such a chain acts only by its rules, and programs leave empty ones as marks.
            if policy.lower() not in ("accept", "-"):
                yield f"firewall {table} {chain}", f"policy {policy}"
            if len(rules) > _MOST_RULES_OF_A_CHAIN:
                yield f"firewall {table} {chain} rules", str(len(rules))
            else:
                yield from ((f"firewall {table} {chain}: {rule}", "present") for rule in rules)


def _machine(health: HealthSurvey) -> Settings:
    yield from ((f"rule {_ADDRESS.sub('ADDRESS', rule.text)}", "present") for rule in health.rules)
    for process in filter(str.isdigit, os.listdir("/proc")):
        # A daemon is a child of init. Shims come with pods.
        found = re.match(r"\d+ \((.*)\) (\w) 1 ", _text(f"/proc/{process}/stat") or "")
        if (
            found
            and "shim" not in found[1]
            and found[2] != "Z"
            and "/user" not in (_text(f"/proc/{process}/cgroup") or "")
        ):
            yield f"daemon {found[1]}", "stopped by a signal" if found[2] == "T" else "running"
    with open("/proc/modules") as modules:
        yield from ((f"module {line.split()[0]}", "loaded") for line in modules)
