"""One way in which a kubelet is, or would be, started."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .root import Root

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Word(NamedTuple):
    """An argument, and the file that it comes from."""

    text: str
    origin: str


class Flag(NamedTuple):
    name: str
    value: str
    origin: str


class Launch(NamedTuple):
    installer: str | None
    program: str | None
    flags: Sequence[Flag]
    search_path: str = SYSTEM_PATH
    directory: str = "/"

    def value(self, name: str) -> str | None:
        return next((flag.value for flag in reversed(self.flags) if flag.name == name), None)

    def path(self, name: str) -> str | None:
        value = self.value(name)
        return os.path.join(self.directory, value) if value else None


def parse_flags(words: Sequence[Word]) -> Iterator[Flag]:
    """--name=value and --name value. A boolean flag that stands alone takes no word that starts with a dash."""
    for word, following in zip(words, [*words[1:], Word("", "")]):
        if word.text.startswith("--"):
            name, equals, value = word.text[2:].partition("=")
            if not equals and not following.text.startswith("-"):
                value = following.text
            yield Flag(name.replace("_", "-"), value, word.origin)


def find_program(root: Root, name: str, search_path: str) -> str | None:
    paths = (os.path.join("/", directory, name) for directory in search_path.split(":"))
    return next((path for path in paths if os.path.isfile(root.real(path))), None)


def is_the_nodes_own(root: Root, directory: str) -> bool:
    """A /proc or /run that is mounted into an image shows the machine that builds it."""
    return root.is_live or not os.path.ismount(root.real(directory))
