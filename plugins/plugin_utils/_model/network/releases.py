"""A provider as manifests install it: the values of its chart, or its DaemonSet."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._core.codes import MANIFEST_UNCHECKED
from ..._sources.documents import Document, is_named, name_of, place_of, source
from ..._sources.part import Part
from ..._sources.values import ChartValues, Values
from ..providers import BY_DAEMONSET, CHARTS, PROVIDERS
from ..providers.base import Chart, Provider
from ..providers.requirements import Choice, NetworkRequirement, Placement, Statement, UnresolvedValue, switch
from . import conflist

Release = tuple[Provider, Chart, Values]
_CONTAINERS = ("initContainers", "containers")


def read_values(document: Document) -> Iterator[Statement]:
    gives_way = isinstance(document, ChartValues) and document.gives_way
    for provider, chart, values in releases_in(document):
        for each in provider.read_values(chart, values):
            if isinstance(each, Choice):
                brings = chart.brings if chart.brings_in_mode in (None, each.chaining_mode) else ()
                each = replace(each, brings=frozenset(brings), is_tentative=each.is_tentative or gives_way)
            yield each
        if isinstance(document, ChartValues) and document.guess_finding:
            yield UnresolvedValue(document.guess_finding)


def releases_in(document: Document) -> list[Release]:
    """The providers' charts whose values a document has: by the chart's name, or else by keys that only it has."""
    if not isinstance(document, ChartValues):
        return _bare(document)
    return [
        (provider, replace(chart, version=document.version, is_wrapped=True), values)
        for provider, chart, values in _wrapped(document)
    ]


def _wrapped(document: ChartValues) -> list[Release]:
    values = document.merged
    if document.guess_finding and (found := list(_by_keys(values, lambda chart: chart.name == document.chart))):
        return found
    if document.chart in CHARTS:
        provider, chart = CHARTS[document.chart]
        defaults = Part(chart.defaults, f"{values.origin} (by the default of {chart.name})")
        return [(provider, chart, Values.merged(values, [defaults, *values.layers]))]
    for provider, chart in CHARTS.values():
        is_alias = chart.alias is not None and chart.alias == document.chart
        if is_alias and (provider.name in document.hints or _has_keys(values, chart, is_trusted=True)):
            return [(provider, chart, values)]
    # A meta-plugin has no chart of its own makers, so any chart may install it.
    names = f"{document.chart} {values.owner.rpartition(' ')[2]}"
    for provider, chart in CHARTS.values():
        if provider.attaches_networks and chart.name in names:
            return [(provider, chart, values)]
    return []


def _bare(document: Document) -> list[Release]:
    if document.get("kind") or conflist.is_network(document) or source(document).endswith(".toml"):
        return []
    root, place = Part.of(document), "/".join(source(document).lower().split("/")[-2:])
    return list(_by_keys(Values.merged(root, [root]), lambda chart: is_named(document) or chart.name in place))


def _by_keys(values: Values, is_trusted: Callable[[Chart], bool]) -> Iterator[Release]:
    """An umbrella chart, or a role of Ansible's, keeps the values under a key that starts with the chart's name."""
    for provider, chart in CHARTS.values():
        if not chart.own_keys:
            continue
        if _has_keys(values, chart, is_trusted(chart)):
            yield provider, chart, values
        for inner in (values.under(key) for key in values.value if str(key).partition("_")[0] == chart.name):
            if _has_keys(inner, chart, is_trusted=True) and inner.peek("enabled").value is not False:
                yield provider, chart, inner


def _has_keys(values: Part, chart: Chart, is_trusted: bool) -> bool:
    common = sum(_has(values, key) for key in chart.common_keys)
    return common >= (1 if is_trusted else 2) or any(_has(values, key) for key in chart.own_keys)


def _has(values: Part, path: str) -> bool:
    value = values.value
    for key in path.split("."):
        if not (isinstance(value, dict) and key in value):
            return False
        value = value[key]
    return True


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


def read_daemon_set(document: Document, name: str) -> Iterator[NetworkRequirement]:
    """Its hostPath volumes show where the provider installs."""
    provider, reason = PROVIDERS[name], f"{source(document)} has the DaemonSet {name_of(document)}"
    bin_dir, conf_dir = _host_path(document, provider.bin_volume), _host_path(document, provider.conf_volume)
    entries = (entry for container in _in_pod(document, *_CONTAINERS) for entry in container["env"].only_mappings())
    variables = {entry["name"].only(str): entry["value"].value for entry in entries}
    updates = variables.get(provider.update_variable) if provider.update_variable else None
    yield Placement(name, reason, bin_dir, conf_dir, keeps_existing=switch(updates) is False)
    if provider.secondary or not provider.configmaps:
        yield Choice(name, reason, is_tentative=True)


def daemon_set_choices(documents: list[Document]) -> Iterator[NetworkRequirement]:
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
