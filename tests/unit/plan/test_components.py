"""The extra arguments of the kubelet and the control plane in an installer's files."""

import pytest

from ..network.test_whole import KUBEADM, TALOS, marked, run, variant

__all__ = ["run"]

FLAG, INVALID = "control-plane-flag-invalid", "manifest-invalid"
OLDER = KUBEADM.replace("v1beta4", "v1beta3")
INIT = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n"
K3S = "k3s_version: v1.34.1+k3s1\nk3s_server:\n"
MAIN, DROP_IN = "k3s/config.yaml", "k3s/config.yaml.d/10-local.yaml"
AS_LIST, AS_MAPPING = '[{name: v, value: "2"}]', '{v: "2"}'


def control_plane(api, spec):
    head = f"apiVersion: controlplane.cluster.x-k8s.io/{api}\nkind: KubeadmControlPlane\nmetadata: {{name: a}}\n"
    return f"{head}spec:\n  version: v1.33.2\n  kubeadmConfigSpec:\n    {spec}\n"


@pytest.mark.parametrize(
    ("severity", "code", "text"),
    [
        ("error", FLAG, KUBEADM + "apiServer:\n  extraArgs:\n  - {name: <<cloud-provider|v>>, value: a}\n"),
        ("error", FLAG, OLDER + "scheduler:\n  extraArgs:\n    <<address|bind_address>>: 0.0.0.0\n"),
        ("error", FLAG, TALOS + "  controllerManager:\n    extraArgs: {<<port|cloud-provider>>: a}\n"),
        ("error", FLAG, control_plane("v1beta1", "clusterConfiguration: {apiServer: {extraArgs: {<<port|v>>: a}}}")),
        ("error", FLAG, OLDER + "scheduler:\n  extraArgs: {<<--profiling|profiling>>: a}\n"),
        ("warning", FLAG, OLDER + "apiServer:\n  extraArgs: {<<oidc-isuer-url|oidc-issuer-url>>: a}\n"),
        ("warning", FLAG, OLDER + "scheduler:\n  extraArgs: {<<max-pods|profiling>>: a}\n"),
        ("error", INVALID, KUBEADM + f"apiServer:\n  extraArgs: <<{AS_MAPPING}|{AS_LIST}>>\n"),
        ("error", INVALID, KUBEADM + f"etcd:\n  local: {{extraArgs: <<{{}}|{AS_LIST}>>}}\n"),
        ("error", INVALID, KUBEADM + "apiServer:\n  extraArgs: [<<v=2|{name: v}>>]\n"),
        ("error", INVALID, OLDER + f"scheduler:\n  extraArgs: <<{AS_LIST}|{AS_MAPPING}>>\n"),
        ("error", INVALID, OLDER + 'scheduler:\n  extraArgs: {profiling: <<false|"false">>}\n'),
        ("error", INVALID, INIT + '  kubeletExtraArgs: [{name: max-pods, value: <<200|"200">>}]\n'),
        *(
            ("error", INVALID, control_plane(api, "joinConfiguration: {nodeRegistration: {kubeletExtraArgs: " + rest))
            for api, rest in (
                ("v1beta1", f"<<{AS_LIST}|{AS_MAPPING}>>}}}}"),
                ("v1beta2", f"<<{AS_MAPPING}|{AS_LIST}>>}}}}"),
            )
        ),
    ],
)
def test_a_mistake_is_reported_at_its_line(run, severity, code, text):
    files = {"a.yaml": text}
    assert run(variant(files, is_bad=True)) == [(severity, code, *marked(files))]
    assert run(variant(files, is_bad=False)) == []


@pytest.mark.parametrize(
    ("minor", "flag", "codes"),
    [(32, "cloud-provider", []), (33, "cloud-provider", [FLAG]), (34, "of-tomorrow", [FLAG]), (36, "of-tomorrow", [])],
)
def test_a_flag_is_judged_by_the_clusters_version(run, minor, flag, codes):
    found = run({"a.yaml": OLDER.replace("1.34", f"1.{minor}") + f"apiServer: {{extraArgs: {{{flag}: a}}}}\n"})
    assert [code for __, code, *__ in found] == codes


def test_k3s_may_add_to_a_flags_default(run):
    assert run({"group_vars/all.yml": K3S + "  kube-apiserver-arg: [enable-admission-plugins+=A]\n"}) == []
    assert run({"group_vars/all.yml": K3S + "  kube-apiserver-arg: [cloud-config+=A]\n"})


def test_the_value_of_a_flag_that_is_not_read_may_be_vaulted(run):
    value = "!vault |\n      $ANSIBLE_VAULT;1.1;AES256\n      6162\n"
    assert run({"a.yaml": OLDER + f"apiServer:\n  extraArgs:\n    oidc-client-id: {value}"}) == []


@pytest.mark.parametrize(
    ("first", "second", "files"),
    [
        ("kubelet-arg: [network-plugin=cni]", "kubelet-arg: [max-pods=200]", []),
        ("kubelet-arg: [network-plugin=cni]", "kubelet-arg+: [max-pods=200]", [MAIN]),
        ("kubelet-arg: [network-plugin=cni]", "tls-san: [a]", [MAIN]),
        ("kubelet-arg: [max-pods=200]", "kubelet-arg: [network-plugin=cni]", [DROP_IN]),
        ("kubelet-arg: [image-gc-high-threshold=70]", "kubelet-arg+: [image-gc-low-threshold=50]", []),
        ("kube-apiserver-arg: [insecure-port=0]", "kube-apiserver-arg: [v=2]", []),
        ("kube-apiserver-arg: [insecure-port=0]", "kube-apiserver-arg+: [v=2]", [MAIN]),
    ],
)
def test_a_drop_in_of_k3s_replaces_a_list_unless_its_key_has_a_plus(run, first, second, files):
    assert [file for __, __, file, __ in run({MAIN: f"{first}\n", DROP_IN: f"{second}\n"})] == files


@pytest.mark.parametrize(
    ("socket", "name", "value", "code"),
    [
        ("npipe:////./pipe/containerd", "windows-priorityclass", "ABOVE_NORMAL_PRIORITY_CLASS", None),
        ("npipe:////./pipe/containerd", "container-runtime-endpoint", "npipe:////./pipe/containerd", None),
        ("", "windows-priorityclass", "ABOVE_NORMAL_PRIORITY_CLASS", None),
        ("unix:///run/containerd.sock", "windows-priorityclass", "ABOVE_NORMAL_PRIORITY_CLASS", "kubelet-flag-invalid"),
        ("npipe:////./pipe/containerd", "feature-gates", "DynamicKubeletConfig=true", "kubelet-gate-fatal"),
    ],
)
def test_a_kubelet_on_windows_is_judged_by_its_gates_alone(run, socket, name, value, code):
    registration = f"{{criSocket: '{socket}', kubeletExtraArgs: {{{name}: '{value}'}}}}"
    found = run({"a.yaml": control_plane("v1beta1", f"joinConfiguration: {{nodeRegistration: {registration}}}")})
    assert [each[1] for each in found] == ([code] if code else [])
