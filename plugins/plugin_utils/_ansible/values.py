"""Where Ansible's values become plain data, and our errors become Ansible's errors."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError

from .._core.codes import VARIABLE_INVALID
from .._core.findings import CheckError
from .._core.run_store import RunStore
from . import internals
from .internals import literal as literal
from .internals import plain as plain

_COLLECTION = Path(__file__).resolve().parents[3]


def run_store() -> RunStore:
    return RunStore(Path(constants.DEFAULT_LOCAL_TMP) / "nodeready")  # type: ignore[attr-defined]


def _inventory_dirs(variables: Mapping[str, Any]) -> list[Path]:
    """The directory of the host's inventory. The implicit localhost has none, so it gets those of the run."""
    inventory = plain(variables.get("inventory_dir"))
    sources = [Path(source) for source in plain(variables.get("ansible_inventory_sources")) or []]
    beside = [Path(inventory)] if inventory else [s if s.is_dir() else s.parent for s in sources if s.exists()]
    return [directory.absolute() for directory in beside]


def is_ours(path: Path) -> bool:
    """Whether the path is in our playbooks or roles, or is a playbook at the top of a clone."""
    path = path.resolve()
    is_stand_in = path.parent == _COLLECTION and (_COLLECTION / "playbooks" / path.name).is_file()
    return is_stand_in or any(path.is_relative_to(_COLLECTION / name) for name in ("playbooks", "roles"))


def is_written_by_us(play_or_task: Any) -> bool:
    file = play_or_task.get_path().rpartition(":")[0]
    return bool(file) and is_ours(Path(file))


def task_result(task: Any, result: dict[str, Any]) -> dict[str, Any]:
    """An action's result. Our own source beside a node's failure would read like a crash."""
    result = dict(literal(result))
    return internals.without_error_block(result) if result.get("failed") and is_written_by_us(task) else result


def _playbook_dirs(variables: Mapping[str, Any]) -> list[Path]:
    """The directory of the playbook on the command line, then that of the running one."""
    named = context.CLIARGS.get("args")  # for `ansible`, a host pattern
    files = [Path(name).absolute() for name in named] if isinstance(named, list | tuple) else []
    outer = {file.parent for file in files if file.is_file() and not is_ours(file)}
    # Of several, Ansible does not tell which is running, and another's file of the same name must not be taken.
    directories = list(outer) if len(outer) == 1 else []
    if (running := plain(variables.get("playbook_dir"))) and not is_ours(Path(running)):
        directories.append(Path(running).absolute())
    return directories


def search_dirs(variables: Mapping[str, Any]) -> tuple[Path, ...]:
    """Beside the inventory, the working directory, beside the operator's playbook, then files/ in each."""
    places = dict.fromkeys([*_inventory_dirs(variables), Path.cwd(), *_playbook_dirs(variables)])
    return (*places, *(place / "files" for place in places if os.path.isdir(place / "files")))


def decrypt(loader: Any, path: str) -> bytes | None:
    try:
        plain_file = loader.get_real_file(path)
    except AnsibleError:
        return None
    try:
        return Path(plain_file).read_bytes()
    finally:
        loader.cleanup_tmp_file(plain_file)


def as_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only our own errors are caught, since `| default()` needs an undefined value's to pass."""

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError as error:
            known = ", ".join(list(inspect.signature(function).parameters)[1:]) or "none"
            raise AnsibleError(f"{function.__name__}: {error}. Its arguments are: {known}.") from None
        try:
            return internals.call_filter(function, args, kwargs)
        except CheckError as error:
            raise AnsibleError(str(error)) from None

    return run


class TemplatedVariables(Mapping[str, Any]):
    """A host's variables, each templated when first read."""

    def __init__(self, variables: Mapping[str, Any], templar: Any) -> None:
        # A plan runs for localhost, with variables of the group `all` that were written for real hosts.
        if "inventory_dir" not in variables and (beside := _inventory_dirs(variables)):
            templar = internals.with_variables(templar, {**variables, "inventory_dir": str(beside[0])})
        self._variables = variables
        self._templar = templar
        # Host names hold no templates, and each host would pay for looking through the whole fleet's.
        self._read: dict[str, Any] = {"groups": variables["groups"]} if "groups" in variables else {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            value = self._variables[name]
            try:
                self._read[name] = internals.templated(self._templar, value)
            except AnsibleError as error:
                fix = "Correct the template, or mark text that only looks like one as !unsafe."
                raise CheckError(VARIABLE_INVALID(name, f"{name} cannot be templated: {error.message}", fix)) from None
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)
