"""Manifests of any size, shaped like a cluster's own."""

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
