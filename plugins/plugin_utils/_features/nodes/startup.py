"""What would stop a kubelet at its next start, or after an upgrade."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import Finding
from ..._kubelet.codes import KUBELET_UNREADABLE
from ..._kubelet.gates import GateFault, Gates
from .. import codes, variables
from ..cluster.control_plane import USER_NAMESPACES_GATE
from ..rules.feature import Gap
from .examination import Examination, Start
from .id_ranges import id_range_gaps
from .restart import changed_files


def _gate_problems(node: Examination) -> list[GateFault]:
    kubelet = node.next.kubelet
    if kubelet is None:
        return []
    problems = kubelet.gates.problems()
    # A kubelet that is running with these very settings knows better than our table.
    is_hypothetical = node.inputs.is_set(variables.KUBELET_VERSION) or node.inputs.is_set(variables.KUBELET_GATES)
    is_proven = node.started and not (is_hypothetical or changed_files(node)) and _same_start(node.now, node.next)
    return [] if is_proven else problems


def _same_start(now: Start, upcoming: Start) -> bool:
    def essence(start: Start) -> object:
        return start.kubelet and start.kubelet.version, [(each.name, each.value) for each in start.settings]

    return essence(now) == essence(upcoming)


def _id_gaps(node: Examination, gates: Gates) -> list[Gap]:
    if not node.survey or gates.enabled(USER_NAMESPACES_GATE) is False or node.next.config.unread:
        return []
    return id_range_gaps(node.survey.id_ranges, node.next.config)


def fatal_gaps(node: Examination) -> tuple[Gap, ...]:
    """Why a kubelet that is not running cannot. One that runs goes on until it is restarted."""
    if node.started or node.next.kubelet is None:
        return ()
    gaps = [Gap(problem.cause, problem.fix, problem.certain) for problem in _gate_problems(node)]
    gaps += _id_gaps(node, node.next.kubelet.gates)
    return tuple(Gap(f"the kubelet cannot start, since {gap.reason}", gap.fix) for gap in gaps if gap.certain)


def findings(node: Examination) -> Iterator[Finding]:
    kubelet, target = node.next.kubelet, node.inputs[variables.TARGET_VERSION]
    problems = _gate_problems(node)
    for problem in problems:
        message = f"The kubelet would not start: {problem.cause}"
        yield codes.GATE_FATAL(problem.gate, message, problem.fix, None if problem.certain else "warning")
    all_gates = [kubelet.gates] if kubelet else []
    if target:
        all_gates.append(Gates(target.minor, node.next.settings, kubelet.gates.unread if kubelet else None))
        reported = {(problem.kind, problem.gate) for problem in problems}
        for problem in all_gates[-1].problems():
            if (problem.kind, problem.gate) not in reported:
                message = f"Kubelet {target} would not start: {problem.cause}"
                yield codes.GATE_BLOCKS_UPGRADE(
                    problem.gate, message, problem.fix, None if problem.certain else "warning"
                )
        if node.survey and (unread := node.next.config.unread or all_gates[-1].unread):
            yield KUBELET_UNREADABLE("upgrade", f"Not every gate was checked against {target}, since {unread}")
    for gap in {gap: None for gates in all_gates for gap in _id_gaps(node, gates)}:
        if gap.certain:
            yield codes.ID_RANGE_INVALID("kubelet", f"The kubelet would not start: {gap.reason}", gap.fix)
        else:
            yield KUBELET_UNREADABLE("kubelet", f"The kubelet may not start: {gap.reason}", gap.fix)
