"""Looking into the operator's documents, with errors that name the file and the key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from .._core.codes import MANIFEST_INVALID
from .._core.convert import describe
from .._core.findings import Refusal

Document = dict[str, Any]
T = TypeVar("T")

SOURCE_KEY = "__nodeready_source__"
INLINE = "an inline document"


def source(document: Mapping[str, Any]) -> str:
    return str(document.get(SOURCE_KEY) or INLINE)


def api_group(document: Mapping[str, Any]) -> str:
    return str(document.get("apiVersion") or "").rpartition("/")[0]


def name_of(document: Mapping[str, Any]) -> str:
    metadata = document.get("metadata")
    return str(metadata.get("name") or "") if isinstance(metadata, Mapping) else ""


def invalid(document: Mapping[str, Any], key: str, cause: str, fix: str | None = None) -> Refusal:
    return Refusal(MANIFEST_INVALID(source(document), f"{source(document)}: {key} {cause}", fix))


def field(document: Mapping[str, Any], path: str, kind: type[T]) -> T | None:
    """The value at a dotted path, which must be of this kind; None where it is absent or null."""
    value: Any = document
    keys = path.split(".")
    for depth, key in enumerate(keys, 1):
        value = value.get(key)
        if value is None:
            return None
        wanted: Any = kind if depth == len(keys) else dict
        if not isinstance(value, wanted):
            cause = f"must be {describe(wanted())}, but is {describe(value)}"
            fix = "Put the value in quotes." if wanted is str and isinstance(value, int | float) else None
            raise invalid(document, ".".join(keys[:depth]), cause, fix)
    found: T = value
    return found


def flatten(value: object, origin: str = INLINE) -> Iterator[Document]:
    """The documents in a document, a list or a List kind, each naming where it came from."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from flatten(item, origin)
    elif isinstance(value, Mapping):
        origin = value.get(SOURCE_KEY) or origin
        kind = str(value.get("kind"))
        if kind.endswith("List") and "items" in value:
            for item in flatten(value["items"], origin):
                # The API server leaves the kind off the items of a typed list.
                typed = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
                yield item if "kind" in item or kind == "List" else typed | item
        else:
            yield {**value, SOURCE_KEY: origin}
    elif value is not None:
        fix = "Give YAML or JSON objects. To read a file for a filter, use query('nodeready.k8s.manifests', PATH)."
        raise Refusal(MANIFEST_INVALID(origin, f"{origin} holds {describe(value)} where a document should be", fix))
