"""Installers that run the provider, the runtime or the kubelet's log in their own process."""

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import logs
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.kubelet.launches import KubeletCommands
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.installers import for_node

from .node import CONFLIST, PORTMAP, SUBNET_FILE
from .test_logs import FAILURE
from .test_promises import node_object
from .test_sandboxes import logs as failing

HOME, OPTIONS = "/var/lib/rancher/k3s", "/etc/rancher/k3s/config.yaml"
FLANNEL = {"type": "flannel"}


def as_k3s(node, home=HOME, options="", networks=None):
    for path in ("/usr/bin/kubelet", "/var/lib/kubelet/config.yaml", "/etc/kubernetes/kubelet.conf", CONFLIST):
        node.remove(path)
    networks = networks or f"{home}/agent/etc/cni/net.d"
    node.put("/etc/systemd/system/k3s-agent.service", "[Service]\nExecStart=/usr/local/bin/k3s agent\n")
    node.put(OPTIONS, options)
    node.put(f"{home}/agent/kubelet.kubeconfig", "kind: Config\n")
    node.put("/etc/containerd/config.toml", "disabled_plugins = ['cri']\n")
    if "docker" not in options:
        cni = f"bin_dir = '{home}/data/cni'\nconf_dir = '{networks}'"
        table = 'plugins."io.containerd.grpc.v1.cri".cni'
        node.put(f"{home}/agent/etc/containerd/config.toml", f"version = 2\n[{table}]\n{cni}\n")
    plugins = ("flannel", "bridge", "host-local", "loopback", "portmap")
    node.put_plugins(dict.fromkeys(plugins, "#!/bin/sh\n"), f"{home}/data/cni")
    node.network(FLANNEL, PORTMAP, path=f"{networks}/10-flannel.conflist")
    node.put("/run/flannel/subnet.env", SUBNET_FILE)


@pytest.mark.parametrize("docker", ["", "docker: true\n", "docker: Yes\n"])
@pytest.mark.parametrize("home", [HOME, "/data/cluster"])
def test_k3s_is_found_wherever_its_data_lies_and_with_either_runtime(node, home, docker):
    as_k3s(node, home, docker + ("" if home == HOME else f"data-dir: {home}/\n"))
    assert node.verdict() == []
    assert node.info()["runtime"]["bin_dirs"] == [f"{home}/data/cni"]


@pytest.mark.parametrize("more", ["ExecStart=\nExecStart=/bin/k3s agent -d /data", "Environment=K3S_DATA_DIR=/data"])
def test_the_unit_may_move_the_data_too(node, more):
    as_k3s(node, "/data")
    node.put("/etc/systemd/system/k3s-agent.service.d/data.conf", f"[Service]\n{more}\n")
    assert node.info()["network"]["file"] == "/data/agent/etc/cni/net.d/10-flannel.conflist"


def test_k3s_is_restarted_in_place_of_flannels_pod(node):
    as_k3s(node)
    assert node.verdict(node_object("10.42.0.0/24")) == [("pod-network-mismatch", "error")]
    assert "cluster-cidr" in node.said and "`systemctl restart k3s-agent`" in node.said
    node.remove("/run/flannel/subnet.env")
    assert node.verdict() == [("provider-down", "error")]
    assert "`systemctl restart k3s-agent`" in node.said and "'s pod" not in node.said


def test_a_sandbox_that_waits_for_flannel_gets_k3ss_advice(node):
    as_k3s(node)
    node.come_alive(failing(["shop/web"], "open /run/flannel/subnet.env: no such file or directory", 90))
    assert node.verdict() == [("sandbox-failing", "error")]
    assert "k3s runs the provider in its own process" in node.said


def test_k3s_brings_flannels_plugin_itself(node):
    as_k3s(node)
    for directory in ("/opt/cni/bin", f"{HOME}/data/cni"):
        node.remove(f"{directory}/flannel")
    assert node.verdict() == [("plugin-unfound", "error")]
    assert "Install k3s again" in node.said


def test_a_flannel_that_was_installed_on_k3s_has_its_pod(node):
    as_k3s(node, networks="/etc/cni/net.d")
    node.remove("/run/flannel/subnet.env")
    assert node.verdict() == [("provider-down", "error")]
    assert "restart Flannel's pod" in node.said


@pytest.mark.parametrize(
    ("options", "log"),
    [
        ("", "/var/lib/rancher/rke2/agent/logs/kubelet.log"),
        ("data-dir: /data", "/data/agent/logs/kubelet.log"),
        ("data-dir: /data\nkubelet-arg: [log_file=/var/log/k.log]", "/var/log/k.log"),
    ],
)
def test_rke2s_options_move_the_kubelets_log(node, options, log):
    node.put("/etc/rancher/rke2/config.yaml", options)
    assert KubeletCommands(Root(str(node.root)), for_node()).log_files("rke2-agent.service") == [log]


def test_k0s_quotes_each_of_the_kubelets_lines_once_more():
    quoted = FAILURE.replace("\\", "\\\\").replace('"', '\\"')
    wrapped = f'time="2027-01-02 10:00:00" level=info msg="{quoted}" component=kubelet stream=stderr'
    plain, by_k0s = (logs.parse_journal(f"5.0 node k0s[7]: {text}") for text in (FAILURE, wrapped))
    assert by_k0s == plain
    assert [each.pod for each in logs.recent(by_k0s, 0, {"u1": 0})] == ["shop/web"]
