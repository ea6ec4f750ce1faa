"""The node's own state, each fault beside its nearest healthy case."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import STANDARD
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.network import node_network

from .node import CONFLIST, PORTMAP, SUBNET_FILE, bridge, config_map

FILTERING = "/proc/sys/net/bridge/bridge-nf-call-iptables"
FLANNEL, CALICO, CILIUM = map(config_map, ("kube-flannel-cfg", "calico-config", "cilium-config"))


def test_the_table_knows_each_standard_plugin():
    assert set(node_network.OF_PLUGIN) == STANDARD


def test_a_sound_node_has_no_finding_and_is_left_as_it_was(node):
    before = node.snapshot()
    assert node.verdict() == []
    assert node.snapshot() == before
    assert node.examine().facts.stored()["addresses"] == [{"ranges": ["10.244.3.0/24"], "size": 253, "leased": 0}]


@pytest.mark.parametrize(
    ("ipam", "last", "severity"),
    [
        ({}, 254, "error"),
        ({}, 253, "warning"),
        ({}, 200, None),
        ({"rangeEnd": "10.244.3.20"}, 20, "error"),
        ({"rangeStart": "10.244.3.100"}, 99, None),
        ({"gateway": "10.244.3.254"}, 253, "warning"),
        ({"subnet": "10.244.4.0/24"}, 254, None),
        ({"subnet": None, "ranges": [[{"subnet": "10.244.3.0/24"}, {"subnet": "10.244.4.0/24"}]]}, 254, None),
        ({"subnet": None, "ranges": [[{"subnet": "fd00::/64"}], [{"subnet": "10.244.3.0/24"}]]}, 254, "error"),
        ({"dataDir": "/run/ipam"}, 254, None),
    ],
)
def test_leases(node, ipam, last, severity):
    node.network(bridge(**ipam))
    for number in range(2, last + 1):
        node.put(f"/var/lib/cni/networks/pods/10.244.3.{number}", "0a1b\r\neth0")
    assert node.verdict() == ([("addresses-used-up", severity)] if severity else [])


@pytest.mark.parametrize("ranges", [[[[{"subnet": "10.244.4.0/24"}]]], [[[1]]], [{"subnet": "10.244.4.0/24"}], [[1]]])
def test_ranges_at_the_wrong_depth_are_left_to_the_proof(node, ranges):
    node.network(bridge(ranges=ranges))
    assert [each["ranges"] for each in node.examine().facts.stored()["addresses"]] == [["10.244.3.0/24"]]


def test_flannels_leases_are_counted_in_its_subnet(node):
    node.network({"type": "flannel", "ipam": {"dataDir": "/run/ipam"}})
    node.put("/run/flannel/subnet.env", SUBNET_FILE.replace("3.1/24", "3.1/30"))
    assert node.verdict() == []
    node.put("/run/ipam/pods/10.244.3.2", "0a1b")
    assert node.verdict() == [("addresses-used-up", "error")]


def test_a_file_in_place_of_the_leases(node):
    node.put("/var/lib/cni/networks", "")
    assert node.verdict() == [("directory-unwritable", "error")]


def test_a_missing_network_is_an_error_only_once_the_node_has_joined(node):
    node.remove(CONFLIST)
    assert node.verdict() == [("network-missing", "error")]
    node.leave()
    assert node.verdict() == []
    assert node.examine().facts.stage == "prepared"


def test_what_the_coming_network_lacks_is_a_warning_until_it_is_there(node):
    node.leave()
    node.remove(CONFLIST)
    node.remove(FILTERING)
    node.put("/proc/sys/net/ipv4/ip_forward", "0\n")
    assert node.verdict() == []
    assert node.verdict(FLANNEL) == [("module-missing", "warning"), ("sysctl-off", "warning")]
    node.network({"type": "flannel"})
    assert node.verdict(FLANNEL) == [("module-missing", "error"), ("sysctl-off", "warning")]
    assert "modprobe br_netfilter" in node.said and "until bridge turns it on" in node.said


def test_a_packages_example_is_not_yet_the_nodes_network(node):
    node.leave()
    node.network(bridge(), name="crio")
    node.put("/proc/sys/net/ipv4/ip_forward", "0\n")
    assert node.verdict(CALICO) == [("sysctl-off", "warning")]


def test_flannel_with_nftables_starts_without_br_netfilter(node):
    node.remove(FILTERING)
    node.network({"type": "flannel"})
    node.put("/run/flannel/subnet.env", SUBNET_FILE)
    with_nftables = config_map("kube-flannel-cfg", **{"net-conf.json": '{"EnableNFTables": true}'})
    assert node.verdict(with_nftables) == [("module-missing", "warning")]
    assert "Service" in node.said


def test_a_flannel_that_has_started_without_br_netfilter_only_warns(node):
    node.remove(FILTERING)
    node.network({"type": "flannel"})
    node.put("/run/flannel/subnet.env", SUBNET_FILE)
    node.come_alive()
    assert node.verdict() == [("module-missing", "warning")]


@pytest.mark.parametrize(
    ("path", "line", "backend", "is_missing"),
    [
        (
            "/lib/modules/6.8.0/modules.dep",
            "kernel/drivers/net/vxlan/vxlan.ko.zst: kernel/net/udp_tunnel.ko",
            "",
            False,
        ),
        ("/lib/modules/6.8.0/modules.builtin", "kernel/drivers/net/vxlan.ko", "", False),
        ("/proc/modules", "vxlan 135168 0 - Live 0x0", "", False),
        ("/sys/module/vxlan/version", "0.1", "", False),
        ("/lib/modules/6.9.0/modules.dep", "kernel/drivers/net/vxlan.ko:", "", True),
        ("/proc/modules", "vport_vxlan 1 0 - Live 0x0", "", True),
        ("/proc/modules", "", "host-gw", False),
        ("/proc/modules", "vxlan 135168 0 - Live 0x0", "wireguard", True),
    ],
)
def test_a_module_that_loads_on_demand(node, path, line, backend, is_missing):
    node.network({"type": "flannel"})
    node.put("/run/flannel/subnet.env", SUBNET_FILE)
    common = "kernel/net/bridge/bridge.ko:\nkernel/drivers/net/veth.ko:\n"
    node.put("/lib/modules/6.8.0/modules.dep", common)
    node.put(path, f"{common if path.endswith('6.8.0/modules.dep') else ''}{line}\n")
    settings = config_map("kube-flannel-cfg", **{"net-conf.json": f'{{"Backend": {{"Type": "{backend}"}}}}'})
    assert node.verdict(settings) == ([("module-missing", "error")] if is_missing else [])


@pytest.mark.parametrize(
    ("release", "severity"),
    [("4.15.0-213-generic", "error"), ("5.4.0-150", "warning"), ("5.10.0", None), ("4.18.0-553.el8_10.x86_64", None)],
)
def test_ciliums_kernel(node, release, severity):
    node.network({"type": "cilium-cni"})
    node.put("/proc/sys/kernel/osrelease", release)
    assert node.verdict() == ([("kernel-old", severity)] if severity else [])


def test_a_network_that_the_node_does_not_route_needs_no_forwarding(node):
    node.put("/proc/sys/net/ipv4/ip_forward", "0\n")
    node.network(bridge() | {"isGateway": False})
    assert node.verdict() == []


@pytest.mark.parametrize(
    ("first", "name", "later", "manifests", "expected"),
    [
        ({"type": "cilium-cni"}, "cilium", {"type": "calico"}, [CALICO], "error"),
        ({"type": "cilium-cni"}, "cilium", {"type": "calico"}, [CILIUM], None),
        ({"type": "cilium-cni"}, "cilium", {"type": "calico"}, [], None),
        ({"type": "cilium-cni"}, "cilium", None, [CALICO], "warning"),
        (bridge(), "containerd-net", {"type": "calico"}, [], "error"),
        (bridge(), "containerd-net", {"type": "loopback"}, [], None),
        (bridge(), "pods", {"type": "calico"}, [], None),
        ({"type": "calico"}, "canal", {"type": "flannel"}, [config_map("canal-config")], None),
        (
            {"type": "multus", "delegates": [{"name": "a", "type": "calico"}]},
            "multus",
            {"type": "calico"},
            [CALICO],
            None,
        ),
    ],
)
def test_leftovers(node, first, name, later, manifests, expected):
    node.remove(CONFLIST)
    node.network(first, path="/etc/cni/net.d/05-first.conflist", name=name)
    if later:
        node.network(later)
    assert node.verdict(*manifests) == ([("network-leftover", expected)] if expected else [])


@pytest.mark.parametrize("delegate", ["bridge", ["bridge"], {"hairpinMode": True}])
def test_a_delegate_of_any_shape_leaves_the_node_examined(node, delegate):
    node.put("/run/flannel/subnet.env", SUBNET_FILE)
    node.network({"type": "flannel", "delegate": delegate}, PORTMAP)
    assert node.verdict() == []


@pytest.mark.parametrize(("by_runtime", "verdict"), [([PORTMAP], [("plugin-unfound", "error")]), ([], [])])
def test_the_directory_of_multus_serves_only_its_own_delegates(node, by_runtime, verdict):
    node.remove("/opt/cni/bin/portmap")
    node.put("/opt/multus/portmap", "#!/bin/sh\n", 0o755)
    delegate = {"name": "pods", "cniVersion": "1.0.0", "plugins": [bridge(), PORTMAP]}
    node.network(*by_runtime, {"type": "multus", "binDir": "/opt/multus", "delegates": [delegate]})
    assert node.verdict() == verdict


def test_subnet_env_counts_only_where_the_node_runs(node):
    node.network({"type": "flannel"}, PORTMAP)
    assert node.verdict() == [("provider-down", "error")]
    node.leave()
    assert node.verdict() == []


@pytest.mark.parametrize(("agents", "severity"), [({}, "warning"), (False, "error"), (True, None)])
def test_a_providers_agent(node, agents, severity):
    node.network({"type": "cilium-cni"})
    node.come_alive(
        lambda seen: seen.live.agents.update({} if agents == {} else {"/var/run/cilium/cilium.sock": agents})
    )
    assert node.verdict() == ([("provider-down", severity)] if severity else [])


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ("[Match]\nType=ether\n", "warning"),
        ("[Match]\nName=*\n", "warning"),
        ("[Match]\nName=!lo\n", "warning"),
        ("[Match]\nName=*\n[Network]\nKeepMaster=yes\n", "warning"),
        ("[Match]\nName=veth*\n[Link]\nUnmanaged=yes\n", None),
        ("[Match]\nType=ether\nKind=!*\n", None),
        ("[Match]\nName=en* eth*\n", None),
        ("[Match]\nType=ether\nMACAddress=52:54:00:12:34:56\n", None),
        ("[Match]\nName=*\nDriver=!veth\n", None),
    ],
)
def test_networkd(node, settings, severity):
    node.put("/etc/systemd/network/50-wired.network", settings)
    assert node.verdict() == []
    node.put("/etc/systemd/system/multi-user.target.wants/systemd-networkd.service", "")
    assert node.verdict() == ([("link-managed", severity)] if severity else [])


def test_network_manager_must_leave_calicos_links_alone(node):
    node.put("/etc/systemd/system/multi-user.target.wants/NetworkManager.service", "")
    assert node.verdict() == []
    node.network({"type": "calico"})
    assert node.verdict() == [("link-managed", "warning")]
    node.put("/etc/NetworkManager/conf.d/calico.conf", "[keyfile]\nunmanaged-devices=interface-name:cali*;mac:1\n")
    assert node.verdict() == []
    node.put("/etc/NetworkManager/conf.d/later.conf", "[keyfile]\nunmanaged-devices=interface-name:eth1\n")
    assert node.verdict() == [("link-managed", "warning")]
