"""The form of a health check, and what follows when the evidence that it needs is lacking.

A code whose evidence is lacking resolves no earlier finding. Nor does one that no check decides.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from ...module_utils._facts.host.commands import OVER_A_LIMIT, GapKind, Part
from .._core.findings import Code, Finding, codes_in
from .._run.own_node import OwnNode
from . import codes
from .node import SurveyedNode, is_starting, kubelet_fault

if TYPE_CHECKING:
    from .workloads import ClusterNeeds

Evidence = (
    Part
    | Literal["live", "running", "root", "runtime", "runtime-files", "kubelet", "kubelet-files", "network", "release"]
)
EvidenceByCode = Mapping[Code, tuple[Evidence, ...]]


@dataclass(frozen=True)
class Setting:
    """What a diagnosis depends on, besides the node."""

    needs: ClusterNeeds
    own: OwnNode
    is_site: bool
    since: float = 0
    """Of what the kubelet has logged about the node, only what came after this time counts."""


CheckFunction = Callable[[SurveyedNode, Setting], Iterable[Finding]]


@dataclass(frozen=True)
class Check:
    run: CheckFunction
    evidence: EvidenceByCode
    applies: Callable[[SurveyedNode], bool]


def decides(
    evidence: EvidenceByCode, applies: Callable[[SurveyedNode], bool] = lambda node: True
) -> Callable[[CheckFunction], Check]:
    """Make a function a check of these codes. On a node to which it does not apply, it is not run."""
    return lambda function: Check(function, evidence, applies)


def checks_in(*subsystems: ModuleType) -> list[Check]:
    return [each for module in subsystems for each in vars(module).values() if isinstance(each, Check)]


_DECIDED_ELSEWHERE: EvidenceByCode = {
    codes.RESTART_DUE: ("status", "runtime-files"),
    codes.ADDRESSES_SHARED: ("running", "network"),
    codes.IDENTITY_SHARED: ("running", "links", "logins", "machine"),
    codes.TUNNEL_MAC_STALE: ("running", "links"),
    codes.MTU_UNEQUAL: ("running", "links"),
    codes.ANNOTATION_INVALID: (),
    codes.UNCHECKED: ("root", "runtime"),
}
_TITLES: Mapping[Part, str] = {
    "cgroup-driver": "The runtime's cgroup driver",
    "environment": "The environment of the kubelet or the runtime",
    "firewall": "The firewall",
    "host-ports": "The list of running pods' hostPorts",
    "images": "The runtime's sandbox image",
    "links": "The node's links",
    "log": "The kubelet's log",
    "logins": "A kubeconfig, or its certificate,",
    "machine": "The list of cgroup controllers, or the machine's identity,",
    "managers": "The network manager's configuration",
    "modules": "The list of kernel modules",
    "plugins": "A directory of CNI plugins",
    "pod-links": "A running pod's CNI result",
    "pods": "The list of sandboxes",
    "ports": "The list of listening ports",
    "programs": "The state of containerd's shim and runc",
    "records": "The directory of the plugins' records",
    "resolver": "A resolv.conf",
    "routes": "The routing table",
    "status": "containerd's verbose status",
    "sysctls": "A sysctl, or a file that sets it at boot,",
    "tables": "The use of a kernel table",
    "units": "The state of systemd's units",
}
_FIX_OF_KIND: Mapping[GapKind, str] = {
    "denied": "Root was denied access. Look for an SELinux or AppArmor denial, or a capability that the login lacks.",
    "no-program": "Install the program that the message names, and run again.",
    "failed": "Find out why that program fails on the node, and run again.",
    "timeout": "Run again when the node is less busy. If this recurs, find out what hangs.",
    "cap": "Reduce what the message names, and run again.",
    "large-file": "Make that file smaller, or remove it.",
    "unknown-form": "If nothing on the node is damaged, report this to us with its programs' versions.",
    "other": "Remove that cause on the node, and run again.",
}
_SEE_RUNTIME_LOG = "Look for the cause in the runtime's log, and run again."
_FIX_OF_PART: Mapping[tuple[Part, GapKind], str] = {
    ("cgroup-driver", "other"): _SEE_RUNTIME_LOG,
    ("firewall", "cap"): "Merge rules that differ only in an address or a port into an ipset or an nftables set. Or"
    " check the firewall by hand, and accept this finding in nodeready_ignore.",
    ("images", "other"): _SEE_RUNTIME_LOG,
    ("log", "cap"): "Lower the kubelet's verbosity.",
    ("modules", "other"): "Install the running kernel's modules, or boot the installed kernel.",
    ("pod-links", "unknown-form"): "Delete the pod whose file in /var/lib/cni/results is damaged.",
    ("pods", "cap"): "Delete the node's finished pods, so that the kubelet removes their sandboxes.",
    ("pods", "other"): _SEE_RUNTIME_LOG,
    ("units", "failed"): "Find out why `systemctl status --no-pager` fails, and run again.",
}


def _not_sought(node: SurveyedNode) -> set[Evidence]:
    """What the survey did not try to get. An image has no daemons, and is judged whole without them."""
    live, seen, link = node.live, node.seen, node.link
    running = live if node.is_running else None
    lacks_ranges = link and link.is_routed and link.leases_dir and not link.ranges
    # Before a node joins, the network that the manifests name is judged.
    lacks_network = not node.attached and (node.is_running or not node.runtime.is_understood or node.stored.findings)
    is_lacking: Mapping[Evidence, object] = {
        "live": not live,
        "running": not node.is_running,
        "root": live and not live.is_root,
        "runtime": running and not node.runtime_answers,
        "runtime-files": not node.runtime.is_understood,
        "kubelet": running and (kubelet_fault(running.kubelet) or is_starting(running.kubelet)),
        "kubelet-files": node.kubelet.unread,
        "network": lacks_network or (lacks_ranges and node.is_running),
        "release": not seen.kernel.release,
    }
    is_absent: Mapping[Part, object] = {
        "status": not (node.status and node.status.loaded),
        "log": live and not (live.is_root and live.kubelet.log),
        "pods": seen.pods is None,
        "links": seen.links is None,
        "routes": seen.routes is None,
        "sysctls": not seen.kernel.sysctls,
    }
    lacking = {name for name, lacks in is_lacking.items() if lacks}
    return lacking | {name for name, absent in is_absent.items() if absent and name not in seen.gaps}


def _decidable(node: SurveyedNode, checks: Sequence[Check]) -> EvidenceByCode:
    """The codes whose evidence the survey has tried to get."""
    tables = [*(check.evidence for check in checks if check.applies(node)), _DECIDED_ELSEWHERE]
    not_sought = _not_sought(node)
    evidence: dict[Code, tuple[Evidence, ...]] = {}
    for table in tables:
        # A code that several checks report needs the evidence of them all.
        evidence |= {code: (*evidence.get(code, ()), *needs) for code, needs in table.items()}
    return {code: needs for code, needs in evidence.items() if not_sought.isdisjoint(needs)}


def skipped_codes(node: SurveyedNode, checks: Sequence[Check]) -> tuple[Code, ...]:
    decided = {code for code, needs in _decidable(node, checks).items() if node.seen.gaps.keys().isdisjoint(needs)}
    every = dict.fromkeys([*codes_in(codes), *(code for check in checks for code in check.evidence)])
    return tuple(code for code in every if code not in decided)


def gaps(node: SurveyedNode, checks: Sequence[Check]) -> Iterator[Finding]:
    """A finding for each part that could not be read, unless no check would have used it."""
    decidable = _decidable(node, checks)
    for part, cause in node.seen.gaps.items():
        if hidden := [code for code, needs in decidable.items() if part in needs]:
            kind = node.seen.gap_kinds.get(part, "other")
            message = f"{_TITLES[part]} could not be read: {cause}"
            finding = codes.UNCHECKED(part, message, _fix_for_gap(node, part, kind)).hiding(*hidden)
            # A firewall that is too large for us stays so every night, and must not pass for one that was checked.
            is_needed = part == "pods" or (part == "firewall" and kind in OVER_A_LIMIT)
            yield finding.incomplete() if is_needed and node.is_running else finding


def _fix_for_gap(node: SurveyedNode, part: Part, kind: GapKind) -> str:
    is_root = bool(node.live and node.live.is_root)
    # journalctl just fails for a login that may read no journal.
    if not is_root and (kind == "denied" or (part, kind) == ("log", "failed")):
        return "Run as root."
    return _FIX_OF_PART.get((part, kind), _FIX_OF_KIND[kind])
