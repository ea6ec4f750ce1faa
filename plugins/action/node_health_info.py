from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._health.domain import HEALTH


class ActionModule(StepAction):
    domain = HEALTH
    module = "node_health_info"
    options = (MANIFESTS, NODE_NAME, ROOT)
