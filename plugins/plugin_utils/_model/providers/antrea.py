"""Antrea, as the network or only for policies."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._core.parsing import load
from ..._sources.part import Part
from ..._sources.values import Values
from .. import value_rules
from ..description import Description, Topic
from .base import Chart, Prerequisites, Provider
from .requirements import Choice, Need, Statement, switch, unresolved

_POLICY_ONLY = "networkpolicyonly"


class Antrea(Provider):
    def read_values(self, chart: Chart, values: Values) -> Iterator[Statement]:
        cni, mode = values["cni"], _mode(values["trafficEncapMode"].get(str))
        yield from unresolved(values, "trafficEncapMode", "cni.skipBinaries", "cni.hostBinPath")
        skipped = cni["skipBinaries"]
        names, names_dirs = frozenset(map(str, skipped.get(list) or ())), not values.is_unresolved("cni.hostBinPath")
        reason = f"{values.origin} configures Antrea"
        yield Choice(self.name, reason, mode, names, cni["hostBinPath"].get(str), names_dirs=names_dirs)
        if mode is None:
            for plugin in ("portmap", "bandwidth"):
                if switch((setting := cni["plugins"][plugin]).value) is not False:
                    yield Need(plugin, f"{setting.origin} leaves {setting.path} on")
            yield from (Need(plugin, f"{skipped.origin} lists it in {skipped.path}") for plugin in sorted(names))

    def read_configmap(self, root: Part, reason: str) -> Iterator[Statement]:
        setting = re.search(
            r"(?m)^trafficEncapMode: *[\"']?(\w+)", str(root["data"].only(dict).get("antrea-agent.conf"))
        )
        yield Choice(self.name, reason, _mode(setting and setting[1]))

    def describe_values(self, chart: Chart, values: Values) -> Iterator[Description]:
        network = self.description(values)
        value_rules.apply(load(__file__, "values.yml")[self.name], values, network)
        network.switch(Topic.REPLACES_PROXY, values.peek("antreaProxy.proxyAll"), False)
        network.number(Topic.MTU, values.peek("defaultMTU"))
        if str(values.peek("trafficEncapMode").value or "encap").lower() == "encap":
            network.state(Topic.PROVIDER, values, self.name)
            network.word(Topic.TUNNEL, values.peek("tunnelType"), "geneve")
            network.overhead = 50 if values.peek("tunnelType").value in (None, "geneve", "vxlan") else 0
        yield network

    def mode_in(self, chain: Sequence[str], is_chained: bool) -> str | None:
        return _POLICY_ONLY if is_chained else None

    def uses_own_network(self, mode: str | None) -> bool:
        """Chained, Antrea adds itself to another provider's network."""
        return mode is None


def _mode(traffic_mode: str | None) -> str | None:
    return _POLICY_ONLY if (traffic_mode or "").lower() == _POLICY_ONLY else None


_OWN_KEYS = ["trafficEncapMode", "antreaProxy", "cni.skipBinaries", "cni.hostBinPath"]

PROVIDER = Antrea(
    name="antrea",
    title="Antrea",
    service_proxy_signs=["/sys/class/net/antrea-gw0"],
    configmaps=["antrea-config"],
    daemonsets=["antrea-agent"],
    charts=[Chart("antrea", own_keys=_OWN_KEYS, common_keys=["cni.plugins"])],
    bin_volume="host-cni-bin",
    conf_volume="host-cni-conf",
    agent_values="agent",
    binaries=["antrea"],
    brings=["bandwidth", "loopback", "portmap"],
    brings_when_chained=[],
    chaining={_POLICY_ONLY: []},
    built_in_ipam={"antrea": "host-local"},
    host_ports_need_portmap=True,
    needs=Prerequisites(modules=["openvswitch", "veth"], kernel="4.6", backported="3.10"),
    agent="/var/run/antrea/cni.sock",
    agent_down_pattern=r"antrea/cni\.sock",
)
