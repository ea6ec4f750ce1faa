"""Telling a kops Cluster, and where it keeps what the domains read."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from .documents import Document, api_group
from .part import Part

# kops still takes the group's first name.
_GROUPS = ("kops.k8s.io", "kops")


@dataclass(frozen=True)
class KopsSpec:
    """Nothing is checked until it is read, so that a fault stops only those who need that key."""

    _root: Part

    @classmethod
    def of(cls, document: Document) -> KopsSpec | None:
        return cls(Part.of(document)) if document.get("kind") == "Cluster" and api_group(document) in _GROUPS else None

    @property
    def kubernetes_version(self) -> Part:
        return self._root["spec.kubernetesVersion"]

    @property
    def networking(self) -> Part:
        return self._root["spec.networking"]

    @property
    def file_repository(self) -> str | None:
        return self._root["spec.assets.fileRepository"].get(str)

    def feature_gates(self, component: str) -> Part:
        return self._root[f"spec.{component}.featureGates"]

    def runs_hook(self, names: Collection[str]) -> bool:
        hooks = [hook for hook in self._root["spec.hooks"].only_mappings() if hook["name"].only(str) in names]
        # v1alpha2 has `disabled`, and v1alpha3 `enabled`. Of two hooks with one name, kops takes the first.
        return bool(hooks) and hooks[0]["disabled"].value is not True and hooks[0]["enabled"].value is not False

    def file_content(self, path: str) -> str | None:
        files = (file for file in self._root["spec.fileAssets"].only_mappings() if file["path"].value == path)
        return next((str(file["content"].value) for file in files if file["content"].value), None)


def refuse_misspelt_header(document: Document) -> None:
    """Passed over, such a Cluster would quietly change which plugins nodes get."""
    root, kind, group = Part.of(document), document.get("kind"), api_group(document)
    if "networking" not in root["spec"].only(dict):
        return
    if group in _GROUPS and kind != "Cluster":
        raise root["kind"].invalid("must be Cluster, in a kops document with spec.networking")
    if kind == "Cluster" and "." not in group and group not in _GROUPS:
        raise root["apiVersion"].invalid("names no API group", "For kops, write kops.k8s.io/v1alpha2.")
