"""The symptoms by which one role's finding follows from another's, without either naming the other.

A `Code` says which symptoms it `explains`, and which it `shows`.
"""

from __future__ import annotations

from enum import Enum


class Symptom(Enum):
    """A finding that shows several symptoms goes under the cause of the first one here that has a cause."""

    RUNTIME_EXITS = "The runtime exits or does not serve CRI"
    NO_RUNTIME = "The kubelet has no runtime to call"
    KUBELET_EXITS = "The kubelet exits when it starts"
    NO_KUBELET = "No kubelet runs"
    NO_API_SERVER = "The kubelet cannot work with the API server"
    STALE_SETTINGS = "The runtime works with settings that its files no longer have"
    PLUGIN_OUT_OF_REACH = "A plugin goes to a directory that the runtime does not read"
    PLUGIN_NOT_INSTALLED = "A standard plugin is not installed"
    PLUGIN_NOT_FOUND = "The runtime does not find a plugin"
    PLUGIN_UNUSABLE = "The runtime cannot use a plugin"
    NODE_NOT_READY = "The Node is not Ready"
    EXEC_DENIED = "Plugins cannot be executed"
    NO_NETWORK_LOADS = "The runtime loads no network"
    WRONG_NETWORK = "Pods get another network than the cluster's"
    KERNEL_UNFIT = "The kernel lacks what the network needs"
    WRONG_POD_ADDRESSES = "Pods get addresses outside their range"
    POD_LINKS_BROKEN = "Running pods lose their links or routes"
    WRONG_TUNNEL_ADDRESS = "Other nodes send to an address that is not this node's alone, or no longer its own"
    HOST_PORTS_IGNORED = "The network ignores hostPorts"
    WRITES_FAIL = "The daemons cannot write their files"
    POD_SETUP_FAILS = "Setting up a pod fails"
    NO_POD_STARTS = "The node starts no pod"
    OWN_PODS_UNREACHABLE = "The node's pods do not reach each other"
    PODS_UNREACHABLE = "The node's pods and those of other nodes do not reach each other"
    LARGE_PACKETS_LOST = "Packets of the pods' full MTU are lost"
    UDP_LOST = "UDP between the pods of different nodes is lost"
    SERVICES_FAIL = "Pods do not reach Services"
    LOCAL_SERVICES_FAIL = "Pods do not reach a Service whose backend is on their node"
    HAIRPIN_FAILS = "A pod does not reach itself through its Service"
    DNS_FAILS = "Pods get no answer from the cluster's DNS"
    LONG_DNS_ANSWERS_FAIL = "Pods do not reach the cluster's DNS over TCP"
    EGRESS_FAILS = "Pods do not reach addresses outside the cluster"
    HOST_PORTS_FAIL = "A running pod's hostPort does not answer"
    REMOTE_HOST_PORTS_FAIL = "A running pod's hostPort does not answer other machines"


PER_PLUGIN = {
    Symptom.PLUGIN_OUT_OF_REACH,
    Symptom.PLUGIN_NOT_INSTALLED,
    Symptom.PLUGIN_NOT_FOUND,
    Symptom.PLUGIN_UNUSABLE,
}
"""These symptoms link two findings only if both concern the same plugin."""
