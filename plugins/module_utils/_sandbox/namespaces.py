"""Run a function in namespaces that end with it, or with its caller."""

from __future__ import annotations

import json
import os
import select
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

from .._node.errors import NodeError
from . import mounts, syscalls

_NAMESPACES = syscalls.NEWNS | syscalls.NEWNET | syscalls.NEWPID | syscalls.NEWIPC | syscalls.NEWUTS


class NoSandbox(Exception):
    """The node does not let us make one, for this reason."""


def run(work: Callable[[], dict[str, Any]], plugins: Mapping[str, str], copies: Collection[str] = ()) -> dict[str, Any]:
    """What `work` returns. It runs as process 1, so the kernel ends every plugin when it ends."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reader)
        _answer(writer, work, lambda: mounts.confine(plugins, copies))
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = json.loads(pipe.read() or '{"broke": "it was killed"}')
    os.waitpid(child, 0)
    if "forbidden" in answer:
        raise NoSandbox(answer["forbidden"])
    if "broke" in answer:
        raise NodeError(
            f"The proof of the CNI plugins stopped: {answer['broke']}",
            "Run again. If it recurs, report it, and set cni_plugins_verify to false meanwhile.",
        )
    result: dict[str, Any] = answer["result"]
    return result


def _answer(writer: int, work: Callable[[], dict[str, Any]], confine: Callable[[], None]) -> NoReturn:
    """A forked process must never return into the module, whatever is raised."""
    answer: dict[str, Any] = {}
    try:
        _enter(writer, confine)
        answer = {"result": work()}
    except NoSandbox as error:
        answer = {"forbidden": str(error)}
    except BaseException as error:
        answer = {"broke": f"{type(error).__name__}: {error}"}
    finally:
        try:
            with open(writer, "w") as pipe:
                json.dump(answer, pipe)
        finally:
            os._exit(0)


def _enter(writer: int, confine: Callable[[], None]) -> None:
    try:
        _unshare()
        _follow_caller(writer)
        # A new PID namespace takes in only our children.
        if first := os.fork():
            os.waitpid(first, 0)
            os._exit(0)
        _follow_caller(writer)
        confine()
    except OSError as error:
        raise NoSandbox(f"{error.filename or 'setup'}: {error.strerror}") from None


def _unshare() -> None:
    try:
        syscalls.unshare(_NAMESPACES)
    except PermissionError:
        maps = {"setgroups": "deny", "uid_map": f"0 {os.geteuid()} 1", "gid_map": f"0 {os.getegid()} 1"}
        syscalls.unshare(_NAMESPACES | syscalls.NEWUSER)
        for name, content in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(content)


def _follow_caller(writer: int) -> None:
    syscalls.die_with_parent()
    # If the caller died before that call, its end of the pipe is closed.
    watch = select.poll()
    watch.register(writer, select.POLLERR)
    if watch.poll(0):
        os._exit(0)


def is_privileged() -> bool:
    """Whether we are the machine's root, and not only a user namespace's."""
    try:
        with open("/proc/self/uid_map") as file:
            return file.read().split() == ["0", "0", "4294967295"]
    except FileNotFoundError:
        return True  # A kernel without user namespaces.
