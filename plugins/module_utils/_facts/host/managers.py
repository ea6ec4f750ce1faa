"""Which links and routing rules systemd-networkd, udev and NetworkManager take for their own."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._node import systemd
from ..._node.root import Root, shown
from .commands import Gaps
from .kernel import boot_files
from .logs import Unit

NETWORKD, NETWORK_MANAGER = "systemd-networkd.service", "NetworkManager.service"
_MATCHED = ("Name", "OriginalName", "Type", "Kind", "Driver")
_YES = ("1", "yes", "true", "on")


@dataclass
class NetworkFile:
    path: str
    match: dict[str, list[str]]
    """The [Match] section. Only the keys that a pod's link can match keep their values."""
    is_unmanaged: bool
    keeps_master: bool
    mac_policy: str = ""


@dataclass
class Managers:
    networkd: list[NetworkFile]
    """systemd-networkd's files in its own order. Empty unless it runs or is enabled."""
    unmanaged_devices: list[str] | None
    """The devices that NetworkManager leaves alone. None unless it runs or is enabled."""
    udev: list[NetworkFile] = field(default_factory=list)
    """The .link files, in udev's order."""
    deletes_rules: bool = False
    """systemd-networkd runs or is enabled, and may delete the routing rules that it did not make."""


def survey(root: Root, units: Mapping[str, Unit], gaps: Gaps) -> Managers:
    def runs(name: str) -> bool:
        if units:
            return name in units and units[name].state == "active"
        return not root.is_live and systemd.is_enabled(root, name)

    found = Managers([], None)
    with gaps.noting("managers"):
        files = boot_files(root, "systemd/network/*.network") if runs(NETWORKD) else []
        found.networkd = [_network_file(root, path) for path in files]
        found.deletes_rules = runs(NETWORKD) and _manages_foreign_rules(root)
    with gaps.noting("managers"):
        found.udev = [_network_file(root, path) for path in boot_files(root, "systemd/network/*.link")]
    with gaps.noting("managers"):
        found.unmanaged_devices = _unmanaged_devices(root) if runs(NETWORK_MANAGER) else None
    return found


def _network_file(root: Root, path: str) -> NetworkFile:
    drop_ins = boot_files(root, f"systemd/network/{glob.escape(os.path.basename(path))}.d/*.conf")
    match: dict[str, list[str]] = {}
    values = {}
    for section, key, (value, __) in systemd.settings_in(root, [path, *drop_ins]):
        if section == "Match" and value:
            match.setdefault(key, []).append(value if key in _MATCHED else "")
        elif section == "Match":
            match.pop(key, None)
        values[key] = value.lower()
    is_unmanaged, keeps_master = (values.get(key) in _YES for key in ("Unmanaged", "KeepMaster"))
    return NetworkFile(shown(path), match, is_unmanaged, keeps_master, values.get("MACAddressPolicy", ""))


def _manages_foreign_rules(root: Root) -> bool:
    files = [*boot_files(root, "systemd/networkd.conf"), *boot_files(root, "systemd/networkd.conf.d/*.conf")]
    values = {key: value.text.lower() for __, key, value in systemd.settings_in(root, files)}
    return values.get("ManageForeignRoutingPolicyRules", "yes") in _YES


def _unmanaged_devices(root: Root) -> list[str]:
    files = ["/etc/NetworkManager/NetworkManager.conf", *boot_files(root, "NetworkManager/conf.d/*.conf")]
    devices: list[str] = []
    for section, key, (value, __) in systemd.settings_in(root, files):
        if section == "keyfile" and key in ("unmanaged-devices", "unmanaged-devices+"):
            devices = [*(devices if key.endswith("+") else ()), *(each.strip() for each in re.split("[;,]", value))]
    return devices
