"""A CNI network configuration, loaded as libcni loads it, and the plugins that it runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._cni.proof.protocol import option, with_options
from ..._core.convert import describe
from ..._core.parsing import ParseError, parse_json
from ..providers import of_plugin
from ..providers.base import Config
from ..runtime.model import NodeFiles, Runtime

_KNOWN_SPECS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
OLDEST_SPEC = _KNOWN_SPECS[0]


@dataclass(frozen=True)
class Use:
    """One plugin that a network runs."""

    plugin: str
    key: str
    """Where the configuration names or implies it."""
    cni_version: str
    is_top_level: bool = False
    first_dir: str | None = None
    """Where a meta-plugin looks for it, before the runtime's directories."""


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


def is_meta(plugin: Config) -> bool:
    return of_plugin(plugin["type"]).attaches_networks


def asks_for(plugin: Config, capability: str) -> bool:
    capabilities = plugin.get("capabilities")
    return isinstance(capabilities, dict) and capabilities.get(capability) is True


def plugins_of(config: Config, prefix: str = "") -> list[tuple[str, Config]]:
    """A list's plugins, or a single plugin as a list of one, each with its key."""
    if "plugins" not in config:
        return [(prefix, config)]
    if not isinstance(config["plugins"], list):
        raise ParseError(f"{prefix}plugins must be a list, but is {describe(config['plugins'])}")
    return [(f"{prefix}plugins[{number}].", plugin) for number, plugin in enumerate(config["plugins"])]


def delegates_of(plugin: Config) -> list[Config]:
    """The networks that a meta-plugin holds inline."""
    delegates = plugin.get("delegates")
    return [item for item in delegates if isinstance(item, dict)] if isinstance(delegates, list) else []


def uses(
    config: Config, prefix: str = "", knows_lists: bool | None = None, meta: Config | None = None
) -> Iterator[Use]:
    """Every plugin that the network runs, IPAM and delegates included, in order of mention.

    `meta` is the entry that delegates to this network. It brings a libcni of its own.
    """
    version = requested_version(config, True if meta else knows_lists) or OLDEST_SPEC
    first_dir = of_plugin(meta["type"]).delegate_dir(meta) if meta else None
    for key, plugin in plugins_of(config, prefix):
        name = _type(plugin, key)
        yield Use(name, f"{key}type", version, not meta, first_dir)
        if defaults := of_plugin(name).default_delegate:
            yield from (replace(use, first_dir=first_dir) for use in _delegate_uses(plugin, key, version, *defaults))
        elif (ipam := _ipam(plugin, key)) and ipam != of_plugin(name).built_in_ipam.get(name):
            yield Use(ipam, f"{key}ipam.type", version, False, first_dir)
        for number, delegate in enumerate(delegates_of(plugin)):
            yield from uses(delegate, f"{key}delegates[{number}].", meta=plugin)


def _delegate_uses(plugin: Config, key: str, version: str, default: str, default_ipam: str) -> Iterator[Use]:
    delegate, by_default = plugin.get("delegate"), f", by {of_plugin(plugin['type']).title}'s default"
    if isinstance(delegate, dict) and "type" in delegate:
        yield Use(_type(delegate, f"{key}delegate."), f"{key}delegate.type", version)
    else:
        yield Use(default, f"{key}delegate.type{by_default}", version)
    ipam = _ipam(plugin, key)
    yield Use(ipam or default_ipam, f"{key}ipam.type" + ("" if ipam else by_default), version)


def _ipam(plugin: Config, key: str) -> str | None:
    ipam = plugin.get("ipam")
    if ipam is not None and not isinstance(ipam, dict):
        raise ParseError(f"{key}ipam must be a mapping, but is {describe(ipam)}")
    return _type(ipam, f"{key}ipam.") if ipam and ipam.get("type") else None


def _type(plugin: object, key: str) -> str:
    name = plugin.get("type") if isinstance(plugin, dict) else None
    if not name or not isinstance(name, str):
        raise ParseError(f"{key}type is missing, or is not text")
    if "/" in name:
        raise ParseError(f"{key}type is {name!r}, but a plugin's name cannot be a path")
    return name


NETWORK_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*")
_SPEC = re.compile(r"(\d+(\.\d+){0,2})?")

# What libcni itself decodes of each plugin. A list or a "*" stands for each item.
_PLUGIN: Mapping[str, object] = {
    "cniVersion": str,
    "name": str,
    "type": str,
    "capabilities": {"*": bool},
    "ipam": {"type": str},
    "dns": {"nameservers": [str], "domain": str, "search": [str], "options": [str]},
    "prevResult": {},
}


def _json_object(files: NodeFiles, path: str) -> Config:
    """The node has read it as strictly as Go does."""
    (config,) = parse_json(files.read(path).decode())
    return dict(config)


def load(files: NodeFiles, runtime: Runtime, path: str, is_list: bool = False) -> Config:
    """Raises ParseError for what the runtime refuses. A file that is no list comes back as its one plugin."""
    config = _json_object(files, path)
    if not (is_list or path.endswith(".conflist")):
        if not option(config, "type"):
            raise ParseError("it has no type, and only a file named *.conflist is read as a list of plugins")
        return with_options(_plugin(config, ""), plugins=None)
    _check_header(config, runtime)
    plugins = config.get("plugins", [])
    if not isinstance(plugins, list):
        raise ParseError(f"plugins must be a list, but is {describe(plugins)}")
    may_append = (plugins or "plugins" not in config) and not is_list
    if runtime.appends_plugins and may_append and str(config.get("loadOnlyInlinedPlugins")).lower() != "true":
        below = files.in_conf_dir(posixpath.dirname(path))[1]
        plugins = plugins + [_appended(files, file) for file in below if file.split("/")[-2] == config["name"]]
    if not plugins:
        raise ParseError("it has no plugins")
    return config | {"plugins": [_plugin(plugin, f"plugins[{number}].") for number, plugin in enumerate(plugins)]}


def _appended(files: NodeFiles, path: str) -> Config:
    try:
        return _json_object(files, path)
    except ParseError as error:
        raise ParseError(f"it takes a plugin from {error.at(path)}", fix=error.fix) from None


def _check_header(config: Config, runtime: Runtime) -> None:
    if not isinstance(config.get("name"), str):
        raise ParseError("it has no name")
    if not isinstance(config.get("cniVersion", ""), str):
        raise ParseError("cniVersion must be text")
    is_strict = runtime.knows_spec_1_1 is False
    switches = ["disableCheck", *(["disableGC"] if runtime.knows_spec_1_1 else [])]
    for key in (*switches, *(["loadOnlyInlinedPlugins"] if runtime.appends_plugins else [])):
        value = config.get(key, False)
        if not isinstance(value, bool) and (is_strict or str(value).lower() not in ("true", "false")):
            raise ParseError(f"{key} must be true or false, without quotes")
    offered = config.get("cniVersions", [])
    is_valid = isinstance(offered, list) and all(isinstance(each, str) and _SPEC.fullmatch(each) for each in offered)
    if runtime.knows_spec_1_1 and not is_valid:
        raise ParseError('cniVersions must be a list of versions, such as ["1.0.0"]')


def _plugin(plugin: object, key: str) -> Config:
    """The entry, with the keys that we read in their usual case, since Go takes them in any."""
    if not isinstance(plugin, dict):
        raise ParseError(f"{key}type is missing, or is not text")
    _check(plugin, _PLUGIN, key)
    ipam = option(plugin, "ipam")
    ipam = ipam and with_options(ipam, type=option(ipam, "type"))
    return with_options(plugin, ipam=ipam, **{name: option(plugin, name) for name in ("type", "capabilities", "name")})


def _check(value: object, shape: object, key: str) -> None:
    wanted = shape if isinstance(shape, type) else type(shape)
    if value is not None and not isinstance(value, wanted):
        raise ParseError(f"{key.removesuffix('.')} must be {describe(wanted())}, but is {describe(value)}")
    if isinstance(value, list) and isinstance(shape, list):
        for item in value:
            _check(item, shape[0], f"each of {key}")
    if isinstance(value, dict) and isinstance(shape, dict):
        inner = {name.lower(): each for name, each in shape.items()}
        for name, item in value.items():
            if (each := inner.get(name.lower(), inner.get("*"))) is not None:
                _check(item, each, f"{key}{name}.")
