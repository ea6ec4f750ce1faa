"""An audit with no inventory, of a large cluster in the real API server."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ..lab.cluster import Cluster
from ..lab.lab import Lab, detach
from ..lab.processes import wait_until
from ..support import ansible
from ..unit.live import objects
from . import manifests
from .growth import FACTOR
from .measure import MB, BenchError, PeakMemory, Sample, Verdict, forks_of, medians

NODES, PODS, WORKLOADS = 100, 500, 25
"""Those of a usual cluster. The large one has ten such parts."""
FAILING, UNSCHEDULABLE = 20, 40
"""Of a part's pods. The first make the audit list the running ones too, which is its dearest way."""


class Storage(Cluster):
    """No controller runs, since they would find that these nodes have no kubelets."""

    def _serve(self, program, *switches, **flags):
        if program in ("etcd", "kube-apiserver"):
            super()._serve(program, *switches, **flags)

    def _accept_nodes(self):
        self.kubectl("create", "serviceaccount", "default")
        self.socket = self.directory / "proxy.sock"
        proxy = [self.directory / "kubectl", "--kubeconfig", self.kubeconfig, "proxy", f"--unix-socket={self.socket}"]
        detach([*self.lab.enter_hub, *proxy], self.directory, self.directory / "proxy.log")
        wait_until(self.socket.exists, "kubectl proxy")

    def send(self, method, path, body):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.socket))
            connection.request(method, path, json.dumps(body), {"Content-Type": kind})
            answer = connection.getresponse()
            text = answer.read()
        if answer.status >= 300:
            raise BenchError(f"{method} {path}: {text.decode()}")
        return json.loads(text)

    def add_node(self, number):
        node = manifests.node(number)
        self.send("POST", "/api/v1/nodes", node)
        self.send("PATCH", f"/api/v1/nodes/node-{number}", {"spec": {"taints": None}})

    def add_workload(self, number):
        labels = {"app": f"app-{number}"}
        template = {"metadata": {"labels": labels}, "spec": pod_spec(number)}
        spec = {"replicas": PODS // WORKLOADS, "selector": {"matchLabels": labels}, "template": template}
        self.send(
            "POST", "/apis/apps/v1/namespaces/default/deployments", {"metadata": {"name": labels["app"]}, "spec": spec}
        )

    def add_pod(self, number):
        (part, within), app = divmod(number, PODS), number // (PODS // WORKLOADS)
        node, path = f"node-{part * NODES + within % NODES}", "/api/v1/namespaces/default"
        name, spec = f"app-{app}-5d9c-{number}", pod_spec(app)
        if within < FAILING:
            status, spec["nodeName"] = objects.waiting(name, node)["status"], node
            status["containerStatuses"][0]["name"] = "app"
        elif within < FAILING + UNSCHEDULABLE:
            status, spec["nodeSelector"] = objects.unschedulable(name)["status"], {"example.com/label-1": f"w{app}"}
        else:
            status, spec["nodeName"] = objects.running(name, node, since=900)["status"], node
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{app}-5d9c", "uid": str(app)}
        metadata = {
            "name": name,
            "labels": {"pod-template-hash": "5d9c"},
            "ownerReferences": [owner | {"controller": True}],
        }
        made = self.send("POST", f"{path}/pods", {"metadata": metadata, "spec": spec})
        self.send("PATCH", f"{path}/pods/{name}/status", {"status": status})
        if within < FAILING:
            event = objects.failure(name, node)
            event["involvedObject"]["uid"] = made["metadata"]["uid"]
            self.send("POST", f"{path}/events", event)


def pod_spec(number):
    container = {
        "name": "app",
        "image": f"registry.example.com/app-{number}:1.0",
        "env": [{"name": f"SETTING_{index}", "value": "x" * 40} for index in range(20)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
    }
    return {"containers": [container]} | ({"hostUsers": False} if number % 10 == 9 else {})


def family(pid):
    """kubectl counts too."""
    return [pid, *(each for child in forks_of(pid)[1:] for each in family(child))]


def large_cluster(directory, options):
    print("An audit with no inventory, of Nodes and pods in the real API server", flush=True)
    with Lab.start(1) as lab, ThreadPoolExecutor(4) as pool:
        cluster = Storage.start(lab)
        for had, parts in ((0, 1), (1, FACTOR)):
            for add, count in ((cluster.add_node, NODES), (cluster.add_workload, WORKLOADS), (cluster.add_pod, PODS)):
                list(pool.map(add, range(had * count, parts * count)))
            what, run = f"{parts * NODES:,} Nodes and {parts * PODS:,} pods", partial(audit, directory, cluster, parts)
            yield Verdict(f"An audit of {what}", medians(options.rounds, {what: run})[what].seconds, "s", at_most=30)
            run(memory := PeakMemory(family))
            yield Verdict(f"An audit of {what}", memory.bytes / MB, "MB", at_most=500)


def audit(directory, cluster, parts, watch=subprocess.Popen.wait):
    command = [ansible.BIN / "ansible-playbook", "nodeready.k8s.audit", "-e", "nodeready_kubeconfig=default"]
    settings = {"PATH": f"{cluster.directory}:{os.environ['PATH']}", "KUBECONFIG": str(cluster.kubeconfig)}
    report, log = directory / "nodeready-output/report.json", directory / "playbook.log"
    report.unlink(missing_ok=True)
    with log.open("w") as output:
        started, streams = time.perf_counter(), {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        watch(subprocess.Popen(command, cwd=directory, env=ansible.environment(directory, **settings), **streams))
        seconds = time.perf_counter() - started
    found = json.loads(report.read_text()) if report.exists() else {"counts": {}, "findings": []}
    unplaced = sum(each["code"] == "workload-no-node" for each in found["findings"])
    expected = parts * (NODES - FAILING), parts * FAILING, parts * UNSCHEDULABLE * WORKLOADS // PODS
    if (found["counts"].get("ready"), found["counts"].get("not-ready"), unplaced) != expected:
        raise BenchError(f"{log.read_text()}\nThe audit was meant to find each failing node and workload")
    return Sample(seconds)
