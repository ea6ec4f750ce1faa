"""A round's requests, and what it makes of the API server's refusals."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary import policies, variables
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary import round as rounds
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.attribution import FailureAttribution
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.manifest import NAME, NAME_LABEL, Template
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.nodes import CanaryNode, list_nodes
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import Kubectl, KubectlError, explain

from ...support import canary_cluster

FORBIDDEN = 'Error from server (Forbidden): pods is forbidden: User "u" cannot {} resource "pods" in API group ""'
LOST = "Unable to connect to the server: dial tcp 10.0.0.254:6443: connect: no route to host"


@pytest.fixture
def cluster(monkeypatch):
    described = canary_cluster.describe({name: {} for name in "abc"})

    def run(_self, *arguments, stdin="", timeout=0):
        try:
            return canary_cluster.answer(described, arguments, stdin)
        except canary_cluster.Refused as refusal:
            raise explain(str(refusal)) from None

    monkeypatch.setattr(Kubectl, "run", run)
    monkeypatch.setattr(rounds, "_READINESS_SECONDS", 0)
    return described


def fly():
    kubectl = Kubectl("stand-in")
    nodes = list_nodes(kubectl).by_name
    return rounds.run_round(rounds.Settings(kubectl, "default", "busybox", 0), list(nodes.values()), nodes)


def links(round_):
    return [each.result for own in round_.attempts.values() for each in own if each.kind == "other-nodes"]


def findings(round_, **more):
    attribution = FailureAttribution(round_, {}, **more)
    found = {node: attribution.result(node, None).findings for node in round_.running}
    return {node: [(each.severity, each.code, each.subject) for each in own] for node, own in found.items() if own}


@pytest.mark.parametrize(
    ("fault", "code"),
    [("api", "services"), ("dns", "dns"), ("dns-tcp", "dns-tcp"), ("outside", "egress"), ("download", "full-size")],
)
def test_a_trial_that_fails_on_one_node_fails_that_node(cluster, fault, code):
    assert findings(fly()) == {}
    cluster["nodes"]["b"]["fault"] = fault
    assert findings(fly()) == {"b": [("error", f"traffic-{code}", "node")]}
    assert (cluster["pods"], cluster["has_service"]) == ({}, False)


def test_dns_that_fails_everywhere_is_the_clusters_fault_unless_a_policy_or_a_new_cluster_explains_it(cluster):
    cluster["nodes"] = {name: {"fault": "dns"} for name in "abc"}
    assert findings(fly())["a"] == [("error", "traffic-dns", "cluster")]
    assert findings(fly(), may_lack_services=True)["a"] == [("warning", "traffic-dns", "cluster")]
    cluster["lists"]["networkpolicies"] = [{"metadata": {"name": "p"}, "spec": {"policyTypes": ["Egress"]}}]
    assert findings(fly())["a"] == [("warning", "traffic-dns", "cluster")]
    cluster["nodes"]["c"] = {}
    assert findings(fly())["a"] == [("error", "traffic-dns", "node")]


def test_a_login_that_may_not_create_services_still_tries_the_rest(cluster):
    cluster["refused"]["/services"] = FORBIDDEN.format("create")
    round_ = fly()
    assert (findings(round_), links(round_)) == ({}, ["passed"] * 6)
    assert [(note.code, note.is_incomplete) for note in round_.notes] == [("canary-service-untried", False)]


def test_a_refused_companion_is_unchecked(cluster):
    cluster["refused"]['"dnsPolicy": "Default"'] = "Error from server (Forbidden): exceeded quota"
    assert findings(fly())["a"] == [("unchecked", "canary-traffic-untested", "companion")]


@pytest.mark.parametrize(
    "words",
    [
        "runAsUser: Invalid value: 65534: must be in the ranges: [1000680000, 1000689999]",
        'is attempting to run as disallowed user 65534. Allowed runAsUser: {"ranges": [{"max": 1000689999}]}',
    ],
)
def test_a_namespace_that_demands_a_range_of_users_gets_one_of_them(cluster, monkeypatch, words):
    cluster["refused"]['"runAsUser": 65534'] = f"Error from server (Forbidden): {words}"
    monkeypatch.setattr(rounds._CanaryPods, "remove", lambda self: None)
    assert links(fly()) == ["passed"] * 6
    assert {pod["spec"]["securityContext"]["runAsUser"] // 10_000 for pod in cluster["pods"].values()} == {100068}


def test_a_thousand_nodes_take_as_many_calls_of_kubectl_as_three(cluster):
    fly()
    few = len(cluster["commands"])
    cluster |= {"nodes": {f"n{number}": {} for number in range(1000)}, "commands": []}
    assert links(fly()) == ["passed"] * 3000
    assert (len(cluster["commands"]), cluster["pods"]) == (few, {})


@pytest.mark.parametrize(("lifetime", "stays"), [(3599, False), (3600, True)])
def test_another_runs_pods_go_only_past_their_deadline_by_the_servers_clock(cluster, lifetime, stays):
    pod = Template("busybox", lifetime).pod("other", CanaryNode("a")) | {"fault": None}
    pod["metadata"]["creationTimestamp"] = "2026-01-01T11:00:00Z"
    cluster["pods"]["other"] = pod
    fly()
    assert list(cluster["pods"]) == ["other"] * stays


def test_a_namespace_that_refuses_host_ports_gets_pods_without(cluster):
    assert set(fly().host_ports.values()) == {"answers"}
    cluster["refused"]["hostPort"] = "Error from server (Forbidden): violates PodSecurity"
    round_ = fly()
    assert (round_.host_ports, round_.faults, len(links(round_))) == ({}, {}, 6)
    assert [note.code for note in round_.notes] == ["canary-host-port-untried"]


def test_a_host_port_that_is_closed_to_other_nodes_is_an_error_only_where_another_nodes_answers(cluster):
    cluster["nodes"] = {name: {"fault": "closed"} for name in "abc"}
    assert findings(fly()) == {name: [("warning", "canary-host-port-silent", "hostPort")] for name in "abc"}
    cluster["nodes"]["c"] = {}
    assert findings(fly()) == {name: [("error", "canary-host-port-silent", "hostPort")] for name in "ab"}


def test_canaries_that_reach_no_host_port_are_no_witnesses_against_one(cluster):
    cluster["nodes"] = {"a": {"fault": "confined"}, "b": {}, "c": {"fault": "confined"}}
    assert findings(fly()) == {"b": [("warning", "canary-host-port-silent", "hostPort")]}


def test_one_refusal_stands_for_all_and_names_the_permissions(cluster):
    cluster["refused"]["create"] = FORBIDDEN.format("create")
    faults = fly().faults
    assert (list(faults), cluster["made"]) == (["a", "b", "c"], [])
    assert faults["a"].code.severity == "unchecked" and "examples/rbac/canary.yaml" in faults["a"].fix


def test_without_the_right_to_patch_no_connection_is_said_to_have_failed(cluster):
    cluster["refused"]["apply"] = FORBIDDEN.format("patch")
    round_ = fly()
    assert (links(round_), list(round_.unreported), cluster["pods"]) == ([], ["a", "b", "c"], {})


def test_pods_that_cannot_be_removed_are_told_of(cluster):
    cluster["refused"]["delete"] = FORBIDDEN.format("deletecollection")
    [note] = fly().notes
    [command] = note.commands
    assert note.code == "canary-left-behind" and command.startswith("kubectl --kubeconfig=stand-in delete pods")
    assert command.endswith(next(iter(cluster["pods"].values()))["metadata"]["labels"]["nodeready.k8s/round"])


def test_a_lost_connection_fails_no_node_and_still_removes_the_pods(cluster):
    cluster["refused"]["apply"] = LOST
    with pytest.raises(KubectlError):
        fly()
    assert (cluster["made"], cluster["pods"]) == (["a", "b", "c"], {})


EVERY_PAIR = [["a", "b"], ["a", "c"], ["b", "c"]]
UPSTREAM = "policy.networking.k8s.io/v1alpha2/clusternetworkpolicies"
CALICO = "projectcalico.org/v3/globalnetworkpolicies"
ANTREA = "crd.antrea.io/v1beta1/clusternetworkpolicies"
CILIUM = "cilium.io/v2/ciliumclusterwidenetworkpolicies"


def policy(**spec):
    return [{"kind": "Policy", "metadata": {"name": "deny"}, "spec": spec}]


def labelled(key, value):
    return {"matchLabels": {key: value}}


@pytest.mark.parametrize(
    ("kind", "spec", "is_suspected"),
    [
        (UPSTREAM, {"subject": {"namespaces": {}}}, True),
        (UPSTREAM, {"subject": {"namespaces": labelled("tenant", "yes")}}, True),
        (UPSTREAM, {"subject": {"namespaces": labelled("kubernetes.io/metadata.name", "web")}}, False),
        (UPSTREAM, {"subject": {"pods": {"podSelector": labelled("app", "web")}}}, False),
        (CALICO, {"selector": "all()"}, True),
        (CALICO, {"selector": "projectcalico.org/namespace == 'default'"}, True),
        (CALICO, {"selector": "app == 'web' && has(tier) || all()"}, True),
        (CALICO, {"selector": "app == 'web' && has(tier)"}, False),
        (ANTREA, {"appliedTo": [{"podSelector": labelled("app", "web")}, {"namespaceSelector": {}}]}, True),
        (ANTREA, {"appliedTo": [{"podSelector": labelled("app", "web")}]}, False),
        (CILIUM, {"endpointSelector": labelled("k8s:io.kubernetes.pod.namespace", "default")}, True),
        (CILIUM, {"endpointSelector": labelled("app", "web")}, False),
        ("example.com/v9/futurenetworkpolicies", {}, True),
        ("projectcalico.org/v3/stagedglobalnetworkpolicies", {}, False),
        ("kyverno.io/v1/clusterpolicies", {}, False),
    ],
)
def test_any_kind_of_policy_that_may_select_canaries_is_suspected_when_nothing_gets_through(
    cluster, kind, spec, is_suspected
):
    cluster |= {"policies": {kind: policy(**spec)}, "parted": EVERY_PAIR[:1]}
    assert fly().policy is None
    cluster["parted"] = EVERY_PAIR
    assert fly().policy == (("the Policy deny may forbid it", False) if is_suspected else None)


@pytest.mark.parametrize(
    ("part", "reason", "is_unread"),
    [
        ("clusternetworkpolicies", "Forbidden", True),
        ("/apis", "Timeout", True),
        ("v1alpha2", "ServiceUnavailable", False),
    ],
)
def test_policies_that_cannot_be_read_are_unknown(cluster, part, reason, is_unread):
    cluster |= {
        "policies": {UPSTREAM: []},
        "parted": EVERY_PAIR,
        "refused": {part: f"Error from server ({reason}): no"},
    }
    suspicion = fly().policy
    assert suspicion.is_unread if is_unread else suspicion is None


OURS = {"podSelector": {"matchLabels": {NAME_LABEL: NAME}}}
OTHERS = {"podSelector": {"matchLabels": {"app": "web"}}}
ELSEWHERE = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "web"}}}


@pytest.mark.parametrize(
    ("specs", "may_stop"),
    [
        ([{}], True),
        ([OTHERS], False),
        ([{"podSelector": {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}}], True),
        ([{"ingress": [{}]}], False),
        ([{"ingress": [{"from": [{"podSelector": {}}]}]}], False),
        ([{"ingress": [{"from": [OTHERS, ELSEWHERE, {"ipBlock": {"cidr": "0.0.0.0/0"}}]}]}], True),
        ([{}, {"ingress": [{"from": [OURS], "ports": [{"port": 8080, "protocol": "TCP"}]}]}], False),
        ([{"ingress": [{"ports": [{"port": 8000, "endPort": 9000}]}]}], False),
        ([{"ingress": [{"ports": [{"port": 80}, {"port": "http"}, {"port": 8080, "protocol": "UDP"}]}]}], True),
        ([{"policyTypes": ["Ingress", "Egress"], "ingress": [{}]}], True),
        ([{"policyTypes": ["Egress"], "egress": [{"to": [{"namespaceSelector": {}}]}]}], False),
    ],
)
def test_which_network_policies_may_stop_canaries(specs, may_stop):
    usual = {"podSelector": {}, "policyTypes": ["Ingress"]}
    listed = [{"metadata": {"name": f"p{number}"}, "spec": usual | spec} for number, spec in enumerate(specs)]
    assert bool(policies.isolating(listed, "default", Template("busybox", 1).labels)) == may_stop


@pytest.mark.parametrize(
    ("variable", "good", "bad"),
    [
        (variables.TIMEOUT, [1, " 90", "3600"], [0, -1, 1.5, True, "2m", 3601, [1]]),
        (variables.NAMESPACE, ["a", "kube-system", 123], ["A", "a/b", "a?x=1", "-a", "a" * 64]),
        (
            variables.IMAGE,
            [variables.IMAGE.default, "[fd00::1]:5000/b:1"],
            ["a b", "https://u:hidden@r/b", "u:hidden@r/b"],
        ),
    ],
)
def test_values(variable, good, bad):
    assert [str(Inputs({variable.name: value})[variable]) for value in good] == [str(each).strip() for each in good]
    for value in bad:
        with pytest.raises(CheckError, match=variable.name) as refused:
            Inputs({variable.name: value})[variable]
        assert "hidden" not in str(refused.value)
