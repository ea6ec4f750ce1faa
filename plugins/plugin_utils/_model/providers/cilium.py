"""Cilium, alone or chained to another provider."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._core.parsing import load
from ..._core.versions import Numbers, numbers
from ..._sources.documents import Document
from ..._sources.part import Part
from ..._sources.values import Values
from ..._sources.wrappers.layers import setting
from .. import value_rules
from ..description import CLOUD_IPAM, MASKS, NODE_IPAM, Description, Topic, argument, why_unknown
from .base import Chart, Prerequisites, Provider
from .requirements import Choice, FeatureSetting, Statement, switch, unresolved

_REPLACES_KUBE_PROXY = ("true", "strict", "probe")
_NO_HOST_PORT_SWITCH = (1, 19)
_REPLACEMENT = {**dict.fromkeys(_REPLACES_KUBE_PROXY, True), "false": False, "disabled": False}
_CLOUDS = ("eni", "azure", "alibabacloud")
_IPAM = {"kubernetes": NODE_IPAM, **dict.fromkeys(_CLOUDS, CLOUD_IPAM)}
# The chart's value for each key of the ConfigMap.
_IN_CONFIGMAP = {
    "kube-proxy-replacement": "kubeProxyReplacement",
    "enable-node-port": "nodePort.enabled",
    "routing-mode": "routingMode",
    "tunnel-protocol": "tunnelProtocol",
    "auto-direct-node-routes": "autoDirectNodeRoutes",
    "enable-ip-masq-agent": "ipMasqAgent.enabled",
    "cni-chaining-mode": "cni.chainingMode",
    "cni-chaining-target": "cni.chainingTarget",
    "cni-exclusive": "cni.exclusive",
    "ipam": "ipam.mode",
    "mtu": "MTU",
    **{f"enable-ipv{n}": f"ipv{n}.enabled" for n in (4, 6)},
    **{f"enable-ipv{n}-masquerade": f"enableIPv{n}Masquerade" for n in (4, 6)},
    **{f"ipv{n}-native-routing-cidr": f"ipv{n}NativeRoutingCIDR" for n in (4, 6)},
    **{f"cluster-pool-ipv{n}-cidr": f"ipam.operator.clusterPoolIPv{n}PodCIDRList" for n in (4, 6)},
    **{f"cluster-pool-ipv{n}-mask-size": f"ipam.operator.clusterPoolIPv{n}MaskSize" for n in (4, 6)},
}


class Cilium(Provider):
    def read_values(self, chart: Chart, values: Values) -> Iterator[Statement]:
        values = _with_extras(values)
        keys = ("kubeProxyReplacement", "hostPort.enabled", "bandwidthManager.enabled")
        replacement, host_port, bandwidth = (
            values.peek(key).value or (None if values.is_unresolved(key) else False) for key in keys
        )
        version = numbers(values.peek("image.tag").only(str)) or chart.version
        if switch(host_port) and not version and str(replacement).lower() not in _REPLACES_KUBE_PROXY:
            replacement = None  # Only the version would tell whether the switch still counts.
        yield from self._features(replacement, host_port if () < version < _NO_HOST_PORT_SWITCH else None, bandwidth)
        cni = values["cni"]
        if switch(cni["customConf"].value) or cni["configMap"] or cni["readCniConf"]:
            yield FeatureSetting(self.name, "custom-network", True)
        installs = switch(cni["install"].value) is not False
        exclusive = values["cni.exclusive"]
        is_default = exclusive.value is None and chart.is_wrapped and not values.is_unresolved("cni.exclusive")
        is_exclusive = is_default or switch(exclusive.value)
        about_directories = unresolved(values, "cni.binPath", "cni.confPath")
        yield from (*about_directories, *unresolved(values, "cni.install", "cni.exclusive", "cni.customConf"))
        yield from self._chaining(
            values,
            "cni.chainingMode",
            "cni.chainingTarget",
            withholds=frozenset(() if installs else (*self.binaries, *self.brings)),
            bin_dir=cni["binPath"].get(str),
            conf_dir=cni["confPath"].get(str),
            names_dirs=not about_directories,
            # With a conflist of the operator's own, the chart leaves the directory alone.
            is_exclusive=False if switch(cni["customConf"].value) else is_exclusive,
            exclusive_place=exclusive.place,
        )

    def read_configmap(self, root: Part, reason: str) -> Iterator[Statement]:
        values, exclusive = Values.merged(root, [root]), root.peek("data.cni-exclusive")
        keys = "data.cni-chaining-mode", "data.cni-chaining-target"
        is_exclusive = bool(switch(exclusive.value))
        return self._chaining(values, *keys, is_exclusive=is_exclusive, exclusive_place=exclusive.place)

    def configmap_settings(self, data: Part) -> Iterator[FeatureSetting]:
        keys = ("kube-proxy-replacement", "enable-host-port", "enable-bandwidth-manager")
        yield from self._features(*(data.peek(key).value for key in keys))
        if switch(data.peek("custom-cni-conf").value) or data.peek("read-cni-conf"):
            yield FeatureSetting(self.name, "custom-network", True)

    def read_kops(self, options: Part, reason: str) -> Iterator[Statement]:
        yield from self._features(options.peek("enableNodePort").value or False, None, None)
        mode_key = next((name for name in options.value if str(name).lower() == "chainingmode"), "chainingMode")
        if mode := options[mode_key].get(str):
            reason += f".{mode_key} to {mode}"
        is_exclusive = switch(options["cniExclusive"].value)
        yield self._choice(reason, mode, names_dirs=True, is_exclusive=is_exclusive, place=options[mode_key].place)

    def read_kubespray(self, variables: Document, reason: str) -> Iterable[Statement]:
        """kubespray installs the chart, and its variables reach us as that chart's values."""
        return ()

    def describe_values(self, chart: Chart, values: Values) -> Iterator[Description]:
        values = _with_extras(values)
        version = numbers(values.peek("image.tag").only(str)) or chart.version
        network = self._describe(values, version, checks_types=True)
        if not values.peek("k8sServiceHostRef.name") and "KUBERNETES_SERVICE" not in str(values.peek("extraEnv").value):
            network.word(Topic.API_HOST, values.peek("k8sServiceHost"), "")
            network.number(Topic.API_PORT, values.peek("k8sServicePort"), 0 if chart.is_wrapped else None)
        if (own := values.peek("cni.configMap")).only(str):
            network.references.append(own)
        if not values.peek("securityContext.privileged").value:
            _describe_capabilities(values.peek("securityContext.capabilities"), network, chart.is_wrapped)
        yield network

    def describe_configmap(self, data: Part) -> Iterator[Description]:
        given = ((data.peek(name), key) for name, key in _IN_CONFIGMAP.items())
        layers = [setting(part, key, part.value, is_typed=False) for part, key in given if part]
        # Releases up to 1.14 call it otherwise.
        if data.peek("tunnel").value == "disabled":
            layers.append(setting(data.peek("tunnel"), "routingMode", "native"))
        network = self._describe(Values.merged(data, layers), (), checks_types=False)
        # The chart has taken these values. A patch holds only some of them.
        network.conflicts = [each for each in network.conflicts if each.severity is None]
        network.is_partial = not data.peek("identity-allocation-mode")
        # The default pool is the chart's, which writes it here.
        network.facts[Topic.POOL] = [each for each in network.facts[Topic.POOL] if not each.is_default]
        yield network

    def describe_resource(self, kind: str, spec: Part) -> Iterator[Description]:
        """A pool for load balancers is the cluster's, whichever release serves it."""
        network = Description(self.title, spec.origin)
        for block in [] if spec.peek("disabled").value else (spec.peek("blocks") or spec.peek("cidrs")).only_mappings():
            network.load_balancers(block.peek("cidr") or block.peek("start"), block.peek("stop"))
        yield network

    def _describe(self, values: Values, version: Numbers, checks_types: bool) -> Description:
        network, mode = self.description(values), values.peek("ipam.mode")
        value_rules.apply(load(__file__, "values.yml")[self.name], values, network, version, checks_types)
        replacement = values.peek("kubeProxyReplacement")
        network.read(Topic.REPLACES_PROXY, replacement, lambda word: _REPLACEMENT.get(str(word).lower()), False)
        network.number(Topic.MTU, values.peek("MTU"))
        is_chained = values.peek("cni.chainingMode").value not in (None, "", "none", "portmap")
        if is_chained or values.peek("cni.chainingTarget"):
            return network
        network.state(Topic.PROVIDER, values, self.name)
        in_cloud = next(filter(None, (values.peek(f"{cloud}.enabled").value for cloud in _CLOUDS)), None)
        network.read(Topic.IPAM, mode, _ipam_mode, "eni" if in_cloud else "cluster-pool")
        if values.peek("gke.enabled").value:
            network.state(Topic.IPAM, mode, NODE_IPAM)
        is_native = values.peek("routingMode").value == "native" or values.peek("tunnel").value == "disabled"
        if is_native or why_unknown(values.peek("routingMode")):
            network.word(Topic.TUNNEL, values.peek("routingMode"), "native")
        elif values.peek("tunnelProtocol"):
            network.word(Topic.TUNNEL, values.peek("tunnelProtocol"))
        else:
            network.state(Topic.TUNNEL, values.peek("routingMode"), "vxlan", is_default=True)
        has_pool = any(each.value == "cluster-pool" for each in network[Topic.IPAM])
        for family, topic, pool, mask in ((4, Topic.IPV4, "10.0.0.0/8", 24), (6, Topic.IPV6, "fd00::/104", 120)):
            network.switch(topic, values.peek(f"ipv{family}.enabled"), family == 4)
            if any(each.value for each in network[topic]):
                if is_native:
                    network.of_family(Topic.ROUTED, values.peek(f"ipv{family}NativeRoutingCIDR"), family)
                if has_pool:
                    own = f"ipam.operator.clusterPoolIPv{family}"
                    pools = values.peek(f"{own}PodCIDR") or values.peek(f"{own}PodCIDRList")
                    network.of_family(Topic.POOL, pools, family, pool)
                    network.number(MASKS[family], values.peek(f"{own}MaskSize"), mask)
        return network

    def describe_kops(self, options: Part, network: Description) -> None:
        network.switch(Topic.REPLACES_PROXY, options.peek("enableNodePort"), False)
        network.read(Topic.IPAM, options.peek("ipam"), _ipam_mode, "kubernetes")
        network.word(Topic.TUNNEL, options.peek("tunnel"))

    def mode_in(self, chain: Sequence[str], is_chained: bool) -> str | None:
        return "generic-veth" if is_chained else "portmap" if "portmap" in chain else None

    def _features(self, replacement: object, host_port: object, bandwidth: object) -> Iterator[FeatureSetting]:
        if replacement is not None or switch(host_port):
            serves = str(replacement).lower() in _REPLACES_KUBE_PROXY or bool(switch(host_port))
            yield FeatureSetting(self.name, "host-ports", serves)
        if bandwidth is not None:
            yield FeatureSetting(self.name, "bandwidth", bool(switch(bandwidth)))

    def _chaining(self, values: Values, mode_key: str, target_key: str, **more: Any) -> Iterator[Statement]:
        mode, target = values[mode_key], values[target_key]
        yield from unresolved(values, mode_key, *([] if mode else [target_key]), hides_plugins=True)
        if mode.get(str):
            yield self._choice(f"{mode.origin} sets {mode.path} to {mode.value}", mode.value, place=mode.place, **more)
        elif target.get(str):
            yield self._choice(
                f"{target.origin} sets {target.path} to {target.value}", "generic-veth", place=target.place, **more
            )
        else:
            yield self._choice(f"{values.origin} configures Cilium", None, **more)

    def _choice(self, reason: str, mode: str | None, **more: Any) -> Choice:
        mode = (mode or "").strip().lower()
        return Choice(self.name, reason, None if mode in ("", "none") else mode, **more)


def _describe_capabilities(capabilities: Values, network: Description, is_whole: bool) -> None:
    """The chart asks for SYS_MODULE in both containers, unless their lists are replaced."""
    for listed in map(capabilities.peek, ("ciliumAgent", "cleanCiliumState")):
        if not isinstance(listed.value, list):
            if is_whole and not why_unknown(listed):
                network.state(Topic.LOADS_MODULES, listed, True, is_default=True)
        elif "SYS_MODULE" in listed.value:
            network.state(Topic.LOADS_MODULES, replace(listed, place=listed.place.mentioning("SYS_MODULE")), True)
        elif "NET_ADMIN" not in listed.value and "ALL" not in listed.value and listed.path.endswith("ciliumAgent"):
            network.refuse(listed, "lacks NET_ADMIN, without which the agent cannot start", "Add NET_ADMIN.")


def _ipam_mode(word: object) -> str:
    return _IPAM.get(str(word), str(word))


def _with_extras(values: Values) -> Values:
    """The chart writes extraConfig last into its ConfigMap. The agent's variables overrule that, and its flags both."""
    config, variables, flags = map(values.peek, ("extraConfig", "extraEnv", "extraArgs"))
    layers = list(values.layers)
    for name, key in _IN_CONFIGMAP.items() if config or variables or flags else ():
        variable = f"CILIUM_{name.upper().replace('-', '_')}"
        given = config.peek(name), argument(variables, variable), argument(flags, name)
        layers += (setting(each, key, each.value) for each in given if each)
    return Values.merged(values, layers)


_CHAINING_KEYS = ["cni.chainingMode", "cni.chainingTarget", "cni.exclusive", "cni.customConf"]

PROVIDER = Cilium(
    name="cilium",
    title="Cilium",
    service_proxy_signs=["/sys/fs/bpf/tc/globals/cilium_lb*"],
    kops=["cilium"],
    kubespray="cilium",
    configmaps=["cilium-config"],
    configmap_key="cni-chaining-mode",
    daemonsets=["cilium"],
    other_daemonsets=["anetd"],
    other_resources=[("cilium.io", "CiliumLoadBalancerIPPool")],
    charts=[
        Chart(
            "cilium",
            own_keys=[*_CHAINING_KEYS, "kubeProxyReplacement", "k8sServiceHost"],
            common_keys=[
                "cni.binPath",
                "cni.confPath",
                "cni.install",
                "routingMode",
                "tunnelProtocol",
                "hubble",
                "bpf",
            ],
        ),
        Chart(
            "rke2-cilium",
            defaults={"cni": {"chainingMode": "portmap", "exclusive": False}, "ipam": {"mode": "kubernetes"}},
            brings=["portmap"],
            brings_in_mode="portmap",
        ),
    ],
    bin_volume="cni-path",
    conf_volume="etc-cni-netd",
    binaries=["cilium-cni"],
    brings=["loopback"],
    overwrites=False,
    installs_unprivileged=True,
    bundle=False,
    chaining={
        "aws-cni": [],
        "flannel": ["bridge", "host-local", "portmap"],
        "generic-veth": [],
        "portmap": ["portmap"],
    },
    exclusive_key="cni.exclusive",
    exclusive_fix="Set cni.exclusive to false in Cilium's values, or cniExclusive in a kops Cluster.",
    kube_proxy_fix=(
        "Set kubeProxyReplacement to true or cni.chainingMode to portmap in Cilium's values, and restart its pods."
    ),
    limits_bandwidth=True,
    bandwidth_fix="Set bandwidthManager.enabled to true in Cilium's values.",
    policy_label_prefixes=["io.cilium."],
    needs=Prerequisites(
        modules=["veth"], optional=["vxlan", "sch_ingress", "cls_bpf"], kernel="5.4", advised="5.10", backported="4.18"
    ),
    agent="/var/run/cilium/cilium.sock",
    agent_down_pattern="unable to connect to Cilium (?:daemon|agent)",
    chain_prefix="CILIUM_",
    tunnels={"cilium_vxlan": ("vxlan", 8472), "cilium_geneve": ("geneve", 6081), "cilium_wg0": ("wireguard", 51871)},
    unfiltered_links="lxc*",
    agent_taints=["node.cilium.io/agent-not-ready"],
)
