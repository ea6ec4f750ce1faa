"""helmfile's releases."""

from __future__ import annotations

import glob
from collections.abc import Iterator

from ..documents import Document
from ..part import Part
from ..templates import why_unresolved
from ..values import ChartValues, Unknown
from . import charts, layers
from .layers import listed, word
from .repository import Repository


def unwrap(document: Document, repository: Repository) -> Iterator[Document]:
    root = Part.of(document)
    for release in listed(root, "releases"):
        parts = [*_inherited(release, root, repository), release]
        # One that is switched off is read too, so that its files do not pass for values that stand alone.
        found = list(_release(parts, repository)) if word(release, "name") else []
        if _last(parts, "installed").value is not False and not _is_off(parts, root):
            yield from found


def _inherited(release: Part, root: Part, repository: Repository) -> Iterator[Part]:
    bases = (repository.read(repository.path_beside(root.origin, str(each.value))) for each in listed(root, "bases"))
    files = [root, *(part for base in bases for part in base)]
    names = [word(root, "defaultInherit"), *(word(each, "template") for each in listed(release, "inherit"))]
    for name in filter(None, names):
        yield from filter(None, (file.peek(f"templates.{name}") for file in files))


def _last(parts: list[Part], key: str) -> Part:
    return next((part.peek(key) for part in reversed(parts) if part.peek(key).value is not None), parts[-1].peek(key))


def _is_off(parts: list[Part], root: Part) -> bool:
    """A condition names a value of the environment. The release counts unless each value in sight is false."""
    condition, environments = _last(parts, "condition").value, root.peek("environments")
    names = environments.value if isinstance(environments.value, dict) else ()
    given = [*listed(root, "values"), *(each for name in names for each in listed(environments, f"{name}.values"))]
    states = [each.peek(str(condition)).value if isinstance(each.value, dict) else True for each in given]
    return bool(condition) and False in states and all(state in (False, None) for state in states)


def _release(parts: list[Part], repository: Repository) -> Iterator[ChartValues]:
    release, chart = parts[-1], _last(parts, "chart")
    name, place = word(release, "name"), release.peek("values")
    if not isinstance(chart.value, str):
        return
    entries = _entries(parts, "valuesTemplate", "values", "secrets")
    values = [layer for each in entries for layer in _values(each, repository)]
    values += (_setting(each, is_typed=True) for each in _entries(parts, "setTemplate", "set"))
    values += (_setting(each, is_typed=False) for each in _entries(parts, "setString"))
    directory = repository.path_beside(release.origin, chart.value)
    if cause := why_unresolved(chart.value.rpartition("/")[2]) or why_unresolved(_last(parts, "installed").value):
        yield charts.guessed(name, release, f"has a chart or a condition that {cause}", place, values)
    elif charts.is_chart(directory):
        yield from charts.in_directory(directory, place, values, repository)
    else:
        yield charts.by_name(chart.value, place, values)


def _entries(parts: list[Part], *keys: str) -> list[Part]:
    return [entry for key in keys for part in parts for entry in listed(part, key)]


def _values(entry: Part, repository: Repository) -> list[Part]:
    if not isinstance(entry.value, str):
        return [layers.inline(entry)]
    path = repository.path_beside(entry.origin, entry.value)
    return [repository.file(entry, each) for each in sorted(glob.glob(path)) or [path]]


def _setting(entry: Part, is_typed: bool) -> Part:
    file = word(entry, "file")
    value = Unknown(f"comes from the file {file}") if file else entry.peek("values").value or entry.peek("value").value
    return layers.setting(entry, word(entry, "name"), value, is_typed)
