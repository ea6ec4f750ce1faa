"""Name the cause when Ansible could not run a module."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from .._core.codes import NODE_FAILED, NODE_NO_PYTHON, NODE_NO_ROOT, NODE_UNREACHABLE
from .._core.findings import Finding

_NO_ROOT = re.compile(r"(sudo|doas|\bsu): .*|.*(sudo password|sudoers|privilege escalation).*", re.I)
# sudo prints these, and then runs the command all the same.
_SUDO_WARNING = re.compile(
    r"(?m)^sudo: (unable to (resolve host|send audit message|open log file|write to log file)|setrlimit\().*\n?"
)
_AFTERWORD = re.compile(r"(Shared c|C)onnection to \S+ closed|This incident ")
_NO_PYTHON = re.compile(r".*(python[\d.]*: (command )?not found|interpreter .*was not found|requires Python).*", re.I)
_NO_SPACE = re.compile(r".*(No space left on device|Disk quota exceeded).*")
_NO_REPLY = re.compile(r"\s*(Module result deserialization failed|MODULE FAILURE(: .*)?\nSee stdout/stderr).*")
_FRAMES = re.compile(r"Traceback \(most recent call last\):\r?\n(?: .*\n)*")
_MORE_TRIES = 5
_LONGEST_PATH = 4096

_FIXES = {
    "Missing sudo password": "Add --ask-become-pass, or set ansible_become_password.",
    "a password is required": "Add --ask-become-pass, or set ansible_become_password.",
    "Incorrect sudo password": "Give the login user's password to --ask-become-pass or ansible_become_password.",
    "privilege escalation prompt": "Check ansible_become_method and its password. For a slow node, raise --timeout.",
    "Permission denied (": "Set ansible_user to an account on the node, and give its key with --private-key.",
    "Host key verification failed": "Check the node's host key, and put it in the controller's known_hosts.",
    "Could not resolve hostname": "Correct the host's name in the inventory, or give its address in ansible_host.",
    "Failed to create temporary directory": "Set ansible_remote_tmp to a place where the login user can write.",
}
"""Fixes, by what Ansible, ssh or sudo said. Any other cause gets its code's fix."""


def _fix(said: str) -> str | None:
    return next((fix for words, fix in _FIXES.items() if words in said), None)


def _brief(text: str) -> str:
    """Ansible starts with the cause, and a program's output ends with it."""
    words = text.split()
    words = words if len(words) <= 80 else [*words[:40], "...", *words[-40:]]
    return " ".join(word if len(word) <= _LONGEST_PATH else "..." for word in words)


def despite_broken_pipes(run_module: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Where Python is missing, ssh stops reading the module. Unless ssh then ends within a millisecond, Ansible drops
    what it said and blames the connection. The module has not run, so another try is safe."""
    for __ in range(_MORE_TRIES):
        try:
            return run_module()
        except AnsibleConnectionFailure as error:
            if not isinstance(error.__context__, BrokenPipeError):
                raise
    return run_module()


class ExplainedFailure(AnsibleConnectionFailure):
    """Our own connection knows the cause and the fix."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding


def unreachable(error: AnsibleConnectionFailure | str) -> Finding:
    if isinstance(error, ExplainedFailure):
        return error.finding
    return NODE_UNREACHABLE("connection", _brief(str(error)), _fix(str(error)))


def explain(result: Mapping[str, Any]) -> Finding:
    """The finding for a failed task's result."""
    *streams, message = (
        _SUDO_WARNING.sub("", str(result.get(key) or "")) for key in ("module_stdout", "module_stderr", "msg")
    )
    said = "\n".join(filter(None, [*streams, message]))
    if "waiting for privilege escalation prompt" in said:
        # Newer releases of Ansible raise this as a failed connection.
        return unreachable(said)
    if found := _NO_PYTHON.search(said):
        return NODE_NO_PYTHON("python", f"No usable Python: {_brief(found[0])}")
    if found := _NO_SPACE.search(said):
        return NODE_FAILED("task", _brief(found[0]), "Free some space on the node, and run again.")
    # A refusal ends with a line of sudo's. Anything else after that comes from a command that it has run.
    printed = [line for line in "\n".join(streams).splitlines() if line.strip() and not _AFTERWORD.match(line)]
    if _NO_ROOT.search("\n".join([*printed[-1:], message])) and (found := _NO_ROOT.search(said)):
        return NODE_NO_ROOT("become", f"Could not become root: {_brief(found[0])}", _fix(said))
    # From ansible-core 2.19, a module's crash comes as an object, with no text beside it.
    crash = getattr(result.get("exception"), "event", None)
    cause = _FRAMES.sub("", _NO_REPLY.sub("", said)) or said or getattr(crash, "msg", "")
    return NODE_FAILED("task", _brief(cause) or "A task failed without a message")
