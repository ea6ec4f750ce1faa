"""A stop as a finding, and a finding as one line of the answer to "can I upgrade?"."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._core.findings import Finding
from ..._core.versions import Version, dotted
from ..._kubelet.codes import CONFIG_INVALID, KUBELET_UNREADABLE
from ..._kubelet.setup import Stop
from .. import codes

_TODAY = {
    "gate": codes.GATE_FATAL,
    "flag": codes.FLAG_INVALID,
    "value": CONFIG_INVALID,
    "ids": codes.ID_RANGE_INVALID,
    "machine": codes.MACHINE_UNFIT,
}


@dataclass(frozen=True)
class Blocker:
    version: str
    """The first minor at which it shows."""
    code: str
    severity: str
    subject: str
    message: str
    fix: str
    finding: Finding = field(repr=False)

    @classmethod
    def of(cls, version: Version, finding: Finding) -> Blocker:
        told = finding.code, finding.severity, finding.subject, finding.message, finding.fix
        return cls(dotted(version.minor), *told, finding)


def stop_finding(stop: Stop, after: Version | None = None) -> Finding:
    """`after` is the version of an upgrade that brings it."""
    if stop.kind == "advice":
        return codes.RUNTIME_OLD(stop.subject, stop.cause[0].upper() + stop.cause[1:], stop.fix)
    who = f"Kubelet {after}" if after else "The kubelet"
    message = f"{who} {'would' if stop.certain else 'may'} not start: {stop.cause}"
    if stop.kind == "ids" and not stop.certain:
        return KUBELET_UNREADABLE(stop.subject, message, stop.fix)
    code = _TODAY[stop.kind]
    if after and stop.kind != "ids":
        code = codes.GATE_BLOCKS_UPGRADE if stop.kind == "gate" else codes.BLOCKS_UPGRADE
    return code(stop.subject, message, stop.fix, None if stop.certain else "warning")
