from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._features import variables
from ..plugin_utils._features.steps.examine import examine
from ..plugin_utils._steps.step import Host, Outcome


class ActionModule(StepAction):
    role = "node_features"
    options = (MANIFESTS, NODE_NAME, ROOT, *variables.VARIABLES)
    domain_variables = variables.VARIABLES

    def step(self, host: Host) -> Outcome:
        return examine(host)
