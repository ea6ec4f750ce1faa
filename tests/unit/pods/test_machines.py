"""What a live audit says of a Node's machine, and how its OS changes a fix."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import codes
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.nodes import Machine
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import machines
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.model import NodeResult
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.registry import codes_by_name
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import Kubectl

from ..live.conftest import cluster
from ..live.objects import failure, node, waiting

__all__ = ["cluster"]

BOTTLEROCKET, TALOS, DEBIAN = "Bottlerocket OS 1.50.0 (aws-k8s-1.34)", "Talos (v1.12.0)", "Debian GNU/Linux 13"
OWN_POD = "nodeready-node-0123456789abcdef"


def machine(name, zone, os_image=DEBIAN, **more):
    labels = {"node.kubernetes.io/instance-type": "m6i.large", "topology.kubernetes.io/zone": zone}
    made = node(name, labels | {"karpenter.sh/nodepool": "general"}, **more)
    made["status"]["nodeInfo"]["osImage"] = os_image
    return made


def test_a_problem_names_its_machines_and_the_deeper_look(cluster):
    for name, zone, pod in (("n1", "z1", "web"), ("n2", "z2", "db")):
        cluster.has(machine(name, zone), waiting(pod, name), failure(pod, name))
    audit = cluster.audit()
    known = {"os": DEBIAN, "instance_type": "m6i.large", "zone": "z1", "pool": "general"}
    assert audit.report["nodes"]["n1"]["machine"] == known
    assert f"Machines: {DEBIAN}; m6i.large; zone z1, z2; pool general" in audit.result["summary"]
    assert audit.only("health-plugin-unfound")["commands"][-2:] == [
        "echo 'plugin: nodeready.k8s.nodes' >audit.nodeready.yml",
        "ansible-playbook --limit n1,n2 nodeready.k8s.audit -i audit.nodeready.yml",
    ]


def test_a_silent_kubelet_could_start_no_pod_for_a_deeper_look(cluster):
    assert cluster.has(machine("a", "z1", ready="Unknown")).audit().only("node-object-condition")["commands"] == []


@pytest.mark.parametrize(("pod", "status"), [(OWN_POD, "ready"), ("nodeready-node-exporter", "not-ready")])
def test_our_own_pod_is_no_evidence(cluster, pod, status):
    assert cluster.has(node("a"), waiting(pod, "a"), failure(pod, "a")).audit().statuses == {"a": status}


def advised(finding, os_image):
    return machines.on_machine(NodeResult("not-ready", [finding], stage="running"), Machine(os_image)).findings[0]


@pytest.mark.parametrize(("os_image", "place"), [(BOTTLEROCKET, "settings.kernel.sysctl"), (TALOS, "machine.sysctls")])
def test_a_fix_names_the_setting_of_an_os_without_a_shell(os_image, place):
    finding = codes.SYSCTL_OFF("net.ipv4.ip_forward", "It is 0", "Run `sysctl -w net.ipv4.ip_forward=1`.")
    fixed = advised(finding, os_image)
    assert place in fixed.fix and "net.ipv4.ip_forward=1" in fixed.fix and not fixed.commands
    assert advised(finding, DEBIAN) == finding


def test_a_check_that_the_os_keeps_from_pods_asks_for_no_change_of_the_node():
    finding = codes.UNCHECKED("units", "Access denied", "Find out why `systemctl status --no-pager` fails.")
    fixed = advised(finding, BOTTLEROCKET)
    assert fixed.fix.startswith("Bottlerocket may allow no pod this check") and not fixed.commands
    assert (fixed.severity, advised(finding, DEBIAN)) == ("unchecked", finding)


def test_a_command_for_the_controller_stays():
    finding = codes.PROVIDER_DOWN("cilium", "It crashes", "Run `kubectl logs cilium-x7`.")
    assert advised(finding, TALOS) == finding


def test_each_code_with_a_place_exists():
    assert set(machines._TOPIC_OF) <= codes_by_name().keys()


@pytest.mark.parametrize(
    ("context", "name"),
    [
        ("arn:aws:eks:eu-west-1:111122223333:cluster/prod", "prod (eu-west-1)"),
        ("arn:aws-us-gov:eks:us-gov-west-1:111122223333:cluster/a_b", "a_b (us-gov-west-1)"),
        ("111122223333-admin@prod.eu-west-1.eksctl.io", "ACCOUNT-admin@prod.eu-west-1.eksctl.io"),
        ("prod-2024", "prod-2024"),
    ],
)
def test_a_cluster_is_named_without_its_account(monkeypatch, context, name):
    monkeypatch.setattr(Kubectl, "context_name", lambda _self: context)
    assert Kubectl(None).cluster_name() == name
