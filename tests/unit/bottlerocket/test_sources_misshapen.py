"""Whatever shape a value has, a reader answers with findings."""

import contextlib
import copy
import tempfile
from pathlib import Path

from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.report import described
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.node_pools import read_pools
from hypothesis import given, settings
from hypothesis import strategies as st

from .helpers import findings, runner
from .test_cluster_api import capi
from .test_patches import CARRIED_BY_CLUSTER_API, ETCD, FIELD, OURS, THEIRS, own, self_managed
from .test_sources import eks_anywhere, eksctl, manifest, node_class
from .test_terraform import ADDRESS, group, output, template

KERNEL = {"kernel": {"sysctlSettings": {"a.b": "1"}}, "boot": {"bootKernelParameters": {"a": ["b"]}}}
KUBELET = {"maxPods": 9, "kubeReserved": {"cpu": "1"}, "cpuManagerPolicyOptions": {}}
SECTION = {
    FIELD: [THEIRS],
    "bottlerocket": KERNEL | {"kubernetes": KUBELET},
    "registryMirror": {"endpoint": "m"},
    "certBundles": [],
    "nodeRegistration": {"kubeletExtraArgs": [{"name": "node-labels", "value": "a=b"}], "taints": []},
}
GROUP = {"labels": {"a": "b"}, "taints": [{"key": "a", "effect": "NoSchedule"}], "ssh": {"allow": True}}
POOL = {"template": {"spec": {"nodeClassRef": {"name": "nodes"}, "requirements": [{"key": "a", "values": ["1"]}]}}}
SAMPLES = [
    [capi("KubeadmControlPlane", joinConfiguration=SECTION, clusterConfiguration=copy.deepcopy(SECTION))],
    [
        node_class(
            ADDRESS,
            kubelet={"maxPods": 9, "clusterDNS": ["::1"], "kubeReserved": {"cpu": "1"}},
            amiSelectorTerms=[{"name": "a"}],
        ),
        manifest("karpenter.sh", "NodePool", "a", spec=POOL),
    ],
    [eksctl(**GROUP, **own(**{"max-pods": 9, "node-taints": {"a": ":NoExecute"}}))],
    [self_managed(**GROUP, clusterDNS="::1", **own(**{"node-labels": {"c": "d"}, "api-server": "https://a"}))],
    [eks_anywhere()[0], eks_anywhere()[-1]],
    [ETCD | {"spec": {"etcdadmConfigSpec": {"format": "bottlerocket", "bottlerocketConfig": KERNEL}}}],
    [output(template(ADDRESS, id="a"), group("BOTTLEROCKET_x86_64", launch_template=[{"id": "a"}]))],
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        if not str(key).startswith("__"):
            yield value, key
            yield from places(value[key])


@settings(max_examples=200)
@given(
    st.sampled_from(SAMPLES),
    st.integers(0, 200),
    st.sampled_from([None, "", "a", 0, 1.5, True, [], ["a"], [None], [{}], [[1]], {}, {"a": None}, {1: {"b": 2}}]),
    st.sampled_from([[], CARRIED_BY_CLUSTER_API]),
)
def test_a_value_of_any_shape_gives_findings_or_a_file(sample, position, value, added):
    documents = copy.deepcopy(sample)
    found = [place for document in documents for place in places(document)]
    container, key = found[position % len(found)]
    container[key] = copy.deepcopy(value)
    described(documents)
    read_pools(documents)
    with tempfile.TemporaryDirectory() as directory, contextlib.suppress(CheckError):
        findings(documents)
        outcome = runner(Path(directory))(manifests=documents, settings=added, bootstrap_containers=OURS)
        assert (Path(directory) / "out/bottlerocket/node.toml").exists() != outcome.failed
        assert not outcome.failed or any(finding.severity == "error" for finding in outcome.findings)
