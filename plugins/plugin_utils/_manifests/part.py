"""A place in a manifest, so that an error about its shape can name the file and the key."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._bottlerocket.settings.keys import Table
from .._bottlerocket.userdata.layers import merge
from .._core import convert
from .._core.codes import MANIFEST_INVALID
from .._core.findings import Code, Finding, Refusal
from .documents import source


@dataclass(frozen=True)
class Part:
    value: Any
    origin: str
    path: str = ""

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> Part:
        return cls(document, source(document))

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def __getitem__(self, path: str) -> Part:
        """The part at a dotted path, which is empty if nothing is there."""
        part = self
        for key in path.split("."):
            part = Part(part.mapping().get(key), self.origin, f"{part.path}.{key}".lstrip("."))
        return part

    def finding(self, code: Code, cause: str, fix: str | None = None) -> Finding:
        place = self.path if self.origin in ("", self.path) else f"{self.origin}: {self.path}"
        return code(self.path, f"{place} {cause}", fix)

    def _wrong(self, wanted: str, fix: str | None = None) -> Refusal:
        return Refusal(self.finding(MANIFEST_INVALID, f"must be {wanted}, but is {convert.describe(self.value)}", fix))

    def mapping(self) -> dict[Any, Any]:
        if self and not isinstance(self.value, dict):
            raise self._wrong("a mapping")
        return self.value or {}

    def items(self) -> list[Part]:
        if self and not isinstance(self.value, list):
            raise self._wrong("a list")
        return [Part(item, self.origin, f"{self.path}[{position}]") for position, item in enumerate(self.value or [])]

    def text(self) -> str:
        if self and type(self.value) not in (str, int):
            raise self._wrong("text", "Give one value, in quotes.")
        return str(self.value) if self else ""

    def word(self) -> str:
        return self.text().strip()

    def words(self) -> list[str]:
        return [item.word() for item in self.items() if item]

    def flag(self) -> bool:
        try:
            return bool(self) and convert.boolean(self.value)
        except convert.BadValue:
            raise self._wrong("true or false") from None


def gather(findings: list[Finding], *readers: Callable[[], Table]) -> Table:
    """Merge what the readers give. One that meets a wrong shape leaves a finding, and the others are still read."""
    tables = []
    for read in readers:
        try:
            tables.append(read())
        except Refusal as refusal:
            findings += refusal.findings
    return merge(tables)
