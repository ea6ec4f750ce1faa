"""Checks of the way to other nodes: the tunnel and its address, MTUs, and the reverse path filter."""

from __future__ import annotations

import fnmatch
import itertools
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface

from ...module_utils._cni.proof.protocol import option
from ...module_utils._facts.host.kernel import Sysctl
from ...module_utils._facts.host.links import Link, Tunnel
from ...module_utils._facts.host.machine import BGP
from .._core.commands import join
from .._core.findings import Finding, Symptom
from .._core.text import counted
from .._core.versions import numbers
from .._model.network.node_network import RP_FILTER
from . import codes
from .checks import Setting, decides
from .kernel import set_sysctl
from .node import PODS_LINKS, SurveyedNode
from .packets import port_title

_OVERHEAD = {"vxlan": 50, "geneve": 50, "ipip": 20, "wireguard": 60}
_MORE_FOR_IPV6 = 20
_DEFAULT_MTU = 1500
_FIRST_KERNEL_WITH_SOUND_OFFLOAD = (5, 7)
_CHOOSE_A_LINK = "Tell the provider which link leads to the other nodes"


@decides({codes.TUNNEL_BROKEN: ("network", "links", "routes")})
def check_tunnels(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths = node.paths
    if not (node.is_running and paths.links and node.seen.routes):
        return
    yield from list(_no_bgp_session(node)) or _lost(node)
    for name, (link, tunnel) in paths.tunnels.items():
        if name in paths.routed or tunnel.is_external:
            found = [
                *_wrong_address(node, name, tunnel),
                *_offload(node, name, link, tunnel),
                *_gaps(node, name, tunnel),
            ]
            yield from found or _between(name, tunnel)


def _lost(node: SurveyedNode) -> Iterator[Finding]:
    paths = node.paths
    for provider in (each for each in paths.providers if each.tunnels and not paths.remote_routes):
        own = [name for name in paths.links if any(fnmatch.fnmatchcase(name, pattern) for pattern in provider.tunnels)]
        if any(paths.tunnels[name][1].is_external for name in own if name in paths.tunnels):
            continue
        usual, (kind, _port) = next(iter(provider.tunnels.items()))
        # An agent that writes the pods' MTU leaves room for its tunnel's headers.
        written = _named_mtu(node) if node.delegations else None
        has_room = written and any(
            paths.links[each].mtu == written + _OVERHEAD[kind] for each in paths.uplinks if each in paths.links
        )
        is_gone = not own and (has_room or node.settings.backend(provider.name) == kind)
        down = [name for name in own if name == usual and not paths.links[name].is_up]
        cause = (
            f"{provider.title}'s tunnel {usual} is {'gone' if is_gone else 'down'}, and the"
            if is_gone or down
            else "The"
        )
        message = f"{cause} node has no route to other nodes' pods"
        fix = f"To have the links and routes made again, {node.restart_provider(provider.title)}. Then read its log."
        finding = codes.TUNNEL_BROKEN(provider.name, message, fix, "warning").with_variant("lost")
        yield (finding.predicting if is_gone or down else finding.suspecting)(Symptom.PODS_UNREACHABLE)


def _no_bgp_session(node: SurveyedNode) -> Iterator[Finding]:
    """A cluster's only node has none either."""
    if node.seen.machine.has_bgp_session is False and not node.paths.remote_routes:
        message = "The node listens for BGP but has no session, so it learns no route to other nodes' pods"
        fix = f"Let TCP port {BGP} pass between the nodes, and have the provider take the address of the link that"
        fix += " leads to them."
        yield codes.TUNNEL_BROKEN("BGP", message, fix).with_variant("bgp").suspecting(Symptom.PODS_UNREACHABLE)


def _wrong_address(node: SurveyedNode, name: str, tunnel: Tunnel) -> Iterator[Finding]:
    paths, restart = node.paths, node.restart_provider()
    routes = ((peer, node.route_to(ip_address(peer))) for peer in tunnel.peers)
    elsewhere = [(peer, route.link) for peer, route in routes if route and route.link not in (None, tunnel.link)]
    if tunnel.local and not paths.holds(tunnel.local):
        message = f"{name} sends from {tunnel.local}, which is no longer an address of this node"
        finding = codes.TUNNEL_BROKEN(name, message, f"To have it take the new address, {restart}.")
        yield finding.with_variant("address").predicting(Symptom.PODS_UNREACHABLE)
    elif own := next(filter(paths.holds, tunnel.peers), None):
        message = (
            f"{name} sends other nodes' packets to {own}, which is this node's own address on {paths.holds(own)[0]}"
        )
        finding = codes.TUNNEL_BROKEN(name, message, f"{_CHOOSE_A_LINK}, on every node, and {restart}.")
        yield finding.with_variant("shared-address").predicting(Symptom.PODS_UNREACHABLE)
    elif elsewhere and tunnel.local:
        message = (
            f"{name} sends through {tunnel.link}, but the route to the node {elsewhere[0][0]} is by {elsewhere[0][1]}"
        )
        finding = codes.TUNNEL_BROKEN(name, message, f"{_CHOOSE_A_LINK}, and {restart}.")
        yield finding.with_variant("link").suspecting(Symptom.PODS_UNREACHABLE)


def _offload(node: SurveyedNode, name: str, link: Link, tunnel: Tunnel) -> Iterator[Finding]:
    """It is on nearly everywhere, so we suspect it only where it is known to go wrong."""
    lower, release = node.paths.links.get(tunnel.link or ""), node.seen.kernel.release
    is_old = release and numbers(release) < _FIRST_KERNEL_WITH_SOUND_OFFLOAD
    risk = "the driver vmxnet3" if lower and lower.driver == "vmxnet3" else is_old and f"kernel {release}"
    if risk and link.kind == "vxlan" and link.offloads.get("tx-checksum"):
        message = f"{name} offloads checksums, which with {risk} may leave them wrong"
        command = join("ethtool", "-K", name, "tx-checksum-ip-generic", "off")
        finding = codes.TUNNEL_BROKEN(
            name, message, f"Run `{command}` on every node, and from a udev rule at each boot."
        )
        yield finding.with_variant("offload").suspecting(Symptom.PODS_UNREACHABLE, Symptom.SERVICES_FAIL)


def _gaps(node: SurveyedNode, name: str, tunnel: Tunnel) -> Iterator[Finding]:
    """Each other node has a route to its pods, and an entry that gives the tunnel its address."""
    gateways = {route.gateway for route in node.paths.remote_routes if route.link == name and route.gateway}
    if gateways and tunnel.local and len(gateways) != len(set(tunnel.peers)):
        message = (
            f"{name} has routes to {counted(len(gateways), 'node')}, but the addresses of {len(set(tunnel.peers))}"
        )
        finding = codes.TUNNEL_BROKEN(name, message, f"To have both made again, {node.restart_provider()}.")
        yield finding.with_variant("peers").suspecting(Symptom.PODS_UNREACHABLE)


def _between(name: str, tunnel: Tunnel) -> Iterator[Finding]:
    what = port_title("udp", tunnel.port)
    message = f"We found no fault in {name}, so something between the nodes may drop {what}, which carries it"
    fix = f"Let {what} pass between all nodes, in both directions, in security groups and in the network's firewalls."
    finding = codes.TUNNEL_BROKEN(name, message, fix).with_variant("between")
    yield finding.suspecting(Symptom.PODS_UNREACHABLE, is_in_transit=True)


def _mtu_option(node: SurveyedNode) -> object:
    return option(node.link.entry if node.link else node.attached[0].plugins[0], "mtu")


def _named_mtu(node: SurveyedNode) -> int | None:
    """The MTU that the network gives a new pod, unless the provider's agent decides that."""
    if not node.has_network or any(call.fault for _provider, call in node.delegations):
        return None
    text = str(_mtu_option(node))
    return (int(text) if re.fullmatch("[0-9]{1,5}", text) else 0) or (_DEFAULT_MTU if node.routed_link else None)


@decides({codes.MTU_TOO_LARGE: ("network", "links", "routes")})
def check_mtu(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths = node.paths
    limits, lowering = {}, []
    for name, (link, tunnel) in paths.tunnels.items():
        lower = paths.links.get(tunnel.link or "")
        # A provider that drives a tunnel itself lowers the MTU of the routes inside its pods.
        if name in paths.routed and link.mtu and not tunnel.is_external:
            overhead = _OVERHEAD[link.kind] + (_MORE_FOR_IPV6 if ":" in (tunnel.local or "") else 0)
            limits[f"{name} carries only {link.mtu}"] = link.mtu
            if lower and lower.mtu and link.mtu > lower.mtu - overhead:
                cause = f"{tunnel.link} carries only {lower.mtu}, of which {name}'s headers take {overhead}"
                limits[cause] = lower.mtu - overhead
                lowering.append((name, link.mtu, lower.mtu - overhead))
    for name in sorted(paths.routed - paths.tunnels.keys()) or ([] if limits else [node.uplink or ""]):
        if name in paths.links and (mtu := paths.links[name].mtu):
            limits[f"{name} carries only {mtu}"] = mtu
    if not limits or not (paths.providers or node.routed_link):
        return
    cause, most = min(limits.items(), key=lambda each: each[1])
    named = _named_mtu(node)
    own = (link for name, link in paths.links.items() if name.startswith(PODS_LINKS) and name not in paths.uplinks)
    if node.seen.pods is not None:
        own = (paths.links[name] for name in paths.pod_links(node.addressed_pods))
    running = max((link.mtu or 0 for link in own), default=0)
    excesses = [f"{name} has the MTU {mtu}" for name, mtu, _fitting in lowering]
    commands = [join("ip", "link", "set", name, "mtu", str(fitting)) for name, _mtu, fitting in lowering]
    if named and named > most:
        file = node.link.file if node.link else node.attached[0].file
        excesses.append(f"{file} gives new pods the MTU {named}")
        if file.startswith("/") and _mtu_option(node):
            commands.append(join("sed", "-Ei", "--follow-symlinks", f's/(mtu"? *[:=] *"?){named}/\\1{most}/I', file))
    elif running > most:
        excesses.append(f"running pods have the MTU {running}")
    if excesses:
        message = f"Large packets between nodes are lost, since {' and '.join(excesses)}, but {cause}"
        fix = f"Unless that link's MTU is the mistake, set the provider's MTU to {most} on every node."
        fix += f" For this node, run `{' && '.join(commands)}`." if commands else ""
        fix += " Running pods keep their MTU until they are deleted." if running > most else ""
        severity = node.for_network if lowering else "warning"
        yield codes.MTU_TOO_LARGE("mtu", message, fix, severity).predicting(Symptom.LARGE_PACKETS_LOST)


@decides({codes.REVERSE_PATH: ("network", "links", "routes", "sysctls")})
def check_reverse_path(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    """A strict filter drops a packet unless the route back to its sender is by the link on which it came."""
    yield from itertools.islice(_filtered_nodes(node), 1)
    yield from itertools.islice(_filtered_pods(node), 1)


def _rp_filter(node: SurveyedNode, link: Link | None = None) -> str:
    """The larger of the link's value and that for all links counts."""
    everywhere = node.seen.kernel.sysctls.get(RP_FILTER, Sysctl(None)).value or "0"
    return max(everywhere, link.sysctls.get("ipv4/rp_filter", "0")) if link else everywhere


def _other_way_back(node: SurveyedNode, sender: str, arrival: str) -> str | None:
    back = None if ":" in sender else node.route_to(ip_address(sender))
    return back.link if back and back.link != arrival else None


def _filtered_nodes(node: SurveyedNode) -> Iterator[Finding]:
    paths = node.paths
    arrivals = [(peer, name) for peer, name in paths.peers.items() if name and name in paths.links]
    for uplink in filter(paths.links.__contains__, paths.uplinks):
        # A node on the link's own network sends there, whichever way this one answers.
        networks = [ip_interface(each).network for each in paths.links[uplink].addresses]
        arrivals += ((peer, uplink) for peer in paths.peers if any(ip_address(peer) in each for each in networks))
    for sender, name in arrivals:
        if _rp_filter(node, paths.links[name]) == "1" and (back := _other_way_back(node, sender, name)):
            message = f"rp_filter is strict on {name}, so it drops what the node at {sender} sends there,"
            message += f" since the route back is by {back}"
            fix = f"Make the filter loose. {set_sysctl(f'net/ipv4/conf/{name}/rp_filter', Sysctl('1'), '2')}"
            yield codes.REVERSE_PATH("rp_filter", message, fix).predicting(Symptom.PODS_UNREACHABLE, family=4)


def _filtered_pods(node: SurveyedNode) -> Iterator[Finding]:
    """A pod's link has no address, and on such a link the kernel takes a loose filter for a strict one."""
    paths = node.paths
    for provider in paths.providers if node.is_running else ():
        if not (pattern := provider.unfiltered_links):
            continue
        filtered = {name for name in fnmatch.filter(paths.links, pattern) if _rp_filter(node, paths.links[name]) != "0"}
        # With a route for each pod, the filter does no harm.
        has_own_routes = any(fnmatch.fnmatchcase(route.link or "", pattern) for _network, route in paths.routes)
        if has_own_routes or not (filtered or _rp_filter(node) != "0"):
            continue
        message = f"rp_filter is on for the links {pattern}, so the kernel drops what {provider.title}'s pods send"
        message += " through it, since the route back is by another link"
        file, line = f"/etc/sysctl.d/zz-nodeready-{provider.name}.conf", f"-net.ipv4.conf.{pattern}.rp_filter = 0"
        loop = f'for link in /proc/sys/net/ipv4/conf/{pattern}; do echo 0 >"$link/rp_filter"; done'
        fixes = [f"Run `{join('echo', line)} >{file} && {loop}`."] if filtered else []
        if _rp_filter(node) != "0":
            fixes.append(set_sysctl(RP_FILTER, node.seen.kernel.sysctls[RP_FILTER], "0"))
        finding = codes.REVERSE_PATH("rp_filter", message, " ".join(fixes), "warning").with_variant("pods")
        yield finding.predicting(Symptom.PODS_UNREACHABLE, Symptom.EGRESS_FAILS, family=4)
