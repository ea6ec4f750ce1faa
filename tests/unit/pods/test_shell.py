"""The real agent, as a local process in place of kubectl exec. Only its shell commands run, so it enters no node."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Unreachable
from ansible_collections.nodeready.k8s.plugins.plugin_utils._pods import agent, shell
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import explain

from .local import stream_of

AGENT = Path(agent.__file__)


class Cluster:
    """Stands for the namespace and the starter. A pod is a directory, and each exec takes the next of `faults`."""

    name = "ours"

    def __init__(self, directory):
        self.directory, self.shells = directory, shell.PodShells(self, self)
        self.pods, self.ended, self.faults, self.streams = [], set(), [], []

    def run(self, line, data=b"", node="node"):
        return self.shells.run(node, "image", line, data)

    def start(self, _node, _image):
        self.pods.append(f"pod{len(self.pods)}")
        (self.directory / self.pods[-1]).mkdir()
        return self.pods[-1]

    def close(self):
        pass

    def has_lost(self, pod):
        return pod in self.ended

    @property
    def execs(self):
        return len(self.streams)

    @contextmanager
    def exec(self, pod):
        fault = self.faults.pop(0) if self.faults else "{}"
        if pod in self.ended:
            raise explain("error: cannot exec into a container in a completed pod")
        script = fault.format(f"{sys.executable} -I -S {AGENT} serve {self.directory / pod}")

        with stream_of(script) as stream:
            self.streams.append(stream)
            yield stream


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "_PAUSE_SECONDS", 0)
    made = Cluster(tmp_path)
    yield made
    made.shells.close()
    assert all(stream.process.returncode is not None for stream in made.streams)


def test_a_nodes_commands_share_one_pod_and_one_exec(cluster):
    data = bytes(range(256)) * 4096
    assert cluster.run("cat; echo no >&2; exit 3", data) == (3, data, b"no\n")
    assert cluster.run("kill -9 $$").status == -9
    assert (cluster.pods, cluster.execs) == (["pod0"], 1)


def test_commands_at_once_share_the_pod_and_do_not_wait_for_each_other(cluster, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(2) as threads:
        read, written = threads.map(cluster.run, [f"cat {pipe}", f"echo met >{pipe}"])
    assert (read.output, written.status, cluster.pods) == (b"met\n", 0, ["pod0"])


def test_only_the_latest_execs_stay_open(cluster, monkeypatch):
    monkeypatch.setattr(shell, "_MOST_IDLE_EXECS", 2)
    for node in "abac":
        cluster.run("true", node=node)
    assert [stream.process.poll() is None for stream in cluster.streams] == [True, False, True]
    assert cluster.run("echo b", node="b").output == b"b\n" and len(cluster.pods) == 3


def test_an_exec_that_was_cut_while_idle_is_replaced(cluster, tmp_path):
    cluster.run("true")
    cluster.streams[0].stop()
    assert cluster.run(f"echo ran >>{tmp_path}/runs").status == 0
    assert ((tmp_path / "runs").read_text(), cluster.pods, cluster.execs) == ("ran\n", ["pod0"], 2)


CUTS = {
    "before-any-answer": "true",
    "within-the-input": "dd bs=1 count=400 status=none | {}",
    "before-the-result": "{} | (dd bs=1 count=4 status=none; kill 0)",
    "within-the-result": "{} | (dd bs=1 count=40 status=none; kill 0)",
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_exec_loses_no_result_and_repeats_no_command(cluster, tmp_path, cut):
    cluster.faults = [CUTS[cut]]
    data = b"x" * 1000
    assert cluster.run(f"echo ran >>{tmp_path}/runs; cat", data) == (0, data, b"")
    assert ((tmp_path / "runs").read_text(), cluster.execs) == ("ran\n", 2)


def test_a_pod_that_has_ended_between_two_commands_is_replaced(cluster):
    cluster.run("true")
    cluster.streams[0].stop()
    cluster.ended.add("pod0")
    assert cluster.run("echo again").output == b"again\n" and cluster.pods == ["pod0", "pod1"]


def test_a_command_that_may_have_run_goes_to_no_other_pod(cluster):
    cluster.faults = ["read -r id; echo new"]
    cluster.has_lost = lambda _pod: True
    with pytest.raises(Unreachable, match="may or may not have finished"):
        cluster.run("true")
    assert cluster.pods == ["pod0"]


def test_execs_that_exit_with_0_and_say_nothing_are_no_success(cluster, monkeypatch):
    monkeypatch.setattr(shell, "_FIRST_CONTACT_SECONDS", -1)
    cluster.faults = ["true"]
    with pytest.raises(Unreachable, match="cut without a message"):
        cluster.run("true")


def test_a_missing_permission_is_not_tried_again(cluster):
    said = 'Error from server (Forbidden): User "a" cannot create resource "pods/exec"'
    cluster.faults = [f"echo '{said}' >&2; exit 1"]
    with pytest.raises(Unreachable, match="Bind the Role"):
        cluster.run("true")
    assert cluster.execs == 1


@pytest.mark.parametrize(
    ("command", "arguments", "environment"),
    [
        ("python3", [], {}),
        ("/usr/bin/env python3", [], {}),
        ("https_proxy='a b' /usr/libexec/platform-python /tmp/m.py", ["/tmp/m.py"], {"https_proxy": "a b"}),
    ],
)
def test_any_python_runs_inside_the_node(command, arguments, environment):
    assert shell.request_for(command) == {"is_python": True, "words": arguments, "environment": environment}


@pytest.mark.parametrize("command", ["rm -f -r /tmp/python3", "echo 'open", "A=1", ""])
def test_all_else_runs_in_the_images_shell(command):
    assert shell.request_for(command) == {"is_python": False, "words": ["sh", "-c", command]}


@pytest.mark.parametrize("limit", ["IDLE_SECONDS", "DEADLINE_SECONDS"])
def test_the_pod_ends_by_itself(tmp_path, limit):
    script = f"__name__ = 'agent'\n{AGENT.read_text()}\n{limit} = 0\nwait('.')"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=60).returncode == 0
