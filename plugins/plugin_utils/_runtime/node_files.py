"""The configuration files that a survey brought back."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

from ...module_utils._runtime.config_files import conflist_patterns
from .._core.parsing import ParseError


class Unsurveyed(Exception):
    """The node's guess missed something, which the next survey must name under this key of its request."""

    def __init__(self, key: str, value: str) -> None:
        super().__init__(key, value)
        self.key = key
        self.value = value


class NodeFiles:
    def __init__(self, reply: Mapping[str, Any]) -> None:
        self._matches: dict[str, list[str]] = reply["matches"]
        self._files: dict[str, dict[str, Any]] = reply["files"]

    def glob(self, pattern: str) -> list[str]:
        if pattern.startswith("/") and pattern not in self._matches:
            raise Unsurveyed("configs", pattern)
        return self._matches.get(pattern, [])

    def in_conf_dir(self, directory: str) -> tuple[list[str], list[str]]:
        """The directory's files, and the .conf files of its subdirectories."""
        own, below = conflist_patterns(directory)
        if directory.startswith("/") and below not in self._matches:
            raise Unsurveyed("conf_dirs", directory)
        return self._matches.get(own, []), self._matches.get(below, [])

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise Unsurveyed("configs", path)
        file = self._files[path]
        if "error" in file:
            raise ParseError(file["error"], file.get("line"), file.get("fix"))
        return base64.b64decode(file["base64"])
