"""What the report says when Ansible cannot run a module, from the real words of Ansible, ssh and sudo."""

from typing import NamedTuple

import pytest

from ..support import ansible

pytestmark = pytest.mark.lab


class Fault(NamedTuple):
    script: str
    variables: dict
    code: str
    said: str
    fix: str


WANT_PASSWORD = "sed -i s/NOPASSWD:// /etc/sudoers"
FAULTS = {
    "wrong key": Fault(
        "ssh-keygen -y -f /etc/ssh/lab_host_key >/etc/ssh/lab_authorized_keys",
        {},
        "node-unreachable",
        "Permission denied",
        "--private-key",
    ),
    "unknown host key": Fault(
        ":",
        {"ansible_ssh_common_args": "-o UserKnownHostsFile=/dev/null"},
        "node-unreachable",
        "Host key",
        "known_hosts",
    ),
    # The lab's ssh looks the name up in the hub, which has no route out.
    "unknown name": Fault(
        ":", {"ansible_host": "absent.lab.invalid"}, "node-unreachable", "absent.lab.invalid", "ansible_host"
    ),
    "connection refused": Fault(":", {"ansible_port": 23}, "node-unreachable", "refused", "its SSH service"),
    "no sudo password": Fault(WANT_PASSWORD, {}, "node-no-root", "password", "Add --ask-become-pass"),
    "wrong sudo password": Fault(
        WANT_PASSWORD, {"ansible_become_password": "hunter2"}, "node-no-root", "password", "the login user's password"
    ),
    "no sudo": Fault("rm /usr/bin/sudo", {}, "node-no-root", "sudo: not found", "Install sudo"),
    "no prompt": Fault(
        r"printf '#!/bin/sh\nexec sleep 600\n' >/usr/bin/sudo",
        {"ansible_ssh_timeout": 5},
        "node-unreachable",
        "privilege escalation prompt",
        "ansible_become_method",
    ),
    "unwritable tmp": Fault(
        "chown root /home/deploy",
        {"ansible_pipelining": False},
        "node-unreachable",
        "temporary directory",
        "ansible_remote_tmp",
    ),
    "no python": Fault("rm /usr/bin/python3", {}, "node-no-python", "python3", "Install Python"),
    "killed module": Fault(
        "echo 'import os; os.kill(os.getpid(), 9)' | install -D -m 644 /dev/stdin"
        " $(python3 -c 'import site; print(site.getsitepackages()[0])')/kill.pth",
        {},
        "node-failed",
        "Killed",
        "Remove the cause",
    ),
    "crashed module": Fault(
        """echo 'import sys; sys.modules["gc"] = None' | install -D -m 644 /dev/stdin"""
        " $(python3 -c 'import site; print(site.getsitepackages()[0])')/crash.pth",
        {},
        "node-failed",
        "import of gc halted",
        "Remove the cause",
    ),
}


def break_nodes(lab, directory):
    """Give each node one fault. Returns the node's name for each."""
    nodes = dict(zip(FAULTS, lab.nodes, strict=True))
    for name, node in nodes.items():
        node.sh(FAULTS[name].script)
    lab.inventory(directory, {node.name: FAULTS[name].variables for name, node in nodes.items()})
    return {name: node.name for name, node in nodes.items()}


@pytest.fixture(scope="module")
def findings(make_module_lab, tmp_path_factory):
    directory = tmp_path_factory.mktemp("failures")
    hosts = break_nodes(make_module_lab(len(FAULTS)), directory)
    run = ansible.playbook(directory, "audit", "--tags", "cni_plugins", "--forks", len(FAULTS))
    assert run.code == 2, run.output
    return {name: run.report["nodes"][host]["findings"] for name, host in hosts.items()}


@pytest.mark.parametrize("name", FAULTS)
def test_the_report_names_the_cause_and_its_fix(findings, name):
    (finding,) = findings[name]
    assert finding["code"] == FAULTS[name].code, finding
    assert FAULTS[name].said in finding["message"]
    assert FAULTS[name].fix in finding["fix"], finding


def test_a_killed_module_is_not_buried_under_ansibles_own_words(findings):
    assert findings["killed module"][0]["message"] == "Killed"
