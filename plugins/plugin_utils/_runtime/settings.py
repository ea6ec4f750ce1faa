"""A runtime's TOML files, merged key by key."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from typing import Any, TypeVar

from .._core.convert import describe
from .._core.parsing import ParseError, parse_toml
from .node_files import NodeFiles

T = TypeVar("T")
Key = tuple[str, ...]


class Refused(Exception):
    """The runtime would not start with this file, or would not serve the kubelet."""

    def __init__(self, file: str, cause: str, fix: str | None = None, line: int | None = None) -> None:
        self.file = file
        self.error = ParseError(cause, line, fix)


class Settings:
    """Each value with the file that it comes from. An empty table is a value too."""

    def __init__(self, values: Mapping[Key, tuple[Any, str]] | None = None) -> None:
        self._values = dict(values or {})

    @classmethod
    def read(cls, files: NodeFiles, path: str, takes_mark: bool) -> Settings:
        """`takes_mark` tells whether this runtime's parser passes over a byte order mark."""
        try:
            content = files.read(path)
            if content.startswith(codecs.BOM_UTF8) and not takes_mark:
                raise ParseError(
                    "it has a byte order mark, which the runtime cannot read", 1, "Save it as plain UTF-8."
                )
            if b"\0" in content:
                raise ParseError("it is not UTF-8, which the runtime needs", 1, "Save it as plain UTF-8.")
            return cls.of(parse_toml(content.decode("utf-8-sig", errors="replace")), path)
        except ParseError as error:
            raise Refused(path, error.cause, error.fix, error.line) from None

    @classmethod
    def of(cls, table: Mapping[str, Any], file: str) -> Settings:
        values: dict[Key, tuple[Any, str]] = {}
        for key, value in table.items():
            is_table = isinstance(value, dict) and value
            values |= cls.of(value, file).moved_to(key)._values if is_table else {(key,): (value, file)}
        return cls(values)

    def __or__(self, later: Settings) -> Settings:
        return Settings(self._values | later._values)

    def in_any_case(self) -> Settings:
        """As Go's newer decoders match a struct's fields. A handler's name is no field, and keeps its case."""

        def lowered(key: Key) -> Key:
            return tuple(
                name if at and key[at - 1].lower() == "runtimes" else name.lower() for at, name in enumerate(key)
            )

        return Settings({lowered(key): value for key, value in self._values.items()})

    def moved_to(self, *path: str) -> Settings:
        return Settings({(*path, *key): value for key, value in self._values.items()})

    def under(self, *path: str) -> Settings:
        return Settings({key[len(path) :]: value for key, value in self._values.items() if key[: len(path)] == path})

    def without(self, *names: str) -> Settings:
        return Settings({key: value for key, value in self._values.items() if not (key and key[0] in names)})

    def names(self) -> list[str]:
        return list(dict.fromkeys(key[0] for key in self._values if key))

    def file_of(self, *path: str) -> str | None:
        return next((file for _value, file in self.under(*path)._values.values()), None)

    def get(self, kind: type[T], *path: str) -> T | None:
        value, file = self._values.get(path) or ({} if self.file_of(*path) else None, self.file_of(*path) or "")
        is_mixed = isinstance(value, list) and not all(isinstance(item, str) for item in value)
        if value is not None and (type(value) is not kind or is_mixed):
            wanted = "a list of text" if kind is list else "a whole number" if kind is int else describe(kind())
            raise Refused(file, f"{'.'.join(path)} must be {wanted}")
        found: T | None = value
        return found
