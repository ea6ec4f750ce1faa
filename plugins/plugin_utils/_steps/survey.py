"""One survey of a node for all roles, since a module call costs about ten times any other task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...module_utils._survey.survey import Parts, Request, Survey
from .._core import typed, variables
from .._core.codes import ROOT_MISSING
from .._core.findings import Finding
from .ledger import Ledger
from .step import Host

typed.learn(Survey)


def request_for(host: Host, parts: Parts) -> Request:
    return Request(root=host.inputs[variables.ROOT], parts=parts, ahead=[])


def survey(host: Host, parts: Parts) -> Survey:
    """The first role of a playbook also asks for the later ones, which find their parts in the ledger."""
    ledger, request = Ledger(host.store), request_for(host, parts)
    key = host.name, request["root"]
    found = ledger.take_survey(key)
    if not (found and all(getattr(found, part) for part in parts)):
        request["parts"], request["ahead"] = host.later_parts | parts, sorted(host.later_parts.keys() - parts.keys())
        found = host.ask(Survey, "_survey", request)
    if host.later_parts:
        used: dict[str, Any] = dict.fromkeys(parts.keys() - host.later_parts.keys())
        ledger.keep_survey(key, replace(found, **used))
    ledger.note_stage(host.name, found.is_running)
    return found


def amend(host: Host, own: Survey, change: Callable[[Survey], Survey]) -> None:
    """For a role that has changed what later ones would read in the shared survey. `own` serves if there is none."""
    ledger, key = Ledger(host.store), (host.name, host.inputs[variables.ROOT])
    if host.later_parts:
        ledger.keep_survey(key, change(ledger.take_survey(key) or own))


def absent_root(host: Host, found: Survey, is_audit: bool) -> list[Finding]:
    """A mistyped nodeready_root would otherwise pass for an empty node."""
    root = host.inputs[variables.ROOT]
    message = f"nodeready_root is {root}, and there was no such directory on the host"
    return [] if found.has_root else [ROOT_MISSING(root, message, severity="error" if is_audit else "warning")]
