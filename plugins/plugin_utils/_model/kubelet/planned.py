"""A component as manifests would start it, and the pieces that every reader makes it from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

from ....module_utils._facts.kubelet.description import WITHHELD
from ....module_utils._node.launch import Flag, Word, parse_flags
from ....module_utils._node.systemd import split
from ..._core.places import Mention
from ..._core.text import fold, grouped
from ..._core.versions import Version
from ..._sources.documents import Document, further, group_and_kind, namespace_of
from ..._sources.fragments import Fragment
from ..._sources.part import Part
from ..._sources.templates import MARK
from .settings import File, Setup

T = TypeVar("T")

KUBELET = "kubelet"
# Where each of Cluster API's kinds has a machine's spec.
MACHINES = {
    ("cluster.x-k8s.io", "Machine"): "spec",
    **{("cluster.x-k8s.io", kind): "spec.template.spec" for kind in ("MachineDeployment", "MachinePool", "MachineSet")},
}
# What clusterctl, cloud-init, Terraform or a shell fills in later.
_PLACEHOLDER = re.compile(rf"\$\{{[^}}]*\}}|\$\([^)]*\)|\$\w+|\{{\{{.*?\}}\}}|#\{{.*?\}}#|{MARK}")


@dataclass(frozen=True)
class Planned:
    name: str
    """The object and its file."""
    setup: Setup
    version: Version | None = None
    component: str = KUBELET
    """Of another component the setup has only flags, and of their values only the gates."""


class Others:
    """The documents that one may refer to. An export of a management cluster has thousands."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._by_kind = grouped(documents, group_and_kind)
        self._made: dict[object, Any] = {}

    def of_kinds(self, *kinds: tuple[str, str]) -> list[Document]:
        return [document for kind in kinds for document in self._by_kind.get(kind, ())]

    def by_cluster(self, *kinds: tuple[str, str]) -> list[list[Fragment]]:
        """The fragments of each cluster, with the lowest rank first."""
        ranked = sorted(cast(list[Fragment], self.of_kinds(*kinds)), key=lambda each: each.rank)
        return fold(ranked, lambda each: each.cluster)

    def once(self, make: Callable[[Others], T]) -> T:
        if make not in self._made:
            self._made[make] = make(self)
        return cast(T, self._made[make])

    @cached_property
    def machine_versions(self) -> dict[tuple[str, str, str], list[Part]]:
        """The machines' versions, by the namespace, kind and name of the bootstrap configuration that they use."""
        found: dict[tuple[str, str, str], list[Part]] = defaultdict(list)
        for machine in self.of_kinds(*MACHINES):
            spec = Part.of(machine).peek(MACHINES[group_and_kind(machine)])
            kind, name = (str(spec.peek(f"bootstrap.configRef.{key}").value) for key in ("kind", "name"))
            found[namespace_of(machine), kind, name].append(spec.peek("version"))
        return found


def place(part: Part) -> str:
    """Objects of one kind often share a file."""
    owner = f"{part.owner} in " if part.owner else ""
    return part.as_source(f"{part.path} of {owner}{part.origin}" if part.path else f"{owner}{part.origin}")


def version_in(part: Part) -> Version | None:
    # kubeadm takes stable-1.36, and kops a release's URL.
    found = re.search(r"(?:^|[-/])v?([0-9]+\.[0-9]+[^/]*)/?$", part.get(str) or "")
    return Version.parse(found[1]) if found else None


def as_text(value: object) -> str:
    """A value as a tool puts it after a flag."""
    if isinstance(value, Mapping):
        return ",".join(f"{key}={as_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def flags_of(arguments: Iterable[str], origin: str) -> Iterator[Flag]:
    """Tools join these into one variable, which systemd splits at spaces."""
    masked = (_PLACEHOLDER.sub(WITHHELD, argument) for argument in arguments)
    for parsed in parse_flags([word for argument in masked for word in split(Word(argument, origin))]):
        with_more_dashes = parsed.value.lstrip("-").partition("=")[0] if parsed.value.startswith("--") else ""
        flag = parsed._replace(origin=further(origin, Mention(parsed.name or with_more_dashes)))
        if flag.name == "feature-gates":
            yield flag._replace(value=",".join(pair for pair in flag.value.split(",") if WITHHELD not in pair))
        elif flag.name == "node-labels":
            labels = (pair.partition("=") for pair in flag.value.split(","))
            known = (
                f"{key}={'' if WITHHELD in value else value}"
                for key, __, value in labels
                if key and WITHHELD not in key
            )
            yield flag._replace(value=",".join(known))
        elif WITHHELD not in (flag.name or flag.value):
            yield flag._replace(value=WITHHELD) if WITHHELD in flag.value else flag


def _arguments(part: Part) -> list[tuple[str, Part]]:
    """Extra arguments are a mapping, a list of names and values, or a list of texts such as name=value."""
    if not isinstance(part.value, list | str):
        return [(str(name), part.below(str(name), value)) for name, value in part.mapping().items()]
    found = []
    for each in filter(None, part.items() if isinstance(part.value, list) else [part]):
        if isinstance(each.value, str):
            name, has_value, value = each.value.lstrip("-").partition("=")
            found.append((name, replace(each, value=value if has_value else True)))
        else:
            found.append((each["name"].text(), each["value"]))
    return found


def _value(part: Part) -> str:
    return as_text(part.value) if isinstance(part.value, bool | float | list) else part.text()


def arguments_of(part: Part) -> Iterator[Flag]:
    for name, value in _arguments(part):
        yield from flags_of([f"--{name}={_value(value)}"], value.as_source(place(part)))


def component_with(arguments: Part, component: str, version: Version | None, name: str = "") -> Iterator[Planned]:
    """A part of the control plane, if it has extra arguments."""
    flags: list[Flag] = []
    for flag, value in _arguments(arguments):
        # These go into a static pod's command, where a space splits nothing.
        gates = "".join(_value(value).split()) if flag == "feature-gates" else ""
        # Under k3s, a sign after the name adds to the default list, or takes from it.
        flags += flags_of([f"--{''.join(flag.split()).rstrip('+-')}={gates}"], value.as_source(place(arguments)))
    if flags:
        unread = "it emulates another version" if any(each.name == "emulated-version" for each in flags) else None
        yield Planned(name or place(arguments), Setup(flags=tuple(flags), unread=unread), version, component)


def file_of(part: Part, is_drop_in: bool = False) -> File:
    return File(place(part), _without_placeholders(part.mapping()), is_drop_in)


def _without_placeholders(content: Mapping[Any, Any]) -> dict[str, Any]:
    """A gate that is filled in later is left out, and any other such field is not known."""
    kept = {str(key): WITHHELD if _has_placeholder(value) else value for key, value in content.items() if key != MARK}
    if isinstance(gates := content.get("featureGates"), Mapping):
        kept["featureGates"] = {name: on for name, on in gates.items() if not _has_placeholder([name, on])}
    return kept


def _has_placeholder(value: object) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_has_placeholder, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str) and bool(_PLACEHOLDER.search(value))
