"""Manifests of any size, shaped like a cluster's own."""

import random

import yaml

DOCUMENTS_IN_A_FILE = 100

CLUSTER = {
    "apiVersion": "kops.k8s.io/v1alpha2",
    "kind": "Cluster",
    "metadata": {"name": "bench.example.com"},
    "spec": {"networking": {"cilium": {"chainingMode": "portmap"}}},
}


def document(number):
    """A Deployment, its Service and its ConfigMap, in turn."""
    name = f"app-{number // 3}"
    labels = {"app.kubernetes.io/name": name}
    metadata = {"name": name, "namespace": f"team-{number // 60}", "labels": labels}
    container = {
        "name": "app",
        "image": f"registry.example.com/{name}:1.0",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": f"SETTING_{index}", "value": str(index)} for index in range(5)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    kinds = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        },
        {"apiVersion": "v1", "kind": "Service", "spec": {"selector": labels, "ports": [{"port": 80}]}},
        {"apiVersion": "v1", "kind": "ConfigMap", "data": {"app.conf": "listen 8080\nworkers 4\n"}},
    ]
    return kinds[number % 3] | {"metadata": metadata}


def write(directory, count):
    """Fill a directory with `count` documents, the first a Cluster that needs portmap."""
    directory.mkdir()
    documents = [CLUSTER, *map(document, range(count - 1))]
    for start in range(0, count, DOCUMENTS_IN_A_FILE):
        text = yaml.safe_dump_all(documents[start : start + DOCUMENTS_IN_A_FILE])
        (directory / f"{start:06}.yaml").write_text(text)
    return str(directory)


def node(number):
    """As a kubelet reports itself. Its addresses, IDs and times are its own, and so are half of its images."""
    name, chance = f"node-{number}", random.Random(number)
    address, moment = f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}", f"2026-01-01T00:00:00.{number:06}Z"

    def image(index):
        digest = f"{chance.getrandbits(256) if index % 2 else index:064x}"
        names = [f"registry.example.com/app-{index}@sha256:{digest}", f"registry.example.com/app-{index}:{digest[-7:]}"]
        return {"names": names, "sizeBytes": int(digest[-7:], 16)}

    states = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    times = {"lastHeartbeatTime": moment, "lastTransitionTime": moment}
    resources = {"cpu": "16", "ephemeral-storage": "101430960Ki", "memory": "65842180Ki", "pods": "110"}
    labels = {"kubernetes.io/hostname": name, **{f"example.com/label-{index}": f"v{index}" for index in range(12)}}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "uid": f"{chance.getrandbits(128):032x}", "labels": labels},
        "spec": {"podCIDR": f"{address}/32", "providerID": f"example:///{name}"},
        "status": {
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
            "allocatable": resources,
            "capacity": dict(resources),
            "conditions": [{"type": key, "status": state, "reason": key, **times} for key, state in states.items()],
            "images": list(map(image, range(30))),
            "nodeInfo": {
                "containerRuntimeVersion": "containerd://2.1.4",
                "kernelVersion": "6.12.0",
                "kubeletVersion": "v1.35.2",
                "machineID": f"{chance.getrandbits(128):032x}",
            },
        },
    }


def write_export(path, size):
    """Write what kubectl get nodes -o yaml prints, of at least this many bytes, and give the number of Nodes."""
    with path.open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        count = 0
        while file.tell() < size:
            file.write(yaml.dump([node(count)], Dumper=yaml.CSafeDumper))
            count += 1
        file.write("kind: List\n")
    return count
