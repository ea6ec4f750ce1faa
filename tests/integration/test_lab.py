"""The lab itself: its nodes are real and separate, and the machine is the same afterwards."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ..lab import lab as lab_module
from ..lab import runtime, scenarios
from ..lab.lab import Lab
from ..lab.processes import LabError, record, running, wait_until
from ..support import ansible, tools

KUBELET_SYSCTLS = {
    "vm/overcommit_memory": "1",
    "vm/panic_on_oom": "0",
    "kernel/panic": "10",
    "kernel/panic_on_oops": "1",
    "kernel/keys/root_maxkeys": "1000000",
    "kernel/keys/root_maxbytes": "25000000",
}

OWNER = """
import sys
from tests.lab import runtime
from tests.lab.lab import Lab
lab = Lab.start(1)
runtime.start_containerd(lab["node1"])
print(lab.directory, flush=True)
sys.stdin.read()
"""


def machine():
    sysctls = [*KUBELET_SYSCTLS, "net/ipv4/ip_forward", "kernel/hostname"]
    return {
        "sysctls": {name: Path("/proc/sys", name).read_text() for name in sysctls},
        "links": sorted(os.listdir("/sys/class/net")),
        "firewall": subprocess.check_output([tools.program("iptables"), "--table", "nat", "--list-rules"]),
        "mounts": Path("/proc/self/mounts").read_text(),
        "paths": [os.path.exists(path) for path in ("/opt/cni", "/etc/cni", "/var/lib/kubelet", "/run/containerd")],
    }


class Remains:
    """Whatever of a running lab could outlive it."""

    def __init__(self, lab, directory):
        self.paths = [lab.directory, *runtime.lab_groups(lab["node1"])]
        self.hub = directory / "hub"
        record(lab.hub_pid, self.hub)
        assert all(path.exists() for path in self.paths)

    def left(self):
        return running(self.hub) or [path for path in self.paths if path.exists()]


@pytest.fixture
def owner(make_lab):
    """Another process with a lab of its own; make_lab is here to skip without root."""
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, cwd=tools.REPO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.mark.lab
def test_ansible_reaches_nodes_by_ssh_and_sudo_on_either_python(make_lab, tmp_path):
    lab = make_lab(3)
    lab["node1"].stop_sshd()
    lab.inventory(tmp_path, hosts={"node3": {"ansible_python_interpreter": tools.in_node(tools.PYTHON_39)}})
    note = "echo $SUDO_USER $(id -un) $(hostname) $(readlink /proc/$PPID/exe) >/opt/seen"

    run = ansible.tasks(tmp_path, [{"shell": note}], become=True)

    assert run.code == 4
    assert "Connection refused" in run.output
    assert lab["node2"].read("/opt/seen").startswith("deploy root node2 /usr/bin/python3")
    assert lab["node3"].read("/opt/seen") == "deploy root node3 /lab/python3.9/bin/python3.9\n"
    assert lab.traffic()["node2"][0] > 50_000 > lab.traffic()["node1"][0]


@pytest.mark.lab
def test_nodes_share_no_file_with_each_other_or_the_machine(make_lab, tmp_path):
    node, neighbour = make_lab(2).nodes
    namesake = make_lab(1)["node1"]
    paths = [f"{top}/{node.directory.parent.name}" for top in ("/opt", "/etc", "/usr/bin", "/var/lib", "/root", "")]
    for path in paths:
        node.put(path, "mine")
    node.run("rm", "/usr/bin/curl")

    assert {node.read(path) for path in paths} == {"mine"}
    assert not any(
        os.path.exists(path) or neighbour.path(path).exists() or namesake.path(path).exists() for path in paths
    )
    assert os.path.exists("/usr/bin/curl")
    assert neighbour.path("/usr/bin/curl").exists()
    assert not node.path(tmp_path).exists()
    assert node.run("touch", "/lab/x", check=False).stderr.endswith("Read-only file system\n")


@pytest.mark.lab
def test_a_real_pod_runs_and_the_machine_is_unchanged(make_lab, tmp_path):
    before = machine()
    lab = make_lab()
    node = lab["node1"]
    node.put_plugins(tools.need(tools.CONDA_PLUGINS), "loopback", "bridge", "host-local", "portmap")
    runtime.start_containerd(node)
    runtime.add_pod(node)
    runtime.start_kubelet(node)

    assert wait_until(lambda: lab.fetch(node, 8080), "the pod") == "hello from the pod\n"
    assert {name: node.read(f"/proc/sys/{name}").strip() for name in KUBELET_SYSCTLS} == KUBELET_SYSCTLS
    assert machine() == before

    remains = Remains(lab, tmp_path)
    lab.stop()
    assert not remains.left()


@pytest.mark.lab
def test_a_killed_run_leaves_nothing(owner, tmp_path):
    remains = Remains(Lab(owner.stdout.readline().strip()), tmp_path)
    owner.kill()
    wait_until(lambda: not remains.left(), "the lab to go", 30)


@pytest.mark.lab
def test_the_next_lab_removes_one_whose_watcher_was_killed_too(owner, make_lab, tmp_path):
    lab = Lab(owner.stdout.readline().strip())
    remains = Remains(lab, tmp_path)
    live = make_lab()
    os.kill(wait_until(lambda: running(lab.directory / "watcher"), "the watcher"), signal.SIGKILL)
    owner.kill()
    owner.wait()

    make_lab()

    wait_until(lambda: not remains.left(), "the lab to go", 30)  # another test's lab may have begun on it
    assert live["node1"].sh("hostname") == "node1\n"


@pytest.mark.lab
def test_a_node_that_cannot_start_says_why_and_leaves_nothing(make_lab, tmp_path, monkeypatch):
    base = shutil.copytree(tools.NODE_BASE, tmp_path / "base", symlinks=True)
    (base / "usr/sbin/sshd").write_text("#!/bin/sh\necho no sshd today; exit 1\n")
    monkeypatch.setattr(tools, "NODE_BASE", base)
    monkeypatch.setattr(lab_module, "PREFIX", f"{lab_module.PREFIX}{os.getpid()}-")

    with pytest.raises(LabError, match="node1 did not start:\nno sshd today"):
        make_lab(2)

    assert not list(lab_module.HOME.glob(f"{lab_module.PREFIX}*"))


def test_only_a_lab_is_ever_removed(tmp_path):
    with pytest.raises(LabError, match="not the directory of a lab"):
        Lab(tmp_path).stop()
    assert tmp_path.exists()


@pytest.mark.parametrize(("ci", "code", "counts"), [("", 0, "0 failed, 2 skipped"), ("true", 1, "2 failed, 0 skipped")])
def test_without_root_the_lab_scenarios_skip_unless_under_ci(monkeypatch, capsys, ci, code, counts):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setenv("CI", ci)

    assert scenarios.main(["ssh", "kubelet"]) == code

    output = capsys.readouterr().out
    assert output.count("the lab needs root") == 2
    assert output.endswith(f"0 passed, {counts}\n")
