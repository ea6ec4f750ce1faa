"""A kops Cluster's spec.networking."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...._core.convert import nearest
from ...._manifests.documents import Document, api_group, field, invalid, source
from ...._network.providers import BY_KOPS_KEY
from .model import Choice, Claim, KopsCluster, cilium, switch


def is_kops_cluster(document: Mapping[str, Any]) -> bool:
    """One whose header is misspelt is refused: passed over, it would quietly change what nodes get."""
    kind, is_kops = document.get("kind"), api_group(document) in ("kops.k8s.io", "kops")
    spec = document.get("spec")
    looks_like_one = isinstance(spec, dict) and "networking" in spec
    if looks_like_one and is_kops and kind != "Cluster":
        raise invalid(document, "kind", "must be Cluster, in a kops document with spec.networking")
    if looks_like_one and kind == "Cluster" and "." not in api_group(document) and not is_kops:
        raise invalid(document, "apiVersion", "names no API group", "For kops, write kops.k8s.io/v1alpha2.")
    return is_kops and kind == "Cluster"


def read(document: Document) -> Iterator[Claim]:
    file = source(document)
    networking = field(document, "spec.networking", dict) or {}
    version = (field(document, "spec", dict) or {}).get("kubernetesVersion")
    repository = field(document, "spec.assets.fileRepository", str)
    yield KopsCluster(file, version if isinstance(version, str | int | float) else None, repository)
    for key in networking:
        provider, path = BY_KOPS_KEY.get(str(key).lower()), f"spec.networking.{key}"
        if not provider and (meant := nearest(str(key).lower(), BY_KOPS_KEY, likeness=0.8)):
            raise invalid(document, path, "is no network provider of kops", f"Did you mean {meant}?")
        options = field(document, path, dict) if provider else None
        if provider == "cilium" and options is not None:
            mode_key = next((name for name in options if str(name).lower() == "chainingmode"), "chainingMode")
            mode = field(document, f"{path}.{mode_key}", str)
            reason = f"{file} sets {path}.{mode_key} to {mode}" if mode else f"{file} sets {path}"
            yield cilium(reason, mode, tells_dirs=True, is_exclusive=switch(options.get("cniExclusive")))
        elif provider and options is not None:
            yield Choice(provider, f"{file} sets {path}", tells_dirs=True)
