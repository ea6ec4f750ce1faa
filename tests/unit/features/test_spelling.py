"""A pod's field that is misspelt, and real fields that only look so."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features import filters
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import check_workloads
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.documents import merge

from ..bottlerocket.test_workloads import host
from .objects import workload

__all__ = ["host"]

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CONTAINER = """
    args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe resizePolicy
    resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce targetContainerName
    terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir"""
# The fields in the OpenAPI schemas of Kubernetes 1.25 to 1.37, at each level where our rules leave some unread.
REAL_FIELDS = {
    "": """
        activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks
        ephemeralContainers evictionResponders hostAliases hostIPC hostNetwork hostPID hostUsers hostname
        hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority
        priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName
        schedulingGates schedulingGroup securityContext serviceAccount serviceAccountName setHostnameAsFQDN
        shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes
        workloadRef""",
    "affinity": "nodeAffinity podAffinity podAntiAffinity",
    "affinity.nodeAffinity": f"preferredDuringSchedulingIgnoredDuringExecution {REQUIRED}",
    "containers[]": CONTAINER,
    "containers[].resources": "claims limits requests",
    "containers[].restartPolicyRules[]": "action exitCodes",
    "containers[].volumeMounts[]": """
        bindMountOptions mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr""",
    "tolerations[]": "effect key operator tolerationSeconds value",
    "volumes[]": """
        awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi downwardAPI emptyDir ephemeral fc
        flexVolume flocker gcePersistentDisk gitRepo glusterfs hostPath image iscsi name nfs persistentVolumeClaim
        photonPersistentDisk portworxVolume projected quobyte rbd scaleIO secret storageos vsphereVolume""",
    "volumes[].csi": "driver fsType nodePublishSecretRef readOnly volumeAttributes",
    "volumes[].emptyDir": "medium mode sizeLimit",
    "volumes[].persistentVolumeClaim": "claimName readOnly",
}


def pod_with(path, fields):
    for key in filter(None, reversed(path.split("."))):
        fields = {key.removesuffix("[]"): [fields] if key.endswith("[]") else fields}
    return merge([workload("Pod"), {"spec": fields}])


@pytest.mark.parametrize(
    ("path", "written", "meant", "severity"),
    [
        ("", "hostUser", "hostUsers", "warning"),
        ("", "hostusers", "hostUsers", "error"),
        ("", "host_network", "hostNetwork", "error"),
        ("", "hostPid", "hostPID", "error"),
        ("", "nodeSelecter", "nodeSelector", "warning"),
        ("initContainers[]", "restartPolicyRule", "restartPolicyRules", "warning"),
        ("containers[].volumeMounts[]", "bindMountOption", "bindMountOptions", "warning"),
        (f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms[]", "matchExpression", "matchExpressions", "warning"),
        ("tolerations[]", "vaule", "value", "warning"),
    ],
)
def test_a_slip_is_reported_and_fails_a_run_only_if_it_cannot_be_a_newer_field(host, path, written, meant, severity):
    (found,) = check_workloads(host([pod_with(path, {written: False})]))
    assert (found.code, found.severity, found.fix) == ("workload-field-misspelt", severity, f"Did you mean {meant}?")
    assert f"{path.replace('[]', '[0]')}.{written} of Pod" in found.message


def test_the_workload_is_still_judged_by_its_other_fields(host):
    found = check_workloads(host([workload(hostUsers=False, hostPID=True, hostNetwrok=True)]))
    assert {"workload-field-misspelt", "workload-refused"} <= {each.code for each in found}


@pytest.mark.parametrize("path", REAL_FIELDS)
def test_no_real_field_is_reported(host, path):
    pod = pod_with(path, dict.fromkeys(REAL_FIELDS[path].split()))
    assert check_workloads(host([pod])) == []
    filters.required(pod, None, None, pytest.fail)
    filters.required(pod, None, pod, pytest.fail)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("", {"hostCgroups": True, 7: 7}),
        ("nodeSelector", {"nodeNam": "a"}),
        ("affinity", {"podAfinity": {}}),
        ("", {"tolerations": "all", "affinity": [7]}),
    ],
)
def test_other_keys_and_shapes_are_left_alone(host, path, fields):
    assert check_workloads(host([pod_with(path, fields)])) == []


def test_the_filters_warn():
    warnings = []
    filters.required(workload(hostUser=False), None, None, warnings.append)
    filters.fit(workload(toleration=[]), [], None, warnings.append)
    filters.required(workload(resources={"limit": {}}), None, workload(), warnings.append)
    assert [each.split()[-1] for each in warnings] == ["hostUsers?", "tolerations?", "limits?"]


@pytest.mark.parametrize(
    ("path", "field", "home"),
    [
        ("securityContext", "hostUsers", "the pod's spec"),
        ("containers[]", "hostUsers", "the pod's spec"),
        ("initContainers[].securityContext", "hostUsers", "the pod's spec"),
        ("", "restartPolicyRules", "a container"),
    ],
)
def test_a_field_in_the_wrong_place_is_an_error(host, path, field, home):
    (found,) = check_workloads(host([pod_with(path, {field: False})]))
    assert (found.code, found.severity, found.fix) == ("workload-field-misspelt", "error", f"Move it into {home}.")


@pytest.mark.parametrize(("api", "count"), [("apps/v1", 1), ("example.com/v1", 0)])
def test_only_a_custom_resource_may_have_such_a_field_above_its_template(host, api, count):
    document = merge([workload(), {"apiVersion": api, "spec": {"hostUsers": False}}])
    assert len(check_workloads(host([document]))) == count
