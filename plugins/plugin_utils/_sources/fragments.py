"""An installer's own files, which have no kind that names them: how each is recognised, and the document it becomes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.parsing import load
from .._core.places import Implied
from .documents import SOURCE_KEY, Document, api_group, group_and_kind, source
from .part import Part

GROUP = "fragments.nodeready"
_SIGNS = load(__file__, "signs.yml")
# kops still takes the group's first name.
GROUPS = ("kops.k8s.io", "kops")


@dataclass(frozen=True)
class Assembled(Part):
    """A mapping whose keys are written in different places."""

    parts: Mapping[str, Part] = field(default_factory=dict)

    @classmethod
    def at(cls, place: Part, parts: Mapping[str, Part]) -> Assembled:
        value = {key: part.value for key, part in parts.items()}
        return cls(value, place.origin, place.path, place=place.place, parts=parts)

    def below(self, path: str, value: object = None) -> Any:
        key, __, rest = path.partition(".")
        if key not in self.parts:
            return super().below(path, value)
        return self.parts[key].below(rest, value) if rest else self.parts[key]


class Fragment(dict[str, Any]):
    """One of the pieces from which an installer puts a cluster's configuration together."""

    def __init__(self, kind: str, part: Part, cluster: str, rank: int = 0, is_whole: bool = False) -> None:
        super().__init__({"apiVersion": f"{GROUP}/v1", "kind": kind, SOURCE_KEY: part.as_source()})
        self.part = part
        self.cluster = cluster
        """The same for all fragments of one cluster."""
        self.rank = rank
        """A higher rank overrules a lower one."""
        self.is_whole = is_whole
        """The installer's defaults apply to what neither this fragment nor another of its cluster sets."""


def pointer_keys(pointer: str) -> list[str]:
    """The keys in the path of a JSON patch."""
    return [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def nested(keys: list[str], value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if key == "-" or key.isdecimal() else {key: value}
    return value


def as_object(operation: Part, value: Part | None = None) -> Part | None:
    """What an operation of a JSON patch sets, as a partial object."""
    pointer = operation.peek("path").value
    if operation.peek("op").value not in ("add", "replace") or not isinstance(pointer, str):
        return None
    part = value or operation.peek("value")
    keys = pointer_keys(pointer)[:19]
    return Part(nested(keys, part.value), part.origin, place=part.place.below(Implied(len(keys))))


def is_talos(document: Mapping[str, Any]) -> bool:
    """A machine configuration, one of its further documents, or a patch."""
    if "kind" in document:
        return document.get("apiVersion") == "v1alpha1" and str(document["kind"]) in _SIGNS["talos_kinds"]
    if "op" in document:
        return bool(re.match("/(machine|cluster)/", str(document.get("path"))))
    if not set(document) <= {"version", "debug", "persist", "machine", "cluster", "sops", SOURCE_KEY}:
        return False
    sections = ((document.get(name), keys) for name, keys in _SIGNS["talos_keys"].items())
    return any(isinstance(section, dict) and not section.keys().isdisjoint(keys) for section, keys in sections)


def is_talhelpers(document: Mapping[str, Any]) -> bool:
    return "kind" not in document and {"clusterName", "endpoint", "nodes"} <= document.keys()


def has_rancher_options(options: object, name: str) -> bool:
    """`name` is that of the file or the variable, which must vouch for an option with a common name."""
    if not isinstance(options, dict) or "kind" in options:
        return False
    is_vouched_for = re.search("rke2|k3s", name) and not options.keys().isdisjoint(("cni", "server", "disable"))
    has_own = not {str(key).rstrip("+") for key in options}.isdisjoint(_SIGNS["rancher_options"])
    return has_own or bool(is_vouched_for and all(not isinstance(each, dict) for each in options.values()))


def is_installers_own(document: Document) -> bool:
    return is_talos(document) or is_talhelpers(document) or has_rancher_options(document, source(document))


def is_not_followed(document: Document) -> bool:
    """Whether it describes a cluster in a form that no installer's unit reads."""
    group, kind = group_and_kind(document)
    return kind in _SIGNS["not_followed"].get(group, ())


class KopsSpec:
    """Beyond `spec` itself nothing is checked until it is read, so that a fault stops only those who need that key."""

    def __init__(self, cluster: Document) -> None:
        self._spec = Part.of(cluster)["spec"]
        self.kubernetes_version = self._spec["kubernetesVersion"]
        self.networking = self._spec["networking"]

    def file_repository(self) -> str | None:
        return self._spec["assets.fileRepository"].get(str)

    def hooked_file(self, names: Collection[str], path: str) -> str | None:
        """The content of a file asset, if the hook that runs it is there and on."""
        hooks = [hook for hook in self._spec["hooks"].only_mappings() if hook["name"].only(str) in names]
        # v1alpha2 has `disabled`, and v1alpha3 `enabled`. Of two hooks with one name, kops takes the first.
        if not hooks or hooks[0]["disabled"].value is True or hooks[0]["enabled"].value is False:
            return None
        files = (file for file in self._spec["fileAssets"].only_mappings() if file["path"].value == path)
        return next((str(file["content"].value) for file in files if file["content"].value), None)


def is_kops_cluster(document: Document) -> bool:
    return document.get("kind") == "Cluster" and api_group(document) in GROUPS


def refuse_misspelt_header(document: Document) -> None:
    """Passed over, such a Cluster would quietly change which plugins nodes get."""
    spec = document.get("spec")
    if not (isinstance(spec, dict) and "networking" in spec):
        return
    root, kind, group = Part.of(document), document.get("kind"), api_group(document)
    if group in GROUPS and kind != "Cluster":
        raise root["kind"].invalid("must be Cluster, in a kops document with spec.networking")
    if kind == "Cluster" and "." not in group and group not in GROUPS:
        raise root["apiVersion"].invalid("names no API group", "For kops, write kops.k8s.io/v1alpha2.")
