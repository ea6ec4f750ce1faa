"""Where Ansible's values become plain data, and our refusals become Ansible's errors."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleValueOmittedError
from ansible.utils.vars import transform_to_native_types

from .._core.codes import VARIABLE_INVALID
from .._core.findings import Refusal
from .._core.run_store import RunStore


def plain(value: object) -> Any:
    return transform_to_native_types(value, redact=False)


def _is_omit(value: object) -> bool:
    return type(value).__name__ == "_OmitType"  # ansible-core has no public name for it


def _without_omits(value: object) -> Any:
    """Ansible takes `omit` out of a task's arguments, but not out of a filter's."""
    if isinstance(value, dict):
        return {key: _without_omits(item) for key, item in value.items() if not _is_omit(item)}
    if isinstance(value, list):
        return [_without_omits(item) for item in value if not _is_omit(item)]
    return None if _is_omit(value) else value


def run_store() -> RunStore:
    return RunStore(Path(constants.DEFAULT_LOCAL_TMP) / "nodeready")  # type: ignore[attr-defined]


def _inventory_dirs(variables: Mapping[str, Any]) -> list[Path]:
    """The host's own. The implicit localhost belongs to no inventory, so it gets those of the run."""
    inventory = variables.get("inventory_dir")
    sources = [Path(source) for source in variables.get("ansible_inventory_sources") or []]
    beside = [Path(inventory)] if inventory else [s if s.is_dir() else s.parent for s in sources if s.exists()]
    return [Path(str(directory)).absolute() for directory in beside]


def search_dirs(variables: Mapping[str, Any]) -> tuple[Path, ...]:
    """Beside the inventory, then the working directory."""
    return (*_inventory_dirs(variables), Path.cwd())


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
            return function(*(plain(_without_omits(arg)) for arg in args), **plain(_without_omits(kwargs)))
        except Refusal as refusal:
            raise AnsibleError(str(refusal)) from None

    return run


class TemplatedVariables(Mapping[str, Any]):
    """A host's variables, each templated when first read."""

    def __init__(self, variables: Mapping[str, Any], templar: Any) -> None:
        # A plan runs for localhost, with variables of the group `all` that were written for real hosts.
        if "inventory_dir" not in variables and (beside := _inventory_dirs(variables)):
            templar = templar.copy_with_new_env(available_variables={**variables, "inventory_dir": str(beside[0])})
        self._variables = variables
        self._templar = templar
        self._read: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            value = self._variables[name]
            try:
                self._read[name] = plain(self._templar.template(value))
            except AnsibleValueOmittedError:
                return None
            except AnsibleError as error:
                fix = "Correct the template, or mark text that only looks like one as !unsafe."
                raise Refusal(VARIABLE_INVALID(name, f"{name} cannot be templated: {error.message}", fix)) from None
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)
