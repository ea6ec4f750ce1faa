"""Starting pods, with a local process in place of kubectl's watch."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Unreachable
from ansible_collections.nodeready.k8s.plugins.plugin_utils._pods import starter
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import explain

from ...lab.processes import wait_until
from .local import stream_of


class Cluster:
    """Stands for the namespace. A pod takes the phase that its node is named for. `cat` is a watch that tells all."""

    name, run = "ours", "1"

    def __init__(self, script="cat"):
        self.script, self.pods, self.watches, self.removed, self.batches = script, {}, [], [], []
        self.starter = starter.Starter(self)

    @contextmanager
    def watch(self):
        with stream_of(self.script) as stream:
            self.watches.append(stream)
            yield stream

    def create_all(self, pods):
        self.batches.append(len(pods))
        admitted = [pod for pod in pods if pod["spec"]["nodeName"] != "Refused"]
        for pod in admitted:
            self.pods[pod["metadata"]["name"]] = stored = pod | {"status": {"phase": pod["spec"]["nodeName"]}}
            if self.script == "cat":
                self.watches[-1].write(json.dumps({"object": stored}).encode() + b"\n")
        return [pod["metadata"]["name"] for pod in admitted]

    def create(self, pod):
        raise explain(f'Error from server (Forbidden): pods "{pod["metadata"]["name"]}" is forbidden: exceeded quota')

    def pod(self, name):
        return self.pods[name]

    def sandbox_failure(self, _name):
        return ""

    def remove_at_once(self, name):
        self.removed.append(name)


def test_one_watch_serves_all_pods_and_ends_with_the_run():
    cluster = Cluster()
    cluster.pod = None
    with ThreadPoolExecutor(8) as threads:
        names = list(threads.map(cluster.starter.start, ["Running"] * 20, ["image"] * 20))
    cluster.starter.close()
    (watch,) = cluster.watches
    assert sorted(names) == sorted(cluster.pods) and watch.process.wait(60)
    with pytest.raises(Unreachable, match="the run has ended"):
        cluster.starter.start("Running", "image")
    assert len(cluster.pods) == 20


def test_pods_that_wait_are_made_together_and_only_the_refused_one_fails():
    cluster = Cluster()
    with ThreadPoolExecutor(3) as threads:
        with cluster.starter._creating:
            starts = [
                threads.submit(cluster.starter.start, node, "image") for node in ("Running", "Refused", "Running")
            ]
            wait_until(lambda: len(cluster.starter._unsent) == 3, "the three requests")
        assert "ResourceQuota" in starts.pop(1).exception().findings[0].fix
        assert {each.result() for each in starts} == set(cluster.pods) and cluster.batches == [3]
    cluster.starter.close()


@pytest.mark.parametrize("script", ["true", "cat >/dev/null"], ids=["ends", "stays silent"])
def test_a_watch_that_tells_nothing_fails_no_pod(script, monkeypatch):
    monkeypatch.setattr(starter, "_ANSWER_SECONDS", 0.1)
    cluster = Cluster(script)
    assert [cluster.starter.start("Running", "image")] == list(cluster.pods)
    cluster.starter.close()


def test_a_pod_that_no_kubelet_takes_is_removed(monkeypatch):
    monkeypatch.setattr(starter, "_ANSWER_SECONDS", 0.1)
    cluster = Cluster()
    with pytest.raises(Unreachable, match="has not taken our pod"):
        cluster.starter.start("Pending", "image")
    cluster.starter.close()
    assert cluster.removed == list(cluster.pods)


def test_a_watch_that_is_forbidden_is_named_for_each_pod():
    cluster = Cluster("""echo 'Error from server (Forbidden): User "a" cannot watch resource "pods"' >&2; exit 1""")
    for _ in range(2):
        with pytest.raises(Unreachable, match="Bind the Role"):
            cluster.starter.start("Running", "image")
