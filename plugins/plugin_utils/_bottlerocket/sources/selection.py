"""Find what can be rendered among the manifests, and choose one."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.findings import Refusal
from ..._manifests.documents import Document
from ..._manifests.terraform import with_applied_objects
from .. import codes, variables
from ..settings.suggest import did_you_mean
from . import cluster_api, eks_anywhere, eksctl, etcdadm, karpenter, plain_toml, terraform
from .candidate import Candidate


def find_candidates(documents: Sequence[Document]) -> list[Candidate]:
    documents = with_applied_objects(documents)
    return [
        *cluster_api.candidates(documents),
        *eks_anywhere.candidates(documents),
        *etcdadm.candidates(documents),
        *karpenter.candidates(documents),
        *eksctl.candidates(documents),
        *terraform.candidates(documents),
        *plain_toml.candidates(documents),
    ]


def choose(candidates: Sequence[Candidate], wanted: str | None) -> Candidate | None:
    """The one of this name or, with no name, the only one."""
    name = variables.OBJECT.name
    matches = [candidate for candidate in candidates if wanted is None or candidate.answers_to(wanted)]
    matches = [candidate for candidate in matches if not candidate.is_etcd] or matches
    if len(matches) > 1:
        which = "could be rendered" if wanted is None else f"answer to {wanted}"
        is_twice = len({candidate.label for candidate in matches}) < len(matches)
        fix = f"Set {name} to NAMESPACE/NAME or FILE:NAME." if is_twice else None
        raise Refusal(codes.OBJECT_UNCLEAR(name, f"{len(matches)} objects {which}: {_listed(matches)}", fix))
    if wanted is not None and not matches:
        message = f"No Bottlerocket object is named {wanted}. The manifests hold {_listed(candidates) or 'none'}"
        fix = did_you_mean(wanted, [item.name for item in candidates]) if candidates else codes.NO_INPUT.fix
        raise Refusal(codes.OBJECT_UNCLEAR(name, message, fix))
    return matches[0] if matches else None


def _listed(candidates: Sequence[Candidate]) -> str:
    return ", ".join(
        f"{each.label}{each.namespace and f' (namespace {each.namespace})'} in {each.source}" for each in candidates
    )
