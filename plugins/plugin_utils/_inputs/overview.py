"""What is amiss with a host's manifests as a whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._core import variables
from .._core.codes import PROVIDER_UNKNOWN, SEVERAL_CLUSTERS
from .._core.findings import Finding, Refusal
from .._manifests.clusters import clusters_in
from .._manifests.reading import Manifests
from .._network.claims import documents
from .._network.claims.model import names_the_provider


def overall_findings(several: Iterable[Manifests]) -> Iterator[Finding]:
    for manifests in several:
        clusters = manifests.extract(clusters_in)
        if len(clusters) > 1:
            listed = ", ".join(f"{name} ({place})" for name, place in clusters.items())
            yield SEVERAL_CLUSTERS(", ".join(clusters), f"The manifests describe {len(clusters)} clusters: {listed}")
        if manifests.were_given and not _tells_the_provider(manifests):
            message = "None of the manifests tells the network provider, so what it needs of a node was not checked"
            yield PROVIDER_UNKNOWN(variables.MANIFESTS.name, message)


def _tells_the_provider(manifests: Manifests) -> bool:
    try:
        return any(map(names_the_provider, manifests.extract(documents.read)))
    except Refusal:
        return True  # The step that read them has said why they cannot.
