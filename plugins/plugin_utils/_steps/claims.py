"""What the operator has said about a host's network, for every domain that asks."""

from __future__ import annotations

from .._network.claims import documents
from .._network.claims.model import Claim
from .step import Host


def network_claims(host: Host) -> list[Claim]:
    return host.manifests().extract(documents.read)
