"""Measure the collection against its speed targets: python -m tests.bench --help."""

import argparse
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from ..lab.lab import why_unavailable
from ..lab.processes import LabError
from ..support.tools import REPO
from . import growth, live_cluster, over_ssh, reading, tenfold, through_pods
from .measure import BenchError


def feature_matching(_directory, _options):
    if subprocess.run([sys.executable, "-m", "tests.bench.feature_matching"], cwd=REPO).returncode:
        raise BenchError("tests.bench.feature_matching failed")
    return []


CASES = {
    "rerun": over_ssh.rerun,
    "bundle": over_ssh.installs,
    "portmap": over_ssh.installs,
    "site": over_ssh.site,
    "audit": over_ssh.audit_with_traffic,
    "far-site": over_ssh.far_site,
    "far-bundle": over_ssh.far_bundle,
    "cluster": live_cluster.large_cluster,
    "pods": through_pods.audit,
    "nodes": growth.more_nodes,
    "manifests": growth.more_manifests,
    "tenfold": tenfold.without_nodes,
    "inline": reading.own_documents,
    "export": reading.large_export,
    "features": feature_matching,
}
WITHOUT_A_LAB = ("nodes", "manifests", "tenfold", "inline", "export", "features")


def positive(text):
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description="Measure speed against the targets.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=positive, default=3, help="(default: %(default)s)")
    parser.add_argument("--forks", type=positive, default=10, help="(default: %(default)s)")
    tenfold = "(default: %(default)s; the case {} also takes ten times as many)"
    parser.add_argument("--nodes", type=positive, default=20, help="over SSH (default: %(default)s)")
    parser.add_argument(
        "--members", type=positive, default=10, help="of the cases audit and pods (default: %(default)s)"
    )
    parser.add_argument("--sandboxes", type=positive, default=100, help=tenfold.format("nodes"))
    parser.add_argument("--documents", type=positive, default=500, help=tenfold.format("manifests"))
    options = parser.parse_args()
    options.cases = set(options.cases or CASES)
    if unknown := options.cases - set(CASES):
        parser.error(f"no case is named {', '.join(sorted(unknown))}; there are {', '.join(CASES)}")
    return options


def main(options):
    benches = dict.fromkeys(bench for case, bench in CASES.items() if case in options.cases)
    if options.cases - set(WITHOUT_A_LAB) and (reason := why_unavailable()):
        raise BenchError(f"Only the cases {', '.join(WITHOUT_A_LAB)} can run: {reason}")
    print(
        f"ansible-core {version('ansible-core')}, {os.cpu_count()} cores at load {os.getloadavg()[0]:.1f}, "
        f"{options.forks} forks, pipelining; medians of {options.rounds} rounds, with their range"
    )
    verdicts = []
    try:
        for bench in benches:
            print(flush=True)
            with tempfile.TemporaryDirectory(prefix="nodeready-bench-") as directory:
                verdicts += bench(Path(directory), options)
    finally:
        if verdicts:
            print("\n| Case | Median | Range | Target | |\n|---|---|---|---|---|", *verdicts, sep="\n")


if __name__ == "__main__":
    try:
        main(parse())
    except (BenchError, LabError) as error:
        sys.exit(str(error))
