"""CNI results, in the shape of each version of the specification."""

from __future__ import annotations

import socket
from typing import Any, NamedTuple

from .protocol import GATEWAY, POD_ADDRESS, PREFIX

VERSIONS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
WITHOUT_CHAINING = VERSIONS[:2]
WITHOUT_CHECK = VERSIONS[:4]


class Address(NamedTuple):
    family: socket.AddressFamily
    pod: str
    gateway: str


def stand_in(version: str, interfaces: list[dict[str, str]]) -> dict[str, Any]:
    """A result that gives POD_ADDRESS to the last interface, or to none, as an IPAM plugin does."""
    address = f"{POD_ADDRESS}/{PREFIX}"
    if version in WITHOUT_CHAINING:
        return {"cniVersion": version, "ip4": {"ip": address, "gateway": GATEWAY}}
    entry: dict[str, Any] = {"address": address, "gateway": GATEWAY}
    if version.startswith("0."):
        entry["version"] = "4"
    if interfaces:
        entry["interface"] = len(interfaces) - 1
    return {"cniVersion": version, "interfaces": interfaces, "ips": [entry]}


def addresses(result: dict[str, Any]) -> list[Address]:
    """Raises ValueError where the result holds something else in their place."""
    try:
        entries = result.get("ips") or [result[key] for key in ("ip4", "ip6") if result.get(key)]
        return [_address(entry.get("address") or entry["ip"], entry.get("gateway") or "") for entry in entries]
    except (AttributeError, KeyError, OSError, TypeError):
        raise ValueError("its result holds an address that is not valid") from None


def _address(cidr: str, gateway: str) -> Address:
    pod = cidr.partition("/")[0]
    family = socket.AF_INET6 if ":" in pod else socket.AF_INET
    for text in (pod, gateway or pod):
        socket.inet_pton(family, text)
    return Address(family, pod, gateway)
