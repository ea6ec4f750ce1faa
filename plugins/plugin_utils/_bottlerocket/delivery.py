"""How user data reaches a machine: its encodings, and each platform's limits."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Iterator, Sequence

from .._core.codes import VARIABLE_INVALID
from .._core.findings import Finding
from .._sources.documents import merge, place_in
from . import codes, variables
from .layers import Layer, origin_of
from .settings.model import dotted, leaves
from .settings.target import Target

SUFFIXES = {"plain": "", "gzip": ".gz", "base64": ".b64", "gzip+base64": ".gz.b64"}
SIZE_LIMITS: dict[str | None, int] = {"aws": 16 * 1024}
DATA_KEY = "guestinfo.userdata"
ENCODING_KEY = "guestinfo.userdata.encoding"


def _compressed(content: bytes) -> bytes:
    # The header of gzip.compress differs between versions of Python.
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as file:
        file.write(content)
    return buffer.getvalue()


def encoded(content: bytes, encoding: str) -> bytes:
    content = _compressed(content) if "gzip" in encoding else content
    return base64.b64encode(content) if "base64" in encoding else content


def counted_size(content: bytes, encoding: str) -> int:
    """EC2 counts the bytes before base64."""
    return len(_compressed(content) if "gzip" in encoding else content)


def check_size(content: bytes, layers: Sequence[Layer], target: Target) -> Iterator[Finding]:
    limit, size = SIZE_LIMITS.get(target.platform), counted_size(content, target.encoding)
    if limit is None or size <= limit:
        return
    compressed = counted_size(content, "gzip")
    if "gzip" in target.encoding:
        yield too_large(layers, f"{size} bytes", limit, " That is with gzip already.")
    elif not target.can_compress:
        yield too_large(layers, f"{size} bytes", limit)
    else:
        verdict = f" With gzip it would {'fit' if compressed <= limit else 'not fit either'}, at {compressed} bytes."
        fix = "Set bottlerocket_encoding to gzip, and launch with that file." if compressed <= limit else None
        yield too_large(layers, f"{size} bytes", limit, verdict, fix)


def too_large(layers: Sequence[Layer], size: str, limit: int, remark: str = "", fix: str | None = None) -> Finding:
    settings = merge(layer.settings for layer in layers)
    largest, _value = max(leaves(settings), key=lambda leaf: len(str(leaf[1]).encode(errors="replace")))
    origin = origin_of(largest, layers)
    message = (
        f"{origin}: the user data is {size}, and the limit on aws is {limit}. "
        f"Its largest value is {dotted(largest)}.{remark}"
    )
    return codes.TOO_LARGE(dotted(largest), message.removesuffix("."), fix).at(place_in(origin).below(*largest))


def guestinfo(target: Target) -> dict[str, str | None] | None:
    """The keys that carry user data on VMware. With no encoding, the second stays unset."""
    if target.platform != "vmware":
        return None
    encoding = None if target.encoding == "plain" else target.encoding
    return {"data_key": DATA_KEY, "encoding_key": ENCODING_KEY, "encoding": encoding}


def check_guestinfo(target: Target) -> Iterator[Finding]:
    if target.platform != "vmware":
        return
    if target.encoding == "gzip":
        name = variables.ENCODING.name
        yield VARIABLE_INVALID(name, f"{name} is gzip, but VMware's guestinfo holds only text", "Use gzip+base64.")
        return
    second = f"leave {ENCODING_KEY} unset" if target.encoding == "plain" else f"{ENCODING_KEY} to {target.encoding}"
    file = f".toml{SUFFIXES[target.encoding]}"
    yield codes.GUESTINFO(DATA_KEY, f"Set {DATA_KEY} to the content of the host's {file} file, and {second}")
