"""What a play knows before it has hosts."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from ansible.plugins.loader import lookup_loader

from .._core.variables import HOSTS, SERIAL
from .compat import untemplated_variables
from .values import TemplatedVariables, plain


def play_settings(variables: Any, templar: Any) -> Mapping[str, Any]:
    """A play's own variables, and for those that shape it the group `all`'s too, which localhost has."""
    shared = untemplated_variables(variables["hostvars"], "localhost") if "hostvars" in variables else {}
    shaping = {name: shared[name] for name in (HOSTS.name, SERIAL.name) if name in shared}
    return TemplatedVariables(ChainMap(variables, shaping), templar)


def matching(pattern: list[str], variables: Mapping[str, Any], loader: Any) -> list[str]:
    """Whatever --limit says."""
    lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=loader)
    return [plain(name) for name in lookup.run(pattern, variables)]
