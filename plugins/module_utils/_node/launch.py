"""One way in which a kubelet is, or would be, started."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .root import Root

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Word(NamedTuple):
    """An argument, and the file that it comes from."""

    text: str
    origin: str


class Flag(NamedTuple):
    """A flag with one dash keeps it in its name. An argument that is no flag has an empty name."""

    name: str
    value: str
    origin: str
    has_equals: bool = True


@dataclass
class UnitFacts:
    """What a unit does besides giving flags."""

    second_command: str | None = None
    """The file with an ExecStart that no empty one precedes, for which systemd refuses the unit."""
    missing_file: Word | None = None
    """An EnvironmentFile that must exist, and does not."""
    refused_file: str | None = None
    """An EnvironmentFile that must exist, and that systemd cannot read as text."""
    wrapper: str | None = None
    """The file whose command is not the kubelet itself."""
    prepares: list[str] = field(default_factory=list)
    """Which of swapoff and sysctl the unit runs first."""


class KubeletCommand(NamedTuple):
    installer: str | None
    program: str | None
    flags: Sequence[Flag]
    search_path: str = SYSTEM_PATH
    directory: str = "/"
    copies: Sequence[tuple[str, str]] = ()
    """Paths that the installer overwrites before each start, each with its source."""
    unit: str | None = None
    """The service that starts the kubelet, where it has none of its own."""
    unit_facts: UnitFacts | None = None

    def value(self, name: str) -> str | None:
        return next((flag.value for flag in reversed(self.flags) if flag.name == name), None)

    def path(self, name: str) -> str | None:
        value = self.value(name)
        return os.path.join(self.directory, value) if value else None


def parse_flags(words: Sequence[Word]) -> Iterator[Flag]:
    """--name=value and --name value. A flag that stands alone takes no word that is itself a flag."""
    pending = list(reversed(words))
    while pending:
        text, origin = pending.pop()
        if text == "--":
            yield from (Flag("", *word) for word in reversed(pending))
            return
        if not _is_flag(text):
            yield Flag("", text, origin)
            continue
        name, equals, value = ("--v" if text == "-v" else re.sub(r"^-v=?(?=[0-9])", "--v=", text)).partition("=")
        if not equals and pending and not (_is_flag(pending[-1].text) or pending[-1].text == "--"):
            value = pending.pop().text
        yield Flag(name.removeprefix("--").replace("_", "-"), value, origin, bool(equals))


def _is_flag(text: str) -> bool:
    return bool(re.match(r"--?[^-0-9]", text))


def find_program(root: Root, name: str, search_path: str) -> str | None:
    paths = (os.path.join("/", directory, name) for directory in search_path.split(":"))
    return next((path for path in paths if os.path.isfile(root.real(path))), None)


def is_the_nodes_own(root: Root, directory: str) -> bool:
    """A /proc or /run that is mounted into an image shows the machine that builds it."""
    return root.is_live or not os.path.ismount(root.real(directory))
