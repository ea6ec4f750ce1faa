"""A node's plugins, as cni_plugins and cni_check tell of them."""

from __future__ import annotations

from dataclasses import dataclass

from ..._steps.facts import Facts


@dataclass(frozen=True)
class PluginStatus:
    required: list[str]
    """Why, if it is."""
    present: bool
    owner: str | None
    sha256: str | None
    proof: str | None
    release: str | None = None
    """None where it is absent."""


@dataclass(frozen=True)
class PluginFacts(Facts):
    provider: str | None
    arch: str
    bin_dir: str
    source: str | None
    plugins: dict[str, PluginStatus]

    @property
    def evidence(self) -> tuple[str, ...]:
        was_run = any(plugin.proof == "proven" for plugin in self.plugins.values())
        return ("files", "proof") if was_run else ("files",)
