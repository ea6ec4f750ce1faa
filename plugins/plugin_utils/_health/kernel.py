"""The kernel's release, modules and sysctls, against what the node's network or its coming one needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...module_utils._facts.host.kernel import BootSetting, Sysctl
from .._core.commands import playbook, quote
from .._core.findings import Finding, Severity, Symptom
from .._core.text import grouped
from .._core.versions import numbers
from .._model.network.needs import Needer, filters_bridge, forwarding, has_started, needers, on_demand, preloaded
from .._model.network.node_network import (
    BRIDGE_FILTERING,
    BRIDGE_FILTERING_6,
    DISABLE_6,
    FORWARDING,
    FORWARDING_6,
    OF_EVERY_NODE,
)
from . import codes
from .checks import Setting, decides
from .node import SurveyedNode

_BY_US = f"The site playbook can do this too: {playbook('site', node_config_prerequisites=True)}."
_INSTALL_MODULES = (
    "Install the running kernel's modules (linux-modules-extra, kernel-modules-extra), or boot another kernel."
)
_FROM_A_ROUTER = 9


@decides(
    {
        codes.KERNEL_OLD: ("network", "release"),
        codes.MODULE_MISSING: ("network", "release", "modules"),
        codes.SYSCTL_OFF: ("network", "sysctls"),
    }
)
def check_kernel(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    seen = set()
    for needer in needers(node):
        for finding in (*_release(node, needer), *_modules(node, needer)):
            if (finding.code, finding.subject) not in seen:
                seen.add((finding.code, finding.subject))
                yield finding
    yield from (each for each in _of_every_node(node) if (each.code, each.subject) not in seen)
    yield from _forwarding(node)
    if (codes.MODULE_MISSING.name, "br_netfilter") not in seen:
        yield from _bridge_filtering(node)


def _release(node: SurveyedNode, needer: Needer) -> Iterator[Finding]:
    release, needs = node.seen.kernel.release, needer.needs
    has = numbers(release)
    is_backported = needs.backported and re.search(r"\.el\d", release or "") and has >= numbers(needs.backported)
    if has and not is_backported and has < numbers(needs.advised or needs.kernel):
        stops = has < numbers(needs.kernel) and not has_started(node, needer.name)
        message = f"{needer.title} asks for kernel {needs.advised or needs.kernel} or later, and the node has {release}"
        yield codes.KERNEL_OLD(needer.name, message, severity=needer.severity if stops else "warning")


def _load(module: str) -> str:
    """The end of a fix that loads the module, to follow the word "run"."""
    return f"`modprobe {module} && echo {module} >/etc/modules-load.d/nodeready-{module}.conf`. {_BY_US}"


def _modules(node: SurveyedNode, needer: Needer) -> Iterator[Finding]:
    kernel, needs = node.seen.kernel, needer.needs
    severity: Severity = "warning" if has_started(node, needer.name) else needer.severity
    wanted = dict.fromkeys(on_demand(node, needer), severity)
    wanted |= dict.fromkeys(needs.optional, "warning")
    for module, sysctl in preloaded(node, needer).items():
        if sysctl in kernel.sysctls and kernel.sysctls[sysctl].value is None and kernel.modules[module] != "present":
            message = f"{module} is not loaded, and {needer.title} does not start without it"
            start = f"{_INSTALL_MODULES} Then run" if kernel.modules[module] == "missing" else "Run"
            yield codes.MODULE_MISSING(module, message, f"{start} {_load(module)}", severity)
        elif not kernel.sysctls:
            wanted[module] = severity
    for module, weight in wanted.items():
        if kernel.modules[module] == "missing":
            message = (
                f"{needer.title} needs {module}, which kernel {kernel.release} has neither built in nor as a module"
            )
            yield codes.MODULE_MISSING(module, message, _INSTALL_MODULES, weight)


def _of_every_node(node: SurveyedNode) -> Iterator[Finding]:
    """Another mode of kube-proxy, or another snapshotter, does without these."""
    kernel, missing = node.seen.kernel, {}
    # Under a root of files, an index that lists no part of the firewall cannot be the whole of it.
    if node.live or kernel.modules["nf_tables"] != "missing":
        missing = {name: user for name, user in OF_EVERY_NODE.items() if kernel.modules[name] == "missing"}
    for user, names in grouped(missing, missing.get).items():
        message = f"Kernel {kernel.release} lacks {', '.join(names)}, which {user} needs"
        yield codes.MODULE_MISSING(names[0], message, _INSTALL_MODULES, "warning")


def set_sysctl(sysctl: str, setting: Sysctl, value: str = "1") -> str:
    """The fix that gives a sysctl this value, now and at each boot."""
    # With dots, the name of a link such as eth0.7 would fall apart.
    name = sysctl if "." in sysctl else sysctl.replace("/", ".")
    now = f"sysctl -w {quote(name)}={value}"
    if writes := list(_at_boot(name, value, setting.at_boot)):
        # Our playbook's own file would lose to the one that turns it off.
        by_us = f" {_BY_US}" if sysctl in (FORWARDING, BRIDGE_FILTERING) and not setting.at_boot else ""
        return f"Run `{' && '.join([now, *writes])}`.{by_us}"
    return f"Run `{now}`, and find what changed it: {setting.at_boot[-1].file} gives it that value at boot."


def _at_boot(name: str, value: str, settings: Sequence[BootSetting]) -> Iterator[str]:
    """Commands after which both systemd and `sysctl --system` end with the value. No package's file changes."""
    listed, line = [each for each in settings if each.is_read_by_systemd], f"{name} = {value}"
    last = settings[-1] if settings and not settings[-1].is_read_by_systemd else None
    is_appended = last and last.value != value and last.file.startswith("/etc/")
    if last and is_appended:
        yield f"printf '\\n%s\\n' {quote(line)} >>{quote(last.file)}"
    if not listed or not (listed[-1].value == value or (last and is_appended and listed[-1].file == last.file)):
        own = f"nodeready-{re.sub(r'^net[./]ipv4[./]|^net[./](bridge[./])?', '', name).replace('/', '.')}.conf"
        # "_" sorts after the "." of the other file's suffix.
        first = listed[-1].listed_as if listed else ""
        file = f"99-{own}" if f"99-{own}" >= first else f"{first.removesuffix('.conf')}_{own}"
        yield f"echo {quote(line)} >{quote(f'/etc/sysctl.d/{file}')}"


def _forwarding(node: SurveyedNode) -> Iterator[Finding]:
    setting, link = node.seen.kernel.sysctls.get(FORWARDING), node.routed_link
    weight = forwarding(node)
    if not (setting and weight):
        return
    if setting.value == "0":
        message = "net.ipv4.ip_forward is 0, so no packet passes between pods and other nodes"
        has_no_pod = node.seen.pods is not None and not node.addressed_pods
        if link and (has_no_pod or not (node.is_running or node.addressed_pods)):
            message = f"net.ipv4.ip_forward is 0 until {link.plugin} turns it on for the first pod"
            # kubeadm joins no node without it.
            weight = "info" if node.is_running else "warning"
        finding = codes.SYSCTL_OFF("net.ipv4.ip_forward", message, set_sysctl(FORWARDING, setting), weight)
        yield finding.predicting(Symptom.PODS_UNREACHABLE, family=4)
        return
    bridges = [link.bridge] if link and link.bridge else []
    for name in (*node.paths.uplinks, *sorted(node.paths.routed), *bridges):
        if (found := node.paths.links.get(name)) and not found.forwards:
            key = f"net/ipv4/conf/{name}/forwarding"
            message = f"ip_forward is 1, but {key} is 0, so the node passes on nothing that arrives on {name}"
            fix = f"Run `sysctl -w {quote(key)}=1`, and turn forwarding on for {name} in its network manager."
            finding = codes.SYSCTL_OFF(key, message, fix, weight)
            yield finding.predicting(Symptom.PODS_UNREACHABLE, family=4)


def _bridge_filtering(node: SurveyedNode) -> Iterator[Finding]:
    setting = node.seen.kernel.sysctls.get(BRIDGE_FILTERING)
    if not (setting and node.is_running and filters_bridge(node)):
        return
    effect = "a Service does not answer a pod when its backend is on the same node"
    # Without kube-proxy's rules, something else serves the Services, or nothing does.
    has_rules = node.paths.has_service_rules
    if setting.value is None and node.seen.kernel.modules["br_netfilter"] != "present":
        message, fix = f"br_netfilter is not loaded, so {effect}", f"Run {_load('br_netfilter')}"
        finding = codes.MODULE_MISSING("br_netfilter", message, fix, "error" if has_rules else "warning")
        yield finding.predicting(Symptom.LOCAL_SERVICES_FAIL)
    for version, sysctl in ((4, BRIDGE_FILTERING), (6, BRIDGE_FILTERING_6)):
        setting, name = node.seen.kernel.sysctls.get(sysctl), sysctl.replace("/", ".")
        if setting and setting.value == "0" and version in (node.paths.families or {4}):
            severity: Severity = "error" if has_rules or not node.live else "warning"
            finding = codes.SYSCTL_OFF(name, f"{name} is 0, so {effect}", set_sysctl(sysctl, setting), severity)
            yield finding.predicting(Symptom.LOCAL_SERVICES_FAIL, family=version)


@decides({codes.IPV6_OFF: ("network", "sysctls")})
def check_ipv6(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    paths, kernel, link = node.paths, node.seen.kernel, node.link
    if 6 not in paths.families:
        return
    sysctls = kernel.sysctls or kernel.image_sysctls
    every, new = (sysctls.get(name, Sysctl(None)) for name in DISABLE_6)
    bridge = paths.links.get((link and link.bridge) or "")
    value = (bridge and bridge.sysctls.get("ipv6/disable_ipv6")) or new.value or every.value
    # A provider may turn it on for its own links. The plugin bridge fails on its IPv6 address.
    severity: Severity = "error" if link and link.ranges and node.has_network else "warning"
    start = f"{link.file} gives pods IPv6 addresses" if link and link.ranges else "Pods get IPv6 addresses"
    pairs = list(zip(DISABLE_6, (every, new), strict=True))
    at_boot = [(name, each) for name, each in pairs if each.at_boot and each.at_boot[-1].value == "1"]
    if value == "1":
        fixes = " ".join(set_sysctl(name, each, "0") for name, each in pairs if name == DISABLE_6[0] or each.at_boot)
        fix = f"{fixes} Have the node's links get their IPv6 addresses and routes again, and delete its pods."
        message = f"{start}, but disable_ipv6 is 1, so IPv6 is switched off"
        yield codes.IPV6_OFF("disable_ipv6", message, f"{fix} Or take the IPv6 range out of the network.", severity)
    elif value is None and node.live and DISABLE_6[0] in sysctls:
        fix = "Take ipv6.disable=1 off the kernel's command line and reboot, or take the IPv6 range out of the network."
        yield codes.IPV6_OFF("kernel", f"{start}, but the kernel runs without IPv6", fix, severity)
    elif at_boot:
        message = f"{start}, but {at_boot[0][1].at_boot[-1].file} switches IPv6 off at the next boot"
        yield codes.IPV6_OFF(
            "boot", message, " ".join(set_sysctl(name, each, "0") for name, each in at_boot), "warning"
        )
    else:
        yield from _ipv6_forwarding(node)


def _ipv6_forwarding(node: SurveyedNode) -> Iterator[Finding]:
    paths, setting = node.paths, node.seen.kernel.sysctls.get(FORWARDING_6)
    if not (node.routed_link or any(each.needs.forwards for each in needers(node))):
        return
    defaults = (route for network, route in paths.routes if not network.prefixlen and route.protocol == _FROM_A_ROUTER)
    for name in {route.link for route in defaults if route.link in paths.links}:
        if paths.links[name].sysctls.get("ipv6/accept_ra") == "1":
            message = f"accept_ra is 1 on {name}, so with forwarding on, its IPv6 default route goes when it expires"
            fix = set_sysctl(f"net/ipv6/conf/{name}/accept_ra", Sysctl("1"), "2")
            yield codes.IPV6_OFF("accept_ra", message, fix, "warning")
    # The plugins bridge and ptp turn it on for the first pod.
    if setting and setting.value == "0" and (node.addressed_pods or not node.routed_link or node.seen.pods is None):
        name = FORWARDING_6.replace("/", ".")
        message = f"{name} is 0, so no IPv6 packet passes between pods and other nodes"
        severity = node.for_network if node.is_running else "warning"
        finding = codes.IPV6_OFF(name, message, set_sysctl(FORWARDING_6, setting), severity)
        yield finding.predicting(Symptom.PODS_UNREACHABLE, family=6)
