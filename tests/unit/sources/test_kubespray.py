import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import read_cluster
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.own_node import not_a_node

from .objects import CALICO, CHAINED, UNCHAINED

CHAINING = {"kube_network_plugin": "cilium", "cilium_enable_portmap": "yes"}


@pytest.mark.parametrize(
    ("variables", "provider", "ours"),
    [
        (CHAINING, "cilium", {"portmap"}),
        (CHAINING | {"cilium_enable_portmap": "false"}, "cilium", set()),
        (CHAINING | {"cilium_extra_values": UNCHAINED}, "cilium", set()),
        ({"kube_network_plugin": "calico", "cilium_enable_portmap": True}, "calico", {"bandwidth"}),
        ({"kube_network_plugin": "flannel"}, "flannel", {"bridge", "host-local", "portmap"}),
        ({"kube_network_plugin": "macvlan"}, "macvlan", {"host-local", "macvlan"}),
        ({"kube_network_plugin": "kube-router"}, "kuberouter", set()),
        (
            {
                "kube_network_plugin": "custom_cni",
                "custom_cni_chart_ref": "c/cilium",
                "custom_cni_chart_values": CHAINED,
            },
            "cilium",
            {"portmap"},
        ),
        ({"kube_network_plugin": "none"}, None, set()),
        ({"cilium_enable_portmap": True}, None, set()),
        (CHAINING | {"nodeready_manifests": [CALICO]}, "calico", set()),
    ],
)
def test_the_network(repository, variables, provider, ours):
    needs = repository.needs(**{"nodeready_manifests": []} | variables)
    assert (needs.provider, needs.ours_to_supply(), needs.findings) == (provider, ours, ())


def test_reasons_and_doubts_name_the_variable(repository):
    assert "cilium_enable_portmap" in repository.needs(nodeready_manifests=[], **CHAINING).required["portmap"][0]
    (doubt,) = repository.needs(nodeready_manifests=[], kube_network_plugin="contiv").findings
    assert (doubt.severity, "kube_network_plugin" in doubt.message) == ("unchecked", True)


@pytest.mark.parametrize(("exclusive", "codes"), [(None, ["cni-provider-exclusive"]), (False, [])])
def test_multus_needs_cilium_to_share(repository, exclusive, codes):
    variables = CHAINING | {"kube_network_plugin_multus": True, "cilium_cni_exclusive": exclusive}
    assert [each.code for each in repository.needs(nodeready_manifests=[], **variables).findings] == codes


@pytest.mark.parametrize(("own", "gates"), [([], {"A": True, "B": False}), (["C=True"], {"C": True})])
def test_the_kubelets_own_gates_replace_the_common_ones(repository, own, gates):
    host = repository.host(nodeready_manifests=[], kube_feature_gates=["A=true", "B=false"], kubelet_feature_gates=own)
    assert {each.name: each.value for each in host.manifests().extract(read_cluster).kubelet_settings} == gates


@pytest.mark.parametrize(
    ("own", "groups", "variables", "is_skipped"),
    [
        (["etcd"], {"kube_node": ["b"]}, {}, True),
        (["balancers"], {"kube_node": ["b"]}, {"kube_network_plugin": "calico"}, True),
        (["etcd", "kube_control_plane"], {"kube_control_plane": ["a"]}, {}, False),
        (["etcd"], {"workers": ["b"]}, {}, False),
        (["workers"], {"kube_node": ["b"]}, {}, False),
        ([], {}, {"kube_network_plugin": "calico"}, False),
    ],
)
def test_hosts_without_a_kubelet(repository, own, groups, variables, is_skipped):
    assert bool(not_a_node(repository.host("a", group_names=own, groups=groups, **variables))) == is_skipped


def test_gates_among_the_kubelets_extra_settings(repository):
    host = repository.host(nodeready_manifests=[], kubelet_config_extra_args={"featureGates": {"A": True}})
    assert [each.name for each in host.manifests().extract(read_cluster).kubelet_settings] == ["A"]
