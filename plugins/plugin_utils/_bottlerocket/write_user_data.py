"""Render one host's user data on the controller. The host is never contacted."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from .._core import convert
from .._core import variables as core
from .._core.findings import CheckError, Code
from .._core.inputs import checked
from .._run.host import Host
from .._run.outcome import Outcome
from . import codes, drift, render, variables
from .compose import Containers, Request, compose
from .layers import Layer
from .output import UserDataFiles, without_login
from .render import Rendering, errors, is_read
from .report import Container, UserDataFacts, boot_of
from .settings.model import Table, nested, table_at
from .settings.target import Target
from .sources import terraform
from .sources.candidate import Candidate
from .sources.selection import choose, find_candidates
from .write_back import WriteBack, write_back

_AFTER_RENDERING = (codes.NOT_CARRIED, codes.VALUE_CONVERTED, codes.FILE_OUTDATED, codes.DRIFT, codes.KUBELET_REFUSES)
_ALL_CODES = tuple(code for code in vars(codes).values() if isinstance(code, Code))


def step(host: Host, extra_containers: Containers = ()) -> Outcome:
    inputs = host.inputs
    # A task that names a file wants it, whatever host it runs for.
    if not host.is_bottlerocket and not inputs.is_set(variables.DEST):
        socket = host.managed_os and host.managed_os.settings_socket
        return drift.compare(host, socket) if socket else Outcome(skipped=True)
    inputs.check(variables.VARIABLES)
    host.require_readable_manifests()
    manifests = host.manifests()
    candidate = choose(manifests.extract(find_candidates), inputs[variables.OBJECT])
    request = replace(Request.of(inputs, candidate, extra_containers), host=_host_name(host, candidate))
    target = request.target
    guestinfo = list(render.check_guestinfo(target))
    edits_object = inputs[variables.WRITE_BACK] and not inputs[variables.AUDIT] and not errors(guestinfo)
    edit = write_back(host, candidate, request) if edits_object else WriteBack(candidate)
    candidate = edit.candidate
    result = compose(candidate, request)
    rendering, findings = result.rendering, [*result.findings, *guestinfo, *filter(None, [edit.refusal])]
    if manifests.sources and not candidate:
        message = "No object among the manifests is for Bottlerocket, so only the variables are rendered"
        findings += [codes.NO_INPUT(core.MANIFESTS.name, message), *manifests.extract(terraform.notes)]
    elif not (candidate or rendering.settings or errors(findings)):
        findings.append(codes.NO_INPUT("settings", "There is nothing to render: the user data is empty"))
    facts = replace(_facts(rendering, target, candidate), boot=boot_of(candidate, result.stack, is_host=True))
    outcome = Outcome(findings, facts=facts, failed=bool(errors([*rendering.findings, *guestinfo])))
    is_whole = all(map(is_read, result.stack))
    if outcome.failed:
        outcome.skipped_codes = _AFTER_RENDERING if is_whole else _ALL_CODES
    elif candidate and candidate.documents and not result.patch:
        outcome.skipped_codes = (codes.NOT_CARRIED,)
    if not (is_whole or inputs[variables.AUDIT]):
        unread = [found for layer in result.stack for found in layer.findings if found.code == codes.NOT_READ.name]
        outcome.findings = [found.incomplete() if found in unread else found for found in findings]
    if not outcome.failed:
        # An object that is edited in place needs no patch, unless the edit was refused.
        needs_patch = result.patch and (result.patch.fields or not inputs[variables.WRITE_BACK])
        content, patch = rendering.text.encode(), result.patch.text.encode() if result.patch and needs_patch else None
        files = UserDataFiles(_destination(host), content, target.encoding, patch, result.fragment.encode(), is_whole)
        _keep(files, host, outcome, facts)
        _compare_with_node(host, rendering.settings, outcome)
    if edit.changes:
        outcome.changes = [*edit.changes, *outcome.changes]
        outcome.diff = (outcome.diff or {}) | {"prepared": edit.diff}
    if not edits_object:
        outcome.skipped_codes += (codes.NOT_EDITED,)
    return outcome


def _host_name(host: Host, candidate: Candidate | None) -> list[Layer]:
    if not (candidate and candidate.uses_kubeadm):
        return []
    origin = f"{core.NODE_NAME.name} (by default the inventory name)"
    return [Layer(origin, nested("network.hostname", host.inputs[core.NODE_NAME] or host.name))]


def _compare_with_node(host: Host, settings: Table, outcome: Outcome) -> None:
    if host.inputs[variables.AUDIT] and host.inputs.is_set(variables.LIVE_SETTINGS):
        try:
            outcome.findings += drift.differences(settings, drift.live_settings(host))
            return
        except CheckError as error:
            outcome.findings += (finding.incomplete() for finding in error.findings)
    outcome.skipped_codes += (codes.DRIFT,)


def _destination(host: Host) -> Path:
    name = f"{quote(host.name, safe=':@+')}.toml"
    dest = host.inputs[variables.DEST]
    if dest is None:
        return host.inputs[core.OUTPUT_DIR] / "bottlerocket" / name
    path = checked(variables.DEST.name, convert.local_path, dest)
    return path / name if dest.endswith("/") or os.path.isdir(path) else path


def _keep(files: UserDataFiles, host: Host, outcome: Outcome, facts: UserDataFacts) -> None:
    """Bring the files up to date or, in an audit and under --check, say that they are not."""
    changes = [f"remove {path}" for path in files.leftovers()] + [f"write {path}" for path in files.outdated()]
    is_audit = host.inputs[variables.AUDIT]
    if is_audit and files.are_misleading():
        outcome.findings.append(codes.FILE_OUTDATED("file", "The rendered user data is not what the inputs give"))
        return
    if is_audit and not files.on_disk():
        return
    if changes and not is_audit:
        outcome.changes, outcome.diff = changes, files.diff() if files.is_whole else None
        if host.check_mode:
            outcome.skipped_codes += (codes.FILE_OUTDATED,)
            return
        files.write()
    outcome.facts = replace(
        facts,
        file=str(files.path) if files.is_whole else None,
        encoded_file=str(files.path_for(files.encoding)) if files.is_whole and files.encoding != "plain" else None,
        patch_file=str(files.patch_path) if files.patch and files.patch_path.exists() else None,
        fragment_file=str(files.fragment_path) if files.fragment_path.exists() else None,
    )


def _facts(rendering: Rendering, target: Target, candidate: Candidate | None) -> UserDataFacts:
    names = sorted(table_at(rendering.settings, "bootstrap-containers")) if rendering.text else []
    return UserDataFacts(
        object=candidate.label if candidate else None,
        platform=target.platform,
        encoding=target.encoding,
        size=render.counted_size(rendering.text.encode(), target.encoding),
        size_limit=render.SIZE_LIMITS.get(target.platform),
        guestinfo=render.guestinfo(target),
        bootstrap_containers=[_container(name, rendering.settings) for name in names],
    )


def _container(name: str, settings: Table) -> Container:
    table = table_at(settings, "bootstrap-containers", name)
    source = without_login(str(table["source"])) if "source" in table else None
    return Container(name, str(table.get("mode", "off")), table.get("essential") is True, source)
