"""The kubelet that runs and the one that would start next, and what they tell of the node."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from string import Template
from typing import Any

from ..._node import processes, systemd
from ..._node.excerpts import read_text, scalars, top_level
from ..._node.launch import SYSTEM_PATH, Flag, KubeletCommand, UnitFacts, Word, find_program, parse_flags
from ..._node.processes import running_kubelet
from ..._node.root import Root, shown
from .description import Descriptions, is_there, required_files
from .installers import Layout, layout_of

SETTLED_SECONDS = 15
"""A kubelet that keeps exiting is a process too, for a moment at each try."""

# The fields that `setting` reads, each with its flag.
_FLAGS = {
    "cgroupDriver": "cgroup-driver",
    "cgroupsPerQOS": "cgroups-per-qos",
    "clusterDNS": "cluster-dns",
    "clusterDomain": "cluster-domain",
    "containerRuntimeEndpoint": "container-runtime-endpoint",
    "healthzBindAddress": "healthz-bind-address",
    "healthzPort": "healthz-port",
    "maxPods": "max-pods",
    "podCIDR": "pod-cidr",
    "resolvConf": "resolv-conf",
}
_LOGS = ("/var/log/kubelet.log", "/var/log/kubelet/kubelet.log")
_BIN_PATH = f"{SYSTEM_PATH}:/opt/bin:/opt/kubernetes/bin:/home/kubernetes/bin"
_DROP_IN_DIR = "agent/etc/kubelet.conf.d"
# The options that an installer which embeds the kubelet hands on to it, with the kubelet's name for each.
_HANDED_ON = {
    "container-runtime-endpoint": "container-runtime-endpoint",
    "protect-kernel-defaults": "protect-kernel-defaults",
    "node-label": "node-labels",
    "node-taint": "register-with-taints",
}
_OPTIONS = ("kubelet-arg", "data-dir", "disable-agent", "docker", "profile", *_HANDED_ON)
_SHORT = {"-d": "data-dir"}
_COPIES = {"config": "10-cli-config.conf", "config-dir": "20-cli-config-dir"}


class KubeletCommands:
    def __init__(self, root: Root, layouts: Sequence[Mapping[str, Any]]) -> None:
        self._root = root
        self.layouts = [as_configured(root, Layout(**each)) for each in layouts]
        self.process = running_kubelet(root, [each.kubelet_cgroup for each in self.layouts if each.kubelet_cgroup])
        self.upcoming: KubeletCommand | None = None
        self.unit_error: str | None = None
        try:
            self.upcoming = upcoming(root, self.process.launch if self.process else None, self.layouts)
        except OSError as error:
            self.unit_error = f"{str(error.filename).removeprefix(root.prefix.rstrip('/'))}: {error.strerror}"
        self.current = self.process.launch if self.process else self.upcoming or KubeletCommand(None, None, ())
        self.descriptions = Descriptions(root, self.layouts)
        self._files = self.descriptions.of(self.current).files
        self.layout = layout_of(self.current, self.layouts)
        self.installer = self.layout.name or None

    @property
    def units(self) -> list[str]:
        """Every service that may run a kubelet."""
        own = (name for layout in self.layouts for name in layout.units)
        return [f"{name}.service" for name in ("kubelet", *own, "snap.kubelet.daemon")]

    def log_files(self, unit: str | None) -> list[str]:
        """Where the kubelet's log may be, besides the journal of that unit."""
        if unit:
            name = unit.removesuffix(".service")
            return [each.unit_log for each in self.layouts if each.unit_log and name in each.units]
        return [*_LOGS, *(each.log for each in self.layouts if each.log)]

    def setting(self, name: str) -> Word | None:
        """A field's value for the kubelet that runs, or else the next, and the file that holds it. None if unset."""
        if flags := [flag for flag in self.current.flags if flag.name == _FLAGS[name]]:
            last = flags[-1]
            # A process does not tell where its flags came from, but its unit does.
            in_unit = [flag for flag in (self.upcoming or self.current).flags if flag[:2] == last[:2]]
            return Word(last.value if last.value or last.has_equals else "true", (in_unit or flags)[-1].origin)
        for file in reversed(self._files):
            if name in file.keys:
                with contextlib.suppress(ValueError):
                    return next((Word(value, file.path) for value in scalars(file.keys[name].text)), None)
        return None

    @property
    def runtime_endpoint(self) -> str:
        """Empty where the kubelet names none."""
        named = self.setting("containerRuntimeEndpoint")
        if named and named.text:
            return named.text
        return self.layout.runtime_socket if self.layout.embeds_kubelet else ""

    @property
    def root_dir(self) -> str:
        return self.current.path("root-dir") or "/var/lib/kubelet"

    @property
    def kubeconfig(self) -> str | None:
        """The first kubeconfig that exists: the one that its flag names, or else an installer's usual one."""
        paths = (self.current.path("kubeconfig"), *(layout.kubeconfig for layout in self.layouts))
        return next((path for path in paths if path and self._root.exists(path)), None)

    @property
    def is_configured(self) -> bool:
        """Whether it names a configuration file or a kubeconfig, and all that it names are there."""
        named = list(filter(None, map(self.current.path, ("kubeconfig", "bootstrap-kubeconfig"))))
        has_kubeconfig = not named or any(map(self._root.exists, named))
        return bool(self._files or named) and has_kubeconfig and not any(file.is_absent for file in self._files)

    @property
    def is_running(self) -> bool:
        has_files = not any(file.is_absent for file in self._files)
        return bool(self.process and (has_files or self._has_read_its_files)) or self.kubeconfig is not None

    @property
    def _has_read_its_files(self) -> bool:
        """A packaged kubelet starts every few seconds, and exits at once until an installer has written its files."""
        if self.process is None:
            return False
        named = [*(file.path for file in self._files if file.is_absent), *self._absent(self.current)]
        is_settled = time.time() - self.process.started >= SETTLED_SECONDS
        return is_settled or bool(processes.changes(self._root, named, self.process.started))

    def missing_files(self, launch: KubeletCommand) -> list[Flag]:
        """The files that this start needs, and that have gone since the running kubelet read them."""
        if self.layout.embeds_kubelet or not self._has_read_its_files:
            return []
        gone = self._absent(self.current)
        return [named._replace(value=shown(path)) for path, named in self._absent(launch).items() if path in gone]

    def _absent(self, launch: KubeletCommand) -> dict[str, Flag]:
        required, absent = required_files(launch, self.descriptions.of(launch).files), {}
        bootstrap = launch.path("bootstrap-kubeconfig")
        for flag, named in required.items():
            places = [named.value, bootstrap] if bootstrap and flag == "kubeconfig" else [named.value]
            with contextlib.suppress(OSError):
                if not any(is_there(self._root, path) for path in places):
                    absent[named.value] = named
        return absent


def as_configured(root: Root, layout: Layout) -> Layout:
    """The layout with the paths that the installer's options give it on this node."""
    if not layout.embeds_kubelet:
        return layout
    try:
        options = _options(root, layout, _service(root, layout.units)[1])
    except OSError:  # The next start reports that.
        return layout._replace(docker_socket="")
    layout = layout.moved_to(os.path.normpath(os.path.join("/", _last(options["data-dir"]) or layout.data_dir)))
    logs = [flag.value for flag in map(_flag, options["kubelet-arg"]) if flag.name == "log-file"]
    return layout._replace(
        unit_log=logs[-1] if logs and layout.log_flags else layout.unit_log,
        docker_socket=layout.docker_socket if _is_on(options["docker"]) else "",
    )


def upcoming(root: Root, running: KubeletCommand | None, layouts: Sequence[Layout]) -> KubeletCommand | None:
    """Raises OSError for a file that exists and cannot be read."""
    if running and (layout := layout_of(running, layouts)).embeds_kubelet:
        return _embedded(root, layout) or running
    service = systemd.service(root, "kubelet.service")
    unit = _from_unit(root, service) if service else None
    # The kubelet's packages may lie unused on a node whose installer embeds its own.
    if unit and not any(map(root.exists, filter(None, map(unit.path, ("kubeconfig", "config"))))):
        unit = _any_embedded(root, layouts) or unit
    found = unit or running or _from_files(root, layouts)
    if not (found and service) or any(each.is_the_daemon for each in layouts if each.name == found.installer):
        return found
    facts = _unit_facts(root, service)
    facts.wrapper = None if unit or running else service.command[0].origin
    return found._replace(unit_facts=facts)


def _unit_facts(root: Root, service: systemd.Service) -> UnitFacts:
    commands, files = service.settings["ExecStart"], service.settings.get("EnvironmentFile", [])
    before = " ".join(word.text for word in service.settings.get("ExecStartPre", []))
    required = [file for file in files if re.fullmatch("/[^%]*", file.text)]
    return UnitFacts(
        second_command=commands[1].origin if len(commands) > 1 else None,
        missing_file=next((file for file in required if not root.glob(file.text)), None),
        refused_file=next(
            (path for file in required for path in root.glob(file.text) if systemd.is_refused(root, path)), None
        ),
        prepares=[name for name in ("swapoff", "sysctl") if name in before],
    )


def _any_embedded(root: Root, layouts: Sequence[Layout]) -> KubeletCommand | None:
    embedded = (_embedded(root, each) for each in layouts if each.embeds_kubelet)
    built_in = (_from_arguments(root, each) for each in layouts if each.arguments_file)
    return next(filter(None, chain(embedded, built_in)), None)


def _from_arguments(root: Root, layout: Layout) -> KubeletCommand | None:
    """The daemon drops all quotes, splits each line at its spaces, and expands variables."""
    path, variables = layout.arguments_file, dict(layout.variables)
    if not root.glob(path):
        return None
    text = re.sub(r"""(?m)^\s*#.*|["']""", "", read_text(root, path))
    words = [Word(Template(word).safe_substitute(variables), path) for word in text.split()]
    return KubeletCommand(layout.name, None, list(parse_flags(words)))


def _from_unit(root: Root, service: systemd.Service) -> KubeletCommand | None:
    """Nothing for a unit that runs a wrapper, whose arguments we cannot follow."""
    if os.path.basename(service.command[0].text) != "kubelet":
        return None
    program = service.command[0].text
    search_path = service.environment["PATH"].text if "PATH" in service.environment else SYSTEM_PATH
    found = program if os.path.isabs(program) else find_program(root, program, SYSTEM_PATH)
    return KubeletCommand(None, found, list(parse_flags(service.command[1:])), search_path, service.directory)


def _from_files(root: Root, layouts: Sequence[Layout]) -> KubeletCommand | None:
    program = find_program(root, "kubelet", _BIN_PATH)
    for installer in layouts:
        if installer.config and root.glob(installer.config):
            places = {"config": installer.config, "config-dir": installer.config_dir}
            usual = [Flag(name, path, installer.name) for name, path in places.items() if path and root.glob(path)]
            return KubeletCommand(installer.name, program, [*usual, *_flags_in(root, installer.environment_files)])
    if launch := _any_embedded(root, layouts):
        return launch
    flags = _flags_in(root, tuple(path for installer in layouts for path in installer.environment_files))
    return KubeletCommand(None, program, flags) if program or flags else None


def _flags_in(root: Root, paths: Sequence[str]) -> list[Flag]:
    """Without a command to tell, each variable that starts with a dash is taken to be on it."""
    variables = systemd.environment_of(root, "kubelet.service")
    variables.update({name: value for path in paths for name, value in systemd.environment_file(root, path).items()})
    values = [value for value in variables.values() if value.text.lstrip().startswith("-")]
    return [flag for value in values for flag in parse_flags(systemd.split(value))]


def _embedded(root: Root, layout: Layout) -> KubeletCommand | None:
    """The kubelet of an installer that starts it itself, with files that it writes and the flags in kubelet-arg."""
    unit, service = _service(root, layout.units)
    name, config, data_dir = layout.name, layout.options_file, layout.data_dir
    is_direct = service and os.path.basename(service.command[0].text) == name
    program = service.command[0].text if service and is_direct else name
    found = find_program(root, program, f"{SYSTEM_PATH}:/opt/bin:/opt/{name}/bin")
    if not (service or found or root.glob(config) or root.glob(f"{data_dir}/agent")):
        return None
    options = _options(root, layout, service)
    if _is_on(options["disable-agent"]):
        return None
    if layout.docker_socket:
        # The option of this name then gives Docker's own socket.
        options["container-runtime-endpoint"] = [Word(f"unix://{layout.docker_socket}", options["docker"][-1].origin)]
    own_dir = os.path.join(data_dir, _DROP_IN_DIR)
    given = [_flag(word) for word in options["kubelet-arg"]]
    flags = [
        *(Flag("protect-kernel-defaults", "true", origin) for text, origin in options["profile"][-1:] if "cis" in text),
        *(Flag(flag, *word) for option, flag in _HANDED_ON.items() for word in options[option]),
        *(flag for flag in given if flag.name not in (*_COPIES, *layout.log_flags)),
        Flag("config-dir", own_dir, name),
    ]
    sources = {flag.name: os.path.join("/", flag.value) for flag in given if flag.name in _COPIES}
    copies = [(f"{own_dir}/{_COPIES[key]}", path) for key, path in sources.items() if not path.startswith(own_dir)]
    # An installer may unpack its kubelet as it starts, so after an upgrade only its own program has the next version.
    return KubeletCommand(
        name, found or find_program(root, "kubelet", f"{data_dir}/bin"), flags, copies=copies, unit=unit
    )


def _service(root: Root, units: Sequence[str]) -> tuple[str | None, systemd.Service | None]:
    """A node may have the units of both a server and an agent. The name is None where either may be the one."""
    own = systemd.unit_in_use(root, units)
    return own, next(
        filter(None, (systemd.service(root, f"{unit}.service") for unit in ([own] if own else units))), None
    )


def _flag(word: Word) -> Flag:
    """NAME+= and NAME-= add to the distribution's own value, and a name alone is true."""
    name, equals, value = word.text.removeprefix("--").partition("=")
    return Flag(name.rstrip("+-").replace("_", "-"), value if equals else "true", word.origin)


def _last(words: Sequence[Word]) -> str:
    return words[-1].text if words else ""


def _is_on(words: Sequence[Word]) -> bool:
    """Each spelling of true in YAML 1.1 or in a Go flag."""
    return _last(words).lower() in ("true", "yes", "on", "y", "t", "1")


def _options(root: Root, layout: Layout, service: systemd.Service | None) -> dict[str, list[Word]]:
    """A later file replaces a list unless its key ends in +, and the command line adds to the result."""
    arguments, environment = (list(parse_flags(service.command[1:])), service.environment) if service else ([], {})
    command = KubeletCommand(None, None, arguments)
    config, data_dir = (environment.get(f"{layout.name.upper()}_{name}") for name in ("CONFIG_FILE", "DATA_DIR"))
    usual_config = config.text if config else layout.options_file
    options: dict[str, list[Word]] = {"data-dir": [data_dir] if data_dir else []}
    for path, key, values in _configured(root, command.path("config") or command.path("-c") or usual_config):
        earlier = options.get(key.rstrip("+"), []) if key.endswith("+") else []
        options[key.rstrip("+")] = [*earlier, *(Word(value, path) for value in values)]
    for flag in arguments:
        options.setdefault(_SHORT.get(flag.name, flag.name), []).append(Word(flag.value or "true", flag.origin))
    return {name: options.get(name, []) for name in _OPTIONS}


def _configured(root: Root, config: str) -> Iterator[tuple[str, str, list[str]]]:
    drop_ins = [path for path in root.glob(f"{config}.d/*") if path.lower().endswith((".yaml", ".yml"))]
    for path in [*root.glob(config), *drop_ins]:
        try:
            yield from ((path, key, values) for key, values in _lists_in(read_text(root, path)))
        except ValueError as error:
            raise OSError(0, str(error), path) from None


def _lists_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """One list of gates often serves several components, through an alias."""
    ours = [name + plus for name in _OPTIONS for plus in ("", "+")]
    anchors = dict(re.findall(r"(?m)^([\w+-]+):[ \t]*&(\S+)", text))
    found = top_level(text, [*ours, *anchors])
    named = {f"*{anchor}": found[key]["text"] for key, anchor in anchors.items() if key in found}
    for key in (key for key in found if key in ours):
        value = found[key]["text"]
        try:
            yield key, scalars(named.get(value.strip(), value))
        except ValueError as error:
            raise ValueError(f"{key}, on line {found[key]['line']}, {error}") from None
