"""What the controller asks of the probe, and what it hears back."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

STAND_IN_IPAM = "nodeready-ipam"
"""An IPAM plugin that the sandbox supplies. It always gives POD_ADDRESS."""
MASTER = "master0"
"""A spare link of the sandbox, in place of one of the node's devices."""
GATEWAY, POD_ADDRESS, PREFIX = "192.0.2.1", "192.0.2.2", 24

Head = Literal["stand-in", "routed", "link", "loopback", "ipam"]
"""How a chain starts: with our veth pair ahead of it, or with a plugin that gives the pod a link that the
node can reach, a link that it cannot, its loopback, or only an address."""


class Chain(TypedDict):
    network: str | None
    """The node's network that this mirrors; None for a built-in chain."""
    version: str | None
    """The cniVersion; None takes the newest that all of its plugins support."""
    head: Head
    plugins: list[dict[str, Any]]


Cause = Literal["exec", "signal", "timeout", "garbled", "refused", "no-effect", "setup"]


class Fault(TypedDict):
    plugin: str
    command: str
    cause: Cause
    text: str
    network: str | None


class Report(TypedDict):
    live: bool
    privileged: bool
    no_sandbox: str | None
    versions: dict[str, list[str]]
    """The CNI versions of each plugin that answered VERSION."""
    passed: list[str]
    """Plugins that went through a whole chain."""
    faults: list[Fault]


def plugins_in(config: dict[str, Any]) -> list[str]:
    """The node's plugins that one entry of a chain runs."""
    names = (config["type"], config.get("ipam", {}).get("type"))
    return list(dict.fromkeys(name for name in names if name and name != STAND_IN_IPAM))
