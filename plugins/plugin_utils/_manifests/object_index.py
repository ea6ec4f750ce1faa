"""Looking up the objects that a pod refers to by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .documents import Document, name_of, namespace_of


class ObjectIndex:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = {(str(each.get("kind")), namespace_of(each), name_of(each)): each for each in documents}

    def find(self, kind: str, name: str | None, beside: Mapping[str, Any] | None = None) -> Document:
        """The object, or nothing. One that has a namespace is looked for in that of `beside`."""
        return self._documents.get((kind, namespace_of(beside or {}), name), {}) if name else {}
