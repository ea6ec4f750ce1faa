import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._ansible.failures import explain, unreachable

NO_REPLY = "Module result deserialization failed: No start of json char found"


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("Failed to connect to the host via ssh: admin@192.0.2.1: Permission denied (publickey).", "ansible_user"),
        ("Failed to connect to the host via ssh: Host key verification failed.", "known_hosts"),
        ("ssh: Could not resolve hostname node-1: Name or service not known", "ansible_host"),
        ("Timeout (12s) waiting for privilege escalation prompt:", "ansible_become_method"),
        ("Failed to create temporary directory. In some cases, you may have", "ansible_remote_tmp"),
        ("ssh: connect to host 192.0.2.1 port 22: Connection refused", "its SSH service"),
    ],
)
def test_the_fix_for_an_unreachable_node_follows_the_cause(said, fix):
    assert fix in unreachable(said).fix


@pytest.mark.parametrize(
    ("result", "fix"),
    [
        ({"msg": "Missing sudo password"}, "Add --ask-become-pass"),
        ({"msg": "Incorrect sudo password"}, "Give the login user's password"),
        ({"module_stderr": "sudo: a password is required\n", "msg": NO_REPLY}, "Add --ask-become-pass"),
        ({"module_stderr": "/bin/sh: 1: sudo: not found\n", "msg": NO_REPLY}, "Install sudo"),
    ],
)
def test_the_fix_for_sudo_follows_the_cause(result, fix):
    finding = explain(result)
    assert finding.code == "node-no-root"
    assert finding.fix.startswith(fix)


def test_a_missing_reply_is_named_only_when_the_node_said_nothing():
    assert explain({"module_stderr": "Killed\n", "msg": NO_REPLY}).message == "Killed"
    assert explain({"msg": NO_REPLY}).message == NO_REPLY
