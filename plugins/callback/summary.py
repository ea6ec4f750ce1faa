# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: summary
type: stdout
short_description: Show progress, and then only the verdict
version_added: 2.0.0
author: The nodeready.k8s maintainers (!UNKNOWN)
description:
  - While one of the collection's playbooks runs, shows how many nodes are done in place of each task's output.
  - Warnings, diffs, and failures that the verdict does not explain are still shown.
  - Every other play is shown as by P(ansible.builtin.default#callback), and so is everything with C(-v).
requirements:
  - Set C(stdout_callback = nodeready.k8s.summary) in C(ansible.cfg), or C(ANSIBLE_STDOUT_CALLBACK) in the environment.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ansible.plugins.callback.default import CallbackModule as DefaultCallback

from ..plugin_utils._ansible import internals
from ..plugin_utils._ansible.screen import ProgressLine
from ..plugin_utils._ansible.values import is_written_by_us
from ..plugin_utils._core.text import counted

_ROLES = "nodeready.k8s._roles"
_ON_SOME_NODES = ("nodeready.k8s._traffic", "nodeready.k8s._canary")
_REPORT = "nodeready.k8s._report"
_VERDICT = "nodeready.k8s._verdict"


class CallbackModule(DefaultCallback):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "nodeready.k8s.summary"

    def __init__(self) -> None:
        super().__init__()
        self._progress = ProgressLine()
        self._is_quiet = False
        self._needs_recap = False
        self._failed_in_verdict: Collection[str] | None = None
        """None until the verdict is given."""
        self._awaiting_verdict: list[Any] = []
        """The failed results that the verdict will explain."""
        self._node_count = 0
        self._done: defaultdict[str, set[str]] = defaultdict(set)
        """The hosts that have finished a task, by the task's name."""

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._progress.clear()
        self._is_quiet = not self._display.verbosity and is_written_by_us(play)
        if self._is_quiet:
            self._play, self._node_count = play, len(internals.hosts_of_all_batches(play))
        else:
            self._needs_recap = True
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if self._is_quiet:
            self._last_task_name = None  # A banner that is printed later takes its name from the task.
            self._show_progress(task)
        else:
            super().v2_playbook_on_task_start(task, is_conditional)

    def v2_runner_on_ok(self, result: Any) -> None:
        if not self._is_quiet:
            super().v2_runner_on_ok(result)
            return
        _host, action, values = self._finished(result)
        if action == _REPORT:
            self._failed_in_verdict = values["failures"]
            self._awaiting_verdict.clear()
            self._done.clear()

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if self._is_quiet:
            host, action, values = self._finished(result)
            if action == _VERDICT and host in (self._failed_in_verdict or ()):
                return
            if "findings" in values:
                self._awaiting_verdict.append(result)
                return
        self._progress.clear()
        self._needs_recap = True
        super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._progress.clear()
        self._needs_recap = True
        super().v2_runner_on_unreachable(result)

    def v2_on_file_diff(self, result: Any) -> None:
        self._progress.clear()
        super().v2_on_file_diff(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        if not self._is_quiet:
            super().v2_runner_on_skipped(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if not self._is_quiet:
            super().v2_runner_item_on_ok(result)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if not self._is_quiet:
            super().v2_playbook_on_include(included_file)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if not self._is_quiet:
            super().v2_playbook_on_no_hosts_matched()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._progress.clear()
        unexplained, self._awaiting_verdict = self._awaiting_verdict, []
        for result in unexplained:
            super().v2_runner_on_failed(result)
        has_said_all = self._failed_in_verdict is not None and not (unexplained or self._needs_recap)
        if not has_said_all or self.get_option("show_custom_stats"):
            super().v2_playbook_on_stats(stats)
        self._needs_recap, self._failed_in_verdict = False, None
        self._done.clear()

    def _finished(self, result: Any) -> tuple[str, str, Any]:
        """Count the host and show its warnings. Returns its name, the task's action and the result's values."""
        host, task, values = internals.parts_of(result)
        if values.get("warnings") or values.get("deprecations"):
            self._progress.clear()
            self._handle_warnings(values)
        self._done[task.name].add(host.name)
        self._show_progress(task)
        return host.name, task.action, values

    def _show_progress(self, task: Any) -> None:
        done = len(self._done[task.name])
        if task.action == _ROLES:
            of_all = f"{done:,} of {counted(self._node_count, 'node')}"
            self._progress.show(f"{task.name}: {of_all} done", is_last=done == self._node_count)
        elif task.action in _ON_SOME_NODES:
            self._progress.show(f"{task.name}: {counted(done, 'node')} done")
