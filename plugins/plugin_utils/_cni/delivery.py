"""Get a source's plugins once in a run, through the controller's cache."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ...module_utils._cni import archive
from ...module_utils._cni.binaries import identify
from ...module_utils._cni.download import Fetched, Request, Route, WrongDigest, download
from ...module_utils._node.files import sha256_of, short_digests
from ...module_utils._node.root import NodeError
from .._core import files as vault
from .._core.codes import VARIABLE_INVALID
from .._core.files import locked, replacing, unwritable
from .._core.findings import CheckError
from .._core.parsing import ParseError, decode
from .._core.run_store import fingerprint
from .._core.variables import CACHE_DIR
from .._run.host import Host
from . import codes, variables
from .choice import Source

_SEAL_BYTES = 32


@dataclass(frozen=True)
class Cache:
    """Verified archives, and plugins compressed for sending. A file that fails its digest is made again."""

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


Index = dict[str, dict[str, Any]]
"""By plugin name: its sha256, its arch, and whether it is whole."""


class Supply:
    def __init__(self, host: Host, source: Source, recorded: dict[str, Any] | None) -> None:
        self.source = source
        self._host = host
        self._recorded = recorded
        self._cache = Cache(host.inputs[CACHE_DIR])
        self._is_on_node = host.inputs[variables.DOWNLOAD_ON] == "node"
        if self._is_on_node and not source.is_remote:
            message = f"cni_plugins_download_on is node, but {source.shown} is only on the controller"
            raise CheckError(VARIABLE_INVALID("cni_plugins_download_on", message, "Give cni_plugins_source a URL."))

    @cached_property
    def index(self) -> Index:
        """The node's record knows the archive that it last saw, so a rerun downloads nothing."""
        if self._recorded and self._is_recorded:
            return dict(self._recorded["plugins"])
        return self._fetched_on_node if self._is_on_node else self._opened[1]

    @property
    def is_at_hand(self) -> bool:
        """Whether the index costs no further download."""
        return "index" in vars(self) or self._is_recorded

    @property
    def _is_recorded(self) -> bool:
        return bool(self.source.is_remote and self._recorded and self._recorded["sha256"] == self.source.sha256)

    def known_digest(self, name: str) -> str | None:
        return self.index.get(name, {}).get("sha256") if self.is_at_hand else None

    def to_record(self) -> dict[str, Any] | None:
        is_news = self.source.is_remote and self.is_at_hand and not self._is_recorded
        return {"sha256": self.source.sha256, "plugins": self.index} if is_news else None

    def deliver(self, names: Sequence[str]) -> dict[str, Any]:
        """The arguments of a module call that needs these plugins."""
        if self._is_on_node:
            return {"scratch": bool(self._fetched_on_node)}
        digests = {name: self.index[name]["sha256"] for name in sorted(names)}
        return {"upload": self._host.store.once(("payload", digests), lambda: self._pack(digests))}

    @cached_property
    def _fetched_on_node(self) -> Index:
        route = self._route()
        request = Request(
            sha256=str(self.source.sha256),
            ca_certificates=route.ca_certificates,
            retries=route.retries,
            timeout=route.timeout,
        )
        secrets = {"url": self.source.location} | ({"proxy": route.proxy} if route.proxy else {})
        fetched = self._host.ask(Fetched, "_cni_fetch", request, secrets=secrets, scratch=True)
        if fetched.failure:
            code = codes.CHECKSUM_MISMATCH if fetched.is_wrong_digest else codes.DOWNLOAD_FAILED
            raise CheckError(code(self.source.shown, fetched.failure, fetched.fix))
        return fetched.plugins

    @cached_property
    def _opened(self) -> tuple[Path, Index]:
        source, store = self.source, self._host.store
        if source.is_remote:
            route = self._route()
            key = (source.location, source.sha256, route, self._cache)
            return store.once(key, lambda: self._open_remote(source.sha256 or "", route))
        path = self._local(source.location, "cni_plugins_source")
        # With the stamps, a source that an earlier task rewrote is read again.
        with self._reading():
            stamps = [file.stat().st_ctime_ns for file in (path, *_files_in(path))]
        return store.once((path, source.sha256, stamps), lambda: self._open_local(path))

    def _local(self, location: str, variable: str) -> Path:
        tried = dict.fromkeys(base / os.path.expanduser(location) for base in self._host.search_dirs)
        for path in filter(os.path.exists, tried):
            return Path(os.path.normpath(path))
        message = f"{variable} is {location}, but the controller has no {' or '.join(map(str, tried))}"
        raise CheckError(codes.SOURCE_INVALID(location, message, "Correct the path."))

    def _route(self) -> Route:
        inputs, certificates = self._host.inputs, None
        if ca_file := inputs[variables.CA_FILE]:
            try:
                # ssl takes ASCII alone, and bundles have comments in any language.
                path = self._local(ca_file, "cni_plugins_ca_file")
                text = decode(vault.opened(path.read_bytes(), str(path), self._host.decrypt))
                certificates = text.encode("ascii", "ignore").decode() or " "
            except (OSError, ParseError) as error:
                cause, fix = (error.cause, error.fix) if isinstance(error, ParseError) else (error.strerror, None)
                message = f"cni_plugins_ca_file is {ca_file}, which cannot be read as PEM text: {cause}"
                raise CheckError(VARIABLE_INVALID("cni_plugins_ca_file", message, fix)) from None
        return Route(inputs[variables.PROXY], certificates, inputs[variables.RETRIES], inputs[variables.TIMEOUT])

    def _open_remote(self, sha256: str, route: Route) -> tuple[Path, Index]:
        try:
            path = self._cache.archive(sha256, lambda file: download(self.source.location, sha256, file, route))
        except NodeError as error:
            code = codes.CHECKSUM_MISMATCH if isinstance(error, WrongDigest) else codes.DOWNLOAD_FAILED
            raise CheckError(code(self.source.shown, error.message, error.fix)) from None
        return path, self._index_of_archive(path, sha256)

    def _open_local(self, path: Path) -> tuple[Path, Index]:
        expected = self.source.sha256
        if path.is_dir() and expected:
            message = f"cni_plugins_checksum is set, but {self.source.shown} is a directory, which has no digest"
            raise CheckError(VARIABLE_INVALID("cni_plugins_checksum", message, "Give the archive, or no checksum."))
        with self._reading():
            if path.is_dir():
                return path, archive.index(_members(path))
            path = self._decrypted(path)
            sha256 = sha256_of(str(path))
        if expected is not None and expected != sha256:
            got, wanted = short_digests(sha256, expected)
            message = f"{self.source.shown} has the checksum sha256:{got}, but {wanted} is expected"
            raise CheckError(codes.CHECKSUM_MISMATCH(self.source.shown, message))
        return path, self._index_of_archive(path, sha256)

    def _decrypted(self, path: Path) -> Path:
        """An encrypted archive is opened into the run's own directory."""
        with path.open("rb") as file:
            if file.read(len(vault.HEADER)) != vault.HEADER:
                return path
        plain = self._host.store.directory / f"source-{fingerprint(path)}"
        with replacing(plain, durable=False) as file:
            file.write(vault.opened(vault.HEADER, str(path), self._host.decrypt))
        return plain

    def _index_of_archive(self, path: Path, sha256: str) -> Index:
        name = f"{sha256}.index"
        with self._reading():
            known = self._cache.get(name) or self._cache.put(name, json.dumps(archive.index(_members(path))).encode())
        return dict(json.loads(known))

    def _pack(self, digests: dict[str, str]) -> Path:
        path = self._opened[0]
        keys = {name: f"{sha256}-{name}.gz" for name, sha256 in digests.items()}
        parts = {name: self._cache.get(key) for name, key in keys.items()}
        if not all(parts.values()):
            with self._reading():
                for name, file in _members(path):
                    content = file.read() if name in parts and not parts[name] else None
                    if content and hashlib.sha256(content).hexdigest() == digests[name]:
                        parts[name] = self._cache.put(keys[name], packed(name, content))
        if not all(parts.values()):
            raise CheckError(codes.SOURCE_INVALID(self.source.shown, f"{path} changed during the run", "Run again."))
        payload = self._host.store.directory / f"payload-{fingerprint(digests)}.tgz"
        with replacing(payload, durable=False) as file:
            file.writelines(filter(None, parts.values()))
        return payload

    @contextmanager
    def _reading(self) -> Iterator[None]:
        shown = self.source.shown
        try:
            yield
        except NodeError as error:
            raise CheckError(codes.SOURCE_INVALID(shown, f"{shown}: {error.message}", error.fix)) from None
        except ParseError as error:
            raise CheckError(codes.SOURCE_INVALID(shown, f"{shown}: {error.cause}", error.fix)) from None
        except OSError as error:
            raise CheckError(codes.SOURCE_INVALID(shown, f"{error.filename or shown}: {error.strerror}")) from None


def _files_in(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else []
    return [file for file in files if archive.PLUGIN_NAME.fullmatch(file.name) and file.is_file()]


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if not path.is_dir():
        with archive.opened(str(path)) as members:
            yield from members
    for file in _files_in(path):
        with file.open("rb") as content:
            if file.stat().st_size <= archive.MAX_PLUGIN_BYTES:
                yield file.name, content
            elif identify(content):
                limit = archive.MAX_PLUGIN_BYTES >> 20
                raise NodeError(f"{file.name} is past our limit of {limit} MiB for a plugin", "Move it away.")
