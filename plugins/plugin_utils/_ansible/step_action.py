"""The bases of our action plugins: build a Host, run steps on it, and turn their outcomes into a task's result."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import yaml
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import action_loader

from .._core.codes import NODE_FAILED
from .._core.findings import CheckError, Unreachable
from .._core.inputs import Inputs
from .._run.domain import ENFORCE, Step, root_of, run_step
from .._run.host import Host
from .._run.outcome import Outcome, ResultStore
from .._run.playbooks import purpose_of
from . import failures, internals, node_call
from .play import invocation, selected_nodes, skips_report
from .values import TemplatedVariables, decrypt, plain, run_store, search_dirs, task_result

PLAYBOOK = "__nodeready_playbook"
"""Set by our playbooks to their name."""

_FETCH = "_cni_fetch"
"""The one call that is an ordinary module, since it downloads with Ansible's own code."""

_RUNS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""An ID for each task that this fork has run. Each loop item has a task of its own, and a retry has the same."""
_COLLECTION = "nodeready.k8s"
_GROUP = "nodeready"
_RUNTIME_FILE = Path(__file__).parents[3] / "meta/runtime.yml"


def report_will_judge(task_vars: Any) -> bool:
    """Without the report, a node must fail in its own task. A plan's report cannot be skipped alone."""
    purpose = purpose_of(plain(task_vars.get(PLAYBOOK)))
    return purpose.plans or (purpose.has_report and not skips_report(task_vars))


class HostAction(ActionBase):
    """A task that runs steps for its host."""

    _supports_async = False
    _lost_connection: AnsibleConnectionFailure | None = None
    _discovered: Any = None
    """The node's Python, if Ansible had to look for it. As a fact, it spares the later tasks that search."""

    @contextmanager
    def _logged_host(self, task_vars: Any) -> Iterator[Host]:
        """The host's log is read once, and written once when the steps have run."""
        host = self._host(task_vars)
        results = ResultStore(host.store)
        log = results.read(host.name)
        try:
            yield replace(host, log=log)
        finally:
            results.write(host.name, log)

    def _host(self, task_vars: Any) -> Host:
        retried_at = time.monotonic() if self._task in _RUNS else 0
        store = replace(run_store(), task=internals.task_id(self._task), retried_at=retried_at)
        _RUNS.setdefault(self._task, uuid.uuid4().hex)
        inputs = Inputs(TemplatedVariables(task_vars, self._templar))
        return Host(
            str(task_vars["inventory_hostname"]),
            inputs,
            store,
            search_dirs(task_vars),
            partial(self._call, task_vars),
            bool(self._task.check_mode),
            plain(task_vars.get(PLAYBOOK)),
            decrypt=partial(decrypt, self._loader),
            run_id=ResultStore(store).run_id(),
            selected_nodes=partial(selected_nodes, task_vars, inputs, self._loader),
        )

    def _result(self, host: Host, outcome: Outcome, enforce: bool) -> dict[str, Any]:
        policy = host.log.policy
        complete = partial(invocation().completed, hosts=[host.name] if host.group("all") else [])
        findings = policy.apply(map(complete, [*outcome.findings, *outcome.fleet_findings]))
        after_rollback = policy.apply(map(complete, outcome.rollback.findings))
        blocking = policy.blocking(findings) or ([] if host.check_mode else policy.incomplete(findings))
        result = (outcome.facts.returned() if outcome.facts else {}) | {
            "changed": bool(outcome.changes),
            "changes": outcome.changes,
            "findings": [finding.as_dict() for finding in dict.fromkeys([*findings, *after_rollback])],
            "ready": not (blocking or outcome.failed or policy.blocking(after_rollback)),
        }
        if outcome.skipped:
            result["msg"] = "Not for this kind of host."
        if outcome.diff and self._task.diff:
            result["diff"] = outcome.diff
        if outcome.failed or (enforce and blocking):
            causes = blocking or [finding for finding in findings if finding.severity == "error"]
            result |= {"failed": True, "msg": "\n".join(map(str, causes))}
        return result

    def _task_result(self, result: dict[str, Any]) -> dict[str, Any]:
        return task_result(self._task, result | ({"ansible_facts": self._discovered} if self._discovered else {}))

    def _call(
        self,
        task_vars: dict[str, Any],
        module: str,
        request: Mapping[str, Any],
        upload: Path | None = None,
        secrets: dict[str, str] | None = None,
        scratch: bool = False,
    ) -> dict[str, Any]:
        arguments: dict[str, Any]
        try:
            if module == _FETCH:
                arguments = {"request": request, "secrets": secrets}
            else:
                module, arguments = "_node", node_call.options(module, request, run_store())
            if content := node_call.attachment(upload):
                arguments["attachment"] = content
            elif upload or scratch:
                arguments["upload"] = internals.upload(self, upload)
            result = failures.despite_broken_pipes(
                partial(self._execute_module, f"nodeready.k8s.{module}", arguments, task_vars=task_vars)
            )
        except AnsibleConnectionFailure as error:
            self._lost_connection = error
            raise Unreachable(failures.unreachable(error)) from None
        except AnsibleError as error:
            result = {"msg": str(error)}
        self._discovered = result.get("ansible_facts") or self._discovered
        if "refusal" in result:
            raise CheckError(NODE_FAILED("node", plain(result["refusal"]["message"]), plain(result["refusal"]["fix"])))
        if "reply" not in result:
            raise CheckError(failures.explain(result))
        reply: dict[str, Any] = json.loads(json.dumps(result["reply"]))  # as plain does, in a tenth of the time
        return reply


class StepAction(HostAction):
    """A task that runs one step, with the task's options."""

    step: ClassVar[Step]

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        return self._task_result(self._run_step(task_vars))

    def _run_step(self, task_vars: Any) -> dict[str, Any]:
        arguments = own_arguments(self._task, self._templar, self.step.option_names)
        with self._logged_host(task_vars) as host:
            if host.purpose.has_report and host.log.unreachable:
                return {"changed": False, "msg": "The node is unreachable."}
            host = replace(host, inputs=host.inputs.with_options(plain(arguments)))
            outcome = run_step(self._step(), host, _RUNS[self._task])
        if self._lost_connection and not (host.purpose.has_report or self._task.ignore_unreachable):
            raise self._lost_connection
        enforce = False
        with suppress(CheckError):  # The step has reported a bad value.
            enforce = host.inputs[ENFORCE] and not report_will_judge(task_vars)
        root = root_of(self.step, host)
        return self._result(host, outcome, enforce) | ({"root": root} if root else {})

    def _step(self) -> Step:
        return self.step


def own_arguments(task: Any, templar: Any, known: set[str]) -> dict[str, Any]:
    """The task's arguments, without the group's defaults that are meant for other modules."""
    foreign = set(task.args) - known
    # A default that no module takes stays, to be refused: without a misspelt root we would change the machine itself.
    passed_over = foreign and foreign & _group_defaults(task, templar) & _group_options()
    return {name: value for name, value in task.args.items() if name not in passed_over}


def _group_defaults(task: Any, templar: Any) -> set[str]:
    by_target = {target: defaults for level in task.module_defaults or () for target, defaults in level.items()}
    defaults = by_target.get(f"group/{_COLLECTION}.{_GROUP}") or {}
    return set(templar.template(defaults) if isinstance(defaults, str) else defaults)


def _group_options() -> set[str]:
    modules = yaml.safe_load(_RUNTIME_FILE.read_text(encoding="utf-8"))["action_groups"][_GROUP]
    actions = (action_loader.get(f"{_COLLECTION}.{module}", class_only=True) for module in modules)
    return {variable.option for action in actions for variable in action.step.options}
