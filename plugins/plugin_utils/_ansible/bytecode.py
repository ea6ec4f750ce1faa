"""Let Python keep the bytecode of our private packages, as it does for any library.

Ansible's loader compiles a collection anew in every run, which for ours takes as long as a ping of twenty nodes.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from typing import Any

_PLUGINS = __name__.split(".plugin_utils.")[0]
_OURS = (f"{_PLUGINS}.plugin_utils._", f"{_PLUGINS}.module_utils._")


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not (path and name.startswith(_OURS)):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


def keep() -> None:
    sys.meta_path.insert(0, _Finder())
