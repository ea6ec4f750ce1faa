"""The control plane whose rules judge the workloads, and what its API server makes of a pod."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .._core.findings import Finding
from .._core.versions import Version
from .._model import installers
from .._model.kubelet.gates import Gates, Setting
from .._model.live.state import StateDocument
from .._sources.documents import Document
from . import codes, registry
from .feature import FRAMEWORK_GATE
from .pod_faults import PROC_MOUNT_GATE, RESTART_RULES_GATE
from .workloads import Workload

USER_NAMESPACES_GATE = "UserNamespacesSupport"
_ASKED_ABOUT = {*registry.BY_NAME, FRAMEWORK_GATE, USER_NAMESPACES_GATE, registry.EXCLUSIVE_CPUS_GATE}
_ASKED_ABOUT |= {RESTART_RULES_GATE, PROC_MOUNT_GATE}


@dataclass(frozen=True)
class Stated:
    """What manifests, variables or its own API server say of the control plane."""

    version: Version | None = None
    settings: tuple[Setting, ...] = ()
    unread: str | None = None
    """Why a live API server may have other gates than these and the defaults."""
    target: Version | None = None
    """The version that it is to be upgraded to."""

    def over(self, lower: Stated) -> Stated:
        return Stated(
            self.version or lower.version,
            lower.settings + self.settings,
            self.unread or lower.unread,
            self.target or lower.target,
        )


def in_force(gates: Iterable[tuple[str, bool]], origin: str) -> tuple[Setting, ...]:
    """Of all that a running component lists, those that our rules ask about."""
    return tuple(Setting(name, is_on, origin) for name, is_on in gates if name in _ASKED_ABOUT)


def read_stated(document: Document) -> Stated | None:
    if isinstance(document, StateDocument):
        state = document.state
        unread = None if state.gates else f"the API server's gates in {state.source} were not read"
        return Stated(Version.parse(state.version or ""), in_force((state.gates or {}).items(), state.source), unread)
    settings = installers.cluster_settings(document)
    return Stated(settings.version, settings.api_server_gates) if settings else None


@dataclass(frozen=True)
class ControlPlane:
    version: Version
    gates: Gates
    """The API server's, which the scheduler is taken to share."""
    unread_fix: str = "Set node_features_control_plane_version."

    def enforced(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Those of a pod's features that the scheduler looks for on a node."""
        return () if self.gates.enabled(FRAMEWORK_GATE) is False else registry.known_to(self.version, names)

    def admit(self, workload: Workload) -> tuple[Workload, list[Finding]]:
        """The workload without the fields that the API server drops, and what it says against it."""
        findings = []
        if workload.user_namespace and self.gates.enabled(USER_NAMESPACES_GATE) is False:
            findings.append(self._dropped(workload, "hostUsers: false", USER_NAMESPACES_GATE))
            workload = replace(workload, user_namespace=None, uses=workload.user_namespace.uses_without)
        if workload.user_namespace and (forbidden := " and ".join(workload.user_namespace.forbidden)):
            message = f"The API server would refuse the pods of {workload}: hostUsers: false rules out {forbidden}"
            findings.append(codes.REFUSED(workload.subject, message, f"Remove {forbidden}, or hostUsers: false."))
        for gate, cause, fix in workload.refusals:
            if self.gates.enabled(gate):
                message = f"The API server would refuse the pods of {workload}: {cause}"
                findings.append(codes.REFUSED(workload.subject, message, fix))
        for name in workload.uses:
            feature, enabled = registry.BY_NAME[name], self.gates.enabled(name)
            if enabled is None:
                message = (
                    f"Whether the API server takes {feature.used_by} in {workload} is unknown: {self.gates.unread}"
                )
                findings.append(codes.UNCHECKED(workload.subject, message, self.unread_fix))
            elif not enabled and feature.is_dropped:
                findings.append(self._dropped(workload, feature.used_by, name))
                workload = replace(workload, uses=tuple(other for other in workload.uses if other != name))
            elif not enabled:
                message = f"The API server would refuse {feature.used_by} in {workload}, since {self._off(name)}"
                findings.append(codes.REFUSED(workload.subject, message, self._fix(name)))
        return workload, findings

    def _dropped(self, workload: Workload, fields: str, gate: str) -> Finding:
        message = f"The pods of {workload} would run without {fields}: the API server drops it, since {self._off(gate)}"
        return codes.FIELD_DROPPED(workload.subject, message, self._fix(gate))

    def _off(self, gate: str) -> str:
        if self.gates.is_unknown_name(gate):
            return f"{self.version} has no gate {gate}"
        return f"its own gate {gate} is off {self.gates.why(gate)}"

    def _fix(self, gate: str) -> str:
        if self.gates.is_unknown_name(gate):
            return "Upgrade the control plane, or correct node_features_control_plane_version."
        return f"Turn {gate} on in the API server; if it is on, say so in node_features_control_plane_gates."
