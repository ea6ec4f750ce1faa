"""Judge user data and manifests as they stand, writing nothing."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.findings import Finding, Refusal
from ..._core.inputs import Inputs
from ..._manifests.documents import Document
from ..settings.target import Target
from ..sources.selection import find_candidates
from ..userdata import delivery, layers
from ..userdata.render import judge, render

_ORIGIN = "The user data"


def check_text(text: str, target: Target) -> list[Finding]:
    """What the OS would make of this TOML."""
    # On EC2 the OS skips blank user data.
    if target.platform == "aws" and not text.strip():
        return []
    layer = layers.from_toml(text, _ORIGIN, verbatim=True)
    too_large = delivery.check_size(text.encode(errors="replace"), [layer], target)
    return [*judge([layer], target).findings, *too_large]


def check_documents(documents: Sequence[Document], inputs: Inputs) -> list[Finding]:
    """The findings of every Bottlerocket object among the documents, in each of its phases.

    TOML files, Karpenter's user data and eksctl's settings reach the OS as they are written, so they are not converted.
    """
    try:
        candidates = find_candidates(documents)
    except Refusal as refusal:
        return list(refusal.findings)
    findings: list[Finding] = []
    for candidate in candidates:
        for phase in candidate.phases:
            try:
                target = Target.of(inputs, candidate.platform, candidate.version)
                findings += render(candidate.read(phase), target, candidate.reviews, strict=True).findings
            except Refusal as refusal:
                findings += refusal.findings
    return list(dict.fromkeys(findings))
