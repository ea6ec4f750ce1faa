"""Work out the command line that systemd would give a service."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .excerpts import read_text
from .launch import Word, is_the_nodes_own
from .root import Root

_UNIT_DIRS = tuple(f"{base}/systemd/system" for base in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))
# The grammar of an EnvironmentFile. Quotes count only until the first character that is outside them.
_QUOTED_PART = r"""[ \t]*(?:'([^']*)(?:'|\Z)|"((?:[^"\\]|\\.)*)(?:"|\\?\Z))"""
_ASSIGNMENT = rf"(?P<name>[^ \t\r\n][^=\r\n]*)=(?P<quoted>(?:{_QUOTED_PART})*)[ \t]*(?P<bare>(?:[^\\\r\n]|\\.?)*)"
_COMMENTS_END_AT_ANY_LINE_SINCE = 254
_WORD = re.compile(r"""(?:[^ \t\r\n\\'"]|\\.?|'(?:[^'\\]|\\.?)*'?|"(?:[^"\\]|\\.?)*"?)+""", re.S)
_WORD_PART = re.compile(r"""'((?:[^'\\]|\\.?)*)'?|"((?:[^"\\]|\\.?)*)"?|((?:[^'"\\]|\\.?)+)""", re.S)
_UNIT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "s": " "}


class Assignment(NamedTuple):
    name: str
    value: str
    start: int
    end: int
    """Where the value is written, with its quotes."""


class Service(NamedTuple):
    command: list[Word]
    environment: dict[str, Word]
    directory: str
    settings: dict[str, list[Word]]


def split(word: Word, is_in_unit: bool = False) -> list[Word]:
    """Split words as systemd does: a backslash escapes inside any quotes, and in a unit it also spells white space."""
    escapes = _UNIT_ESCAPES if is_in_unit else {}

    def unescaped(part: re.Match[str]) -> str:
        return re.sub(r"(?s)\\(.?)", lambda escape: escapes.get(escape[1], escape[1]), "".join(part.groups("")))

    return [Word(_WORD_PART.sub(unescaped, text), word.origin) for text in _WORD.findall(word.text)]


def assignments(root: Root, text: str) -> list[Assignment]:
    """The assignments of an EnvironmentFile, in order. Raises ValueError for one that systemd refuses whole."""
    if "\0" in text:
        raise ValueError("it has a NUL byte")
    is_continued = re.search(r"(?m)^[ \t]*[#;].*\\$", text) and _release(root) < _COMMENTS_END_AT_ANY_LINE_SINCE
    comment = r"[#;](?:[^\\\r\n]|\\.?)*" if is_continued else r"[#;][^\r\n]*"
    found = []
    for match in re.finditer(rf"{comment}|{_ASSIGNMENT}|[^ \t\r\n][^\r\n]*", text, re.S):
        if match["name"]:
            found.append(Assignment(match["name"].rstrip(" \t"), _value(match), match.start("quoted"), match.end()))
    if any(re.search("[\ud800-\udfff]", each.name + each.value) for each in found):
        raise ValueError("it is not UTF-8")
    return found


def _value(assignment: re.Match[str]) -> str:
    parts = [
        single or re.sub(r'\\(["\\`$])|\\\n', r"\1", double)
        for single, double in re.findall(_QUOTED_PART, assignment["quoted"], re.S)
    ]
    # White space at the end is dropped, unless a backslash follows it or escapes it.
    *pieces, last = re.split(r"(?s)\\(?:[\r\n]|\Z|(.))", assignment["bare"])
    return "".join([*parts, *filter(None, pieces), last.rstrip(" \t")])


def _release(root: Root) -> int:
    """The release of the node's systemd, which is in the name of its library."""
    patterns = (f"{base}/systemd/libsystemd-shared-*" for base in ("/usr/lib*", "/usr/lib/*-linux-*", "/lib"))
    found = re.search(r"shared-(\d+)", " ".join(path for pattern in patterns for path in root.glob(pattern)))
    return int(found[1]) if found else _COMMENTS_END_AT_ANY_LINE_SINCE


def environment_file(root: Root, path: str) -> dict[str, Word]:
    """The variables in a file; none if there is no such file, or if systemd refuses it."""
    try:
        found = assignments(root, root.read(path).decode(errors="surrogateescape"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return {each.name: Word(each.value, path) for each in found if re.fullmatch(r"\w+", each.name, re.A)}


def is_refused(root: Root, path: str) -> bool:
    try:
        assignments(root, root.read(path).decode(errors="surrogateescape"))
    except (FileNotFoundError, ValueError):
        return True
    return False


def by_name(root: Root, patterns: Iterable[str]) -> list[str]:
    """Drop-ins in the order of their names. A later pattern's file hides an earlier one's of the same name."""
    files = {path.rpartition("/")[2]: path for pattern in patterns for path in root.glob(pattern)}
    return [files[name] for name in sorted(files)]


def _unit_files(root: Root, unit: str) -> list[str]:
    """The unit and then its drop-ins by name. Of files with one name, the first directory's hides the others."""
    main = [path for directory in _UNIT_DIRS for path in root.glob(f"{directory}/{unit}")]
    return [*main[:1], *by_name(root, (f"{directory}/{unit}.d/*.conf" for directory in reversed(_UNIT_DIRS)))]


def is_enabled(root: Root, unit: str) -> bool:
    is_masked = root.resolve(f"/etc/systemd/system/{unit}") == "/dev/null"
    return bool(root.glob(f"/etc/systemd/system/*.wants/{unit}")) and not is_masked


def unit_in_use(root: Root, names: Sequence[str]) -> str | None:
    """The one of these services that runs, or else that is enabled, or else that is installed."""
    running = ["/run/systemd/units/invocation:{}"] if is_the_nodes_own(root, "/run") else []
    for patterns in (running, ["/etc/systemd/system/*.wants/{}"], [f"{directory}/{{}}" for directory in _UNIT_DIRS]):
        found = [name for name in names if any(root.glob(each.format(f"{name}.service")) for each in patterns)]
        if len(found) == 1:
            return found[0]
    return None


def settings_in(root: Root, paths: Iterable[str]) -> Iterator[tuple[str, str, Word]]:
    """The section, key and value of each setting in files of systemd's syntax. An absent or masked file has none."""
    for path in paths:
        if root.resolve(path) != "/dev/null":
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                # For systemd a NUL ends a line too.
                section, text = "", read_text(root, path).replace("\0", "\n")
                text = re.sub(r"(?m)^[ \t]*[#;].*\n?", "", text).replace("\\\n", " ")
                for header, key, value in re.findall(r"(?m)^[ \t]*(?:\[(.+)\]|([\w+-]+)[ \t]*=(.*))", text):
                    section = header or section
                    if key:
                        yield section, key, Word(value.strip(), path)


def _merged_settings(root: Root, unit: str) -> dict[str, list[Word]]:
    settings: dict[str, list[Word]] = {}
    for __, key, value in settings_in(root, _unit_files(root, unit)):
        # An empty value clears those before it.
        settings[key] = [*settings.get(key, []), value] if value.text else []
    return settings


def _environment(root: Root, settings: dict[str, list[Word]]) -> dict[str, Word]:
    environment = {}
    for assignment in (word for line in settings.get("Environment", []) for word in split(line, is_in_unit=True)):
        name, __, text = assignment.text.partition("=")
        environment[name] = Word(text, assignment.origin)
    for pattern in settings.get("EnvironmentFile", []):
        for path in root.glob(pattern.text.lstrip("-")):
            environment.update(environment_file(root, path))
    return environment


def environment_of(root: Root, unit: str) -> dict[str, Word]:
    """The unit's variables, even if it has only drop-ins so far, or runs a wrapper."""
    return _environment(root, _merged_settings(root, unit))


def service(root: Root, unit: str) -> Service | None:
    """Raises OSError for a file that exists and cannot be read."""
    settings = _merged_settings(root, unit)
    if not settings.get("ExecStart"):
        return None
    environment = _environment(root, settings)
    start = settings["ExecStart"][-1]
    command = [
        part
        for word in split(Word(start.text.lstrip("-+!"), start.origin), is_in_unit=True)
        for part in _expand(word, environment)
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
