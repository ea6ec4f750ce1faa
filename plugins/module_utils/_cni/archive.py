"""Read plugins out of an archive. A member's path is never written to."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import io
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

from .._node.root import NodeError
from .binaries import identify

MAX_UNPACKED_BYTES = 1 << 30
MAX_PLUGIN_BYTES = 256 << 20
MAX_MEMBERS = 1000
_MAX_HEADER_BYTES = 4 << 20
PLUGIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}")
_FIX = "Give a tar or tar.gz archive that holds the plugins, such as cni-plugins-linux-ARCH-VERSION.tgz."


class _Metered:
    """A stream that bounds what tarfile reads of it, since tarfile keeps extended headers of any size in memory."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.allowance = _MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise NodeError(f"The archive's headers are past our limit of {_MAX_HEADER_BYTES >> 20} MiB", _FIX)
        self.allowance -= size
        return self._stream.read(size)


def _members(archive: tarfile.TarFile, stream: _Metered) -> Iterator[tuple[str, IO[bytes]]]:
    for count, member in enumerate(archive, 1):
        if member.size > MAX_PLUGIN_BYTES:
            raise NodeError(f"The archive has a member of {member.size:,} bytes, which is past our limit", _FIX)
        if count > MAX_MEMBERS or archive.offset > MAX_UNPACKED_BYTES:
            limits = f"{MAX_MEMBERS:,} members or {MAX_UNPACKED_BYTES >> 30} GiB"
            raise NodeError(f"The archive unpacks to more than {limits}", _FIX)
        parts = member.name.split("/")
        is_plain = member.isreg() and not member.issparse() and parts[0] != "" and ".." not in parts
        content = archive.extractfile(member) if is_plain and PLUGIN_NAME.fullmatch(parts[-1]) else None
        if content:
            for_headers, stream.allowance = stream.allowance, MAX_UNPACKED_BYTES
            yield parts[-1], content
            stream.allowance = for_headers


@contextlib.contextmanager
def opened(source: str | bytes) -> Iterator[Iterator[tuple[str, IO[bytes]]]]:
    """Each regular file by its last name, without links, devices, absolute paths and paths with `..`.

    `source` is the archive's path, or its content. Read each file before taking the next.
    """
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream = _Metered(gzip.GzipFile(fileobj=file) if is_gzip else file)
        try:
            with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as archive:
                yield _members(archive, stream)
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
