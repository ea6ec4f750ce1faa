# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from dataclasses import replace

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._core.variables import MANIFESTS, NODE_NAME, ROOT
from ..plugin_utils._features import variables
from ..plugin_utils._features.domain import FEATURES
from ..plugin_utils._features.examine import examine
from ..plugin_utils._report.registry import read_boots
from ..plugin_utils._run.domain import Step


class ActionModule(StepAction):
    step = Step(
        FEATURES.role,
        lambda host: examine(replace(host, read_boots=read_boots)),
        FEATURES.variables,
        (MANIFESTS, NODE_NAME, ROOT, *variables.VARIABLES),
    )
