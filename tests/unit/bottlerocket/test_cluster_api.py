import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket import codes
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.filters import capi_settings
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.settings.model import rule_at
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core import parsing
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs

from .helpers import b64, brief, pem, refused, rendered, warnings

PASSWORD = 'a"b\\c {{ x }}'
SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "registry-credentials"},
    "data": {"username": b64("robot"), "password": b64("old")},
    "stringData": {"password": PASSWORD},
}
WRAPPERS = {
    "KubeadmConfig": lambda spec: spec,
    "KubeadmConfigTemplate": lambda spec: {"template": {"spec": spec}},
    "KubeadmControlPlane": lambda spec: {"kubeadmConfigSpec": spec},
    "KubeadmControlPlaneTemplate": lambda spec: {"template": {"spec": {"kubeadmConfigSpec": spec}}},
}


def capi(kind="KubeadmConfig", version="v1beta1", **spec):
    group = "controlplane" if "ControlPlane" in kind else "bootstrap"
    return {
        "apiVersion": f"{group}.cluster.x-k8s.io/{version}",
        "kind": kind,
        "metadata": {"name": "demo"},
        "spec": WRAPPERS[kind]({"format": "bottlerocket", **spec}),
    }


def worker(**join):
    return capi(joinConfiguration=join)


def image(name):
    return {"imageRepository": f"r.io/{name}", "imageTag": "v1"}


def from_capi(value, **options):
    return capi_settings(value, Inputs({}, options))[0]


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
@pytest.mark.parametrize("kind", WRAPPERS)
def test_everything_together(kind, version):
    arguments = {"node-labels": "example.com/tier=web,bare", "provider-id": "snow://{{ id }}", "v": "2"}
    if version == "v1beta2":
        arguments = [{"name": name, "value": value} for name, value in arguments.items()]
    taints = [{"key": "a.io/gpu", "effect": "NoSchedule"}, {"key": "a.io/gpu", "value": "x", "effect": "NoExecute"}]
    config = {
        "bottlerocketAdmin": image("admin"),
        "bottlerocketBootstrap": image("bootstrap"),
        "bottlerocketControl": image("control"),
        "bottlerocketCustomHostContainers": [{"name": "agent", "userData": b64("a"), **image("agent")}],
        "bottlerocketCustomBootstrapContainers": [{"name": "disk", "mode": "once", "essential": True, **image("disk")}],
        "pause": image("pause"),
        "proxy": {"httpsProxy": "proxy.example:3128", "noProxy": ["localhost", ".svc"]},
        "registryMirror": {"endpoint": "mirror.example:443/v2/eks", "caCert": pem()},
        "certBundles": [{"name": "corp", "data": pem()}],
        "bottlerocket": {
            "kubernetes": {"maxPods": 50, "clusterDNSIPs": ["10.0.0.10"], "clusterDomain": "corp.local"},
            "kernel": {"sysctlSettings": {"vm.swappiness": "1"}},
            "boot": {"bootKernelParameters": {"console": ["tty0"], "quiet": None}},
        },
        "nodeRegistration": {"kubeletExtraArgs": arguments, "taints": taints},
    }
    sections = dict.fromkeys(["clusterConfiguration", "initConfiguration", "joinConfiguration"], config)
    users = [{"sshAuthorizedKeys": ['key "1"']}, {"sshAuthorizedKeys": ["key 2"]}]
    document = capi(kind, version, users=users, ntp={"enabled": True, "servers": ["time.example"]}, **sections)
    login = {"username": "robot", "password": PASSWORD}
    assert rendered(from_capi([document, SECRET])) == {
        "host-containers": {
            "admin": {
                "enabled": True,
                "superpowered": True,
                "source": "r.io/admin:v1",
                "user-data": b64('{"ssh": {"authorized-keys": ["key \\"1\\"", "key 2"]}}'),
            },
            "kubeadm-bootstrap": {"enabled": True, "superpowered": True, "source": "r.io/bootstrap:v1"},
            "control": {"enabled": True, "superpowered": False, "source": "r.io/control:v1"},
            "agent": {"enabled": True, "superpowered": False, "source": "r.io/agent:v1", "user-data": b64("a")},
        },
        "bootstrap-containers": {"disk": {"mode": "once", "essential": True, "source": "r.io/disk:v1"}},
        "kubernetes": {
            "standalone-mode": True,
            "authentication-mode": "tls",
            "server-tls-bootstrap": False,
            "cluster-domain": "corp.local",
            "cluster-dns-ip": ["10.0.0.10"],
            "max-pods": 50,
            "pod-infra-container-image": "r.io/pause:v1",
            "provider-id": "snow://{{ id }}",
            "node-labels": {"example.com/tier": "web", "bare": ""},
            "node-taints": {"a.io/gpu": [":NoSchedule", "x:NoExecute"]},
        },
        "network": {"https-proxy": "proxy.example:3128", "no-proxy": ["localhost", ".svc"]},
        "container-registry": {
            "mirrors": [{"registry": "public.ecr.aws", "endpoint": ["mirror.example:443/v2/eks"]}],
            "credentials": [{"registry": "public.ecr.aws", **login}, {"registry": "mirror.example:443", **login}],
        },
        "pki": {name: {"data": b64(pem()), "trusted": True} for name in ("registry-mirror-ca", "corp")},
        "ntp": {"time-servers": ["time.example"]},
        "kernel": {"sysctl": {"vm.swappiness": "1"}},
        "boot": {"kernel-parameters": {"console": ["tty0"], "quiet": []}, "reboot-to-reconcile": True},
    }


@pytest.mark.parametrize(
    ("kind", "phase", "most", "labels", "mirror"),
    [
        ("KubeadmControlPlane", None, "cluster", "init", "cluster"),
        ("KubeadmControlPlaneTemplate", "join_control_plane", "join", "join", "cluster"),
        ("KubeadmConfigTemplate", None, "join", "join", "join"),
        ("KubeadmConfig", "init", "cluster", "init", "cluster"),
    ],
)
def test_each_phase_reads_its_sections(kind, phase, most, labels, mirror):
    sections = {
        f"{name}Configuration": {
            "bottlerocketCustomBootstrapContainers": [{"name": name, "mode": "off"}],
            "registryMirror": {"endpoint": name},
            "nodeRegistration": {
                "kubeletExtraArgs": {"node-labels": f"from={name}"},
                "taints": [{"key": name, "effect": "NoSchedule"}],
            },
        }
        for name in ("cluster", "init", "join")
    }
    settings = from_capi(capi(kind, **sections), phase=phase)["settings"]
    assert list(settings["bootstrap-containers"]) == [most]
    assert settings["kubernetes"]["node-labels"] == {"from": labels}
    assert list(settings["kubernetes"]["node-taints"]) == ["join"]
    assert settings["container-registry"]["mirrors"][0]["endpoint"] == [mirror]


def test_each_kubelet_field_maps_to_a_setting_of_its_own():
    keys = [field["key"] for field in parsing.load(codes.__file__, "cluster_api.yml")["kubelet"].values()]
    assert len(set(keys)) == len(keys)
    assert set(keys) <= set(rule_at("kubernetes").fields)


@pytest.mark.parametrize(
    ("field", "given", "key", "wanted"),
    [
        ("shutdownGracePeriod", "15s", "shutdown-grace-period", "15s"),
        ("shutdownGracePeriodCriticalPods", "1m0s", "shutdown-grace-period-for-critical-pods", "1m0s"),
        ("cpuManagerReconcilePeriod", "10s", "cpu-manager-reconcile-period", "10s"),
        ("eventRecordQPS", 0, "event-qps", 0),
        ("cpuCFSQuota", False, "cpu-cfs-quota-enforced", False),
        ("providerID", "vsphere://1", "provider-id", "vsphere://1"),
        (
            "cpuManagerPolicyOptions",
            {"full-pcpus-only": "false", "strict-cpu-reservation": "true"},
            "cpu-manager-policy-options",
            ["strict-cpu-reservation"],
        ),
    ],
)
def test_kubelet_fields_that_the_upstream_template_gets_wrong(field, given, key, wanted):
    needed = {"cpuManagerPolicy": "static", "shutdownGracePeriod": "2m"}
    document = worker(bottlerocket={"kubernetes": needed | {field: given}})
    assert rendered(document)["kubernetes"][key] == wanted
    lost = {found.subject.rpartition(".")[2] for found in warnings(document) if "tool-conflict" in found.code}
    assert lost == {"shutdownGracePeriod", field} - {"cpuCFSQuota"}


@pytest.mark.parametrize(
    ("join", "said"),
    [
        ({"bottlerocketCustomHostContainers": [{"name": "admin", **image("a")}]}, "is named admin"),
        ({"bottlerocketCustomHostContainers": [{"name": "a.b", **image("a")}]}, 'host-containers."a.b" has a name'),
        ({"bottlerocketCustomHostContainers": [{"name": "a", "userData": "a b", **image("a")}]}, "base64"),
        ({"bottlerocketCustomBootstrapContainer": []}, 'Did you mean "bottlerocketCustomBootstrapContainers"'),
        ({"bottlerocket": {"kubernetes": {"maxPod": 1}}}, 'Did you mean "maxPods"'),
        ({"bottlerocket": {"kernal": {}}}, 'Did you mean "kernel"'),
        ({"nodeRegistration": {"kubeletExtraArgs": {"node-labels": "a=b=c"}}}, "node-labels.a must be"),
        ({"nodeRegistration": {"taints": [{"key": "a"}]}}, "node-taints.a[0] must be"),
        ({"certBundles": [{"name": "a", "data": pem()}] * 2}, "certBundles[1] is named a"),
        ({"proxy": "proxy.example"}, "spec.joinConfiguration.proxy must be a mapping"),
    ],
)
def test_faults_are_named(join, said):
    (finding,) = refused(worker(**join))
    assert said in str(finding)


def test_empty_and_half_set_fields_write_nothing():
    half = worker(
        pause={},
        bottlerocketControl={"imageTag": "v1"},
        proxy={"noProxy": ["a"]},
        registryMirror={"caCert": pem()},
        bottlerocketCustomBootstrapContainers=[],
    )
    half["spec"]["ntp"] = {"servers": ["time.example"]}
    assert rendered([half, SECRET]) == rendered(worker())
    assert {found for found in brief(warnings(half)) if found[0] != "will-not-join"} == {
        ("image-incomplete", "warning", "spec.joinConfiguration.bottlerocketControl"),
        ("no-effect", "warning", "spec.joinConfiguration.registryMirror.caCert"),
    }


def test_containers_in_the_section_that_is_not_read():
    document = capi(clusterConfiguration={"bottlerocketCustomBootstrapContainers": [{"name": "a", "mode": "off"}]})
    assert "is not read in the join phase" in warnings(document)[0].message


def test_the_secret_of_the_same_namespace_logs_in_to_the_mirror_that_is_written_first():
    mirrors = [{"registry": "z.io", "endpoints": ["https://m:5/a", "n"]}, {"registry": "a.io", "endpoints": ["a"]}]
    stranger = SECRET | {"metadata": {"name": "registry-credentials", "namespace": "other"}, "stringData": {}}
    assert rendered([worker(registryMirror={"mirrors": mirrors}), SECRET, stranger])["container-registry"] == {
        "mirrors": [{"registry": "z.io", "endpoint": ["https://m:5/a", "n"]}, {"registry": "a.io", "endpoint": ["a"]}],
        "credentials": [{"registry": "m:5", "username": "robot", "password": PASSWORD}],
    }


def test_a_secret_that_is_not_base64():
    (finding,) = refused([worker(registryMirror={"endpoint": "m"}), SECRET | {"data": {"username": "hunter2!"}}])
    assert finding.subject == "data.username"
    assert "hunter2" not in repr(finding)


def test_other_input():
    (warning,) = capi_settings(capi(format="cloud-config"), Inputs({}))[1]
    assert warning.subject == "spec.format"
    with pytest.raises(CheckError, match="no Cluster API object"):
        from_capi(SECRET)


def test_a_field_of_the_wrong_shape_hides_no_other_fault():
    document = worker(
        pause={"imageRepository": "r.io/pause", "imageTag": 3.10},
        proxy={"httpsProxy": "proxy:3128", "noProxy": "localhost"},
        bottlerocket={"kubernetes": {"maxPods": "many"}},
    )
    assert {finding.subject for finding in refused(document)} == {
        "spec.joinConfiguration.pause.imageTag",
        "spec.joinConfiguration.proxy.noProxy",
        "settings.kubernetes.max-pods",
    }


def test_the_filters_text_also_says_that_the_node_will_not_join():
    document = worker(bottlerocketBootstrap=image("bootstrap"))
    key = "settings.host-containers.kubeadm-bootstrap.user-data"
    for value in (document, from_capi(document)):
        assert brief(warnings(value)) == {("will-not-join", "warning", key)}
    assert warnings([document, {"host-containers": {"kubeadm-bootstrap": {"user-data": b64("a: b")}}}]) == []
