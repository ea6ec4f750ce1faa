"""The interfaces that need no node, each at a usual size and at ten times that."""

import json
import time
from functools import partial

from ..support import ansible, canary_cluster
from . import feature_matching, manifests
from .growth import FACTOR
from .measure import PLAYBOOKS, BenchError, Sample, Verdict, medians

USUAL_NODES, USUAL_WORKLOADS, USUAL_SETTINGS = 100, 100, 100
FILTERS = ("cni_assets", "required_features", "feature_fit", "bottlerocket_toml")


def timed(directory, playbook, *arguments, env=None):
    started = time.perf_counter()
    run = ansible.command(directory, "ansible-playbook", playbook, *arguments, env=env)
    if run.code:
        raise BenchError(f"{run.output}\n{playbook.name} was not meant to fail")
    return Sample(time.perf_counter() - started)


def plan(directory, documents):
    given = f"-enodeready_manifests={manifests.write(directory / 'manifests', documents)}"
    accepted = json.dumps({"nodeready_ignore": [{"code": "kops-hook-missing", "reason": "No node is to come."}]})
    return partial(timed, directory, ansible.REPO / "plan.yml", given, f"-e{accepted}")


def canary(directory, nodes):
    """The stand-in's pods run at once, so this is the controller's part of a round, with the stand-in's own time."""
    env = canary_cluster.install(directory, {f"node-{number}": {} for number in range(nodes)})
    return partial(timed, directory, ansible.REPO / "canary.yml", "-enodeready_kubeconfig=kubeconfig", env=env)


def filters(directory, factor):
    workloads, nodes = feature_matching.varied()
    (directory / "workloads.json").write_text(json.dumps(workloads[: factor * USUAL_WORKLOADS]))
    (directory / "nodes.json").write_text(json.dumps(nodes[: factor * USUAL_NODES]))
    labels = "".join(f'"example.com/label-{number}" = "v"\n' for number in range(factor * USUAL_SETTINGS))
    (directory / "settings.toml").write_text(f"[settings.kubernetes.node-labels]\n{labels}")
    run = partial(timed, directory, PLAYBOOKS / "filters.yml", f"-edirectory={directory}")
    return {f"the filter {name}": partial(run, f"-echosen={name}") for name in FILTERS}


def without_nodes(directory, options):
    print(
        f"Whole playbooks on {options.documents} documents, {USUAL_NODES} Nodes, {USUAL_WORKLOADS} workloads or"
        f" {USUAL_SETTINGS} settings, and on ten times as many"
    )
    runs = {}
    for factor in (1, FACTOR):
        (own := directory / str(factor)).mkdir()
        each = {"plan": plan(own, factor * options.documents), "canary": canary(own, factor * USUAL_NODES)}
        runs |= {f"{name}, × {factor}": run for name, run in (each | filters(own, factor)).items()}
    took = medians(options.rounds, runs)
    for name in (name.removesuffix(", × 1") for name in runs if name.endswith(", × 1")):
        growth = took[f"{name}, × {FACTOR}"].seconds / took[f"{name}, × 1"].seconds
        yield Verdict(f"Ten times the input of {name}", growth, "× the time", at_most=FACTOR)
