"""Kubernetes's version skew policy, while the control plane goes first and one minor at a time."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.versions import Version, dotted
from .. import codes
from .blockers import Blocker

_MOST_MINORS_BEHIND = 3


def skew(who: str, kubelet: Version, control_plane: Version | None, target: Version) -> Iterator[Blocker]:
    """`who` names the nodes. Such a kubelet is unsupported, but it starts."""
    release = dotted(kubelet.minor)
    if control_plane and kubelet.minor > control_plane.minor:
        message = f"Kubelet {release} on {who} is newer than the control plane, which is {dotted(control_plane.minor)}"
        fix = f"Upgrade the control plane to {release} before any more nodes."
        yield Blocker.of(control_plane, codes.UPGRADE_SKEW(release, message, fix))
    too_new = (kubelet.minor[0], kubelet.minor[1] + _MOST_MINORS_BEHIND + 1)
    if target.minor >= too_new:
        first = max(too_new, control_plane.minor) if control_plane else too_new
        needed = dotted((first[0], first[1] - _MOST_MINORS_BEHIND))
        message = f"Kubelet {release} on {who} is more than {_MOST_MINORS_BEHIND} minors behind "
        message += f"a control plane of {dotted(first)}"
        has_reached = control_plane and control_plane.minor >= too_new
        fix = f"Upgrade it to {needed} or later {'now' if has_reached else 'before the control plane gets there'}."
        yield Blocker.of(Version(dotted(first), first, None), codes.UPGRADE_SKEW(release, message, fix))
