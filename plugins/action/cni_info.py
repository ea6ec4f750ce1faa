from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.domain import CNI
from ..plugin_utils._core.variables import ROOT


class ActionModule(StepAction):
    domain = CNI
    module = "cni_info"
    is_reported = False
    options = (ROOT, variables.BIN_DIR, variables.ARCH)
