"""Where a node's container runtime looks for CNI plugins and networks, by the runtime's own rules."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...module_utils._cni.config_files import import_pattern
from .._core.convert import describe
from .._core.findings import Finding
from .._core.parsing import ParseError, decode, parse_toml
from . import codes
from .node_files import NodeFiles

T = TypeVar("T")

DEFAULT_BIN_DIR = "/opt/cni/bin"
DEFAULT_CONF_DIR = "/etc/cni/net.d"
_CONTAINERD = "/etc/containerd/config.toml"
_CRIO = ("/etc/crio/crio.conf", "/etc/crio/crio.conf.d/*", "/etc/crio/crio.conf.d/*/*")
_EMBEDDED = {
    "k3s": "/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
    "rke2": "/var/lib/rancher/rke2/agent/etc/containerd/config.toml",
    "microk8s": "/var/snap/microk8s/current/args/containerd.toml",
}
CONFIG_PATTERNS = (*_EMBEDDED.values(), *_CRIO, _CONTAINERD)
# The CRI plugin's table in config versions 1, 2, and 3 onwards.
_CRI_TABLES = ("cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime")


@dataclass
class Runtime:
    name: str | None = None
    """None where there is no runtime yet; the other fields are then containerd's defaults."""
    config_files: list[str] = field(default_factory=list)
    config_version: int | None = None
    bin_dirs: list[str] = field(default_factory=lambda: [DEFAULT_BIN_DIR])
    bin_dirs_set_by: str | None = None
    conf_dir: str = DEFAULT_CONF_DIR
    max_conf_num: int = 1
    conf_template: str | None = None
    handler_conf_dirs: dict[str, int] = field(default_factory=dict)
    """The directories of runtime handlers that have their own, each with its max_conf_num."""
    default_network: str | None = None
    needs_loopback: bool = True
    appends_plugins: bool = False
    """Whether its libcni adds a network's plugins from a subdirectory."""
    findings: list[Finding] = field(default_factory=list)


class _Settings:
    """Keys from several files, the later winning."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], tuple[Any, str]] = {}

    def merge(self, table: Mapping[str, Any], file: str, above: tuple[str, ...] = ()) -> None:
        for key, value in table.items():
            if isinstance(value, dict):
                self.merge(value, file, (*above, key))
            else:
                self._values[*above, key] = (value, file)

    def get(self, kind: type[T], *path: str) -> T | None:
        value, file = self._values.get(path, (None, ""))
        is_mixed = isinstance(value, list) and not all(isinstance(item, str) for item in value)
        if value is not None and (type(value) is not kind or is_mixed):
            wanted = "a list of text" if kind is list else describe(kind())
            raise _Invalid(file, ParseError(f"{'.'.join(path)} must be {wanted}"))
        found: T | None = value
        return found

    def file_of(self, *path: str) -> str | None:
        return self._values[path][1] if path in self._values else None

    def tables_in(self, *path: str) -> list[str]:
        return sorted({key[len(path)] for key in self._values if key[: len(path)] == path and len(key) > len(path)})


class _Invalid(Exception):
    def __init__(self, file: str, error: ParseError) -> None:
        self.finding = codes.RUNTIME_CONFIG_INVALID(file, error.at(file), error.fix)


def detect(files: NodeFiles, reply: Mapping[str, Any]) -> Runtime:
    """The runtime that serves CRI. One that runs counts before one that is only installed."""
    for name, config in _candidates(files, reply):
        try:
            runtime = _crio(files, config) if name == "cri-o" else _containerd(files, name, config, reply)
        except _Invalid as invalid:
            return Runtime(name, [config], findings=[invalid.finding])
        if runtime:
            return runtime
    return Runtime()


def _candidates(files: NodeFiles, reply: Mapping[str, Any]) -> list[tuple[str, str]]:
    running = {process["name"] for process in reply["processes"]}
    known = {*running, *reply["programs"]}
    found = [(name, path) for name, path in _EMBEDDED.items() if files.glob(path)]
    if "crio" in known or any(map(files.glob, _CRIO)):
        found.append(("cri-o", _CRIO[0]))
    if "containerd" in known or files.glob(_CONTAINERD):
        found.append(("containerd", _CONTAINERD))
    found.sort(key=lambda candidate: ("crio" if candidate[0] == "cri-o" else "containerd") not in running)
    names = {path: name for name, path in _EMBEDDED.items()}
    explicit = [
        ("cri-o" if process["name"] == "crio" else names.get(process["config"], "containerd"), process["config"])
        for process in reply["processes"]
        if process["config"]
    ]
    return explicit + found


def _toml(files: NodeFiles, path: str) -> dict[str, Any]:
    try:
        return parse_toml(decode(files.read(path)))
    except ParseError as error:
        raise _Invalid(path, error) from None


def _table(table: Mapping[str, Any], *path: str) -> Any:
    for key in path:
        inner = table.get(key)
        if not isinstance(inner, dict):
            return None
        table = inner
    return table


def _clean(directory: str) -> str:
    return posixpath.normpath(directory)


def _crio(files: NodeFiles, config: str) -> Runtime:
    drop_ins = sorted((path for pattern in _CRIO[1:] for path in files.glob(pattern)), key=lambda p: p.split("/"))
    paths, settings = [*files.glob(config), *drop_ins], _Settings()
    for path in paths:
        settings.merge(_table(_toml(files, path), "crio", "network") or {}, path)
    bin_dirs = [*(settings.get(list, "plugin_dirs") or [DEFAULT_BIN_DIR]), settings.get(str, "plugin_dir")]
    return Runtime(
        "cri-o",
        paths,
        bin_dirs=[_clean(directory) for directory in bin_dirs if directory],
        bin_dirs_set_by=settings.file_of("plugin_dirs") or settings.file_of("plugin_dir"),
        conf_dir=_clean(settings.get(str, "network_dir") or DEFAULT_CONF_DIR),
        default_network=settings.get(str, "cni_default_network") or None,
        needs_loopback=False,
    )


def _globs_from_root(release: tuple[int, ...]) -> bool:
    """These releases take a relative glob from their working directory, which is / under systemd."""
    return () < release < (1, 6, 29) or (1, 7) <= release < (1, 7, 16)


def _with_imports(
    files: NodeFiles, config: str, release: tuple[int, ...]
) -> Iterator[tuple[str, dict[str, Any], _Settings]]:
    """Each file in the order in which containerd merges them, with its table and its top-level keys."""
    queue = list(files.glob(config))
    for path in queue:
        table, top = _toml(files, path), _Settings()
        top.merge({key: value for key, value in table.items() if key != "plugins"}, path)
        yield path, table, top
        for named in top.get(list, "imports") or ():
            importer = "/" if "*" in named and _globs_from_root(release) else path
            matches = files.glob(import_pattern(importer, named))
            if not matches and "*" not in named:
                raise _Invalid(path, ParseError(f"it imports {named}, which does not exist"))
            queue += [match for match in matches if match not in queue]


def _containerd(files: NodeFiles, name: str, config: str, reply: Mapping[str, Any]) -> Runtime | None:
    """None where CRI is switched off, as in the containerd that comes with Docker."""
    release = tuple(reply["containerd_version"] or ())
    loaded = list(_with_imports(files, config, release))
    disabled = {plugin for _path, _table, top in loaded for plugin in top.get(list, "disabled_plugins") or ()}
    if disabled.intersection(_CRI_TABLES):
        return None
    versions = [top.get(int, "version") or 1 for _path, _table, top in loaded]
    newest = max(versions, default=1)
    release = release or ((2, 1) if newest > 2 else (1, 7))
    settings = _Settings()
    for (path, table, _top), version in zip(loaded, versions, strict=True):
        # 2.x migrates each file and merges keys; in 1.x a later file's table replaces the whole table.
        for table_name in _CRI_TABLES[min(version, 3) - 1 :] if release >= (2,) else [_CRI_TABLES[newest > 1]]:
            cri = _table(table, "plugins", table_name)
            if cri is not None:
                settings = settings if release >= (2,) else _Settings()
                settings.merge(cri, path)
    bin_dir, bin_dirs = settings.get(str, "cni", "bin_dir"), settings.get(list, "cni", "bin_dirs")
    if bin_dir and bin_dirs and bin_dirs != [DEFAULT_BIN_DIR] and release >= (2, 1):
        file = settings.file_of("cni", "bin_dir") or config
        raise _Invalid(file, ParseError("it sets bin_dir while bin_dirs is set too", fix="Keep bin_dirs alone."))
    handlers = [("containerd", "runtimes", handler) for handler in settings.tables_in("containerd", "runtimes")]
    max_conf_num = settings.get(int, "cni", "max_conf_num")
    return Runtime(
        name,
        [path for path, _table, _top in loaded],
        config_version=versions[0] if versions else None,
        bin_dirs=list(map(_clean, [bin_dir] if bin_dir else bin_dirs or [DEFAULT_BIN_DIR])),
        bin_dirs_set_by=settings.file_of("cni", "bin_dir" if bin_dir else "bin_dirs"),
        conf_dir=_clean(settings.get(str, "cni", "conf_dir") or DEFAULT_CONF_DIR),
        max_conf_num=1 if max_conf_num is None else max_conf_num,
        conf_template=settings.get(str, "cni", "conf_template") or None,
        handler_conf_dirs={
            _clean(directory): settings.get(int, *handler, "cni_max_conf_num") or 0
            for handler in handlers
            if (directory := settings.get(str, *handler, "cni_conf_dir"))
        },
        needs_loopback=not settings.get(bool, "cni", "use_internal_loopback"),
        appends_plugins=release >= (2, 1),
    )
