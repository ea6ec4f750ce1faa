import json

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._cni_probe.protocol import MASTER, STAND_IN_IPAM
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.proof_chains import plan, run_by
from hypothesis import given
from hypothesis import strategies as st

from ...support.proof import BRIDGE, HOST_LOCAL, PORTMAP, network

STANDARD = [
    "bridge",
    "ptp",
    "macvlan",
    "host-device",
    "host-local",
    "dhcp",
    "loopback",
    "portmap",
    "firewall",
    "tuning",
]


def shapes(chains):
    return [(chain["head"], *(plugin["type"] for plugin in chain["plugins"])) for chain in chains]


def first_plugin(config, standard=STANDARD):
    return plan([network(config)], [], standard)[0]["plugins"][0]


@pytest.mark.parametrize(
    ("plugins", "expected"),
    [
        ([BRIDGE, PORTMAP], [("routed", "bridge", "portmap")]),
        ([{"type": "cilium-cni"}], []),
        ([{"type": "cilium-cni"}, PORTMAP], [("stand-in", "portmap")]),
        ([{"type": "aws-cni"}, {"type": "egress-cni"}, PORTMAP], [("stand-in", "portmap")]),
        ([{"type": "calico", "ipam": HOST_LOCAL}, PORTMAP], [("stand-in", "portmap"), ("ipam", "host-local")]),
        ([{"type": "flannel"}, PORTMAP, {"type": "cilium-cni"}], [("routed", "bridge", "portmap")]),
        ([BRIDGE | {"isGateway": False}, PORTMAP], [("link", "bridge"), ("stand-in", "portmap")]),
        ([BRIDGE, {"type": "loopback"}, PORTMAP], [("routed", "bridge", "portmap"), ("loopback", "loopback")]),
        ([BRIDGE, {"type": "bandwidth"}], [("routed", "bridge")]),
        ([BRIDGE, {"type": "firewall", "backend": "firewalld"}], [("routed", "bridge")]),
    ],
)
def test_a_network_is_mirrored_with_the_standard_plugins_that_the_node_has(plugins, expected):
    assert shapes(plan([network(*plugins)], [], STANDARD)) == expected


def test_only_what_no_network_covers_gets_a_built_in_chain():
    chains = plan([network(BRIDGE, version="0.3.1")], ["bridge", "portmap", "loopback", "dhcp", "vrf"], STANDARD)
    assert shapes(chains) == [("routed", "bridge"), ("stand-in", "portmap"), ("loopback", "loopback")]
    assert [(chain["network"], chain["version"]) for chain in chains] == [("pods", "0.3.1"), (None, None), (None, None)]


def test_options_are_kept():
    bridge = BRIDGE | {"ipMasqBackend": "nftables", "mtu": 1450, "hairpinMode": True}
    portmap = PORTMAP | {"backend": "nftables", "snat": False}
    assert plan([network(bridge, portmap)], [], STANDARD)[0]["plugins"] == [bridge, portmap]


def test_flannel_delegates_with_its_options():
    bridge = first_plugin({"type": "flannel", "delegate": {"hairpinMode": True}})
    assert (bridge["type"], bridge["hairpinMode"], bridge["ipam"]["type"]) == ("bridge", True, "host-local")


@pytest.mark.parametrize(
    "ranges", [{}, {"subnet": "usePodCidr"}, {"ranges": [[{"subnet": "10.1.0.0/24"}], [{"subnet": "{{.PodCIDR}}"}]]}]
)
def test_a_placeholder_subnet_is_replaced(ranges):
    assert first_plugin(BRIDGE | {"ipam": {"type": "host-local", **ranges}})["ipam"]["subnet"] == "192.0.2.0/24"


@pytest.mark.parametrize("ipam", ["dhcp", "whereabouts", "static"])
def test_an_ipam_plugin_that_cannot_be_run_has_a_stand_in(ipam):
    assert first_plugin(BRIDGE | {"ipam": {"type": ipam}})["ipam"] == {"type": STAND_IN_IPAM}


def test_devices_of_the_node_are_replaced():
    assert first_plugin({"type": "macvlan", "master": "bond0"}) == {"type": "macvlan", "master": MASTER}
    assert first_plugin({"type": "host-device", "pciBusID": "0000:3d:00.1"}) == {
        "type": "host-device",
        "device": MASTER,
    }


def test_nothing_that_leads_out_of_the_sandbox_and_no_secret_is_sent():
    sysctls = {"net.core.somaxconn": "500", "net/netfilter/nf_conntrack_max": "OUT"}
    plugins = [
        {"type": "calico", "etcd_key": "OUT", "ipam": HOST_LOCAL | {"DataDir": "/OUT", "resolvConf": "/OUT"}},
        {"type": "tuning", "dataDir": "/OUT", "sysctl": sysctls, "args": {"cni": {"sysctl": sysctls}}},
        PORTMAP | {"externalSetMarkChain": "OUT", "conditionsV4": ["-i", "OUT"]},
    ]
    sent = json.dumps(plan([network(*plugins)], [], STANDARD))
    assert "OUT" not in sent
    assert sent.count("somaxconn") == 2


KEYS = st.sampled_from(["ipam", "delegate", "type", "subnet", "ranges", "backend", "sysctl"])
NAMES = st.sampled_from([*STANDARD, "flannel", "calico", ""])
VALUES = st.recursive(
    NAMES | st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)
ENTRIES = st.builds(lambda name, rest: {"type": name} | rest, NAMES, st.dictionaries(KEYS, VALUES, max_size=3))


@given(st.lists(ENTRIES | VALUES, max_size=4), st.sets(st.sampled_from(STANDARD)))
def test_any_conflist_gives_chains_of_the_standard_plugins_alone(plugins, standard):
    assert run_by(plan([network(*plugins)], standard, standard)) == standard - {"dhcp"}
