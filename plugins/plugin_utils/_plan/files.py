"""The files in first-boot/: all of one plan, or none."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .._core import files
from .._core.findings import CheckError, Finding
from . import install, kops_hook

_MODES = {install.NAME: 0o755, "kops.yaml": 0o644, "cloud-init.yaml": 0o644}


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A script stays readable in a pull request."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _yaml(header: str, document: Mapping[str, Any]) -> str:
    return f"{header}\n{yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True)}"


def _cloud_config(text: str) -> dict[str, Any]:
    return {
        # As a later part of multi-part user data, it adds to the lists of the others and runs first.
        "merge_how": "dict(no_replace,recurse_list)+list(prepend)",
        "write_files": [{"path": install.PATH_ON_NODE, "permissions": "0755", "content": text}],
        # All of runcmd is one script, whose status is its last command's. A node without its plugins must not join.
        "runcmd": [f"/bin/sh {install.PATH_ON_NODE} || exit"],
    }


def carriers(text: str, has_kops_cluster: bool) -> dict[str, str]:
    """The script and the files that carry it, by file name."""
    for_kops = _yaml("# Add these entries to the same lists in your kops Cluster.", kops_hook.fragment(text))
    return {
        install.NAME: text,
        **({"kops.yaml": for_kops} if has_kops_cluster else {}),
        "cloud-init.yaml": _yaml("#cloud-config", _cloud_config(text)),
    }


@dataclass(frozen=True)
class FirstBootFiles:
    directory: Path
    contents: Mapping[str, str]
    """The texts by file name; empty for a plan that leaves none."""

    @property
    def paths(self) -> list[str]:
        return [str(self.directory / name) for name in self.contents]

    def _outdated(self) -> list[str]:
        return [
            name
            for name, text in self.contents.items()
            if not files.holds(self.directory / name, text.encode(), _MODES[name])
        ]

    def _stale(self) -> list[str]:
        return [name for name in _MODES if name not in self.contents and os.path.lexists(self.directory / name)]

    def changes(self) -> list[str]:
        removals = [f"remove {self.directory / name}" for name in self._stale()]
        return removals + [f"write {self.directory / name}" for name in self._outdated()]

    def diff(self) -> dict[str, str] | None:
        """The diff of the script, which the other two files only wrap."""
        before, after = "", self.contents.get(install.NAME, "")
        with suppress(OSError):
            before = (self.directory / install.NAME).read_text(errors="replace")
        return None if before == after else {"before": before, "after": after}

    def write(self) -> None:
        outdated = self._outdated()
        # First, so that a run that is killed leaves no file of the earlier plan beside one of this.
        self._remove([*self._stale(), *outdated])
        try:
            for name in outdated:
                files.write(self.directory / name, self.contents[name].encode(), _MODES[name])
        except CheckError:
            self._remove(list(_MODES))
            raise
        if not self.contents:
            with suppress(OSError):
                self.directory.rmdir()

    def _remove(self, names: list[str]) -> None:
        """Remove as many files as possible, and then report any failure."""
        failures: list[Finding] = []
        for path in filter(os.path.lexists, (self.directory / name for name in names)):
            try:
                path.unlink()
            except OSError as error:
                failures += files.unwritable(path, error).findings
        if failures:
            raise CheckError(*failures)
