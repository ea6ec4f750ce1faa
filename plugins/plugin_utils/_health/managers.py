"""Checks of the network managers and udev, which may change pods' links and routing rules."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from ...module_utils._facts.host.managers import NetworkFile
from .._core.commands import join
from .._core.findings import Finding, Symptom
from .._model.providers.base import Provider
from . import codes
from .checks import Setting, decides
from .node import SurveyedNode, sample_link

_A_PODS_LINK = {"Type": "ether", "Kind": "veth", "Driver": "veth"}
# systemd-networkd takes the first file that matches, and NetworkManager the last that sets a key.
_NETWORKD_FILE = "/etc/systemd/network/0-nodeready-{}.network"
_MANAGER_FILE = "/etc/NetworkManager/conf.d/zz-nodeready-{}.conf"
_UDEV_FILE = "/etc/systemd/network/0-nodeready-{}.link"
_RULES_FILE = "/etc/systemd/networkd.conf.d/zz-nodeready.conf"
_CLOUD_SETUP_TABLES = range(30200, 30500)


@decides({codes.LINK_MANAGED: ("network", "units", "managers")})
def check_managers(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    providers, link = node.present_or_chosen, node.link
    patterns = ["veth*"] if link and link.plugin in ("bridge", "ptp") else []
    for pattern in (*patterns, *(each.unmanaged[0] for each in providers if each.unmanaged)):
        yield from _networkd(node, pattern)
    unmanaged = node.seen.managers.unmanaged_devices
    for provider in providers:
        links = provider.unmanaged
        if links and unmanaged is not None and not any(_excuses(spec, sample_link(links[0])) for spec in unmanaged):
            devices = ";".join(f"interface-name:{link}" for link in links)
            message = f"NetworkManager is not told to leave {provider.title}'s links alone, and may drop their routes"
            write = _write(_MANAGER_FILE.format(provider.name), "[keyfile]", f"unmanaged-devices+={devices}")
            fix = f"Run `{write} && systemctl reload NetworkManager`."
            yield codes.LINK_MANAGED("NetworkManager", message, fix, "warning")
    for provider in providers:
        if provider.pins_mac_of:
            yield from _udev(node, provider, provider.pins_mac_of)
        if provider.rules_for_pods_on:
            yield from _rules(node, provider)


def _udev(node: SurveyedNode, provider: Provider, pattern: str) -> Iterator[Finding]:
    sample = {"OriginalName": sample_link(pattern), **_A_PODS_LINK}
    file = next((each for each in node.seen.managers.udev if _matches(each, sample)), None)
    if file and file.mac_policy == "persistent":
        message = f"{file.path} has MACAddressPolicy=persistent, so udev may change the MAC address of a pod's link"
        message += f" after {provider.title} has pinned it in the pod. Its older releases then cut the pod off"
        lines = "[Match]", "Driver=veth", f"OriginalName={pattern}", "[Link]", "MACAddressPolicy=none"
        write = _write(_UDEV_FILE.format(pattern.rstrip("*")), *lines)
        fix = f"Run `mkdir -p /etc/systemd/network && {write} && udevadm control --reload`, and delete such pods."
        yield codes.LINK_MANAGED(file.path, message, fix, "warning").predicting(Symptom.PODS_UNREACHABLE)


def _rules(node: SurveyedNode, provider: Provider) -> Iterator[Finding]:
    if node.seen.managers.deletes_rules:
        message = f"systemd-networkd deletes {provider.title}'s routing rules for pods whenever a link changes"
        write = _write(_RULES_FILE, "[Network]", "ManageForeignRoutes=no", "ManageForeignRoutingPolicyRules=no")
        fix = f"Run `mkdir -p {_RULES_FILE.rpartition('/')[0]} && {write} && systemctl restart systemd-networkd`."
        yield codes.LINK_MANAGED("systemd-networkd", message, fix, "warning")
    if any(rule.table in _CLOUD_SETUP_TABLES for rule in node.seen.rules if rule.table):
        message = f"nm-cloud-setup has made routing rules, and replaces those of {provider.title}"
        fix = "Run `systemctl disable nm-cloud-setup.service nm-cloud-setup.timer`. Then drain and reboot the node."
        yield codes.LINK_MANAGED("nm-cloud-setup", message, fix, "warning")


def _write(path: str, *lines: str) -> str:
    return join("printf", "%s\\n", *lines) + f" >{path}"


def _excuses(spec: str, link: str) -> bool:
    kind, __, pattern = spec.rpartition(":")
    is_named = kind in ("", "interface-name") and fnmatchcase(link, pattern.lstrip("~="))
    return is_named or spec in ("type:veth", "driver:veth")


def _networkd(node: SurveyedNode, pattern: str) -> Iterator[Finding]:
    sample = {"Name": sample_link(pattern), **_A_PODS_LINK}
    file = next((each for each in node.seen.managers.networkd if _matches(each, sample)), None)
    if file and not file.is_unmanaged:
        # It races with the plugin for a new link, and wins against every link when it restarts.
        detaches = pattern == "veth*" and node.link and node.link.bridge and not file.keeps_master
        effect = "may take them off their bridge" if detaches else "may drop their addresses and routes"
        own = {name for pod in node.addressed_pods for name in pod.links if name.startswith("veth")}
        has_done_so = detaches and any(name in own and not link.master for name, link in node.paths.links.items())
        message = f"{file.path} matches pods' links, so systemd-networkd {effect}"
        path = _NETWORKD_FILE.format(pattern.rstrip("*"))
        write = _write(path, "[Match]", f"Name={pattern}", "[Link]", "Unmanaged=yes")
        # A restart would delete the routes and rules that the provider has made.
        fix = f"Run `{write} && networkctl reload`, and delete the pods that it has cut off."
        yield codes.LINK_MANAGED(file.path, message, fix, "error" if has_done_so else "warning")


def _matches(file: NetworkFile, link: Mapping[str, str]) -> bool:
    """A key about the hardware or the machine is taken to rule a pod's link out."""
    return bool(file.match) and all(key in link and _admits(lines, link[key]) for key, lines in file.match.items())


def _admits(lines: Sequence[str], value: str) -> bool:
    wanted = [word for line in lines if not line.startswith("!") for word in line.split()]
    barred = [word for line in lines if line.startswith("!") for word in line[1:].split()]
    is_wanted = not wanted or any(fnmatchcase(value, word) for word in wanted)
    return is_wanted and not any(fnmatchcase(value, word) for word in barred)
