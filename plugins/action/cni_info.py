from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.steps.inspect import info
from ..plugin_utils._core.variables import ROOT
from ..plugin_utils._steps.step import Host, Outcome


class ActionModule(StepAction):
    options = (ROOT, variables.BIN_DIR, variables.ARCH)
    domain_variables = variables.VARIABLES

    def step(self, host: Host) -> Outcome:
        return info(host)
