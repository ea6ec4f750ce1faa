"""The patch for a candidate's object, and that object as it is afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..settings.keys import Table
from ..sources import cluster_api, etcdadm
from ..sources.candidate import Candidate, settings_in
from ..sources.selection import find_candidates
from ..userdata.layers import merge
from . import eksctl, karpenter, kubeadm, merge_patch
from .change import Change


@dataclass(frozen=True)
class Patch:
    text: str
    patched: Candidate
    """Read again from the patched object, so that what the patch carries is seen and not assumed."""

    @classmethod
    def of(cls, candidate: Candidate, phases: Sequence[str], added: Table) -> Patch:
        document, *others = candidate.documents
        whole = merge(_for_phase(candidate, Change(phase, candidate.read(phase), added)) for phase in phases)
        patch = merge_patch.minimal(document, whole)
        found = find_candidates([merge_patch.applied(document, patch), *others])
        place = candidate.label, candidate.part.path, candidate.is_etcd
        patched = next(each for each in found if (each.label, each.part.path, each.is_etcd) == place)
        return cls(merge_patch.file_text(document, patch), patched)


def _for_phase(candidate: Candidate, change: Change) -> Table:
    document, part = candidate.documents[0], candidate.part
    if candidate.kind in cluster_api.SPEC_PATHS:
        return kubeadm.cluster_api_patch(part, change, not str(document.get("apiVersion")).endswith("/v1beta2"))
    if candidate.kind in etcdadm.SPEC_PATHS:
        return kubeadm.etcd_patch(part, change)
    if candidate.uses_kubeadm:
        return kubeadm.machine_patch(part, change)
    if candidate.kind == "EC2NodeClass":
        return karpenter.patch(part, change)
    return eksctl.patch(settings_in(document), part, change)
