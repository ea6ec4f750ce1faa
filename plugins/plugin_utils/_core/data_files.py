"""The data files, read once."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from .._ansible.library import SafeLoader


@cache
def load(beside: str, name: str) -> Any:
    """From the nearest data folder at or above the file `beside`. Callers share the result, and must not change it."""
    folders = (parent / "data" for parent in Path(beside).parents)
    return _read(next(filter(Path.is_dir, folders)) / name)


@cache
def _read(path: Path) -> Any:
    content = path.read_bytes()
    # YAML would read JSON too, but many times slower.
    return json.loads(content) if path.suffix == ".json" else yaml.load(content, SafeLoader)
