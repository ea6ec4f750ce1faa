"""Would the kubelets and the control plane that the manifests describe start, today and after the upgrade?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._core.findings import Finding
from ..._core.versions import Version, dotted
from ..._kubelet.gate_table import known_minors
from ..._kubelet.gates import Gates, has_vendor
from ..._kubelet.planned.model import KUBELET, Planned
from ..._kubelet.setup import Stop
from ..._kubelet.stops.gate_layers import flag_settings
from ..._kubelet.stops.model import stops
from ..._kubelet.upgrade import first_stops, versions_on_the_way
from .. import codes, variables
from ..rules import coverage
from .blockers import Blocker, stop_finding


@dataclass(frozen=True)
class PlannedCheck:
    planned: Planned
    version: Version | None
    """Its own, or else the cluster's."""
    target: Version | None

    def blockers(self) -> list[Blocker]:
        """With those of today."""
        today = self._stops_at(self.version) if self.version else []
        found = [Blocker.of(self.version, self._finding(stop)) for stop in today if self.version]
        versions = versions_on_the_way(self.version, self.target) if self.target else []
        later = first_stops(versions, self._stops_at, today)
        return found + [Blocker.of(version, self._finding(stop, version)) for version, stop in later]

    def findings(self) -> Iterator[Finding]:
        yield from (blocker.finding for blocker in self.blockers())
        for version in filter(None, (self.version, self.target)):
            yield from coverage.unknown(version)
        if not (self.version or self.target):
            yield from self._in_any_version()

    def _in_any_version(self) -> Iterator[Finding]:
        by_minor = [self._stops_at(Version(dotted(minor), minor, None)) for minor in known_minors()]
        subjects = [{stop.subject for stop in found} for found in by_minor]
        always = set.intersection(*subjects)
        yield from (self._finding(stop) for stop in by_minor[-1] if stop.subject in always)
        if sometimes := sorted(set.union(*subjects) - always):
            message = f"Whether the {self.planned.component} of {self.planned.name} starts depends on its version, "
            message += f"which no manifest gives: not every version takes {', '.join(sometimes)}"
            fix = f"Set {variables.CONTROL_PLANE_VERSION.name}, or add the object with the version to the manifests."
            yield codes.VERSION_UNKNOWN(self.planned.name, message, fix)

    def _stops_at(self, version: Version) -> list[Stop]:
        setup = self.planned.setup
        if self.planned.component == KUBELET:
            return stops(version, setup)
        # A gate may name its component, and these three have only one.
        settings = tuple(replace(each, name=each.name.removeprefix("kube:")) for each in flag_settings(setup))
        faults = Gates(version.minor, settings).problems(has_vendor(version))
        is_plain = not setup.unread
        return [
            Stop("gate", each.gate, each.cause, each.fix, each.origin, each.certain and is_plain) for each in faults
        ]

    def _finding(self, stop: Stop, after: Version | None = None) -> Finding:
        if self.planned.component == KUBELET:
            return stop_finding(stop, after)
        who = f"The {self.planned.component}{f' of {after}' if after else ''}"
        message = f"{who} {'would' if stop.certain else 'may'} not start: {stop.cause}"
        return codes.CONTROL_PLANE_FATAL(stop.subject, message, stop.fix, None if stop.certain else "warning")
