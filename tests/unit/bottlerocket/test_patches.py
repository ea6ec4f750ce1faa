"""The patch is applied by the real kubectl, and the patched object must render to the same bytes."""

import json
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket import merge_patch
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.filters import toml_text
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.render import errors
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.settings.values import differing
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.sources.selection import find_candidates
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.yaml_reader import parse_yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.documents import SOURCE_KEY, merge
from hypothesis import given, settings
from hypothesis import strategies as st

from ...support import tools
from ...support.documents import read_sources
from .helpers import IMAGE, SCRIPT, b64, brief, findings, pem, runner
from .test_cluster_api import WRAPPERS, capi, image, worker
from .test_sources import eks_anywhere, eksctl, manifest, node_class

OURS = [{"name": "ours", "mode": "off", "essential": True, "source": IMAGE, "script": SCRIPT}]
THEIRS = {"name": "theirs", "mode": "once", "essential": False, **image("theirs")}
FIELD = "bottlerocketCustomBootstrapContainers"
CARRIED_BY_CLUSTER_API = [
    {"bootstrap-containers": {"pinned": {"mode": "always", "source": f"r.io:5000/a@sha256:{'0' * 64}"}}},
    {"bootstrap-containers": {"default": {"mode": "once", "user-data": b64(SCRIPT)}}},
    {"host-containers": {"agent": {"enabled": True, "source": IMAGE}, "admin": {"source": IMAGE}}},
    {"kernel": {"sysctl": {"vm.swappiness": 10, "a.b": "1e3", "a.c": "y", "a.d": "0o17"}}},
    {"boot": {"kernel-parameters": {"console": ["tty0"], "quiet": []}}},
    {"kubernetes": {"max-pods": 58, "cluster-dns-ip": "10.0.0.10", "image-gc-high-threshold-percent": "90"}},
    {"kubernetes": {"cpu-manager-policy": "static", "cpu-manager-policy-options": ["full-pcpus-only"]}},
    {"kubernetes": {"kube-reserved": {"cpu": 1}, "eviction-hard": {"memory.available": "5%"}}},
    {"kubernetes": {"node-labels": {"example.com/tier": "web", "on": True}, "provider-id": "vsphere://1"}},
    {"kubernetes": {"node-taints": {"gpu": "true:NoSchedule"}}},
    {"network": {"https-proxy": "proxy.example:3128", "no-proxy": ["localhost"]}},
    {"container-registry": {"mirrors": {"z.io": ["https://z"], "a.io": ["https://a"]}}},
    {"ntp": {"time-servers": ["time.example"]}},
    {"pki": {"corp": {"data": pem(), "trusted": True}}},
]
OTHERS = [
    {"motd": 'a "b" \\ {{ c }}\n\u2028é '},
    {"kubernetes": {"reserved-cpus": "0-1", "event-qps": 0, "shutdown-grace-period": "30s"}},
    {"kubernetes": {"api-server": "https://a.example", "node-taints": {"a": [":NoSchedule", ":NoExecute"]}}},
    {"host-containers": {"admin": {"enabled": False}}},
    {"bootstrap-containers": {"own": {"mode": "once", "source": IMAGE, "command": ["true"]}}},
    {"bootstrap-commands": {"a": {"mode": "once", "commands": [["apiclient", "reboot"]]}}},
]
ETCD = manifest(
    "etcdcluster.cluster.x-k8s.io", "EtcdadmCluster", "etcd", spec={"etcdadmConfigSpec": {"format": "bottlerocket"}}
)


def self_managed(**group):
    document = eksctl(**group)
    return {"nodeGroups" if key == "managedNodeGroups" else key: value for key, value in document.items()}


def bare(document):
    return {key: value for key, value in document.items() if key != SOURCE_KEY}


def kubectl_patch(document, out):
    (out / "object.json").write_text(json.dumps(bare(document)))
    command = [tools.need(tools.KUBECTL), "patch", "--local", "--type", "merge", "-o", "json"]
    files = ["-f", out / "object.json", "--patch-file", out / "node.patch.yaml"]
    return json.loads(subprocess.run([*command, *files], capture_output=True, check=True, env={}).stdout)


def faults(outcome):
    return {found for found in brief(outcome.findings) if found[0] != "will-not-join" and found[1] != "info"}


@pytest.fixture
def round_trip(run, out):
    """Gives the first run's faults and the patched object, which alone must give the same file and no error."""

    def trip(document, beside=(), choice=None, **variables):
        first = run(manifests=[document, *beside], object=choice, **variables)
        assert not first.failed, first.findings
        assert (out / "node.patch.yaml").stat().st_mode & 0o777 == 0o600
        rendered, patched = (out / "node.toml").read_bytes(), kubectl_patch(document, out)
        again = run(manifests=[patched, *beside], object=choice)
        assert ((out / "node.toml").read_bytes(), errors(again.findings)) == (rendered, [])
        return faults(first), patched

    return trip


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
@pytest.mark.parametrize("kind", WRAPPERS)
def test_cluster_api_carries_containers_and_settings(round_trip, kind, version):
    sections = {"joinConfiguration": {FIELD: [THEIRS]}, "clusterConfiguration": {FIELD: [THEIRS | {"name": "first"}]}}
    found, patched = round_trip(
        capi(kind, version, **sections), bootstrap_containers=OURS, settings=CARRIED_BY_CLUSTER_API
    )
    assert found == set()
    (candidate,) = find_candidates([patched])
    spec, added = candidate.part.value, ["ours", "pinned", "default"]
    assert [item["name"] for item in spec["joinConfiguration"][FIELD]] == ["theirs", *added]
    assert [item["name"] for item in spec["clusterConfiguration"][FIELD]] == ["first", *added * ("Plane" in kind)]
    ours = {"name": "ours", "mode": "off", "essential": True, "userData": b64(SCRIPT)}
    assert spec["joinConfiguration"][FIELD][1] == ours | {
        "imageRepository": "registry.example.com/setup",
        "imageTag": "v1",
    }
    arguments = spec["joinConfiguration"]["nodeRegistration"]["kubeletExtraArgs"]
    assert isinstance(arguments, dict if version == "v1beta1" else list)


def test_what_cluster_api_cannot_carry_is_named_and_stays_in_our_file(run, out):
    outcome = run(manifests=[worker()], settings=OTHERS, kubeadm_payload="runcmd: WorkerJoin")
    keys = "reserved-cpus", "event-qps", "shutdown-grace-period", "api-server"
    lost = ["motd", "host-containers.admin.enabled", "bootstrap-containers.own", "bootstrap-commands.a"]
    lost += [f"kubernetes.{key}" for key in keys]
    assert faults(outcome) == {("not-carried", "warning", f"settings.{key}") for key in lost}
    without_payload = run(manifests=[worker()], settings=OTHERS)
    assert faults(without_payload) == {("not-carried", "error", f"settings.{key}") for key in lost}
    assert tomllib.loads((out / "node.toml").read_text())["settings"]["motd"] == OTHERS[0]["motd"]
    assert list(yaml.safe_load((out / "node.patch.yaml").read_text())["spec"]["joinConfiguration"]) == [
        "nodeRegistration"
    ]


def test_a_node_class_keeps_its_text_where_adding_to_it_is_enough(round_trip):
    text = "# Why we do this.\n[settings.kubernetes]\nkube-api-qps = 30\n"
    found, patched = round_trip(node_class(text), bootstrap_containers=OURS, settings=OTHERS[0])
    assert found == set()
    assert "ours" in tomllib.loads(patched["spec"]["userData"])["settings"]["bootstrap-containers"]
    assert round_trip(node_class(text), bootstrap_containers=OURS)[1]["spec"]["userData"].startswith(text)


def test_a_node_class_gets_in_spec_kubelet_what_karpenter_takes_only_from_there(round_trip):
    found, patched = round_trip(
        node_class(kubelet={"kubeReserved": {"memory": "1Gi"}}), settings=CARRIED_BY_CLUSTER_API[5:8]
    )
    assert found == set()
    reserved = {"memory": "1Gi", "cpu": "1"}
    assert patched["spec"]["kubelet"] == {"maxPods": 58, "clusterDNS": ["10.0.0.10"], "kubeReserved": reserved}


def test_mirrors_in_the_older_form_join_those_of_the_object(round_trip):
    document = node_class("[settings.container-registry.mirrors]\n'a.io' = ['https://a']")
    found, patched = round_trip(document, settings={"container-registry": {"mirrors": {"b.io": ["https://b"]}}})
    mirrors = tomllib.loads(patched["spec"]["userData"])["settings"]["container-registry"]["mirrors"]
    assert (found, list(mirrors)) == (set(), ["a.io", "b.io"])


def test_an_eksctl_group_gets_its_own_fields_and_the_other_groups_stay(round_trip):
    variables = {"bootstrap_containers": OURS, "settings": [*CARRIED_BY_CLUSTER_API[5:10], OTHERS[3]]}
    found, patched = round_trip(self_managed(labels={"a": "b"}), **variables)
    group, other = patched["nodeGroups"]
    assert (found, other) == (set(), eksctl()["managedNodeGroups"][1])
    assert (group["maxPodsPerNode"], group["labels"]) == (58, {"a": "b", "example.com/tier": "web", "on": "true"})
    assert group["taints"] == [{"key": "gpu", "value": "true", "effect": "NoSchedule"}]
    assert "ours" in group["bottlerocket"]["settings"]["bootstrap-containers"]


def test_a_machine_config_and_an_etcd_cluster(round_trip, run):
    *others, machine = eks_anywhere()
    carried = [*CARRIED_BY_CLUSTER_API[3:8], *CARRIED_BY_CLUSTER_API[-2:]]
    assert round_trip(machine, others, "md-0", settings=carried)[0] == set()
    outcome = run(manifests=eks_anywhere(), object="md-0", bootstrap_containers=OURS)
    assert faults(outcome) == {("not-carried", "error", "settings.bootstrap-containers.ours")}
    assert round_trip(ETCD, bootstrap_containers=OURS, settings=carried[:2])[0] == set()


def test_what_does_not_arrive_is_not_in_the_patch(run, out):
    taints = {"kubernetes": {"node-taints": {"a": [":NoSchedule", ":NoExecute"]}}}
    (finding,) = run(manifests=[self_managed()], settings=taints).findings
    assert ("key of its own" in finding.fix, "taints" in (out / "node.patch.yaml").read_text()) == (True, False)
    outcome = run(manifests=eks_anywhere(), object="control-plane", settings={"kubernetes": {"max-pods": 44}})
    assert "kubeletConfiguration" in next(each.fix for each in outcome.findings if "not-carried" in each.code)
    assert "44" not in (out / "node.patch.yaml").read_text()


def own(**kubernetes):
    return {"bottlerocket": {"settings": {"kubernetes": kubernetes}}}


@pytest.mark.parametrize(
    "document",
    [
        node_class("[settings.kernel.sysctl]\n'vm.swappiness' = 10"),
        node_class("[settings.kubernetes]\nimage-gc-high-threshold-percent = 90"),
        node_class("[settings.kubernetes]\nnode-taints.a = ':NoSchedule'"),
        node_class("[settings.kubernetes]\ncluster-dns-ip = ['::1']"),
        node_class(kubelet={"kubeReserved": {"cpu": 1}}),
        node_class(kubelet={"imageGCHighThresholdPercent": "90"}),
        eksctl(**own(**{"node-labels": {"a": "b"}})),
        eksctl(**own(**{"max-pods": "9"})),
        eksctl(**own(**{"api-server": "https://a"})),
        eksctl(labels={"a": 1}),
        eksctl(taints=[{"key": "a", "value": True, "effect": "NoSchedule"}]),
        eksctl(ssh={"publicKeyName": "me"}, bottlerocket={"settings": OTHERS[3]}),
        self_managed(**own(**{"max-pods": 9})),
        self_managed(**own(**{"node-taints": {"a": ":NoSchedule"}})),
        self_managed(clusterDNS="10.0.0.10", **own(**{"cluster-dns-ip": "::1"})),
        worker(bottlerocket={"kernel": {"sysctlSettings": {"vm.swappiness": 10}}}),
        worker(bottlerocket={"kubernetes": {"maxPods": "9"}}),
        worker(**{FIELD: [THEIRS | {"mode": False}]}),
        worker(**{FIELD: [{"name": "a", "mode": "once", "script": SCRIPT}]}),
    ],
)
def test_an_object_that_its_tool_refuses_is_one_error_and_the_patch_fixes_it(round_trip, run, document):
    (error,) = errors(run(manifests=[document]).findings)
    assert ".patch.yaml fixes this" in error.fix
    assert len(errors(findings(document))) == 1
    assert errors(findings(round_trip(document)[1])) == []


def test_a_variable_fixes_a_value_that_would_stop_the_kubelet(round_trip):
    document = node_class("[settings.kubernetes]\ncpu-manager-policy = 'Static'")
    found, _patched = round_trip(document, settings={"kubernetes": {"cpu-manager-policy": "static"}})
    assert found == {("kubelet-refuses", "error", "settings.kubernetes.cpu-manager-policy")}


def test_a_patch_that_would_break_the_object_is_not_written_and_the_last_one_goes(run, out):
    run(manifests=[node_class()], settings={"motd": "a"})
    outcome = run(manifests=[node_class()], settings={"motd": "a" * 20000}, encoding="gzip")
    assert brief(outcome.findings) == {("not-carried", "error", "settings.motd")}
    assert (outcome.failed, outcome.facts.patch_file, (out / "node.patch.yaml").exists()) == (False, None, False)


def test_an_audit_minds_an_outdated_patch_but_not_one_that_an_earlier_release_never_wrote(run, out):
    options = {"manifests": [node_class()], "settings": {"motd": "a"}}
    run(**options)
    (out / "node.patch.yaml").write_text("{}")
    assert brief(run(audit=True, **options).findings) == {("file-outdated", "warning", "file")}
    (out / "node.patch.yaml").unlink()
    (out / "node.fragment.toml").unlink()
    assert run(audit=True, **options).findings == []


def test_public_objects_take_a_container(corpus, round_trip):
    paths = [path for name in ("bottlerocket", "bottlerocket-field") for path in (corpus / name).glob("*.yaml")]
    tried = set()
    for path in sorted(paths):
        for candidate in find_candidates(read_sources([str(path)]))[:1]:
            if candidate.tool != "EKS Anywhere":
                document, *beside = candidate.documents
                assert round_trip(document, beside, candidate.label, bootstrap_containers=OURS)[0] == set(), path.name
                tried.add(candidate.kind)
    assert tried == {"ClusterConfig", "EC2NodeClass", "KubeadmConfigTemplate", "KubeadmControlPlane"}


@settings(max_examples=60)
@given(
    st.sampled_from([capi(), capi("KubeadmControlPlane", "v1beta2"), node_class(), eksctl(), self_managed(), ETCD]),
    *[st.lists(st.sampled_from([*CARRIED_BY_CLUSTER_API, *OTHERS]), max_size=5)] * 2,
)
def test_a_second_patch_loses_nothing_and_applying_one_twice_changes_nothing(document, earlier, later):
    with tempfile.TemporaryDirectory() as directory:
        run, out = runner(Path(directory)), Path(directory) / "out/bottlerocket"

        def patched(start, additions):
            outcome = run(manifests=[start], settings=additions)
            assert {found.code for found in errors(outcome.findings)} <= {"bottlerocket-not-carried"}
            patch = yaml.safe_load((out / "node.patch.yaml").read_text())
            return merge_patch.applied(start, patch), tomllib.loads((out / "node.toml").read_text())["settings"]

        document, _ = patched(document, earlier)
        before = patched(document, [])[1]
        after, rendered = patched(document, later)
        assert patched(after, later) == (after, rendered)
    kept = merge([before, tomllib.loads(toml_text(later, Inputs({}))[0])["settings"]])
    assert list(differing(kept, rendered)) == []


@pytest.mark.parametrize(
    ("keys", "subject"),
    [
        ("metadata: {name: demo, version: 1.30}", "metadata.version"),
        ("metadata: {name: demo, tags: {account: 012345670123}}", "metadata.tags.account"),
        ("nodeGroups: [{name: al, labels: {backup: off}}]", "nodeGroups[0].labels.backup"),
        ("iamIdentityMappings: [{account: 012345670123}]", "iamIdentityMappings[0].account"),
        ("metadata: {name: demo, version: '1.30', tags: {backup: 'off'}}", None),
        ("nodeGroups: [{name: al, minSize: 0, kubeletExtraConfig: {a: {value: 1}}}]", None),
    ],
)
def test_no_patch_rewrites_bare_text_that_eksctl_refuses(run, tmp_path, keys, subject):
    (config,) = parse_yaml(keys)
    outcome = run(manifests=[eksctl() | config], bootstrap_containers=OURS, dest=str(tmp_path / "a.toml"))
    assert [each.subject for each in outcome.findings if each.severity == "error"] == [subject] * bool(subject)
    assert ((tmp_path / "a.toml").exists(), (tmp_path / "a.patch.yaml").exists()) == (True, not subject)


def test_a_label_that_the_patch_quotes_comes_with_a_caveat(run, tmp_path):
    outcome = run(manifests=[eksctl(labels={"backup": False})], dest=str(tmp_path / "a.toml"))
    (error,) = (each for each in outcome.findings if each.severity == "error")
    assert (error.subject, "off becomes false" in error.fix) == ("managedNodeGroups[0].labels.backup", True)
