"""What a CNI network configuration runs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._core.convert import describe
from .providers import BY_BINARY

Config = dict[str, Any]

# By plugin: IPAM that it handles in its own process or in its agent's container.
_BUILT_IN_IPAM = {"azure-vnet": "azure-cns", "antrea": "host-local"}
_KNOWN_SPECS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
OLDEST_SPEC = _KNOWN_SPECS[0]
MULTUS_BIN_DIR = "/opt/cni/bin"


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
    first_dir: str | None = None
    """Where Multus looks for it, before the runtime's directories."""


def is_network(document: Mapping[str, Any]) -> bool:
    plugins = document.get("plugins")
    has_types = isinstance(plugins, list) and any(isinstance(item, dict) and "type" in item for item in plugins)
    has_header = "cniVersion" in document or "name" in document
    is_single = "type" in document and any(key in document for key in ("cniVersion", "ipam", "delegate", "delegates"))
    return "kind" not in document and (
        is_single or (has_header and has_types) or {"cniVersion", "plugins"} <= set(document)
    )


def requested_version(config: Config, knows_lists: bool | None) -> str:
    """What libcni tells the plugins: of cniVersions, if it knows that key, the highest, without asking them."""
    single, offered = config.get("cniVersion"), config.get("cniVersions")
    if isinstance(offered, list) and "plugins" in config and (knows_lists or (knows_lists is None and not single)):
        return next((spec for spec in reversed(_KNOWN_SPECS) if spec in (*offered, single)), str(single or ""))
    return str(single or "")


def has_template_action(value: object) -> bool:
    """Whether text in it still holds an action of containerd's conf_template."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return "{{" in value if isinstance(value, str) else any(map(has_template_action, items))


def is_multus(plugin: Config) -> bool:
    return BY_BINARY.get(plugin["type"]) == "multus"


def multus_bin_dir(multus: Config) -> str:
    named = multus.get("binDir")
    return posixpath.normpath(named) if isinstance(named, str) and named.startswith("/") else MULTUS_BIN_DIR


def asks_for(plugin: Config, capability: str) -> bool:
    capabilities = plugin.get("capabilities")
    return isinstance(capabilities, dict) and capabilities.get(capability) is True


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


def uses(
    config: Config, prefix: str = "", knows_lists: bool | None = None, multus: Config | None = None
) -> Iterator[Use]:
    """Every plugin that the network runs, IPAM and delegates included, in order of mention.

    `multus` is the entry that delegates to this network. It brings a libcni of its own.
    """
    version = requested_version(config, True if multus else knows_lists) or OLDEST_SPEC
    first_dir = multus_bin_dir(multus) if multus else None
    for key, plugin in plugins_of(config, prefix):
        name = _type(plugin, key)
        yield Use(name, f"{key}type", version, not multus, first_dir)
        if name == "flannel":
            yield from (replace(use, first_dir=first_dir) for use in _flannel_uses(plugin, key, version))
        elif (ipam := _ipam(plugin, key)) and ipam != _BUILT_IN_IPAM.get(name):
            yield Use(ipam, f"{key}ipam.type", version, False, first_dir)
        for number, delegate in enumerate(delegates_of(plugin)):
            yield from uses(delegate, f"{key}delegates[{number}].", multus=plugin)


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
