"""How the kubelet merges its drop-ins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..setup import File, Setup

DEFAULTS_AFTER_MERGING_SINCE = (1, 32)
"""Before that, the result is laid over the main file: a zero stays, and null brings the main file's value back."""


def has_directory(setup: Setup) -> bool:
    """Without one, drop-ins stand for layers that a tool merges before the kubelet sees them."""
    return any(flag.name == "config-dir" and flag.value for flag in setup.flags)


def as_merged(files: Sequence[File]) -> list[File]:
    """Each drop-in without what a later one replaces, since the kubelet decodes only their sum."""
    found = []
    for position, file in enumerate(files):
        content = file.content
        for later in files[position + 1 :] if file.is_drop_in else ():
            content = content and _without(content, later.content or {})
        found.append(replace(file, content=content))
    return found


def _without(content: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in content.items() if key not in later or value is None}
    both = (key for key in later if isinstance(later[key], Mapping) and isinstance(content.get(key), Mapping))
    return kept | {key: _without(content[key], later[key]) for key in both}
