"""k3s and RKE2, which start the kubelet themselves, with files that they write and the flags in kubelet-arg."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....module_utils._facts.kubelet.installers import Layout
from ..._core import convert
from ..._core.parsing import load
from ..._core.versions import Version
from ..._sources.documents import source
from ..._sources.fragments import GROUP, Assembled, Fragment
from ..._sources.part import Part
from ..._sources.wrappers import rancher as wrapper
from .. import value_rules
from ..description import DEFAULT_DOMAIN, Description, Topic, why_unknown
from ..kubelet.planned import Others, Planned, arguments_of, as_text, component_with, flags_of, place
from ..kubelet.settings import Setup
from .model import ClusterSettings, Installer, Snippet, Writer

_RANCHER = Writer(
    "Rancher",
    ("/etc/rancher/*/config.yaml.d/50-rancher.yaml",),
    "whenever the cluster changes",
    "machineGlobalConfig or machineSelectorConfig of its Cluster object",
)
_DROP_INS = ("00-*-defaults.conf", "10-cli-config.conf", "20-cli-config-dir/*")
_KLOG_FLAGS = (
    *("add-dir-header", "alsologtostderr", "alsologtostderrthreshold", "legacy-stderr-threshold-behavior"),
    *("log-backtrace-at", "log-dir", "log-file", "log-file-max-size", "logtostderr", "one-output", "skip-headers"),
    *("skip-log-headers", "stderrthreshold"),
)
_K3S_DATA = "/var/lib/rancher/k3s/data"


_KINDS = [(GROUP, kind) for kind in (wrapper.K3S, wrapper.RKE2, wrapper.EITHER)]
_FOR_THE_KUBELET = {"node-label": "node-labels", "node-taint": "register-with-taints"}
_ONLY_FOR_SERVERS = (
    *("cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "cluster-init", "flannel-backend", "tls-san"),
    *("disable", "disable-kube-proxy", "disable-network-policy", "write-kubeconfig-mode", "kube-apiserver-arg"),
)
_COMPONENTS = {
    "kube-apiserver-arg": "API server",
    "kube-controller-manager-arg": "controller manager",
    "kube-scheduler-arg": "scheduler",
}


def _version(fragment: Fragment) -> Version | None:
    # Their builds have the gates and flags of Kubernetes itself, so the suffix is left out.
    return Version.parse(str(fragment.part.peek(wrapper.VERSION).value).partition("+")[0])


def _cluster_settings(fragment: Fragment) -> ClusterSettings:
    return ClusterSettings(_version(fragment), fragment.part.peek(wrapper.VERSION))


def read_fragment(fragment: Fragment, others: Others) -> Iterator[Planned]:
    options, version = fragment.part, _version(fragment)
    taken_out = () if fragment["kind"] == wrapper.K3S else _KLOG_FLAGS
    lists = _in_force(fragment, "kubelet-arg", others)
    flags = [flag for given in lists for flag in arguments_of(given) if flag.name not in taken_out]
    for option, name in _FOR_THE_KUBELET.items():
        if (listed := options.peek(option)) and not why_unknown(listed):
            flags += flags_of([f"--{name}={as_text(listed.value)}"], place(listed))
    if flags:
        setup = Setup(flags=tuple(flags), unread="its installer configures the kubelet too")
        yield Planned(place(lists[-1] if lists else options), setup, version)
    for key, component in _COMPONENTS.items():
        for given in _in_force(fragment, key, others):
            yield from component_with(given, component, version)


def _with_drop_ins(others: Others) -> dict[str, list[Fragment]]:
    """The files of each config.yaml that has drop-ins, in the order in which they are read."""
    return {
        files[0].cluster: files
        for files in others.by_cluster(*_KINDS)
        if any(os.path.dirname(source(each)) == f"{each.cluster}.d" for each in files)
    }


def _in_force(fragment: Fragment, key: str, others: Others) -> list[Part]:
    """The lists of an option, if this is the last file to set it. Each replaces the earlier ones, unless it has a +."""
    files = others.once(_with_drop_ins).get(fragment.cluster, [fragment])
    setting = [each for each in files if each.part.peek(key).value is not None]
    if not setting or setting[-1] is not fragment:
        return []
    lists = [each.part.peek(key) for each in setting]
    return lists[max((at for at, each in enumerate(lists) if not each.path.endswith("+")), default=0) :]


def describe(others: Others) -> Iterator[Description]:
    for fragments in others.by_cluster(*_KINDS):
        kinds = {each["kind"] for each in fragments} - {wrapper.EITHER}
        title = {(wrapper.K3S,): "k3s", (wrapper.RKE2,): "RKE2"}.get(tuple(kinds), "k3s or RKE2")
        # The defaults are said to be missing from the fragment that has the most options.
        server = max((each for each in fragments if each.is_whole), key=lambda each: len(each.part.value), default=None)
        base = (fragments[0] if server is None else server).part
        network = Description(title, base.origin, needs_equal_families=True)
        for fragment in fragments:
            network.rank = fragment.rank
            _describe_options(fragment, network)
        if server is not None:
            _describe_defaults(Part({}, base.origin, base.path, place=base.place), network)
            for fragment in fragments:
                network.rank = fragment.rank
                network.controller_manager(fragment.part.peek("kube-controller-manager-arg"))
        yield network


def _describe_options(fragment: Fragment, network: Description) -> None:
    options, version = fragment.part, _version(fragment)
    for name in ("k3s", "rke2"):
        value_rules.apply(
            load(__file__, "values.yml")[name], _with_list(options), network, version.minor if version else ()
        )
    network.ranges(Topic.PODS, options.peek("cluster-cidr"))
    network.ranges(Topic.SERVICES, options.peek("service-cidr"))
    network.addresses(Topic.DNS, options.peek("cluster-dns"))
    if "coredns" not in str(options.peek("disable").value):
        network.addresses(Topic.DNS_SERVICE, options.peek("cluster-dns"))
    network.word(Topic.DOMAIN, options.peek("cluster-domain"))
    network.switch(Topic.KUBE_PROXY, options.peek("disable-kube-proxy"), is_inverted=True)
    network.kubelet(options.below("kubelet"), options.peek("kubelet-arg"))
    network.read(Topic.BUILT_IN, options.peek("flannel-backend"), lambda name: "none" if name == "none" else "flannel")
    network.read(Topic.BUILT_IN, options.peek("cni"), _last_provider)
    for key in ("lb-server-port", "https-listen-port"):
        if options.peek(key):
            network.state(Topic.LOCAL_API_PORTS, options.peek(key), None)
    network.nodes(options.peek("node-ip"))
    network.hosts(options.peek(wrapper.HOSTS))
    network.address(Topic.VIP, options.peek(wrapper.VIP))
    network.load_balancers(options.peek(wrapper.LOAD_BALANCERS))
    # In config.yaml, an agent passes over such an option.
    for option in () if fragment.is_whole else map(options.peek, _ONLY_FOR_SERVERS):
        if option and ".--" in option.path and not why_unknown(option):
            network.refuse(option, "is a flag of servers, and an agent exits if it has it", "Give it only to servers.")


def _last_provider(names: object) -> str:
    if not (words := convert.words(names)):
        raise convert.BadValue("names no provider", "Name one, or write none.")
    return words[-1]


def _with_list(options: Part) -> Part:
    """RKE2 also takes its providers with commas between them."""
    cni = options.peek("cni")
    if isinstance(options, Assembled) and isinstance(cni.value, str) and not why_unknown(cni):
        return Assembled.at(options, {**options.parts, "cni": replace(cni, value=re.split(r",\s*", cni.value.strip()))})
    return options


def _describe_defaults(nowhere: Part, network: Description) -> None:
    network.ranges(Topic.PODS, nowhere.peek("cluster-cidr"), "10.42.0.0/16")
    # The default Service range follows the pods' family.
    is_ipv4 = all(each.version == 4 for fact in network[Topic.PODS] for each in fact.value[:1])
    network.ranges(Topic.SERVICES, nowhere.peek("service-cidr"), "10.43.0.0/16" if is_ipv4 else "fd00:43::/112")
    network.switch(Topic.KUBE_PROXY, nowhere.peek("disable-kube-proxy"), False, is_inverted=True)
    network.word(Topic.DOMAIN, nowhere.peek("cluster-domain"), DEFAULT_DOMAIN)
    network.dns_service()
    if network.title in ("k3s", "RKE2"):
        option, provider = ("flannel-backend", "flannel") if network.title == "k3s" else ("cni", "canal")
        network.word(Topic.BUILT_IN, nowhere.peek(option), provider)
        # An agent balances its servers at one of these ports.
        ports = (6444, 6443) if network.title == "k3s" else (6443,)
        network.state(Topic.LOCAL_API_PORTS, nowhere.peek("lb-server-port"), ports, is_default=True)


def _distribution(name: str, **own: Any) -> Installer:
    """`own` has the fields of Layout in which the two differ."""
    home, config = f"/var/lib/rancher/{name}", f"/etc/rancher/{name}/config.yaml"
    layout = Layout(
        name,
        path_part=f"/{name}/",
        kubeconfig=f"{home}/agent/kubelet.kubeconfig",
        options_file=config,
        data_dir=home,
        inputs=(config, f"{config}.d", f"{config}.d/*", f"/etc/rancher/{name}/registries.yaml"),
        generated=("*/kubelet.conf.d", "*/00-*-defaults.conf", "*/10-cli-config.conf", "*/20-cli-config-dir*"),
        runtime_config=f"{home}/agent/etc/containerd/config.toml",
        runtime_socket="/run/k3s/containerd/containerd.sock",
        runtime_endpoint_part="k3s",
        runtime_home=home,
        runtime_log=f"{home}/agent/containerd/containerd.log",
        **own,
    )
    return Installer(
        layout,
        title=name,
        rewrites=tuple(f"*/kubelet.conf.d/{pattern}" for pattern in _DROP_INS),
        when="at each start",
        places=dict.fromkeys(("field", "flag"), f"kubelet-arg of {config}"),
        other_writers=(_RANCHER,),
        defaults={"failSwapOn": False, "serializeImagePulls": False},
        takes_only_flags=True,
        drop_ins_since=(1, 32),
        gates_snippet=Snippet("kubelet-arg: [<argument>]", config),
        renews_login=True,
        runtime_variable_prefix="CONTAINERD_",
        exempts_services_under=(layout.units[0],),
        has_runtime=True,
        runtime_suffix="k3s",
    )


K3S = replace(
    _distribution(
        "k3s",
        units=("k3s", "k3s-agent"),
        log="/var/log/k3s.log",
        network_file="/var/lib/rancher/k3s/agent/etc/cni/net.d/10-flannel.conflist",
        plugin_dirs=(f"{_K3S_DATA}/cni", f"{_K3S_DATA}/current/bin"),
        helper_dirs=(f"{_K3S_DATA}/current/bin/aux",),
        docker_socket="/run/k3s/cri-dockerd/cri-dockerd.sock",
        runtime_bin_dir="data/current/bin",
    ),
    restart="systemctl try-restart 'k3s*.service'",
    # These read RKE2's options too, since a file does not always tell whose it is.
    readers=dict.fromkeys(_KINDS, read_fragment),
    cluster_readers=dict.fromkeys(_KINDS, _cluster_settings),
    describe=describe,
    ctr=("k3s", "ctr"),
    plugins=("flannel",),
    pod_network_option="cluster-cidr in /etc/rancher/k3s/config.yaml of its servers",
)
RKE2 = replace(
    _distribution(
        "rke2",
        units=("rke2-server", "rke2-agent"),
        unit_log="/var/lib/rancher/rke2/agent/logs/kubelet.log",
        log_flags=_KLOG_FLAGS,
        runtime_bin_dir="bin",
    ),
    title="RKE2",
    restart="systemctl try-restart 'rke2-*.service'",
    ctr=("/var/lib/rancher/rke2/bin/ctr",),
)
