"""Finding a kubelet, and its settings by its own precedence."""

import json

import pytest

from ..features.objects import DEFAULTS_1_36, FEATURE, RESTART_ALL, kops_cluster, node
from ..features.sandbox import CONFIG, HEADER, codes, only

UNIT = "/usr/lib/systemd/system/kubelet.service"
KUBEADM_DROP_IN = """\
[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml" "OTHER=--v=2"
# ExecStart=/bin/false
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""
FLAG = f"--feature-gates={FEATURE}=true"
# For each installer: its config file, its file of flags with that file's text, and its unit's command.
LAYOUTS = {
    "kubeadm": (
        CONFIG,
        "/etc/default/kubelet",
        f"KUBELET_EXTRA_ARGS={FLAG}\r\n",
        f"--config {CONFIG} $KUBELET_EXTRA_ARGS",
    ),
    "kubespray": (
        "/etc/kubernetes/kubelet-config.yaml",
        "/etc/kubernetes/kubelet.env",
        f'KUBELET_ARGS="--config=/etc/kubernetes/kubelet-config.yaml \\\n{FLAG} \\\n"\n',
        "\\\n\t\t$KUBE_LOG_LEVEL \\\n\t\t$KUBELET_ARGS",
    ),
    "kops": (
        "/var/lib/kubelet/kubelet.conf",
        "/etc/sysconfig/kubelet",
        f'DAEMON_ARGS="{FLAG} --config=/var/lib/kubelet/kubelet.conf"\nHOME="/root"\n',
        '"$DAEMON_ARGS"',
    ),
    "eks": (
        "/etc/kubernetes/kubelet/config.json",
        "/etc/eks/kubelet/environment",
        f"NODEADM_KUBELET_ARGS='--config=/etc/kubernetes/kubelet/config.json --feature_gates \"{FEATURE}=1\"'",
        "$NODEADM_KUBELET_ARGS",
    ),
}


def sources(outcome):
    return {
        name: (value, outcome.facts.returned()["gate_sources"][name])
        for name, value in outcome.facts.returned()["feature_gates"].items()
    }


@pytest.mark.parametrize("with_unit", [False, True])
@pytest.mark.parametrize("installer", LAYOUTS)
def test_a_stopped_kubelet_is_read_from_its_installers_files(box, installer, with_unit):
    config, flags, text, command = LAYOUTS[installer]
    box.kubelet().config({FEATURE: False, "MemoryQoS": True}, config).put(flags, text)
    if with_unit:
        box.put(UNIT, f"[Service]\nEnvironmentFile=-{flags}\nExecStart=/usr/bin/kubelet {command}\n")
    outcome = box.examine()
    assert sources(outcome) == {FEATURE: (True, flags), "MemoryQoS": (True, config)}
    assert (outcome.facts.returned()["installer"], outcome.facts.returned()["kubelet_version"], outcome.findings) == (
        installer,
        "1.36.3",
        [],
    )


def test_k3s_is_read_from_its_drop_ins_and_kubelet_args(box):
    drop_in = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/20-cli-config-dir/10-own.conf"
    box.kubelet("1.36.1+k3s1", "/usr/local/bin/k3s", says="k3s version").config({"MemoryQoS": True}, drop_in)
    box.put("/etc/rancher/k3s/config.yaml", f"token: hunter2\nkubelet-arg:\n  - feature-gates={FEATURE}=true\n")
    box.put("/etc/rancher/k3s/config.yaml.d/9.yaml", "kubelet-arg+: ['--feature-gates=EventedPLEG=true']\n")
    box.runtime().runtime(["user_namespaces_host_network"], path="/run/k3s/containerd/containerd.sock")
    outcome = box.examine()
    assert outcome.facts.returned()["feature_gates"] == {"MemoryQoS": True, FEATURE: True, "EventedPLEG": True}
    assert (outcome.facts.returned()["installer"], outcome.facts.returned()["declared"]) == (
        "k3s",
        [*DEFAULTS_1_36, FEATURE],
    )
    command = (
        "/usr/local/bin/k3s \\\n agent \\\n '--token=hunter2' '--kubelet-arg' 'feature-gates=QOSReserved=true' \\\n"
    )
    box.put("/etc/systemd/system/k3s-agent.service", f"[Service]\nExecStart={command}\n")
    assert box.examine().facts.returned()["feature_gates"] == dict.fromkeys(
        ["MemoryQoS", FEATURE, "EventedPLEG", "QOSReserved"], True
    )
    assert "hunter2" not in json.dumps(box.survey())


def test_a_units_drop_ins_apply_by_name_and_etc_hides_usr(box):
    box.kubelet().config().put(UNIT, "[Service]\nExecStart=/usr/bin/kubelet\n")
    box.put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN)
    box.put(f"{UNIT}.d/20-gates.conf", "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--feature-gates=MemoryQoS=true\n")
    own = "/etc/systemd/system/kubelet.service.d/20-gates.conf"
    box.put(own, f'[Service]\nEnvironment="KUBELET_EXTRA_ARGS={FLAG} --v=2"\n')
    assert sources(box.examine()) == {FEATURE: (True, own)}
    box.put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n")
    assert sources(box.examine()) == {}


def test_precedence_is_file_then_drop_ins_in_walk_order_then_flags(box):
    box.kubelet().config(dict.fromkeys(["MemoryQoS", "QOSReserved", "EventedPLEG", "CSIVolumeHealth", FEATURE], True))
    box.config({"QOSReserved": False, "CSIVolumeHealth": None}, "/etc/k.d/10/z.conf")
    box.config({"QOSReserved": True, "EventedPLEG": False}, "/etc/k.d/10.conf")
    box.config({"EventedPLEG": True, FEATURE: True}, "/etc/k.d/9.conf").config({"MemoryQoS": False}, "/etc/k.d/99.yaml")
    flags = [f"--feature-gates={FEATURE}=true", "--fail-swap-on", "--feature-gates", f"{FEATURE}=false"]
    outcome = box.process("--config", "kubelet/config.yaml", "--config-dir=/etc/k.d", *flags).examine()
    assert sources(outcome) == {
        "MemoryQoS": (True, CONFIG),
        "QOSReserved": (True, "/etc/k.d/10.conf"),
        "EventedPLEG": (True, "/etc/k.d/9.conf"),
        FEATURE: (False, "the kubelet's command line"),
    }
    assert outcome.facts.returned()["running"]


def test_an_unreadable_drop_in_hides_what_is_below_it_but_not_the_flags(box):
    box.kubelet().config({"ExtendWebSocketsToKubelet": False}).put("/etc/k.d/1.conf", "\0")
    gates = (
        box.process(f"--config={CONFIG}", "--config-dir=/etc/k.d", FLAG).examine().facts.returned()["effective_gates"]
    )
    assert (gates["ExtendWebSocketsToKubelet"], gates[FEATURE], gates["UserNamespacesSupport"]) == (None, True, True)


def test_the_binary_runs_once_and_other_flags_stay_on_the_node(box):
    box.kubelet().config().put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN)
    box.process(f"--config={CONFIG}", "--manifest-url-header=Authorization:hunter2")
    assert "hunter2" not in json.dumps(box.survey())
    assert box.path("/usr/bin/kubelet.runs").read_text() == "\n"


@pytest.mark.parametrize("impostor", [{"uid": 54321}, {"pids": "70\t1"}], ids=["another user's", "in a container"])
def test_a_process_that_is_only_named_kubelet_does_not_count(box, impostor):
    detail = box.kubelet().config().process(FLAG, **impostor).examine().facts.returned()
    assert (detail["running"], detail["feature_gates"]) == (False, {})


def test_no_link_leads_out_of_the_root(fleet):
    outside = fleet["outside"].capable()
    for path in ("/usr/bin/kubelet", "/var/lib/kubelet", "/run", "/proc"):
        fleet["a"].path(path).symlink_to(outside.path(path))
    reply = fleet["a"].survey()["kubelet"]
    assert (reply["next"], reply["running"], reply["runtime"]) == (None, None, None)
    assert set(reply["kernel"].values()) == {None}
    assert not outside.path("/usr/bin/kubelet.runs").exists()


def test_a_fresh_node_has_nothing_to_report(box):
    outcome = box.examine(kops_cluster("1.36.3"))
    assert (outcome.findings, outcome.fleet_findings) == ([], [])
    assert (outcome.facts.returned()["kubelet_version"], outcome.facts.returned()["declared"]) == (None, None)


def test_a_kubelet_that_has_not_joined_is_no_error_and_its_gates_are_unknown(box):
    outcome = box.kubelet().put(f"{UNIT}.d/10-kubeadm.conf", KUBEADM_DROP_IN).examine()
    assert (outcome.findings, outcome.facts.returned()["declared"]) == ([], [])
    assert RESTART_ALL in outcome.facts.returned()["undetermined"]


@pytest.mark.parametrize("content", [b"\x7fELF for another machine", b"#!/bin/sh\nexit 1\n"])
def test_a_binary_without_a_version_is_unchecked(box, content):
    outcome = box.kubelet().put("/usr/bin/kubelet", content).config().examine()
    assert "/usr/bin/kubelet" in only(outcome.findings, "kubelet-unreadable").message
    assert outcome.facts.returned()["declared"] is None


@pytest.mark.parametrize(
    "planned",
    [kops_cluster("1.36.3", kubelet={"featureGates": {FEATURE: "true"}}), HEADER | {"featureGates": {FEATURE: True}}],
)
def test_the_manifests_gates_stand_in_until_the_node_has_its_own(box, planned):
    box.set(node_features_kubelet_version="v1.36.3", node_features_runtime_features="user_namespaces_host_network")
    assert box.examine(planned).facts.returned()["declared"] == [*DEFAULTS_1_36, FEATURE]
    assert box.config().examine(planned).facts.returned()["declared"] == DEFAULTS_1_36


def test_a_variable_that_the_node_contradicts_is_used_and_reported(box):
    box.capable("1.35.2", features=())
    outcome = box.examine(
        node_features_kubelet_version="1.36", node_features_runtime_features=["user_namespaces_host_network"]
    )
    assert FEATURE in outcome.facts.returned()["declared"]
    assert codes(outcome.findings) == ["feature-variable-differs"] * 2


def test_a_bottlerocket_host_is_never_contacted(box):
    box.survey = pytest.fail
    upgrading = box.examine(node("a", DEFAULTS_1_36), nodeready_os="bottlerocket", node_features_target_version="1.37")
    assert (upgrading.findings, upgrading.facts.returned()["declared"]) == ([], DEFAULTS_1_36)
    outcome = box.examine(nodeready_os="bottlerocket")
    assert (outcome.findings, outcome.fleet_findings, outcome.facts.returned()["declared"]) == ([], [], None)
    assert (
        box.examine(nodeready_os="bottlerocket", node_features_kubelet_version="1.36").facts.returned()["declared"]
        == DEFAULTS_1_36
    )
