"""A node's kubelet, from its survey to a Setup, and where a setting of it survives the node's installer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ....module_utils._facts.kubelet.description import ConfigFile, Excerpt, KubeletStart
from ....module_utils._facts.kubelet.installers import Layout
from ....module_utils._node.launch import UnitFacts
from ....module_utils._node.processes import ORIGIN as COMMAND_LINE
from ..._core.commands import playbook, quote
from ..._core.findings import Finding
from ..._core.parsing import ParseError
from ..._core.yaml_reader import parse_yaml
from .. import codes
from ..installers import INSTALLERS, about
from ..installers.model import Installer, Writer
from .gates import Setting
from .settings import File, Settings, Setup, StartupError, Value
from .startup import file_settings, flag_settings
from .tables import known_minors

HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
SOMEWHERE = "the kubelet's configuration"
"""Where a setting goes, if we know no file."""


_OUR_DROP_IN = Writer(
    "The role node_config",
    ("*/99-nodeready.conf",),
    "at each run",
    "node_config_kubelet_gates (where null takes a gate away)",
    "run the site playbook, `ansible-playbook nodeready.k8s.site`",
)
_UNKNOWN_INSTALLER = Installer(Layout(""), title="")


@dataclass
class KubeletConfig:
    launch: KubeletStart = field(default_factory=KubeletStart)
    setup: Setup = field(default_factory=Setup)
    is_present: bool = False
    """Whether the node has any configuration; one that has not joined a cluster yet has none."""
    unread: str | None = None
    findings: list[Finding] = field(default_factory=list)
    """What could not be read."""
    stops: list[StartupError] = field(default_factory=list)
    """The files that no version of the kubelet would take, or find."""

    @classmethod
    def read(cls, launch: KubeletStart, is_running: bool, has_joined: bool = False) -> KubeletConfig:
        config = cls(launch)
        defaults = config.installer.defaults
        # An installer has yet to write the main file of a node that has not joined.
        files = [file for file in launch.files if has_joined or file.is_drop_in or not file.is_absent]
        if is_running and len(files) < len(launch.files):
            config.unread = "its configuration file does not exist"
        flags_alone = not launch.files and any(flag.origin != launch.installer for flag in launch.flags)
        config.is_present = bool(is_running or files or flags_alone)
        layers = [File(f"{launch.installer}'s defaults", defaults)] if defaults else []
        config.setup = Setup((*layers, *map(config._layer, files)), tuple(launch.flags))
        if (missing := launch.missing_dir) and config.is_present:
            cause = f"--config-dir in {missing.origin} names {missing.value}, which does not exist"
            fix = f"Run `mkdir -p {quote(missing.value)}`, or remove the flag."
            config.stops.append(
                StartupError("value", missing.value, cause, fix, missing.origin, fields=("--config-dir",))
            )
        for name, path, origin, _has_equals in launch.missing_files:
            cause = f"{name} in {origin} names {path}, which no longer exists"
            config.stops.append(StartupError("value", path, cause, f"Restore {path}, or correct {name}."))
        config.stops += _unit_stops(launch.unit_facts, has_joined)
        return config

    @property
    def installer(self) -> Installer:
        return about(self.launch.installer) or _UNKNOWN_INSTALLER

    @property
    def settings(self) -> tuple[Setting, ...]:
        """Its gates, lowest precedence first."""
        return file_settings(self.setup.files) + flag_settings(self.setup)

    def value(self, name: str) -> Value | None:
        """A field as the files and flags leave it, with the file that holds it. None where it has its default."""
        return Settings.of(known_minors()[-1], self.setup).given.get(name)

    @property
    def gates_file(self) -> str:
        """Where one would look for a gate."""
        main = [file.path for file in self.launch.files if not (file.is_drop_in or file.is_absent)]
        return next(iter([*main, *(each.origin for each in flag_settings(self.setup))]), SOMEWHERE)

    def persistent_location(self, setting: str, holder: str | None = None) -> PersistentLocation:
        """With no installer to go by, a setting that is not made yet goes into the main file."""
        if holder is None and not self.installer.places:
            holder = self.gates_file
        return persistent_location(self.launch.installer, setting, holder, self.launch.unit)

    def _layer(self, file: ConfigFile) -> File:
        path = file.path
        if file.is_absent:
            fix = f"Restore {path}, or correct the flag or link that names it."
            self.stops.append(StartupError("value", path, f"its configuration file {path} does not exist", fix))
            self.unread = f"{path} does not exist"
            return File(path, None, file.is_drop_in)
        try:
            if file.error:
                raise ParseError(file.error)
            content = _parse(file.keys)
        except ParseError as error:
            self.unread = f"{path} could not be read"
            # An undefined alias is not malformed, since it may point to a key that stayed on the node.
            if file.is_malformed or error.is_malformed:
                self.stops.append(StartupError("value", path, error.at(path), error.fix or "Correct the file.", path))
            else:
                self.findings.append(codes.KUBELET_UNREADABLE(path, error.at(path), error.fix))
            return File(path, None, file.is_drop_in)
        if any(content.get(key) != value for key, value in HEADER.items()):
            fix = f"Start the file with {' and '.join(f'{key}: {value}' for key, value in HEADER.items())}."
            self.stops.append(
                StartupError("value", path, f"{path} lacks a KubeletConfiguration's apiVersion or kind", fix, path)
            )
        return File(path, content, file.is_drop_in)


def _unit_stops(unit: UnitFacts, has_joined: bool) -> Iterator[StartupError]:
    if path := unit.second_command:
        cause = f"{path} gives its unit a second ExecStart, which systemd refuses"
        yield StartupError("flag", "ExecStart", cause, "Put an empty ExecStart= before it.", path, fields=("--",))
    if path := unit.refused_file:
        cause = f"systemd refuses the EnvironmentFile {path}, which is not text in UTF-8"
        yield StartupError("flag", path, cause, "Save it as UTF-8, with no NUL byte.", path, fields=("--",))
    # An installer has yet to write the file of a node that has not joined.
    if (file := unit.missing_file) and has_joined:
        cause = f"the EnvironmentFile {file.text} of {file.origin} does not exist"
        yield StartupError(
            "flag", file.text, cause, "Restore it, or put a - before its name.", file.origin, fields=("--",)
        )


def _parse(excerpts: Mapping[str, Excerpt]) -> dict[str, Any]:
    """As one document, so that an alias finds its anchor. Empty lines keep an error's line number true."""
    text = ""
    for key, excerpt in sorted(excerpts.items(), key=lambda entry: entry[1].line):
        text += "\n" * (excerpt.line - 1 - text.count("\n")) + f"{key}: {excerpt.text.lstrip(' ').rstrip()}\n"
    return next(iter(parse_yaml(text)), {})


@dataclass(frozen=True)
class PersistentLocation:
    place: str
    """Fits "Set it in ...". The file that holds the setting, unless the installer rewrites that."""
    restart: str
    """The command, with daemon-reload where the file is systemd's."""
    rewritten: str = ""
    """A sentence on where else the edit must go, if the installer rewrites the file."""
    apply: str = ""
    """What to do in place of a restart, after an edit of the installer's own input."""

    @property
    def advice(self) -> str:
        """The sentences to put after an edit that names the file with the setting, or `place`."""
        return f"{self.rewritten} Then {self.apply or f'run `{self.restart}`'}.".lstrip()


def persistent_location(
    installer: str | None, setting: str, holder: str | None = None, unit: str | None = None
) -> PersistentLocation:
    """`setting` is a field, or a flag with its dashes. `holder` is the file that sets it now, if one does."""
    known = about(installer) or _UNKNOWN_INSTALLER
    restart = f"systemctl restart {unit}" if unit else known.restart
    is_flag = setting.startswith("-") or holder == COMMAND_LINE or _holds_flags(holder or "")
    kind = "flag" if is_flag else "field"
    if setting == "featureGates" and f"gate_{kind}" in known.places:
        kind = f"gate_{kind}"
    if "/systemd/system/" in (holder or "") or (is_flag and known.has_flags_in_unit):
        restart = f"systemctl daemon-reload && {restart}"
    if holder is None or holder == COMMAND_LINE:
        place = known.places.get(f"usual_{kind}") or known.places.get(kind) or holder or SOMEWHERE
        source = f"That command line comes from {place}." if holder and known.places else ""
        return PersistentLocation(place, restart, source, known.apply)
    own = Writer(known.title, known.rewrites, known.when, known.places.get(kind, SOMEWHERE), known.apply)
    others = (writer for each in INSTALLERS for writer in each.other_writers)
    for writer in (_OUR_DROP_IN, *others, own):
        if any(fnmatchcase(holder, pattern) for pattern in writer.rewrites):
            rewritten = f"{writer.title} rewrites {holder} {writer.when}, so make the change in {writer.place} too."
            return PersistentLocation(writer.place, restart, rewritten, writer.apply)
    return PersistentLocation(holder, restart)


def by_node_config(installer: str | None, gate: str, state: bool, holder: str | None) -> str:
    """A further sentence for a fix, where our drop-in would decide the gate. `holder` sets it now."""
    is_a_file = holder is None or holder.endswith((".conf", "/kubelet/config.yaml"))
    if not (about(installer) or _UNKNOWN_INSTALLER).drop_ins_since or not is_a_file or _holds_flags(holder or ""):
        return ""
    return f" Or let the site playbook set it: {playbook('site', node_config_kubelet_gates={gate: state})}."


def _holds_flags(path: str) -> bool:
    return "/systemd/system/" in path or path.endswith((".env", "/environment", "/sysconfig/kubelet"))
