"""Why an API server, a controller manager or a scheduler would exit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from ....module_utils._node.launch import Flag
from ..._core.convert import nearest
from ..._core.parsing import load
from ..._core.versions import Minor, Version, dotted
from .gates import Gates, has_vendor
from .settings import Setup, StartupError
from .startup import flag_settings
from .tables import minor_of

_FLAGS = load(__file__, "control_plane.yml")


@cache
def present_flags(component: str) -> frozenset[str]:
    return frozenset(f"{_FLAGS['shared']} {_FLAGS[component]['own']}".split())


@cache
def removed_flags(component: str) -> dict[str, Minor]:
    """Each with the first minor that refuses it."""
    removed = _FLAGS[component]["removed"]
    return {name: minor_of(since) for since, names in removed.items() for name in names.split()}


def control_plane_errors(component: str, version: Version, setup: Setup) -> Iterator[StartupError]:
    # A gate may name its component, and these three have only one.
    settings = tuple(replace(each, name=each.name.removeprefix("kube:")) for each in flag_settings(setup))
    for fault in Gates(version.minor, settings).problems(has_vendor(version)):
        yield StartupError("gate", fault.gate, fault.cause, fault.fix, fault.origin, fault.certain and not setup.unread)
    for flag in setup.flags:
        yield from _unknown_flag(component, version.minor, flag)


def _unknown_flag(component: str, minor: Minor, flag: Flag) -> Iterator[StartupError]:
    name, written = flag.name.replace("_", "-"), f"--{flag.name}"
    start, remove = f"{written} is set in {flag.origin}, but", f"Remove {written} from {flag.origin}."
    if not name:
        written = flag.value.partition("=")[0][:60] or "--"
        cause = f"{flag.origin} gives it the argument {written}, which is no flag"
        yield StartupError("flag", written, cause, "Write the flag's name without dashes before it.", flag.origin)
    elif since := removed_flags(component).get(name):
        if minor >= since:
            yield StartupError("flag", written, f"{start} {dotted(minor)} no longer has it", remove, flag.origin)
    elif name not in present_flags(component):
        # A program's help leaves out its deprecated flags, and a later minor has new ones.
        meant = nearest(name, present_flags(component), 0.9)
        if meant or minor <= minor_of(_FLAGS["newest"]):
            fix = f"Did you mean --{meant}?" if meant else remove
            yield StartupError("flag", written, f"{start} is none of its flags that we know", fix, flag.origin, False)
