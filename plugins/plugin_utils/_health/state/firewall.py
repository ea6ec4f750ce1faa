"""Does the node's firewall let other nodes reach its pods?"""

from __future__ import annotations

import ipaddress
import shlex
from collections.abc import Iterator

from ....module_utils._host.firewall import Table
from ..._core.findings import Finding, Severity
from ..._network.prerequisites import of_provider
from .. import codes
from ..node import Node
from .packets import Packet, drops

_AT_BOOT = "Add the same to what loads the firewall at boot."


def check(node: Node) -> Iterator[Finding]:
    tunnels = {name: port for provider in node.providers for name, port in of_provider(provider).tunnels.items()}
    # A tunnel without a route leads to no other node.
    tunnels = {
        name: port for name, port in tunnels.items() if any(name == each.link for each in node.seen.routes or ())
    }
    for table in node.live.firewall if node.live else ():
        yield from _forwarded(node, table, next(iter(tunnels), None))
        for name, port in tunnels.items():
            packet = {"in": node.uplink, "protocol": "udp", "port": str(port), "state": "new", "family": "ipv4"}
            if chain := drops(table, "INPUT", packet):
                message = f"{_title(table, chain)} drops UDP port {port}, on which other nodes send to {name}"
                fix = _opening(
                    table, chain, [f"-p udp --dport {port}"], [f"udp dport {port}"], f"--add-port={port}/udp"
                )
                yield codes.FIREWALL_DROPS(f"udp/{port}", message, fix, node.for_network)


def _forwarded(node: Node, table: Table, tunnel: str | None) -> Iterator[Finding]:
    link = node.link
    subnet = next((str(each.subnet) for each in link.ranges if each.subnet.version == 4), None) if link else None
    if not (link and link.is_routed and subnet):
        return
    inside, outside = link.bridge or "veth1a2b3c4d", tunnel or node.uplink
    common = {"protocol": "tcp", "family": "ipv4"}
    sent = {"in": inside, "out": outside, "source": subnet, **common}
    trials: list[tuple[Packet, str, Severity]] = [
        ({"in": outside, "out": inside, "destination": subnet, "state": "new", **common}, "to", node.for_network)
    ]
    # That plugin lets each pod's own packets through as the pod starts.
    if table.program == "nft" or all(use.plugin != "firewall" for _network, use in node.uses):
        trials += [
            (sent | {"state": "established"}, "from", node.for_network),
            (sent | {"state": "new"}, "from", "warning"),
        ]
    for packet, way, severity in trials:
        if chain := drops(table, "FORWARD", packet):
            how = "has the policy DROP, and no rule accepts" if chain in table.drops_by_policy else "drops"
            message = f"{_title(table, chain)} {how} packets {way} the pods in {subnet}"
            fix = _opening(
                table,
                chain,
                [f"-s {subnet}", f"-d {subnet}"],
                [f"ip saddr {subnet}", f"ip daddr {subnet}"],
                f"--zone=trusted --add-source={_all_pods(node, subnet)}",
            )
            docker = (
                ' If Docker set it, put "ip-forward-no-drop": true in daemon.json.'
                if "DOCKER-USER" in table.chains
                else ""
            )
            yield codes.FIREWALL_DROPS(chain, message, fix + docker, severity)
            return


def _all_pods(node: Node, own: str) -> str:
    """The cluster's pod network. Where no document tells it, the usual one is a /16."""
    told = (str(each) for network in (*node.offers.cluster, *node.offers.provider) for each in network.subnets)
    subnet = ipaddress.ip_network(own)
    return next(told, str(subnet.supernet(new_prefix=min(16, subnet.prefixlen))))


def _title(table: Table, chain: str) -> str:
    return f"The chain {chain} of " + (f"the nftables table {table.name}" if table.program == "nft" else table.program)


def _opening(table: Table, chain: str, iptables: list[str], nft: list[str], firewalld: str) -> str:
    if table.name == "inet firewalld":
        return f"Run `firewall-cmd --permanent {firewalld} && firewall-cmd --reload`."
    if table.program == "nft":
        commands = [f"nft insert rule {shlex.join([*table.name.split(), chain])} {match} accept" for match in nft]
    else:
        commands = [f"{table.program} -I {chain} {match} -j ACCEPT" for match in iptables]
    return f"Run `{' && '.join(commands)}`. {_AT_BOOT}"
