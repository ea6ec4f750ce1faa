"""A problem is one finding, however many nodes have it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from .._core.findings import SEVERITIES, Finding

_OF_ONE_HOST = re.compile(
    r"""
      (?<=connect\ to\ host\ )\S+(\ port\ \d+)?
    | (?<=resolve\ hostname\ )\S+
    | \S+(?=:\ Permission\ denied\ \()
    | (?<=Permanently\ added\ )\S+
    | (?<=[Cc]onnection\ to\ )\S+(?=\ closed|\ port)
    | (?<=Connection\ closed\ by\ )\S+
    | (?<=Connection\ reset\ by\ )\S+
    | (?<![\w.])\d{1,3}(\.\d{1,3}){3}(:\d+)?(?!\w)
    | (?<=\ port\ )\d+
    | ansible-tmp-[\d.-]+
    """,
    re.VERBOSE,
)


@dataclass
class Problem:
    finding: Finding
    """As the first of the nodes has it."""
    nodes: list[str]
    """Empty for a finding about the fleet."""
    blocking: bool
    varies: bool = False
    """The other nodes have their own name or address in the text."""

    @property
    def label(self) -> str:
        return self.finding.severity if self.finding.ignored is None else "accepted"

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        finding = self.finding
        return not self.blocking, finding.ignored is not None, SEVERITIES.index(finding.severity), -len(self.nodes)


def without_host(text: str, host: str) -> str:
    """The text without what tells one host from the next: its name, addresses and ports."""
    pieces = _OF_ONE_HOST.sub("\0", text).split(host)
    joined = pieces[0]
    for piece in pieces[1:]:
        inside_a_word = joined[-1:].isalnum() or piece[:1].isalnum()
        joined += (host if inside_a_word else "\0") + piece
    return joined


def _pattern(finding: Finding, host: str) -> Finding:
    subject, message, fix = (without_host(text, host) for text in (finding.subject, finding.message, finding.fix))
    return replace(finding, subject=subject, message=message, fix=fix)


def group(sightings: Iterable[tuple[str | None, Finding, bool]]) -> list[Problem]:
    """Worst first. A sighting is a host (None for the fleet), its finding, and whether that fails the run."""
    identical: dict[tuple[Finding, bool], Problem] = {}
    for host, finding, blocking in sightings:
        problem = identical.setdefault((finding, host is None), Problem(finding, [], False))
        problem.nodes += [] if host is None else [host]
        problem.blocking |= blocking

    alike: dict[tuple[Finding, bool], Problem] = {}
    for problem in identical.values():
        # Text that several nodes share holds no node's name, even if one is called "a" or "bridge".
        host = problem.nodes[0] if len(problem.nodes) == 1 else "\0"
        pattern = _pattern(problem.finding, host) if problem.nodes else problem.finding
        first = alike.setdefault((pattern, not problem.nodes), problem)
        if first is not problem and set(problem.nodes) == {first.nodes[0]}:
            alike[problem.finding, False] = problem
        elif first is not problem:
            first.nodes += problem.nodes
            first.blocking |= problem.blocking
            first.varies = True
    for problem in alike.values():
        problem.nodes = list(dict.fromkeys(problem.nodes))
    return sorted(alike.values(), key=lambda problem: problem.rank)
