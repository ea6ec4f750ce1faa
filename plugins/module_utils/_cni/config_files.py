"""Collect the runtime's configuration and conflists, for the controller to parse.

A node may have no TOML parser, so paths in the files are followed by sight. That is only a guess at what the
controller will want: if it misses a file, the controller asks for it.
"""

from __future__ import annotations

import base64
import os
import re
from typing import Any

from .._node.root import Root

CONFLIST_SUFFIXES = (".conf", ".conflist", ".json")
_PATH_SETTING = re.compile(
    r"(?m)^[^#\n]*?\b(imports|\w*conf_dir|network_dir|conf_template|(?:bin|plugin)_dirs?)\s*=\s*"
)
_VALUE = re.compile(r"\[[^\]]*|.*")
_QUOTED = re.compile(r"[\"']([^\"'\n\0]+)[\"']")
# Ansible prints a module's reply under -vvv.
_SECRET = re.compile(
    rb"""(?i)((?:password|auth|authorization|token|secret|_key)["']?\s*[=:]\s*\[?\s*)("(?:[^"\\\n]|\\.)+"|'[^'\n]+')"""
)


def conflist_patterns(directory: str) -> tuple[str, str]:
    """A directory's files, and the plugins that libcni appends from a subdirectory named after the network."""
    return os.path.join(directory, "*"), os.path.join(directory, "*", "*.conf")


def import_pattern(importer: str, path: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(importer), path))


class ConfigFiles:
    def __init__(self, root: Root) -> None:
        self._root = root
        self.matches: dict[str, list[str]] = {}
        self.files: dict[str, Any] = {}
        self.bin_dirs: set[str] = set()
        self.texts: dict[str, str] = {}

    def collect(self, pattern: str, suffixes: tuple[str, ...] = ("",)) -> list[str]:
        """Read the files that match, and return those that were not read before."""
        if not pattern.startswith("/"):
            return []
        found = [path for path in self._root.glob(pattern) if not os.path.isdir(self._root.real(path))]
        self.matches[pattern] = found
        fresh = [path for path in found if path.endswith(suffixes) and path not in self.files]
        for path in fresh:
            try:
                content = _SECRET.sub(rb'\1""', self._root.read(path))
            except PermissionError:
                raise
            except OSError as error:
                self.files[path] = {"error": error.strerror}
            else:
                self.files[path] = {"base64": base64.b64encode(content).decode()}
                self.texts[path] = content.decode(errors="replace")
        return fresh

    def collect_conflists(self, directory: str) -> None:
        for pattern in conflist_patterns(directory):
            self.collect(pattern, CONFLIST_SUFFIXES)

    def collect_runtime(self, pattern: str) -> None:
        for path in self.collect(pattern):
            text = self.texts.get(path, "")
            for setting in _PATH_SETTING.finditer(text):
                value = _VALUE.match(text, setting.end())
                for named in _QUOTED.findall(value[0] if value else ""):
                    self._follow(setting[1], named, path)

    def _follow(self, key: str, named: str, path: str) -> None:
        if key == "imports":
            self.collect_runtime(import_pattern(path, named))
        elif key == "conf_template":
            self.collect(named)
        elif key.startswith(("bin", "plugin")):
            self.bin_dirs.add(os.path.normpath(named))
        else:
            self.collect_conflists(os.path.normpath(named))
