"""Settings that the OS accepts, as its kubelet gets them."""

import pytest

from .helpers import b64, brief, findings, pem
from .test_sources import node_class

STATIC = "memory-manager-policy = 'Static'\nmemory-manager-reserved-memory.0 = {enabled = true, memory = '1124Mi'}\n"


def judged(lines, kubernetes=None):
    text = f"[settings.kubernetes]\n{lines}"
    if kubernetes is None:
        return findings(text)
    name = f"bottlerocket-aws-k8s-{kubernetes}-x86_64-*"
    return findings(node_class(text, amiSelectorTerms=[{"name": name}]))


@pytest.mark.parametrize(
    ("key", "bad", "good"),
    [
        ("cloud-provider", "'aws'", "'external'"),
        ("cloud-provider", "'aws'", "'aws'\nstandalone-mode = true"),
        ("cpu-manager-policy", "'Static'", "'static'"),
        ("cpu-manager-policy-options", "['full-pcpus-only']", "['full-pcpus-only']\ncpu-manager-policy = 'static'"),
        ("image-gc-high-threshold-percent", "'80'", "'81'"),
        ("image-gc-low-threshold-percent", "85", "84"),
        ("image-maximum-gc-age", "'2m'", "'121s'"),
        ("shutdown-grace-period-for-critical-pods", "'30s'", "'30s'\nshutdown-grace-period = '30s'"),
        ("container-log-max-files", "1", "2"),
        ("container-log-max-size", "'10485760'", "'10Mi'"),
        ("container-log-monitor-interval", "'2s'", "'3s'"),
        ("allowed-unsafe-sysctls", "['vm.max_map_count']", "['net.core.somaxconn', 'kernel.msg*']"),
        ("registry-qps", "-1", "0"),
        ("max-parallel-image-pulls", "-1", "0"),
        ("max-pods", "2147483648", "250"),
        ("kube-reserved.memory", "'900K'", "'900Ki'"),
        ("node-taints.a", "':Noschedule'", "':NoSchedule'"),
        ("reserved-cpus", "'3-1'", "'1-3'"),
    ],
)
def test_a_value_with_which_the_kubelet_exits(key, bad, good):
    (finding,) = judged(f"{key} = {bad}")
    assert (finding.code, finding.severity) == ("bottlerocket-kubelet-refuses", "error")
    assert finding.subject == f"settings.kubernetes.{key}"
    assert judged(f"{key} = {good}") == []


def test_the_message_names_the_os_s_keys_and_not_the_kubelet_s():
    (finding,) = judged("image-gc-high-threshold-percent = 75")
    assert finding.fix == "Make image-gc-low-threshold-percent less than image-gc-high-threshold-percent."


def test_a_value_that_the_os_refuses_is_not_also_held_against_others():
    found = judged("image-gc-high-threshold-percent = 75\nimage-gc-low-threshold-percent = '70%'")
    assert brief(found) == {("value-invalid", "error", "settings.kubernetes.image-gc-low-threshold-percent")}


def test_the_sysctls_that_the_kubelet_protects():
    sysctl = "[settings.kernel.sysctl]\n'vm.overcommit_memory' = "
    assert brief(judged(f"{sysctl}'0'")) == {
        ("kubelet-refuses", "error", 'settings.kernel.sysctl."vm.overcommit_memory"')
    }
    assert judged(f"{sysctl}'1'") == []


def test_reserved_memory_must_add_up():
    assert judged(f"{STATIC}kube-reserved.memory = '1Gi'") == []
    assert [found.severity for found in judged(f"{STATIC}kube-reserved.memory = '2Gi'")] == ["error"]
    assert [found.severity for found in judged(STATIC)] == ["unchecked"]
    assert judged("memory-manager-policy = 'Static'") == []


def test_the_variant_decides_which_kubelet_judges():
    option = "cpu-manager-policy = 'static'\ncpu-manager-policy-options = ['strict-cpu-reservation']"
    assert [[found.severity for found in judged(option, minor)] for minor in ("1.31", "1.35")] == [["error"], []]
    assert [len(judged("cloud-provider = 'aws'", minor)) for minor in ("1.26", "1.28")] == [0, 1]
    assert brief(judged("ids-per-pod = 65536", "1.32")) == {("no-effect", "warning", "settings.kubernetes.ids-per-pod")}


def test_a_bootstrap_command_may_still_mend_it():
    command = "{mode = 'once', commands = [['apiclient', 'set', 'kubernetes.image-gc-low-threshold-percent=70']]}"
    (finding,) = judged(f"image-gc-high-threshold-percent = 75\n[settings.bootstrap-commands]\na = {command}")
    assert finding.severity == "warning"


def test_a_cluster_certificate_must_hold_one():
    key = "settings.kubernetes.cluster-certificate"
    assert brief(judged(f"cluster-certificate = '{b64('replace me')}'")) == {("will-not-join", "error", key)}
    assert judged(f"cluster-certificate = '{b64(pem())}'") == []


@pytest.mark.parametrize("release", ["01.30", "1" * 30 + ".30"])
def test_an_image_whose_name_has_no_real_release_is_of_an_unknown_variant(release):
    assert brief(judged("registry-qps = -1", release)) == brief(judged("registry-qps = -1"))
