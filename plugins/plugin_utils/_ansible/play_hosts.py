"""Which hosts a pattern names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.loader import lookup_loader


def matching(pattern: list[str], variables: Mapping[str, Any], loader: Any) -> list[str]:
    """Whatever --limit says."""
    lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=loader)
    return [str(name) for name in lookup.run(pattern, variables)]
