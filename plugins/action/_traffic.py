# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from itertools import takewhile
from typing import Any

from ..plugin_utils._ansible.step_action import HostAction, report_will_judge
from ..plugin_utils._ansible.values import task_result
from ..plugin_utils._health.domain import HEALTH
from ..plugin_utils._health.traffic import send


class ActionModule(HostAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        batch = dict.fromkeys(map(str, task_vars["ansible_play_batch"]))
        earlier = takewhile(lambda name: name not in batch, map(str, task_vars["ansible_play_hosts_all"]))
        with self._logged_host(task_vars) as host:
            outcome = send(host, HEALTH.role, list(batch), list(earlier))
            host.log.replace_last(HEALTH.role, outcome)
        if self._lost_connection and not (host.purpose.has_report or self._task.ignore_unreachable):
            raise self._lost_connection
        will_judge = report_will_judge(task_vars)
        result = self._result(host, outcome, not will_judge)
        # Ansible stops when a whole batch fails, and the report must still run.
        return task_result(self._task, result | {"failed": False} if will_judge else result)
