"""What user data says of the nodes that boot from it. One domain reads it, and another matches workloads with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Boot:
    """None is unknown."""

    origin: str
    """Where the user data is written, as a finding names it."""
    source: str
    """The file that holds it."""
    limit_fix: str
    """How to allow user namespaces in that place."""
    marks: tuple[tuple[str, str], ...] = ()
    """The labels by which a node is known to have booted from it."""
    labels: tuple[tuple[str, str], ...] = ()
    taints: tuple[tuple[str, str, str], ...] = ()
    """Each has a key, a value and an effect."""
    kubernetes: str | None = None
    shipped: tuple[tuple[str, str | None, str | None], ...] = ()
    """For each Kubernetes version, the kernel and the containerd that its variant of this image has."""
    max_user_namespaces: int | None = None
    sets_limit: bool = False
    """Whether that limit is written in the user data, and not the OS's default."""


@dataclass(frozen=True)
class Boots:
    own: Boot | None = None
    """The host's, with what its variables add."""
    described: tuple[Boot, ...] = ()
    """Those of the objects among its manifests, as they stand."""

    def of_node(self, labels: Mapping[str, str], source: str | None = None) -> Boot | None:
        """Nothing where the labels suit several, and no file is named that tells them apart."""
        marked = (boot for boot in self.described if dict(boot.marks).items() <= labels.items())
        found = {boot for boot in marked if source in (None, boot.source)}
        return found.pop() if len(found) == 1 else None
