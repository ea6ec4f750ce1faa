from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.domain import CNI
from ..plugin_utils._core.variables import MANIFESTS, ROOT
from ..plugin_utils._plan.first_boot.kops_hook import with_hook_warning
from ..plugin_utils._steps.step import Host, Outcome


class ActionModule(StepAction):
    domain = CNI
    module = "cni_check"
    options = (
        *(MANIFESTS, ROOT, variables.BIN_DIR, variables.EXTRA, variables.ARCH, variables.VERIFY),
        *(variables.SOURCE, variables.CHECKSUM, variables.VERSION),
    )

    def step(self, host: Host) -> Outcome:
        return with_hook_warning(host, super().step(host))
