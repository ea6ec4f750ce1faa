"""The chains that the proof runs: one for each of the node's networks, and our own for plugins that no network runs."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils._cni.proof.protocol import (
    GATEWAY,
    HOST_PORT,
    LINKS,
    MASTER,
    POD_ADDRESS,
    POD_PORT,
    PREFIX,
    STAND_IN,
    STAND_IN_IPAM,
    Answer,
    Chain,
    Expectation,
    Prerequisite,
    option,
    with_options,
)
from ...module_utils._facts.runtime.config_files import POD_CIDR
from ...module_utils._facts.runtime.masking import MASK
from .._core.findings import Finding, Severity
from .._model.network.conflist import asks_for
from .._model.network.loading import Attachment
from .._model.providers import PROVIDERS, of_plugin
from .._model.providers.base import Config
from .._model.runtime.model import NodeFiles, Runtime
from . import codes
from .releases import STANDARD

PROVIDERS_OWN = "anything but its versions, since a provider's own plugin talks to its agent"
ARGUMENTS: dict[str, object] = {
    "portMappings": [{"hostPort": HOST_PORT, "containerPort": POD_PORT, "protocol": "tcp"}],
    "bandwidth": {"ingressRate": 10**7, "ingressBurst": 10**6, "egressRate": 10**7, "egressBurst": 10**6},
    "ipRanges": [[{"subnet": POD_CIDR}]],
}


@dataclass(frozen=True)
class NodeNeed:
    """Something of the node's that a network needs."""

    plugin: str
    file: str
    what: str
    """Such as "the link eth1"."""
    fix: str
    is_default: bool
    question: Prerequisite | None = None
    """The question for the probe."""
    answer: Answer | None = None
    """The answer, where the survey has given it already."""


@dataclass
class Gaps:
    needs: list[NodeNeed] = field(default_factory=list)
    unproven: dict[str, list[str]] = field(default_factory=dict)
    """By plugin, what the proof leaves out."""

    def leave_unproven(self, plugin: str, what: str) -> None:
        self.unproven.setdefault(plugin, []).append(what)

    def questions(self) -> list[Prerequisite]:
        return [need.question for need in self.needs if need.question]

    def findings(self, answers: Sequence[Answer], is_running: bool) -> Iterator[Finding]:
        """`answers` are to the questions, in their order."""
        waiting, unproven = iter(answers), {plugin: list(parts) for plugin, parts in self.unproven.items()}
        for need in self.needs:
            answer = need.answer or next(waiting)
            if not answer.is_checked:
                unproven.setdefault(need.plugin, []).append(f"{need.what} could not be looked for from here")
            elif answer.lack:
                severity: Severity = "error" if is_running and need.is_default else "warning"
                message = f"{need.plugin} in {need.file} needs {need.what}, which {answer.lack}"
                yield codes.PREREQUISITE_MISSING(need.plugin, message, need.fix, severity).with_variant(need.what)
        for plugin, parts in sorted(unproven.items()):
            yield codes.NOT_PROVEN(plugin, f"Not proven of {plugin}: {'; '.join(dict.fromkeys(parts))}")


# Kernels before 5.13 let a network namespace change these for the whole machine.
_SHARED_SYSCTL = re.compile("nf_conntrack|nf_log|tcp_allowed_congestion_control")
_NAMES_A_SET = re.compile(r"--match-set|@")
_OTHER_DEVICE_OPTIONS = ("hwaddr", "kernelpath", "pciBusID")


@dataclass(frozen=True)
class ProofContext:
    """What the chains depend on, besides the networks."""

    runtime: Runtime
    files: NodeFiles
    usable: Collection[str]
    """The standard plugins that the node has, and that work as far as the survey saw."""
    is_live: bool = False
    has_firewalld: bool = False


class Mirror:
    """One of the node's networks, as the test namespace can run it."""

    def __init__(self, attachment: Attachment, setting: ProofContext, gaps: Gaps) -> None:
        self._attachment = attachment
        self._setting = setting
        self._gaps = gaps
        self._plugins: list[Config] = []
        self._ipams: list[Config] = []
        self._master: str | None = None
        self._is_routed = False
        self._has_address = False
        self._tests_host_port = False

    def chains(self) -> list[Chain]:
        """The network's own chain, then one for each IPAM plugin that a provider's plugin would call."""
        entries = [handed(plugin, self._attachment.capabilities) for plugin in self._attachment.plugins]
        entries = [self._as_called(entry) for entry in entries]
        makes_a_link = any(entry["type"] in LINKS and self._can_run(entry) for entry in entries)
        for entry in entries:
            if self._can_run(entry):
                self._plugins.append(self._adapted(entry))
            else:
                self._leave_out(entry, needs_stand_in=not makes_a_link)
        own = self._chain(self._plugins, self._expectations())
        own["master"] = self._master
        own["also"] += ["STATUS"] if self._setting.runtime.calls_status else []
        own["also"] += ["CHECK"] if self._attachment.is_checked else []
        return [own, *(self._chain([ipam], ["address"]) for ipam in self._ipams)]

    def _chain(self, plugins: list[Config], expects: list[Expectation]) -> Chain:
        network = self._attachment
        chain = new_chain(plugins, expects, interface=network.interface)
        chain["network"], chain["version"] = network.name, network.version
        return chain

    def _expectations(self) -> list[Expectation]:
        """Only the pod's first interface gives it the address at which it must answer."""
        types = [plugin["type"] for plugin in self._plugins]
        expects: list[Expectation] = ["link"] if {STAND_IN, *LINKS} & set(types) else []
        if self._attachment.is_first and self._has_address:
            expects.append("address")
            if self._is_routed and "vrf" not in types:
                expects += ["answer", "host-port"] if self._tests_host_port else ["answer"]
            else:
                self._unproven(types[0], "that its pods answer, since the node has no route of its own to them")
        if self._tests_host_port and "host-port" not in expects:
            self._unproven("portmap", "that a hostPort answers")
        return expects

    def _unproven(self, plugin: str, what: str) -> None:
        self._gaps.leave_unproven(plugin, what)

    def _ask(self, plugin: str, what: str, fix: str, question: Prerequisite) -> None:
        self._gaps.needs.append(
            NodeNeed(plugin, self._attachment.file, what, fix, self._attachment.is_default, question)
        )

    def _answer(self, plugin: str, what: str, fix: str, lack: str | None) -> None:
        """Note a need that only a running program meets, which an image never has."""
        answer = Answer(is_checked=self._setting.is_live or lack is None, lack=lack)
        self._gaps.needs.append(
            NodeNeed(plugin, self._attachment.file, what, fix, self._attachment.is_default, None, answer)
        )

    def _uses_firewalld(self, entry: Config) -> bool:
        backend = option(entry, "backend") or ("firewalld" if self._setting.has_firewalld else None)
        return bool(entry["type"] == "firewall" and backend == "firewalld")

    def _can_run(self, entry: Config) -> bool:
        return entry["type"] in RUNNABLE and entry["type"] in self._setting.usable and not self._uses_firewalld(entry)

    def _leave_out(self, entry: Config, needs_stand_in: bool) -> None:
        """A standard plugin that is missing or broken has a finding of its own."""
        name, ipam = entry["type"], entry.get("ipam") or {}
        if name not in STANDARD:
            self._unproven(name, PROVIDERS_OWN)
        elif self._uses_firewalld(entry):
            self._unproven(name, "its rules, which firewalld makes")
            fix = "Start firewalld, or set the plugin's backend to iptables."
            self._answer(name, "firewalld", fix, None if self._setting.has_firewalld else "is not running")
        elif name not in RUNNABLE:
            self._unproven(name, "anything but its versions, since the test namespace cannot hold it")
        if needs_stand_in and not self._has_address and (name not in STANDARD or name in (*LINKS, "tap")):
            self._plugins.append({"type": STAND_IN})
            self._is_routed = self._has_address = True
        if ipam.get("type") in _IPAM and ipam["type"] in self._setting.usable:
            if passed := ipam if name in STANDARD else of_plugin(name).ipam_call(ipam):
                self._ipams.append({"type": ipam["type"], "ipam": self._adapted_ipam(passed)})
            else:
                self._unproven(name, f"the options that it gives {ipam['type']}")

    def _as_called(self, entry: Config) -> Config:
        """A provider's plugin that only calls another is replaced with that call."""
        name = entry["type"]
        call = of_plugin(name).delegation(entry, self._setting.files)
        if call is None:
            return entry
        self._unproven(name, "anything but its versions; the plugins that it calls were run as it calls them")
        if call.fault:
            self._unproven(name, f"{call.file} {call.fault}, so a sample stood in")
        return call.entry

    def _adapted(self, entry: Config) -> Config:
        if entry["type"] in LINKS:
            return self._adapted_link(entry)
        if entry["type"] == "portmap":
            return self._adapted_portmap(entry)
        if entry["type"] in _IPAM:
            self._has_address = self._is_routed = True
        return self._without_shared_sysctls(entry) if entry["type"] == "tuning" else entry

    def _adapted_link(self, entry: Config) -> Config:
        for provider in PROVIDERS.values():
            if completed := provider.with_awaited_range(entry):
                fix = f"{provider.title} writes it when it starts: read its log, and check that the Node has a podCIDR."
                self._answer(entry["type"], "the node's pod network", fix, "is not in the file yet")
                entry = completed
        ipam = entry.get("ipam") or {}
        self._has_address = self._has_address or bool(ipam.get("type"))
        self._is_routed = entry["type"] == "ptp" or (entry["type"] == "bridge" and self._bridge_routes(entry))
        entry = self._with_spare_device(entry)
        return entry | {"ipam": self._adapted_ipam(ipam)} if ipam.get("type") else entry

    def _bridge_routes(self, bridge: Config) -> bool:
        """Whether the node gets an address on the pod's link. If not, someone else must connect the bridge."""
        is_gateway = option(bridge, "isGateway") or option(bridge, "isDefaultGateway")
        has_vlan, name = option(bridge, "vlan") or option(bridge, "vlanTrunk"), str(option(bridge, "bridge") or "cni0")
        if not is_gateway and self._attachment.is_first:
            fix = "Set isGateway to true, or make that bridge on the node, with an address or an uplink."
            what = f"the bridge {name}, since it is no gateway itself"
            self._ask("bridge", what, fix, Prerequisite(kind="uplinked-bridge", name=name))
        return bool(is_gateway and not has_vlan)

    def _with_spare_device(self, entry: Config) -> Config:
        name = entry["type"]
        key = "device" if name == "host-device" else "master"
        link = option(entry, key) or ""
        if name == "host-device" and not link and any(option(entry, other) for other in _OTHER_DEVICE_OPTIONS):
            self._unproven(name, "that the node has the device that it names")
            self._master = ""
            return with_options(entry, device=MASTER, **dict.fromkeys(_OTHER_DEVICE_OPTIONS))
        takes_a_link = name in ("macvlan", "ipvlan") or (name in ("vlan", "host-device") and link)
        if not takes_a_link or not isinstance(link, str) or option(entry, "linkInContainer"):
            return entry
        kind: Literal["device", "parent"] = "device" if name == "host-device" else "parent"
        what = f"the link {link}" if link else "the link of the default route"
        fix = f"Set {key} to a link of this node, or bring that one up. To list the links: `ip link`."
        self._ask(name, what, fix, Prerequisite(kind=kind, name=link))
        self._master = link
        return with_options(entry, **{key: MASTER}) if link else entry

    def _adapted_ipam(self, ipam: Config) -> Config:
        name = ipam["type"]
        if name == "dhcp":
            path = str(option(ipam, "daemonSocketPath") or "/run/cni/dhcp.sock")
            fix = "Start the daemon on the node: have a service run the dhcp plugin with the argument daemon."
            self._ask(name, f"its daemon's socket {path}", fix, Prerequisite(kind="socket", name=path))
        if name not in _IPAM or name not in self._setting.usable:
            if name == "dhcp" or name not in STANDARD:
                self._unproven(name, "that it gives an address; a fixed one stood in")
            return {"type": STAND_IN_IPAM}
        if name == "host-local" and isinstance(path := option(ipam, "resolvConf"), str) and path:
            self._ask(name, f"the file {path}", "Correct resolvConf.", Prerequisite(kind="file", name=path))
            return with_options(ipam, resolvConf=None)
        return ipam

    def _adapted_portmap(self, entry: Config) -> Config:
        conditions = {key: option(entry, key) for key in ("conditionsV4", "conditionsV6") if option(entry, key)}
        if "portMappings" in self._attachment.capabilities and "runtimeConfig" in entry:
            self._tests_host_port = not conditions
            if conditions:
                self._unproven("portmap", "that a hostPort answers, since its conditions are about the node's traffic")
            if chain := option(entry, "externalSetMarkChain"):
                self._unproven("portmap", f"that the node has the chain {chain}")
        return with_options(
            entry, **{key: None for key, value in conditions.items() if _NAMES_A_SET.search(str(value))}
        )

    def _without_shared_sysctls(self, section: Config) -> Config:
        """They are dropped at any depth, since tuning also reads them from args.cni, and so is a masked secret."""
        dropped = [key for key, value in section.items() if _SHARED_SYSCTL.search(key) or value == MASK]
        for key in dropped:
            self._unproven("tuning", f"the setting {key}")
        return {
            key: self._without_shared_sysctls(value) if isinstance(value, dict) else value
            for key, value in section.items()
            if key not in dropped
        }


def handed(plugin: Config, offered: Collection[str]) -> Config:
    """As libcni does: only what the plugin's `capabilities` asks for."""
    passed = {name: ARGUMENTS[name] for name in offered if asks_for(plugin, name)}
    return with_options(plugin, runtimeConfig=passed) if passed else plugin


_SUBNET = str(ipaddress.ip_network(f"{GATEWAY}/{PREFIX}", strict=False))
_IPAM: dict[str, Config] = {
    "host-local": {"type": "host-local", "subnet": _SUBNET, "routes": [{"dst": "0.0.0.0/0"}]},
    "static": {"type": "static", "addresses": [{"address": f"{POD_ADDRESS}/{PREFIX}", "gateway": GATEWAY}]},
}
# dhcp needs its daemon and tap a virtual machine, so neither is here.
_ROUTED: dict[str, Config] = {"bridge": {"isGateway": True}, "ptp": {}}
_UNROUTED: dict[str, Config] = {
    "macvlan": {"master": MASTER},
    "ipvlan": {"master": MASTER},
    "vlan": {"master": MASTER, "vlanId": 1},
    "host-device": {"device": MASTER},
    "dummy": {},
}
_CHAINED: dict[str, Config] = {
    "tuning": {"mtu": 1400},
    "portmap": {"runtimeConfig": {"portMappings": ARGUMENTS["portMappings"]}},
    "bandwidth": {"runtimeConfig": {"bandwidth": ARGUMENTS["bandwidth"]}},
    "firewall": {},
}
_ANSWERS: list[Expectation] = ["address", "answer", "host-port"]

RUNNABLE = frozenset({*_IPAM, *_ROUTED, *_UNROUTED, *_CHAINED, "sbr", "vrf", "loopback"})


def built_in_chains(names: Collection[str]) -> list[Chain]:
    ipams = [ipam for name, ipam in _IPAM.items() if name in names]

    def links(options: dict[str, Config]) -> list[Config]:
        return [
            {"type": name, **options[name], "ipam": ipams.pop(0) if ipams else {"type": STAND_IN_IPAM}}
            for name in options
            if name in names
        ]

    routed, unrouted, stand_in = links(_ROUTED), links(_UNROUTED), {"type": STAND_IN}
    chained = [{"type": name, **options} for name, options in _CHAINED.items() if name in names]
    found = [new_chain([*(routed[:1] or [stand_in]), *chained], _ANSWERS)] if routed or chained else []
    found += [new_chain([link], _ANSWERS) for link in routed[1:]]
    found += [new_chain([link], ["link", "address"], "" if MASTER in link.values() else None) for link in unrouted]
    found += [new_chain([{"type": ipam["type"], "ipam": ipam}], ["address"]) for ipam in ipams]
    found += [new_chain([stand_in, {"type": "sbr"}], _ANSWERS)] if "sbr" in names else []
    found += [new_chain([stand_in, {"type": "vrf", "vrfname": "vrf0"}], ["address"])] if "vrf" in names else []
    found += [new_chain([{"type": "loopback"}], ["loopback"], interface="lo")] if "loopback" in names else []
    return found


def new_chain(
    plugins: list[Config], expects: list[Expectation], master: str | None = None, interface: str = "eth0"
) -> Chain:
    return Chain(
        network=None,
        version=None,
        interface=interface,
        plugins=plugins,
        expects=expects,
        also=[],
        master=master,
        after=[],
    )
