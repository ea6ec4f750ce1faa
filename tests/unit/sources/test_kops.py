import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import read_cluster
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.kops_hook import clusters

from ...support.plugins import kops
from ..features.objects import HOST_NETWORK, workload

GATES = {"featureGates": {"UserNamespacesSupport": "true"}}
CLUSTER = kops({"calico": {}}, kubernetesVersion="1.35.0", kubelet=GATES, kubeAPIServer=GATES)


@pytest.mark.parametrize(
    ("api_version", "is_kops"),
    [("kops.k8s.io/v1alpha2", True), ("kops/v1alpha2", True), ("example.com/v1alpha2", False)],
)
def test_all_users_take_the_same_documents_for_a_kops_cluster(api_version, is_kops):
    documents = [CLUSTER | {"apiVersion": api_version}, workload(**HOST_NETWORK)]
    features = read_cluster(documents)
    read = {
        "network": cni_assets(documents)["provider"],
        "version": features.control_plane.version,
        "API server's gates": features.control_plane.settings,
        "kubelet's gates": features.kubelet_settings,
        "hook": clusters(documents),
    }
    assert {name: bool(found) for name, found in read.items()} == dict.fromkeys(read, is_kops)
