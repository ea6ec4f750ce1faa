"""Prove a node's plugins by running them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.findings import Finding
from .._core.step import Host


@dataclass(frozen=True)
class Proof:
    findings: list[Finding]
    status: dict[str, str]
    """Each plugin's name, to proven, version-only, failed or unchecked."""


def prove(
    host: Host,
    standard: Mapping[str, str],
    others: Mapping[str, str],
    networks: Sequence[dict[str, Any]],
    needed: Collection[str],
) -> Proof:
    return Proof([], dict.fromkeys([*standard, *others], "unchecked"))
