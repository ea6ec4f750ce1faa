"""A provider's DaemonSet, whose hostPath volumes tell where it installs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from ...._manifests.documents import Document, field, name_of, source
from ...._network.providers import BY_DAEMONSET, PROVIDERS
from .model import Choice, Claim, Placement, switch

_POD = "spec.template.spec"


def _mappings(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _containers(document: Document) -> list[dict[str, Any]]:
    return [
        each for key in ("initContainers", "containers") for each in _mappings(field(document, f"{_POD}.{key}", list))
    ]


def _host_path(document: Document, place: str | None) -> str | None:
    """`place` is a volume's name, and after a slash the directory within it."""
    name, _, within = (place or "").partition("/")
    for volume in _mappings(field(document, f"{_POD}.volumes", list)):
        path = volume["hostPath"].get("path") if isinstance(volume.get("hostPath"), dict) else None
        if volume.get("name") == name and isinstance(path, str):
            return posixpath.join(path, within)
    return None


def provider_of(document: Document) -> str | None:
    return BY_DAEMONSET.get(name_of(document)) if document.get("kind") == "DaemonSet" else None


def read(document: Document, name: str) -> Iterator[Claim]:
    provider, reason = PROVIDERS[name], f"{source(document)} has the DaemonSet {name_of(document)}"
    bin_dir, conf_dir = _host_path(document, provider.bin_volume), _host_path(document, provider.conf_volume)
    variables = {
        each.get("name"): each.get("value") for one in _containers(document) for each in _mappings(one.get("env"))
    }
    yield Placement(
        name, reason, bin_dir, conf_dir, keeps_existing=switch(variables.get("UPDATE_CNI_BINARIES")) is False
    )
    if provider.secondary or not provider.configmaps:
        yield Choice(name, reason, is_tentative=True)


def reads_multus_example(document: Document) -> bool:
    """By default Multus writes its own network, around the first one that it finds."""
    lists = (container.get(key) for container in _containers(document) for key in ("command", "args"))
    line = " ".join(str(word) for words in lists if isinstance(words, list) for word in words).replace("=", " ")
    return "--multus-conf-file" in line and "--multus-conf-file auto" not in line
