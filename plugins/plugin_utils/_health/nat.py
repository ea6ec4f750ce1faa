"""Checks of what leads a packet back to its sender or on to a pod: masquerade, hostPorts' rules and hairpin."""

from __future__ import annotations

import json
from collections.abc import Iterator
from ipaddress import ip_address

from ...module_utils._cni.proof.protocol import option
from ...module_utils._facts.host.firewall import Table
from ...module_utils._facts.host.health import SandboxedPod
from .._core.commands import join, quote
from .._core.findings import Finding, Symptom
from .._core.text import some
from .._model.providers.base import Config
from . import codes
from .checks import Setting, decides
from .node import PodSide, SurveyedNode
from .packets import TooDeep, may_masquerade, title

_OUTSIDE = {4: "192.0.2.1", 6: "2001:db8::1"}


@decides({codes.MASQUERADE_MISSING: ("live", "network", "firewall")}, applies=lambda node: bool(node.paths.sides))
def check_masquerade(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    """A network that routes to pods needs none, so only a failed trial makes this a fault."""
    paths = node.paths
    for version, side in paths.sides.items():
        if not paths.meets_firewall or "firewall" in node.seen.gaps or _may_masquerade(node, side):
            continue
        message = f"No rule masquerades what pods send out of the cluster over IPv{version}, so no answer comes back"
        fix = f"Turn masquerade on in the network, and {node.restart_provider()}, which writes those rules."
        if side.is_range and (cluster := paths.pod_network(side.network)):
            program = "ip6tables" if version == 6 else "iptables"
            rule = f"POSTROUTING -s {side.network} ! -d {cluster} -j MASQUERADE"
            fix += f" Until then, run `{program} -w -t nat -A {rule}`."
        yield codes.MASQUERADE_MISSING(f"IPv{version}", message, fix).suspecting(Symptom.EGRESS_FAILS, family=version)


def _may_masquerade(node: SurveyedNode, side: PodSide) -> bool:
    version = side.network.version
    packet = {"source": str(side.network), "destination": _OUTSIDE[version], "family": f"ipv{version}", "mark": "0"}
    try:
        tables = (table for table in node.firewall if table.family in (None, version))
        return not node.live or any(may_masquerade(table, packet) for table in tables)
    except TooDeep:
        return True


def _portmap(node: SurveyedNode) -> Config | None:
    entries = (entry for network in node.attached[:1] for entry in network.plugins)
    return next((entry for entry in entries if entry["type"] == "portmap"), None)


@decides(
    {codes.HOST_PORT_RULES: ("live", "network", "pods", "host-ports", "firewall")},
    applies=lambda node: bool(_portmap(node)) and not node.runtime.kind.makes_host_ports,
)
def check_host_ports(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    if not node.live or node.seen.pods is None or node.seen.gaps.keys() & {"firewall", "host-ports"}:
        return
    if any(table.name in ("ip nat", "ip6 nat") for table in node.live.firewall):
        message = "The rules for hostPorts could not be read: iptables-save does not show the table nat"
        if any(pod.host_ports for pod in node.addressed_pods):
            yield codes.UNCHECKED("hostPorts", message, "Install iptables.").hiding(codes.HOST_PORT_RULES)
        return
    maps = [(table, each) for table in node.live.firewall for each in table.port_maps]
    served = {(each.protocol, each.port, each.address) for _table, each in maps}
    running = {address for pod in node.addressed_pods for address in pod.addresses}
    for pod in node.addressed_pods:
        wanted = (port for port in pod.host_ports if port.port > 0)
        lost = [port for port in wanted if served.isdisjoint((port.protocol, port.port, at) for at in pod.addresses)]
        if lost:
            ports = some([f"{port.port}/{port.protocol}" for port in lost])
            message = f"The firewall has lost the rules for hostPort {ports} of running pod {pod.name}"
            fix = f"Delete the pod, or have portmap write them again: `{_map_again(node, pod)}`."
            finding = codes.HOST_PORT_RULES(pod.name, message, f"{fix} Then find what flushed the table nat.")
            yield _tried(finding.with_variant("missing"), lost[0].protocol)
    in_use = {(port.protocol, port.port) for pod in node.addressed_pods for port in pod.host_ports}
    leased = {address for leases in node.seen.leases.values() for address in {*leases.held} - {*(leases.dead or ())}}
    seen = set()
    for table, each in maps:
        port = each.protocol, each.port
        is_first = (*port, table.family) not in seen
        seen.add((*port, table.family))
        # A pod that is starting has its rules before the runtime lists it.
        if is_first and port in in_use and each.address not in running | leased:
            message = f"The chain {each.chain} of {title(table)} sends hostPort {each.port}/{each.protocol} to"
            message += f" {each.address}, which no running pod has"
            finding = codes.HOST_PORT_RULES(f"{each.protocol}/{each.port}", message, _flush(table, each.chain))
            yield _tried(finding.with_variant("stale"), each.protocol)


def _tried(finding: Finding, protocol: str) -> Finding:
    """Trials go only to TCP ports, and one that passes says nothing of another protocol's."""
    return finding.predicting(Symptom.HOST_PORTS_FAIL) if protocol == "tcp" else finding


def _flush(table: Table, chain: str) -> str:
    if table.program == "nft":
        return "Delete that rule by its handle."
    return f"Run `{join(table.program, '-w', '-t', 'nat', '-F', chain)}`. That chain holds only the dead pod's rules."


def _map_again(node: SurveyedNode, pod: SandboxedPod) -> str:
    """Rules that portmap itself writes under the sandbox's ID go with the pod, unlike any that we could spell out."""
    mappings = [
        {"hostPort": each.port, "containerPort": each.container_port, "protocol": each.protocol, "hostIP": each.address}
        for each in pod.host_ports
    ]
    ranges = node.link.ranges if node.link and node.link.bridge else ()
    ips = []
    for address in map(ip_address, pod.addresses):
        length = next((each.subnet.prefixlen for each in ranges if address in each.subnet), address.max_prefixlen)
        ips.append({"version": str(address.version), "address": f"{address}/{length}"})
    call = {"cniVersion": "0.4.0", "name": node.attached[0].name, "prevResult": {"ips": ips}}
    config = (_portmap(node) or {}) | call | {"runtimeConfig": {"portMappings": mappings}}
    directory = next((each for each in node.dirs_for("portmap") if "portmap" in node.seen.plugins.get(each, ())), "")
    variables = ("CNI_COMMAND=ADD", f"CNI_CONTAINERID={pod.sandbox}", "CNI_NETNS=none", "CNI_IFNAME=eth0", "CNI_PATH=/")
    return f"{join('printf', '%s', json.dumps(config))} | {join('env', *variables, f'{directory}/portmap')}"


@decides({codes.HAIRPIN_OFF: ("network", "links")})
def check_hairpin(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    link, paths = node.routed_link, node.paths
    if not (link and link.bridge) or option(link.entry, "promiscMode"):
        return
    effect = "does not reach itself through its Service"
    mode, file = option(link.entry, "hairpinMode"), node.attached[0].file
    # Without kube-proxy's rules, only a file that turns it off in so many words is worth a finding.
    if not mode and (paths.has_service_rules or (mode is False and not node.live)):
        fix = f'Add "hairpinMode": true to the options of bridge in {file}.'
        if mode is False and file.startswith("/"):
            edit = join("sed", "-Ei", "--follow-symlinks", r's/("hairpinMode" *: *)false/\1true/I', file)
            fix = f"Run `{edit}`."
        fix += " Make the same change in what writes that file."
        message = f"{file} leaves hairpinMode off, so a new pod {effect}"
        yield codes.HAIRPIN_OFF(file, message, fix, "error" if paths.has_service_rules else "warning")
    off = [name for name in paths.pod_links(node.addressed_pods) if paths.links[name].hairpin is False]
    if off and paths.has_service_rules:
        loop = f'for port in {" ".join(map(quote, off))}; do ip link set "$port" type bridge_slave hairpin on; done'
        message = f"Hairpin is off on running pods' ports of {link.bridge}, so such a pod {effect}"
        yield codes.HAIRPIN_OFF(link.bridge, message, f"Run `{loop}`.", "warning").predicting(Symptom.HAIRPIN_FAILS)
