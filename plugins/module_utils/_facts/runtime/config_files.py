"""Collect the runtime's configuration, its networks and the files that they name."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..._node.root import Root, shown
from ..kubelet.installers import Layout
from . import masking

POD_CIDR = "198.51.100.0/24"
"""Stands for the network that the cluster has yet to give the node."""

NOT_UNDERSTOOD = "it has a template action that we do not know"

_LISTS = {"PodCIDRRanges": POD_CIDR, "Routes": "0.0.0.0/0"}
_ACTION = re.compile(r"(?:\s*\{\{-\s|\{\{)\s*(.*?)\s*(?:\s-\}\}\s*|\}\})", re.S)
_LOOP = re.compile(
    r"\{\{range (?:(?:(?P<index>\$\w+) ?, ?)?(?P<item>\$\w+) ?:= ?)?\.(?P<list>PodCIDRRanges|Routes)\}\}"
    r"(?P<body>(?:\{\{if \$\w+\}\}[^{]*\{\{end\}\}|(?!\{\{end\}\})[\s\S])*)\{\{end\}\}"
)


def fill(template: str) -> str:
    """What we do not understand stays as it is."""
    text = _ACTION.sub(lambda action: "{{" + " ".join(action[1].split()) + "}}", template)
    text = re.sub(r"\{\{/\*.*?\*/\}\}", "", text)
    text = re.sub(r"\{\{index \.(PodCIDRRanges|Routes) 0\}\}", lambda first: _LISTS[first[1]], text)
    return _LOOP.sub(_first_round, text).replace("{{.PodCIDR}}", POD_CIDR)


def _first_round(loop: re.Match[str]) -> str:
    body = re.sub(r"\{\{if " + re.escape(loop["index"] or "$") + r"\}\}[^{]*\{\{end\}\}", "", loop["body"])
    for name in (".", loop["item"] or "."):
        body = body.replace("{{" + name + "}}", _LISTS[loop["list"]])
    return body


CONFLIST_SUFFIXES = (".conf", ".conflist", ".json")

_BIN_DIR_KEYS = ("bin_dir", "bin_dirs", "plugin_dir", "plugin_dirs")
_CONF_DIR_KEYS = ("conf_dir", "cni_conf_dir", "network_dir")
_IMAGE_KEYS = ("sandbox_image", "sandbox", "pause_image")
_PROGRAM_KEYS = ("default_runtime", "runtime_path", "monitor_path", "conmon", "pinns_path")
_RUNTIME_KEYS = {
    *_BIN_DIR_KEYS,
    *_CONF_DIR_KEYS,
    *("version", "imports", "disabled_plugins", "required_plugins", "conf_template", "max_conf_num"),
    *("cni_max_conf_num", "use_internal_loopback", "default_runtime_name", "cni_default_network"),
    *(*_IMAGE_KEYS, *_PROGRAM_KEYS, "runtime_type", "cgroup_manager", "config_path"),
}


@dataclass
class SurveyedFile:
    base64: str = ""
    error: str | None = None
    """Completes a sentence that starts with the file and its line."""
    line: int | None = None
    fix: str | None = None
    has_unknown_action: bool = False
    """It is a template that we cannot fill in."""


@dataclass
class SurveyedFiles:
    matches: dict[str, list[str]] = field(default_factory=dict)
    """The paths that each followed pattern matches."""
    contents: dict[str, SurveyedFile] = field(default_factory=dict)


NamedFile = Mapping[str, str]
"""A file that the `option` of a `plugin` names, or else the `default`. `lines` is a regular expression for the lines
that may leave the node; it is empty for a network, which is masked as one."""


class _UnknownAction(Exception):
    pass


def walk_order(path: str) -> list[bytes]:
    """Sorts drop-ins as Go's WalkDir visits them, which is how both the kubelet and CRI-O read theirs."""
    return os.fsencode(path).split(b"/")


def is_followed(pattern: str) -> bool:
    return pattern.startswith("/") and pattern.isprintable()


def conflist_patterns(directory: str) -> tuple[str, str]:
    """A directory's files, and the plugins that libcni appends from a subdirectory named after the network."""
    return os.path.join(directory, "*"), os.path.join(directory, "*", "*.conf")


def import_pattern(importer: str, path: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(importer), path))


class ConfigFiles:
    def __init__(
        self,
        root: Root,
        standard: Collection[str],
        layouts: Sequence[Layout] = (),
        named_files: Sequence[NamedFile] = (),
    ) -> None:
        self._root = root
        self._merged_from = {
            each.runtime_merged_file: each.runtime_drop_ins for each in layouts if each.runtime_drop_ins
        }
        self._named_files = named_files
        self._standard = standard
        self.found = SurveyedFiles()
        self.bin_dirs: set[str] = set()
        self.conf_dirs: set[str] = set()
        self.data_dirs: set[str] = set()
        """Where the networks tell a plugin to keep its state."""
        self.kubeconfigs: set[str] = set()
        self.runtime_files: list[str] = []
        self.runtime_patterns: list[str] = []
        self.sandbox_images: set[str] = set()
        self.programs: set[str] = set()

    def collect_runtime(self, *patterns: str) -> None:
        for pattern in patterns:
            self.runtime_patterns.append(pattern)
            self._collect(pattern, self._runtime_config)

    @property
    def runtime_sources(self) -> list[str]:
        """The runtime's files, those that it would read if they were there, and the directories that it lists."""
        patterns = [each for each in self.runtime_patterns if is_followed(each)]
        listed = (path for each in patterns if "*" in each for path in self._root.glob(os.path.dirname(each)))
        named = (os.path.dirname(each) if "*" in each else each for each in patterns)
        places = [
            *self.runtime_files,
            *(path for path in listed if self._root.leads_to(os.path.isdir, path)),
            *(each for each in named if "*" not in each),
        ]
        return list(dict.fromkeys(places))

    def collect_conflists(self, directory: str) -> None:
        self.conf_dirs.add(directory)
        for pattern in conflist_patterns(directory):
            self._collect(pattern, self._conflist, CONFLIST_SUFFIXES)

    def _collect(self, pattern: str, mask: Callable[[str, bytes], bytes], suffixes: tuple[str, ...] = ("",)) -> None:
        if not is_followed(pattern):
            return
        found = [path for path in self._root.glob(pattern) if not self._root.leads_to(os.path.isdir, path)]
        self.found.matches[pattern] = list(map(shown, found))
        for path in found:
            if path.endswith(suffixes) and shown(path) not in self.found.contents:
                self.found.contents[shown(path)] = SurveyedFile()  # A file may import itself.
                self.found.contents[shown(path)] = self._read(path, mask)

    def _collect_named(self, path: str, lines: str) -> None:
        if lines:
            self._collect(path, partial(_matching_lines, lines))
        else:
            self._collect(path, self._conflist, CONFLIST_SUFFIXES)

    def _read(self, path: str, mask: Callable[[str, bytes], bytes]) -> SurveyedFile:
        try:
            return SurveyedFile(base64.b64encode(mask(path, self._root.read(path))).decode())
        except PermissionError:
            raise
        except OSError as error:
            return SurveyedFile(error=f"it cannot be read ({error.strerror})")
        except _UnknownAction:
            return SurveyedFile(error=NOT_UNDERSTOOD, has_unknown_action=True)
        except masking.Unreadable as fault:
            return SurveyedFile(error=str(fault), line=fault.line, fix=fault.fix)

    def _runtime_config(self, path: str, content: bytes) -> bytes:
        self.runtime_files.append(path)
        masked = masking.mask(content.decode(errors="surrogateescape"), _RUNTIME_KEYS)
        for key, named in masked.strings:
            if key == "imports":
                if named in self._merged_from:
                    self.collect_runtime(self._merged_from[named])
                # Old releases of containerd take a glob from their working directory.
                for importer in (path, "/") if "*" in named else (path,):
                    self.collect_runtime(import_pattern(importer, named))
            elif key == "conf_template":
                self._collect(named, self._template)
            elif key in _IMAGE_KEYS:
                self.sandbox_images.add(named)
            elif key in _PROGRAM_KEYS:
                self.programs.add(named)
            elif key in _BIN_DIR_KEYS:
                self.bin_dirs.add(os.path.normpath(named))
            elif key in _CONF_DIR_KEYS:
                self.collect_conflists(os.path.normpath(named))
        return masked.text.encode(errors="surrogateescape")

    def _template(self, path: str, content: bytes) -> bytes:
        text = fill(content.decode(errors="replace"))
        try:
            return self._conflist(path, text.encode())
        except masking.Unreadable:
            if "{{" in text:
                raise _UnknownAction from None
            raise

    def _conflist(self, _path: str, content: bytes) -> bytes:
        # Go, too, replaces half of a surrogate pair.
        return json.dumps(self.follow(content), ensure_ascii=False).encode(errors="replace")

    def follow(self, content: bytes) -> dict[str, Any]:
        """A network without its secrets, having collected what it names."""
        network = masking.read(content, self._standard)
        for plugin in _mappings_in(network):
            options = {key.lower(): value for key, value in plugin.items() if isinstance(value, str)}
            for named in self._named_files:
                if named["plugin"] == options.get("type"):
                    self._collect_named(options.get(named["option"]) or named["default"], named["lines"])
            if "bindir" in options:
                self.bin_dirs.add(os.path.normpath(options["bindir"]))
            if "kubeconfig" in options:
                self.kubeconfigs.add(options["kubeconfig"])
            if "datadir" in options:
                self.data_dirs.add(os.path.normpath(options["datadir"]))
        return network


def _matching_lines(pattern: str, _path: str, content: bytes) -> bytes:
    return b"".join(re.findall(pattern.encode(), content))


def _mappings_in(network: dict[str, Any]) -> Iterator[dict[str, Any]]:
    queue: list[Any] = [network]
    for value in queue:
        if isinstance(value, dict):
            yield value
            queue += value.values()
        elif isinstance(value, list):
            queue += value
