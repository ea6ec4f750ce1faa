from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._domains.registry import read_boots
from ..plugin_utils._features import variables
from ..plugin_utils._features.domain import FEATURES
from ..plugin_utils._steps.boot import Boots
from ..plugin_utils._steps.step import Host


class ActionModule(StepAction):
    domain = FEATURES
    module = "node_features_info"
    options = (MANIFESTS, NODE_NAME, ROOT, *variables.VARIABLES)

    def read_boots(self, host: Host) -> Boots:
        return read_boots(host)
