"""Time and peak memory of matching 1,000 workloads with 5,000 nodes, each case in a process of its own.

Run it from the repository's root: python -m tests.bench.feature_matching
"""

import multiprocessing
import random
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "collections"))

from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features import filters
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.abilities import ClusterNode
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.control_plane import Stated
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.facts import Member
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import check_fleet
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.nodes import NodeObject
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.gates import Setting
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.reading import Manifests

from ..unit.features import objects

WORKLOADS, NODES = 1_000, 5_000
HOSTNAME = "kubernetes.io/hostname"
NEEDS = (objects.HOST_NETWORK, objects.RESTARTING, objects.USER_NAMESPACE, objects.HOST_NETWORK | objects.RESTARTING)


def alike():
    """Two kinds of node, and workloads that may go anywhere."""
    lists = (objects.DEFAULTS_1_36, [*objects.DEFAULTS_1_36, objects.FEATURE])
    nodes = [objects.node(f"node-{number}", lists[number % 2]) for number in range(NODES)]
    return [objects.workload(name=f"app-{number}", **NEEDS[number % 4]) for number in range(WORKLOADS)], nodes


def varied():
    """No two nodes have the same labels or kernel, and no two workloads the same affinity."""
    chance = random.Random(5)
    nodes = []
    for number in range(NODES):
        labels = {HOSTNAME: f"node-{number}", "pool": f"pool-{number % 50}", "cores": str(chance.randint(2, 192))}
        taints = [{"key": "pool", "value": labels["pool"], "effect": "NoSchedule"}] if number % 50 < 10 else []
        declared = [name for name in (objects.RESTART_ALL, objects.FEATURE) if chance.random() < 0.7]
        node = objects.node(
            f"node-{number}", declared, labels, f"v1.{chance.randint(34, 36)}.{number % 4}", taints=taints
        )
        node["status"]["nodeInfo"]["kernelVersion"] = f"6.{chance.choice((1, 6, 12))}.{number}"
        node["status"]["runtimeHandlers"] = [{"features": {"userNamespaces": chance.random() < 0.9}}]
        nodes.append(node)
    workloads = []
    for number in range(WORKLOADS):
        expressions = [
            {"key": HOSTNAME, "operator": "NotIn", "values": [f"node-{n}" for n in chance.sample(range(NODES), 20)]},
            {"key": "cores", "operator": "Gt", "values": [str(chance.randint(1, 64))]},
        ]
        required = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
        spec = {
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
            "tolerations": [{"key": "pool", "value": f"pool-{number % 10}"}],
        }
        kind = "Deployment" if number % 10 else "DaemonSet"
        workloads.append(objects.workload(kind, f"app-{number}", **spec, **NEEDS[number % 4]))
    return workloads, nodes


def by_report(workloads, nodes, directory):
    manifests = Manifests.find([*workloads, *nodes], (), RunStore(directory))
    control_plane = Stated(settings=(Setting(objects.FEATURE, True, "the benchmark"),))
    facts = {}
    for node in map(ClusterNode.from_object, map(NodeObject.read, nodes)):
        facts[node.name] = SimpleNamespace(
            member=Member(replace(node, host=node.name), manifests, "all", control_plane)
        )
    return sum(len(each.hosts) for row in check_fleet(facts, []).facts.workloads for each in row.verdicts)


def by_filter(workloads, nodes, _):
    return sum(len(each["nodes"]) for row in filters.fit(workloads, nodes, "1.36", print) for each in row["verdicts"])


def measure(fleet, match):
    workloads, nodes = fleet()
    with tempfile.TemporaryDirectory() as directory:
        start, cpu_start = time.perf_counter(), time.process_time()
        pairs = match(workloads, nodes, Path(directory))
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    assert pairs == WORKLOADS * NODES
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{fleet.__name__:<7}{match.__name__:<10}{seconds:6.1f} s ({cpu:.1f} s of CPU){megabytes:6.0f} MB"


def main():
    print(f"Matching {WORKLOADS:,} workloads with {NODES:,} nodes; the target is 10 s and 500 MB")
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        for fleet in (alike, varied):
            for match in (by_report, by_filter):
                print(pool.apply(measure, (fleet, match)))


if __name__ == "__main__":
    main()
