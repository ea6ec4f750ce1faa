"""A provider's DaemonSet, whose hostPath volumes show where it installs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ..._core.codes import MANIFEST_UNCHECKED
from ..._sources.documents import Document, name_of, place_of, source
from ..._sources.part import Part
from ..providers import BY_DAEMONSET, PROVIDERS
from ..providers.base import Provider
from ..providers.requirements import Choice, NetworkRequirement, Placement, UnresolvedValue, switch

_CONTAINERS = ("initContainers", "containers")


def _in_pod(document: Document, *keys: str) -> list[Part]:
    return [item for key in keys for item in Part.of(document)["spec.template.spec"][key].items() if item.only(dict)]


def _host_path(document: Document, place: str | None) -> str | None:
    """`place` is a volume's name, and after a slash the directory within it."""
    name, __, within = (place or "").partition("/")
    for volume in _in_pod(document, "volumes"):
        path = volume.peek("hostPath.path").value
        if volume["name"].value == name and isinstance(path, str):
            return posixpath.join(path, within)
    return None


def provider_of(document: Document) -> str | None:
    return BY_DAEMONSET.get(name_of(document)) if document.get("kind") == "DaemonSet" else None


def read(document: Document, name: str) -> Iterator[NetworkRequirement]:
    provider, reason = PROVIDERS[name], f"{source(document)} has the DaemonSet {name_of(document)}"
    bin_dir, conf_dir = _host_path(document, provider.bin_volume), _host_path(document, provider.conf_volume)
    entries = (entry for container in _in_pod(document, *_CONTAINERS) for entry in container["env"].only_mappings())
    variables = {entry["name"].only(str): entry["value"].value for entry in entries}
    updates = variables.get(provider.update_variable) if provider.update_variable else None
    yield Placement(name, reason, bin_dir, conf_dir, keeps_existing=switch(updates) is False)
    if provider.secondary or not provider.configmaps:
        yield Choice(name, reason, is_tentative=True)


def choices(documents: list[Document]) -> Iterator[NetworkRequirement]:
    """The providers that their ConfigMaps would have named. One that installs nothing only enforces policy."""
    found = [(each, name) for each in documents if (name := provider_of(each)) and not PROVIDERS[name].secondary]
    installing = [(each, name) for each, name in found if _host_path(each, PROVIDERS[name].conf_volume)]
    for document, name in installing or found:
        reason = f"{source(document)} has the DaemonSet {name_of(document)}"
        yield Choice(name, reason, place=place_of(document))
        if PROVIDERS[name].chaining:
            message = f"{reason}, but not the ConfigMap {PROVIDERS[name].configmaps[0]}, which tells what it runs"
            yield UnresolvedValue(
                MANIFEST_UNCHECKED(source(document), message).at(place_of(document)), hides_plugins=True
            )


def reads_example(document: Document, provider: Provider) -> bool:
    """By default a meta-plugin writes its own network, around the first one that it finds."""
    lists = (each[key].only(list) for each in _in_pod(document, *_CONTAINERS) for key in ("command", "args"))
    line = " ".join(str(word) for words in lists for word in words).replace("=", " ")
    return str(provider.example_flag) in line and f"{provider.example_flag} auto" not in line
