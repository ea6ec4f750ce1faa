# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from functools import partial

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni.converge import refuse_harmful_rollback
from ..plugin_utils._config import variables
from ..plugin_utils._config.converge import converge
from ..plugin_utils._config.domain import CONFIG
from ..plugin_utils._core.variables import MANIFESTS, ROOT, RUN
from ..plugin_utils._run.domain import Step
from ..plugin_utils._run.facts import BIN_DIR


class ActionModule(StepAction):
    step = Step(
        CONFIG.role,
        partial(converge, check_plugins=refuse_harmful_rollback),
        CONFIG.variables,
        (MANIFESTS, ROOT, BIN_DIR, RUN, *variables.VARIABLES, variables.STATE),
    )
