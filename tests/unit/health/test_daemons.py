"""What the truth table cannot stage: other runtimes and releases, and the timing of a recovery."""

from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.health import SandboxedPod
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.logs import Complaint, Unit
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import examine
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome

from .node import NOW


def sound(seen):
    pass


def complains(kind, text, at, pod=""):
    return lambda seen: seen.live.kubelet.complaints.append(Complaint(kind, text, at, at, pod))


@pytest.mark.parametrize(
    ("release", "kubelets", "is_systemd", "is_v2", "severity"),
    [
        ("1.7.27", "cgroupfs", True, False, "error"),
        ("1.7.27", None, True, False, "error"),
        ("1.7.27", "systemd", False, True, "error"),
        ("1.7.27", "systemd", False, False, "warning"),
        ("1.7.27", "cgroupfs", False, True, None),
        ("2.1.5", "cgroupfs", True, True, None),
    ],
)
def test_cgroup_drivers(node, release, kubelets, is_systemd, is_v2, severity):
    node.put_runtime("containerd", release)
    node.set_runtime_driver(is_systemd)
    node.set_kubelet(f"cgroupDriver: {kubelets}" if kubelets else "")
    node.put(f"/sys/fs/cgroup/{'cgroup.controllers' if is_v2 else 'memory/tasks'}", "cpu cpuset memory pids")
    assert node.verdict() == ([("cgroup-driver", severity)] if severity else [])
    node.leave()
    assert node.verdict() == ([("cgroup-driver", "warning")] if severity else [])


def test_a_kubelet_too_old_to_ask_keeps_its_own_driver(node):
    node.put_runtime("containerd", "2.1.5")
    node.put("/usr/bin/kubelet", "#!/bin/sh\necho Kubernetes v1.30.9\n", 0o755)
    node.set_kubelet("cgroupDriver: cgroupfs")
    assert node.verdict() == [("cgroup-driver", "error")]


def test_drivers_that_differ_under_an_unknown_release_are_unchecked(node):
    node.remove("/usr/bin/containerd")
    assert node.verdict() == []
    node.set_runtime_driver(is_systemd=False)
    assert node.verdict() == [("unchecked", "unchecked")]


def test_a_live_node_is_looked_at_once_and_rests_on_both_daemons(node):
    node.come_alive()
    outcome = node.examine()
    assert (outcome.findings, node.calls) == ([], ["_survey"])
    assert list(outcome.facts.evidence) == ["files", "runtime", "kubelet"]


def test_one_lost_lease_update_is_forgiven_and_a_lasting_one_is_not(node):
    text = 'Failed to update lease: Put "https://10.0.0.1:6443/apis/leases/node-7": connection refused'
    node.come_alive(complains("api-server", text, NOW - 2))
    assert node.verdict() == []
    node.come_alive(lambda seen: complains("api-server", text, seen.live.now - 1)(seen))
    assert node.verdict() == [("kubelet-cut-off", "error")]
    assert "node-7" not in node.said


def test_what_every_kubelet_says_as_it_starts_is_no_finding(node):
    def young(seen):
        seen.live.kubelet.age = seen.live.now - NOW + 1
        complains("not-syncing", "Skipping: status check may not have completed yet", NOW + 1)(seen)

    node.put("/proc/sys/net/ipv4/ip_forward", "0\n")
    node.come_alive(young)
    assert node.verdict() == [("sysctl-off", "info")]


def test_a_kubelet_that_is_starting_gets_time_and_one_that_falls_again_does_not_pass(node):
    def starting(seen):
        seen.live.kubelet.age, seen.live.kubelet.healthz = 1, "does not answer"

    def restarted(seen):
        seen.live.kubelet.age, seen.live.kubelet.unit.restarts = 2, 7

    def fallen(seen):
        kubelet = seen.live.kubelet
        kubelet.age, kubelet.healthz, kubelet.why, kubelet.unit.state = (
            None,
            "does not answer",
            "panic: x",
            "restarting",
        )

    node.come_alive(starting, sound)
    assert node.verdict() == []
    node.come_alive(restarted, fallen)
    assert node.verdict() == [("kubelet-down", "error")]
    assert "Its log says: panic: x" in node.said


def test_a_distributions_own_unit_is_the_one_to_start(node):
    def stopped(seen):
        kubelet = seen.live.kubelet
        kubelet.unit, kubelet.age, kubelet.healthz = Unit("k3s-agent.service", "inactive", 0), None, "does not answer"

    node.come_alive(stopped)
    assert node.verdict() == [("kubelet-down", "error")]
    assert "`systemctl start k3s-agent`" in node.said
    node.leave()
    assert node.verdict() == []


def test_a_log_that_cannot_be_read_is_unchecked(node):
    node.come_alive(lambda seen: setattr(seen.live.kubelet, "log", None))
    assert node.verdict() == [("unchecked", "unchecked")]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("RuntimeReady", "runtime-down"), ("NetworkReady", "network-missing"), ("ContainerdHasNoDeprecationWarnings", "")],
)
def test_the_runtimes_conditions(node, condition, expected):
    node.come_alive(lambda seen: seen.runtime.status.unmet.update({condition: "its own words"}))
    assert node.verdict() == ([(expected, "error")] if expected else [])
    assert ("its own words" in node.said) == bool(expected)


@pytest.mark.parametrize(("count", "expected"), [(2, [("node-full", "warning")]), (1, [])])
def test_a_full_node(node, count, expected):
    node.set_kubelet("cgroupDriver: systemd\nmaxPods: 2")
    node.come_alive(lambda seen: seen.pods.extend([SandboxedPod("a/b", "u", "s", 0, [], [])] * count))
    assert node.verdict() == expected


@pytest.mark.parametrize("was_down_before", [True, False])
def test_only_an_error_that_came_with_our_change_stops_later_batches(node, was_down_before):
    def down(seen):
        seen.live.kubelet.healthz = "did not answer in time"

    def after_a_change(host):
        host.log.add("earlier", Outcome(changes=["installed portmap"]))
        host.log.add("health", examine.examine(replace(host, playbook="site")))
        return host.log

    node.come_alive(down if was_down_before else sound, down)
    log = node._run(after_a_change)
    assert (log.has_error, log.stops_the_run) == (True, not was_down_before)
