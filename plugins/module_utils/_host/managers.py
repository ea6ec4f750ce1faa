"""Which links systemd-networkd and NetworkManager are told to manage."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._node.root import Root, shown
from .services import Unit

NETWORKD, NETWORK_MANAGER = "systemd-networkd.service", "NetworkManager.service"
_BASES = ("/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc")


@dataclass
class NetworkFile:
    path: str
    match: dict[str, list[str]]
    """Of keys other than Name, Type, Kind and Driver, only the key."""
    is_unmanaged: bool
    keeps_master: bool


@dataclass
class Managers:
    networkd: list[NetworkFile]
    """In its order; none unless it runs, or will."""
    unmanaged_devices: list[str] | None
    """NetworkManager's; None unless it runs, or will."""


def survey(root: Root, units: Mapping[str, Unit]) -> Managers:
    def runs(name: str) -> bool:
        if units:
            return name in units and units[name].state == "active"
        return not root.is_live and bool(root.glob(f"/etc/systemd/system/*.wants/{name}"))

    files = _in_order(root, "systemd/network/*.network") if runs(NETWORKD) else []
    networks = [_network_file(root, path) for path in files if root.resolve(path) != "/dev/null"]
    return Managers(networks, _unmanaged_devices(root) if runs(NETWORK_MANAGER) else None)


def _in_order(root: Root, pattern: str) -> list[str]:
    by_name = {os.path.basename(path): path for base in _BASES for path in root.glob(f"{base}/{pattern}")}
    return [by_name[name] for name in sorted(by_name)]


def _settings(root: Root, paths: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each with its section."""
    for path in paths:
        section = ""
        with contextlib.suppress(OSError):
            text = root.read(path).decode("utf-8-sig", errors="replace")
            for header, key, value in re.findall(r"(?m)^[ \t]*(?:\[(.+)\]|([\w+-]+)[ \t]*=(.*))", text):
                section = header or section
                yield section, key, value.strip()


def _network_file(root: Root, path: str) -> NetworkFile:
    drop_ins = _in_order(root, f"systemd/network/{os.path.basename(path)}.d/*.conf")
    match: dict[str, list[str]] = {}
    switches = {}
    for section, key, value in _settings(root, [path, *drop_ins]):
        if section == "Match" and key and value:
            match.setdefault(key, []).append(value if key in ("Name", "Type", "Kind", "Driver") else "")
        elif section == "Match":
            match.pop(key, None)
        switches[key] = value.lower() in ("1", "yes", "true", "on")
    return NetworkFile(shown(path), match, switches.get("Unmanaged", False), switches.get("KeepMaster", False))


def _unmanaged_devices(root: Root) -> list[str]:
    drop_ins = _in_order(root, "NetworkManager/conf.d/*.conf")
    devices: list[str] = []
    for section, key, value in _settings(root, ["/etc/NetworkManager/NetworkManager.conf", *drop_ins]):
        if section == "keyfile" and key in ("unmanaged-devices", "unmanaged-devices+"):
            devices = [*(devices if key.endswith("+") else ()), *(each.strip() for each in re.split("[;,]", value))]
    return devices
