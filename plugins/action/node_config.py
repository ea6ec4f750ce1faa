from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._config import variables
from ..plugin_utils._config.domain import CONFIG
from ..plugin_utils._core.variables import MANIFESTS, ROOT, RUN
from ..plugin_utils._steps.plugin_directory import BIN_DIR


class ActionModule(StepAction):
    domain = CONFIG
    module = "node_config"
    options = (MANIFESTS, ROOT, BIN_DIR, RUN, *variables.VARIABLES, variables.STATE)
