"""Something among the manifests that user data can be rendered from, and what all its readers use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._core.findings import Finding, Refusal
from ..._manifests.documents import Document
from ..._manifests.part import Part
from ..settings.keys import Table
from ..userdata.layers import Layer, merge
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


def settings_in(document: Document) -> Part:
    return Part.of(document, is_settings=True)


def gather(findings: list[Finding], *readers: Callable[[], Table]) -> Table:
    """Merge what the readers give. One that meets a wrong shape leaves a finding, and the others are still read."""
    tables = []
    for read in readers:
        try:
            tables.append(read())
        except Refusal as refusal:
            findings += refusal.findings
    return merge(tables)
