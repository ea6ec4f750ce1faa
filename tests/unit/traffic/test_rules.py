"""Services, policies and settings in the text of real rules, and the Service proxy's state."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import ruleset, settings
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic import proxy
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic.proxy import Proxy
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import services
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.identity import _flat

CAPTURED = Path(__file__).parents[1] / "health/firewalls"
IPVS = """\
IP Virtual Server version 1.2.1 (size=4096)
Prot LocalAddress:Port Scheduler Flags
  -> RemoteAddress:Port Forward Weight ActiveConn InActConn
TCP  0A60000A:0035 rr
  -> 0AF40102:0035      Masq    1      0          0
  -> 0AF40103:0035      Masq    0      1          0
UDP  0A60000A:0035 rr
  -> 0AF40102:0035      Masq    1      0          0
TCP  [fd00:0010:0096:0000:0000:0000:0000:000a]:0050 rr
  -> [fd00:0010:0244:0000:0000:0000:0000:0002]:0051      Masq    1      0          0
"""


def tables(name):
    found = re.findall(r"(?ms)^\*(\w+)\n(.*?)^COMMIT", (CAPTURED / name).read_text())
    return {f"iptables-nft {table}": text for table, text in found}


@pytest.mark.parametrize("name", ["kube_proxy_iptables.iptables", "kube_proxy_nftables.nft"])
def test_a_service_and_its_backends_in_both_modes(name):
    found = {each.name: each for each in proxy.tcp_services((CAPTURED / name).read_text())}
    api, dns = found["default/kubernetes"], found["kube-system/kube-dns"]
    assert (api.address, api.port, api.backends) == ("10.96.0.1", 443, [("10.201.0.254", 6443)])
    assert (dns.address, [port for _address, port in dns.backends]) == ("10.96.0.10", [53])
    assert "default/self-node1" not in found


def test_ipvs_leaves_out_a_backend_that_is_draining():
    assert [(each.address, each.port, each.backends) for each in proxy.ipvs_services(IPVS)] == [
        ("10.96.0.10", 53, [("10.244.1.2", 53)]),
        ("fd00:10:96::a", 80, [("fd00:10:244::2", 81)]),
    ]


@pytest.mark.parametrize(
    ("rule", "may_be_policy"),
    [
        ("", False),
        ("-A FORWARD -s 10.244.1.0/24 -j DROP", False),
        ("-A FORWARD -s 10.244.1.30/32 -j DROP", False),
        ("-A CNI-FORWARD -s 10.244.1.3/32 -j ACCEPT", False),
        ("-A KUBE-FORWARD -m set --match-set KUBE-CLUSTER-IP dst,dst -j ACCEPT", False),
        ("-A KUBE-ROUTER-FORWARD -s 10.244.1.3/32 -j KUBE-POD-FW-X", True),
        ("-A FORWARD -i veth1 -j isolate", True),
        ("-A WEAVE-NPC -m set --match-set weave-local-pods src -j DROP", True),
        ("ip saddr @podips-v4 queue flags bypass to 98", True),
    ],
)
def test_which_rules_may_be_a_policys(rule, may_be_policy):
    usual = tables("kube_proxy_iptables.iptables")
    assert "10.244.1.3:81" in usual["iptables-nft nat"]
    assert ruleset.may_single_out(ruleset.filtering(usual | {"other": rule}), ["10.244.1.3", "veth1"]) == may_be_policy


def test_a_firewalls_settings_have_its_policies_and_rules_but_no_address_comment_or_service():
    sound, broken = (
        dict(settings._firewall(tables(f"docker_{each}.iptables"))) for each in ("beside", "drops_forwarding")
    )
    assert broken["firewall iptables-nft filter FORWARD"] == "policy DROP"
    assert "firewall iptables-nft filter FLANNEL-FWD: -s ADDRESS/16 -j ACCEPT" in sound.keys() - broken.keys()
    assert not re.search(r"10\.244|kubernetes|KUBE-SVC", str(sound))
    secret = '-A INPUT -m string --string "hunter2" -m comment --comment "hunter2" -j DROP\n'
    assert list(settings._firewall({"filter": f":INPUT ACCEPT\n{secret}"})) == [
        ("firewall filter INPUT: -m string --string -j DROP", "present")
    ]


def test_a_networks_settings_have_no_secret_and_no_nodes_own_value():
    entry = {"mtu": 1450, "etcd_password": "a", "url": "https://u:b@c", "nodename": "n", "ipam": {"type": "host-local"}}
    assert dict(_flat("network", {"calico": entry})) == {
        "network calico.mtu": "1450",
        "network calico.ipam.type": "host-local",
    }


@pytest.mark.parametrize(
    ("state", "words"),
    [
        (Proxy(True, False, "ok", 600), None),
        (Proxy(True, False, "closed", 600), None),
        (Proxy(True, False, "never-synced", 1, is_connected=False), "never written"),
        (Proxy(True, True, "closed"), None),
        (Proxy(True, False, "closed"), "has left its rules"),
        (Proxy(False, False, "closed"), "has no Service proxy"),
        (Proxy(True, False, "silent", 600), "does not answer"),
        (Proxy(True, False, "stale", 600), "fails to update"),
        (Proxy(True, False, "ok", 600, is_connected=False), "no connection"),
    ],
)
def test_whether_the_proxy_is_alive_and_current(state, words):
    found = list(services.proxy_findings(state, is_embedded=False))
    assert [words in each.message for each in found] == ([True] if words else [])
    assert [each.is_suspicion for each in found] == ([not state.has_rules] if words else [])


@pytest.mark.parametrize(
    ("age_at", "connects_at", "waited", "is_down"),
    [
        (lambda now: 600, 0, 0, False),
        (lambda now: now, 2, 2, False),
        (lambda now: now + 10, 999, 5, True),
        (lambda now: now % 3, 999, 15, True),
    ],
    ids=["settled", "starting", "cut off since its start", "crashing"],
)
def test_a_new_proxy_is_awaited_and_not_excused(monkeypatch, age_at, connects_at, waited, is_down):
    slept = []

    def at_present(*_arguments):
        return Proxy(True, False, "closed", age_at(sum(slept)), is_connected=sum(slept) >= connects_at)

    monkeypatch.setattr(proxy, "time", SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append))
    monkeypatch.setattr(proxy, "_at_present", at_present)
    found = list(services.proxy_findings(proxy.state(None, True, ()), is_embedded=False))
    assert (sum(slept), bool(found)) == (waited, is_down)
