"""An object that user data can be rendered from, and the types that its tool reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._core import convert
from ..._core.findings import CheckError, Finding
from ..._sources.documents import SOURCE_KEY, Document, merge
from ..._sources.part import EVERY_KEY, Part
from .. import codes
from ..layers import Layer
from ..render import Review
from ..settings.model import KeyPath, Table, did_you_mean
from ..settings.target import Image

# A shape gives the types that a tool reads values into. Unlike us and the OS, such a tool converts nothing.
# It is `text`, `integer` or `boolean`, a list of one shape, or a mapping to shapes, in which `*` is any key.
_TYPES = {"text": str, "integer": int, "boolean": bool}
_WORDS = {str: "text, in quotes", int: "an integer", bool: "true or false", list: "a list", dict: "a mapping"}


def _type(shape: Any) -> type:
    return _TYPES[shape] if isinstance(shape, str) else type(shape)


def _inner(shape: dict[str, Any], key: Any) -> Any:
    return shape.get(key) or shape.get(EVERY_KEY)


def misfits(shape: Any, value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each value of another type, with the type that is wanted. A key that the shape lacks is passed over."""
    if value is None or shape is None:
        return
    if type(value) is not _type(shape):
        yield path, _WORDS[_type(shape)]
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from misfits(shape[0], item, (*path, position))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from misfits(_inner(shape, key), item, (*path, str(key)))


def type_errors(shape: Any, part: Part, tool: str) -> Iterator[Finding]:
    for path, wanted in misfits(shape, part.value):
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        place = Part(None, part.origin, part.path + steps, is_settings=True, place=part.place.below(*path))
        yield tool_error(place, f"will be refused by {tool}, which converts nothing", f"Write it as {wanted}.")


def tool_error(place: Part, cause: str, fix: str) -> Finding:
    return codes.TOOL_CONFLICT(place.path, f"{place.origin}: {place.path} {cause}", fix, "error").at(place.place)


def fitted(shape: Any, value: Any) -> Any:
    """The value in the shape's types, as far as its meaning allows."""
    if shape is None or value is None:
        return value
    if isinstance(shape, dict):
        is_table = isinstance(value, dict)
        return {key: fitted(_inner(shape, key), item) for key, item in value.items()} if is_table else value
    if isinstance(shape, list):
        return [fitted(shape[0], item) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, list) and len(value) == 1:
        return fitted(shape, value[0])
    if shape == "text" and isinstance(value, int | float):
        return str(value).lower()
    if shape == "integer" and isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,19}", value):
        return int(value)
    try:
        return convert.boolean(value) if shape == "boolean" else value
    except convert.BadValue:
        return value


NOTHING = Part(None, "", is_settings=True)


@dataclass(frozen=True)
class Candidate:
    """An object with user data. It is stored, so its functions are module-level ones, or partials of them."""

    kind: str
    name: str
    source: str
    read: Callable[[str], list[Layer]]
    """The layers for a phase."""
    aliases: tuple[str, ...] = ()
    phases: tuple[str, ...] = ("join",)
    """The phases that its machines go through; the first is the default."""
    platform: str | None = None
    image: Image = field(default_factory=Image)
    reviews: tuple[Review, ...] = ()
    uses_kubeadm: bool = False
    namespace: str = ""
    tool: str | None = None
    """The tool that makes and sends its user data. None for a file that is only our own input."""
    documents: tuple[Document, ...] = ()
    """The object that a patch is for, and then all that it is read with. Empty where nothing takes a patch."""
    part: Part = NOTHING
    """Its settings within the first of `documents` or, without documents, its text."""
    origin_labels: tuple[tuple[str, str], ...] = ()
    """The labels that its tool gives its nodes, to say where they come from."""
    named_images: tuple[tuple[str, Image], ...] = ()
    """Each image with its name, where it may launch several. `image` is what they share."""
    is_etcd: bool = False
    """An etcd machine is chosen only where nothing else matches."""
    unquoted: tuple[Finding, ...] = ()
    """Its tool's errors about text, anywhere in the object, that YAML reads as a number or a boolean."""

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.name}"

    def answers_to(self, wanted: str) -> bool:
        names = (self.name, *self.aliases)
        within = [f"{self.namespace}/{name}" for name in names] if self.namespace else []
        in_file = any(f"/{self.source}:{name}".endswith(f"/{wanted}") for name in (self.label, *names))
        return wanted in (*names, self.label, self.source, *within) or (":" in wanted and in_file)

    def layers(self, phase: str) -> list[Layer]:
        """The layers of a phase, or one with the findings of an object that cannot be read."""
        try:
            return self.read(phase)
        except CheckError as error:
            return [Layer(self.source, {}, list(error.findings))]


def settings_in(document: Document) -> Part:
    return Part.of(document, is_settings=True)


def stated_namespace(document: Document) -> str:
    return Part.of(document).peek("metadata.namespace").only(str)


def unknown_fields(part: Part, known: Collection[str], prefix: str = "") -> Iterator[Finding]:
    """A finding for each key that starts with the prefix and is not known."""
    for key in map(str, part.mapping()):
        if key.lower().startswith(prefix) and key not in (*known, SOURCE_KEY):
            fix = did_you_mean(key, known) or f"Use only: {', '.join(known)}."
            yield part.finding(codes.KEY_UNKNOWN, f"has the unknown field {key}", fix).at(part.place.below(key))


def gather(findings: list[Finding], *readers: Callable[[], Table]) -> Table:
    """Merge what the readers give. One that meets a wrong shape leaves a finding, and the others are still read."""
    tables = []
    for read in readers:
        try:
            tables.append(read())
        except CheckError as error:
            findings += error.findings
    return merge(tables)
