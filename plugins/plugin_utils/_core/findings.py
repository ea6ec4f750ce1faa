"""Findings, the one currency in which every domain answers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

Severity = Literal["error", "warning", "unchecked", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "unchecked", "info")

_URL_USER = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(://[^\s?]+\?)[^\s]*[^\s.,:;)]")


def without_credentials(text: str) -> str:
    """Mask the login and the query of every URL; a signed URL keeps its secret in the query."""
    return _URL_QUERY.sub(r"\1***", _URL_USER.sub("***@", text))


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    subject: str
    message: str
    fix: str
    ignored: str | None = None
    """The operator's reason, if nodeready_ignore accepts this finding."""

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.fix}".rstrip()


@dataclass(frozen=True)
class Code:
    """One kind of finding. The manual's page of codes is generated from these."""

    name: str
    severity: Severity
    meaning: str
    fix: str

    def __call__(self, subject: str, message: str, fix: str | None = None, severity: Severity | None = None) -> Finding:
        return Finding(
            self.name,
            severity or self.severity,
            without_credentials(subject),
            without_credentials(message),
            without_credentials(fix or self.fix),
        )


class Refusal(Exception):
    """Work cannot go on, for these reasons. The only error that controller code raises on purpose."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


@dataclass(frozen=True)
class Ignore:
    """One entry of nodeready_ignore."""

    code: str
    subject: str | None
    reason: str

    def matches(self, finding: Finding) -> bool:
        return self.code == finding.code and self.subject in (None, finding.subject)


@dataclass(frozen=True)
class Policy:
    """Which findings fail a run."""

    fail_on: tuple[str, ...] = ("error",)
    ignore: tuple[Ignore, ...] = ()

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        """Each finding once, the accepted ones marked with their reason."""
        return [
            replace(finding, ignored=next((entry.reason for entry in self.ignore if entry.matches(finding)), None))
            for finding in dict.fromkeys(findings)
        ]

    def blocking(self, findings: Iterable[Finding]) -> list[Finding]:
        return [found for found in self.apply(findings) if found.ignored is None and found.severity in self.fail_on]
