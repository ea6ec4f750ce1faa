# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._ansible.values import TemplatedVariables
from ..plugin_utils._core.findings import CheckError
from ..plugin_utils._core.inputs import Inputs
from ..plugin_utils._plan.step import VARIABLES, PlanFacts, discard_files, plan, terminal_text
from ..plugin_utils._report.inputs import list_inputs
from ..plugin_utils._report.registry import read_boots
from ..plugin_utils._run.domain import Step
from ..plugin_utils._run.host import Host
from ..plugin_utils._run.outcome import Outcome


def _plan_and_print(host: Host) -> Outcome:
    outcome = plan(replace(host, read_boots=read_boots))
    facts = outcome.facts if isinstance(outcome.facts, PlanFacts) else None
    if text := terminal_text(facts, list_inputs([host.manifests()]), host.name, host.check_mode):
        Display().display(f"\n{text}\n\n")
    return outcome


class ActionModule(StepAction):
    step = Step("plan", _plan_and_print, VARIABLES)

    _requires_connection = False

    def _run_step(self, task_vars: Any) -> dict[str, Any]:
        result = super()._run_step(task_vars)
        # Here, since a bad variable is refused before the step begins. The run fails for that cause anyway.
        if result.get("failed") and not self._task.check_mode:
            with suppress(CheckError):
                discard_files(Inputs(TemplatedVariables(task_vars, self._templar)))
        return result
