"""A change to a node's plugins, and the plans for a rollback and a removal."""

from __future__ import annotations

import copy
import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._cni.apply import FileChange, Request
from ...module_utils._cni.binaries import Directory, PluginFile
from ...module_utils._cni.record import KEPT_DIR
from ...module_utils._facts import survey
from ...module_utils._node.files import same_content, short_digests
from ...module_utils._node.journal import RunStamp
from .._core.findings import Finding
from . import codes
from .node_plugins import NodePlugins


@dataclass
class Change:
    steps: list[FileChange] = field(default_factory=list)
    entries: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """Corrections to the record alone."""
    forgotten: list[str] = field(default_factory=list)
    """The paths among the entries that stop being ours, which the run reports."""
    rejected: dict[str, str] = field(default_factory=dict)
    """By path, the digests to record as having failed the proof."""
    chown: str | None = None
    """A directory to give to root."""
    relabel: list[str] = field(default_factory=list)
    """Paths to give the SELinux label that the policy wants."""
    is_rollback: bool = False
    is_held_back: bool = False
    """Whether steps were left out because their files failed an earlier proof."""
    findings: list[Finding] = field(default_factory=list)

    def lines(self, node: NodePlugins) -> list[str]:
        lines = [step.says for step in self.steps]
        lines += [f"forget {path}, which is not as we left it and not in the source" for path in self.forgotten]
        if self.chown:
            lines.append(f"give {self.chown} to root")
        lines += [f"correct the SELinux label of {path}" for path in self.relabel]
        if node.record.damage:
            lines.append("start a new install record")
        if node.record.interrupted and not self.steps:
            lines.append("complete the record of an interrupted change")
        return lines

    def replacements(self, node: NodePlugins) -> dict[str, str]:
        """By path, the digest of each new file that takes over from a different one that works."""
        digests = {step.path: step.after["sha256"] for step in self.steps if step.after and step.was_working}
        return {path: new for path, new in digests.items() if new != getattr(node.binary(path), "sha256", None)}

    def uploads(self) -> list[str]:
        return [posixpath.basename(step.path) for step in self.steps if step.origin == "upload"]

    def request(
        self, node: NodePlugins, verify: bool, source: dict[str, Any] | None, run: RunStamp, then: survey.Request
    ) -> Request:
        """`then` asks for the node as it is afterwards."""
        files = (path for path in self.relabel if path in node.record.files)
        paths = (*(step.path for step in self.steps), *self.entries, *files)
        return Request(
            steps=list(map(vars, self.steps)),
            entries=self.entries,
            stamps={path: getattr(node.binary(path), "stamp", None) for path in paths},
            rejected=self.rejected,
            chown=self.chown,
            relabel=self.relabel,
            is_rollback=self.is_rollback,
            run=run,
            can_run=node.seen.can_run,
            verify=verify,
            source=source,
            survey=then,
        )

    def diff(self, node: NodePlugins) -> dict[str, str] | None:
        before, after = [], []
        for step in self.steps:
            old, new = getattr(node.binary(step.path), "state", None) or {}, step.after or {}
            old_digest, new_digest = short_digests(old.get("sha256", ""), new.get("sha256", ""))
            before.append(_line(step.path, old, old_digest))
            after.append(_line(step.path, new, new_digest))
        if self.chown:
            before.append(f"{self.chown} owner {node.seen.directories[self.chown].uid}\n")
            after.append(f"{self.chown} owner 0\n")
        return {"before": "".join(before), "after": "".join(after)} if before else None

    def foresee(self, node: NodePlugins) -> NodePlugins:
        """The node after this change, for a dry run."""
        seen = copy.deepcopy(node.seen)
        directories, record = seen.directories, seen.record
        for step in self.steps:
            directory, name = posixpath.split(step.path)
            files = directories.setdefault(directory, Directory(seen.uid, seen.gid, 0o755)).files
            files.pop(name, None)
            if step.after:
                files[name] = PluginFile(state=step.after, sha256=step.after.get("sha256"))
        for path in self.relabel:
            directory, name = posixpath.split(path)
            (directories.get(path) or directories[directory].files[name]).label = None
        entries = record.files | {step.path: step.entry for step in self.steps} | self.entries
        record.files = {path: entry for path, entry in entries.items() if entry}
        record.damage, record.interrupted = None, False
        if self.chown:
            directories[self.chown].uid = 0
            directories[self.chown].mode |= 0o700
        return NodePlugins(replace(node.survey, plugins=seen), node.request, node.bin_dir, node.foreseen_dirs)


def _line(path: str, state: dict[str, Any], digest: str) -> str:
    if not state:
        return ""
    if "link" in state:
        return f"{path} -> {state['link']}\n"
    return f"{path} {state['mode']:04o} {state['uid']}:{state['gid']} sha256:{digest}\n"


State = dict[str, Any] | None


def plan_rollback(node: NodePlugins, only: Collection[str] | None = None) -> Change:
    change = Change(is_rollback=True)
    for path, undo in sorted(node.record.undo.items()):
        if only is None or path in only:
            _go_back(change, node, path, wrote=undo["after"], earlier=undo["before"], entry=undo["entry"])
    return change


def replaced_so_far(node: NodePlugins, by_this_run: Collection[str]) -> dict[str, str]:
    """By path, the new digests of the working plugins that the last change replaced, its interrupted parts included."""
    return {
        path: after["sha256"]
        for path, undo in sorted(node.record.undo.items())
        if path in by_this_run or (undo["before"] or {}).get("working")
        if "sha256" in (after := undo["after"] or {}) and not same_content(undo["before"], after)
    }


def plan_removal(node: NodePlugins) -> Change:
    change = Change()
    for path, entry in sorted(node.record.files.items()):
        _go_back(change, node, path, wrote=entry, earlier=entry.get("displaced"), entry=None)
    return change


def _go_back(change: Change, node: NodePlugins, path: str, wrote: State, earlier: State, entry: State) -> None:
    binary = node.binary(path)
    if same_content(binary.state if binary else None, wrote):
        if binary or earlier:
            says = f"put back the earlier {path}" if earlier else f"remove {path}"
            was_working = bool(binary and not binary.defect)
            versions = binary.cni_versions if binary else None
            change.steps.append(
                FileChange(path, says, earlier, "kept" if earlier else None, entry, was_working, versions)
            )
        return
    # With something to put back the record keeps its entry, since that is what keeps the earlier file.
    if earlier is None and entry is None and path in node.record.files:
        change.entries[path] = None
    if binary or earlier:
        kept = f"; the earlier file is {KEPT_DIR}/{earlier['sha256']}" if earlier and "sha256" in earlier else ""
        message = f"{path} no longer holds what we wrote, so it stays as it is{kept}"
        finding = codes.REMOVAL_SKIPPED(posixpath.basename(path), message)
        is_not_back = earlier and not same_content(binary.state if binary else None, earlier)
        change.findings.append(finding.incomplete() if is_not_back else finding)


def losses(change: Change, node: NodePlugins, needed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each needed plugin that works now and would not afterwards, with a message. `needed` gives the reasons."""
    afterwards = change.foresee(node)
    for step in change.steps:
        name = posixpath.basename(step.path)
        in_use = name in needed and getattr(node.find(name), "path", None) == step.path
        if in_use and step.was_working and (loss := _loss(step, afterwards)):
            yield name, f"Pods need {step.path}, since {needed[name]}, and this would {loss}"


def _loss(step: FileChange, afterwards: NodePlugins) -> str | None:
    """What the step would do to a plugin in use, if the network cannot bear it."""
    name = posixpath.basename(step.path)
    if step.after is not None:
        is_working, supported = step.after.get("working", True), step.after.get("cni_versions")
    elif uncovered := afterwards.find(name):
        is_working, supported = not uncovered.defect, uncovered.cni_versions
    else:
        return "remove it"
    if not is_working:
        return "put back one that did not work"
    lacking = sorted(afterwards.cni_versions_for(name) - set(supported)) if supported else []
    return f"put back one that does not support cniVersion {lacking[0]}" if lacking else None
