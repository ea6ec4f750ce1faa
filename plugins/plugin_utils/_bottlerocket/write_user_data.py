"""Render one host's user data, and keep its files on the controller. The host is never contacted."""

from __future__ import annotations

import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from .._core import convert, files
from .._core import variables as core
from .._core.findings import CheckError, codes_in
from .._core.inputs import checked
from .._run.host import Host
from .._run.outcome import Outcome
from . import codes, drift, render, variables
from .compose import Containers, Request, compose
from .layers import Layer
from .merge_patch import PATCH_HEADING
from .render import SUFFIXES, Rendering, encoded, errors, is_read
from .report import Container, UserDataFacts, boot_of
from .settings.model import Table, nested, table_at
from .settings.target import Target
from .settings.values import masked_texts, without_login
from .sources import terraform
from .sources.candidate import Candidate
from .sources.selection import choose, find_candidates
from .write_back import WriteBack, write_back

_AFTER_RENDERING = (codes.NOT_CARRIED, codes.VALUE_CONVERTED, codes.FILE_OUTDATED, codes.DRIFT, codes.KUBELET_REFUSES)
_ALL_CODES = codes_in(codes)
_MODE = 0o600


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
        output = UserDataFiles(_destination(host), content, target.encoding, patch, result.fragment.encode(), is_whole)
        _keep(output, host, outcome, facts)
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


def _keep(output: UserDataFiles, host: Host, outcome: Outcome, facts: UserDataFacts) -> None:
    """Bring the files up to date or, in an audit and under --check, say that they are not."""
    changes = [f"remove {path}" for path in output.leftovers()] + [f"write {path}" for path in output.outdated()]
    is_audit = host.inputs[variables.AUDIT]
    if is_audit and output.are_misleading():
        outcome.findings.append(codes.FILE_OUTDATED("file", "The rendered user data is not what the inputs give"))
        return
    if is_audit and not output.on_disk():
        return
    if changes and not is_audit:
        outcome.changes, outcome.diff = changes, output.diff() if output.is_whole else None
        if host.check_mode:
            outcome.skipped_codes += (codes.FILE_OUTDATED,)
            return
        output.write()
    outcome.facts = replace(
        facts,
        file=str(output.path) if output.is_whole else None,
        encoded_file=str(output.path_for(output.encoding)) if output.is_whole and output.encoding != "plain" else None,
        patch_file=str(output.patch_path) if output.patch and output.patch_path.exists() else None,
        fragment_file=str(output.fragment_path) if output.fragment_path.exists() else None,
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


@dataclass(frozen=True)
class UserDataFiles:
    """The TOML file and, beside it, its encoded form, its patch and its fragment."""

    path: Path
    content: bytes
    encoding: str
    patch: bytes | None = None
    fragment: bytes = b""
    is_whole: bool = True
    """False where a part of the user data is not known yet. Then only the fragment is kept current."""

    @property
    def patch_path(self) -> Path:
        return self.path.with_name(f"{self.path.name.removesuffix('.toml')}.patch.yaml")

    @property
    def fragment_path(self) -> Path:
        return self.path.with_name(f"{self.path.name.removesuffix('.toml')}.fragment.toml")

    def path_for(self, encoding: str) -> Path:
        return self.path.with_name(self.path.name + SUFFIXES[encoding])

    def outdated(self) -> dict[Path, bytes]:
        """The files to write. The TOML comes last, so that a run that is cut short is done again."""
        wanted = {self.fragment_path: self.fragment} | ({self.patch_path: self.patch} if self.patch else {})
        encodings = (self.encoding, "plain") if self.is_whole else ()
        wanted |= {self.path_for(encoding): encoded(self.content, encoding) for encoding in encodings}
        return {path: content for path, content in wanted.items() if not files.holds(path, content, _MODE)}

    def leftovers(self) -> list[Path]:
        """Files that we wrote and no longer keep current, which someone might still launch with or apply."""
        earlier = self.on_disk()
        others = [encoding for encoding in SUFFIXES if encoding not in (self.encoding, "plain")]
        found = [
            self.path_for(name) for name in others if files.holds(self.path_for(name), encoded(earlier, name), _MODE)
        ]
        is_stale = not self.patch and _content(self.patch_path).startswith(PATCH_HEADING.encode())
        return [*found, self.patch_path] if is_stale else found

    def are_misleading(self) -> bool:
        """Whether what is there is out of date. An earlier release wrote no patch or fragment, which is no fault."""
        absent = [path for path in (self.patch_path, self.fragment_path) if not path.exists()]
        return bool(self.on_disk() and (self.leftovers() or self.outdated().keys() - absent))

    def on_disk(self) -> bytes:
        return _content(self.path)

    def write(self) -> None:
        for path in self.leftovers():
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise files.unwritable(path, error) from None
        for path, content in self.outdated().items():
            files.write(path, content, _MODE)

    def diff(self) -> dict[str, str]:
        before, after = masked_texts(_settings(self.on_disk()), _settings(self.content))
        return {"before_header": str(self.path), "after_header": str(self.path), "before": before, "after": after}


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _settings(content: bytes) -> Table:
    try:
        settings = tomllib.loads(content.decode()).get("settings")
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
