import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import releases
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.providers import BY_KOPS_KEY
from hypothesis import given
from hypothesis import strategies as st

from ...support.plugins import CHAINED_CILIUM, conflist, kops

PATH = "/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-amd64-v1.9.1.tgz"


def configmap(name, **data):
    return {"kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_chained_cilium_needs_portmap_and_says_why():
    plan = cni_assets(CHAINED_CILIUM | {"__nodeready_source__": "cluster.yaml"}, arch="aarch64", version="1.9.1")
    assert plan["required"] == {"portmap": ["cluster.yaml sets spec.networking.cilium.chainingMode to portmap"]}
    assert (plan["provider"], plan["provided"], len(plan["plugins"])) == ("cilium", ["cilium-cni", "loopback"], 18)
    assert plan["assets"] == [
        {
            "arch": "arm64",
            "version": "1.9.1",
            "url": "https://github.com" + PATH.replace("amd64", "arm64"),
            "sha256": "56171987d3947707c3563db2f4001bccaf50fd63468611b9f3cbecb1375ee7ec",
        }
    ]


def test_latest_is_the_newest_release_that_is_pinned_for_each_architecture(monkeypatch):
    monkeypatch.setitem(releases._DIGESTS, "9.0.0", {"amd64": "a" * 64, "arm": "b" * 64})
    monkeypatch.setitem(releases._DIGESTS, "9.1.0", {"amd64": "c" * 64})
    assets = cni_assets(CHAINED_CILIUM, arch=["amd64", "arm"], version="latest")["assets"]
    assert [(each["version"], each["sha256"][0]) for each in assets] == [("9.1.0", "c"), ("9.0.0", "b")]
    assert releases.nearest_pinned("9.1.0", "arm") == "9.0.0"


@given(
    key=st.sampled_from([*sorted(BY_KOPS_KEY), *["cilium"] * 8]),
    recase=st.sampled_from([str.lower, str.upper, str.title]),
    mode=st.none()
    | st.sampled_from(["", "none", "None", "portmap", "flannel", "aws-cni"])
    | st.text("abc-", min_size=1),
    selection=st.sampled_from(["bundle", "minimal"]),
)
def test_the_asset_rule(key, recase, mode, selection):
    plan = cni_assets(kops({recase(key): {"chainingMode": mode}, "subnets": []}), selection=selection)
    unchained = key == "cilium" and (mode or "none").lower() == "none"
    assert plan["install_bundle"] == (key not in ("amazonvpc", "calico") and not unchained)
    assert plan["provider"] == key
    assert bool(plan["assets"]) == bool(plan["plugins"])
    if plan["install_bundle"] and selection == "bundle":
        assert len(plan["plugins"]) == 18
    else:
        assert plan["plugins"] == sorted({"loopback", *plan["required"]} - set(plan["provided"]))


@pytest.mark.parametrize(
    "documents",
    [
        [],
        kops({}),
        kops({"cilium": None}),
        CHAINED_CILIUM | {"apiVersion": "cluster.x-k8s.io/v1beta1"},
        {"replicas": 2},
    ],
)
def test_an_unknown_provider_gets_the_bundle(documents):
    plan = cni_assets(documents)
    assert (plan["provider"], plan["install_bundle"], plan["required"]) == (None, True, {})


@pytest.mark.parametrize(
    ("documents", "provider", "minimal"),
    [
        ([{"cni": {"chainingMode": "flannel"}}, kops({"flannel": {}})], "cilium", ["bridge", "host-local", "portmap"]),
        ([{"cni": {"chainingMode": "aws-cni"}}, kops({"amazonVPC": {}})], "cilium", []),
        ([{"cilium": {"cni": {"chainingMode": "portmap"}}}, kops({"cni": {}})], "cilium", ["portmap"]),
        ([configmap("cilium-config", **{"cni-chaining-mode": "portmap"})], "cilium", ["portmap"]),
        ([configmap("multus-cni-config"), kops({"calico": {}})], "calico", []),
        ([configmap("calico-config"), kops({"canal": {}})], "canal", []),
        ([configmap("kube-router-cfg")], "kuberouter", []),
        ([kops({"kuberouter": {}})], "kuberouter", ["bridge", "host-local", "loopback", "portmap"]),
        ([kops({"gcp": {}})], "gcp", ["host-local", "loopback", "portmap", "ptp"]),
        ([{"cni": {"skipBinaries": ["portmap", "loopback"]}}], "antrea", ["loopback", "portmap"]),
        ([configmap("calico-config", cni=conflist("calico", "portmap", "bandwidth"))], "calico", ["bandwidth"]),
    ],
)
def test_providers_and_chains(documents, provider, minimal):
    plan = cni_assets(documents, selection="minimal")
    assert (plan["provider"], plan["plugins"]) == (provider, minimal)


def test_a_chaining_target_alone_means_a_chain():
    assert cni_assets({"cni": {"chainingTarget": "azure"}})["install_bundle"]


def test_warnings():
    typo = cni_assets(kops({"cilium": {"chainingMode": "portmpa"}}))["findings"]
    assert [(f["code"], f["fix"]) for f in typo] == [("cni-chaining-mode-unknown", "Did you mean portmap?")]
    network = {"cniVersion": "1.0.0", "plugins": [{"type": name} for name in ("Bridge", "macvtap", "port-map")]}
    assert [f["fix"] for f in cni_assets(network)["findings"]] == ["Did you mean bridge?", "Did you mean portmap?"]
    assert "CVE-2025-67499" in cni_assets([], version="v1.8.0")["findings"][0]["message"]
    assert cni_assets([], version="1.5.1")["findings"] == []
    assert cni_assets([])["findings"] == cni_assets(kops({"calico": {}}), version="1.8.0")["findings"] == []


@pytest.mark.parametrize(
    ("repository", "mirror", "base"),
    [
        ("https://m.example/files/", None, "https://m.example/files"),
        ("https://m.example/a,b", None, "https://m.example/a%2Cb"),
        ("https://github.com/elsewhere", None, "https://github.com"),
        ("s3://bucket", "http://own.example:81", "http://own.example:81"),
    ],
)
def test_mirrors_map_as_in_kops(repository, mirror, base):
    cluster = kops({"cni": {}}, kubernetesVersion="1.37.0", assets={"fileRepository": repository})
    assert cni_assets(cluster, version="kops", mirror=mirror)["assets"][0]["url"] == base + PATH


@pytest.mark.parametrize(
    ("documents", "arguments", "said"),
    [
        (kops({"cilium": {}, "flannel": {}}), {}, "2 primary network providers"),
        ([CHAINED_CILIUM, kops({"calico": {}})], {}, "2 primary network providers"),
        (kops({"cilium": {"chainingMode": ["portmap"]}}), {}, "spec.networking.cilium.chainingMode must be text"),
        (kops({"cillium": {}}), {}, "Did you mean cilium"),
        (CHAINED_CILIUM | {"kind": "cluster"}, {}, "kind must be Cluster"),
        (CHAINED_CILIUM | {"apiVersion": "v1alpha2"}, {}, "names no API group"),
        (kops("cilium"), {}, "spec.networking must be a mapping"),
        (kops({}, kubernetesVersion=1.3), {"version": "kops"}, "Quote the version"),
        (kops({}, assets={"fileRepository": "gs://b"}), {}, "cni_plugins_mirror"),
        ([], {"version": "kops"}, "no kops Cluster"),
        ([], {"version": 1.9}, "Quote the version"),
        ([], {"version": "9.9.9"}, "No digest is pinned"),
        ([], {"arch": "s390x"}, "No digest is pinned"),
        ([], {"arch": "sparc"}, "Use one of"),
        ([], {"selection": "all"}, "bundle, minimal"),
        ("cluster.yaml", {}, "nodeready.k8s.manifests"),
        ({"cniVersion": "1.0.0", "plugins": [{"type": "../x"}]}, {}, "cannot be a path"),
        (configmap("kube-flannel-cfg", cni='{"cniVersion":\n,}'), {}, "data.cni cannot be read at its line 2"),
    ],
)
def test_refusals(documents, arguments, said):
    with pytest.raises(CheckError, match=said):
        cni_assets(documents, **arguments)
