"""The change that a patch must make, and JSON merge patches (RFC 7386) as YAML."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from .._sources.documents import Document, merge, name_of
from .editing.spans import is_same
from .layers import Layer
from .output import PATCH_HEADING
from .render import converted
from .settings.kubelet import taints
from .settings.model import Table, leaves, only, table_at, value_at
from .settings.values import with_mirror_list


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
    """The patch without what the target has already, and without tables that would be left empty."""
    target, kept = target if isinstance(target, dict) else {}, {}
    for key, value in patch.items():
        if isinstance(value, dict):
            if inner := minimal(target.get(key), value):
                kept[key] = inner
        elif not is_same(value, target.get(key)):
            kept[key] = value
    return kept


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
    """The patch as YAML. It names its object, so that kustomize finds that and an API server refuses any other."""
    metadata = table_at(document, "metadata")
    identity: Table = {key: document[key] for key in ("apiVersion", "kind") if key in document}
    identity["metadata"] = {key: metadata[key] for key in ("name", "namespace") if metadata.get(key)}
    heading = f"{PATCH_HEADING}{document.get('kind')} {name_of(document)!a}.\n"
    return heading + yaml.dump(identity | patch, Dumper=_Dumper, sort_keys=False, width=1 << 30)


@dataclass(frozen=True)
class Change:
    """The change to one phase of one object."""

    phase: str
    own: Sequence[Layer]
    added: Table
    """The settings that the variables add, converted."""

    @cached_property
    def final(self) -> Table:
        return with_mirror_list(merge([*(converted(layer).settings for layer in self.own), self.added]))

    @cached_property
    def new(self) -> Table:
        """The final settings that the object lacks, or has in another form."""
        written = merge(layer.settings for layer in self.own)
        paths = [path for path, value in leaves(self.final) if not is_same(value, value_at(written, path))]
        return only(self.final, filter(None, paths))

    def touches(self, *path: str) -> bool:
        return value_at(self.new, path) is not None

    def value(self, *path: str) -> Any:
        return value_at(self.final, path)

    def tables(self, *path: str) -> Table:
        """Each table below the path that has something new, whole."""
        return {name: self.value(*path, name) for name in table_at(self.new, *path)}


def taint_list(table: Table) -> list[Table]:
    """settings.kubernetes.node-taints as Kubernetes writes them."""
    return [
        {"key": key, **({"value": value} if value else {}), "effect": effect} for key, value, effect in taints(table)
    ]
