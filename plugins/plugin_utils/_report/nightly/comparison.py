"""What is new and what is resolved since the baseline."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..._core.findings import SEVERITIES, Code, Finding
from ..._domains.registry import DOMAINS
from ..model import Report
from ..problems import Problem, group
from .baseline import Baseline, Seen

_WHOLE_FLEET = {"site", "audit"}
_OF_INPUTS = ("manifest-", "cluster-")


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline
    new: list[Seen]
    """Also those that have become worse."""
    resolved: list[Seen]
    unexamined: list[Seen]
    """What this run could not have seen. It is carried on, so that it is not new when it is seen again."""

    def stored(self) -> dict[str, Any]:
        return {
            "finished": self.baseline.finished,
            "new": [each.stored() for each in self.new],
            "resolved": [each.stored() for each in self.resolved],
            "unexamined": [each.stored() | {"evidence": each.evidence} for each in self.unexamined],
        }

    @property
    def new_problems(self) -> list[Problem]:
        return _problems(self.new)

    @property
    def resolved_problems(self) -> list[Problem]:
        return _problems(self.resolved)


def _problems(seen: Iterable[Seen]) -> list[Problem]:
    """Those that a person should hear of."""
    problems = group((each.node, each.finding, False, ()) for each in seen if not each.is_consequence)
    return [problem for problem in problems if problem.label not in ("info", "accepted")]


@cache
def _role_by_code() -> dict[str, str]:
    declared = (
        (domain.role, value) for domain in DOMAINS for module in domain.codes for value in vars(module).values()
    )
    return {value.name: role for role, value in declared if isinstance(value, Code)}


def _is_whole(report: Report, name: str) -> bool:
    node = report.nodes[name]
    was_reached = node.status not in ("unreachable", "not-run") and node.facts and not node.is_cut_short
    return bool(was_reached) and not (report.run.roles_left_out or report.not_examined)


def _lacks_an_input(findings: Iterable[Finding]) -> bool:
    errors = (each for each in findings if each.severity == "error" and each.ignored is None)
    return any(error.code.startswith(_OF_INPUTS) for error in errors)


def _was_sought(report: Report, earlier: Seen) -> bool:
    nodes = list(report.nodes.values()) if earlier.node is None else [report.nodes[earlier.node]]
    if any(earlier.finding.code in node.unsought for node in nodes):
        return False
    # What an unread file or cluster asks of a node is unknown.
    found = [*report.findings, *(finding for node in nodes for finding in node.findings)]
    return earlier.finding.code.startswith(_OF_INPUTS) or not _lacks_an_input(found)


def _could_be_seen(report: Report, baseline: Baseline, earlier: Seen) -> bool:
    run = report.run
    # A dry run of site tells how the nodes would be.
    if run.dry_run and report.changed_count:
        return False
    is_alike = run.playbook == baseline.playbook or run.playbook in _WHOLE_FLEET
    if earlier.node is None:
        is_alike = is_alike and (run.playbook == "plan") == (baseline.playbook == "plan")
        was_all = bool(report.nodes) and not run.hosts_left_out and all(_is_whole(report, n) for n in report.nodes)
        return is_alike and (was_all or (run.playbook == "plan" and report.plan is not None))
    node = report.nodes.get(earlier.node)
    if node is None or not set(earlier.evidence) <= set(node.evidence):
        return False
    if role := _role_by_code().get(earlier.finding.code):
        return node.facts.get(role) is not None
    return is_alike and _is_whole(report, earlier.node)


def _worst(seen: Iterable[Seen]) -> dict[tuple[str | None, str, str], Seen]:
    ranked = sorted(seen, key=_rank, reverse=True)
    return {each.key: each for each in ranked}


def _rank(seen: Seen) -> tuple[bool, int]:
    return seen.finding.ignored is not None, SEVERITIES.index(seen.finding.severity)


def compare(report: Report) -> Comparison | None:
    baseline = report.run.baseline
    if baseline is None:
        return None
    seen = [Seen(None, finding) for finding in report.findings]
    for name, node in report.nodes.items():
        seen += (Seen(name, finding, is_consequence=finding in node.causes) for finding in node.findings)
    before, now = _worst(baseline.seen), _worst(seen)
    new = [each for each in seen if each.key not in before or _rank(each) < _rank(before[each.key])]
    gone = [each for each in dict.fromkeys(baseline.seen) if each.key not in now]
    resolved = [each for each in gone if _could_be_seen(report, baseline, each) and _was_sought(report, each)]
    # A node that has left the inventory takes its findings along. A run with no node at all tells nothing of that.
    known = {None, *report.nodes, *report.run.hosts_left_out}
    is_resolved = set(resolved)
    unexamined = [each for each in gone if each not in is_resolved and (each.node in known or not report.nodes)]
    return Comparison(baseline, new, resolved, unexamined)
