# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.failures import explain
from ..plugin_utils._ansible.step_action import report_will_judge
from ..plugin_utils._ansible.values import run_store
from ..plugin_utils._run.outcome import Outcome, ResultStore


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        results = ResultStore(run_store())
        host, role = str(task_vars["inventory_hostname"]), str(self._task.args["role"])
        failed = task_vars["ansible_failed_result"]
        # A step that has findings has recorded them itself.
        if "findings" not in failed:
            log = results.read(host)
            log.add(role, Outcome([explain(failed)], failed=True))
            results.write(host, log)
        if report_will_judge(task_vars):
            return {"changed": False}
        return {"changed": False, "failed": True, "msg": failed.get("msg")}
