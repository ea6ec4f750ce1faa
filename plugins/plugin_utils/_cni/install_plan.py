"""Decide which files to put on a node."""

from __future__ import annotations

import posixpath
from typing import Any

from ...module_utils._cni.apply import FileChange
from .._core.codes import NODE_FAILED
from .._core.commands import playbook
from .._core.findings import CheckError
from .._core.inputs import Inputs
from .._core.versions import numbers
from . import codes, variables
from .change import Change
from .choice import has_own_source, is_named, release_on, upgrade_fix
from .delivery import Supply
from .needs import Requirements
from .node_plugins import Binary, NodePlugins, never_supported
from .plugin_checks import locked_out, ours_to_correct
from .releases import STANDARD, Release


def must_have(node: NodePlugins, needs: Requirements) -> set[str]:
    """What is required and not the provider's to bring, and what the node's own network needs now and lacks."""
    lacking = {name for name in node.needed_now & STANDARD if not _serves(node, node.find(name))}
    return needs.ours_to_supply() | lacking


def wants_a_source(node: NodePlugins, needs: Requirements, inputs: Inputs) -> bool:
    wanted, takes_all = _named(node, needs, inputs), needs.installs_everything(inputs[variables.SELECTION])
    if is_named(inputs, node.arch):
        return bool(takes_all or wanted)
    # A working node needs no download for spare plugins, unless it asks for them or we began its bundle.
    is_ours = any(entry.get("release") for entry in node.record.files.values())
    has_none = not any(_is_kept(node, needs, inputs, name) for name in STANDARD - needs.provided)
    is_asked_for = inputs.is_set(variables.SELECTION) or inputs[variables.REPLACE]
    if takes_all and (is_ours or has_none or is_asked_for):
        wanted |= Release.choose(release_on(node, needs), None, ()).plugins & STANDARD
    elif takes_all and not node.uses:
        wanted.update(needs.to_be_run())
    return bool(wanted and node.record.damage) or not all(_is_kept(node, needs, inputs, name) for name in wanted)


def _is_kept(node: NodePlugins, needs: Requirements, inputs: Inputs, name: str) -> bool:
    """Where no version or source is named: whether this plugin needs nothing from an archive."""
    binary = node.installed(name)
    is_filled_ahead = inputs.is_set(variables.BIN_DIR) and node.bin_dir not in node.search_dirs
    if not (binary or name in node.ours or is_filled_ahead):
        binary = node.find(name)
    if binary is None:
        return False
    if binary.defect:
        return binary.is_as_recorded and _has_wrong_permissions(node, binary)
    if not _serves(node, binary):
        # Another copy of the same release would be too old as well.
        return bool(binary.release) and numbers(binary.release) >= numbers(release_on(node, needs))
    return binary.is_as_recorded or name in needs.never_taken_over or not (binary.entry or inputs[variables.REPLACE])


def _named(node: NodePlugins, needs: Requirements, inputs: Inputs) -> set[str]:
    """The plugins to take from the source, if it has them, when it is not taken whole."""
    names = must_have(node, needs) | node.ours | needs.plugins_for_node(has_runtime=bool(node.runtime.name))
    if inputs[variables.REPLACE]:
        names |= {name for name in needs.required.keys() - needs.never_taken_over if node.installed(name)}
    # The operator's own source may hold a plugin that no release has.
    if has_own_source(inputs, node.arch):
        names |= {name for name in node.needed_now - needs.provided if not _serves(node, node.find(name))}
    return names


def _serves(node: NodePlugins, binary: Binary | None) -> bool:
    return bool(
        binary and not binary.defect and not any(map(binary.is_too_old_for, node.cni_versions_for(binary.name)))
    )


def plan_install(node: NodePlugins, needs: Requirements, inputs: Inputs, supply: Supply | None) -> Change:
    change = Change()
    if inputs[variables.FIX_OWNER] and locked_out(node, needs):
        change.chown = node.bin_dir
    if not is_named(inputs, node.arch):
        for binary in node.intact:
            if binary.entry and _is_kept(node, needs, inputs, binary.name):
                _maintain(change, node, binary, binary.entry)
    if supply:
        _Planner(node, needs, inputs, supply, change).plan()
    replaced = {step.path for step in change.steps}
    change.relabel = [path for path in ours_to_correct(node, bool(replaced)) if path not in replaced]
    return change


def _permissions(node: NodePlugins, old: Binary | None) -> dict[str, int]:
    """Root owns a plugin and alone may write it. Nobody may read it who could not read the file that it replaces."""
    state = (old and old.state) or {}
    mode = state.get("mode", 0o755) & 0o755
    if not mode & 0o100:
        mode |= 0o500 | (mode & 0o044) >> 2
    uid, has_group_access = node.seen.uid, mode >> 3 & 7 != mode & 7
    # Without root we cannot choose the group, and a setgid directory may choose another.
    gid = state.get("gid", node.seen.gid) if uid or has_group_access else 0
    return {"mode": mode, "uid": uid, "gid": gid}


def _has_wrong_permissions(node: NodePlugins, binary: Binary) -> bool:
    return not _permissions(node, binary).items() <= (binary.state or {}).items()


def _maintain(change: Change, node: NodePlugins, binary: Binary, entry: dict[str, Any]) -> None:
    """Correct the permissions or the record of a file of ours whose content stays."""
    if _has_wrong_permissions(node, binary):
        after, says = {"sha256": binary.sha256, **_permissions(node, binary)}, _words(node, binary.path, binary, None)
        was_working = _serves(node, binary)
        change.steps.append(FileChange(binary.path, says, after, "itself", entry, was_working, binary.cni_versions))
    elif entry.get("stamp") != binary.stamp:
        # Files from first boot or from a baked image: with a stamp, later runs need not hash them.
        _note(change, binary, entry)


def _note(change: Change, binary: Binary, entry: dict[str, Any]) -> None:
    seen = {"stamp": binary.stamp, "cni_versions": binary.cni_versions, "about": binary.about}
    change.entries[binary.path] = entry | seen


def _words(node: NodePlugins, path: str, binary: Binary | None, new_sha256: str | None) -> str:
    if binary is None:
        return f"install {path}"
    if binary.defect:
        return f"repair {path}, which {binary.defect}"
    if new_sha256 is None:
        return f"correct the owner and mode of {path}"
    if not _serves(node, binary):
        return f"upgrade {path}, which is too old for the node's network"
    if binary.entry is None:
        return f"take over {path}"
    return f"update {path}" if binary.is_as_recorded else f"repair {path}, which differs from what we installed"


class _Planner:
    def __init__(self, node: NodePlugins, needs: Requirements, inputs: Inputs, supply: Supply, change: Change) -> None:
        self._node = node
        self._needs = needs
        self._inputs = inputs
        self._supply = supply
        self._source = supply.source
        self._change = change

    def plan(self) -> None:
        node, release = self._node, self._source.release
        # A pinned release's names are known, so a node whose plugins all come from elsewhere needs no download.
        offered = release.plugins if release and release.architectures else set(self._supply.index)
        takes_all = self._needs.installs_everything(self._inputs[variables.SELECTION])
        wanted = offered if takes_all else _named(node, self._needs, self._inputs) & offered
        stays = {name for name in wanted if self._stays(name)}
        available = set(self._supply.index) if wanted - stays else offered
        self._refuse_lacking(available)
        for name in sorted((wanted - stays) & available):
            self._keep_equal(name, self._supply.index[name])
        for name in sorted(stays):
            self._reclaim(name)
        for name in sorted(node.ours - available):
            self._let_go(name)
        self._report_foreign(sorted(stays - self._needs.never_taken_over - self._needs.provided))
        self._hold_back_rejected()

    def _stays(self, name: str) -> bool:
        """Whether we leave this plugin alone. With a named source, only someone else's working one stays."""
        if not is_named(self._inputs, self._node.arch):
            return _is_kept(self._node, self._needs, self._inputs, name)
        binary = self._node.installed(name)
        if binary is None or not _serves(self._node, binary):
            return False
        if binary.name in self._needs.never_taken_over:
            return not binary.is_as_recorded
        return binary.entry is None and not self._inputs[variables.REPLACE]

    def _refuse_lacking(self, available: set[str]) -> None:
        node, shown = self._node, self._source.shown
        if not available:
            raise CheckError(codes.SOURCE_INVALID(shown, f"{shown} holds no plugin"))
        release = self._source.release
        later = STANDARD - release.plugins if release else ()
        lacking = [
            codes.SOURCE_INVALID(
                name,
                f"{shown} lacks {name}, but {self._needs.required[name][0]}",
                upgrade_fix(self._inputs, node.arch) if name in later else None,
            )
            for name in sorted(must_have(node, self._needs) - available)
            if not _serves(node, node.installed(name)) and not _serves(node, node.find(name))
        ]
        if lacking:
            raise CheckError(*lacking)

    def _entry(self, sha256: str) -> dict[str, Any]:
        release = self._source.release
        return {"sha256": sha256, "source": self._source.shown, "release": release and release.version}

    def _keep_equal(self, name: str, plugin: dict[str, Any]) -> None:
        node, shown = self._node, self._source.shown
        path, binary = posixpath.join(node.bin_dir, name), node.installed(name)
        if plugin["arch"] not in (None, node.arch):
            message = f"{name} in {shown} is built for {plugin['arch']}, but the node's architecture is {node.arch}"
            raise CheckError(codes.SOURCE_INVALID(shown, message, "Give cni_plugins_source a mapping by architecture."))
        if not plugin["whole"]:
            raise CheckError(codes.SOURCE_INVALID(shown, f"{name} in {shown} is truncated"))
        state = (binary.state or {}) if binary else {}
        if "special" in state:
            raise CheckError(NODE_FAILED(name, f"{path} is a directory or a device, not a plugin", "Move it away."))
        if binary and binary.entry and binary.is_as_recorded and binary.sha256 == plugin["sha256"]:
            _maintain(self._change, node, binary, self._entry(plugin["sha256"]) | binary.entry)
            return
        after = {"sha256": plugin["sha256"], **_permissions(node, binary)}
        # A new file also takes over from one that it hides in a later directory of the runtime's.
        was_working = _serves(node, binary or node.find(name))
        versions = sorted(version for version in node.cni_versions_for(name) if not never_supported(name, version))
        needs = tuple(versions) if binary and not binary.defect else ()
        says = _words(node, path, binary, plugin["sha256"])
        entry, had_versions = self._entry(plugin["sha256"]), binary.cni_versions if binary else None
        self._change.steps.append(FileChange(path, says, after, "upload", entry, was_working, had_versions, needs))

    def _let_go(self, name: str) -> None:
        """The source cannot bring back a plugin that it lacks, so one that was deleted or replaced stops being ours."""
        path, binary = posixpath.join(self._node.bin_dir, name), self._node.installed(name)
        if binary is None or not (binary.is_as_recorded or binary.defect):
            self._change.entries[path] = None
            self._change.forgotten.append(path)

    def _hold_back_rejected(self) -> None:
        """Each try puts the files before real pods until the proof ends, so a scheduled run must not repeat it."""
        change, rejected = self._change, self._node.record.rejected
        if rejected and rejected == change.replacements(self._node) and not self._inputs[variables.FORCE]:
            change.steps = [step for step in change.steps if step.path not in rejected]
            change.is_held_back = True
            names = ", ".join(map(posixpath.basename, rejected))
            message = f"The proof failed in an earlier run with {names} from {self._source.shown}, so the old ones stay"
            again = playbook("site", cni_plugins_force=True)
            fix = f"Choose another version or source. If you have removed the cause, try this one again: {again}."
            change.findings.append(codes.PLUGIN_RESTORED(self._node.bin_dir, message, fix))

    def _reclaim(self, name: str) -> None:
        """After a damaged record, a file that equals the source's is taken to be ours."""
        binary = self._node.installed(name)
        sha256 = self._supply.index.get(name, {}).get("sha256") if self._node.record.damage else None
        if binary and sha256 and (binary.state or {}).get("sha256") == sha256:
            _note(self._change, binary, self._entry(sha256))

    def _report_foreign(self, names: list[str]) -> None:
        if not is_named(self._inputs, self._node.arch):
            return
        for binary in filter(None, map(self._node.installed, names)):
            if binary.sha256 != self._supply.known_digest(binary.name):
                message = f"{binary.path} is someone else's and works, so it is not replaced from {self._source.shown}"
                self._change.findings.append(codes.PLUGIN_FOREIGN(binary.name, message))
