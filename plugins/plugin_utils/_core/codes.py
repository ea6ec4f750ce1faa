"""Findings that belong to no one domain."""

from __future__ import annotations

from .findings import Code, Symptom

MANIFEST_NOT_FOUND = Code(
    "manifest-not-found",
    "error",
    "A path in `nodeready_manifests` matches no file.",
    "Correct the path in nodeready_manifests.",
    is_about_input=True,
)
MANIFEST_UNREADABLE = Code(
    "manifest-unreadable",
    "error",
    "A file cannot be opened or parsed, or is past a limit.",
    "Correct the file, or take it out of nodeready_manifests.",
    is_about_input=True,
)
MANIFEST_EMPTY = Code(
    "manifest-empty",
    "warning",
    "A file among the manifests is empty, as a failed export leaves it.",
    "Export it again, or take it out of nodeready_manifests.",
    is_about_input=True,
)
MANIFEST_INVALID = Code(
    "manifest-invalid",
    "error",
    "A document parses, but a key that we need has the wrong shape.",
    "Correct that key.",
    is_about_input=True,
)
VARIABLE_INVALID = Code(
    "variable-invalid",
    "error",
    "A variable or an option has a value that it cannot take.",
    "Correct the value.",
)
VARIABLE_MISSPELT = Code(
    "variable-misspelt",
    "error",
    "A variable's name is within two letters of one of ours. It is a `warning` when ours is set too.",
    "Rename it, or accept this finding in nodeready_ignore if the variable is your own.",
)
NODE_UNREACHABLE = Code(
    "node-unreachable",
    "error",
    "Ansible could not connect to the node.",
    "Check the node's address, its SSH service and the login, then run again with --limit.",
    is_normal_while_joining=True,
)
NODE_NO_PYTHON = Code(
    "node-no-python",
    "error",
    "The node has no Python that can run our modules.",
    "Install Python 3.9 or later on the node, or set ansible_python_interpreter to where it is.",
)
NODE_NO_ROOT = Code(
    "node-no-root",
    "error",
    "The login user could not become root.",
    "Install sudo and let the login user use it (add --ask-become-pass if it wants a password), or log in as root.",
)
NODE_FAILED = Code(
    "node-failed",
    "error",
    "A step could not finish on the node: a full disk, say, or a read-only directory.",
    "Remove the cause that the message names, and run again.",
)
OUTPUT_UNWRITABLE = Code(
    "output-unwritable",
    "error",
    "A file could not be written on the controller.",
    "Make the directory writable, or choose another with nodeready_output_dir or nodeready_cache_dir.",
)
ROOT_MISSING = Code(
    "root-missing",
    "error",
    "`nodeready_root` does not exist. A warning outside `audit`, since `site` makes the directory.",
    "Correct nodeready_root, or mount the image there.",
)
NODE_OBJECT_UNMATCHED = Code(
    "node-object-unmatched",
    "unchecked",
    "There are Node objects among the manifests, and none of them is this host's.",
    "Set nodeready_node_name for the host, or export the Nodes again once it has joined.",
)
NODE_CONDITION = Code(
    "node-object-condition",
    "warning",
    "A Node object has a condition that keeps new pods away: it is not Ready, has no network, or is under pressure."
    " In an audit of a live cluster, all but memory pressure are errors. Also a fault that node-problem-detector or"
    " EKS's monitoring agent reports, which is an error there if it is of the network, the runtime or the kubelet.",
    "Mend what the condition names. If that is done, export the Nodes again.",
    shows={Symptom.NODE_NOT_READY},
)
MANIFEST_UNCHECKED = Code(
    "manifest-unchecked",
    "unchecked",
    "A value that we need is encrypted, is still a template, or lies in a file or an object that was not given.",
    "Add what is missing to nodeready_manifests, or add the rendered result, such as the provider's ConfigMap.",
    is_about_input=True,
)
MANIFEST_KEY_REPEATED = Code(
    "manifest-key-repeated",
    "warning",
    "A mapping in a YAML file has the same key twice, so the first value is lost.",
    "Keep one of them.",
    is_about_input=True,
)
SEVERAL_CLUSTERS = Code(
    "manifests-several-clusters",
    "warning",
    "One host's manifests describe several clusters, and what any of them needs is asked of the host.",
    "Leave the other clusters out with nodeready_exclude, or name one cluster's files and the bases that it uses.",
)
PROVIDER_UNKNOWN = Code(
    "manifests-no-provider",
    "unchecked",
    "Manifests were given, but none of them tells the network provider.",
    "Add the provider's Helm values, release or ConfigMap to nodeready_manifests. The report's inputs tell what was"
    " taken from each file.",
)
NO_KUBELET = Code(
    "node-runs-no-kubelet",
    "info",
    "kubespray's inventory gives the host no kubelet, so it gets no plugins and is not examined.",
    "If it is a node, put it in the group kube_node or kube_control_plane.",
)
RUN_UNDONE = Code(
    "run-undone",
    "info",
    "A rollback undid a change. The subject is the ID of the run that made it.",
    "None is needed. If that is not the run that you meant, run site again with its variables.",
)
RUN_SUPERSEDED = Code(
    "run-superseded",
    "error",
    "The run in `nodeready_run` cannot be undone on a node, because a later run has changed the same part of it.",
    "A node keeps only its last change. Run site with the variables from before that run.",
)
NO_HOSTS = Code(
    "no-hosts",
    "error",
    "No host of the inventory matches `nodeready_hosts` and `--limit`, so nothing was examined.",
    "Give an inventory with -i, and check nodeready_hosts and --limit against ansible-inventory --graph. An audit"
    " can also do with nodeready_kubeconfig alone.",
)
