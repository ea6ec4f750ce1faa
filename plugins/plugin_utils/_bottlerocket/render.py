"""From layers to user data as it reaches a machine: convert, merge, validate, write, and encode within the limits."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from .._core.codes import MANIFEST_INVALID, VARIABLE_INVALID
from .._core.findings import Finding
from .._sources.documents import merge, place_in
from . import codes, variables
from .layers import Layer, origin_of
from .settings import kubelet
from .settings.advice import advise
from .settings.model import ANY, SettingFault, Table, dotted, leaves, newest_version, settings_rule
from .settings.target import Target
from .settings.validate import accepts, coerce, validate
from .toml_writer import user_data

Review = Callable[[Table], Iterable[SettingFault]]
"""An extra check of the merged settings."""
_UNREAD = (MANIFEST_INVALID.name, codes.SYNTAX.name, codes.NO_SETTINGS.name, codes.NOT_READ.name)
SUFFIXES = {"plain": "", "gzip": ".gz", "base64": ".b64", "gzip+base64": ".gz.b64"}
SIZE_LIMITS: dict[str | None, int] = {"aws": 16 * 1024}
DATA_KEY = "guestinfo.userdata"
ENCODING_KEY = "guestinfo.userdata.encoding"


@dataclass
class Rendering:
    settings: Table
    findings: list[Finding]
    text: str = ""
    """The TOML, which is fit to boot only if no finding is an error."""


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def is_read(layer: Layer) -> bool:
    return all(finding.code not in _UNREAD for finding in layer.findings)


def converted(layer: Layer) -> Layer:
    return replace(layer, settings=coerce(settings_rule(), layer.settings))


def judge(layers: Sequence[Layer], target: Target, reviews: Iterable[Review] = ()) -> Rendering:
    """Merge and validate the layers as they are."""
    settings = merge(layer.settings for layer in layers)
    findings = [finding for layer in layers for finding in layer.findings]
    problems = list(validate(settings, target))
    # What could not be read is absent from the settings, and advice to add it would mislead.
    if all(map(is_read, layers)):
        problems += [*advise(settings, target), *kubelet.startup_faults(settings, target)]
        problems += [problem for review in reviews for problem in review(settings)]
    findings += [problem.finding(origin_of(problem.path, layers)) for problem in problems]
    if target.is_newer_than_known:
        message = (
            f"Bottlerocket {target.version} is newer than {newest_version()}, whose settings were used to check it"
        )
        findings.append(codes.VERSION_UNKNOWN(str(target.version), message).hiding())
    return Rendering(settings, list(dict.fromkeys(findings)))


def render(layers: Sequence[Layer], target: Target, reviews: Iterable[Review] = (), strict: bool = False) -> Rendering:
    """With `strict`, a layer that others use verbatim is not converted."""
    ready = [layer if strict and layer.verbatim else converted(layer) for layer in layers]
    rendering = judge(ready, target, reviews)
    if not errors(rendering.findings):
        rendering.findings += [finding for layer in layers if layer.verbatim for finding in _conversions(layer)]
    # Also beside other errors, so that the size is reported with them.
    if accepts(ANY, rendering.settings):
        rendering.text = user_data(rendering.settings)
    rendering.findings += check_size(rendering.text.encode(), ready, target)
    return rendering


def _conversions(layer: Layer) -> Iterator[Finding]:
    remaining = {problem.path for problem in validate(converted(layer).settings, Target())}
    for problem in validate(layer.settings, Target()):
        if problem.code is codes.VALUE_INVALID and problem.path not in remaining:
            cause = f"{problem.cause}. The rendered file has it converted"
            yield replace(problem, code=codes.VALUE_CONVERTED, cause=cause).finding(layer.origin)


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
