"""Which nodes can run a workload, and what the operator is told."""

import pytest

from .objects import (
    DEFAULTS_1_36,
    FEATURE,
    HOST_NETWORK,
    RESTART_ALL,
    RESTARTING,
    USER_NAMESPACE,
    kops_cluster,
    node,
    workload,
)
from .sandbox import CONFIG, codes, only

PROXY = workload(**HOST_NETWORK)
DAEMON = workload("DaemonSet", **HOST_NETWORK)
NO_GATES = {"node_features_control_plane_gates": {}}


def test_workloads_that_need_nothing_give_a_quiet_report(fleet):
    fleet["a"].capable()
    fleet["fresh"]
    plain = [workload(), workload(hostNetwork=True), workload(hostUsers=True, nodeSelector={"gpu": True})]
    checked = fleet.check(*plain, {"kind": "Deployment", "spec": {"replicas": 2}}, {"cni": {"chainingMode": "portmap"}})
    assert (checked.findings, checked.workloads) == ([], [])


def test_one_node_that_fits_is_enough(fleet):
    fleet["a"].capable()
    fleet["b"].capable(gates={})
    checked = fleet.check(PROXY, left_out=["c"])
    assert (checked.kinds, checked.findings) == ({"a": "fits", "b": "missing"}, [])
    assert checked.workloads[0]["requires"] == [FEATURE]


@pytest.mark.parametrize(
    "kind", ["Pod", "PodTemplate", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "Job", "CronJob"]
)
def test_no_node_names_the_missing_half_of_each(fleet, kind):
    fleet["unset"].capable(gates={})
    fleet["off"].capable(gates={FEATURE: False})
    fleet["runtime"].capable(features=())
    fleet["old"].capable("1.34.3")
    finding = only(fleet.check(workload(kind, **HOST_NETWORK)).findings, "workload-no-node")
    assert (finding.severity, finding.subject) == ("error", f"{kind}/default/web")
    for said in (
        f"On unset: the gate {FEATURE} is off by default in 1.36 and unset in {CONFIG}.",
        f"On off: the gate {FEATURE} is off in {CONFIG}.",
        f"On runtime: no {FEATURE}: containerd 2.3.4 does not report user_namespaces_host_network",
        "kubelet 1.34.3 is older than 1.36",
    ):
        assert said in finding.message


def test_a_custom_kind_counts_when_its_template_has_containers(fleet):
    fleet["a"].capable()
    rollout = workload("Rollout", **HOST_NETWORK) | {"apiVersion": "argoproj.io/v1alpha1"}
    machines = {"apiVersion": "x.io/v1", "kind": "MachineSet", "spec": {"template": {"spec": {"hostUsers": "no"}}}}
    checked = fleet.check(rollout, machines)
    assert ([row["kind"] for row in checked.workloads], checked.findings) == (["Rollout"], [])


def test_nodes_left_out_make_it_unchecked(fleet):
    fleet["a"].capable(gates={})
    [finding] = fleet.check(PROXY, left_out=["b"]).findings
    assert (finding.code, finding.severity, "Not seen: b" in finding.message) == ("workload-no-node", "unchecked", True)


def test_what_cannot_be_read_is_never_false(fleet):
    fleet["lacking"].capable(gates={})
    fleet["no-runtime"].kubelet().config({FEATURE: True})
    fleet["fresh"]
    checked = fleet.check(PROXY)
    assert checked.kinds == {"lacking": "missing", "no-runtime": "unchecked", "fresh": "unchecked"}
    assert {finding.severity for finding in checked.findings} == {"unchecked"}


def test_with_nothing_known_nothing_is_refused(fleet):
    fleet["fresh"]
    assert set(codes(fleet.check(PROXY, **NO_GATES).findings)) == {"workload-unchecked"}


def test_a_node_that_fits_but_is_tainted_does_not_help(fleet):
    fleet["a"].capable()
    fleet["b"].capable(gates={})
    checked = fleet.check(PROXY, node("a", taints=[{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]))
    assert (
        "On a: it does not tolerate the taint gpu=yes:NoSchedule" in only(checked.findings, "workload-no-node").message
    )


def test_a_daemonset_counts_only_the_nodes_that_are_its_own(fleet):
    fleet["a"].capable()
    for name in ("b", "other-pool", "tainted"):
        fleet[name].capable(gates={})
    edge, taint = {"pool": "edge"}, {"key": "control-plane", "effect": "NoSchedule"}
    nodes = [node("a", labels=edge), node("other-pool"), node("tainted", labels=edge, taints=[taint])]
    daemon = workload("DaemonSet", **HOST_NETWORK, nodeSelector=edge)
    [finding] = fleet.check(daemon, *nodes, node("b", labels=edge, unschedulable=True)).findings
    assert (finding.code, finding.severity) == ("daemonset-skips-nodes", "error")
    assert "would skip 1 of its 2 nodes. On b:" in finding.message
    assert fleet.check(daemon, *nodes, node("b")).findings == []
    [unknown] = fleet.check(daemon, *nodes).findings
    assert (unknown.code, "kubectl get nodes" in unknown.fix) == ("workload-unchecked", True)


def test_without_node_objects_only_the_os_label_is_known(fleet):
    fleet["a"].capable()
    selectors = [{"kubernetes.io/os": "linux"}, {"kubernetes.io/os": "windows"}, {"pool": "edge"}]
    kinds = [fleet.check(workload(**HOST_NETWORK, nodeSelector=each)).kinds["a"] for each in selectors]
    assert kinds == ["fits", "excluded", "unchecked"]


def test_a_node_object_is_found_by_its_own_name_and_others_count_too(fleet):
    fleet["a"].capable(gates={}).set(nodeready_node_name="ip-1")
    checked = fleet.check(workload(**RESTARTING), node("ip-1", []), node("not-in-inventory", DEFAULTS_1_36))
    assert (checked.kinds, checked.findings) == ({"a": "missing"}, [])
    assert len(checked.workloads[0]["verdicts"]) == 1


def test_each_workload_is_judged_once_against_the_hosts_that_list_it(fleet):
    own = workload(name="own", **RESTARTING)
    fleet["a"].capable().set(nodeready_manifests=[PROXY, node("a")])
    fleet["b"].capable().set(nodeready_manifests=[node("b"), PROXY, own])
    fleet["elsewhere"].set(nodeready_manifests=[], nodeready_os="bottlerocket")
    checked = fleet.check()
    rows = [(row["name"], row["verdicts"][0]["hosts"]) for row in checked.workloads]
    assert (rows, checked.findings) == ([("web", ["a", "b"]), ("own", ["b"])], [])


def test_two_clusters_in_one_inventory_are_judged_apart(fleet):
    fleet["a"].capable().set(nodeready_manifests=[PROXY, kops_cluster("1.36.3")])
    fleet["b"].capable(gates={}).set(nodeready_manifests=[PROXY, kops_cluster("1.36.1")])
    assert "On b:" in only(fleet.check().findings, "workload-no-node").message


def test_hosts_that_say_less_of_the_control_plane_belong_to_the_same_cluster(fleet):
    fleet["a"].capable().set(nodeready_manifests=[PROXY, kops_cluster("1.36.3")])
    fleet["b"].capable(gates={}).set(nodeready_manifests=[PROXY])
    fleet["c"].capable(gates={}).set(nodeready_manifests=[PROXY], **NO_GATES)
    checked = fleet.check()
    assert (checked.kinds, checked.findings) == ({"a": "fits", "b": "missing", "c": "missing"}, [])


def test_a_long_list_of_nodes_is_cut_short(fleet):
    fleet["a"].capable(gates={})
    nodes = [node(f"n{number:03}", DEFAULTS_1_36) for number in range(300)]
    message = only(fleet.check(DAEMON, *nodes).findings, "daemonset-skips-nodes").message
    assert "n004 and 295 more" in message
    assert len(message) < 600


ON = f"{FEATURE}=true"
KUBEADM = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": "stable-1.36"}
GATE_IS_ON = [
    kops_cluster("https://example.com/release/v1.36.3", kubeAPIServer={"featureGates": {FEATURE: "true"}}),
    KUBEADM | {"apiServer": {"extraArgs": [{"name": "feature-gates", "value": ON}]}},
    {
        "apiVersion": "controlplane.cluster.x-k8s.io/v1beta1",
        "kind": "KubeadmControlPlane",
        "spec": {
            "version": "${KUBERNETES_VERSION}",
            "kubeadmConfigSpec": {"clusterConfiguration": {"apiServer": {"extraArgs": {"feature-gates": ON}}}},
        },
    },
]


@pytest.mark.parametrize("cluster", GATE_IS_ON, ids=lambda document: document["kind"])
def test_the_api_server_refuses_the_pod_unless_its_own_gate_is_on(fleet, cluster):
    fleet["a"].capable()
    [finding] = fleet.check(PROXY, **NO_GATES).findings
    assert (finding.code, finding.severity) == ("workload-refused", "error")
    assert f"its own gate {FEATURE} is off by default in 1.36" in finding.message
    assert fleet.check(PROXY, cluster, **NO_GATES).findings == []
    overruled = fleet.check(PROXY, cluster, node_features_control_plane_gates=f"{FEATURE}=false")
    assert codes(overruled.findings) == ["workload-refused"]


@pytest.mark.parametrize(
    "spec", [{"hostPID": True}, {"hostIPC": True}, {"containers": [{"volumeDevices": [{"name": "disk"}]}]}]
)
def test_fields_that_a_user_namespace_rules_out_are_refused(fleet, spec):
    fleet["a"].capable()
    assert codes(fleet.check(workload(**USER_NAMESPACE, **spec)).findings) == ["workload-refused"]


def test_a_gate_that_differs_between_api_server_and_kubelet_is_skew(fleet):
    """kubernetes/kubernetes#126484"""
    fleet["a"].capable("1.34.3")
    fleet["b"].capable("1.34.3", {"UserNamespacesSupport": False})
    checked = fleet.check(workload(**USER_NAMESPACE), **NO_GATES)
    assert checked.kinds == {"a": "fits", "b": "wont-run"}
    assert "On b:" in only(checked.findings, "feature-version-skew").message


@pytest.mark.parametrize(
    ("spec", "gates", "version"),
    [
        (USER_NAMESPACE, {"UserNamespacesSupport": False}, "1.34.3"),
        (HOST_NETWORK, {"UserNamespacesSupport": False}, "1.34.3"),
        (USER_NAMESPACE, {}, "1.32.0"),
        ({"containers": [{"volumeMounts": [{"bindMountOptions": ["noexec"]}]}]}, {}, "1.37.0"),
    ],
)
def test_a_field_that_the_api_server_drops_is_told(fleet, spec, gates, version):
    fleet["a"].capable(version, {})
    checked = fleet.check(workload(**spec), node_features_control_plane_gates=gates)
    assert "would run without" in only(checked.findings, "workload-field-dropped").message
    assert checked.kinds == {"a": "fits"}


def test_an_older_kubelet_under_a_newer_control_plane_is_skew(fleet):
    fleet["a"].capable()
    fleet["b"].capable("1.34.3")
    checked = fleet.check(workload(**RESTARTING))
    assert checked.workloads[0]["requires"] == [RESTART_ALL]
    assert codes(checked.findings) == ["feature-version-skew"]


def test_a_control_plane_that_does_not_filter_lets_the_pod_fail_on_the_node(fleet):
    fleet["rejects"].capable(gates={})
    fleet["able"].capable("1.35.2")
    fleet["doubtful"].capable("1.35.2", features=())
    checked = fleet.check(PROXY, node_features_control_plane_version="1.35")
    assert checked.workloads[0]["requires"] == []
    assert checked.kinds == {"rejects": "wont-run", "able": "fits", "doubtful": "unchecked"}
    assert "On rejects:" in only(checked.findings, "feature-version-skew").message


def test_a_misspelt_control_plane_gate_is_reported(fleet):
    fleet["a"].capable()
    checked = fleet.check(PROXY, node_features_control_plane_gates=["UserNamespacesHostNetwork"])
    assert FEATURE in only(checked.findings, "control-plane-gate-invalid").fix


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (workload(name="bad", hostUsers="false"), "spec.template.spec.hostUsers of Deployment bad must be a boolean"),
        (workload(name="bad", **HOST_NETWORK, nodeSelector={"gpu": True}), "nodeSelector.gpu of Deployment bad"),
        (workload(name="bad", containers={"name": "app"}), "containers of Deployment bad must be a list"),
        (node("bad", labels={"zone": 1}), "metadata.labels.zone of Node bad must be text"),
        (kops_cluster(1.3), "spec.kubernetesVersion must be text"),
    ],
)
def test_a_malformed_document_is_named_and_the_others_are_still_judged(fleet, document, said):
    fleet["a"].capable()
    checked = fleet.check(document, PROXY)
    assert said in only(checked.findings, "manifest-invalid").message
    assert checked.kinds == {"a": "fits"}
