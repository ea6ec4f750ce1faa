"""The cni_plugins_ variables and their defaults."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Callable

from ...module_utils._cni.archive import PLUGIN_NAME
from ...module_utils._cni.binaries import ARCHITECTURES, go_architecture
from .._core import convert
from .._core import variables as core
from .._core.convert import BadValue
from .._core.inputs import Group, Variable
from .._run import facts

ANY_ARCH = "*"


def architecture(value: object) -> str:
    return convert.choice(*ARCHITECTURES)(go_architecture(convert.text(value).lower()))


def _by_architecture(one: Callable[[object], str]) -> Callable[[object], dict[str, str]]:
    def each(value: object) -> dict[str, str]:
        value = convert.structure(value)
        if not isinstance(value, dict):
            return {ANY_ARCH: one(value)}
        return {architecture(arch): one(item) for arch, item in value.items()}

    return each


def _sha256(value: object) -> str:
    # sha256sum and upstream's .sha256 files put the file's name after the digest.
    found = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})(?:\s+\S+)?", convert.text(value).lower())
    if not found:
        raise BadValue("is not a sha256 digest", "Give 64 hexadecimal digits, in quotes, with or without sha256:.")
    return found[1]


def http_url(value: object) -> str:
    url = convert.text(value)
    try:
        parts = urllib.parse.urlsplit(url)
        # In http://me:12/34@host the port is really the start of a password whose / was not encoded.
        is_valid = parts.hostname and not (parts.port is not None and url.count("@") > parts.netloc.count("@"))
    except ValueError:
        is_valid = False
    if not is_valid or parts.scheme not in ("http", "https") or re.search(r"[\x00-\x20\x7f]", url):
        fix = "Start it with http:// or https://, and percent-encode spaces and special characters in a password."
        raise BadValue("is not a valid HTTP URL", fix)
    return url


def is_url(source: str) -> bool:
    return "://" in source


def _source(value: object) -> str:
    source = convert.text(value)
    if source.startswith("file://"):
        return urllib.parse.unquote(source.removeprefix("file://"))
    return http_url(source) if is_url(source) else source


def _proxy(value: object) -> str:
    proxy = convert.text(value)
    return http_url(proxy if is_url(proxy) else f"http://{proxy}")


def _version(value: object) -> str:
    return str(value) if value in ("kops", "latest") else convert.version(value)


def _plugin_names(value: object) -> tuple[str, ...]:
    names = convert.words(value)
    for name in names:
        if not PLUGIN_NAME.fullmatch(name):
            raise BadValue(f"holds {name!r}, which is no plugin's name", "Give file names, such as portmap.")
    return names


_GROUP = Group("cni_plugins_")
SOURCE = _GROUP.add("source", {ANY_ARCH: "release"}, _by_architecture(_source), "raw")
CHECKSUM: Variable[dict[str, str]] = _GROUP.add("checksum", {}, _by_architecture(_sha256), "raw")
VERSION: Variable[str | None] = _GROUP.add("version", None, _version)
MIRROR: Variable[str | None] = _GROUP.add("mirror", None, http_url)
PROXY: Variable[str | None] = _GROUP.add("proxy", None, _proxy)
CA_FILE: Variable[str | None] = _GROUP.add("ca_file", None, convert.text)
RETRIES = _GROUP.add("retries", 3, convert.whole_number(0, 9999), "int")
TIMEOUT = _GROUP.add("timeout", 30, convert.whole_number(1, 9999, "seconds"), "int")
DOWNLOAD_ON = _GROUP.choice("download_on", "controller", ("controller", "node"))
SELECTION = _GROUP.choice("selection", "bundle", ("bundle", "minimal"))
REPLACE = _GROUP.flag("replace", False)
EXTRA: Variable[tuple[str, ...]] = _GROUP.add("extra", (), _plugin_names, "list")
BIN_DIR = _GROUP.adopt(facts.BIN_DIR)
ARCH: Variable[str | None] = _GROUP.add("arch", None, architecture)
VERIFY = _GROUP.flag("verify", True)
FIX_OWNER = _GROUP.flag("fix_owner", False)
STATE = _GROUP.choice("state", "present", ("present", "absent", "rollback"))
FORCE = _GROUP.adopt(core.FORCE)

VARIABLES = _GROUP.variables
