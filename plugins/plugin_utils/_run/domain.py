"""A role as the rest of the collection knows it: its record, and the running of its step for a host."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic

from ...module_utils._facts.survey import Parts
from .._core import convert, variables
from .._core.codes import VARIABLE_INVALID
from .._core.findings import CheckError, Finding, Unreachable
from .._core.inputs import Inputs, Variable
from .._sources.documents import Document
from .facts import Boots, F, Facts, Fleet
from .host import Host
from .outcome import Outcome
from .own_node import not_a_node

ENFORCE = Variable("enforce", False, convert.boolean, "bool")


@dataclass(frozen=True)
class Section(Generic[F]):
    """A domain's part of the report."""

    anchor: str
    template: Path
    build: Callable[[Fleet[F]], object]
    """Gives the template its `section`. With nothing, the page leaves the section out."""
    heading: str | None = None
    """The heading, where it is not the domain's title."""
    last_lines: Callable[[Fleet[F]], list[str]] = lambda fleet: []
    """Gives the section's lines for the end of the terminal's summary."""


@dataclass(frozen=True)
class Domain(Generic[F]):
    """F is the type of its facts about a node."""

    role: str
    """The role's name, which is also its tag and its key in report.json."""
    title: str
    variables: tuple[Variable[Any], ...]
    codes: ModuleType
    """The module that declares its finding codes."""
    playbooks: tuple[str, ...]
    section: Section[F]
    more_sections: tuple[Section[F], ...] = ()
    survey: Callable[[Host], Parts] = lambda host: Parts()
    """What an earlier role's survey can ask on its behalf."""
    check_manifests: Callable[[Host], list[Finding]] | None = None
    """What the plan playbook can find in the manifests alone."""
    plan_facts: Callable[[Host], Facts | None] | None = None
    """What its sections show in a plan's report, where check_fleet does not run."""
    takes: Callable[[list[Document]], Iterable[tuple[str, str]]] | None = None
    """The documents that it checks, for the report's list of inputs: each one's source, and what it is."""
    check_fleet: Callable[[Mapping[str, F], Sequence[str]], Outcome] | None = None
    """Runs once, with each host's facts and the names of the hosts that gave none."""
    revise: Callable[[Mapping[str, Outcome]], Mapping[str, Outcome]] | None = None
    """Runs once before that, and gives the hosts' outcomes as the other hosts' results leave them."""
    examine_nodes: Callable[[Host, Mapping[str, str]], Mapping[str, Outcome]] | None = None
    """What a live cluster alone tells of these Nodes, each given with its name in the report, by that name. It runs
    once, on the controller."""
    read_boots: Callable[[Host], Boots] | None = None
    """What user data says of nodes that boot from it, for any other domain. One domain has it."""
    renders: bool = False
    """It writes files for hosts that are never contacted. Such a host is `rendered`, and no other host needs it."""

    @property
    def sections(self) -> tuple[Section[F], ...]:
        return self.section, *self.more_sections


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
