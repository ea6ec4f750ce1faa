"""Tunnels, MTUs, routes and ranges: each fault beside its nearest healthy case."""

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.links import Tunnel
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.routes import Detour, Route, RoutingRule
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Symptom
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import addresses, between_nodes, managers, routes

from .node import SUBNET_FILE, bridge
from .overlay import link
from .test_fixes import paste

LAST_RESORT = {"flannel.1 between": "suspected"}
MAIN = RoutingRule(4, 32766, "from all lookup main", 254)
VPN = RoutingRule(4, 5270, "from all lookup 52", 52)


def kubeadm(**networking):
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "networking": networking}


def test_a_healthy_overlay_has_no_finding(overlay):
    assert overlay.verdict() == []
    assert overlay.told(between_nodes) == LAST_RESORT


def test_a_tunnel_that_is_down_or_gone(overlay):
    del overlay.routes[3:]
    assert overlay.told(between_nodes) == {"flannel lost": "suspected"}  # It may be the only node.
    overlay.links["flannel.1"].is_up = False
    assert "flannel.1 is down" in overlay.findings(between_nodes)[0].message
    del overlay.links["flannel.1"]
    assert overlay.told(between_nodes) == {"flannel lost": "warning"}
    overlay.node.put("/run/flannel/subnet.env", SUBNET_FILE.replace("1450", "1500"))
    assert overlay.told(between_nodes) == {"flannel lost": "suspected"}
    overlay.routes.append(Route("10.244.4.0/24", "eth0", 0, "10.201.0.4"))
    assert overlay.told(between_nodes) == {}


@pytest.mark.parametrize(
    ("local", "peers", "told"),
    [
        ("10.201.0.9", ["10.201.0.1", "10.201.0.4"], {"flannel.1 address": "error"}),
        ("10.201.0.3", ["10.201.0.3", "10.201.0.4"], {"flannel.1 shared-address": "error"}),
        ("10.201.0.3", ["192.168.56.1", "192.168.56.4"], {"flannel.1 link": "suspected"}),
        ("10.201.0.3", ["10.201.0.4"], {"flannel.1 peers": "suspected"}),
        ("10.201.0.3", ["10.7.0.1", "10.8.0.1"], LAST_RESORT),
    ],
)
def test_a_tunnel_with_the_wrong_address(overlay, local, peers, told):
    overlay.tunnel.local, overlay.tunnel.peers = local, peers
    overlay.routes.append(Route("192.168.56.0/24", "eth1", 0))
    assert overlay.told(between_nodes) == told


@pytest.mark.parametrize(
    ("driver", "is_on", "variant"),
    [("vmxnet3", True, "offload"), ("vmxnet3", False, "between"), ("ena", True, "between")],
)
def test_offload_is_suspected_only_where_it_is_known_to_fail(overlay, driver, is_on, variant):
    overlay.links["eth0"].driver, overlay.links["flannel.1"].offloads = driver, {"tx-checksum": is_on}
    assert overlay.told(between_nodes) == {f"flannel.1 {variant}": "suspected"}


def test_a_tunnel_too_large_for_its_link_is_lowered_with_the_next_pods(overlay):
    overlay.links["eth0"].mtu = 1499
    finding = overlay.findings(between_nodes)[-1]
    assert finding.severity == "error"
    assert paste(overlay.node, finding, ip=":") == ["ip link set flannel.1 mtu 1449"]
    assert "FLANNEL_MTU=1449\n" in (overlay.node.root / "run/flannel/subnet.env").read_text()


@pytest.mark.parametrize(
    ("named", "running", "is_found"), [(1481, 1480, True), (0, 1481, True), (1480, 1480, False), ("1440", 1440, False)]
)
def test_pods_mtu_against_the_tunnels(overlay, named, running, is_found):
    overlay.use_provider("calico", "cali1", mtu=named)
    overlay.links |= {"cali1": link(mtu=running), "tunl0": link(mtu=1480, kind="ipip", tunnel=Tunnel(None, None, []))}
    overlay.routes.append(Route("10.244.4.0/26", "tunl0", 0, "10.201.0.4"))
    assert overlay.told(between_nodes).get("mtu") == ("warning" if is_found else None)


@pytest.mark.parametrize(("mtu", "is_found"), [(1500, False), (9000, True)])
def test_cilium_leaves_pods_links_at_the_uplinks_mtu(overlay, mtu, is_found):
    overlay.use_provider("cilium-cni", "lxc1")
    tunnel = Tunnel(8472, None, [], None, is_external=True)
    overlay.links |= {"lxc1": link(mtu=mtu), "cilium_vxlan": link(mtu=1500, kind="vxlan", tunnel=tunnel)}
    assert ("mtu" in overlay.told(between_nodes)) == is_found


@pytest.mark.parametrize(
    ("everywhere", "own", "has_second_link", "is_found"),
    [
        ("1", "0", True, True),
        ("0", "1", True, True),
        ("1", "2", True, False),
        ("2", "1", True, False),
        ("1", "1", False, False),
    ],
)
def test_strict_rp_filter_matters_only_with_another_way_back(overlay, everywhere, own, has_second_link, is_found):
    overlay.node.put("/proc/sys/net/ipv4/conf/all/rp_filter", everywhere)
    overlay.links["eth0"].sysctls = {"ipv4/rp_filter": own}
    overlay.routes += [Route("10.201.0.0/25", "eth1", 0)] if has_second_link else []
    assert overlay.told(between_nodes).get("rp_filter") == ("error" if is_found else None)


@pytest.mark.parametrize(
    ("everywhere", "own", "way_back", "is_found"),
    [
        ("0", "0", "cilium_host", False),
        ("0", "2", "cilium_host", True),
        ("2", "0", "cilium_host", True),
        ("1", "1", "lxc1", False),
    ],
)
def test_on_a_pods_link_a_loose_rp_filter_drops_too(overlay, everywhere, own, way_back, is_found):
    overlay.use_provider("cilium-cni", "lxc1")
    overlay.node.put("/proc/sys/net/ipv4/conf/all/rp_filter", everywhere)
    overlay.links["lxc1"].sysctls, overlay.routes[-1].link = {"ipv4/rp_filter": own}, way_back
    found = [each for each in overlay.findings(between_nodes) if each.subject == "rp_filter"]
    assert ["lxc*.rp_filter = 0" in each.fix for each in found] == [True] * is_found
    assert any("conf.all.rp_filter=0" in each.fix for each in found) == (everywhere == "2")


@pytest.mark.parametrize(("remote_port", "told"), [(22, "BGP bgp"), (179, "calico lost")])
def test_a_node_without_routes_to_other_nodes_may_lack_a_bgp_session(overlay, remote_port, told):
    overlay.use_provider("calico", "cali1")
    rows = ["00000000:00B3 00000000:0000 0A", f"0300C90A:A000 0400C90A:{remote_port:04X} 01"]
    overlay.node.put("/proc/net/tcp", "sl\n" + "".join(f"0: {row} 0:0 0:0 0 0 0 7\n" for row in rows))
    assert overlay.told(between_nodes) == {told: "suspected"}


@pytest.mark.parametrize(
    ("detour", "weight"),
    [
        (Detour("10.244.4.0/24", "10.244.4.192", None, "vpn0", 52), "error"),
        (Detour("10.244.3.0/24", "10.244.3.192", None, None, None), "error"),
        (Detour("0.0.0.0/0", "192.0.0.0", "10.244.3.2", "vpn0", 52), "suspected"),
        (Detour("10.201.0.0/24", "10.201.0.192", None, "vpn0", 52), None),
    ],
)
def test_a_rule_that_takes_pods_packets(overlay, detour, weight):
    overlay.rules, overlay.detours = [RoutingRule(4, 5250, "from all fwmark 0x8/0xf unreachable"), VPN, MAIN], [detour]
    assert overlay.told(routes) == ({"rule 5270": weight} if weight else {})
    if weight == "error":
        assert overlay.findings(routes)[0].commands == ["ip -4 rule add priority 5269 to 10.244.0.0/16 lookup main"]
        expected = overlay.findings(routes)[0].prediction.symptoms
        assert (Symptom.OWN_PODS_UNREACHABLE in expected) == (detour.route == "10.244.3.0/24")


@pytest.mark.parametrize(
    ("route", "weight"),
    [
        (Route("10.244.4.0/25", None, 0), "error"),
        (Route("10.244.4.0/25", "docker0", 0), "suspected"),
        (Route("10.244.4.0/24", None, 100), None),
        (Route("10.244.0.0/16", None, 0), None),
        (Route("10.244.9.0/26", None, 0, protocol=12), None),
        (Route("10.0.0.0/8", "vpn0", 0), None),
    ],
)
def test_a_route_within_the_pod_network(overlay, route, weight):
    overlay.routes.append(route)
    assert overlay.told(routes) == ({route.destination: weight} if weight else {})


def test_an_amazon_pod_needs_its_rule_and_no_manager_that_deletes_it(overlay):
    overlay.use_provider("aws-cni", "eni1")
    overlay.rules = [RoutingRule(4, 512, "", 254, None, "10.244.3.2/32"), MAIN]
    assert overlay.told(routes) == overlay.told(managers) == {}
    overlay.rules = [RoutingRule(4, 30400, "", 30400), MAIN]
    overlay.node.put("/etc/systemd/system/multi-user.target.wants/systemd-networkd.service", "")
    assert overlay.told(routes) == {"rules": "warning"}
    networkd, cloud_setup = overlay.findings(managers)
    assert (networkd.subject, cloud_setup.subject) == ("systemd-networkd", "nm-cloud-setup")
    paste(overlay.node, networkd, systemctl=":")
    assert list(overlay.told(managers)) == ["nm-cloud-setup"]


def test_udev_may_change_the_mac_that_amazons_plugin_pins(overlay):
    overlay.node.put(
        "/usr/lib/systemd/network/99-default.link", "[Match]\nOriginalName=*\n[Link]\nMACAddressPolicy=persistent\n"
    )
    assert overlay.told(managers) == {}
    overlay.use_provider("aws-cni", "eni1")
    (finding,) = overlay.findings(managers)
    assert paste(overlay.node, finding, udevadm=":") == ["udevadm control --reload"]
    assert overlay.told(managers) == {}


@pytest.mark.parametrize(
    ("nameserver", "networking", "told"),
    [
        ("10.244.4.7", {}, {"10.244.0.0/16": "error"}),
        ("10.244.3.7", {}, {"10.244.3.0/24": "error"}),
        ("10.244.99.7", {}, {"10.244.0.0/16": "warning"}),
        ("10.245.0.7", {}, {}),
        ("10.96.0.7", {"serviceSubnet": "10.96.0.0/12"}, {"10.96.0.0/12": "warning"}),
        ("10.96.0.10", {"serviceSubnet": "10.96.0.0/12"}, {}),
        ("192.0.2.53", {"podSubnet": "10.192.0.0/10"}, {"10.192.0.0/10": "warning"}),
    ],
)
def test_a_range_that_covers_what_the_node_needs(overlay, nameserver, networking, told):
    overlay.node.set_kubelet("cgroupDriver: systemd\nclusterDNS: [10.96.0.10]")
    overlay.node.put("/etc/resolv.conf", f"nameserver {nameserver}\n")
    assert overlay.told(addresses, kubeadm(**networking)) == told


@pytest.mark.parametrize(("server", "told"), [("10.244.4.7", {"10.244.0.0/16": "error"}), ("api.example", {})])
def test_a_range_that_covers_the_api_server(overlay, server, told):
    overlay.node.put("/etc/kubernetes/kubelet.conf", f"clusters:\n- cluster:\n    server: https://{server}:6443\n")
    assert overlay.told(addresses) == told


def test_pods_that_are_meant_to_share_the_nodes_network(overlay):
    cluster = kubeadm(podSubnet="10.201.0.0/16")
    overlay.node.network(bridge(subnet="10.201.0.0/24"))
    assert overlay.told(addresses, cluster) == {"10.201.0.0/24": "error"}
    overlay.node.network(bridge(subnet="10.201.0.0/24") | {"isGateway": False})
    assert overlay.told(addresses, cluster) == {}
    overlay.use_provider("aws-cni", "eni1")
    assert overlay.told(addresses, cluster) == {}


@pytest.mark.parametrize(
    ("address", "told"), [("10.201.0.3", {}), ("::", {}), ("10.201.0.3,fd00::3", {"--node-ip": "warning"})]
)
def test_node_ip(overlay, address, told):
    overlay.node.put(
        "/etc/systemd/system/kubelet.service", f"[Service]\nExecStart=/usr/bin/kubelet --node-ip={address}\n"
    )
    assert overlay.told(addresses) == told


def test_without_a_default_route_services_need_one_of_their_own(overlay):
    del overlay.routes[0]
    cluster = kubeadm(serviceSubnet="10.96.0.0/12")
    assert overlay.told(addresses, cluster) == {"default route": "warning"}
    overlay.routes.append(Route("10.96.0.0/12", "dummy0", 0))
    assert overlay.told(addresses, cluster) == {}
