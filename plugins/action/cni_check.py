from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.look import check
from ..plugin_utils._core.step import Host, Outcome
from ..plugin_utils._core.variables import MANIFESTS, ROOT
from ..plugin_utils._fleet.first_boot.kops import with_hook_warning


class ActionModule(StepAction):
    role = "cni_plugins"
    options = (MANIFESTS, ROOT, variables.BIN_DIR, variables.EXTRA, variables.ARCH, variables.VERIFY)
    domain_variables = variables.VARIABLES

    def step(self, host: Host) -> Outcome:
        return with_hook_warning(host, check(host))
