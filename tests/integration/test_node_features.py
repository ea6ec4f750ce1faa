"""The module, the role and the filters, through Ansible."""

import json

import pytest
import yaml

from ..support import ansible
from ..unit.features.objects import DEFAULTS_1_36, FEATURE, HOST_NETWORK, node, workload
from ..unit.features.sandbox import Fleet

TEMPLATE = "{{ 6 * 7 }}"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("features")
    documents = [workload(name=TEMPLATE, **HOST_NETWORK), workload("DaemonSet", "agent", **HOST_NETWORK)]
    (directory / "workloads.yaml").write_text(yaml.safe_dump_all(documents))
    with Fleet(directory) as fleet:
        fleet["fits"].capable().config({FEATURE: True}, staticPodURLHeader={"Authorization": ["hunter2"]})
        fleet["old-runtime"].capable(features=())
        fleet["locked"].capable(gates={"UserNamespacesSupport": False})
        hosts = {name: {} for name in fleet.nodes}
        hosts["bottlerocket"] = {
            "nodeready_os": "bottlerocket",
            "ansible_python_interpreter": "/bin/false",
            "nodeready_manifests": ["workloads.yaml", node("bottlerocket", DEFAULTS_1_36)],
        }
        shared = {"nodeready_manifests": "workloads.yaml", "node_features_control_plane_gates": f"{FEATURE}=true"}
        ansible.sandboxes(directory, hosts, **shared)
        yield directory


def findings(report):
    return {(each["code"], each["severity"], each["subject"]) for each in report["findings"]}


def test_audit_says_which_nodes_can_run_each_workload(directory):
    run = ansible.playbook(directory, "audit", "--tags", "node_features", "--check", "-vvv")
    report = run.report
    assert run.code == 2
    assert findings(report) == {
        ("daemonset-skips-nodes", "error", "DaemonSet/default/agent"),
        ("manifests-no-provider", "unchecked", "nodeready_manifests"),
    }
    assert {host: run.codes(host) for host in report["nodes"] if run.codes(host)} == {"locked": {"kubelet-gate-fatal"}}
    assert [row["name"] for row in report["workloads"]] == [TEMPLATE, "agent"]
    kinds = {host: each["verdict"] for each in report["workloads"][0]["verdicts"] for host in each["hosts"]}
    assert kinds == {"fits": "fits", "old-runtime": "missing", "locked": "missing", "bottlerocket": "missing"}
    assert report["nodes"]["fits"]["node_features"]["declared"] == [*DEFAULTS_1_36, FEATURE]
    assert "hunter2" not in run.output + json.dumps(report)
    assert (directory / "fits/usr/bin/kubelet.runs").read_text() == "\n"


def test_under_limit_no_node_is_unchecked(directory):
    report = ansible.playbook(directory, "audit", "--tags", "node_features", "--limit", "old-runtime").report
    assert ("workload-no-node", "unchecked", f"Deployment/default/{TEMPLATE}") in findings(report)


def test_the_module_only_tells_and_the_role_fails(directory):
    steps = [
        {"nodeready.k8s.node_features_info": {"target_version": "1.37"}, "register": "told"},
        {"nodeready.k8s.node_features_info": {"target_version": 1.3}, "register": "number", "ignore_errors": True},
        {"ansible.builtin.assert": {"that": ["not told.ready", "told is not changed", "'Quote' in number.msg"]}},
        {"ansible.builtin.import_role": {"name": "nodeready.k8s.node_features"}},
    ]
    run = ansible.tasks(directory, steps, "--limit", "locked")
    assert (run.code, "All assertions passed" in run.output) == (2, True)
    assert "UserNamespacesSupport is false in /var/lib/kubelet/config.yaml, but is locked on" in run.output


def test_the_filters_read_manifests_and_fail_with_a_cause(directory):
    checks = [
        f"workloads | map('nodeready.k8s.required_features') == [['{FEATURE}']] * 2",
        "workloads | nodeready.k8s.feature_fit(nodes) | map(attribute='fits') == [['a']] * 2",
        "'ExtendWebSocketsToKubelet' in '1.40' | nodeready.k8s.declared_features",
        "undefined_pod | nodeready.k8s.required_features | default('unset') == 'unset'",
    ]
    fatal = "{{ '1.36' | nodeready.k8s.declared_features(feature_gates={'NodeDeclaredFeatures': false}) }}"
    steps = [{"ansible.builtin.assert": {"that": checks}}, {"ansible.builtin.debug": {"msg": fatal}}]
    variables = {
        "workloads": "{{ query('nodeready.k8s.manifests', 'workloads.yaml') }}",
        "nodes": {"a": [FEATURE], "b": []},
    }
    run = ansible.tasks(directory, steps, inventory=None, vars=variables)
    assert (run.code, "All assertions passed" in run.output) == (2, True), run.output
    assert "Kubernetes 1.40 is newer than we know" in run.output
    assert "Kubelet 1.36 would not start" in run.output
