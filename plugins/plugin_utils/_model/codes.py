"""Findings about a node's kubelet, runtime and networks."""

from __future__ import annotations

from .._core.findings import Code, Symptom

CONFIG_INVALID = Code(
    "kubelet-config-invalid",
    "error",
    "The kubelet exits at its next start: a file is missing or is no KubeletConfiguration, or a setting has the wrong "
    "type, a value that the kubelet refuses, or a gate that is off. It is a warning where an unread file may fix it.",
    "Correct the file.",
    explains={Symptom.KUBELET_EXITS},
)
KUBELET_UNREADABLE = Code(
    "kubelet-unreadable",
    "unchecked",
    "The node has a kubelet, but its version, one of its files or its ID range could not be read.",
    "Remove the cause that the message names.",
)


NETWORK_INVALID = Code(
    "cni-network-invalid",
    "error",
    "The network configuration that the runtime would load cannot be loaded, or can never work.",
    "Correct or remove the file; containerd does not try the next one.",
    explains={Symptom.NO_NETWORK_LOADS, Symptom.POD_SETUP_FAILS},
)
NETWORK_SKIPPED = Code(
    "cni-network-skipped",
    "error",
    "CRI-O or cri-dockerd silently skips the first network configuration, so pods get another network or none. A"
    " warning for a file that cannot be parsed, if a later one loads.",
    "Correct or remove the file, or install the plugin that it names.",
    explains={Symptom.NO_NETWORK_LOADS, Symptom.POD_SETUP_FAILS},
    shows={Symptom.PLUGIN_UNUSABLE},
)


RUNTIME_CONFIG_INVALID = Code(
    "cni-runtime-config-invalid",
    "error",
    "The runtime's release refuses its configuration, so it will not start, or will not serve the kubelet.",
    "Correct the file before the runtime restarts.",
    explains={Symptom.RUNTIME_EXITS},
)
RUNTIME_CRI_OFF = Code(
    "cni-runtime-cri-off",
    "error",
    "containerd's CRI plugin is switched off, and the node has no other runtime for the kubelet. A warning unless the"
    " node is running.",
    "Take CRI out of disabled_plugins, and restart containerd.",
    explains={Symptom.RUNTIME_EXITS},
)
RUNTIME_UNCHECKED = Code(
    "cni-runtime-unchecked",
    "unchecked",
    "A directory in the runtime's configuration is no usable path or depends on a release that we could not tell, or"
    " a network that Multus names was not found.",
    "Check that directory or network by hand.",
)


RANGES_OVERLAP = Code(
    "network-ranges-overlap",
    "error",
    "Two of the pods' range, the Services' range and the nodes' network share addresses, or a pool for load balancers"
    " has some of theirs, or two nodes have one address. A warning where no node is likely to get those addresses.",
    "Choose ranges that have no address in common. A running cluster keeps its ranges, so correct the other value.",
)
RANGE_SIZE = Code(
    "network-range-size",
    "error",
    "A range has too few addresses for the nodes, for a node's pods or for Services, or more than Kubernetes takes.",
    "Widen the range, or change the size of a node's block.",
)
FAMILY_MISMATCH = Code(
    "network-family-mismatch",
    "error",
    "The pods' range, the Services' range and the provider disagree about IPv4 and IPv6.",
    "Give pods, Services and the provider the same address families, in the same order.",
)
DNS_ADDRESS = Code(
    "network-dns-address",
    "error",
    "The address of the cluster's DNS is outside the Service range, or is not the one that the kubelet gives to pods."
    " Or CoreDNS or a kubelet has another domain than the cluster's.",
    "Give the kubelet and the DNS Service one address within the Service range.",
)
NO_SERVICE_PROXY = Code(
    "network-no-service-proxy",
    "error",
    "kube-proxy is turned off, and the network provider does not replace it, so no Service works.",
    "Turn kube-proxy on, or the provider's replacement for it.",
)
API_UNREACHABLE = Code(
    "network-api-server-unreachable",
    "error",
    "The provider replaces kube-proxy, and has no address at which it reaches the API server before Services work. A"
    " warning for a file of values alone, since the tool that installs it may add one.",
    "Give the provider the address and the port of the API server's load balancer.",
)
TWO_PROVIDERS = Code(
    "network-two-providers",
    "error",
    "The installer deploys its own network provider, and the manifests install another. A warning where that is only"
    " the installer's default.",
    "Turn the installer's provider off, or remove the other.",
)
MTU_IMPOSSIBLE = Code(
    "network-mtu-impossible",
    "error",
    "An MTU is below what IP needs, or with the tunnel's header it is above that of the nodes' link. A warning where"
    " the link's MTU is not known.",
    "Use the MTU of the nodes' link less the tunnel's header, or remove the value, so that the provider finds it.",
)
VALUE_REFUSED = Code(
    "network-value-refused",
    "error",
    "The installer, the provider or its chart refuses a value, alone or beside another. A warning where that depends"
    " on a release that no manifest names.",
    "Correct or remove the value.",
)
VALUE_DROPPED = Code(
    "network-value-dropped",
    "warning",
    "The provider's chart ignores a value, which this release has dropped or which is misspelt.",
    "Remove or correct the value.",
)
