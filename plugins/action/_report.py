# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Any

from ..plugin_utils._ansible import internals
from ..plugin_utils._ansible.play import has_no_inventory, invocation, matching, play_settings
from ..plugin_utils._ansible.screen import show_verdict
from ..plugin_utils._ansible.step_action import HostAction
from ..plugin_utils._ansible.values import plain, task_result
from ..plugin_utils._core.findings import CheckError
from ..plugin_utils._core.inputs import Inputs
from ..plugin_utils._core.text import utc_now
from ..plugin_utils._core.variables import BASELINE, RUN
from ..plugin_utils._pods.broker import remove_pods
from ..plugin_utils._report import baseline, conclusion
from ..plugin_utils._report.live_nodes import LiveNodes
from ..plugin_utils._report.model import Run
from ..plugin_utils._report.registry import read_boots, roles_of
from ..plugin_utils._run.outcome import Outcome, ResultStore
from ..plugin_utils._run.playbooks import batch_sizes, host_pattern


class ActionModule(HostAction):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        controller = replace(self._host(task_vars), read_boots=read_boots)
        playbook, results = controller.playbook, ResultStore(controller.store)
        in_play = dict.fromkeys(map(str, task_vars["ansible_play_hosts_all"]))
        if roles_of(playbook):
            fleet, own = self._fleet_of_our_playbook(task_vars)
        else:
            fleet, own = matching(list(self._task.get_play().hosts), task_vars, self._loader), []
        hosts = [name for name in fleet if name in in_play]
        logs = conclusion.gather(results, hosts, dropped=in_play.keys() - set(task_vars["ansible_play_hosts"]))
        tags, skip_tags = set(task_vars["ansible_run_tags"]), set(task_vars["ansible_skip_tags"])
        run = Run(
            playbook,
            utc_now(),
            controller.check_mode,
            tuple(name for name in fleet if name not in in_play),
            conclusion.roles_left_out(playbook, tags, skip_tags),
            conclusion.unknown_tags(tags),
            bool(skip_tags) or "all" not in tags,
            controller.run_id,
            started=results.start()["at"],
            invocation=invocation(),
        )
        if any(log.can_be_undone for log in logs.values()):
            run = replace(run, undo_command=run.invocation.undo_command(run.run_id))
        try:
            run = replace(run, undoes=controller.inputs[RUN])
            if path := controller.inputs[BASELINE]:
                # Once, since each batch of the operator's own play may write over it.
                run = replace(run, baseline=controller.store.once((run.run_id, path), lambda: baseline.read(path)))
        except CheckError as error:
            own.append(Outcome.of_error(error))
        # In the operator's own play, other hosts may still be using their pods.
        if playbook:
            own.append(Outcome(list(remove_pods(controller.store))))
        nodes = LiveNodes(run, logs, controller, own)
        nodes.gather(results.read("localhost") if roles_of(playbook) and has_no_inventory(task_vars) else None)
        result = conclusion.conclude(nodes.run, nodes.logs, controller, nodes.own)
        # In the operator's own play, a later batch adds to this report.
        if playbook:
            results.clear()
            # Ansible would run no later play if every host of a play failed, so one that passes stays with them.
            passing = (name for name in map(str, task_vars["ansible_play_hosts"]) if name not in result["failures"])
            results.keep_verdict_hosts([*result["failures"], *islice(passing, 1)])
        show_verdict(result["summary"])
        stats = {"data": result["stats"], "per_host": False, "aggregate": False}
        return task_result(self._task, {"changed": False, "failures": result["failures"], "ansible_stats": stats})

    def _fleet_of_our_playbook(self, task_vars: Any) -> tuple[list[str], list[Outcome]]:
        """The hosts that nodeready_hosts names, and what is wrong with the play's settings."""
        settings = play_settings(internals.play_variables(self._task), self._templar)
        inputs = Inputs(settings)
        fleet, own = [], [Outcome(list(conclusion.misplaced(settings, task_vars)))]
        try:
            pattern = host_pattern(inputs)
            fleet = matching(pattern, task_vars, self._loader)
            if set(fleet).isdisjoint(task_vars["ansible_play_hosts_all"]):
                sources = plain(task_vars["ansible_inventory_sources"])
                raise CheckError(conclusion.no_hosts(pattern, fleet, task_vars["groups"]["all"], sources))
            batch_sizes(inputs)
        except CheckError as error:
            own.append(Outcome.of_error(error))
        return fleet, own
