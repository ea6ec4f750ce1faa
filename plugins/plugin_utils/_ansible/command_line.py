"""The command that undoes this run: it reaches the same nodes in the same way."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import context
from ansible.utils.vars import load_extra_vars

from .._core import variables
from .values import is_ours, plain

_VALUES = {
    "inventory": "-i",
    "subset": "--limit",
    "remote_user": "-u",
    "private_key_file": "--private-key",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "become_password_file": "--become-password-file",
    "connection_password_file": "--connection-password-file",
}
_SWITCHES = {"ask_pass": "-k", "become_ask_pass": "-K", "ask_vault_pass": "--ask-vault-pass"}
# Any other variable on the command line may be a secret.
_SHOWN = (
    *(variable.name for variable in (variables.HOSTS, variables.SERIAL, variables.ROOT, variables.OUTPUT_DIR)),
    *("cni_plugins_bin_dir", "ansible_user", "ansible_port", "ansible_connection", "ansible_become"),
    "ansible_python_interpreter",
)


def _playbook() -> str:
    """In a clone, the collection's name does not resolve."""
    named = (Path(name) for name in context.CLIARGS.get("args") or ())
    beside = (path.with_name("rollback.yml") for path in named if path.is_file() and is_ours(path))
    return str(next(beside, "nodeready.k8s.rollback"))


def _options(loader: Any) -> Iterator[str]:
    given = context.CLIARGS
    for key, option in _VALUES.items():
        values = given.get(key) or ()
        for value in [values] if isinstance(values, str) else values:
            yield from (option, value)
    yield from (switch for key, switch in _SWITCHES.items() if given.get(key))
    if given.get("connection") not in (None, "ssh"):
        yield from ("-c", given["connection"])
    entries = given.get("extra_vars") or ()
    for entry in entries:
        yield from ("-e", entry) if entry.startswith("@") else ()
    extra = load_extra_vars(loader)
    for name in _SHOWN:
        value = plain(extra[name]) if any(name in entry for entry in entries) and name in extra else None
        if isinstance(value, str | int):
            yield from ("-e", f"{name}={shlex.quote(str(value))}")


def undo_command(run_id: str, loader: Any) -> str:
    return shlex.join(["ansible-playbook", *_options(loader), _playbook(), "-e", f"{variables.RUN.name}={run_id}"])
