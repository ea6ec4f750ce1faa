"""The controller's cache: verified archives, and plugins compressed for sending. docs/formats.md describes it.

Every file can be checked against a digest, so a damaged one is simply made again.
"""

from __future__ import annotations

import gzip
import hashlib
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ....module_utils._node.file_state import sha256_of
from ..._core.files import locked, replacing, unwritable

_SEAL_BYTES = 32


@dataclass(frozen=True)
class Cache:
    directory: Path

    def archive(self, sha256: str, download: Callable[[IO[bytes]], None]) -> Path:
        path = self.directory / "archives" / f"{sha256}.tgz"
        with locked(path.with_suffix(".lock")):
            try:
                if path.exists() and sha256_of(str(path)) == sha256:
                    return path
                # With the lock held, any partial download is from a run that was killed.
                for partial in path.parent.glob(f".{path.name}.*"):
                    partial.unlink()
            except OSError as error:
                raise unwritable(path, error) from None
            with replacing(path) as file:
                download(file)
        return path

    def get(self, name: str) -> bytes | None:
        """A derived file's content, if the digest that it starts with is right."""
        try:
            sealed = (self.directory / "derived" / name).read_bytes()
        except OSError:
            return None
        seal, content = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
        return content if hashlib.sha256(name.encode() + content).digest() == seal else None

    def put(self, name: str, content: bytes) -> bytes:
        with replacing(self.directory / "derived" / name, durable=False) as file:
            file.write(hashlib.sha256(name.encode() + content).digest() + content)
        return content


def packed(name: str, content: bytes) -> bytes:
    """One tar member in its own gzip stream. Any run of these is a tar.gz, so each is compressed only once."""
    member = tarfile.TarInfo(name)
    member.size = len(content)
    return gzip.compress(member.tobuf() + content + bytes(-len(content) % tarfile.BLOCKSIZE), 6, mtime=0)
