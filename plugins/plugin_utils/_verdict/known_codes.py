"""Every finding code of the collection."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from .._core.findings import Code


def codes_by_package() -> dict[str, set[Code]]:
    """The constants in each package's files whose names end in codes.py."""
    catalogue: dict[str, set[Code]] = {}
    top = Path(__file__).parents[1]
    for parts in (path.relative_to(top).with_suffix("").parts for path in top.rglob("codes.py")):
        module = import_module(f"..{'.'.join(parts)}", __package__)
        codes = catalogue.setdefault(parts[0], set())
        codes.update(value for value in vars(module).values() if isinstance(value, Code))
    return catalogue


def code_names() -> set[str]:
    return {code.name for codes in codes_by_package().values() for code in codes}
