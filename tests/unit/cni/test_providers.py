"""Providers against the runtime's directories, and against each other."""

import json

import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError

from ...support.cni_sandbox import found, words
from ...support.plugins import BRIDGE, PORTMAP, conflist, kops, script, scripts

CILIUM = {"kubeProxyReplacement": True}
NEW, THEIRS = scripts("new"), scripts("theirs")


def configmap(name, **data):
    return {"kind": "ConfigMap", "metadata": {"name": name}, "data": {k.replace("_", "-"): v for k, v in data.items()}}


def daemonset(name, container=None, **volumes):
    mounted = [{"name": volume.replace("_", "-"), "hostPath": {"path": path}} for volume, path in volumes.items()]
    pod = {"containers": [container or {}], "volumes": mounted}
    return {"kind": "DaemonSet", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}}


def runtime_reads(node, bin_dir="/opt/cni/bin", conf_dir="/etc/cni/net.d"):
    table = 'plugins."io.containerd.grpc.v1.cri".cni'
    node.put("/etc/containerd/config.toml", f"version = 2\n[{table}]\nbin_dir = '{bin_dir}'\nconf_dir = '{conf_dir}'")


def mismatches(node, *manifests):
    outcome = node.site(NEW, manifests=list(manifests), bin_dir="runtime")
    return {(f.subject, f.severity) for f in outcome.findings if f.code == "cni-directory-mismatch"}


@pytest.mark.parametrize(
    ("elsewhere", "agreeing"),
    [
        ([CILIUM], [CILIUM, {"cni": {"binPath": "/usr/lib/cni/"}}]),
        ([CILIUM], [CILIUM, {"cni": {"install": False}}]),
        ([kops({"calico": {}})], [kops({"kubenet": {}})]),
        (
            [daemonset("cilium", cni_path="/opt/cni/bin")],
            [configmap("cilium-config"), daemonset("cilium", cni_path="/usr/lib/cni")],
        ),
        ([daemonset("weave-net", cni_bin="/opt")], [daemonset("calico-node")]),
        ([{"cni": {"cniBinDir": "/opt/cni/bin"}}], [{"cniBinDir": "/usr/lib/cni"}]),
        ([{"destCNINetDir": "/etc/cni/net.d"}], [{"destCNIBinDir": "/usr/lib/cni"}]),
        ([daemonset("kube-ovn-cni", cni_bin="/opt/cni/bin")], [{"cni_conf": {"CNI_BIN_DIR": "/usr/lib/cni"}}]),
    ],
)
def test_a_providers_plugin_directory_is_compared_with_the_runtimes(node, elsewhere, agreeing):
    runtime_reads(node, "/usr/lib/cni")
    assert mismatches(node, *elsewhere) == {("/opt/cni/bin", "warning")}
    node.join()
    assert mismatches(node, *elsewhere) == {("/opt/cni/bin", "error")}
    assert mismatches(node, *agreeing) == set()


def test_a_default_that_we_only_assume_yields_to_the_node(node):
    runtime_reads(node, "/usr/lib/cni")
    node.join()
    assert mismatches(node, configmap("cilium-config")) == {("/opt/cni/bin", "warning")}
    node.put_plugins({"cilium-cni": script("cilium")}, "/usr/lib/cni")
    assert mismatches(node, configmap("cilium-config")) == set()


def test_a_link_makes_two_directories_one(node):
    runtime_reads(node)
    node.bin.mkdir(parents=True)
    (node.root / "srv").symlink_to("/opt/cni")
    assert mismatches(node, {"cni": {"binPath": "/srv/bin"}}) == set()


def test_a_providers_network_directory_is_compared_too(node):
    runtime_reads(node, conf_dir="/var/lib/net.d")
    assert mismatches(node, CILIUM) == {("/etc/cni/net.d", "warning")}
    assert mismatches(node, {"cni": {"confPath": "/var/lib/net.d"}}) == set()


def test_multus_looks_in_its_own_directory_first(node):
    runtime_reads(node, "/usr/lib/cni")
    multus = {"cniVersion": "0.3.1", "name": "m", "type": "multus", "delegates": [json.loads(conflist(BRIDGE))]}
    node.put_plugins({"multus": script("multus"), "loopback": NEW["loopback"], "bridge": b""}, "/usr/lib/cni")
    node.put_plugins(THEIRS, "/srv/cni")
    node.put("/etc/cni/net.d/00.conf", json.dumps(multus | {"binDir": "/srv/cni"}))
    assert (found(node.audit()), node.calls) == (set(), ["_survey"])
    node.put("/etc/cni/net.d/00.conf", json.dumps(multus))
    assert "host-local is not in /opt/cni/bin, /usr/lib/cni" in words(node.audit())


EXAMPLE = json.dumps({"name": "m", "type": "multus", "delegates": [json.loads(conflist("flannel"))]})
MULTUS_EXAMPLE = configmap("multus-cni-config", **{"cni_conf.json": EXAMPLE})


@pytest.mark.parametrize("runners", [[], [daemonset("kube-multus-ds", {"args": ["--multus-conf-file=auto"]})]])
def test_multus_unused_example_is_no_provider(runners):
    plan = cni_assets([configmap("cilium-config"), MULTUS_EXAMPLE, *runners])
    assert (plan["provider"], plan["required"]) == ("cilium", {})


def test_multus_example_counts_where_its_daemonset_reads_it():
    reader = daemonset("kube-multus-ds", {"args": ["--multus-conf-file", "/tmp/multus-conf/70-multus.conf"]})
    assert cni_assets([MULTUS_EXAMPLE, reader])["provider"] == "flannel"


@pytest.mark.parametrize(
    "antrea",
    [
        lambda mode: {"trafficEncapMode": mode},
        lambda mode: configmap("antrea-config", **{"antrea_agent.conf": f'# x\ntrafficEncapMode: "{mode}"\n'}),
        lambda mode: json.loads(conflist(*(["antrea"] if mode == "encap" else ["aws-cni", "antrea"]))),
    ],
)
def test_antrea_chains_on_amazon_vpc_only_for_policy(antrea):
    assert cni_assets([antrea("networkPolicyOnly"), configmap("amazon-vpc-cni")])["provider"] == "antrea"
    with pytest.raises(CheckError, match="2 primary"):
        cni_assets([antrea("encap"), configmap("amazon-vpc-cni")])


@pytest.mark.parametrize("other", ["multus-daemon-config", "istio-cni-config", "linkerd-cni-config"])
@pytest.mark.parametrize(
    ("cilium", "is_exclusive"),
    [
        ([CILIUM], True),
        ([CILIUM, {"cni": {"exclusive": False}}], False),
        ([{"cni": {"customConf": True}}], False),
        ([configmap("cilium-config", cni_exclusive="true")], True),
        ([configmap("cilium-config")], False),
        ([kops({"cilium": {}})], True),
        ([kops({"cilium": {"cniExclusive": False}})], False),
    ],
)
def test_an_exclusive_cilium_works_against_what_shares_its_directory(cilium, is_exclusive, other):
    plan = cni_assets([*cilium, configmap(other)])
    assert (plan["provider"], [f["code"] for f in plan["findings"]]) == (
        "cilium",
        ["cni-provider-exclusive"] * is_exclusive,
    )


def test_multus_on_the_node_counts_against_an_exclusive_cilium_too(node):
    node.put("/etc/cni/net.d/00.conf", json.dumps({"cniVersion": "0.3.1", "name": "m", "type": "multus"}))
    assert ("cni-provider-exclusive", "multus") in found(node.audit(manifests=CILIUM))


def test_a_mesh_names_no_provider_and_kube_ovn_may_be_a_second_network():
    assert cni_assets([configmap("istio-cni-config")])["provider"] is None
    assert cni_assets([daemonset("kube-ovn-cni")])["provider"] == "kube-ovn"
    assert cni_assets([daemonset("kube-ovn-cni"), configmap("calico-config")])["provider"] == "calico"


KEEPING = daemonset("calico-node", {"env": [{"name": "UPDATE_CNI_BINARIES", "value": "false"}]})


@pytest.mark.parametrize("selection", ["bundle", "minimal"])
@pytest.mark.parametrize(
    ("manifests", "plugin", "is_taken_over"),
    [
        ([configmap("kube-router-cfg")], "bridge", True),
        ([{"cni": {"chainingMode": "portmap"}}], "loopback", True),
        ([configmap("calico-config"), KEEPING], "portmap", True),
        ([configmap("calico-config")], "portmap", False),
        ([daemonset("kube-ovn-cni")], "portmap", False),
    ],
)
def test_replace_takes_over_what_no_provider_would_write_again(node, selection, manifests, plugin, is_taken_over):
    node.put_plugins(THEIRS)
    node.put_network(BRIDGE, PORTMAP)
    assert node.site(NEW, manifests=manifests, selection=selection).changes == []
    node.site(NEW, manifests=manifests, selection=selection, replace=True)
    assert node.plugins()[plugin] == (NEW if is_taken_over else THEIRS)[plugin]
