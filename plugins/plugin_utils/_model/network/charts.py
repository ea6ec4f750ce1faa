"""Which documents are the values of a provider's chart: by the chart's name, or else by keys that only it has."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._sources.documents import Document, is_named, source
from ..._sources.part import Part
from ..._sources.values import ChartValues, Values
from ..providers import CHARTS
from ..providers.base import Chart, Provider
from ..providers.requirements import Choice, Statement, UnresolvedValue
from . import conflist

Release = tuple[Provider, Chart, Values]


def read(document: Document) -> Iterator[Statement]:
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
