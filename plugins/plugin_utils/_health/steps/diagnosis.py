"""Every check of one look at a node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._core.findings import Finding
from ..._steps.own_node import OwnNode
from .. import codes
from ..daemons import cgroup_driver, kubelet, restart, runtime, sandboxes
from ..node import Node
from ..promises import on_node
from ..promises.demands import Demands
from ..state import addresses, directories, firewall, kernel, links, managers, provider


@dataclass(frozen=True)
class Setting:
    """What a diagnosis depends on, besides the node."""

    demands: Demands
    own: OwnNode
    is_site: bool


def key(finding: Finding) -> tuple[str, str]:
    return finding.code, finding.subject


def errors(findings: list[Finding]) -> set[tuple[str, str]]:
    return {key(finding) for finding in findings if finding.severity == "error"}


def diagnose(node: Node, setting: Setting, since: float) -> list[Finding]:
    """Of what the kubelet has logged about the node, only what came after `since` counts."""
    of_daemons = [*runtime.check(node), *kubelet.check(node, since), *cgroup_driver.check(node), *sandboxes.check(node)]
    now, later = list(_of_the_network(node, setting)), node.after_restart()
    of_files = [*node.runtime.findings, *node.stored.findings]
    if node.seen.runtime.is_edited:
        of_files += later.runtime.findings
    return [*of_daemons, *of_files, *now, *_restart(node, later, now, setting)]


def _of_the_network(node: Node, setting: Setting) -> Iterator[Finding]:
    yield from provider.check(node, setting.is_site)
    for part in (directories, addresses, links, managers, kernel, firewall):
        yield from part.check(node)
    yield from on_node.check(node, setting.demands, setting.own)


def _restart(node: Node, later: Node, now: list[Finding], setting: Setting) -> Iterator[Finding]:
    """The files are judged too, since the next start of the runtime takes them."""
    differences = list(restart.differences(node, later))
    if not differences:
        return
    then = list(_of_the_network(later, setting))
    mended, broken = errors(now) - errors(then), errors(then) - errors(now)
    message = f"{node.runtime.name} {'; it '.join(differences)}"
    fix = f"Run `{node.restart_runtime}`. Running pods stay."
    if broken:
        fix = "Correct what the node's other findings name, before anything restarts the runtime."
    yield codes.RESTART_DUE("runtime", message, fix, "error" if mended else "warning")
    for finding in (each for each in then if key(each) in broken):
        yield replace(finding, message=f"After its next restart: {finding.message}")
