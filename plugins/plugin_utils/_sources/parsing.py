"""One file's content as documents, or what it seems to be where it cannot be parsed."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from .._core import files
from .._core.codes import MANIFEST_UNREADABLE
from .._core.findings import CheckError, Finding
from .._core.parsing import ParseError, decode, load, parse_json_template, parse_toml
from .._core.places import NOWHERE, NthDocument, Place
from .._core.yaml_reader import Starts, parse_yaml
from . import user_data
from .documents import INLINE, Document, flatten
from .templates import without_actions
from .user_data import foreign_format

MAX_FILE_BYTES = 64 << 20
_VAULT_HEADER = files.HEADER.decode()
_SIGNS = load(__file__, "signs.yml")
_ACTION_OF_A_CHART = re.compile(r"\{\{[^{}]*(\.(Values|Release|Chart|Capabilities|Files)\b|\b(include|template) \")")


@dataclass(frozen=True)
class Signs:
    is_ours: bool = False
    """Whether it names a kind, a chart or a key that we read."""
    is_workload: bool = False
    is_cluster: bool = False
    """Whether it is an installer's description of a cluster."""
    is_template: bool = False
    is_chart_template: bool = False
    is_closed: bool = False
    """Whether we could not read it, as when it is encrypted."""


def _kind(names: str) -> str:
    """A pattern for these kinds at the top of a document, or of an item of a List."""
    return rf"""(?:^(?:- |  )?|[{{,]\s*)["']?kind["']?\s*:\s*["']?(?:{names})(?:List)?\b"""


def _shows(sign: dict[str, str], text: str, path: str) -> bool:
    patterns = (_kind(sign["kind"]) if "kind" in sign else "", sign.get("text", ""))
    is_such_a_file = re.search(sign.get("file", ""), path, re.IGNORECASE)
    return bool(is_such_a_file) and all(re.search(pattern, text, re.MULTILINE) for pattern in patterns)


def signs_of(text: str, path: str) -> Signs:
    is_foreign_user_data = path.lower().endswith(".toml") and foreign_format(text) is not None
    is_template = re.search(r"\{\{(?!\s*\")|\{%", text) is not None or path.endswith(".tftpl")
    return Signs(
        is_ours=is_foreign_user_data or any(_shows(sign, text, path) for sign in _SIGNS["ours"]),
        is_workload=_shows(_SIGNS["workload"], text, path),
        is_cluster=any(_shows(sign, text, path) for sign in _SIGNS["cluster"]),
        is_template=is_template,
        is_chart_template=is_template and _ACTION_OF_A_CHART.search(text) is not None,
        is_closed=text.startswith(_VAULT_HEADER),
    )


@dataclass(frozen=True)
class Parsed:
    documents: list[Document] = field(default_factory=list)
    fault: Finding | None = None
    signs: Signs = field(default_factory=Signs)
    """What a file with a fault seems to be."""
    in_template: list[Document] = field(default_factory=list)
    """What can be read of a file whose fault is that it is a Go template."""
    repeated_keys: list[ParseError] = field(default_factory=list)


def parse_file(path: str, origin: str, decrypt: files.Decrypt | None) -> Parsed:
    try:
        # Opened the usual way, a pipe that nobody writes to would hang the run.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        fault = MANIFEST_UNREADABLE(origin, f"{origin}: {error.strerror}").at(Place(origin))
        return Parsed(fault=fault, signs=Signs(is_closed=True))
    is_cut = len(content) > MAX_FILE_BYTES
    try:
        if is_cut:
            raise ParseError(f"it is over {MAX_FILE_BYTES >> 20} MiB", fix="Split the file.")
        if not (content or os.path.isfile(path)):
            raise ParseError("it is no regular file, and gave nothing")
        content = files.opened(content, path, decrypt)
        text = decode(content)
    except ParseError as error:
        # We cannot tell what a file that is cut short holds, so its start is enough.
        text = content[: 1 << 20 if is_cut else None].replace(b"\0", b"").decode("utf-8-sig", errors="replace")
        signs = signs_of(text, path)
        return Parsed(fault=_fault(error, origin), signs=replace(signs, is_closed=signs.is_closed or is_cut))
    # An export's bytes would otherwise stay beside its text and its documents.
    del content
    return parse_text(text, origin)


def parse_text(text: str, origin: str) -> Parsed:
    repeated: list[ParseError] = []
    starts: Starts = {}
    try:
        documents = _flattened(_parse(text, origin.lower(), repeated, starts), origin, starts)
        return Parsed(documents, signs=signs_of(text, origin) if repeated else Signs(), repeated_keys=repeated)
    except ParseError as error:
        fault = _fault(error, origin)
    except CheckError as error:
        fault = error.findings[0]
    signs, in_template = signs_of(text, origin), []
    if signs.is_template:
        with suppress(ParseError, CheckError):
            in_template = _flattened(parse_yaml(without_actions(text), []), origin, {})
    return Parsed([], fault, signs, in_template)


def whole_file(origin: str) -> Place:
    return NOWHERE if origin == INLINE else Place(origin)


def _flattened(values: list[Any], origin: str, starts: Starts) -> list[Document]:
    places = (whole_file(origin).below(NthDocument(position)) for position in range(len(values)))
    return [each for value, place in zip(values, places, strict=True) for each in flatten(value, origin, place, starts)]


def _fault(error: ParseError, origin: str) -> Finding:
    return MANIFEST_UNREADABLE(origin, error.at(origin), error.fix).at(whole_file(origin).at_line(error.line))


def _parse(text: str, name: str, repeated: list[ParseError], starts: Starts) -> list[Any]:
    if text.startswith(_VAULT_HEADER):
        fix = "Give the path of the encrypted file, and encrypt it only once."
        raise ParseError("it is encrypted with Ansible Vault", 1, fix)
    if name.endswith(".tf"):
        return user_data.terraform_source(text)
    if name.endswith(".toml"):
        return [_toml(text)]
    if name.endswith((".json", ".conflist")):
        return parse_json_template(text)
    if name.endswith(".gotmpl") or ("{{" in text and re.search("(?m)^releases:", text)):
        # helmfile renders these itself, so nobody could give us the result as a file.
        return parse_yaml(without_actions(text), [])
    if re.match(r"\s*\{", text):
        try:
            return parse_json_template(text)
        except ParseError:
            if not name.endswith((".yaml", ".yml")):
                raise
    return parse_yaml(text, repeated, starts)


def _toml(text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except ParseError:
        if other := user_data.foreign_format(text):
            raise ParseError(f"it is {other}, but Bottlerocket reads only TOML", fix=user_data.FOREIGN_FIX) from None
        raise
