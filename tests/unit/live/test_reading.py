"""What is asked of a cluster, what is kept, and what a refusal costs."""

import pickle

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model import installers
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.live import reader
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.providers import OPERATOR_CONFIGMAPS, PROVIDERS
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import ResultStore

from ...support.ansible import REPO
from ...support.api_server import KINDS, metrics, status
from .objects import cilium, failure, flannel, named, node, pod, provider, unschedulable, waiting, workload

SECRET = "hunter2"
ATTACHMENTS = "/apis/k8s.cni.cncf.io/v1/network-attachment-definitions"


def kubelet(cluster, name, gates, more="", **config):
    base = f"/api/v1/nodes/{name}/proxy"
    cluster.answers[f"{base}/configz"] = 200, {"kubeletconfig": {"featureGates": gates, **config}}
    cluster.answers[f"{base}/metrics"] = metrics({"NodeDeclaredFeatures": True, **gates}, more)


def test_a_sound_cluster(cluster):
    audit = cluster.has(node("a"), node("b"), *flannel("portmap")).audit()
    assert (audit.report["verdict"], audit.codes, audit.result["failures"]) == ("passed", [], {})
    for told in audit.report["nodes"].values():
        assert (told["status"], told["stage"], told["evidence"]) == ("ready", "running", ["cluster"])
    [source] = audit.report["inputs"]
    assert source["source"] == "the cluster test" and "2 Nodes" in source["detail"] and "Flannel" in source["detail"]


def test_nothing_is_asked_without_the_variable(cluster):
    cluster.host(nodeready_kubeconfig=None, nodeready_context="a", nodeready_kubelet_proxy=True).manifests().documents()
    assert cluster.asked == []


def test_the_requests_do_not_grow_with_the_nodes_or_the_hosts(cluster):
    counts = []
    for size in (10, 200):
        names = [f"n{number}" for number in range(size)]
        cluster.objects = [each for name in names for each in (node(name), waiting(name, name), failure(name, name))]
        cluster.asked.clear()
        cluster.audit({name: {} for name in names[: size // 10]})
        counts.append(len(cluster.asked))
    assert counts == [18, 18]


def test_a_later_playbook_of_the_run_reads_again(cluster):
    store = cluster.has(node("a")).host().store
    for _playbook in range(2):
        for _host in range(2):
            cluster.host(store=store).manifests().documents()
        ResultStore(store).clear()
    assert cluster.asked.count("/version") == 2


def test_no_secret_is_asked_for_or_kept(cluster):
    container = {"name": "app", "env": [{"name": "A", "value": SECRET}], "args": [SECRET], "command": [SECRET]}
    container["livenessProbe"] = {"httpGet": {"httpHeaders": [{"name": "X", "value": SECRET}]}}
    spec = {"containers": [container], "volumes": [{"name": "v", "flexVolume": {"options": {"key": SECRET}}}]}
    kinds = [workload("Deployment", "web", hostUsers=False, **spec), workload("DaemonSet", "cilium", **spec)]
    cluster.has(node("a"), *kinds, unschedulable("b", **spec), cilium()[1])
    for each in cluster.objects:
        each["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    cluster.has(waiting("c", "a"), failure("c", "a", f"plugin failed: https://admin:{SECRET}@ipam/ token={SECRET}"))
    kubelet(cluster, "a", {}, staticPodURLHeader={"X-Token": [SECRET]})
    audit = cluster.audit(nodeready_kubelet_proxy=True)
    assert "plugin failed" in audit.text and SECRET not in audit.text
    assert not [path for path in cluster.asked if "secret" in path]
    cluster.objects.pop()
    assert SECRET.encode() not in pickle.dumps(cluster.host(nodeready_kubelet_proxy=True).manifests().readings)


@pytest.mark.parametrize("path", ["/metrics", "/api/v1/events", "/api/v1/pods", "/apis/apps/v1/daemonsets"])
@pytest.mark.parametrize(("code", "named_as"), [(403, "forbidden"), (504, "timeout"), (500, "request-failed")])
def test_a_part_that_is_not_read_is_unchecked(cluster, path, code, named_as):
    cluster.has(node("a"), *flannel()).answers[path] = status(code)
    audit = cluster.audit()
    assert [(each["code"], each["severity"]) for each in audit.report["problems"]] == [
        (f"cluster-{named_as}", "unchecked")
    ]
    assert "Not read" in audit.report["inputs"][0]["detail"]
    assert (audit.report["ok"], audit.statuses) == (
        (True, {"a": "ready"}) if path == "/metrics" else (False, {"a": "not-run"})
    )


@pytest.mark.parametrize("code", [403, 404, 500])
@pytest.mark.parametrize("path", [path for path in KINDS if path != "/api/v1/nodes"])
def test_only_a_list_that_the_verdict_does_not_rest_on_may_fail(cluster, path, code):
    cluster.has(node("a"), *flannel(), workload("Deployment", "web", hostUsers=False)).answers[path] = status(code)
    [finding] = cluster.host().manifests().faults()
    assert (finding.severity, finding.is_incomplete) == ("unchecked", path.rpartition("/")[2] not in reader._STORAGE)


def test_a_kind_that_is_not_served_is_not_taken_for_an_empty_list(cluster):
    cluster.has(node("a"), *flannel()).answers["/api/v1/events"] = 404, "404 page not found"
    assert cluster.audit().statuses == {"a": "not-run"}


def test_an_older_role_without_the_autoscalers_config_map_is_enough(cluster):
    cluster.has(node("a"), *flannel())
    cluster.answers["/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"] = status(403)
    assert cluster.audit().codes == []
    audit = cluster.has(unschedulable("web", "Insufficient cpu")).audit()
    assert audit.codes == ["cluster-forbidden", "workload-pending"] and audit.report["ok"]


def test_a_containers_last_words_are_not_kept(cluster):
    ended = {"state": {"terminated": {"reason": "Error", "exitCode": 1, "message": SECRET}}}
    cluster.has(node("a"), pod("web", status={"initContainerStatuses": [ended]}, nodeName="a"))
    assert SECRET.encode() not in pickle.dumps(cluster.host().manifests().readings)


@pytest.mark.parametrize(
    ("path", "answer", "code"),
    [
        ("/api/v1/nodes", status(403), "cluster-forbidden"),
        ("/version", status(403), "cluster-forbidden"),
        ("/version", status(504), "cluster-timeout"),
        ("/version", (200, {"status": "ok"}), "cluster-request-failed"),
        ("/other", None, "no-hosts"),
    ],
)
def test_an_audit_that_saw_no_node_cannot_pass(cluster, path, answer, code):
    cluster.has(*flannel()).answers[path] = answer
    audit = cluster.audit(nodeready_ignore=[{"code": code, "reason": "known"}], nodeready_fail_on=["info"])
    assert audit.only(code)["severity"] == "error" and not audit.report["ok"]
    assert list(audit.result["failures"]) == ["localhost"]


def test_a_misspelt_context_reads_no_cluster(cluster):
    assert cluster.has(node("a")).audit(nodeready_contxt="prod").codes == ["variable-misspelt"]
    assert cluster.asked == []


def test_a_config_map_is_missed_only_where_the_daemon_set_uses_it(cluster):
    assert cluster.has(node("a"), workload("DaemonSet", "aws-node")).audit().codes == []
    cluster.objects[1:] = flannel()[:1]
    assert "kube-flannel/kube-flannel-cfg" in cluster.audit().only("cluster-not-found")["message"]


def test_a_crd_is_missed_only_where_multus_runs(cluster):
    assert cluster.has(node("a"), *flannel()).audit().codes == []
    assert cluster.has(workload("DaemonSet", "kube-multus-ds")).audit().codes == ["cluster-kind-missing"]


def test_a_tenants_broken_network_is_only_a_warning(cluster):
    broken = named("NetworkAttachmentDefinition", "fast", spec={"config": '{"type": '})
    listed = {"apiVersion": "k8s.cni.cncf.io/v1", "kind": "NetworkAttachmentDefinitionList", "items": [broken]}
    cluster.has(node("a"), *flannel(), workload("DaemonSet", "kube-multus-ds")).answers[ATTACHMENTS] = 200, listed
    audit = cluster.audit()
    assert audit.report["ok"] and "default/fast" in audit.only("manifest-invalid")["fix"]


def test_providers(cluster):
    assert cluster.has(node("a")).audit().codes == ["manifests-no-provider"]
    cluster.has(*cilium(), *provider("aws-node", "amazon-vpc-cni", {}, pods=0))
    assert cluster.audit().codes == []
    cluster.objects[-2]["status"]["desiredNumberScheduled"] = 1
    assert cluster.audit().codes == ["cni-provider-conflict"]


def test_calicos_operator(cluster):
    network = '{"cniVersion": "0.3.1", "plugins": [{"type": "calico"}, {"type": "portmap"}]}'
    audit = cluster.has(node("a"), *provider("calico-node", "cni-config", {"config": network}, "calico-system")).audit()
    assert audit.codes == [] and "runs portmap" in audit.report["inputs"][0]["detail"]


def test_a_workload_that_makes_no_pods_is_not_judged(cluster):
    ports = [{"name": "app", "ports": [{"hostPort": 80}]}]
    done = workload("Job", "done", status={"conditions": [{"type": "Complete", "status": "True"}]}, containers=ports)
    cluster.has(node("a"), *flannel(), done, workload("Deployment", "off", replicas=0, containers=ports))
    assert cluster.audit().codes == []
    assert cluster.has(workload("Deployment", "on", containers=ports)).audit().codes == ["health-host-port-unserved"]


def test_kubelets(cluster):
    cluster.has(node("a"), node("b"), node("gone", ready="Unknown"), *flannel())
    kubelet(cluster, "a", {"UserNamespacesHostNetworkSupport": True})
    cluster.answers["/api/v1/nodes/b/proxy/configz"] = status(500, "dial tcp 10.0.0.2:10250: connection refused")
    assert not [path for path in (cluster.audit() and cluster.asked) if "proxy" in path]
    audit = cluster.audit(nodeready_kubelet_proxy=True)
    told = audit.report["nodes"]["a"]
    assert told["evidence"] == ["kubelet", "cluster"]
    assert told["node_features"]["feature_gates"] == {"UserNamespacesHostNetworkSupport": True}
    assert "kubelet of b:" in audit.only("cluster-request-failed")["message"]
    assert not [path for path in cluster.asked if "gone" in path]


def test_a_missing_right_to_the_kubelets_costs_one_request(cluster):
    cluster.has(*map(node, "abcd"), *flannel()).answers["/api/v1/nodes/a/proxy/configz"] = status(403)
    problem = cluster.audit(nodeready_kubelet_proxy=True).only("cluster-forbidden")
    assert problem["severity"] == "unchecked" and "nodeready-kubelet-proxy" in problem["fix"]
    assert len([path for path in cluster.asked if "proxy" in path]) == 1


def test_a_kubelets_gates_block_an_upgrade(cluster):
    cluster.has(node("a"), *flannel()).objects[0]["status"]["nodeInfo"]["kubeletVersion"] = "v1.32.3"
    cluster.answers["/version"] = 200, {"gitVersion": "v1.32.3-eks-2d5f260"}
    kubelet(cluster, "a", {"CPUManager": True}, "kubelet_cgroup_version 2\n")
    assert cluster.audit(node_features_target_version="1.33").report["upgrade"]["answer"] == "unchecked"
    audit = cluster.audit(node_features_target_version="1.33", nodeready_kubelet_proxy=True)
    assert audit.report["upgrade"]["answer"] == "blocked"
    assert audit.only("kubelet-gate-blocks-upgrade")["subject"] == "CPUManager"


def test_the_example_role_has_just_what_is_asked_for():
    rules = yaml.safe_load((REPO / "examples/rbac/reader.yaml").read_text())["rules"]
    assert {name for rule in rules if rule["verbs"] == ["list"] for name in rule["resources"]} == set(reader._APIS)
    of_providers = {name for each in PROVIDERS.values() for name in each.configmaps}
    allowed = {name for rule in rules for name in rule.get("resourceNames", ())}
    assert allowed == {*of_providers, *installers.config_maps(), *OPERATOR_CONFIGMAPS, "cluster-autoscaler-status"}
