"""The controller as a Host, for what the report does itself with a live cluster."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from os.path import exists
from typing import Any, NoReturn

from ansible import constants

from .._core.inputs import Inputs
from .._domains.registry import read_boots
from .._steps.step import Host
from .values import decrypt, plain, run_store, search_dirs


def _no_node(*_arguments: object, **_options: object) -> NoReturn:
    raise RuntimeError("The report contacts no node")


def controller_host(task_vars: Mapping[str, Any], inputs: Inputs, loader: Any, playbook: str | None) -> Host:
    name, places, vault = str(task_vars["inventory_hostname"]), search_dirs(task_vars), partial(decrypt, loader)
    return Host(name, inputs, run_store(), places, _no_node, playbook=playbook, decrypt=vault, read_boots=read_boots)


def has_no_inventory(task_vars: Mapping[str, Any]) -> bool:
    """A mistyped -i is not the same as none."""
    sources = list(plain(task_vars["ansible_inventory_sources"]))
    is_default = sources == list(constants.DEFAULT_HOST_LIST)  # type: ignore[attr-defined]
    return not task_vars["groups"]["all"] and (is_default or all(map(exists, sources)))
