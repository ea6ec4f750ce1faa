"""What a round means for the whole run, without Ansible in between."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary import steps
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome, ResultStore

from ..live.objects import workload
from .test_round import EVERY_PAIR, UPSTREAM, policy
from .test_round import cluster as cluster

LEAVING = {"taints": ["karpenter.sh/disrupted"]}


def host(directory, name="localhost", playbook="canary", hosts=(), **more):
    inputs = Inputs({"nodeready_kubeconfig": "default", "canary_timeout": 1, "groups": {"all": list(hosts)}})
    made = Host(name, inputs, RunStore(directory), (directory,), None, playbook=playbook, **more)
    steps.enrol(made)
    return made


def examined(directory, **more):
    return steps.examine(host(directory, **more)).others.outcomes


def told(outcomes):
    """Each finding, with ! for one that makes the run incomplete."""
    return {
        name: [f"{each.severity} {each.code}{'!' * each.is_incomplete}" for each in outcome.findings]
        for name, outcome in outcomes.items()
        if outcome.findings
    }


def test_nodes_that_ran_no_pod_make_the_run_incomplete(cluster, tmp_path):
    cluster["nodes"] |= {"b": {"fault": "image"}, "c": {"fault": "image"}}
    missed = ["unchecked canary-image!"]
    assert told(examined(tmp_path)) == {"a": ["unchecked canary-traffic-untested!"], "b": missed, "c": missed}


def test_one_linux_node_is_a_whole_run_whatever_its_taints(cluster, tmp_path):
    others = {"w": {"kubernetes.io/os": "windows"}, "f": {"eks.amazonaws.com/compute-type": "fargate"}}
    cluster["nodes"] = {name: {"labels": labels} for name, labels in others.items()}
    cluster["nodes"]["a"] = {"taints": ["node.kubernetes.io/unschedulable", "gpu"]}
    assert (told(examined(tmp_path)), cluster["made"]) == ({"a": ["unchecked canary-traffic-untested"]}, ["a"])


@pytest.mark.parametrize("fault", ["image", "sandbox", "cut-off"])
@pytest.mark.parametrize("how", [LEAVING, {"then": LEAVING}, {"then": {"gone": True}}])
def test_a_node_that_leaves_before_or_during_the_round_fails_nothing(cluster, tmp_path, how, fault):
    cluster["nodes"]["b"] = {"fault": fault, **how}
    outcomes = examined(tmp_path)
    [finding] = outcomes["b"].findings
    assert (list(told(outcomes)), finding.severity, finding.is_incomplete) == (["b"], "info", False)
    assert outcomes["b"].inconclusive and ("b" in cluster["made"]) == ("then" in how)


def test_only_selected_nodes_are_judged_and_two_others_are_their_peers(cluster, tmp_path):
    cluster["nodes"] |= {"a": LEAVING, "d": {}, "e": {"fault": "sandbox"}}
    outcome = steps.examine(host(tmp_path, selected_nodes=lambda names: ["c"]))
    assert (list(outcome.others.outcomes), outcome.others.left_out, cluster["made"]) == (["c"], [*"abde"], [*"cbd"])
    assert [code.name for code in outcome.others.outcomes["c"].skipped_codes] == ["traffic-udp", "canary-pair-parted"]
    with pytest.raises(CheckError, match="select no Linux Node"):
        examined(tmp_path / "again", selected_nodes=lambda names: [])


@pytest.mark.parametrize(
    ("more", "finding"),
    [
        ({"policies": {UPSTREAM: policy()}}, "unchecked canary-network-policy"),
        (
            {"refused": {"clusternetworkpolicies": "Error from server (Forbidden): no"}},
            "unchecked canary-network-policy!",
        ),
        ({}, "error canary-cut-off"),
    ],
)
def test_when_nothing_gets_through(cluster, tmp_path, more, finding):
    cluster |= {"parted": EVERY_PAIR, "policies": {UPSTREAM: []}} | more
    assert told(examined(tmp_path)) == {name: [finding] for name in "abc"}


def test_what_a_failed_start_kept_from_being_tried_is_not_resolved(cluster, tmp_path):
    first = examined(tmp_path / "first").values()
    assert [[code.name for code in each.skipped_codes] for each in first] == [["traffic-udp"]] * 3
    cluster["nodes"]["b"] = {"fault": "sandbox"}
    skipped_codes = {name: {code.name for code in each.skipped_codes} for name, each in examined(tmp_path).items()}
    assert skipped_codes["a"] == {"canary-pair-parted", "traffic-udp"} and "canary-cut-off" in skipped_codes["b"]


@pytest.mark.parametrize(("pool", "severity"), [("cloud", "error"), ("rack", "unchecked")])
def test_a_host_port_is_compared_only_with_those_of_the_same_provider(cluster, tmp_path, pool, severity):
    cluster["nodes"] = {name: {"labels": {"pool": "cloud"}} for name in "ab"}
    cluster["nodes"]["c"] = {"labels": {"pool": pool}, "fault": "port"}
    agents = {"aws-node": "cloud", "cilium": "rack"}
    cluster["lists"]["daemonsets"] = [
        workload("DaemonSet", name, nodeSelector={"pool": agents[name]}) for name in agents
    ]
    assert told(examined(tmp_path)) == {"c": [f"{severity} canary-host-port-silent"]}


@pytest.mark.parametrize(
    ("node", "is_running", "is_stopped"),
    [
        ({}, True, False),
        ({"fault": "image"}, True, True),
        (LEAVING, True, False),
        (None, True, True),
        (None, False, False),
    ],
)
def test_a_guard_that_could_not_see_a_running_node_stops_the_rollout(cluster, tmp_path, node, is_running, is_stopped):
    cluster["nodes"] |= {} if node is None else {"new": node}
    guarded = host(tmp_path, "new", "site", ["new", *"abc"])
    steps.before(guarded)
    guarded.log.add("cni_plugins", Outcome(changes=["installed"]))
    guarded.log.stage = "running" if is_running else "prepared"
    ResultStore(guarded.store).write("new", guarded.log)
    outcome = steps.after(guarded)
    assert outcome.rollout.halts == any(each.is_incomplete for each in outcome.findings) == is_stopped
