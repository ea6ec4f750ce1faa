# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._ansible.values import TemplatedVariables
from ..plugin_utils._bottlerocket import variables
from ..plugin_utils._bottlerocket.domain import BOTTLEROCKET
from ..plugin_utils._core.inputs import Inputs
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME
from ..plugin_utils._plan.first_boot.bootstrap_container import render_user_data
from ..plugin_utils._steps.step import Host, Outcome


class ActionModule(StepAction):
    domain = BOTTLEROCKET
    module = "bottlerocket_user_data"
    options = (*variables.VARIABLES, variables.DEST, variables.AUDIT, MANIFESTS, NODE_NAME)

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        self._cni_inputs = Inputs(TemplatedVariables(task_vars, self._templar))
        return super().run(tmp, task_vars)

    def step(self, host: Host) -> Outcome:
        return render_user_data(host, self._cni_inputs)
