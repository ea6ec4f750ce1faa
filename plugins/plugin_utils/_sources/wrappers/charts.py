"""A chart by its name or in its directory, and the charts that it depends on."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._core.codes import MANIFEST_UNCHECKED
from ..._core.places import Place
from ..documents import Document, Found, source
from ..part import Part
from ..values import ChartValues, Unreadable, Values
from .layers import listed, unknown, word
from .repository import Repository

MAX_SUBCHARTS = 10_000
_VERSION = re.compile(r"(-v?[0-9]+\.[0-9]+\S*)?\.tgz$|[:@].*")
_VALUES_FILE = re.compile(r"(.*[-.])?values([-._].*)?\.ya?ml")


def by_name(reference: str, place: Part, layers: Sequence[Part], publisher: Part | None = None) -> ChartValues:
    """The reference is a name, repository/name, or a URL."""
    last = reference.partition("?")[0].rstrip("/").rpartition("/")[2]
    name = _VERSION.sub("", last)
    hints = f"{reference} {place.owner} {publisher.value if publisher else ''}"
    return ChartValues(name, Values.merged(place, layers), hints=hints).at_version(last[len(name) + 1 :])


def guessed(name: str, chart: Part, cause: str, place: Part, layers: Sequence[Part]) -> ChartValues:
    """A chart that cannot be identified, guessed from the name of its release."""
    finding = chart.finding(MANIFEST_UNCHECKED, f"{cause}, so only the name {name} tells which chart this is")
    return ChartValues(name, Values.merged(place, layers), finding)


def is_chart(directory: str | None) -> bool:
    return directory is not None and os.path.isfile(os.path.join(directory, "Chart.yaml"))


def in_directory(directory: str, place: Part, layers: Sequence[Part], repository: Repository) -> Iterator[Document]:
    """The layers over the chart's own values.yaml. An umbrella chart keeps a dependency's values under its name."""
    seen: set[tuple[str, str, bool]] = set()
    above: dict[str, None] = {}
    waiting = [_Subchart(directory, "", place, layers, 0, True)]
    while waiting:
        current = waiting.pop()
        while len(above) > current.depth:
            above.popitem()
        real = os.path.realpath(current.directory) if is_chart(current.directory) else None
        if real is None or real in above:
            version = current.dependency and word(current.dependency, "version")
            found = [by_name(current.name, current.place, current.layers, current.dependency).at_version(version)]
        elif (key := (real, repr([each.value for each in current.layers]), current.is_enabled)) in seen:
            continue
        elif len(seen) >= MAX_SUBCHARTS:
            rest = unknown(place, f"is for a chart with over {MAX_SUBCHARTS:,} subcharts")
            yield Unreadable(rest.value.finding(rest))
            return
        else:
            seen.add(key)
            above[real] = None
            found, inner = _read(current, repository)
            waiting += reversed(inner)
        # One that is switched off is read too, so that its files do not pass for values that stand alone.
        yield from found if current.is_enabled else ()


class _Subchart(NamedTuple):
    directory: str
    name: str
    place: Part
    layers: Sequence[Part]
    depth: int
    is_enabled: bool
    dependency: Part | None = None


def _read(current: _Subchart, repository: Repository) -> tuple[list[ChartValues], list[_Subchart]]:
    file, defaults = (os.path.normpath(os.path.join(current.directory, name)) for name in ("Chart.yaml", "values.yaml"))
    own = [repository.file(current.place, defaults, defaults)] if os.path.isfile(defaults) else []
    chart = next(iter(repository.read(file)), None)
    if chart is None:
        name = os.path.basename(os.path.dirname(os.path.abspath(file)))
        return [
            guessed(name, Part(None, file, place=Place(file)), "cannot be read", current.place, [*own, *current.layers])
        ], []
    repository.refer(file)
    values, dependencies = Values.merged(current.place, [*own, *current.layers]), listed(chart, "dependencies")
    inner = []
    for dependency in dependencies:
        name = word(dependency, "name")
        below = values.under(word(dependency, "alias") or name)
        is_enabled = current.is_enabled and _is_enabled(dependency, values)
        directory = _vendored(dependency, repository)
        inner.append(_Subchart(directory, name, below, below.layers, current.depth + 1, is_enabled, dependency))
    is_own = all(each.name != word(chart, "name") for each in inner)
    return [ChartValues(word(chart, "name"), values).at_version(word(chart, "version"))] if is_own else [], inner


def _vendored(dependency: Part, repository: Repository) -> str:
    url = word(dependency, "repository")
    path = url.removeprefix("file://") if url.startswith("file://") else f"charts/{word(dependency, 'name')}"
    return repository.path_beside(dependency.origin, path)


def _is_enabled(dependency: Part, values: Values) -> bool:
    states = (values.peek(path.strip()).value for path in word(dependency, "condition").split(","))
    tags = [values.peek(f"tags.{tag.value}").value for tag in listed(dependency, "tags")]
    return next((state for state in states if isinstance(state, bool)), True in tags or False not in tags)


def installed_by_nobody(repository: Repository) -> Iterator[Document]:
    """The charts that no wrapper names: each as it is, and with each of its other files of values."""
    by_directory: dict[str, list[str]] = defaultdict(list)
    for file, is_found in dict.fromkeys((source(each), isinstance(each, Found)) for each in repository.documents):
        directory, name = os.path.split(file)
        if name == "Chart.yaml" or (is_found and _VALUES_FILE.fullmatch(name)):
            by_directory[directory].append(name)
    files = (os.path.join(directory, "Chart.yaml") for directory in by_directory)
    charts = [chart for file in files for chart in repository.read(file)]
    subcharts = {_vendored(each, repository) for chart in charts for each in listed(chart, "dependencies")}
    # A subchart is read with the chart that depends on it, so that one comes first.
    for directory in filter(is_chart, sorted(by_directory, key=lambda each: (each in subcharts, each))):
        names = {"Chart.yaml", *by_directory[directory]} - {"values.yaml"}
        is_installed = os.path.join(directory, "Chart.yaml") in repository.referred
        for file in sorted(os.path.join(directory, name) for name in names):
            place, repository.wrapper = Part(None, file, place=Place(file)), file
            layers = [] if file.endswith("Chart.yaml") else [repository.file(place, file, file)]
            if not is_installed:
                yield from in_directory(directory, place, layers, repository)
