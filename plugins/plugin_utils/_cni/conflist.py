"""What a CNI network configuration runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.convert import describe

Config = dict[str, Any]

# By plugin: IPAM that it handles in its own process or in its agent's container.
_BUILT_IN_IPAM = {"azure-vnet": "azure-cns", "antrea": "host-local"}
_KNOWN_SPECS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")


class InvalidNetwork(Exception):
    pass


@dataclass(frozen=True)
class Use:
    """One plugin that a network runs."""

    plugin: str
    key: str
    """Where the configuration names or implies it."""
    cni_version: str
    is_top_level: bool = False


def is_network(document: Mapping[str, Any]) -> bool:
    plugins = document.get("plugins")
    has_types = isinstance(plugins, list) and any(isinstance(item, dict) and "type" in item for item in plugins)
    has_header = "cniVersion" in document or "name" in document
    is_single = "type" in document and any(key in document for key in ("cniVersion", "ipam", "delegate", "delegates"))
    return "kind" not in document and (
        is_single or (has_header and has_types) or {"cniVersion", "plugins"} <= set(document)
    )


def cni_version(config: Config) -> str:
    """The highest version that the configuration offers and libcni knows; with none, the first of all."""
    offered = config.get("cniVersions")
    known = [
        spec for spec in _KNOWN_SPECS if isinstance(offered, list) and spec in (*offered, config.get("cniVersion"))
    ]
    return known[-1] if known else str(config.get("cniVersion") or _KNOWN_SPECS[0])


def plugins_of(config: Config, prefix: str = "") -> list[tuple[str, Config]]:
    """A list's plugins, or a single plugin as a list of one, each with its key."""
    if "plugins" not in config:
        return [(prefix, config)]
    if not isinstance(config["plugins"], list):
        raise InvalidNetwork(f"{prefix}plugins must be a list, but is {describe(config['plugins'])}")
    return [(f"{prefix}plugins[{number}].", plugin) for number, plugin in enumerate(config["plugins"])]


def delegates_of(plugin: Config) -> list[Config]:
    """The networks that Multus holds inline."""
    delegates = plugin.get("delegates")
    return [item for item in delegates if isinstance(item, dict)] if isinstance(delegates, list) else []


def uses(config: Config, prefix: str = "") -> Iterator[Use]:
    """Every plugin that the network runs, IPAM and delegates included, in order of mention."""
    version = cni_version(config)
    for key, plugin in plugins_of(config, prefix):
        name = _type(plugin, key)
        yield Use(name, f"{key}type", version, is_top_level=not prefix)
        if name == "flannel":
            yield from _flannel_uses(plugin, key, version)
        elif (ipam := _ipam(plugin, key)) and ipam != _BUILT_IN_IPAM.get(name):
            yield Use(ipam, f"{key}ipam.type", version)
        for number, delegate in enumerate(delegates_of(plugin)):
            yield from uses(delegate, f"{key}delegates[{number}].")


def _flannel_uses(plugin: Config, key: str, version: str) -> Iterator[Use]:
    delegate = plugin.get("delegate")
    if isinstance(delegate, dict) and "type" in delegate:
        yield Use(_type(delegate, f"{key}delegate."), f"{key}delegate.type", version)
    else:
        yield Use("bridge", f"{key}delegate.type, by Flannel's default", version)
    ipam = _ipam(plugin, key)
    yield Use(ipam or "host-local", f"{key}ipam.type" + ("" if ipam else ", by Flannel's default"), version)


def _ipam(plugin: Config, key: str) -> str | None:
    ipam = plugin.get("ipam")
    if ipam is not None and not isinstance(ipam, dict):
        raise InvalidNetwork(f"{key}ipam must be a mapping, but is {describe(ipam)}")
    return _type(ipam, f"{key}ipam.") if ipam and ipam.get("type") else None


def _type(plugin: object, key: str) -> str:
    name = plugin.get("type") if isinstance(plugin, dict) else None
    if not name or not isinstance(name, str):
        raise InvalidNetwork(f"{key}type is missing, or is not text")
    if "/" in name:
        raise InvalidNetwork(f"{key}type is {name!r}, but a plugin's name cannot be a path")
    return name
