from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.domain import CNI
from ..plugin_utils._core.variables import CACHE_DIR, MANIFESTS, ROOT, RUN
from ..plugin_utils._plan.first_boot.kops_hook import with_hook_warning
from ..plugin_utils._steps.step import Host, Outcome


class ActionModule(StepAction):
    domain = CNI
    module = "cni_plugins"
    options = (MANIFESTS, ROOT, CACHE_DIR, RUN, *variables.VARIABLES)

    def step(self, host: Host) -> Outcome:
        return with_hook_warning(host, super().step(host))
