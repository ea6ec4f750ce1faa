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
from ..sources.candidate import Candidate
from ..userdata import delivery
from ..userdata.layers import SYNTAX_SUBJECT, Layer, merge, origin_of
from ..userdata.render import Rendering, errors, render

_PLACEHOLDER = re.compile(r"\$\{\w+[^}]*\}")
_BARE_PLACEHOLDER = re.compile(r"(?m)^(?:[^#=\n]*=)?[ \t]*\$\{\w")
_NOT_FILLED_IN = "holds a variable that is not filled in yet"
_FILL_IT_IN = "Fill that ${...} in first, as envsubst does."
_CLUSTER_S_BYTES = 1600
"""About what an EKS cluster's certificate, address and name take."""


def as_sent(candidate: Candidate, phase: str, target: Target) -> list[Finding]:
    stack = [layer for layer in candidate.layers(phase) if layer.is_sent]
    if candidate.tool:
        target = replace(target, encoding="plain", can_compress=False)
    rendering = render(stack, target, candidate.reviews, strict=True)
    findings = _with_true_size(candidate, stack, rendering, target)
    faulty = refused_by_the_os(findings)
    objections = [found for layer in stack for found in layer.objections if found.subject not in faulty]
    refused = {finding.subject for finding in errors(objections)}
    findings += [found for found in objections if found.severity == "error" or found.subject not in refused]
    findings += _on_each_image(candidate, stack, target, findings)
    return _unless_filled_in_later(findings, candidate, stack) if candidate.documents else findings


def refused_by_the_os(findings: Sequence[Finding]) -> set[str]:
    """The keys about which no more need be said. What stops the kubelet is a fault of its own."""
    return {finding.subject for finding in errors(findings) if finding.code != codes.KUBELET_REFUSES.name}


def _with_true_size(
    candidate: Candidate, stack: Sequence[Layer], rendering: Rendering, target: Target
) -> list[Finding]:
    limit, findings = delivery.SIZE_LIMITS.get(target.platform), list(rendering.findings)
    others = [finding for finding in findings if finding.code != codes.TOO_LARGE.name]
    size = next((layer.sent_size for layer in stack if layer.sent_size is not None), None)
    if limit and size is not None:
        fix = "Take out comments, or move scripts and other large values into a container image."
        return (
            others
            if size <= limit
            else [*others, delivery.too_large(stack, f"{size} bytes as it is written", limit, fix=fix)]
        )
    size = len(rendering.text.encode()) + _CLUSTER_S_BYTES
    if limit and size > limit and candidate.tool and not candidate.uses_kubeadm and others == findings:
        estimate = f"about {size} bytes once {candidate.tool} has added the cluster's certificate and address"
        findings.append(replace(delivery.too_large(stack, estimate, limit), severity="warning"))
    return findings


def _on_each_image(
    candidate: Candidate, stack: Sequence[Layer], target: Target, said: Sequence[Finding]
) -> list[Finding]:
    """Which of several images is launched depends on their dates and the instance, so these are warnings."""
    faulty, found = {finding.subject for finding in errors(said)}, []
    for name, image in candidate.named_images:
        version = image.version if target.version == candidate.version else target.version
        of_image = render(stack, replace(target, image=image, version=version), strict=True).findings
        found += [
            replace(each, severity="warning", message=f"{each.message}, if Karpenter launches {name}")
            for each in errors(of_image)
            if each.subject not in faulty and each.code != codes.TOO_LARGE.name
        ]
    return found


def _unless_filled_in_later(findings: list[Finding], candidate: Candidate, stack: Sequence[Layer]) -> list[Finding]:
    """Flux and envsubst replace ${NAME} before the tool sees it."""
    text = str(candidate.part.peek("userData").value)
    if _BARE_PLACEHOLDER.search(text) and not foreign_format(text):
        unread = codes.NOT_READ(
            SYNTAX_SUBJECT, f"{stack[0].origin} {_NOT_FILLED_IN}, so it cannot be read", _FILL_IT_IN
        )
        findings = [unread if finding.code == codes.SYNTAX.name else finding for finding in findings]
    for path, value in leaves(merge(layer.settings for layer in stack)):
        if _PLACEHOLDER.search(str(value)) and path[-1] not in ("command", "commands"):
            key = f"{dotted(path)}["
            findings = [
                each
                for each in findings
                if each.code != codes.VALUE_INVALID.name or not f"{each.subject}[".startswith(key)
            ]
            findings.append(
                SettingFault(codes.NOT_READ, path, _NOT_FILLED_IN, _FILL_IT_IN).finding(origin_of(path, stack))
            )
    return findings
