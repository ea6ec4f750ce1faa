"""Declared does not mean working: the second verdict for a pod with hostUsers: false."""

import pytest

from .objects import DEFAULTS_1_36, HOST_NETWORK, USER_NAMESPACE, node, runtime_class, workload
from .sandbox import codes, only

POD = workload(**USER_NAMESPACE)


def answers(checked, host):
    return checked.verdict(host)["scheduled"], checked.verdict(host)["runs"]


def test_the_scheduler_accepts_a_node_whose_handler_has_no_user_namespaces(fleet):
    """orbstack/orbstack#2312"""
    fleet["a"].capable(handlers={"": ["user_namespaces"], "sandboxed": ["recursive_read_only_mounts"]})
    fleet["b"].capable(handlers={})
    checked = fleet.check(POD)
    assert (checked.workloads[0]["requires"], answers(checked, "a"), answers(checked, "b")) == (
        [],
        (True, True),
        (True, False),
    )
    assert [(each.code, each.severity) for each in checked.findings] == [("workload-wont-run", "warning")]
    assert only(fleet.check(workload("DaemonSet", **USER_NAMESPACE)).findings, "workload-wont-run").severity == "error"

    isolated = workload(**USER_NAMESPACE, runtimeClassName="isolated")
    for handler, said in (("sandboxed", "does not report user_namespaces"), ("kata", "has no handler kata")):
        checked = fleet.check(isolated, runtime_class("isolated", handler))
        assert checked.kinds == {"a": "wont-run", "b": "wont-run"}
        assert said in checked.verdict("a")["reason"]
        assert only(checked.findings, "workload-wont-run").severity == "error"
    assert answers(fleet.check(isolated), "a") == (True, None)


@pytest.mark.parametrize("spec", [USER_NAMESPACE, HOST_NETWORK])
@pytest.mark.parametrize(("live", "configured", "kind"), [(0, 16384, "wont-run"), (16384, 0, "fits")])
def test_the_live_sysctl_decides_and_is_named(fleet, spec, live, configured, kind):
    """bottlerocket-os/bottlerocket#3328"""
    fleet["a"].capable().kernel("6.12.0", live).put("/etc/sysctl.conf", f"user.max_user_namespaces={configured}\n")
    verdict = fleet.check(workload(**spec)).verdict("a")
    assert (verdict["verdict"], "user.max_user_namespaces is 0" in verdict["reason"]) == (kind, live == 0)


@pytest.mark.parametrize(
    ("kernel", "runs"),
    [
        ("6.3.0", True),
        ("6.10.2-arch1", True),
        ("6.1.0-18-amd64", False),
        ("5.14.0-570.el9.x86_64", None),
        ("4.18.0-553.el8", False),
    ],
)
def test_the_kernel_needs_idmapped_mounts(fleet, kernel, runs):
    fleet["a"].capable().kernel(kernel)
    assert answers(fleet.check(POD), "a") == (True, runs)


@pytest.mark.parametrize(("file_system", "runs"), [("xfs", True), ("nfs4", False), ("zfs", None)])
def test_so_does_the_pod_directory(fleet, file_system, runs):
    mounts = f"a / ext4 rw 0 0\nb /var/lib/kubelet {file_system} rw 0 0\nc /var/lib/kube nfs rw 0 0\n"
    fleet["a"].capable().put("/proc/mounts", mounts)
    assert answers(fleet.check(POD), "a") == (True, runs)


CLAIMED = {"persistentVolumeClaim": {"claimName": "data"}}


def claim(namespace="default", **spec):
    return {"kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": namespace}, "spec": spec}


def storage_class(provisioner):
    return {"kind": "StorageClass", "metadata": {"name": "fast"}, "provisioner": provisioner}


@pytest.mark.parametrize(
    ("volume", "others", "runs"),
    [
        ({"nfs": {"server": "files"}}, [], False),
        ({"csi": {"driver": "nfs.csi.k8s.io"}}, [], False),
        (CLAIMED, [], None),
        (
            CLAIMED,
            [claim(volumeName="pv"), {"kind": "PersistentVolume", "metadata": {"name": "pv"}, "spec": {"nfs": {}}}],
            False,
        ),
        (CLAIMED, [claim(storageClassName="fast"), storage_class("efs.csi.aws.com")], False),
        (CLAIMED, [claim(storageClassName="fast"), storage_class("ebs.csi.aws.com")], True),
        (CLAIMED, [claim("other", storageClassName="fast"), storage_class("ebs.csi.aws.com")], None),
        (
            {"ephemeral": {"volumeClaimTemplate": claim(storageClassName="fast")}},
            [storage_class("nfs.csi.k8s.io")],
            False,
        ),
        ({"hostPath": {"path": "/srv"}}, [], None),
        ({"emptyDir": None}, [], True),
        ({"secret": {"secretName": "key"}}, [], True),
    ],
)
def test_and_every_volume(fleet, volume, others, runs):
    """nebius/soperator#1510"""
    fleet["a"].capable()
    checked = fleet.check(workload(**USER_NAMESPACE, volumes=[{"name": "data", **volume}]), *others, left_out=["b"])
    expected = {True: [], False: [("workload-wont-run", "error")], None: [("workload-unchecked", "unchecked")]}
    assert (answers(checked, "a"), [(each.code, each.severity) for each in checked.findings]) == (
        (True, runs),
        expected[runs],
    )


def test_a_statefulsets_own_claims_count(fleet):
    fleet["a"].capable()
    stateful = workload("StatefulSet", **USER_NAMESPACE)
    stateful["spec"]["volumeClaimTemplates"] = [claim(storageClassName="fast")]
    assert "the volume data is NFS" in fleet.check(stateful, storage_class("nfs.csi.k8s.io")).verdict("a")["reason"]


def test_a_bottlerocket_node_is_judged_by_its_node_object_and_variables(fleet):
    box = fleet["a"].set(nodeready_os="bottlerocket")
    exported = node("a", DEFAULTS_1_36)
    exported["status"]["nodeInfo"]["kernelVersion"] = "6.12.40"
    exported["status"]["runtimeHandlers"] = [{"name": "", "features": {"userNamespaces": True}}]
    [finding] = fleet.check(POD, exported).findings
    assert (finding.severity, "Bottlerocket ships 0" in finding.fix) == ("unchecked", True)
    box.set(node_features_max_user_namespaces=0)
    assert codes(fleet.check(POD, exported).findings) == ["workload-wont-run"]
    box.set(node_features_max_user_namespaces="16384")
    assert fleet.check(POD, exported).findings == []
