# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import traceback
from dataclasses import replace
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible import failures
from ..plugin_utils._ansible.step_action import HostAction, report_will_judge
from ..plugin_utils._ansible.values import plain
from ..plugin_utils._report.conclusion import roles_left_out
from ..plugin_utils._report.registry import roles_of, wanted_after
from ..plugin_utils._run.domain import Step, run_step
from ..plugin_utils._run.host import Host
from ..plugin_utils._run.outcome import Outcome
from . import (
    bottlerocket_user_data,
    cni_check,
    cni_plugins,
    node_config,
    node_config_check,
    node_features_info,
    node_health_info,
)

_ROLLBACK = {"state": "rollback"}
_OPTIONS: dict[str, dict[Any, dict[str, Any]]] = {
    "site": {
        cni_plugins: {},
        node_config: {},
        bottlerocket_user_data: {},
        node_features_info: {},
        node_health_info: {},
    },
    "audit": {
        cni_check: {},
        node_config_check: {},
        bottlerocket_user_data: {"audit": True},
        node_features_info: {},
        node_health_info: {},
    },
    "rollback": {cni_plugins: _ROLLBACK, node_config: _ROLLBACK},
}
"""By playbook: the action of each role's one task, with its options. The registry gives their order."""


class ActionModule(HostAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        playbook, enforce = str(self._task.args["playbook"]), not report_will_judge(task_vars)
        left_out, results = self._roles_left_out(playbook, task_vars), {}
        with self._logged_host(task_vars) as shared:
            for step, options in _steps(playbook):
                if step.role in left_out or shared.log.unreachable:
                    continue
                later = wanted_after(step.role, {*roles_of(playbook)} - {*left_out}, shared)
                inputs = shared.inputs.with_options(options)
                host = replace(shared, inputs=inputs, warnings=[], later_parts=later, roles_left_out=left_out)
                results[step.role] = result = self._result(host, _run(step, host), enforce)
                if enforce and result.get("failed"):
                    break
        return self._task_result(_joined(results, enforce))

    def _roles_left_out(self, playbook: str, task_vars: Any) -> tuple[str, ...]:
        """A tag of the playbook that imports ours chooses every role, and so does one of the canaries' rollback."""
        tags, skip_tags = set(task_vars["ansible_run_tags"]), set(task_vars["ansible_skip_tags"])
        inherited = {tag for tag in plain(self._task.tags) if isinstance(tag, str)} - {*roles_of(playbook)}
        return roles_left_out(playbook, {"all"} if inherited & {*tags, "always"} else tags, skip_tags)


def _steps(playbook: str) -> list[tuple[Step, dict[str, Any]]]:
    steps = ((action.ActionModule.step, options) for action, options in _OPTIONS[playbook].items())
    by_role = {step.role: (step, options) for step, options in steps}
    return [by_role[role] for role in roles_of(playbook)]


def _run(step: Step, host: Host) -> Outcome:
    """A crash fails only its own role."""
    try:
        return run_step(step, host)
    except Exception as error:
        Display().vvv(traceback.format_exc())
        outcome = Outcome([failures.explain({"msg": f"{type(error).__name__}: {error}"})], failed=True)
        host.log.add(step.role, outcome)
        return outcome


def _joined(results: dict[str, dict[str, Any]], enforce: bool) -> dict[str, Any]:
    """Where the report gives the verdict, the task does not fail, since Ansible stops when a whole batch does."""
    joined = {
        "changed": any(result["changed"] for result in results.values()),
        "changes": [change for result in results.values() for change in result["changes"]],
        "findings": [finding for result in results.values() for finding in result["findings"]],
    }
    if diffs := [result["diff"] for result in results.values() if "diff" in result]:
        joined["diff"] = diffs
    causes = [result["msg"] for result in results.values() if result.get("failed")]
    return joined | ({"failed": True, "msg": "\n".join(causes)} if enforce and causes else {})
