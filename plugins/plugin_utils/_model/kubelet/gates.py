"""A component's feature gates: which are on, and which settings would stop it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ..._core.convert import nearest
from ..._core.places import Mention
from ..._core.versions import Minor, Version, dotted
from ..._sources.documents import further
from .tables import announced, existed_in, gates_of, is_long_removed, known_minors
from .types import GO_BOOLEANS

_WHOLE_STAGE = {"alpha": "AllAlpha", "beta": "AllBeta"}


@dataclass(frozen=True)
class Setting:
    name: str
    value: bool | None
    """None for a value that is no boolean."""
    origin: str
    is_flag: bool = False


@dataclass(frozen=True)
class GateFault:
    """Why a component would exit. `cause` and `fix` are sentences."""

    kind: Literal["syntax", "unknown", "locked", "dependency"]
    gate: str
    cause: str
    fix: str
    origin: str | None
    certain: bool = True
    is_removal: bool = False
    """The fix is to remove the gate from its origin."""


def has_vendor(version: Version) -> bool:
    """Whether it has a suffix such as -eks-1a2b or +k3s1. Such a build may have gates and flags of its own."""
    return not re.fullmatch(r"[0-9.]+(?:-(?:alpha|beta|rc)\.[0-9]+)?", version.text)


def parse_flag(value: str, origin: str) -> Iterator[Setting]:
    """The settings in one --feature-gates."""
    for pair in filter(None, value.split(",")):
        name, __, word = pair.partition("=")
        yield Setting(name.strip(), GO_BOOLEANS.get(word.strip()), further(origin, Mention(name.strip())), is_flag=True)


@dataclass(frozen=True)
class Gates:
    minor: Minor
    settings: tuple[Setting, ...] = ()
    """Lowest precedence first."""
    unread: str | None = None
    """Why there may be more settings, below these."""

    def setting(self, name: str) -> Setting | None:
        """The setting that decides a gate: its own, or the one for its whole stage."""
        by_name = {setting.name: setting for setting in self.settings}
        if name in by_name or self.unread:
            return by_name.get(name)
        gate = gates_of(self.minor).get(name)
        return by_name.get(_WHOLE_STAGE.get(gate.stage, "")) if gate else None

    def is_unknown_name(self, name: str) -> bool:
        return self.minor >= known_minors()[0] and name not in gates_of(self.minor)

    def enabled(self, name: str) -> bool | None:
        gate = gates_of(self.minor).get(name)
        if gate and gate.locked:
            return gate.default
        if self.is_unknown_name(name):
            return False
        if setting := self.setting(name):
            return setting.value
        return None if self.unread else bool(gate and gate.default)

    def is_off(self, name: str | None) -> bool:
        """Whether the gate that guards a field is off. Once the gate is removed, the field needs none."""
        return name is not None and name in gates_of(self.minor) and self.enabled(name) is False

    def why(self, name: str) -> str:
        """Where a gate's value comes from, to follow "is on" or "is off"."""
        setting = self.setting(name)
        if not setting:
            return f"by default in {dotted(self.minor)}"
        return f"in {setting.origin}" if setting.name == name else f"through {setting.name} in {setting.origin}"

    def problems(self, is_vendors: bool = False) -> list[GateFault]:
        """The kubelet checks its flags alone before it reads any file, and then everything together."""
        together = self._own_problems(is_vendors)
        reported = {problem.gate for problem in together}
        flags = Gates(self.minor, tuple(setting for setting in self.settings if setting.is_flag))
        fix = "Set both in the same place: the flags are checked before any file is read."
        alone = [problem for problem in flags._own_problems(is_vendors) if problem.gate not in reported]
        return together + [replace(problem, fix=fix, is_removal=False) for problem in alone]

    def _own_problems(self, is_vendors: bool) -> list[GateFault]:
        fix = "Set it to true or false, unquoted."
        problems = [
            GateFault("syntax", each.name, f"{each.name} in {each.origin} is not a boolean", fix, each.origin)
            for each in self.settings
            if each.value is None
        ]
        effective = {setting.name: setting for setting in self.settings}
        if self.minor < known_minors()[0]:
            removed = (each for each in effective.values() if is_long_removed(each.name, self.minor))
            problems += (self._unknown(each, is_vendors=False) for each in removed)
        elif effective:
            problems += filter(None, (self._refused(setting, is_vendors) for setting in effective.values()))
            problems += self._unmet_dependencies()
        return problems

    def _refused(self, setting: Setting, is_vendors: bool) -> GateFault | None:
        name, release = setting.name, dotted(self.minor)
        gate, remove = gates_of(self.minor).get(name), f"Remove {name} from {setting.origin}."
        if gate is None:
            is_maybe_new = self.minor > known_minors()[-1] and not existed_in(name)
            return None if is_maybe_new else self._unknown(setting, is_vendors)
        if gate.locked and setting.value is (not gate.default):
            state = "on" if gate.default else "off"
            cause = f"{name} is {str(setting.value).lower()} in {setting.origin}, but is locked {state} in {release}"
            return GateFault("locked", name, cause, remove, setting.origin, is_removal=True)
        if change := announced(self.minor, name, setting.value):
            cause = f"{name} is set in {setting.origin}, and {change}"
            return GateFault("unknown", name, cause, remove, setting.origin, certain=False, is_removal=True)
        return None

    def _unknown(self, setting: Setting, is_vendors: bool) -> GateFault:
        name, remove = setting.name, f"Remove {setting.name} from {setting.origin}."
        cause = f"{name} is set in {setting.origin}, but {dotted(self.minor)} has no such gate"
        if minors := existed_in(name):
            comes, went = f"it comes with {dotted(minors[0])}", f"the last to have it is {dotted(minors[-1])}"
            cause += f" ({comes if minors[0] > self.minor else went})"
            return GateFault("unknown", name, cause, remove, setting.origin, is_removal=True)
        by_lower_case = {known.lower(): known for known in gates_of(self.minor)}
        meant = nearest(name.lower(), by_lower_case)
        fix = f"Did you mean {by_lower_case[meant]}?" if meant else remove
        return GateFault("unknown", name, cause, fix, setting.origin, certain=not is_vendors, is_removal=not meant)

    def _unmet_dependencies(self) -> Iterator[GateFault]:
        for name, gate in gates_of(self.minor).items():
            for needed in gate.needs:
                if self.enabled(needed) is False and self.enabled(name):
                    cause = f"{name} is on {self.why(name)}, but needs {needed}, which is off {self.why(needed)}"
                    setting = self.setting(needed) or self.setting(name)
                    origin = setting.origin if setting else None
                    yield GateFault("dependency", name, cause, f"Turn {needed} on, or {name} off.", origin)
