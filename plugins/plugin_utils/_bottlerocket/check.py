"""Judge user data and manifests as they stand, writing nothing."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.findings import CheckError, Finding
from .._core.inputs import Inputs
from .._sources.documents import Document, source
from .._sources.user_data import is_terraform_output
from . import codes, layers, variables
from .compose import Request, as_sent, compose, has_variables, target_of
from .render import check_size, judge
from .settings.target import Target
from .sources import terraform
from .sources.candidate import Candidate
from .sources.selection import choose, find_candidates


def check_text(text: str, target: Target) -> list[Finding]:
    """The findings of this TOML, as the OS would read it."""
    # On EC2 the OS skips blank user data.
    if target.platform == "aws" and not text.strip():
        return []
    layer = layers.from_toml(text, "The user data", verbatim=True)
    too_large = check_size(text.encode(errors="replace"), [layer], target)
    return [*judge([layer], target).findings, *too_large]


def check_documents(documents: Sequence[Document], inputs: Inputs) -> list[Finding]:
    """The findings of every Bottlerocket object among the documents, in each of its phases, and of the variables.

    TOML files, Karpenter's user data and eksctl's settings reach the OS as they are written, so they are not converted.
    """
    findings = terraform.notes(documents)
    try:
        candidates = find_candidates(documents)
        composed = None
        if has_variables(inputs):
            composed, found = _with_variables(candidates, inputs)
            findings += found
        for candidate in candidates:
            target = target_of(inputs, candidate)
            judged = (inputs[variables.PHASE] or candidate.phases[0]) if candidate is composed else None
            phases = [phase for phase in candidate.phases if phase != judged]
            findings += [finding for phase in phases for finding in as_sent(candidate, phase, target)]
    except CheckError as error:
        findings += error.findings
    return list(dict.fromkeys(findings))


def taken(documents: Sequence[Document]) -> list[tuple[str, str]]:
    """Each object that is checked, with its file."""
    groups = [
        (source(each), found.subject)
        for each in filter(is_terraform_output, documents)
        for found in terraform.unused_settings(each)
    ]
    return [*((each.source, each.label) for each in find_candidates(documents)), *groups]


def _with_variables(candidates: Sequence[Candidate], inputs: Inputs) -> tuple[Candidate | None, list[Finding]]:
    """Check the variables over the object that site would choose, or alone where that choice is open."""
    wanted = inputs[variables.OBJECT]
    is_open = wanted is None and len([each for each in candidates if not each.is_etcd]) > 1
    candidate = None if is_open else choose(candidates, wanted)
    findings = compose(candidate, Request.of(inputs, candidate)).findings
    # A plan is for all machines, and the payload is one machine's.
    return candidate, [
        found for found in findings if found.severity == "error" or found.code != codes.WILL_NOT_JOIN.name
    ]
