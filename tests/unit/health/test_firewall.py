"""Rules as iptables-save and nft print them. The truth table has real packets."""

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._host.firewall import parse_iptables, parse_nft
from ansible_collections.nodeready.k8s.plugins.module_utils._host.links import Route

from .node import SUBNET_FILE, bridge

REPLIES = "-A FORWARD -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"


def with_rules(node, rules, forward="DROP", incoming="ACCEPT", tunnel=None):
    def change(seen):
        text = f"*filter\n:INPUT {incoming} [0:0]\n:FORWARD {forward} [0:0]\n:OWN - [0:0]\n" + "\n".join(rules)
        seen.live.firewall.append(parse_iptables("iptables", text))
        seen.routes = [Route("0.0.0.0/0", "eth0", 0), *([Route("10.244.4.0/24", tunnel, 0)] if tunnel else [])]

    node.come_alive(change)


@pytest.mark.parametrize(
    ("rules", "severity"),
    [
        ([], "error"),
        ([REPLIES, "-A FORWARD -i cni0 -j ACCEPT"], "error"),
        ([REPLIES, "-A FORWARD -o cni+ -j ACCEPT"], "warning"),
        (["-A FORWARD -d 10.244.0.0/16 -j ACCEPT"], None),
        (["-A FORWARD -o cni0 -j ACCEPT"], "error"),
        (['-A FORWARD -m comment --comment "not -j DROP" -j OWN', "-A OWN -j ACCEPT"], None),
        (["-A FORWARD -j OWN", "-A OWN -j RETURN", "-A OWN -j ACCEPT"], "error"),
        (["-A FORWARD -g OWN", "-A FORWARD -j ACCEPT"], "error"),
        (["-A FORWARD -j LOG", "-A FORWARD ! -i docker0 -j ACCEPT"], None),
        (["-A FORWARD -m set --match-set pods dst -j ACCEPT"], None),
        (["-A FORWARD -p udp -j ACCEPT"], "error"),
        (["-A FORWARD -p tcp -m tcp --dport 25 -j DROP", "-A FORWARD -j ACCEPT"], None),
    ],
)
def test_a_drop_policy(node, rules, severity):
    with_rules(node, rules)
    assert node.verdict() == ([("firewall-drops", severity)] if severity else [])


def test_a_provider_that_makes_its_own_rules_is_not_judged(node):
    node.network({"type": "calico"})
    with_rules(node, [])
    assert node.verdict() == []


def test_the_firewall_plugin_lets_only_a_pods_own_packets_through(node):
    node.put_plugins({"firewall": "#!/bin/sh\n"})
    node.network(bridge(), {"type": "firewall"})
    with_rules(node, ["-A FORWARD -o cni0 -j ACCEPT"])
    assert node.verdict() == []
    with_rules(node, [])
    assert node.verdict() == [("firewall-drops", "error")]


@pytest.mark.parametrize(
    ("rule", "tunnel", "drops"),
    [
        ("-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT", "flannel.1", True),
        ("-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT", None, False),
        ("-A INPUT -p udp -m multiport --dports 53,8000:9000 -j ACCEPT", "flannel.1", False),
        ("-A INPUT -s 192.0.2.0/24 -j ACCEPT", "flannel.1", False),
    ],
)
def test_flannels_tunnel(node, rule, tunnel, drops):
    node.network({"type": "flannel"})
    node.put("/run/flannel/subnet.env", SUBNET_FILE)
    with_rules(node, [rule], forward="ACCEPT", incoming="DROP", tunnel=tunnel)
    assert node.verdict() == ([("firewall-drops", "error")] if drops else [])


@pytest.mark.parametrize(("zone", "verdict"), [("public", [("firewall-drops", "error")]), ("trusted", [])])
def test_zones_as_firewalld_makes_them(node, zone, verdict):
    def rule(chain, *statements):
        return {"rule": {"chain": chain, "expr": list(statements)}}

    leaves_by_uplink = {"match": {"op": "==", "left": {"meta": {"key": "oifname"}}, "right": "eth0"}}
    is_reply = {"match": {"op": "==", "left": {"ct": {"key": "state"}}, "right": {"set": ["established", "related"]}}}
    by_link = {"key": {"meta": {"key": "iifname"}}, "data": {"set": [["eth0", {"goto": {"target": zone}}]]}}
    items = [
        {"chain": {"family": "inet", "name": "onward", "type": "filter", "hook": "forward", "policy": "accept"}},
        rule("onward", is_reply, {"accept": None}),
        rule("onward", {"vmap": by_link}),
        rule("onward", {"goto": {"target": "public"}}),
        rule("public", leaves_by_uplink, {"accept": None}),
        rule("public", {"reject": {"type": "icmpx", "expr": "admin-prohibited"}}),
        rule("trusted", {"accept": None}),
    ]
    with_rules(node, [], forward="ACCEPT")
    node.come_alive(lambda seen: seen.live.firewall.append(parse_nft("inet zones", items)))
    assert node.verdict() == verdict
