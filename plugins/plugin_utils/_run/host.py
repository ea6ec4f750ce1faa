"""A host as a step sees it: its variables, its manifests, and the survey of its node that all roles share."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ...module_utils._facts.survey import Parts, Request, Survey
from .._core import typed, variables
from .._core.codes import NODE_UNREACHABLE, ROOT_MISSING
from .._core.files import Decrypt
from .._core.findings import CheckError, Finding
from .._core.inputs import Inputs
from .._core.run_store import RunStore
from .._core.typed import from_json
from .._model import installers
from .._model.cluster.nodes import HostNames
from .._model.installers.model import ManagedOs
from .._model.live.reader import named_clusters
from .._model.providers import NAMED_FILES
from .._sources.reading import Manifests
from .facts import Boots, stage_of
from .outcome import HostLog, Outcome
from .playbooks import Purpose, purpose_of

T = TypeVar("T")


class NodeCall(Protocol):
    def __call__(
        self,
        module: str,
        request: Mapping[str, Any],
        upload: Path | None = None,
        secrets: dict[str, str] | None = None,
        scratch: bool = False,
    ) -> dict[str, Any]:
        """Run one of our private modules on the node and return its reply, or raise CheckError.

        The module is given the path of an upload. With `scratch` it gets that path and no file is sent:
        one call may write there what a later call of the same step reads.
        """


@dataclass(frozen=True)
class Host:
    name: str
    inputs: Inputs
    store: RunStore
    search_dirs: tuple[Path, ...]
    """Where a relative path on the controller is tried, in order."""
    call: NodeCall
    check_mode: bool = False
    playbook: str | None = None
    """The name of our playbook that is running; None in the operator's own."""
    later_parts: Parts = field(default_factory=Parts)
    """What the roles that follow in that playbook want surveyed."""
    decrypt: Decrypt | None = None
    warnings: list[Finding] = field(default_factory=list)
    """The findings about the inputs that the step has read."""
    read_boots: Callable[[Host], Boots] = lambda host: Boots()
    """Reads what user data says of nodes. The domain that knows user data provides it."""
    run_id: str = ""
    roles_left_out: tuple[str, ...] = ()
    """The playbook's roles that the tags leave out."""
    selected_nodes: Callable[[Collection[str]], list[str]] = list
    """Keeps the Nodes that nodeready_hosts and --limit select. With an inventory, they select hosts."""
    log: HostLog = field(default_factory=HostLog)
    """What the host's earlier steps found and did."""
    surveys: dict[str, Survey] = field(default_factory=dict)
    """By root: the survey that an earlier step of this task took on behalf of later ones."""
    given_manifests: Manifests | None = None
    """These take the place of those that its variables name, where the controller examines one cluster."""

    @property
    def purpose(self) -> Purpose:
        return purpose_of(self.playbook)

    def ask(self, reply: type[T], module: str, request: Mapping[str, Any], **delivery: Any) -> T:
        return from_json(reply, self.call(module, request, **delivery))

    @property
    def other_root(self) -> str | None:
        """nodeready_root, unless it is /. A result under it is not about the machine itself."""
        root = posixpath.normpath(self.inputs[variables.ROOT])
        return None if root in ("/", "//") else root

    @property
    def is_bottlerocket(self) -> bool:
        """The host stands for user data, and is never contacted."""
        return self.inputs[variables.OS] == "bottlerocket" and not self.inputs.has(variables.POD_TARGET)

    @property
    def managed_os(self) -> ManagedOs | None:
        """The node's OS, if it writes the node's files itself. Only a pod reaches such a node."""
        return installers.managed_os((self.inputs.foreign(variables.POD_TARGET) or {}).get("os_image"))

    @property
    def known_as(self) -> HostNames:
        """A variable that cannot be read is left to the step that needs it."""
        with suppress(CheckError):
            return HostNames(self.name, self.inputs[variables.NODE_NAME], self.inputs.foreign("ansible_host"))
        return HostNames(self.name)

    def group(self, name: str) -> list[str]:
        """The hosts of a group of the inventory."""
        return list(map(str, (self.inputs.foreign("groups") or {}).get(name, ())))

    def manifests(self) -> Manifests:
        return self.given_manifests or self._manifests

    @cached_property
    def _manifests(self) -> Manifests:
        inputs = self.inputs
        # An installer's variables come first, so that a manifest overrules them.
        entries = [*installers.inventory_documents(inputs.foreign), *inputs[variables.MANIFESTS]]
        output = inputs[variables.OUTPUT_DIR] if inputs[variables.MANIFESTS] else None
        exclude, clusters = inputs[variables.EXCLUDE], named_clusters(inputs, self.search_dirs, self.store)
        found = Manifests.find(entries, self.search_dirs, self.store, self.decrypt, exclude, output, clusters)
        # A copy of this host may have loaded the same documents in this task.
        if found == (earlier := self.log.manifests.get(found.key)):
            found = earlier
        self.warnings.extend(found.faults())
        self.log.manifests[found.key] = found
        if found.clusters:
            self.log.known_as = self.known_as
        return found

    def with_inputs(self, outcome: Outcome) -> Outcome:
        """A step's outcome, with the faults of the manifests that it asked for."""
        is_unreachable = any(finding.code == NODE_UNREACHABLE.name for finding in outcome.findings)
        with suppress(CheckError):
            if is_unreachable and self.purpose.audits and self.inputs[variables.KUBECONFIG]:
                self.manifests()  # The cluster may know that the host's Node is stopped or leaving.
        has_error = any(finding.severity == "error" for finding in self.warnings)
        is_fatal = has_error and not self.purpose.has_report and bool(self.unreadable_manifests())
        findings = list(dict.fromkeys([*outcome.findings, *self.warnings]))
        return replace(outcome, findings=findings, failed=outcome.failed or is_fatal)

    def unreadable_manifests(self) -> list[Finding]:
        """The errors that nodeready_ignore does not accept. The other files are read all the same."""
        faults = variables.policy(self.inputs).apply(self.manifests().faults())
        return [fault for fault in faults if fault.is_open_error]

    def require_readable_manifests(self) -> None:
        """A step that writes calls this, since what it would write may be wrong without a manifest."""
        if errors := self.unreadable_manifests():
            raise CheckError(*errors)


typed.learn(Survey)


def request_for(host: Host, parts: Parts) -> Request:
    root = host.inputs[variables.ROOT]
    return Request(root=root, parts=parts, installers=installers.for_node(), named_files=NAMED_FILES, ahead=[])


def survey(host: Host, parts: Parts) -> Survey:
    """The first role of a playbook also asks for the later ones. A part serves once, so a second call looks again."""
    request = request_for(host, parts)
    found = host.surveys.pop(request["root"], None)
    if not (found and all(getattr(found, part) for part in parts)):
        request["parts"], request["ahead"] = host.later_parts | parts, sorted(host.later_parts.keys() - parts.keys())
        asked_at = time.time()
        found = replace(host.ask(Survey, "_survey", request), asked_at=asked_at)
    if host.later_parts:
        used: dict[str, Any] = dict.fromkeys(parts.keys() - host.later_parts.keys())
        host.surveys[request["root"]] = replace(found, **used)
    host.log.stage = stage_of(found.is_running)
    return found


def amend(host: Host, own: Survey, change: Callable[[Survey], Survey]) -> None:
    """Update the shared survey after a change, for the later roles. `own` serves if there is none."""
    root = host.inputs[variables.ROOT]
    if host.later_parts:
        host.surveys[root] = change(host.surveys.get(root, own))


def absent_root(host: Host, found: Survey, is_audit: bool) -> list[Finding]:
    """A mistyped nodeready_root would otherwise pass for an empty node."""
    root = host.inputs[variables.ROOT]
    message = f"nodeready_root is {root}, and there was no such directory on the host"
    return [] if found.has_root else [ROOT_MISSING(root, message, severity="error" if is_audit else "warning")]
