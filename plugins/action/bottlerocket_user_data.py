# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._bottlerocket import variables
from ..plugin_utils._bottlerocket.step import step
from ..plugin_utils._core.step import Host, Outcome
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME


class ActionModule(StepAction):
    role = "bottlerocket"
    options = (*variables.VARIABLES, variables.DEST, variables.AUDIT, MANIFESTS, NODE_NAME)
    domain_variables = variables.VARIABLES

    def step(self, host: Host) -> Outcome:
        return step(host)
