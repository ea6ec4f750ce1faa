"""Decide how to undo the last change, or to take all our plugins away."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from typing import Any

from ...module_utils._cni.binaries import same_content
from ...module_utils._cni.record import KEPT_DIR
from .._core.findings import Refusal
from . import codes
from .change import Change, Step
from .node import Node

State = dict[str, Any] | None


def plan_rollback(node: Node, only: Collection[str] | None = None) -> Change:
    change = Change(is_rollback=True)
    for path, undo in sorted(node.record["undo"].items()):
        if only is None or path in only:
            _go_back(change, node, path, wrote=undo["after"], earlier=undo["before"], entry=undo["entry"])
    return change


def plan_removal(node: Node) -> Change:
    change = Change()
    for path, entry in sorted(node.record["files"].items()):
        _go_back(change, node, path, wrote=entry, earlier=entry.get("displaced"), entry=None)
    return change


def _go_back(change: Change, node: Node, path: str, wrote: State, earlier: State, entry: State) -> None:
    binary = node.binary(path)
    if same_content(binary.state if binary else None, wrote):
        if binary or earlier:
            says = f"put back the earlier {path}" if earlier else f"remove {path}"
            was_working = bool(binary and not binary.defect)
            change.steps.append(Step(path, says, earlier, "kept" if earlier else None, entry, was_working))
        return
    # With something to put back the record keeps its entry, since that is what keeps the earlier file.
    if earlier is None and entry is None and path in node.record["files"]:
        change.entries[path] = None
    if binary or earlier:
        kept = f"; the earlier file is {KEPT_DIR}/{earlier['sha256']}" if earlier and "sha256" in earlier else ""
        message = f"{path} no longer holds what we wrote, so it stays as it is{kept}"
        change.findings.append(codes.REMOVAL_SKIPPED(posixpath.basename(path), message))


def refuse_to_break_the_network(change: Change, node: Node) -> None:
    afterwards = change.foresee(node)
    refusals = []
    for step in change.steps:
        name = posixpath.basename(step.path)
        in_use = name in node.needed_now and getattr(node.find(name), "path", None) == step.path
        stays_working = step.after.get("working", True) if step.after else afterwards.find(name) is not None
        if in_use and step.was_working and not stays_working:
            files = ", ".join(dict.fromkeys(network.file for network in node.networks.wanted))
            loss = "put back one that did not work" if step.after else "remove it"
            refusals.append(
                codes.REMOVAL_REFUSED(name, f"The network in {files} needs {step.path}, and this would {loss}")
            )
    if refusals:
        raise Refusal(*refusals)
