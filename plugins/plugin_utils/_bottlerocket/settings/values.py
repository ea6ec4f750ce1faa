"""The formats of the OS's values, when two values are the same, and how they are shown without secrets."""

from __future__ import annotations

import base64
import ipaddress
import json
import re
import ssl
from collections.abc import Callable, Iterator
from typing import Any

from ....module_utils._node.redaction import without_credentials
from ..toml_writer import user_data
from .model import KeyPath, Rule, Table, leaves, rule_at, settings_rule, table_at, value_at

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----")
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_SEMVER_PART = "(?:0|[1-9][0-9]*)"


def encode(text: str) -> str:
    # Ansible keeps a file's bytes that are not UTF-8 as escapes.
    try:
        content = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        content = text.encode(errors="surrogatepass")
    return base64.b64encode(content).decode()


def decoded(text: str) -> bytes | None:
    """The content of base64 in the one spelling that the OS accepts."""
    try:
        content = base64.b64decode(text, validate=True)
    except ValueError:
        return None
    return content if base64.b64encode(content).decode() == text else None


def unwrapped(text: str) -> str:
    """The text without the line breaks that the base64 command and YAML's block style add."""
    return "".join(line.strip() for line in text.split("\n"))


def is_base64(text: str) -> bool:
    return decoded(text) is not None


def _is_base64_json(text: str) -> bool:
    try:
        json.loads(decoded(text) or b"")
    except (ValueError, RecursionError):
        return False
    return True


def is_base64_certificates(text: str) -> bool:
    pem = decoded(text.strip() and text)
    if pem is None:
        return False
    bodies = [body for _label, body in _PEM_BLOCK.findall(pem)]
    try:
        for body in bodies:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=base64.b64decode(body))
    except (ValueError, ssl.SSLError):
        return False
    return not text.strip() or 0 < len(bodies) == pem.count(b"-----BEGIN")


def _is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text


def _ends_in_number(host: str) -> bool:
    return host.removesuffix(".").rpartition(".")[2].isdecimal()


def _is_domain(text: str) -> bool:
    return re.fullmatch(r"(?!\.)[^\x00-\x20\x7f#%/:<>?@\[\\\]^|]+", text) is not None and not _ends_in_number(text)


def _is_url(text: str) -> bool:
    """The OS tries the text as it is and then after http://, so that whatever has a scheme passes."""
    if _CONTROL.search(text):
        return False
    if re.match(r" *[A-Za-z][A-Za-z0-9+.-]*:", text):
        return True
    authority = re.split(r"[/\\?#]", text.rstrip(" ").lstrip("/\\"))[0].rpartition("@")[2]
    found = re.fullmatch(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]+))(?::(?P<port>[0-9]{0,5}))?", authority)
    if not found or int(found["port"] or 0) > 65535:
        return False
    return _is_ip(found["ipv6"] or found["host"]) or _is_domain((found["host"] or "").lstrip("."))


def _is_percentage(text: str) -> bool:
    return re.fullmatch(rf"\+?{_NUMBER}%", text) is not None and float(text[:-1]) < 100


def _is_power_of_two(text: str) -> bool:
    found = re.match("[0-9]{1,19}(?![0-9])", text)
    return found is not None and int(found[0]).bit_count() == 1


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(pattern, text, re.ASCII) is not None


FORMATS: dict[str, Callable[[str], bool]] = {
    "base64": is_base64,
    "base64-certificates": is_base64_certificates,
    "base64-json": _is_base64_json,
    "byte-size": _matches(rf"(?i){_NUMBER}(?:[kmgtpe]i?)?b?"),
    "dns-domain": _is_domain,
    "image": lambda text: _is_url(text) or _matches(r"[\w.-]+:[\w.-]+")(text),
    "ip": _is_ip,
    "percent-below-100": _is_percentage,
    "power-of-two": _is_power_of_two,
    "semver": _matches(rf"v?{_SEMVER_PART}(?:\.{_SEMVER_PART}){{2}}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?"),
    "single-line": lambda text: not _CONTROL.search(text),
    "url": _is_url,
}


_MIRRORS = ("container-registry", "mirrors")
_ONE_OR_MANY = ("cluster-dns-ip", "device-list-strategy")


def differing(wanted: Table, actual: Table) -> Iterator[KeyPath]:
    """The keys of `wanted` that `actual` lacks, or gives another meaning."""
    wanted, actual = with_mirror_list(wanted), with_mirror_list(actual)
    for path, value in leaves(wanted):
        if value != {} and _meaning(path, value) != _meaning(path, value_at(actual, path)):
            yield path


def with_mirror_list(settings: Table) -> Table:
    """The older form of the mirrors is a table."""
    older = table_at(settings, *_MIRRORS)
    if not older:
        return settings
    return settings | {_MIRRORS[0]: settings[_MIRRORS[0]] | {_MIRRORS[1]: entries_of(older)}}


def entries_of(value: Any) -> list[Any]:
    """The entries of a keyed list, also from a table of mirrors or from a single taint."""
    if isinstance(value, dict):
        return [{"registry": registry, "endpoint": endpoints} for registry, endpoints in value.items()]
    return value if isinstance(value, list) else [] if value is None else [value]


def identity_of(entry: Any, key: str) -> str | None:
    """A table has its key, a line of network.hosts starts with its address, and a taint ends with its effect."""
    if isinstance(entry, str):
        return entry.rpartition(":")[2]
    value = value_at(entry, (key if isinstance(entry, dict) else 0,))
    return None if value is None else str(value)


def _meaning(path: KeyPath, value: Any) -> Any:
    key = str(path[-1])
    if merge_key := rule_at(*map(str, path)).merge_key:
        return sorted(entries_of(value), key=lambda entry: identity_of(entry, merge_key) or "")
    if not isinstance(value, str):
        return value
    if key in _ONE_OR_MANY:
        return [value]
    if key.endswith(("-limit", "-chunk-size")) and value == "unlimited":
        return -1
    if key.endswith("-threshold-percent") and re.fullmatch(r"\+?[0-9]{1,9}", value):
        return int(value)
    if key.endswith("-chunk-size") and (size := re.fullmatch(r"([0-9]+\.?[0-9]*)([kmgtpe]?)(i?)b?", value.lower())):
        return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgtpe".index(size[2] or " "))
    return value.strip('"') if key == "cloud-provider" else value


def masked_texts(before: Table, after: Table) -> tuple[str, str]:
    """Both settings as TOML without secrets, for a diff."""
    old, new = (user_data(masked(settings_rule(), each, before)) for each in (before, after))
    return old if before else "", new


def masked(rule: Rule | None, value: Any, before: Any) -> Any:
    """Hide secrets, and whatever the model does not know. A digest would let a weak password be guessed."""
    if rule and rule.type == "union":
        rule = next((part for part in rule.parts if part.takes(value)), None)
    if rule is None or rule.secret or rule.type == "any" or not rule.takes(value):
        return "(hidden)" if before is None or before == value else "(hidden, changed)"
    if isinstance(value, dict):
        return {key: masked(rule.child(key), item, value_at(before, (key,))) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(rule.item(place), item, value_at(before, (place,))) for place, item in enumerate(value)]
    return without_login(value) if isinstance(value, str) else value


def without_login(address: str) -> str:
    """The OS takes URLs without a scheme, so user:password@host is one too."""
    login, at, rest = address.partition("@")
    has_bare_login = at and ":" in login and "/" not in login and not rest.startswith("sha256:")
    return f"***@{address.rpartition('@')[2]}" if has_bare_login else without_credentials(address)
