"""What reading the manifests costs: for hosts that each add a document of their own, and for a large export."""

import os
import statistics
import sys
import time

from ..support import ansible
from . import manifests
from .measure import MB, BenchError, Sample, Verdict, medians

sys.path.insert(0, str(ansible.REPO / "collections"))

from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.fleet import read_cluster
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.own_node import network_requirements

HOSTS = 100
EXPORT_BYTES = 60 * MB


def own_documents(directory, options):
    print(f"Reading {options.documents} shared documents for each of {HOSTS} hosts, as the roles do, without Ansible")
    shared = manifests.write(directory / "manifests", options.documents)

    def read(own):
        store, started = RunStore(directory / str(time.monotonic_ns())), time.process_time()
        for number in range(HOSTS):
            host = Host(f"node-{number}", Inputs({"nodeready_manifests": [shared, *own(number)]}), store, (), None)
            if not (network_requirements(host) and host.manifests().extract(read_cluster)):
                raise BenchError("The shared documents were not read")
        return Sample(time.process_time() - started)

    runs = {
        "all alike": lambda: read(lambda number: []),
        "each with its own Node": lambda: read(lambda number: [manifests.node(number)]),
    }
    _alike, own = medians(options.rounds, runs).values()
    yield Verdict(f"An inline document for each of {HOSTS} hosts", own.seconds, "s of processor time", at_most=2)


def large_export(directory, options):
    count = manifests.write_export(directory / "nodes.yaml", EXPORT_BYTES)
    print(f"The plan playbook on an export of {count:,} Nodes, of {EXPORT_BYTES // MB} MB")
    peaks, processor = [], []

    def plan():
        arguments = ["ansible-playbook", ansible.REPO / "plan.yml", "-e", f"nodeready_manifests={directory}/nodes.yaml"]
        arguments += ["-e", f"nodeready_output_dir={directory}/output"]
        log, started = directory / "plan.log", time.perf_counter()
        output = [
            (os.POSIX_SPAWN_OPEN, stream, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644) for stream in (1, 2)
        ]
        process = os.posix_spawn(
            ansible.BIN / arguments[0], arguments, ansible.environment(directory), file_actions=output
        )
        _, status, usage = os.wait4(process, 0)
        if status or "more Nodes" not in (directory / "output/report.json").read_text():
            raise BenchError(f"{log.read_text()}\nThe plan was meant to read every Node, and pass")
        processor.append(usage.ru_utime + usage.ru_stime)
        peaks.append(usage.ru_maxrss * 1024)
        return Sample(time.perf_counter() - started)

    seconds = medians(options.rounds, {"plan": plan})["plan"].seconds
    yield Verdict(f"An export of {EXPORT_BYTES // MB} MB", seconds, "s", at_most=25)
    yield Verdict(
        f"An export of {EXPORT_BYTES // MB} MB", statistics.median(processor), "s of processor time", at_most=25
    )
    yield Verdict(f"An export of {EXPORT_BYTES // MB} MB", max(peaks) / MB, "MB in the largest process", at_most=400)
