"""A domain: all that the rest of the collection knows of one role."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic

from ...module_utils._facts.survey import Parts
from .._core.findings import Finding
from .._core.inputs import Variable
from .._sources.documents import Document
from .facts import Boots, F, Facts, Fleet
from .host import Host
from .outcome import Outcome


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
