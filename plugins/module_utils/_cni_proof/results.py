"""CNI results, in the shape of each version of the specification."""

from __future__ import annotations

import socket
from typing import Any, NamedTuple

from .protocol import GATEWAY, POD_ADDRESS, PREFIX

VERSIONS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
_SINCE = {"lists": "0.3.0", "CHECK": "0.4.0", "STATUS": "1.1.0"}


class Address(NamedTuple):
    family: socket.AddressFamily
    pod: str


def has(version: str, feature: str) -> bool:
    return version in VERSIONS[VERSIONS.index(_SINCE[feature]) :]


def stand_in(version: str, interfaces: list[dict[str, str]]) -> dict[str, Any]:
    """A result that gives POD_ADDRESS to the last interface, or to none, as an IPAM plugin does."""
    address = f"{POD_ADDRESS}/{PREFIX}"
    if not has(version, "lists"):
        return {"cniVersion": version or VERSIONS[0], "ip4": {"ip": address, "gateway": GATEWAY}}
    entry: dict[str, Any] = {"address": address, "gateway": GATEWAY}
    if version.startswith("0."):
        entry["version"] = "4"
    if interfaces:
        entry["interface"] = len(interfaces) - 1
    return {"cniVersion": version, "interfaces": interfaces, "ips": [entry]}


def addresses(result: dict[str, Any], interface: str) -> list[Address]:
    """Those that a runtime takes to be this interface's. Raises ValueError where the result is malformed."""
    try:
        entries = result.get("ips") or [result[key] for key in ("ip4", "ip6") if result.get(key)]
        return [
            _address(entry.get("address") or entry["ip"])
            for entry in entries
            if entry.get("interface") is None or result["interfaces"][entry["interface"]]["name"] == interface
        ]
    except (AttributeError, LookupError, OSError, TypeError):
        raise ValueError("its result holds an address that is not valid") from None


def _address(cidr: str) -> Address:
    pod = cidr.partition("/")[0]
    family = socket.AF_INET6 if ":" in pod else socket.AF_INET
    socket.inet_pton(family, pod)
    return Address(family, pod)
