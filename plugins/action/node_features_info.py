from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._features import variables
from ..plugin_utils._features.domain import FEATURES


class ActionModule(StepAction):
    domain = FEATURES
    module = "node_features_info"
    options = (MANIFESTS, NODE_NAME, ROOT, *variables.VARIABLES)
