# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._health.domain import HEALTH
from ..plugin_utils._health.examine import examine
from ..plugin_utils._run.domain import Step


class ActionModule(StepAction):
    step = Step(HEALTH.role, examine, HEALTH.variables, (MANIFESTS, NODE_NAME, ROOT, *HEALTH.variables))
