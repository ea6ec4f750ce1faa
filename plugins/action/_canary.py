# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._canary import steps
from ..plugin_utils._canary.domain import CANARY
from ..plugin_utils._core import convert, variables
from ..plugin_utils._core.codes import VARIABLE_INVALID
from ..plugin_utils._core.findings import CheckError
from ..plugin_utils._core.inputs import Variable
from ..plugin_utils._run.domain import Step
from ..plugin_utils._run.host import Host
from ..plugin_utils._run.outcome import Outcome

_STAGES = {
    "enrol": steps.enrol,
    "examine": steps.examine,
    "before": steps.before,
    "after": steps.after,
    "undone": steps.undone,
}
STAGE = Variable("step", "examine", convert.choice(*_STAGES))


class ActionModule(StepAction):
    # A stage that only prepares has not examined the node.
    step = Step(CANARY.role, steps.examine, CANARY.variables, (STAGE,), lambda outcome: outcome != Outcome())

    _requires_connection = False
    _undoes: str | None = None

    def _step(self) -> Step:
        return replace(self.step, run=self._run_stage)

    def _run_stage(self, host: Host) -> Outcome:
        strategy = str(self._task.get_play().strategy)
        if host.purpose.repairs:
            host.inputs.check([variables.CANARY])
        if host.purpose.repairs and strategy.endswith(("free", "host_pinned")):
            message = f"{variables.CANARY.name} needs a batch's hosts to keep in step, but the strategy is {strategy}"
            raise CheckError(VARIABLE_INVALID("strategy", message, "Run with ANSIBLE_STRATEGY=linear."))
        stage = host.inputs[STAGE]
        outcome = _STAGES[stage](host)
        self._undoes = host.run_id if stage == "after" and steps.must_undo(host) else None
        return outcome

    def _result(self, host: Host, outcome: Outcome, enforce: bool) -> dict[str, Any]:
        of_others = [finding for other in outcome.others.outcomes.values() for finding in other.findings]
        whole = replace(outcome, findings=[*outcome.findings, *of_others], skipped=False)
        return super()._result(host, whole, enforce) | ({"undo_run": self._undoes} if self._undoes else {})
