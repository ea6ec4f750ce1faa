"""Find what can be rendered among the manifests, and choose one."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.findings import Refusal
from ..._manifests.documents import Document
from .. import codes, variables
from ..settings.suggest import did_you_mean
from . import cluster_api, eks_anywhere, eksctl, karpenter, plain_toml
from .candidate import Candidate


def find_candidates(documents: Sequence[Document]) -> list[Candidate]:
    return [
        *cluster_api.candidates(documents),
        *eks_anywhere.candidates(documents),
        *karpenter.candidates(documents),
        *eksctl.candidates(documents),
        *plain_toml.candidates(documents),
    ]


def choose(candidates: Sequence[Candidate], wanted: str | None) -> Candidate | None:
    """The one of this name or, with no name, the only one."""
    name = variables.OBJECT.name
    matches = [candidate for candidate in candidates if wanted is None or candidate.answers_to(wanted)]
    if len(matches) > 1:
        which = "could be rendered" if wanted is None else f"answer to {wanted}"
        raise Refusal(codes.OBJECT_UNCLEAR(name, f"{len(matches)} objects {which}: {_listed(matches)}"))
    if wanted is not None and not matches:
        message = f"No Bottlerocket object is named {wanted}. The manifests hold {_listed(candidates) or 'none'}"
        fix = did_you_mean(wanted, [item.name for item in candidates]) if candidates else codes.NO_INPUT.fix
        raise Refusal(codes.OBJECT_UNCLEAR(name, message, fix))
    return matches[0] if matches else None


def _listed(candidates: Sequence[Candidate]) -> str:
    return ", ".join(f"{candidate.label} in {candidate.source}" for candidate in candidates)
