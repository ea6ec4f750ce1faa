"""Load one network's file as libcni, the library in every runtime, does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from ...module_utils._cni_proof.protocol import option, with_options
from .._core.convert import describe
from .._core.parsing import ParseError, parse_json
from .._runtime.model import Runtime
from .._runtime.node_files import NodeFiles
from .conflist import Config

NETWORK_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*")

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


def json_object(files: NodeFiles, path: str) -> Config:
    """The node has read it as strictly as Go does."""
    (config,) = parse_json(files.read(path).decode())
    return dict(config)


def load(files: NodeFiles, runtime: Runtime, path: str, is_list: bool = False) -> Config:
    """Raises ParseError for what the runtime refuses. A file that is no list comes back as its one plugin."""
    config = json_object(files, path)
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
        return json_object(files, path)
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
    is_sound = isinstance(offered, list) and all(re.fullmatch(r"(\d+(\.\d+){0,2})?", _text(item)) for item in offered)
    if runtime.knows_spec_1_1 and not is_sound:
        raise ParseError('cniVersions must be a list of versions, such as ["1.0.0"]')


def _text(value: object) -> str:
    return value if isinstance(value, str) else "?"


def _plugin(plugin: object, key: str) -> Config:
    """With the keys that we read in their usual case, since Go takes them in any."""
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
