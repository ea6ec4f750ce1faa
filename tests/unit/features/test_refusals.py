"""Pods that the API server refuses for the fields of our features, and pods that need no node."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import check_workloads

from ..bottlerocket.test_workloads import host
from .objects import kops_cluster, node, workload

__all__ = ["host"]

UNMASKED = {"securityContext": {"procMount": "Unmasked"}}


def rules(action, **container):
    return {"restartPolicyRules": [{"action": action}], **container}


@pytest.mark.parametrize(
    ("container", "spec", "minor", "is_refused"),
    [
        (rules("Restart"), {}, 35, True),
        (rules("Restart"), {}, 34, False),
        (rules("Restart", restartPolicy="Never"), {}, 35, False),
        (rules("RestartAllContainer", restartPolicy="Never"), {}, 36, True),
        (rules("RestartAllContainers", restartPolicy="Never"), {}, 36, False),
        (rules("${ACTION}", restartPolicy="Never"), {}, 36, False),
        (UNMASKED, {}, 33, True),
        (UNMASKED, {}, 32, False),
        (UNMASKED, {"hostUsers": False}, 33, False),
    ],
)
def test_a_pod_is_refused_only_where_the_field_is_not_dropped(host, container, spec, minor, is_refused):
    pod = workload(containers=[{"name": "app", "image": "app", **container}], **spec)
    found = check_workloads(host([pod, kops_cluster(f"1.{minor}.1")]))
    assert ("workload-refused" in [each.code for each in found]) == is_refused


def test_a_patch_need_not_repeat_the_other_fields(host):
    assert check_workloads(host([workload(containers=[{"name": "app", **UNMASKED, **rules("Restart")}])])) == []


@pytest.mark.parametrize(("phase", "codes"), [("Succeeded", []), ("Failed", []), ("Running", ["workload-no-node"])])
def test_a_pod_that_has_ended_needs_no_node(host, phase, codes):
    pod = workload("Pod", hostUsers=False, nodeName="gone") | {"status": {"phase": phase}}
    assert [each.code for each in check_workloads(host([pod, node("a", [])]))] == codes
