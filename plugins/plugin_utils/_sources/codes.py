"""Findings about reaching a live cluster."""

from __future__ import annotations

from .._core.findings import Code, Symptom

NO_KUBECTL = Code(
    "cluster-no-kubectl",
    "error",
    "`nodeready_kubeconfig` is set, but the controller has no `kubectl` that it can run.",
    "Install kubectl on the controller, in a directory of its PATH: https://kubernetes.io/docs/tasks/tools/ has the"
    " steps. In an execution environment, add it to the image.",
    is_about_input=True,
)
KUBECONFIG_INVALID = Code(
    "cluster-kubeconfig-invalid",
    "error",
    "The kubeconfig is missing or cannot be read, or it lacks the context.",
    "Correct nodeready_kubeconfig or nodeready_context. To list the contexts, run `kubectl config get-contexts`.",
    is_about_input=True,
)
LOGIN_FAILED = Code(
    "cluster-login-failed",
    "error",
    "The kubeconfig's login has expired or is refused, or its credential plugin fails.",
    "Log in again, or fetch a new kubeconfig, until `kubectl auth whoami` answers. A run cannot ask for a password.",
    is_about_input=True,
)
UNREACHABLE = Code(
    "cluster-unreachable",
    "error",
    "kubectl cannot connect to the API server, or does not trust its certificate.",
    "Check the server's address and certificate authority in the kubeconfig, and any VPN or proxy on the way.",
    is_about_input=True,
)
TIMEOUT = Code(
    "cluster-timeout",
    "error",
    "The API server gave no answer in time. It is `unchecked` where only a part of the cluster was not read.",
    "Check the way to the API server and its load, and that the login waits for no browser. Then run again.",
    is_about_input=True,
)
FORBIDDEN = Code(
    "cluster-forbidden",
    "unchecked",
    "The login lacks a permission, so a part of the cluster was not read.",
    "Bind the ClusterRole nodeready-reader, of the collection's examples/rbac, to this login.",
    is_about_input=True,
)
NOT_FOUND = Code(
    "cluster-not-found",
    "unchecked",
    "The cluster lacks an object that we looked for, such as the ConfigMap that a provider's DaemonSet uses.",
    "Check its name and namespace. If it lies elsewhere, add it to nodeready_manifests.",
    is_about_input=True,
)
KIND_MISSING = Code(
    "cluster-kind-missing",
    "warning",
    "The API server does not serve a kind of object that the cluster needs, since its CRD is not installed.",
    "Install the CustomResourceDefinition, which comes with the provider's manifests.",
    is_about_input=True,
)
REQUEST_FAILED = Code(
    "cluster-request-failed",
    "error",
    "A request failed in another way, which the message quotes. It is `unchecked` where only a part of the cluster"
    " was not read.",
    "Remove the cause that the message names, and run again.",
    is_about_input=True,
)
NODE_WITHOUT_HOST = Code(
    "cluster-node-without-host",
    "unchecked",
    "Some of the cluster's Nodes match no host of the inventory, by name or by address.",
    "Add them to the inventory, or set nodeready_node_name for their hosts. The inventory plugin nodeready.k8s.nodes"
    " reaches Linux nodes without SSH. For any others, accept this finding in nodeready_ignore.",
)
PODS_LEFT = Code(
    "cluster-pods-left",
    "warning",
    "The pods through which the nodes were reached could not be removed. They end by themselves after 5 minutes.",
    "Delete them.",
)
FILES_DIFFER = Code(
    "cluster-differs-from-files",
    "warning",
    "The manifests and the live cluster name different network providers, or different chaining modes.",
    "Apply the files, or correct them, or check that they are this cluster's. Until then a node needs the standard"
    " plugins of both.",
)
NODE_IN_TRANSITION = Code(
    "cluster-node-in-transition",
    "info",
    "A Node is joining the cluster, leaving it, or stopped, so it is neither `ready` nor `not-ready`. A warning if it"
    " has been leaving for over 30 minutes, or has a startup taint after 10.",
    "None is needed.",
)
KUBE_PROXY_DOWN = Code(
    "cluster-kube-proxy-down",
    "error",
    "kube-proxy is absent, crashing or not ready on a node, so its rules for Services are missing or stale.",
    "Remove the cause that the log of that pod names.",
    explains={Symptom.SERVICES_FAIL},
    is_normal_while_joining=True,
)
