"""Read plugins out of an archive. A member's path is never used for writing."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import io
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from .._node.errors import NodeError
from .executables import identify

MAX_UNPACKED_BYTES = 1 << 30
MAX_PLUGIN_BYTES = 256 << 20
MAX_MEMBERS = 1000
_MAX_HEADER_BYTES = 1 << 20
PLUGIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}")
_FIX = "Give a tar or tar.gz archive that holds the plugins, such as cni-plugins-linux-ARCH-VERSION.tgz."


class _Header(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        # tarfile reads an extended header into memory, whatever its size.
        if self.size > (MAX_PLUGIN_BYTES if self.isreg() else _MAX_HEADER_BYTES):
            raise NodeError(f"The archive has a member of {self.size:,} bytes, which is past our limit", _FIX)
        return super()._proc_member(archive)  # type: ignore[misc]


def _members(archive: tarfile.TarFile) -> Iterator[tuple[str, IO[bytes]]]:
    for count, member in enumerate(archive, 1):
        if count > MAX_MEMBERS or member.offset_data + member.size > MAX_UNPACKED_BYTES:
            limits = f"{MAX_MEMBERS:,} members or {MAX_UNPACKED_BYTES >> 30} GiB"
            raise NodeError(f"The archive unpacks to more than {limits}", _FIX)
        parts = member.name.split("/")
        is_plain = member.isreg() and not member.issparse() and parts[0] != "" and ".." not in parts
        content = archive.extractfile(member) if is_plain and PLUGIN_NAME.fullmatch(parts[-1]) else None
        if content:
            yield parts[-1], content


@contextlib.contextmanager
def opened(path: str) -> Iterator[Iterator[tuple[str, IO[bytes]]]]:
    """Each regular file by its last name, without links, devices, absolute paths and paths with `..`."""
    with open(path, "rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        try:
            with tarfile.open(fileobj=file, mode="r:gz" if is_gzip else "r:", tarinfo=_Header) as archive:
                yield _members(archive)
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, RecursionError) as error:
            raise NodeError(f"The archive cannot be read ({error})", _FIX) from None


def index(files: Iterable[tuple[str, IO[bytes]]]) -> dict[str, Any]:
    """The plugins among these files: the programs, less scripts with a suffix, such as install.sh."""
    plugins: dict[str, Any] = {}
    for name, file in files:
        content = file.read()
        program = identify(io.BytesIO(content))
        if program is None or (program.arch is None and "." in name):
            continue
        plugin = {"sha256": hashlib.sha256(content).hexdigest(), "arch": program.arch, "whole": program.whole}
        if plugins.setdefault(name, plugin) != plugin:
            raise NodeError(f"The archive holds two different files called {name}", "Give one build in each archive.")
    return plugins
