"""The values that a kubelet ends up with, from its defaults, file, drop-ins and flags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ....module_utils._facts.kubelet.description import WITHHELD
from ....module_utils._node.launch import Flag
from ..._core.convert import describe, nearest
from ..._core.versions import Minor, dotted
from ..._sources.documents import further
from . import tables, types
from .tables import known_minors, minor_of

DEFAULTS_AFTER_MERGING_SINCE = (1, 32)
"""Before that, the result is laid over the main file: a zero stays, and null brings the main file's value back."""
_EARLY_DEFAULTS = "the main file's defaults"


@dataclass(frozen=True)
class File:
    """A KubeletConfiguration. Its apiVersion and kind are its reader's to check."""

    origin: str
    content: Mapping[str, Any] | None
    """None where it could not be read, and so may override anything before it."""
    is_drop_in: bool = False


@dataclass(frozen=True)
class Machine:
    """What is not known is not checked."""

    cgroup_version: int | None = None
    swap: tuple[str, ...] = ()
    """The devices and files in use."""
    swap_at_boot: tuple[str, ...] = ()
    sysctls: Mapping[str, str] = field(default_factory=dict)
    runtime: str | None = None
    runtime_release: str | None = None
    cpu_count: int | None = None
    saved_policies: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For cpuManagerPolicy and memoryManagerPolicy: the manager's state file, and the policy that it holds."""
    has_joined: bool = True


@dataclass(frozen=True)
class Setup:
    files: tuple[File, ...] = ()
    """The main file, and then the drop-ins in order."""
    flags: tuple[Flag, ...] = ()
    """Names have no dashes before them."""
    machine: Machine = field(default_factory=Machine)
    unread: str | None = None
    """Why there may be more settings, below these. An error that rests on a default is then not certain."""


@dataclass(frozen=True)
class StartupError:
    """Why a kubelet would exit."""

    kind: Literal["gate", "flag", "value", "ids", "machine", "advice"]
    """With `advice` it starts all the same."""
    subject: str
    """The gate, the flag with its dashes, the field, or a part of the machine."""
    cause: str
    """A sentence without its full stop."""
    fix: str
    origin: str | None = None
    """Where the edit goes, if that is a file or flag of the setup."""
    certain: bool = True
    fields: tuple[str, ...] = ()
    """The fields of a KubeletConfiguration that it rests on, or the flags that have no field."""
    is_removal: bool = False
    """The fix is to remove the subject, a gate, from its origin."""


def has_directory(setup: Setup) -> bool:
    """Without one, drop-ins stand for layers that a tool merges before the kubelet sees them."""
    return any(flag.name == "config-dir" and flag.value for flag in setup.flags)


def as_merged(files: Sequence[File]) -> list[File]:
    """Each drop-in without what a later one replaces, since the kubelet decodes only their sum."""
    found = []
    for position, file in enumerate(files):
        content = file.content
        for later in files[position + 1 :] if file.is_drop_in else ():
            content = content and _without(content, later.content or {})
        found.append(replace(file, content=content))
    return found


def _without(content: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in content.items() if key not in later or value is None}
    both = (key for key in later if isinstance(later[key], Mapping) and isinstance(content.get(key), Mapping))
    return kept | {key: _without(content[key], later[key]) for key in both}


class Value(NamedTuple):
    value: Any
    origin: str
    name: str
    """As it is written there: a field, or a flag."""
    is_in_drop_in: bool = False


@dataclass
class Settings:
    minor: Minor
    is_partial: bool
    merges: bool
    """The kubelet itself merges the drop-ins, and no tool before it."""
    given: dict[str, Value] = field(default_factory=dict)
    refused: list[StartupError] = field(default_factory=list)
    """What the kubelet cannot even parse."""
    unknown: set[str] = field(default_factory=set)
    """The settings whose values were refused, or are filled in later. Nothing is held against those."""

    @classmethod
    def of(cls, minor: Minor, setup: Setup) -> Settings:
        settings = cls(minor, bool(setup.unread), has_directory(setup))
        for file in (each for each in setup.files if not each.is_drop_in):
            settings._add_file(file)
        if settings.merges:
            settings._apply_defaults_early()
        main = dict(settings.given)
        for file in (each for each in as_merged(setup.files) if each.is_drop_in):
            settings._add_file(file)
        if settings.merges and minor < DEFAULTS_AFTER_MERGING_SINCE and not settings.is_partial:
            settings.given = main | settings.given
        for flag in setup.flags:
            settings._add_flag(flag)
        return settings

    def __getitem__(self, name: str) -> Any:
        return self.given[name].value if name in self.given else tables.default_of(name, self.minor)

    def said(self, name: str) -> str:
        """A setting, its value and its place, as a clause."""
        value = shown(self[name])
        if found := self.given.get(name):
            return f"{found.name} is {value} in {found.origin}"
        return f"{name} is unset" if self[name] is None else f"{name} is {value} by default in {dotted(self.minor)}"

    def place(self, name: str) -> str:
        found = self.given.get(name)
        return f"{found.name} in {found.origin}" if found else name

    def error(self, names: tuple[str, ...], cause: str, fix: str) -> StartupError:
        """The edit goes where the first of these settings is made."""
        origins = [self.given[name].origin for name in names if name in self.given]
        certain = not self.is_partial or len(origins) == len(names)
        return StartupError("value", names[0], cause, fix, next(iter(origins), None), certain, names)

    def _apply_defaults_early(self) -> None:
        """The kubelet fills in its main file's defaults before it merges drop-ins, even where there are none."""
        if (self["maxParallelImagePulls"] or 0) <= 1 and not self.is_partial:
            self.given.setdefault("serializeImagePulls", Value(True, _EARLY_DEFAULTS, "serializeImagePulls"))
        # It then writes the result as JSON, which leaves an empty list out.
        if self.minor >= DEFAULTS_AFTER_MERGING_SINCE:
            self.given = {name: found for name, found in self.given.items() if found.value != []}

    def _add_file(self, file: File) -> None:
        if file.content is None:
            self.given.clear()
            self.is_partial = True
            return
        for name, entry in tables.fields_of(self.minor).items():
            for path, value in _at(file.content, name):
                if value == WITHHELD:
                    self._withhold(name)
                    continue
                kind = entry["type"] if path == name else {}
                faults = list(types.mismatches(path, value, kind))
                for cause, fix in faults:
                    origin = further(file.origin, path)
                    self._refuse(name, StartupError("value", path, f"{origin}: {cause}", fix, origin, fields=(name,)))
                if not faults:
                    self._set_from_file(name, entry, value, file)

    def _set_from_file(self, name: str, entry: tables.Entry, value: Any, file: File) -> None:
        """A drop-in is a JSON merge patch: mappings are joined, and null deletes."""
        if isinstance(value, Mapping):
            earlier = self.given[name].value if name in self.given else {}
            joined = {**earlier, **{str(key): item for key, item in value.items()}}
            value = {key: item or "" for key, item in joined.items() if item is not None or not file.is_drop_in}
        else:
            self.unknown.discard(name)
        if isinstance(value, list):
            empty = "" if entry["type"] == ["text"] else {}
            value = [empty if item is None else item for item in value]
        is_zero = not value or (entry["type"] == "duration" and not types.duration(value))
        is_final = file.is_drop_in and self.merges and self.minor < DEFAULTS_AFTER_MERGING_SINCE
        if value is None or (is_zero and not (is_final or entry.get("keeps_zero"))):
            self.given.pop(name, None)
        else:
            self.given[name] = Value(value, further(file.origin, name), name, file.is_drop_in)

    def _add_flag(self, flag: Flag) -> None:
        if flag.name not in tables.flags():
            self.refused += unknown_flag(flag, self.minor)
            return
        name, entry = tables.flags()[flag.name]
        written, kind = f"--{flag.name}", entry.get("flag_type", entry["type"])
        if minor_of(entry.get("removed", "99.0")) <= self.minor:
            cause = f"{written} is set in {flag.origin}, but {entry['removed']} has removed that flag"
            fix = f"Remove {written} from {flag.origin}. {entry.get('instead', '')}".strip()
            self._refuse(name, StartupError("flag", written, cause, fix, flag.origin, fields=(name,)))
            return
        if flag.value == WITHHELD:
            self._withhold(name)
            return
        try:
            value = types.from_flag(_text_of(flag, kind), kind, entry.get("separator", "="))
        except ValueError as error:
            cause, fix = f"{written} in {flag.origin} must be {error}", f"Correct {written} in {flag.origin}."
            self._refuse(name, StartupError("flag", written, cause, fix, flag.origin, fields=(name,)))
            return
        earlier = self.given.get(name)
        # The first flag replaces a file's list or mapping, and a further one adds to it.
        if earlier and earlier.name == written and isinstance(value, list | dict):
            value = earlier.value + value if isinstance(value, list) else earlier.value | value
        self.given[name] = Value(value, flag.origin, written)

    def _withhold(self, name: str) -> None:
        self.given.pop(name, None)
        self.unknown.add(name)

    def _refuse(self, name: str, error: StartupError) -> None:
        self.unknown.add(name)
        if all(error.cause != other.cause for other in self.refused):
            self.refused.append(error)


def shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(item)}" for key, item in value.items()) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


def _at(content: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The field if the file has it, or else what stands on the way to it and is no mapping."""
    keys = name.split(".")
    for depth, key in enumerate(keys, 1):
        if key not in content:
            return
        content = content[key]
        if depth == len(keys) or describe(content) != "a mapping":
            yield ".".join(keys[:depth]), content
            return


def _text_of(flag: Flag, kind: Any) -> str:
    if kind != "boolean" or flag.has_equals:
        return flag.value
    if flag.value:
        raise ValueError(f"joined to its value by =, as in --{flag.name}=false")
    return "true"


def unknown_flag(flag: Flag, minor: Minor) -> Iterator[StartupError]:
    origin = flag.origin
    if not flag.name:
        cause = f"{origin} gives it an argument that is no flag"
        yield StartupError(
            "flag", "arguments", cause, f"Write each argument in {origin} as --name=value.", origin, fields=("--",)
        )
    elif minor <= known_minors()[-1]:
        written = flag.name if flag.name.startswith("-") else f"--{flag.name}"
        meant = nearest(flag.name.lstrip("-"), tables.flags(), 0.9)
        fix = f"Did you mean --{meant}?" if meant else f"Remove {written} from {origin}."
        cause = f"{written} is set in {origin}, but {dotted(minor)} has no such flag"
        yield StartupError("flag", written, cause, fix, origin, fields=(written,))
