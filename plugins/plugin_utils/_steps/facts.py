"""What a step found, besides findings. The page reads the fields; the stored and returned forms are made from them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

EVIDENCE = ("files", "proof", "runtime", "kubelet", "cluster", "canary")


@dataclass(frozen=True)
class Facts:
    """No field holds a secret. One declared with repr=False is for a check of the fleet, and is in no output."""

    def stored(self) -> dict[str, Any]:
        """For report.json, whose format is a promise."""
        return {key: _as_json(value) for key, value in shown_fields(self).items()}

    def returned(self) -> dict[str, Any]:
        """For the task's result, whose keys the module's documentation lists."""
        return self.stored()

    @property
    def evidence(self) -> Collection[str]:
        """What they rest on, of EVIDENCE."""
        return ("files",)

    @property
    def maps_host_ports(self) -> bool | None:
        """Whether the node's network hands a pod's hostPorts to a plugin. None where they do not tell."""
        return None

    @property
    def caption(self) -> str | None:
        """A few words under the node's name on the page."""
        return None


def shown_fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}


def _as_json(value: Any) -> Any:
    if is_dataclass(value) or isinstance(value, dict):
        entries = value if isinstance(value, dict) else shown_fields(value)
        return {key: _as_json(item) for key, item in entries.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else value
