"""What a play knows before it has hosts: its command line, and the inventory."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from os.path import exists
from pathlib import Path
from typing import Any

import yaml
from ansible import constants, context
from ansible.inventory.manager import InventoryManager, split_host_pattern
from ansible.parsing.splitter import parse_kv
from ansible.plugins.loader import lookup_loader

from .._core.inputs import Inputs
from .._core.variables import HOSTS, SERIAL
from .._run.playbooks import Extra, Invocation, host_pattern, is_public
from .internals import untemplated_variables
from .values import TemplatedVariables, is_ours, plain

_VALUES = {
    "connection": "-c",
    "remote_user": "-u",
    "private_key_file": "--private-key",
    "timeout": "--timeout",
    "ssh_common_args": "--ssh-common-args",
    "ssh_extra_args": "--ssh-extra-args",
    "scp_extra_args": "--scp-extra-args",
    "sftp_extra_args": "--sftp-extra-args",
    "become_method": "--become-method",
    "become_user": "--become-user",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "become_password_file": "--become-password-file",
    "connection_password_file": "--connection-password-file",
}
_USUAL = {"connection": "ssh", "become_method": "sudo"}
_SWITCHES = {"ask_pass": "-k", "become_ask_pass": "-K", "ask_vault_pass": "--ask-vault-pass"}


def play_settings(variables: Any, templar: Any) -> Mapping[str, Any]:
    """A play's own variables, and for those that shape it the group `all`'s too, which localhost has."""
    shared = untemplated_variables(variables["hostvars"], "localhost") if "hostvars" in variables else {}
    shaping = {name: shared[name] for name in (HOSTS.name, SERIAL.name) if name in shared}
    return TemplatedVariables(ChainMap(variables, shaping), templar)


def matching(pattern: list[str], variables: Mapping[str, Any], loader: Any) -> list[str]:
    """The hosts that the pattern matches, whatever --limit says."""
    lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=loader)
    return [plain(name) for name in lookup.run(pattern, variables)]


def exact_pattern(host: str) -> str:
    """The pattern for one host, whose name may hold what Ansible splits at, or takes for a wildcard or a template."""
    if re.fullmatch(r"[\w.-]+", host):
        return host
    return "~" + "".join(f"\\U{ord(char):08x}" for char in host) + r"\Z"


def has_no_inventory(task_vars: Mapping[str, Any]) -> bool:
    """A mistyped -i is not the same as none."""
    sources = list(plain(task_vars["ansible_inventory_sources"]))
    is_default = sources == list(constants.DEFAULT_HOST_LIST)  # type: ignore[attr-defined]
    return not task_vars["groups"]["all"] and (is_default or all(map(exists, sources)))


def selected_nodes(task_vars: Mapping[str, Any], inputs: Inputs, loader: Any, names: Collection[str]) -> list[str]:
    """With no inventory, nodeready_hosts and --limit are patterns of the Nodes' names."""
    if not has_no_inventory(task_vars):
        return list(names)
    nodes = InventoryManager(loader, parse=False)
    for name in names:
        nodes.add_host(name, "all")
    nodes.subset(_of_nodes(plain(task_vars.get("ansible_limit"))))
    selected = {host.name for host in nodes.get_hosts(_of_nodes(host_pattern(inputs)))}
    return [name for name in names if name in selected]


def _of_nodes(pattern: list[str] | str | None) -> list[str]:
    """localhost stands for the controller, and selects nothing."""
    return [each for each in split_host_pattern(pattern or []) if each not in ("localhost", "127.0.0.1")] or ["all"]


def skips_report(variables: Mapping[str, Any]) -> bool:
    return bool({"report", "always"} & set(variables.get("ansible_skip_tags") or ()))


def _clone() -> Path | None:
    named = context.CLIARGS.get("args")  # for `ansible`, a host pattern
    files = map(Path, named if isinstance(named, list | tuple) else ())
    return next((path.parent for path in files if path.is_file() and is_ours(path)), None)


def _options() -> Iterator[str]:
    for key, option in _VALUES.items():
        given = context.CLIARGS.get(key) or ()
        for value in map(str, given if isinstance(given, list | tuple) else [given]):
            if value != _USUAL.get(key) and is_public(value):
                # As a word of its own, a value such as -A would be taken for an option.
                yield from [f"{option}={value}"] if value.startswith("-") else (option, value)
    yield from (switch for key, switch in _SWITCHES.items() if context.CLIARGS.get(key))


def _extras() -> Iterator[Extra | str]:
    for entry in map(str, context.CLIARGS.get("extra_vars") or ()):
        if entry.startswith("@"):
            yield entry
            continue
        # Ansible has read the entry, so all that we fail on is a tag of its own, such as !vault.
        with suppress(yaml.YAMLError):
            given = yaml.safe_load(entry) if entry.startswith("{") else plain(parse_kv(entry))
            yield from (Extra(str(name), value) for name, value in given.items())


@cache
def invocation() -> Invocation:
    sources = tuple(map(str, context.CLIARGS.get("inventory") or ()))
    is_default = sources == tuple(constants.DEFAULT_HOST_LIST)  # type: ignore[attr-defined]
    inventory = tuple(source for source in sources if not is_default or Path(source).exists())
    return Invocation(inventory, context.CLIARGS.get("subset"), tuple(_options()), tuple(_extras()), _clone())
