"""The findings about kubelets, and about which pods a node can run."""

from __future__ import annotations

from .._core.findings import Code, Symptom

NO_NODE = Code(
    "workload-no-node",
    "error",
    "No node both suits a workload's selector and tolerations and declares the features that it requires, so its "
    "pods stay Pending. It is `unchecked` while some nodes were left out or could not be read.",
    "Give one node the gate or the runtime that the message names.",
)
POD_PENDING = Code(
    "workload-pending",
    "warning",
    "A pod of the live cluster is Pending for a cause that the scheduler or the kubelet names, such as a lack of CPU "
    "or an image that cannot be pulled. It is `info` behind a scheduling gate.",
    "Remove that cause.",
)
DAEMONSET_SKIPS = Code(
    "daemonset-skips-nodes",
    "error",
    "Some of a DaemonSet's nodes do not declare a feature that it requires, so its pods for them stay Pending.",
    "Give those nodes the gate or the runtime that the message names, or keep the DaemonSet off them.",
)
WONT_RUN = Code(
    "workload-wont-run",
    "error",
    "The scheduler accepts a node on which the pod then fails, as one with `hostUsers: false` does without the right "
    "handler, kernel, sysctl or volumes. It is a warning when the pod may also land on a node where it runs.",
    "Fix what the message names, or keep the workload off those nodes.",
)
UNCHECKED = Code(
    "workload-unchecked",
    "unchecked",
    "Something that decides whether a node can run a workload could not be read.",
    "Run again once the node has a kubelet and a runtime, or describe them with the node_features_ variables.",
)
REFUSED = Code(
    "workload-refused",
    "error",
    "The API server would refuse the pod, since its own gate is off or the pod's fields rule each other out.",
    "Turn the gate on in the API server, or remove the field.",
)
FIELD_DROPPED = Code(
    "workload-field-dropped",
    "warning",
    "The API server's gate is off, so it silently drops a field and the pod runs without that protection.",
    "Turn the gate on in the API server.",
)
FIELD_MISSPELT = Code(
    "workload-field-misspelt",
    "warning",
    "A pod has a key that is nearly a field that we read, or such a field in the wrong place, so it is judged without "
    "that field. An error if only case, punctuation or the place differs.",
    "Check the spelling.",
)
VERSION_SKEW = Code(
    "feature-version-skew",
    "warning",
    "A workload is kept off a node, or fails on it, because the kubelet's version or gate differs from the control "
    "plane's.",
    "Bring the kubelets and the control plane to the same version and gates.",
)
VERSION_UNKNOWN = Code(
    "feature-version-unknown",
    "unchecked",
    "A Kubernetes version is outside those whose gates and features we know. A newer one gets the newest rules.",
    "Upgrade this collection.",
)
DATA_PROVISIONAL = Code(
    "feature-data-provisional",
    "info",
    "A verdict rests on data that was not taken from that Kubernetes version's release tag.",
    "Confirm a surprising verdict against the release notes.",
)
CONTROL_PLANE_GATE = Code(
    "control-plane-gate-invalid",
    "warning",
    "A gate in `node_features_control_plane_gates` is unknown, locked or lacks one that it needs, so no API "
    "server runs that way.",
    "Correct the variable.",
)
CONTROL_PLANE_FATAL = Code(
    "control-plane-gate-fatal",
    "error",
    "The API server, scheduler or controller manager would exit on a gate in the manifests, in the cluster's version "
    "or on the way to `node_features_target_version`.",
    "Correct the gate in the manifest.",
)
CONTROL_PLANE_FLAG = Code(
    "control-plane-flag-invalid",
    "error",
    "The manifests give the API server, scheduler or controller manager a flag that it has lost, in the cluster's "
    "version or on the way to `node_features_target_version`. A warning for a flag that we do not know.",
    "Remove the flag from the manifest.",
)
GATE_FATAL = Code(
    "kubelet-gate-fatal",
    "error",
    "The kubelet exits at its next start: a gate is unknown, locked, not a boolean, or lacks one that it needs. A name "
    "that no release has is a warning if the kubelet's version has a vendor's suffix.",
    "Correct the gate in the file that the message names.",
    explains={Symptom.KUBELET_EXITS},
)
GATE_BLOCKS_UPGRADE = Code(
    "kubelet-gate-blocks-upgrade",
    "error",
    "A kubelet of `node_features_target_version`, or of a minor on the way there, would exit with these gates.",
    "Correct the gate before the upgrade.",
    is_about_upgrade=True,
)
FLAG_INVALID = Code(
    "kubelet-flag-invalid",
    "error",
    "The kubelet exits at its next start: a flag is removed or unknown, or its value cannot be parsed.",
    "Correct the flag in the file that the message names.",
    explains={Symptom.KUBELET_EXITS},
)
MACHINE_UNFIT = Code(
    "kubelet-machine-unfit",
    "error",
    "The kubelet exits at its next start because of its machine: cgroup v1, swap, a sysctl, a manager's saved state or "
    "the runtime's age. It is a warning where that is only likely, as with swap on a node that has not joined.",
    "Change the machine, or the kubelet's setting that the message names.",
    explains={Symptom.KUBELET_EXITS},
)
RUNTIME_OLD = Code(
    "kubelet-runtime-old",
    "warning",
    "The runtime is older than its makers recommend for this Kubernetes version. The kubelet starts all the same.",
    "Upgrade the runtime.",
)
BLOCKS_UPGRADE = Code(
    "kubelet-blocks-upgrade",
    "error",
    "A kubelet of `node_features_target_version`, or of a minor on the way there, would exit because of a flag, a "
    "value or its machine. It is a warning where that is only likely.",
    "Make the edit before the upgrade.",
    is_about_upgrade=True,
)
NEEDS_AT_TARGET = Code(
    "workload-blocks-upgrade",
    "error",
    "At `node_features_target_version`, a workload would lack a gate, a runtime or a kernel that it needs. It is a "
    "warning if only some of its nodes lack one, and `unchecked` if its nodes are not known well enough.",
    "Add the output of `kubectl get nodes -o yaml` to nodeready_manifests, or audit the nodes.",
)
NO_CLASS = Code(
    "nodepool-class-missing",
    "error",
    "A NodePool names a class that the manifests lack, so Karpenter launches no node for it. It is a warning if no "
    "class there looks meant, and `unchecked` if they have none or may rename one.",
    "Correct the name, or add the class to nodeready_manifests.",
)
POOL_UNUSABLE = Code(
    "nodepool-unusable",
    "error",
    "A NodePool allows no architecture for which its class has an image, or misspells the startup taint that the"
    " provider's agent removes.",
    "Correct the NodePool or its class.",
)
UPGRADE_SKEW = Code(
    "upgrade-version-skew",
    "warning",
    "A kubelet is newer than the control plane, or would be more than three minors behind it on the way to "
    "`node_features_target_version`. Kubernetes does not support that.",
    "Upgrade the one that is behind first.",
)
ID_RANGE_INVALID = Code(
    "kubelet-id-range-invalid",
    "error",
    "The kubelet exits at its next start, even with no user-namespace pods: its subordinate IDs cannot be read, break "
    "its rules, or leave out a running pod's.",
    "Give the kubelet account one valid range, the same in /etc/subuid and /etc/subgid, or remove the account.",
    explains={Symptom.KUBELET_EXITS},
)
RESTART_NEEDED = Code(
    "kubelet-restart-needed",
    "warning",
    "A kubelet discovers features once, and its gates, binary or runtime have changed since.",
    "Restart the kubelet.",
)
RUNTIME_UNREADABLE = Code(
    "runtime-features-unreadable",
    "unchecked",
    "The container runtime has a socket, but did not say what features it has.",
    "Start the runtime with its CRI plugin on, or set node_features_runtime_features.",
)
STAND_IN_DIFFERS = Code(
    "feature-variable-differs",
    "warning",
    "A `node_features_` variable was used in place of what the node itself says, and the two differ.",
    "Remove the variable, now that the node can answer.",
)
