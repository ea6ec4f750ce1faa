"""The nameservers that the kubelet gives to pods."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic.survey import TrafficSurvey
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic.trials import wildcards

from .test_fixes import paste, the_finding
from .test_paths import kubeadm

RESOLVED = "/run/systemd/resolve/resolv.conf"


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("nameserver 127.0.0.53\n", "error"),
        ("  nameserver\t::1 # unbound\r\nnameserver 127.0.0.1", "error"),
        ("nameserver 127.0.0.1\nnameserver 192.0.2.53\n", "warning"),
        ("search example.com\nnameserver none\n", "warning"),
        ("nameserver 10.96.0.10\n", "warning"),
        ("nameserver 10.96.0.10\nnameserver 192.0.2.53\n", None),
        ("#nameserver 127.0.0.53\nnameserver fe80::1%eth0\n", None),
    ],
)
def test_the_nameservers_of_resolv_conf(node, text, severity):
    node.set_kubelet("cgroupDriver: systemd\nclusterDNS: [10.96.0.10]")
    node.put("/etc/resolv.conf", text)
    assert node.verdict() == ([("dns-wrong", severity)] if severity else [])


def test_the_fix_names_the_file_behind_the_stub(node):
    node.set_kubelet("cgroupDriver: systemd\nresolvConf: /etc/resolv.conf")
    node.put("/etc/resolv.conf", "nameserver 127.0.0.53\n")
    node.put(RESOLVED, "nameserver 192.0.2.53\n")
    edit, restart = the_finding(node, "dns-wrong").commands
    subprocess.run(edit.replace(" /var/lib/", f" {node.root}/var/lib/"), shell=True, check=True)
    assert (node.verdict(), restart.split()[:2]) == ([], ["systemctl", "restart"])


def test_an_image_shows_the_stub_by_its_link(node):
    node.leave()
    node.remove("/etc/resolv.conf")
    assert node.verdict() == []
    (node.root / "etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
    assert node.verdict() == [("dns-wrong", "warning")]


@pytest.mark.parametrize(("path", "verdict"), [(RESOLVED, [("kubelet-refuses-pods", "error")]), ('""', [])])
def test_a_resolv_conf_that_is_absent(node, path, verdict):
    node.set_kubelet(f"cgroupDriver: systemd\nresolvConf: {path}")
    assert node.verdict() == verdict


def with_services(node, services):
    node.come_alive()
    survey = node.modules["_survey"]
    node.modules["_survey"] = lambda request: (
        survey(request) | {"traffic": asdict(TrafficSurvey(dns_services=services))}
    )


@pytest.mark.parametrize(
    ("listed", "service", "severity"),
    [
        ("[10.96.0.10]", "kube-system/kube-dns", None),
        ("[169.254.25.10]", "kube-system/kube-dns", None),
        ("[10.96.0.3]", "kube-system/kube-dns", "error"),
        ("[10.96.0.3]", "home/pihole", None),
        ("[10.43.0.10]", "home/pihole", "warning"),
        ("[]", "kube-system/kube-dns", "error"),
        ("[]", "home/pihole", None),
    ],
)
def test_cluster_dns_against_the_service(node, listed, service, severity):
    node.set_kubelet(f"cgroupDriver: systemd\nclusterDNS: {listed}")
    with_services(node, {"10.96.0.10": service})
    assert node.verdict(kubeadm(serviceSubnet="10.96.0.0/12")) == ([("dns-wrong", severity)] if severity else [])


def test_the_fix_changes_only_that_address(node):
    node.set_kubelet("cgroupDriver: systemd\nclusterDNS:\n- 10.96.0.3\n- 10.96.0.33")
    with_services(node, {"10.96.0.10": "kube-system/kube-dns"})
    paste(node, the_finding(node, "dns-wrong"), systemctl=":")
    assert (node.root / "var/lib/kubelet/config.yaml").read_text().endswith("- 10.96.0.10\n- 10.96.0.33\n")


def test_only_a_domain_under_which_any_name_has_an_address_is_a_wildcard():
    # Each reply's error code and its count of answers.
    replies = {"wild": (0, 1), "plain": (3, 0), "empty": (0, 0), "silent": None}
    with socket.socket(type=socket.SOCK_DGRAM) as server, ThreadPoolExecutor(1) as thread:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        found = thread.submit(wildcards, list(replies), server.getsockname())
        for domain, reply in replies.items():
            query, client = server.recvfrom(512)
            assert domain.encode() in query
            if reply:
                server.sendto(query[:2] + bytes([0x81, reply[0], 0, 1, 0, reply[1]]) + query[8:], client)
    assert found.result() == {"wild": True, "plain": False, "empty": False}


@pytest.mark.parametrize("is_wild", [True, False])
def test_a_search_domain_with_a_wildcard(node, is_wild):
    node.put("/etc/resolv.conf", "nameserver 192.0.2.53\nsearch old.example\nsearch . home.example. a..b\r\n")
    survey = node.modules["_survey"]

    def asked(request):
        found = survey(request)
        domains = found["health"]["resolv_conf"]["search"]
        assert domains == ["home.example"]
        return found | {"traffic": asdict(TrafficSurvey(wildcards=dict.fromkeys(domains, is_wild)))}

    node.modules["_survey"] = asked
    assert node.verdict() == [("dns-wildcard", "error")] * is_wild
