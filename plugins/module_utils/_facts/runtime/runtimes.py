"""Find the container runtimes on a node, and ask each what only its own program knows."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..._node import systemd
from ..._node.launch import SYSTEM_PATH, Word, find_program, is_the_nodes_own, parse_flags
from ..._node.processes import own_processes, search_path_of
from ..._node.root import Root, shown
from ..host import commands
from ..kubelet.installers import Layout
from . import masking

_SEARCH_PATH = f"{SYSTEM_PATH}:/opt/bin"
PROGRAM_FLAGS = ("default-runtime", "conmon", "pinns-path")
_FLAGS = (
    *("config", "config-dir", "network-plugin", "cni-bin-dir", "cni-conf-dir"),
    *("cni-config-dir", "cni-plugin-dir", "cni-default-network", "disable-hostport-mapping"),
    *PROGRAM_FLAGS,
)
_SHORT_FLAGS = {"-c": "--config", "-config": "--config", "-d": "--config-dir"}
_RELEASE = re.compile(r" v?(\d+\.\d+\.\d+)")


class _Kind(NamedTuple):
    name: str
    program: str
    config: str | None
    sockets: tuple[str, ...]
    sign: str
    """A part of the endpoint by which a kubelet names it."""
    unit: str | None = None
    home: str | None = None
    """Where a distribution keeps its own containerd, and then that program's directory within it."""
    bin_dir: str = ""
    logs: tuple[str, ...] = ()
    host: Layout | None = None
    """The installer in whose own process it runs."""


_KINDS = (
    _Kind(
        "cri-o",
        "crio",
        "/etc/crio/crio.conf",
        ("/run/crio/crio.sock", "/var/run/crio/crio.sock"),
        "crio",
        "crio.service",
    ),
    _Kind(
        "containerd",
        "containerd",
        "/etc/containerd/config.toml",
        ("/run/containerd/containerd.sock",),
        "containerd",
        "containerd.service",
    ),
    _Kind("cri-dockerd", "cri-dockerd", None, ("/run/cri-dockerd.sock",), "docker", "cri-docker.service"),
)


def kinds(layouts: Sequence[Layout]) -> list[_Kind]:
    """The installers' own builds of containerd come first, since their paths and endpoints say containerd too."""
    bundled = [
        _Kind(
            name=layout.name,
            program="containerd",
            config=layout.runtime_config,
            sockets=(layout.runtime_socket,),
            sign=layout.runtime_endpoint_part,
            unit=layout.runtime_unit or None,
            home=layout.runtime_home,
            bin_dir=layout.runtime_bin_dir,
            logs=(layout.runtime_log,) if layout.runtime_log else (),
        )
        for layout in layouts
        if layout.runtime_home and not layout.docker_socket
    ]
    built_in = [
        _Kind(each.name, "cri-dockerd", None, (each.docker_socket,), each.docker_socket, home=each.data_dir, host=each)
        for each in layouts
        if each.docker_socket
    ]
    return [*built_in, *bundled, *_KINDS]


class Abilities(NamedTuple):
    """What a runtime's own program can do."""

    dump: tuple[str, ...] = ()
    """The arguments with which it prints its effective configuration."""
    defaults: tuple[str, ...] = ()
    """The arguments with which it prints the defaults of its build."""
    drop_in_dir: str | None = None
    """The default of its --config-dir."""
    examines_machine: bool = False
    """To print its configuration it looks at the machine that it runs on, so it cannot judge an image."""
    shows_running_config: bool = False
    """`status config` prints what the daemon runs with."""
    monitors: tuple[str, ...] = ()
    """The processes that watch its containers, which it usually moves out of its own unit."""
    helpers: tuple[str, ...] = ()
    """The programs that it starts for pods, where its configuration names no others."""


_ABILITIES = {
    "containerd": Abilities(("config", "dump"), ("config", "default")),
    "crio": Abilities(
        dump=("config",),
        drop_in_dir="/etc/crio/crio.conf.d",
        examines_machine=True,
        shows_running_config=True,
        monitors=("conmon", "conmonrs"),
        helpers=("conmon", "conmonrs", "crun", "runc", "pinns"),
    ),
    "cri-dockerd": Abilities(),
}


@dataclass
class Candidate:
    name: str
    program: str
    executable: str | None
    config: str | None
    sockets: tuple[str, ...]
    flags: dict[str, list[str]]
    """The flags that bear on the network, from its process or else its unit."""
    unit: str | None = None
    logs: tuple[str, ...] = ()
    is_bundled: bool = False
    """It is an installer's own containerd, and has the installer's name."""
    process: str | None = None
    """Its directory under /proc, if it runs."""
    release: str | None = None
    default_bin_dirs: list[str] = field(default_factory=list)
    """What this build of containerd reads when no file says otherwise; empty if it did not tell."""
    drop_in_dirs: list[str] = field(default_factory=list)
    """Its directory of drop-ins, and all below that."""
    linked_dirs: list[str] = field(default_factory=list)
    """The links to directories among those. It tries to read each as a file."""

    @property
    def kind(self) -> Abilities:
        return _ABILITIES[self.program]

    @property
    def drop_in_dir(self) -> str | None:
        usual = self.kind.drop_in_dir
        return self.flags.get("config-dir", [usual])[-1] if usual else None

    @property
    def config_patterns(self) -> list[str]:
        """Its main file, and then its drop-ins."""
        return [*filter(None, [self.config]), *(f"{glob.escape(each)}/*" for each in self.drop_in_dirs)]


def candidates(root: Root, endpoint: str, known: Sequence[_Kind]) -> list[Candidate]:
    """The runtime that the kubelet's endpoint names. Failing that, those that run and then those that are installed."""
    running = list(_running(root, known))
    usual = {(candidate.name, candidate.config) for candidate in running}
    found = running + [
        each for kind in known if (kind.name, kind.config) not in usual for each in _installed(root, kind)
    ]
    sign = next((kind.sign for kind in known if kind.sign in endpoint), None)
    named = {kind.name for kind in known if kind.sign == sign}
    return [candidate for candidate in found if candidate.name in named] or found


def with_release(runtime: Candidate, told: str | None) -> Candidate:
    """The candidate with its release and default directories. `told` is the version that its socket gave, if any."""
    release = _RELEASE.search(f" {told}") or _RELEASE.search(_ask(runtime, "--version"))
    defaults = _ask(runtime, *runtime.kind.defaults) if release and runtime.kind.defaults else ""
    cni_table = "".join(re.findall(r"\.cni\]\n((?:[ \t]*\w.*\n)*)", defaults))
    bin_dirs = [path for _key, path in masking.mask(cni_table, ("bin_dir", "bin_dirs")).strings if path]
    return replace(runtime, release=release[1] if release else None, default_bin_dirs=bin_dirs)


def absent_helpers(root: Root, runtime: Candidate, named: Collection[str]) -> list[str]:
    """Those of its usual helpers, and of the programs that its files and flags name, that it would not find."""
    search_path = SYSTEM_PATH
    with contextlib.suppress(OSError):
        search_path = search_path_of(runtime.process) if runtime.process else search_path
    by_flags = (value for flag in PROGRAM_FLAGS for value in runtime.flags.get(flag, ()))
    names = sorted(filter(None, {*runtime.kind.helpers, *named, *by_flags}))
    return [name for name in names if not _is_program(root, name, search_path)]


def _is_program(root: Root, name: str, search_path: str) -> bool:
    with contextlib.suppress(OSError, ValueError):
        path = find_program(root, name, search_path)
        return bool(path and os.stat(root.real(path)).st_mode & 0o111)
    return False


def _candidate(root: Root, kind: _Kind, executable: str | None, flags: dict[str, list[str]]) -> Candidate:
    named = flags.get("config", [""])[-1]
    config = named if named.startswith("/") else kind.config
    found = Candidate(
        kind.name, kind.program, executable, config, kind.sockets, flags, kind.unit, kind.logs, bool(kind.home)
    )
    if found.drop_in_dir:
        _walk(root, found.drop_in_dir, found)
    return found


def _walk(root: Root, directory: str, found: Candidate) -> None:
    """Like Go's Walk, this follows no link, not even at the top."""
    if os.path.islink(root.place(directory)):
        found.linked_dirs.append(shown(directory))
        return
    found.drop_in_dirs.append(directory)
    for name in root.listdir(directory):
        # A loop of links is no directory, and is reported as a file that cannot be read.
        with contextlib.suppress(OSError):
            if os.path.isdir(root.real(os.path.join(directory, name))):
                _walk(root, os.path.join(directory, name), found)


def _running(root: Root, known: Sequence[_Kind]) -> Iterator[Candidate]:
    for process in own_processes(root, {kind.program for kind in known}) if root.is_live else ():
        flags, executable = _flags(process.arguments[1:]), f"{process.directory}/exe"
        places = list(flags.get("config", ()))
        with contextlib.suppress(OSError):
            places.append(os.readlink(executable))
        kind = next(kind for kind in known if kind.program == process.name and _is_at_home(kind, places))
        yield replace(_candidate(root, kind, executable, flags), process=process.directory)


def _is_at_home(kind: _Kind, places: list[str]) -> bool:
    return kind.home is None or any(place == kind.config or f"{kind.home}/" in place for place in places)


def _built_in(root: Root, kind: _Kind, host: Layout) -> Candidate:
    """The installer names its own directories only if it runs the network too."""
    if not (host.network_file and root.exists(host.network_file)):
        return _candidate(root, kind, None, {})
    bin_dir = next(filter(root.exists, host.plugin_dirs), host.plugin_dirs[0])
    flags = {"cni-bin-dir": [bin_dir], "cni-conf-dir": [os.path.dirname(host.network_file)]}
    return _candidate(root, kind, None, flags)


def _installed(root: Root, kind: _Kind) -> Iterator[Candidate]:
    if kind.host:
        yield _built_in(root, kind, kind.host)
        return
    command: list[str] = []
    with contextlib.suppress(OSError):
        service = systemd.service(root, kind.unit) if kind.unit else None
        if service and os.path.basename(service.command[0].text) == kind.program:
            command = [word.text for word in service.command]
    search_path = f"{kind.home}/{kind.bin_dir}" if kind.home else _SEARCH_PATH
    program = find_program(root, command[0] if command else kind.program, search_path)
    found = _candidate(root, kind, program and root.real(program), _flags(command[1:]))
    # A distribution leaves its programs behind, and writes its file whenever it starts.
    has_program = program or (is_the_nodes_own(root, "/run") and any(map(root.exists, kind.sockets)))
    if (has_program and not kind.home) or any(map(root.glob, found.config_patterns)):
        yield found


def _flags(arguments: Sequence[str]) -> dict[str, list[str]]:
    words = []
    for argument in arguments:
        name, equals, value = shown(argument).partition("=")
        words.append(Word(_SHORT_FLAGS.get(name, name) + equals + value, ""))
    flags: dict[str, list[str]] = {}
    for flag in parse_flags(words):
        if flag.name in _FLAGS:
            flags.setdefault(flag.name, []).append(flag.value)
    return flags


def _ask(runtime: Candidate, *arguments: str) -> str:
    """An installer may have one program for all, which goes by the name that it is called by."""
    if runtime.executable is None:
        return ""
    return commands.run([runtime.program, *arguments], executable=runtime.executable).output
