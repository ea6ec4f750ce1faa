"""Settings as the OS's template hands them to its kubelet, and whether that kubelet would start."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._node.launch import Flag
from ..._core import parsing
from ..._core.versions import Version, dotted, numbers
from ..._model.kubelet.settings import File, Machine, Setup, StartupError
from ..._model.kubelet.startup import startup_errors
from ..._model.kubelet.tables import known_minors, newest_version
from .. import codes
from .advice import may_be_set_at_boot
from .model import KeyPath, SettingFault, Table, rule_at, table_at
from .target import Target
from .validate import accepts

_ORIGIN = "the user data"
_AWS_PROVIDER_REMOVED = (1, 27)
_SOME_CPU = "60m"
"""The OS always reserves some CPU, by the number of cores."""
_RESERVED_MEMORY = "memory-manager-reserved-memory"


def _template() -> dict[str, str]:
    fields: dict[str, str] = parsing.load(__file__, "kubelet.yml")["template"]
    return fields


def startup_faults(settings: Table, target: Target) -> Iterator[SettingFault]:
    """Where the variant is unknown, an error is certain only if the oldest kubelet that we know shares it."""
    if target.image.lacks("k8s"):
        return
    kubelet = _Kubelet.of(settings, target)
    found = list(kubelet.faults())
    oldest = replace(kubelet, version=_oldest_version())
    certain = {fault.path for fault in (oldest.faults() if found and not target.image.kubernetes else found)}
    for fault in found:
        yield fault if fault.path in certain or fault.severity else replace(fault, severity="warning")


def _oldest_version() -> Version:
    return _version(dotted(known_minors()[0]))


def _version(minor: str) -> Version:
    return Version(minor, numbers(minor), None)


@dataclass(frozen=True)
class _Kubelet:
    version: Version
    given: Table
    """The keys of settings.kubernetes that reach it."""
    settings: Table

    @classmethod
    def of(cls, settings: Table, target: Target) -> _Kubelet:
        version = _version(target.image.kubernetes) if target.image.kubernetes else newest_version()
        kubernetes = table_at(settings, "kubernetes")
        left_out = {key for key in parsing.load(__file__, "kubelet.yml")["not_when_zero"] if not kubernetes.get(key)}
        if kubernetes.get("standalone-mode") is True or version.minor < _AWS_PROVIDER_REMOVED:
            left_out.add("cloud-provider")
        reserving = table_at(kubernetes, _RESERVED_MEMORY)
        if not any(table_at(reserving, node).get("enabled") for node in reserving):
            left_out |= {"memory-manager-policy", _RESERVED_MEMORY}
        given = {
            key: value
            for key, value in kubernetes.items()
            if key in _template() and key not in left_out and accepts(rule_at("kubernetes", key), value)
        }
        return cls(max(version, _oldest_version(), key=lambda each: each.minor), given, settings)

    def faults(self) -> Iterator[SettingFault]:
        """A fault in a table is narrowed to the entries that cause it alone."""
        narrowed = set()
        for path, error in self._errors():
            if path not in narrowed:
                entries = list(self._entries(path))
                narrowed |= {path} if entries else set()
                yield from entries or [self._fault(path, error)]

    def _entries(self, path: KeyPath) -> Iterator[SettingFault]:
        key = str(path[-1])
        for name, value in table_at(self.given, key).items():
            alone = replace(self, given=self.given | {key: {name: value}})
            yield from (self._fault((*path, name), error) for where, error in alone._errors() if where == path)

    def _errors(self) -> Iterator[tuple[KeyPath, StartupError]]:
        sysctls = {str(name).replace("/", "."): name for name in table_at(self.settings, "kernel", "sysctl")}
        values = {name: self.settings["kernel"]["sysctl"][key] for name, key in sysctls.items()}
        machine = Machine(sysctls={name: value for name, value in values.items() if isinstance(value, str)})
        refused = {key for key in table_at(self.settings, "kubernetes") if key in _template() and self._is_refused(key)}
        for error in startup_errors(self.version, replace(_setup(self.given), machine=machine)):
            keys = _keys_of(error)
            if error.subject in sysctls:
                yield ("kernel", "sysctl", sysctls[error.subject]), error
            elif error.kind != "advice" and not refused.intersection(keys):
                yield from [(("kubernetes", key), error) for key in keys if key in self.given][:1]

    def _is_refused(self, key: str) -> bool:
        """Whether the OS rejects the value. The key's default is then not the cause of any error."""
        return not accepts(rule_at("kubernetes", key), self.settings["kubernetes"][key])

    def _fault(self, path: KeyPath, error: StartupError) -> SettingFault:
        if path[0] == "kernel":
            cause = f"stops the kubelet, which checks it at its start: {error.cause.partition(', and ')[0]}"
            return SettingFault(codes.KUBELET_REFUSES, path, cause, "Remove it.")
        keys = _keys_of(error)
        if _RESERVED_MEMORY in keys[1:] and "memory" not in self.given.get("kube-reserved", {}):
            cause = "needs reserved memory that adds up, but the OS works out kube-reserved.memory on the machine"
            fix = "Set kube-reserved.memory, and reserve the sum of it, system-reserved.memory and the hard eviction."
            return SettingFault(codes.KUBELET_REFUSES, path, cause, fix, "unchecked")
        is_certain = error.certain and not any(may_be_set_at_boot(self.settings, key) for key in keys)
        cause = f"{'stops' if is_certain else 'may stop'} the kubelet: {_with_setting_names(error.cause)}"
        fix = _with_setting_names(error.fix)
        if path[-1] == "container-log-max-size":
            fix = 'Give it a unit that Kubernetes knows, as in "10Mi".'
        return SettingFault(codes.KUBELET_REFUSES, path, cause, fix, None if is_certain else "warning")


def _keys_of(error: StartupError) -> list[str]:
    return [key for field in error.fields for key, filled in _template().items() if filled == field]


def _with_setting_names(text: str) -> str:
    keys = {field: key for key, field in _template().items()} | {"--register-with-taints": "node-taints"}
    text = re.sub(rf" in {_ORIGIN}|{_ORIGIN}: | from {_ORIGIN}|(?<=by default) in [0-9.]+[0-9]", "", text)
    return re.sub(r"[-\w]+(?:\.[a-z]\w+)?", lambda word: keys.get(word[0], word[0]), text)


def _setup(given: Table) -> Setup:
    content, flags = dict(parsing.load(__file__, "kubelet.yml")["constants"]), []
    for key in dict.fromkeys(["kube-reserved", *given]):
        field, handed = _template()[key], _as_handed_over(key, given.get(key, {}))
        if field.startswith("--"):
            flags.append(Flag(field.removeprefix("--"), handed, _ORIGIN))
        else:
            outer, _dot, inner = field.partition(".")
            content[outer] = {inner: handed} if inner else handed
    return Setup((File(_ORIGIN, content),), tuple(flags))


def _as_handed_over(key: str, value: Any) -> Any:
    if key == "kube-reserved":
        return {"cpu": _SOME_CPU} | value
    if key == "node-labels":
        return ",".join(f"{name}={text}" for name, text in value.items())
    if key == "node-taints":
        return [dict(zip(("key", "value", "effect"), taint, strict=True)) for taint in taints(value)]
    if key == "cloud-provider":
        return value.strip('"')
    if key == "cpu-manager-policy-options":
        return dict.fromkeys(value, "true")
    if key == "topology-manager-policy-options":
        return {name: str(option).lower() for name, option in value.items()}
    if key == _RESERVED_MEMORY:
        return [
            {
                "numaNode": int(node) if node.isdecimal() else node,
                "limits": {"memory": table["memory"]} if "memory" in table else {},
            }
            for node, table in value.items()
            if table["enabled"]
        ]
    # The template has no quotes around these, so the kubelet reads a number.
    is_bare = key.endswith("-percent") or key == "container-log-max-size"
    return int(value) if is_bare and re.fullmatch(r"\+?[0-9]{1,19}", str(value)) else value


def taints(table: Table) -> Iterator[tuple[str, str, str]]:
    """Each key, value and effect of settings.kubernetes.node-taints."""
    for key, given in table.items():
        for taint in given if isinstance(given, list) else [given]:
            value, _colon, effect = str(taint).partition(":")
            yield key, value, effect
