"""Run one role's step for a host, and add its outcome to the host's log."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._core import convert, variables
from .._core.codes import VARIABLE_INVALID
from .._core.findings import CheckError, Finding, Unreachable
from .._core.inputs import Inputs, Variable
from .host import Host
from .outcome import Outcome
from .own_node import not_a_node

ENFORCE = Variable("enforce", False, convert.boolean, "bool")


@dataclass(frozen=True)
class Step:
    """What one of the collection's modules does."""

    role: str
    """The name under which the report shows the outcome."""
    run: Callable[[Host], Outcome]
    variables: tuple[Variable[Any], ...]
    """The role's variables. A misspelt name of one stops the step."""
    options: tuple[Variable[Any], ...] = ()
    """The variables that the task's options may override."""
    is_reported: Callable[[Outcome], bool] = lambda outcome: True

    @property
    def option_names(self) -> set[str]:
        return {variable.option for variable in (*self.options, ENFORCE)}


def run_step(step: Step, host: Host, task_run: str | None = None) -> Outcome:
    """`task_run` is the same for each try under `until`."""
    try:
        host.log.policy = variables.policy(host.inputs)
        outcome = _checked_run(step, host)
    except (CheckError, Unreachable) as error:
        outcome = Outcome.of_error(error)
    outcome = host.with_inputs(outcome)
    if step.is_reported(outcome):
        host.log.add(step.role, outcome, task_run)
        if (root := root_of(step, host)) and root not in host.log.roots:
            host.log.roots.append(root)
    return outcome


def root_of(step: Step, host: Host) -> str | None:
    """nodeready_root, where the step looks under another than /."""
    with suppress(CheckError):
        return host.other_root if variables.ROOT in step.options and not host.is_bottlerocket else None
    return None


def check_spelling(inputs: Inputs, of_roles: Iterable[Variable[Any]]) -> list[Finding]:
    """The misspelt variables that do not stop the run. A misspelt root or version would change the wrong thing."""
    misspelt = variables.policy(inputs).apply(inputs.misspelt((*variables.VARIABLES, *of_roles)))
    if any(finding.is_open_error for finding in misspelt):
        raise CheckError(*misspelt)
    return misspelt


def _checked_run(step: Step, host: Host) -> Outcome:
    for option in sorted(host.inputs.option_names - step.option_names):
        fix = f"Use: {', '.join(sorted(step.option_names))}."
        raise CheckError(VARIABLE_INVALID(option, f"There is no option {option}", fix))
    host.inputs.check([ENFORCE])
    misspelt = check_spelling(host.inputs, step.variables)
    outcome = (host.purpose.examines_fleet and not_a_node(host)) or step.run(host)
    outcome.findings += misspelt
    return outcome
