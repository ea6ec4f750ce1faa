"""Something among the manifests that user data can be rendered from, and what all its readers use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..._core.findings import Finding, Refusal
from ..._manifests.documents import Document
from ..._manifests.part import Part
from ..settings.image import Image
from ..settings.keys import Table
from ..userdata.layers import Layer, merge
from ..userdata.render import Review

NOTHING = Part(None, "", is_settings=True)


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
    image: Image = field(default_factory=Image)
    reviews: tuple[Review, ...] = ()
    uses_kubeadm: bool = False
    namespace: str = ""
    tool: str | None = None
    """What makes user data of it, and sends that. None for a file that is only our own input."""
    documents: tuple[Document, ...] = ()
    """The object that a patch is for, and then all that it is read with. Empty where nothing takes a patch."""
    part: Part = NOTHING
    """Where its settings are in the first of those or, with none, its text."""
    marks: tuple[tuple[str, str], ...] = ()
    """The labels that its tool gives its nodes, to say where they come from."""
    named_images: tuple[tuple[str, Image], ...] = ()
    """Where it may launch several, each with its name. `image` is what they share."""
    is_etcd: bool = False
    """Then it is chosen only where nothing else answers."""

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def version(self) -> str | None:
        return self.image.version

    def answers_to(self, wanted: str) -> bool:
        names = (self.name, *self.aliases)
        within = [f"{self.namespace}/{name}" for name in names] if self.namespace else []
        in_file = any(f"/{self.source}:{name}".endswith(f"/{wanted}") for name in (self.label, *names))
        return wanted in (*names, self.label, self.source, *within) or (":" in wanted and in_file)

    def layers(self, phase: str) -> list[Layer]:
        """What cannot be read leaves its findings."""
        try:
            return self.read(phase)
        except Refusal as refusal:
            return [Layer(self.source, {}, list(refusal.findings))]


def settings_in(document: Document) -> Part:
    return Part.of(document, is_settings=True)


def stated_namespace(document: Document) -> str:
    return Part.of(document).peek("metadata.namespace").only(str)


def gather(findings: list[Finding], *readers: Callable[[], Table]) -> Table:
    """Merge what the readers give. One that meets a wrong shape leaves a finding, and the others are still read."""
    tables = []
    for read in readers:
        try:
            tables.append(read())
        except Refusal as refusal:
            findings += refusal.findings
    return merge(tables)
