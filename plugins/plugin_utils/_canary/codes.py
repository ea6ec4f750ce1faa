"""Findings from canary pods."""

from __future__ import annotations

from .._core.commands import playbook
from .._core.findings import Code, Symptom

NOT_STARTED = Code(
    "canary-not-started",
    "error",
    "The node's canary did not start, or got no address, within `canary_timeout`.",
    "Remove the cause that the message names. The kubelet's log on the node has more.",
    shows={Symptom.POD_SETUP_FAILS, Symptom.NO_POD_STARTS},
)
CUT_OFF = Code(
    "canary-cut-off",
    "error",
    "The node's canary and several others do not reach each other, though those work with the rest.",
    "Check the node's routes to the pod networks, its firewall's FORWARD chain, net.ipv4.ip_forward, and the"
    " provider's agent on it.",
    explains={Symptom.PODS_UNREACHABLE},
    shows={Symptom.PODS_UNREACHABLE},
    is_only_a_symptom=True,
)
PAIR_PARTED = Code(
    "canary-pair-parted",
    "error",
    "One node's canary does not reach another's, and nothing shows which of the two is at fault.",
    "Check the routes between these nodes' pod networks, and the firewalls on both and between them, which must also"
    " pass the provider's tunnel.",
    explains={Symptom.PODS_UNREACHABLE},
)
HOST_PORT_SILENT = Code(
    "canary-host-port-silent",
    "error",
    "The canary's hostPort does not answer, though the network has portmap. It is a `warning` if it answers its"
    " own node, and those that miss it reach no other hostPort. It is `unchecked` where nothing shows whether"
    " there is portmap.",
    f"Check the portmap plugin and its NAT rules on the node. With an inventory, {playbook('audit')} does that.",
    shows={Symptom.PODS_UNREACHABLE},
)
HOST_PORT_UNTRIED = Code(
    "canary-host-port-untried",
    "info",
    "The namespace refuses a pod with a hostPort, so the canaries had none.",
    "To test hostPorts too, set canary_namespace to one whose Pod Security level is privileged.",
)
SERVICE_UNTRIED = Code(
    "canary-service-untried",
    "unchecked",
    "The canaries' own Service was refused, so nothing shows that a new Service works.",
    "Let the login create and delete Services in canary_namespace, as the collection's examples/rbac/canary.yaml does.",
)
IMAGE = Code(
    "canary-image",
    "unchecked",
    "The node could not pull the canary's image in time, or the image is no BusyBox with httpd and wget.",
    "Set canary_image to a BusyBox that the nodes can pull. For a slow registry, raise canary_timeout.",
)
REFUSED = Code(
    "canary-refused",
    "unchecked",
    "The API server refused a canary, as for a quota or an admission policy, or the node had no room for it.",
    "Set canary_namespace to a namespace that admits one small pod for each node.",
)
POLICY = Code(
    "canary-network-policy",
    "unchecked",
    "Canaries did not reach each other, and a network policy may be the reason, or the policies could not be read.",
    "Set canary_namespace to one without such a policy, or allow TCP port 8080 between the pods with the label"
    " app.kubernetes.io/name=nodeready-canary.",
)
TRAFFIC_UNTESTED = Code(
    "canary-traffic-untested",
    "unchecked",
    "The node's canary started, but had no working canary to reach, or it or its companion did not report.",
    "Run again once pods work on two other nodes.",
)
NOT_RUN = Code(
    "canary-not-run",
    "unchecked",
    "No canary ran for the host: the run is a dry one, no Node is the host's, or the pod was removed. It is `info` for"
    " a Windows or virtual Node, and an error for a cluster with no other.",
    "Run again.",
)
ROLLED_BACK = Code(
    "canary-rolled-back",
    "error",
    "In `site`, canaries that passed before a batch's change failed after it, so the change was undone.",
    "Correct what this run would install or configure, and run again.",
)
LEFT_BEHIND = Code(
    "canary-left-behind",
    "warning",
    "The canaries could not be removed. They stop at their deadline, and a later run removes them.",
    "Give the login the permissions in the collection's examples/rbac/canary.yaml.",
)
