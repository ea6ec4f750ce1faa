"""What is new and what is resolved since the baseline."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from .._core.findings import SEVERITIES, Finding, codes_in
from .._core.text import grouped
from .baseline import Baseline, Seen, Side, pairs
from .model import Problem, Report, group
from .registry import DOMAINS, codes_by_name


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline
    new: list[Seen]
    """The new findings, and those that have become worse."""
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
    """The problems that a person should hear of."""
    problems = group((each.node, each.finding, False, ()) for each in seen if not each.is_consequence)
    return [problem for problem in problems if problem.label not in ("info", "accepted")]


@cache
def _role_by_code() -> dict[str, str]:
    return {code.name: domain.role for domain in DOMAINS for code in codes_in(domain.codes)}


def _is_about_input(finding: Finding) -> bool:
    """A baseline's finding has only the name of its code, which a later release may have added."""
    code = codes_by_name().get(finding.code)
    return code is not None and code.is_about_input


def _is_whole(report: Report, name: str) -> bool:
    node = report.nodes[name]
    was_reached = node.status not in ("unreachable", "not-run") and node.facts and not node.cut_short
    return bool(was_reached) and not (report.run.roles_left_out or report.not_examined)


def _lacks_an_input(findings: Iterable[Finding]) -> bool:
    return any(each.is_open_error and _is_about_input(each) for each in findings)


def _was_sought(report: Report, earlier: Seen) -> bool:
    present = (node for node in report.nodes.values() if node.status != "not-run")
    nodes = list(present) if earlier.node is None else [report.nodes[earlier.node]]
    if earlier.finding.code in report.skipped_codes or (
        nodes and all(earlier.finding.code in n.skipped_codes for n in nodes)
    ):
        return False
    # What an unread file or cluster asks of a node is unknown.
    found = [*report.findings, *(finding for node in nodes for finding in node.findings)]
    return _is_about_input(earlier.finding) or not _lacks_an_input(found)


def _hides(unknown: Seen, earlier: Seen, usual: Collection[object]) -> bool:
    """Whether this run's unchecked finding may stand for the check that found the earlier one."""
    if unknown.finding.hidden_codes is not None:
        return earlier.finding.code in unknown.finding.hidden_codes
    # What was unchecked in the very run that saw the finding did not keep that check from running.
    if unknown.key in usual and not (earlier.is_carried or unknown.finding.is_incomplete):
        return False
    roles = {_role_by_code().get(each.finding.code) for each in (unknown, earlier)}
    return None in roles or len(roles) == 1


def _could_be_seen(report: Report, baseline: Baseline, earlier: Seen) -> bool:
    run = report.run
    # A dry run of site tells how the nodes would be.
    if run.dry_run and report.changed_count:
        return False
    is_alike = run.playbook == baseline.playbook or run.purpose.examines_fleet
    if earlier.node is None:
        is_alike = is_alike and (run.purpose.plans) == (baseline.playbook == "plan")
        # In a run that covers the fleet, a node is not-run only while it joins or leaves.
        present = [name for name, node in report.nodes.items() if node.status != "not-run"]
        was_all = report.covers_the_fleet and bool(present) and all(_is_whole(report, name) for name in present)
        return is_alike and (was_all or (run.purpose.plans and report.plan is not None))
    node = report.nodes.get(earlier.node)
    if node is None or not set(earlier.evidence) <= set(node.evidence):
        return False
    if role := _role_by_code().get(earlier.finding.code):
        # A rollback checks only what it needs for its own verdict.
        is_check = is_alike or not run.purpose.undoes
        return is_check and node.facts.get(role) is not None and role not in node.cut_short
    return is_alike and _is_whole(report, earlier.node)


def _by_key(seen: Iterable[Seen]) -> dict[object, list[Seen]]:
    return grouped(seen, lambda each: each.key)


def _matches(one: Seen, ours: Sequence[Seen], theirs: Sequence[Seen]) -> list[Seen]:
    """The findings in `theirs` that are the same fault. `ours` and `theirs` are each run's findings of its key."""
    if one.finding.variant and any(each.finding.variant for each in theirs):
        return [each for each in theirs if each.finding.variant == one.finding.variant]
    if not any(each.finding.variant for each in (*ours, *theirs)):
        return list(theirs)
    # One run has no variants, so only the words can tell. A finding whose words have changed may be any other.
    words = {each.finding.message for each in ours}
    same = [each for each in theirs if each.finding.message == one.finding.message]
    return same or [each for each in theirs if each.finding.message not in words]


def _rank(seen: Seen) -> tuple[bool, int]:
    return seen.finding.ignored is not None, SEVERITIES.index(seen.finding.severity)


def _partners(
    seen: Sequence[Seen], files: Collection[str], earlier: Sequence[Seen], earlier_files: Collection[str]
) -> dict[int, Seen]:
    """Each finding about the fleet in the other run, by the id of its partner in either."""
    ours, theirs = ([each for each in side if each.node is None] for side in (seen, earlier))
    now, before = Side([each.finding for each in ours], files), Side([each.finding for each in theirs], earlier_files)
    both = [(ours[new], theirs[old]) for new, old in pairs(now, before).items()]
    return {id(new): old for new, old in both} | {id(old): new for new, old in both}


def _is_placed(seen: Seen, partners: Collection[int]) -> bool:
    return bool(seen.finding.file) or id(seen) in partners


def compare(report: Report) -> Comparison | None:
    baseline = report.run.baseline
    if baseline is None:
        return None
    seen = [Seen(None, report.lines.located(finding)) for finding in report.findings]
    for name, node in report.nodes.items():
        seen += (Seen(name, finding, is_consequence=finding in node.causes) for finding in node.findings)
    # Findings that differ only in their line are equal.
    earlier = list({(each, each.finding.file, each.finding.line): each for each in baseline.seen}.values())
    before, now = _by_key(earlier), _by_key(seen)
    partners = _partners(seen, {each.source for each in report.inputs}, earlier, baseline.files)

    def same(one: Seen, ours: dict[object, list[Seen]], theirs: dict[object, list[Seen]]) -> list[Seen]:
        """Findings in files count one by one, so that a second object with an old fault is new."""
        if id(one) in partners:
            return [partners[id(one)]]
        others = [each for each in theirs.get(one.key, ()) if not (one.finding.file and _is_placed(each, partners))]
        return _matches(one, ours[one.key], others)

    new = [each for each in seen if all(_rank(each) < _rank(old) for old in same(each, now, before))]
    gone = [each for each in earlier if not any(_shows(later, each) for later in same(each, before, now))]
    resolved = list(_resolved(report, baseline, gone, [each for each in seen if _is_unchecked(each)]))
    # A node that has left the fleet takes its findings along.
    knows_the_fleet = report.covers_the_fleet and not _lacks_an_input(each.finding for each in seen)
    is_resolved = set(resolved)
    unexamined = [
        each
        for each in gone
        if each not in is_resolved and (each.node is None or each.node in report.nodes or not knows_the_fleet)
    ]
    return Comparison(baseline, new, resolved, unexamined)


def _is_unchecked(seen: Seen) -> bool:
    return seen.finding.severity == "unchecked"


def _shows(later: Seen, earlier: Seen) -> bool:
    """An error that is now unchecked is neither there nor gone."""
    return _is_unchecked(earlier) or not _is_unchecked(later)


def _resolved(report: Report, baseline: Baseline, gone: Iterable[Seen], unknown: Iterable[Seen]) -> Iterator[Seen]:
    usual = {each.key for each in baseline.seen if _is_unchecked(each) and not each.is_carried}
    by_node = grouped(unknown, lambda each: each.node)
    for each in gone:
        owners = by_node if each.node is None else (None, each.node)
        unchecked = (one for owner in owners for one in by_node.get(owner, ()))
        if not (_could_be_seen(report, baseline, each) and _was_sought(report, each)):
            continue
        if not any(one.key == each.key or _hides(one, each, usual) for one in unchecked):
            yield each


def excusing_old(report: Report, fatal: Collection[Finding]) -> Report:
    """A finding that kept a check from running still fails the run, since it may hide a new one."""
    comparison = compare(report)
    if comparison is None:
        return report
    new = {(each.node, each.finding) for each in comparison.new}
    if report.run.purpose.plans and report.plan is None and not report.is_incomplete:
        fatal = report.blocking  # The plan ended before its checks began.

    def still_blocking(node: str | None, findings: list[Finding]) -> list[Finding]:
        return [each for each in findings if (node, each) in new or each.is_incomplete or each in fatal]

    nodes = {
        name: node
        if node.cut_short or node.status == "unreachable"
        else replace(node, blocking=still_blocking(name, node.blocking))
        for name, node in report.nodes.items()
    }
    after = replace(report, blocking=still_blocking(None, report.blocking), nodes=nodes)
    excused = {
        (name, each) for name in (None, *nodes) for each in set(report.failures(name)) - set(after.failures(name))
    }
    hiding = tuple(each for each in after.blocking if (None, each) not in new)
    return replace(after, excused=frozenset(excused), hiding=hiding)
