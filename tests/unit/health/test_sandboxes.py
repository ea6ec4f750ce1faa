"""Sandboxes, containers and agents that fail, as the kubelet's log shows them."""

import json
import subprocess

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.health import SandboxedPod
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.logs import Complaint, Line, recent, why_down
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.sandbox_causes import cause_of

from .node import NOW

FAILING = "sandbox-failing"
SECCOMP = "error loading seccomp filter: invalid argument"
NO_CONMON = "fork/exec /usr/libexec/crio/conmon: no such file or directory"


def line(pod, reason, message, at):
    """As the kubelet's pod workers write it."""
    action = "CreatePodSandbox" if reason == "CreatePodSandboxError" else "StartContainer"
    error = f'failed to "{action}" for "main" with {reason}: {json.dumps(message)}'
    return Line(at, f'"Error syncing pod, skipping" err={json.dumps(error)} pod="{pod}" podUID="{pod}"')


def logs(pods, message, since, reason="CreatePodSandboxError", until=None):
    """The pods have failed for `since` seconds, and still do at each look unless `until` says otherwise."""

    def change(seen):
        times = NOW - since, seen.live.now if until is None else NOW - until
        lines = [line(pod, reason, message, at) for at in times for pod in pods]
        waiting = dict.fromkeys(pods if reason == "CreatePodSandboxError" else (), 0)
        seen.live.kubelet.complaints += recent(lines, 0, waiting)
        seen.pods += [SandboxedPod(pod, pod, "s", NOW - 900, [], []) for pod in pods if pod not in waiting]

    return change


def test_a_failure_that_does_not_come_again_is_no_finding(node):
    failed = logs(["shop/web"], "no IP", 4, until=4)
    node.come_alive(failed, failed, lambda seen: None)
    assert node.verdict() == []


def test_a_single_failed_try_is_normal(node):
    node.come_alive(logs(["shop/web"], "no IP", 4, until=4))
    assert node.verdict() == [(FAILING, "info")]


def test_a_failure_that_goes_on_is_an_error_with_the_runtimes_words(node):
    node.come_alive(logs(["shop/web"], "no IP", 4))
    assert node.verdict() == [(FAILING, "error")]
    assert "shop/web does not start: no IP" in node.said


def test_a_failure_with_a_cause_in_sight_is_not_awaited(node):
    node.remove("/opt/cni/bin/portmap")
    node.come_alive(logs(["shop/web"], 'failed to find plugin "portmap" in path [/opt/cni/bin]', 4, until=4))
    assert node.verdict() == [("plugin-unfound", "error"), (FAILING, "error")]
    assert len(node.calls) == 1


def test_one_pods_failure_is_a_warning_while_others_start(node):
    def one_fails(seen):
        logs(["shop/web"], "denied", 60)(seen)
        seen.pods.append(SandboxedPod("shop/db", "u", "s", NOW - 30, ["192.0.2.9"], []))

    node.come_alive(one_fails)
    assert node.verdict() == [(FAILING, "warning")]


@pytest.mark.parametrize(
    ("pods", "reason", "message", "severities"),
    [
        (["shop/web-0", "shop/cart-0"], "CreatePodSandboxError", SECCOMP, ["error"]),
        (["shop/web-0", "shop/web-1"], "CreatePodSandboxError", SECCOMP, ["warning"]),
        (["shop/web"], "CreatePodSandboxError", 'unable to start container process: exec: "/pause": gone', ["error"]),
        (["shop/web"], "CreateContainerError", NO_CONMON, ["error"]),
        (["shop/web", "shop/cart"], "RunContainerError", SECCOMP, ["error"]),
        (["shop/web", "shop/cart"], "RunContainerError", 'unable to start container process: exec: "sh": gone', []),
        (["shop/web", "shop/cart"], "CreateContainerConfigError", 'secret "a" not found', []),
    ],
)
def test_whose_fault_it_is(node, pods, reason, message, severities):
    node.come_alive(logs(pods, message, 100, reason))
    assert node.verdict() == [(FAILING, severity) for severity in severities]


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("error getting ClusterInformation: connection is unauthorized: Unauthorized", "login"),
        ('failed to pull image "pause": 401 Unauthorized', "image"),
        ('Get "https://10.96.0.1:443/api": tls: x509: certificate signed by unknown authority', "authority"),
        ('Get "https://10.96.0.1:443/api": proxyconnect tcp: dial tcp 192.0.2.9:3128: i/o timeout', "proxy"),
        ('Get "https://[10.96.0.1]:443/apis": dial tcp 10.96.0.1:443: connect: no route to host', "api-server"),
        ("iptables v1.8.7 (nf_tables): Couldn't load match `comment':No such file or directory", "kernel"),
        ("failed to make veth pair: operation not supported", "kernel"),
        ('failed to locate iptables: exec: "iptables": executable file not found in $PATH', "iptables"),
        ("stat /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots: no such file", "store"),
        ("failed to create inotify fd: too many open files", "open-files"),
        ("unable to create session key: disk quota exceeded", "keys"),
        ("mkdir /sys/fs/cgroup/memory/kubepods/a: no space left on device", "cgroup-limit"),
        ("mkdir /var/log/pods/a: no space left on device", "disk"),
    ],
)
def test_the_runtimes_words_name_the_cause(said, kind):
    assert cause_of(said).kind == kind


def test_a_log_and_an_event_give_one_cause_the_same_variant(node):
    said = 'rpc error: code = Unknown desc = plugin type="x" failed (add): no "room"\nat all'
    node.come_alive(logs(["shop/web"], said, 100))
    [finding] = node.examine().findings
    assert finding.variant == cause_of(f"Failed to create pod sandbox: {said}", "bank/db").variant


@pytest.mark.parametrize(
    ("pod", "pause", "until", "codes"),
    [
        ("kube-system/kube-proxy-pmxs7", "5m0s", 5, ["cluster-kube-proxy-down"]),
        ("calico-system/calico-node-x7k2p", "40s", 5, ["health-provider-down"]),
        ("calico-system/calico-node-x7k2p", "10s", 5, []),
        ("calico-system/calico-node-x7k2p", "40s", 200, []),
        ("shop/web-x7k2p", "5m0s", 5, []),
    ],
)
def test_an_agent_in_a_crash_loop(node, pod, pause, until, codes):
    node.come_alive(
        logs([pod], f"back-off {pause} restarting failed container=main pod=x", 250, "CrashLoopBackOff", until)
    )
    assert [each.code for each in node.examine().findings if each.severity == "error"] == codes


def test_no_stuck_pod_is_left_out():
    pods = [f"shop/web-{number}" for number in range(1100)]
    lines = [line(pod, "CreatePodSandboxError", "no IP", 5) for pod in pods]
    assert len(recent(lines, 0, dict.fromkeys(pods, 0))) == len(pods)


@pytest.mark.parametrize("escape", [r"\UFFFFFFFF", r"\ud800", r"\xZZ", "\\"])
def test_an_escape_in_a_log_is_never_decoded(escape):
    text = line("shop/web", "CreatePodSandboxError", "bad HERE name", 5).text.replace("HERE", escape)
    [found] = recent([Line(5, text)], 0, {"shop/web": 0})
    assert escape in found.text and escape in why_down([Line(5, text)])


def test_an_empty_record_is_named_and_its_fix_removes_nothing_else(node):
    kept = {f"flannel/{'a' * 64}": "{}", "flannel/lock": "", "networks/pods/lock": ""}
    for name, text in kept.items():
        node.put(f"/var/lib/cni/{name}", text)
    assert node.verdict() == []
    node.put(f"/var/lib/cni/flannel/{'b' * 64}", "")
    assert node.verdict() == [("record-empty", "warning")]
    stuck = Complaint("teardown", "failed to parse netconf", NOW - 100, NOW, "shop/web")
    node.come_alive(lambda seen: seen.live.kubelet.complaints.append(stuck))
    assert ("record-empty", "error") in node.verdict()
    (command,) = (command for each in node.examine().findings for command in each.commands)
    subprocess.run(command.replace("/var/", f"{node.root}/var/"), shell=True, check=True)
    assert sorted(each.name for each in (node.root / "var/lib/cni/flannel").iterdir()) == ["a" * 64, "lock"]
