"""A whole node: its machine, its installer's files, and a fix that lasts there."""

import os

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.kubelet import description
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.kubelet.launches import KubeletCommands
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.installers import for_node

from ..features.objects import FEATURE, HOST_NETWORK, USER_NAMESPACE, workload
from ..features.sandbox import CONFIG, codes, only
from .test_kubelet import KUBEADM_DROP_IN, UNIT

SWAP = "Filename\tType\tSize\tUsed\tPriority\n/swap.img\tfile\t2097148\t0\t-2\n"
JOINED = "/etc/kubernetes/kubelet.conf"
DROP_IN = "/etc/systemd/system/kubelet.service.d/20-own.conf"
K3S_DIR = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d"


def severities(outcome):
    return [(finding.subject, finding.severity) for finding in outcome.findings]


def k3s(box):
    return box.kubelet("1.36.1+k3s1", "/usr/local/bin/k3s", says="k3s version")


def test_swap_is_an_error_only_once_the_node_has_joined(box):
    box.kubelet().config().put("/proc/swaps", SWAP)
    assert severities(box.examine()) == [("swap", "warning")]
    outcome = box.put(JOINED, "").examine()
    assert (severities(outcome), outcome.rollout.preexisting) == ([("swap", "error")], outcome.findings)


@pytest.mark.parametrize(
    ("line", "warns"),
    [("/swap none swap sw 0 0", True), ("# /swap none swap sw 0 0", False), ("/swap none swap noauto 0 0", False)],
)
def test_swap_that_the_next_boot_brings_back_is_a_warning(box, line, warns):
    box.kubelet().config().put(JOINED, "").put("/etc/fstab", f"/dev/a / ext4 defaults 0 1\r\n{line}\r\n")
    assert severities(box.examine()) == [("swap", "warning")] * warns


def test_k3s_allows_swap_before_it_has_written_any_file(box):
    assert k3s(box).put("/proc/swaps", SWAP).examine().findings == []


def test_a_running_kubelet_proves_its_settings_but_not_its_machine(box, monkeypatch):
    box.kubelet().config(maxPods=-1).put("/proc/swaps", SWAP).settled_process(monkeypatch, f"--config={CONFIG}")
    assert severities(box.examine()) == [("swap", "error")]


def test_a_kubelet_caught_between_two_exits_proves_nothing(box):
    box.kubelet().config(maxPods=-1).process(f"--config={CONFIG}")
    assert severities(box.examine()) == [("maxPods", "error")]


def test_a_missing_file_is_an_error_only_once_the_node_has_joined(box):
    box.kubelet().put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN).process(f"--config={CONFIG}")
    assert box.examine().findings == []
    assert severities(box.put(JOINED, "").examine()) == [(CONFIG, "error")]


def test_a_directory_of_drop_ins_must_exist(box):
    box.kubelet().config().put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config-dir=/etc/k.d\n")
    assert "mkdir -p /etc/k.d" in only(box.examine().findings, "kubelet-config-invalid").fix
    assert box.put("/etc/k.d/README", "").examine().findings == []


def test_unused_kubeadm_packages_do_not_hide_k3s(box):
    k3s(box).put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN).put("/var/lib/rancher/k3s/agent/kubelet.kubeconfig", "")
    outcome = box.examine()
    assert (outcome.facts.installer, outcome.findings) == ("k3s", [])


@pytest.mark.parametrize("argument", ["feature-gates+=Gone=true", "--feature-gates-=Gone=true"])
def test_k3s_adds_to_its_own_flag(box, argument):
    k3s(box).put("/etc/rancher/k3s/config.yaml", f"kubelet-arg:\n- {argument}\n- fail-swap-on\n")
    assert severities(box.examine()) == [("Gone", "warning")]


def test_k3s_copies_what_kubelet_arg_names_over_its_own_files(box):
    k3s(box).config(path=f"{K3S_DIR}/10-cli-config.conf", maxPods=-1).config(path="/etc/own.yaml")
    box.config(path=f"{K3S_DIR}/20-cli-config-dir/a.conf", port=-1).config(path="/etc/own.d/a.conf", podsPerCore=-1)
    box.put("/etc/rancher/k3s/config.yaml", "kubelet-arg: [config=/etc/own.yaml, config-dir=/etc/own.d]\n")
    assert "podsPerCore in /etc/own.d/a.conf" in only(box.examine().findings, "kubelet-config-invalid").message


def test_rke2s_next_start_has_the_flags_of_its_file_and_not_those_that_it_made(box):
    own = "--config-dir=/var/lib/rancher/rke2/agent/etc/kubelet.conf.d"
    box.kubelet("1.36.3+rke2r1").process(own, "--containerd=/run/k3s/containerd/containerd.sock")
    box.kubelet("1.36.3+rke2r1", "/usr/local/bin/rke2", says="rke2 version").set(node_features_target_version="1.37")
    box.put("/etc/systemd/system/multi-user.target.wants/rke2-agent.service", "")
    for unit in ("server", "agent"):
        box.put(f"/usr/local/lib/systemd/system/rke2-{unit}.service", f"ExecStart=/usr/local/bin/rke2 {unit}\n")
    assert box.examine().findings == []
    box.put("/etc/rancher/rke2/config.yaml", "kubelet-arg: feature-gates=SidecarContainers=true\n")
    fix = only(box.examine().findings, "kubelet-gate-blocks-upgrade").fix
    assert (
        fix == "Remove SidecarContainers from /etc/rancher/rke2/config.yaml. Then run `systemctl restart rke2-agent`."
    )


@pytest.mark.parametrize("with_unit", [False, True])
def test_an_edit_of_a_units_drop_in_needs_daemon_reload(box, with_unit):
    box.kubelet().config().put(DROP_IN, '[Service]\nEnvironment="KUBELET_EXTRA_ARGS=--network-plugin=cni"\n')
    box.put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN if with_unit else "")
    assert only(box.examine().findings, "kubelet-flag-invalid").fix == (
        f"Remove --network-plugin from {DROP_IN}. Then run `systemctl daemon-reload && systemctl restart kubelet`."
    )


@pytest.mark.parametrize(
    ("path", "lasts"),
    [
        (CONFIG, "the ConfigMap kube-system/kubelet-config"),
        ("/etc/kubernetes/kubelet-config.yaml", "kubelet_feature_gates"),
        ("/var/lib/kubelet/kubelet.conf", "spec.kubelet.featureGates"),
        ("/etc/kubernetes/kubelet/config.json", "NodeConfig"),
        ("/run/k0s/kubelet/config.yaml", "spec.workerProfiles"),
    ],
)
def test_a_fix_names_the_file_with_the_setting_and_the_one_that_lasts(fleet, path, lasts):
    box = fleet["a"].kubelet().config({"Gone": True}, path).process(f"--config={path}")
    fix = only(box.examine().findings, "kubelet-gate-fatal").fix
    assert (f"Remove Gone from {path}." in fix, lasts in fix, "daemon-reload" in fix) == (True, True, False)
    box.config(path=path).runtime(["user_namespaces_host_network"])
    assert lasts in only(fleet.check(workload(**HOST_NETWORK)).findings, "workload-no-node").fix


@pytest.mark.parametrize(("release", "advises_containerd"), [("1.7.28", True), ("2.1.5", False)])
def test_a_new_containerd_is_not_advised_where_only_runc_is_old(fleet, release, advises_containerd):
    fleet["a"].kubelet("1.34.3").config().kernel().runtime(handlers={"": []}, version=release)
    fix = only(fleet.check(workload(**USER_NAMESPACE)).findings, "workload-wont-run").fix
    assert ("Install containerd" in fix, "runc 1.2" in fix) == (advises_containerd, True)


@pytest.mark.parametrize(("release", "verdict"), [("1.6.20", "wont-run"), ("2.1.5", "unchecked")])
def test_a_stopped_runtime_is_judged_by_its_release(fleet, release, verdict):
    box = fleet["a"].kubelet("1.34.3").config().kernel()
    box.put("/usr/bin/containerd", f"#!/bin/sh\necho containerd example v{release}\n").path(
        "/usr/bin/containerd"
    ).chmod(0o755)
    assert fleet.check(workload(**USER_NAMESPACE)).kinds == {"a": verdict}


@pytest.mark.parametrize("said", [[], {"user_namespaces": False}, "user_namespaces=false"])
def test_the_variable_can_say_that_a_runtime_lacks_a_feature(fleet, said):
    box = fleet["a"].kubelet().config().kernel().set(node_features_runtime_features=said)
    assert (fleet.check(workload(**USER_NAMESPACE)).kinds, box.examine().findings) == ({"a": "wont-run"}, [])
    box.runtime(handlers={"": ["user_namespaces"]})
    assert "lacks user_namespaces" in only(box.examine().findings, "feature-variable-differs").message


@pytest.mark.parametrize(("own", "warns"), [({FEATURE: False}, True), ({}, True), ({FEATURE: True}, False)])
def test_gates_in_a_variable_that_the_kubelet_lacks_are_a_warning(box, own, warns):
    box.kubelet().set(node_features_kubelet_gates={FEATURE: True})
    assert box.examine().findings == []
    assert codes(box.config(own).examine().findings) == ["feature-variable-differs"] * warns


def test_gates_in_a_variable_mend_no_file(box):
    box.kubelet().config({"NodeSwap": False}).set(node_features_kubelet_gates={"NodeSwap": True})
    assert CONFIG in only(box.examine().findings, "kubelet-gate-fatal").message


def test_a_setting_is_told_with_its_file_and_each_file_is_read_once(box, monkeypatch):
    box.kubelet().config(maxPods=50, healthzPort=0).put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN)
    box.put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods 60\n").process(f"--config={CONFIG}", "--max-pods=60")
    told = map(KubeletCommands(Root(str(box.root)), for_node()).setting, ("maxPods", "healthzPort", "podCIDR"))
    assert list(told) == [("60", "/etc/default/kubelet"), ("0", CONFIG), None]
    paths, read = [], Root.read
    monkeypatch.setattr(Root, "read", lambda root, path: paths.append(path) or read(root, path))
    box.survey()
    assert (paths.count(CONFIG), paths.count("/etc/default/kubelet")) == (1, 1)


def test_a_new_setting_is_spelt_as_the_installer_takes_it(fleet):
    k3s(fleet["k3s"]).config(path=f"{K3S_DIR}/00-k3s-defaults.conf")
    fleet["kops"].kubelet().config(path="/var/lib/kubelet/kubelet.conf")
    for name, said in (
        ("k3s", "config.yaml, where it is called fail-cgroupv1"),
        ("kops", "kops has no setting for failCgroupV1"),
    ):
        findings = fleet[name].put("/proc/mounts", "tmpfs /sys/fs/cgroup tmpfs ro 0 0\n").examine().findings
        assert said in only(findings, "kubelet-machine-unfit").fix


def test_k3s_follows_an_alias_to_another_key_and_names_what_it_cannot_read(box):
    k3s(box).put("/etc/rancher/k3s/config.yaml", "kube-proxy-arg: &all\n- max-pods=-1\nkubelet-arg: *all\n")
    assert severities(box.examine()) == [("maxPods", "error")]
    box.put("/etc/rancher/k3s/config.yaml", "kubelet-arg:\n  max-pods: 5\n")
    assert "kubelet-arg, on line 1, is not a list" in only(box.examine().findings, "kubelet-unreadable").message


@pytest.mark.parametrize(
    ("line", "errors"), [("profile: cis", 1), ("profile: etcd", 0), ("profile: cis\ndisable-agent: true", 0)]
)
def test_rke2s_cis_profile_protects_the_kernels_defaults(box, line, errors):
    box.kubelet("1.34.1+rke2r1", "/usr/local/bin/rke2", says="rke2 version").put("/proc/sys/kernel/panic", "0\n")
    box.put("/etc/rancher/rke2/config.yaml", f"{line}\n")
    assert [each.subject for each in box.examine().findings] == ["kernel.panic"] * errors


def test_a_file_that_rancher_writes_is_not_the_place_for_a_fix(box):
    k3s(box).put("/etc/rancher/k3s/config.yaml.d/50-rancher.yaml", '{"kubelet-arg": ["max-pods=-1"]}')
    assert "machineGlobalConfig" in only(box.examine().findings, "kubelet-config-invalid").fix


def test_a_containerd_that_the_kubelet_does_not_use_is_not_judged(fleet):
    for box in (k3s(fleet["k3s"]), fleet["kubeadm"].kubelet().config()):
        box.put("/usr/bin/containerd", "#!/bin/sh\necho containerd example 1.4.13\n").path("/usr/bin/containerd").chmod(
            0o755
        )
    assert [severities(box.examine()) for box in fleet.nodes.values()] == [[], [("containerd", "error")]]


@pytest.mark.parametrize(
    ("lines", "subjects"),
    [
        ("ExecStart=/usr/bin/kubelet --fail-swap-on=false", ["ExecStart"]),
        ("ExecStart=\nExecStart=/usr/bin/kubelet --fail-swap-on=false", []),
        ("ExecStartPre=/sbin/swapoff -a", []),
        ("ExecStartPre=/sbin/swapoff -a\nEnvironmentFile=/etc/none", ["/etc/none"]),
        ("EnvironmentFile=/etc/plain", []),
        ("EnvironmentFile=/etc/exported", ["swap"]),
    ],
)
def test_a_unit_is_read_as_systemd_reads_it(box, lines, subjects):
    box.kubelet().config().put(JOINED, "").put("/proc/swaps", SWAP).put(DROP_IN, f"[Service]\n{lines}\n")
    box.put(UNIT, f"[Service]\nExecStart=/usr/bin/kubelet --config={CONFIG} $MORE\n")
    box.put("/etc/plain", "MORE=--fail-swap-on=false\n").put("/etc/exported", "export MORE=--fail-swap-on=false\n")
    assert [each.subject for each in box.examine().findings] == subjects


def test_the_flags_of_a_stopped_wrapper_are_unchecked(box):
    box.kubelet().config().put(UNIT, '[Service]\nExecStart=/bin/bash -c "kubelet --gone"\n')
    assert severities(box.examine(node_features_target_version="1.37")) == [("upgrade", "unchecked")]


def test_a_vendors_gate_stays_a_warning_on_the_way(box):
    box.kubelet("1.34.1-eks-1a2b").config({"OfTheVendor": True})
    assert severities(box.examine(node_features_target_version="1.36")) == [("OfTheVendor", "warning")]


@pytest.mark.parametrize(("state", "errors"), [("", 1), ('{"policyName":"static"}', 1), ('{"policyName":"none"}', 0)])
def test_the_cpu_managers_state_must_be_whole_and_of_its_policy(box, state, errors):
    box.kubelet().config().put("/var/lib/kubelet/cpu_manager_state", state)
    assert codes(box.examine().findings) == ["kubelet-machine-unfit"] * errors


@pytest.mark.parametrize("is_link", [False, True])
@pytest.mark.parametrize("age", [3, 3600])
def test_the_file_of_a_running_kubelet_must_not_go(box, is_link, age):
    box.kubelet().config().process(f"--config={CONFIG}", age=age).path(CONFIG).unlink()
    if is_link:
        box.path(CONFIG).symlink_to("gone.yaml")
    finding = only(box.examine().findings, "kubelet-config-invalid")
    assert (finding.subject, finding.severity) == (CONFIG, "error")


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        (["--kubeconfig=/k/file"], {}),
        (["--kubeconfig=/k/file", "--bootstrap-kubeconfig=/k/gone"], {}),
        (["--client-ca-file=/k/file"], {"authentication": {"x509": {"clientCAFile": "/k/overruled"}}}),
        (["--image-credential-provider-config=/k/file", "--image-credential-provider-bin-dir=/k"], {}),
        ([], {"authentication": {"x509": {"clientCAFile": "/k/file"}}}),
        ([], {"tlsCertFile": "/k/file", "tlsPrivateKeyFile": CONFIG}),
    ],
)
def test_no_other_file_that_a_running_kubelet_was_started_with_may_go(box, flags, fields):
    box.kubelet().config(**fields).put("/k/file", "").process(f"--config={CONFIG}", *flags, age=3600)
    assert "kubelet-config-invalid" not in codes(box.examine().findings)
    box.path("/k/file").unlink()
    finding = only(box.examine().findings, "kubelet-config-invalid")
    assert (finding.subject, finding.severity) == ("/k/file", "error")


def test_a_kubelet_that_can_bootstrap_needs_no_kubeconfig(box):
    flags = ("--kubeconfig=/k/file", "--bootstrap-kubeconfig=/k/bootstrap")
    box.kubelet().config().put("/k/bootstrap", "").process(f"--config={CONFIG}", *flags, age=3600)
    assert "kubelet-config-invalid" not in codes(box.examine().findings)


@pytest.mark.parametrize(("name", "refused"), [("rke2", []), ("k3s", ["--alsologtostderr", "--log-file-max-size"])])
def test_only_rke2_keeps_the_logging_flags_from_the_kubelet(box, name, refused):
    box.kubelet(f"1.34.3+{name}r1", f"/usr/local/bin/{name}", says=f"{name} version")
    box.put(f"/etc/rancher/{name}/config.yaml", "kubelet-arg: [alsologtostderr, log_file_max_size=200, v=2]\n")
    assert sorted(finding.subject for finding in box.examine().findings) == refused


def test_microk8s_is_read_from_its_file_of_arguments(box):
    arguments = "/var/snap/microk8s/current/args/kubelet"
    usual = '--kubeconfig=${SNAP_DATA}/credentials/kubelet.config\n# --gone\n--eviction-hard="memory.available<100Mi"\n'
    box.put(arguments, usual).put("/var/snap/microk8s/current/credentials/kubelet.config", "")
    assert only(box.examine().findings, "kubelet-unreadable").severity == "unchecked"
    outcome = box.put("/snap/microk8s/current/meta/snap.yaml", "name: microk8s\nversion: v1.34.3\n").examine()
    assert (outcome.facts.installer, outcome.facts.kubelet_version, outcome.findings) == ("microk8s", "1.34.3", [])
    [finding] = box.put(arguments, f"{usual}--feature-gates DevicePlugins=true\n").examine().findings
    assert (finding.subject, finding.severity) == ("DevicePlugins", "error")
    assert arguments in finding.fix and "microk8s.daemon-kubelite" in finding.fix


def test_a_kubelet_whose_container_we_may_not_enter_has_no_version(monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    monkeypatch.setattr(os.path, "samefile", lambda *paths: False)
    monkeypatch.setattr(os, "chroot", refuse)
    assert description._ask_version(f"/proc/{os.getpid()}/exe") == (None, "cannot be run inside its container")
