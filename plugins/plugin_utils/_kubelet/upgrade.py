"""What stops a kubelet on the way from one version to another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from .._core.versions import Version, dotted
from .gate_table import known_minors
from .setup import Stop


def versions_on_the_way(current: Version | None, target: Version) -> list[Version]:
    """Each later minor, since a control plane skips none. Those past our data would all give the same answer."""
    between = [minor for minor in known_minors() if current and current.minor < minor < target.minor]
    return [*(Version(dotted(minor), minor, None) for minor in between), target]


def first_stops(
    versions: Iterable[Version], stops_at: Callable[[Version], Iterable[Stop]], known: Iterable[Stop] = ()
) -> Iterator[tuple[Version, Stop]]:
    """Each stop that is not known already, with the first version at which it shows."""
    seen = set(map(_identity, known))
    for version in versions:
        found = [stop for stop in stops_at(version) if _identity(stop) not in seen]
        seen.update(map(_identity, found))
        yield from ((version, stop) for stop in found)


def _identity(stop: Stop) -> object:
    """The cause is left out, as it names the version. Advice for one minor may not be enough for the next."""
    # A vendor's gate stays a vendor's, though the target has no suffix.
    is_certain = stop.certain or stop.kind == "gate"
    return stop.kind, stop.subject, stop.origin, is_certain, stop.kind == "advice" and stop.fix
