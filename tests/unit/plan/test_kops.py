import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.first_boot.kops_hook import with_hook_warning
from ansible_collections.nodeready.k8s.plugins.plugin_utils._steps.step import Outcome

from ...support import plugins
from .new_node import codes, words

MISSING = {("kops-hook-missing", "warning")}


def chained(mode, **spec):
    return plugins.kops({"cilium": {"chainingMode": mode}}, **spec)


def warning(node, *documents, **variables):
    return with_hook_warning(node.host(nodeready_manifests=list(documents), **variables), Outcome())


def fragment(node):
    node.plan()
    return yaml.safe_load((node.files / "kops.yaml").read_text())["spec"]


@pytest.mark.parametrize(
    ("cluster", "extra", "lacking"),
    [
        (chained("portmap", kubernetesVersion="1.36.3"), [], "portmap"),
        (chained("portmap"), [], "portmap"),
        (chained("portmap", kubernetesVersion="v1.37.0"), [], None),
        (chained("flannel", kubernetesVersion="1.37.0"), [], "bridge, host-local, portmap"),
        (chained("generic-veth"), [], None),
        (chained("none"), ["loopback"], None),
        (plugins.kops({"calico": {}}), ["bandwidth"], "bandwidth"),
        (plugins.kops({"amazonvpc": {}}), [], None),
        (plugins.kops({"flannel": {}}), [], None),
        (plugins.kops({"kubenet": {}}), ["sbr", "whereabouts"], "whereabouts"),
        ({"cni": {"chainingMode": "portmap"}}, [], None),
    ],
)
def test_warns_only_of_what_kops_leaves_out(node, cluster, extra, lacking):
    outcome = warning(node, cluster, cni_plugins_extra=extra)
    assert codes(outcome) == (MISSING if lacking else set())
    assert not lacking or f"it needs {lacking}, which" in words(outcome)


def test_kops_installs_the_bundle_under_a_cilium_that_it_does_not_manage(node):
    assert codes(warning(node, plugins.kops({"cni": {}}), {"cni": {"chainingMode": "portmap"}})) == set()


@pytest.mark.parametrize("state", ["absent", "rollback"])
def test_undoing_gives_no_warning(node, state):
    assert codes(warning(node, chained("portmap"), cni_plugins_state=state)) == set()


def test_the_merged_fragment_ends_the_warning_until_the_plan_changes(node):
    manifests = [chained("portmap", **fragment(node))]
    assert codes(node.plan(nodeready_manifests=manifests)) == set()
    changed = node.plan(nodeready_manifests=manifests, cni_plugins_selection="minimal")
    assert codes(changed) == {("kops-hook-outdated", "warning")}


def test_a_hook_that_cannot_run_does_not_count(node):
    spec = fragment(node)
    for fault in (
        {"fileAssets": None},
        {"hooks": "text"},
        {"hooks": [spec["hooks"][0] | {"disabled": True}]},
        {"hooks": [spec["hooks"][0] | {"enabled": False}]},
    ):
        assert codes(warning(node, chained("portmap", **spec | fault))) == MISSING
