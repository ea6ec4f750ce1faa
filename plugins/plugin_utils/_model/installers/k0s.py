"""k0s, which starts the kubelet and its own containerd from one unit."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._facts.kubelet.installers import Layout
from ..._core.parsing import load
from ..._sources.documents import group_and_kind
from ..._sources.part import Part
from .. import value_rules
from ..description import Description, Topic
from ..kubelet.planned import Others
from .model import Installer, Snippet

# Where each kind has the cluster's spec.
_KINDS = {("k0s.k0sproject.io", "ClusterConfig"): "spec", ("k0sctl.k0sproject.io", "Cluster"): "spec.k0s.config.spec"}


def describe(others: Others) -> Iterator[Description]:
    for root in map(Part.of, others.of_kinds(*_KINDS)):
        spec, network = root.peek(_KINDS[group_and_kind(root.value)]), Description("k0s", root.origin)
        if spec:
            own = spec.peek("network")
            value_rules.apply(load(__file__, "values.yml")["k0s"], own, network)
            network.ranges(Topic.PODS, own.peek("podCIDR"), "10.244.0.0/16")
            network.ranges(Topic.SERVICES, own.peek("serviceCIDR"), "10.96.0.0/12")
            network.controller_manager(spec.peek("controllerManager.extraArgs"))
            network.switch(Topic.KUBE_PROXY, own.peek("kubeProxy.disabled"), False, is_inverted=True)
            network.word(Topic.BUILT_IN, own.peek("provider"), "kuberouter")
            network.dns_service()
        for host in root.peek("spec.hosts").only_mappings():
            network.nodes(host.peek("privateAddress") or host.peek("ssh.address"))
        yield network


INSTALLER = Installer(
    Layout(
        "k0s",
        path_part="/k0s/",
        kubeconfig="/var/lib/k0s/kubelet.conf",
        units=("k0sworker", "k0scontroller"),
        runtime_config="/etc/k0s/containerd.toml",
        runtime_socket="/run/k0s/containerd.sock",
        runtime_endpoint_part="k0s",
        runtime_home="/var/lib/k0s",
        runtime_bin_dir="bin",
        runtime_merged_file="/run/k0s/containerd-cri.toml",
        runtime_drop_ins="/etc/k0s/containerd.d/*.toml",
    ),
    title="k0s",
    rewrites=("/run/k0s/*", "*/k0s/kubelet-config.yaml"),
    when="at each start",
    places={
        "field": "the node's profile under spec.workerProfiles of k0s.yaml",
        "flag": "--kubelet-extra-args in k0s's unit (and installFlags of k0sctl.yaml)",
    },
    restart="systemctl try-restart 'k0s*.service'",
    own_flags=("containerd",),
    has_flags_in_unit=True,
    gates_snippet=Snippet(
        "spec: {workerProfiles: [{name: default, values: {featureGates: <booleans>}}]}",
        "k0s.yaml (with the name of the node's profile, if it has another)",
    ),
    has_runtime=True,
    ctr=("k0s", "ctr"),
    describe=describe,
    described_kinds=tuple(_KINDS),
)
