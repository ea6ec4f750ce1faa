"""Find the container runtimes on a node, and ask each what only its own program knows."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from .._node import systemd
from .._node.launch import SYSTEM_PATH, Word, find_program, parse_flags
from .._node.processes import own_processes
from .._node.root import Root, shown
from . import masked_toml

_SEARCH_PATH = f"{SYSTEM_PATH}:/opt/bin"
_FLAGS = (
    *("config", "config-dir", "network-plugin", "cni-bin-dir", "cni-conf-dir"),
    *("cni-config-dir", "cni-plugin-dir", "cni-default-network"),
)
_SHORT_FLAGS = {"-c": "--config", "-config": "--config", "-d": "--config-dir"}
_TIMEOUT_SECONDS = 10


class _Kind(NamedTuple):
    name: str
    program: str
    config: str | None
    unit: str | None = None
    home: str | None = None
    """Where a distribution keeps its own containerd."""
    bin_dir: str = ""


_RANCHER = "/var/lib/rancher/{}/agent/etc/containerd/config.toml"
_KINDS = (
    _Kind("k3s", "containerd", _RANCHER.format("k3s"), home="/var/lib/rancher/k3s", bin_dir="data/current/bin"),
    _Kind("rke2", "containerd", _RANCHER.format("rke2"), home="/var/lib/rancher/rke2", bin_dir="bin"),
    _Kind("k0s", "containerd", "/etc/k0s/containerd.toml", home="/var/lib/k0s", bin_dir="bin"),
    _Kind(
        "microk8s",
        "containerd",
        "/var/snap/microk8s/current/args/containerd.toml",
        home="/snap/microk8s",
        bin_dir="current/bin",
    ),
    _Kind("cri-o", "crio", "/etc/crio/crio.conf", "crio.service"),
    _Kind("containerd", "containerd", "/etc/containerd/config.toml", "containerd.service"),
    _Kind("cri-dockerd", "cri-dockerd", None, "cri-docker.service"),
)


class Found(TypedDict):
    name: str
    is_running: bool
    config: str | None
    flags: dict[str, list[str]]
    """Those that bear on the network, from its process or else its unit."""
    release: list[int] | None
    default_bin_dirs: list[str]
    """What this build of containerd reads when no file says otherwise; empty if it did not tell."""


def crio_drop_ins(flags: dict[str, list[str]]) -> tuple[str, ...]:
    directory = flags.get("config-dir", ["/etc/crio/crio.conf.d"])[-1]
    return (f"{directory}/*", f"{directory}/*/*") if directory else ()


def find(root: Root, can_run: bool) -> list[Found]:
    """Those that run, then those that are only installed."""
    running = list(_running(root, can_run))
    names = {found["name"] for found in running if found["config"] == _by_name(found["name"]).config}
    return running + [found for kind in _KINDS if kind.name not in names for found in _installed(root, kind, can_run)]


def _by_name(name: str) -> _Kind:
    return next(kind for kind in _KINDS if kind.name == name)


def _running(root: Root, can_run: bool) -> Iterator[Found]:
    for process in own_processes(root, {kind.program for kind in _KINDS}) if root.is_live else ():
        flags, executable = _flags(process.arguments[1:]), f"{process.directory}/exe"
        places = list(flags.get("config", ()))
        with contextlib.suppress(OSError):
            places.append(os.readlink(executable))
        kind = next(kind for kind in _KINDS if kind.program == process.name and _is_at_home(kind, places))
        yield _describe(kind, True, flags, executable if can_run else None)


def _is_at_home(kind: _Kind, places: list[str]) -> bool:
    return kind.home is None or any(place == kind.config or f"{kind.home}/" in place for place in places)


def _installed(root: Root, kind: _Kind, can_run: bool) -> Iterator[Found]:
    command: list[str] = []
    with contextlib.suppress(OSError):
        service = systemd.service(root, kind.unit) if kind.unit else None
        if service and os.path.basename(service.command[0].text) == kind.program:
            command = [word.text for word in service.command]
    search_path = f"{kind.home}/{kind.bin_dir}" if kind.home else _SEARCH_PATH
    program = find_program(root, command[0] if command else kind.program, search_path)
    flags = _flags(command[1:])
    files = [*filter(None, [kind.config]), *(crio_drop_ins(flags) if kind.name == "cri-o" else ())]
    if any(map(root.glob, files)) or (program and not kind.home):
        yield _describe(kind, False, flags, root.real(program) if program and can_run else None)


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


def _describe(kind: _Kind, is_running: bool, flags: dict[str, list[str]], executable: str | None) -> Found:
    release = re.search(r" v?(\d+)\.(\d+)\.(\d+)", _ask(kind, executable, "--version"))
    defaults = _ask(kind, executable, "config", "default") if release and kind.program == "containerd" else ""
    cni_table = "".join(re.findall(r"\.cni\]\n((?:[ \t]*\w.*\n)*)", defaults))
    named = flags.get("config", [""])[-1]
    return Found(
        name=kind.name,
        is_running=is_running,
        config=named if named.startswith("/") else kind.config,
        flags=flags,
        release=list(map(int, release.groups())) if release else None,
        default_bin_dirs=[path for _key, path in masked_toml.mask(cni_table, ("bin_dir", "bin_dirs")).strings if path],
    )


def _ask(kind: _Kind, executable: str | None, *arguments: str) -> str:
    """k3s is one program, which goes by the name that it is called by."""
    if executable is None:
        return ""
    try:
        done = subprocess.run(
            [kind.program, *arguments],
            executable=executable,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
