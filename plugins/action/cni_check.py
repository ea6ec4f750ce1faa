# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils._ansible.step_action import StepAction
from ..plugin_utils._cni import variables
from ..plugin_utils._cni.domain import CNI
from ..plugin_utils._cni.inspect import check
from ..plugin_utils._core.variables import MANIFESTS, ROOT
from ..plugin_utils._plan.kops_hook import with_hook_warning
from ..plugin_utils._run.domain import Step


class ActionModule(StepAction):
    step = Step(
        CNI.role,
        lambda host: with_hook_warning(host, check(host)),
        CNI.variables,
        (
            *(MANIFESTS, ROOT, variables.BIN_DIR, variables.EXTRA, variables.ARCH, variables.VERIFY),
            *(variables.SOURCE, variables.CHECKSUM, variables.VERSION),
        ),
    )
