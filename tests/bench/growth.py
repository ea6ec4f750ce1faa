"""How site's cost grows with the nodes and with the manifests, on sandboxes that have nothing to change."""

import re
import sys
from collections import Counter
from pathlib import Path

from ..support import ansible, tools
from . import manifests
from .measure import MB, SITE, BenchError, Controller, PeakMemory, Verdict, forks_of, medians

FACTOR = 10
METERED_PYTHON = """#!/bin/bash
tee >(wc -c >>{directory}/bytes) | {python} "$@"
status=$?
times >>{directory}/times
exit $status
"""


def converged(directory, options, hosts, documents):
    directory.mkdir()
    names = [f"node{number}" for number in range(1, hosts + 1)]
    ansible.sandboxes(
        directory,
        {name: {} for name in names},
        nodeready_manifests=manifests.write(directory / "manifests", documents),
        cni_plugins_source=str(tools.CONDA_PLUGINS),
        cni_plugins_selection="minimal",
        cni_plugins_verify=False,
        node_features_kubelet_version="1.36.0",
    )
    controller = Controller(directory, options.forks)
    controller.run(SITE, "--tags=cni_plugins", changes=True)
    return controller


def compare(rounds, controllers):
    """The median seconds of each one's rerun."""
    runs = {name: lambda one=one: one.run(SITE, changes=False) for name, one in controllers.items()}
    return [sample.seconds for sample in medians(rounds, runs).values()]


def fleet_cost(directory, options, hosts):
    """The controller's own share. A script around the nodes' Python counts what they are sent, and what they spend."""
    controller = converged(directory, options, hosts, documents=100)
    python = directory / "python"
    python.write_text(METERED_PYTHON.format(python=sys.executable, directory=directory))
    python.chmod(0o755)
    memory = PeakMemory(forks_of, pause=0.25)
    run = controller.run(SITE, f"-eansible_python_interpreter={python}", changes=False, watch=memory)
    spent = re.findall(r"(\d+)m([\d.]+)s", (directory / "times").read_text())
    processor = (run.processor - sum(60 * int(minutes) + float(seconds) for minutes, seconds in spent)) / hosts
    sent = sum(map(int, (directory / "bytes").read_text().split())) / hosts
    print(
        f"  {hosts} nodes: {run.seconds:.1f} s and {memory.bytes / MB:.0f} MB;"
        f" for each node, {processor:.3f} s of the controller's processor and {sent / MB:.3f} MB sent",
        flush=True,
    )
    return processor, memory.bytes


def more_nodes(directory, options):
    print("Site without the proof, on more sandboxes; one round")
    few, many = options.sandboxes, options.sandboxes * FACTOR
    (small, _), (large, memory) = (fleet_cost(directory / str(count), options, count) for count in (few, many))
    yield Verdict(f"{many} nodes against {few}", large / small, "× the controller's time for each node", at_most=1.2)
    yield Verdict(f"{many} nodes", memory / MB, "MB in the controller and its forks", at_most=500)


def more_manifests(directory, options):
    print("Site without the proof, with more manifests; on one sandbox, so that the cost of nodes does not hide theirs")
    counts = (options.documents, options.documents * FACTOR)
    small, large = (converged(directory / str(count), options, 1, count) for count in counts)
    few, many = compare(options.rounds, {f"{counts[0]} documents": small, f"{counts[1]} documents": large})
    yield Verdict(f"{counts[1]} documents against {counts[0]}", many / few, "× the time", at_most=12)
    reads = most_reads(converged(directory / "fleet", options, options.nodes, counts[1]))
    yield Verdict(f"{counts[1]} documents for {options.nodes} nodes", reads, "× each file is read", at_most=1)


def most_reads(controller):
    """How often the most read manifest is opened, by any process of one run."""
    watched, log = controller.directory / "manifests", controller.directory / "reads.log"
    log.touch()
    hook = {"PYTHONPATH": Path(__file__).parent / "count_reads", "BENCH_WATCHED": f"{watched}/", "BENCH_LOG": log}
    controller.run(SITE, changes=False, env=hook)
    # `open` with an opener also calls `os.open`, for one read, so the two are counted apart.
    reads = Counter(log.read_text().splitlines())
    if {line.partition(" ")[2] for line in reads} != set(map(str, watched.iterdir())):
        raise BenchError("Not every manifest was seen being read, so the count means nothing")
    return max(reads.values())
