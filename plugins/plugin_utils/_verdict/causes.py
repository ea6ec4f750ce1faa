"""One cause is one problem: which of a node's findings only follow from another."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._core.data_files import load
from .._core.findings import Finding

RULES: list[dict[str, list[str]]] = load(__file__, "causes.yml")


def causes_among(findings: Sequence[Finding]) -> dict[Finding, Finding]:
    """Each consequence, with its first cause. An accepted finding is neither."""
    open_ = [finding for finding in findings if finding.ignored is None]
    errors = [finding for finding in open_ if finding.severity == "error"]
    direct: dict[Finding, Finding] = {}

    def root(finding: Finding) -> Finding:
        return root(direct[finding]) if finding in direct else finding

    for finding in open_ if errors else ():
        if cause := next((cause for cause in _candidates(finding, errors) if root(cause) != finding), None):
            direct[finding] = cause
    return {finding: root(finding) for finding in direct}


def _candidates(finding: Finding, errors: Sequence[Finding]) -> Iterator[Finding]:
    for rule in RULES:
        for cause in (error for error in errors if error.code in rule["causes"]):
            if (
                finding.code in rule.get("explains", ())
                or (finding.code in rule.get("named", ()) and _names(cause, finding.subject))
                or (finding.code in rule.get("naming", ()) and _names(finding, cause.subject))
            ):
                yield cause


def _names(finding: Finding, subject: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(subject)}(?![\w-])", finding.message))
