"""Parsers for files as people save them. Errors give a line and a cause, and never quote a value."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

# What installers fill in later: __CNI_MTU__, ${MTU} and {{ .MTU }} for a value, @optional for more items.
_STRING_OR_PLACEHOLDER = re.compile(
    r'(?P<string>"(?:[^"\\\n]|\\.)*"?)|(?P<value>__[A-Z0-9_]+__|\$\{\w+\}|\{\{[^{}\n]*\}\})|@\w+'
)
SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class ParseError(Exception):
    def __init__(self, cause: str, line: int | None = None, fix: str | None = None, is_malformed: bool = False) -> None:
        super().__init__(cause, line, fix, is_malformed)
        self.cause = cause
        self.line = line
        self.fix = fix
        self.is_malformed = is_malformed
        """No YAML parser would take the text. It is false for a repeated key, an undefined alias and our limits."""

    def at(self, file: str) -> str:
        return f"{file}, line {self.line}: {self.cause}" if self.line else f"{file}: {self.cause}"


def decode(content: bytes) -> str:
    """Text with plain line ends, from UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        name = encoding.upper().removesuffix("-SIG")
        raise ParseError(f"it is not valid {name}", line, "Save the file as UTF-8.") from None
    if "\r" in text:
        text = re.sub(r"\r\r?\n|\r", "\n", text)
    # Files joined by cat keep each one's mark, and DOS tools end a file with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def check_depth(value: object) -> None:
    level: list[Any] = [value]
    for _depth in range(MAX_DEPTH + 1):
        inner: Iterable[Any] = (item.values() if isinstance(item, dict) else item for item in level)
        level = [
            item for items in inner if isinstance(items, Iterable) for item in items if isinstance(item, dict | list)
        ]
        if not level:
            return
    raise ParseError(TOO_DEEP)


def parse_json(text: str) -> list[Any]:
    """Every value in the text: kubectl and jq print several in a row."""
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while start := re.compile(r"\S").search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise ParseError(f"it is not valid JSON ({error.msg}, column {error.colno})", error.lineno) from None
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    except ValueError:
        raise ParseError("it holds a number that is too long") from None
    check_depth(values)
    return values


def parse_json_template(text: str) -> list[Any]:
    """JSON that may still hold an installer's placeholders, as providers publish their conflists."""
    return parse_json(_STRING_OR_PLACEHOLDER.sub(lambda m: m["string"] or ("null" if m["value"] else ""), text))


def parse_toml(text: str) -> dict[str, Any]:
    # tomllib's time and memory grow with the square of a dotted key's length.
    if deep := re.search(rf"^[ \t\[]*(?:(?:[\w-]+|\"[^\"\n]*\"|'[^'\n]*')[ \t]*\.[ \t]*){{{MAX_DEPTH}}}", text, re.M):
        raise ParseError(TOO_DEEP, text.count("\n", 0, deep.start()) + 1)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _toml_error(str(error), text) from None
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    except ValueError:
        raise ParseError("it holds a number that is too long") from None
    check_depth(table)
    return table


def _toml_error(message: str, text: str) -> ParseError:
    lines = text.split("\n")
    where = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", message)
    number = int(where[1]) if where and where[1] else len(text.rstrip("\n").split("\n"))
    cause = message[: where.start()] if where else message
    fix = None
    if "twice" in cause or "overwrite" in cause:
        fix = "A table or key may appear only once in a file: join the two, or give the fragments as separate layers."
    elif lines[number - 1].startswith("```"):
        fix = "Remove the Markdown fence around the document."
    elif "\xa0" in lines[number - 1]:
        fix = "Replace the no-break space on that line with a plain space."
    elif re.match(r"[^=\"'#]*[/:@]", lines[number - 1]):
        fix = 'Put the key in quotes, as in "example.com/tier" = "web".'
    elif "Invalid value" in cause or "Expected newline" in cause:
        fix = 'Put text in straight quotes, as in period = "15s".'
    return ParseError(f"it is not valid TOML ({cause})", number, fix)


@cache
def load(beside: str, name: str) -> Any:
    """From the nearest data folder at or above the file `beside`. Callers share the result, and must not change it."""
    return _read(_folder(beside) / name)


def load_all(beside: str) -> None:
    """Called on import, it spares every fork the parsing."""
    for path in _folder(beside).iterdir():
        if path.suffix in (".yml", ".json") and not path.name.startswith("."):
            _read(path)


def _folder(beside: str) -> Path:
    return next(filter(Path.is_dir, (parent / "data" for parent in Path(beside).parents)))


@cache
def _read(path: Path) -> Any:
    content = path.read_bytes()
    # YAML would read JSON too, but many times slower.
    return json.loads(content) if path.suffix == ".json" else yaml.load(content, SafeLoader)
