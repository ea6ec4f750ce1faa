# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._bottlerocket import variables
from ..plugin_utils._bottlerocket.domain import BOTTLEROCKET
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME
from ..plugin_utils._plan.install import render_user_data
from ..plugin_utils._run.domain import Step


class ActionModule(StepAction):
    step = Step(
        BOTTLEROCKET.role,
        render_user_data,
        BOTTLEROCKET.variables,
        (*variables.VARIABLES, variables.DEST, variables.AUDIT, MANIFESTS, NODE_NAME),
    )
