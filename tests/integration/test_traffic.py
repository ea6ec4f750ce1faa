"""The node's probes, with real packets between network namespaces that each test makes."""

import contextlib
import functools
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.proof import namespaces
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime.cri import Sandbox
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic import send, survey
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic.trials import (
    PodNetwork,
    Probe,
    Trial,
    to_pod,
)

from ..lab.lab import why_unavailable

pytestmark = [pytest.mark.lab, pytest.mark.long, pytest.mark.skipif(bool(why_unavailable()), reason="It needs root")]


def sh(script, pod=None):
    enter = ["nsenter", f"--net=/proc/{pod.process}/ns/net"] if pod else []
    subprocess.run([*enter, "sh", "-ec", script], check=True, env={"PATH": f"/usr/sbin:/sbin:{os.environ['PATH']}"})


class Node:
    """A router with two pods, of which the second listens on port 80."""

    def __init__(self, stack):
        self.stack, self.processes = stack, []
        sh("sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0")
        self.sender, silent = self._pod(1), self._pod(2)
        listen = functools.partial(socket.create_server, ("::", 80), family=socket.AF_INET6, dualstack_ipv6=True)
        self.server = stack.enter_context(send.in_network(silent, listen))
        self.receiver = self.look(silent.process, silent.addresses)

    def _pod(self, number):
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1)
        self.processes.append(self.stack.enter_context(holder))
        holder.stdout.readline()
        sh(f"""ip link add pod{number} up type veth peer name eth0 netns {holder.pid}
            ip address add 10.0.{number}.1/24 dev pod{number}; ip address add fd00:{number}::1/64 dev pod{number}
            nsenter --net=/proc/{holder.pid}/ns/net sh -ec 'ip link set lo up; ip link set eth0 up
                ip address add 10.0.{number}.2/24 dev eth0; ip address add fd00:{number}::2/64 dev eth0 nodad
                ip route add default via 10.0.{number}.1; ip route add default via fd00:{number}::1'""")
        return self.look(holder.pid, [f"10.0.{number}.2", f"fd00:{number}::2"])

    def look(self, process, addresses):
        return survey.network_of(Sandbox("id", "ns/pod", "uid", True, 0, True), addresses, [process], has_nft=True)

    def results(self, *probes):
        send.send([Trial("other-nodes", "target", probe) for probe in probes])
        return [probe.result for probe in probes]

    def connect(self, receiver=None):
        receiver = receiver or self.receiver
        return [to_pod(self.sender, receiver, address) for address in receiver.addresses]

    def echo(self, size=0):
        return [Probe("echo", address, sender=self.sender, size=size) for address in self.receiver.addresses]

    def segments(self, size=0):
        return [replace(each, protocol="segment", size=size) for each in self.connect()]


def on_a_node(test):
    """The test runs in a thread with a network of its own, which its threads and programs inherit."""

    def run():
        namespaces.unshare(namespaces.NEWNET)
        with contextlib.ExitStack() as stack:
            test(Node(stack))

    def in_a_thread():
        with ThreadPoolExecutor(1) as thread:
            thread.submit(run).result()

    return in_a_thread


@on_a_node
def test_a_listening_pod_is_reached_in_both_families_and_gets_no_data(node):
    assert (node.receiver.mtu, list(node.receiver.ports.values())) == (1500, [[80], [80]])
    assert node.results(*node.connect(), *node.echo(1500), *node.segments(1500)) == ["passed"] * 6
    node.server.setblocking(False)
    # On a busy machine the handshake's last packet may leave before the reset does.
    with pytest.raises((BlockingIOError, ConnectionError)):
        node.server.accept()[0].recv(1)


@on_a_node
def test_a_firewall_that_refuses_in_the_pods_place_is_no_pass(node):
    silent = PodNetwork(**vars(node.receiver) | {"ports": {}})
    assert node.results(*node.connect(silent)) == ["passed"] * 2
    sh("iptables -A FORWARD -j REJECT; ip6tables -A FORWARD -p tcp -j REJECT --reject-with tcp-reset")
    assert node.results(*node.connect(), node.connect(silent)[0]) == ["failed", "failed", "not-tried"]


@on_a_node
def test_lost_packets_are_sent_again(node):
    sh("iptables -A FORWARD -i pod1 -m statistic --mode nth --every 2 --packet 0 -j DROP")
    assert node.results(node.connect()[0]) == node.results(node.echo(1500)[0]) == ["passed"]


@on_a_node
def test_a_smaller_mtu_is_a_failure_only_where_no_router_tells_of_it(node):
    sh("iptables -A OUTPUT -p icmp -j DROP; ip link set pod2 mtu 1400")
    sh("ip link set eth0 mtu 1400", node.receiver)
    assert node.results(*node.echo(), *node.echo(1500)) == ["passed", "passed", "failed", "passed"]
    assert node.results(*node.segments(), *node.segments(1500)) == ["passed", "passed", "failed", "passed"]


@on_a_node
def test_large_segments_may_be_lost_where_large_echoes_pass(node):
    for program in ("iptables", "ip6tables"):
        sh(f"{program} -A FORWARD -p tcp -m length --length 1500 -j DROP")
    probes = *node.echo(1500), *node.segments(1499), *node.segments(1500)
    assert node.results(*probes) == ["passed"] * 4 + ["failed"] * 2


@on_a_node
def test_lost_udp_is_told_from_a_lost_icmp_error_and_a_firewalls_refusal_is_no_answer(node):
    def under(rule):
        sh("; ".join(f"{program} -F; {program} -A FORWARD {rule}" for program in ("iptables", "ip6tables")))
        return node.results(*(replace(each, protocol=name) for name in ("udp", "unassigned") for each in node.echo()))

    assert under("-j ACCEPT") == ["passed"] * 4
    assert under("-p udp -j REJECT") == ["failed", "failed", "passed", "passed"]
    assert under("-m conntrack --ctstate RELATED -j DROP") == ["failed"] * 4
    to_the_router = Probe("udp", "10.0.1.1", sender=node.sender)
    assert node.results(replace(to_the_router, address="10.0.2.2"), to_the_router) == ["failed", "passed"]


@on_a_node
def test_what_a_sidecar_accepts_proves_nothing(node):
    node.stack.enter_context(send.in_network(node.sender, lambda: socket.create_server(("127.0.0.1", 15001))))
    sh("iptables -t nat -A OUTPUT -p tcp -j REDIRECT --to-ports 15001", node.sender)
    node.sender = node.look(node.sender.process, node.sender.addresses)
    assert (node.sender.has_own_rules, node.receiver.has_own_rules) == (True, False)
    assert node.results(*node.connect()) == ["not-tried", "passed"]
    assert node.results(node.segments(1500)[0]) == ["not-tried"]


@on_a_node
def test_an_empty_table_is_no_rule_but_its_policy_may_be(node):
    def has_rules_after(command):
        sh(command, node.sender)
        return node.look(node.sender.process, node.sender.addresses).has_own_rules

    commands = ("-A INPUT -p udp -j DROP", "-F INPUT", "-P INPUT DROP", "-P INPUT ACCEPT")
    assert [has_rules_after(f"iptables-nft {each}") for each in commands] == [True, False, True, False]


@on_a_node
def test_a_pod_that_has_ended_sends_nothing_and_a_virtual_machines_is_not_chosen(node):
    sh("ip link add tap0 type veth peer name tap1", node.receiver)
    assert node.look(node.receiver.process, node.receiver.addresses) is None
    node.processes[0].communicate()
    assert node.results(*node.connect()) == ["not-tried"] * 2


@on_a_node
def test_a_name_must_resolve_but_any_answer_shows_that_a_server_is_reached(node):
    server = node.stack.enter_context(send.in_network(node.receiver, lambda: socket.socket(type=socket.SOCK_DGRAM)))
    server.bind(("", 53))

    def serve():
        with contextlib.suppress(OSError):
            while True:
                query, client = server.recvfrom(512)
                server.sendto(query[:2] + bytes([0x81, 0 if b"\x05known\x03svc\0" in query else 3]) + query[4:], client)

    threading.Thread(target=serve, daemon=True).start()
    probes = [Probe("dns", "10.0.2.2", 53, node.sender, query=name) for name in ("known.svc", "other.svc", "")]
    assert (node.results(*probes), probes[1].detail) == (["passed", "failed", "passed"], "it answers NXDOMAIN")
