"""A kubelet's settings, by its own precedence: defaults, the config file, drop-ins, flags."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._kubelet.description import ConfigFile, Excerpt, KubeletStart
from .._core.convert import describe
from .._core.findings import Finding
from .._core.parsing import ParseError
from .._core.yaml_reader import parse_yaml
from . import codes
from .gates import Setting, parse_flag

SOMEWHERE = "the kubelet's configuration"
"""Where gates are set, if we know no file."""

_HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
_TYPES: dict[str, Any] = {"featureGates": dict, "cpuManagerPolicy": str, "maxPods": int, "userNamespaces": dict}
_K3S_GATES = "kubelet-arg of /etc/rancher/k3s/config.yaml"


@dataclass
class KubeletConfig:
    file_gates: dict[str, Setting] = field(default_factory=dict)
    flag_gates: list[Setting] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    """cpuManagerPolicy, maxPods and idsPerPod, where they are set."""
    is_present: bool = False
    """Whether the node has any; one that has not joined a cluster yet has none."""
    unread: str | None = None
    gates_file: str = SOMEWHERE
    modified: dict[str, float] = field(default_factory=dict)
    """When each file that sets gates last changed."""
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def read(cls, launch: KubeletStart, is_running: bool) -> KubeletConfig:
        config = cls()
        files = [file for file in launch.files if is_running or not file.is_absent]
        # Flags alone configure a kubelet, unless they name a file that an installer has yet to write.
        flags_alone = launch.has_flags and not launch.files and launch.installer != "k3s"
        config.is_present = bool(is_running or files or flags_alone)
        for file in files:
            config._add_file(file)
        for name, value, origin in launch.flags:
            config._add_flag(name, value, origin)
        main = [file.path for file in files if not file.is_drop_in]
        flag_files = [setting.origin for setting in config.flag_gates]
        config.gates_file = _K3S_GATES if launch.installer == "k3s" else [*main, *flag_files, cls.gates_file][0]
        return config

    @property
    def settings(self) -> tuple[Setting, ...]:
        return (*self.file_gates.values(), *self.flag_gates)

    def _add_flag(self, name: str, value: str, origin: str) -> None:
        if name == "feature-gates":
            self.flag_gates += parse_flag(value, origin)
        elif name == "cpu-manager-policy":
            self.values["cpuManagerPolicy"] = value
        elif value.isdecimal():
            self.values["maxPods"] = int(value[:10])

    def _add_file(self, file: ConfigFile) -> None:
        path = file.path
        try:
            if file.error:
                raise ParseError(file.error)
            content = {key: _parse(excerpt) for key, excerpt in file.keys.items()}
        except ParseError as error:
            # It may have overridden anything before it.
            self.file_gates.clear()
            self.unread = f"{path} could not be read"
            self.findings.append(codes.KUBELET_UNREADABLE(path, error.at(path), error.fix))
            return
        if any(content.get(key) != value for key, value in _HEADER.items()):
            fix = f"Start the file with {' and '.join(f'{key}: {value}' for key, value in _HEADER.items())}."
            self.findings.append(
                codes.CONFIG_INVALID(path, f"{path} lacks a KubeletConfiguration's apiVersion or kind", fix)
            )
        for key, kind in _TYPES.items():
            if key not in content:
                continue
            value = content[key]
            if value is not None and type(value) is not kind:
                wanted = "a whole number" if kind is int else describe(kind())
                message = f"{path}: {key} must be {wanted}, but is {describe(value)}"
                self.findings.append(codes.CONFIG_INVALID(path, message))
            elif key == "featureGates":
                self._merge_gates(value, file)
            elif key != "userNamespaces":
                self.values[key] = value
            elif value is None or "idsPerPod" in value:
                self.values["idsPerPod"] = value and value["idsPerPod"]

    def _merge_gates(self, gates: Mapping[Any, Any] | None, file: ConfigFile) -> None:
        """A drop-in is a JSON merge patch, in which null deletes. In the main file it is false."""
        self.modified[file.path] = file.modified
        if gates is None:
            self.file_gates.clear()
        for name, value in (gates or {}).items():
            if value is None and file.is_drop_in:
                self.file_gates.pop(str(name), None)
            else:
                state = bool(value) if value is None or isinstance(value, bool) else None
                self.file_gates[str(name)] = Setting(str(name), state, file.path)


def _parse(excerpt: Excerpt) -> Any:
    """The value of one key. Empty lines before it keep an error's line number true."""
    document = parse_yaml("\n" * (excerpt.line - 1) + f"value: {excerpt.text.lstrip(' ')}")[0]
    value = document["value"]
    return int(value) if isinstance(value, float) and value.is_integer() else value
