"""A chart by its name or in its directory, and the charts that it depends on."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..._core.codes import MANIFEST_UNCHECKED
from ..documents import Found, source
from ..part import Part
from ..values import ChartValues, Values
from .layers import listed, word
from .repository import Repository

_VERSION = re.compile(r"(-v?[0-9]+\.[0-9]+\S*)?\.tgz$|[:@].*")
_VALUES_FILE = re.compile(r"(.*[-.])?values([-._].*)?\.ya?ml")


def by_name(reference: str, place: Part, layers: Sequence[Part], publisher: Part | None = None) -> ChartValues:
    """The reference is a name, repository/name, or a URL."""
    name = _VERSION.sub("", reference.partition("?")[0].rstrip("/").rpartition("/")[2])
    hints = f"{reference} {place.owner} {publisher.value if publisher else ''}"
    return ChartValues(name, Values.merged(place, layers), hints=hints)


def guessed(name: str, chart: Part, cause: str, place: Part, layers: Sequence[Part]) -> ChartValues:
    """For a chart that cannot be told, by the name of its release."""
    doubt = chart.finding(MANIFEST_UNCHECKED, f"{cause}, so only the name {name} tells which chart this is")
    return ChartValues(name, Values.merged(place, layers), doubt)


def is_chart(directory: str | None) -> bool:
    return directory is not None and os.path.isfile(os.path.join(directory, "Chart.yaml"))


def in_directory(
    directory: str, place: Part, layers: Sequence[Part], repository: Repository, above: tuple[str, ...] = ()
) -> Iterator[ChartValues]:
    """Over the chart's own values.yaml. An umbrella chart keeps each dependency's values under its name."""
    file, defaults = (os.path.normpath(os.path.join(directory, name)) for name in ("Chart.yaml", "values.yaml"))
    chart = next(iter(repository.read(file)), None)
    if chart is None:
        return
    repository.refer(file)
    own = [repository.file(place, defaults, defaults)] if os.path.isfile(defaults) else []
    values, dependencies = Values.merged(place, [*own, *layers]), listed(chart, "dependencies")
    if all(word(each, "name") != word(chart, "name") for each in dependencies):
        yield ChartValues(word(chart, "name"), values)
    for dependency in dependencies:
        name, url = word(dependency, "name"), word(dependency, "repository")
        inner = values.under(word(dependency, "alias") or name)
        vendored = repository.path_beside(file, url[7:] if url.startswith("file://") else f"charts/{name}")
        found = [by_name(name, inner, inner.layers, dependency)]
        if is_chart(vendored) and os.path.realpath(vendored) not in above:
            found = list(in_directory(vendored, inner, inner.layers, repository, (*above, os.path.realpath(vendored))))
        yield from found if _is_enabled(dependency, values) else ()


def _is_enabled(dependency: Part, values: Values) -> bool:
    states = (values.peek(path.strip()).value for path in word(dependency, "condition").split(","))
    tags = [values.peek(f"tags.{tag.value}").value for tag in listed(dependency, "tags")]
    return next((state for state in states if isinstance(state, bool)), True in tags or False not in tags)


def installed_by_nobody(repository: Repository) -> Iterator[ChartValues]:
    """The charts that no wrapper names: each as it is, and with each of its other files of values."""
    by_directory: dict[str, list[str]] = defaultdict(list)
    for document in repository.documents:
        directory, name = os.path.split(source(document))
        if name == "Chart.yaml" or (isinstance(document, Found) and _VALUES_FILE.fullmatch(name)):
            by_directory[directory].append(name)
    for directory in filter(is_chart, sorted(by_directory)):
        names = {"Chart.yaml", *by_directory[directory]} - {"values.yaml"}
        files = sorted(os.path.join(directory, name) for name in names)
        is_installed = os.path.join(directory, "Chart.yaml") in repository.referred
        for file in files:
            place, repository.wrapper = Part(None, file), file
            layers = [] if file.endswith("Chart.yaml") else [repository.file(place, file, file)]
            if not is_installed:
                yield from in_directory(directory, place, layers, repository)
