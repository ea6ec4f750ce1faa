"""JSON merge patches (RFC 7386), written as YAML that kubectl reads back unchanged."""

from __future__ import annotations

import re
from typing import Any

import yaml

from ..._manifests.documents import Document, name_of
from ..settings.keys import Table
from ..userdata.output import PATCH_HEADING


def at(path: str, value: Any) -> Table:
    """A patch that sets a dotted path."""
    key, _dot, rest = path.partition(".")
    return {key: at(rest, value) if rest else value}


def applied(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = applied(result.get(key), value)
    return result


def minimal(target: Any, patch: Table) -> Table:
    """Without what the target has already, and without tables that would be left empty."""
    target, kept = target if isinstance(target, dict) else {}, {}
    for key, value in patch.items():
        if isinstance(value, dict):
            if inner := minimal(target.get(key), value):
                kept[key] = inner
        elif not is_same(value, target.get(key)):
            kept[key] = value
    return kept


def is_same(one: Any, other: Any) -> bool:
    """To Python, true is 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return type(one) is type(other) and bool(one == other)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """kubectl takes more bare words for numbers and booleans than PyYAML would quote, such as 1e3 and y."""
    is_word = re.fullmatch(r"[A-Za-z][\w./:@+=-]+", text, re.ASCII)
    style = None if is_word else "|" if "\n" in text and text.replace("\n", "").isprintable() else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def file_text(document: Document, patch: Table) -> str:
    """It names its object, so that kustomize can find that, and an API server refuses it for another."""
    metadata = document.get("metadata") if isinstance(document.get("metadata"), dict) else {}
    identity: Table = {key: document[key] for key in ("apiVersion", "kind") if key in document}
    identity["metadata"] = {key: metadata[key] for key in ("name", "namespace") if metadata and metadata.get(key)}
    heading = f"{PATCH_HEADING}{document.get('kind')} {name_of(document)!a}.\n"
    return heading + yaml.dump(identity | patch, Dumper=_Dumper, sort_keys=False, width=1 << 30)
