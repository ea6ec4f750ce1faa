"""Work out the command line that systemd would give a service."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from .excerpts import read_text
from .launch import Word
from .root import Root

_UNIT_DIRS = tuple(f"{base}/systemd/system" for base in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))
ASSIGNMENT = re.compile(
    r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|((?:[^\\\n]|\\.)*))""", re.M | re.S
)


class Service(NamedTuple):
    command: list[Word]
    environment: dict[str, Word]
    directory: str
    settings: dict[str, list[Word]]


def split(word: Word) -> list[Word]:
    try:
        return [Word(text, word.origin) for text in shlex.split(word.text)]
    except ValueError:
        return [Word(text, word.origin) for text in word.text.split()]


def environment_file(root: Root, path: str) -> dict[str, Word]:
    """The variables in a file; none if there is no such file."""
    try:
        text = read_text(root, path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    variables = {}
    for name, double_quoted, single_quoted, bare in ASSIGNMENT.findall(text):
        escaped = (double_quoted or bare).replace("\\\n", "")
        variables[name] = Word(single_quoted or re.sub(r'\\(["\\$`])', r"\1", escaped), path)
    return variables


def _unit_files(root: Root, unit: str) -> list[str]:
    """The unit and then its drop-ins by name. Of files with one name, the first directory's hides the others."""
    main = [path for directory in _UNIT_DIRS for path in root.glob(f"{directory}/{unit}")]
    drop_ins = {
        path.rpartition("/")[2]: path
        for directory in reversed(_UNIT_DIRS)
        for path in root.glob(f"{directory}/{unit}.d/*.conf")
    }
    return [*main[:1], *(drop_ins[name] for name in sorted(drop_ins))]


def _settings(root: Root, unit: str) -> Iterator[tuple[str, Word]]:
    for path in _unit_files(root, unit):
        if root.resolve(path) != "/dev/null":
            with contextlib.suppress(FileNotFoundError):
                text = re.sub(r"(?m)^[ \t]*[#;].*\n?", "", read_text(root, path)).replace("\\\n", " ")
                for key, value in re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=(.*)", text):
                    yield key, Word(value.strip(), path)


def _merged_settings(root: Root, unit: str) -> dict[str, list[Word]]:
    settings: dict[str, list[Word]] = {}
    for key, value in _settings(root, unit):
        # An empty value clears those before it.
        settings[key] = [*settings.get(key, []), value] if value.text else []
    return settings


def _environment(root: Root, settings: dict[str, list[Word]]) -> dict[str, Word]:
    environment = {}
    for assignment in (word for line in settings.get("Environment", []) for word in split(line)):
        name, _, text = assignment.text.partition("=")
        environment[name] = Word(text, assignment.origin)
    for pattern in settings.get("EnvironmentFile", []):
        for path in root.glob(pattern.text.lstrip("-")):
            environment.update(environment_file(root, path))
    return environment


def environment_of(root: Root, unit: str) -> dict[str, Word]:
    """Also of a unit that has only drop-ins so far, or that runs a wrapper."""
    return _environment(root, _merged_settings(root, unit))


def service(root: Root, unit: str) -> Service | None:
    """Raises OSError for a file that exists and cannot be read."""
    settings = _merged_settings(root, unit)
    if not settings.get("ExecStart"):
        return None
    environment = _environment(root, settings)
    start = settings["ExecStart"][-1]
    command = [
        part for word in split(Word(start.text.lstrip("-+!"), start.origin)) for part in _expand(word, environment)
    ]
    directory = settings["WorkingDirectory"][-1].text.lstrip("-") if settings.get("WorkingDirectory") else "/"
    return Service(command, environment, directory, settings) if command else None


def _expand(word: Word, environment: dict[str, Word]) -> list[Word]:
    """$NAME as a word of its own becomes several; ${NAME} is replaced where it stands."""
    unset = Word("", word.origin)
    if re.fullmatch(r"\$\w+", word.text):
        return split(environment.get(word.text[1:], unset))
    if re.fullmatch(r"\$\{\w+\}", word.text):
        return [environment.get(word.text[2:-1], unset)]
    return [Word(re.sub(r"\$\{(\w+)\}", lambda name: environment.get(name[1], unset).text, word.text), word.origin)]
