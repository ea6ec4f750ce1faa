"""Something among the manifests that user data can be rendered from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..userdata.layers import Layer
from ..userdata.render import Review


@dataclass(frozen=True)
class Candidate:
    """It is kept in the run's store, so its functions are module-level ones, or partials of them."""

    kind: str
    name: str
    source: str
    read: Callable[[str], list[Layer]]
    """The layers for a phase."""
    aliases: tuple[str, ...] = ()
    phases: tuple[str, ...] = ("join",)
    """Those that its machines go through; the first is the default."""
    platform: str | None = None
    version: str | None = None
    reviews: tuple[Review, ...] = ()
    uses_kubeadm: bool = False

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.name}"

    def answers_to(self, wanted: str) -> bool:
        return wanted in (self.name, self.label, self.source, *self.aliases)
