import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import STANDARD
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.providers import BY_KOPS_KEY

from ...support.plugins import CHAINED_CILIUM, kops, script

CLUSTERS = {key: kops({key: {}}) for key in BY_KOPS_KEY} | {"chained": CHAINED_CILIUM, "unknown": kops({})}


@pytest.mark.parametrize("selection", ["bundle", "minimal"])
@pytest.mark.parametrize("name", CLUSTERS)
def test_the_role_the_plan_and_the_filter_give_a_new_node_the_same_plugins(node, name, selection):
    manifests = [CLUSTERS[name]]
    planned = node.plan(nodeready_manifests=manifests, cni_plugins_selection=selection).facts.returned()["plugins"]
    node.site({plugin: script(plugin) for plugin in STANDARD}, manifests=manifests, selection=selection, verify=False)
    assert sorted(node.plugins()) == sorted(planned) == cni_assets(manifests, selection=selection)["plugins"]
