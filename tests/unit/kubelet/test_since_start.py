"""Whether a daemon's files have changed since it started, however they were changed."""

import subprocess
import time

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._config.record import Record
from ansible_collections.nodeready.k8s.plugins.module_utils._config.survey import edited_files
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime.config_files import ConfigFiles
from ansible_collections.nodeready.k8s.plugins.module_utils._node.files import sha256_of
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root

from ..features.sandbox import codes

FLAGS = ("--config=/etc/k/link.yaml", "--config-dir=/etc/k/d")
# Each is run in /etc, where the files under bad/ are older than the kubelet.
FATAL = {
    "mv": "mv bad/main.yaml k/main.yaml",
    "cp -p": "cp -p bad/main.yaml k/main.yaml",
    "a swapped link": "ln -sfn ../bad/main.yaml k/link.yaml",
    "a swapped directory": "mv k old && mv bad k",
    "a drop-in that was moved in": "mv bad/main.yaml k/d/sub/20.conf",
    "a deleted drop-in": "rm k/d/sub/10.conf",
}
HARMLESS = ["true", "chmod 600 k/main.yaml", "chmod 700 k k/d", "touch other k/other"]


def run(box, command):
    subprocess.run(command, shell=True, cwd=box.path("/etc"), check=True)


@pytest.fixture
def running(box, monkeypatch):
    """Its main file is valid only together with its drop-in."""
    box.kubelet("1.34.3").config(path="/etc/k/main.yaml", imageGCLowThresholdPercent=90)
    box.config(path="/etc/k/d/sub/10.conf", imageGCHighThresholdPercent=95)
    box.config({"Fatal": True}, "/etc/bad/main.yaml").backdate("/etc/bad/main.yaml", 200)
    run(box, "mkdir bad/d && ln -s main.yaml k/link.yaml && ln -s main.yaml bad/link.yaml")
    return box.settled_process(monkeypatch, *FLAGS)


@pytest.mark.parametrize("how", FATAL)
def test_a_fatal_configuration_is_found_however_it_came(running, how):
    run(running, FATAL[how])
    assert "error" in [each.severity for each in running.examine().findings]
    assert "edited" in running.survey()["kubelet"]["running"]["changed"].values()


@pytest.mark.parametrize("command", HARMLESS)
def test_new_permissions_and_neighbours_are_no_edit(running, command):
    run(running, command)
    assert codes(running.examine().findings) == []
    assert "edited" not in running.survey()["kubelet"]["running"]["changed"].values()


@pytest.mark.parametrize(
    ("command", "is_ours", "expected"),
    [
        ("touch c/config.toml.bak", False, []),
        ("chmod 600 c/config.toml", False, ["touched"]),
        ("chmod 600 c/config.toml", True, []),
        ("echo >>c/config.toml", True, ["edited"]),
        ("rm c/d/a.toml", False, ["edited"]),
        ("rm c/config.toml", False, ["touched"]),
    ],
)
def test_what_a_restart_of_the_runtime_would_also_apply(box, command, is_ours, expected):
    main = "/etc/c/config.toml"
    box.put(main, 'imports = ["/etc/c/d/*.toml"]\n').put("/etc/c/d/a.toml", "")
    record, started = Record(Root(str(box.root))), time.time()
    record.files = {main: {"sha256": sha256_of(str(box.path(main)))}} if is_ours else {}
    time.sleep(0.05)  # so that whatever follows has a later time
    run(box, command)
    files = ConfigFiles(record.root, ())
    files.collect_runtime(main)
    assert list(edited_files(record, None, files.runtime_sources, started).values()) == expected
