"""What a patch is to bring about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..settings.keys import Table, leaves, only, table_at, value_at
from ..settings.kubelet import taints
from ..settings.spelling import with_mirror_list
from ..userdata.layers import Layer, merge
from ..userdata.render import converted
from .merge_patch import is_same


@dataclass(frozen=True)
class Change:
    """For one phase of one object."""

    phase: str
    own: Sequence[Layer]
    added: Table
    """By the variables, converted."""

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
