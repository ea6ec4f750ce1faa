"""The networks that a node's runtime would really load."""

from __future__ import annotations

import codecs
import json
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...module_utils._cni.config_files import CONFLIST_SUFFIXES
from .._core.findings import Finding
from .._core.parsing import ParseError, decode, parse_json, parse_json_template
from . import codes, conflist
from .conflist import Config, InvalidNetwork, Use
from .node_files import NodeFiles
from .providers import BY_BINARY
from .runtime import DEFAULT_CONF_DIR, Runtime

MULTUS_CONF_DIR = "/etc/cni/multus/net.d"


@dataclass(frozen=True)
class Network:
    file: str
    config: Config
    uses: tuple[Use, ...]
    state: str = "loaded"
    """Or `skipped` by CRI-O for want of a plugin, or a `template` that containerd has yet to fill in."""

    @classmethod
    def of(cls, file: str, config: Config) -> Network:
        return cls(file, config, tuple(conflist.uses(config)))

    def chains(self) -> Iterator[Config]:
        """This network and those that Multus holds inline, each as a conflist."""
        queue = [self.config]
        for config in queue:
            plugins = [plugin for _key, plugin in conflist.plugins_of(config)]
            queue += [delegate for plugin in plugins for delegate in conflist.delegates_of(plugin)]
            yield {"name": config.get("name") or "net", "cniVersion": conflist.cni_version(config), "plugins": plugins}


@dataclass
class Networks:
    wanted: list[Network] = field(default_factory=list)
    """What the runtime loads, or is meant to."""
    findings: list[Finding] = field(default_factory=list)


def load(files: NodeFiles, runtime: Runtime, unusable: Callable[[Use], str | None]) -> Networks:
    """`unusable` tells why a plugin cannot serve, which decides what CRI-O loads."""
    found = Networks()
    if runtime.name == "cri-o":
        _load_as_crio(found, files, runtime, unusable)
    else:
        for directory, limit in {runtime.conf_dir: runtime.max_conf_num, **runtime.handler_conf_dirs}.items():
            _load_as_containerd(found, files, runtime, directory, limit)
        if runtime.conf_template and not _candidates(files, runtime.conf_dir):
            _load_template(found, files, runtime.conf_template)
    for network in list(found.wanted):
        _follow_multus(found, files, runtime, network)
    return found


def _candidates(files: NodeFiles, directory: str) -> list[str]:
    return [path for path in files.in_conf_dir(directory)[0] if path.endswith(CONFLIST_SUFFIXES)]


def _json_object(files: NodeFiles, path: str) -> Config:
    """As strictly as Go reads it: what the runtime refuses must not pass here."""
    content = files.read(path)
    if content.startswith(codecs.BOM_UTF8) or b"\0" in content:
        raise ParseError(
            "it has a byte order mark or is UTF-16, which the runtime cannot read", 1, "Save it as plain UTF-8."
        )
    values = parse_json(content.decode(errors="replace"))
    if len(values) != 1 or not isinstance(values[0], dict):
        raise ParseError("it must hold one JSON object" if values else "it is empty")
    try:
        json.dumps(values[0], allow_nan=False)
    except ValueError:
        raise ParseError("it holds NaN or Infinity, which is not JSON") from None
    return values[0]


def _read(files: NodeFiles, runtime: Runtime, path: str) -> Network:
    config = _json_object(files, path)
    if not isinstance(config.get("cniVersion", ""), str):
        raise ParseError("cniVersion must be text")
    if not path.endswith(".conflist"):
        if "type" not in config:
            raise ParseError("it has no type, and only a file named *.conflist is read as a list of plugins")
        config.pop("plugins", None)
    elif not isinstance(config.get("name"), str):
        raise ParseError("it has no name")
    elif isinstance(config.setdefault("plugins", []), list):
        if runtime.appends_plugins and not config.get("loadOnlyInlinedPlugins"):
            below = files.in_conf_dir(posixpath.dirname(path))[1]
            config["plugins"] += [_json_object(files, file) for file in below if file.split("/")[-2] == config["name"]]
        if not config["plugins"]:
            raise ParseError("it has no plugins")
    try:
        return Network.of(path, config)
    except InvalidNetwork as cause:
        raise ParseError(str(cause)) from None


def _load_as_containerd(found: Networks, files: NodeFiles, runtime: Runtime, directory: str, limit: int) -> None:
    for path in _candidates(files, directory)[: limit if limit > 0 else None]:
        try:
            found.wanted.append(_read(files, runtime, path))
        except ParseError as error:
            found.findings.append(codes.NETWORK_INVALID(path, error.at(path), error.fix))


def _load_as_crio(found: Networks, files: NodeFiles, runtime: Runtime, unusable: Callable[[Use], str | None]) -> None:
    skipped: dict[str, str] = {}
    loaded = "no network"
    for path in _candidates(files, runtime.conf_dir):
        try:
            network = _read(files, runtime, path)
        except ParseError as error:
            skipped[path] = error.at(path)
            continue
        if runtime.default_network not in (None, network.config.get("name")):
            continue
        cause = next(filter(None, (unusable(use) for use in network.uses if use.is_top_level)), None)
        found.wanted.append(replace(network, state="skipped") if cause else network)
        if not cause:
            loaded = path
            # With a network chosen by name, the files before it were never meant to load.
            skipped = {} if runtime.default_network else skipped
            break
        skipped[path] = f"{path}: {cause}"
    found.findings += [
        codes.NETWORK_SKIPPED(path, f"CRI-O skips {why}; it loads {loaded}") for path, why in skipped.items()
    ]


def _load_template(found: Networks, files: NodeFiles, template: str) -> None:
    """A Go template need not be JSON until it is filled in, so one that we cannot read is unchecked, not invalid."""
    with suppress(ParseError, InvalidNetwork):
        for config in parse_json_template(decode(files.read(template))) if files.glob(template) else ():
            if isinstance(config, dict):
                found.wanted.append(replace(Network.of(template, config), state="template"))
                return
    found.findings.append(codes.RUNTIME_UNCHECKED(template, f"The runtime's conf_template {template} cannot be read"))


def _follow_multus(found: Networks, files: NodeFiles, runtime: Runtime, network: Network) -> None:
    """Multus names its networks by path, as its container sees it, or by name."""
    for plugin in (plugin for chain in network.chains() for plugin in chain["plugins"]):
        more = plugin.get("defaultNetworks")
        named = [plugin.get("clusterNetwork"), *(more if isinstance(more, list) else ())]
        for name in named if BY_BINARY.get(plugin["type"]) == "multus" else ():
            if name and isinstance(name, str):
                delegate = _multus_network(files, runtime, name, network.file)
                message = f"{network.file} names the network {name}, which is in no file on the node"
                found.wanted += [delegate] if delegate else []
                found.findings += [] if delegate else [codes.RUNTIME_UNCHECKED(name, message)]


def _multus_network(files: NodeFiles, runtime: Runtime, name: str, own_file: str) -> Network | None:
    path = posixpath.normpath(name.removeprefix("/hostroot").removeprefix("/host"))
    for directory in (MULTUS_CONF_DIR, runtime.conf_dir, DEFAULT_CONF_DIR):
        for file in _candidates(files, directory):
            with suppress(ParseError):
                network = _read(files, runtime, file)
                if file != own_file and (path in (file, directory) or name == network.config.get("name")):
                    return network
    return None
