"""From layers to user data: convert, merge, validate, write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from .._core.codes import MANIFEST_INVALID
from .._core.findings import Finding
from .._sources.documents import merge
from . import codes, delivery
from .layers import Layer, origin_of
from .settings import kubelet
from .settings.advice import advise
from .settings.model import ANY, SettingFault, Table, newest_version, settings_rule
from .settings.target import Target
from .settings.validate import accepts, coerce, validate
from .toml_writer import user_data

Review = Callable[[Table], Iterable[SettingFault]]
"""An extra check of the merged settings."""
_UNREAD = (MANIFEST_INVALID.name, codes.SYNTAX.name, codes.NO_SETTINGS.name, codes.NOT_READ.name)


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
    rendering.findings += delivery.check_size(rendering.text.encode(), ready, target)
    return rendering


def _conversions(layer: Layer) -> Iterator[Finding]:
    remaining = {problem.path for problem in validate(converted(layer).settings, Target())}
    for problem in validate(layer.settings, Target()):
        if problem.code is codes.VALUE_INVALID and problem.path not in remaining:
            cause = f"{problem.cause}. The rendered file has it converted"
            yield replace(problem, code=codes.VALUE_CONVERTED, cause=cause).finding(layer.origin)
