"""Settings from one place, and which of several layers a key comes from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core import convert
from .._core.codes import VARIABLE_INVALID
from .._core.findings import Finding
from .._core.parsing import ParseError, check_depth, decode, parse_toml
from .._sources.documents import SOURCE_KEY, Origin, place_in
from .._sources.user_data import FOREIGN_FIX, foreign_format
from . import codes
from .settings.model import KeyPath, Table, closest, rule_at, value_at
from .settings.values import decoded, unwrapped
from .toml_writer import key_text

SYNTAX_SUBJECT = "(syntax)"
_UNDER_KUBERNETES = "Put the header [settings.kubernetes] before the kubelet's keys."


@dataclass
class Layer:
    origin: str
    """The file or variable, as findings name it. An `Origin` also has the place of these settings."""
    settings: Table = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    verbatim: bool = False
    """Whether another tool hands these values to the OS unconverted."""
    objections: list[Finding] = field(default_factory=list)
    """Findings about what the user's tool does with their object. They do not concern our file."""
    is_sent: bool = True
    """False for settings that our file has, and the user's tool leaves out."""
    sent_size: int | None = None
    """The bytes of a text that its tool passes on whole, comments and all."""
    inherited: dict[KeyPath, str] = field(default_factory=dict)
    """The origin of each entry of a keyed list that comes from an earlier layer."""


def from_document(document: Mapping[Any, Any], origin: str, verbatim: bool = False) -> Layer:
    """Parsed user data, which must have the `settings` level."""
    settings, place = document.get("settings"), place_in(origin)
    outside = [str(key) for key in document if key not in ("settings", SOURCE_KEY)]
    if not isinstance(settings, dict):
        header = _UNDER_KUBERNETES if rule_at("kubernetes").fields.keys() & outside else None
        missing = codes.NO_SETTINGS("settings", f"{origin} has no settings table", header)
        if is_containerd_configuration(document):
            message = f"{origin} is containerd's own configuration, but Bottlerocket reads only its settings table"
            fix = "Use the keys of settings.container-runtime and settings.container-registry instead."
            missing = codes.NO_SETTINGS("settings", message, fix)
        is_blank = not outside and settings is None and not verbatim
        return Layer(origin, {}, [] if is_blank else [missing.at(place)])
    findings = []
    for key in outside:
        name = key_text(key)
        fix = 'Did you mean "settings"?' if closest(key, ["settings"]) else f"Write settings.{name}, or remove it."
        fix = _UNDER_KUBERNETES if key in rule_at("kubernetes").fields else fix
        if key == "plugins" and is_containerd_configuration(document):
            fix = "That is containerd's own configuration. Use the keys of settings.container-runtime instead."
        message = f"{origin}: {name} is outside settings, so the OS ignores it"
        findings.append(codes.KEY_OUTSIDE(name, message, fix).at(place.below(key)))
    return Layer(Origin.at(origin, place.below("settings")), settings, findings, verbatim)


def is_containerd_configuration(document: Mapping[Any, Any]) -> bool:
    plugins = document.get("plugins")
    return isinstance(plugins, dict) and any(re.match(r"cri$|io(\.containerd\.|$)", str(name)) for name in plugins)


def has_settings(text: str) -> bool:
    """Whether text that may not parse was meant as Bottlerocket's, and is not a script that writes some."""
    found = re.search(r"^[ \t]*(\[+\s*settings\b|settings\.\S+\s*=)", text, re.MULTILINE)
    return bool(found) and not foreign_format(text)


def from_toml(text: str, origin: str, verbatim: bool = False) -> Layer:
    try:
        document = parse_toml(decode(text.encode(errors="surrogatepass")))
    except ParseError as error:
        is_file_name = re.fullmatch(r"\S+\.toml", text.strip())
        fix = "Give the file's content, as in \"{{ lookup('file', PATH) }}\"." if is_file_name else error.fix
        if other := _other_format(text, origin):
            return Layer(origin, {}, [other.at(place_in(origin))])
        unparsed = codes.SYNTAX(SYNTAX_SUBJECT, error.at(origin), fix)
        return Layer(origin, {}, [unparsed.at(place_in(origin).at_line(error.line))])
    # A short script may be valid TOML too.
    if "settings" not in document and (finding := _other_format(text, origin)):
        return Layer(origin, {}, [finding.at(place_in(origin))])
    return from_document(document, origin, verbatim)


def _other_format(text: str, origin: str) -> Finding | None:
    if has_settings((decoded(unwrapped(text)) or b"").decode(errors="replace")):
        return codes.SYNTAX(SYNTAX_SUBJECT, f"{origin} is TOML in base64, where plain text belongs", "Decode it once.")
    if other := foreign_format(text):
        return codes.SYNTAX(SYNTAX_SUBJECT, f"{origin} is {other}, but Bottlerocket reads only TOML", FOREIGN_FIX)
    return None


def from_value(value: object, origin: str) -> list[Layer]:
    """A mapping with or without the `settings` level, TOML text, or a list of these."""
    if isinstance(value, list | tuple):
        return [layer for position, item in enumerate(value) for layer in from_value(item, f"{origin}[{position}]")]
    if isinstance(value, str):
        layer = from_toml(value, origin)
        # After -e, a list or a mapping is text too. TOML comes first, since [settings] is both.
        if layer.findings and re.match(r"\s*(\[\s*)?(\{|\[\s*\]\s*$)", value):
            structured = convert.structure(value)
            return [layer] if isinstance(structured, str) else from_value(structured, origin)
        return [layer]
    if isinstance(value, Mapping):
        return [_from_mapping(value, str(value.get(SOURCE_KEY, origin)))]
    if value is None:
        return []
    message = f"{origin} must be a mapping or TOML text, but is {convert.describe(value)}"
    return [Layer(origin, {}, [VARIABLE_INVALID(origin, message)])]


def _from_mapping(mapping: Mapping[Any, Any], origin: str) -> Layer:
    try:
        check_depth(mapping)
    except ParseError as error:
        return Layer(origin, {}, [VARIABLE_INVALID(origin, error.at(origin))])
    if "settings" in mapping or origin.lower().endswith(".toml"):
        return from_document(mapping, origin)
    return Layer(origin, {key: value for key, value in mapping.items() if key != SOURCE_KEY})


def origin_of(path: KeyPath, layers: Sequence[Layer]) -> str:
    """The last layer that has this key or, for a missing one, the nearest table above it."""
    for length in range(len(path), 0, -1):
        for layer in reversed(layers):
            if value_at(layer.settings, path[:length]) is not None:
                inherited = (layer.inherited.get(path[:end]) for end in range(len(path), 0, -1))
                return next(filter(None, inherited), layer.origin)
    return layers[-1].origin
