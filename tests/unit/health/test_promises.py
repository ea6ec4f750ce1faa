"""The manifests against each other, against a node's network, and nodes against nodes."""

import json

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.addresses import check_fleet

from .node import CONFLIST, PORTMAP, HealthNode, bridge, config_map

NETWORKS = "k8s.v1.cni.cncf.io/networks"
KUBEADM = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"}


def deployment(host_port=None, annotations=None, **spec):
    container = {"name": "web", "ports": [{"containerPort": 80, "hostPort": host_port}]}
    template = {"metadata": {"annotations": annotations}, "spec": {"containers": [container], **spec}}
    metadata = {"name": "web", "namespace": "shop"}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": template}}


def node_object(cidr=None, **labels):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "node", "labels": labels},
        "spec": {"podCIDR": cidr},
    }


def flannel(network):
    return config_map("kube-flannel-cfg", **{"net-conf.json": json.dumps({"Network": network})})


@pytest.mark.parametrize(
    ("chain", "manifests", "severity"),
    [
        ([PORTMAP], [deployment(80)], None),
        ([], [deployment(80)], "error"),
        ([{"type": "portmap"}], [deployment(80)], "error"),
        ([], [deployment()], None),
        ([], [deployment(80, hostNetwork=True)], None),
        ([], [deployment(80, nodeName="other")], None),
        ([], [deployment(80, nodeSelector={"kubernetes.io/os": "linux"})], "error"),
        ([], [deployment(80, nodeSelector={"role": "edge"})], "warning"),
        ([], [deployment(80, nodeSelector={"role": "edge"}), node_object(role="edge")], "error"),
        ([], [deployment(80, nodeSelector={"role": "edge"}), node_object(role="core")], None),
    ],
)
def test_a_host_port_against_the_chain(node, chain, manifests, severity):
    node.network(bridge(), *chain)
    assert node.verdict(*manifests) == ([("host-port-unserved", severity)] if severity else [])
    node.leave()
    assert node.verdict(*manifests) == ([("host-port-unserved", "warning")] if severity else [])


def test_crio_serves_host_ports_itself(node):
    node.network(bridge())
    for path in ("/usr/bin/containerd", "/etc/containerd/config.toml"):
        node.remove(path)
    node.put_runtime("crio", "1.34.1")
    assert node.verdict(deployment(80)) == []


@pytest.mark.parametrize(
    ("provider", "contradicts"),
    [
        (config_map("cilium-config", **{"kube-proxy-replacement": "false"}), True),
        (config_map("cilium-config", **{"kube-proxy-replacement": "true"}), False),
        (config_map("cilium-config", **{"kube-proxy-replacement": "false", "cni-chaining-mode": "portmap"}), False),
        (config_map("cilium-config"), False),
        ({"routingMode": "tunnel", "k8sServiceHost": "10.0.0.1"}, True),
        ({"kubeProxyReplacement": True, "k8sServiceHost": "10.0.0.1"}, False),
        ({"cniVersion": "1.0.0", "name": "cbr0", "plugins": [{"type": "flannel"}]}, True),
        ({"cniVersion": "1.0.0", "name": "cbr0", "plugins": [{"type": "flannel"}, PORTMAP]}, False),
    ],
)
def test_manifests_that_rule_a_host_port_out_are_an_error_at_any_stage(node, provider, contradicts):
    node.leave()
    node.remove(CONFLIST)
    assert node.verdict(provider, deployment(80)) == ([("host-port-unserved", "error")] if contradicts else [])
    assert node.verdict(provider, deployment()) == []


def test_cilium_without_its_settings_leaves_a_host_port_unchecked(node):
    node.network({"type": "cilium-cni"})
    assert node.verdict(deployment(80)) == [("unchecked", "unchecked")]


@pytest.mark.parametrize(
    ("key", "value", "severity"),
    [
        ("kubernetes.io/ingress-bandwidth", "10Mbps", "error"),
        ("kubernetes.io/egress-bandwidth", "100", "error"),
        ("kubernetes.io/ingress-bandwidth", "10Mi", None),
        ("kubernetes.io/ingress-bandwidth", "${LIMIT}", None),
        (NETWORKS, '[{"name": "a",}]', "warning"),
    ],
)
def test_an_annotation_that_only_the_node_refuses(node, key, value, severity):
    node.leave()
    node.remove(CONFLIST)
    assert node.verdict(deployment(annotations={key: value})) == (
        [("annotation-invalid", severity)] if severity else []
    )


def test_multus_must_itself_ask_for_the_ports(node):
    multus = {"type": "multus", "delegates": [{"name": "pods", "plugins": [bridge(), PORTMAP]}]}
    node.network(multus)
    assert node.verdict(deployment(80)) == [("host-port-unserved", "error")]
    assert "the top of Multus's own network" in node.said
    node.network(multus | {"capabilities": {"portMappings": True}})
    assert node.verdict(deployment(80)) == []


def test_bandwidth(node):
    limited = deployment(annotations={"kubernetes.io/egress-bandwidth": "1M"})
    assert node.verdict(limited) == [("bandwidth-ignored", "warning")]
    node.network(bridge(), {"type": "bandwidth", "capabilities": {"bandwidth": True}})
    assert node.verdict(limited) == []


@pytest.mark.parametrize(
    ("annotation", "is_missing"),
    [
        ("lan", False),
        (" shop/lan@net1 , lan", False),
        ('[{"name": "lan", "ips": ["192.0.2.1/24"]}]', False),
        ("lan,wan", True),
        ("other/lan", True),
        ('[{"name": "lan", "namespace": "other"}]', True),
        ("${NETWORK}", False),
        ("[]", False),
    ],
)
def test_multus_networks(node, annotation, is_missing):
    node.network({"type": "multus", "delegates": [{"name": "pods", "plugins": [bridge()]}]})
    metadata = {"name": "lan", "namespace": "shop"}
    defined = {"apiVersion": "k8s.cni.cncf.io/v1", "kind": "NetworkAttachmentDefinition", "metadata": metadata}
    workload = deployment(annotations={NETWORKS: annotation})
    assert node.verdict(defined, workload) == ([("attachment-missing", "warning")] if is_missing else [])


@pytest.mark.parametrize(
    ("clusters", "flannels", "severities"),
    [
        ("10.244.0.0/16", "10.244.0.0/16", []),
        ("10.244.0.0/16,fd00::/56", "10.0.0.0/8", []),
        # Either value may be the mistake, so each gets the error.
        ("192.168.0.0/16", "10.244.0.0/16", ["error", "error"]),
        ("10.240.0.0/12", "10.244.0.0/16", ["warning"]),
    ],
)
def test_flannels_network_against_the_clusters(node, clusters, flannels, severities):
    node.leave()
    node.remove(CONFLIST)
    verdict = node.verdict(KUBEADM | {"networking": {"podSubnet": clusters}}, flannel(flannels))
    assert verdict == [("pod-network-mismatch", severity) for severity in severities]


@pytest.mark.parametrize(
    ("document", "differs"),
    [
        (node_object("10.244.3.0/24"), False),
        (node_object("10.244.9.0/24"), True),
        (node_object(), False),
        (KUBEADM | {"networking": {"podSubnet": "10.244.0.0/16"}}, False),
        (KUBEADM | {"networking": {"podSubnet": "10.32.0.0/12"}}, True),
    ],
)
def test_the_nodes_range_against_its_node_and_the_cluster(node, document, differs):
    assert node.verdict(document) == ([("pod-network-mismatch", "error")] if differs else [])


@pytest.mark.parametrize(
    ("ipam", "authorities", "severity"),
    [
        ({}, "AA", "error"),
        ({"subnet": "10.244.0.0/16"}, "AA", "error"),
        ({"subnet": "10.244.4.0/24"}, "AA", None),
        ({"rangeStart": "10.244.3.101"}, "AA", None),
        ({}, "AB", None),
        ({}, None, "warning"),
    ],
)
def test_two_nodes_that_give_out_the_same_addresses(tmp_path, ipam, authorities, severity):
    seen = {}
    for number, (name, own) in enumerate({"a": {"rangeEnd": "10.244.3.100"}, "b": ipam}.items()):
        (tmp_path / name).mkdir()
        node = HealthNode(tmp_path / name)
        node.network(bridge(**own))
        if authorities:
            cluster = f"clusters:\n- cluster:\n    certificate-authority-data: {authorities[number]}==\n"
            node.put("/etc/kubernetes/kubelet.conf", cluster)
        seen[name] = node.examine().facts
    found = {name: [each.severity for each in listed] for name, listed in check_fleet(seen, []).others.findings.items()}
    assert found == ({"a": [severity], "b": [severity]} if severity else {})
