# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._canary.domain import CANARY
from ..plugin_utils._canary.steps import gate
from ..plugin_utils._core import convert, variables
from ..plugin_utils._core.codes import VARIABLE_INVALID
from ..plugin_utils._core.findings import Policy, Refusal
from ..plugin_utils._core.inputs import Variable
from ..plugin_utils._steps.ledger import Ledger
from ..plugin_utils._steps.step import Host, Outcome

STEP = Variable("step", "examine", convert.choice(*CANARY.steps))


class ActionModule(StepAction):
    domain = CANARY
    options = (STEP,)

    _requires_connection = False
    _undoes: str | None = None

    def step(self, host: Host) -> Outcome:
        if host.playbook == "site":
            host.inputs.check([variables.CANARY])
            self._require_lockstep()
        step = host.inputs[STEP]
        outcome = CANARY.steps[step](host)
        self._undoes = host.run_id if step == "after" and gate.must_undo(host) else None
        return outcome

    def _require_lockstep(self) -> None:
        strategy = str(self._task.get_play().strategy)
        if strategy.endswith(("free", "host_pinned")):
            message = f"{variables.CANARY.name} needs a batch's hosts to keep in step, but the strategy is {strategy}"
            raise Refusal(VARIABLE_INVALID("strategy", message, "Run with ANSIBLE_STRATEGY=linear."))

    def _record(self, ledger: Ledger, host: Host, outcome: Outcome, policy: Policy) -> None:
        """A step that only prepares has not examined the node."""
        if outcome != Outcome():
            super()._record(ledger, host, outcome, policy)

    def _result(self, outcome: Outcome, policy: Policy, enforce: bool) -> dict[str, Any]:
        of_others = [finding for other in outcome.other_nodes.values() for finding in other.findings]
        whole = Outcome([*outcome.findings, *of_others], outcome.fleet_findings, facts=outcome.facts)
        whole.failed, whole.skipped = outcome.failed, outcome.skipped and not outcome.other_nodes
        return super()._result(whole, policy, enforce) | ({"undo_run": self._undoes} if self._undoes else {})
