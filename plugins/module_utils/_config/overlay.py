"""A node's files as they would be after a change, for every reader that takes a Root."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .._node.root import Root


class Overlay(Root):
    def __init__(self, root: Root, contents: Mapping[str, bytes | None], scratch: str) -> None:
        """`contents` is by resolved path, and None for a file that goes."""
        super().__init__(root.prefix)
        self._scratch = scratch
        self._own = set(contents)
        """The paths that are looked up in `scratch`: those files, and the directories that they add."""
        for path, content in contents.items():
            if content is not None:
                self._own.update(missing_directories(root, path))
                os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
                with open(scratch + path, "wb") as file:
                    file.write(content)

    def real(self, path: str) -> str:
        resolved = self.resolve(path)
        return self._scratch + resolved if resolved in self._own else super().real(resolved)

    def is_listed(self, path: str) -> bool:
        return self.exists(path) if self.resolve(path) in self._own else super().is_listed(path)

    def listdir(self, path: str) -> list[str]:
        directory = self.resolve(path)
        own = {os.path.basename(each) for each in self._own if os.path.dirname(each) == directory}
        names = {*super().listdir(path), *own} - {name for name in own if not self.exists(f"{directory}/{name}")}
        return sorted(names, key=os.fsencode)


def missing_directories(root: Root, path: str) -> list[str]:
    """Those that must be made for this file."""
    directory = os.path.dirname(path)
    return [] if directory == "/" or root.exists(directory) else [directory, *missing_directories(root, directory)]
