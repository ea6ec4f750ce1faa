"""The broker as a real process, with a script in place of kubectl."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Unreachable
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._pods import agent, broker
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import Kubectl

from ...lab.processes import wait_until

KUBECTL = """#!/bin/sh
cd {directory}; echo "$*" >>calls; touch events
[ ! -e "refused-$1" ] || {{ echo 'Error from server (Forbidden): no' >&2; exit 1; }}
case $1 in
config) printf 'https://cluster.invalid lab' ;;
create) exec {python} -I -S create.py ;;
get) exec tail -n +1 -f events ;;
exec) exec {python} -I -S {agent} serve {directory} ;;
esac
"""
CREATE = """import json, sys
for pod in json.load(sys.stdin)["items"]:
    print(json.dumps({"object": pod | {"status": {"phase": "Running"}}}), file=open("events", "a"), flush=True)
    print("pod/" + pod["metadata"]["name"])
"""


@pytest.fixture
def run(tmp_path, monkeypatch, request):
    """A run whose controller is a process that ends when its input is closed."""
    (tmp_path / "kubectl").write_text(KUBECTL.format(directory=tmp_path, python=sys.executable, agent=agent.__file__))
    (tmp_path / "create.py").write_text(CREATE)
    (tmp_path / "kubectl").chmod(0o755)
    for verb in getattr(request, "param", ()):
        (tmp_path / f"refused-{verb}").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(broker, "_STRAGGLER_SECONDS", 0)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as controller:
        controller.store = RunStore(tmp_path)
        controller.broker = broker.broker_of_run(controller.store, Kubectl(None), "ours", controller.pid)
        yield controller
    await_end(controller)


def await_end(run):
    wait_until(lambda: not Path(run.broker.address).parent.exists(), "the broker's end")


def calls(directory, start):
    return [line for line in (directory / "calls").read_text().splitlines() if line.startswith(start)]


def removals(directory):
    return [line for line in calls(directory, "delete") if "fieldSelector" not in line]


def test_tasks_share_a_pod_and_an_exec_until_the_report(run, tmp_path):
    assert Path(run.broker.address).parent.stat().st_mode & 0o777 == 0o700
    for data in (b"first", b"second" * 100_000):
        found = broker.broker_of_run(run.store, Kubectl(None), "ours", run.pid)
        assert broker.NodePod(found, "node", "image").run("cat", data) == (0, data, b"")
    assert not broker.NodePod(found, "node", "image").take_warnings()
    assert not list(broker.remove_pods(run.store))
    await_end(run)
    assert [len(calls(tmp_path, verb)) for verb in ("create", "get", "exec")] == [1, 1, 1]
    assert len(removals(tmp_path)) == 1
    with pytest.raises(Unreachable, match="holds our pods does not answer"):
        broker.NodePod(run.broker, "node", "image").run("true", b"")


def test_the_pods_of_a_controller_that_has_died_are_removed(run, tmp_path):
    broker.NodePod(run.broker, "node", "image").run("true", b"")
    assert not removals(tmp_path)
    run.communicate()
    await_end(run)
    assert removals(tmp_path)


def test_a_failed_removal_is_reported_only_if_a_pod_was_started(run, tmp_path):
    pod = broker.NodePod(run.broker, "node", "image")
    for verb in ("create", "delete"):
        (tmp_path / f"refused-{verb}").touch()
    with pytest.raises(Unreachable, match="Could not start a pod"):
        pod.run("true", b"")
    assert not list(broker.remove_pods(run.store))
    (tmp_path / "refused-create").unlink()
    pod.run("true", b"")
    (finding,) = broker.remove_pods(run.store)
    assert run.broker.namespace.run in finding.fix


@pytest.mark.parametrize("run", [["delete"]], indirect=True)
def test_a_login_that_may_not_delete_pods_is_warned_once(run):
    pod, warnings = broker.NodePod(run.broker, "node", "image"), []
    wait_until(lambda: warnings.extend(pod.take_warnings()) or warnings, "the warning")
    assert "may not delete pods in the namespace ours" in warnings[0] and run.broker.namespace.run in warnings[0]
    assert not pod.take_warnings()
