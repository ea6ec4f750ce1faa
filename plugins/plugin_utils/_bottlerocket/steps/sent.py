"""Judge an object as it stands, and as its tool will send it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..._core.findings import Finding
from ..._manifests.user_data import foreign_format
from .. import codes
from ..settings.keys import SettingFault, dotted, leaves
from ..settings.target import Target
from ..sources import terraform
from ..sources.candidate import Candidate
from ..userdata.layers import Layer, merge, origin_of
from ..userdata.render import errors, render

_PLACEHOLDER = re.compile(r"\$\{\w+[^}]*\}")
_BARE_PLACEHOLDER = re.compile(r"(?m)^(?:[^#=\n]*=)?[ \t]*\$\{\w")


def as_sent(candidate: Candidate, phase: str, target: Target) -> list[Finding]:
    stack = [layer for layer in candidate.layers(phase) if layer.is_sent]
    # Of the tools, only Terraform compresses, and then it has been told to.
    target = target if candidate.tool in (None, terraform.TOOL) else replace(target, encoding="plain")
    findings = render(stack, target, candidate.reviews, strict=True).findings
    faulty = {finding.subject for finding in errors(findings)}
    objections = [found for layer in stack for found in layer.objections if found.subject not in faulty]
    refused = {finding.subject for finding in errors(objections)}
    findings += [found for found in objections if found.severity == "error" or found.subject not in refused]
    if not candidate.documents:
        return findings
    return [_unless_filled_in_later(finding, candidate, stack) for finding in findings]


def _unless_filled_in_later(finding: Finding, candidate: Candidate, stack: Sequence[Layer]) -> Finding:
    """Flux and envsubst replace ${NAME} before the tool sees it."""
    cause, fix = "holds a variable that is not filled in yet", "Fill it in first, as envsubst does."
    text = str(candidate.part.peek("userData").value)
    if finding.code == codes.SYNTAX.name and _BARE_PLACEHOLDER.search(text) and not foreign_format(text):
        return codes.NOT_READ(finding.subject, f"{stack[0].origin} {cause}, so it cannot be read", fix)
    if finding.code == codes.VALUE_INVALID.name:
        for path, value in leaves(merge(layer.settings for layer in stack)):
            if f"{finding.subject}[".startswith(f"{dotted(path)}[") and _PLACEHOLDER.search(str(value)):
                return SettingFault(codes.NOT_READ, path, cause, fix).finding(origin_of(path, stack))
    return finding
