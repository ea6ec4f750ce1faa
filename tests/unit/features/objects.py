"""Kubernetes objects, as short as the tests can have them."""

FEATURE = "UserNamespacesHostNetworkSupport"
RESTART_ALL = "RestartAllContainersOnContainerExits"
DEFAULTS_1_36 = [
    "ExtendWebSocketsToKubelet",
    "InPlacePodLevelResourcesVerticalScaling",
    "InPlacePodVerticalScalingInitContainers",
    RESTART_ALL,
]

USER_NAMESPACE = {"hostUsers": False}
HOST_NETWORK = {"hostUsers": False, "hostNetwork": True}
RESTARTING = {"containers": [{"name": "app", "restartPolicyRules": [{"action": "RestartAllContainers"}]}]}


def workload(kind="Deployment", name="web", **spec):
    spec = {"containers": [{"name": "app"}], **spec}
    template = {"template": {"spec": spec}}
    bodies = {"Pod": {"spec": spec}, "PodTemplate": template, "CronJob": {"spec": {"jobTemplate": {"spec": template}}}}
    return {"kind": kind, "metadata": {"name": name}, **bodies.get(kind, {"spec": template})}


def node(name, declared=None, labels=None, version="v1.36.3", **spec):
    """Without `declared` it has no status, and gives only labels and taints."""
    status = {"nodeInfo": {"kubeletVersion": version}, "declaredFeatures": declared or None}
    document = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec}
    return document if declared is None else {**document, "status": status}


def runtime_class(name, handler, **more):
    return {"kind": "RuntimeClass", "metadata": {"name": name}, "handler": handler, **more}


def kops_cluster(version, **spec):
    return {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "Cluster", "spec": {"kubernetesVersion": version, **spec}}
