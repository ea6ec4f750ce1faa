"""Findings about CNI plugins."""

from __future__ import annotations

from .._core.commands import playbook
from .._core.findings import Code, Symptom

_RUN_SITE = f"Run the site playbook: {playbook('site')}."

PROVIDER_CONFLICT = Code(
    "cni-provider-conflict",
    "error",
    "The manifests name two primary network providers, or two kops Clusters that disagree.",
    "Give each host the manifests of one cluster; nodeready_manifests may differ from group to group.",
)
CHAINING_UNKNOWN = Code(
    "cni-chaining-mode-unknown",
    "warning",
    "A provider's chaining mode is none that we know. The node gets the whole bundle.",
    "Check the spelling; neither kops nor Helm does.",
)
PLUGIN_MISSPELT = Code(
    "cni-plugin-misspelt",
    "warning",
    "A network names a plugin that is nearly, but not quite, a standard one. An error if only case or punctuation"
    " differs.",
    "Check the spelling.",
)
RELEASE_VULNERABLE = Code(
    "cni-release-vulnerable",
    "warning",
    "A plugin that the network runs is of a release with a known CVE. A vendor's build may have the fix.",
    "Set cni_plugins_version to a fixed release, or to latest.",
)
BEHIND_SOURCE = Code(
    "cni-behind-source",
    "warning",
    "`audit` found plugins that are not those of `cni_plugins_version` or `cni_plugins_source`.",
    _RUN_SITE,
)
RELEASE_UNPINNED = Code(
    "cni-release-unpinned",
    "error",
    "We hold no digest for this release and architecture, or for this URL.",
    "Set cni_plugins_checksum to the archive's sha256.",
)
DOWNLOAD_FAILED = Code(
    "cni-download-failed",
    "error",
    "The archive could not be downloaded. No other source is tried.",
    "Check the URL, mirror, proxy and CA file.",
)
CHECKSUM_MISMATCH = Code(
    "cni-checksum-mismatch",
    "error",
    "The archive is not the one whose digest is pinned or given. The node is unchanged.",
    "Do not use this file until you know why. Check the source, and cni_plugins_checksum if you set it.",
)
SOURCE_INVALID = Code(
    "cni-source-invalid",
    "error",
    "The source is absent or unreadable, lacks a required plugin, or holds one that is truncated or for another"
    " architecture. The node is unchanged.",
    "Point cni_plugins_source at an archive or directory with these plugins, built for this node.",
)
PLUGIN_MISSING = Code(
    "cni-plugin-missing",
    "error",
    "A required plugin is not on the node.",
    _RUN_SITE,
    explains={Symptom.PLUGIN_NOT_INSTALLED, Symptom.PLUGIN_UNUSABLE, Symptom.POD_SETUP_FAILS},
    shows={Symptom.PLUGIN_OUT_OF_REACH},
)
PLUGIN_BROKEN = Code(
    "cni-plugin-broken",
    "error",
    "A plugin is truncated, not executable, for another architecture, or does not answer. A warning if nothing"
    " requires it.",
    _RUN_SITE,
    explains={Symptom.PLUGIN_UNUSABLE, Symptom.POD_SETUP_FAILS},
    shows={Symptom.EXEC_DENIED},
)
PLUGIN_MODIFIED = Code(
    "cni-plugin-modified",
    "error",
    "A plugin that we installed no longer has the digest that we recorded. A warning if nothing requires it.",
    f"Find out what changed it, then run the site playbook: {playbook('site')}.",
)
PLUGIN_TOO_OLD = Code(
    "cni-plugin-too-old",
    "error",
    "A plugin does not support the cniVersion of the node's network.",
    f"To install the newest release: {playbook('site', cni_plugins_version='latest')}.",
    explains={Symptom.PLUGIN_UNUSABLE, Symptom.POD_SETUP_FAILS},
)
PLUGIN_FOREIGN = Code(
    "cni-plugin-not-ours",
    "warning",
    "A version or source was asked for, but working plugins from someone else stay in its place.",
    f"To take them over: {playbook('site', cni_plugins_replace=True)}.",
)
PLUGIN_RESTORED = Code(
    "cni-plugin-restored",
    "error",
    "The proof failed with new plugins where it did not with the old ones, so those were put back. Later runs"
    " do not try the same files again unless cni_plugins_force is true.",
    "See the node's other findings for the cause, and choose another version or source.",
)
PROVIDER_BINARY = Code(
    "cni-provider-binary-missing",
    "error",
    "The node's network names a plugin that is absent or broken, and that the standard releases do not have.",
    "We cannot supply it: check that the provider's DaemonSet runs on this node, and read its install container's log.",
    explains={Symptom.PLUGIN_UNUSABLE, Symptom.POD_SETUP_FAILS},
    shows={Symptom.PLUGIN_OUT_OF_REACH, Symptom.PLUGIN_NOT_FOUND},
    is_normal_while_joining=True,
)
BUNDLE_MISSING = Code(
    "cni-bundle-missing",
    "warning",
    "The cluster expects the standard plugins, we cannot tell which it runs, and the node has none.",
    f"Name the plugins in cni_plugins_extra, or install them all: {playbook('site', cni_plugins_selection='bundle')}.",
)
DIRECTORY_MISMATCH = Code(
    "cni-directory-mismatch",
    "error",
    "The runtime does not read a directory that we or the provider fill. A warning if no plugin is lacking, and for"
    " the provider's unless the node is running and the manifests leave no doubt.",
    "Set the runtime's plugin directory to it and restart the runtime, or set cni_plugins_bin_dir to runtime.",
    explains={Symptom.PLUGIN_OUT_OF_REACH, Symptom.NO_NETWORK_LOADS, Symptom.POD_SETUP_FAILS},
)
DIRECTORY_NOEXEC = Code(
    "cni-directory-noexec",
    "error",
    "The plugin directory is on a mount that forbids running programs.",
    "Mount it without noexec, or move the plugin directory.",
    explains={Symptom.EXEC_DENIED, Symptom.POD_SETUP_FAILS},
)
DIRECTORY_OWNER = Code(
    "cni-directory-owner",
    "error",
    "A provider's installer, such as Cilium's, runs as root without CAP_DAC_OVERRIDE, and cannot write to the plugin"
    " directory.",
    f"Make root its owner: {playbook('site', cni_plugins_fix_owner=True)}.",
)
NETWORK_NO_ADDRESS = Code(
    "cni-network-no-address",
    "error",
    "No plugin of the network that the runtime loads gives a pod an interface with an address. A warning unless the"
    " node is running.",
    "Start the chain with a plugin such as bridge that has an ipam, or remove the file so that the next is read.",
    explains={Symptom.POD_SETUP_FAILS},
    shows={Symptom.WRONG_NETWORK},
)
CAPABILITY_MISSING = Code(
    "cni-capability-missing",
    "warning",
    "The network runs portmap, but does not ask the runtime for a pod's port mappings. Pods start without their"
    " hostPorts.",
    'Add "capabilities": {"portMappings": true} to that entry.',
    shows={Symptom.HOST_PORTS_IGNORED},
)
PROVIDER_EXCLUSIVE = Code(
    "cni-provider-exclusive",
    "error",
    "A provider such as Cilium keeps the network directory to itself, which disables Multus or a mesh's plugin. A"
    " warning for a mesh, and where the values may not be all.",
    "Turn that off in the provider's values.",
)
LABEL_WRONG = Code(
    "cni-selinux-label",
    "error",
    "A plugin or its directory lacks the SELinux label that the policy wants, or has one that the runtime may not"
    " execute. A warning unless SELinux enforces that against a needed plugin.",
    "Restore the labels with restorecon.",
    explains={Symptom.POD_SETUP_FAILS},
)
NOTHING_TO_UNDO = Code(
    "cni-nothing-to-undo",
    "info",
    "A rollback or removal found no change of ours on the node.",
    "None is needed. A node remembers only its last change, and only until that is rolled back.",
)
NOT_RUN = Code(
    "cni-plugins-not-run",
    "unchecked",
    "The plugins were not run: they are for another architecture than this machine's, or this is a dry run.",
    "Audit the node once it runs and has the plugins.",
)
RECORD_DAMAGED = Code(
    "cni-record-damaged",
    "warning",
    "The install record cannot be read, so earlier changes cannot be rolled back.",
    f"{_RUN_SITE} It starts a new record, and moves the old one and its files to /var/lib/nodeready/damaged-*.",
)
RECORD_TOO_NEW = Code(
    "cni-record-too-new",
    "error",
    "A later release of this collection wrote the install record. The node is unchanged.",
    "Upgrade nodeready.k8s on the controller.",
)
CHANGE_INTERRUPTED = Code(
    "cni-change-interrupted",
    "warning",
    "A run was cut short while it changed the plugins. Each is whole, either old or new.",
    f"To finish the change, run site again with the version or source of that run: {playbook('site')}. The rollback"
    " playbook would undo it instead.",
)
REMOVAL_REFUSED = Code(
    "cni-removal-refused",
    "error",
    "A rollback or removal would take away a plugin that pods need, or put back one that fails. No plugin has changed.",
    "Change the node's network first, or set cni_plugins_force to true.",
)
REMOVAL_SKIPPED = Code(
    "cni-removal-skipped",
    "warning",
    "A file no longer holds what we wrote, so a rollback or removal left it alone.",
    "Remove or replace it by hand, if you want that.",
)
_REPLACE = (
    "If the file came from our source, choose another version or source. A provider's own plugin comes back when its"
    " pod restarts. To replace someone else's plugins with ours:"
    f" {playbook('site', cni_plugins_replace=True)}."
)

PROOF_UNRUNNABLE = Code(
    "cni-proof-unrunnable",
    "error",
    "A plugin cannot be executed, crashes, or does not speak CNI. A warning if nothing needs that plugin.",
    _REPLACE,
    explains={Symptom.POD_SETUP_FAILS},
    shows={Symptom.EXEC_DENIED},
)
PROOF_TIMEOUT = Code(
    "cni-proof-timeout",
    "error",
    "A plugin did not answer in time, and was killed. A warning if nothing needs that plugin.",
    f"If the node is overloaded, run again. Otherwise the plugin is broken. {_REPLACE}",
    explains={Symptom.POD_SETUP_FAILS},
)
PROOF_VERSION = Code(
    "cni-proof-version",
    "error",
    "Asked for its versions, a plugin that the node's network names does not list the network's `cniVersion`.",
    "Set the network's cniVersion to one that the plugin supports, or upgrade the plugin.",
    explains={Symptom.POD_SETUP_FAILS},
)
PROOF_REFUSED = Code(
    "cni-proof-refused",
    "error",
    "A plugin answered STATUS, ADD or DEL with an error.",
    "Correct the option that the message names in the network's conflist, or install a release that accepts it.",
    explains={Symptom.POD_SETUP_FAILS},
)
PROOF_NO_EFFECT = Code(
    "cni-proof-no-effect",
    "error",
    "A plugin reported success, but the link, the address or the hostPort does not work.",
    _REPLACE,
)
PROOF_CHECK_FAILED = Code(
    "cni-proof-check-failed",
    "error",
    "A plugin's CHECK rejects a pod network that works. CRI-O calls it for every new pod, and fails that pod.",
    "Upgrade the plugin, or set disableCheck to true in the network's conflist.",
    explains={Symptom.POD_SETUP_FAILS},
)
PROOF_NO_FIREWALL_TOOL = Code(
    "cni-no-iptables",
    "error",
    "A plugin needs the iptables or nft command, which the node lacks. Unchecked in an image or under another root.",
    "Install the iptables package. From release 1.6.0, portmap, bridge and ptp can use nftables instead.",
    explains={Symptom.POD_SETUP_FAILS},
)
PROOF_KERNEL = Code(
    "cni-kernel-unsupported",
    "error",
    "The kernel lacks a link type, a qdisc or a netfilter part that a plugin uses. "
    "Unchecked unless the node's own network needs it.",
    "Install the running kernel's modules (linux-modules-extra, kernel-modules-extra), or reboot into a kernel "
    "that has them.",
    explains={Symptom.POD_SETUP_FAILS},
    shows={Symptom.KERNEL_UNFIT},
)
PROOF_UNCHECKED = Code(
    "cni-proof-unchecked",
    "unchecked",
    "Plugins could not be run for real: the node does not allow namespaces, or the test namespace stood in their way.",
    "Run as root on the node itself, where mount, network and PID namespaces are allowed.",
)
PREREQUISITE_MISSING = Code(
    "cni-prerequisite-missing",
    "error",
    "The node lacks something that a network needs, such as its `master` link or the DHCP daemon. A warning unless"
    " the node is running and every pod gets that network.",
    "Give the node what the message names, or correct the network's conflist.",
    explains={Symptom.POD_SETUP_FAILS},
)
NOT_PROVEN = Code(
    "cni-not-proven",
    "info",
    "A part of the network was neither run nor checked, such as a provider's own plugin.",
    "None is needed. Only a real pod can prove this part.",
)
NO_DEFAULT_ROUTE = Code(
    "cni-no-default-route",
    "info",
    "A network works, but its pods have no default route.",
    'If they must reach Services or other networks, add {"dst": "0.0.0.0/0"} to ipam.routes.',
)

OF_THE_PROOF = (
    *(PROOF_UNRUNNABLE, PROOF_TIMEOUT, PROOF_VERSION, PROOF_REFUSED, PROOF_NO_EFFECT, PROOF_CHECK_FAILED),
    *(PROOF_NO_FIREWALL_TOOL, PROOF_KERNEL, PROOF_UNCHECKED, PREREQUISITE_MISSING, NOT_PROVEN, NO_DEFAULT_ROUTE),
)
