"""Findings about whether pods start on a node, and can be reached."""

from __future__ import annotations

from .._core.commands import playbook
from .._core.findings import Code, Symptom

RUNTIME_DOWN = Code(
    "health-runtime-down",
    "error",
    "The runtime of a running node does not answer over CRI, or says that it is not ready. A warning for a runtime"
    " that keeps failing on a prepared node.",
    "Remove the cause that its log names, and restart it.",
    explains={Symptom.NO_RUNTIME, Symptom.NODE_NOT_READY, Symptom.NO_POD_STARTS},
    shows={Symptom.RUNTIME_EXITS, Symptom.WRITES_FAIL},
)
RUNTIME_PROGRAM = Code(
    "health-runtime-program",
    "error",
    "The runtime cannot run its shim, conmon, pinns, runc or crun, so no pod starts. A warning on a prepared node or"
    " an image.",
    "Install the program again. A runtime that still runs needs no restart.",
    explains={Symptom.POD_SETUP_FAILS},
)
RESTART_DUE = Code(
    "health-restart-due",
    "warning",
    "containerd runs with other directories or another network than its files name. An error if pods fail until it"
    " restarts.",
    "Restart containerd. Running pods stay.",
    explains={Symptom.STALE_SETTINGS, Symptom.POD_SETUP_FAILS},
)
SANDBOX_IMAGE_ABSENT = Code(
    "health-sandbox-image-absent",
    "warning",
    "A running node lacks the sandbox image, so no pod starts unless the node can pull it.",
    "Pull or import the image, or correct its name in the runtime's configuration.",
)
KUBELET_DOWN = Code(
    "health-kubelet-down",
    "error",
    "The kubelet of a running node is stopped, restarts again and again, or fails its health check.",
    "Remove the cause that its log names, and restart it.",
    explains={Symptom.NO_KUBELET, Symptom.NODE_NOT_READY, Symptom.NO_POD_STARTS},
    shows={Symptom.NO_RUNTIME, Symptom.KUBELET_EXITS, Symptom.WRITES_FAIL},
)
KUBELET_CUT_OFF = Code(
    "health-kubelet-cut-off",
    "error",
    "The kubelet keeps failing to reach the API server or to log in, so it learns of no new pod.",
    "Check the server's address in the kubelet's kubeconfig, the route and firewall on the way, and its certificate.",
    explains={Symptom.NODE_NOT_READY, Symptom.NO_POD_STARTS},
    shows={Symptom.NO_RUNTIME, Symptom.NO_KUBELET, Symptom.NO_API_SERVER},
)
KUBELET_REFUSES = Code(
    "health-kubelet-refuses-pods",
    "error",
    "The kubelet runs, but starts no pod: it is short of memory, disk or process IDs, its view of the runtime has"
    " stalled, or its `resolvConf` does not exist.",
    "Remove the cause that the message names. The kubelet then goes on by itself.",
    explains={Symptom.NODE_NOT_READY, Symptom.POD_SETUP_FAILS},
    shows={Symptom.NO_RUNTIME, Symptom.NO_KUBELET, Symptom.WRITES_FAIL},
)
CREDENTIAL = Code(
    "health-kubelet-certificate",
    "error",
    "The kubelet's client certificate or token has expired, is not valid yet, or is absent or damaged. A warning if it"
    " is past nine tenths of its life, or if the kubelet's next start may get a new one.",
    "Give the kubelet a new login, and restart it.",
    explains={Symptom.KUBELET_EXITS, Symptom.NO_API_SERVER, Symptom.NODE_NOT_READY},
)
NETWORK_LOGIN = Code(
    "health-network-login",
    "error",
    "The kubeconfig that the network names for a plugin is absent, or its token or certificate has expired. A warning"
    " if that is past nine tenths of its life, and on a machine at rest.",
    "Restart the pod that installs the plugin on this node.",
    explains={Symptom.POD_SETUP_FAILS},
    shows={Symptom.WRONG_NETWORK},
    is_normal_while_joining=True,
)
CLOCK_WRONG = Code(
    "health-clock-wrong",
    "warning",
    "The node's clock and the controller's differ by over two minutes. An error if the kubelet fails, and takes its"
    " certificate for invalid because of that.",
    "Find the wrong one with `date -u`, and turn on its time service, such as chrony or systemd-timesyncd.",
    explains={Symptom.KUBELET_EXITS, Symptom.NO_API_SERVER, Symptom.NODE_NOT_READY},
)
PROXY = Code(
    "health-proxy",
    "error",
    "The kubelet's or the runtime's NO_PROXY does not cover the API server or its Service, so the kubelet's or a"
    " plugin's requests go to a proxy. A warning where that proxy may reach the server, and none where it is seen to.",
    "Add the address to NO_PROXY, and restart the daemon.",
    explains={Symptom.NO_API_SERVER, Symptom.NODE_NOT_READY, Symptom.POD_SETUP_FAILS},
)
NODE_NAME_INVALID = Code(
    "health-node-name-invalid",
    "warning",
    "The node's hostname is no valid name for a Node. An error if the kubelet fails to register.",
    "Give the node a hostname of letters, digits, dashes and dots, or give the kubelet --hostname-override.",
    explains={Symptom.NO_API_SERVER},
)
CGROUP_CONTROLLER = Code(
    "health-cgroup-controller",
    "error",
    "The kernel offers no cgroup controller for CPU, memory or process IDs. A warning if pods run without it.",
    "Turn the controller on in the kernel's command line, and reboot.",
    explains={Symptom.KUBELET_EXITS, Symptom.POD_SETUP_FAILS},
)
APPARMOR_PARSER = Code(
    "health-apparmor-parser",
    "warning",
    "AppArmor is on, and apparmor_parser is not installed. An error if containers fail for that.",
    "Install the package apparmor, and restart the runtime.",
    explains={Symptom.POD_SETUP_FAILS},
)
TABLE_FULL = Code(
    "health-limit-reached",
    "error",
    "The machine or its pods have no process IDs left, or root has no inotify instances or watches. A warning if less"
    " than a tenth is left.",
    "End what leaks them, or raise the limit.",
    explains={Symptom.RUNTIME_EXITS, Symptom.KUBELET_EXITS, Symptom.POD_SETUP_FAILS},
)
NETWORK_TABLE_FULL = Code(
    "health-table-full",
    "error",
    "The conntrack or the ARP table is full. A warning if less than a tenth is left.",
    "Raise the limit.",
    explains={Symptom.NO_API_SERVER, Symptom.PODS_UNREACHABLE, Symptom.SERVICES_FAIL, Symptom.DNS_FAILS},
)
NODE_FULL = Code(
    "health-node-full",
    "warning",
    "The node runs as many pods as `maxPods` allows.",
    "Raise maxPods, within what the node's address range holds, or add nodes.",
)
SANDBOX_FAILING = Code(
    "health-sandbox-failing",
    "error",
    "The kubelet keeps failing to start a pod's sandbox or containers. A warning if the cause may lie in one workload,"
    " or if other pods have started since. Only `info` for a first failed try.",
    "Remove the cause that the runtime names. The kubelet tries again by itself.",
    explains={Symptom.NO_POD_STARTS},
    shows={Symptom.NO_RUNTIME, Symptom.NO_KUBELET, Symptom.POD_SETUP_FAILS},
    is_only_a_symptom=True,
    is_normal_while_joining=True,
)
CGROUP_DRIVER = Code(
    "health-cgroup-driver",
    "error",
    "The kubelet and the runtime use different cgroup drivers. A warning on a prepared node, and where pods still"
    " start.",
    "Give both the driver systemd, and restart them.",
    explains={Symptom.POD_SETUP_FAILS},
    shows={Symptom.STALE_SETTINGS},
)
DIRECTORY_UNWRITABLE = Code(
    "health-directory-unwritable",
    "error",
    "A directory that the start of a pod writes to, such as that of the address leases, is full or read-only.",
    "Make it writable.",
    explains={Symptom.WRITES_FAIL, Symptom.POD_SETUP_FAILS},
)
NETWORK_MISSING = Code(
    "health-network-missing",
    "error",
    "The runtime of a running node has no pod network. In `site`, a warning if the node has never had one.",
    "Install the network provider, or find out why its pod does not run on this node. That pod writes the file.",
    explains={Symptom.NODE_NOT_READY, Symptom.POD_SETUP_FAILS},
    shows={Symptom.NO_RUNTIME, Symptom.STALE_SETTINGS, Symptom.NO_NETWORK_LOADS, Symptom.KERNEL_UNFIT},
    is_normal_while_joining=True,
)
NETWORK_LEFTOVER = Code(
    "health-network-leftover",
    "error",
    "An earlier provider's network, or a package's example, sorts before the cluster's own and gets every pod. A"
    " warning while the cluster's own is not on the node.",
    "Remove the file, and start the pods again that got it.",
    explains={Symptom.WRONG_NETWORK, Symptom.POD_SETUP_FAILS},
    shows={Symptom.STALE_SETTINGS},
)
PROVIDER_DOWN = Code(
    "health-provider-down",
    "error",
    "The provider's plugin fails each pod for lack of its agent, or of the file that the agent writes. A warning"
    " where that is only likely. Also an agent's pod that keeps crashing or stays not ready.",
    "Check that the provider's pod runs on this node, and read its log.",
    explains={Symptom.NODE_NOT_READY, Symptom.POD_SETUP_FAILS},
    shows={Symptom.WRONG_NETWORK, Symptom.KERNEL_UNFIT, Symptom.WRONG_POD_ADDRESSES},
    is_normal_while_joining=True,
)
PLUGIN_UNFOUND = Code(
    "health-plugin-unfound",
    "error",
    "The network runs a plugin that is in none of the runtime's directories. The message tells where it lies instead.",
    f"Run the site playbook: {playbook('site')}.",
    explains={Symptom.PLUGIN_NOT_FOUND, Symptom.POD_SETUP_FAILS},
    shows={Symptom.STALE_SETTINGS, Symptom.PLUGIN_OUT_OF_REACH, Symptom.PLUGIN_NOT_INSTALLED},
    is_normal_while_joining=True,
)
ADDRESSES_USED_UP = Code(
    "health-addresses-used-up",
    "error",
    "host-local has no address left for a new pod. A warning if less than a tenth is left, or if the range is"
    " smaller than maxPods.",
    "Delete the leases of dead pods, or give the node a larger range.",
    explains={Symptom.POD_SETUP_FAILS},
)
LEASE_LOST = Code(
    "health-lease-lost",
    "error",
    "A running pod's address has no lease, and host-local will give it to the next pod. A warning if a later one"
    " gets it.",
    "Write the lease again, or start the pod anew.",
)
RECORD_EMPTY = Code(
    "health-record-empty",
    "warning",
    "A file in which a plugin or the runtime keeps a pod's network is empty, as after a power cut or a full disk. An"
    " error once a sandbox cannot be removed, since its pod then neither restarts nor ends.",
    "Delete the file.",
    explains={Symptom.POD_SETUP_FAILS},
)
LINK_CONFLICT = Code(
    "health-link-conflict",
    "error",
    "The network's bridge holds another address, its name is taken, or the route to the pods leads elsewhere.",
    "Delete the link or the route that an earlier network left.",
    explains={Symptom.POD_LINKS_BROKEN, Symptom.POD_SETUP_FAILS},
    shows={Symptom.WRONG_NETWORK},
)
LINK_MANAGED = Code(
    "health-link-managed",
    "error",
    "systemd-networkd or NetworkManager claims pods' links or deletes their rules, or udev changes their MAC"
    " addresses. A warning until it has cut a pod off.",
    "Tell the manager to leave those links alone.",
    explains={Symptom.POD_LINKS_BROKEN},
)
POD_CUT_OFF = Code(
    "health-pod-cut-off",
    "error",
    "The link or the route that leads to a running pod is gone or down.",
    "Delete those pods, so that new ones get a link.",
    explains={Symptom.OWN_PODS_UNREACHABLE},
    shows={Symptom.POD_LINKS_BROKEN},
)
MODULE_MISSING = Code(
    "health-module-missing",
    "error",
    "The kernel lacks a module that the network needs. A warning before that network is on the node, and for one"
    " that only some pods or Services need.",
    "Load the module now and at each boot, or install the running kernel's modules.",
    explains={Symptom.KERNEL_UNFIT, Symptom.POD_SETUP_FAILS},
)
KERNEL_OLD = Code(
    "health-kernel-old",
    "error",
    "The kernel is too old for the provider. A warning before its network is on the node, and where only its newer"
    " releases ask for more.",
    "Upgrade the kernel, and reboot.",
    explains={Symptom.KERNEL_UNFIT},
)
SYSCTL_OFF = Code(
    "health-sysctl-off",
    "error",
    "The node does not forward pods' packets. A warning before the network is on the node. Also a bridge whose"
    " packets pass by kube-proxy's rules.",
    "Turn the setting on, now and at each boot.",
)
FIREWALL_DROPS = Code(
    "health-firewall-drops",
    "error",
    "The node's firewall drops what other nodes send to its pods or its tunnel, or what pods send to the API server on"
    " it. A warning if it drops only what pods send out, or a port of the control plane's.",
    "Let the pods' addresses through.",
)
FIREWALL_CLOSED = Code(
    "health-firewall-closed",
    "warning",
    "The firewall of a prepared node, or the one that a machine at rest loads at boot, will drop the provider's tunnel"
    " or the packets of pods.",
    "Open the tunnel's port to the other nodes, and let the pods' addresses through.",
)
FIREWALL_SPLIT = Code(
    "health-firewall-split",
    "warning",
    "The cluster's rules lie in both the legacy and the nft backend of iptables. An error if traffic fails.",
    "Choose one backend for the node (update-alternatives) and for the provider. Then drain and reboot the node.",
)
MASQUERADE_MISSING = Code(
    "health-masquerade-missing",
    "error",
    "Pods reach nothing outside the cluster, and no rule gives their packets the node's address.",
    "Turn masquerade on in the network, and restart the provider's pod on this node.",
)
HOST_PORT_RULES = Code(
    "health-host-port-rules",
    "error",
    "The rules for a running pod's hostPort are gone, or those of a dead pod come before them.",
    "Have portmap write the rules again, or remove the dead pod's.",
)
HAIRPIN_OFF = Code(
    "health-hairpin-off",
    "error",
    "The bridge sends no packet back to the pod that sent it, so a pod does not reach itself through its Service. A"
    " warning where kube-proxy's rules were not seen.",
    "Set hairpinMode to true in the network.",
    explains={Symptom.HAIRPIN_FAILS},
)
ROUTE_DIVERTS = Code(
    "health-route-diverts",
    "error",
    "A route or a routing rule drops pods' packets, or sends them elsewhere. A warning for a pod that has lost its"
    " provider's rules.",
    "Remove the route, or put a rule for the pod network in front.",
)
TUNNEL_BROKEN = Code(
    "health-tunnel-broken",
    "error",
    "The tunnel to other nodes is gone, or uses the wrong address. Beside failed traffic, also what else may break it:"
    " checksum offload, or a firewall between the nodes.",
    "Restart the provider's pod on this node, and read its log.",
    shows={Symptom.WRONG_TUNNEL_ADDRESS},
)
TUNNEL_MAC_STALE = Code(
    "health-tunnel-mac-stale",
    "error",
    "Other nodes send to a MAC address that this node's tunnel no longer has.",
    "Restart the provider's pod on this node, which announces the new address. If udev changed it, set"
    " MACAddressPolicy=none for the tunnel in a .link file first.",
    explains={Symptom.WRONG_TUNNEL_ADDRESS, Symptom.PODS_UNREACHABLE},
)
MTU_TOO_LARGE = Code(
    "health-mtu-too-large",
    "error",
    "The tunnel's MTU is more than its link carries. A warning, unless traffic fails, if only the pods' MTU is.",
    "Lower the provider's MTU, and delete the pods that have the old one.",
)
REVERSE_PATH = Code(
    "health-reverse-path",
    "error",
    "`rp_filter` drops the packets of another node or of a pod, since the route back is by another link.",
    "Set rp_filter to 2 on that link, or to 0 on a link that has no address.",
)
IPV6_OFF = Code(
    "health-ipv6-off",
    "error",
    "Pods get IPv6 addresses, but the node has IPv6 switched off or does not forward it. A warning where that comes"
    " only with the next boot or with the end of a router's advertisement.",
    "Correct the sysctl, now and at each boot.",
    explains={Symptom.POD_LINKS_BROKEN, Symptom.POD_SETUP_FAILS},
)
RANGE_OVERLAPS = Code(
    "health-range-overlaps",
    "error",
    "The pod or Service range covers the node's own address, network, gateway, nameserver or API server. A warning"
    " until a block that pods use does.",
    "Choose a range that no network of the nodes uses.",
)
NODE_ADDRESS = Code(
    "health-node-address",
    "warning",
    "The kubelet's `--node-ip` is no address of the node, or the node has no route for Services' addresses.",
    "Correct the flag, or add a default route.",
)
DNS_WRONG = Code(
    "health-dns-wrong",
    "error",
    "The kubelet's `resolvConf` names only the loopback, or its `clusterDNS` is not the address of the cluster's DNS."
    " A warning where pods may still get an answer.",
    "Correct the kubelet's setting, restart it, and delete the pods that got the old one.",
)
DNS_WILDCARD = Code(
    "health-dns-wildcard",
    "error",
    "A search domain that pods get from the node has a wildcard record, so they resolve outside names to its address.",
    "Remove the record, or give the kubelet a resolvConf without that domain.",
)
HOST_PORT_UNSERVED = Code(
    "health-host-port-unserved",
    "error",
    "A workload has a hostPort that the network does not serve. A warning on a prepared node, or one that the"
    " workload may never land on, unless the manifests themselves rule it out.",
    'Add {"type": "portmap", "capabilities": {"portMappings": true}} to the end of the network\'s plugins.',
    explains={Symptom.HOST_PORTS_IGNORED},
    shows={Symptom.WRONG_NETWORK},
)
BANDWIDTH_IGNORED = Code(
    "health-bandwidth-ignored",
    "warning",
    "A workload has a bandwidth annotation that nothing in the network acts on. Its pods run without a limit.",
    'Add {"type": "bandwidth", "capabilities": {"bandwidth": true}} to the end of the network\'s plugins.',
)
ANNOTATION_INVALID = Code(
    "health-annotation-invalid",
    "error",
    "The runtime refuses every pod of a workload for its bandwidth annotation. A warning for a Multus annotation that"
    " cannot be parsed, which stops them only where Multus runs.",
    "Correct the annotation. The API server does not check it.",
)
ATTACHMENT_MISSING = Code(
    "health-attachment-missing",
    "warning",
    "A workload asks for a Multus network that the manifests do not define, or on a node without Multus.",
    "Define that NetworkAttachmentDefinition, or correct the annotation.",
)
POD_NETWORK_MISMATCH = Code(
    "health-pod-network-mismatch",
    "error",
    "The provider's or the node's pod addresses lie outside those of the cluster or of the Node. A warning where"
    " pods may still be reached.",
    "Give the provider the cluster's pod network.",
    explains={Symptom.WRONG_POD_ADDRESSES},
    shows={Symptom.WRONG_NETWORK},
)
ADDRESSES_SHARED = Code(
    "health-addresses-shared",
    "error",
    "Two running nodes of one cluster give out the same pod addresses. A warning if we cannot tell their cluster.",
    "Give each node the podCIDR of its own Node, delete its bridge, and start its pods again.",
    shows={Symptom.WRONG_NETWORK, Symptom.WRONG_POD_ADDRESSES},
)
IDENTITY_SHARED = Code(
    "health-identity-shared",
    "error",
    "Two running nodes of one cluster have one name, node address, or tunnel address or MAC address. A warning where"
    " the name or address is only the likely one, and for one machine ID, product_uuid or uplink's MAC address.",
    "Give each node its own.",
    explains={Symptom.WRONG_TUNNEL_ADDRESS, Symptom.PODS_UNREACHABLE},
)
MTU_UNEQUAL = Code(
    "health-mtu-unequal",
    "warning",
    "The node's tunnel, or without one its uplink, has another MTU than on most nodes of its cluster.",
    "Give all nodes one MTU, in the provider's configuration or on their uplinks, and start their pods again.",
)
UNCHECKED = Code(
    "health-unchecked",
    "unchecked",
    "Something that tells whether pods start could not be asked or read.",
    "Run as root on the node itself.",
)
